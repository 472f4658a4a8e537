// CMAP: an energy of two consecutive torsions, phi of atoms 0 to 3 and psi of atoms 1 to 4 (MacKerell, Feig and Brooks,
// J. Comput. Chem. 25, 1400, 2004). It is bicubic between the nodes of a grid, where its derivatives are those of
// periodic cubic splines.
//
// A type's grid is Topology.cmap_energies[first + size * i + j], at phi = -pi + 2 pi i / size, and likewise psi by j.
#pragma once

enum { CMAP_SIZE, CMAP_FIRST };
enum { MIN_CMAP_SIZE = 3, MAX_CMAP_SIZE = 360 };
