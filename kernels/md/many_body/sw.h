// Stillinger and Weber's potential, Phys. Rev. B 31, 5262 (1985):
//
//   U_i  = 1/2 sum_j A epsilon [B (sigma / r_ij)^p - (sigma / r_ij)^q] exp(sigma / (r_ij - a sigma))
//          + sum_(j < k) lambda epsilon (cos theta_jik - cos theta0)^2 u(r_ij) u(r_ik)
//   u(r) = exp(gamma sigma / (r - a sigma))
#pragma once

#include "kernels/md/many_body/triplet.h"

POINTWISE void sw_prepare(const Star *star, Bond *bond) {
    Lanes pair[4], row[4];
    triplet_row(star, ROW_PAIR, bond->kind, bond->kind, pair);
    triplet_row(star, ROW_BOND, bond->kind, bond->kind, row);
    const Lanes p = pair[2], q = pair[3], sigma = row[0], cutoff = row[1], gamma_sigma = row[2];
    const LaneMask is_inside = lanes_less(bond->r, cutoff);
    const Lanes inverse_gap = lanes_reciprocal(lanes_select(is_inside, bond->r - cutoff, lanes_of(-1)));
    const Lanes ratio = lanes_select(is_inside, sigma * bond->inverse_r, lanes_of(1));
    Lanes repulsion = pair[0], attraction = pair[1];
    if (star->terms->has_exponentials) {
        const Lanes logarithm = lanes_log(ratio);
        repulsion *= lanes_exp(p * logarithm), attraction *= lanes_exp(q * logarithm);
    } else {
        repulsion *= (ratio * ratio) * (ratio * ratio);
    }
    const Lanes decay = lanes_where(is_inside, lanes_exp(sigma * inverse_gap));
    bond->energy = (repulsion - attraction) * decay;
    bond->slope =
        (q * attraction - p * repulsion) * bond->inverse_r * decay - bond->energy * sigma * inverse_gap * inverse_gap;
    bond->factor = lanes_where(is_inside, lanes_exp(gamma_sigma * inverse_gap));
    bond->factor_slope = -bond->factor * gamma_sigma * inverse_gap * inverse_gap;
}

POINTWISE Triplet sw_triplet(const Star *star, const Bond *first, const Bond *second, Lanes cosine) {
    Lanes angle[4];
    triplet_row(star, ROW_ANGLE, first->kind, second->kind, angle);
    const Lanes h = cosine - angle[1], stiff_h = angle[0] * h, bend = stiff_h * h;
    const Lanes both = first->factor * second->factor;
    const Triplet term = {bend * both, 2 * stiff_h * both, bend * first->factor_slope * second->factor,
                          bend * first->factor * second->factor_slope};
    return term;
}
