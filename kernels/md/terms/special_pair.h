// Special pairs: those that are excluded or weighted. They are left off the neighbour lists, and get any pair and
// Coulomb forces here. Include a back end's lanes.h first.
#pragma once

#include "kernels/md/terms/chain.h"
#include "kernels/md/terms/pair.h"

// The pair potential alone, since the centre has no charge. Returns the force over r.
POINTWISE FastReal weighted_pair(const MdConstants *constants, const MdTables *tables, FastReal r2,
                                 const uint32_t kinds[2], FastReal weight, FastReal *totals) {
    const Centre own = {kinds[0] & TYPE_MASK, 0, 0};
    const Lanes zero = lanes_of(0);
    const Separation apart = {{zero, zero, zero}, lanes_of(r2)};
    const Neighbours other = neighbours_at(LOOP_CURVES, apart, lanes_of_word(kinds[1]));
    Lanes parts[PAIR_TOTAL_COUNT];
    for (int t = 0; t < PAIR_TOTAL_COUNT; t++) parts[t] = zero;
    const PairForce pair =
        constants->loop == LOOP_CURVES        ? pair_force(constants, tables, LOOP_CURVES, &own, &other, parts)
        : constants->loop == LOOP_SWITCHED_LJ ? pair_force(constants, tables, LOOP_SWITCHED_LJ, &own, &other, parts)
                                              : pair_force(constants, tables, LOOP_LJ, &own, &other, parts);
    if (totals) {
        totals[TOTAL_PAIR_ENERGY] += weight * lanes_first(parts[TOTAL_PAIR_ENERGY]);
        totals[TOTAL_ENERGY_SHIFT] += weight * lanes_first(parts[TOTAL_ENERGY_SHIFT]);
    }
    return weight * lanes_first(pair.force_over_r);
}

// erf(alpha r) / r, which the mesh counts for every pair, and its force over r.
typedef struct {
    FastReal energy, force_over_r;
} SmearedPair;

// Most special pairs have alpha r < 1. There the two parts of the force cancel, and Taylor's series is both cheaper and
// more exact.
POINTWISE SmearedPair smeared_pair(FastReal alpha, FastReal r2) {
    enum { TAYLOR_TERMS = FAST_REAL_BITS == 64 ? 19 : 11 };
    const FastReal z2 = alpha * alpha * r2, at_zero = (FastReal)M_2_SQRTPI * alpha;
    SmearedPair pair = {0, 0};
    if (z2 < 1) {
        UNROLLED for (int n = TAYLOR_TERMS - 1; n >= 0; n--) {
            const FastReal factor = z2 * (-1 / (FastReal)(n + 1));
            pair.energy = 1 / (FastReal)(2 * n + 1) + factor * pair.energy;
            pair.force_over_r = 1 / (FastReal)(2 * n + 3) + factor * pair.force_over_r;
        }
        pair.energy *= at_zero;
        pair.force_over_r *= 2 * alpha * alpha * at_zero;
    } else {
        const FastReal per_r2 = 1 / r2, per_r = FAST_MATH(sqrt)(per_r2);
        pair.energy = FAST_MATH(erf)(alpha * r2 * per_r) * per_r;
        pair.force_over_r = (pair.energy - at_zero * FAST_MATH(exp)(-z2)) * per_r2;
    }
    return pair;
}

// Returns the force over r.
POINTWISE FastReal weighted_charges(const Screening *screening, FastReal product, FastReal r2, FastReal weight,
                                    FastReal *totals) {
    const SmearedPair smeared = smeared_pair(screening->splitting, r2);
    const FastReal excluded = (1 - weight) * product;
    if (totals) totals[TOTAL_EXCLUDED_ENERGY] -= excluded * smeared.energy;
    if (weight == 0 || r2 >= screening->cutoff_squared) return -excluded * smeared.force_over_r;
    const FastReal per_r = 1 / FAST_MATH(sqrt)(r2), screened = weight * product;
    if (totals) {
        totals[TOTAL_SCREENED_ENERGY] += screened * (per_r - smeared.energy);
        totals[TOTAL_SCREENED_SHIFT] += screened * screening->shift;
    }
    return screened * per_r * per_r * per_r - product * smeared.force_over_r;
}

// Without an index that varies, the constants can stay out of a GPU's local memory.
POINTWISE FastReal of_bonds_apart(const FastReal weights[3], uint32_t bonds_apart) {
    return bonds_apart == 1 ? weights[0] : bonds_apart == 2 ? weights[1] : weights[2];
}

// A special pair has several energies, so they go straight to `totals`, unless that is NULL.
POINTWISE ChainForces special_pair_forces(const MdConstants *constants, const MdTables *tables, const Chain *chain,
                                          const uint32_t atoms[2], uint32_t bonds_apart, FastReal *totals) {
    const uint32_t kinds[2] = {tables->kinds[atoms[0]], tables->kinds[atoms[1]]};
    const FastReal r2 = dot_product(chain->arms[0], chain->arms[0]);
    const FastReal weight = of_bonds_apart(constants->pair_weight, bonds_apart);
    FastReal force_over_r = weight != 0 ? weighted_pair(constants, tables, r2, kinds, weight, totals) : 0;
    if (constants->screening.is_on) {
        const FastReal product = tables->charges[kinds[0] >> TYPE_BITS] * tables->charges[kinds[1] >> TYPE_BITS];
        force_over_r += weighted_charges(&constants->screening, product, r2,
                                         of_bonds_apart(constants->coulomb_weight, bonds_apart), totals);
    }
    return central_forces(chain, 0, force_over_r);
}
