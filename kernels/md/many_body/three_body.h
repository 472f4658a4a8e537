// The passes over a centre's bonds for Tersoff and Stillinger-Weber: prepare, weigh, and then the force. Each pass
// writes only to its own bond, and reads what the pass before it left in the others. So GPU threads can take a bond
// each, and need no sums across them. On a CPU each lane is a centre of its own; one with fewer bonds than the rest
// has bonds of no length, which count for nothing.
#pragma once

#include "kernels/md/many_body/sw.h"
#include "kernels/md/many_body/tersoff.h"

POINTWISE LaneMask is_bonded(const Star *star, WordLanes kind, Lanes r2) {
    Lanes row[4];
    triplet_row(star, ROW_BOND, kind, kind, row);
    return lanes_between_zero_and(row[3], r2);
}

// `cutoff` is the model's.
POINTWISE void prepare_bond(const Star *star, FastReal cutoff, Bond *bond) {
    const Lanes r2 = dot_product(bond->unit, bond->unit);
    const LaneMask exists = lanes_less(lanes_of(0), r2);
    bond->inverse_r = lanes_where(exists, lanes_inverse_root(lanes_select(exists, r2, lanes_of(1))));
    bond->r = lanes_select(exists, r2 * bond->inverse_r, lanes_of(cutoff));
    UNROLLED for (int axis = 0; axis < 3; axis++) bond->unit[axis] *= bond->inverse_r;
    if (star->kind == MANY_BODY_TERSOFF) {
        tersoff_prepare(star, bond);
    } else {
        sw_prepare(star, bond);
    }
}

POINTWISE void weigh_bond(const Star *star, int j) {
    if (star->kind == MANY_BODY_TERSOFF) tersoff_weigh(star, j);
}

// A third of a triplet's virial. Turning the bonds leaves its energy as it is, so only their stretching and the change
// of their angle count.
POINTWISE void give_third(const Bond *first, const Bond *second, Lanes cosine, const Triplet *term, BondForce *force) {
    const Lanes along_first = term->by_first * first->r - term->by_cosine * cosine,
                along_second = term->by_second * second->r - term->by_cosine * cosine;
    force->given_energy += term->energy * (FastReal)(1.0 / 3);
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) {
        force->given_virial[k] -= (along_first * symmetric_product(first->unit, first->unit, k) +
                                   along_second * symmetric_product(second->unit, second->unit, k) +
                                   2 * term->by_cosine * symmetric_product(first->unit, second->unit, k)) *
                                  (FastReal)(1.0 / 3);
    }
}

POINTWISE BondForce force_of_bond(const Star *star, int j, bool wants_shares) {
    const Bond bond = star->bonds[j];
    BondForce force;
    force.energy = bond.energy;
    force.given_energy = bond.energy * (FastReal)0.5;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) force.given_virial[k] =
        (FastReal)-0.5 * bond.slope * bond.r * symmetric_product(bond.unit, bond.unit, k);
    Lanes along = bond.slope, turning[3] = {lanes_of(0), lanes_of(0), lanes_of(0)};
    NOT_UNROLLED for (int n = 1; n < star->count; n++) {
        const Bond *other = &star->bonds[n <= j ? n - 1 : n];
        const Lanes cosine = dot_product(bond.unit, other->unit);
        const Triplet term = star->kind == MANY_BODY_TERSOFF ? tersoff_triplet(star, &bond, other, cosine)
                                                             : sw_triplet(star, &bond, other, cosine);
        if (star->kind == MANY_BODY_SW) force.energy += term.energy * (FastReal)0.5; // both bonds meet it
        along += term.by_first;
        UNROLLED for (int axis = 0; axis < 3; axis++) turning[axis] += term.by_cosine * other->unit[axis];
        if (wants_shares) give_third(&bond, other, cosine, &term, &force);
    }
    along -= dot_product(turning, bond.unit) * bond.inverse_r;
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        force.apart[axis] = bond.unit[axis] * bond.r;
        force.gradient[axis] = along * bond.unit[axis] + turning[axis] * bond.inverse_r;
    }
    return force;
}
