#include "solvers/reduction/reduction.h"

#include "solvers/io/arrays/array_file.h"
#include "solvers/one_shot/one_shot.h"
#include "solvers/random.h"
#include <float.h>
#include <inttypes.h>

enum { ELEMENTS_AT_ONCE = 1 << 20, RANDOM_INTEGERS = 256 };

typedef struct {
    const Setting *group;
    uint32_t use;       // keeps two random arrays of one seed apart
    ArrayStream stream; // without a path, the array is generated
    int64_t count;
    void *values;
    double least, most; // of the elements as they were read
} Operand;

static bool open_operand(Operand *operand, NumberType type, Arena *arena, Error *error) {
    double count = 1;
    if (setting_find(operand->group, "file")) {
        if (!open_array_stream(operand->group, arena, &operand->stream, error)) return false;
        if (operand->stream.is_complex) return FAIL(error, "is complex; save its parts as real arrays");
        count = (double)operand->stream.array.count;
    } else {
        FOR_EACH_CHILD(length, setting_find(operand->group, "shape")) count *= (double)length->integer;
    }
    if (!require_bytes("host memory", count * (double)number_bytes(type), host_free_bytes(), error)) return false;
    operand->count = (int64_t)count;
    return true;
}

static bool read_stretch(const Operand *operand, NumberType type, int64_t first, int64_t count, double *values,
                         Error *error) {
    if (operand->stream.path) return read_array_stream(&operand->stream, first, count, values, error);
    const Setting *seed = setting_find(operand->group, "seed");
    const double value = setting_real(operand->group, "value"), scale = setting_real(operand->group, "scale");
    if (seed) fill_at_random((uint64_t)seed->integer, operand->use, first, count, values);
#pragma omp parallel for schedule(static) if (count > 50000)
    for (int64_t k = 0; k < count; k++)
        values[k] = scale * (!seed ? value : type == NUMBER_INT32 ? (int)(RANDOM_INTEGERS * values[k]) : values[k]);
    return true;
}

// Returns the first that the type cannot hold, or `count`.
static int64_t store_stretch(const double *values, int64_t count, NumberType type, void *stored) {
    const double most = type == NUMBER_INT32   ? INT32_MAX
                        : type == NUMBER_FLOAT ? FLT_MAX
                                               : DBL_MAX,
                 least = type == NUMBER_INT32 ? INT32_MIN : -most;
    int64_t misfit = count;
#pragma omp parallel for schedule(static) reduction(min : misfit) if (count > 50000)
    for (int64_t k = 0; k < count; k++) {
        const double value = values[k];
        if (!(value >= least && value <= most) || (type == NUMBER_INT32 && value != (int32_t)value)) {
            misfit = min_int64(misfit, k);
        } else if (type == NUMBER_INT32) {
            ((int32_t *)stored)[k] = (int32_t)value;
        } else if (type == NUMBER_FLOAT) {
            ((float *)stored)[k] = (float)value;
        } else {
            ((double *)stored)[k] = value;
        }
    }
    return misfit;
}

static void note_extremes(Operand *operand, const double *values, int64_t count) {
    double least = operand->least, most = operand->most;
#pragma omp parallel for simd schedule(static) reduction(min : least)                                                  \
    reduction(max : most) if (parallel : count > 50000)
    for (int64_t k = 0; k < count; k++)
        least = values[k] < least ? values[k] : least, most = values[k] > most ? values[k] : most;
    operand->least = least, operand->most = most;
}

static bool read_operand(Operand *operand, NumberType type, Arena *arena, Error *error) {
    const int64_t size = number_bytes(type);
    Arena scratch = {0};
    double *wide = ARENA_NEW(&scratch, double, min_int64(operand->count, ELEMENTS_AT_ONCE));
    char *values = operand->values = arena_alloc(arena, operand->count, (size_t)size);
    bool ok = arena_ok(&scratch, error) && arena_ok(arena, error);
    operand->least = INFINITY, operand->most = -INFINITY;
    for (int64_t first = 0; ok && first < operand->count; first += ELEMENTS_AT_ONCE) {
        const int64_t count = min_int64(ELEMENTS_AT_ONCE, operand->count - first);
        ok = read_stretch(operand, type, first, count, wide, error);
        if (ok) note_extremes(operand, wide, count);
        const int64_t misfit = ok ? store_stretch(wide, count, type, values + first * size) : count;
        if (misfit == count) continue;
        ok = FAIL(error, "element %" PRId64 " is %.17g, which is %s", first + misfit, wide[misfit],
                  !isfinite(wide[misfit]) ? "missing or not finite; fill it in first"
                  : type == NUMBER_INT32  ? "no int32; use elements = \"real\""
                                          : "too large for single precision; use double");
    }
    arena_free(&scratch);
    return ok;
}

static bool is_subnormal_float(double value) { return value != 0 && fabs(value) < FLT_MIN; }

// Rounding to single precision must leave the digits of the element that decides the result's size.
static bool check_rounding(const Operand *operand, const ReductionTask *task, Error *error) {
    const double decisive = task->operation == REDUCE_MIN   ? operand->least
                            : task->operation == REDUCE_MAX ? operand->most
                                                            : fmax(-operand->least, operand->most);
    return task->type != NUMBER_FLOAT || !is_subnormal_float(decisive) ||
           FAIL(error, "its %s is %.3g, which is too small for single precision; use double, or \"scale\"",
                task->operation == REDUCE_MIN   ? "minimum"
                : task->operation == REDUCE_MAX ? "maximum"
                                                : "largest magnitude",
                decisive);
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
    Operand operands[2] = {{setting_find(group, "input"), 0}, {setting_find(group, "second"), 1}};
    Error error;
    for (Operand *operand = operands; operand < operands + operand_count(task); operand++) {
        if (!open_operand(operand, task->type, arena, &error) ||
            (operand->count != operands[0].count &&
             !FAIL(&error, "has %" PRId64 " elements, and must have the input's %" PRId64, operand->count,
                   operands[0].count)) ||
            !read_operand(operand, task->type, arena, &error) || !check_rounding(operand, task, &error)) {
            setting_fault(faults, operand->group, "%s", error.message);
            return NULL;
        }
    }
    task->stride = min_int64(setting_integer(group, "stride"), operands[0].count);
    task->count = divide_up(operands[0].count, task->stride);
    task->first = operands[0].values, task->second = operands[1].values;
    if (!check_range(task, (Rung)reduction->problem.variant, &error)) {
        setting_fault(faults, operands[0].group, "%s", error.message);
        return NULL;
    }
    describe(reduction, group, arena);
    return &reduction->problem;
}
