// The forward pass of a neural network's convolution layer, by a ladder of methods. docs/conv-layer.md describes them.
#include "kernels/conv_layer/conv_layer.h"

#include "solvers/matmul/products.h"
#include "solvers/one_shot/array_problem.h"

enum { MAX_PADDING = 1 << 20, SAMPLED_VALUES = 1 << 18, MAX_TRANSFORMED_WEIGHTS = 1 << 28 };

// Beyond this ratio of an array's peak to its typical value, a transform's rounding would swamp the small outputs.
#define WIDEST_RANGE_FOR_TRANSFORMS 256.0
// How much larger than the sum of a filter's products the transformed values can be.
#define TRANSFORM_GROWTH 1e4

static const Key keys[] = {
    OPERAND_KEY("input", "The images, with the axes image, channel, row and column (NCHW)."),
    OPERAND_KEY("weights", "The filters, with the axes filter, channel, row and column (KCRS)."),
    {"padding", KEY_INTEGER, .help = "The zeros that are added on each side of an image.", .default_value = "0",
     .range = BETWEEN(0, MAX_PADDING)},
    {"stride", KEY_INTEGER, .help = "The step from one window to the next, along both axes.", .default_value = "1",
     .range = BETWEEN(1, MAX_PADDING)},
    METHOD_KEY(CONV_METHODS, "The rung of the ladder. auto picks by a model of the cost."),
    {0},
};

static const Key schema = {"conv_layer", KEY_GROUP, .help = "The forward pass of a convolution layer.",
                           .is_required = true, .members = keys};

static const Variant methods[] = {CONV_METHODS(METHOD_VARIANT)};

typedef struct {
    ArrayProblem arrays;
    ConvTask task;
} ConvProblem;

static void check(const Setting *group, Faults *faults) {
    check_operand(setting_find(group, "input"), faults);
    check_operand(setting_find(group, "weights"), faults);
}

static bool check_method(const ArrayTask *task, int method, Error *error) {
    const Layer *layer = layer_of(task);
    const Extent2 filter = layer->filter;
    const char *name = methods[method].name;
    if (!is_transform(method)) return true;
    if (layer->stride != 1) return FAIL(error, "%s needs a stride of 1; use implicit_gemm", name);
    if (method != CONV_FFT) {
        return (filter.height == 3 && filter.width == 3) ||
               FAIL(error, "%s needs filters of 3 x 3, not %d x %d; use fft or implicit_gemm", name, filter.height,
                    filter.width);
    }
    return (filter.height <= MAX_FFT_FILTER && filter.width <= MAX_FFT_FILTER) ||
           FAIL(error, "fft takes filters of up to %d x %d, not %d x %d; use implicit_gemm", MAX_FFT_FILTER,
                MAX_FFT_FILTER, filter.height, filter.width);
}

static bool find_layer(const int64_t *input, const int64_t *weights, const Setting *group, Layer *layer, Error *error) {
    const int64_t padding = setting_integer(group, "padding"), stride = setting_integer(group, "stride");
    const int64_t height = input[2] + 2 * padding, width = input[3] + 2 * padding;
    if (input[1] != weights[1]) {
        return FAIL(error,
                    "input is %s and weights is %s, but they need the same number of channels, on their second axes",
                    format_shape(input, 4).text, format_shape(weights, 4).text);
    }
    if (weights[2] > height || weights[3] > width) {
        return FAIL(error, "the filters are %s, and do not fit in the padded images of %s; add padding",
                    format_shape(weights + 2, 2).text, format_shape((int64_t[]){height, width}, 2).text);
    }
    const int64_t rows = (height - weights[2]) / stride + 1, columns = (width - weights[3]) / stride + 1;
    if ((double)input[1] * (double)height * (double)width > MAX_LAYER_COUNT ||
        (double)input[0] * (double)rows * (double)columns > MAX_LAYER_COUNT ||
        max_int64(input[1], weights[0]) > MAX_CHANNELS) {
        return FAIL(error,
                    "a padded image may have at most %d values, the outputs as many pixels in all, and the layer %d "
                    "channels or filters; cut it into parts",
                    MAX_LAYER_COUNT, MAX_CHANNELS);
    }
    *layer = (Layer){.images = (int)input[0],
                     .channels = (int)input[1],
                     .filters = (int)weights[0],
                     .input = {.height = (int)input[2], .width = (int)input[3]},
                     .filter = {.height = (int)weights[2], .width = (int)weights[3]},
                     .output = {.height = (int)rows, .width = (int)columns},
                     .padding = (int)padding,
                     .stride = (int)stride};
    return true;
}

// The typical value is the geometric mean of a sample of those that are not zero. The odd step avoids keeping to one
// column.
static bool suits_transforms(const Operand *operand) {
    double logarithms = 0, count = 0;
    for (int64_t k = 0; k < operand->count; k += operand->count / SAMPLED_VALUES | 1) {
        const double value = element_value(operand->type, operand->values, k);
        if (value != 0) logarithms += log(fabs(value)), count++;
    }
    return count > 0 && operand->peak <= WIDEST_RANGE_FOR_TRANSFORMS * exp(logarithms / count);
}

// The transformed filters are kept whole, and must not make a layer that fits need far more memory.
static bool has_room_for_filters(const Layer *layer, int method) {
    const Tiles tiles = tiles_of(layer, method);
    return (int64_t)layer->filters * layer->channels * tiles.points * tiles.parts * tiles.parts <=
           MAX_TRANSFORMED_WEIGHTS;
}

// winograd_4 loses a digit more than the others, so it must be asked for.
static int choose_method(const ConvTask *task, bool allows_transforms) {
    static const ConvMethod candidates[] = {CONV_IMPLICIT_GEMM, CONV_WINOGRAD_2, CONV_FFT};
    int best = CONV_DIRECT;
    Error unused;
    for (int k = 0; k < COUNT_OF(candidates); k++) {
        const int method = (int)candidates[k];
        if (!check_method(&task->arrays, method, &unused)) continue;
        if (is_transform(method) && !(allows_transforms && has_room_for_filters(&task->layer, method))) continue;
        if (layer_cost(&task->layer, method) < layer_cost(&task->layer, best)) best = method;
    }
    return best;
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    OperandForm form = {.type = real_type(precision),
                        .least_rank = 4,
                        .most_rank = 4,
                        .axes = "four axes: image, channel, row and column"};
    ConvProblem *conv = ARENA_NEW(arena, ConvProblem, 1);
    Operand input, weights;
    if (!conv || !load_operand(setting_find(group, "input"), form, 0, arena, &input, faults)) return NULL;
    form.axes = "four axes: filter, channel, row and column";
    if (!load_operand(setting_find(group, "weights"), form, 1, arena, &weights, faults)) return NULL;

    const Layer *layer = &conv->task.layer;
    Error error;
    if (!find_layer(input.shape, weights.shape, group, &conv->task.layer, &error)) {
        setting_fault(faults, group, "%s", error.message);
        return NULL;
    }
    const double terms = (double)terms_per_output(layer);
    if (!check_product_range(&input, &weights, terms, TRANSFORM_GROWTH, group, faults)) return NULL;

    ArrayProblem *arrays = &conv->arrays;
    conv->task.arrays.is_double = precision == PRECISION_DOUBLE;
    *arrays =
        (ArrayProblem){.problem = one_shot_problem(precision, "output", (int)setting_integer(group, "method")),
                       .task = &conv->task.arrays,
                       .cpu = &conv_layer_cpu,
                       .gpu = precision == PRECISION_DOUBLE ? &conv_layer_gpu_double : &conv_layer_gpu_single,
                       .methods = methods,
                       .automatic = choose_method(&conv->task, suits_transforms(&input) && suits_transforms(&weights)),
                       .check_method = check_method};
    if (!check_deck_method(arrays, group, faults)) return NULL;
    const int method = resolved_method(arrays, arrays->problem.variant);
    // By the method that needs fewest, so that no share of a ceiling is flattered.
    arrays->operations = layer_operations(layer, CONV_DIRECT);
    for (int other = CONV_WINOGRAD_2; other < CONV_METHOD_COUNT; other++) {
        if (check_method(arrays->task, other, &error))
            arrays->operations = fmin(arrays->operations, layer_operations(layer, other));
    }
    arrays->problem.headline = arena_format(arena, "%s through filters of %s, by %s", format_shape(input.shape, 4).text,
                                            format_shape(weights.shape, 4).text, methods[method].name);
    add_input(arrays, &input);
    add_input(arrays, &weights);
    const ArrayInfo result = {.name = "result",
                              .type = form.type,
                              .rank = 4,
                              .axes = {{.name = "image", .length = layer->images},
                                       {.name = "filter", .length = layer->filters},
                                       {.name = "row", .length = layer->output.height},
                                       {.name = "column", .length = layer->output.width}},
                              .per_site = 1};
    return add_result(arrays, result, group, arena, faults) ? &arrays->problem : NULL;
}

const Solver conv_layer_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = methods,
    .variant_count = CONV_METHOD_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = load,
    .tuned = &array_stepper,
};
