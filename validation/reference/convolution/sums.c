// out[i] = the sum over j of k[j] x[i + start - j], from the input's file, a band of rows at a time.
#include "validation/reference/convolution/state.h"

#include <string.h>

enum { ROUNDINGS = 64, LONGEST_AUTOMATIC_SUM = 2000, BAND_SAMPLES = 1 << 20, WIDEST_GAP = 4096 };

Place place_of_site(const ConvolutionShape *shape, int64_t site) {
    Place place;
    for (int axis = LAST; axis >= 0; site /= shape->axes[axis--].output)
        place.at[axis] = site % shape->axes[axis].output;
    place.item = site;
    return place;
}

// Each turn of the loop folds the index over one end.
int64_t extended_index(const Extent *axis, int64_t index) {
    const int64_t last = axis->input - 1;
    if (index < -2 * last - 2 || index > 3 * last + 2) {
        const int64_t periods[] = {INT64_MAX, 2 * last + 2, max_int64(1, 2 * last), INT64_MAX, last + 1};
        index %= periods[axis->boundary];
    }
    while (index < 0 || index > last) {
        switch (axis->boundary) {
        case BOUNDARY_ZERO: return -1;
        case BOUNDARY_NEAREST: return index < 0 ? 0 : last;
        case BOUNDARY_REFLECT: index = index < 0 ? -1 - index : 2 * last + 1 - index; break;
        case BOUNDARY_MIRROR: index = last == 0 ? 0 : index < 0 ? -index : 2 * last - index; break;
        case BOUNDARY_WRAP: index += index < 0 ? last + 1 : -last - 1; break;
        }
    }
    return index;
}

static double unit_rounding(const ConvolutionProblem *convolution) {
    return convolution->problem.precision == PRECISION_DOUBLE ? 0x1p-53 : 0x1p-24;
}

double transform_rounding(const ConvolutionProblem *convolution) { return ROUNDINGS * unit_rounding(convolution); }

// A direct sum adds up groups of taps, one after another, and each addition may lose half a rounding of the total on
// average. Left to choose, no back end sums a long kernel directly.
double summing_rounding(const ConvolutionProblem *convolution) {
    const int64_t taps = kernel_samples(&convolution->shape), width = convolution->shape.axes[LAST].kernel,
                  groups = taps / width * divide_up(width, 8);
    const int variant = convolution->problem.variant;
    const bool may_be_direct =
        variant == METHOD_DIRECT ||
        (variant == METHOD_AUTO && (convolution->needs_direct_sum || taps <= LONGEST_AUTOMATIC_SUM));
    return may_be_direct ? (double)groups / 2 * unit_rounding(convolution) : 0;
}

// Rows of one input along its first true axis, as the boundary extends them.
typedef struct {
    const ConvolutionProblem *convolution;
    int axis;
    int64_t first_row, row_samples;
    double *values;
} Band;

static bool read_band(const Band *band, int64_t input, int64_t rows, Error *error) {
    const ConvolutionShape *shape = &band->convolution->shape;
    const Extent *axis = &shape->axes[band->axis];
    for (int64_t row = 0; row < rows;) {
        const int64_t index = band->first_row + row, source = extended_index(axis, index);
        const int64_t count = index >= 0 && index < axis->input ? min_int64(rows - row, axis->input - index) : 1;
        if (source >= 0 && !read_input(band->convolution, (input * axis->input + source) * band->row_samples,
                                       count * band->row_samples,
                                       band->values + row * band->row_samples * (1 + shape->is_complex), error)) {
            return false;
        }
        row += count;
    }
    return true;
}

// Where the input that meets tap j of an axis is in the band, or -1 for a zero.
static int64_t index_in_band(const Band *band, int axis, int64_t output, int64_t j) {
    const Extent *extent = &band->convolution->shape.axes[axis];
    const int64_t index = output + extent->offset + extent->kernel - 1 - j;
    const int64_t source = index >= 0 && index < extent->input ? index : extended_index(extent, index);
    return source >= 0 && axis == band->axis ? index - band->first_row : source;
}

typedef struct {
    long double re, im;
    long double missing; // the kernel's sum over NaN, when interpolating
    // The terms without their signs: of all samples, and of the outliers alone.
    double magnitude, of_outliers;
    int64_t outliers;
} Sum;

static void add_magnitude(const ConvolutionProblem *convolution, const double *tap, const double *sample, Sum *sum) {
    const bool is_complex = convolution->shape.is_complex;
    const double re = fabs(sample[0]), im = is_complex ? fabs(sample[1]) : 0,
                 term = (fabs(tap[0]) + (is_complex ? fabs(tap[1]) : 0)) * (re + im);
    sum->magnitude += term;
    if (re >= convolution->outlier_limit || im >= convolution->outlier_limit) sum->of_outliers += term, sum->outliers++;
}

// With a call left in its loop, the extended sums would go through memory at every tap.
__attribute__((flatten)) static Sum sum_window(const Band *band, const double *kernel, const int64_t at[RANK]) {
    const ConvolutionShape *shape = &band->convolution->shape;
    const Extent *axes = shape->axes;
    const int64_t parts = 1 + shape->is_complex;
    Sum sum = {0};
    for (int64_t row = 0; row < axes[0].kernel * axes[1].kernel; row++) {
        const int64_t z = index_in_band(band, 0, at[0], row / axes[1].kernel),
                      y = index_in_band(band, 1, at[1], row % axes[1].kernel);
        for (int64_t j = 0; z >= 0 && y >= 0 && j < axes[2].kernel; j++) {
            const int64_t x = index_in_band(band, 2, at[2], j);
            if (x < 0) continue;
            const double *sample = band->values + ((z * axes[1].input + y) * axes[2].input + x) * parts,
                         *tap = kernel + (row * axes[2].kernel + j) * parts;
            if (shape->is_complex) {
                sum.re += tap[0] * sample[0] - tap[1] * sample[1];
                sum.im += tap[0] * sample[1] + tap[1] * sample[0];
                add_magnitude(band->convolution, tap, sample, &sum);
            } else if (band->convolution->interpolates && isnan(*sample)) {
                sum.missing += *tap;
            } else {
                sum.re += *tap * *sample;
                if (isnan(*sample)) return sum; // extended arithmetic is very slow on NaN
                add_magnitude(band->convolution, tap, sample, &sum);
            }
        }
    }
    return sum;
}

// A transform's error follows the peak, which leaves out the outliers. With local accuracy it is bounded by the
// window's own terms as well. An outlier adds to the error only where it adds to the sum.
static double tolerance_of(const ConvolutionProblem *convolution, Sum sum, double weight, double peak) {
    if (!isfinite(sum.magnitude)) return 0;
    const double scale = convolution->is_local
                             ? fmin(weight * peak, most_contrast(convolution->problem.precision) * sum.magnitude)
                             : weight * peak;
    return transform_rounding(convolution) * (scale + sum.of_outliers) + summing_rounding(convolution) * sum.magnitude +
           (double)sum.outliers * unit_rounding(convolution) * sum.of_outliers +
           least_normal(convolution) * (double)kernel_samples(&convolution->shape) * (1 + peak + weight);
}

// Near the least weight, NaN and a number are both right.
static void store_sum(const ConvolutionState *state, int64_t k, Sum sum, double weight, double peak) {
    const ConvolutionProblem *convolution = state->convolution;
    const double tolerance = tolerance_of(convolution, sum, weight, peak);
    if (convolution->shape.is_complex) {
        state->values[2 * k] = (double)sum.re, state->values[2 * k + 1] = (double)sum.im;
        state->tolerances[2 * k] = state->tolerances[2 * k + 1] = tolerance;
        return;
    }
    const double valid = (double)(1 - sum.missing), least = least_weight(convolution->problem.precision),
                 value = (double)sum.re / valid;
    const double valid_error = convolution->interpolates && convolution->summary.first_non_finite >= 0
                                   ? (transform_rounding(convolution) + summing_rounding(convolution)) * weight
                                   : 0;
    state->values[k] = fabs(valid) < least ? NAN : value;
    state->tolerances[k] =
        fabs(fabs(valid) - least) <= valid_error || (fabs(valid) > least && fabs(valid) <= 2 * valid_error) ? INFINITY
        : isfinite(state->values[k]) ? (tolerance + fabs(value) * valid_error) / (fabs(valid) - valid_error)
                                     : 0;
}

bool reference_convolve(ConvolutionState *state, Error *error) {
    const ConvolutionProblem *convolution = state->convolution;
    const ConvolutionShape *shape = &convolution->shape;
    const int axis = first_axis(convolution);
    const int64_t parts = 1 + shape->is_complex, taps = shape->axes[axis].kernel,
                  row_samples = input_samples(shape) / shape->axes[axis].input;
    const int64_t most_rows = min_int64(shape->axes[axis].output, max_int64(1, BAND_SAMPLES / row_samples));
    Arena arena = {0};
    Band band = {convolution, axis, 0, row_samples,
                 ARENA_NEW(&arena, double, (most_rows + taps - 1) * row_samples * parts)};
    bool ok = arena_ok(&arena, error);
    for (int64_t first = 0, end = 0; ok && first < state->count; first = end) {
        const Place start = place_of_site(shape, site_of(state, first));
        int64_t last_row = start.at[axis];
        for (; end < state->count; end++) {
            const Place next = place_of_site(shape, site_of(state, end));
            if (next.item != start.item || next.at[axis] >= start.at[axis] + most_rows ||
                next.at[axis] > last_row + taps + WIDEST_GAP / row_samples)
                break;
            last_row = next.at[axis];
        }
        const int64_t input = start.item / shape->kernels, kernel = start.item % shape->kernels;
        const double weight = convolution->kernel_sizes[kernel].weight;
        band.first_row = start.at[axis] + shape->axes[axis].offset;
        ok = read_band(&band, input, last_row - start.at[axis] + taps, error);
#pragma omp parallel for num_threads(state->threads) if ((end - first) * kernel_samples(shape) > 50000)
        for (int64_t k = first; k < (ok ? end : first); k++)
            store_sum(state, k,
                      sum_window(&band, convolution->kernels + kernel * kernel_samples(shape) * parts,
                                 place_of_site(shape, site_of(state, k)).at),
                      weight, bulk_peak(convolution, input));
    }
    arena_free(&arena);
    return ok;
}
