// A transform's rounding is even, and follows the largest sample wherever that is. An output whose own terms are far
// smaller would be lost in it, so it is summed directly on the host. That serves every method and back end alike.
#include "solvers/convolution/parts.h"

// A window is summed in pieces of a kernel's row. Outputs are first screened in chunks.
enum { PIECE_TAPS = 64, CHUNK = 1024 };

// Marking the windows costs about as much as this many products for each output.
#define MARKING_COST 8

typedef struct {
    double re, im;
    double magnitude; // of the terms, without their signs
} Sum;

// One input with one kernel.
typedef struct {
    const ConvolutionShape *shape;
    const char *input;
    const double *kernel;
    int64_t heaviest;
    double base, sign; // a real sample x counts as base + sign x, and so does a zero beyond the ends
} Operands;

POINTWISE Sum sum_inner_piece(const Operands *operands, int real_bytes, const double *taps, int64_t count,
                              const void *row, int64_t last) {
    double sum = 0, magnitude = 0;
#pragma omp simd reduction(+ : sum, magnitude)
    for (int64_t j = 0; j < count; j++) {
        const double term = taps[j] * (operands->base + operands->sign * real_at(row, real_bytes, last - j));
        sum += term, magnitude += fabs(term);
    }
    return (Sum){.re = sum, .magnitude = magnitude};
}

// Tap j meets sample `last - j` of the extended row, which is NULL if it is all zeros.
static Sum sum_piece(const Operands *operands, const double *taps, int64_t count, const void *row, int64_t last) {
    const Extent *axis = &operands->shape->axes[LAST];
    const int size = operands->shape->real_bytes;
    const bool is_complex = operands->shape->is_complex;
    if (row && !is_complex && last - count + 1 >= 0 && last < axis->input) {
        return size == sizeof(float) ? sum_inner_piece(operands, sizeof(float), taps, count, row, last)
                                     : sum_inner_piece(operands, sizeof(double), taps, count, row, last);
    }
    Sum sum = {0};
    const bool is_outside = !row || (axis->boundary == BOUNDARY_ZERO && (last < 0 || last - count + 1 >= axis->input));
    for (int64_t j = 0; (!is_outside || operands->base != 0) && j < count; j++) {
        const int64_t x = row ? source_index(axis, last - j) : -1;
        if (!is_complex) {
            const double term = taps[j] * (operands->base + (x < 0 ? 0 : operands->sign * real_at(row, size, x)));
            sum.re += term, sum.magnitude += fabs(term);
        } else if (x >= 0) {
            const double *tap = taps + 2 * j, re = real_at(row, size, 2 * x), im = real_at(row, size, 2 * x + 1);
            sum.re += tap[0] * re - tap[1] * im, sum.im += tap[0] * im + tap[1] * re;
            sum.magnitude += (fabs(tap[0]) + fabs(tap[1])) * (fabs(re) + fabs(im));
        }
    }
    return sum;
}

// Stops as soon as the magnitude is `enough`. It goes round from the heaviest tap, so an output that is small only by
// cancellation costs a piece or two.
static Sum sum_window(const Operands *operands, int64_t output, double enough) {
    const ConvolutionShape *shape = operands->shape;
    const Extent *axes = shape->axes;
    int64_t last[RANK]; // the sample that meets the first tap
    for (int axis = LAST; axis >= 0; output /= axes[axis--].output)
        last[axis] = output % axes[axis].output + axes[axis].offset + axes[axis].kernel - 1;
    const int64_t width = axes[LAST].kernel, pieces = axes[0].kernel * axes[1].kernel * divide_up(width, PIECE_TAPS);
    int64_t jz = operands->heaviest / width / axes[1].kernel, jy = operands->heaviest / width % axes[1].kernel,
            jx = operands->heaviest % width / PIECE_TAPS * PIECE_TAPS;
    long double re = 0, im = 0;
    double magnitude = 0;
    for (int64_t piece = 0; piece < pieces && magnitude < enough; piece++) {
        const int64_t z = source_index(&axes[0], last[0] - jz), y = source_index(&axes[1], last[1] - jy);
        const void *row =
            z < 0 || y < 0 ? NULL : operands->input + (z * axes[1].input + y) * axes[LAST].input * sample_bytes(shape);
        const double *taps = operands->kernel + ((jz * axes[1].kernel + jy) * width + jx) * (1 + shape->is_complex);
        const Sum sum = sum_piece(operands, taps, min_int64(PIECE_TAPS, width - jx), row, last[LAST] - jx);
        re += sum.re, im += sum.im, magnitude += sum.magnitude;
        jx += PIECE_TAPS;
        if (jx >= width) jx = 0, jy++;
        if (jy == axes[1].kernel) jy = 0, jz++;
        if (jz == axes[0].kernel) jz = 0;
    }
    return (Sum){(double)re, (double)im, magnitude};
}

// An item is one input of the tile with one of its kernels.
static Operands operands_of(const TileData *data, int64_t item) {
    const ConvolutionShape *shape = &data->tiling->shape;
    const int64_t kernel = data->tile.kernel + item % shape->kernels;
    return (Operands){.shape = shape,
                      .input = (const char *)data->input +
                               item / shape->kernels * input_samples(shape) * sample_bytes(shape),
                      .kernel = data->convolution->kernels + kernel * kernel_samples(shape) * (1 + shape->is_complex),
                      .heaviest = data->convolution->kernel_sizes[kernel].heaviest,
                      .sign = 1};
}

// For samples of magnitude 1.
static double faint_limit(const TileData *data, int64_t item) {
    const ConvolutionProblem *convolution = data->convolution;
    return convolution->kernel_sizes[data->tile.kernel + item % data->tiling->shape.kernels].weight /
           most_contrast(convolution->problem.precision);
}

bool has_many_zeros(const ConvolutionProblem *convolution) {
    const ConvolutionShape *shape = &convolution->shape;
    const InputSummary *summary = &convolution->summary;
    return (double)(summary->zeros + summary->nans + convolution->outliers) * (double)kernel_samples(shape) >
           MARKING_COST * (double)(shape->inputs * input_samples(shape));
}

const uint8_t *mark_windows_with_input(const Tiling *tiling, const void *input, Arena *arena) {
    const ConvolutionShape *shape = &tiling->shape;
    const int64_t parts = 1 + shape->is_complex, samples = tiling->inputs * input_samples(shape);
    uint8_t *marks = ARENA_NEW(arena, uint8_t, samples);
    if (!marks) return NULL;
#pragma omp parallel for if (samples > 100000)
    for (int64_t k = 0; k < samples; k++)
        marks[k] = real_at(input, shape->real_bytes, k * parts) != 0 ||
                   real_at(input, shape->real_bytes, (k + 1) * parts - 1) != 0;
    return spread_marks(shape, tiling->inputs, marks, arena);
}

// In a form that the compiler turns into a vector loop for each type.
POINTWISE bool has_faint_value(const void *values, int real_bytes, int64_t count, double limit) {
    const float narrow_limit = (float)limit;
    double found = 0;
    int narrow_found = 0;
    if (real_bytes == sizeof(float)) {
#pragma omp simd reduction(| : narrow_found)
        for (int64_t k = 0; k < count; k++) narrow_found |= fabsf(((const float *)values)[k]) <= narrow_limit;
    } else {
#pragma omp simd reduction(+ : found)
        for (int64_t k = 0; k < count; k++) found += fabs(((const double *)values)[k]) <= limit ? 1 : 0;
    }
    return narrow_found || found > 0;
}

// The outputs from `first` to `end` of the tile are of one item, and `values` starts with them.
static void mend_stretch(const TileData *data, int64_t first, int64_t end, void *values) {
    const ConvolutionShape *shape = &data->tiling->shape;
    const int size = shape->real_bytes;
    const int64_t parts = 1 + shape->is_complex, each = output_samples(shape), item = first / each,
                  input = item / shape->kernels;
    const double limit = faint_limit(data, item) * bulk_peak(data->convolution, data->tile.input + input);
    if (!has_faint_value(values, size, (end - first) * parts, limit)) return;
    const Operands operands = operands_of(data, item);
    for (int64_t k = 0; k < end - first; k++) {
        const int64_t output = first + k - item * each;
        if (!(fabs(real_at(values, size, k * parts)) < limit &&
              fabs(real_at(values, size, (k + 1) * parts - 1)) < limit))
            continue;
        const bool has_input = !data->has_input || data->has_input[input * each + output];
        const Sum sum = has_input ? sum_window(&operands, output, limit) : (Sum){0};
        for (int64_t part = 0; sum.magnitude < limit && part < parts; part++) {
            const double term = data->terms ? real_at(data->terms, size, (first + k) * parts + part) : 0;
            set_real(values, size, k * parts + part, (part == 0 ? sum.re : sum.im) + term);
        }
    }
}

void mend_faint_outputs(const TileData *data, int64_t first, int64_t count, void *values, int threads) {
    const ConvolutionShape *shape = &data->tiling->shape;
    const int64_t each = output_samples(shape);
#pragma omp parallel for num_threads(threads) schedule(dynamic, 8) if (count > 8 * (int64_t)CHUNK)
    for (int64_t chunk = first; chunk < first + count; chunk += CHUNK) {
        const int64_t chunk_end = min_int64(chunk + CHUNK, first + count);
        for (int64_t from = chunk, end = 0; from < chunk_end; from = end) {
            end = min_int64(chunk_end, (from / each + 1) * each);
            mend_stretch(data, from, end, (char *)values + (from - first) * sample_bytes(shape));
        }
    }
}

// Where little weight is left, 1 less the missing weight has lost its digits, so the valid taps are summed instead.
void divide_by_weights(const TileData *data, int64_t first, int64_t count, const void *missing, void *values,
                       int threads) {
    const ConvolutionShape *shape = &data->tiling->shape;
    const int size = shape->real_bytes;
    const int64_t each = output_samples(shape), mask_offset = input_bytes(shape) / 2;
    const double least = least_weight(data->convolution->problem.precision);
#pragma omp parallel for num_threads(threads) schedule(dynamic, CHUNK) if (count > 8 * (int64_t)CHUNK)
    for (int64_t k = 0; k < count; k++) {
        const int64_t item = (first + k) / each;
        double weight = 1 - real_at(missing, size, k);
        if (data->convolution->is_local && fabs(weight) > least / 2 && fabs(weight) < faint_limit(data, item)) {
            Operands valid = operands_of(data, item);
            valid.input += mask_offset, valid.base = 1, valid.sign = -1;
            weight = sum_window(&valid, first + k - item * each, INFINITY).re;
        }
        set_real(values, size, k, fabs(weight) < least ? NAN : real_at(values, size, k) / weight);
    }
}
