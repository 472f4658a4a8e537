// Which axes are periodic, how much empty space an open one has, and how an engine holds a box that is open or narrow.
#pragma once

#include "solvers/md/md.h"

// Applies md.dimensions and md.periodic to a start's box, which may say what it prefers. The resolved deck
// records what it has chosen.
bool choose_boundaries(Setting *md_group, Arena *arena, Atoms *atoms, Error *error);

// Gives the open axes their vacuum, and checks that the atoms are inside. It needs the pairs, and sets the model's box.
bool md_fit_open_box(const Setting *md_group, MdProblem *md, Faults *faults);

// Why the problem cannot run in a box under two cutoffs wide, or NULL if it can.
const char *md_why_not_narrow(const MdProblem *md);

// Sets the model's doublings, and the arrays of any periodic copies. It needs the stages and the skin.
bool md_double_box(const Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);
