#include "kernels/grid/space.h"

#include "kernels/runtime/arena.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Summaries are taken in this many parts, whatever the number of threads.
enum { SUMMARY_PARTS = 256, CELLS_PER_THREAD = 4096 };

typedef struct {
    Arena arena;
    const StepContext *context;
    GridStep *step;
} Space;

static void destroy(void *space) {
    if (space) arena_free(&((Space *)space)->arena);
    free(space);
}

static void *create(StepContext *context, int field_count, GridStep *step, Error *error) {
    Space *space = malloc(sizeof *space);
    if (!space) {
        error_set(error, "out of host memory");
        return NULL;
    }
    *space = (Space){.context = context, .step = step};
    const Field *first = context->fields;
    context->threads = (int)min_int64(context->threads, divide_up(first->nx * first->ny * first->nz, CELLS_PER_THREAD));
    for (Field *field = context->fields; field < context->fields + field_count; field++) {
        field->values = ARENA_NEW(&space->arena, char, field_bytes(field));
    }
    if (arena_ok(&space->arena, error)) return space;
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

static void merge(FieldSummary *summary, FieldSummary other) {
    summary->sum += other.sum;
    summary->least = other.least < summary->least ? other.least : summary->least;
    summary->most = other.most > summary->most ? other.most : summary->most;
}

static FieldSummary summarise_row(const Field *field, const void *row) {
    double sum = 0, least = INFINITY, most = -INFINITY;
    const bool is_single = field->element_bytes == sizeof(float);
#pragma omp simd reduction(+ : sum) reduction(min : least) reduction(max : most)
    for (int64_t x = 0; x < field->nx; x++) {
        const double value = is_single ? ((const float *)row)[x] : ((const double *)row)[x];
        sum += value;
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    return (FieldSummary){sum, least, most};
}

static bool summarise(void *space, const Field *field, FieldSummary *summary, Error *error) {
    (void)error;
    const FieldSummary empty = {0, INFINITY, -INFINITY};
    const int64_t rows = field->ny * field->nz;
    FieldSummary parts[SUMMARY_PARTS];
#pragma omp parallel for num_threads(((Space *)space)->context->threads) schedule(static)
    for (int part = 0; part < SUMMARY_PARTS; part++) {
        parts[part] = empty;
        for (int64_t row = rows * part / SUMMARY_PARTS; row < rows * (part + 1) / SUMMARY_PARTS; row++) {
            merge(&parts[part], summarise_row(field, row_of(field, row)));
        }
    }
    *summary = empty;
    for (int part = 0; part < SUMMARY_PARTS; part++) merge(summary, parts[part]);
    return true;
}

static bool run(void *opaque, int64_t first_step, int64_t count, Error *error) {
    const Space *space = opaque;
    for (int64_t step = first_step; step < first_step + count; step++) {
        if (!space->step(space->context, step, error)) return false;
    }
    return true;
}

const GridSpace cpu_space = {create, upload, download, summarise, run, destroy};
