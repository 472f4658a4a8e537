// Pairs that are one to three bonds apart. They are left off the neighbour lists, and get weighted pair and Coulomb
// forces here. Include a back end's lanes.h first.
#pragma once

#include "kernels/md/terms/bonded_member.h"
#include "kernels/md/terms/pair.h"

// The pair potential alone, since the centre has no charge.
POINTWISE FastReal weighted_pair(const MdConstants *constants, const MdTables *tables, const Arm *arm,
                                 uint32_t own_kind, uint32_t other_kind, FastReal weight, BondedSums *sums) {
    const Centre own = {own_kind & TYPE_MASK, 0, 0};
    const Lanes zero = lanes_of(0);
    const Separation apart = {{zero, zero, zero}, lanes_of(arm->squared)};
    const Neighbours other = neighbours_at(LOOP_CURVES, apart, lanes_of_word(other_kind));
    Lanes totals[PAIR_TOTAL_COUNT];
    for (int t = 0; t < PAIR_TOTAL_COUNT; t++) totals[t] = zero;
    const PairForce pair =
        constants->loop == LOOP_CURVES        ? pair_force(constants, tables, LOOP_CURVES, &own, &other, totals)
        : constants->loop == LOOP_SWITCHED_LJ ? pair_force(constants, tables, LOOP_SWITCHED_LJ, &own, &other, totals)
                                              : pair_force(constants, tables, LOOP_LJ, &own, &other, totals);
    for (int t = TOTAL_PAIR_ENERGY; t <= TOTAL_ENERGY_SHIFT; t++)
        sums->totals[t] += weight / 2 * lanes_first(totals[t]);
    return weight * lanes_first(pair.force_over_r);
}

// The mesh has counted erf(alpha r) / r for this pair in full.
POINTWISE FastReal weighted_charges(const Screening *screening, FastReal product, FastReal r2, FastReal weight,
                                    BondedSums *sums) {
    const FastReal r = FAST_MATH(sqrt)(r2), z = screening->splitting * r, inverse_r = 1 / r;
    const FastReal smooth = FAST_MATH(erf)(z) * inverse_r;
    const FastReal smooth_force = smooth - (FastReal)M_2_SQRTPI * screening->splitting * FAST_MATH(exp)(-z * z);
    const FastReal screened = r2 < screening->cutoff_squared ? weight * product : 0, excluded = (1 - weight) * product;
    sums->totals[TOTAL_SCREENED_ENERGY] += screened / 2 * (inverse_r - smooth);
    sums->totals[TOTAL_SCREENED_SHIFT] += screened / 2 * screening->shift;
    sums->totals[TOTAL_EXCLUDED_ENERGY] -= excluded / 2 * smooth;
    return (screened * (inverse_r - smooth_force) - excluded * smooth_force) * inverse_r * inverse_r;
}

POINTWISE FastReal of_bonds_apart(const FastReal weights[3], uint32_t index) {
    return index == 0 ? weights[0] : index == 1 ? weights[1] : weights[2];
}

POINTWISE void add_special_pair(const MdConstants *constants, const MdTables *tables, const Arm *arm, uint32_t own_kind,
                                const BondedEntry *entry, BondedSums *sums) {
    const uint32_t other_kind = tables->kinds[entry->others[0]];
    const FastReal weight = of_bonds_apart(constants->pair_weight, entry->type);
    FastReal force_over_r = weight != 0 ? weighted_pair(constants, tables, arm, own_kind, other_kind, weight, sums) : 0;
    if (constants->screening.is_on) {
        const FastReal product = tables->charges[own_kind >> TYPE_BITS] * tables->charges[other_kind >> TYPE_BITS];
        force_over_r += weighted_charges(&constants->screening, product, arm->squared,
                                         of_bonds_apart(constants->coulomb_weight, entry->type), sums);
    }
    add_central_force(arm, force_over_r, sums);
}
