#include "solvers/md/topology/atoms.h"

#include "kernels/runtime/host.h"
#include "kernels/runtime/philox.h"
#include "solvers/io/text/line_reader.h"
#include <inttypes.h>

bool atoms_allocate(Atoms *atoms, double count, Arena *arena, Error *error) {
    // The problem's description adds a species and a mass for each atom.
    const double atom_bytes = 8 * sizeof(double) + 5 * sizeof(int32_t);
    if (!require_bytes("host memory", count * atom_bytes, host_free_bytes(), error)) {
        return FAIL_WITHIN(error, "%.0f atoms", count);
    }
    if (count > MD_MAX_ATOMS) return FAIL(error, "%.0f atoms are more than the limit of %d", count, MD_MAX_ATOMS);
    atoms->count = (int64_t)count;
    atoms->id = ARENA_NEW(arena, int64_t, atoms->count);
    atoms->type = ARENA_NEW(arena, int32_t, atoms->count);
    atoms->position = ARENA_NEW(arena, double, 3 * atoms->count);
    atoms->velocity = ARENA_NEW(arena, double, 3 * atoms->count);
    atoms->image = ARENA_NEW(arena, int32_t, 3 * atoms->count);
    atoms->mass = ARENA_NEW(arena, double, MD_MAX_TYPES);
    if (!arena_ok(arena, error)) return false;
    for (int64_t i = 0; i < atoms->count; i++) atoms->id[i] = i + 1;
    return true;
}

void apply_deck_box(const Setting *group, Box *box) {
    const Setting *edges = setting_find(group, "box");
    if (!edges) return;
    const Setting *item = edges->first;
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        box->edges[k] = item ? item->real : 0;
        if (item) item = item->next;
    }
}

bool choose_frame(const Setting *group, int64_t frame_count, int64_t *frame, Error *error) {
    const int64_t wanted = setting_integer(group, "frame");
    *frame = wanted < 0 ? frame_count + wanted : wanted;
    return (*frame >= 0 && *frame < frame_count) ||
           FAIL(error, "%s has %" PRId64 " frames, counted from 0, so there is no frame %" PRId64,
                setting_text(group, "file"), frame_count, wanted);
}

double nearest_image(const Atoms *atoms, int64_t from, int64_t to, double vector[3], int64_t shift[3]) {
    double inverse[TRIANGLE_SIZE];
    box_inverse(&atoms->box, inverse);
    for (int axis = 0; axis < 3; axis++)
        vector[axis] = atoms->position[3 * to + axis] - atoms->position[3 * from + axis];
    double boxes[3] = TRIANGLE_TIMES(inverse, vector);
    for (int axis = 0; axis < 3; axis++) boxes[axis] = atoms->box.is_open[axis] ? 0 : -rint(boxes[axis]);
    const double move[3] = TRIANGLE_TIMES(atoms->box.edges, boxes);
    for (int axis = 0; axis < 3; axis++) {
        vector[axis] += move[axis];
        if (shift) shift[axis] = (int64_t)boxes[axis];
    }
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

bool md_keeps_momentum(const MdModel *model, int axis) {
    const Surroundings *surroundings = &model->surroundings;
    bool keeps = surroundings->held[axis] == 0;
    for (int w = 0; w < surroundings->wall_count; w++) keeps &= surroundings->walls[w].axis != axis;
    return keeps;
}

bool md_is_afloat(const MdModel *model) {
    bool is = true;
    for (int axis = 0; axis < box_dimensions(&model->box); axis++) is &= md_keeps_momentum(model, axis);
    return is;
}

double degrees_of_freedom(const MdModel *model) {
    const int64_t massive = model->atom_count - model->topology.virtual_site_count;
    int64_t count = 3 * massive;
    for (int64_t k = 0; model->surroundings.memberships && k < 3 * model->atom_count; k++)
        count -= md_is_held(model, k / 3, (int)(k % 3));
    for (int axis = 0; massive > 1 && axis < 3; axis++) count -= md_keeps_momentum(model, axis);
    return (double)count;
}

// 0 for a component that does not move by itself.
static double free_inertia(const MdModel *model, int64_t atom_index, int axis) {
    return md_is_held(model, atom_index, axis) ? 0 : md_inertia_of(model, atom_index);
}

void find_drift(const Atoms *atoms, const MdModel *model, double drift[3]) {
    double momentum[3] = {0}, inertia[3] = {0};
    for (int64_t i = 0; i < atoms->count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            inertia[axis] += free_inertia(model, i, axis);
            momentum[axis] += free_inertia(model, i, axis) * atoms->velocity[3 * i + axis];
        }
    }
    for (int axis = 0; axis < 3; axis++) drift[axis] = inertia[axis] > 0 ? momentum[axis] / inertia[axis] : 0;
}

void remove_drift(Atoms *atoms, const MdModel *model) {
    int64_t free_atoms = 0;
    for (int64_t i = 0; i < atoms->count && free_atoms < 2; i++)
        free_atoms += !model->surroundings.memberships || model->surroundings.memberships[i] & GROUP_MOBILE;
    if (free_atoms < 2) return;
    double drift[3];
    find_drift(atoms, model, drift);
    for (int64_t k = 0; k < 3 * atoms->count; k++) {
        if (free_inertia(model, k / 3, (int)(k % 3)) > 0) atoms->velocity[k] -= drift[k % 3];
    }
}

void draw_velocities(Atoms *atoms, const MdModel *model, double thermal_energy, uint64_t seed) {
#pragma omp parallel for schedule(static) if (atoms->count > 100000)
    for (int64_t i = 0; i < atoms->count; i++) {
        const RandomBits bits = random_bits(seed, (uint32_t)i, 0, RANDOM_FOR_START_VELOCITY);
        double uniform[4];
        for (int k = 0; k < 4; k++) uniform[k] = (bits.word[k] + 0.5) * 0x1p-32;
        const double inertia = md_inertia_of(model, i), spread = inertia > 0 ? 1 / sqrt(inertia) : 0;
        const double radius = spread * sqrt(-2 * log(uniform[0]));
        atoms->velocity[3 * i] = radius * cos(2 * M_PI * uniform[1]);
        atoms->velocity[3 * i + 1] = radius * sin(2 * M_PI * uniform[1]);
        atoms->velocity[3 * i + 2] = spread * sqrt(-2 * log(uniform[2])) * cos(2 * M_PI * uniform[3]);
        for (int axis = 0; axis < 3; axis++) {
            if (md_is_held(model, i, axis)) atoms->velocity[3 * i + axis] = 0;
        }
    }
    remove_drift(atoms, model);
    // Projecting them afterwards takes away the constraints' share.
    const double freedoms = model->thermostat.degrees_of_freedom + (double)count_constraints(&model->topology);
    scale_velocities(atoms, model, freedoms * thermal_energy);
}

double twice_kinetic_energy(const Atoms *atoms, const MdModel *model) {
    double sum = 0;
    for (int64_t k = 0; k < 3 * atoms->count; k++)
        sum += md_inertia_of(model, k / 3) * atoms->velocity[k] * atoms->velocity[k];
    return sum;
}

void scale_velocities(Atoms *atoms, const MdModel *model, double twice_kinetic) {
    const double present = twice_kinetic_energy(atoms, model);
    const double factor = present > 0 ? sqrt(twice_kinetic / present) : 0;
    for (int64_t k = 0; k < 3 * atoms->count; k++) atoms->velocity[k] *= factor;
}

bool check_row_layout(const CoefficientRow *row, int least, int most, const char *layout, Error *error) {
    const LineReader place = {.path = row->path, .line_number = row->line};
    if (row->value_count < least || row->value_count > most) {
        return FAIL_AT_LINE(
            &place, error,
            "this line has %d coefficient%s, but should have: %s; is it for another style, or truncated?",
            row->value_count, row->value_count == 1 ? "" : "s", layout);
    }
    return !row->not_number ||
           FAIL_AT_LINE(&place, error, "a coefficient must be a finite number, not \"%s\"", row->not_number);
}

bool check_coefficient_row(const CoefficientRow *row, int least, int most, const char *layout, Error *error) {
    const LineReader place = {.path = row->path, .line_number = row->line};
    if (!check_row_layout(row, least, most, layout, error)) return false;
    for (int k = 0; k < row->value_count; k++) {
        if (row->values[k] < 0) return FAIL_AT_LINE(&place, error, "coefficients cannot be negative");
    }
    return true;
}
