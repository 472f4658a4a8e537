#include "app/timing/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

Estimate estimate_median(double *samples, int count) {
    qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
    Estimate estimate = {(samples[(count - 1) / 2] + samples[count / 2]) / 2, NAN, NAN};
    // The number of samples below the true median is binomial, with probability one half each.
    double exactly_k = ldexp(1, -count), at_most_k = exactly_k;
    for (int k = 0; at_most_k <= 0.025; k++) {
        estimate.low = samples[k];
        estimate.high = samples[count - 1 - k];
        exactly_k *= (double)(count - k) / (k + 1);
        at_most_k += exactly_k;
    }
    return estimate;
}

Estimate estimate_ratio(Estimate numerator, Estimate denominator) {
    return (Estimate){numerator.median / denominator.median, numerator.low / denominator.high,
                      numerator.high / denominator.low};
}
