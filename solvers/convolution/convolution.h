// Convolution, correlation and Richardson-Lucy deconvolution. docs/convolution.md has the conventions.
#pragma once

#include "kernels/convolution/engine.h"
#include "solvers/solver.h"
#include "solvers/support/array_file.h"

// Under this weight of valid samples, an interpolated output is NaN.
static inline double least_weight(Precision precision) { return precision == PRECISION_DOUBLE ? 1e-10 : 1e-4; }

typedef struct {
    Problem problem;
    // The whole job: its inputs are the stack, and its kernels the bank. The first RANK - rank axes have length 1.
    ConvolutionShape shape;
    int rank;
    bool interpolates;
    bool needs_direct_sum; // transforms would be too inexact, so auto must not take them

    ArrayStream stream; // without a path, the input is random
    uint64_t seed;
    const void *samples; // the whole input in the problem's precision; NULL if it is too large to keep
    const double *peaks; // the largest finite magnitude in each input of the stack
    bool has_negatives;
    int64_t first_flaw; // the first sample that is not finite, or -1

    // For a convolution: a correlation's are reversed and conjugated, and an interpolation's sum to 1.
    const double *kernels;
    const void *rounded_kernels; // in the problem's precision

    int64_t forced_size[RANK]; // of overlap-save's blocks; zeros if the deck leaves that open
    bool shuns_fusion;
    double memory_limit; // infinite if the deck sets none
} ConvolutionProblem;

static inline int first_axis(const ConvolutionProblem *convolution) {
    return convolution->rank == 1 ? 2 : convolution->rank == 2;
}

extern const Solver convolution_solver;
extern const Stepper convolution_stepper;

// Samples of the stack in row-major order, as two doubles each if the problem is complex. Not for several threads.
bool read_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *values, Error *error);

// Where an instance of convolution_stepper joins its pieces: a seam comes every so many outputs along each axis,
// counted along the first true axis from the start of each tile.
typedef struct {
    int64_t tile_rows, block[RANK];
} Seams;

Seams seams_of(const void *instance);
