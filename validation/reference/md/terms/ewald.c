// The k-space sum of docs/md-forces.md, one wave vector at a time, and the corrections to it.
//
// It costs atoms times wave vectors, and both grow with the volume. So the judge of a sample sums the fewer vectors of
// a smaller splitting, and makes up the difference pair by pair for each sampled atom.
#include "validation/reference/md/terms/ewald.h"

#include "validation/reference/md/kspace_sums.h"

// What the wave vectors that are left out may cost, as a share of the mesh's own error.
#define SHARE_OF_MESH_ERROR 0.03

// The time of a pair in the correcting sum, over that of an atom and a wave vector.
#define PAIR_COST 200.0

// The sum stops where k / 2 alpha is this. The estimates are Kolafa and Perram's.
static double depth_of_sum(const MdModel *model, double charge_squares) {
    const Coulomb *coulomb = &model->coulomb;
    const double energy = coulomb->constant * charge_squares * coulomb->splitting / (3 * M_PI);
    const double force = coulomb->constant * charge_squares *
                         sqrt(2 * coulomb->splitting / ((double)model->atom_count * box_volume(&model->box)));
    const double fall = fmax(energy / coulomb->mesh_energy_error, force / coulomb->mesh_force_error);
    return sqrt(fmin(fmax(log(fall / SHARE_OF_MESH_ERROR), 9), 36));
}

static double vectors_within(const Box *box, double radius) {
    return pow(radius, 3) * box_volume(box) / (12 * M_PI * M_PI);
}

double kspace_vector_count(const MdModel *model) {
    if (!model->coulomb.charge) return 0;
    double squares = 0;
    for (int64_t i = 0; i < model->atom_count; i++) squares += square(model->coulomb.charge[i]);
    const double converged = vectors_within(&model->box, 2 * model->coulomb.splitting * depth_of_sum(model, squares));
    return model->coulomb.max_k_squared > 0 ? fmin(converged, 2.1 * pow((double)model->coulomb.max_k_squared, 1.5))
                                            : converged;
}

// The correcting sum takes nearest images, so it reaches no further than half the box.
static void choose_splitting(System *system, double depth) {
    const MdModel *model = &system->model;
    KSpace *kspace = &system->kspace;
    kspace->splitting = model->coulomb.splitting;
    kspace->correction_radius = 0;
    if (!system->is_sample || !system->judge || model->coulomb.max_k_squared > 0) return;
    const double kspace_cost = (double)system->count * vectors_within(&model->box, 2 * depth); // times splitting^3
    const double pair_cost = PAIR_COST * (double)system->active_count * md_mean_neighbours(model, depth); // over it
    const double cheapest = fmax(pow(pair_cost / kspace_cost, 1.0 / 6), 2 * depth / box_least_width(&model->box));
    if (cheapest >= kspace->splitting) return;
    kspace->splitting = cheapest;
    kspace->correction_radius = depth / cheapest;
}

// Leaves room for the amplitudes of every wave vector with |k| up to `radius`.
static bool lay_out_kspace(System *system, double radius, Error *error) {
    const Box *box = &system->model.box;
    KSpace *kspace = &system->kspace;
    const double max_squares =
        system->model.coulomb.max_k_squared > 0 ? (double)system->model.coulomb.max_k_squared : INFINITY;
    double turns[3][3]; // the phase along each edge, for a unit of length along each axis
    for (int axis = 0; axis < 3; axis++) {
        to_fractions(box, (double[]){2 * M_PI * (axis == 0), 2 * M_PI * (axis == 1), 2 * M_PI * (axis == 2)},
                     turns[axis]);
        kspace->max_index[axis] = (int64_t)fmin(radius * box_edge_length(box, axis) / (2 * M_PI), sqrt(max_squares));
    }
    arena_free(&kspace->arena);
    const int64_t row_count = (kspace->max_index[0] + 1) * rows_in_plane(kspace);
    kspace->rows = ARENA_NEW(&kspace->arena, KRow, row_count);
    int64_t count = 0;
    for (int64_t n = 0; kspace->rows && n < row_count; n++) {
        const int64_t a = n / rows_in_plane(kspace), b = n % rows_in_plane(kspace) - kspace->max_index[1];
        KRow *row = &kspace->rows[n];
        for (int axis = 0; axis < 3; axis++) row->k[axis] = (double)a * turns[axis][0] + (double)b * turns[axis][1];
        const double room = square(radius) - square(row->k[0]) - square(row->k[1]);
        const double index_room = fmin(max_squares - (double)(a * a + b * b), square((double)kspace->max_index[2]));
        if (room < 0 || index_room < 0) continue;
        const double lowest = ceil(fmax((-sqrt(room) - row->k[2]) / turns[2][2], -sqrt(index_room)));
        const double highest = floor(fmin((sqrt(room) - row->k[2]) / turns[2][2], sqrt(index_room)));
        if (highest < lowest) continue;
        row->first = count;
        row->lowest = (int64_t)lowest;
        row->count = (int64_t)(highest - lowest) + 1;
        count += row->count;
    }
    kspace->real = ARENA_NEW(&kspace->arena, double, count + 1);
    kspace->imaginary = ARENA_NEW(&kspace->arena, double, count + 1);
    kspace->scratch = ARENA_NEW(&kspace->arena, Phasors, phasors_of_thread(kspace) * system->threads);
    kspace->field = ARENA_NEW(&kspace->arena, double, 3 * system->count);
    return arena_ok(&kspace->arena, error);
}

typedef struct {
    ChargeGroup *of;
    int64_t count;
} Groups;

// The caller checks the k-space arena.
static Groups group_charges(System *system, bool only_active) {
    ChargeGroup *groups = ARENA_NEW(&system->kspace.arena, ChargeGroup,
                                    divide_up(only_active ? system->active_count : system->count, GROUP_SIZE));
    int64_t count = 0;
    for (int64_t i = 0; groups && i < system->count; i++) {
        const Particle *particle = &system->particles[i];
        if (particle->charge == 0 || (only_active && !particle->is_active)) continue;
        ChargeGroup *group = &groups[count / GROUP_SIZE];
        const int64_t place = count++ % GROUP_SIZE;
        double fraction[3];
        fractions_in_box(&system->model.box, particle->position, fraction);
        for (int axis = 0; axis < 3; axis++) group->fraction[axis][place] = fraction[axis];
        group->charge[place] = particle->charge;
        group->particle[place] = i;
    }
    return (Groups){groups, divide_up(count, GROUP_SIZE)};
}

// Adds each wave vector's energy and virial, and turns its structure factor into its amplitude in the potential.
static void weigh_row(System *system, const KRow *row, double copies) {
    const MdModel *model = &system->model;
    KSpace *kspace = &system->kspace;
    const double width = 4 * square(kspace->splitting);
    Sums sums = {0};
    for (int64_t c = 0; c < row->count; c++) {
        const double k[3] = {row->k[0], row->k[1],
                             row->k[2] + 2 * M_PI * (double)(row->lowest + c) / model->box.edges[BOX_LZ]};
        const double k2 = dot(k, k);
        const double weight =
            k2 > 0 ? copies * model->coulomb.constant * 4 * M_PI / box_volume(&model->box) * exp(-k2 / width) / k2 : 0;
        double *real = &kspace->real[row->first + c], *imaginary = &kspace->imaginary[row->first + c];
        const double energy = weight * (square(*real) + square(*imaginary)) / 2;
        sums.energy[TERM_KSPACE] += energy;
        sums.shifted_energy[TERM_KSPACE] += energy;
        for (int axis = 0; axis < 3; axis++) sums.virial[axis] += energy;
        if (k2 > 0) add_outer(sums.virial, -2 * energy * (1 / k2 + 1 / width), k, k);
        if (system->judge) note_kspace_power(system, k2, weight, copies, square(*real) + square(*imaginary));
        *real *= weight;
        *imaginary *= -weight;
    }
    add_sums(&system->sums, &sums);
}

static void find_fields(System *system, Groups groups) {
    const KSpaceSums sums = ISA_SELECT(kspace_sums);
#pragma omp parallel for num_threads(system->threads) schedule(dynamic)
    for (int64_t k = 0; k < groups.count; k++) {
        const ChargeGroup *group = &groups.of[k];
        double fields[3][GROUP_SIZE];
        sums.find_fields(&system->kspace, group, 2 * M_PI / system->model.box.edges[BOX_LZ], fields);
        for (int g = 0; g < GROUP_SIZE && group->charge[g] != 0; g++) {
            for (int axis = 0; axis < 3; axis++) system->kspace.field[3 * group->particle[g] + axis] = fields[axis][g];
        }
    }
}

bool sum_kspace(System *system, Error *error) {
    KSpace *kspace = &system->kspace;
    const double depth = depth_of_sum(&system->model, system->charge_squares);
    choose_splitting(system, depth);
    if (!lay_out_kspace(system, 2 * kspace->splitting * depth, error)) return false;
    // A sample that is timed does just its own atoms' share of the whole sum.
    const Groups active = group_charges(system, true),
                 sources = system->is_sample && system->judge ? group_charges(system, false) : active;
    if (!arena_ok(&kspace->arena, error)) return false;
    const KSpaceSums sums = ISA_SELECT(kspace_sums);
#pragma omp parallel for num_threads(system->threads) schedule(dynamic)
    for (int64_t plane = 0; plane <= kspace->max_index[0]; plane++) {
        for (int64_t k = 0; k < sources.count; k++) sums.add_charges(kspace, &sources.of[k], plane);
    }
    if (system->judge) system->judge->kspace = (KSpacePower){0};
    // A wave vector with a first index above 0 stands for its opposite too.
    for (int64_t n = 0; n < (kspace->max_index[0] + 1) * rows_in_plane(kspace); n++)
        weigh_row(system, &kspace->rows[n], n < rows_in_plane(kspace) ? 1 : 2);
    find_fields(system, active);
    return true;
}

// The field of the potential (erfc(alpha' r) - erfc(alpha r)) / r of every other charge.
static void add_correction_field(const System *system, const Particle *own, double field[3]) {
    const Coulomb *coulomb = &system->model.coulomb;
    const double radius = system->kspace.correction_radius;
    for (const Particle *other = system->particles; other < system->particles + system->count; other++) {
        const double rise = fabs(own->position[2] - other->position[2]);
        if (rise >= radius && rise <= system->model.box.edges[BOX_LZ] - radius) continue; // no image is near
        double apart[3];
        nearest_separation(&system->model.box, own->position, other->position, apart);
        if (other == own || dot(apart, apart) >= square(radius)) continue;
        const double r = length_of(apart);
        const double slope = screened_at(system->kspace.splitting, r).slope - screened_at(coulomb->splitting, r).slope;
        for (int axis = 0; axis < 3; axis++) field[axis] -= coulomb->constant * other->charge * slope * apart[axis] / r;
    }
}

void add_kspace_force(const System *system, int64_t i, Tally *tally) {
    const KSpace *kspace = &system->kspace;
    const Particle *particle = &system->particles[i];
    if (particle->charge == 0) return;
    double field[3] = {kspace->field[3 * i], kspace->field[3 * i + 1], kspace->field[3 * i + 2]};
    if (kspace->correction_radius > 0) add_correction_field(system, particle, field);
    for (int axis = 0; axis < 3; axis++) tally->force[axis] += particle->charge * field[axis];
    if (tally->error) allow_for_mesh(system, i, fabs(particle->charge) * length_of(field), tally->error);
}

double self_energy(const System *system) {
    return -system->model.coulomb.constant * system->model.coulomb.splitting / sqrt(M_PI) * system->charge_squares;
}

double background_energy(const System *system) {
    const Coulomb *coulomb = &system->model.coulomb;
    if (!coulomb->charge) return 0;
    return -coulomb->constant * M_PI * square(system->net_charge / coulomb->splitting) /
           (2 * box_volume(&system->model.box));
}

static Radial excluded_pair(const System *system, const Pair *pair) {
    const double strength = (1 - pair->weight) * charge_product(system, pair);
    return unshifted(scaled(-strength, smeared_at(system->model.coulomb.splitting, pair->r)));
}

void add_excluded_pair(const System *system, int64_t i, const LocalInteraction *special, Tally *tally) {
    if (!system->model.coulomb.charge) return;
    double apart[3];
    Pair pair = listed_pair(system, i, special, apart);
    pair.weight = system->model.topology.coulomb_weight[special->type];
    add_radial(system, excluded_pair, TERM_EXCLUDED, &pair, tally);
}
