#pragma once

#include "kernels/md/terms/chain.h"
#include "kernels/md/terms/restraint.h"

POINTWISE ChainForces restraint_forces(const Chain *chain) {
    const FastReal *parameters = chain->parameters, *offset = parameters + RESTRAINT_OFFSET, *e = chain->edges;
    FastReal offset_fraction[3], fraction[3];
    offset_fraction[2] = offset[2] / e[BOX_LZ];
    offset_fraction[1] = (offset[1] - e[BOX_YZ] * offset_fraction[2]) / e[BOX_LY];
    offset_fraction[0] = (offset[0] - e[BOX_XY] * offset_fraction[1] - e[BOX_XZ] * offset_fraction[2]) / e[BOX_LX];
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t centre = (uint64_t)(uint32_t)(parameters[RESTRAINT_CENTRE + axis] * (FastReal)0x1p32) << 32;
        fraction[axis] = signed_fraction(chain->first_position[axis] - centre) - offset_fraction[axis];
        fraction[axis] -= FAST_MATH(rint)(fraction[axis]); // a long molecule's offsets may pass half the box
    }
    const FastReal away[3] = TRIANGLE_TIMES(e, fraction);
    ChainForces result = {0, {{0}}, {0}};
    for (int axis = 0; axis < 3; axis++) {
        const FastReal pull = parameters[RESTRAINT_K + axis] * away[axis];
        result.energy += pull * away[axis];
        result.forces[0][axis] = -2 * pull;
        result.lever[axis] = away[axis] + offset[axis];
    }
    return result;
}
