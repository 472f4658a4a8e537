#include "app/converge/transfer.h"

#include "app/job/interrupt.h"

// Lagrange's polynomial through this many points. Its error must fall faster than any scheme's.
enum { INTERPOLATION_WIDTH = 10, SLAB_ELEMENTS = 1 << 20 };

// In spacings. Coordinates that are this close are the same.
#define COINCIDENT 1e-6

// One value from `count` that follow each other along an axis.
typedef struct {
    int64_t first;
    int count;
    double weights[INTERPOLATION_WIDTH];
} Stencil;

static double last_point(const Axis *axis) { return axis->start + (double)(axis->length - 1) * axis->spacing; }

static void clip(Axis *axis, double least, double most) {
    const int64_t first = max_int64(0, (int64_t)ceil((least - axis->start) / axis->spacing - COINCIDENT)),
                  last = min_int64(axis->length - 1, (int64_t)floor((most - axis->start) / axis->spacing + COINCIDENT));
    axis->start += (double)first * axis->spacing;
    axis->length = max_int64(0, last - first + 1);
}

int64_t common_points(const ArrayInfo *const arrays[LEVEL_COUNT], const Comparability *comparability,
                      Axis points[MAX_AXES]) {
    int64_t count = 1;
    for (int k = 0; k < arrays[0]->rank; k++) {
        Axis *axis = &points[k];
        *axis = arrays[0]->axes[k];
        for (int level = 1; level < LEVEL_COUNT; level++) {
            const Axis *finer = &arrays[level]->axes[k];
            if (axis->spacing > 0) clip(axis, finer->start, last_point(finer));
            if (!(axis->spacing > 0) && finer->length != axis->length) return 0;
        }
        for (int place = 0; place < COUNT_OF(comparability->region); place++) {
            const Extent *extent = &comparability->region[place];
            if (extent->direction && extent->direction == axis->direction) clip(axis, extent->least, extent->most);
        }
        count *= axis->length;
    }
    return count;
}

static Stencil stencil_at(const Axis *from, const Axis *to, int64_t index, bool holds_means) {
    if (!(to->spacing > 0)) return (Stencil){.first = index, .count = 1, .weights = {1}};
    const double place = (to->start + (double)index * to->spacing - from->start) / from->spacing;
    const int covered = (int)lround(to->spacing / from->spacing);
    if (holds_means && to->direction && covered > 1) {
        Stencil mean = {.first = llround(place - (covered - 1) / 2.0), .count = covered};
        for (int k = 0; k < covered; k++) mean.weights[k] = 1.0 / covered;
        if (mean.first >= 0 && mean.first + covered <= from->length) return mean;
    }
    if (fabs(place - round(place)) < COINCIDENT) return (Stencil){.first = llround(place), .count = 1, .weights = {1}};
    // Near an end it is narrower, since a wide one-sided polynomial magnifies whatever is not smooth.
    const int64_t below = (int64_t)floor(place), room = min_int64(below + 1, from->length - 1 - below);
    const int width = (int)min_int64(min_int64(max_int64(2 * room, 4), INTERPOLATION_WIDTH), from->length);
    Stencil stencil = {.first = min_int64(max_int64(0, below + 1 - width / 2), from->length - width), .count = width};
    for (int k = 0; k < width; k++) {
        stencil.weights[k] = 1;
        for (int other = 0; other < width; other++) {
            if (other != k) stencil.weights[k] *= (place - (double)(stencil.first + other)) / (k - other);
        }
    }
    return stencil;
}

// From [outer][from][inner] to [outer][to][inner]. NULL if the arena has failed.
static double *transfer_along(const double *values, int64_t outer, const Axis *from, const Axis *to, int64_t inner,
                              bool holds_means, Arena *arena) {
    double *result = ARENA_NEW(arena, double, outer * to->length * inner);
    for (int64_t index = 0; result && index < to->length; index++) {
        const Stencil stencil = stencil_at(from, to, index, holds_means);
        for (int64_t block = 0; block < outer; block++) {
            const double *in = values + (block * from->length + stencil.first) * inner;
            double *out = result + (block * to->length + index) * inner;
            for (int k = 0; k < stencil.count; k++) {
                for (int64_t element = 0; element < inner; element++)
                    out[element] += stencil.weights[k] * in[k * inner + element];
            }
        }
    }
    return result;
}

// Transfers some rows along every axis but the first.
static bool read_slab(StoredArray stored, int64_t first_row, int64_t rows, const Axis points[MAX_AXES],
                      bool holds_means, double *slab, Error *error) {
    const ArrayInfo *array = stored.array;
    Arena scratch = {0};
    int64_t outer = rows, inner = array_row_elements(array);
    const H5Block block = stored.frame < 0
                              ? (H5Block){.axes = 1, .first = {first_row}, .count = {rows}}
                              : (H5Block){.axes = 2, .first = {stored.frame, first_row}, .count = {1, rows}};
    double *values = ARENA_NEW(&scratch, double, rows *inner);
    bool ok = arena_ok(&scratch, error) &&
              h5_read(stored.file, stored.path, block, ELEMENT_FLOAT64, rows * inner, values, error);
    for (int k = 1; ok && k < array->rank; k++) {
        inner /= array->axes[k].length;
        values = transfer_along(values, outer, &array->axes[k], &points[k], inner, holds_means, &scratch);
        outer *= points[k].length;
        ok = arena_ok(&scratch, error);
    }
    for (int64_t k = 0; ok && k < outer; k++) slab[k] = values[k];
    arena_free(&scratch);
    note_progress();
    return ok;
}

double *read_at_points(StoredArray stored, const Axis points[MAX_AXES], bool holds_means, Arena *arena, Error *error) {
    const ArrayInfo *array = stored.array;
    const int64_t rows = array->axes[0].length, slab_rows = divide_up(SLAB_ELEMENTS, array_row_elements(array));
    int64_t row_points = 1;
    for (int k = 1; k < array->rank; k++) row_points *= points[k].length;
    Arena scratch = {0};
    double *narrowed = ARENA_NEW(&scratch, double, rows *row_points);
    bool ok = arena_ok(&scratch, error);
    for (int64_t row = 0; ok && row < rows; row += slab_rows)
        ok = read_slab(stored, row, min_int64(slab_rows, rows - row), points, holds_means, narrowed + row * row_points,
                       error);
    double *values = ok ? transfer_along(narrowed, 1, array->axes, points, row_points, holds_means, arena) : NULL;
    arena_free(&scratch);
    return ok && arena_ok(arena, error) ? values : NULL;
}
