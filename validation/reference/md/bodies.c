// Moving bodies: part 4 of a step in docs/md-protocols.md. A cluster's constraints are solved by Newton's method.
#include "validation/reference/md/system.h"

#include <float.h>

enum { MAX_ITERATIONS = 50 };

// A constraint holds when what is left of it is this small a share of its terms.
#define CONVERGED (16 * DBL_EPSILON)

static void find_sides(const Cluster *cluster, BodyVectors vectors, BodyVectors sides) {
    for (int c = 0; c < cluster->side_count; c++) {
        for (int axis = 0; axis < 3; axis++)
            sides[c][axis] = vectors[cluster_head(cluster, c)][axis] - vectors[cluster_tail(cluster, c)][axis];
    }
}

// By Gauss-Jordan elimination. The last column is the right-hand side, and becomes the solution.
static void solve(int count, double rows[MAX_CLUSTER_SIDES][MAX_CLUSTER_SIDES + 1]) {
    for (int c = 0; c < count; c++) {
        for (int k = count; k >= c; k--) rows[c][k] /= rows[c][c];
        for (int other = 0; other < count; other++) {
            for (int k = count; other != c && k >= c; k--) rows[other][k] -= rows[other][c] * rows[c][k];
        }
    }
}

// Pulls the atoms along `sides`, by what lowers each `gradient[c]` . (side c of `vectors`) by `excess[c]`.
static void pull_along_sides(const System *system, const Body *body, BodyVectors sides, BodyVectors gradient,
                             const double excess[], BodyVectors vectors) {
    const Cluster *cluster = body->cluster;
    const int count = cluster->side_count;
    double yield[MAX_CLUSTER_SIDES][MAX_CLUSTER_ATOMS] = {{0}}; // of each atom, to a unit pull along side d
    double rows[MAX_CLUSTER_SIDES][MAX_CLUSTER_SIDES + 1];
    for (int d = 0; d < count; d++) {
        for (int a = 0; a < body->count; a++)
            yield[d][a] = ((a == cluster_head(cluster, d)) - (a == cluster_tail(cluster, d))) /
                          system->particles[body->atoms[a]].mass;
        for (int c = 0; c < count; c++)
            rows[c][d] =
                (yield[d][cluster_head(cluster, c)] - yield[d][cluster_tail(cluster, c)]) * dot(sides[d], gradient[c]);
        rows[d][count] = excess[d];
    }
    solve(count, rows);
    for (int d = 0; d < count; d++) {
        for (int n = 0; n < 3 * body->count; n++)
            vectors[n / 3][n % 3] -= rows[d][count] * yield[d][n / 3] * sides[d][n % 3];
    }
}

// Returns the body's mass.
static double find_centre(const System *system, const Body *body, BodyVectors vectors, double centre[3]) {
    double mass = 0;
    for (int a = 0; a < body->count; a++) mass += system->particles[body->atoms[a]].mass;
    centre[0] = centre[1] = centre[2] = 0;
    for (int n = 0; n < 3 * body->count; n++)
        centre[n % 3] += system->particles[body->atoms[n / 3]].mass / mass * vectors[n / 3][n % 3];
    return mass;
}

static void get_velocities(const System *system, const Body *body, BodyVectors velocities) {
    for (int n = 0; n < 3 * body->count; n++)
        velocities[n / 3][n % 3] = system->particles[body->atoms[n / 3]].velocity[n % 3];
}

double body_velocity(const System *system, const Body *body, double velocity[3]) {
    BodyVectors velocities = {{0}};
    get_velocities(system, body, velocities);
    return find_centre(system, body, velocities, velocity);
}

void body_arms(const System *system, const Body *body, BodyVectors arms) {
    double centre[3];
    arms[0][0] = arms[0][1] = arms[0][2] = 0;
    if (body->count == 1) return;
    for (int a = 1; a < body->count; a++)
        nearest_separation(&system->model.box, system->particles[body->atoms[a]].position,
                           system->particles[body->atoms[0]].position, arms[a]);
    find_centre(system, body, arms, centre);
    for (int n = 0; n < 3 * body->count; n++) arms[n / 3][n % 3] -= centre[n % 3];
}

// Rates that already keep the sides are left as they are, so loading a state changes no bit of it.
static void project(const System *system, const Body *body, BodyVectors rates) {
    const Cluster *cluster = body->cluster;
    if (!cluster) return;
    BodyVectors arms = {{0}}, sides = {{0}}, side_rates = {{0}};
    body_arms(system, body, arms);
    find_sides(cluster, arms, sides);
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        double size = 0, excess[MAX_CLUSTER_SIDES] = {0};
        for (int a = 0; a < body->count; a++) size += length_of(rates[a]);
        bool holds = true;
        find_sides(cluster, rates, side_rates);
        for (int c = 0; c < cluster->side_count; c++) {
            excess[c] = dot(sides[c], side_rates[c]);
            holds &= fabs(excess[c]) <= CONVERGED * size * length_of(sides[c]);
        }
        if (holds) return;
        pull_along_sides(system, body, sides, sides, excess, rates);
    }
}

void body_accelerations(const System *system, const Body *body, BodyVectors accelerations) {
    for (int a = 0; a < body->count; a++) {
        const Particle *particle = &system->particles[body->atoms[a]];
        for (int axis = 0; axis < 3; axis++) accelerations[a][axis] = particle->force[axis] / particle->mass;
    }
    project(system, body, accelerations);
}

void project_body(System *system, const Body *body) {
    BodyVectors velocities = {{0}};
    get_velocities(system, body, velocities);
    project(system, body, velocities);
    for (int n = 0; n < 3 * body->count; n++)
        system->particles[body->atoms[n / 3]].velocity[n % 3] = velocities[n / 3][n % 3];
}

void project_velocities(System *system) {
    for (const Body *body = system->bodies; body < system->bodies + system->body_count && body->cluster; body++)
        project_body(system, body);
}

// Adds to `moves` the pulls along the old sides that make the new ones right, and their impulses to the velocities. It
// fails if there are none.
static bool constrain(System *system, const Body *body, BodyVectors arms, double dt, BodyVectors moves) {
    const Cluster *cluster = body->cluster;
    BodyVectors old_sides = {{0}}, moved = {{0}}, sides = {{0}}, pulled = {{0}};
    find_sides(cluster, arms, old_sides);
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        double size = 0, excess[MAX_CLUSTER_SIDES] = {0};
        for (int n = 0; n < 3 * body->count; n++) {
            moved[n / 3][n % 3] = arms[n / 3][n % 3] + moves[n / 3][n % 3] + pulled[n / 3][n % 3];
            size = fmax(size, fabs(moved[n / 3][n % 3]));
        }
        find_sides(cluster, moved, sides);
        bool holds = true;
        for (int c = 0; c < cluster->side_count; c++) {
            excess[c] = (dot(sides[c], sides[c]) - square(cluster->lengths[c])) / 2;
            holds &= fabs(excess[c]) <= CONVERGED * cluster->lengths[c] * (cluster->lengths[c] + size);
        }
        pull_along_sides(system, body, old_sides, sides, excess, pulled);
        if (!holds) continue;
        for (int n = 0; n < 3 * body->count; n++) {
            moves[n / 3][n % 3] += pulled[n / 3][n % 3];
            system->particles[body->atoms[n / 3]].velocity[n % 3] += pulled[n / 3][n % 3] / dt;
        }
        return true;
    }
    return false;
}

// Takes the particle over any faces that lie between it and this point, keeping its unwrapped position.
static void bring_near(const Box *box, const double point[3], Particle *particle) {
    double away[3], boxes[3];
    for (int axis = 0; axis < 3; axis++) away[axis] = point[axis] - particle->position[axis];
    to_fractions(box, away, boxes);
    move_by_boxes(box, (double[]){rint(boxes[0]), rint(boxes[1]), rint(boxes[2])}, particle);
}

// Adds what a barostat does to the moves of a body.
static void carry_with_box(System *system, const Body *body, BodyVectors arms, BodyVectors moves) {
    const Box *box = &system->model.box;
    const Particle *first = &system->particles[body->atoms[0]];
    double centre_move[3];
    find_centre(system, body, moves, centre_move);
    for (int a = 1; a < members_of(body); a++) bring_near(box, first->position, &system->particles[body->atoms[a]]);
    for (int axis = 0; axis < 3; axis++) {
        const double centre = first->position[axis] - arms[0][axis] - box->origin[axis];
        const double strain = system->barostat.strain_rate[axis] * stretch_time(system, system->step);
        for (int a = 0; a < body->count; a++)
            moves[a][axis] += centre * expm1(strain) + centre_move[axis] * expm1(strain / 2);
    }
}

static bool move_body(System *system, const Body *body, double dt) {
    BodyVectors arms = {{0}}, before = {{0}}, after = {{0}}, moves = {{0}};
    const bool stirs = system->model.is_middle && is_stirred(system);
    if (stirs) project_body(system, body);
    get_velocities(system, body, before);
    if (stirs) stir_body(system, body);
    get_velocities(system, body, after);
    for (int n = 0; n < 3 * body->count; n++)
        moves[n / 3][n % 3] = (before[n / 3][n % 3] + after[n / 3][n % 3]) * dt / 2;
    body_arms(system, body, arms);
    if (body->cluster && !constrain(system, body, arms, dt, moves)) return false;
    drive_body(system, body, dt, moves);
    for (int a = 0; a < body->count; a++) {
        if (!(length_of(moves[a]) < md_longest_move(&system->model))) return false;
    }
    if (stretch_time(system, system->step) > 0) carry_with_box(system, body, arms, moves);
    for (int n = 0; n < 3 * body->count; n++)
        system->particles[body->atoms[n / 3]].position[n % 3] += moves[n / 3][n % 3];
    reflect_particle(system, &system->particles[body->atoms[0]]);
    return true;
}

static void place_site(System *system, const Body *water) {
    const Box *box = &system->model.box;
    const Particle *oxygen = &system->particles[water->atoms[0]];
    Particle *site = &system->particles[water->atoms[3]];
    double first[3], second[3];
    nearest_separation(box, system->particles[water->atoms[1]].position, oxygen->position, first);
    nearest_separation(box, system->particles[water->atoms[2]].position, oxygen->position, second);
    bring_near(box, oxygen->position, site);
    for (int axis = 0; axis < 3; axis++)
        site->position[axis] = oxygen->position[axis] + water->cluster->site_weight * (first[axis] + second[axis]);
}

void spread_site_forces(System *system) {
    for (const Body *body = system->bodies; body < system->bodies + system->body_count && body->cluster; body++) {
        if (!body->cluster->has_site) continue;
        const double weight = body->cluster->site_weight, shares[3] = {1 - 2 * weight, weight, weight};
        double *force = system->particles[body->atoms[3]].force;
        for (int n = 0; n < 9; n++) system->particles[body->atoms[n / 3]].force[n % 3] += shares[n / 3] * force[n % 3];
        force[0] = force[1] = force[2] = 0;
    }
}

bool move_bodies(System *system, double dt, Error *error) {
    const Body *end = system->bodies + system->body_count;
    int64_t runaway = INT64_MAX;
    for (const Body *body = system->bodies; body < end; body++) {
        if (!move_body(system, body, dt)) runaway = min_int64(runaway, system->particles[body->atoms[0]].atom_index);
    }
    if (runaway < INT64_MAX) return FAIL_RUNAWAY(system->md, runaway, system->step + 1, error);
    if (stretch_time(system, system->step) > 0) stretch_box(system);
    if (system->model.deformation.is_on) deform_box(system);
    for (const Body *body = system->bodies; body < end && body->cluster; body++) {
        if (body->cluster->has_site) place_site(system, body);
    }
    for (Particle *p = system->particles; p < system->particles + system->count; p++)
        wrap_particle(&system->model.box, p);
    system->has_forces = system->stored.are_current = false;
    system->has_stale_halo = system->is_sample && system->judge;
    return true;
}
