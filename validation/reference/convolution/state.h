// The convolution's reference: direct sums, in extended precision.
#pragma once

#include "solvers/convolution/convolution.h"
#include "validation/reference/reference.h"

typedef struct {
    Arena arena;
    const ConvolutionProblem *convolution;
    const Patch *patch;
    int threads;
    int64_t count, step;
    double *values, *tolerances;             // for each real of each site
    double *blurred, *ratios, *ratio_doubts; // Richardson-Lucy's
} ConvolutionState;

static inline int64_t site_of(const ConvolutionState *state, int64_t k) {
    return state->patch ? state->patch->sites[k] : k;
}

// A site of the result: its input or kernel, and its place along each axis.
typedef struct {
    int64_t item, at[RANK];
} Place;

Place place_of_site(const ConvolutionShape *shape, int64_t site);

// The sample that the boundary puts at an index, or -1 for a zero.
int64_t extended_index(const Extent *axis, int64_t index);

// What a correct run may lose, as a share of the sum of the kernel's magnitudes times the largest sample.
double convolution_rounding(const ConvolutionProblem *convolution);
double kernel_weight(const ConvolutionProblem *convolution, int64_t kernel);

bool reference_convolve(ConvolutionState *state, Error *error);
bool reference_deconvolve(ConvolutionState *state, Error *error); // one iteration

bool choose_samples(const Problem *problem, Run run, uint64_t seed, Arena *arena, Patch *patch, Error *error);
