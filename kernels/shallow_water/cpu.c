#include "kernels/shallow_water/quantities.h"

#include "kernels/grid/quantities_cpu.h"
#include "kernels/grid/streaming.h"
#include "kernels/grid/wavefront.h"
#include "kernels/shallow_water/bores.h"

// For a vector that touches an end of its row. Lanes past the end repeat the last cell.
static Window gather_window(const View *view, Around rows, int64_t first) {
    Window window;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        const Around columns =
            indices_around(min_int64(first + lane, view->grid.nx - 1), view->grid.nx, view->has_walls[AXIS_X], 1);
        FOR_EACH_IN_WINDOW(j, i) {
            window.u[j][i][lane] = view->now[WATER_U][rows.centres[j] + columns.faces[i]];
            window.v[j][i][lane] = view->now[WATER_V][rows.faces[j] + columns.centres[i]];
            window.p[j][i][lane] = view->now[WATER_P][rows.centres[j] + columns.centres[i]];
            window.ground[j][i][lane] = view->ground ? view->ground[rows.centres[j] + columns.centres[i]] : 0;
        }
    }
    return window;
}

POINTWISE Tendency tendency_at(const View *view, bool has_ground, Around rows, const Metric *metric, Pole pole,
                               int64_t x, int64_t y) {
    if (__builtin_expect(x == 0 || x + LANE_COUNT >= view->grid.nx, 0)) {
        const Window window = gather_window(view, rows, x);
        return tendency_of(view, &window, metric, pole, x, y);
    }
    const Window window = load_window(view, has_ground, rows, (Around){{x - 1, x, x + 1}, {x - 1, x, x + 1}});
    return tendency_of(view, &window, metric, pole, x, y);
}

POINTWISE void leap_lanes(const View *view, int variable, int64_t cell, Lanes tendency, bool bypasses_cache) {
    const Leap result =
        leap(view, load_lanes(view->now[variable] + cell), load_lanes(view->old[variable] + cell), tendency);
    write_lanes(view->next[variable] + cell, result.next, bypasses_cache);
    store_lanes(view->old[variable] + cell, result.old);
}

POINTWISE void leap_row(const View *view, bool has_ground, int64_t y, bool bypasses_cache) {
    const Around rows = indices_around(y, view->grid.ny, view->has_walls[AXIS_Y], view->grid.pitch);
    const Metric metrics[2] = {view->metrics[y], view->metrics[y + 1]}; // by value, so that no store can alias it
    for (int64_t x = 0; x < view->grid.nx; x += LANE_COUNT) {
        const Tendency tendency = tendency_at(view, has_ground, rows, metrics, (Pole){0}, x, y);
        UNROLLED for (int k = 0; k < WATER_VARIABLES; k++)
            leap_lanes(view, k, rows.centres[1] + x, tendency.of[k], bypasses_cache);
    }
}

// The view is passed by value, so that no store can alias it. Single and blocked steps share this one body, so that
// they round alike.
__attribute__((noinline)) static void leap_any_row(const View view, int64_t y, bool bypasses_cache) {
    if (view.ground) {
        leap_row(&view, true, y, bypasses_cache);
    } else {
        leap_row(&view, false, y, bypasses_cache);
    }
}

// `first` is less than a row before the row, or two after its start.
POINTWISE Lanes load_wrapped(const Real *row, int64_t first, int64_t nx) {
    first += first < 0 ? nx : first >= nx ? -nx : 0;
    if (first + LANE_COUNT <= nx) return load_lanes(row + first);
    Lanes lanes = {0};
    for (int lane = 0; lane < LANE_COUNT; lane++, first = first + 1 == nx ? 0 : first + 1) lanes[lane] = row[first];
    return lanes;
}

static void leap_polar_row(const View *view, int64_t index) {
    const int64_t y = polar_row(view, index), nx = view->grid.nx,
                  variable_stride = view->polar_tendencies.ny * view->grid.pitch;
    const Around rows = indices_around(y, view->grid.ny, true, view->grid.pitch);
    const Pole pole = pole_side(view, y) ? pole_of(view, pole_side(view, y), sum_row(view, y, 0, 1)) : (Pole){0};
    Real *row = (Real *)view->polar_tendencies.values + index * view->grid.pitch;
    for (int64_t x = 0; x < nx; x += LANE_COUNT) {
        const Tendency tendency = tendency_at(view, view->ground, rows, view->metrics + y, pole, x, y);
        for (int k = 0; k < WATER_VARIABLES; k++) store_lanes(row + k * variable_stride + x, tendency.of[k]);
    }
    for (int k = 0; k < WATER_VARIABLES; k++) {
        const Real *raw = row + k * variable_stride, width = filter_width(view->metrics + y, k);
        const int reach = filter_reach(width);
        for (int64_t x = 0; x < nx; x += LANE_COUNT) {
            Lanes sum = {0};
            for (int offset = reach; offset > 0; offset--)
                sum += (width - (Real)offset) * (load_wrapped(raw, x - offset, nx) + load_wrapped(raw, x + offset, nx));
            leap_lanes(view, k, rows.centres[1] + x, (sum + width * load_lanes(raw + x)) / filter_sum(width, reach),
                       false);
        }
    }
}

static void find_bore_terms(const View view, int64_t y) {
    const int64_t nx = view.grid.nx, row = y * view.grid.pitch;
    const Real inverse_dx = view.metrics->inverse_dx;
    const Faces along_y = faces_around(y, view.grid.ny, view.has_walls[AXIS_Y], view.grid.pitch);
#pragma omp simd
    for (int64_t face = row; face < row + nx; face++)
        view.next[WATER_V][face] = old_with_bore_terms(&view, AXIS_Y, view.inverse_dy, face, along_y);
#pragma omp simd
    for (int64_t face = row + 2; face < row + nx - 2; face++)
        view.next[WATER_U][face] = old_with_bore_terms(&view, AXIS_X, inverse_dx, face, inner_faces(1));
    for (int64_t x = 0; x < nx; x = x == 1 ? max_int64(2, nx - 2) : x + 1) // the two at each end
        view.next[WATER_U][row + x] =
            old_with_bore_terms(&view, AXIS_X, inverse_dx, row + x, faces_around(x, nx, view.has_walls[AXIS_X], 1));
}

// These three are called by every thread.
static void share_bore_terms(const View view) {
#pragma omp for schedule(static)
    for (int64_t y = 0; y < view.grid.ny; y++) find_bore_terms(view, y);
#pragma omp for schedule(static) nowait
    for (int64_t y = 0; y < view.grid.ny; y++) {
        for (int k = WATER_U; k <= WATER_V; k++)
            memcpy(view.old[k] + y * view.grid.pitch, view.next[k] + y * view.grid.pitch,
                   (size_t)view.grid.nx * sizeof(Real));
    }
}

static void share_leapfrog(const View view) {
#pragma omp for schedule(static, 1) nowait
    for (int64_t index = 0; index < view.polar_tendencies.ny; index++) leap_polar_row(&view, index);
#pragma omp for schedule(static) nowait
    for (int64_t y = view.nonpolar.first; y < view.nonpolar.end; y++)
        leap_any_row(view, y, outgrows_caches(&view.grid));
    finish_rows();
}

static void share_pass(const View view, bool is_bore_pass) {
    const unsigned arithmetic = flush_subnormals();
    if (is_bore_pass) {
        share_bore_terms(view);
    } else {
        share_leapfrog(view);
    }
    restore_subnormals(arithmetic);
}

static bool run_pass(const StepContext *context, int64_t step, int pass, Error *error) {
    (void)error;
    const bool is_bore_pass = ((const WaterConstants *)context->constants)->captures_bores && pass == WATER_BORE_PASS;
#pragma omp parallel num_threads(context->threads)
    share_pass(view_of(context, step), is_bore_pass);
    return true;
}

static void leap_row_in_wavefront(const void *views, int turn, int64_t y) {
    leap_any_row(((const View *)views)[turn], y, false);
}

static bool plan_blocking(const StepContext *context, Blocking *blocking, Error *error) {
    (void)error;
    if (can_block_steps(context->constants)) blocking->steps_in_pass = BLOCKED_STEPS;
    return true;
}

static bool take_blocked_steps(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    View views[BLOCKED_STEPS];
    for (int turn = 0; turn < BLOCKED_STEPS; turn++) views[turn] = view_of(context, step + turn);
#pragma omp parallel num_threads(context->threads)
    {
        const unsigned arithmetic = flush_subnormals();
        march_wavefront(&(Wavefront){.grid = context->fields,
                                     .reach = LEAPFROG_REACH,
                                     .steps = BLOCKED_STEPS,
                                     .step_row = leap_row_in_wavefront,
                                     .argument = views});
        restore_subnormals(arithmetic);
    }
    return true;
}

const GridKernels ISA_NAME(PRECISION_NAME(shallow_water_cpu)) = {.run_pass = run_pass,
                                                                 .derive = derive,
                                                                 .reduce = reduce,
                                                                 .reduced_count = REDUCED_COUNT,
                                                                 .plan_blocking = plan_blocking,
                                                                 .run_blocked_steps = take_blocked_steps};
