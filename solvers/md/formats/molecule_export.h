// Exports for biomolecular programs, with molecules whole: restarts for AMBER and GROMACS, and a trajectory with its
// structure for viewers.
#pragma once

#include "solvers/md/md.h"

// The readers know an export by this title.
#define MD_RESTART_TITLE "Written by Deckhand"

// A data file has no room for the force field of an AMBER or GROMACS topology.
bool md_check_lammps_can_hold(const Problem *problem, Error *error);

// All but the DCD need the names and the units of an AMBER or GROMACS topology.
bool md_check_has_names(const Problem *problem, Error *error);

bool md_export_rst7(const Problem *problem, const State *state, FILE *out, Error *error);
bool md_export_ncrst(const Problem *problem, const State *state, FILE *out, Error *error);
bool md_export_gro(const Problem *problem, const State *state, FILE *out, Error *error);

// These two have the atoms of md.trajectory, or else all.
bool md_export_pdb(const Problem *problem, const State *state, FILE *out, Error *error);
bool md_export_dcd(const Problem *problem, const StoredFrames *frames, FILE *out, Error *error);
