#include "validation/compare/sites.h"

#include <string.h>

enum { SLAB_BYTES = 32 << 20 };

// Reading this many elements that are not wanted costs about as much as starting another read.
enum { BRIDGED_ELEMENTS = 1 << 15 };

int64_t elements_in_patch(const ArrayInfo *array, const Patch *patch) {
    return patch && array->per_site ? patch->count * array->per_site : array_elements(array);
}

int64_t element_of_patch(const ArrayInfo *array, const Patch *patch, int64_t k) {
    return patch && array->per_site ? element_of_site(array, patch->sites[k / array->per_site]) + k % array->per_site
                                    : k;
}

int64_t slab_row_count(int64_t rows, int64_t row_elements) {
    return min_int64(rows, max_int64(1, SLAB_BYTES / (int64_t)sizeof(double) / row_elements));
}

int64_t rows_per_slab(const ArrayInfo *array) {
    return slab_row_count(array->axes[0].length, array_row_elements(array));
}

// How many rows to read from the one that holds element k of the patch.
static int64_t rows_worth_reading(const ArrayInfo *array, const Patch *patch, int64_t k, int64_t row_elements,
                                  int64_t most) {
    const int64_t first = element_of_patch(array, patch, k) / row_elements;
    int64_t end = first + 1;
    for (; k < elements_in_patch(array, patch); k++) {
        const int64_t element = element_of_patch(array, patch, k);
        const int64_t reach = min_int64(end * row_elements + BRIDGED_ELEMENTS, (first + most) * row_elements);
        if (element < first * row_elements || element >= reach) break;
        if (element >= end * row_elements) end = element / row_elements + 1;
    }
    return end - first;
}

bool read_patch(const ArrayInfo *array, const Patch *patch, size_t size, RowSource source, void *values, Error *error) {
    const int64_t row_elements = source.row_elements, rows = array_elements(array) / row_elements;
    if (!patch || !array->per_site) return source.read(source.origin, 0, rows, values, error);
    const int64_t slab_rows = slab_row_count(rows, row_elements), count = elements_in_patch(array, patch);
    Arena arena = {0};
    char *slab = arena_alloc(&arena, slab_rows * row_elements, size);
    bool ok = arena_ok(&arena, error);
    int64_t slab_start = 0, slab_end = 0; // elements
    for (int64_t k = 0; ok && k < count; k++) {
        const int64_t element = element_of_patch(array, patch, k);
        if (element < slab_start || element >= slab_end) {
            const int64_t row = element / row_elements,
                          row_count = rows_worth_reading(array, patch, k, row_elements, slab_rows);
            slab_start = row * row_elements;
            slab_end = slab_start + row_count * row_elements;
            ok = source.read(source.origin, row, row_count, slab, error);
        }
        memcpy((char *)values + (size_t)k * size, slab + (size_t)(element - slab_start) * size, size);
    }
    arena_free(&arena);
    return ok;
}

typedef struct {
    Run run;
    int array;
    bool is_by_lines;
} RunArray;

static bool read_run_rows(const void *opaque, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const RunArray *origin = opaque;
    const Stepper *stepper = origin->run.stepper;
    return (origin->is_by_lines ? stepper->read_lines : stepper->read)(origin->run.instance, origin->array, first_row,
                                                                       row_count, values, error);
}

void *read_patch_of_run(Run run, const Problem *problem, int array, const Patch *patch, Arena *arena, Error *error) {
    const ArrayInfo *info = &problem->arrays[array];
    const RunArray origin = {run, array, run.stepper->read_lines && info->rank > 2};
    const RowSource source = {read_run_rows, &origin,
                              origin.is_by_lines ? info->axes[info->rank - 1].length : array_row_elements(info)};
    void *values = arena_alloc(arena, elements_in_patch(info, patch), element_size(info->type));
    if (!arena_ok(arena, error)) return NULL;
    map_pages(values, elements_in_patch(info, patch) * (int64_t)element_size(info->type));
    return read_patch(info, patch, element_size(info->type), source, values, error) ? values : NULL;
}

bool capture_state(Run run, const Problem *problem, int64_t step, const Patch *patch, Arena *arena, State *state,
                   Error *error) {
    if (!state_create(problem, step, arena, state, error)) return false;
    for (int array = 0; array < problem->array_count; array++) {
        if (!(problem->arrays[array].roles & ROLE_STATE)) continue;
        state->arrays[array] = read_patch_of_run(run, problem, array, patch, arena, error);
        if (!state->arrays[array]) return false;
    }
    return run.stepper->observe(run.instance, state->observables, error);
}
