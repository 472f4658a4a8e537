// The power spectrum of a signal, by Welch's method.
#pragma once

#include "app/report/chart.h"
#include "app/report/sample.h"

enum { SHORTEST_SPECTRUM = 64 }; // samples

// Adds that of the real signal along the last axis that starts at `picks`, as about `points` points that are evenly
// spread on a logarithmic axis. Its samples are `spacing` apart. Stretches with values that are not finite are passed
// over.
bool add_spectrum(const Sampled *array, const Pick picks[], double spacing, int64_t points, Series series, Chart *chart,
                  Error *error);
