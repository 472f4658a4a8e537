// Every form but the two harmonic ones is a Fourier series, and so is their sum over the same four atoms. The engines
// evaluate that sum, by a recurrence that needs no trigonometry.
#pragma once

#include "kernels/md/terms/packing.h"
#include "kernels/md/terms/torsion.h"

POINTWISE ChainForces dihedral_forces(const Chain *chain) {
    const FastReal *parameters = chain->parameters;
    const Torsion torsion = torsion_of(chain->arms);
    const int form = (int)parameters[TORSION_FORM];
    ChainForces result = {0, {{0}}, {0}};
    FastReal slope = 0;
    if (form == TORSION_HARMONIC || form == TORSION_UNSIGNED_HARMONIC) {
        const FastReal phi = torsion_angle(&torsion), phase = parameters[TORSION_PHASE];
        FastReal twist = phi - (form == TORSION_HARMONIC ? phase : FAST_MATH(copysign)(phase, phi));
        if (FAST_MATH(fabs)(twist) > (FastReal)M_PI) twist -= FAST_MATH(copysign)((FastReal)(2 * M_PI), twist);
        result.energy = parameters[TORSION_K] * twist * twist;
        slope = 2 * parameters[TORSION_K] * twist;
    } else {
        const int order = (int)parameters[FOURIER_ORDER];
        FastReal cosine = torsion.cosine, sine = torsion.sine; // of n phi
        result.energy = parameters[FOURIER_CONSTANT];
        for (int n = 1; n <= order; n++) {
            const FastReal a = parameters[fourier_place(n)], b = parameters[fourier_place(n) + 1];
            result.energy += a * cosine + b * sine;
            slope += (FastReal)n * (b * cosine - a * sine);
            const FastReal next_cosine = cosine * torsion.cosine - sine * torsion.sine;
            sine = sine * torsion.cosine + cosine * torsion.sine;
            cosine = next_cosine;
        }
    }
    add_torsion_forces(&torsion, slope, result.forces);
    return result;
}
