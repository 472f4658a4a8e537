// One row or trace of the kernels that tie sources and receivers to the grid, for both back ends.
#pragma once

#include "kernels/runtime/precision.h"
#include "kernels/survey/survey.h"

POINTWISE Real *of_shot(Span span, int64_t shot) { return (Real *)span.values + shot * span.stride; }

POINTWISE void multiply_row(const SparseMatrix *matrix, int64_t shot, int64_t index, Span from, Span to) {
    const SparseRow row = matrix->rows[shot * matrix->row_stride + index];
    if (row.target < 0) return;
    const int64_t *columns = matrix->columns + shot * matrix->entry_stride;
    const Real *weights = (const Real *)matrix->weights + shot * matrix->entry_stride, *values = of_shot(from, shot);
    Real sum = 0, *product = of_shot(to, shot) + row.target;
    for (int64_t k = row.first; k < row.end; k++) sum += weights[k] * values[columns[k]];
    *product = matrix->adds ? *product + sum : sum;
}

typedef struct {
    Real of[FOOTPRINT_WIDTH];
} RealTaps;

static inline RealTaps rounded_taps(const Taps *taps) {
    RealTaps rounded;
    for (int k = 0; k < FOOTPRINT_WIDTH; k++) rounded.of[k] = (Real)taps->of[k];
    return rounded;
}

// `samples` points at a trace's first sample, and the others follow `count` apart.
POINTWISE Real interpolated(const RealTaps *taps, const Real *samples, int64_t count) {
    Real sum = 0;
    UNROLLED for (int k = 0; k < FOOTPRINT_WIDTH; k++) sum += taps->of[k] * samples[k * count];
    return sum;
}

POINTWISE void spread_value(const RealTaps *taps, Real value, Real *samples, int64_t count) {
    UNROLLED for (int k = 0; k < FOOTPRINT_WIDTH; k++) samples[k * count] += taps->of[k] * value;
}
