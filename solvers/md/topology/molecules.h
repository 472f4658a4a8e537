// The graph of bonds, and the special pairs and rigid waters that follow from it.
#pragma once

#include "solvers/md/md.h"

// Those bonded to atom i are partners[first[i]] up to partners[first[i + 1]].
typedef struct {
    int64_t *first;
    uint32_t *partners;
} BondGraph;

// graph.c
bool make_bond_graph(const Atoms *atoms, Arena *arena, BondGraph *graph, Error *error);

// The special pairs that the weights call for, in the order of their first atom, which is the lower.
bool find_special_pairs(const Atoms *atoms, const BondGraph *graph, Arena *arena, Topology *topology, Error *error);

// For a reader that lists its own exclusions: puts the pairs in that order, and drops repeats.
void sort_special_pairs(Topology *topology);

// Fails if a bond is so long that its nearest image is ambiguous.
bool check_bonds_fit_box(const Atoms *atoms, Error *error);

// water.c. `group` is md.rigid_water.

// Where the deck has that group and the start has no bonds, joins each oxygen to the two atoms after it.
bool bond_bare_waters(const Setting *group, Arena *arena, Atoms *atoms, Error *error);

// Finds the model's waters and their shape, and sets `is_rigid` for their atoms.
bool find_waters(Setting *group, const BondGraph *graph, Arena *arena, MdProblem *md, bool *is_rigid, Error *error);

// Whether the constraints of a rigid water take the place of this interaction.
bool is_within_water(int term, const Interaction *interaction, const bool *is_rigid);

// water_shape.c

// Gives each water its exact shape, with the same centre of mass, bisector and plane. Fails if one is far from it.
bool shape_waters(const Topology *topology, Atoms *atoms, double *furthest_move, Error *error);

// Takes out the motion that would change a water's shape. Its momentum and angular momentum stay.
void project_water_velocities(const Topology *topology, Atoms *atoms);
