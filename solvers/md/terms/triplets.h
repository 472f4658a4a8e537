// Loading the entries that Tersoff and Stillinger-Weber potentials have for every three types.
#pragma once

#include "solvers/md/formats/triplet_file.h"
#include "solvers/md/terms/elements.h"

// A quarter of a bond's depth gives about the time steps that are usual for silicon and carbon.
#define ENERGY_SCALE_OF_BOND 0.25

typedef struct {
    const PairInput *input;
    const Setting *setting; // that names the file
    TripletFile file;
    double energy_factor;         // from the file's units to the deck's
    const TripletEntry **entries; // [centre][bonded][third], by type
} Triplets;

// Checks the entry of these types and writes its numbers in the deck's units. It widens the model's cutoff and scales.
typedef bool ConvertTriplet(const Triplets *triplets, const int types[3], double *numbers);

bool load_triplets(const PairInput *input, ManyBodyKind kind, ConvertTriplet *convert);

static inline const TripletEntry *triplet_entry(const Triplets *triplets, int centre, int bonded, int third) {
    const int count = triplets->input->type_count;
    return triplets->entries[(centre * count + bonded) * count + third];
}

// Reports a fault at the entry's line, and returns false.
PRINTF_LIKE(3) bool refuse_triplet(const Triplets *triplets, const TripletEntry *entry, const char *format, ...);
