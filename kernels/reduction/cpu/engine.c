// The cpu back end. Its tuned order is that of the GPU's reproducible rung, bit for bit.
#include "kernels/reduction/engine.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include "kernels/runtime/isa.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define Element float
#define Total float
#define TYPED(name) name##_float
#define MULTIPLY_ADD fmaf
#define HIGHEST INFINITY
#define LOWEST (-INFINITY)
#include "kernels/reduction/cpu/orders.h"

#define Element double
#define Total double
#define TYPED(name) name##_double
#define MULTIPLY_ADD fma
#define HIGHEST INFINITY
#define LOWEST (-INFINITY)
#include "kernels/reduction/cpu/orders.h"

#define Element int32_t
#define Total int64_t
#define TYPED(name) name##_integer
#define MULTIPLY_ADD(a, b, c) ((int64_t)(a) * (b) + (c))
#define HIGHEST INT64_MAX
#define LOWEST INT64_MIN
#include "kernels/reduction/cpu/orders.h"

typedef struct {
    const ReductionTask *task;
    Rung rung;
    int threads;
    Arena arena;
    void *partials; // of every level of tiles
} Engine;

static void destroy(void *engine) {
    if (engine) arena_free(&((Engine *)engine)->arena);
    free(engine);
}

static void *create(const ReductionTask *task, Rung rung, int threads, Error *error) {
    Engine *engine = new_zeroed(sizeof *engine, error);
    if (!engine) return NULL;
    *engine = (Engine){task, rung, threads};
    engine->partials = ARENA_NEW(&engine->arena, ReductionResult, 2 * tile_count(task));
    if (arena_ok(&engine->arena, error)) return engine;
    destroy(engine);
    return NULL;
}

// Not inlined, so that the compiler cannot see that a repeat changes nothing.
__attribute__((noinline)) static void reduce(const Engine *engine, volatile ReductionResult *result) {
    const ReductionTask *task = engine->task;
    switch (task->type) {
    case NUMBER_FLOAT: result->as_float = reduce_float(task, engine->rung, engine->threads, engine->partials); break;
    case NUMBER_DOUBLE: result->as_double = reduce_double(task, engine->rung, engine->threads, engine->partials); break;
    default: result->as_integer = reduce_integer(task, engine->rung, engine->threads, engine->partials);
    }
}

static bool run(void *engine, int64_t repeats, ReductionResult *result, Error *error) {
    (void)error;
    for (int64_t k = 0; k < repeats; k++) reduce(engine, result);
    return true;
}

static int64_t bytes_held(const void *opaque) {
    const Engine *engine = opaque;
    return engine->arena.bytes + operand_count(engine->task) * operand_bytes(engine->task);
}

extern const ReductionEngine ISA_NAME(reduction_cpu);
const ReductionEngine ISA_NAME(reduction_cpu) = {create, run, bytes_held, destroy};
