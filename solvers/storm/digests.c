// Slices, the statistics of levels, and heights, which the host works out from the lines of other arrays.
#include "solvers/storm/parts.h"

enum { BATCH_CELLS = 1 << 16 };

typedef struct {
    const StormProblem *storm;
    const Stepper *stepper;
    void *instance;
    int64_t batch;   // how many levels a statistic reads at once, since each read from a GPU is a wait
    void *levels[3]; // room for that many of each array that a digest reads
} Reader;

static bool read_levels(const Reader *reader, int array, int64_t first, int64_t count, void *values, Error *error) {
    const int64_t ny = reader->storm->grid.ny;
    return reader->stepper->read_lines(reader->instance, array, first * ny, count * ny, values, error);
}

// Elements `first` to `first + count - 1` of the slice.
static bool cut_slice(const Reader *reader, const StormDigest *slice, int64_t first, int64_t count, void *values,
                      Error *error) {
    const GridProblem *grid = &reader->storm->grid;
    const int64_t in_level = slice->axis == AXIS_Z ? grid->nx * grid->ny : slice->axis == AXIS_Y ? grid->nx : grid->ny;
    for (int64_t k = 0; k < count; k++) {
        const int64_t level = slice->axis == AXIS_Z ? slice->index : (first + k) / in_level,
                      place = (first + k) % in_level;
        if ((k == 0 || place == 0) && slice->arrays[0] >= 0 &&
            !(slice->axis == AXIS_Y
                  ? reader->stepper->read_lines(reader->instance, slice->arrays[0], level * grid->ny + slice->index, 1,
                                                reader->levels[0], error)
                  : read_levels(reader, slice->arrays[0], level, 1, reader->levels[0], error)))
            return false;
        grid_store(grid, values, k,
                   element_value(grid->type, reader->levels[0],
                                 slice->axis == AXIS_X ? place * grid->nx + slice->index : place));
    }
    return true;
}

static inline double value_at(const GridProblem *grid, const void *values, int64_t k) {
    return grid->type == ELEMENT_FLOAT32 ? ((const float *)values)[k] : ((const double *)values)[k];
}

// Of the level that starts at the element `first` of the factors.
static double statistic_of(const GridProblem *grid, const StormDigest *digest, const void *const factors[3],
                           int64_t first) {
    const int64_t cells = grid->nx * grid->ny;
    double means[3] = {0}, sum = 0;
    for (int f = 0; f < digest->count; f++) {
        if (f > 0 && factors[f] == factors[f - 1]) {
            means[f] = means[f - 1];
            continue;
        }
        double total = 0;
        for (int64_t k = first; k < first + cells; k++) total += value_at(grid, factors[f], k);
        means[f] = total / (double)cells;
    }
    if (digest->kind == DIGEST_MEAN) return means[0];
    for (int64_t k = first; k < first + cells; k++) {
        double product = 1;
        for (int f = 0; f < digest->count; f++) product *= value_at(grid, factors[f], k) - means[f];
        sum += product;
    }
    return sum / (double)cells;
}

// Of one batch of levels.
static bool take_statistics(const Reader *reader, const StormDigest *digest, int64_t first, int64_t count,
                            double *results, Error *error) {
    const GridProblem *grid = &reader->storm->grid;
    const void *factors[3] = {0};
    for (int f = 0; f < digest->count; f++) {
        const bool is_repeated = f > 0 && digest->arrays[f] == digest->arrays[f - 1];
        factors[f] = is_repeated ? factors[f - 1] : reader->levels[f];
        if (!is_repeated && !read_levels(reader, digest->arrays[f], first, count, reader->levels[f], error))
            return false;
    }
    for (int64_t k = 0; k < count; k++) results[k] = statistic_of(grid, digest, factors, k * grid->nx * grid->ny);
    return true;
}

static void list_heights(const StormProblem *storm, int64_t first, int64_t count, void *values) {
    const GridProblem *grid = &storm->grid;
    for (int64_t k = 0; k < count; k++) {
        const int64_t x = (first + k) % grid->nx, row = (first + k) / grid->nx;
        grid_store(grid, values, k,
                   centre_height(&storm->model, ground_height(&storm->model, x, row % grid->ny), row / grid->ny));
    }
}

static bool read_digest(const GridProblem *grid, const Stepper *stepper, void *instance, int array, int64_t first_line,
                        int64_t line_count, void *values, Error *error) {
    Reader reader = {.storm = (const StormProblem *)grid, .stepper = stepper, .instance = instance};
    const StormDigest *digest = &reader.storm->digests[grid->sources[array].quantity];
    const ArrayInfo *info = &grid->problem.arrays[array];
    const int64_t line = info->rank > 1 ? info->axes[info->rank - 1].length : 1, first = first_line * line,
                  count = line_count * line;
    reader.batch = digest->kind == DIGEST_SLICE ? 1 : min_int64(grid->nz, divide_up(BATCH_CELLS, grid->nx * grid->ny));
    Arena arena = {0};
    for (int f = 0; f < digest->count; f++)
        reader.levels[f] = arena_alloc(&arena, reader.batch * grid->nx * grid->ny, element_size(grid->type));
    bool ok = arena_ok(&arena, error);
    if (digest->kind == DIGEST_HEIGHT) {
        list_heights(reader.storm, first, count, values);
    } else if (digest->kind == DIGEST_SLICE) {
        ok = ok && cut_slice(&reader, digest, first, count, values, error);
    } else {
        for (int64_t k = 0; ok && k < count; k += reader.batch)
            ok = take_statistics(&reader, digest, first + k, min_int64(reader.batch, count - k), (double *)values + k,
                                 error);
    }
    arena_free(&arena);
    return ok;
}

ArrayInfo *add_digest(StormLoader *loader, ArrayInfo array, StormDigest digest) {
    StormProblem *storm = loader->storm;
    storm->digests = arena_extend(loader->arena, storm->digests, storm->digest_count, sizeof digest);
    if (storm->digests) storm->digests[storm->digest_count] = digest;
    return grid_add_shaped_array(&storm->grid, array,
                                 (ArraySource){.digest = read_digest, .quantity = storm->digest_count++});
}
