// Convolution, correlation and deconvolution. docs/convolution.md has the conventions.
#pragma once

#include "kernels/convolution/engine.h"
#include "solvers/io/arrays/array_file.h"
#include "solvers/solver.h"

// Under this weight of valid samples, an interpolated output is NaN.
static inline double least_weight(Precision precision) { return precision == PRECISION_DOUBLE ? 1e-10 : 1e-4; }

// A transform's rounding follows the kernel's weight times the input's peak. With local accuracy, it may give only
// those outputs whose own terms add up, without their signs, to within this factor of that.
static inline double most_contrast(Precision precision) { return precision == PRECISION_DOUBLE ? 0x1p24 : 0x1p10; }

// The same for Richardson-Lucy, between the input's peak and its faintest region.
static inline double most_image_contrast(Precision precision) { return precision == PRECISION_DOUBLE ? 1e8 : 1e4; }

// In place of a background. The input is read as 0 there.
#define MASKED (-1.0)

// What one pass over the input found. A complex sample's magnitude is that of its larger part.
typedef struct {
    const double *peaks;      // the largest finite magnitude in each input of the stack
    double peak;              // of them all
    double faintest;          // the least peak, other than 0, of any short run of samples; only for Richardson-Lucy
    int64_t brightest;        // the first sample with the peak
    int64_t first_non_finite; // the first sample that is not finite, or -1
    int64_t nans, infinities, negatives, zeros;
    const int64_t *binades; // finite samples by their biased exponent as doubles; NULL for a random input
} InputSummary;

enum { RESULT_ARRAY, ESTIMATE_ARRAY };

typedef struct {
    double weight;    // the sum of its parts' magnitudes
    int64_t heaviest; // tap
} KernelSize;

typedef struct {
    Problem problem;
    // The whole job: its inputs are the stack, and its kernels the bank. The first RANK - rank axes have length 1.
    ConvolutionShape shape;
    int rank;
    bool interpolates;
    bool is_local;         // the accuracy
    bool needs_direct_sum; // transforms would be too inexact, so auto must not take them

    ArrayStream stream; // without a path, the input is random
    int stack_axes;     // its leading axes, which list inputs
    uint64_t seed;
    bool clips_input;    // negative samples are read as 0
    const void *samples; // the whole input in the problem's precision; NULL if it is too large to keep
    InputSummary summary;

    // Samples of this magnitude or more are outliers, which stay out of the transforms. The others are under
    // `bulk_limit`. Both are infinite if there is no outlier.
    double outlier_limit, bulk_limit;
    int64_t outliers;

    // For a convolution: a correlation's are reversed and conjugated, and an interpolation's sum to 1.
    const double *kernels;
    const void *rounded_kernels; // in the problem's precision
    const KernelSize *kernel_sizes;

    double first_estimate; // Richardson-Lucy's, everywhere
    ImageModel model;
    double background;         // in the input's unit
    const double *backgrounds; // in its place, one for each sample, or MASKED; may be NULL
    int64_t background_count;  // of those, which repeat along the stack
    bool masks_gaps;           // samples that are not finite are masked too
    // A large set of files is deconvolved a tile at a time, each from the first iteration on, whenever it is read. The
    // problem is then one-shot, despite its steps. It has no state, and shows validation ESTIMATE_ARRAY instead.
    bool deconvolves_by_tile;

    int64_t forced_size[RANK]; // of overlap-save's blocks; zeros if the deck leaves that open
    bool shuns_fusion, is_timed_thoroughly;
    double memory_limit; // infinite if the deck sets none
} ConvolutionProblem;

// The largest magnitude that the transforms of one input of the stack meet.
static inline double bulk_peak(const ConvolutionProblem *convolution, int64_t input) {
    return fmin(convolution->summary.peaks[input], convolution->bulk_limit);
}

// A guard beyond this share of the blurred peak changes Richardson-Lucy's answer.
static inline double most_guard(const ConvolutionProblem *convolution) {
    return 1e-6 * convolution->summary.peak * convolution->kernel_sizes[0].weight;
}

// Then the host never holds more than a few of the files, however many there are.
static inline bool streams_files(const ConvolutionProblem *convolution) {
    return convolution->stream.set && !convolution->stream.excerpt &&
           (!convolution->shape.deconvolves || convolution->deconvolves_by_tile);
}

static inline bool has_backgrounds(const ConvolutionProblem *convolution) {
    return convolution->backgrounds || convolution->masks_gaps;
}

static inline int first_axis(const ConvolutionProblem *convolution) {
    return convolution->rank == 1 ? 2 : convolution->rank == 2;
}

extern const Stepper convolution_stepper;

// Samples of the stack in row-major order, as two doubles each if the problem is complex. Not for several threads.
bool read_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *values, Error *error);

// Richardson-Lucy's background of each of the same samples, or MASKED.
bool read_backgrounds(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *levels,
                      Error *error);

// Where an instance of convolution_stepper joins its pieces: a seam comes every so many outputs along each axis,
// counted along the first true axis from the start of each tile.
typedef struct {
    int64_t tile_rows, block[RANK];
    int64_t costly_inputs; // of a tile, if reading one means repeating its iterations so far; otherwise 0
} Seams;

Seams seams_of(const void *opaque);
