// Matching the atom types to the elements of a potential file.
#pragma once

#include "solvers/md/terms/potential.h"

// The potential that a type has been given.
typedef struct {
    const Setting *setting; // that names the file
    int element;            // in that file
    int atomic_number;      // of that element; 0 if the file does not tell
    bool is_chosen;         // by the deck, for this type
} TypePotential;

// Sets each type's `element` from md.pair.elements, which is first derived from the start's species if need be.
bool choose_elements(const PairInput *input, const char *const names[], int name_count, TypePotential types[]);

// Refuses a type whose species is another element than its potential's. `key` is the one that would mend it.
bool check_species(const PairInput *input, const TypePotential types[], int type, const char *key);

// All of that for md.pair.file, if it has no masses: a type without a mass gets its element's standard atomic weight.
bool match_elements(const PairInput *input, const char *const names[], int name_count, TypePotential types[]);
