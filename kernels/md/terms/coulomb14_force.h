#pragma once

#include "kernels/md/terms/chain.h"
#include "kernels/md/terms/coulomb14.h"

// The packed product includes Coulomb's constant.
POINTWISE ChainForces coulomb14_forces(const Chain *chain) {
    const FastReal per_r2 = 1 / dot_product(chain->arms[0], chain->arms[0]);
    const FastReal energy = chain->parameters[COULOMB14_PRODUCT] * FAST_MATH(sqrt)(per_r2);
    return central_forces(chain, energy, energy * per_r2);
}
