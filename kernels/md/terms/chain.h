// What the pointwise function of a bonded term works with. It is called once for each interaction, as
//
//     POINTWISE ChainForces name_forces(const Chain *chain);
//
// The virial follows from the forces, so a term need not know of it.
#pragma once

#include "kernels/md/atom.h"

// The atoms of one interaction.
typedef struct {
    FastReal arms[MAX_BONDED_ATOMS - 1][3]; // arm k leads from atom k to the nearest image of atom k + 1
    const FastReal *parameters;             // those of its type, unless packing.c gives the term others
    int style;

    // For a term that ties an atom to the box.
    uint64_t first_position[3];
    const FastReal *edges;
} Chain;

typedef struct {
    FastReal energy, forces[MAX_BONDED_ATOMS][3];
    FastReal lever[3]; // if the forces do not sum to zero: to the first atom from the point that takes the rest
} ChainForces;

POINTWISE FastReal dot_product(const FastReal a[3], const FastReal b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

POINTWISE void cross_product(const FastReal a[3], const FastReal b[3], FastReal product[3]) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

// A difference of positions as a fraction of an edge, within a half of zero.
POINTWISE FastReal signed_fraction(uint64_t difference) {
#if FAST_REAL_BITS == 32 && defined(__CUDA_ARCH__)
    // Most GPUs convert 64-bit integers only at the rate of their doubles.
    return 0x1p-32F * (float)(int32_t)(difference >> 32) + 0x1p-64F * (float)(uint32_t)difference;
#else
    return (FastReal)0x1p-64 * (FastReal)(int64_t)difference;
#endif
}

// For a term of the distance between two atoms. A positive `force_over_r` parts them.
POINTWISE ChainForces central_forces(const Chain *chain, FastReal energy, FastReal force_over_r) {
    ChainForces result = {energy, {{0}}, {0}};
    for (int axis = 0; axis < 3; axis++) {
        result.forces[1][axis] = force_over_r * chain->arms[0][axis];
        result.forces[0][axis] = -result.forces[1][axis];
    }
    return result;
}

// E = k (r - r0)^2
POINTWISE ChainForces spring_forces(const Chain *chain, FastReal k, FastReal r0) {
    const FastReal r = FAST_MATH(sqrt)(dot_product(chain->arms[0], chain->arms[0])), stretch = r - r0;
    return central_forces(chain, k * stretch * stretch, r > 0 ? -2 * k * stretch / r : 0);
}
