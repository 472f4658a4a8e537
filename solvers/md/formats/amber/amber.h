// AMBER's files: a prmtop for the topology, and a restart in text (inpcrd, rst7) or NetCDF for the coordinates.
#pragma once

#include "solvers/md/topology/atoms.h"

// A prmtop's charges are in units of 1 / this, which is the root of AMBER's Coulomb constant.
#define AMBER_CHARGE_FACTOR 18.2223

// A restart's velocities times this are in angstrom/ps.
#define AMBER_VELOCITY_FACTOR 20.455

// Everything but the box, the positions and the velocities.
bool atoms_from_prmtop(const char *path, Arena *arena, Atoms *atoms, Error *error);

// Only those three.
bool atoms_from_amber_restart(const char *path, Arena *arena, Atoms *atoms, Error *error);
bool atoms_from_amber_netcdf(const Setting *group, Arena *arena, Atoms *atoms, Error *error);

// A cell is the lengths of the edges a, b and c, and then the angles b-c, a-c and a-b in degrees.
bool box_from_cell(const double cell[6], Box *box, Error *error);
void cell_of_box(const Box *box, double cell[6]);
