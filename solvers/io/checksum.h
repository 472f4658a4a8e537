// A checksum that can point at a damaged element.
//
// It is Fletcher's with three running sums, taken modulo the prime 2^61 - 1 over the bits of whole
// elements. Changing the element that is k-th from the end by d changes the sums by d, k d and
// k (k + 1) d / 2. So up to three changes are always noticed, and a lone one gives away its k.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CHECKSUM_WORDS = 3 };

// Zeroed for no elements.
typedef struct {
    int64_t sums[CHECKSUM_WORDS];
} Checksum;

// `size` is 1, 4 or 8.
void checksum_add(Checksum *checksum, const void *elements, int64_t count, size_t size);

// The checksum of these elements alone, taken on several threads if they are many.
Checksum checksum_in_parallel(const void *elements, int64_t count, size_t size, int threads);

// As checksum_add, for `count` elements whose own checksum is `later`.
void checksum_join(Checksum *checksum, Checksum later, int64_t count);

enum { CHECKSUM_AGREES = -1, CHECKSUM_SEVERAL_CHANGES = -2 };

// The index of the one element that was changed, or one of the two values above.
int64_t checksum_locate(Checksum stored, Checksum found, int64_t count);
