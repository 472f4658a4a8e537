// The sizes of a convolution, as the back ends see it. Every array has three axes, slowest first.
#pragma once

#include "kernels/runtime/basics.h"
#include "kernels/runtime/linkage.h"
#include <stdbool.h>

enum { RANK = 3, LAST = RANK - 1 };

// In the order of the choices of `boundary`.
typedef enum { BOUNDARY_ZERO, BOUNDARY_REFLECT, BOUNDARY_MIRROR, BOUNDARY_NEAREST, BOUNDARY_WRAP } Boundary;

// With the lengths of the three arrays:  output[i] = sum over j of  kernel[M - 1 - j] input[i + offset + j].
typedef struct {
    int64_t input, kernel, output, offset;
    Boundary boundary;
} Extent;

// A run convolves each input with each of some kernels that are stored side by side, into [input][kernel].
typedef struct {
    Extent axes[RANK];
    int64_t inputs, kernels, stored_kernels;
    bool is_complex;
    int real_bytes;
    bool deconvolves; // a run is one iteration of Richardson-Lucy; the second stored kernel is the first reversed
} ConvolutionShape;

// The constants of an iteration of Richardson-Lucy, whose formula is in richardson_lucy.h.
typedef struct {
    // With no negative sample or tap, both convolutions are non-negative, so a value that FFT rounding puts under
    // `least` is clamped to it.
    double guard, least;
    double background;       // times the kernel's weight
    const void *backgrounds; // in its place, one for each sample, which is negative if that is masked; may be NULL
    double masked_ratio;     // the one that a sample would have if it agreed with the model
    double total_variation, softening;
} ImageModel;

static inline int64_t input_samples(const ConvolutionShape *shape) {
    return shape->axes[0].input * shape->axes[1].input * shape->axes[2].input;
}
static inline int64_t kernel_samples(const ConvolutionShape *shape) {
    return shape->axes[0].kernel * shape->axes[1].kernel * shape->axes[2].kernel;
}
static inline int64_t output_samples(const ConvolutionShape *shape) {
    return shape->axes[0].output * shape->axes[1].output * shape->axes[2].output;
}
static inline int64_t sample_bytes(const ConvolutionShape *shape) {
    return (int64_t)shape->real_bytes * (1 + shape->is_complex);
}
static inline int64_t input_bytes(const ConvolutionShape *shape) {
    return shape->inputs * input_samples(shape) * sample_bytes(shape);
}
static inline int64_t output_bytes(const ConvolutionShape *shape) {
    return shape->inputs * shape->kernels * output_samples(shape) * sample_bytes(shape);
}

// The sample that stands at an index, or -1 for a zero.
POINTWISE int64_t source_index(const Extent *axis, int64_t index) {
    const int64_t n = axis->input;
    if ((uint64_t)index < (uint64_t)n) return index;
    if (axis->boundary == BOUNDARY_ZERO) return -1;
    if (axis->boundary == BOUNDARY_NEAREST || n <= 1) return index < 0 ? 0 : n - 1;
    const int64_t period = axis->boundary == BOUNDARY_WRAP ? n : axis->boundary == BOUNDARY_REFLECT ? 2 * n : 2 * n - 2;
    const int64_t remainder = index % period, phase = remainder < 0 ? remainder + period : remainder;
    return phase < n ? phase : period - phase - (axis->boundary == BOUNDARY_REFLECT);
}
