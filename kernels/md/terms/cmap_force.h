#pragma once

#include "kernels/md/terms/packing.h"
#include "kernels/md/terms/torsion.h"

// Returns the patch that the angle lies in, and gives the place within it, from 0 to 1.
POINTWISE int cmap_patch(const Torsion *torsion, FastReal size, FastReal *place) {
    const FastReal from_start = (torsion_angle(torsion) * (FastReal)(1 / (2 * M_PI)) + (FastReal)0.5) * size;
    const int patch = !(from_start > 0) ? 0 : from_start < size ? (int)from_start : (int)size - 1;
    *place = from_start - (FastReal)patch;
    return patch;
}

POINTWISE ChainForces cmap_forces(const Chain *chain) {
    const FastReal size = chain->parameters[PACKED_CMAP_SIZE];
    const Torsion phi = torsion_of(chain->arms), psi = torsion_of(chain->arms + 1);
    FastReal t = 0, u = 0, by_t = 0, by_u = 0;
    const int patch = cmap_patch(&phi, size, &t) * (int)size + cmap_patch(&psi, size, &u);
    ChainForces result = {0, {{0}}, {0}};
    UNROLLED for (int power = 3; power >= 0; power--) {
        const FastReal *c = chain->parameters + (PACKED_CMAP_PATCHES + PATCH_SIZE * patch + 4 * power);
        by_t = by_t * t + result.energy;
        result.energy = result.energy * t + (c[0] + u * (c[1] + u * (c[2] + u * c[3])));
        by_u = by_u * t + (c[1] + u * (2 * c[2] + 3 * u * c[3]));
    }
    const FastReal per_angle = size * (FastReal)(1 / (2 * M_PI));
    add_torsion_forces(&phi, by_t * per_angle, result.forces);
    add_torsion_forces(&psi, by_u * per_angle, result.forces + 1);
    return result;
}
