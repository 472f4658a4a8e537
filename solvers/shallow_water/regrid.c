// Bilinear interpolation from a global grid of longitudes and latitudes.
#include "solvers/shallow_water/parts.h"

// A gap at a pole, or across the ends of the longitudes, may be this many times the widest one elsewhere.
#define WIDEST_END_GAP 1.5

// Coordinates in degrees, seen in rising order.
typedef struct {
    const double *values;
    int64_t count;
    bool is_descending;
    double widest_gap;
} Coordinate;

static int64_t stored_index(const Coordinate *axis, int64_t k) { return axis->is_descending ? axis->count - 1 - k : k; }
static double rising(const Coordinate *axis, int64_t k) { return axis->values[stored_index(axis, k)]; }

static bool find_coordinate(const WaterLoader *loader, const char *key, const double *in_file, int64_t count,
                            Coordinate *axis, Error *error) {
    double ends[2];
    if (count < 2) return FAIL(error, "it has fewer than 2 %s", key);
    if (setting_numbers(setting_find(loader->group, key), 2, ends) == 2) {
        double *even = ARENA_NEW(loader->scratch, double, count);
        if (!arena_ok(loader->scratch, error)) return false;
        for (int64_t k = 0; k < count; k++) even[k] = ends[0] + (ends[1] - ends[0]) * (double)k / (double)(count - 1);
        in_file = in_file ? in_file : even;
    }
    if (!in_file)
        return FAIL(error, "the file has no %s for it; add \"latitudes\" and \"longitudes\" as [first, last]", key);
    *axis = (Coordinate){in_file, count, in_file[0] > in_file[count - 1], 0};
    for (int64_t k = 1; k < count; k++) {
        const double gap = rising(axis, k) - rising(axis, k - 1);
        if (!(gap > 0)) return FAIL(error, "its %s do not rise or fall steadily", key);
        axis->widest_gap = fmax(axis->widest_gap, gap);
    }
    return true;
}

static bool check_coverage(const Coordinate *latitudes, const Coordinate *longitudes, Error *error) {
    const double south = rising(latitudes, 0), north = rising(latitudes, latitudes->count - 1);
    const double west = rising(longitudes, 0), east = rising(longitudes, longitudes->count - 1);
    if (fmax(-south, north) > 90.001 || east - west > 360.001)
        return FAIL(error,
                    "its latitudes run from %g to %g and its longitudes from %g to %g; they must be degrees, and "
                    "\"axes\" tells another order",
                    south, north, west, east);
    return (90 - fmin(-south, north) <= WIDEST_END_GAP * latitudes->widest_gap &&
            360 - (east - west) <= WIDEST_END_GAP * longitudes->widest_gap) ||
           FAIL(error, "it covers latitudes %g to %g and longitudes %g to %g; the model needs the whole globe", south,
                north, west, east);
}

typedef struct {
    int64_t low, high; // as stored
    double share;      // of the higher
} Bracket;

// Beyond the ends, a latitude takes the nearest value and a longitude goes round.
static Bracket bracket(const Coordinate *axis, double degrees, bool is_longitude) {
    const double first = rising(axis, 0), last = rising(axis, axis->count - 1);
    degrees = is_longitude ? degrees - 360 * floor((degrees - first) / 360) : fmin(fmax(degrees, first), last);
    int64_t low = 0, high = axis->count - 1;
    if (degrees > last)
        return (Bracket){stored_index(axis, high), stored_index(axis, low), (degrees - last) / (first + 360 - last)};
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(rising(axis, middle) <= degrees ? &low : &high) = middle;
    }
    return (Bracket){stored_index(axis, low), stored_index(axis, high),
                     (degrees - rising(axis, low)) / (rising(axis, high) - rising(axis, low))};
}

static double along_row(const double *row, Bracket x) { return row[x.low] + x.share * (row[x.high] - row[x.low]); }

// A result stores v as zero at the pole, where it is only a placeholder.
static void mend_polar_row(const Coordinate *latitudes, const FileArray *array) {
    const int64_t width = array->shape[1];
    double *pole = array->values + stored_index(latitudes, 0) * width;
    bool is_placeholder = rising(latitudes, 0) <= -90 + 1e-9;
    for (int64_t x = 0; x < width; x++) is_placeholder &= pole[x] == 0;
    for (int64_t x = 0; is_placeholder && x < width; x++)
        pole[x] = array->values[stored_index(latitudes, 1) * width + x];
}

bool regrid_to_sphere(const WaterLoader *loader, const Setting *source, ArrayQuantity quantity, int variable,
                      double *values) {
    const GridProblem *grid = &loader->water->grid;
    FileArray array;
    Coordinate latitudes, longitudes;
    Error error;
    if (!read_array_as(source, (ArrayForm){"yx", .has_coordinates = true, .quantity = quantity}, loader->scratch,
                       &array, &error) ||
        !find_coordinate(loader, "latitudes", array.coordinates[0], array.shape[0], &latitudes, &error) ||
        !find_coordinate(loader, "longitudes", array.coordinates[1], array.shape[1], &longitudes, &error) ||
        !check_coverage(&latitudes, &longitudes, &error)) {
        setting_fault(loader->faults, source, "%s", error.message);
        return false;
    }
    GridInput input = {.stream = {.array = array, .group = source}};
    if (!check_grid_input(grid, (int64_t[]){array.shape[1], array.shape[0], 1}, &input, loader->faults)) return false;
    if (variable == WATER_V) mend_polar_row(&latitudes, &array);
    if (array.coordinates[0] && setting_find(loader->group, "latitudes"))
        setting_note(loader->group, "a file's own coordinates are taken over \"latitudes\" and \"longitudes\"");
#pragma omp parallel for if (grid->problem.site_count > 100000)
    for (int64_t cell = 0; cell < grid->problem.site_count; cell++) {
        const Position at = position_of(loader->water, variable, cell);
        const Bracket x = bracket(&longitudes, at.x / DEGREE, true), y = bracket(&latitudes, at.y / DEGREE, false);
        const double south = along_row(array.values + y.low * array.shape[1], x);
        values[cell] = south + y.share * (along_row(array.values + y.high * array.shape[1], x) - south);
    }
    return true;
}
