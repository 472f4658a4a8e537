// The parts of the solver.
#pragma once

#include "solvers/convolution/convolution.h"
#include "solvers/random.h"

// In the order of the deck's choices.
enum { OPERATION_CONVOLVE, OPERATION_CORRELATE, OPERATION_RICHARDSON_LUCY, OPERATION_WIENER };
enum { NAN_PROPAGATE, NAN_INTERPOLATE };
enum { NORMALIZE_NONE, NORMALIZE_SUM, NORMALIZE_PEAK, NORMALIZE_ENERGY };
enum { PENALTY_LAPLACIAN, PENALTY_IDENTITY };
enum { MODE_SAME, MODE_FULL, MODE_VALID };
enum { CENTERING_SIGNAL, CENTERING_NDIMAGE, CENTERING_MATLAB };
enum { ACCURACY_LOCAL, ACCURACY_OVERALL };
enum { SAFEGUARDS_SCALED, SAFEGUARDS_SCIKIT_IMAGE };
enum { KERNEL_GAUSSIAN, KERNEL_BOX, KERNEL_AIRY, KERNEL_LOWPASS, KERNEL_HIGHPASS, KERNEL_BANDPASS, KERNEL_RANDOM };

Problem *convolution_load(Setting *group, Precision precision, Arena *arena, Faults *faults);
Problem *convolution_open_input(Setting *group, Arena *arena, Faults *faults);

// A built-in kernel for an input of `rank` axes, whose sample rate is in Hz, or 0 if it is not known. Returns false
// after reporting a fault, or if the arena has failed.
bool make_kernel(Setting *group, int rank, double sample_rate, Arena *arena, Faults *faults, FileArray *kernel);

// For a kernel from a file, whose `group` may have "strict". A spacing that is not the input's is a fault or a note.
// `sample_rate` is the input's in Hz, or 0.
bool match_spacings(const ConvolutionProblem *convolution, Setting *group, const FileArray *kernel, double sample_rate,
                    Arena *arena, Error *error);

// For one real point-spread function. An even length M has its centre at M / 2 if it `starts_late`, or else before.
void note_off_centre_peak(const Setting *group, const FileArray *kernel, bool starts_late);

// By the group's "normalize", each of a bank by itself.
bool normalize_kernels(const Setting *group, int64_t kernels, bool is_complex, FileArray *given, Error *error);

// Replaces a point-spread function, which the problem's shape is for, by the kernel that undoes it.
bool make_wiener_kernel(const ConvolutionProblem *convolution, const Setting *group, Arena *arena, FileArray *kernel,
                        Error *error);

// Sets the problem's kernels from those that were given. Returns false after reporting a fault, or if the arena has
// failed.
bool arrange_kernels(ConvolutionProblem *convolution, const Setting *group, const FileArray *given, bool is_complex,
                     Arena *arena, Faults *faults);

// Once the precision is settled. Returns false if the arena has failed.
bool round_kernels(ConvolutionProblem *convolution, Arena *arena);

enum { BINADES = 2047, EXPONENT_BIAS = 1023 };

// Reads the whole input once, for its InputSummary, and keeps it if it is small enough.
bool scan_input(ConvolutionProblem *convolution, Arena *arena, Error *error);

// After the scan: finds the outliers, and moves a job that single precision cannot carry to double, which calls for
// another summary. Returns false after reporting values that the precision cannot hold.
bool suit_magnitudes(ConvolutionProblem *convolution, const Setting *group, Faults *faults);

// Richardson-Lucy's two kernels, from the one that was given. It may lengthen the shape's kernel by one on each axis.
bool make_psf(ConvolutionProblem *convolution, const Setting *group, double *given, double *kernels, Faults *faults);

// Before the scan: sets `deconvolves_by_tile`. Returns false after reporting a fault.
bool choose_residence(ConvolutionProblem *convolution, const Setting *group, Faults *faults);

// Before the scan: reads the background and the mask. If there is either, it sets the first estimate.
bool load_background(ConvolutionProblem *convolution, const Setting *group, Arena *arena, Faults *faults);

// Those of some samples as an engine takes them, in the problem's precision.
bool round_backgrounds(const ConvolutionProblem *convolution, int64_t first, int64_t count, void *rounded,
                       Error *error);

// After the scan: refuses values that are not finite, and sets `clips_input`, which calls for another summary.
bool admit_image(ConvolutionProblem *convolution, const Setting *group, Faults *faults);

// Once the precision is settled: its start, its safeguards, and whether it may use transforms.
void prepare_deconvolution(ConvolutionProblem *convolution, const Setting *group);

const char *cure_of_deconvolution(const ConvolutionProblem *convolution);

// Tells the user of NaN and infinity in the input, and how far they spread.
bool report_non_finite(const ConvolutionProblem *convolution, const Setting *group, Error *error);

extern const InputArray convolution_input;

// As read_input, in the problem's precision.
bool read_rounded_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, void *values,
                        Error *error);

static inline double real_at(const void *values, int real_bytes, int64_t index) {
    return real_bytes == sizeof(float) ? ((const float *)values)[index] : ((const double *)values)[index];
}

static inline void set_real(void *values, int real_bytes, int64_t index, double value) {
    if (real_bytes == sizeof(float)) {
        ((float *)values)[index] = (float)value;
    } else {
        ((double *)values)[index] = value;
    }
}

static inline void add_real(void *values, int real_bytes, int64_t index, double term) {
    set_real(values, real_bytes, index, real_at(values, real_bytes, index) + term);
}

// A job that is too large for memory is cut into tiles, which are consecutive stretches of the result: some inputs of
// a stack, or some rows of one input with one kernel.
typedef struct {
    ConvolutionShape shape; // of a tile. An interpolation's inputs are followed by as many masks.
    Recipe recipe;
    int64_t count, inputs, rows; // tiles, and the most that one has; rows are along the first true axis
    double bytes;                // that the engine holds
} Tiling;

typedef struct {
    int64_t input, kernel, row; // its first
    int64_t inputs, rows;
    int64_t first, count; // samples of the result
} Tile;

// Richardson-Lucy has no use for a second, since an iteration takes far longer than its share of the transfers.
static inline int slot_count(const Tiling *tiling) {
    return tiling->count > 1 && !tiling->shape.deconvolves ? MAX_SLOTS : 1;
}

bool plan_tiling(const ConvolutionProblem *convolution, Method method, Hardware hardware, double free_bytes,
                 Tiling *tiling, Error *error);
Tile tile_at(const ConvolutionProblem *convolution, const Tiling *tiling, int64_t index);
int64_t tile_of_sample(const ConvolutionProblem *convolution, const Tiling *tiling, int64_t sample);

// The tile's input, with the rows around it that its outputs depend on.
bool read_tile(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, Error *error);

static inline bool has_terms(const ConvolutionProblem *convolution) {
    return convolution->summary.first_non_finite >= 0 || (convolution->outliers > 0 && !convolution->shape.deconvolves);
}

static inline bool has_masks(const ConvolutionProblem *convolution) {
    return convolution->interpolates && convolution->summary.first_non_finite >= 0;
}

// Takes NaN, infinity and outliers out of a tile's input, and writes any masks. `terms` gets what they add to each real
// of the output, in the problem's precision.
bool extract_terms(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, void *terms,
                   Error *error);

// From a mark for each sample of some inputs, one for each of their outputs: whether its window holds a marked sample.
// Returns NULL if the arena has failed.
const uint8_t *spread_marks(const ConvolutionShape *shape, int64_t inputs, const uint8_t *marks, Arena *arena);

// A tile as the engine had it.
typedef struct {
    const ConvolutionProblem *convolution;
    const Tiling *tiling;
    Tile tile;
    const void *input;
    const void *terms;        // may be NULL
    const uint8_t *has_input; // from mark_windows_with_input; may be NULL
} TileData;

static inline bool mends_outputs(const ConvolutionProblem *convolution, const Tiling *tiling) {
    return convolution->is_local && !convolution->shape.deconvolves && tiling->recipe.method != METHOD_DIRECT;
}

// Whether there are zeros enough to repay mark_windows_with_input.
bool has_many_zeros(const ConvolutionProblem *convolution);

// For each output of each input, whether its window holds any sample but 0. Returns NULL if the arena has failed.
const uint8_t *mark_windows_with_input(const Tiling *tiling, const void *input, Arena *arena);

// Of `count` outputs from the tile's `first`, with their terms added: replaces those that a transform's rounding would
// swamp by direct sums.
void mend_faint_outputs(const TileData *data, int64_t first, int64_t count, void *values, int threads);

// astropy's rule: divides such outputs by the kernel's sum over their valid samples. `missing` is the engine's sum over
// the others.
void divide_by_weights(const TileData *data, int64_t first, int64_t count, const void *missing, void *values,
                       int threads);
