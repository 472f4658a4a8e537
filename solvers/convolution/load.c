#include "solvers/convolution/parts.h"

#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

#define MAX_SAMPLES 1e15

typedef struct {
    Setting *group, *input_group, *kernel_group;
    ConvolutionProblem *convolution;
    Arena *arena;
    Faults *faults;
    FileArray kernel; // as it was given
    bool is_kernel_complex, is_stack, is_bank;
} Loader;

#define REFUSE(loader, setting, ...) (setting_fault((loader)->faults, setting, __VA_ARGS__), false)

static bool open_input(const Loader *loader) {
    ConvolutionProblem *convolution = loader->convolution;
    FileArray *array = &convolution->stream.array;
    const Setting *group = loader->input_group;
    Error error;
    if (setting_find(group, "file")) {
        if (!open_array_stream(group, loader->arena, &convolution->stream, &error))
            return REFUSE(loader, group, "%s", error.message);
    } else {
        const char *type = setting_text(group, "type");
        if (type && !strchr("cf", type[0]))
            return REFUSE(loader, setting_find(group, "type"), "must be real or complex for random values");
        convolution->seed = (uint64_t)setting_integer(group, "seed");
        convolution->stream.is_complex = type && type[0] == 'c';
        double count = 1;
        FOR_EACH_CHILD(length, setting_find(group, "shape"))
            array->shape[array->rank++] = length->integer, count *= length->real;
        if (count > MAX_SAMPLES)
            return REFUSE(loader, group, "the shape %s is impossibly large",
                          format_shape(array->shape, array->rank).text);
    }
    convolution->rank = array->rank - loader->is_stack;
    return (convolution->rank >= 1 && convolution->rank <= RANK) ||
           REFUSE(loader, group, "its shape is %s, and an input has 1 to 3 axes, or one more with stack = true",
                  format_shape(array->shape, array->rank).text);
}

// A file's values are read only once its shape is known to suit the input.
static bool open_kernel(Loader *loader, ArrayStream *stream) {
    Error error;
    if (!open_array_stream(loader->kernel_group, loader->arena, stream, &error))
        return REFUSE(loader, loader->kernel_group, "%s", error.message);
    loader->kernel = stream->array;
    loader->is_kernel_complex = stream->is_complex;
    return true;
}

// scipy.ndimage centres a correlation's kernel before it is reversed, and MATLAB after.
static bool starts_late(const Setting *group) {
    const int64_t centering = setting_integer(group, "centering");
    return centering == CENTERING_MATLAB ||
           (centering == CENTERING_NDIMAGE && setting_integer(group, "operation") != OPERATION_CORRELATE);
}

static Extent extent_of(const Setting *group, int64_t n, int64_t m) {
    const int64_t mode = setting_integer(group, "mode"), shorter = min_int64(n, m);
    const int64_t start = mode == MODE_FULL ? 0 : mode == MODE_VALID ? shorter - 1 : (m - 1 + starts_late(group)) / 2;
    return (Extent){n, m,
                    mode == MODE_FULL    ? n + m - 1
                    : mode == MODE_VALID ? n + m - 2 * shorter + 1
                                         : n,
                    start - (m - 1), mode == MODE_VALID ? BOUNDARY_ZERO : (Boundary)setting_integer(group, "boundary")};
}

static bool set_shape(const Loader *loader) {
    ConvolutionProblem *convolution = loader->convolution;
    ConvolutionShape *shape = &convolution->shape;
    const FileArray *input = &convolution->stream.array, *kernel = &loader->kernel;
    const Label input_text = format_shape(input->shape, input->rank),
                kernel_text = format_shape(kernel->shape, kernel->rank);
    if (kernel->rank - loader->is_bank != convolution->rank) {
        return REFUSE(loader, loader->kernel_group,
                      "its shape is %s and the input's is %s, so their ranks differ; \"stack\" and \"bank\" declare a "
                      "leading axis, "
                      "and \"index\" or \"column\" drops one",
                      kernel_text.text, input_text.text);
    }
    *shape = (ConvolutionShape){
        .inputs = loader->is_stack ? input->shape[0] : 1,
        .kernels = loader->is_bank ? kernel->shape[0] : 1,
        .is_complex = convolution->stream.is_complex || loader->is_kernel_complex,
        .real_bytes = convolution->problem.precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float),
        .deconvolves = setting_integer(loader->group, "operation") == OPERATION_RICHARDSON_LUCY};
    shape->stored_kernels = shape->deconvolves ? 2 : shape->kernels;
    bool is_input_larger = false, is_kernel_larger = false;
    double outputs = (double)shape->inputs * (double)shape->kernels;
    for (int axis = 0; axis < RANK; axis++) {
        const int own = axis - (RANK - convolution->rank);
        const Extent extent = shape->axes[axis] =
            extent_of(loader->group, own < 0 ? 1 : input->shape[own + loader->is_stack],
                      own < 0 ? 1 : kernel->shape[own + loader->is_bank]);
        is_input_larger |= extent.input > extent.kernel, is_kernel_larger |= extent.kernel > extent.input;
        outputs *= (double)extent.output;
    }
    if (setting_integer(loader->group, "mode") == MODE_VALID && is_input_larger && is_kernel_larger) {
        return REFUSE(loader, setting_find(loader->group, "mode"),
                      "\"valid\" needs one array to be at least as large on every axis, and the shapes are %s and %s; "
                      "use \"same\" or \"full\"",
                      input_text.text, kernel_text.text);
    }
    if (shape->is_complex && (shape->deconvolves || convolution->interpolates))
        return REFUSE(loader, loader->group, "%s needs real data, and these are complex",
                      shape->deconvolves ? "richardson_lucy" : "nan = \"interpolate\"");
    return outputs < MAX_SAMPLES ||
           REFUSE(loader, loader->group, "the result would have %.3g samples, which is impossibly many", outputs);
}

static bool arrange_kernels(const Loader *loader, double *kernels) {
    const ConvolutionProblem *convolution = loader->convolution;
    const int64_t taps = kernel_samples(&convolution->shape), parts = 1 + convolution->shape.is_complex;
    const bool correlates = setting_integer(loader->group, "operation") == OPERATION_CORRELATE;
    for (int64_t bank = 0; bank < convolution->shape.kernels; bank++) {
        const double *given = loader->kernel.values + bank * taps * (1 + loader->is_kernel_complex);
        long double sum = 0, size = 0;
        for (int64_t k = 0; convolution->interpolates && k < taps; k++) sum += given[k], size += fabs(given[k]);
        if (convolution->interpolates && fabsl(sum) <= 1e-8 * size)
            return REFUSE(loader, loader->kernel_group,
                          "sums to zero, so it cannot interpolate; use nan = \"propagate\"");
        for (int64_t k = 0; k < taps; k++) {
            double *tap = kernels + (bank * taps + (correlates ? taps - 1 - k : k)) * parts;
            tap[0] = given[k * (1 + loader->is_kernel_complex)] / (convolution->interpolates ? (double)sum : 1);
            if (loader->is_kernel_complex) tap[1] = correlates ? -given[2 * k + 1] : given[2 * k + 1];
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

static bool load_kernels(Loader *loader, const ArrayStream *stream) {
    ConvolutionProblem *convolution = loader->convolution;
    ConvolutionShape *shape = &convolution->shape;
    FileArray *given = &loader->kernel;
    const int64_t given_reals = given->count * (1 + loader->is_kernel_complex);
    int64_t reals = shape->stored_kernels * (1 + shape->is_complex);
    for (int axis = 0; axis < RANK; axis++) reals *= shape->axes[axis].kernel | shape->deconvolves;
    if (stream->path) given->values = ARENA_NEW(loader->arena, double, given_reals);
    double *kernels = ARENA_NEW(loader->arena, double, reals);
    KernelSize *sizes = ARENA_NEW(loader->arena, KernelSize, shape->kernels);
    if (!sizes) return false;
    Error error;
    if (stream->path && !read_array_stream(stream, 0, given->count, given->values, &error))
        return REFUSE(loader, loader->kernel_group, "%s", error.message);
    for (int64_t k = 0; k < given_reals; k++) {
        if (!isfinite(given->values[k]))
            return REFUSE(loader, loader->kernel_group,
                          "its sample %" PRId64 " is missing or not finite, and would spoil every output",
                          k / (1 + loader->is_kernel_complex));
    }
    if (!(shape->deconvolves ? make_psf(convolution, loader->group, given->values, kernels, loader->faults)
                             : arrange_kernels(loader, kernels)))
        return false;
    for (int64_t k = 0; k < shape->kernels; k++)
        sizes[k] = size_of_kernel(shape, kernels + k * kernel_samples(shape) * (1 + shape->is_complex));
    convolution->kernels = kernels, convolution->kernel_sizes = sizes;
    return true;
}

static bool round_kernels(ConvolutionProblem *convolution, Arena *arena) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t reals = shape->stored_kernels * kernel_samples(shape) * (1 + shape->is_complex);
    void *rounded = arena_alloc(arena, reals, (size_t)shape->real_bytes);
    for (int64_t k = 0; rounded && k < reals; k++) set_real(rounded, shape->real_bytes, k, convolution->kernels[k]);
    convolution->rounded_kernels = rounded;
    return rounded;
}

static bool read_block(const Loader *loader) {
    ConvolutionProblem *convolution = loader->convolution;
    const Setting *block = setting_find(loader->group, "block");
    if (!block) return true;
    if (block->child_count != convolution->rank)
        return REFUSE(loader, block, "needs one length for each of the %d axes", convolution->rank);
    for (int axis = 0; axis < RANK; axis++) convolution->forced_size[axis] = 1;
    int axis = first_axis(convolution);
    for (const Setting *length = block->first; length && axis < RANK; length = length->next) {
        const int64_t least = max_int64(convolution->shape.axes[axis].kernel, axis == LAST ? 2 : 1);
        if (length->integer < least)
            return REFUSE(loader, length, "must be at least %" PRId64 ", to hold the kernel", least);
        convolution->forced_size[axis++] = length->integer;
    }
    return true;
}

// For a result that fails validation.
static const char *cure_of(const Loader *loader) {
    const ConvolutionProblem *convolution = loader->convolution;
    const ConvolutionShape *shape = &convolution->shape;
    const Setting *group = loader->group;
    if (shape->deconvolves) return cure_of_deconvolution(convolution);
    const bool is_even = (shape->axes[0].kernel & shape->axes[1].kernel & shape->axes[2].kernel & 1) == 0;
    if (is_even && setting_integer(group, "centering") == CENTERING_NDIMAGE && !starts_late(group) &&
        setting_integer(group, "mode") == MODE_SAME)
        return "a result that is one sample off scipy.ndimage.correlate has the centering \"matlab\"; run it again "
               "with --force";
    return convolution->outliers > 0
               ? "the rounding of a huge sample may have spread beyond its window; run it again with --force"
               : NULL;
}

static void describe_result(const Loader *loader) {
    static const char *const names[RANK] = {"z", "y", "x"};
    ConvolutionProblem *convolution = loader->convolution;
    const ConvolutionShape *shape = &convolution->shape;
    Problem *problem = &convolution->problem;
    if (problem_add_array(problem, (ArrayInfo){0}, loader->arena) < 0 ||
        problem_add_parameter(problem, (Parameter){.name = "start"}, loader->arena) < 0)
        return;
    ArrayInfo *array = problem->arrays;
    *array = (ArrayInfo){"result",
                         NULL,
                         shape->real_bytes == sizeof(float) ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64,
                         .roles = ROLE_RESULT | (shape->deconvolves ? ROLE_STATE : 0),
                         .per_site = 1 + shape->is_complex,
                         .is_complex = shape->is_complex,
                         .may_lack_values = convolution->summary.first_non_finite >= 0,
                         .cure = cure_of(loader)};
    if (loader->is_stack || loader->is_bank)
        array->axes[array->rank++] = (Axis){loader->is_stack ? "input" : "kernel", shape->inputs * shape->kernels};
    Parameter *start = problem->parameters;
    for (int axis = first_axis(convolution); axis < RANK; axis++) {
        const int64_t given = loader->kernel.shape[loader->is_bank + start->count];
        array->axes[array->rank++] = (Axis){names[axis], shape->axes[axis].output};
        start->numbers[start->count++] =
            (double)(extent_of(loader->group, shape->axes[axis].input, given).offset + given - 1);
    }
    if (shape->is_complex) array->axes[array->rank++] = (Axis){"part", 2, .letters = "ri"};
    problem->site_count = shape->inputs * shape->kernels * output_samples(shape);
    problem->headline =
        arena_format(loader->arena, "%s %s%s with %s, %s", setting_text(loader->group, "operation"),
                     shape->is_complex ? "complex " : "",
                     format_shape(convolution->stream.array.shape, convolution->stream.array.rank).text,
                     format_shape(loader->kernel.shape, loader->kernel.rank).text,
                     shape->deconvolves ? arena_format(loader->arena, "%" PRId64 " iterations", problem->step_count)
                                        : setting_text(loader->group, "mode"));
}

static bool scan(const Loader *loader) {
    Error error;
    return scan_input(loader->convolution, loader->arena, &error) ||
           REFUSE(loader, loader->input_group, "%s", error.message);
}

// The scan may turn on clipping or raise the precision. Each changes how the input is read, so it is then scanned
// again.
static bool load_samples(const Loader *loader) {
    ConvolutionProblem *convolution = loader->convolution;
    const Precision asked = convolution->problem.precision;
    Error error;
    return scan(loader) &&
           (!convolution->shape.deconvolves || admit_image(convolution, loader->group, loader->faults)) &&
           (!convolution->clips_input || scan(loader)) && suit_magnitudes(convolution, loader->group, loader->faults) &&
           (convolution->problem.precision == asked || scan(loader)) &&
           (report_non_finite(convolution, loader->group, &error) ||
            REFUSE(loader, loader->input_group, "%s", error.message));
}

static bool load(Loader *loader) {
    ConvolutionProblem *convolution = loader->convolution;
    ArrayStream stream = {0};
    const bool is_built_in = setting_find(loader->kernel_group, "builtin"), has_input = open_input(loader);
    const bool has_kernel = is_built_in ? has_input && make_kernel(loader->kernel_group, convolution->rank,
                                                                   loader->arena, loader->faults, &loader->kernel)
                                        : open_kernel(loader, &stream);
    if (!has_input || !has_kernel || !set_shape(loader) || !load_kernels(loader, &stream) || !read_block(loader))
        return false;
    if (!load_samples(loader) || !round_kernels(convolution, loader->arena)) return false;
    if (convolution->shape.deconvolves) prepare_deconvolution(convolution, loader->group);
    if (setting_integer(loader->group, "mode") == MODE_VALID &&
        setting_integer(loader->group, "boundary") != BOUNDARY_ZERO)
        setting_note(loader->group, "the mode \"valid\" reads nothing beyond the input, so \"boundary\" has no effect");
    describe_result(loader);
    return true;
}

Problem *convolution_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    ConvolutionProblem *convolution = ARENA_NEW(arena, ConvolutionProblem, 1);
    const int64_t iterations = setting_integer(group, "iterations");
    if (!convolution || !setting_or(arena, group, "boundary", iterations > 0 ? "reflect" : "zero")) return NULL;
    *convolution = (ConvolutionProblem){
        {precision, max_int64(1, iterations), .site_name = "sample", .is_one_shot = iterations == 0,
         .steps_per_cycle = 1, .variant = (int)setting_integer(group, "method")},
        .interpolates = setting_integer(group, "nan"),
        .is_local = setting_integer(group, "accuracy") == ACCURACY_LOCAL,
        .shuns_fusion = setting_find(group, "fused") && !setting_integer(group, "fused"),
        .memory_limit = setting_find(group, "device_memory") ? setting_real(group, "device_memory") : INFINITY};
    Loader loader = {group,
                     setting_find(group, "input"),
                     setting_find(group, "kernel"),
                     convolution,
                     arena,
                     faults,
                     .is_stack = setting_integer(group, "input.stack"),
                     .is_bank = setting_integer(group, "kernel.bank")};
    return load(&loader) ? &convolution->problem : NULL;
}

Problem *convolution_open_input(Setting *group, Arena *arena, Faults *faults) {
    ConvolutionProblem *convolution = ARENA_NEW(arena, ConvolutionProblem, 1);
    const Loader loader = {.input_group = setting_find(group, "input"),
                           .convolution = convolution,
                           .arena = arena,
                           .faults = faults,
                           .is_stack = setting_integer(group, "input.stack")};
    if (!convolution || !open_input(&loader)) return NULL;
    convolution->shape.is_complex = convolution->stream.is_complex;
    return &convolution->problem;
}
