#include "kernels/grid/space.h"

#include "kernels/grid/field.h"
#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>
#include <string.h>

// Large allocations all start at the same place in a page. Fields that did would compete for the same cache sets.
enum { FIELD_STAGGER = 2 * 4096 + 3 * ROW_ALIGNMENT, STAGGERED_PLACES = 32 };

typedef struct {
    Arena arena;
    int threads;
} Space;

static void *create(int threads, void **stream, Error *error) {
    Space *space = new_zeroed(sizeof *space, error);
    if (space) space->threads = threads;
    *stream = NULL;
    return space;
}

static void destroy(void *space) {
    if (space) arena_free(&((Space *)space)->arena);
    free(space);
}

static void *allocate(void *space, int64_t bytes, int index, Error *error) {
    Arena *arena = &((Space *)space)->arena;
    const int64_t shift = (int64_t)(index % STAGGERED_PLACES) * FIELD_STAGGER;
    char *memory = ARENA_NEW(arena, char, shift + bytes);
    return arena_ok(arena, error) ? memory + shift : NULL;
}

static bool free_bytes(double *bytes, Error *error) {
    (void)error;
    *bytes = host_free_bytes();
    return true;
}

// The threads share rows as the kernels do, so an upload puts each page near the core that will use it.
static bool copy_runs(void *space, StridedCopy copy, Error *error) {
    (void)error;
#pragma omp parallel for num_threads(((Space *)space)->threads) schedule(static) if (copy.runs > 1)
    for (int64_t run = 0; run < copy.runs; run++)
        memcpy((char *)copy.to + run * copy.to_pitch, (const char *)copy.from + run * copy.from_pitch,
               (size_t)copy.run_bytes);
    return true;
}

static bool copy_planes(void *space, const StridedCopy *copies, int count, Error *error) {
    enum { PIECE_BYTES = 32 << 10 };
    (void)error;
    int64_t bytes = 0;
    for (int k = 0; k < count; k++) bytes += copies[k].runs * copies[k].run_bytes;
    if (bytes == 0) return true;
#pragma omp parallel num_threads(((Space *)space)->threads) if (bytes > 2 * PIECE_BYTES)
    for (const StridedCopy *copy = copies; copy < copies + count; copy++) {
        const int64_t pieces = divide_up(copy->run_bytes, PIECE_BYTES);
#pragma omp for schedule(static) nowait
        for (int64_t k = 0; k < copy->runs * pieces; k++) {
            const int64_t run = k / pieces, offset = k % pieces * PIECE_BYTES;
            memcpy((char *)copy->to + run * copy->to_pitch + offset,
                   (const char *)copy->from + run * copy->from_pitch + offset,
                   (size_t)min_int64(PIECE_BYTES, copy->run_bytes - offset));
        }
    }
    return true;
}

static bool stamp(void *space, int64_t *total, int sign, Error *error) {
    (void)space, (void)error;
    *total += sign * (int64_t)(1e9 * clock_seconds());
    return true;
}

static bool run_steps(void *space, StepSource source, int64_t step, int64_t end, Error *error) {
    (void)space;
    return source.enqueue(source.owner, step, end, NULL, error);
}

// On the host, every call has done its work when it returns.
static bool wait_for_nothing(void *space, Error *error) {
    (void)space, (void)error;
    return true;
}

const GridSpace cpu_space = {.is_gpu = false,
                             .create = create,
                             .allocate = allocate,
                             .free_bytes = free_bytes,
                             .enqueue_copy = copy_runs,
                             .copy_and_wait = copy_runs,
                             .enqueue_planes = copy_planes,
                             .enqueue_stamp = stamp,
                             .enqueue_steps = run_steps,
                             .wait = wait_for_nothing,
                             .destroy = destroy,
                             .link = &cpu_link};
