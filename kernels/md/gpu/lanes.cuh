// The GPU's Lanes: each thread works on one FastReal.
#pragma once

#include "kernels/runtime/precision.h"

using Lanes = FastReal;
using WordLanes = FastWord;
using LaneMask = bool;

POINTWISE Lanes lanes_of(FastReal value) { return value; }
POINTWISE Lanes lanes_sqrt(Lanes x) { return FAST_MATH(sqrt)(x); }
POINTWISE Lanes lanes_where(LaneMask mask, Lanes x) { return mask ? x : 0; }
POINTWISE LaneMask lanes_between_zero_and(Lanes limit, Lanes x) { return x > 0 && x < limit; }

// The reciprocals are good to one unit in the last place. A division would also handle subnormal
// numbers, at the price of a branch in the innermost loop.
#if FAST_REAL_BITS == 64

POINTWISE Lanes lanes_from_bits(WordLanes bits) { return __longlong_as_double(static_cast<long long>(bits)); }

POINTWISE Lanes lanes_reciprocal(Lanes x) {
    double estimate = 0; // 20 bits, which one third-order correction triples
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double residual = fma(-x, estimate, 1.0);
    return fma(estimate, fma(residual, residual, residual), estimate);
}

#else

POINTWISE Lanes lanes_from_signed(WordLanes bits) { return static_cast<float>(static_cast<int32_t>(bits)); }

POINTWISE Lanes lanes_reciprocal(Lanes x) {
    float estimate = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
}

#endif
