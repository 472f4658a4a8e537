// Elementary functions of Lanes. The C library has no portable vector forms, so the CPU's are series, which are good to
// a few units in the last place.
#pragma once

#include "kernels/grid/lanes.h"

#ifdef __CUDACC__

POINTWISE Lanes positive_part(Lanes x) { return FAST_MATH(fmax)(x, Real{0}); }
POINTWISE Lanes one_if_positive(Lanes x) { return x > 0 ? 1 : 0; }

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

#if FAST_REAL_BITS == 32
enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127, EXP_TERMS = 8, LOG_TERMS = 5, SINE_TERMS = 5 };
#else
enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, EXP_TERMS = 14, LOG_TERMS = 10, SINE_TERMS = 9 };
#endif

// The least number whose last place is 1. Adding it moves an integer into the low bits.
#define WHOLE_NUMBERS ((Real)((FastWord)1 << FRACTION_BITS))

static const double factorials[] = {
    1,      1,       2,        6,         24,         120,         720,           5040,           40320,
    362880, 3628800, 39916800, 479001600, 6227020800, 87178291200, 1307674368000, 20922789888000, 355687428096000};

POINTWISE Lanes positive_part(Lanes x) { return (Lanes)((Words)x & (Words)(x > 0)); }
POINTWISE Lanes one_if_positive(Lanes x) { return (Lanes)((Words)all_lanes(1) & (Words)(x > 0)); }

// For words below 2^32.
POINTWISE Lanes real_of(Words words) {
#if FAST_REAL_BITS == 32
    return __builtin_convertvector(words, Lanes);
#else
    return (Lanes)(words | (Words)all_lanes(WHOLE_NUMBERS)) - WHOLE_NUMBERS;
#endif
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

// Of an angle in units of 2^-32 turns: the series about the nearest quarter turn, then a swap and signs for that turn.
POINTWISE void cosine_and_sine(Words angle, Lanes *cosine, Lanes *sine) {
    const Words moved = angle + (1U << 29), quarter = moved >> 30;
    const Lanes rest = (real_of(moved & ((1U << 30) - 1)) - (Real)0x1p29) * (Real)(M_PI * 0x1p-31),
                square = -rest * rest;
    Lanes c = all_lanes((Real)(1 / factorials[2 * SINE_TERMS - 2])),
          s = all_lanes((Real)(1 / factorials[2 * SINE_TERMS - 1]));
    UNROLLED for (int k = 2 * SINE_TERMS - 4; k >= 0; k -= 2) {
        c = c * square + (Real)(1 / factorials[k]);
        s = s * square + (Real)(1 / factorials[k + 1]);
    }
    s *= rest;
    const Words swap = ((Words)c ^ (Words)s) & -(quarter & 1);
    *cosine = (Lanes)((Words)c ^ swap ^ (quarter + 1) >> 1 << (FAST_REAL_BITS - 1));
    *sine = (Lanes)((Words)s ^ swap ^ quarter >> 1 << (FAST_REAL_BITS - 1));
}

#endif
