// The statistics of a correlated series.
#include "app/output/averages.h"

// Blocks this many correlation times long make the error about a tenth too small.
#define SHORTEST_BLOCK 5.0

// A series drifts if a straight line accounts for this share of the variance of its blocks' means.
#define DRIFTING_SHARE 0.7

// How far the power of time that a series grows by may be from 1.
#define POWER_TOLERANCE 0.15

// A longer series is thinned to this, by averaging, before its correlations are summed.
enum { MAX_POINTS = 2048 };

// Less the first value, so that a constant series gives exactly 0.
static double mean_change(const double *values, int64_t first, int64_t count) {
    double sum = 0;
    for (int64_t k = first; k < first + count; k++) sum += values[k] - values[0];
    return sum / (double)count;
}

static double variance_of_means(const double *values, int64_t blocks, int64_t length) {
    const double mean = mean_change(values, 0, blocks * length);
    double sum = 0;
    for (int64_t block = 0; block < blocks; block++) sum += pow(mean_change(values, block * length, length) - mean, 2);
    return sum / (double)(blocks - 1);
}

// The sum of the autocorrelation over lags from 1, until it first turns negative.
static double correlated_rows(const double *values, int64_t count, double variance) {
    const int64_t length = divide_up(count, MAX_POINTS), point_count = count / length;
    const double mean = mean_change(values, 0, point_count * length);
    double points[MAX_POINTS], both_sides = 0;
    for (int64_t k = 0; k < point_count; k++) points[k] = mean_change(values, k * length, length) - mean;
    for (int64_t lag = 0; lag < point_count; lag++) {
        double products = 0;
        for (int64_t k = lag; k < point_count; k++) products += points[k] * points[k - lag];
        if (products <= 0) break;
        both_sides += (lag > 0 ? 2 : 1) * products / (double)(point_count - 1);
    }
    return variance > 0 ? fmax(0, ((double)length * both_sides / variance - 1) / 2) : 0;
}

static const char *correlation_warning(const double *values, int blocks, int64_t length) {
    double products = 0, squares = 0;
    for (int block = 0; block < blocks; block++) {
        const double place = block - (blocks - 1) / 2.0;
        products += place * mean_change(values, block * length, length), squares += place * place;
    }
    return blocks > 3 && products * products >
                             DRIFTING_SHARE * squares * (blocks - 1) * variance_of_means(values, blocks, length)
               ? "the error is understated: blocks are under 5 correlation times, since the series drifts; it is "
                 "being ramped or pulled, or has yet to settle"
               : "the error is understated: blocks are under 5 correlation times; run longer";
}

Average average_in_blocks(const double *values, int blocks, int64_t length, double interval) {
    const int64_t count = blocks * length;
    const double variance = variance_of_means(values, count, 1), rows = correlated_rows(values, count, variance);
    return (Average){.mean = values[0] + mean_change(values, 0, count),
                     .error = sqrt(variance_of_means(values, blocks, length) / blocks),
                     .deviation = sqrt(variance),
                     .correlation_time = rows * interval,
                     .warning =
                         (double)length < SHORTEST_BLOCK * rows ? correlation_warning(values, blocks, length) : NULL};
}

// The steps of a random walk are nearly independent where its values are not, so the error comes from the blocks'
// slopes. Neighbouring blocks still share a little, which widens it. Independent ones would seem to correlate by
// -1 / blocks.
Average slope_in_blocks(const double *times, const double *values, int blocks, int64_t length, double start_time) {
    const int64_t last = blocks * length;
    const double slope = (values[last] - values[0]) / (times[last] - times[0]);
    double squares = 0, products = 0, before = 0;
    for (int64_t k = 0; k < last; k += length) {
        const double departure = (values[k + length] - values[k]) / (times[k + length] - times[k]) - slope;
        squares += departure * departure, products += departure * before;
        before = departure;
    }
    const double shared = fmax(0, products + squares / blocks);
    const double power = log(values[last] / values[0]) / log((times[last] - start_time) / (times[0] - start_time));
    return (Average){.mean = slope,
                     .error = sqrt((squares + 2 * shared) / (blocks - 1) / blocks),
                     .deviation = NAN,
                     .correlation_time = NAN,
                     .warning = fabs(power - 1) <= POWER_TOLERANCE
                                    ? NULL
                                    : "not to be trusted: its series does not grow in proportion to time"};
}
