// The GPU's Lanes: each thread works on one FastReal.
#pragma once

#include "kernels/runtime/precision.h"
#include <cstring>

using Lanes = FastReal;
using WordLanes = FastWord;
using LaneMask = bool;

POINTWISE Lanes lanes_of(FastReal value) { return value; }
POINTWISE Lanes lanes_sqrt(Lanes x) { return FAST_MATH(sqrt)(x); }
POINTWISE Lanes lanes_where(LaneMask mask, Lanes x) { return mask ? x : 0; }
POINTWISE LaneMask lanes_between_zero_and(Lanes limit, Lanes x) { return x > 0 && x < limit; }
POINTWISE WordLanes lanes_of_word(FastWord word) { return word; }
POINTWISE FastReal lanes_first(Lanes x) { return x; }
POINTWISE LaneMask lanes_less(Lanes a, Lanes b) { return a < b; }
POINTWISE Lanes lanes_select(LaneMask mask, Lanes a, Lanes b) { return mask ? a : b; }

// Through the read-only cache, 16 bytes at a time.
template <class Row> POINTWISE Row load_row(const Row *from) {
    uint4 pieces[sizeof(Row) / sizeof(uint4)];
    for (size_t k = 0; k < sizeof(Row) / sizeof(uint4); k++)
        pieces[k] = __ldg(reinterpret_cast<const uint4 *>(from) + k);
    Row row;
    memcpy(&row, pieces, sizeof row);
    return row;
}

POINTWISE void prefetch(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

template <class Row> POINTWISE void lanes_rows(const Row *table, WordLanes index, Lanes columns[4]) {
    const Row row = load_row(table + static_cast<uint32_t>(index));
    memcpy(columns, &row, sizeof row);
}

// A load that is skipped takes no bank of the L1 cache from the rest of the warp.
template <class Row>
POINTWISE void lanes_wanted_rows(const Row *table, WordLanes index, LaneMask is_wanted, Lanes columns[4]) {
    for (int c = 0; c < 4; c++) columns[c] = 0;
    if (is_wanted) lanes_rows(table, index, columns);
}

// A texel holds 16 bytes at most.
constexpr bool ROWS_FIT_TEXELS = 4 * sizeof(FastReal) == sizeof(float4);

// The same, from a texture of the table. Textures leave the L1 cache by a path of their own, so a loop that is bound by
// its loads gains from fetching some rows this way. Fetching all of them so is slower again.
template <class Row>
POINTWISE void lanes_texture_rows(const Row *table, cudaTextureObject_t texture, WordLanes index, LaneMask is_wanted,
                                  Lanes columns[4]) {
    if constexpr (ROWS_FIT_TEXELS) {
        const float4 row = is_wanted ? tex1Dfetch<float4>(texture, static_cast<int>(index)) : float4{};
        memcpy(columns, &row, sizeof row);
    } else {
        lanes_wanted_rows(table, index, is_wanted, columns);
    }
}

template <class Row>
POINTWISE void lanes_rows_of_table(const Row *table, int /*row_count*/, WordLanes index, Lanes columns[4]) {
    lanes_rows(table, index, columns);
}

POINTWISE Lanes lanes_of_table(const FastReal *table, int64_t /*count*/, WordLanes index) {
    return __ldg(table + static_cast<uint32_t>(index));
}

// The reciprocals are good to one unit in the last place, and the inverse roots to two. A division would also handle
// subnormal numbers, at the price of a branch in the innermost loop.
#if FAST_REAL_BITS == 64

POINTWISE Lanes lanes_from_bits(WordLanes bits) { return __longlong_as_double(static_cast<long long>(bits)); }
POINTWISE WordLanes lanes_to_bits(Lanes x) { return static_cast<WordLanes>(__double_as_longlong(x)); }
POINTWISE Lanes lanes_inverse_root(Lanes x) { return rsqrt(x); }

POINTWISE WordLanes lanes_truncate(Lanes x, Lanes *whole) {
    const double shifted = __dadd_rz(x, 0x1p52);
    *whole = shifted - 0x1p52;
    return static_cast<uint32_t>(__double2loint(shifted));
}

POINTWISE Lanes lanes_reciprocal(Lanes x) {
    double estimate = 0; // 20 bits, which one third-order correction triples
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double residual = fma(-x, estimate, 1.0);
    return fma(estimate, fma(residual, residual, residual), estimate);
}

#else

POINTWISE Lanes lanes_from_signed(WordLanes bits) { return static_cast<float>(static_cast<int32_t>(bits)); }
POINTWISE Lanes lanes_from_bits(WordLanes bits) { return __uint_as_float(bits); }
POINTWISE WordLanes lanes_to_bits(Lanes x) { return __float_as_uint(x); }

// Of a number from 0 to 2^23. An addition leaves its whole part in the low bits, sooner than a conversion would.
POINTWISE WordLanes lanes_truncate(Lanes x, Lanes *whole) {
    const float shifted = __fadd_rz(x, 0x1p23F);
    *whole = shifted - 0x1p23F;
    return __float_as_uint(shifted) - __float_as_uint(0x1p23F);
}

POINTWISE Lanes lanes_inverse_root(Lanes x) {
    float estimate = 0;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
}

POINTWISE Lanes lanes_reciprocal(Lanes x) {
    float estimate = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
}

#endif
