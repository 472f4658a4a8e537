// One iteration of Richardson-Lucy:  u <- u conv(y / (conv(u, k) + guard), k reversed).
#include "validation/reference/convolution/state.h"

typedef struct {
    double value, doubt;
} Sum;

// Of `values`, and of any `doubts` by the kernel's magnitudes. Fails in a patch's halo.
static bool sum_window(const ConvolutionState *state, const double *kernel, const double *values, const double *doubts,
                       int64_t k, Sum *sum) {
    const Extent *axes = state->convolution->shape.axes;
    const Place place = place_of_site(&state->convolution->shape, site_of(state, k));
    long double total = 0;
    sum->doubt = 0;
    int64_t found = -1;
    for (int64_t row = 0; row < axes[0].kernel * axes[1].kernel; row++) {
        const int64_t z = extended_index(&axes[0], place.at[0] + axes[0].kernel / 2 - row / axes[1].kernel);
        const int64_t y = extended_index(&axes[1], place.at[1] + axes[1].kernel / 2 - row % axes[1].kernel);
        for (int64_t j = 0; z >= 0 && y >= 0 && j < axes[2].kernel; j++) {
            const int64_t x = extended_index(&axes[2], place.at[2] + axes[2].kernel / 2 - j),
                          site = ((place.item * axes[0].input + z) * axes[1].input + y) * axes[2].input + x;
            if (x < 0) continue;
            found = found > 0 && site_of(state, found - 1) == site ? found - 1 : find_site(state->patch, site);
            if (found < 0) return false;
            const double tap = kernel[row * axes[2].kernel + j];
            total += tap * values[found];
            if (doubts && tap != 0) sum->doubt += fabs(tap) * doubts[found];
        }
    }
    sum->value = (double)total;
    return true;
}

static bool read_blurred(ConvolutionState *state, Error *error) {
    for (int64_t first = 0, end = 1; first < state->count; first = end++) {
        while (end < state->count && site_of(state, end) == site_of(state, end - 1) + 1) end++;
        if (!read_input(state->convolution, site_of(state, first), end - first, state->blurred + first, error))
            return false;
    }
    return true;
}

static double largest_of(const double *values, int64_t count) {
    double largest = 0;
    for (int64_t k = 0; k < count; k++) largest = fmax(largest, fabs(values[k]));
    return largest;
}

// A transform's error follows the largest value anywhere, so the ratio is in doubt where the blurred estimate is faint.
// However great the doubt, an iteration that is off by more than a small share of the peak is wrong.
bool reference_deconvolve(ConvolutionState *state, Error *error) {
    const ConvolutionProblem *convolution = state->convolution;
    const double *kernel = convolution->kernels, *reversed = kernel + kernel_samples(&convolution->shape);
    const double share = convolution_rounding(convolution) * kernel_weight(convolution, 0),
                 blur_doubt = share * largest_of(state->values, state->count);
    if (!read_blurred(state, error)) return false;
#pragma omp parallel for num_threads(state->threads) schedule(dynamic, 64)
    for (int64_t k = 0; k < state->count; k++) {
        Sum blur = {0, 0};
        const bool is_known = sum_window(state, kernel, state->values, NULL, k, &blur);
        const double divisor = blur.value + DIVISION_GUARD,
                     ratio = state->ratios[k] = is_known && state->blurred[k] != 0 ? state->blurred[k] / divisor : 0;
        state->ratio_doubts[k] = ratio == 0 ? 0
                                 : fabs(divisor) > 2 * blur_doubt
                                     ? fabs(ratio) * blur_doubt / (fabs(divisor) - blur_doubt)
                                     : INFINITY;
    }
    const double correction_doubt = share * fmax(largest_of(state->ratios, state->count), 1);
#pragma omp parallel for num_threads(state->threads) schedule(dynamic, 16)
    for (int64_t k = 0; k < state->count; k++) {
        Sum correction = {1, INFINITY};
        if (state->patch && !state->patch->is_core[k]) continue;
        if (!sum_window(state, reversed, state->ratios, state->ratio_doubts, k, &correction))
            correction = (Sum){1, INFINITY};
        state->tolerances[k] = (fabs(state->values[k]) + 0x1p-126) * (correction.doubt + correction_doubt) + 0x1p-126;
        state->values[k] *= correction.value;
    }
    const double most =
        (convolution->problem.precision == PRECISION_DOUBLE ? 1e-10 : 1e-4) * largest_of(state->values, state->count);
    for (int64_t k = 0; k < state->count; k++) state->tolerances[k] = fmin(state->tolerances[k], most + 0x1p-126);
    return true;
}
