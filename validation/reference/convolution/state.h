// The convolution's reference: direct sums, in extended precision. Richardson-Lucy may use a plain transform.
#pragma once

#include "solvers/convolution/convolution.h"
#include "validation/reference/reference.h"

typedef struct {
    Arena arena;
    const ConvolutionProblem *convolution;
    const Patch *patch;
    int threads;
    bool is_judge;
    int64_t count, step;
    double *values, *tolerances;             // for each real of each site
    double *blurred, *ratios, *ratio_errors; // Richardson-Lucy's; the errors are times the kernel's weight
    bool awaits_estimate;                    // the state that was set has none, so the next stored values serve
    double least_value;                      // an estimate under this is wrong, however faithfully it was computed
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

// Relative error bounds of a correct run. The first multiplies the kernel's weight times the largest sample, and the
// second multiplies the sum of the magnitudes of an output's terms.
double transform_rounding(const ConvolutionProblem *convolution);
double summing_rounding(const ConvolutionProblem *convolution);

// Under this, numbers of the problem's precision lose digits.
static inline double least_normal(const ConvolutionProblem *convolution) {
    return convolution->problem.precision == PRECISION_DOUBLE ? 0x1p-1022 : 0x1p-126;
}

// For Richardson-Lucy: convolves values at the state's sites, for the sites that are `wanted` (all, for NULL). The sum
// is NaN if the site is not wanted, or if its window reaches beyond the patch.
bool convolve_sites(const ConvolutionState *state, const double *kernel, const double *values, const uint8_t *wanted,
                    double *sums, Error *error);

// The rough time, on one core, of one iteration on a patch's box with this side.
double box_seconds(const ConvolutionProblem *convolution, int64_t side);

bool reference_convolve(ConvolutionState *state, Error *error);
bool reference_deconvolve(ConvolutionState *state, Error *error); // one iteration

bool choose_samples(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch, Error *error);
