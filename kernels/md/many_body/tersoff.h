// Tersoff's bond-order potential, Phys. Rev. B 39, 5566 (1989), with LAMMPS's parameters:
//
//   U_i  = 1/2 sum_j fc(r_ij) [A exp(-lambda1 r_ij) - b_ij B exp(-lambda2 r_ij)]
//   b_ij = [1 + (beta zeta_ij)^n]^(-1 / 2n)
//   zeta_ij = sum_k fc(r_ik) g(theta_jik) exp[(lambda3 (r_ij - r_ik))^m]
#pragma once

#include "kernels/md/many_body/triplet.h"

POINTWISE CurvePoint tersoff_cutoff(const Lanes third[4], Lanes r) {
    const Lanes cutoff = third[0], per_width = third[1];
    return taper((cutoff - r) * per_width, per_width);
}

POINTWISE void tersoff_prepare(const Star *star, Bond *bond) {
    Lanes third[4];
    triplet_row(star, ROW_THIRD, bond->kind, bond->kind, third);
    const CurvePoint cut = tersoff_cutoff(third, bond->r);
    bond->factor = cut.value, bond->factor_slope = cut.slope;
}

// What `third` adds to the zeta of `bond`, and the derivatives of that, all times `weight`. This form of g loses no
// digits where c is far larger than d.
POINTWISE Triplet zeta_term(const Star *star, const Bond *bond, const Bond *third, Lanes cosine, Lanes weight) {
    Lanes angle[4], own[4];
    triplet_row(star, ROW_ANGLE, bond->kind, third->kind, angle);
    triplet_row(star, ROW_THIRD, bond->kind, third->kind, own);
    const Lanes gamma = angle[0], depth = angle[1], d2 = angle[2], h = cosine - angle[3];
    const Lanes inverse = lanes_reciprocal(d2 + h * h), ratio = depth * h * inverse;
    const Lanes g = gamma + ratio * h, g_slope = 2 * d2 * inverse * ratio;
    CurvePoint cut = {third->factor, third->factor_slope};
    if (!star->has_one_type) cut = tersoff_cutoff(own, third->r);
    Lanes exponent_slope = lanes_of(0);
    if (star->terms->has_exponentials) {
        const Lanes lambda3 = own[2], m = own[3], x = lambda3 * (bond->r - third->r);
        const Lanes lower_power = lanes_select(lanes_less(lanes_of(2), m), x * x, lanes_of(1));
        weight *= lanes_exp(lanes_min(lower_power * x, lanes_of((FastReal)TERSOFF_LARGEST_EXPONENT)));
        exponent_slope = m * lambda3 * lower_power;
    }
    const Lanes value = weight * cut.value * g, by_first = value * exponent_slope;
    const Triplet term = {value, weight * cut.value * g_slope, by_first, weight * cut.slope * g - by_first};
    return term;
}

// The bond order and its slope by zeta. With t = log (beta zeta)^n, no power is formed that could overflow.
POINTWISE CurvePoint bond_order(const Lanes row[4], Lanes zeta) {
    const Lanes beta = row[0], n = row[1], exponent = row[2];
    const LaneMask has_thirds = lanes_less(lanes_of((FastReal)(FAST_REAL_BITS == 64 ? 1e-290 : 1e-34)), beta * zeta);
    const Lanes t = n * lanes_log(lanes_select(has_thirds, beta * zeta, lanes_of(1)));
    const Lanes lesser = lanes_exp(lanes_min(t, -t));
    const Lanes order = lanes_exp(exponent * (positive_part(t) + lanes_log(1 + lesser)));
    const Lanes slope = (FastReal)-0.5 * order * lanes_select(lanes_less(t, lanes_of(0)), lesser, lanes_of(1)) *
                        lanes_reciprocal(lanes_select(has_thirds, (1 + lesser) * zeta, lanes_of(1)));
    const CurvePoint point = {lanes_select(has_thirds, order, lanes_of(1)), lanes_where(has_thirds, slope)};
    return point;
}

POINTWISE void tersoff_weigh(const Star *star, int j) {
    Bond *bond = &star->bonds[j];
    Lanes zeta = lanes_of(0), pair[4], row[4];
    NOT_UNROLLED for (int n = 1; n < star->count; n++) {
        const Bond *third = &star->bonds[n <= j ? n - 1 : n];
        zeta += zeta_term(star, bond, third, dot_product(bond->unit, third->unit), lanes_of(1)).energy;
    }
    triplet_row(star, ROW_PAIR, bond->kind, bond->kind, pair);
    triplet_row(star, ROW_BOND, bond->kind, bond->kind, row);
    const CurvePoint order = bond_order(row, zeta);
    const Lanes lambda1 = pair[1], lambda2 = pair[3];
    const Lanes repulsion = pair[0] * lanes_exp(-lambda1 * bond->r),
                attraction = pair[2] * lanes_exp(-lambda2 * bond->r);
    const Lanes uncut = repulsion - order.value * attraction;
    bond->energy = bond->factor * uncut;
    bond->slope =
        bond->factor_slope * uncut + bond->factor * (lambda2 * order.value * attraction - lambda1 * repulsion);
    bond->weight = -bond->factor * attraction * order.slope;
}

POINTWISE Triplet tersoff_triplet(const Star *star, const Bond *first, const Bond *second, Lanes cosine) {
    const Triplet a = zeta_term(star, first, second, cosine, first->weight),
                  b = zeta_term(star, second, first, cosine, second->weight);
    const Triplet both = {lanes_of(0), a.by_cosine + b.by_cosine, a.by_first + b.by_second, a.by_second + b.by_first};
    return both;
}
