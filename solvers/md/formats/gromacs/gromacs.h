// GROMACS's files: a .top with its includes for the topology, and a .gro for the coordinates.
#pragma once

#include "solvers/md/topology/atoms.h"

#define KJ_PER_KCAL 4.184
#define ANGSTROM_PER_NM 10.0

// Searches for the files that md.atoms.topology includes, and lists them as md.atoms.includes. `group` is md.atoms.
bool find_top_includes(Setting *group, Arena *arena, Error *error);

// Everything but the box, the positions and the velocities. It reads the includes from that list. A topology of over
// `most_atoms` is refused before any memory is taken for it.
bool atoms_from_top(const Setting *group, int64_t most_atoms, Arena *arena, Atoms *atoms, Error *error);

// Only those three, and names.
bool atoms_from_gro(const char *path, Arena *arena, Atoms *atoms, Error *error);
