#include "solvers/io/arrays/array_excerpt.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/array_reading.h"
#include "solvers/io/file_set.h"
#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS_AT_ONCE = 1 << 16 };

const ArrayExcerpt *kept_excerpt(const Setting *group) {
    const ArrayExcerpt *excerpt = setting_find(group, "file")->excerpt;
    return excerpt && excerpt->reals ? excerpt : NULL;
}

// Returns whether that loses nothing.
static bool narrow(const double *values, int64_t count, float *singles) {
    for (int64_t k = 0; k < count; k++) {
        if (isfinite(values[k]) && (fabs(values[k]) > FLT_MAX || (float)values[k] != values[k])) return false;
        singles[k] = (float)values[k];
    }
    return true;
}

// Leaves the excerpt without values at the first one that a float cannot hold.
static bool keep_singles(const ArrayStream *stream, Arena *arena, ArrayExcerpt *excerpt, Error *error) {
    const int64_t parts = 1 + stream->is_complex, total = stream->array.count;
    Arena scratch = {0};
    double *wide = ARENA_NEW(&scratch, double, min_int64(total, ELEMENTS_AT_ONCE) * parts);
    float *singles = arena_ok(&scratch, error) ? new_zeroed((size_t)(total * parts) * sizeof *singles, error) : NULL;
    bool ok = singles, is_exact = true;
    for (int64_t first = 0; ok && is_exact && first < total; first += ELEMENTS_AT_ONCE) {
        const int64_t count = min_int64(ELEMENTS_AT_ONCE, total - first);
        ok = read_array_stream(stream, first, count, wide, error);
        is_exact = ok && narrow(wide, count * parts, singles + first * parts);
    }
    arena_free(&scratch);
    if (!ok || !is_exact) {
        free(singles);
        return ok;
    }
    if (!arena_adopt(arena, free, singles, error)) return false;
    excerpt->reals = singles, excerpt->is_single = true;
    return true;
}

static bool keep_doubles(const ArrayStream *stream, Arena *arena, ArrayExcerpt *excerpt, Error *error) {
    double *values = ARENA_NEW(arena, double, excerpt_reals(excerpt));
    if (!arena_ok(arena, error) || !read_array_stream(stream, 0, stream->array.count, values, error)) return false;
    excerpt->reals = values;
    return true;
}

static bool keep_coordinates(Arena *arena, FileArray *array, Error *error) {
    for (int axis = 0; axis < array->rank; axis++) {
        if (!array->coordinates[axis]) continue;
        double *copy = ARENA_NEW(arena, double, array->shape[axis]);
        if (!arena_ok(arena, error)) return false;
        array->coordinates[axis] = memcpy(copy, array->coordinates[axis], (size_t)array->shape[axis] * sizeof *copy);
    }
    return true;
}

bool attach_excerpt(const ArrayStream *stream, Error *error) {
    Arena *arena = lasting_arena(stream->group, NULL);
    if (!arena) return true;
    ArrayExcerpt *excerpt = ARENA_NEW(arena, ArrayExcerpt, 1);
    if (!arena_ok(arena, error)) return false;
    *excerpt = (ArrayExcerpt){.array = stream->array, .is_complex = stream->is_complex};
    excerpt->array.values = NULL;
    setting_find(stream->group, "file")->excerpt = excerpt;
    double status[STATUS_NUMBERS];
    const int64_t most = files_status(stream->path, status) && status[0] <= LARGEST_EMBEDDED_INPUT
                             ? LARGEST_EXCERPT
                             : LARGEST_EMBEDDED_INPUT;
    const int64_t as_doubles = excerpt_bytes(excerpt);
    return keep_coordinates(arena, &excerpt->array, error) &&
           (as_doubles / 2 > most || keep_singles(stream, arena, excerpt, error)) &&
           (excerpt->reals || as_doubles > most || keep_doubles(stream, arena, excerpt, error));
}

void read_excerpt(const ArrayExcerpt *excerpt, int64_t first, int64_t count, double *values) {
    const int64_t parts = 1 + excerpt->is_complex;
    if (excerpt->is_single) {
        const float *singles = (const float *)excerpt->reals + first * parts;
        for (int64_t k = 0; k < count * parts; k++) values[k] = singles[k];
    } else {
        memcpy(values, (const double *)excerpt->reals + first * parts, (size_t)(count * parts) * sizeof *values);
    }
}
