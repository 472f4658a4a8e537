// The errors of the totals. Those of the atoms add in full, since in a lattice they all have one sign.
#include "validation/reference/md/judge.h"

static double atoms_per_active(const System *system) {
    return (double)system->model.atom_count / (double)system->active_count;
}

Descent descent_errors(const System *system) {
    const Judge *judge = system->judge;
    Descent sum = {0};
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        BodyVectors accelerations;
        double errors[MAX_CLUSTER_ATOMS]; // of the accelerations
        body_accelerations(system, body, accelerations);
        for (int a = 0; a < body->count; a++) {
            const Particle *particle = &system->particles[body->atoms[a]];
            const AtomError *own = &judge->atoms[body->atoms[a]];
            const double turn = turn_of(body, 2 * own->position);
            errors[a] =
                (own->force + (turn + judge->rounding.sum + judge->rounding.velocity) * length_of(particle->force)) /
                particle->mass;
        }
        pool_over_body(system, body, errors);
        for (int a = 0; a < body->count; a++) {
            const int64_t i = body->atoms[a];
            const double mass = system->particles[i].mass, size = length_of(accelerations[a]), error = errors[a];
            sum.force_squares += square(mass * error);
            sum.power += mass * (error * speed_of(system, i) + (size + error) * judge->atoms[i].velocity);
            sum.push += mass * (2 * size + error) * error;
        }
    }
    const double scale = atoms_per_active(system);
    return (Descent){.force_squares = scale * sum.force_squares, .power = scale * sum.power, .push = scale * sum.push};
}

typedef struct {
    double kinetic, momentum, virial;
} MotionErrors;

static MotionErrors motion_errors(const System *system) {
    const Judge *judge = system->judge;
    const double floor = judge->rounding.total;
    MotionErrors sum = {.kinetic = floor, .momentum = floor, .virial = floor + judge->sums.virial};
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        BodyVectors arms;
        if (body->count > 1) body_arms(system, body, arms);
        for (int a = 0; a < body->count; a++) {
            const Particle *particle = &system->particles[body->atoms[a]];
            const AtomError *own = &judge->atoms[body->atoms[a]];
            const double speed = length_of(particle->velocity), error = own->velocity + judge->rounding.sum * speed;
            sum.kinetic += particle->mass * (speed + error) * error;
            sum.momentum += particle->mass * error;
            if (body->count == 1) continue;
            const double arm = length_of(arms[a]), force = length_of(particle->force);
            sum.virial +=
                arm * own->force + force * (2 * own->position + arm * (judge->rounding.sum + judge->rounding.velocity));
        }
    }
    const double scale = atoms_per_active(system);
    return (MotionErrors){
        .kinetic = scale * sum.kinetic, .momentum = scale * sum.momentum, .virial = scale * sum.virial};
}

// The net charge is a sum that may cancel.
static double background_error(const System *system, double of_volume) {
    const Coulomb *coulomb = &system->model.coulomb;
    if (!coulomb->charge) return 0;
    const double net = system->judge->rounding.sum * sqrt(system->charge_squares * (double)system->model.atom_count);
    return fabs(background_energy(system)) * of_volume +
           coulomb->constant * M_PI * (fabs(system->net_charge) + net) * net /
               (square(coulomb->splitting) * box_volume(&system->model.box));
}

Totals total_errors(const System *system) {
    const Judge *judge = system->judge;
    const Rounding *rounding = &judge->rounding;
    const double volume = box_measure(&system->model.box), of_volume = 3 * judge->strain + DOUBLE_ROUNDING; // relative
    const double of_constants = 16 * rounding->sum; // many like terms, whose roundings may all have one sign
    const double rate = length_of(system->barostat.strain_rate) + judge->strain_rate;
    const MotionErrors motion = motion_errors(system);
    Totals errors = {
        .kinetic = motion.kinetic,
        .hidden_kinetic = system->model.is_middle ? square(system->model.dt) / 8 * descent_errors(system).push : 0,
        .virial = motion.virial,
        .volume = volume * of_volume,
        .mass = system->md->total_mass * of_constants,
        .tail_energy = fabs(system->tail_energy) / volume * (rounding->sum + of_volume),
        .self_energy = fabs(self_energy(system)) * of_constants,
        .background_energy = background_error(system, of_volume),
        .piston_energy = system->model.barostat.is_on ? 3 * piston_mass(system) * rate * judge->strain_rate : 0,
        .work = judge->work,
        .outside = judge->outside,
    };
    for (size_t n = 0; n < sizeof errors.outside / sizeof(double); n++)
        ((double *)&errors.outside)[n] += rounding->total;
    for (int b = 0; b < MD_MAX_BATHS; b++) {
        errors.bath_kinetic[b] = errors.kinetic + errors.hidden_kinetic;
        errors.bath_work[b] = judge->work;
    }
    for (int term = 0; term < TERM_COUNT; term++) {
        errors.energy[term] = judge->sums.energy[term] + rounding->total;
        errors.shifted_energy[term] = judge->sums.shifted_energy[term] + 2 * rounding->total;
    }
    errors.stress_trace = 2 * (motion.kinetic + errors.hidden_kinetic) + motion.virial + 3 * errors.background_energy +
                          fabs(system->tail_virial) / volume * (rounding->sum + of_volume);
    for (int k = 0; k < TENSOR_SIZE; k++) errors.stress[k] = errors.stress_trace;
    for (int axis = 0; axis < 3; axis++) errors.momentum[axis] = motion.momentum / system->md->units->inertia_of_mass;
    return errors;
}

// One total at a time is jittered, so that their effects add in full too.
void observable_errors(const System *system, const Totals *totals, double errors[MD_OBSERVABLE_COUNT]) {
    Totals jitter = total_errors(system);
    if (system->md->place_of_observable[MD_FORCE_RMS] >= 0)
        jitter.force_rms = sqrt(descent_errors(system).force_squares / (double)system->model.atom_count);
    double values[MD_OBSERVABLE_COUNT], moved_values[MD_OBSERVABLE_COUNT];
    observe_totals(system, totals, values);
    for (int k = 0; k < MD_OBSERVABLE_COUNT; k++) errors[k] = DOUBLE_ROUNDING * fabs(values[k]);
    for (size_t n = 0; n < sizeof(Totals) / sizeof(double); n++) {
        if (((const double *)&jitter)[n] == 0) continue;
        Totals moved = *totals;
        double *total = (double *)&moved + n;
        *total += copysign(((const double *)&jitter)[n], *total);
        observe_totals(system, &moved, moved_values);
        for (int k = 0; k < MD_OBSERVABLE_COUNT; k++) errors[k] += fabs(moved_values[k] - values[k]);
    }
}
