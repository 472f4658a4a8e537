// The constraints of one cluster, solved exactly by pulls along its sides: RATTLE (Andersen, J. Comput. Phys. 52, 24),
// with Newton's method for the positions.
//
// Everything here is a separation within the cluster or a change in one step, never a coordinate. So single precision
// holds a bond to about 1e-7 of its length, in a box of any size.
#pragma once

#include "kernels/md/tables.h"
#include <math.h>

// What moves as one. Pass it as a constant, so that the loops over atoms and sides unroll.
typedef enum {
    LONE_ATOM,
    WATER, // an oxygen and two hydrogens, with three sides or none, and perhaps a virtual site
    STAR,  // an atom and up to four hydrogens; the places of those that it lacks hold zeros
} BodyForm;

POINTWISE int atoms_in(BodyForm form) { return form == LONE_ATOM ? 1 : form == WATER ? 3 : MAX_CLUSTER_ATOMS; }
POINTWISE int sides_in(BodyForm form) { return form == LONE_ATOM ? 0 : form == WATER ? 3 : MAX_CLUSTER_SIDES; }

// A side leads from its tail to its head. All start at the first atom, but for a water's third.
POINTWISE int tail_of(BodyForm form, int side) { return form == WATER && side == 2 ? 1 : 0; }
POINTWISE int head_of(BodyForm form, int side) { return form == WATER && side == 2 ? 2 : side + 1; }

#define FOR_EACH_ATOM(k, form) UNROLLED for (int k = 0; (k) < atoms_in(form); (k)++)
#define FOR_EACH_SIDE(c, form) UNROLLED for (int c = 0; (c) < sides_in(form); (c)++)
#define FOR_EACH_AXIS UNROLLED for (int axis = 0; axis < 3; axis++)

typedef FastReal AtomVectors[MAX_CLUSTER_ATOMS][3];
typedef FastReal SideVectors[MAX_CLUSTER_SIDES][3];

typedef struct {
    int count;
    FastReal mobility[MAX_CLUSTER_ATOMS]; // 1 / inertia
    FastReal length_squared[MAX_CLUSTER_SIDES];
    SideVectors sides; // at the start of the step
} Constraints;

enum { MAX_NEWTON_STEPS = 24 };

// A Newton step that starts with the squared lengths this nearly right ends with an error far below rounding. That
// error always has one sign, so a looser bound would make the energy drift.
#define NEWTON_TOLERANCE ((FastReal)(FAST_REAL_BITS == 64 ? 1e-9 : 2e-5))

POINTWISE FastReal dot(const FastReal a[3], const FastReal b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// A GPU's own is within a unit in the last place, and several times shorter than a division.
POINTWISE FastReal reciprocal(FastReal x) {
#if defined(__CUDACC__) && FAST_REAL_BITS == 32
    return __fdividef(1, x);
#else
    return 1 / x;
#endif
}

// Rounded without a bias, which a product with the reciprocal would have. A GPU's own division is slow for x = 0.
POINTWISE FastReal quotient(FastReal x, FastReal y) {
#if defined(__CUDACC__) && FAST_REAL_BITS == 32
    const float first = x * reciprocal(y);
    return fmaf(fmaf(-first, y, x), reciprocal(y), first);
#else
    return x / y;
#endif
}

POINTWISE void find_sides(BodyForm form, AtomVectors vectors, SideVectors sides) {
    FOR_EACH_SIDE(c, form)
        FOR_EACH_AXIS sides[c][axis] = vectors[head_of(form, c)][axis] - vectors[tail_of(form, c)][axis];
}

// How far atom k moves under a unit pull along side d, in lengths of that side.
POINTWISE FastReal yield_of(const Constraints *held, BodyForm form, int k, int d) {
    return k == head_of(form, d) ? held->mobility[k] : k == tail_of(form, d) ? -held->mobility[k] : 0;
}

// Adds to `vectors` the effect of the pulls that lower the product of each side of `vectors` with its `gradient` by
// its `excess`. The matrix is nearly positive definite, so the elimination needs no pivots.
POINTWISE void pull_along_sides(const Constraints *held, BodyForm form, SideVectors gradient,
                                FastReal excess[MAX_CLUSTER_SIDES], AtomVectors vectors) {
    FastReal matrix[MAX_CLUSTER_SIDES][MAX_CLUSTER_SIDES], per_diagonal[MAX_CLUSTER_SIDES];
    FOR_EACH_SIDE(c, form) {
        FOR_EACH_SIDE(d, form)
            matrix[c][d] = (yield_of(held, form, head_of(form, c), d) - yield_of(held, form, tail_of(form, c), d)) *
                           dot(gradient[c], held->sides[d]);
        if (form == STAR && c >= held->count) matrix[c][c] = 1;
    }
    FOR_EACH_SIDE(c, form) {
        per_diagonal[c] = reciprocal(matrix[c][c]);
        UNROLLED for (int row = c + 1; row < sides_in(form); row++) {
            const FastReal factor = matrix[row][c] * per_diagonal[c];
            UNROLLED for (int d = c + 1; d < sides_in(form); d++) matrix[row][d] -= factor * matrix[c][d];
            excess[row] -= factor * excess[c];
        }
    }
    UNROLLED for (int c = sides_in(form) - 1; c >= 0; c--) {
        const FastReal pull = excess[c] * per_diagonal[c];
        const int head = head_of(form, c), tail = tail_of(form, c);
        UNROLLED for (int row = 0; row < c; row++) excess[row] -= matrix[row][c] * pull;
        FOR_EACH_AXIS {
            vectors[head][axis] -= held->mobility[head] * pull * held->sides[c][axis];
            vectors[tail][axis] += held->mobility[tail] * pull * held->sides[c][axis];
        }
    }
}

// Adds to `change` what stops those velocities or accelerations from stretching a side.
POINTWISE void project_rates(Constraints *held, BodyForm form, AtomVectors rates, AtomVectors change) {
    if (form == LONE_ATOM || held->count == 0) return;
    SideVectors stretching;
    FastReal excess[MAX_CLUSTER_SIDES];
    find_sides(form, rates, stretching);
    FOR_EACH_SIDE(c, form) excess[c] = dot(stretching[c], held->sides[c]);
    pull_along_sides(held, form, held->sides, excess, change);
}

// Finds the `correction`, by pulls along the old sides, after which `move` leaves every side with its length. It is
// zero on entry. Returns false if there is none, because the cluster has turned too far in one step.
POINTWISE bool correct_move(const Constraints *held, BodyForm form, AtomVectors move, AtomVectors correction) {
    if (form == LONE_ATOM || held->count == 0) return true;
    SideVectors moved, corrected;
    FastReal first_excess[MAX_CLUSTER_SIDES], excess[MAX_CLUSTER_SIDES];
    find_sides(form, move, moved);
    FOR_EACH_SIDE(c, form) {
        const FastReal *side = held->sides[c];
        first_excess[c] =
            (dot(side, side) - held->length_squared[c] + dot(moved[c], moved[c])) / 2 + dot(side, moved[c]);
        excess[c] = first_excess[c];
        FOR_EACH_AXIS corrected[c][axis] = moved[c][axis] += side[axis];
    }
    for (int iteration = 0; iteration < MAX_NEWTON_STEPS; iteration++) {
        bool is_last = true;
        FOR_EACH_SIDE(c, form) {
            if (form == STAR && c >= held->count) excess[c] = 0;
            is_last &= FAST_MATH(fabs)(excess[c]) <= NEWTON_TOLERANCE * held->length_squared[c];
        }
        pull_along_sides(held, form, corrected, excess, correction);
        if (is_last) return true;
        find_sides(form, correction, corrected);
        FOR_EACH_SIDE(c, form) {
            excess[c] = first_excess[c] + dot(moved[c], corrected[c]) + dot(corrected[c], corrected[c]) / 2;
            FOR_EACH_AXIS corrected[c][axis] += moved[c][axis];
        }
    }
    return false;
}
