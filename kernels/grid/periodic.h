// Indices on a periodic axis.
#pragma once

#include "kernels/runtime/linkage.h"
#include <stdint.h>

// The `count` indices from `first`, which may be a few cells before the axis even if that is shorter still.
// It spares the divisions.
POINTWISE void wrapped_indices(int64_t first, int count, int64_t length, int64_t *indices) {
    while (first < 0) first += length;
    for (int k = 0; k < count; k++, first = first + 1 == length ? 0 : first + 1) indices[k] = first;
}
