#include "kernels/runtime/arena.h"

#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The slack that aligns an array would hide a short overrun from AddressSanitizer.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(first, bytes) ((void)(first), (void)(bytes))
#endif

enum { LARGE_REQUEST = 64 << 20 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    void (*release)(void *);
    void *resource;
} ArenaBlock;

static char *align_up(char *address, size_t alignment) {
    return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

void *arena_alloc(Arena *arena, int64_t count, size_t size) {
    if (arena->failed_bytes != 0) return NULL;
    // Linux grants more than it has and kills the process later, so large requests are checked first.
    const double wanted = (double)count * (double)size;
    const bool fits = count >= 0 && (wanted < LARGE_REQUEST || wanted <= host_free_bytes());
    const size_t bytes = (size_t)count * size;
    ArenaBlock *block = fits ? calloc(1, sizeof(ArenaBlock) + CACHE_LINE_BYTES + bytes) : NULL;
    if (!block) {
        arena->failed_bytes = wanted > 1 ? wanted : 1;
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    arena->bytes += (int64_t)bytes;
    char *room = (char *)(block + 1), *items = align_up(room, CACHE_LINE_BYTES);
    ASAN_POISON_MEMORY_REGION(room, (size_t)(items - room));
    ASAN_POISON_MEMORY_REGION(items + bytes, (size_t)(room + CACHE_LINE_BYTES - items));
    prefer_huge_pages(items, bytes);
    return items;
}

void *arena_extend(Arena *arena, void *items, int64_t count, size_t size) {
    const bool is_full = (count & (count - 1)) == 0; // capacities are powers of two
    if (!is_full) return items;
    void *larger = arena_alloc(arena, count == 0 ? 1 : 2 * count, size);
    if (larger && count > 0) memcpy(larger, items, (size_t)count * size);
    return larger;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = ARENA_NEW(arena, char, length < 0 ? -1 : length + 1);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_adopt(Arena *arena, void (*release)(void *), void *resource, Error *error) {
    if (!arena_alloc(arena, 0, 1)) {
        release(resource);
        return FAIL_ARENA(arena, error);
    }
    arena->newest->release = release;
    arena->newest->resource = resource;
    return true;
}

void arena_describe_failure(const Arena *arena, Error *error) {
    describe_shortage(error, "host memory", arena->failed_bytes, host_free_bytes());
}

void arena_free(Arena *arena) {
    for (ArenaBlock *block = arena->newest; block;) {
        ArenaBlock *older = block->older;
        if (block->release) block->release(block->resource);
        free(block);
        block = older;
    }
    *arena = (Arena){0};
}
