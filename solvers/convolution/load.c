#include "solvers/convolution/parts.h"

#include "solvers/io/text/text.h"
#include "solvers/one_shot/metadata.h"
#include <inttypes.h>
#include <string.h>

#define MAX_SAMPLES 1e15

typedef struct {
    Setting *group, *input_group, *kernel_group;
    ConvolutionProblem *convolution;
    Arena *arena;
    Faults *faults;
    FileArray kernel; // as it was given
    bool is_kernel_complex, is_bank;
} Loader;

#define REFUSE(loader, setting, ...) (setting_fault((loader)->faults, setting, __VA_ARGS__), false)

// What the file implies is recorded in the deck, since a result may store the values without the file.
static bool find_stack_axes(const Loader *loader) {
    Setting *group = loader->input_group;
    const ArrayMetadata *metadata = loader->convolution->stream.array.metadata;
    const int listing = metadata ? metadata->listing_axes : 0;
    const Setting *stack =
        setting_or(loader->arena, group, "stack", listing > 0 || setting_find(group, "stack_axes") ? "true" : "false");
    if (!stack) return false;
    if (stack->integer && listing > 1) setting_real_or(loader->arena, group, "stack_axes", listing);
    loader->convolution->stack_axes = stack->integer ? (int)max_int64(1, setting_integer(group, "stack_axes")) : 0;
    if (stack->is_default && stack->integer && metadata && metadata->axes[0].name)
        setting_reading(group,
                        "input: each %s is convolved by itself; stack = false would make that axis one of the kernel's",
                        metadata->axes[0].name);
    return true;
}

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
    if (!find_stack_axes(loader)) return false;
    convolution->rank = array->rank - convolution->stack_axes;
    if (convolution->rank < 1 || convolution->rank > RANK)
        return REFUSE(loader, group, "its shape is %s, and an input has 1 to 3 axes, or more with stack = true",
                      format_shape(array->shape, array->rank).text);
    return convolution->rank == 1 || !setting_find(group, "sample_rate") ||
           REFUSE(loader, setting_find(group, "sample_rate"),
                  "is for a signal, and the input has %d axes; for a signal in each row, add stack = true",
                  convolution->rank);
}

// In Hz, or 0 if it is not known.
static double sample_rate_of(const Loader *loader) {
    const ArrayMetadata *metadata = loader->convolution->stream.array.metadata;
    const double given = setting_real(loader->input_group, "sample_rate"), own = metadata ? metadata->sample_rate : 0;
    if (given > 0 && own > 0 && given != own)
        setting_note(loader->input_group, "the input's sample_rate of %.9g Hz replaces its file's, which is %.9g",
                     given, own);
    return given > 0 ? given : own;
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
    if (convolution->stack_axes > 0 && kernel->rank - loader->is_bank == input->rank) {
        return REFUSE(loader, loader->kernel_group,
                      "its shape is %s, and the input, %s, is taken as a stack of separate %d-D arrays; if it is one "
                      "array, add stack = false to the input",
                      kernel_text.text, input_text.text, convolution->rank);
    }
    if (kernel->rank - loader->is_bank != convolution->rank) {
        return REFUSE(loader, loader->kernel_group,
                      "its shape is %s and the input's is %s, so their ranks differ; \"stack\" and \"bank\" declare a "
                      "leading axis, "
                      "and \"index\" or \"column\" drops one",
                      kernel_text.text, input_text.text);
    }
    if (convolution->stack_axes > 0 && loader->is_bank)
        return REFUSE(loader, setting_find(loader->kernel_group, "bank"),
                      "cannot go with a stack of inputs; run a job for each kernel");
    *shape = (ConvolutionShape){
        .inputs = 1,
        .kernels = loader->is_bank ? kernel->shape[0] : 1,
        .is_complex = convolution->stream.is_complex || loader->is_kernel_complex,
        .real_bytes = convolution->problem.precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float),
        .deconvolves = setting_integer(loader->group, "operation") == OPERATION_RICHARDSON_LUCY};
    for (int axis = 0; axis < convolution->stack_axes; axis++) shape->inputs *= input->shape[axis];
    shape->stored_kernels = shape->deconvolves ? 2 : shape->kernels;
    bool is_input_larger = false, is_kernel_larger = false;
    double outputs = (double)shape->inputs * (double)shape->kernels;
    for (int axis = 0; axis < RANK; axis++) {
        const int own = axis - (RANK - convolution->rank);
        const Extent extent = shape->axes[axis] =
            extent_of(loader->group, own < 0 ? 1 : input->shape[own + convolution->stack_axes],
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
    const bool restores = setting_integer(loader->group, "operation") >= OPERATION_RICHARDSON_LUCY;
    if (shape->is_complex && (restores || convolution->interpolates))
        return REFUSE(loader, loader->group, "%s needs real data, and these are complex",
                      restores ? setting_text(loader->group, "operation") : "nan = \"interpolate\"");
    if (input->rank + shape->is_complex > MAX_AXES)
        return REFUSE(loader, loader->input_group,
                      "its shape is %s, and a result has at most %d axes, of which complex values take one; drop one "
                      "with \"index\"",
                      input_text.text, MAX_AXES);
    return outputs < MAX_SAMPLES ||
           REFUSE(loader, loader->group, "the result would have %.3g samples, which is impossibly many", outputs);
}

static bool load_kernels(Loader *loader, const ArrayStream *stream) {
    ConvolutionProblem *convolution = loader->convolution;
    FileArray *given = &loader->kernel;
    const int64_t parts = 1 + loader->is_kernel_complex;
    if (stream->path) given->values = ARENA_NEW(loader->arena, double, given->count *parts);
    if (!given->values) return false;
    Error error;
    const double rate = convolution->rank == 1 ? sample_rate_of(loader) : 0;
    if (stream->path && !(match_spacings(convolution, loader->kernel_group, given, rate, loader->arena, &error) &&
                          read_array_stream(stream, 0, given->count, given->values, &error)))
        return REFUSE(loader, loader->kernel_group, "%s", error.message);
    for (int64_t k = 0; k < given->count * parts; k++) {
        if (!isfinite(given->values[k]))
            return REFUSE(loader, loader->kernel_group,
                          "its sample %" PRId64 " is missing or not finite, and would spoil every output", k / parts);
    }
    const bool is_wiener = setting_integer(loader->group, "operation") == OPERATION_WIENER;
    if (stream->path && !loader->is_bank && (is_wiener || convolution->shape.deconvolves))
        note_off_centre_peak(loader->group, given, starts_late(loader->group));
    if (!normalize_kernels(loader->kernel_group, convolution->shape.kernels, loader->is_kernel_complex, given,
                           &error) ||
        (is_wiener && !make_wiener_kernel(convolution, loader->group, loader->arena, given, &error)))
        return REFUSE(loader, loader->kernel_group, "%s", error.message);
    return (!is_wiener || set_shape(loader)) &&
           arrange_kernels(convolution, loader->group, given, loader->is_kernel_complex, loader->arena, loader->faults);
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

// The result's first sample lies on the input's where the mode is "same".
static void place_result(const Loader *loader, ArrayInfo *result) {
    ConvolutionProblem *convolution = loader->convolution;
    PixelMap maps[MAX_FILE_AXES];
    for (int axis = 0; axis < MAX_FILE_AXES; axis++) maps[axis] = (PixelMap){.step = 1};
    for (int axis = 0; axis < convolution->rank; axis++) {
        const int64_t centre = (loader->kernel.shape[loader->is_bank + axis] - 1 + starts_late(loader->group)) / 2;
        maps[convolution->stack_axes + axis].origin = convolution->problem.parameters[0].numbers[axis] - (double)centre;
    }
    pass_on_metadata(convolution->stream.array.metadata, convolution->stream.array.rank, maps, &convolution->problem,
                     result, loader->arena);
    const double rate = convolution->rank == 1 ? sample_rate_of(loader) : 0;
    if (rate == 0) return;
    problem_add_parameter(&convolution->problem, (Parameter){.name = "sample_rate", .count = 1, .numbers = {rate}},
                          loader->arena);
    Axis *time = &result->axes[result->rank - result->is_complex - 1];
    if (setting_find(loader->input_group, "sample_rate"))
        *time = (Axis){.name = "time",
                       .length = time->length,
                       .unit = "s",
                       .start = maps[convolution->stack_axes].origin / rate,
                       .spacing = 1 / rate};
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
    *array =
        (ArrayInfo){"result",
                    NULL,
                    shape->real_bytes == sizeof(float) ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64,
                    .roles = ROLE_RESULT | (shape->deconvolves && !convolution->deconvolves_by_tile ? ROLE_STATE : 0),
                    .per_site = 1 + shape->is_complex,
                    .is_complex = shape->is_complex,
                    .may_lack_values = convolution->summary.first_non_finite >= 0,
                    .cure = cure_of(loader)};
    for (; array->rank < convolution->stack_axes; array->rank++)
        array->axes[array->rank] = (Axis){.name = "input", .length = convolution->stream.array.shape[array->rank]};
    if (loader->is_bank) array->axes[array->rank++] = (Axis){.name = "kernel", .length = shape->kernels};
    Parameter *start = problem->parameters;
    // NOLINTBEGIN(clang-analyzer-security.ArrayBound): set_shape has counted the axes
    for (int axis = first_axis(convolution); axis < RANK; axis++) {
        const int64_t given = loader->kernel.shape[loader->is_bank + start->count];
        array->axes[array->rank++] = (Axis){names[axis], shape->axes[axis].output};
        start->numbers[start->count++] =
            (double)(extent_of(loader->group, shape->axes[axis].input, given).offset + given - 1);
    }
    if (shape->is_complex) array->axes[array->rank++] = (Axis){"part", 2, .letters = "ri"};
    // NOLINTEND(clang-analyzer-security.ArrayBound)
    place_result(loader, array);
    if (convolution->deconvolves_by_tile) {
        ArrayInfo estimate = *array;
        estimate.name = "estimate", estimate.roles = ROLE_OUTPUT | ROLE_EXTRA;
        problem_add_array(problem, estimate, loader->arena);
    }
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
    return (!convolution->shape.deconvolves ||
            (choose_residence(convolution, loader->group, loader->faults) &&
             load_background(convolution, loader->group, loader->arena, loader->faults))) &&
           scan(loader) &&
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
    const bool has_kernel =
        is_built_in ? has_input && make_kernel(loader->kernel_group, convolution->rank, sample_rate_of(loader),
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
    const int64_t operation = setting_integer(group, "operation");
    if (!convolution ||
        !setting_or(arena, group, "boundary", operation >= OPERATION_RICHARDSON_LUCY ? "reflect" : "zero") ||
        (operation == OPERATION_WIENER && !setting_or(arena, group, "penalty", "laplacian")))
        return NULL;
    *convolution = (ConvolutionProblem){
        {precision, max_int64(1, iterations), .site_name = "sample", .is_one_shot = iterations == 0,
         .steps_per_cycle = 1, .variant = (int)setting_integer(group, "method")},
        .interpolates = iterations == 0 && setting_integer(group, "nan") == NAN_INTERPOLATE,
        .is_local = setting_integer(group, "accuracy") == ACCURACY_LOCAL,
        .shuns_fusion = setting_find(group, "fused") && !setting_integer(group, "fused"),
        .is_timed_thoroughly =
            setting_integer(group->parent, "speedup.thorough") || setting_find(group->parent, "published"),
        .memory_limit = setting_find(group, "device_memory") ? setting_real(group, "device_memory") : INFINITY};
    Loader loader = {group,
                     setting_find(group, "input"),
                     setting_find(group, "kernel"),
                     convolution,
                     arena,
                     faults,
                     .is_bank = setting_integer(group, "kernel.bank")};
    return load(&loader) ? &convolution->problem : NULL;
}

Problem *convolution_open_input(Setting *group, Arena *arena, Faults *faults) {
    ConvolutionProblem *convolution = ARENA_NEW(arena, ConvolutionProblem, 1);
    const Loader loader = {
        .input_group = setting_find(group, "input"), .convolution = convolution, .arena = arena, .faults = faults};
    if (!convolution || !open_input(&loader)) return NULL;
    convolution->shape.is_complex = convolution->stream.is_complex;
    return &convolution->problem;
}
