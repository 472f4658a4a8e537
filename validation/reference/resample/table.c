// Bilinear resampling's reference. Along each axis, pixel i of the result's m lies among the input's n at
//
//   half_pixel:  x = (i + 1/2) n / m - 1/2         corners:  x = i (n - 1) / (m - 1)
//
// kept within 0 and n - 1. Its value is the mean of the four pixels around it, each weighted by its nearness.
#include "kernels/resample/resample.h"
#include "validation/reference/one_shot/sampled.h"

typedef struct {
    int64_t pixels[2];
    double weights[2];
} Neighbours;

// The division comes last, so that the weights are as precise in a long row as in a short one.
static Neighbours neighbours(ResampledAxis axis, bool aligns_corners, int64_t i) {
    const int64_t n = axis.from, m = axis.to;
    const int64_t below = aligns_corners ? max_int64(m - 1, 1) : 2 * m;
    const int64_t above = min_int64(max_int64(aligns_corners ? i * (n - 1) : (2 * i + 1) * n - m, 0), (n - 1) * below);
    const int64_t pixel = above / below;
    const double fraction = (double)(above - pixel * below) / (double)below;
    return (Neighbours){.pixels = {pixel, min_int64(pixel + 1, n - 1)}, .weights = {1 - fraction, fraction}};
}

static Expected element(const ArrayProblem *arrays, int64_t index) {
    const ResampleTask *task = (const ResampleTask *)arrays->task;
    const int64_t channel = index % task->channels, pixel = index / task->channels, line = pixel / task->columns.to;
    const Neighbours x = neighbours(task->columns, task->aligns_corners, pixel % task->columns.to);
    const Neighbours y = neighbours(task->rows, task->aligns_corners, line % task->rows.to);
    double sum = 0, least = INFINITY, most = -INFINITY;
    for (int j = 0; j < 2; j++) {
        for (int i = 0; i < 2; i++) {
            const int64_t row = line / task->rows.to * task->rows.from + y.pixels[j];
            const double value =
                input_value(arrays->task, 0, (row * task->columns.from + x.pixels[i]) * task->channels + channel);
            sum += y.weights[j] * x.weights[i] * value;
            least = fmin(least, value), most = fmax(most, value);
        }
    }
    // A blend rounds a weight, a difference, a product and a sum, and two blends follow each other. In double precision
    // the reference rounds too.
    const bool is_double = arrays->task->is_double;
    const double rounding = (is_double ? 22 : 14) * unit_roundoff(arrays->task) * fmax(most, -least) +
                            4 * (is_double ? DBL_TRUE_MIN : FLT_TRUE_MIN);
    // A texture's two weights are each good to 1/256, and it flushes subnormal values to zero.
    const double of_texture = (most - least) / 128 + rounding + FLT_MIN;
    return (Expected){.value = sum, .tolerance = arrays->problem.variant == RESAMPLE_TEXTURE ? of_texture : rounding};
}

static ReferenceLimits limits(const Problem *problem) {
    (void)problem;
    return sampled_limits(1e-7);
}

SAMPLED_REFERENCE(resample_reference, (Formula){.element = element}, .limits = limits, .choose_patch = sample_elements);
