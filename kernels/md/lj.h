// The Lennard-Jones pair:  u(r) = 4 epsilon ((sigma / r)^12 - (sigma / r)^6)  for r < cutoff.
// With a force shift, the force at the cutoff is subtracted from -du/dr.
//
// Include a back end's lanes.h first. It defines Lanes, a FastReal on the GPU and a vector of them on the
// CPU, with WordLanes, LaneMask and the functions lanes_*.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/md/engine.h"

typedef struct {
    Lanes sigma_squared, epsilon, cutoff_squared, force_shift;
} LjLanes;

typedef struct {
    Lanes vector[3]; // from the neighbour to the atom
    Lanes squared;
} Separation;

typedef struct {
    Lanes separation[3];
    Lanes force_over_r; // 0 outside the cutoff
    LaneMask is_inside;
} LjPair;

POINTWISE LjLanes lj_lanes(LjTerms terms) {
    const LjLanes lanes = {lanes_of(terms.sigma_squared), lanes_of(terms.epsilon), lanes_of(terms.cutoff_squared),
                           lanes_of(terms.force_shift)};
    return lanes;
}

// The signed value of a difference of Site coordinates, modulo 2^SITE_BITS.
POINTWISE Lanes site_offset(FastWord own, WordLanes other) {
#if FAST_REAL_BITS == 64
    // Placed under the exponent of 2^52, the bits are a double. Most processors convert more slowly.
    const uint64_t half_period = UINT64_C(1) << 51, exponent = UINT64_C(0x433) << 52;
    return lanes_from_bits((((own + half_period) - other) & (2 * half_period - 1)) | exponent) - 0x1.8p52;
#else
    return lanes_from_signed(own - other);
#endif
}

POINTWISE Lanes cube(Lanes x) { return x * x * x; }

POINTWISE Separation separation_of(const MdConstants *constants, bool is_plain, const Site *own,
                                   const WordLanes other[3]) {
    Lanes offset[3];
    for (int axis = 0; axis < 3; axis++) offset[axis] = site_offset(own->coordinate[axis], other[axis]);
    const Lanes upright[3] = DIAGONAL_TIMES(constants->site_scale, offset);
    const Lanes tilted[3] = TRIANGLE_TIMES(constants->site_scale, offset);
    Separation apart;
    for (int axis = 0; axis < 3; axis++) apart.vector[axis] = is_plain ? upright[axis] : tilted[axis];
    const Lanes *d = apart.vector;
    apart.squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
    return apart;
}

// `totals`, unless NULL, gains this pair's share of the first PAIR_TOTAL_COUNT totals.
// An atom paired with itself counts for nothing, so lists use that as padding.
POINTWISE LjPair lj_pair(const MdConstants *constants, bool is_plain, Separation apart, const LjLanes *terms,
                         Lanes *totals) {
    const Lanes r2 = apart.squared, inverse_r2 = lanes_reciprocal(r2);
    LjPair pair;
    for (int axis = 0; axis < 3; axis++) pair.separation[axis] = apart.vector[axis];
    pair.is_inside = lanes_between_zero_and(terms->cutoff_squared, r2);

    const Lanes s6 = cube(terms->sigma_squared * inverse_r2);
    Lanes force_over_r = (48 * terms->epsilon * s6 - 24 * terms->epsilon) * (s6 * inverse_r2);
    const bool shifts_force = !is_plain && constants->shifts_force;
    if (shifts_force) force_over_r -= terms->force_shift * lanes_sqrt(inverse_r2);
    pair.force_over_r = lanes_where(pair.is_inside, force_over_r);

    if (totals) {
        const Lanes s6_at_cutoff = cube(terms->sigma_squared * lanes_reciprocal(terms->cutoff_squared));
        Lanes shift = 4 * terms->epsilon * s6_at_cutoff * (s6_at_cutoff - 1);
        if (shifts_force) shift -= (lanes_sqrt(r2) - lanes_sqrt(terms->cutoff_squared)) * terms->force_shift;
        totals[TOTAL_PAIR_ENERGY] += lanes_where(pair.is_inside, 4 * terms->epsilon * s6 * (s6 - 1));
        totals[TOTAL_ENERGY_SHIFT] += lanes_where(pair.is_inside, shift);
        totals[TOTAL_VIRIAL] += pair.force_over_r * r2;
        totals[TOTAL_PAIRS] += lanes_where(pair.is_inside, lanes_of(1));
    }
    return pair;
}
