#include "app/output/integrals.h"

#include "kernels/runtime/basics.h"
#include <math.h>

enum { MAX_INTERVALS = 400 };

// A correlation that falls below this in one row is too coarsely sampled for the trapezoid rule.
#define LEAST_NEIGHBOUR_CORRELATION 0.4

// The integral has not levelled off if the second half of the lags adds more than this share, and so many of its own
// standard errors.
#define PLATEAU_SHARE 0.02
#define PLATEAU_ERRORS 2.5

// Over the series and the origins of one block.
typedef struct {
    double correlation, integral;
} LagMeans;

// The trapezoid rule takes in every row up to the lag, however few lags are reported, since the sum of the later values
// slides along with the origin.
static LagMeans means_at(const Fluctuations *series, int block, int64_t lag) {
    const int64_t length = (series->rows - series->lag_rows) / series->block_count;
    LagMeans sums = {0};
    for (int k = 0; k < series->series_count; k++) {
        const double *x = series->values + k * series->rows + block * length;
        double ahead = 0;
        for (int64_t row = 0; row < lag; row++) ahead += x[row];
        for (int64_t row = 0; row < length; row++) {
            const double change = x[row + lag] - x[row];
            sums.correlation += x[row] * x[row + lag];
            sums.integral += x[row] * (ahead + change / 2);
            ahead += change;
        }
    }
    const double weight = series->factor / (double)(length * series->series_count);
    return (LagMeans){.correlation = weight * sums.correlation, .integral = weight * series->interval * sums.integral};
}

// Welford's update, over the blocks.
typedef struct {
    double count, mean, squares;
} Scatter;

static void scatter_add(Scatter *scatter, double value) {
    const double change = value - scatter->mean;
    scatter->mean += change / ++scatter->count;
    scatter->squares += change * (value - scatter->mean);
}

static double standard_error(Scatter scatter) { return sqrt(scatter.squares / (scatter.count * (scatter.count - 1))); }

static const char *find_warning(const Fluctuations *series, const RunningIntegral *found) {
    Scatter late = {0}, next = {0};
    for (int block = 0; block < series->block_count; block++) {
        scatter_add(&late, means_at(series, block, series->lag_rows).integral -
                               means_at(series, block, series->lag_rows / 2).integral);
        scatter_add(&next, means_at(series, block, 1).correlation);
    }
    if (next.mean < LEAST_NEIGHBOUR_CORRELATION * found->correlation[0])
        return "the rows are too far apart to follow the correlation; lower output.thermo_every";
    const double allowed =
        fmax(PLATEAU_ERRORS * standard_error(late), PLATEAU_SHARE * fabs(found->integral[found->count - 1]));
    return fabs(late.mean) > allowed ? "the running integral has not levelled off; raise the lag" : NULL;
}

RunningIntegral *integrate_correlation(const Fluctuations *series, Arena *arena) {
    const int64_t stride = divide_up(series->lag_rows, MAX_INTERVALS), count = 1 + divide_up(series->lag_rows, stride);
    RunningIntegral *found = ARENA_NEW(arena, RunningIntegral, 1);
    double *curves = ARENA_NEW(arena, double, 4 * count);
    if (!found || !curves) return NULL;
    *found = (RunningIntegral){.count = count,
                               .lag = curves,
                               .correlation = curves + count,
                               .integral = curves + 2 * count,
                               .error = curves + 3 * count};
    for (int64_t point = 0; point < count; point++) {
        const int64_t lag = min_int64(point * stride, series->lag_rows);
        Scatter integrals = {0};
        for (int block = 0; block < series->block_count; block++) {
            const LagMeans means = means_at(series, block, lag);
            found->correlation[point] += means.correlation / series->block_count;
            scatter_add(&integrals, means.integral);
        }
        found->lag[point] = (double)lag * series->interval;
        found->integral[point] = integrals.mean;
        found->error[point] = standard_error(integrals);
    }
    found->warning = find_warning(series, found);
    return found;
}
