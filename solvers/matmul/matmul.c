// The product of two dense matrices, by a ladder of methods. docs/matmul.md describes the rungs.
#include "kernels/matmul/matmul.h"

#include "solvers/matmul/products.h"
#include "solvers/one_shot/array_problem.h"

static const Key keys[] = {
    OPERAND_KEY("a", "The left matrix, of m rows and k columns."),
    OPERAND_KEY("b", "The right matrix, of k rows and n columns."),
    METHOD_KEY(MATMUL_METHODS, "The rung of the ladder."),
    {0},
};

static const Key schema = {"matmul", KEY_GROUP, .help = "The product of two dense matrices.", .is_required = true,
                           .members = keys};

static const Variant methods[] = {MATMUL_METHODS(METHOD_VARIANT)};

typedef struct {
    ArrayProblem arrays;
    MatmulTask task;
} MatmulProblem;

static void check(const Setting *group, Faults *faults) {
    check_operand(setting_find(group, "a"), faults);
    check_operand(setting_find(group, "b"), faults);
}

static bool check_shapes(const Operand *a, const Operand *b, const Setting *group, Faults *faults) {
    if (a->shape[1] != b->shape[0]) {
        setting_fault(faults, group, "a is %s and b is %s, but b needs as many rows as a has columns",
                      format_shape(a->shape, 2).text, format_shape(b->shape, 2).text);
        return false;
    }
    if (max_int64(a->shape[0], max_int64(b->shape[0], b->shape[1])) <= MAX_MATRIX_SIDE) return true;
    setting_fault(faults, group, "a matrix may have at most %d rows or columns; cut it into parts", MAX_MATRIX_SIDE);
    return false;
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    const OperandForm form = {.type = real_type(precision), .least_rank = 2, .most_rank = 2, .axes = "rows and columns"};
    MatmulProblem *matmul = ARENA_NEW(arena, MatmulProblem, 1);
    Operand a, b;
    if (!matmul || !load_operand(setting_find(group, "a"), form, 0, arena, &a, faults) ||
        !load_operand(setting_find(group, "b"), form, 1, arena, &b, faults) || !check_shapes(&a, &b, group, faults) ||
        !check_product_range(&a, &b, (double)a.shape[1], group, faults))
        return NULL;

    const int64_t m = a.shape[0], k = a.shape[1], n = b.shape[1];
    ArrayProblem *arrays = &matmul->arrays;
    matmul->task = (MatmulTask){.arrays.is_double = precision == PRECISION_DOUBLE, .m = m, .n = n, .k = k};
    *arrays = (ArrayProblem){.problem = one_shot_problem(precision, "element", (int)setting_integer(group, "method")),
                             .task = &matmul->task.arrays,
                             .cpu = &matmul_cpu,
                             .gpu = &matmul_gpu,
                             .methods = methods,
                             .automatic = MATMUL_NAIVE,
                             .operations = 2.0 * (double)m * (double)n * (double)k};
    arrays->problem.headline = arena_format(arena, "%s times %s, by %s", format_shape(a.shape, 2).text,
                                            format_shape(b.shape, 2).text, setting_text(group, "method"));
    add_input(arrays, &a);
    add_input(arrays, &b);
    const ArrayInfo result = {.name = "result",
                              .type = form.type,
                              .rank = 2,
                              .axes = {{.name = "row", .length = m}, {.name = "column", .length = n}},
                              .per_site = 1};
    return add_result(arrays, result, group, arena, faults) && check_deck_method(arrays, group, faults) ? &arrays->problem : NULL;
}

const Solver matmul_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = methods,
    .variant_count = MATMUL_METHOD_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = load,
    .tuned = &array_stepper,
};
