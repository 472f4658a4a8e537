#pragma once

#include "kernels/md/terms/bond.h"
#include "kernels/md/terms/chain.h"

// A FENE bond at or past its limit gives NaN, which stops the run.
POINTWISE ChainForces bond_forces(const Chain *chain) {
    const FastReal k = chain->parameters[BOND_K], r0 = chain->parameters[BOND_R0];
    if (chain->style == BOND_HARMONIC) return spring_forces(chain, k, r0);
    const FastReal epsilon = chain->parameters[BOND_EPSILON], sigma = chain->parameters[BOND_SIGMA];
    const FastReal r2 = dot_product(chain->arms[0], chain->arms[0]);
    const FastReal limit = r0 * r0, used = r2 < limit ? r2 / limit : (FastReal)NAN;
    const FastReal s2 = sigma * sigma / r2, s6 = s2 * s2 * s2;
    FastReal energy = -k * limit / 2 * FAST_MATH(log1p)(-used), force_over_r = -k / (1 - used);
    if (s6 > (FastReal)0.5) {
        energy += epsilon * (2 * s6 - 1) * (2 * s6 - 1);
        force_over_r += 24 * epsilon * s6 * (2 * s6 - 1) / r2;
    }
    return central_forces(chain, energy, force_over_r);
}
