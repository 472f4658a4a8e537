// What the many-body potentials need of the CPU besides cpu/lanes.h: exponentials, logarithms and teams.
#pragma once

#include "kernels/md/cpu/lanes.h"
#include "kernels/md/many_body/terms.h"

POINTWISE bool lanes_any(LaneMask mask) {
#if VECTOR_BYTES == 64
    return mask != 0;
#elif VECTOR_BYTES == 32
    return !_mm256_testz_si256((__m256i)mask, (__m256i)mask);
#else
    uint64_t halves[2];
    memcpy(halves, &mask, sizeof halves);
    return (halves[0] | halves[1]) != 0;
#endif
}

enum { FRACTION_BITS = FAST_REAL_BITS == 64 ? 52 : 23 };

// Adding this rounds to a whole number, and leaves that in the low bits.
#define ROUNDER ((FastReal)(3 * (UINT64_C(1) << (FRACTION_BITS - 1))))

// Small results are 0, well before a product of two could be subnormal and so slow. Large ones stay finite.
POINTWISE Lanes lanes_exp(Lanes x) {
    const FastReal least = FAST_REAL_BITS == 64 ? -300 : -40, most = FAST_REAL_BITS == 64 ? 700 : 87;
    const LaneMask is_tiny = lanes_less(x, lanes_of(least));
    x = lanes_select(is_tiny, lanes_of(0), lanes_select(lanes_less(lanes_of(most), x), lanes_of(most), x));
    const Lanes shifted = x * (FastReal)M_LOG2E + ROUNDER, twos = shifted - ROUNDER;
    const Lanes rest = (x - twos * (FastReal)0.693359375) + twos * (FastReal)2.121944400546905827679e-4; // of log 2
    FastReal factorial = 1;
    enum { DEGREE = FAST_REAL_BITS == 64 ? 13 : 7 };
    UNROLLED for (int n = 2; n <= DEGREE; n++) factorial *= (FastReal)n;
    Lanes sum = lanes_of(1 / factorial);
    UNROLLED for (int n = DEGREE; n > 0; n--) {
        factorial /= (FastReal)n;
        sum = sum * rest + 1 / factorial;
    }
    const Lanes power = lanes_from_bits((lanes_to_bits(shifted) << FRACTION_BITS) + lanes_to_bits(lanes_of(1)));
    return lanes_select(is_tiny, lanes_of(0), sum * power);
}

// Of positive, normal numbers: x = 2^e m, with m within a factor of sqrt 2 of 1, and log m = 2 atanh((m - 1) / (m +
// 1)).
POINTWISE Lanes lanes_log(Lanes x) {
    const WordLanes one = lanes_to_bits(lanes_of(1));
    const WordLanes biased = (lanes_to_bits(x) + (one - lanes_to_bits(lanes_of((FastReal)M_SQRT1_2)))) >> FRACTION_BITS;
    const Lanes m = lanes_from_bits(lanes_to_bits(x) - (biased << FRACTION_BITS) + one);
    const Lanes twos = lanes_from_bits(lanes_to_bits(lanes_of(ROUNDER)) + biased - (one >> FRACTION_BITS)) - ROUNDER;
    const Lanes s = (m - 1) / (m + 1), s2 = s * s;
    enum { DEGREE = FAST_REAL_BITS == 64 ? 19 : 9 };
    Lanes sum = lanes_of((FastReal)(2.0 / DEGREE));
    UNROLLED for (int n = DEGREE - 2; n > 0; n -= 2) sum = sum * s2 + (FastReal)(2.0 / n);
    return twos * (FastReal)M_LN2 + s * sum;
}

// A team is the lanes of a vector, working on consecutive items. `count` says how many of them exist, and may exceed
// the width.
enum { TEAM_WIDTH = LANE_COUNT };

// What any lane has stored, all can then load.
POINTWISE void team_sync(void) {}

POINTWISE LaneMask team_has(int count) {
    Lanes lanes;
    UNROLLED for (int k = 0; k < TEAM_WIDTH; k++) lanes[k] = (FastReal)k;
    return lanes_less(lanes, lanes_of((FastReal)count));
}

POINTWISE Quad load_quad(const FastReal *from) { return (Quad){{from[0], from[1], from[2], from[3]}}; }

POINTWISE Lanes team_load(const FastReal *from) {
    Lanes values;
    memcpy(&values, from, sizeof values);
    return values;
}

// Of memory that does not change.
POINTWISE Lanes team_load_table(const FastReal *from) { return team_load(from); }

POINTWISE WordLanes team_load_words(const FastWord *from) {
    WordLanes words;
    memcpy(&words, from, sizeof words);
    return words;
}

// The memory of a whole vector must be there, for these two as well.
POINTWISE Lanes team_load_some(const FastReal *from, int count) {
    return lanes_where(team_has(count), team_load(from));
}

POINTWISE void team_store_some(FastReal *to, int count, Lanes values) {
    if (count < TEAM_WIDTH) values = lanes_select(team_has(count), values, team_load(to));
    memcpy(to, &values, sizeof values);
}

// Lane k has the four numbers at first + k stride. What the lanes past `count` load has no meaning.
POINTWISE void team_load_quads(const FastReal *first, int stride, int count, Lanes columns[4]) {
    uint32_t offsets[TEAM_WIDTH];
    for (int k = 0; k < TEAM_WIDTH; k++)
        offsets[k] = k < count ? (uint32_t)(k * stride) * (uint32_t)sizeof(FastReal) / OFFSET_UNIT : 0;
    WordLanes words[4];
    gather_rows(first, offsets, words);
    UNROLLED for (int c = 0; c < 4; c++) columns[c] = lanes_from_bits(words[c]);
}

POINTWISE void team_store_quads(FastReal *first, int stride, int count, const Lanes columns[4]) {
    FastReal values[4][TEAM_WIDTH], quads[TEAM_WIDTH][4];
    memcpy(values, columns, sizeof values);
#pragma omp simd
    for (int k = 0; k < TEAM_WIDTH; k++)
        quads[k][0] = values[0][k], quads[k][1] = values[1][k], quads[k][2] = values[2][k], quads[k][3] = values[3][k];
    NOT_UNROLLED for (int k = 0; k < TEAM_WIDTH && k < count; k++)
        memcpy(first + (int64_t)k * stride, quads[k], sizeof *quads);
}

// Adds each column's sum over the lanes.
POINTWISE void team_add_sums(FastReal to[4], const Lanes columns[4]) {
    UNROLLED for (int c = 0; c < 4; c++) to[c] += lanes_sum(columns[c]);
}
