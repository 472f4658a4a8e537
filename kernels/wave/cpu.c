// Threads march along z in bands of rows, so that the nine levels of a band stay in cache. A row gets its layers'
// terms while it is still there.
#include "kernels/wave/points.h"

#include "kernels/grid/quantities_cpu.h"
#include <omp.h>

enum { BAND_BYTES = 64 << 10 }; // in one level

// The values around a vector in a row of `length`, with zeros beyond its ends.
POINTWISE void load_along_row(const Real *row, int64_t x, int64_t length, Lanes line[SPAN]) {
    Real edge[LANE_COUNT + 2 * REACH];
    const Real *from = row + x;
    if (__builtin_expect(x < REACH || x + LANE_COUNT + REACH > length, 0)) {
        for (int64_t k = -REACH; k < LANE_COUNT + REACH; k++)
            edge[k + REACH] = x + k >= 0 && x + k < length ? row[x + k] : 0;
        from = edge + REACH;
    }
    UNROLLED for (int k = 0; k < SPAN; k++) line[k] = load_lanes(from + k - REACH);
}

// The rows around one, along y or z.
typedef struct {
    const Real *of[SPAN];
} Rows;

POINTWISE Rows rows_around(const View *view, const Real *row, int64_t stride, int64_t index, int64_t length) {
    Rows rows;
    UNROLLED for (int k = -REACH; k <= REACH; k++) rows.of[k + REACH] =
        index + k >= 0 && index + k < length ? row + k * stride : view->zeros;
    return rows;
}

POINTWISE void load_across_rows(const Rows *rows, int64_t x, Lanes line[SPAN]) {
    UNROLLED for (int k = 0; k < SPAN; k++) line[k] = load_lanes(rows->of[k] + x);
}

POINTWISE void step_row(const View *view, bool is_3d, int64_t y, int64_t z) {
    const Field *grid = &view->grid;
    const int64_t level = grid->ny * grid->pitch, start = z * level + y * grid->pitch;
    const Real *now = view->now + start, *speed = view->speed + start;
    Real *next = view->next + start;
    const Rows along_y = rows_around(view, now, grid->pitch, y, grid->ny),
               along_z = rows_around(view, now, level, z, grid->nz);
    for (int64_t x = 0; x < grid->nx; x += LANE_COUNT) {
        Lanes line[SPAN];
        // Rows are too short for the hardware prefetcher to detect these streams.
        __builtin_prefetch(along_z.of[SPAN - 1] + x + grid->pitch, 0, 2);
        __builtin_prefetch(next + x + grid->pitch, 1, 2);
        __builtin_prefetch(speed + x + grid->pitch, 0, 2);
        load_along_row(now, x, grid->pitch, line);
        Lanes laplacian = view->stretch[AXIS_X] * curvature_of(line + REACH);
        if (is_3d) {
            load_across_rows(&along_y, x, line);
            laplacian += view->stretch[AXIS_Y] * curvature_of(line + REACH);
        }
        load_across_rows(&along_z, x, line);
        laplacian += view->stretch[AXIS_Z] * curvature_of(line + REACH);
        store_lanes(next + x, next_pressure(view, line[REACH], load_lanes(next + x), load_lanes(speed + x), laplacian));
    }
    for (int k = REACH; view->has_free_surface && k > z; k--) { // the levels above the surface mirror those below
        const Real weight = view->stretch[AXIS_Z] * curvature_weight(k),
                   *image = k - z < grid->nz ? now + (k - 2 * z) * level : view->zeros;
        for (int64_t x = 0; x < grid->nx; x += LANE_COUNT)
            store_lanes(next + x, load_lanes(next + x) -
                                      courant_squared(view, load_lanes(speed + x)) * weight * load_lanes(image + x));
    }
}

// The ends of a row that are in its layers, side by side. `ends` has zeros around them.
POINTWISE void gather_ends(const Layers *layers, const Real *row, Real *ends) {
    memcpy(ends, row, (size_t)layers->low * sizeof *row);
    memcpy(ends + layers->low, row + layers->low + layers->gap, (size_t)(layers->shape.nx - layers->low) * sizeof *row);
}

enum { ENDS_ROOM = 2 * THICKEST_LAYER + 2 * LANE_COUNT + 2 * REACH };

// A thread's own. They start as zeros.
typedef struct {
    Real pressures[ENDS_ROOM], slopes[ENDS_ROOM], terms[ENDS_ROOM];
} Ends;

POINTWISE void load_ends(const Real *at, Lanes line[SPAN]) {
    UNROLLED for (int k = 0; k < SPAN; k++) line[k] = load_lanes(at + k - REACH);
}

// Along x, a row's memory depends on that row alone, so both of its updates happen here.
static void absorb_along_x(const View *view, const Layers *layers, int64_t row, Ends *ends) {
    const int64_t start = row * view->grid.pitch, count = layers->shape.nx;
    Real *slope_memory = (Real *)layers->shape.values + row * layers->shape.pitch,
         *curvature_memory = layers->curvature_memory + row * layers->shape.pitch;
    Real *pressures = ends->pressures + REACH, *slopes = ends->slopes + REACH;
    Lanes line[SPAN], slope_line[SPAN];
    gather_ends(layers, view->now + start, pressures);
    for (int64_t x = 0; x < count; x += LANE_COUNT) {
        load_ends(pressures + x, line);
        const Lanes memory = next_slope_memory(load_lanes(slope_memory + x), load_lanes(layers->decay + x),
                                               load_lanes(layers->gain + x), line + REACH);
        store_lanes(slope_memory + x, memory);
        store_lanes(slopes + x, memory);
    }
    for (int64_t x = 0; x < count; x += LANE_COUNT) {
        Lanes memory = load_lanes(curvature_memory + x);
        load_ends(pressures + x, line);
        load_ends(slopes + x, slope_line);
        store_lanes(ends->terms + x,
                    layer_curvature(&memory, load_lanes(layers->decay + x), load_lanes(layers->gain + x),
                                    curvature_of(line + REACH), slope_line + REACH));
        store_lanes(curvature_memory + x, memory);
    }
    const Real factor = view->courant_per_speed * view->courant_per_speed * view->stretch[AXIS_X];
    for (int is_high = 0; is_high < 2; is_high++) {
        const Real *restrict speed = view->speed + start + is_high * layers->gap;
        Real *restrict next = view->next + start + is_high * layers->gap;
        for (int64_t x = is_high ? layers->low : 0; x < (is_high ? count : layers->low); x++)
            next[x] += factor * speed[x] * speed[x] * ends->terms[x]; // NOLINT(clang-analyzer-security.ArrayBound)
    }
}

// A row of the layers along y or z.
typedef struct {
    int64_t own, start; // in the layers' fields, and in the grid's
    Lanes decay, gain;
    Rows pressures, slopes;
} LayerRow;

// `y` and `z` count within the layers.
POINTWISE LayerRow layer_row(const View *view, const Layers *layers, int64_t y, int64_t z) {
    const Field *grid = &view->grid, *shape = &layers->shape;
    const bool is_y = layers->axis == AXIS_Y;
    const int64_t index = is_y ? y : z, length = is_y ? shape->ny : shape->nz, own = (z * shape->ny + y) * shape->pitch;
    const int64_t stride = is_y ? grid->pitch : grid->ny * grid->pitch;
    const int64_t start = (z * grid->ny + y) * grid->pitch + (index_in_grid(layers, index) - index) * stride;
    // Only a node with nonzero damping needs the pressure, and all of its neighbours are in its own layer.
    return (LayerRow){own,
                      start,
                      all_lanes(layers->decay[index]),
                      all_lanes(layers->gain[index]),
                      rows_around(view, view->now + start, stride, index, layers->gain[index] == 0 ? -REACH : length),
                      rows_around(view, (const Real *)shape->values + own, stride, index, length)};
}

static void remember_slopes(const View *view, const Layers *layers) {
#pragma omp for schedule(static) nowait
    for (int64_t index = 0; index < (layers->decay ? layers->shape.ny * layers->shape.nz : 0); index++) {
        const LayerRow row = layer_row(view, layers, index % layers->shape.ny, index / layers->shape.ny);
        Real *memory = (Real *)layers->shape.values + row.own;
        for (int64_t x = 0; x < (row.gain[0] == 0 ? 0 : view->grid.nx); x += LANE_COUNT) {
            Lanes line[SPAN];
            load_across_rows(&row.pressures, x, line);
            store_lanes(memory + x, next_slope_memory(load_lanes(memory + x), row.decay, row.gain, line + REACH));
        }
    }
}

// `y` and `z` count within the grid.
static void absorb_across_rows(const View *view, const Layers *layers, int64_t y, int64_t z) {
    int64_t *index = layers->axis == AXIS_Y ? &y : &z;
    if (!layers->decay || (*index >= layers->low && *index < layers->low + layers->gap)) return;
    if (*index >= layers->low) *index -= layers->gap;
    const LayerRow row = layer_row(view, layers, y, z);
    const Real stretch = view->stretch[layers->axis];
    Real *next = view->next + row.start, *memories = layers->curvature_memory + row.own;
    for (int64_t x = 0; x < view->grid.nx; x += LANE_COUNT) {
        Lanes line[SPAN], slope_line[SPAN], memory = load_lanes(memories + x);
        load_across_rows(&row.pressures, x, line);
        load_across_rows(&row.slopes, x, slope_line);
        const Lanes curvature =
            layer_curvature(&memory, row.decay, row.gain, curvature_of(line + REACH), slope_line + REACH);
        store_lanes(memories + x, memory);
        store_lanes(next + x, load_lanes(next + x) +
                                  courant_squared(view, load_lanes(view->speed + row.start + x)) * stretch * curvature);
    }
}

// Each thread has its own stretch of z, unless there are too few levels for that to pay.
static void step_rows(const View view, const Layers layers[AXIS_COUNT]) {
    const Field *grid = &view.grid;
    const int64_t band = max_int64(2 * REACH, BAND_BYTES / (grid->pitch * grid->element_bytes)),
                  bands = divide_up(grid->ny, band);
    const int64_t stretches = min_int64(omp_get_num_threads(), grid->nz);
    Ends ends;
    if (layers[AXIS_X].decay) memset(&ends, 0, sizeof ends);
#pragma omp for schedule(static)
    for (int64_t task = 0; task < stretches * bands; task++) {
        const int64_t stretch = task / bands, first_y = task % bands * band;
        for (int64_t z = max_int64(view.has_free_surface, grid->nz * stretch / stretches);
             z < grid->nz * (stretch + 1) / stretches; z++) {
            for (int64_t y = first_y; y < min_int64(first_y + band, grid->ny); y++) {
                if (view.is_3d) {
                    step_row(&view, true, y, z);
                } else {
                    step_row(&view, false, y, z);
                }
                if (layers[AXIS_X].decay) absorb_along_x(&view, &layers[AXIS_X], z * grid->ny + y, &ends);
                for (int axis = AXIS_Y; axis <= AXIS_Z; axis++) absorb_across_rows(&view, &layers[axis], y, z);
            }
        }
    }
}

// Called by every thread of a team, or by one alone.
static void record(const View *view, const Points *points, int64_t step) {
#pragma omp for schedule(static) nowait
    for (int64_t k = 0; k < points->receiver_count; k++) {
        if (owns_receiver(points, points->receivers + k))
            trace_row(points, step)[k] = (Real)partial_reading(view, points, points->receivers + k, 0, 1);
    }
}

static bool take_step(const StepContext *context, int64_t step, int pass, Error *error) {
    (void)pass, (void)error;
    const View view = view_of(context, step);
    const Points points = points_of(context);
    const Layers layers[AXIS_COUNT] = {layers_of(context, AXIS_X), layers_of(context, AXIS_Y),
                                       layers_of(context, AXIS_Z)};
#pragma omp parallel num_threads(context->threads)
    {
        const unsigned arithmetic = flush_subnormals();
        record(&view, &points, step);
        if (layers[AXIS_Z].decay) {
            remember_slopes(&view, &layers[AXIS_Y]);
            remember_slopes(&view, &layers[AXIS_Z]);
#pragma omp barrier
        }
        step_rows(view, layers);
        restore_subnormals(arithmetic);
    }
    for (int64_t k = 0; k < points.source_count; k++) inject(&view, &points, points.sources + k, step, 0, 1);
    return true;
}

// A step records the pressure that it starts from, so the newest is still to be recorded.
static bool record_newest(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    const View view = view_of(context, step);
    const Points points = points_of(context);
    const unsigned arithmetic = flush_subnormals();
    record(&view, &points, step);
    restore_subnormals(arithmetic);
    return true;
}

const GridKernels ISA_NAME(PRECISION_NAME(wave_cpu)) = {.run_pass = take_step,
                                                        .finish_steps = record_newest,
                                                        .derive = derive,
                                                        .reduce = reduce,
                                                        .reduced_count = REDUCED_COUNT};
