// Position restraints: those of each stage, and those that a topology file gives to all stages. They hold atoms to
// their places in the start, which a resumed run reads again.
#pragma once

#include "solvers/md/md.h"

extern const Key md_restraint_keys[];

// For the md group and for a stage.
#define MD_RESTRAINTS_KEY                                                                                              \
    {"restraints",                                                                                                     \
     KEY_GROUP,                                                                                                        \
     .help = "Springs that hold atoms to their positions in the start. Their energies add.",                           \
     .is_optional = true,                                                                                              \
     .members = md_restraint_keys,                                                                                     \
     .least_items = 1,                                                                                                 \
     .most_items = 64}

// Gives the loaded stages their restraints, or reports faults.
void md_load_restraints(const Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);
