// Starting from an AMBER or GROMACS topology: its atoms, and what it implies for the rest of the deck.
#pragma once

#include "solvers/md/formats/detect.h"
#include "solvers/md/md.h"

// `group` is md.atoms, here and below. Lists the files that its topology includes, so that they count as inputs.
bool md_list_includes(Setting *group, Arena *arena, Error *error);

// Sets real units. Fails if the deck has keys that such a topology leaves no room for.
bool imply_units(Setting *group, Arena *arena, MdProblem *md, Error *error);

// Everything but the box, the positions and the velocities, which are those of `frame`.
bool atoms_from_topology_file(const Setting *group, FileFormat format, const Atoms *frame, Arena *arena, Atoms *atoms,
                              Error *error);

// Where both files name the atoms, fails if the names show that they are in different orders.
bool check_names_agree(const Setting *group, const Atoms *frame, const Atoms *whole, Error *error);

// Gives the deck the cutoff, the switch or the dispersion correction, and the electrostatics that the force field is
// usually run with, unless it has its own.
bool imply_forces(Setting *md_group, const Atoms *atoms, Arena *arena, Error *error);
