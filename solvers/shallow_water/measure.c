// How strong and how rough the starting state is. The treatment of bores and the checks on the run follow from that.
#include "solvers/shallow_water/parts.h"

// A step is a change between two cells that is this many times those beside it.
#define STEP_RATIO 3.0

// The rows that a row's measures read: the two before it, itself and the one after. Each thread has its own.
enum { WINDOW_ROWS = 4, ROWS_OF_A_PART = 64 };

typedef struct {
    const WaterLoader *loader;
    double *values[START_COUNT]; // [WINDOW_ROWS][nx]; the ground is zero if there is none
    double first_surface;        // at the grid's first cell
} Window;

// Beyond a wall, the last cell repeats.
static int64_t index_within(const WaterProblem *water, int axis, int64_t index) {
    const int64_t length = water->grid.axes[axis].length;
    if (index >= 0 && index < length) return index;
    return water->constants.has_walls[axis] ? (index < 0 ? 0 : length - 1) : (index + 2 * length) % length;
}

// Of a row's first cell in the window, which is a ring.
static int64_t place_of_row(const WaterProblem *water, int64_t y) {
    return (y + WINDOW_ROWS) % WINDOW_ROWS * water->grid.nx;
}

static bool read_into_window(const Window *window, int64_t y, Error *error) {
    const WaterProblem *water = window->loader->water;
    for (int k = 0; k < WATER_VARIABLES + window->loader->has_ground; k++) {
        if (!read_start_row(window->loader, k, index_within(water, AXIS_Y, y),
                            window->values[k] + place_of_row(water, y), error))
            return false;
    }
    return true;
}

// The velocities, or for WATER_P the surface as a geopotential.
static double level_at(const Window *window, int variable, int64_t cell) {
    return window->values[variable][cell] + (variable == WATER_P ? window->values[START_GROUND][cell] : 0);
}

// The places in the window of a cell, the two before it and the one after, along an axis.
static void cells_along(const WaterProblem *water, int axis, int64_t x, int64_t y, int64_t cells[4]) {
    for (int k = 0; k < 4; k++)
        cells[k] = axis == AXIS_X ? place_of_row(water, y) + index_within(water, axis, x + k - 2)
                                  : place_of_row(water, y + k - 2) + x;
}

// Sums are weighted by Metric.area.
typedef struct {
    double least_geopotential, lowest_surface, highest_surface, most_speed;
    double most_change[WATER_VARIABLES], most_step[WATER_VARIABLES], most_ground_change; // from a cell to the next
    double area, surface, squared_surface, motion, squared_changes;
    Extremes extremes;
    bool has_dry_cell;
    int64_t dry_x; // of the row's first
    double dry_depth;
} Tally;

static const Tally empty_tally = {
    .least_geopotential = INFINITY, .lowest_surface = INFINITY, .highest_surface = -INFINITY};

static void raise_to(double *most, double value) { *most = value > *most ? value : *most; }
static void lower_to(double *least, double value) { *least = value < *least ? value : *least; }

static void tally_changes(const Window *window, int axis, const int64_t cells[4], double squared_speed, Tally *tally) {
    const double geopotential = window->loader->water->constants.base_geopotential + window->values[WATER_P][cells[2]];
    for (int variable = 0; variable < WATER_VARIABLES; variable++) {
        const double low = level_at(window, variable, cells[1]), high = level_at(window, variable, cells[2]),
                     change = fabs(high - low);
        tally->squared_changes += change * change * (variable == WATER_P ? 1 : geopotential);
        if (variable != WATER_P && variable != axis) continue; // shear makes no waves
        raise_to(&tally->most_change[variable], change);
        if (change > STEP_RATIO * fabs(low - level_at(window, variable, cells[0])) &&
            change > STEP_RATIO * fabs(level_at(window, variable, cells[3]) - high))
            raise_to(&tally->most_step[variable], change);
    }
    const double ground_change = fabs(window->values[START_GROUND][cells[2]] - window->values[START_GROUND][cells[1]]);
    raise_to(&tally->most_ground_change, ground_change);
    tally->squared_changes += squared_speed * ground_change * ground_change / geopotential;
}

static void find_extremes(const Window *window, int64_t y, Tally *tally) {
    const WaterProblem *water = window->loader->water;
    const WaterMetric *metric = &water->metrics[y];
    const double inverse_dy = 1 / water->constants.dy, gain = filtered_gain(metric->filter_width, water->grid.nx),
                 wavenumber = 2 * hypot(gain * metric->inverse_dx, inverse_dy);
    Extremes most = {.rotation = fmax(fabs(metric[0].coriolis), fabs(metric[1].coriolis))};
    for (int64_t x = 0, cell = place_of_row(water, y); x < water->grid.nx; x++, cell++) {
        const double u = fabs(window->values[WATER_U][cell]), v = fabs(window->values[WATER_V][cell]),
                     excess = window->values[WATER_P][cell], ground = window->values[START_GROUND][cell];
        const double geopotential = water->constants.base_geopotential + excess, speed = sqrt(geopotential);
        if (!(speed > 0 && isfinite(speed + u + v)) && !tally->has_dry_cell)
            tally->has_dry_cell = true, tally->dry_x = x, tally->dry_depth = geopotential / water->constants.gravity;
        raise_to(&most.frequency,
                 fmax(most.rotation, speed * wavenumber) + u * fmin(1, 2 * gain) * metric->inverse_dx + v * inverse_dy);
        raise_to(&most.signal_speed, speed + u + v);
        raise_to(&most.largest_departure, fabs(excess) + fabs(ground) + speed * (u + v));
        most.ground_sum += water->grid.type == ELEMENT_FLOAT32 ? (float)ground : ground;
    }
    tally->extremes = most;
}

static Tally tally_row(const Window *window, int64_t y) {
    const WaterProblem *water = window->loader->water;
    Tally tally = empty_tally;
    find_extremes(window, y, &tally);
    for (int64_t x = 0, cell = place_of_row(water, y); x < water->grid.nx; x++, cell++) {
        const double geopotential = water->constants.base_geopotential + window->values[WATER_P][cell],
                     surface = level_at(window, WATER_P, cell);
        const double u = window->values[WATER_U][cell], v = window->values[WATER_V][cell];
        lower_to(&tally.least_geopotential, geopotential);
        lower_to(&tally.lowest_surface, surface), raise_to(&tally.highest_surface, surface);
        raise_to(&tally.most_speed, sqrt(u * u + v * v));
        const double height = surface - window->first_surface; // keeps the digits of small waves
        tally.surface += height, tally.squared_surface += height * height;
        tally.motion += geopotential * (u * u + v * v);
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
            int64_t cells[4];
            cells_along(water, axis, x, y, cells);
            tally_changes(window, axis, cells, u * u + v * v, &tally);
        }
    }
    return tally;
}

static bool tally_rows(const WaterLoader *loader, int64_t first, int64_t end, Tally *rows, Error *error) {
    Arena arena = {0};
    Window window = {.loader = loader};
    for (int k = 0; k < START_COUNT; k++)
        window.values[k] = ARENA_NEW(&arena, double, WINDOW_ROWS * loader->water->grid.nx);
    bool ok = arena_ok(&arena, error) && read_into_window(&window, 0, error);
    if (ok) window.first_surface = level_at(&window, WATER_P, 0);
    for (int64_t y = first - 2; ok && y <= end; y++) {
        ok = read_into_window(&window, y, error);
        if (ok && y > first) rows[y - 1] = tally_row(&window, y - 1);
    }
    arena_free(&arena);
    return ok;
}

static void add_row(Tally *whole, const Tally *row, double area, int64_t nx) {
    lower_to(&whole->least_geopotential, row->least_geopotential);
    lower_to(&whole->lowest_surface, row->lowest_surface), raise_to(&whole->highest_surface, row->highest_surface);
    raise_to(&whole->most_speed, row->most_speed), raise_to(&whole->most_ground_change, row->most_ground_change);
    for (int k = 0; k < WATER_VARIABLES; k++)
        raise_to(&whole->most_change[k], row->most_change[k]), raise_to(&whole->most_step[k], row->most_step[k]);
    raise_to(&whole->extremes.frequency, row->extremes.frequency);
    raise_to(&whole->extremes.signal_speed, row->extremes.signal_speed);
    raise_to(&whole->extremes.rotation, row->extremes.rotation);
    raise_to(&whole->extremes.largest_departure, row->extremes.largest_departure);
    whole->extremes.ground_sum += area * row->extremes.ground_sum;
    whole->area += area * (double)nx, whole->surface += area * row->surface;
    whole->squared_surface += area * row->squared_surface;
    whole->motion += area * row->motion, whole->squared_changes += area * row->squared_changes;
}

// The height, as a share of the depth, of a gravity wave with the largest of these velocities and this geopotential.
static double wave_height(const double sizes[WATER_VARIABLES], double geopotential) {
    return fmax(sizes[WATER_P] / geopotential, fmax(sizes[WATER_U], sizes[WATER_V]) / sqrt(geopotential));
}

bool measure_start(const WaterLoader *loader, StartMeasures *measures, Extremes *extremes) {
    const WaterProblem *water = loader->water;
    const GridProblem *grid = &water->grid;
    Tally *rows = ARENA_NEW(loader->scratch, Tally, grid->ny), whole = empty_tally;
    if (!rows) return false;
    bool ok = true;
    Error error;
#pragma omp parallel for schedule(dynamic) if (grid->problem.site_count > 100000)
    for (int64_t y = 0; y < grid->ny; y += ROWS_OF_A_PART) {
        Error own;
        if (!tally_rows(loader, y, min_int64(grid->ny, y + ROWS_OF_A_PART), rows, &own))
            note_failure(&ok, &own, &error);
    }
    for (int64_t y = 0; ok && y < grid->ny; y++) {
        add_row(&whole, &rows[y], water->metrics[y].area, grid->nx);
        ok = !rows[y].has_dry_cell ||
             FAIL(&error,
                  "the cell at %s would start with a depth of %g m, and the scheme cannot run dry; raise "
                  "\"depth\"" SEE_DAM_BREAK,
                  name_cell(grid, (int64_t[]){grid->nx, grid->ny, 1}, y * grid->nx + rows[y].dry_x).text,
                  rows[y].dry_depth);
    }
    if (!ok) {
        setting_fault(loader->faults, loader->group, "%s", error.message);
        return false;
    }
    *extremes = whole.extremes;
    const double least = whole.least_geopotential, froude = whole.most_speed / sqrt(least);
    const double squares = whole.motion + fmax(0, whole.squared_surface - whole.surface * whole.surface / whole.area);
    *measures =
        (StartMeasures){.surface_range = whole.highest_surface - whole.lowest_surface,
                        .height = (whole.highest_surface - whole.lowest_surface) / least + froude,
                        .steepness = wave_height(whole.most_change, least) + froude * whole.most_ground_change / least,
                        .step = wave_height(whole.most_step, least),
                        .available_energy = water->unit_area / water->constants.gravity * squares / 2,
                        .roughness = squares > 0 ? fmin(8, whole.squared_changes / squares) : 0};
    return true;
}
