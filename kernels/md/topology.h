// Which atoms interact with which, whatever file they came from. An atom's index is its place in ascending id order.
#pragma once

#include "kernels/md/terms/bonded_table.h"
#include "kernels/runtime/linkage.h"
#include <stdbool.h>
#include <stdint.h>

C_LINKAGE_BEGIN

// One bond, angle or the like. An atom's `slot` is its place in `atoms`.
typedef struct {
    uint32_t atoms[MAX_BONDED_ATOMS];
    uint32_t type; // from 0
} Interaction;

enum { MAX_STYLE_VALUES = 8 };

// All the interactions of one bonded term. The term's own header names its styles and parameters.
typedef struct {
    int64_t count;
    Interaction *items;
    int style, type_count;
    double *parameters;   // [type_count][bonded_parameter_count(term)], in the deck's units and radians
    double *style_values; // [type_count][MAX_STYLE_VALUES], if the parameters were converted from those of a style
} InteractionList;

// Two atoms whose shortest path has `bonds_apart` bonds, 1 to 3.
typedef struct {
    uint32_t atoms[2], bonds_apart;
} SpecialPair;

typedef struct {
    uint32_t atoms[3]; // the oxygen, then the two hydrogens, which have one mass
} RigidWater;

// The massless fourth site of a water: M = O + weight (H1 - O) + weight (H2 - O).
typedef struct {
    uint32_t atom;
    uint32_t parents[3]; // the oxygen, then the two hydrogens
    double weight;
} VirtualSite;

enum { MAX_CLUSTER_ATOMS = 5, MAX_CLUSTER_SIDES = 4 };

// Atoms that move together: a water, or a star of one atom and the hydrogens whose bonds to it are constrained. Its
// sides are the distances that are held. A flexible water has none, and is a cluster only if it has a virtual site.
typedef struct {
    uint32_t atoms[MAX_CLUSTER_ATOMS]; // the heavy atom, its hydrogens, and then any virtual site
    int atom_count, side_count;        // the first leaves out the site
    bool is_water, has_site;
    double lengths[MAX_CLUSTER_SIDES], site_weight;
} Cluster;

// A side leads from its tail to its head, which are places in `atoms`. All start at the heavy atom, but a water's
// third.
static inline int cluster_tail(const Cluster *cluster, int side) { return cluster->is_water && side == 2; }
static inline int cluster_head(const Cluster *cluster, int side) {
    return cluster->is_water && side == 2 ? 2 : side + 1;
}

// A reader fills the bonded lists. The loader works out the rest, and leaves constrained bonds and angles out
// of the model's copy.
typedef struct {
    InteractionList bonded[BONDED_TERM_COUNT];
    const double *cmap_energies; // see terms/cmap.h

    // Each pair once, and only if one of its weights is not 1. There are none with PAIR_EMBEDDED. A topology file
    // lists its own exclusions here, as one bond apart and with no weight.
    int64_t special_count;
    SpecialPair *specials;
    double pair_weight[3], coulomb_weight[3]; // by bonds_apart - 1

    // A reader fills these only for waters whose shape no bonded term gives, as with GROMACS's settles.
    int64_t water_count;
    const RigidWater *waters;
    double water_bond, water_angle; // O-H; H-O-H in radians

    // From a reader. No bonded term acts on a site, but it needs its own exclusions.
    int64_t virtual_site_count;
    const VirtualSite *virtual_sites;

    // Only the model's copy has these. Waters come first.
    int64_t cluster_count;
    const Cluster *clusters;
} Topology;

#define FOR_EACH_INTERACTION(item, topology, term)                                                                     \
    for (const Interaction *item = (topology)->bonded[term].items,                                                     \
                           *item##_end = (item) ? (item) + (topology)->bonded[term].count : (item);                    \
         (item) != item##_end; (item)++)

static inline double *parameters_of(const Topology *topology, int term, uint32_t type) {
    return topology->bonded[term].parameters + (int64_t)type * bonded_parameter_count(term);
}

static inline int64_t count_interactions(const Topology *topology) {
    int64_t count = 0;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) count += topology->bonded[term].count;
    return count;
}

#define FOR_EACH_CLUSTER(item, topology)                                                                               \
    for (const Cluster *item = (topology)->clusters,                                                                   \
                       *item##_end = (item) ? (item) + (topology)->cluster_count : (item);                             \
         (item) != item##_end; (item)++)

static inline int64_t count_constraints(const Topology *topology) {
    int64_t count = 0;
    FOR_EACH_CLUSTER(cluster, topology) count += cluster->side_count;
    return count;
}

// The longest constrained bond, or 0.
static inline double cluster_reach(const Topology *topology) {
    double reach = 0;
    FOR_EACH_CLUSTER(cluster, topology) {
        for (int side = 0; side < cluster->side_count; side++) {
            if (cluster_tail(cluster, side) == 0 && cluster->lengths[side] > reach) reach = cluster->lengths[side];
        }
    }
    return reach;
}

static inline bool has_bonds(const Topology *topology) { return topology->bonded[BONDED_BOND].count > 0; }

C_LINKAGE_END
