#pragma once

#include "kernels/md/terms/chain.h"
#include "kernels/md/terms/lj14.h"

POINTWISE ChainForces lj14_forces(const Chain *chain) {
    const FastReal per_r2 = 1 / dot_product(chain->arms[0], chain->arms[0]), per_r6 = per_r2 * per_r2 * per_r2;
    const FastReal repulsion = chain->parameters[LJ14_A] * per_r6 * per_r6;
    const FastReal attraction = chain->parameters[LJ14_B] * per_r6;
    return central_forces(chain, repulsion - attraction, (12 * repulsion - 6 * attraction) * per_r2);
}
