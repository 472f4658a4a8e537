// Host allocations that are freed together. A zeroed Arena is ready for use.
//
// Failure is sticky: after one allocation fails the rest return NULL too, so a caller may make
// several and ask arena_ok once, before it uses any of them.
#pragma once

#include "kernels/runtime/error.h"
#include <stddef.h>
#include <stdint.h>

C_LINKAGE_BEGIN

typedef struct {
    struct ArenaBlock *newest;
    int64_t bytes;       // held now
    double failed_bytes; // the request that failed, or 0
} Arena;

// Zeroed, and aligned to a cache line.
void *arena_alloc(Arena *arena, int64_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

// Returns an array that starts with the first `count` items of `items` and has room for one more.
// It must have been called for every smaller count, starting from NULL.
void *arena_extend(Arena *arena, void *items, int64_t count, size_t size);

PRINTF_LIKE(2) char *arena_format(Arena *arena, const char *format, ...);

// Calls `release` when the arena is freed, or at once if this fails.
bool arena_adopt(Arena *arena, void (*release)(void *), void *resource, Error *error);

void arena_describe_failure(const Arena *arena, Error *error);
#define FAIL_ARENA(arena, error) (arena_describe_failure(arena, error), false)

static inline bool arena_ok(const Arena *arena, Error *error) {
    return arena->failed_bytes == 0 || FAIL_ARENA(arena, error);
}

// Frees everything and leaves the arena ready for use.
void arena_free(Arena *arena);

C_LINKAGE_END
