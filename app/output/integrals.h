// Running integrals of autocorrelations, with errors from the scatter over blocks of time origins.
// docs/md-transport.md has the method.
#pragma once

#include "kernels/runtime/arena.h"

// Each curve has a value at `count` lags, from 0 to the longest.
typedef struct RunningIntegral {
    int64_t count;
    double *lag, *correlation, *integral, *error;
    const char *warning; // why its last value is not to be trusted, or NULL
} RunningIntegral;

// Series that are evenly spaced in time. Every row but the last `lag_rows` is a time origin, as far as they fill
// blocks.
typedef struct {
    const double *values; // [series_count][rows]
    int series_count, block_count;
    int64_t rows, lag_rows;
    double interval, factor;
} Fluctuations;

// The rows must fill the blocks. Returns NULL if the arena has failed.
RunningIntegral *integrate_correlation(const Fluctuations *series, Arena *arena);
