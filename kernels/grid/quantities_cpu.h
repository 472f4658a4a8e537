// The `derive` and `reduce` of GridKernels on the CPU. Include it after defining View, view_of(context, step),
// quantity_at(view, quantity, x, y, z) and REDUCED_COUNT. If a deck may add to that count, define
// FURTHER_REDUCED(context) too; those quantities are reduced one at a time.
#pragma once

#include "kernels/grid/bands.h"
#include <math.h>

#ifndef FURTHER_REDUCED
#define FURTHER_REDUCED(context) 0
#endif

static bool derive(const StepContext *context, int64_t step, int quantity, int64_t first_row, int64_t row_count,
                   void *rows, Error *error) {
    (void)error;
    const View view = view_of(context, step);
    const int64_t nx = context->fields[0].nx, ny = context->fields[0].ny;
#pragma omp parallel for num_threads(context->threads) schedule(static) firstprivate(view)
    for (int64_t row = first_row; row < first_row + row_count; row++) {
        Real *restrict out = (Real *)rows + (row - first_row) * nx;
        const int64_t y = row % ny, z = row / ny;
        for (int64_t x = 0; x < nx; x++) out[x] = (Real)quantity_at(&view, quantity, x, y, z);
    }
    return true;
}

enum { REDUCED_AT_ONCE = 256 };

static inline void summarise(const double *values, int64_t count, FieldSummary *summary) {
    double sum = 0, least = summary->least, most = summary->most;
#pragma omp simd reduction(+ : sum) reduction(min : least) reduction(max : most)
    for (int64_t k = 0; k < count; k++) {
        const double value = values[k];
        sum += value;
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    *summary = (FieldSummary){.sum = summary->sum + sum, .least = least, .most = most};
}

static void reduce_cells(const View view, int64_t first, int64_t count, int64_t y, int64_t z, int reduced_count,
                         FieldSummary *summaries) {
    double values[REDUCED_COUNT][REDUCED_AT_ONCE];
    for (int64_t k = 0; k < count; k++) {
        UNROLLED // so that the quantities share their work
            for (int quantity = 0; quantity < REDUCED_COUNT; quantity++) values[quantity][k] =
                quantity_at(&view, quantity, first + k, y, z);
    }
    for (int quantity = 0; quantity < REDUCED_COUNT; quantity++)
        summarise(values[quantity], count, &summaries[quantity]);
    for (int quantity = REDUCED_COUNT; quantity < reduced_count; quantity++) {
        for (int64_t k = 0; k < count; k++) values[0][k] = quantity_at(&view, quantity, first + k, y, z);
        summarise(values[0], count, &summaries[quantity]);
    }
}

static bool reduce(const StepContext *context, int64_t step, Bands bands, FieldSummary *of_bands, Error *error) {
    (void)error;
    const View view = view_of(context, step);
    const Field *grid = &context->fields[0];
    const int reduced_count = REDUCED_COUNT + FURTHER_REDUCED(context);
#pragma omp parallel for num_threads(context->threads) schedule(static)
    for (int64_t band = bands.first; band < bands.end; band++) {
        FieldSummary *summaries = of_bands + (band - bands.first) * reduced_count;
        for (int quantity = 0; quantity < reduced_count; quantity++)
            summaries[quantity] = (FieldSummary){.sum = 0, .least = INFINITY, .most = -INFINITY};
        for (int64_t row = first_row_of_band(bands, band); row < first_row_of_band(bands, band + 1); row++) {
            const RowPlace place = place_of_row(bands, grid, row);
            for (int64_t x = 0; x < grid->nx; x += REDUCED_AT_ONCE)
                reduce_cells(view, x, min_int64(REDUCED_AT_ONCE, grid->nx - x), place.y, place.z, reduced_count,
                             summaries);
        }
    }
    return true;
}
