// The parts of the solver.
#pragma once

#include "solvers/convolution/convolution.h"
#include "solvers/support/random.h"

// In the order of the deck's choices.
enum { OPERATION_CONVOLVE, OPERATION_CORRELATE, OPERATION_RICHARDSON_LUCY };
enum { MODE_SAME, MODE_FULL, MODE_VALID };
enum { KERNEL_GAUSSIAN, KERNEL_BOX, KERNEL_AIRY, KERNEL_LOWPASS, KERNEL_HIGHPASS, KERNEL_BANDPASS, KERNEL_RANDOM };

Problem *convolution_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// A built-in kernel for an input of `rank` axes. Returns false after reporting a fault, or if the arena has failed.
bool make_kernel(Setting *group, int rank, Arena *arena, Faults *faults, FileArray *kernel);

// Reads the whole input once, for its peaks and flaws, and keeps it if it is small enough.
bool survey_input(ConvolutionProblem *convolution, Arena *arena, Error *error);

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

bool plan_tiling(const ConvolutionProblem *convolution, Method method, Hardware hardware, double free_bytes,
                 Tiling *tiling, Error *error);
Tile tile_at(const ConvolutionProblem *convolution, const Tiling *tiling, int64_t index);
int64_t tile_of_sample(const ConvolutionProblem *convolution, const Tiling *tiling, int64_t sample);

// The tile's input, with the rows around it that its outputs depend on.
bool read_tile(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, Error *error);

// Takes NaN and infinity out of a tile's input, and writes any masks. `terms` gets what they add to each real of the
// output: zero, an infinity or NaN.
bool extract_flaws(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, float *terms,
                   Error *error);
