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
enum { LANE_COUNT = VECTOR_BYTES / sizeof(FastReal) };

POINTWISE Lanes lanes_of(FastReal value) { return value - (Lanes){0}; }
POINTWISE Lanes lanes_from_bits(WordLanes bits) { return (Lanes)bits; }
POINTWISE WordLanes lanes_of_word(FastWord word) { return word + (WordLanes){0}; }
POINTWISE WordLanes lanes_to_bits(Lanes x) { return (WordLanes)x; }
POINTWISE FastReal lanes_first(Lanes x) { return x[0]; }
POINTWISE Lanes lanes_reciprocal(Lanes x) { return 1 / x; }

#if VECTOR_BYTES == 64

// GCC would move its own comparisons out of the mask registers and back.
#if FAST_REAL_BITS == 32
typedef __mmask16 LaneMask;
#define ON_REALS(name, suffix) _mm512_##name##_ps##suffix
#define ON_WORDS(name) _mm512_##name##_epi32_mask
#else
typedef __mmask8 LaneMask;
#define ON_REALS(name, suffix) _mm512_##name##_pd##suffix
#define ON_WORDS(name) _mm512_##name##_epi64_mask
#endif

POINTWISE LaneMask lanes_less(Lanes a, Lanes b) { return ON_REALS(cmp, _mask)(a, b, _CMP_LT_OQ); }
POINTWISE LaneMask lanes_between_zero_and(Lanes limit, Lanes x) {
    return ON_REALS(mask_cmp, _mask)(lanes_less(lanes_of(0), x), x, limit, _CMP_LT_OQ);
}
POINTWISE LaneMask lanes_equal(WordLanes a, FastWord b) {
    return ON_WORDS(cmpeq)((__m512i)a, (__m512i)lanes_of_word(b));
}
POINTWISE LaneMask lanes_with_bits(WordLanes a, FastWord bits) {
    return ON_WORDS(test)((__m512i)a, (__m512i)lanes_of_word(bits));
}
POINTWISE Lanes lanes_where(LaneMask mask, Lanes x) { return ON_REALS(maskz_mov, )(mask, x); }
POINTWISE Lanes lanes_select(LaneMask mask, Lanes a, Lanes b) { return ON_REALS(mask_mov, )(b, mask, a); }

#else

typedef WordLanes LaneMask;

POINTWISE LaneMask lanes_less(Lanes a, Lanes b) { return (LaneMask)(a < b); }
POINTWISE LaneMask lanes_between_zero_and(Lanes limit, Lanes x) { return (LaneMask)((x > 0) & (x < limit)); }
POINTWISE LaneMask lanes_equal(WordLanes a, FastWord b) { return (LaneMask)(a == b); }
POINTWISE LaneMask lanes_with_bits(WordLanes a, FastWord bits) { return (LaneMask)((a & bits) != 0); }
POINTWISE Lanes lanes_where(LaneMask mask, Lanes x) { return (Lanes)(mask & (WordLanes)x); }
POINTWISE Lanes lanes_select(LaneMask mask, Lanes a, Lanes b) {
    return (Lanes)((mask & (WordLanes)a) | (~mask & (WordLanes)b));
}

#endif

POINTWISE WordLanes lanes_widened(const uint16_t *from) {
#if VECTOR_BYTES == 64 && FAST_REAL_BITS == 32
    return (WordLanes)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
#else
    typedef uint16_t Narrow __attribute__((vector_size(LANE_COUNT * sizeof(uint16_t))));
    Narrow narrow;
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, WordLanes);
#endif
}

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

// An estimate and one correction are good to about two units in the last place, and far quicker than a root and a
// division.
POINTWISE Lanes lanes_inverse_root(Lanes x) {
#if FAST_REAL_BITS == 32 && VECTOR_BYTES > 16
#if VECTOR_BYTES == 64
    const Lanes estimate = _mm512_rsqrt14_ps(x);
#else
    const Lanes estimate = _mm256_rsqrt_ps(x);
#endif
    const Lanes residual = 1 - x * estimate * estimate; // the second-order term removes a bias
    return estimate + estimate * residual * (0.5F + 0.375F * residual);
#else
    return 1 / lanes_sqrt(x);
#endif
}

// Of numbers from 0 to 2^31. `whole` gets the same as reals.
POINTWISE WordLanes lanes_truncate(Lanes x, Lanes *whole) {
    typedef int32_t Integers __attribute__((vector_size(LANE_COUNT * sizeof(int32_t))));
    const Integers integers = __builtin_convertvector(x, Integers);
    *whole = __builtin_convertvector(integers, Lanes);
    return __builtin_convertvector(integers, WordLanes);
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

// add_to_rows is the reverse of gather_rows: it adds lane k of three columns to the row at offset index[k]. Rows may
// repeat. add_sums_to_row adds the sum of each column to one row. Both may spoil a row's fourth word.
#if VECTOR_BYTES > 16 && FAST_REAL_BITS == 32

POINTWISE void add_to_rows(void *table, const uint32_t *index, const Lanes columns[3]) {
    const Lanes low = INTRINSIC(unpacklo_ps)(columns[0], columns[1]),
                high = INTRINSIC(unpackhi_ps)(columns[0], columns[1]);
    union {
        Lanes vectors[4];
        __m128 pieces[4][LANE_COUNT / 4];
    } rows = {{INTRINSIC(shuffle_ps)(low, columns[2], 0x04), INTRINSIC(shuffle_ps)(low, columns[2], 0x5e),
               INTRINSIC(shuffle_ps)(high, columns[2], 0xa4), INTRINSIC(shuffle_ps)(high, columns[2], 0xfe)}};
    __asm__("" : "+m"(rows)); // loads are quicker than taking the vectors apart
    UNROLLED for (int k = 0; k < LANE_COUNT; k++) {
        __m128 *row = (void *)((char *)table + index[k] * (size_t)OFFSET_UNIT);
        *row += rows.pieces[k % 4][k / 4];
    }
}

POINTWISE void add_sums_to_row(FastReal row[4], const Lanes columns[3]) {
    const Lanes x = columns[0], y = columns[1], z = columns[2];
    const Lanes xy = INTRINSIC(unpacklo_ps)(x, y) + INTRINSIC(unpackhi_ps)(x, y);
    const Lanes zz = z + INTRINSIC(shuffle_ps)(z, z, 0xb1);
    const Lanes sums = INTRINSIC(shuffle_ps)(xy, zz, 0x04) + INTRINSIC(shuffle_ps)(xy, zz, 0xae);
#if VECTOR_BYTES == 64
    const __m256 half = _mm512_castps512_ps256(sums) + _mm512_extractf32x8_ps(sums, 1);
#else
    const __m256 half = sums;
#endif
    _mm_store_ps(row, _mm_load_ps(row) + (_mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1)));
}

#else

POINTWISE void add_to_rows(void *table, const uint32_t *index, const Lanes columns[3]) {
    typedef FastReal Couple __attribute__((vector_size(2 * sizeof(FastReal))));
    Lanes even, odd; // the first two columns of those rows
    UNROLLED for (int k = 0; k < LANE_COUNT; k++) even[k] = columns[k % 2][k & ~1], odd[k] = columns[k % 2][k | 1];
    union {
        Lanes vectors[3];
        struct {
            Couple firsts[2][LANE_COUNT / 2];
            FastReal third[LANE_COUNT];
        };
    } rows = {{even, odd, columns[2]}};
    __asm__("" : "+m"(rows));
    UNROLLED for (int k = 0; k < LANE_COUNT; k++) {
        FastReal *row = (void *)((char *)table + index[k] * (size_t)OFFSET_UNIT);
        Couple sum;
        memcpy(&sum, row, sizeof sum);
        sum += rows.firsts[k % 2][k / 2];
        memcpy(row, &sum, sizeof sum);
        row[2] += rows.third[k];
    }
}

POINTWISE void add_sums_to_row(FastReal row[4], const Lanes columns[3]) {
    UNROLLED for (int c = 0; c < 3; c++) row[c] += lanes_sum(columns[c]);
}

#endif

POINTWISE void add_to_first_column(void *table, const uint32_t *index, Lanes column) {
    FastReal values[LANE_COUNT];
    memcpy(values, &column, sizeof values);
    __asm__("" : "+m"(values));
    UNROLLED for (int k = 0; k < LANE_COUNT; k++) {
        FastReal *row = (void *)((char *)table + index[k] * (size_t)OFFSET_UNIT);
        *row += values[k];
    }
}

// The rows of four words at `index`, as columns.
POINTWISE void lanes_rows(const void *table, WordLanes index, Lanes columns[4]) {
    typedef uint32_t Offsets __attribute__((vector_size(LANE_COUNT * sizeof(uint32_t))));
    const Offsets vector = __builtin_convertvector(index, Offsets) * (uint32_t)(4 * sizeof(FastWord) / OFFSET_UNIT);
    uint32_t offsets[LANE_COUNT];
    memcpy(offsets, &vector, sizeof offsets);
    __asm__("" : "+m"(offsets)); // loads are quicker than taking the vector apart
    WordLanes words[4];
    gather_rows(table, offsets, words);
    for (int c = 0; c < 4; c++) columns[c] = (Lanes)words[c];
}

// Reading every lane's row is quicker than choosing, so each index must be valid.
POINTWISE void lanes_wanted_rows(const void *table, WordLanes index, LaneMask is_wanted, Lanes columns[4]) {
    (void)is_wanted;
    lanes_rows(table, index, columns);
}

POINTWISE void lanes_texture_rows(const void *table, uint64_t texture, WordLanes index, LaneMask is_wanted,
                                  Lanes columns[4]) {
    (void)texture;
    lanes_wanted_rows(table, index, is_wanted, columns);
}

// Up to this many entries, selecting among all of them is quicker than gathering.
enum { FEW_ENTRIES = 4 };

POINTWISE void lanes_rows_of_table(const void *table, int row_count, WordLanes index, Lanes columns[4]) {
    if (row_count > FEW_ENTRIES) {
        lanes_rows(table, index, columns);
        return;
    }
    FastWord row[4];
    memcpy(row, table, sizeof row);
    for (int c = 0; c < 4; c++) columns[c] = (Lanes)lanes_of_word(row[c]);
    for (int k = 1; k < row_count; k++) {
        memcpy(row, (const char *)table + (size_t)k * sizeof row, sizeof row);
        for (int c = 0; c < 4; c++)
            columns[c] = lanes_select(lanes_equal(index, (FastWord)k), (Lanes)lanes_of_word(row[c]), columns[c]);
    }
}

POINTWISE Lanes lanes_of_table(const FastReal *table, int64_t count, WordLanes index) {
    Lanes values = lanes_of(table[0]);
    for (int k = 1; count <= FEW_ENTRIES && k < count; k++)
        values = lanes_select(lanes_equal(index, (FastWord)k), lanes_of(table[k]), values);
    for (int k = 0; count > FEW_ENTRIES && k < LANE_COUNT; k++) values[k] = table[index[k]];
    return values;
}
