// What tersoff.h and sw.h work on. See three_body.h.
#pragma once

#include "kernels/md/many_body/bond.h"

typedef struct {
    alignas(16) alignas(Lanes) Lanes unit[3]; // until the bond is measured, the separation
    Lanes r;
    Lanes factor, factor_slope; // by which the bond enters the terms of three atoms
    Lanes weight;               // Tersoff: dU / d zeta
    Lanes inverse_r;
    Lanes energy, slope;   // of its term of two atoms
    WordLanes kind, place; // of the neighbour; see bond_kind
} Bond;

// Pass `kind` and `has_one_type` as constants.
typedef struct {
    const ManyBodyTerms *terms;
    ManyBodyKind kind;
    bool has_one_type;
    WordLanes type;
    Bond *bonds;
    int count;
} Star;

// All the terms that two bonds of a centre have together, and their derivatives by the cosine and by the two lengths.
typedef struct {
    Lanes energy; // 0 if it is counted in the bonds
    Lanes by_cosine, by_first, by_second;
} Triplet;

// `bonded` and `third` are kinds.
POINTWISE void triplet_row(const Star *star, TripletRow row, WordLanes bonded, WordLanes third, Lanes values[4]) {
    if (star->has_one_type) {
        UNROLLED for (int c = 0; c < 4; c++) values[c] = lanes_of(star->terms->first[row].value[c]);
        return;
    }
    const uint32_t types = (uint32_t)star->terms->type_count, triplets = types * types * types;
    lanes_rows_of_table(star->terms->quads + (size_t)row * triplets, (int)triplets,
                        (star->type * types + (bonded & TYPE_MASK)) * types + (third & TYPE_MASK), values);
}
