// NaN and infinity in the input. A transform would spread them everywhere, so the back ends get zeros in their place,
// and the outputs whose windows hold one are mended afterwards.
#include "solvers/convolution/parts.h"

#include <string.h>

// Of the marks [outer][input][inner], into [outer][output][inner]: whether the output's window along the axis has one.
static void spread_along(const Extent *axis, int64_t outer, int64_t inner, const uint8_t *marks, uint8_t *spread) {
    enum { COLUMNS = 1024 };
    const int64_t strips = divide_up(inner, COLUMNS);
#pragma omp parallel for schedule(static) if (outer * inner * axis->output > 100000)
    for (int64_t task = 0; task < outer * strips; task++) {
        const int64_t line = task / strips, first = task % strips * COLUMNS, width = min_int64(COLUMNS, inner - first);
        int64_t counts[COLUMNS];
        memset(counts, 0, (size_t)width * sizeof *counts);
        for (int64_t i = 1 - axis->kernel; i < axis->output; i++) {
            const int64_t entering = source_index(axis, i + axis->offset + axis->kernel - 1),
                          leaving = i < 0 ? -1 : source_index(axis, i + axis->offset);
            for (int64_t x = 0; entering >= 0 && x < width; x++)
                counts[x] += marks[(line * axis->input + entering) * inner + first + x];
            for (int64_t x = 0; i >= 0 && x < width; x++)
                spread[(line * axis->output + i) * inner + first + x] = counts[x] > 0;
            for (int64_t x = 0; leaving >= 0 && x < width; x++)
                counts[x] -= marks[(line * axis->input + leaving) * inner + first + x];
        }
    }
}

// Sets the terms of every output whose window holds a marked sample to NaN.
static bool spoil_windows(const ConvolutionShape *shape, int64_t inputs, const uint8_t *marks, Arena *arena,
                          float *terms, Error *error) {
    int64_t outer = inputs * input_samples(shape), inner = 1;
    for (int axis = LAST; axis >= 0; axis--) {
        const Extent *extent = &shape->axes[axis];
        outer /= extent->input;
        if (extent->kernel > 1) {
            uint8_t *spread = ARENA_NEW(arena, uint8_t, outer * extent->output * inner);
            if (!arena_ok(arena, error)) return false;
            spread_along(extent, outer, inner, marks, spread);
            marks = spread;
        }
        inner *= extent->output;
    }
    const int64_t parts = 1 + shape->is_complex;
    for (int64_t item = 0; item < inputs * shape->kernels; item++) {
        const uint8_t *own = marks + item / shape->kernels * inner;
        for (int64_t k = 0; k < inner * parts; k++) {
            if (own[k >> (parts - 1)]) terms[item * inner * parts + k] = NAN;
        }
    }
    return true;
}

// Adds an infinite sample's products to one kernel's outputs. `at` counts from the first output's first input.
static void add_products(const ConvolutionShape *shape, const int64_t at[RANK], const double sample[2],
                         const double *kernel, float *terms) {
    const Extent *axes = shape->axes;
    int64_t first[RANK], end[RANK];
    for (int axis = 0; axis < RANK; axis++)
        first[axis] = max_int64(0, at[axis] - axes[axis].kernel + 1),
        end[axis] = min_int64(axes[axis].output, at[axis] + 1);
    for (int64_t z = first[0]; z < end[0]; z++) {
        for (int64_t y = first[1]; y < end[1]; y++) {
            for (int64_t x = first[2]; x < end[2]; x++) {
                const int64_t tap = kernel_samples(shape) - 1 -
                                    (((at[0] - z) * axes[1].kernel + at[1] - y) * axes[2].kernel + at[2] - x);
                const int64_t out = (z * axes[1].output + y) * axes[2].output + x;
                if (shape->is_complex) {
                    terms[2 * out] += (float)(kernel[2 * tap] * sample[0] - kernel[2 * tap + 1] * sample[1]);
                    terms[2 * out + 1] += (float)(kernel[2 * tap] * sample[1] + kernel[2 * tap + 1] * sample[0]);
                } else {
                    terms[out] += (float)(kernel[tap] * sample[0]);
                }
            }
        }
    }
}

// The boundary may repeat a sample, so this goes over the extended input.
static void add_infinities(const ConvolutionShape *shape, const double *kernels, const void *input, float *terms) {
    const Extent *axes = shape->axes;
    const int64_t parts = 1 + shape->is_complex, across = axes[1].output + axes[1].kernel - 1;
    for (int64_t row = 0; row < (axes[0].output + axes[0].kernel - 1) * across; row++) {
        const int64_t z = source_index(&axes[0], row / across + axes[0].offset),
                      y = source_index(&axes[1], row % across + axes[1].offset);
        for (int64_t i = 0; z >= 0 && y >= 0 && i < axes[2].output + axes[2].kernel - 1; i++) {
            const int64_t x = source_index(&axes[2], i + axes[2].offset),
                          index = ((z * axes[1].input + y) * axes[2].input + x) * parts;
            const double sample[2] = {x < 0 ? 0 : real_at(input, shape->real_bytes, index),
                                      x < 0 ? 0 : real_at(input, shape->real_bytes, index + parts - 1)};
            for (int64_t k = 0; (isinf(sample[0]) || isinf(sample[1])) && k < shape->kernels; k++)
                add_products(shape, (int64_t[]){row / across, row % across, i}, sample,
                             kernels + k * kernel_samples(shape) * parts, terms + k * output_samples(shape) * parts);
        }
    }
}

bool extract_flaws(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, float *terms,
                   Error *error) {
    const ConvolutionShape *shape = &tiling->shape;
    const int64_t parts = 1 + shape->is_complex, each = input_samples(shape), reals = tiling->inputs * each * parts,
                  outputs = shape->kernels * output_samples(shape) * parts;
    memset(terms, 0, (size_t)(tiling->inputs * outputs) * sizeof *terms);
    bool has_infinity = false;
#pragma omp parallel for reduction(| : has_infinity) if (reals > 100000)
    for (int64_t k = 0; k < reals; k++) has_infinity |= isinf(real_at(input, shape->real_bytes, k)) != 0;
    for (int64_t item = 0; has_infinity && item < tile.inputs; item++)
        add_infinities(shape, convolution->kernels + tile.kernel * kernel_samples(shape) * parts,
                       (const char *)input + item * each * sample_bytes(shape), terms + item * outputs);

    Arena arena = {0};
    uint8_t *marks = ARENA_NEW(&arena, uint8_t, tiling->inputs *each);
    if (!arena_ok(&arena, error)) return false;
#pragma omp parallel for if (reals > 100000)
    for (int64_t sample = 0; sample < tiling->inputs * each; sample++) {
        for (int64_t k = sample * parts; k < (sample + 1) * parts; k++) {
            const double value = real_at(input, shape->real_bytes, k);
            if (isnan(value)) marks[sample] = 1;
            if (!isfinite(value)) set_real(input, shape->real_bytes, k, 0);
            if (convolution->interpolates) set_real(input, shape->real_bytes, reals + k, isnan(value) != 0);
        }
    }
    const bool ok = convolution->interpolates || spoil_windows(shape, tiling->inputs, marks, &arena, terms, error);
    arena_free(&arena);
    return ok;
}
