// The sum over waves of docs/md-forces.md, one wave at a time.
//
// It costs atoms times waves, and both grow with the volume. So the judge of a sample sums the fewer waves of a
// smaller splitting, and makes up the difference pair by pair for each sampled atom.
#include "validation/reference/md/doubt.h"
#include "validation/reference/md/potentials.h"
#include "validation/reference/md/wave_sums.h"

// What the waves that are left out may cost, as a share of the mesh's own error.
#define SHARE_OF_MESH_ERROR 0.03

// The time of a pair in the mending sum, over that of an atom and a wave.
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

static double waves_within(const Box *box, double radius) {
    return pow(radius, 3) * box_volume(box) / (12 * M_PI * M_PI);
}

double waves_in_sum(const MdModel *model) {
    if (!model->coulomb.charge) return 0;
    double squares = 0;
    for (int64_t i = 0; i < model->atom_count; i++) squares += square(model->coulomb.charge[i]);
    const double converged = waves_within(&model->box, 2 * model->coulomb.splitting * depth_of_sum(model, squares));
    return model->coulomb.waves > 0 ? fmin(converged, 2.1 * pow((double)model->coulomb.waves, 1.5)) : converged;
}

// The mending sum takes nearest images, so it reaches no further than half the box.
static void choose_splitting(Fluid *fluid, double depth) {
    const MdModel *model = &fluid->model;
    Waves *waves = &fluid->waves;
    waves->splitting = model->coulomb.splitting;
    waves->mended_radius = 0;
    if (!fluid->is_sample || !fluid->doubt || model->coulomb.waves > 0) return;
    const double wave_cost = (double)fluid->count * waves_within(&model->box, 2 * depth); // times splitting^3
    const double pair_cost = PAIR_COST * (double)fluid->active_count * md_mean_neighbours(model, depth); // over it
    const double cheapest = fmax(pow(pair_cost / wave_cost, 1.0 / 6), 2 * depth / box_least_width(&model->box));
    if (cheapest >= waves->splitting) return;
    waves->splitting = cheapest;
    waves->mended_radius = depth / cheapest;
}

// Leaves room for the amplitudes of every wave with |k| up to `radius`.
static bool lay_out_waves(Fluid *fluid, double radius, Error *error) {
    const Box *box = &fluid->model.box;
    Waves *waves = &fluid->waves;
    const double most_squares = fluid->model.coulomb.waves > 0 ? (double)fluid->model.coulomb.waves : INFINITY;
    double turns[3][3]; // the phase along each edge, for a unit of length along each axis
    for (int axis = 0; axis < 3; axis++) {
        to_fractions(box, (double[]){2 * M_PI * (axis == 0), 2 * M_PI * (axis == 1), 2 * M_PI * (axis == 2)},
                     turns[axis]);
        waves->most[axis] = (int64_t)fmin(radius * box_edge_length(box, axis) / (2 * M_PI), sqrt(most_squares));
    }
    arena_free(&waves->arena);
    const int64_t row_count = (waves->most[0] + 1) * rows_in_plane(waves);
    waves->rows = ARENA_NEW(&waves->arena, WaveRow, row_count);
    int64_t count = 0;
    for (int64_t n = 0; waves->rows && n < row_count; n++) {
        const int64_t a = n / rows_in_plane(waves), b = n % rows_in_plane(waves) - waves->most[1];
        WaveRow *row = &waves->rows[n];
        for (int axis = 0; axis < 3; axis++) row->k[axis] = (double)a * turns[axis][0] + (double)b * turns[axis][1];
        const double room = square(radius) - square(row->k[0]) - square(row->k[1]);
        const double index_room = fmin(most_squares - (double)(a * a + b * b), square((double)waves->most[2]));
        if (room < 0 || index_room < 0) continue;
        const double lowest = ceil(fmax((-sqrt(room) - row->k[2]) / turns[2][2], -sqrt(index_room)));
        const double highest = floor(fmin((sqrt(room) - row->k[2]) / turns[2][2], sqrt(index_room)));
        if (highest < lowest) continue;
        row->first = count;
        row->lowest = (int64_t)lowest;
        row->count = (int64_t)(highest - lowest) + 1;
        count += row->count;
    }
    waves->real = ARENA_NEW(&waves->arena, double, count + 1);
    waves->imaginary = ARENA_NEW(&waves->arena, double, count + 1);
    waves->scratch = ARENA_NEW(&waves->arena, Phasors, phasors_of_thread(waves) * fluid->threads);
    waves->field = ARENA_NEW(&waves->arena, double, 3 * fluid->count);
    return arena_ok(&waves->arena, error);
}

typedef struct {
    ChargeGroup *of;
    int64_t count;
} Groups;

// The caller checks the waves' arena.
static Groups group_charges(Fluid *fluid, bool only_active) {
    ChargeGroup *groups = ARENA_NEW(&fluid->waves.arena, ChargeGroup,
                                    divide_up(only_active ? fluid->active_count : fluid->count, GROUP_SIZE));
    int64_t count = 0;
    for (int64_t i = 0; groups && i < fluid->count; i++) {
        const Particle *particle = &fluid->particles[i];
        if (particle->charge == 0 || (only_active && !particle->is_active)) continue;
        ChargeGroup *group = &groups[count / GROUP_SIZE];
        const int64_t place = count++ % GROUP_SIZE;
        double fraction[3];
        fractions_in_box(&fluid->model.box, particle->position, fraction);
        for (int axis = 0; axis < 3; axis++) group->fraction[axis][place] = fraction[axis];
        group->charge[place] = particle->charge;
        group->particle[place] = i;
    }
    return (Groups){groups, divide_up(count, GROUP_SIZE)};
}

// Adds each wave's energy and virial, and turns its structure factor into its amplitude in the potential.
static void weigh_row(Fluid *fluid, const WaveRow *row, double copies) {
    const MdModel *model = &fluid->model;
    Waves *waves = &fluid->waves;
    const double width = 4 * square(waves->splitting);
    Sums sums = {{0}};
    for (int64_t c = 0; c < row->count; c++) {
        const double k[3] = {row->k[0], row->k[1],
                             row->k[2] + 2 * M_PI * (double)(row->lowest + c) / model->box.edges[BOX_LZ]};
        const double k2 = dot(k, k);
        const double weight =
            k2 > 0 ? copies * model->coulomb.constant * 4 * M_PI / box_volume(&model->box) * exp(-k2 / width) / k2 : 0;
        double *real = &waves->real[row->first + c], *imaginary = &waves->imaginary[row->first + c];
        const double energy = weight * (square(*real) + square(*imaginary)) / 2;
        sums.energy[TERM_WAVE] += energy;
        for (int axis = 0; axis < 3; axis++) sums.virial[axis] += energy;
        if (k2 > 0) add_outer(sums.virial, -2 * energy * (1 / k2 + 1 / width), k, k);
        if (fluid->doubt) doubt_wave(fluid, k2, weight, copies, square(*real) + square(*imaginary));
        *real *= weight;
        *imaginary *= -weight;
    }
    add_sums(&fluid->sums, &sums);
}

static void find_fields(Fluid *fluid, Groups groups) {
    const WaveSums sums = ISA_SELECT(wave_sums);
#pragma omp parallel for num_threads(fluid->threads) schedule(dynamic)
    for (int64_t k = 0; k < groups.count; k++) {
        const ChargeGroup *group = &groups.of[k];
        double fields[3][GROUP_SIZE];
        sums.find_fields(&fluid->waves, group, 2 * M_PI / fluid->model.box.edges[BOX_LZ], fields);
        for (int g = 0; g < GROUP_SIZE && group->charge[g] != 0; g++) {
            for (int axis = 0; axis < 3; axis++) fluid->waves.field[3 * group->particle[g] + axis] = fields[axis][g];
        }
    }
}

bool sum_waves(Fluid *fluid, Error *error) {
    Waves *waves = &fluid->waves;
    const double depth = depth_of_sum(&fluid->model, fluid->charge_squares);
    choose_splitting(fluid, depth);
    if (!lay_out_waves(fluid, 2 * waves->splitting * depth, error)) return false;
    // A sample that is timed does just its own atoms' share of the whole sum.
    const Groups active = group_charges(fluid, true),
                 sources = fluid->is_sample && fluid->doubt ? group_charges(fluid, false) : active;
    if (!arena_ok(&waves->arena, error)) return false;
    const WaveSums sums = ISA_SELECT(wave_sums);
#pragma omp parallel for num_threads(fluid->threads) schedule(dynamic)
    for (int64_t plane = 0; plane <= waves->most[0]; plane++) {
        for (int64_t k = 0; k < sources.count; k++) sums.add_charges(waves, &sources.of[k], plane);
    }
    if (fluid->doubt)
        fluid->doubt->potential_squares = fluid->doubt->short_waves = fluid->doubt->random_short_waves = 0;
    // A wave with a first index above 0 stands for its opposite too.
    for (int64_t n = 0; n < (waves->most[0] + 1) * rows_in_plane(waves); n++)
        weigh_row(fluid, &waves->rows[n], n < rows_in_plane(waves) ? 1 : 2);
    find_fields(fluid, active);
    return true;
}

// The field of the potential (erfc(alpha' r) - erfc(alpha r)) / r of every other charge.
static void add_mending_field(const Fluid *fluid, const Particle *own, double field[3]) {
    const Coulomb *coulomb = &fluid->model.coulomb;
    const double radius = fluid->waves.mended_radius;
    for (const Particle *other = fluid->particles; other < fluid->particles + fluid->count; other++) {
        const double rise = fabs(own->position[2] - other->position[2]);
        if (rise >= radius && rise <= fluid->model.box.edges[BOX_LZ] - radius) continue; // no image is near
        double apart[3];
        nearest_separation(&fluid->model.box, own->position, other->position, apart);
        if (other == own || dot(apart, apart) >= square(radius)) continue;
        const double r = length_of(apart);
        const double slope = screened_at(fluid->waves.splitting, r).slope - screened_at(coulomb->splitting, r).slope;
        for (int axis = 0; axis < 3; axis++) field[axis] -= coulomb->constant * other->charge * slope * apart[axis] / r;
    }
}

void add_wave_force(const Fluid *fluid, int64_t i, Tally *tally) {
    const Waves *waves = &fluid->waves;
    const Particle *particle = &fluid->particles[i];
    if (particle->charge == 0) return;
    double field[3] = {waves->field[3 * i], waves->field[3 * i + 1], waves->field[3 * i + 2]};
    if (waves->mended_radius > 0) add_mending_field(fluid, particle, field);
    for (int axis = 0; axis < 3; axis++) tally->force[axis] += particle->charge * field[axis];
    if (tally->doubt) doubt_wave_force(fluid, i, fabs(particle->charge) * length_of(field), tally);
}

double background_energy(const Fluid *fluid) {
    const Coulomb *coulomb = &fluid->model.coulomb;
    if (!coulomb->charge) return 0;
    return -coulomb->constant * M_PI * square(fluid->net_charge / coulomb->splitting) /
           (2 * box_volume(&fluid->model.box));
}
