// From the kernel as it was given to the ones that the back ends convolve with.
#include "solvers/convolution/parts.h"

static bool is_normalized_anyway(const Setting *group) {
    return setting_integer(group, "operation") == OPERATION_RICHARDSON_LUCY ||
           setting_integer(group, "nan") == NAN_INTERPOLATE;
}

bool normalize_kernels(const Setting *group, int64_t kernels, bool is_complex, FileArray *given, Error *error) {
    const int64_t rule = setting_integer(group, "normalize"), parts = 1 + is_complex, taps = given->count / kernels;
    const double scale = setting_real(group, "scale");
    for (double *kernel = given->values; kernel < given->values + given->count * parts; kernel += taps * parts) {
        long double sum[2] = {0}, weight = 0, squares = 0, peak = 0;
        for (int64_t k = 0; k < taps; k++) {
            const long double re = kernel[k * parts], im = is_complex ? kernel[k * parts + 1] : 0,
                              size = is_complex ? hypotl(re, im) : fabsl(re);
            sum[0] += re, sum[1] += im, weight += size, squares += size * size, peak = size > peak ? size : peak;
        }
        if (rule == NORMALIZE_NONE && kernels == 1 && !is_complex && sum[0] == weight && fabsl(weight - 1) > 1e-3 &&
            setting_find(group, "file") && !is_normalized_anyway(group->parent))
            setting_reading(group, "kernel: it sums to %.6Lg; normalize = \"sum\" would make that 1", weight);
        if (rule == NORMALIZE_NONE) continue;
        const long double norm = rule == NORMALIZE_PEAK     ? peak / fabs(scale)
                                 : rule == NORMALIZE_ENERGY ? sqrtl(squares) / fabs(scale)
                                                            : (is_complex ? hypotl(sum[0], sum[1]) : sum[0]) / scale;
        if (!(fabsl(norm * scale) > (rule == NORMALIZE_SUM ? 1e-8 * weight : 0)))
            return FAIL(error, "its %s is zero, so it cannot be normalised by that", setting_text(group, "normalize"));
        for (int64_t k = 0; k < taps * parts; k++) kernel[k] = (double)(kernel[k] / norm);
    }
    return true;
}

// A correlation's are reversed and conjugated, and an interpolation's sum to 1.
static bool orient_kernels(const ConvolutionProblem *convolution, const Setting *group, const double *values,
                           bool is_complex, double *kernels, Faults *faults) {
    const int64_t taps = kernel_samples(&convolution->shape), parts = 1 + convolution->shape.is_complex;
    const bool correlates = setting_integer(group, "operation") == OPERATION_CORRELATE;
    for (int64_t bank = 0; bank < convolution->shape.kernels; bank++) {
        const double *given = values + bank * taps * (1 + is_complex);
        long double sum = 0, size = 0;
        for (int64_t k = 0; convolution->interpolates && k < taps; k++) sum += given[k], size += fabs(given[k]);
        if (convolution->interpolates && fabsl(sum) <= 1e-8 * size) {
            setting_fault(faults, setting_find(group, "kernel"),
                          "sums to zero, so it cannot interpolate; use nan = \"propagate\"");
            return false;
        }
        for (int64_t k = 0; k < taps; k++) {
            double *tap = kernels + (bank * taps + (correlates ? taps - 1 - k : k)) * parts;
            tap[0] = given[k * (1 + is_complex)] / (convolution->interpolates ? (double)sum : 1);
            if (is_complex) tap[1] = correlates ? -given[2 * k + 1] : given[2 * k + 1];
        }
    }
    return true;
}

static KernelSize size_of_kernel(const ConvolutionShape *shape, const double *kernel) {
    const int64_t parts = 1 + shape->is_complex;
    double weight = 0;
    int64_t heaviest = 0;
    for (int64_t k = 0; k < kernel_samples(shape) * parts; k++) {
        weight += fabs(kernel[k]);
        if (fabs(kernel[k]) > fabs(kernel[heaviest])) heaviest = k;
    }
    return (KernelSize){.weight = weight, .heaviest = heaviest / parts};
}

bool arrange_kernels(ConvolutionProblem *convolution, const Setting *group, const FileArray *given, bool is_complex,
                     Arena *arena, Faults *faults) {
    const ConvolutionShape *shape = &convolution->shape;
    int64_t reals = shape->stored_kernels * (1 + shape->is_complex);
    for (int axis = 0; axis < RANK; axis++) reals *= shape->axes[axis].kernel | shape->deconvolves;
    double *kernels = ARENA_NEW(arena, double, reals);
    KernelSize *sizes = ARENA_NEW(arena, KernelSize, shape->kernels);
    if (!sizes ||
        !(shape->deconvolves ? make_psf(convolution, group, given->values, kernels, faults)
                             : orient_kernels(convolution, group, given->values, is_complex, kernels, faults)))
        return false;
    for (int64_t k = 0; k < shape->kernels; k++)
        sizes[k] = size_of_kernel(shape, kernels + k * kernel_samples(shape) * (1 + shape->is_complex));
    convolution->kernels = kernels, convolution->kernel_sizes = sizes;
    return true;
}

bool round_kernels(ConvolutionProblem *convolution, Arena *arena) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t reals = shape->stored_kernels * kernel_samples(shape) * (1 + shape->is_complex);
    void *rounded = arena_alloc(arena, reals, (size_t)shape->real_bytes);
    for (int64_t k = 0; rounded && k < reals; k++) set_real(rounded, shape->real_bytes, k, convolution->kernels[k]);
    convolution->rounded_kernels = rounded;
    return rounded;
}
