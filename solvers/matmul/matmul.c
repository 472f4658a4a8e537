// The product of two dense matrices, by a ladder of methods. docs/matmul.md describes the rungs.
#include "kernels/matmul/matmul.h"

#include "solvers/matmul/products.h"
#include "solvers/one_shot/array_problem.h"

static const Key keys[] = {
    OPERAND_KEY("a", "The left matrix, of m rows and k columns."),
    OPERAND_KEY("b", "The right matrix, of k rows and n columns."),
    METHOD_KEY(MATMUL_METHODS,
               "The rung of the ladder. auto is cublas. tensor_cores and cublas_half round a and b to half precision."),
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

#define LARGEST_HALF 65504.0
#define LEAST_HALF_PEAK 0x1p-10 // below it, subnormal halves would cost most elements digits

static bool check_method(const ArrayTask *arrays, int method, Error *error) {
    if (!has_half_inputs(method)) return true;
    if (arrays->is_double) return FAIL(error, "%s needs precision = \"single\"", methods[method].name);
    for (int input = 0; input < 2; input++) {
        const double peak = ((const MatmulTask *)arrays)->peaks[input];
        if (peak <= LARGEST_HALF && (peak == 0 || peak >= LEAST_HALF_PEAK)) continue;
        return FAIL(
            error,
            "%s needs a largest magnitude from %.3g to %g, for half precision, and that of %s is %.6g; give it a "
            "\"scale\", or choose another method",
            methods[method].name, LEAST_HALF_PEAK, LARGEST_HALF, keys[input].name, peak);
    }
    return true;
}

// To 11 significant bits, and to multiples of 2^-24. Adding and taking away a large number rounds to its last place.
static void round_to_half(const Operand *operand) {
    float *values = operand->values;
#pragma omp parallel for schedule(static) if (operand->count > 50000)
    for (int64_t k = 0; k < operand->count; k++) {
        const float large =
            copysignf(fmaxf(0.5F, ldexpf(1, (int)logbf(fmaxf(fabsf(values[k]), FLT_MIN)) + 13)), values[k]);
        values[k] = values[k] + large - large;
    }
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    const OperandForm form = {
        .type = real_type(precision), .least_rank = 2, .most_rank = 2, .axes = "rows and columns"};
    MatmulProblem *matmul = ARENA_NEW(arena, MatmulProblem, 1);
    Operand a, b;
    if (!matmul || !load_operand(setting_find(group, "a"), form, 0, arena, &a, faults) ||
        !load_operand(setting_find(group, "b"), form, 1, arena, &b, faults) || !check_shapes(&a, &b, group, faults) ||
        !check_product_range(&a, &b, (double)a.shape[1], 1, group, faults))
        return NULL;

    const int64_t m = a.shape[0], k = a.shape[1], n = b.shape[1];
    ArrayProblem *arrays = &matmul->arrays;
    matmul->task = (MatmulTask){
        .arrays.is_double = precision == PRECISION_DOUBLE, .m = m, .n = n, .k = k, .peaks = {a.peak, b.peak}};
    *arrays = (ArrayProblem){.problem = one_shot_problem(precision, "element", (int)setting_integer(group, "method")),
                             .task = &matmul->task.arrays,
                             .cpu = &matmul_cpu,
                             .gpu = &matmul_gpu,
                             .methods = methods,
                             .automatic = MATMUL_CUBLAS,
                             .check_method = check_method,
                             .operations = 2.0 * (double)m * (double)n * (double)k};
    if (!check_deck_method(arrays, group, faults)) return NULL;
    const bool is_half = has_half_inputs(arrays->problem.variant);
    if (is_half) {
        round_to_half(&a);
        round_to_half(&b);
        setting_note(setting_find(group, "method"),
                     "a and b are rounded to half precision, which keeps about three digits. "
                     "The result is validated as the product of the rounded matrices.");
    }
    arrays->problem.headline = arena_format(arena, "%s times %s, by %s", format_shape(a.shape, 2).text,
                                            format_shape(b.shape, 2).text, setting_text(group, "method"));
    add_input(arrays, &a);
    add_input(arrays, &b);
    const ArrayInfo result = {.name = "result",
                              .type = form.type,
                              .rank = 2,
                              .axes = {{.name = "row", .length = m}, {.name = "column", .length = n}},
                              .per_site = 1,
                              .cure = precision == PRECISION_DOUBLE ? NULL : "very long sums need double precision"};
    return add_result(arrays, result, group, arena, faults) ? &arrays->problem : NULL;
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
