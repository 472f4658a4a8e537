#pragma once

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/chain.h"

// A straight angle has no direction to bend in. LAMMPS has the same floor.
#define LEAST_SINE ((FastReal)0.001)

POINTWISE ChainForces angle_forces(const Chain *chain) {
    const FastReal a[3] = {-chain->arms[0][0], -chain->arms[0][1], -chain->arms[0][2]};
    const FastReal *b = chain->arms[1]; // both lead from the vertex
    FastReal normal[3];
    cross_product(a, b, normal);
    const FastReal per_a2 = 1 / dot_product(a, a), per_b2 = 1 / dot_product(b, b);
    const FastReal per_lengths = FAST_MATH(sqrt)(per_a2 * per_b2);
    const FastReal cosine = dot_product(a, b) * per_lengths;
    const FastReal sine = FAST_MATH(sqrt)(dot_product(normal, normal)) * per_lengths;
    const FastReal k = chain->parameters[ANGLE_K];
    const FastReal bend = FAST_MATH(atan2)(sine, cosine) - chain->parameters[ANGLE_THETA0];
    const FastReal strength = 2 * k * bend / (sine > LEAST_SINE ? sine : LEAST_SINE);
    ChainForces result = {k * bend * bend, {{0}}, {0}};
    for (int axis = 0; axis < 3; axis++) {
        result.forces[0][axis] = strength * (b[axis] * per_lengths - cosine * per_a2 * a[axis]);
        result.forces[2][axis] = strength * (a[axis] * per_lengths - cosine * per_b2 * b[axis]);
        result.forces[ANGLE_VERTEX][axis] = -result.forces[0][axis] - result.forces[2][axis];
    }
    return result;
}
