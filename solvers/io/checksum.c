#include "solvers/io/checksum.h"

#include "kernels/runtime/basics.h"
#include <stdbool.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

static const uint64_t prime = (UINT64_C(1) << 61) - 1;

// A block is ROWS rows of LANES 32-bit words. Each lane keeps its own three sums, which a vector unit can do, and which
// stay within 64 bits over so few rows.
enum { LANES = 8, ROWS = 1024, BLOCK_BYTES = ROWS * LANES * sizeof(uint32_t) };

static void store_sums(Checksum *checksum, const Wide sums[CHECKSUM_WORDS]) {
    for (int w = 0; w < CHECKSUM_WORDS; w++) checksum->sums[w] = (int64_t)(sums[w] % prime);
}

// The definition, for at most a block's bytes.
static inline void add_singly(Checksum *checksum, const char *bytes, int64_t count, size_t size) {
    Wide sums[CHECKSUM_WORDS];
    for (int w = 0; w < CHECKSUM_WORDS; w++) sums[w] = (uint64_t)checksum->sums[w];
    for (int64_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + (size_t)k * size, size);
        sums[0] += bits;
        sums[1] += sums[0];
        sums[2] += sums[1];
    }
    store_sums(checksum, sums);
}

// The same sums for a whole block of elements of one or two words, low word first. With w elements in a row, the one in
// column j of the m-th row from the end is the (w m - j)-th from the end, which gives the lanes' weights.
static void add_block(Checksum *checksum, const char *bytes, unsigned words) {
    uint64_t first[LANES] = {0}, second[LANES] = {0}, third[LANES] = {0};
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t values[LANES];
        memcpy(values, bytes + row * sizeof values, sizeof values);
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            first[lane] += values[lane];
            second[lane] += first[lane];
            third[lane] += second[lane];
        }
    }
    const Wide width = LANES / words, count = width * ROWS;
    const Wide before[] = {(uint64_t)checksum->sums[0], (uint64_t)checksum->sums[1], (uint64_t)checksum->sums[2]};
    Wide sums[] = {before[0], before[1] + count * before[0],
                   before[2] + count * before[1] + count * (count + 1) / 2 * before[0]};
    for (unsigned lane = 0; lane < LANES; lane++) {
        const Wide column = lane / words, scale = (Wide)1 << (32 * (lane % words));
        sums[0] += scale * first[lane];
        sums[1] += scale * (width * second[lane] - column * first[lane]);
        sums[2] += scale * (width * width * third[lane] - (width * (width - 1) / 2 + width * column) * second[lane] +
                            (column * column - column) / 2 * first[lane]);
    }
    store_sums(checksum, sums);
}

void checksum_add(Checksum *checksum, const void *elements, int64_t count, size_t size) {
    const int64_t block = BLOCK_BYTES / (int64_t)size;
    for (int64_t first = 0; first < count; first += block) {
        const char *bytes = (const char *)elements + (size_t)first * size;
        const int64_t run = min_int64(count - first, block);
        if (run == block && size > 1) {
            add_block(checksum, bytes, (unsigned)(size / sizeof(uint32_t)));
            continue;
        }
        // A constant size makes the copy a single load.
        if (size == 8) add_singly(checksum, bytes, run, 8);
        if (size == 4) add_singly(checksum, bytes, run, 4);
        if (size == 1) add_singly(checksum, bytes, run, 1);
    }
}

static uint64_t times(uint64_t a, uint64_t b) { return (uint64_t)((Wide)a * b % prime); }

void checksum_join(Checksum *checksum, Checksum later, int64_t count) {
    const uint64_t length = (uint64_t)count, triangle = (uint64_t)((Wide)length * (length + 1) / 2 % prime);
    const uint64_t first = (uint64_t)checksum->sums[0], second = (uint64_t)checksum->sums[1];
    Wide sums[] = {first, (Wide)second + times(length, first),
                   (Wide)(uint64_t)checksum->sums[2] + times(length, second) + times(triangle, first)};
    for (int w = 0; w < CHECKSUM_WORDS; w++) sums[w] += (uint64_t)later.sums[w];
    store_sums(checksum, sums);
}

Checksum checksum_in_parallel(const void *elements, int64_t count, size_t size, int threads) {
    enum { MAX_PARTS = 32, LEAST_PART = 1 << 17 };
    const int64_t each = max_int64(LEAST_PART, divide_up(count, MAX_PARTS)), parts = divide_up(count, each);
    Checksum of_part[MAX_PARTS] = {{{0}}}, whole = {{0}};
#pragma omp parallel for num_threads(threads) schedule(static) if (parts > 1)
    for (int64_t k = 0; k < parts; k++)
        checksum_add(&of_part[k], (const char *)elements + (size_t)(k * each) * size, min_int64(each, count - k * each),
                     size);
    for (int64_t k = 0; k < parts; k++) checksum_join(&whole, of_part[k], min_int64(each, count - k * each));
    return whole;
}

// By Fermat's little theorem.
static uint64_t inverse(uint64_t value) {
    uint64_t result = 1;
    for (uint64_t exponent = prime - 2; exponent != 0; exponent /= 2, value = times(value, value)) {
        if (exponent % 2) result = times(result, value);
    }
    return result;
}

int64_t checksum_locate(Checksum stored, Checksum found, int64_t count) {
    if (memcmp(&stored, &found, sizeof stored) == 0) return CHECKSUM_AGREES;
    uint64_t change[CHECKSUM_WORDS];
    for (int w = 0; w < CHECKSUM_WORDS; w++)
        change[w] = ((uint64_t)found.sums[w] + prime - (uint64_t)stored.sums[w] % prime) % prime;
    const uint64_t from_end = times(change[1], inverse(change[0]));
    const bool is_lone =
        from_end >= 1 && from_end <= (uint64_t)count && times(change[2], 2) == times(change[1], from_end + 1);
    return is_lone ? count - (int64_t)from_end : CHECKSUM_SEVERAL_CHANGES;
}
