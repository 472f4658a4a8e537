// FIRE, as in docs/md-protocols.md.
#include "validation/reference/md/system.h"

#define FIRST_MIXING 0.1

Descent system_descent(const System *system) {
    long double force_squares = 0, power = 0, push = 0;
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        BodyVectors accelerations;
        body_accelerations(system, body, accelerations);
        for (int a = 0; a < body->count; a++) {
            const Particle *particle = &system->particles[body->atoms[a]];
            force_squares += square(particle->mass) * dot(accelerations[a], accelerations[a]);
            power += particle->mass * dot(accelerations[a], particle->velocity);
            push += particle->mass * dot(accelerations[a], accelerations[a]);
        }
    }
    return (Descent){.force_squares = (double)force_squares, .power = (double)power, .push = (double)push};
}

static void stop_atoms(System *system) {
    for (int64_t n = 0; n < 3 * system->count; n++) system->particles[n / 3].velocity[n % 3] = 0;
    system->stored.kinetic_outside = system->stored.descent.power = 0;
}

// v = kept v + gain a
static void accelerate(System *system, double kept, double gain) {
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        BodyVectors accelerations;
        body_accelerations(system, body, accelerations);
        for (int n = 0; n < 3 * body->count; n++) {
            double *velocity = &system->particles[body->atoms[n / 3]].velocity[n % 3];
            *velocity = kept * *velocity + gain * accelerations[n / 3][n % 3];
        }
    }
}

static void steer(System *system, Descent descent) {
    MinimiserState *state = &system->minimiser;
    if (state->dt == 0) *state = (MinimiserState){.dt = system->model.dt, .mixing = FIRST_MIXING};
    if (descent.power < 0) {
        stop_atoms(system);
        *state = (MinimiserState){.dt = fmax(state->dt / 2, system->model.dt / 50), .mixing = FIRST_MIXING};
        return;
    }
    const double kinetic = system_kinetic_energy(system) + system->stored.kinetic_outside;
    const double ratio = kinetic > 0 ? sqrt(2 * kinetic / descent.push) : 0;
    accelerate(system, 1 - state->mixing, state->mixing * ratio);
    if (++state->downhill_steps <= 5) return;
    state->dt = fmin(1.1 * state->dt, 10 * system->model.dt);
    state->mixing *= 0.99;
}

static void limit_moves(System *system) {
    const double limit = system->model.minimiser.longest_move / system->minimiser.dt;
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        double fastest = 0;
        for (int a = 0; a < body->count; a++) fastest = fmax(fastest, speed_of(system, body->atoms[a]));
        if (fastest <= limit) continue;
        for (int n = 0; n < 3 * body->count; n++)
            system->particles[body->atoms[n / 3]].velocity[n % 3] *= limit / fastest;
    }
}

bool minimiser_step(System *system, Error *error) {
    MinimiserState *state = &system->minimiser;
    if (state->has_converged != 0) return true;
    if (state->dt == 0) stop_atoms(system);
    const Descent descent = system->stored.are_current ? system->stored.descent : system_descent(system);
    const double force_rms = sqrt(descent.force_squares / (double)system->model.atom_count);
    if (force_rms <= system->model.minimiser.force_tolerance) {
        stop_atoms(system);
        state->has_converged = 1;
        return true;
    }
    steer(system, descent);
    accelerate(system, 1, state->dt);
    limit_moves(system);
    if (!move_bodies(system, state->dt, error)) return false;
    project_velocities(system);
    return true;
}
