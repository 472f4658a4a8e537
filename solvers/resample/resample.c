// Bilinear resampling of images, by a ladder of methods. docs/resample.md has the conventions and the rungs.
#include "kernels/resample/resample.h"

#include "solvers/one_shot/array_problem.h"
#include "solvers/one_shot/metadata.h"
#include <float.h>

enum { CHANNELS_AUTO, CHANNELS_FIRST, CHANNELS_LAST };
enum { MOST_COLOURS = 4 };

static const Key keys[] = {
    OPERAND_KEY("input", "An image, or a stack of them, with or without channels."),
    {"shape", KEY_INTEGER, .help = "The rows and columns of each image of the result.", .is_required = true,
     .range = AT_LEAST(1), .least_items = 2, .most_items = 2},
    {"centering", KEY_CHOICE,
     .help = "With half_pixel the outer edges of the two images coincide, as in OpenCV. With corners the centres of "
             "their corner pixels do.",
     .default_value = "half_pixel", .choices = CHOICES("half_pixel", "corners")},
    {"channels", KEY_CHOICE,
     .help = "With first, the last two axes are the rows and columns. With last, an axis of channels follows them. "
             "auto is last if there are three axes or more and the last is at most 4 long.",
     .default_value = "auto", .choices = CHOICES("auto", "first", "last")},
    METHOD_KEY(RESAMPLE_METHODS, "The rung of the ladder. auto is strips. texture keeps only 8 bits of each weight."),
    {0},
};

static const Key schema = {"resample", KEY_GROUP, .help = "Bilinear resampling of images to another size.",
                           .is_required = true, .members = keys};

static const Variant methods[] = {RESAMPLE_METHODS(METHOD_VARIANT)};

typedef struct {
    ArrayProblem arrays;
    ResampleTask task;
} ResampleProblem;

static void check(const Setting *group, Faults *faults) { check_operand(setting_find(group, "input"), faults); }

static bool check_method(const ArrayTask *arrays, int method, Error *error) {
    const ResampleTask *task = (const ResampleTask *)arrays;
    if (method != RESAMPLE_TEXTURE) return true;
    if (arrays->is_double) return FAIL(error, "texture needs precision = \"single\"");
    return max_int64(task->images * task->rows.from, (int64_t)task->columns.from * task->channels) <=
               MAX_TEXTURE_SIDE ||
           FAIL(error, "texture takes at most %d input rows in all, and as many values in a row; choose another method",
                MAX_TEXTURE_SIDE);
}

// The axis of the rows, or -1 after reporting a fault. The columns are the next.
static int find_row_axis(const Operand *input, const Setting *group, Faults *faults) {
    const Setting *key = setting_find(group, "channels");
    const Label shape = format_shape(input->shape, input->rank);
    if (key->integer == CHANNELS_LAST && input->rank == 2) {
        setting_fault(faults, key, "the input is %s, which has no axis of channels", shape.text);
        return -1;
    }
    if (key->integer != CHANNELS_AUTO || input->rank == 2) return input->rank - (key->integer == CHANNELS_LAST ? 3 : 2);
    const int axis = input->rank - (input->shape[input->rank - 1] <= MOST_COLOURS ? 3 : 2);
    setting_note(setting_find(group, "input"),
                 "the input has the shape %s, and is taken as images of %s; \"channels\" can change that", shape.text,
                 format_shape(input->shape + axis, 2).text);
    return axis;
}

// Fills in the task's sizes and the result's axes.
static bool find_sizes(const Operand *input, const Setting *group, ResampleTask *task, ArrayInfo *result,
                       Faults *faults) {
    const int axis = find_row_axis(input, group, faults);
    if (axis < 0) return false;
    int64_t to[2] = {0}, *next = to;
    FOR_EACH_CHILD(length, setting_find(group, "shape")) *next++ = length->integer;
    const int64_t *from = input->shape + axis, channels = axis + 2 < input->rank ? from[2] : 1;
    if (max_int64(from[0], to[0]) > MAX_IMAGE_SIDE || max_int64(from[1], to[1]) > MAX_IMAGE_SIDE / channels) {
        setting_fault(faults, group, "an image may have at most %d rows, and as many values in a row", MAX_IMAGE_SIDE);
        return false;
    }
    task->images = input->count / (from[0] * from[1] * channels);
    task->channels = (int)channels;
    task->rows = (ResampledAxis){.from = (int)from[0], .to = (int)to[0]};
    task->columns = (ResampledAxis){.from = (int)from[1], .to = (int)to[1]};
    result->rank = input->rank;
    for (int k = 0; k < input->rank; k++) {
        result->axes[k] = (Axis){.name = k == 0 ? "image" : "channel", .length = input->shape[k]};
        if (k == axis) result->axes[k] = (Axis){.name = "row", .length = to[0]};
        if (k == axis + 1) result->axes[k] = (Axis){.name = "column", .length = to[1]};
    }
    return true;
}

// Where the result's samples lie on each axis of the input.
static void place_result(const Operand *input, bool aligns_corners, Problem *problem, ArrayInfo *result, Arena *arena) {
    PixelMap maps[MAX_FILE_AXES];
    for (int axis = 0; axis < input->rank; axis++) {
        const double from = (double)input->shape[axis], to = (double)result->axes[axis].length;
        maps[axis] = aligns_corners ? (PixelMap){.step = to > 1 && from > 1 ? (from - 1) / (to - 1) : 1}
                                    : (PixelMap){.origin = (from / to - 1) / 2, .step = from / to};
    }
    pass_on_metadata(input->metadata, input->rank, maps, problem, result, arena);
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    const OperandForm form = {.type = real_type(precision),
                              .least_rank = 2,
                              .most_rank = 4,
                              .axes = "rows and columns, and at most two more axes"};
    ResampleProblem *resample = ARENA_NEW(arena, ResampleProblem, 1);
    Operand input;
    ArrayInfo result = {.name = "result", .type = form.type, .per_site = 1};
    if (!resample || !load_operand(setting_find(group, "input"), form, 0, arena, &input, faults) ||
        !find_sizes(&input, group, &resample->task, &result, faults))
        return NULL;
    if (input.peak > (precision == PRECISION_DOUBLE ? DBL_MAX : FLT_MAX) / 2) {
        setting_fault(faults, setting_find(group, "input"),
                      "has a value of magnitude %.3g, so differences could overflow; use \"scale\"", input.peak);
        return NULL;
    }

    ResampleTask *task = &resample->task;
    ArrayProblem *arrays = &resample->arrays;
    task->arrays.is_double = precision == PRECISION_DOUBLE;
    task->aligns_corners = setting_integer(group, "centering");
    *arrays = (ArrayProblem){.problem = one_shot_problem(precision, "element", (int)setting_integer(group, "method")),
                             .task = &task->arrays,
                             .cpu = &resample_cpu,
                             .gpu = &resample_gpu,
                             .methods = methods,
                             .automatic = RESAMPLE_STRIPS,
                             .check_method = check_method};
    add_input(arrays, &input);
    place_result(&input, task->aligns_corners, &arrays->problem, &result, arena);
    if (!check_deck_method(arrays, group, faults) || !add_result(arrays, result, group, arena, faults)) return NULL;
    if (arrays->problem.variant == RESAMPLE_TEXTURE) {
        setting_note(setting_find(group, "method"), "the GPU's texture unit keeps 8 bits of each weight, so a pixel "
                                                    "may be off by 1/128 of the range of its four neighbours");
    }
    // A result's row uses at most two of the input's, and a pixel only the memory around two pixels of each.
    const double row_bytes = (double)task->arrays.inputs[0].bytes / (double)(task->images * task->rows.from);
    const double pixel_bytes = row_bytes / task->columns.from;
    const double read_of_row = fmin(row_bytes, task->columns.to * (2 * pixel_bytes + CACHE_LINE_BYTES));
    arrays->unread_bytes =
        (double)task->images * (task->rows.from * row_bytes - fmin(task->rows.from, 2.0 * task->rows.to) * read_of_row);
    // Three operations for each blend: one between rows for each element, and those along the input rows that it uses.
    const double elements = (double)arrays->problem.site_count;
    arrays->operations = 3 * elements * (1 + fmin(2, (double)task->rows.from / task->rows.to));
    arrays->problem.headline =
        arena_format(arena, "%s to %d rows of %d, by %s", format_shape(input.shape, input.rank).text, task->rows.to,
                     task->columns.to, setting_text(group, "method"));
    return &arrays->problem;
}

const Solver resample_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = methods,
    .variant_count = RESAMPLE_METHOD_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = load,
    .tuned = &array_stepper,
};
