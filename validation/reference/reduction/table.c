// The reduction's reference: integers exactly, and reals with every rounding error carried along.
#include "validation/reference/reference.h"

#include "solvers/one_shot/one_shot.h"
#include "solvers/reduction/reduction.h"
#include <float.h>
#include <stdlib.h>

typedef struct {
    OneShot shot;
    const ReductionProblem *reduction;
    int64_t integer;
    double real;
    double lost;      // by the additions so far
    double magnitude; // the sum of the terms without their signs
} Tally;

static double input_at(const ReductionTask *task, const void *operand, int64_t k) {
    if (!operand) return 1;
    const int64_t place = k * task->stride;
    return task->type == NUMBER_FLOAT    ? ((const float *)operand)[place]
           : task->type == NUMBER_DOUBLE ? ((const double *)operand)[place]
                                         : (double)((const int32_t *)operand)[place];
}

// Each of these three carries on with the next part of the terms.
static void find_extreme(const ReductionTask *task, void *opaque) {
    Tally *tally = opaque;
    double extreme = tally->real;
    for (int64_t k = 0; k < task->count; k++) {
        const double value = input_at(task, task->first, k);
        if (task->operation == REDUCE_MIN ? value < extreme : value > extreme) extreme = value;
    }
    tally->real = extreme;
    tally->integer = task->type == NUMBER_INT32 ? (int64_t)extreme : 0;
}

static void add_integers(const ReductionTask *task, void *opaque) {
    Tally *tally = opaque;
    int64_t sum = tally->integer;
    for (int64_t k = 0; k < task->count; k++)
        sum += (int64_t)input_at(task, task->first, k) * (int64_t)input_at(task, task->second, k);
    tally->integer = sum;
    tally->real = (double)sum;
}

// As accurate as a sum in twice double precision: Knuth's two-sum recovers what each addition loses.
static void add_reals(const ReductionTask *task, void *opaque) {
    Tally *tally = opaque;
    double sum = tally->real, lost = tally->lost, magnitude = tally->magnitude;
    for (int64_t k = 0; k < task->count; k++) {
        const double a = input_at(task, task->first, k), b = input_at(task, task->second, k), term = a * b;
        const double next = sum + term, added = next - sum;
        lost += (sum - (next - added)) + (term - added);
        if (task->second) lost += fma(a, b, -term);
        sum = next;
        magnitude += fabs(term);
    }
    tally->real = sum, tally->lost = lost, tally->magnitude = magnitude;
}

// The most roundings between a term and the result. Every rung gets those of the tiles, which the cpu uses.
static double longest_chain(const ReductionTask *task, Rung rung) {
    enum { TREE_IN_TILE = 10, LEAST_THREADS_OF_CUB = 65536 };
    const double count = (double)task->count;
    const double levels = fmax(1, ceil(log(count) / log((double)TILE_BYTES / (double)number_bytes(task->type))));
    const double of_tiles = 2 + levels * (TILE_ROWS + TREE_IN_TILE);
    switch (rung) {
    case RUNG_ATOMIC: return of_tiles + count;
    case RUNG_TREE_ATOMIC:
    case RUNG_SHUFFLE_ATOMIC: return of_tiles + count / RUNG_THREADS;
    case RUNG_HARRIS_7: return of_tiles + count / (HARRIS_7_BLOCKS * RUNG_THREADS);
    case RUNG_TWO_PASS: return of_tiles + count / (TWO_PASS_BLOCKS * RUNG_THREADS);
    case RUNG_CUB: return 2 * of_tiles + count / LEAST_THREADS_OF_CUB;
    default: return of_tiles;
    }
}

// An addition loses no more than its smaller operand, which caps the bound. Underflow is gradual, except that a
// GPU's atomics flush tiny floats to zero.
static double tolerance_of(const Tally *tally) {
    const ReductionTask *task = &tally->reduction->task;
    if (tally->magnitude == 0) return 0;
    const bool is_double = task->type == NUMBER_DOUBLE;
    const Rung rung = (Rung)tally->reduction->problem.variant;
    const double chain = longest_chain(task, rung), underflow = is_double                   ? DBL_TRUE_MIN
                                                                : keeps_running_total(rung) ? FLT_MIN
                                                                                            : FLT_TRUE_MIN;
    return fmin(1, chain * (is_double ? DBL_EPSILON : FLT_EPSILON) / 2) * tally->magnitude +
           (double)task->count * underflow;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)problem, (void)backend;
    return (MemoryNeed){.host = sizeof(Tally)};
}

static ReferenceLimits limits(const Problem *problem) {
    (void)problem;
    return (ReferenceLimits){1, 1, 1, 2e-9};
}

static bool compute(void *opaque, int64_t repeats, Error *error) {
    Tally *tally = opaque;
    const ReductionTask *task = &tally->reduction->task;
    const bool adds = task->operation == REDUCE_SUM || task->operation == REDUCE_DOT;
    for (int64_t k = 0; k < repeats; k++) {
        *tally = (Tally){.shot = tally->shot,
                         .reduction = tally->reduction,
                         .real = adds                            ? 0
                                 : task->operation == REDUCE_MIN ? INFINITY
                                                                 : -INFINITY};
        if (!for_each_part(tally->reduction,
                           !adds                        ? find_extreme
                           : task->type == NUMBER_INT32 ? add_integers
                                                        : add_reals,
                           tally, error))
            return false;
        if (adds) tally->real += tally->lost;
    }
    return true;
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    (void)patch, (void)is_judge, (void)threads;
    Tally *tally = new_zeroed(sizeof *tally, error);
    if (tally) *tally = (Tally){.shot = {problem, compute}, .reduction = (const ReductionProblem *)problem};
    return tally;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

// As a back end, the reference always has its reals in double precision.
static bool read_result(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Tally *tally = opaque;
    const ArrayInfo *info = &tally->reduction->problem.arrays[array];
    copy_rows(info, info->type == ELEMENT_INT64 ? (const void *)&tally->integer : &tally->real, first_row, row_count,
              values);
    return true;
}

static Profile profile(void *tally) {
    (void)tally;
    return (Profile){.computes_in_double = true};
}

static bool expect(void *tally, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)array, (void)stored, (void)error;
    *expected = ((const Tally *)tally)->real;
    *tolerance = tolerance_of(tally);
    return true;
}

const Reference reduction_reference = {.stepper =
                                           ONE_SHOT_STEPPER(.memory_needed = memory_needed, .create = create,
                                                            .read = read_result, .profile = profile, .destroy = free),
                                       .limits = limits,
                                       .create_on = create_on,
                                       .expect = expect};
