// What the CPU needs to turn random words into normal numbers.
#pragma once

#include "kernels/grid/lane_math.h"

#ifndef __CUDACC__

enum { SINE_TERMS = FAST_REAL_BITS == 32 ? 5 : 9 };

// For words below 2^32.
POINTWISE Lanes real_of(Words words) {
#if FAST_REAL_BITS == 32
    return __builtin_convertvector(words, Lanes);
#else
    return (Lanes)(words | (Words)all_lanes(WHOLE_NUMBERS)) - WHOLE_NUMBERS;
#endif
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
