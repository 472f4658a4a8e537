#include "kernels/grid/space.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>
#include <string.h>

enum { CELLS_PER_THREAD = 2048 };

// Large allocations all start at the same place in a page. Fields that did would compete for the same cache sets.
enum { FIELD_STAGGER = 2 * 4096 + 3 * ROW_ALIGNMENT };

typedef struct {
    Arena arena;
    const StepContext *context;
    const GridKernels *kernels;
    FieldSummary *parts;
} Space;

static void destroy(void *space) {
    if (space) arena_free(&((Space *)space)->arena);
    free(space);
}

static void *create(StepContext *context, const GridKernels *kernels, Error *error) {
    Space *space = new_zeroed(sizeof *space, error);
    if (!space) return NULL;
    *space = (Space){.context = context, .kernels = kernels};
    const Field *first = context->fields;
    context->threads = (int)min_int64(context->threads, divide_up(first->nx * first->ny * first->nz, CELLS_PER_THREAD));
    space->parts = ARENA_NEW(&space->arena, FieldSummary, survey_parts(first) * MOST_SURVEYED);
    for (Field *field = context->fields; field < context->fields + MOST_FIELDS; field++) {
        const int64_t shift = (field - first) * FIELD_STAGGER;
        char *memory = field_bytes(field) > 0 ? ARENA_NEW(&space->arena, char, shift + field_bytes(field)) : NULL;
        field->values = memory ? memory + shift : NULL;
    }
    context->bursts = (Bursts){.steps_in_pass = 1};
    if (arena_ok(&space->arena, error) && (!kernels->burst || kernels->plan_bursts(context, &context->bursts, error)))
        return space;
    destroy(space);
    return NULL;
}

static char *row_of(const Field *field, int64_t row) {
    return (char *)field->values + row * field->pitch * field->element_bytes;
}

static bool upload(void *space, const Field *field, const void *rows, Error *error) {
    (void)error;
    const int64_t row_bytes = field->nx * field->element_bytes;
#pragma omp parallel for num_threads(((Space *)space)->context->threads) schedule(static)
    for (int64_t row = 0; row < field->ny * field->nz; row++)
        memcpy(row_of(field, row), (const char *)rows + row * row_bytes, (size_t)row_bytes);
    return true;
}

static bool download(void *space, const Field *field, int64_t first_row, int64_t row_count, void *rows, Error *error) {
    (void)error;
    const int64_t row_bytes = field->nx * field->element_bytes;
#pragma omp parallel for num_threads(((Space *)space)->context->threads) schedule(static)
    for (int64_t row = 0; row < row_count; row++)
        memcpy((char *)rows + row * row_bytes, row_of(field, first_row + row), (size_t)row_bytes);
    return true;
}

static bool derive(void *opaque, int64_t step, int quantity, int64_t first_row, int64_t row_count, void *rows,
                   Error *error) {
    const Space *space = opaque;
    return space->kernels->derive(space->context, step, quantity, first_row, row_count, rows, error);
}

static bool survey(void *opaque, int64_t step, FieldSummary summaries[MOST_SURVEYED], Error *error) {
    const Space *space = opaque;
    if (!space->kernels->survey(space->context, step, space->parts, error)) return false;
    merge_survey(space->parts, survey_parts(space->context->fields), space->kernels->surveyed_count, summaries);
    return true;
}

static bool run(void *opaque, int64_t first_step, int64_t count, Error *error) {
    const Space *space = opaque;
    return start_steps(space->kernels, space->context, first_step, first_step + count, error) &&
           (!space->kernels->pause || space->kernels->pause(space->context, first_step + count, error));
}

const GridSpace cpu_space = {create, upload, download, derive, survey, run, destroy};
