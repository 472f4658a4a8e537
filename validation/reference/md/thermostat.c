// The thermostats of docs/md-protocols.md.
#include "validation/reference/md/system.h"

#include "kernels/runtime/philox.h"

double thermal_energy_at(const Thermostat *thermostat, int64_t step) {
    if (thermostat->ramp_steps <= 0) return thermostat->thermal_energy;
    const double share = fmin(fmax((double)(step - thermostat->ramp_start) / (double)thermostat->ramp_steps, 0), 1);
    return thermostat->thermal_energy + share * (thermostat->end_thermal_energy - thermostat->thermal_energy);
}

bool begins_interval(const System *system, int64_t step) { return step % system->model.thermostat.interval == 0; }

double interval_time(const System *system) { return system->model.thermostat.interval * system->model.dt; }

// Link k of the Nose-Hoover chain for half of h, between two quarters of drag from the next link.
static void advance_link(const System *system, const Thermostat *thermostat, double friction[NOSE_HOOVER_LINKS], int k,
                         double kinetic, double h) {
    const double kt = thermal_energy_at(thermostat, system->step), tau = thermostat->damping;
    const double freedoms = thermostat->degrees_of_freedom;
    const double mass[NOSE_HOOVER_LINKS] = {freedoms * kt * tau * tau, kt * tau * tau, kt * tau * tau};
    const double excess = k == 0 ? 2 * kinetic - freedoms * kt : mass[k - 1] * friction[k - 1] * friction[k - 1] - kt;
    const double drag = k == NOSE_HOOVER_LINKS - 1 ? 0 : friction[k + 1];
    friction[k] *= exp(-drag * h / 4);
    friction[k] += excess / mass[k] * h / 2;
    friction[k] *= exp(-drag * h / 4);
}

// Returns the factor for the velocities.
static double advance_chain(const System *system, const Thermostat *thermostat, double friction[NOSE_HOOVER_LINKS],
                            double kinetic, double hidden) {
    const int substeps = thermostat->chain_substeps;
    const double h = interval_time(system) / substeps;
    double factor = 1;
    for (int substep = 0; substep < substeps; substep++) {
        for (int k = NOSE_HOOVER_LINKS - 1; k >= 0; k--)
            advance_link(system, thermostat, friction, k, kinetic * square(factor) + hidden, h);
        factor *= exp(-friction[0] * h);
        for (int k = 0; k < NOSE_HOOVER_LINKS; k++)
            advance_link(system, thermostat, friction, k, kinetic * square(factor) + hidden, h);
    }
    return factor;
}

// Returns a normal number. `u` gets the uniform ones, of which the last two are unused.
static double draw_for_rescaling(const System *system, uint64_t seed, uint32_t count, double u[4]) {
    const RandomBits bits = random_bits(seed, count, system->step, RANDOM_FOR_RESCALING);
    for (int k = 0; k < 4; k++) u[k] = (bits.word[k] + 0.5) / 4294967296;
    return sqrt(-2 * log(u[0])) * cos(2 * M_PI * u[1]);
}

// By Marsaglia and Tsang's method.
static double draw_gamma(const System *system, uint64_t seed, double shape) {
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    for (uint32_t attempt = 1;; attempt++) {
        double u[4];
        const double x = draw_for_rescaling(system, seed, attempt, u), v = pow(1 + x / (3 * sqrt(d)), 3);
        if (v > 0 && log(u[2]) < x * x / 2 + d - d * v + d * log(v))
            return d * v * (shape < 1 ? pow(u[3], 1 / shape) : 1);
    }
}

// Returns the factor for the velocities. The new kinetic energy is equation A7 of Bussi, Donadio and Parrinello.
static double rescale(const System *system, const Thermostat *thermostat, double kinetic, double hidden) {
    if (!(kinetic > 0)) return 1;
    const double f = thermostat->degrees_of_freedom, c = exp(-interval_time(system) / thermostat->damping);
    const double target = f * thermal_energy_at(thermostat, system->step) / 2 - hidden;
    double u[4];
    const double first = draw_for_rescaling(system, thermostat->seed, 0, u),
                 others = 2 * draw_gamma(system, thermostat->seed, (f - 1) / 2);
    const double renewed = c * kinetic + (1 - c) * target * (square(first) + others) / f +
                           2 * first * sqrt(c * (1 - c) * kinetic * target / f);
    return sqrt(renewed / kinetic);
}

void draw_normals(const System *system, int64_t atom_index, uint32_t use, double normal[3]) {
    const RandomBits bits = random_bits(system->model.thermostat.seed, (uint32_t)atom_index, system->step, use);
    double u[4];
    for (int k = 0; k < 4; k++) u[k] = (floor(bits.word[k] / 512.0) + 0.5) / 8388608;
    normal[0] = sqrt(-2 * log(u[0])) * cos(2 * M_PI * u[1]);
    normal[1] = sqrt(-2 * log(u[0])) * sin(2 * M_PI * u[1]);
    normal[2] = sqrt(-2 * log(u[2])) * cos(2 * M_PI * u[3]);
}

// The bath whose thermostat acts on the particle, or NULL.
static const Bath *bath_of(const System *system, const Particle *particle) {
    const Surroundings *surroundings = &system->model.surroundings;
    for (const Bath *bath = surroundings->baths; bath < surroundings->baths + surroundings->bath_count; bath++) {
        if (particle->groups & bath->atoms && bath->thermostat.kind != THERMOSTAT_NONE) return bath;
    }
    return NULL;
}

static const Thermostat *thermostat_of(const System *system, const Particle *particle) {
    const Bath *bath = bath_of(system, particle);
    return bath ? &bath->thermostat : &system->model.thermostat;
}

bool is_stirred(const System *system) {
    return system->model.thermostat.kind == THERMOSTAT_LANGEVIN ||
           has_bath_of_kind(&system->model.surroundings, THERMOSTAT_LANGEVIN);
}

double langevin_spread(const System *system, const Particle *particle) {
    const Thermostat *thermostat = thermostat_of(system, particle);
    if (thermostat->kind != THERMOSTAT_LANGEVIN) return 0;
    return sqrt(-expm1(-2 * system->model.dt / thermostat->damping) * thermal_energy_at(thermostat, system->step) /
                particle->mass);
}

static double body_kinetic_energy(const System *system, const Body *body) {
    double sum = 0;
    for (int a = 0; a < body->count; a++)
        sum += system->particles[body->atoms[a]].mass * square(speed_of(system, body->atoms[a])) / 2;
    return sum;
}

void stir_body(System *system, const Body *body) {
    const Bath *bath = bath_of(system, &system->particles[body->atoms[0]]);
    const Thermostat *thermostat = thermostat_of(system, &system->particles[body->atoms[0]]);
    if (thermostat->kind != THERMOSTAT_LANGEVIN) return;
    const double before = body_kinetic_energy(system, body), c = exp(-system->model.dt / thermostat->damping);
    for (int a = 0; a < body->count; a++) {
        Particle *particle = &system->particles[body->atoms[a]];
        const double spread = langevin_spread(system, particle);
        double normal[3];
        draw_normals(system, particle->atom_index, RANDOM_FOR_LANGEVIN, normal);
        for (int axis = 0; axis < 3; axis++) {
            if (!is_held(system, particle, axis) && (!bath || bath->axes[axis]))
                particle->velocity[axis] = c * particle->velocity[axis] + spread * normal[axis];
        }
    }
    project_body(system, body);
    const double work = body_kinetic_energy(system, body) - before;
    system->thermostat.work += work;
    if (bath) system->baths[bath - system->model.surroundings.baths].work += work;
}

static double scaling_factor(const System *system, const Thermostat *thermostat, ThermostatState *state, double kinetic,
                             double hidden) {
    return thermostat->kind == THERMOSTAT_NOSE_HOOVER
               ? advance_chain(system, thermostat, state->friction, kinetic, hidden)
               : rescale(system, thermostat, kinetic, hidden);
}

static void scale_velocities_of(System *system) {
    const Thermostat *thermostat = &system->model.thermostat;
    const double before = system_kinetic_energy(system),
                 whole = before + system->stored.kinetic_outside + system->jitter.kinetic;
    const double target = thermostat->degrees_of_freedom * thermal_energy_at(thermostat, system->step) / 2;
    const double hidden = fmin(hidden_kinetic_energy(system), MAX_HIDDEN_HEAT * target);
    const double factor = scaling_factor(system, thermostat, &system->thermostat, whole, hidden);
    for (Particle *p = system->particles; p < system->particles + system->count; p++) {
        for (int axis = 0; p->is_active && axis < 3; axis++) p->velocity[axis] *= factor;
    }
    system->thermostat.work += system_kinetic_energy(system) - before;
}

double bath_kinetic_energy(const System *system, const Bath *bath) {
    long double sum = 0;
    for (const Particle *p = system->particles; p < system->particles + system->count; p++) {
        for (int axis = 0; p->is_active && p->groups & bath->atoms && axis < 3; axis++)
            sum += bath->axes[axis] ? p->mass * square(p->velocity[axis]) / 2 : 0;
    }
    return (double)sum;
}

static void scale_bath(System *system, int b) {
    const Bath *bath = &system->model.surroundings.baths[b];
    const double before = bath_kinetic_energy(system, bath);
    const double factor = scaling_factor(system, &bath->thermostat, &system->baths[b],
                                         before + system->stored.bath_kinetic_outside[b] + system->jitter.kinetic, 0);
    for (Particle *p = system->particles; p < system->particles + system->count; p++) {
        for (int axis = 0; p->is_active && p->groups & bath->atoms && axis < 3; axis++)
            p->velocity[axis] *= bath->axes[axis] ? factor : 1;
    }
    const double work = bath_kinetic_energy(system, bath) - before;
    system->thermostat.work += work;
    system->baths[b].work += work;
}

void apply_thermostat(System *system) {
    const Surroundings *surroundings = &system->model.surroundings;
    if (scales_velocities(&system->model.thermostat) && begins_interval(system, system->step))
        scale_velocities_of(system);
    for (int b = 0; b < surroundings->bath_count && begins_interval(system, system->step); b++) {
        if (scales_velocities(&surroundings->baths[b].thermostat)) scale_bath(system, b);
    }
    if (!is_stirred(system) || system->model.is_middle) return;
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) stir_body(system, body);
}
