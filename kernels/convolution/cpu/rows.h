// Reading rows of an input as its boundary extends them.
#pragma once

#include "kernels/convolution/engine.h"
#include "kernels/grid/lanes.h"

// NULL for a row of zeros.
static inline const Real *source_row(const ConvolutionShape *shape, const Real *input, int64_t z, int64_t y) {
    z = source_index(&shape->axes[0], z), y = source_index(&shape->axes[1], y);
    return !input || z < 0 || y < 0
               ? NULL
               : input + (z * shape->axes[1].input + y) * shape->axes[LAST].input * (1 + shape->is_complex);
}

static inline void copy_extended(const ConvolutionShape *shape, const Real *row, int64_t first, int64_t count,
                                 Real *to) {
    const Extent *axis = &shape->axes[LAST];
    const int64_t parts = 1 + shape->is_complex;
    for (int64_t k = 0; k < count;) {
        const int64_t index = first + k, source = row ? source_index(axis, index) : -1;
        const int64_t run = min_int64(count - k, source == index && source >= 0 ? axis->input - index
                                                 : source >= 0                  ? 1
                                                 : row && index < 0             ? -index
                                                                                : count);
        if (source < 0) {
            memset(to + k * parts, 0, (size_t)(run * parts) * sizeof *to);
        } else {
            memcpy(to + k * parts, row + source * parts, (size_t)(run * parts) * sizeof *to);
        }
        k += run;
    }
}
