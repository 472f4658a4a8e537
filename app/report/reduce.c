#include "app/report/reduce.h"

#include "app/job/interrupt.h"
#include "app/report/scale.h"
#include <float.h>
#include <string.h>

enum { SAMPLES_AT_ONCE = 1 << 18 };

// Times the median range of a block. In Gaussian noise that is over six standard deviations.
#define STANDING_OUT 3.0

typedef struct {
    double sum, least, most;
    int64_t finite;
} Block;

// Rows and columns of an array, and their blocks.
typedef struct {
    FlatArray flat;
    int64_t first, rows, columns;
    int64_t row_stride, column_stride; // in elements
    Pick down, across;
    Block *blocks;
} Plane;

bool open_flat(const Sampled *array, Arena *arena, FlatArray *flat, Error *error) {
    *flat = (FlatArray){.array = array};
    return array->input || open_result_array(array->file, array->path, arena, &flat->stored, error);
}

int64_t first_picked(const Sampled *array, const Pick picks[]) {
    int64_t first = 0;
    for (int axis = 0; axis < array->rank; axis++) first = first * array->length[axis] + picks[axis].first;
    return first;
}

// Floats are widened here, in place, since HDF5 would do that slowly and under its lock.
static bool read_stored(const ResultArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    enum { AT_ONCE = 256 };
    if (stored->shape.type != ELEMENT_FLOAT32)
        return read_result_array(stored, first, count, ELEMENT_FLOAT64, values, error);
    char *narrow = (char *)values + count * (int64_t)sizeof(float);
    if (!read_result_array(stored, first, count, ELEMENT_FLOAT32, narrow, error)) return false;
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        const int64_t now = min_int64(AT_ONCE, count - done);
        float singles[AT_ONCE];
        memcpy(singles, narrow + done * (int64_t)sizeof(float), (size_t)now * sizeof(float));
        for (int64_t k = 0; k < now; k++) values[done + k] = singles[k];
    }
    return true;
}

bool read_flat(const FlatArray *flat, int64_t first, int64_t count, double *values, Error *error) {
    const Sampled *array = flat->array;
    const int64_t parts = 1 + array->is_complex;
    const bool ok = array->input ? array->input->read(array->problem, first, count, values, error)
                                 : read_stored(&flat->stored, first * parts, count * parts, values, error);
    for (int64_t k = 0; ok && array->is_complex && k < count; k++) values[k] = hypot(values[2 * k], values[2 * k + 1]);
    note_progress();
    return ok;
}

static void add_to_block(const double *values, int64_t stride, int64_t count, Block *block) {
    Block sum = *block;
    for (int64_t k = 0; k < count; k++) {
        const double value = values[k * stride];
        if (!(fabs(value) <= DBL_MAX)) continue;
        sum.sum += value, sum.finite++;
        sum.least = value < sum.least ? value : sum.least, sum.most = value > sum.most ? value : sum.most;
    }
    *block = sum;
}

static void add_stretch(const Plane *plane, int64_t row, int64_t first, int64_t count, const double *values) {
    Block *blocks = plane->blocks + row / plane->down.stride * plane->across.count;
    const int64_t side = plane->across.stride;
    for (int64_t column = first, block = first / side; column < first + count; column = ++block * side)
        add_to_block(values + (column - first) * plane->column_stride, plane->column_stride,
                     min_int64((block + 1) * side, first + count) - column, &blocks[block]);
}

// Short rows that follow each other are read together, and a long one in pieces.
static bool add_rows(const Plane *plane, int64_t first_row, int64_t end_row, Error *error) {
    const int64_t step = plane->column_stride, width = min_int64(plane->columns, max_int64(1, SAMPLES_AT_ONCE / step)),
                  height = plane->row_stride == width * step ? max_int64(1, SAMPLES_AT_ONCE / plane->row_stride) : 1;
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, height * width * step * (1 + plane->flat.array->is_complex));
    bool ok = arena_ok(&arena, error);
    for (int64_t row = first_row; ok && row < end_row; row += height) {
        for (int64_t column = 0; ok && column < plane->columns; column += width) {
            const int64_t rows = min_int64(height, end_row - row), columns = min_int64(width, plane->columns - column);
            ok = read_flat(&plane->flat, plane->first + row * plane->row_stride + column * step,
                           (rows * columns - 1) * step + 1, values, error);
            for (int64_t k = 0; ok && k < rows; k++)
                add_stretch(plane, row + k, column, columns, values + k * columns * step);
        }
    }
    arena_free(&arena);
    return ok;
}

static bool find_blocks(const Sampled *array, const Pick picks[], int upright, Arena *arena, Plane *plane,
                        Error *error) {
    const int last = across_axis(array);
    *plane = (Plane){.first = first_picked(array, picks),
                     .rows = upright < 0 ? 1 : array->length[upright],
                     .columns = array->length[last],
                     .row_stride = 1,
                     .column_stride = array->has_channels_last ? array->length[last + 1] : 1,
                     .down = upright < 0 ? (Pick){.stride = 1, .count = 1} : picks[upright],
                     .across = picks[last]};
    for (int axis = upright + 1; axis < array->rank; axis++) plane->row_stride *= array->length[axis];
    const int64_t count = plane->down.count * plane->across.count;
    plane->blocks = ARENA_NEW(arena, Block, count);
    if (!arena_ok(arena, error) || !open_flat(array, arena, &plane->flat, error)) return false;
    for (int64_t k = 0; k < count; k++) plane->blocks[k] = (Block){.least = INFINITY, .most = -INFINITY};
    // A task has whole rows of blocks. An input can be read by only one thread.
    const int64_t task_rows = plane->down.stride * divide_up(4 * SAMPLES_AT_ONCE, plane->down.stride * plane->columns);
    bool ok = true;
#pragma omp parallel for schedule(dynamic) if (!array->input && plane->rows > task_rows)
    for (int64_t row = 0; row < plane->rows; row += task_rows) {
        Error own;
        h5_lock();
        h5_start();
        h5_unlock();
        if (add_rows(plane, row, min_int64(plane->rows, row + task_rows), &own)) continue;
#pragma omp critical(reduce)
        *error = own, ok = false;
    }
    return ok;
}

static double median_range(const Block *blocks, int64_t count) {
    enum { RANKED = 4001 };
    double ranges[RANKED];
    size_t found = 0;
    for (int64_t k = 0; k < count; k += divide_up(count, RANKED) | 1) {
        if (blocks[k].finite > 0) ranges[found++] = blocks[k].most - blocks[k].least;
    }
    sort_values(ranges, found);
    return found > 0 ? ranges[found / 2] : 0;
}

double *reduce_image(const Sampled *array, const Pick picks[], int upright, Arena *arena, Error *error) {
    Plane plane;
    if (!find_blocks(array, picks, upright, arena, &plane, error)) return NULL;
    const int64_t count = plane.down.count * plane.across.count, height = plane.down.stride,
                  width = plane.across.stride;
    double *values = ARENA_NEW(arena, double, count);
    if (!arena_ok(arena, error)) return NULL;
    const double limit = STANDING_OUT * median_range(plane.blocks, count);
    for (int64_t k = 0; k < count; k++) {
        const Block *block = &plane.blocks[k];
        const int64_t samples = min_int64(height, plane.rows - k / plane.across.count * height) *
                                min_int64(width, plane.columns - k % plane.across.count * width);
        const double mean = block->sum / (double)max_int64(1, block->finite), above = block->most - mean,
                     below = mean - block->least;
        values[k] = 2 * block->finite <= samples    ? NAN
                    : !(fmax(above, below) > limit) ? mean
                    : above >= below                ? block->most
                                                    : block->least;
    }
    return values;
}

double *reduce_signal(const Sampled *array, const Pick picks[], Arena *arena, Error *error) {
    Plane plane;
    if (!find_blocks(array, picks, -1, arena, &plane, error)) return NULL;
    double *values = ARENA_NEW(arena, double, 2 * plane.across.count);
    for (int64_t k = 0; values && k < plane.across.count; k++)
        values[2 * k] = plane.blocks[k].least, values[2 * k + 1] = plane.blocks[k].most;
    return arena_ok(arena, error) ? values : NULL;
}
