// The Langevin piston of docs/md-protocols.md.
#include "validation/reference/md/system.h"

double piston_mass(const System *system) {
    const Thermostat *thermostat = &system->model.thermostat;
    const double hottest = fmax(thermostat->thermal_energy, thermal_energy_at(thermostat, INT64_MAX / 2));
    return (thermostat->degrees_of_freedom + 3) * hottest * square(system->model.barostat.damping) / 3;
}

double piston_energy(const System *system) {
    const double *rate = system->barostat.strain_rate;
    return system->model.barostat.is_on ? piston_mass(system) * dot(rate, rate) / 2 : 0;
}

// Whether two axes keep their proportions.
static bool are_coupled(const Barostat *barostat, int one, int other) {
    return one == other || barostat->coupling == COUPLING_ISOTROPIC ||
           (barostat->coupling == COUPLING_SEMI_ISOTROPIC && one < 2 && other < 2);
}

// Over the moving axes that are coupled to this one.
static double coupled_sum(const Barostat *barostat, int axis, const double values[3]) {
    double sum = 0;
    for (int other = 0; other < 3; other++) {
        if (barostat->moves[other] && are_coupled(barostat, axis, other)) sum += values[other];
    }
    return sum;
}

static double coupled_count(const Barostat *barostat, int axis) {
    return coupled_sum(barostat, axis, (double[]){1, 1, 1});
}

double stretch_time(const System *system, int64_t step) {
    if (!system->model.barostat.is_on) return 0;
    return (begins_interval(system, step) + begins_interval(system, step + 1)) * interval_time(system) / 2;
}

double piston_spread(const System *system) {
    const MdModel *model = &system->model;
    return sqrt(-expm1(-2 * interval_time(system) / model->barostat.damping) *
                thermal_energy_at(&model->thermostat, system->step) / piston_mass(system));
}

double outside_stress(const System *system) {
    const MdModel *model = &system->model;
    return length_of(model->barostat.pressure) * box_measure(&model->box) + fabs(uniform_virial(system)) +
           thermal_energy_at(&model->thermostat, system->step);
}

void stir_piston(System *system) {
    const Barostat *barostat = &system->model.barostat;
    const double before = piston_energy(system), spread = piston_spread(system);
    double normal[3], *rate = system->barostat.strain_rate;
    draw_normals(system, 0, RANDOM_FOR_BAROSTAT, normal);
    for (int axis = 0; axis < 3; axis++) {
        if (!barostat->moves[axis]) continue;
        rate[axis] = exp(-interval_time(system) / barostat->damping) * rate[axis] +
                     spread / sqrt(coupled_count(barostat, axis)) * normal[are_coupled(barostat, 0, axis) ? 0 : axis];
    }
    system->thermostat.work += piston_energy(system) - before;
}

// A patch that is being timed has no pressure after its first step, and then lets the piston coast.
void push_piston(System *system) {
    const double thermal_energy = thermal_energy_at(&system->model.thermostat, system->step);
    const Barostat *barostat = &system->model.barostat;
    if (system->is_patch && !system->stored.are_current) return;
    double own_stress[TENSOR_SIZE], force[3];
    if (!system->is_patch) system_stress(system, own_stress);
    const double *stress = system->is_patch ? system->stored.stress : own_stress;
    for (int axis = 0; axis < 3; axis++) {
        force[axis] = stress[axis] + system->jitter.stress -
                      barostat->pressure[axis] * box_measure(&system->model.box) + thermal_energy;
    }
    for (int axis = 0; axis < 3; axis++) {
        if (!barostat->moves[axis]) continue;
        const double mean = coupled_sum(barostat, axis, force) / coupled_count(barostat, axis);
        system->barostat.strain_rate[axis] += mean * interval_time(system) / (2 * piston_mass(system));
    }
}

void slow_bodies(System *system, int64_t step) {
    const double time = stretch_time(system, step);
    if (time == 0) return;
    double change[3];
    for (int axis = 0; axis < 3; axis++) change[axis] = expm1(-system->barostat.strain_rate[axis] * time / 2);
    for (const Body *body = system->bodies; body < system->bodies + system->body_count; body++) {
        double velocity[3];
        body_velocity(system, body, velocity);
        for (int n = 0; n < 3 * body->count; n++)
            system->particles[body->atoms[n / 3]].velocity[n % 3] += velocity[n % 3] * change[n % 3];
    }
}

// Half of a stretch's work, in the present box.
static void add_half_work(System *system) {
    const MdModel *model = &system->model;
    for (int axis = 0; axis < 3; axis++) {
        if (!model->barostat.moves[axis]) continue;
        const double force = uniform_virial(system) / 3 - model->barostat.pressure[axis] * box_measure(&model->box) +
                             thermal_energy_at(&model->thermostat, system->step);
        system->thermostat.work += system->barostat.strain_rate[axis] * stretch_time(system, system->step) / 2 * force;
    }
}

static void find_next_edges(const System *system, double edges[TRIANGLE_SIZE]) {
    static const int axis_of[TRIANGLE_SIZE] = {[BOX_LX] = 0, [BOX_LY] = 1, [BOX_LZ] = 2,
                                               [BOX_XY] = 0, [BOX_XZ] = 0, [BOX_YZ] = 1};
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        edges[k] = system->model.box.edges[k] *
                   exp(system->barostat.strain_rate[axis_of[k]] * stretch_time(system, system->step));
}

bool check_next_box(const System *system, Error *error) {
    double edges[TRIANGLE_SIZE], largest = 0;
    find_next_edges(system, edges);
    for (int axis = 0; axis < 3; axis++) {
        const double strain = system->barostat.strain_rate[axis] * stretch_time(system, system->step);
        if (!(fabs(strain) <= fabs(largest))) largest = strain;
    }
    return md_check_box(system->md, edges, largest, system->step + 1, error);
}

void stretch_box(System *system) {
    add_half_work(system);
    find_next_edges(system, system->model.box.edges);
    add_half_work(system);
}
