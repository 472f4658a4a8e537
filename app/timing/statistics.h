// The median of a few samples, with a confidence interval that assumes nothing about their distribution.
#pragma once

typedef struct {
    double median;
    double low, high; // at least 95% confidence; NaN with fewer than six samples
} Estimate;

// Sorts the samples, of which there must be at least one.
Estimate estimate_median(double *samples, int count);

// The interval pairs the worst ends of the two, so it errs on the wide side.
Estimate estimate_ratio(Estimate numerator, Estimate denominator);
