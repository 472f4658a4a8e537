// Totals, as docs/md-forces.md and docs/md-protocols.md define them.
#include "validation/reference/md/system.h"

#include "solvers/md/protocol/deformation.h"

double system_kinetic_energy(const System *system) {
    long double sum = 0;
    for (const Particle *p = system->particles; p < system->particles + system->count; p++) {
        if (p->is_active) sum += p->mass * dot(p->velocity, p->velocity) / 2;
    }
    return (double)sum;
}

double hidden_kinetic_energy(const System *system) {
    if (!system->model.is_middle) return 0;
    return square(system->model.dt) / 8 * (system->is_patch ? system->stored.descent : system_descent(system)).push;
}

static double hidden_in_bath(const System *system, const Bath *bath) {
    double sum = 0;
    for (const Body *body = system->bodies; system->model.is_middle && body < system->bodies + system->body_count;
         body++) {
        BodyVectors accelerations;
        body_accelerations(system, body, accelerations);
        for (int n = 0; n < 3 * body->count; n++) {
            const Particle *particle = &system->particles[body->atoms[n / 3]];
            if (particle->groups & bath->atoms && bath->axes[n % 3])
                sum += particle->mass * square(accelerations[n / 3][n % 3]);
        }
    }
    return square(system->model.dt) / 8 * sum;
}

// The background's energy goes as 1 / V.
double uniform_virial(const System *system) {
    return system->tail_virial / box_measure(&system->model.box) + 3 * background_energy(system);
}

// The bodies' momentum flux, and their virial without its uniform terms.
static void sum_over_bodies(const System *system, double flux[TENSOR_SIZE], double virial[TENSOR_SIZE]) {
    long double sums[2][TENSOR_SIZE] = {{0}};
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        double velocity[3], force[3] = {0}, own[2][TENSOR_SIZE] = {{0}};
        BodyVectors arms;
        const double mass = body_velocity(system, body, velocity);
        add_outer(own[0], mass, velocity, velocity);
        for (int n = 0; n < 3 * body->count; n++) force[n % 3] += system->particles[body->atoms[n / 3]].force[n % 3];
        if (system->model.is_middle) add_outer(own[0], square(system->model.dt / 2) / mass, force, force);
        body_arms(system, body, arms);
        for (int a = 0; a < body->count; a++) add_outer(own[1], 1, arms[a], system->particles[body->atoms[a]].force);
        for (int k = 0; k < TENSOR_SIZE; k++) sums[0][k] += own[0][k], sums[1][k] += own[1][k];
    }
    for (int k = 0; k < TENSOR_SIZE; k++) {
        flux[k] = (double)sums[0][k];
        virial[k] = system->sums.virial[k] - (double)sums[1][k];
    }
}

double system_stress(const System *system, double stress[TENSOR_SIZE]) {
    double virial[TENSOR_SIZE];
    sum_over_bodies(system, stress, virial);
    for (int k = 0; k < TENSOR_SIZE; k++) stress[k] += virial[k] + (k < 3 ? uniform_virial(system) / 3 : 0);
    return virial[0] + virial[1] + virial[2];
}

Totals system_totals(const System *system) {
    const MdProblem *md = system->md;
    const double volume = box_measure(&system->model.box);
    Totals totals = {.tail_energy = system->tail_energy / volume,
                     .self_energy = self_energy(system),
                     .background_energy = background_energy(system),
                     .kinetic = system_kinetic_energy(system),
                     .hidden_kinetic = hidden_kinetic_energy(system),
                     .piston_energy = piston_energy(system),
                     .work = system->thermostat.work,
                     .volume = volume,
                     .outside = system->outside};
    for (int b = 0; b < system->model.surroundings.bath_count; b++) {
        const Bath *bath = &system->model.surroundings.baths[b];
        totals.bath_kinetic[b] = bath_kinetic_energy(system, bath) + hidden_in_bath(system, bath);
        totals.bath_work[b] = system->baths[b].work;
    }
    for (int term = 0; term < TERM_COUNT; term++) {
        totals.energy[term] = system->sums.energy[term];
        totals.shifted_energy[term] = system->sums.shifted_energy[term];
    }
    totals.virial = system_stress(system, totals.stress);
    totals.stress_trace = totals.stress[0] + totals.stress[1] + totals.stress[2];

    long double mass = 0, momentum[3] = {0};
    for (const Particle *p = system->particles; p < system->particles + system->count; p++) {
        mass += mass_of(&md->atoms, p->atom_index);
        for (int axis = 0; axis < 3; axis++) momentum[axis] += mass_of(&md->atoms, p->atom_index) * p->velocity[axis];
    }
    totals.mass = (double)mass;
    for (int axis = 0; axis < 3; axis++) totals.momentum[axis] = (double)momentum[axis];
    if (md->place_of_observable[MD_FORCE_RMS] >= 0)
        totals.force_rms = sqrt(system_descent(system).force_squares / (double)system->count);
    return totals;
}

static void observe_energies(const System *system, const Totals *totals, double values[MD_OBSERVABLE_COUNT]) {
    values[MD_PAIR_ENERGY] = (system->md->shifts_energy ? totals->shifted_energy : totals->energy)[TERM_PAIR];
    values[MD_TAIL_ENERGY] = totals->tail_energy;
    for (int term = 0; term < BONDED_TERM_COUNT; term++)
        values[MD_BONDED_ENERGY + term] = totals->energy[TERM_BONDED + term];
    values[MD_COULOMB_REAL_ENERGY] = totals->energy[TERM_SCREENED];
    values[MD_COULOMB_KSPACE_ENERGY] = totals->energy[TERM_KSPACE];
    values[MD_COULOMB_EXCLUDED_ENERGY] = totals->energy[TERM_EXCLUDED];
    values[MD_COULOMB_SELF_ENERGY] = totals->self_energy + totals->background_energy;
    values[MD_POTENTIAL_ENERGY] = 0;
    for (int k = MD_PAIR_ENERGY; k <= MD_COULOMB_SELF_ENERGY; k++) values[MD_POTENTIAL_ENERGY] += values[k];
    values[MD_KINETIC_ENERGY] = totals->kinetic;
    values[MD_TOTAL_ENERGY] = totals->kinetic + values[MD_POTENTIAL_ENERGY];
    values[MD_CONSERVED_ENERGY] =
        totals->kinetic + totals->self_energy + totals->piston_energy - totals->work + totals->outside.wall_energy;
    for (int term = 0; term < TERM_COUNT; term++) values[MD_CONSERVED_ENERGY] += totals->shifted_energy[term];
}

// After the pressures.
static void observe_surroundings(const System *system, const Totals *totals, double values[MD_OBSERVABLE_COUNT]) {
    const MdProblem *md = system->md;
    const Surroundings *surroundings = &system->model.surroundings;
    values[MD_WALL_ENERGY] = totals->outside.wall_energy;
    for (int w = 0; w < MD_MAX_WALLS; w++) values[MD_WALL_FORCE + w] = totals->outside.wall_force[w];
    for (int k = 0; k < 3 * MD_MAX_HELD_GROUPS; k++) values[MD_HELD_FORCE + k] = totals->outside.held_force[k];
    for (int b = 0; b < MD_MAX_BATHS; b++) {
        const double freedoms = b < surroundings->bath_count ? surroundings->baths[b].thermostat.degrees_of_freedom : 1;
        values[MD_BATH_TEMPERATURE + b] = 2 * totals->bath_kinetic[b] / freedoms / md->units->boltzmann;
        values[MD_BATH_HEAT + b] = totals->bath_work[b];
    }
    for (int k = 0; k < TENSOR_SIZE; k++) {
        const bool is_strained = md->place_of_observable[MD_STRAIN + k] >= 0;
        values[MD_STRAIN + k] = is_strained ? md_strain_at(md, k, system->step) : 0;
        values[MD_STRESS + k] = is_strained ? -values[MD_PRESSURE_XX + k] / md->sample_share : 0;
    }
}

void observe_totals(const System *system, const Totals *totals, double values[MD_OBSERVABLE_COUNT]) {
    const MdProblem *md = system->md;
    observe_energies(system, totals, values);

    const double to_pressure = md->units->pressure_of_energy_density / totals->volume;
    values[MD_VIRIAL] = totals->virial;
    for (int k = 0; k < TENSOR_SIZE; k++) values[MD_PRESSURE_XX + k] = totals->stress[k] * to_pressure;
    values[MD_PRESSURE] = totals->stress_trace / box_dimensions(&system->model.box) * to_pressure;
    observe_surroundings(system, totals, values);

    for (int axis = 0; axis < 3; axis++) values[MD_MOMENTUM_X + axis] = totals->momentum[axis];
    double heat = totals->kinetic + totals->hidden_kinetic;
    if (md->stages[md_stage_at(md, system->step)].discounts_drift)
        heat -= dot(totals->momentum, totals->momentum) / (2 * totals->mass) * md->units->inertia_of_mass;
    values[MD_TEMPERATURE] = 2 * heat / system->model.thermostat.degrees_of_freedom / md->units->boltzmann;
    values[MD_VOLUME] = totals->volume;
    values[MD_DENSITY] = totals->mass / totals->volume * md->units->density_of_mass;
    values[MD_FORCE_RMS] = totals->force_rms;
}
