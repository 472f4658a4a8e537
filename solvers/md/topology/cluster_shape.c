// Making a start keep the constraints of its clusters. Each atom stays in its own image of the box.
#include "solvers/md/topology/molecules.h"

#include <inttypes.h>

// Of the bond length. A flexible water is within about 0.15 of any rigid one.
#define FURTHEST_MOVE 0.3

// A bond to hydrogen that is further than this factor from its length is a mistake in the files.
#define LONGEST_BOND 2.0

// Each sweep over a cluster's sides leaves under 0.9 of the stretching, even with heavy hydrogens.
enum { MAX_SWEEPS = 400 };

static double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void normalise(double vector[3]) {
    const double length = sqrt(dot(vector, vector));
    for (int axis = 0; axis < 3; axis++) vector[axis] /= length;
}

static bool shape_water(const Topology *topology, const uint32_t indices[3], Atoms *atoms, double *furthest_move,
                        Error *error) {
    double arms[3][3] = {{0}}, lengths[3], bisector[3], across[3], moves[3][3];
    for (int k = 1; k < 3; k++) lengths[k] = nearest_image(atoms, indices[0], indices[k], arms[k], NULL);
    for (int axis = 0; axis < 3; axis++) {
        bisector[axis] = arms[1][axis] / lengths[1] + arms[2][axis] / lengths[2];
        across[axis] = arms[1][axis] / lengths[1] - arms[2][axis] / lengths[2];
    }
    normalise(bisector);
    normalise(across);
    const double height = topology->water_bond * cos(topology->water_angle / 2),
                 half_base = topology->water_bond * sin(topology->water_angle / 2);
    const double hydrogen = mass_of(atoms, indices[1]), share = hydrogen / (mass_of(atoms, indices[0]) + 2 * hydrogen);
    for (int axis = 0; axis < 3; axis++) {
        moves[0][axis] = share * (arms[1][axis] + arms[2][axis] - 2 * height * bisector[axis]);
        moves[1][axis] = moves[0][axis] + height * bisector[axis] + half_base * across[axis] - arms[1][axis];
        moves[2][axis] = moves[0][axis] + height * bisector[axis] - half_base * across[axis] - arms[2][axis];
    }
    for (int k = 0; k < 3; k++) {
        const double move = sqrt(dot(moves[k], moves[k]));
        if (!(move <= FURTHEST_MOVE * topology->water_bond)) {
            const double cosine = fmax(-1, fmin(1, dot(arms[1], arms[2]) / (lengths[1] * lengths[2])));
            return FAIL(error,
                        "the water of atom %" PRId64
                        " has bonds of %.4g and %.4g at %.4g degrees, far from %g at %g; check its atoms, "
                        "\"bond_length\", \"angle\" and the units",
                        atoms->id[indices[0]], lengths[1], lengths[2], acos(cosine) * 180 / M_PI, topology->water_bond,
                        topology->water_angle * 180 / M_PI);
        }
        *furthest_move = fmax(*furthest_move, move);
        for (int axis = 0; axis < 3; axis++) atoms->position[3 * (int64_t)indices[k] + axis] += moves[k][axis];
    }
    return true;
}

// Each bond keeps its direction, and the cluster its centre of mass.
static bool shape_star(const Cluster *star, Atoms *atoms, double *furthest_move, Error *error) {
    double moves[MAX_CLUSTER_ATOMS][3] = {{0}}, moment[3] = {0}, mass = mass_of(atoms, star->atoms[0]);
    for (int k = 1; k < star->atom_count; k++) {
        const double length = nearest_image(atoms, star->atoms[0], star->atoms[k], moves[k], NULL);
        const double factor = star->lengths[k - 1] / length;
        if (!(factor < LONGEST_BOND && factor > 1 / LONGEST_BOND)) {
            return FAIL(error,
                        "the bond between atoms %" PRId64 " and %" PRId64 " is %.4g long, far from its %g; check that "
                        "the coordinates belong to this topology",
                        atoms->id[star->atoms[0]], atoms->id[star->atoms[k]], length, star->lengths[k - 1]);
        }
        mass += mass_of(atoms, star->atoms[k]);
        for (int axis = 0; axis < 3; axis++) {
            moves[k][axis] *= factor - 1;
            moment[axis] += mass_of(atoms, star->atoms[k]) * moves[k][axis];
        }
    }
    for (int k = 0; k < star->atom_count; k++) {
        for (int axis = 0; axis < 3; axis++) {
            moves[k][axis] -= moment[axis] / mass;
            atoms->position[3 * (int64_t)star->atoms[k] + axis] += moves[k][axis];
        }
        *furthest_move = fmax(*furthest_move, sqrt(dot(moves[k], moves[k])));
    }
    return true;
}

static void place_site(const Cluster *water, Atoms *atoms) {
    double arms[4][3];
    for (int k = 1; k < 4; k++) nearest_image(atoms, water->atoms[0], water->atoms[k], arms[k], NULL);
    for (int axis = 0; axis < 3; axis++)
        atoms->position[3 * (int64_t)water->atoms[3] + axis] +=
            water->site_weight * (arms[1][axis] + arms[2][axis]) - arms[3][axis];
}

bool shape_clusters(const Topology *topology, Atoms *atoms, double *furthest_move, Error *error) {
    FOR_EACH_CLUSTER(cluster, topology) {
        if (cluster->side_count > 0 &&
            !(cluster->is_water ? shape_water(topology, cluster->atoms, atoms, furthest_move, error)
                                : shape_star(cluster, atoms, furthest_move, error)))
            return false;
        if (cluster->has_site) place_site(cluster, atoms);
    }
    return true;
}

// An impulse along each side in turn stops it from stretching, until none does.
static void project_cluster(const Cluster *cluster, Atoms *atoms) {
    double sides[MAX_CLUSTER_SIDES][3];
    for (int c = 0; c < cluster->side_count; c++) {
        nearest_image(atoms, cluster->atoms[cluster_tail(cluster, c)], cluster->atoms[cluster_head(cluster, c)],
                      sides[c], NULL);
        normalise(sides[c]);
    }
    bool is_stretching = true;
    for (int sweep = 0; is_stretching && sweep < MAX_SWEEPS; sweep++) {
        is_stretching = false;
        for (int c = 0; c < cluster->side_count; c++) {
            const int64_t tail = cluster->atoms[cluster_tail(cluster, c)],
                          head = cluster->atoms[cluster_head(cluster, c)];
            double *from = atoms->velocity + 3 * tail, *to = atoms->velocity + 3 * head;
            const double rate = dot(sides[c], to) - dot(sides[c], from);
            const double share = mass_of(atoms, tail) / (mass_of(atoms, tail) + mass_of(atoms, head));
            is_stretching |= rate * rate > 1e-30 * (dot(to, to) + dot(from, from));
            for (int axis = 0; axis < 3; axis++) {
                to[axis] -= share * rate * sides[c][axis];
                from[axis] += (1 - share) * rate * sides[c][axis];
            }
        }
    }
}

void project_start_velocities(const Topology *topology, Atoms *atoms) {
#pragma omp parallel for schedule(static) if (topology->cluster_count > 10000)
    for (int64_t k = 0; k < topology->cluster_count; k++) {
        const Cluster *cluster = &topology->clusters[k];
        project_cluster(cluster, atoms);
        for (int axis = 0; cluster->has_site && axis < 3; axis++)
            atoms->velocity[3 * (int64_t)cluster->atoms[3] + axis] = 0;
    }
}
