// What every many-body potential gives for a bond, and what is assembled from that. See potential.h.
//
// Include a back end's lanes first: cpu_lanes.h or gpu_lanes.cuh.
#pragma once

#include "kernels/md/many_body/shares.h"
#include "kernels/md/many_body/terms.h"
#include "kernels/md/terms/pair.h"

typedef struct {
    Lanes apart[3], gradient[3]; // d_ij and g_ij
    Lanes energy;                // a part of the site energy
    // What LAMMPS would give to atom j, of atom i's site energy and its virial.
    Lanes given_energy, given_virial[TRIANGLE_SIZE];
} BondForce;

// A bond's kind has the neighbour's type in its low TYPE_BITS. Above them is its mirror: the slot that the centre has
// in the neighbour's list.
POINTWISE WordLanes bond_kind(WordLanes site_kind, WordLanes mirror) {
    return (site_kind & TYPE_MASK) | mirror << TYPE_BITS;
}

// From `centres` to `others`, which are the coordinates of Sites.
POINTWISE Separation bond_between(const FastReal site_scale[TRIANGLE_SIZE], const WordLanes centres[3],
                                  const WordLanes others[3]) {
    const Site origin = {{0, 0, 0}, 0};
    const WordLanes back[3] = {centres[0] - others[0], centres[1] - others[1], centres[2] - others[2]};
    return separation_of(site_scale, false, &origin, back);
}

POINTWISE Lanes dot_product(const Lanes a[3], const Lanes b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
POINTWISE Lanes lanes_min(Lanes a, Lanes b) { return lanes_select(lanes_less(b, a), b, a); }

// Entry k of the symmetric part of a b.
POINTWISE Lanes symmetric_product(const Lanes a[3], const Lanes b[3], int k) {
    return k < 3 ? a[k] * b[k] : (a[ROW_OF(k)] * b[COLUMN_OF(k)] + a[COLUMN_OF(k)] * b[ROW_OF(k)]) * (FastReal)0.5;
}

// sin(pi u / 2) for u from 0 to 1, by Taylor's series, which keeps its relative accuracy near 0.
POINTWISE Lanes quarter_sine(Lanes u) {
    const Lanes x = u * (FastReal)M_PI_2, x2 = x * x;
    Lanes sum = lanes_of(1);
    UNROLLED for (int n = FAST_REAL_BITS == 64 ? 20 : 12; n > 0; n -= 2) sum =
        1 - x2 * (FastReal)(1.0 / (n * (n + 1))) * sum;
    return x * sum;
}

// The cosine switch of all these potentials, and its slope by distance. It is 0 up to u = 0 and 1 from u = 1, where u
// is the distance short of the cutoff times `per_width`.
POINTWISE CurvePoint taper(Lanes u, Lanes per_width) {
    const LaneMask is_switching = lanes_between_zero_and(lanes_of(1), u);
    CurvePoint point = {lanes_where(lanes_less(lanes_of((FastReal)0.5), u), lanes_of(1)), lanes_of(0)};
    if (!lanes_any(is_switching)) return point;
    const Lanes within = lanes_where(is_switching, u), sine = quarter_sine(within);
    point.value = lanes_select(is_switching, sine * sine, point.value);
    point.slope = sine * quarter_sine(1 - within) * (FastReal)-M_PI * per_width;
    return point;
}

// The totals of a many-body potential, in fewer words than the engine's.
enum { SUM_OF_ENERGY, SUM_OF_BONDS, SUM_OF_VIRIAL, BOND_SUM_COUNT = SUM_OF_VIRIAL + TRIANGLE_SIZE };

POINTWISE void add_bond_sums(const BondForce *bond, Lanes sums[BOND_SUM_COUNT]) {
    sums[SUM_OF_ENERGY] += bond->energy;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) sums[SUM_OF_VIRIAL + k] -=
        symmetric_product(bond->apart, bond->gradient, k);
}

// Adds to the first PAIR_TOTAL_COUNT totals.
POINTWISE void add_sums_to_totals(const double sums[BOND_SUM_COUNT], double *totals) {
    totals[TOTAL_PAIR_ENERGY] += sums[SUM_OF_ENERGY];
    totals[TOTAL_PAIRS] += sums[SUM_OF_BONDS] / 2;
    totals[TOTAL_VIRIAL] += sums[SUM_OF_VIRIAL] + sums[SUM_OF_VIRIAL + 1] + sums[SUM_OF_VIRIAL + 2];
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) totals[TOTAL_VIRIAL_TENSOR + k] += sums[SUM_OF_VIRIAL + k];
}

// Sets what a bond gives to the neighbour's shares, and adds what it leaves to the centre's.
POINTWISE void share_bond(const BondForce *bond, Lanes given[SHARE_COUNT], Lanes kept[SHARE_FLUX_VIRIAL]) {
    given[SHARE_ENERGY] = bond->given_energy;
    kept[SHARE_ENERGY] += bond->energy - bond->given_energy;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) {
        given[SHARE_VIRIAL + k] = bond->given_virial[k];
        kept[SHARE_VIRIAL + k] -= symmetric_product(bond->apart, bond->gradient, k) + bond->given_virial[k];
    }
    given[SHARE_SITE_ENERGY] = lanes_of(0);
    kept[SHARE_SITE_ENERGY] += bond->energy;
    UNROLLED for (int k = 0; k < 9; k++) given[SHARE_FLUX_VIRIAL + k] = -bond->apart[k / 3] * bond->gradient[k % 3];
}
