// On several ranks, each takes a run of whole tiles. Their totals are gathered, and reduced further on the CPU in the
// order that one rank would take, so the result has the same bits. Integers have no order to keep.
#include "solvers/reduction/reduction.h"

#include "kernels/runtime/comm.h"
#include "solvers/one_shot/one_shot.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    OneShot shot;
    const ReductionProblem *reduction;
    const ReductionEngine *table;
    void *engine; // NULL on a rank that has no terms
    ReductionResult result;

    const Comm *comm;
    Arena arena;
    ReductionTask part;
    ReductionTask rest; // of the tiles' totals
    void *rest_engine;
    char *totals; // of each tile, or for integers of each rank
    int64_t total_bytes;
    double seconds, gathering_seconds;
} Instance;

static int64_t first_term_of(const ReductionTask *task, int rank, int ranks) {
    return min_int64(task->count, divide_up(tile_count(task) * rank, ranks) * terms_in_tile(task));
}

// The first pass of Harris's first rungs leaves the most, and there are two areas for it.
static MemoryNeed memory_of_rank(const Problem *problem, Backend backend, int rank, int ranks) {
    ReductionTask part = ((const ReductionProblem *)problem)->task;
    part.count = first_term_of(&part, rank + 1, ranks) - first_term_of(&part, rank, ranks);
    const double partials =
                     2.0 * sizeof(ReductionResult) * (double)max_int64(TWO_PASS_BLOCKS, part.count / RUNG_THREADS),
                 terms = (double)max_int64(0, operand_count(&part) * operand_bytes(&part)),
                 read = ranks > 1 ? terms : 0;
    return backend == BACKEND_GPU ? (MemoryNeed){.host = read, .device = terms + partials}
                                  : (MemoryNeed){.host = read + partials};
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    return memory_of_rank(problem, backend, 0, 1);
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (!instance) return;
    if (instance->engine) instance->table->destroy(instance->engine);
    if (instance->rest_engine) cpu_reduction()->destroy(instance->rest_engine);
    arena_free(&instance->arena);
    free(instance);
}

static int64_t join_integers(const Instance *instance) {
    const ReductionTask *task = &instance->reduction->task;
    const int64_t *totals = (const int64_t *)instance->totals;
    const int ranks = instance->comm->size;
    int64_t result = totals[0]; // rank 0 always has terms
    for (int rank = 1; rank < ranks; rank++) {
        if (first_term_of(task, rank, ranks) == first_term_of(task, rank + 1, ranks)) continue;
        result = task->operation == REDUCE_MIN   ? min_int64(result, totals[rank])
                 : task->operation == REDUCE_MAX ? max_int64(result, totals[rank])
                                                 : result + totals[rank];
    }
    return result;
}

static bool compute_together(Instance *instance, Error *error) {
    const double start = clock_seconds();
    memset(instance->totals, 0, (size_t)instance->total_bytes);
    if (instance->engine && !instance->table->run(instance->engine, 1, &instance->result, error)) return false;
    const double computed = clock_seconds();
    if (instance->engine && !instance->rest_engine)
        ((int64_t *)instance->totals)[instance->comm->rank] = instance->result.as_integer;
    if (!comm_merge(instance->comm, instance->totals, instance->total_bytes, error) ||
        (instance->rest_engine && !cpu_reduction()->run(instance->rest_engine, 1, &instance->result, error)))
        return false;
    if (!instance->rest_engine) instance->result.as_integer = join_integers(instance);
    instance->gathering_seconds += clock_seconds() - computed, instance->seconds += clock_seconds() - start;
    return true;
}

static bool compute(void *opaque, int64_t repeats, Error *error) {
    Instance *instance = opaque;
    if (!instance->comm) return instance->table->run(instance->engine, repeats, &instance->result, error);
    for (int64_t k = 0; k < repeats; k++) {
        if (!compute_together(instance, error)) return false;
    }
    return true;
}

static bool prepare_gathering(Instance *instance, int64_t first_term, Error *error) {
    const ReductionTask *task = &instance->reduction->task;
    const bool has_integers = task->type == NUMBER_INT32;
    instance->total_bytes =
        has_integers ? instance->comm->size * (int64_t)sizeof(int64_t) : tile_count(task) * number_bytes(task->type);
    instance->totals = ARENA_NEW(&instance->arena, char, instance->total_bytes);
    if (!arena_ok(&instance->arena, error)) return false;
    if (has_integers) return true;
    instance->part.tile_totals = instance->totals + first_term / terms_in_tile(task) * number_bytes(task->type);
    instance->rest = (ReductionTask){.operation = task->operation == REDUCE_DOT ? REDUCE_SUM : task->operation,
                                     .type = task->type,
                                     .count = tile_count(task),
                                     .stride = 1,
                                     .first = instance->totals};
    instance->rest_engine = cpu_reduction()->create(&instance->rest, RUNG_REPRODUCIBLE, 1, error);
    return instance->rest_engine != NULL;
}

static bool start_engines(Instance *instance, InstanceOptions options, Error *error) {
    const ReductionTask *task = &instance->reduction->task;
    const int rank = comm_rank(options.comm), ranks = comm_size(options.comm);
    const int64_t first = first_term_of(task, rank, ranks), count = first_term_of(task, rank + 1, ranks) - first;
    if ((count > 0 && !reduction_part(instance->reduction, first, count, &instance->arena, &instance->part, error)) ||
        (options.comm && !prepare_gathering(instance, first, error)))
        return false;
    if (count > 0)
        instance->engine = instance->table->create(&instance->part, (Rung)options.variant, options.threads, error);
    return count == 0 || instance->engine;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    *instance = (Instance){.shot = {problem, compute},
                           .reduction = (const ReductionProblem *)problem,
                           .table = options.backend == BACKEND_GPU ? gpu_reduction() : cpu_reduction(),
                           .comm = options.comm};
    if (instance->table ? start_engines(instance, options, error) : FAIL(error, "this build has no CUDA"))
        return instance;
    destroy(instance);
    return NULL;
}

static bool read_result(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Instance *instance = opaque;
    copy_rows(&instance->reduction->problem.arrays[array], &instance->result, first_row, row_count, values);
    return true;
}

// Only the terms count, though a stride drags their neighbours across the bus too.
static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    const ReductionTask *task = &instance->reduction->task;
    const double numbers = (double)(operand_count(task) * task->count);
    return (Profile){.bytes_per_step = numbers * (double)number_bytes(task->type),
                     .operations_per_step = numbers,
                     .computes_in_double = task->type == NUMBER_DOUBLE,
                     .bytes_held = instance->engine ? (double)instance->table->bytes_held(instance->engine) : 0,
                     .phase_count = instance->comm != NULL,
                     .phases = {{.name = "reduction", .seconds = instance->seconds}},
                     .subdomains = comm_size(instance->comm),
                     .halo_seconds = instance->gathering_seconds};
}

const Stepper reduction_stepper =
    ONE_SHOT_STEPPER(.memory_needed = memory_needed, .create = create, .read = read_result, .profile = profile,
                     .destroy = destroy, .memory_of_rank = memory_of_rank);
