// What the engines of kernels/md round, which is the jitter of a judge's reruns.
#include "validation/reference/md/judge.h"

// The engines draw a formula such as Morse's as a curve, to about 1e-10 of the repulsion and the attraction, which
// partly cancel.
#define DRAWN_CURVE_ERROR 1e-9

// In mixed precision, only plain velocity Verlet works out a step's changes in double.
static bool steps_in_double(const MdProblem *md) {
    bool does = md->problem.precision != PRECISION_SINGLE;
    for (int stage = 0; md->problem.precision == PRECISION_MIXED && stage < md->stage_count; stage++) {
        const MdModel model = md_model_of_stage(md, stage, md->model.box.edges);
        does &= !md_moves_bodies(&model);
    }
    return does;
}

// The unit of pair forces where the GPU adds them as integers, or 0. Under `tree` it does so for charges in floats.
static double force_quantum(const System *system) {
    const MdModel *model = &system->model;
    const Problem *problem = &system->md->problem;
    if (problem->variant == REDUCTION_ATOMIC_FIXED) return md_force_quantum(model);
    if (problem->variant != REDUCTION_TREE || problem->precision == PRECISION_DOUBLE || !model->coulomb.charge)
        return 0;
    const double at_cutoff =
        model->coulomb.constant * system->charge_squares / (double)model->atom_count / square(model->coulomb.cutoff);
    return 0x1p-30 * fmax(model->energy_scale / model->length_scale, at_cutoff);
}

static Rounding rounding_of(const System *system, double largest_coordinate) {
    const MdModel *model = &system->model;
    const Problem *problem = &system->md->problem;
    const bool is_double = problem->precision == PRECISION_DOUBLE,
               is_fixed = problem->variant == REDUCTION_ATOMIC_FIXED;
    const double *e = model->box.edges;
    // Engines keep positions as fractions of the edges, and a tilt magnifies the rounding of those.
    const double skew = 1 + fabs(e[BOX_XY]) / e[BOX_LY] + (fabs(e[BOX_XZ]) + fabs(e[BOX_YZ])) / e[BOX_LZ];
    return (Rounding){
        .term = skew * relative_jitter(is_double),
        .velocity = skew * relative_jitter(steps_in_double(system->md)),
        .sum = DOUBLE_ROUNDOFF * (256 + (double)model->atom_count / 16),
        .curve = system->md->formula.values ? DRAWN_CURVE_ERROR : 0,
        .coordinate =
            skew * DOUBLE_ROUNDOFF * fmax(largest_coordinate, length_of(model->box.origin) + box_extent(&model->box)),
        // Separations come from coordinates of 52 or 32 bits, modulo at most four list radii.
        .separation = 8 * skew * (model->cutoff + 2 * model->skin) * (is_double ? 0x1p-52 : 0x1p-32),
        .force = 2 * force_quantum(system),
        // A total is rounded once for each block of GPU threads, which has at least four atoms.
        .total = is_fixed ? md_total_quantum(model) * (1 + (double)system->active_count / 4) : 0,
    };
}

// Constraints pass errors between a body's atoms, and keep the sum of m times their squares.
void pool_over_body(const System *system, const Body *body, double errors[]) {
    if (body->count == 1) return;
    double largest = 0;
    for (int a = 0; a < body->count; a++) {
        const double weighted = errors[a] * sqrt(system->particles[body->atoms[a]].mass);
        if (weighted > largest || isnan(weighted)) largest = weighted;
    }
    for (int a = 0; a < body->count; a++) errors[a] = largest / sqrt(system->particles[body->atoms[a]].mass);
}

void judge_restart(System *system, double largest_coordinate) {
    Judge *judge = system->judge;
    *judge = (Judge){.rounding = rounding_of(system, largest_coordinate),
                     .atoms = judge->atoms,
                     .strain_rate = system->pending == PENDING_NOTHING ? 0 : judge->strain_rate,
                     .twin_particles = judge->twin_particles};
    const double position = 8 * judge->rounding.coordinate;
    for (int64_t i = 0; i < system->count; i++) judge->atoms[i].position = position;
    if (system->pending == PENDING_KICK) return; // the velocities were not loaded
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        const double turn = turn_of(body, position);
        double errors[MAX_CLUSTER_ATOMS];
        for (int a = 0; a < body->count; a++)
            errors[a] = (judge->rounding.velocity + turn) * speed_of(system, body->atoms[a]);
        pool_over_body(system, body, errors);
        for (int a = 0; a < body->count; a++) judge->atoms[body->atoms[a]].velocity = errors[a];
    }
}
