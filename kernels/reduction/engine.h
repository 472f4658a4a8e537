// Reducing an array to one number, on the cpu and gpu back ends. A rung is one algorithm on the ladder of reductions,
// which runs from plain atomics through Harris's seven kernels to CUB.
#pragma once

#include "kernels/runtime/basics.h"
#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

// Both are in the order of the deck's choices.
typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX, REDUCE_DOT } ReductionOperation;
typedef enum {
    RUNG_REPRODUCIBLE,
    RUNG_ATOMIC,
    RUNG_HARRIS_1,
    RUNG_HARRIS_2,
    RUNG_HARRIS_3,
    RUNG_HARRIS_4,
    RUNG_HARRIS_5,
    RUNG_HARRIS_6,
    RUNG_HARRIS_7,
    RUNG_TREE_ATOMIC,
    RUNG_SHUFFLE_ATOMIC,
    RUNG_TWO_PASS,
    RUNG_CUB,
    RUNG_COUNT
} Rung;

typedef enum { NUMBER_FLOAT, NUMBER_DOUBLE, NUMBER_INT32 } NumberType;

// The launch shapes fix the order of the additions, so none depends on the device.
enum {
    RUNG_THREADS = 128,      // in a block of every rung but the first and the last, as Harris and Fan have it
    HARRIS_7_BLOCKS = 4096,  // at most
    TWO_PASS_BLOCKS = 10240, // these two are Fan's
    TWO_PASS_LAST_THREADS = 1024,
    // A tile of the reproducible rung has rows of one 16-byte vector for each thread.
    TILE_THREADS = 256,
    TILE_ROWS = 16,
    TILE_VECTOR_BYTES = 16,
    TILE_BYTES = TILE_ROWS * TILE_THREADS * TILE_VECTOR_BYTES,
};

// Term i is first[i stride], times second[i stride] for a dot product. No partial result overflows.
typedef struct {
    ReductionOperation operation;
    NumberType type;
    bool fits_int32; // every partial sum of integers does
    int64_t count, stride;
    const void *first, *second; // on the host
    // Unless it is NULL, the reproducible rung stops at the total of each tile of reals, and leaves them here on the
    // host.
    void *tile_totals;
} ReductionTask;

// The member is that of the task's type. An integer result has 64 bits.
typedef union {
    float as_float;
    double as_double;
    int64_t as_integer;
} ReductionResult;

static inline int64_t number_bytes(NumberType type) { return type == NUMBER_DOUBLE ? 8 : 4; }
static inline int64_t operand_count(const ReductionTask *task) { return task->operation == REDUCE_DOT ? 2 : 1; }

static inline int64_t terms_in_tile(const ReductionTask *task) { return TILE_BYTES / number_bytes(task->type); }
static inline int64_t tile_count(const ReductionTask *task) { return divide_up(task->count, terms_in_tile(task)); }

// Of one operand, from its first term to its last.
static inline int64_t operand_bytes(const ReductionTask *task) {
    return ((task->count - 1) * task->stride + 1) * number_bytes(task->type);
}

typedef struct {
    // The task must outlive the engine. Returns NULL on failure.
    void *(*create)(const ReductionTask *task, Rung rung, int threads, Error *error);
    // Does the whole reduction `repeats` times, and returns when that is done.
    bool (*run)(void *engine, int64_t repeats, ReductionResult *result, Error *error);
    int64_t (*bytes_held)(const void *engine);
    void (*destroy)(void *engine);
} ReductionEngine;

const ReductionEngine *cpu_reduction(void);
const ReductionEngine *gpu_reduction(void); // NULL in a build without CUDA

C_LINKAGE_END
