// Choosing atoms by a text such as "protein and not hydrogen", in the syntax that MDAnalysis and VMD share.
// docs/proteins.md lists the words.
#pragma once

#include "solvers/md/topology/atoms.h"

enum { LONGEST_SELECTION = 4096, DEEPEST_SELECTION = 32 }; // characters, and parentheses within parentheses

// Sets `is_selected` for every atom. Fails for a text that cannot be read, or that needs names which the atoms lack.
// It may select no atom.
bool select_atoms(const Atoms *atoms, const char *text, bool *is_selected, Error *error);

// The ascending indices of the atoms that a setting's text selects. Reports a fault if there are none.
bool select_indices(const Atoms *atoms, const Setting *setting, Arena *arena, const uint32_t **indices, int64_t *count,
                    Faults *faults);
