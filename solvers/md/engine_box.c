#include "solvers/md/engine_box.h"

#include "solvers/md/protocol/deformation.h"
#include <string.h>

MdModel md_engine_model(const MdProblem *md, const MdModel *model) {
    MdModel own = *model;
    own.box = box_doubled(&model->box, model->doublings);
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        own.deformation.change[k] = ldexp(model->deformation.change[k], model->doublings[COLUMN_OF(k)]);
    memcpy(own.doubled, model->doublings, sizeof own.doubled);
    memset(own.doublings, 0, sizeof own.doublings);
    if (!md_is_narrow(model)) return own;
    own.atom_count *= md_copy_count(&model->box, model->doublings);
    own.type = md->copied_type;
    own.coulomb.charge = md->copied_charge;
    return own;
}

void md_force_edges(const MdInstance *instance, double edges[TRIANGLE_SIZE]) {
    const MdStatus status = md_status(instance);
    for (int k = 0; k < TRIANGLE_SIZE; k++) edges[k] = ldexp(status.edges[k], -instance->model.doublings[COLUMN_OF(k)]);
}

Box md_state_box(const MdInstance *instance) {
    const Deformation *deformation = &instance->model.deformation;
    const int64_t steps = md_status(instance).step - deformation->first_step;
    Box box = instance->model.box;
    md_force_edges(instance, box.edges);
    for (int k = 0; deformation->is_on && steps > 0 && k < TRIANGLE_SIZE; k++) box.edges[k] += deformation->change[k];
    for (int axis = 0; axis < 3; axis++)
        box.origin[axis] = instance->deformation.origin[axis] - (double)steps * deformation->change[axis] / 2;
    return box;
}

static bool has_other_box(const MdInstance *instance) {
    return md_is_narrow(&instance->model) || md_ever_deforms(instance->md);
}

// An image count of the user's box is one of the engine's, and then the place of the user's box within that.
static int32_t cell_of_image(int32_t image, int doublings) { return image & ((1 << doublings) - 1); }

static void place_in_engine(const MdInstance *instance, const MdState *state, const double force_edges[TRIANGLE_SIZE],
                            double *positions) {
    const MdModel *model = &instance->model;
    Box users = model->box;
    double inverse[TRIANGLE_SIZE], relative[3];
    memcpy(users.edges, state->edges, sizeof users.edges);
    box_inverse(&users, inverse);
    for (int64_t i = 0; i < model->atom_count; i++) {
        for (int axis = 0; axis < 3; axis++) relative[axis] = state->position[3 * i + axis] - state->origin[axis];
        double fraction[3] = TRIANGLE_TIMES(inverse, relative);
        for (int axis = 0; axis < 3; axis++)
            fraction[axis] += cell_of_image(state->image[3 * i + axis], model->doublings[axis]);
        const double placed[3] = TRIANGLE_TIMES(force_edges, fraction);
        for (int axis = 0; axis < 3; axis++) positions[3 * i + axis] = model->box.origin[axis] + placed[axis];
    }
}

bool md_to_engine_state(const MdInstance *instance, const double force_edges[TRIANGLE_SIZE], Arena *arena,
                        MdState *state, Error *error) {
    const MdModel *model = &instance->model;
    if (has_other_box(instance)) {
        int32_t *images = ARENA_NEW(arena, int32_t, 3 * model->atom_count);
        double *positions = state->exact[0] ? NULL : ARENA_NEW(arena, double, 3 * model->atom_count);
        if (!arena_ok(arena, error)) return false;
        if (positions) place_in_engine(instance, state, force_edges, positions);
        for (int64_t k = 0; k < 3 * model->atom_count; k++) images[k] = state->image[k] >> model->doublings[k % 3];
        state->position = positions;
        state->image = images;
    }
    for (int k = 0; k < TRIANGLE_SIZE; k++) state->edges[k] = ldexp(force_edges[k], model->doublings[COLUMN_OF(k)]);
    return true;
}

static void write_positions(const MdInstance *instance, const uint64_t *fractions, int64_t count, double *positions) {
    const Box box = md_state_box(instance);
    for (int64_t i = 0; i < count; i++) {
        double fraction[3];
        for (int axis = 0; axis < 3; axis++)
            fraction[axis] = 0x1p-53 * (double)(fractions[3 * i + axis] << instance->model.doublings[axis] >> 11);
        const double relative[3] = TRIANGLE_TIMES(box.edges, fraction);
        for (int axis = 0; axis < 3; axis++) positions[3 * i + axis] = box.origin[axis] + relative[axis];
    }
}

bool md_read_field(const MdInstance *instance, MdField field, int64_t first, int64_t count, void *values,
                   Error *error) {
    const bool is_position = field == FIELD_POSITION && has_other_box(instance);
    if (!is_position && !instance->table->read(instance->engine, field, first, count, values, error)) return false;
    if (!is_position && !(field == FIELD_IMAGE && md_is_narrow(&instance->model))) return true;
    Arena arena = {0};
    uint64_t *fractions = ARENA_NEW(&arena, uint64_t, 3 * count);
    const bool ok = arena_ok(&arena, error) &&
                    instance->table->read(instance->engine, FIELD_FRACTION, first, count, fractions, error);
    if (ok && is_position) write_positions(instance, fractions, count, values);
    int32_t *images = values;
    for (int64_t k = 0; ok && !is_position && k < 3 * count; k++) {
        const int bits = instance->model.doublings[k % 3];
        if (bits > 0) images[k] = (int32_t)((uint32_t)images[k] << bits | (uint32_t)(fractions[k] >> (64 - bits)));
    }
    arena_free(&arena);
    return ok;
}

// An unwrapped coordinate, in units of 2^-64 of the user's edge.
__extension__ typedef __int128 Unwrapped;

static Unwrapped unwrap(uint64_t fraction, int32_t image, int doublings) {
    return image * ((Unwrapped)1 << 64) + (fraction << doublings);
}

static void subtract_edge(double triangle[TRIANGLE_SIZE], int tilt, double count) {
    triangle[tilt] -= count * triangle[ROW_OF(tilt)];
    if (tilt == BOX_YZ) triangle[BOX_XZ] -= count * triangle[BOX_XY];
}

void md_flip_box(MdInstance *instance, double force_edges[TRIANGLE_SIZE], uint64_t *fractions, int32_t *images) {
    const MdModel *model = &instance->model;
    double *change = instance->deformation.change;
    for (int tilt = BOX_YZ; model->deformation.shears && tilt >= BOX_XY; tilt--) {
        const int along = ROW_OF(tilt), across = COLUMN_OF(tilt), bits = model->doublings[along];
        const double lean = force_edges[tilt] + change[tilt], edge = force_edges[along] + change[along];
        if (model->box.is_open[along] || fabs(lean) <= FLIP_TILT * edge) continue;
        const double count = round(lean / edge);
        subtract_edge(force_edges, tilt, count);
        subtract_edge(change, tilt, count);
        for (int64_t row = 0; row < 3 * model->atom_count; row += 3) {
            const Unwrapped moved =
                unwrap(fractions[row + along], images[row + along], bits) +
                (int64_t)count * unwrap(fractions[row + across], images[row + across], model->doublings[across]);
            images[row + along] = (int32_t)(moved >> 64);
            fractions[row + along] = (uint64_t)(moved >> bits);
        }
    }
}
