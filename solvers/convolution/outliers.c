// NaN, infinity and outliers in the input. A transform would spread the first two everywhere, and an outlier's rounding
// too. So the back ends get zeros in their place, and their terms are added afterwards to the windows that hold them.
#include "solvers/convolution/parts.h"

#include <inttypes.h>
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

const uint8_t *spread_marks(const ConvolutionShape *shape, int64_t inputs, const uint8_t *marks, Arena *arena) {
    int64_t outer = inputs * input_samples(shape), inner = 1;
    for (int axis = LAST; axis >= 0; axis--) {
        const Extent *extent = &shape->axes[axis];
        outer /= extent->input;
        if (extent->kernel > 1) {
            uint8_t *spread = ARENA_NEW(arena, uint8_t, outer * extent->output * inner);
            if (!spread) return NULL;
            spread_along(extent, outer, inner, marks, spread);
            marks = spread;
        }
        inner *= extent->output;
    }
    return marks;
}

// Sets the terms of every output whose window holds a marked sample to NaN.
static bool spoil_windows(const ConvolutionShape *shape, int64_t inputs, const uint8_t *marks, Arena *arena,
                          void *terms, Error *error) {
    const uint8_t *spread = spread_marks(shape, inputs, marks, arena);
    if (!spread) return FAIL_ARENA(arena, error);
    const int64_t parts = 1 + shape->is_complex, each = output_samples(shape);
    for (int64_t item = 0; item < inputs * shape->kernels; item++) {
        const uint8_t *own = spread + item / shape->kernels * each;
        for (int64_t k = 0; k < each * parts; k++) {
            if (own[k >> (parts - 1)]) set_real(terms, shape->real_bytes, item * each * parts + k, NAN);
        }
    }
    return true;
}

// Adds a sample's products to one kernel's outputs. `at` counts from the first output's first input.
static void add_products(const ConvolutionShape *shape, const int64_t at[RANK], const double sample[2],
                         const double *kernel, void *terms) {
    const Extent *axes = shape->axes;
    const int size = shape->real_bytes;
    int64_t first[RANK], end[RANK];
    for (int axis = 0; axis < RANK; axis++)
        first[axis] = max_int64(0, at[axis] - axes[axis].kernel + 1),
        end[axis] = min_int64(axes[axis].output, at[axis] + 1);
    for (int64_t z = first[0]; z < end[0]; z++) {
        for (int64_t y = first[1]; y < end[1]; y++) {
            const int64_t taps =
                kernel_samples(shape) - 1 - (((at[0] - z) * axes[1].kernel + at[1] - y) * axes[2].kernel + at[2]);
            const int64_t row = (z * axes[1].output + y) * axes[2].output;
            for (int64_t x = first[2]; !shape->is_complex && x < end[2]; x++)
                add_real(terms, size, row + x, kernel[taps + x] * sample[0]);
            for (int64_t x = first[2]; shape->is_complex && x < end[2]; x++) {
                const double *tap = kernel + 2 * (taps + x);
                add_real(terms, size, 2 * (row + x), tap[0] * sample[0] - tap[1] * sample[1]);
                add_real(terms, size, 2 * (row + x) + 1, tap[0] * sample[1] + tap[1] * sample[0]);
            }
        }
    }
}

// Infinity is never under the limit.
static bool is_outlier(const ConvolutionShape *shape, const void *input, int64_t sample, double limit) {
    const int64_t parts = 1 + shape->is_complex;
    return fabs(real_at(input, shape->real_bytes, sample * parts)) >= limit ||
           fabs(real_at(input, shape->real_bytes, (sample + 1) * parts - 1)) >= limit;
}

// The boundary may repeat a sample, so this goes over the extended input.
static void add_outliers(const ConvolutionShape *shape, const double *kernels, const void *input, double limit,
                         char *terms) {
    const Extent *axes = shape->axes;
    const int64_t parts = 1 + shape->is_complex, across = axes[1].output + axes[1].kernel - 1;
    for (int64_t row = 0; row < (axes[0].output + axes[0].kernel - 1) * across; row++) {
        const int64_t z = source_index(&axes[0], row / across + axes[0].offset),
                      y = source_index(&axes[1], row % across + axes[1].offset);
        for (int64_t i = 0; z >= 0 && y >= 0 && i < axes[2].output + axes[2].kernel - 1; i++) {
            const int64_t x = source_index(&axes[2], i + axes[2].offset),
                          index = (z * axes[1].input + y) * axes[2].input + x;
            if (x < 0 || !is_outlier(shape, input, index, limit)) continue;
            const double sample[2] = {real_at(input, shape->real_bytes, index * parts),
                                      real_at(input, shape->real_bytes, (index + 1) * parts - 1)};
            for (int64_t k = 0; k < shape->kernels; k++)
                add_products(shape, (int64_t[]){row / across, row % across, i}, sample,
                             kernels + k * kernel_samples(shape) * parts,
                             terms + k * output_samples(shape) * sample_bytes(shape));
        }
    }
}

static bool is_nan_at(const ConvolutionShape *shape, const void *input, int64_t sample) {
    const int64_t parts = 1 + shape->is_complex;
    return isnan(real_at(input, shape->real_bytes, sample * parts)) ||
           isnan(real_at(input, shape->real_bytes, (sample + 1) * parts - 1));
}

bool extract_terms(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, void *terms,
                   Error *error) {
    const ConvolutionShape *shape = &tiling->shape;
    const int64_t parts = 1 + shape->is_complex, each = input_samples(shape), samples = tiling->inputs * each,
                  size = sample_bytes(shape), term_bytes = shape->kernels * output_samples(shape) * size;
    const double limit = convolution->outlier_limit;
    memset(terms, 0, (size_t)(tiling->inputs * term_bytes));
    for (int64_t item = 0; convolution->summary.infinities + convolution->outliers > 0 && item < tile.inputs; item++)
        add_outliers(shape, convolution->kernels + tile.kernel * kernel_samples(shape) * parts,
                     (const char *)input + item * each * size, limit, (char *)terms + item * term_bytes);

    Arena arena = {0};
    uint8_t *marks = ARENA_NEW(&arena, uint8_t, samples);
    if (!arena_ok(&arena, error)) return false;
#pragma omp parallel for if (samples > 100000)
    for (int64_t sample = 0; sample < samples; sample++) {
        marks[sample] = is_nan_at(shape, input, sample);
        if (marks[sample] || is_outlier(shape, input, sample, limit))
            memset((char *)input + sample * size, 0, (size_t)size);
        if (has_masks(convolution)) set_real(input, shape->real_bytes, samples + sample, marks[sample]);
    }
    const bool ok = convolution->interpolates || convolution->summary.nans == 0 ||
                    spoil_windows(shape, tiling->inputs, marks, &arena, terms, error);
    arena_free(&arena);
    return ok;
}

// Of an input that is kept: the outputs whose window holds a NaN.
static bool count_spoiled(const ConvolutionProblem *convolution, int64_t *count, Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t samples = shape->inputs * input_samples(shape);
    Arena arena = {0};
    uint8_t *marks = ARENA_NEW(&arena, uint8_t, samples);
    for (int64_t k = 0; marks && k < samples; k++) marks[k] = is_nan_at(shape, convolution->samples, k);
    const uint8_t *spread = marks ? spread_marks(shape, shape->inputs, marks, &arena) : NULL;
    *count = 0;
    for (int64_t k = 0; spread && k < shape->inputs * output_samples(shape); k++) *count += spread[k] * shape->kernels;
    const bool ok = arena_ok(&arena, error);
    arena_free(&arena);
    return ok;
}

bool report_non_finite(const ConvolutionProblem *convolution, const Setting *group, Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t nans = convolution->summary.nans, infinities = convolution->summary.infinities,
                  outputs = shape->inputs * shape->kernels * output_samples(shape);
    if (infinities > 0)
        setting_note(group, "the input has %" PRId64 " infinite sample%s; no output whose window holds one is finite",
                     infinities, infinities == 1 ? "" : "s");
    if (nans == 0) return true;
    if (convolution->interpolates) {
        setting_reading(group, "the input has %" PRId64 " NaN, filled in from the neighbouring samples", nans);
        return true;
    }
    int64_t spoiled =
        (int64_t)fmin((double)outputs, (double)nans * (double)shape->kernels * (double)kernel_samples(shape));
    if (convolution->samples && !count_spoiled(convolution, &spoiled, error)) return false;
    (setting_is_given(group, "nan") ? setting_reading : setting_note)(
        group, "the input has %" PRId64 " NaN, so %s%" PRId64 " of the %" PRId64 " outputs are NaN%s", nans,
        convolution->samples ? "" : "up to ", spoiled, outputs,
        shape->is_complex ? "" : "; nan = \"interpolate\" fills them in from their neighbours");
    return true;
}
