// The CPU's Lanes: one vector register of FastReal, in the instruction set being compiled for.
#pragma once

#include "kernels/runtime/isa.h"
#include "kernels/runtime/precision.h"
#include <math.h>
#include <string.h>

#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

typedef FastReal Lanes VECTOR;
typedef FastWord WordLanes VECTOR;
typedef WordLanes LaneMask;
enum { LANE_COUNT = VECTOR_BYTES / sizeof(FastReal) };

POINTWISE Lanes lanes_of(FastReal value) { return value - (Lanes){0}; }
POINTWISE Lanes lanes_from_bits(WordLanes bits) { return (Lanes)bits; }
POINTWISE Lanes lanes_reciprocal(Lanes x) { return 1 / x; }
POINTWISE Lanes lanes_where(LaneMask mask, Lanes x) { return (Lanes)(mask & (WordLanes)x); }
POINTWISE Lanes lanes_select(LaneMask mask, Lanes a, Lanes b) {
    return (Lanes)((mask & (WordLanes)a) | (~mask & (WordLanes)b));
}
POINTWISE LaneMask lanes_between_zero_and(Lanes limit, Lanes x) { return (LaneMask)((x > 0) & (x < limit)); }

#if FAST_REAL_BITS == 32
POINTWISE Lanes lanes_from_signed(WordLanes bits) {
    typedef int32_t SignedLanes VECTOR;
    return __builtin_convertvector((SignedLanes)bits, Lanes);
}
#endif

POINTWISE Lanes lanes_sqrt(Lanes x) {
#pragma omp simd
    for (int k = 0; k < LANE_COUNT; k++) x[k] = FAST_MATH(sqrt)(x[k]);
    return x;
}

// Adds 16-byte pieces first, so that few additions are scalar.
POINTWISE FastReal lanes_sum(Lanes x) {
    typedef FastReal Piece __attribute__((vector_size(16)));
    Piece pieces[VECTOR_BYTES / 16];
    memcpy(pieces, &x, sizeof x);
    for (int k = 1; k < VECTOR_BYTES / 16; k++) pieces[0] += pieces[k];
#if FAST_REAL_BITS == 32
    return (pieces[0][0] + pieces[0][2]) + (pieces[0][1] + pieces[0][3]);
#else
    return pieces[0][0] + pieces[0][1];
#endif
}

// gather_rows loads the four words at offset index[k] of a table into lane k of columns[0..3]. Whole-row
// loads and a transpose beat the gather instructions on most processors. Offsets count in units of eight
// bytes, the most that an address can scale by without another instruction.
enum { OFFSET_UNIT = 8 };

#if VECTOR_BYTES == 16

POINTWISE void gather_rows(const void *table, const uint32_t *index, WordLanes columns[4]) {
    FastWord rows[LANE_COUNT][4];
    for (int k = 0; k < LANE_COUNT; k++)
        memcpy(rows[k], (const char *)table + index[k] * (size_t)OFFSET_UNIT, sizeof *rows);
    for (int c = 0; c < 4; c++) {
#if FAST_REAL_BITS == 32
        columns[c] = (WordLanes){rows[0][c], rows[1][c], rows[2][c], rows[3][c]};
#else
        columns[c] = (WordLanes){rows[0][c], rows[1][c]};
#endif
    }
}

#else

#if VECTOR_BYTES == 64
#define INTRINSIC(name) _mm512_##name
#else
#define INTRINSIC(name) _mm256_##name
#endif

// Fills each 16-byte piece of a register from its own row, taking every `stride`th index.
POINTWISE Lanes load_pieces(const char *table, const uint32_t *index, size_t stride) {
#define PIECE(k) _mm_load_ps((const void *)(table + index[(k) * stride] * (size_t)OFFSET_UNIT))
#if VECTOR_BYTES == 64
    const __m512 low = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE(0)), PIECE(1), 1);
    return (Lanes)_mm512_insertf32x4(_mm512_insertf32x4(low, PIECE(2), 2), PIECE(3), 3);
#else
    return (Lanes)_mm256_insertf128_ps(_mm256_castps128_ps256(PIECE(0)), PIECE(1), 1);
#endif
#undef PIECE
}

POINTWISE void gather_rows(const void *table, const uint32_t *index, WordLanes columns[4]) {
    const char *rows = table;
#if FAST_REAL_BITS == 32
    const Lanes a = load_pieces(rows, index, 4), b = load_pieces(rows, index + 1, 4);
    const Lanes c = load_pieces(rows, index + 2, 4), d = load_pieces(rows, index + 3, 4);
    const Lanes ab_low = INTRINSIC(unpacklo_ps)(a, b), ab_high = INTRINSIC(unpackhi_ps)(a, b);
    const Lanes cd_low = INTRINSIC(unpacklo_ps)(c, d), cd_high = INTRINSIC(unpackhi_ps)(c, d);
    columns[0] = (WordLanes)INTRINSIC(shuffle_ps)(ab_low, cd_low, 0x44);
    columns[1] = (WordLanes)INTRINSIC(shuffle_ps)(ab_low, cd_low, 0xee);
    columns[2] = (WordLanes)INTRINSIC(shuffle_ps)(ab_high, cd_high, 0x44);
    columns[3] = (WordLanes)INTRINSIC(shuffle_ps)(ab_high, cd_high, 0xee);
#else
    for (size_t half = 0; half < 2; half++) {
        const Lanes even = load_pieces(rows + 16 * half, index, 2), odd = load_pieces(rows + 16 * half, index + 1, 2);
        columns[2 * half] = (WordLanes)INTRINSIC(unpacklo_pd)(even, odd);
        columns[2 * half + 1] = (WordLanes)INTRINSIC(unpackhi_pd)(even, odd);
    }
#endif
}

#endif
