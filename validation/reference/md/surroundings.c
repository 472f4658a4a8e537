// Walls, constant forces and held atoms, as in docs/md-shapes.md. A held component of a particle's velocity is zero,
// and its group's own motion is added to its move and to what is read.
#include "validation/reference/md/judge.h"

bool is_held(const System *system, const Particle *particle, int axis) {
    return (particle->groups & system->model.surroundings.held[axis]) != 0;
}

static double sum_over_groups(const GroupVector *list, int count, const Particle *particle, int axis) {
    double sum = 0;
    for (int k = 0; k < count; k++) sum += particle->groups & list[k].atoms ? list[k].vector[axis] : 0;
    return sum;
}

double held_velocity(const System *system, const Particle *particle, int axis) {
    const Surroundings *surroundings = &system->model.surroundings;
    return sum_over_groups(surroundings->held_groups, surroundings->held_group_count, particle, axis);
}

static double constant_force(const System *system, const Particle *particle, int axis) {
    const Surroundings *surroundings = &system->model.surroundings;
    return sum_over_groups(surroundings->forces, surroundings->force_count, particle, axis);
}

static double distance_to(const Wall *wall, const Particle *particle) {
    return wall->side * (particle->position[wall->axis] - wall->position);
}

static double nine_three(const Wall *wall, double d) {
    return wall->epsilon * (2.0 / 15 * pow(wall->sigma / d, 9) - pow(wall->sigma / d, 3));
}

static Point wall_energy(const Wall *wall, double d) {
    if (d >= wall->cutoff) return (Point){0};
    return (Point){.value = nine_three(wall, d) - nine_three(wall, wall->cutoff),
                   .slope = wall->epsilon * (-18.0 / 15 * pow(wall->sigma / d, 9) + 3 * pow(wall->sigma / d, 3)) / d};
}

// By two reruns. The repulsion and the attraction are rounded before they cancel.
static Point wall_errors(const System *system, int64_t i, const Wall *wall, double d) {
    const Judge *judge = system->judge;
    const double jitter = judge->rounding.term * d + judge->atoms[i].position;
    if (d - jitter >= wall->cutoff) return (Point){0};
    const Point exact = wall_energy(wall, d);
    Spread value = {0}, slope = {0};
    for (int sign = -1; sign <= 1; sign += 2) {
        const Point moved = wall_energy(wall, d + sign * jitter);
        spread_add(&value, moved.value - exact.value);
        spread_add(&slope, moved.slope - exact.slope);
    }
    const double size = (judge->rounding.term + judge->rounding.sum) * wall->epsilon *
                        (pow(wall->sigma / d, 9) + 3 * pow(wall->sigma / d, 3));
    return (Point){.value = spread_bound(value) + size, .slope = spread_bound(slope) + size / d};
}

static void add_walls(System *system, int64_t i) {
    Particle *particle = &system->particles[i];
    const Surroundings *surroundings = &system->model.surroundings;
    for (int w = 0; w < surroundings->wall_count; w++) {
        const Wall *wall = &surroundings->walls[w];
        if (wall->reflects || !(particle->groups & wall->atoms)) continue;
        const Point u = wall_energy(wall, distance_to(wall, particle));
        particle->force[wall->axis] -= wall->side * u.slope;
        system->outside.wall_energy += u.value;
        system->outside.wall_force[w] += wall->side * u.slope;
        if (!system->judge) continue;
        const Point errors = wall_errors(system, i, wall, distance_to(wall, particle));
        system->judge->atoms[i].force += errors.slope;
        system->judge->outside.wall_energy += errors.value;
        system->judge->outside.wall_force[w] += errors.slope;
    }
}

static void add_to_held_groups(System *system, int64_t i) {
    const Particle *particle = &system->particles[i];
    const Surroundings *surroundings = &system->model.surroundings;
    for (int k = 0; k < 3 * surroundings->held_group_count; k++) {
        if (!(particle->groups & surroundings->held_groups[k / 3].atoms)) continue;
        system->outside.held_force[k] += particle->force[k % 3];
        if (system->judge)
            system->judge->outside.held_force[k] +=
                system->judge->atoms[i].force + system->judge->rounding.sum * fabs(particle->force[k % 3]);
    }
}

void add_outside_forces(System *system) {
    if (!system->model.surroundings.memberships) return;
    system->outside = (OutsideSums){0};
    if (system->judge) system->judge->outside = (OutsideSums){0};
    for (int64_t i = 0; i < system->count; i++) {
        Particle *particle = &system->particles[i];
        if (!particle->is_active) continue;
        add_walls(system, i);
        for (int axis = 0; axis < 3; axis++) {
            const double constant = constant_force(system, particle, axis);
            particle->force[axis] += constant;
            if (system->judge) system->judge->atoms[i].force += system->judge->rounding.term * fabs(constant);
        }
        add_to_held_groups(system, i);
        for (int axis = 0; axis < 3; axis++) {
            particle->resisted[axis] = is_held(system, particle, axis) ? particle->force[axis] : 0;
            particle->force[axis] -= particle->resisted[axis];
        }
    }
}

void drive_body(System *system, const Body *body, double dt, BodyVectors moves) {
    if (!is_driven(&system->model.surroundings) || system->model.minimiser.is_on) return;
    for (int n = 0; n < 3 * body->count; n++) {
        const Particle *particle = &system->particles[body->atoms[n / 3]];
        const double move = moves[n / 3][n % 3] += held_velocity(system, particle, n % 3) * dt;
        system->thermostat.work += (constant_force(system, particle, n % 3) - particle->resisted[n % 3]) * move;
    }
}

double driving_work_error(const System *system) {
    double sum = 0;
    for (int64_t n = 0; is_driven(&system->model.surroundings) && n < 3 * system->count; n++) {
        const Particle *particle = &system->particles[n / 3];
        const AtomError *own = &system->judge->atoms[n / 3];
        const double carried = fabs(held_velocity(system, particle, (int)(n % 3)));
        const double force = fabs(constant_force(system, particle, (int)(n % 3))) + fabs(particle->resisted[n % 3]);
        sum += force * (own->velocity + system->judge->rounding.term * (fabs(particle->velocity[n % 3]) + carried)) +
               carried * own->force;
    }
    return sum * system->model.dt;
}

void reflect_particle(const System *system, Particle *particle) {
    const Surroundings *surroundings = &system->model.surroundings;
    for (const Wall *wall = surroundings->walls; wall < surroundings->walls + surroundings->wall_count; wall++) {
        if (!wall->reflects || !(particle->groups & wall->atoms) || is_held(system, particle, wall->axis) ||
            distance_to(wall, particle) >= 0)
            continue;
        particle->position[wall->axis] = 2 * wall->position - particle->position[wall->axis];
        particle->velocity[wall->axis] = -particle->velocity[wall->axis];
    }
}

// The rounding of a stored position may leave an atom that is held on a face this share of the edge outside.
#define FACE_TOLERANCE 1e-12

static bool check_particle(const System *system, const Particle *particle, Error *error) {
    const Surroundings *surroundings = &system->model.surroundings;
    for (const Wall *wall = surroundings->walls; wall < surroundings->walls + surroundings->wall_count; wall++) {
        if (wall->reflects || !(particle->groups & wall->atoms) || distance_to(wall, particle) > 0) continue;
        md_describe_escape(system->md, particle->atom_index, wall->axis, wall->side < 0, wall, system->step, error);
        return false;
    }
    double fraction[3];
    fractions_in_box(&system->model.box, particle->position, fraction);
    for (int axis = 0; axis < 3; axis++) {
        if (!system->model.box.is_open[axis] || fabs(fraction[axis] - 0.5) <= 0.5 + FACE_TOLERANCE) continue;
        md_describe_escape(system->md, particle->atom_index, axis, fraction[axis] > 0, NULL, system->step, error);
        return false;
    }
    return true;
}

// A patch's halo lacks some of its forces, and may go anywhere.
bool check_escapes(const System *system, Error *error) {
    bool ok = true;
    for (int64_t i = 0; ok && !system->is_patch && box_has_open_axis(&system->model.box) && i < system->count; i++)
        ok = check_particle(system, &system->particles[i], error);
    return ok;
}
