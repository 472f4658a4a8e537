// The transpose of a matrix, by a ladder of methods. docs/transpose.md describes the rungs.
#include "kernels/transpose/transpose.h"

#include "solvers/one_shot/array_problem.h"

static const Key keys[] = {
    OPERAND_KEY("input", "The matrix."),
    METHOD_KEY(TRANSPOSE_METHODS, "The rung of the ladder. auto is large_tiles, unless the matrix is narrow."),
    {0},
};

static const Key schema = {"transpose", KEY_GROUP, .help = "The transpose of a matrix.", .is_required = true,
                           .members = keys};

static const Variant methods[] = {TRANSPOSE_METHODS(METHOD_VARIANT)};

typedef struct {
    ArrayProblem arrays;
    TransposeTask task;
} TransposeProblem;

static void check(const Setting *group, Faults *faults) { check_operand(setting_find(group, "input"), faults); }

static bool check_method(const ArrayTask *arrays, int method, Error *error) {
    const TransposeTask *task = (const TransposeTask *)arrays;
    return method != TRANSPOSE_NARROW || min_int64(task->rows, task->columns) <= NARROW_SIDE ||
           FAIL(error, "narrow needs at most %d rows, or at most %d columns; choose another method", NARROW_SIDE,
                NARROW_SIDE);
}

// Tiles are faster once the short side is over 32 bytes.
static TransposeMethod fastest_method(const TransposeTask *task) {
    const int most = task->arrays.is_double ? NARROW_SIDE / 2 : NARROW_SIDE;
    return min_int64(task->rows, task->columns) <= most ? TRANSPOSE_NARROW : TRANSPOSE_LARGE_TILES;
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    const OperandForm form = {.type = real_type(precision),
                              .least_rank = 2,
                              .most_rank = 2,
                              .axes = "rows and columns",
                              .may_lack_values = true};
    TransposeProblem *transpose = ARENA_NEW(arena, TransposeProblem, 1);
    Operand input;
    if (!transpose || !load_operand(setting_find(group, "input"), form, 0, arena, &input, faults)) return NULL;

    const int64_t rows = input.shape[0], columns = input.shape[1];
    ArrayProblem *arrays = &transpose->arrays;
    transpose->task =
        (TransposeTask){.arrays.is_double = precision == PRECISION_DOUBLE, .rows = rows, .columns = columns};
    *arrays = (ArrayProblem){.problem = one_shot_problem(precision, "element", (int)setting_integer(group, "method")),
                             .task = &transpose->task.arrays,
                             .cpu = &transpose_cpu,
                             .gpu = &transpose_gpu,
                             .methods = methods,
                             .automatic = fastest_method(&transpose->task),
                             .check_method = check_method};
    if (!check_deck_method(arrays, group, faults)) return NULL;
    arrays->problem.headline = arena_format(arena, "the transpose of %s, by %s", format_shape(input.shape, 2).text,
                                            setting_text(group, "method"));
    add_input(arrays, &input);
    const ArrayInfo result = {.name = "result",
                              .type = form.type,
                              .rank = 2,
                              .axes = {{.name = "row", .length = columns}, {.name = "column", .length = rows}},
                              .per_site = 1,
                              .may_lack_values = true};
    return add_result(arrays, result, group, arena, faults) ? &arrays->problem : NULL;
}

const Solver transpose_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = methods,
    .variant_count = TRANSPOSE_METHOD_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = load,
    .tuned = &array_stepper,
};
