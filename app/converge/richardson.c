#include "app/converge/richardson.h"

// Under one power law the two differences have the same shape. This is the least cosine of the angle between them.
#define LEAST_ALIGNMENT 0.8

// Below this order, the part that is extrapolated would be several times the part that is measured.
#define LEAST_ORDER 0.5

// On the extrapolated part, as in Roache's grid convergence index.
#define SAFETY 1.25

// Two averages differ if they are this many standard errors apart. A study compares about ten.
#define SIGNIFICANT 3.0

// Of the size of a quantity's terms.
#define NEGLIGIBLE 1e-12

enum { FINEST = LEVEL_COUNT - 1 };

const char *const trend_names[TREND_COUNT] = {
    [TREND_CONVERGING] = "converging", [TREND_IRREGULAR] = "irregular", [TREND_UNRESOLVED] = "not converging",
    [TREND_ROUNDING] = "rounding",     [TREND_NOISE] = "noise",         [TREND_UNBIASED] = "no bias seen",
    [TREND_BIASED] = "biased",         [TREND_UNSETTLED] = "unsettled", [TREND_NEGLIGIBLE] = "negligible"};

const char *const trend_meanings[TREND_COUNT] = {
    [TREND_CONVERGING] = "the differences shrink as one power of the resolution.",
    [TREND_IRREGULAR] = "the differences shrink, but change their shape, so there is no order. The levels are not yet "
                        "in the asymptotic range, or the solution has a jump.",
    [TREND_UNRESOLVED] = "the differences hardly shrink, so the error is unknown, and may be far larger than they are. "
                         "The run is too coarse, chaotic, or limited by rounding; try a finer deck or a shorter run.",
    [TREND_ROUNDING] = "the finer levels agree as well as rounding allows, so there is no order to observe.",
    [TREND_NEGLIGIBLE] = "at every level it is under 1e-12 of the fields that it comes from, so it has no order or "
                         "relative error worth giving.",
    [TREND_NOISE] = "each level draws its own random numbers, so only averages can be compared.",
    [TREND_UNBIASED] = "the averages agree within their noise. The error is the largest bias that the noise could "
                       "hide; a longer run narrows it.",
    [TREND_BIASED] = "the averages differ by more than their noise. The error is an upper bound on the bias.",
    [TREND_UNSETTLED] = "an average drifts, or its run is too short for a standard error; make the stage longer."};

static double distance(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) sum += (a[k] - b[k]) * (a[k] - b[k]);
    return sqrt(sum / (double)count);
}

static double distance_from(const double *values, double centre, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) sum += (values[k] - centre) * (values[k] - centre);
    return sqrt(sum / (double)count);
}

double variation_of(const double *values, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) sum += values[k];
    return distance_from(values, sum / (double)count, count);
}

static Convergence unknown(Trend trend) {
    return (Convergence){.trend = trend, .order = NAN, .error = NAN, .errors = {NAN, NAN, NAN}};
}

// An order above the scheme's own belongs to a term that dies out first, so it is not counted on.
static double credible_order(const Levels *levels, double order) {
    return levels->comparability.order > 0 ? fmin(order, levels->comparability.order) : order;
}

// The error of the finest level, as a multiple of its difference from the one before. NaN if it cannot be told.
static double finest_share(const Levels *levels, Trend trend, double order) {
    if (trend == TREND_CONVERGING) return SAFETY / (exp2(credible_order(levels, order)) - 1);
    if (trend == TREND_ROUNDING || trend == TREND_NEGLIGIBLE) return 1;
    // Two finer levels that agree well measure the coarsest one's error, whatever law they follow.
    return trend == TREND_IRREGULAR && levels->own_level == 0 && order >= 1 ? SAFETY : NAN;
}

Convergence judge_values(const Levels *levels, double *const values[LEVEL_COUNT], int64_t count, double rounding,
                         double terms) {
    const double coarse = distance(values[0], values[1], count), fine = distance(values[1], values[2], count),
                 both = distance(values[0], values[2], count), order = log2(coarse / fine);
    const double alignment = (both * both - coarse * coarse - fine * fine) / (2 * coarse * fine);
    const bool shrinks = fine > 0 && order >= LEAST_ORDER;
    const double size = distance_from(values[FINEST], 0, count);
    const bool is_rounding = fine <= rounding * size || fmax(fine, size) <= rounding * terms;
    const bool converges = shrinks && alignment >= LEAST_ALIGNMENT,
               is_negligible = fmax(size, fmax(coarse, fine)) < NEGLIGIBLE * terms;
    Convergence found = unknown(levels->comparability.is_random ? TREND_NOISE
                                : converges && !is_negligible   ? TREND_CONVERGING
                                : is_rounding && !converges     ? TREND_ROUNDING
                                : is_negligible                 ? TREND_NEGLIGIBLE
                                : shrinks                       ? TREND_IRREGULAR
                                                                : TREND_UNRESOLVED);
    if (found.trend == TREND_CONVERGING) found.order = order;
    found.differences[0] = coarse, found.differences[1] = fine;
    found.scale = size;
    const double rest = fine * finest_share(levels, found.trend, order);
    found.errors[0] = both + rest, found.errors[1] = fine + rest, found.errors[2] = rest;
    found.error = found.errors[levels->own_level];
    return found;
}

Convergence judge_errors(const Levels *levels, const double errors[LEVEL_COUNT], double scale, double floor) {
    const double first = log2(errors[0] / errors[1]), second = log2(errors[1] / errors[2]);
    const bool is_regular = fmin(first, second) >= LEAST_ORDER && fabs(first - second) <= 0.5;
    Convergence found = unknown(is_regular                          ? TREND_CONVERGING
                                : errors[FINEST] <= floor           ? TREND_ROUNDING
                                : first + second >= 2 * LEAST_ORDER ? TREND_IRREGULAR
                                                                    : TREND_UNRESOLVED);
    if (is_regular) found.order = (first + second) / 2;
    for (int level = 0; level < LEVEL_COUNT; level++) found.errors[level] = errors[level];
    found.differences[0] = found.differences[1] = NAN;
    found.error = errors[levels->own_level];
    found.scale = scale;
    return found;
}

// Noise hides the order, so the bias is taken to fall with the scheme's, or else with the first.
Convergence judge_means(const Levels *levels, const double means[LEVEL_COUNT], const double deviations[LEVEL_COUNT]) {
    Convergence found = unknown(TREND_UNSETTLED);
    found.differences[0] = fabs(means[0] - means[1]), found.differences[1] = fabs(means[1] - means[2]);
    found.scale = fabs(means[FINEST]);
    if (!deviations) return found;
    const double order = fmax(1, levels->comparability.order);
    const double gap = fabs(means[0] - means[FINEST]), noise = hypot(deviations[0], deviations[FINEST]);
    found.trend = gap > SIGNIFICANT * noise ? TREND_BIASED : TREND_UNBIASED;
    // The finest level's average has a bias too.
    const double coarsest_bias = (gap + SIGNIFICANT * noise) / (1 - exp2(-FINEST * order));
    found.error = coarsest_bias * exp2(-levels->own_level * order);
    return found;
}
