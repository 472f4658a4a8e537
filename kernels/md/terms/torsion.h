// The torsion angle of dihedral.h, for the terms that depend on one.
#pragma once

#include "kernels/md/terms/chain.h"
#include "kernels/md/terms/dihedral.h"

typedef struct {
    FastReal cosine, sine;
    FastReal first[3], last[3]; // the angle's gradient by the positions of the end atoms
    FastReal before, after;     // the outer arms along the middle one, in units of its length
} Torsion;

// Of three arms, after Blondel and Karplus, J. Comput. Chem. 17, 1132 (1996). Nothing is divided by sin(phi).
POINTWISE Torsion torsion_of(const FastReal arms[][3]) {
    const FastReal *a = arms[0], *b = arms[1], *c = arms[2];
    FastReal m[3], n[3];
    cross_product(a, b, m);
    cross_product(b, c, n);
    const FastReal b2 = dot_product(b, b), m2 = dot_product(m, m), n2 = dot_product(n, n);
    const FastReal least = (FastReal)(LEAST_TORSION_SINE * LEAST_TORSION_SINE) * b2;
    Torsion torsion = {1, 0, {0}, {0}, 0, 0};
    if (m2 <= least * dot_product(a, a) || n2 <= least * dot_product(c, c)) return torsion;
    const FastReal length = FAST_MATH(sqrt)(b2), per_m2 = 1 / m2, per_n2 = 1 / n2, per_b2 = 1 / b2;
    const FastReal per_normals = FAST_MATH(sqrt)(per_m2 * per_n2);
    torsion.cosine = dot_product(m, n) * per_normals;
    torsion.sine = length * dot_product(a, n) * per_normals;
    for (int axis = 0; axis < 3; axis++) {
        torsion.first[axis] = -length * per_m2 * m[axis];
        torsion.last[axis] = length * per_n2 * n[axis];
    }
    torsion.before = dot_product(a, b) * per_b2;
    torsion.after = dot_product(c, b) * per_b2;
    return torsion;
}

POINTWISE FastReal torsion_angle(const Torsion *torsion) { return FAST_MATH(atan2)(torsion->sine, torsion->cosine); }

// Adds the forces on its four atoms of an energy whose derivative by the angle is `slope`.
POINTWISE void add_torsion_forces(const Torsion *torsion, FastReal slope, FastReal forces[][3]) {
    for (int axis = 0; axis < 3; axis++) {
        const FastReal first = -slope * torsion->first[axis], last = -slope * torsion->last[axis];
        const FastReal passed = torsion->before * first - torsion->after * last;
        forces[0][axis] += first;
        forces[1][axis] -= first + passed;
        forces[2][axis] += passed - last;
        forces[3][axis] += last;
    }
}
