// The prefix sum of an array, by a ladder of methods. docs/scan.md describes the rungs.
#include "kernels/scan/scan.h"

#include "solvers/one_shot/array_problem.h"
#include <float.h>
#include <inttypes.h>

static const Key keys[] = {
    OPERAND_KEY("input", "The values. An array of several axes is taken in row-major order."),
    {"inclusive", KEY_BOOL,
     .help = "Each sum includes its own element. Otherwise it ends just before, and the first is 0.",
     .default_value = "true"},
    {"elements", KEY_CHOICE, .help = "real is float or double, by the deck's precision. int32 gives exact 64-bit sums.",
     .default_value = "real", .choices = CHOICES("real", "int32")},
    METHOD_KEY(SCAN_METHODS, "The rung of the ladder. auto is single_pass. With cub, the last bits of real sums can "
                             "change from run to run."),
    {0},
};

static const Key schema = {"scan", KEY_GROUP, .help = "The running sums of an array.", .is_required = true,
                           .members = keys};

static const Variant methods[] = {SCAN_METHODS(METHOD_VARIANT)};

typedef struct {
    ArrayProblem arrays;
    ScanTask task;
} ScanProblem;

static void check(const Setting *group, Faults *faults) { check_operand(setting_find(group, "input"), faults); }

// No order of additions can pass the sum of the magnitudes. Validation compares integers as doubles, exact up to 2^53.
static bool check_range(const Operand *input, const Setting *group, Faults *faults) {
    const double most = input->type == ELEMENT_INT32     ? 0x1p53
                        : input->type == ELEMENT_FLOAT32 ? FLT_MAX / 2
                                                         : DBL_MAX / 2;
    if (input->peak * (double)input->count < most) return true;
    double magnitude = 0;
    for (int64_t k = 0; k < input->count; k++) magnitude += fabs(element_value(input->type, input->values, k));
    if (magnitude < most) return true;
    setting_fault(faults, group, "the magnitudes add up to more than %.3g, so the sums %s", most,
                  input->type == ELEMENT_INT32     ? "could not be checked exactly; cut the array into parts"
                  : input->type == ELEMENT_FLOAT32 ? "could overflow; use double, or \"scale\""
                                                   : "could overflow; use \"scale\"");
    return false;
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    const bool is_integer = setting_integer(group, "elements"), is_inclusive = setting_integer(group, "inclusive");
    const OperandForm form = {.type = is_integer ? ELEMENT_INT32 : real_type(precision),
                              .least_rank = 1,
                              .most_rank = MAX_FILE_AXES,
                              .axes = "at least one axis"};
    const Setting *source = setting_find(group, "input");
    ScanProblem *scan = ARENA_NEW(arena, ScanProblem, 1);
    Operand input;
    if (!scan || !load_operand(source, form, 0, arena, &input, faults) || !check_range(&input, source, faults))
        return NULL;
    if (input.rank > 1) {
        setting_note(source, "the input has the shape %s, and is scanned as one sequence, row after row",
                     format_shape(input.shape, input.rank).text);
    }

    ArrayProblem *arrays = &scan->arrays;
    scan->task = (ScanTask){.arrays.is_double = precision == PRECISION_DOUBLE && !is_integer,
                            .count = input.count,
                            .is_inclusive = is_inclusive,
                            .is_integer = is_integer};
    *arrays = (ArrayProblem){.problem = one_shot_problem(precision, "element", (int)setting_integer(group, "method")),
                             .task = &scan->task.arrays,
                             .cpu = &scan_cpu,
                             .gpu = &scan_gpu,
                             .methods = methods,
                             .automatic = SCAN_SINGLE_PASS,
                             .operations = (double)input.count};
    arrays->problem.headline =
        arena_format(arena, "the %s sums of %" PRId64 " %s, by %s", is_inclusive ? "inclusive" : "exclusive",
                     input.count, is_integer ? "integers" : "values", setting_text(group, "method"));
    add_input(arrays, &input);
    const ArrayInfo result = {.name = "result",
                              .type = is_integer ? ELEMENT_INT64 : form.type,
                              .rank = 1,
                              .axes = {{.name = "index", .length = input.count}},
                              .per_site = 1};
    return add_result(arrays, result, group, arena, faults) ? &arrays->problem : NULL;
}

const Solver scan_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = methods,
    .variant_count = SCAN_METHOD_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = load,
    .tuned = &array_stepper,
};
