// The direct sum. A task is a patch of outputs, whose sums stay in cache while each input row passes over them once.
#pragma once

#include "kernels/convolution/cpu/rows.h"
#include <stdalign.h>

// Taps are summed apart in groups, which keeps the rounding of a long kernel small.
enum { PATCH_ROWS = 8, PATCH_REALS = 512, SUMS_AT_ONCE = 8, TAPS_AT_ONCE = 64 };

// sums[x] += the sum over j of taps[-j parts] row[x + j parts]
POINTWISE void add_taps(const Real *row, const Real *taps, int64_t count, int64_t parts, int64_t reals, Real *sums) {
    for (int64_t x = 0; x < reals; x += SUMS_AT_ONCE * LANE_COUNT) {
        Lanes partial[SUMS_AT_ONCE] = {{0}};
        for (int64_t j = 0; j < count; j++) {
            UNROLLED for (int64_t k = 0; k < SUMS_AT_ONCE; k++) partial[k] +=
                taps[-j * parts] * load_lanes(row + x + k * LANE_COUNT + j * parts);
        }
        UNROLLED for (int64_t k = 0; k < SUMS_AT_ONCE; k++)
            store_lanes(sums + x + k * LANE_COUNT, load_lanes(sums + x + k * LANE_COUNT) + partial[k]);
    }
}

// A complex kernel's two parts are applied as two real ones, and combined at the end.
static void convolve_patch(const ConvolutionShape *shape, const Real *input, const Real *kernel, const int64_t at[RANK],
                           Real *output) {
    const Extent *axes = shape->axes;
    const int64_t parts = 1 + shape->is_complex, rows = min_int64(PATCH_ROWS, axes[1].output - at[1]),
                  width = min_int64(PATCH_REALS / parts, axes[2].output - at[2]);
    alignas(WIDEST_VECTOR_BYTES) Real sums[PATCH_ROWS][2][PATCH_REALS], line[PATCH_REALS + 2 * TAPS_AT_ONCE] = {0};
    for (int64_t y = 0; y < rows; y++) memset(sums[y], 0, (size_t)parts * sizeof sums[y][0]);
    for (int64_t jz = 0; jz < axes[0].kernel; jz++) {
        for (int64_t row = 0; row < rows + axes[1].kernel - 1; row++) {
            const Real *source = source_row(shape, input, at[0] + axes[0].offset + jz, at[1] + axes[1].offset + row);
            for (int64_t jx = 0; source && jx < axes[2].kernel; jx += TAPS_AT_ONCE) {
                const int64_t count = min_int64(TAPS_AT_ONCE, axes[2].kernel - jx);
                copy_extended(shape, source, at[2] + axes[2].offset + jx, width + count - 1, line);
                for (int64_t y = max_int64(0, row - axes[1].kernel + 1); y < min_int64(rows, row + 1); y++) {
                    const Real *taps =
                        kernel +
                        (kernel_samples(shape) - 1 - (jz * axes[1].kernel + row - y) * axes[2].kernel - jx) * parts;
                    for (int64_t part = 0; part < parts; part++)
                        add_taps(line, taps + part, count, parts, width * parts, sums[y][part]);
                }
            }
        }
    }
    for (int64_t y = 0; y < rows; y++) {
        Real *out = output + ((at[0] * axes[1].output + at[1] + y) * axes[2].output + at[2]) * parts;
        if (parts == 1) memcpy(out, sums[y][0], (size_t)width * sizeof *out);
        for (int64_t x = 0; parts == 2 && x < 2 * width; x += 2)
            out[x] = sums[y][0][x] - sums[y][1][x + 1], out[x + 1] = sums[y][0][x + 1] + sums[y][1][x];
    }
}

static void convolve_directly(const EngineOrder *order, int64_t first_kernel, const Real *inputs, Real *outputs) {
    const ConvolutionShape *shape = &order->shape;
    const int64_t parts = 1 + shape->is_complex, across = divide_up(shape->axes[2].output, PATCH_REALS / parts),
                  down = divide_up(shape->axes[1].output, PATCH_ROWS);
    const int64_t patches = across * down * shape->axes[0].output;
#pragma omp parallel for num_threads(order->threads) schedule(static) if (order->recipe.operations > 1e5)
    for (int64_t task = 0; task < patches * shape->inputs * shape->kernels; task++) {
        const int64_t item = task / patches,
                      at[RANK] = {task % patches / across / down, task / across % down * PATCH_ROWS,
                                  task % across * (PATCH_REALS / parts)};
        const unsigned arithmetic = flush_subnormals();
        convolve_patch(shape, inputs + item / shape->kernels * input_samples(shape) * parts,
                       (const Real *)order->kernels +
                           (first_kernel + item % shape->kernels) * kernel_samples(shape) * parts,
                       at, outputs + item * output_samples(shape) * parts);
        restore_subnormals(arithmetic);
    }
}
