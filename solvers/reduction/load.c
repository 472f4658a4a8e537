#include "solvers/reduction/reduction.h"

#include "solvers/one_shot/one_shot.h"
#include "solvers/schema/ranks.h"
#include <float.h>
#include <inttypes.h>

enum { ELEMENTS_IN_PART = 1 << 22 };

bool reduction_part(const ReductionProblem *reduction, int64_t first, int64_t count, Arena *arena, ReductionTask *part,
                    Error *error) {
    *part = reduction->task;
    part->count = count;
    const int64_t size = number_bytes(part->type);
    for (int k = 0; k < operand_count(part); k++) {
        const Operand *operand = &reduction->operands[k];
        char *values = operand->values ? (char *)operand->values + first * part->stride * size
                                       : ARENA_NEW(arena, char, operand_bytes(part));
        if (!arena_ok(arena, error) || (!operand->values && !read_operand(operand, first * part->stride,
                                                                          operand_bytes(part) / size, values, error)))
            return false;
        *(k == 0 ? &part->first : &part->second) = values;
    }
    return true;
}

bool for_each_part(const ReductionProblem *reduction, void (*visit)(const ReductionTask *part, void *context),
                   void *context, Error *error) {
    const ReductionTask *task = &reduction->task;
    const int64_t at_once = task->first ? task->count : divide_up(ELEMENTS_IN_PART, task->stride);
    bool ok = true;
    for (int64_t first = 0; ok && first < task->count; first += at_once) {
        Arena arena = {0};
        ReductionTask part;
        ok = reduction_part(reduction, first, min_int64(at_once, task->count - first), &arena, &part, error);
        if (ok) visit(&part, context);
        arena_free(&arena);
    }
    return ok;
}

// Rounding to single precision must leave the digits of an extreme that is the result.
static bool check_rounding(const Operand *operand, const ReductionTask *task, Error *error) {
    const bool is_min = task->operation == REDUCE_MIN;
    const double extreme = is_min ? operand->least : operand->most;
    if (task->type != NUMBER_FLOAT || (!is_min && task->operation != REDUCE_MAX)) return true;
    return extreme == 0 || fabs(extreme) >= FLT_MIN ||
           FAIL(error, "its %s is %.3g, which is too small for single precision; use double, or \"scale\"",
                is_min ? "minimum" : "maximum", extreme);
}

typedef struct {
    double sum;
    int64_t nonzero;
} Magnitudes;

static void add_magnitudes(const ReductionTask *task, void *context) {
    const ElementType type = input_type(task);
    double sum = 0;
    int64_t nonzero = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum, nonzero) if (task->count > 50000)
    for (int64_t k = 0; k < task->count; k++) {
        const double a = element_value(type, task->first, k * task->stride),
                     b = task->second ? element_value(type, task->second, k * task->stride) : 1;
        sum += fabs(a * b), nonzero += a != 0 && b != 0;
    }
    Magnitudes *magnitudes = context;
    magnitudes->sum += sum, magnitudes->nonzero += nonzero;
}

// In whatever order the terms are added, no partial sum is larger than the sum of their magnitudes. Underflow may cost
// each term a rounding of the least normal number, or all of that number where atomics flush it, and in all that must
// be no more than one rounding of the magnitudes.
static bool check_range(ReductionProblem *reduction, Error *error) {
    ReductionTask *task = &reduction->task;
    const Rung rung = (Rung)reduction->problem.variant;
    if (task->operation == REDUCE_MIN || task->operation == REDUCE_MAX) return true;
    Magnitudes magnitudes = {0};
    if (!for_each_part(reduction, add_magnitudes, &magnitudes, error)) return false;
    const double magnitude = magnitudes.sum;
    const bool is_float = task->type == NUMBER_FLOAT;
    const double least = !is_float ? DBL_MIN : keeps_running_total(rung) ? FLT_MIN / FLT_EPSILON : FLT_MIN;
    if (magnitude < (double)magnitudes.nonzero * least) {
        return FAIL(error, "the terms average under %.3g, and would underflow; %s", least,
                    is_float ? "use double precision, or \"scale\"" : "give the input a larger scale");
    }
    task->fits_int32 = magnitude <= INT32_MAX;
    const double most = (task->type == NUMBER_INT32 ? 0x1p63 : task->type == NUMBER_FLOAT ? FLT_MAX : DBL_MAX) / 2;
    return magnitude <= most ||
           FAIL(error, "the terms' magnitudes add up to %.3g, which could overflow; %s", magnitude,
                task->type == NUMBER_DOUBLE ? "give the input a smaller scale" : "use reals in double precision");
}

static void describe(ReductionProblem *reduction, const Setting *group, Arena *arena) {
    static const char *const type_names[] = {"float", "double", "int32"};
    Problem *problem = &reduction->problem;
    const ReductionTask *task = &reduction->task;
    problem->site_count = task->count;
    problem->headline = arena_format(arena, "%s of %" PRId64 " %s elements%s, by %s", setting_text(group, "operation"),
                                     task->count, type_names[task->type],
                                     task->stride > 1 ? arena_format(arena, " %" PRId64 " apart", task->stride) : "",
                                     setting_text(group, "method"));
    const ArrayInfo result = {.name = "result",
                              .type = task->type == NUMBER_INT32 ? ELEMENT_INT64 : input_type(task),
                              .rank = 1,
                              .axes = {{.name = "element", .length = 1}},
                              .roles = ROLE_RESULT};
    problem_add_array(problem, result, arena);
    const Rung rung = (Rung)problem->variant;
    const bool rounds = task->type != NUMBER_INT32 && (task->operation == REDUCE_SUM || task->operation == REDUCE_DOT);
    if (rounds && keeps_running_total(rung))
        problem->inexact_because = "one running total loses more of each term as it grows";
    const Operand *operands = reduction->operands;
    if (task->type != NUMBER_INT32 && rung != RUNG_REPRODUCIBLE)
        problem->unsplit_because = "only the method \"reproducible\" takes reals in an order that ranks can keep";
    if ((operands[0].has_whole_file || operands[1].has_whole_file) &&
        (double)operands->count * sizeof(double) > LARGEST_UNSPLIT_BYTES)
        problem->unsplit_because = "its input can only be read whole; save it as .npy or HDF5, in row-major order";
}

Problem *reduction_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    ReductionProblem *reduction = ARENA_NEW(arena, ReductionProblem, 1);
    if (!reduction) return NULL;
    *reduction = (ReductionProblem){
        one_shot_problem(precision, "element", (int)setting_integer(group, "method")),
        {(ReductionOperation)setting_integer(group, "operation"), setting_integer(group, "elements") ? NUMBER_INT32
                                                                  : precision == PRECISION_DOUBLE    ? NUMBER_DOUBLE
                                                                                                     : NUMBER_FLOAT}};
    ReductionTask *task = &reduction->task;
    const OperandForm form = {
        .type = input_type(task), .most_rank = MAX_FILE_AXES, .is_streamed = deck_ranks(group) > 1};
    const Setting *first_group = setting_find(group, "input"), *second_group = setting_find(group, "second");
    Operand first, second = {0};
    if (!load_operand(first_group, form, 0, arena, &first, faults) ||
        (second_group && !load_operand(second_group, form, 1, arena, &second, faults)))
        return NULL;
    if (second_group && second.count != first.count) {
        setting_fault(faults, second_group, "has %" PRId64 " elements, and must have the input's %" PRId64,
                      second.count, first.count);
        return NULL;
    }
    task->stride = min_int64(setting_integer(group, "stride"), first.count);
    task->count = divide_up(first.count, task->stride);
    reduction->operands[0] = first, reduction->operands[1] = second;
    task->first = first.values, task->second = second.values;
    Error error;
    if (!check_rounding(&first, task, &error) || !check_range(reduction, &error)) {
        setting_fault(faults, first_group, "%s", error.message);
        return NULL;
    }
    describe(reduction, group, arena);
    return &reduction->problem;
}
