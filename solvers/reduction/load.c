#include "solvers/reduction/reduction.h"

#include "solvers/one_shot/one_shot.h"
#include "solvers/one_shot/operand.h"
#include <float.h>
#include <inttypes.h>

// Rounding to single precision must leave the digits of an extreme that is the result.
static bool check_rounding(const Operand *operand, const ReductionTask *task, Error *error) {
    const bool is_min = task->operation == REDUCE_MIN;
    const double extreme = is_min ? operand->least : operand->most;
    if (task->type != NUMBER_FLOAT || (!is_min && task->operation != REDUCE_MAX)) return true;
    return extreme == 0 || fabs(extreme) >= FLT_MIN ||
           FAIL(error, "its %s is %.3g, which is too small for single precision; use double, or \"scale\"",
                is_min ? "minimum" : "maximum", extreme);
}

// In whatever order the terms are added, no partial sum is larger than the sum of their magnitudes. Underflow may cost
// each term a rounding of the least normal number, or all of that number where atomics flush it, and in all that must
// be no more than one rounding of the magnitudes.
static bool check_range(ReductionTask *task, Rung rung, Error *error) {
    if (task->operation == REDUCE_MIN || task->operation == REDUCE_MAX) return true;
    const ElementType type = input_type(task);
    double magnitude = 0;
    int64_t nonzero = 0;
#pragma omp parallel for schedule(static) reduction(+ : magnitude, nonzero) if (task->count > 50000)
    for (int64_t k = 0; k < task->count; k++) {
        const double a = element_value(type, task->first, k * task->stride),
                     b = task->second ? element_value(type, task->second, k * task->stride) : 1;
        magnitude += fabs(a * b), nonzero += a != 0 && b != 0;
    }
    const bool is_float = task->type == NUMBER_FLOAT;
    const double least = !is_float ? DBL_MIN : keeps_running_total(rung) ? FLT_MIN / FLT_EPSILON : FLT_MIN;
    if (magnitude < (double)nonzero * least) {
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
    const OperandForm form = {.type = input_type(task), .most_rank = MAX_FILE_AXES};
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
    task->first = first.values, task->second = second.values;
    Error error;
    if (!check_rounding(&first, task, &error) || !check_range(task, (Rung)reduction->problem.variant, &error)) {
        setting_fault(faults, first_group, "%s", error.message);
        return NULL;
    }
    describe(reduction, group, arena);
    return &reduction->problem;
}
