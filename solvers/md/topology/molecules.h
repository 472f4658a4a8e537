// The graph of bonds, and the special pairs and clusters that follow from it.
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

// Whether this atom and the two bonded to it are a molecule of water, by their masses.
bool is_water_oxygen(const Atoms *atoms, const BondGraph *graph, int64_t centre);

// Each finds the model's waters and their shape, and sets `is_held` for their atoms. The second adds those that
// is_water_oxygen finds to any that the topology file gave.
bool find_waters(Setting *group, const BondGraph *graph, Arena *arena, MdProblem *md, bool *is_held, Error *error);
bool recognise_waters(const BondGraph *graph, Arena *arena, MdProblem *md, bool *is_held, Error *error);

// constraints.c
bool is_hydrogen(const Atoms *atoms, int64_t index);

// Repartitions the masses, finds the model's clusters and gives them their shapes. It sets `is_held` for the atoms of
// rigid waters and for constrained hydrogens. `blamed` is left at the setting that a failure concerns.
bool load_constraints(Setting *md_group, const BondGraph *graph, Arena *arena, Arena *scratch, MdProblem *md,
                      bool *is_held, const Setting **blamed, Error *error);

// Whether constraints take the place of this interaction.
bool is_constrained(int term, const Interaction *interaction, const bool *is_held);

// cluster_shape.c

// Gives each cluster its exact lengths about the same centre of mass, and places the virtual sites. A water keeps its
// bisector and plane too. Fails if one is far from its shape.
bool shape_clusters(const Topology *topology, Atoms *atoms, double *furthest_move, Error *error);

// Takes out the motion that would change a cluster's lengths. Its momentum and angular momentum stay.
void project_start_velocities(const Topology *topology, Atoms *atoms);
