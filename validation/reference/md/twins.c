// A judge's steps. Beside the system run its twins: copies that take the same steps with their forces, positions,
// velocities and totals jittered. Their spread is the error of the state, so no thermostat, barostat, constraint or
// minimiser needs an error analysis.
//
// A twin does not find forces. It takes the system's, moved by their errors, and those follow in turn from the spread
// of the positions. An input keeps its sign from step to step, so errors accumulate in full.
#include "validation/reference/md/judge.h"

#include <string.h>

enum { PARALLEL_ATOMS = 1024 };

// The jitter's inputs: these three, which must not cancel each other, and then the components of each atom.
enum { INPUT_THERMOSTAT, INPUT_BAROSTAT, INPUT_MOMENTUM, INPUT_ATOMS };

// The thermostat and the barostat have one result each to measure, with nothing to pool it over.
#define GLOBAL_MARGIN 2.0

static double sign_of(int twin, int64_t input) { return jitter_sign(twin, TWIN_COUNT, input); }

static void jitter_vector(double vector[3], int twin, int64_t i, double size) {
    for (int axis = 0; axis < 3; axis++) vector[axis] += sign_of(twin, INPUT_ATOMS + 3 * i + axis) * size;
}

static void jitter_piston(System *twin, double change) {
    for (int axis = 0; axis < 3; axis++) {
        if (twin->model.barostat.moves[axis]) twin->barostat.strain_rate[axis] += change;
    }
}

static bool make_twins(System *system, Error *error) {
    Judge *judge = system->judge;
    if (!judge->twin_particles) judge->twin_particles = ARENA_NEW(&system->arena, Particle, TWIN_COUNT * system->count);
    if (!arena_ok(&system->arena, error)) return false;
#pragma omp parallel for num_threads(system->threads) if (system->count > PARALLEL_ATOMS)
    for (int t = 0; t < TWIN_COUNT; t++) {
        System *twin = &judge->twins[t];
        *twin = *system;
        twin->particles = judge->twin_particles + t * system->count;
        memcpy(twin->particles, system->particles, (size_t)system->count * sizeof(Particle));
        for (int64_t i = 0; i < system->count; i++) {
            jitter_vector(twin->particles[i].position, t, i, judge->atoms[i].position);
            jitter_vector(twin->particles[i].velocity, t, i, judge->atoms[i].velocity);
        }
        jitter_piston(twin, sign_of(t, INPUT_BAROSTAT) * judge->strain_rate);
    }
    judge->has_twins = true;
    return true;
}

// The errors of the totals that steer a step. A twin's own sums would miss the errors that all atoms share.
static TotalsJitter steering_errors(const System *system, bool begins_stage) {
    const MdModel *model = &system->model;
    if (model->thermostat.kind == THERMOSTAT_NONE && !begins_stage) return (TotalsJitter){0};
    const Totals errors = total_errors(system);
    // The kinetic energy that an engine's thermostat sees holds a half kick, so it is no better than the forces.
    const double target =
        model->thermostat.degrees_of_freedom * thermal_energy_at(&model->thermostat, system->step) / 2;
    const double kinetic = system_kinetic_energy(system) + system->stored.kinetic_outside;
    return (TotalsJitter){.kinetic = errors.kinetic + errors.hidden_kinetic +
                                     system->judge->rounding.term * (kinetic + target),
                          .stress = errors.stress[0] + system->judge->rounding.sum * outside_stress(system),
                          .momentum = errors.momentum[0] * system->md->units->inertia_of_mass};
}

// The system's forces and the totals that go with them.
static void give_forces(System *system, bool begins_stage) {
    Judge *judge = system->judge;
    const TotalsJitter errors = steering_errors(system, begins_stage);
#pragma omp parallel for num_threads(system->threads) if (system->count > PARALLEL_ATOMS)
    for (int t = 0; t < TWIN_COUNT; t++) {
        System *twin = &judge->twins[t];
        for (int64_t i = 0; i < system->count; i++) {
            memcpy(twin->particles[i].force, system->particles[i].force, sizeof twin->particles[i].force);
            memcpy(twin->particles[i].resisted, system->particles[i].resisted, sizeof twin->particles[i].resisted);
            jitter_vector(twin->particles[i].force, t, i, judge->atoms[i].force);
        }
        twin->sums = system->sums;
        twin->jitter = (TotalsJitter){.kinetic = sign_of(t, INPUT_THERMOSTAT) * errors.kinetic,
                                      .stress = sign_of(t, INPUT_BAROSTAT) * errors.stress,
                                      .momentum = sign_of(t, INPUT_MOMENTUM) * errors.momentum};
    }
}

// The rounding of one step. Random numbers have the precision of the force terms.
static void jitter_atoms(System *twin, int t) {
    const Rounding *rounding = &twin->judge->rounding;
    const MdModel *model = &twin->model;
    const double dt = twin->minimiser.dt > 0 ? twin->minimiser.dt : model->dt;
    for (const Body *body = twin->bodies; body < twin->bodies + twin->body_count; body++) {
        // Constraints and a box that changes take a position through more operations, and a constraint's impulse is a
        // move over dt.
        const double position = (body->count > 1 || md_changes_box(model) ? 8 : 2) * rounding->coordinate;
        // Engines hold a side to its length at the precision of their velocities' changes.
        const double side = body->cluster ? rounding->velocity * body->cluster->lengths[0] / 2 : 0;
        for (int a = 0; a < body->count; a++) {
            Particle *particle = &twin->particles[body->atoms[a]];
            const double velocity = rounding->velocity * length_of(particle->velocity) +
                                    2 * rounding->term * langevin_spread(twin, particle);
            const double carried[3] = {held_velocity(twin, particle, 0), held_velocity(twin, particle, 1),
                                       held_velocity(twin, particle, 2)};
            jitter_vector(particle->position, t, body->atoms[a],
                          position + side + (velocity + rounding->velocity * length_of(carried)) * dt);
            jitter_vector(particle->velocity, t, body->atoms[a], velocity + (body->count > 1 ? position / dt : 0));
        }
    }
}

// A twin that cannot take a step that the system took has lost it.
static void begin_twins_steps(System *system) {
    Judge *judge = system->judge;
    bool has_failed = false;
#pragma omp parallel for num_threads(system->threads) if (system->count > PARALLEL_ATOMS) reduction(|| : has_failed)
    for (int t = 0; t < TWIN_COUNT; t++) {
        System *twin = &judge->twins[t];
        Error ignored;
        if (twin->model.barostat.is_on)
            jitter_piston(twin, sign_of(t, INPUT_BAROSTAT) * 2 * judge->rounding.term * piston_spread(twin));
        has_failed = !begin_step(twin, &ignored) || has_failed;
        jitter_atoms(twin, t);
    }
    judge->is_lost |= has_failed;
}

// In the system's box, so that a strain alone moves no atom.
static void position_change(const System *system, const double fraction[3], const System *twin, int64_t i,
                            double change[3]) {
    double other[3];
    fractions_in_box(&twin->model.box, twin->particles[i].position, other);
    for (int axis = 0; axis < 3; axis++) {
        other[axis] -= fraction[axis];
        other[axis] -= (other[axis] > 0.5) - (other[axis] < -0.5);
    }
    from_fractions(&system->model.box, other, change);
}

static double atom_spread(const System *system, int64_t i, int array) {
    const Particle *own = &system->particles[i];
    double fraction[3] = {0}, change[3];
    if (array == MD_POSITION) fractions_in_box(&system->model.box, own->position, fraction);
    Spread spread = {0};
    for (const System *twin = system->judge->twins; twin < system->judge->twins + TWIN_COUNT; twin++) {
        for (int axis = 0; axis < 3; axis++) change[axis] = twin->particles[i].velocity[axis] - own->velocity[axis];
        if (array == MD_POSITION) position_change(system, fraction, twin, i, change);
        for (int axis = 0; axis < 3; axis++) spread_add(&spread, change[axis]);
    }
    return sqrt(spread_variance(spread));
}

// The errors of MD_POSITION or of MD_VELOCITY, pooled over the components and over a body.
static void measure_atoms(System *system, int array) {
#pragma omp parallel for num_threads(system->threads) if (system->body_count > PARALLEL_ATOMS)
    for (int64_t b = 0; b < system->body_count; b++) {
        const Body *body = &system->bodies[b];
        double errors[MAX_CLUSTER_ATOMS] = {0};
        for (int a = 0; a < body->count; a++) errors[a] = atom_spread(system, body->atoms[a], array);
        pool_over_body(system, body, errors);
        // A virtual site lies between its parents, and rounds once more.
        if (members_of(body) > body->count && array == MD_POSITION)
            errors[3] = errors[0] + errors[1] + system->judge->rounding.velocity * system->cluster_width / 8;
        for (int a = 0; a < members_of(body); a++) {
            AtomError *own = &system->judge->atoms[body->atoms[a]];
            *(array == MD_POSITION ? &own->position : &own->velocity) = errors[a];
        }
    }
}

// `value` is a member of the system. Its spread can pass through zero while a run's error does not, so `error` never
// falls.
static void measure_global(const System *system, const double *value, double unit, double *error) {
    const ptrdiff_t offset = (const char *)value - (const char *)system;
    Spread spread = {0};
    for (int t = 0; t < TWIN_COUNT; t++)
        spread_add(&spread, (*(const double *)((const char *)&system->judge->twins[t] + offset) - *value) / unit);
    *error = fmax(*error, GLOBAL_MARGIN * sqrt(spread_variance(spread)));
}

static void measure_box(System *system) {
    if (!md_changes_box(&system->model)) return;
    const double *edges = system->model.box.edges;
    for (int axis = 0; axis < 3; axis++) measure_global(system, &edges[axis], edges[axis], &system->judge->strain);
    system->judge->strain += DOUBLE_ROUNDING;
}

static void measure_chain(System *system, const Thermostat *thermostat, const ThermostatState *state,
                          double errors[NOSE_HOOVER_LINKS]) {
    const Rounding *rounding = &system->judge->rounding;
    for (int k = 0; thermostat->kind == THERMOSTAT_NOSE_HOOVER && k < NOSE_HOOVER_LINKS; k++) {
        measure_global(system, &state->friction[k], 1, &errors[k]);
        errors[k] += (rounding->velocity + rounding->sum) * (fabs(state->friction[k]) + 1 / thermostat->damping);
    }
}

static void measure_thermostat_and_piston(System *system) {
    Judge *judge = system->judge;
    const Surroundings *surroundings = &system->model.surroundings;
    if (system->model.thermostat.kind == THERMOSTAT_NONE && !is_driven(surroundings)) return;
    measure_chain(system, &system->model.thermostat, &system->thermostat, judge->friction);
    for (int b = 0; b < surroundings->bath_count; b++) {
        measure_chain(system, &surroundings->baths[b].thermostat, &system->baths[b], judge->bath_friction[b]);
        measure_global(system, &system->baths[b].work, 1, &judge->work);
        judge->work += DOUBLE_ROUNDING * fabs(system->baths[b].work);
    }
    judge->work += driving_work_error(system);
    const double *rate = system->barostat.strain_rate;
    for (int axis = 0; axis < 3; axis++) measure_global(system, &rate[axis], 1, &judge->strain_rate);
    judge->strain_rate += DOUBLE_ROUNDING * length_of(rate);

    // The work is a sum of differences of totals, each with that total's error.
    const Totals errors = total_errors(system);
    judge->work += 2 * (errors.kinetic + errors.piston_energy) + DOUBLE_ROUNDING * fabs(system->thermostat.work);
    measure_global(system, &system->thermostat.work, 1, &judge->work);
}

// FIRE asks whether it has converged, and whether it is going downhill. Within their errors, either answer is right.
static bool is_minimiser_undecided(const System *system) {
    if (!system->model.minimiser.is_on || system->minimiser.has_converged != 0) return false;
    if (system->is_patch && !system->stored.are_current) return true;
    const Descent descent = system->is_patch ? system->stored.descent : system_descent(system);
    const Descent errors = descent_errors(system);
    const double count = (double)system->model.atom_count;
    const double excess = sqrt(descent.force_squares / count) - system->model.minimiser.force_tolerance;
    if (!(fabs(excess) > sqrt(errors.force_squares / count))) return true;
    const bool is_steered = excess > 0 && system->minimiser.dt > 0; // its first step starts from rest
    return is_steered && !(fabs(descent.power) >= errors.power);
}

static bool begin_stages(System *system, Error *error) {
    Judge *judge = system->judge;
    if (!begin_stage(system, error) || !system_find_forces(system, error)) return false;
    judge->work = judge->strain_rate = 0;
    memset(judge->friction, 0, sizeof judge->friction);
    memset(judge->bath_friction, 0, sizeof judge->bath_friction);
    for (int t = 0; t < TWIN_COUNT; t++) {
        if (!begin_stage(&judge->twins[t], error)) return false;
        jitter_atoms(&judge->twins[t], t);
    }
    measure_atoms(system, MD_VELOCITY);
    give_forces(system, false);
    return true;
}

static bool finish_steps(System *system, Error *error) {
    Judge *judge = system->judge;
    if (!system_find_forces(system, error)) return false;
    if (!judge->is_lost) give_forces(system, false);
    finish_step(system);
    if (judge->is_lost) return true;
#pragma omp parallel for num_threads(system->threads) if (system->count > PARALLEL_ATOMS)
    for (int t = 0; t < TWIN_COUNT; t++) finish_step(&judge->twins[t]);
    measure_atoms(system, MD_VELOCITY);
    measure_thermostat_and_piston(system);
    return true;
}

bool judge_step(System *system, Error *error) {
    Judge *judge = system->judge;
    judge->is_lost |= system->pending != PENDING_NOTHING || system->has_stale_halo;
    if (judge->is_lost) return system_step(system, error);
    const bool begins_stage = is_between_stages(system), is_first = !judge->has_twins;
    if (!system_find_forces(system, error) || (is_first && !make_twins(system, error))) return false;
    if (is_first || begins_stage) give_forces(system, begins_stage);
    if (begins_stage && !begin_stages(system, error)) return false;
    judge->is_lost |= is_minimiser_undecided(system);
    if (!begin_step(system, error) || !check_escapes(system, error)) return false;
    if (!judge->is_lost) begin_twins_steps(system);
    if (!judge->is_lost) {
        measure_atoms(system, MD_POSITION);
        measure_atoms(system, MD_VELOCITY);
        measure_box(system);
    }
    return finish_steps(system, error);
}

bool judge_resume_step(System *system, Error *error) {
    if (system->pending == PENDING_NOTHING) return true;
    const bool ok = make_twins(system, error) && finish_steps(system, error);
    system->judge->has_twins = false; // the stored totals are yet to be completed
    return ok;
}
