#include "solvers/reduction/reduction.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const ReductionProblem *reduction;
    const ReductionEngine *table;
    void *engine;
    int64_t step;
    ReductionResult result;
} Instance;

// The first pass of Harris's first rungs leaves the most, and there are two areas for it.
static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const ReductionTask *task = &((const ReductionProblem *)problem)->task;
    const double partials =
        2.0 * sizeof(ReductionResult) * (double)max_int64(TWO_PASS_BLOCKS, task->count / RUNG_THREADS);
    return backend == BACKEND_GPU
               ? (MemoryNeed){.device = (double)(operand_count(task) * operand_bytes(task)) + partials}
               : (MemoryNeed){.host = partials};
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (instance && instance->engine) instance->table->destroy(instance->engine);
    free(instance);
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    *instance = (Instance){(const ReductionProblem *)problem,
                           options.backend == BACKEND_GPU ? gpu_reduction() : cpu_reduction()};
    if (instance->table || FAIL(error, "this build has no CUDA"))
        instance->engine =
            instance->table->create(&instance->reduction->task, (Rung)options.variant, options.threads, error);
    if (instance->engine) return instance;
    destroy(instance);
    return NULL;
}

static bool set_state(void *instance, const State *state, Error *error) {
    (void)error;
    ((Instance *)instance)->step = state->step;
    return true;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    const int64_t repeats = max_int64(0, step_of_goal(goal, 1) - instance->step);
    instance->step += repeats;
    *arrival = arrival_at(&instance->reduction->problem, instance->step, 1);
    return repeats == 0 || instance->table->run(instance->engine, repeats, &instance->result, error);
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
    return (Profile){numbers * (double)number_bytes(task->type), numbers, task->type == NUMBER_DOUBLE,
                     (double)instance->table->bytes_held(instance->engine)};
}

const Stepper reduction_stepper = {memory_needed,   create,      set_state, advance,
                                   observe_nothing, read_result, profile,   destroy};
