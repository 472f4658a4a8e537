// One iteration of Richardson-Lucy:
//
//     u <- u conv(y / (conv(u, k) + w b + guard), k reversed) / (1 - lambda div(grad u / |grad u|))
//
// The kernel sums to w, and b is the background. At a masked sample the ratio is 1 / w.
#include "validation/reference/convolution/state.h"

// An error of the ratio, times the kernel's weight, that stands for no bound at all. It is finite for a transform's
// sake.
#define UNBOUNDED_ERROR 1e6

// Of the peak. Rounding stays far above it.
#define MAX_NEGATIVE_SHARE 1e-4

static bool read_blurred(ConvolutionState *state, double *backgrounds, Error *error) {
    for (int64_t first = 0, end = 1; first < state->count; first = end++) {
        while (end < state->count && site_of(state, end) == site_of(state, end - 1) + 1) end++;
        if (!read_input(state->convolution, site_of(state, first), end - first, state->blurred + first, error) ||
            !read_backgrounds(state->convolution, site_of(state, first), end - first, backgrounds + first, error))
            return false;
    }
    return true;
}

static double largest_of(const double *values, int64_t count) {
    double largest = 0;
    for (int64_t k = 0; k < count; k++) largest = fmax(largest, fabs(values[k]));
    return largest;
}

// With no more guard than leaves the answer as it is, so that a run whose guard swamps its image fails.
static bool find_ratios(ConvolutionState *state, double share, double *blurs, Error *error) {
    const ConvolutionProblem *convolution = state->convolution;
    double *backgrounds = state->ratios; // each is replaced by its ratio
    if (!read_blurred(state, backgrounds, error) ||
        !convolve_sites(state, convolution->kernels, state->values, NULL, blurs, error))
        return false;
    const double guard = fmin(convolution->model.guard, most_guard(convolution)),
                 blur_error = share * largest_of(state->values, state->count);
    for (int64_t k = 0; k < state->count; k++) {
        const double background = backgrounds[k];
        if (background == MASKED) {
            state->ratios[k] = 1 / convolution->kernel_sizes[0].weight, state->ratio_errors[k] = 0;
            continue;
        }
        const double divisor =
            fmax(blurs[k], convolution->model.least) + convolution->kernel_sizes[0].weight * background + guard;
        const double ratio = state->ratios[k] =
            !isnan(blurs[k]) && state->blurred[k] != 0 ? state->blurred[k] / divisor : 0;
        state->ratio_errors[k] =
            fabs(divisor) > 2 * blur_error
                ? fmin(convolution->kernel_sizes[0].weight * fabs(ratio) * blur_error / (fabs(divisor) - blur_error),
                       UNBOUNDED_ERROR)
            : ratio == 0 ? 0
                         : UNBOUNDED_ERROR;
    }
    return true;
}

static double estimate_at(const ConvolutionState *state, Place place) {
    int64_t site = place.item;
    for (int axis = 0; axis < RANK; axis++) site = site * state->convolution->shape.axes[axis].output + place.at[axis];
    const int64_t index = find_site(state->patch, site);
    return index < 0 ? NAN : state->values[index];
}

// One component of grad u / sqrt(|grad u|^2 + (softening u)^2), by forward differences that are 0 at the far edges.
static double unit_gradient(const ConvolutionState *state, Place place, int component) {
    const double here = estimate_at(state, place);
    double slopes[RANK], length = state->convolution->model.softening * here;
    for (int axis = 0; axis < RANK; axis++) {
        Place next = place;
        slopes[axis] =
            ++next.at[axis] < state->convolution->shape.axes[axis].output ? estimate_at(state, next) - here : 0;
        length = hypot(length, slopes[axis]);
    }
    return length == 0 ? 0 : slopes[component] / length;
}

// 1 - lambda div(...), by backward differences, for the sites that have a correction.
static void find_variation_factors(const ConvolutionState *state, const double *corrections, double *factors) {
    const ConvolutionProblem *convolution = state->convolution;
#pragma omp parallel for num_threads(state->threads) if (state->count > 10000)
    for (int64_t k = 0; k < state->count; k++) {
        factors[k] = 1;
        if (convolution->model.total_variation == 0 || isnan(corrections[k])) continue;
        const Place place = place_of_site(&convolution->shape, site_of(state, k));
        for (int axis = first_axis(convolution); axis < RANK; axis++) {
            Place before = place;
            const double inflow = --before.at[axis] < 0 ? 0 : unit_gradient(state, before, axis);
            factors[k] -= convolution->model.total_variation * (unit_gradient(state, place, axis) - inflow);
        }
    }
}

// However great the bound, an iteration is wrong if it is off by more than a small share of the peak, or by a larger
// one of the level around the site. The estimate of a non-negative image is wrong if it is plainly negative.
static void cap_tolerances(ConvolutionState *state, const double *blurs) {
    const ConvolutionProblem *convolution = state->convolution;
    const bool is_double = convolution->problem.precision == PRECISION_DOUBLE;
    const double peak = largest_of(state->values, state->count), weight = convolution->kernel_sizes[0].weight;
    const double faintest = convolution->is_local ? convolution->summary.faintest : convolution->outlier_limit;
    for (int64_t k = 0; k < state->count; k++) {
        const double level = fmax(fmax(fabs(state->values[k]), fabs(blurs[k]) / weight), faintest);
        const double most = fmin((is_double ? 1e-10 : 1e-4) * peak, (is_double ? 1e-5 : 1e-2) * level);
        state->tolerances[k] = fmin(state->tolerances[k], most) + least_normal(convolution);
    }
    state->least_value = -MAX_NEGATIVE_SHARE * peak;
}

// A transform's error follows the largest value anywhere, so the ratio is less certain where the blurred estimate is
// faint. Its error bound goes through the second convolution by the taps' magnitudes.
bool reference_deconvolve(ConvolutionState *state, Error *error) {
    const ConvolutionProblem *convolution = state->convolution;
    const int64_t taps = kernel_samples(&convolution->shape), count = state->count;
    const double *reversed = convolution->kernels + taps;
    const uint8_t *core = state->patch ? state->patch->is_core : NULL;
    const double weight = convolution->kernel_sizes[0].weight,
                 share = (transform_rounding(convolution) + summing_rounding(convolution)) * weight;
    Arena arena = {0};
    double *blurs = ARENA_NEW(&arena, double, count), *corrections = ARENA_NEW(&arena, double, count),
           *factors = ARENA_NEW(&arena, double, count), *magnitudes = ARENA_NEW(&arena, double, taps);
    bool ok = arena_ok(&arena, error);
    for (int64_t k = 0; ok && k < taps; k++) magnitudes[k] = fabs(reversed[k]) / weight;
    ok = ok && find_ratios(state, share, blurs, error) &&
         convolve_sites(state, reversed, state->ratios, core, corrections, error) &&
         (!state->is_judge || convolve_sites(state, magnitudes, state->ratio_errors, core, state->tolerances, error));
    if (ok) find_variation_factors(state, corrections, factors);
    const double correction_error =
        share * fmax(largest_of(state->ratios, count), 1 / weight) +
        0x1p-50 * largest_of(state->ratio_errors, count); // what convolving the bounds may itself lose
    for (int64_t k = 0; ok && k < count; k++) {
        if (isnan(corrections[k])) continue; // in the halo
        state->tolerances[k] = (fabs(state->values[k]) + least_normal(convolution)) *
                               (fabs(state->tolerances[k]) + correction_error) / factors[k];
        state->values[k] *= fmax(corrections[k], convolution->model.least) / factors[k];
    }
    if (ok) cap_tolerances(state, blurs);
    arena_free(&arena);
    return ok;
}
