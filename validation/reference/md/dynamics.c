// The equations of docs/md.md, written to be read against that page.
#include "validation/reference/md/fluid.h"

#include "kernels/runtime/philox.h"

static double sixth_power(double x) { return x * x * x * x * x * x; }

static double lj_energy(const LjCoefficients *pair, double r) {
    const double s6 = sixth_power(pair->sigma / r);
    return 4 * pair->epsilon * (s6 * s6 - s6);
}

// -du/dr
static double lj_force(const LjCoefficients *pair, double r) {
    const double s6 = sixth_power(pair->sigma / r);
    return 4 * pair->epsilon * (12 * s6 * s6 - 6 * s6) / r;
}

static void add_pair(Fluid *fluid, int64_t i, int64_t j, const double apart[3], double r, void *doubts) {
    const LjCoefficients *pair = coefficients_of(fluid, i, j);
    if (pair->epsilon == 0) return;
    if (doubts) doubt_add_pair(fluid, i, j, r, doubts);
    if (r >= pair->cutoff) return;

    const double force_shift = fluid->md->model.shifts_force ? lj_force(pair, pair->cutoff) : 0;
    const double force = lj_force(pair, r) - force_shift, energy = lj_energy(pair, r);
    Particle *particle = &fluid->particles[i];
    for (int axis = 0; axis < 3; axis++) particle->force[axis] += force / r * apart[axis];
    particle->energy += energy / 2;
    particle->shifted_energy += (energy - lj_energy(pair, pair->cutoff) + (r - pair->cutoff) * force_shift) / 2;
    particle->virial += force * r / 2;
}

void fluid_find_forces(Fluid *fluid) {
    if (fluid->has_forces) return;
    cell_index_fill(fluid);
#pragma omp parallel for num_threads(fluid->threads) schedule(dynamic, 64) if (fluid->count > 256)
    for (int64_t k = 0; k < fluid->count; k++) {
        Particle *particle = &fluid->particles[k];
        particle->force[0] = particle->force[1] = particle->force[2] = 0;
        particle->energy = particle->shifted_energy = particle->virial = 0;
        PairDoubts doubts = {0};
        visit_neighbours(fluid, k, add_pair, fluid->doubt.particles ? &doubts : NULL);
        if (fluid->doubt.particles) doubt_store_pairs(fluid, k, &doubts);
    }
    fluid->has_forces = true;
}

double fluid_kinetic_energy(const Fluid *fluid) {
    long double sum = 0;
    for (const Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++) {
        for (int axis = 0; axis < 3; axis++) sum += p->mass * p->velocity[axis] * p->velocity[axis] / 2;
    }
    return (double)sum;
}

// Half a step of link k of the Nose-Hoover chain, between two quarter steps of drag from the next link.
static void advance_link(const MdModel *model, double friction[NOSE_HOOVER_LINKS], int k, double kinetic) {
    const double kt = model->thermostat.thermal_energy, tau = model->thermostat.damping;
    const double freedoms = model->thermostat.degrees_of_freedom;
    const double mass[NOSE_HOOVER_LINKS] = {freedoms * kt * tau * tau, kt * tau * tau, kt * tau * tau};
    const double excess = k == 0 ? 2 * kinetic - freedoms * kt : mass[k - 1] * friction[k - 1] * friction[k - 1] - kt;
    const double drag = k == NOSE_HOOVER_LINKS - 1 ? 0 : friction[k + 1];
    friction[k] *= exp(-drag * model->dt / 4);
    friction[k] += excess / mass[k] * model->dt / 2;
    friction[k] *= exp(-drag * model->dt / 4);
}

// Returns the factor for the velocities.
double advance_chain(const MdModel *model, double friction[NOSE_HOOVER_LINKS], double kinetic) {
    for (int k = NOSE_HOOVER_LINKS - 1; k >= 0; k--) advance_link(model, friction, k, kinetic);
    const double factor = exp(-friction[0] * model->dt);
    for (int k = 0; k < NOSE_HOOVER_LINKS; k++) advance_link(model, friction, k, kinetic * factor * factor);
    return factor;
}

static void add_langevin_noise(const Fluid *fluid, Particle *particle) {
    const Thermostat *thermostat = &fluid->md->model.thermostat;
    const RandomBits bits = random_bits(thermostat->seed, (uint32_t)particle->rank, fluid->step, RANDOM_FOR_LANGEVIN);
    double u[4];
    for (int k = 0; k < 4; k++) u[k] = (floor(bits.word[k] / 512.0) + 0.5) / 8388608;
    const double normal[3] = {sqrt(-2 * log(u[0])) * cos(2 * M_PI * u[1]), sqrt(-2 * log(u[0])) * sin(2 * M_PI * u[1]),
                              sqrt(-2 * log(u[2])) * cos(2 * M_PI * u[3])};
    const double variance =
        -expm1(-2 * fluid->md->model.dt / thermostat->damping) * thermostat->thermal_energy / particle->mass;
    for (int axis = 0; axis < 3; axis++) particle->velocity[axis] += sqrt(variance) * normal[axis];
}

static void apply_thermostat(Fluid *fluid) {
    const MdModel *model = &fluid->md->model;
    if (model->thermostat.kind == THERMOSTAT_NONE) return;
    const bool is_langevin = model->thermostat.kind == THERMOSTAT_LANGEVIN;
    const double before = fluid_kinetic_energy(fluid);
    const double factor = is_langevin
                              ? exp(-model->dt / model->thermostat.damping)
                              : advance_chain(model, fluid->thermostat.friction, before + fluid->kinetic_outside);
    for (Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++) {
        for (int axis = 0; axis < 3; axis++) p->velocity[axis] *= factor;
        if (is_langevin) add_langevin_noise(fluid, p);
    }
    fluid->thermostat.work += fluid_kinetic_energy(fluid) - before;
    doubt_thermostat(fluid, before + fluid->kinetic_outside);
}

static void half_kick(Fluid *fluid) {
    fluid_find_forces(fluid);
    for (Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++) {
        for (int axis = 0; axis < 3; axis++) p->velocity[axis] += p->force[axis] / p->mass * fluid->md->model.dt / 2;
    }
    doubt_kick(fluid);
}

void wrap_particle(const Box *box, Particle *particle) {
    double boxes[3], shift[3];
    fractions_in_box(box, particle->position, boxes);
    for (int axis = 0; axis < 3; axis++) boxes[axis] = floor(boxes[axis]);
    from_fractions(box, boxes, shift);
    for (int axis = 0; axis < 3; axis++) {
        particle->position[axis] -= shift[axis];
        particle->image[axis] += boxes[axis];
    }
}

static bool drift(Fluid *fluid, Error *error) {
    const MdModel *model = &fluid->md->model;
    for (Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++) {
        if (!(length_of(p->velocity) * model->dt < md_longest_move(model))) {
            return FAIL_RUNAWAY(fluid->md, p->rank, fluid->step + 1, error);
        }
        for (int axis = 0; axis < 3; axis++) p->position[axis] += p->velocity[axis] * model->dt;
        wrap_particle(&model->box, p);
    }
    fluid->has_forces = false;
    doubt_drift(fluid);
    return true;
}

bool fluid_step(Fluid *fluid, Error *error) {
    apply_thermostat(fluid);
    half_kick(fluid);
    if (!drift(fluid, error)) return false;
    half_kick(fluid);
    fluid->step++;
    return true;
}

// With a uniform fluid beyond the cutoff, each pair of types adds the integrals from there outwards of
// u r^2 to the energy and of -(du/dr) r^3 to the virial, times 2 pi N_a N_b / V.
static void find_tail(const MdProblem *md, double *energy, double *virial) {
    const MdModel *model = &md->model;
    double population[MD_MOST_TYPES] = {0};
    for (int64_t i = 0; i < model->atom_count; i++) population[model->type[i]] += 1;
    for (int a = 0; a < model->type_count; a++) {
        for (int b = 0; b < model->type_count; b++) {
            const LjCoefficients *pair = &model->pairs[a * model->type_count + b];
            const double repulsion = 4 * pair->epsilon * pow(pair->sigma, 12) / (9 * pow(pair->cutoff, 9));
            const double attraction = 4 * pair->epsilon * pow(pair->sigma, 6) / (3 * pow(pair->cutoff, 3));
            const double weight = 2 * M_PI * population[a] * population[b] / box_volume(&model->box);
            *energy += weight * (repulsion - attraction);
            *virial += weight * (12 * repulsion - 6 * attraction);
        }
    }
}

void fluid_observe(Fluid *fluid, double values[MD_OBSERVABLE_COUNT]) {
    const MdProblem *md = fluid->md;
    fluid_find_forces(fluid);
    long double energy = 0, shifted_energy = 0, virial = 0, momentum[3] = {0};
    for (const Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++) {
        energy += p->energy;
        shifted_energy += p->shifted_energy;
        virial += p->virial;
        for (int axis = 0; axis < 3; axis++) momentum[axis] += md->atoms.mass[p->type] * p->velocity[axis];
    }
    double tail_energy = 0, tail_virial = 0;
    if (md->has_tail) find_tail(md, &tail_energy, &tail_virial);
    const double kinetic = fluid_kinetic_energy(fluid);
    values[MD_POTENTIAL_ENERGY] = (double)(md->shifts_energy ? shifted_energy : energy) + tail_energy;
    values[MD_KINETIC_ENERGY] = kinetic;
    values[MD_TEMPERATURE] = 2 * kinetic / md->model.thermostat.degrees_of_freedom / md->units->boltzmann;
    values[MD_PRESSURE] = (2 * kinetic + (double)virial + tail_virial) / 3 / box_volume(&md->model.box) *
                          md->units->pressure_of_energy_density;
    values[MD_TOTAL_ENERGY] = kinetic + values[MD_POTENTIAL_ENERGY];
    values[MD_VIRIAL] = (double)virial;
    values[MD_CONSERVED_ENERGY] = kinetic + (double)shifted_energy - fluid->thermostat.work;
    for (int axis = 0; axis < 3; axis++) values[MD_MOMENTUM_X + axis] = (double)momentum[axis];
}
