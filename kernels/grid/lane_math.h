// Elementary functions of Lanes. The C library has no portable vector forms, so the CPU's are series, which are good to
// a few units in the last place.
#pragma once

#include "kernels/grid/lanes.h"

#ifdef __CUDACC__

typedef bool Condition;

POINTWISE Lanes positive_part(Lanes x) { return FAST_MATH(fmax)(x, Real{0}); }
POINTWISE Lanes one_if_positive(Lanes x) { return x > 0 ? 1 : 0; }
POINTWISE Lanes magnitude(Lanes x) { return FAST_MATH(fabs)(x); }
POINTWISE Lanes square_root(Lanes x) { return FAST_MATH(sqrt)(x); }
POINTWISE Lanes choose(bool condition, Lanes if_true, Lanes if_false) { return condition ? if_true : if_false; }

POINTWISE Lanes natural_log(Lanes x) {
#if FAST_REAL_BITS == 32
    return __logf(x);
#else
    return log(x);
#endif
}

POINTWISE Lanes power_of_two(Lanes x) {
#if FAST_REAL_BITS == 32
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); // exp2f, without its care for subnormal results
    return x;
#else
    return exp2(x);
#endif
}

#else

typedef FastWord Words VECTOR;
typedef __typeof__((Lanes){0} > 0) Condition; // what a comparison gives

#if FAST_REAL_BITS == 32
enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127, EXP_TERMS = 8, LOG_TERMS = 5 };
#else
enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, EXP_TERMS = 14, LOG_TERMS = 10 };
#endif

// The least number whose last place is 1. Adding it moves an integer into the low bits.
#define WHOLE_NUMBERS ((Real)((FastWord)1 << FRACTION_BITS))

static const double factorials[] = {
    1,      1,       2,        6,         24,         120,         720,           5040,           40320,
    362880, 3628800, 39916800, 479001600, 6227020800, 87178291200, 1307674368000, 20922789888000, 355687428096000};

POINTWISE Lanes positive_part(Lanes x) { return (Lanes)((Words)x & (Words)(x > 0)); }
POINTWISE Lanes one_if_positive(Lanes x) { return (Lanes)((Words)all_lanes(1) & (Words)(x > 0)); }
POINTWISE Lanes magnitude(Lanes x) { return (Lanes)((Words)x & ~(Words)all_lanes(-(Real)0)); }

POINTWISE Lanes choose(Condition condition, Lanes if_true, Lanes if_false) {
    return (Lanes)(((Words)if_true & (Words)condition) | ((Words)if_false & ~(Words)condition));
}

POINTWISE Lanes square_root(Lanes x) {
#if VECTOR_BYTES == 64
    return FAST_REAL_BITS == 32 ? (Lanes)_mm512_sqrt_ps((__m512)x) : (Lanes)_mm512_sqrt_pd((__m512d)x);
#elif VECTOR_BYTES == 32
    return FAST_REAL_BITS == 32 ? (Lanes)_mm256_sqrt_ps((__m256)x) : (Lanes)_mm256_sqrt_pd((__m256d)x);
#else
    for (int k = 0; k < LANE_COUNT; k++) x[k] = FAST_MATH(sqrt)(x[k]);
    return x;
#endif
}

// The nearest integer goes into the exponent, and the rest into Taylor's series. Underflow gives 0.
POINTWISE Lanes power_of_two(Lanes x) {
    const Lanes shifted = x + (WHOLE_NUMBERS + EXPONENT_BIAS);
    const Lanes rest = (x - (shifted - (WHOLE_NUMBERS + EXPONENT_BIAS))) * (Real)M_LN2;
    Lanes sum = all_lanes((Real)(1 / factorials[EXP_TERMS - 1]));
    UNROLLED for (int k = EXP_TERMS - 2; k >= 0; k--) sum = sum * rest + (Real)(1 / factorials[k]);
    return (Lanes)((Words)(sum * (Lanes)((Words)shifted << FRACTION_BITS)) & (Words)(x > 1 - EXPONENT_BIAS));
}

// With x = 2^e m and m within a factor of sqrt(2) of 1, ln m = 2 artanh((m - 1) / (m + 1)).
POINTWISE Lanes natural_log(Lanes x) {
    const Words least = (Words)all_lanes((Real)M_SQRT1_2), moved = (Words)x + ((Words)all_lanes(1) - least);
    const Lanes exponent =
        (Lanes)(moved >> FRACTION_BITS | (Words)all_lanes(WHOLE_NUMBERS)) - (WHOLE_NUMBERS + EXPONENT_BIAS);
    const Lanes m = (Lanes)((moved & (((FastWord)1 << FRACTION_BITS) - 1)) + least), s = (m - 1) / (m + 1);
    Lanes sum = all_lanes((Real)2 / (2 * LOG_TERMS - 1));
    UNROLLED for (int k = LOG_TERMS - 2; k >= 0; k--) sum = sum * (s * s) + (Real)2 / (Real)(2 * k + 1);
    return exponent * (Real)M_LN2 + s * sum;
}

#endif

POINTWISE Lanes lesser(Lanes a, Lanes b) { return choose(a < b, a, b); }
POINTWISE Lanes greater(Lanes a, Lanes b) { return choose(a > b, a, b); }
POINTWISE Lanes exponential(Lanes x) { return power_of_two(x * (Real)M_LOG2E); }
