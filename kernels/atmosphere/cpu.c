// Each sweep passes over memory once: its first two stages stay in a thread's cache.
#include "kernels/atmosphere/balanced.h"
#include "kernels/atmosphere/quantities.h"

#include "kernels/grid/quantities_cpu.h"
#include "kernels/grid/streaming.h"
#include <omp.h>

enum { STRIP = CPU_STRIP_BYTES / sizeof(Real), STRIP_PITCH = STRIP + ROW_ALIGNMENT / sizeof(Real) };

// One row of each variable.
typedef struct {
    Real *of[MAX_VARIABLES];
} Rows;

POINTWISE Rows rows_apart(SweepForm form, Real *first, int64_t distance) {
    Rows rows = {{0}};
    FOR_EACH_VARIABLE(k, form) rows.of[k] = first + k * distance;
    return rows;
}

POINTWISE Rows rows_from(SweepForm form, const Real *const fields[], int64_t cell) {
    Rows rows = {{0}};
    FOR_EACH_VARIABLE(k, form) rows.of[k] = (Real *)fields[k] + cell;
    return rows;
}

POINTWISE Air load_air(SweepForm form, Rows rows, int64_t x) {
    Air air = {{{0}}};
    FOR_EACH_VARIABLE(k, form) air.of[k] = load_lanes(rows.of[k] + x);
    return air;
}

POINTWISE void write_air(SweepForm form, Rows rows, int64_t x, Air air, bool bypasses_cache) {
    FOR_EACH_VARIABLE(k, form) write_lanes(rows.of[k] + x, air.of[k], bypasses_cache);
}

// Prefetches are spread through a stage's arithmetic, which hides the latency of the rows that come next.
POINTWISE void prefetch_air(SweepForm form, Rows rows, int64_t x) {
    FOR_EACH_VARIABLE(k, form) __builtin_prefetch(rows.of[k] + x, 0, 2);
}

// Cells past the ghosts, which only fill up a vector, are cleared.
static void fill_ghosts(const Sweep *sweep, Rows rows, int z) {
    const int64_t n = sweep->length, ghosts[] = {-1, n, -2, n + 1};
    for (int v = 0; v < sweep->form.variables; v++) store_lanes(rows.of[v] - LANE_COUNT, all_lanes(0));
    for (int k = 0; k < COUNT_OF(ghosts); k++) {
        const int64_t x = ghosts[k];
        const int64_t source = sweep->has_walls ? (x < 0 ? -1 - x : 2 * n - 1 - x) : x < 0 ? x + n : x - n;
        Air air = {{{0}}};
        for (int v = 0; v < sweep->form.variables; v++) air.of[v] = all_lanes(rows.of[v][source]);
        if (sweep->has_walls) air = mirrored(air);
        if (x < 0 && is_injected(sweep, z)) air = injected(air, &sweep->levels[z]);
        for (int v = 0; v < sweep->form.variables; v++) rows.of[v][x] = LANE(air.of[v], 0);
    }
    for (int v = 0; v < sweep->form.variables; v++) store_lanes(rows.of[v] + n + GHOSTS, all_lanes(0));
}

POINTWISE Air shifted_air(SweepForm form, Air low, Air high, int shift) {
    FOR_EACH_VARIABLE(k, form) low.of[k] = shifted_lanes(low.of[k], high.of[k], shift);
    return low;
}

// Neighbours come from shifts between registers, since most loads of them would straddle two cache lines. It starts a
// vector early, for the flux through the row's first face.
POINTWISE void stage_of_row(const Sweep *sweep, SweepForm form, Stage stage, int64_t row, Rows start, Rows in, Rows out,
                            Rows coming, bool bypasses_cache) {
    const int z = (int)(row / sweep->grid.ny);
    const FacePlace place = {.z = z, .background = sweep->levels[z].centre, .drift = sweep->levels[z].drift[AXIS_X]};
    Air before = {{{0}}}, own = load_air(form, in, -LANE_COUNT), fluxes_before = before;
    for (int64_t x = -LANE_COUNT; x < sweep->length; x += LANE_COUNT) {
        const Air after = load_air(form, in, x + LANE_COUNT);
        const Air fluxes = face_flux(sweep, form, stage, place, shifted_air(form, before, own, LANE_COUNT - 1), own,
                                     shifted_air(form, own, after, 1), shifted_air(form, own, after, 2));
        if (x >= 0) {
            const Air next =
                stage_result(sweep, form, stage, z, NULL, row * sweep->grid.pitch + x, load_air(form, start, x), own,
                             shifted_air(form, fluxes_before, fluxes, LANE_COUNT - 1), fluxes);
            write_air(form, out, x, next, bypasses_cache);
            prefetch_air(form, coming, x);
        }
        before = own, own = after, fluxes_before = fluxes;
    }
}

POINTWISE void sweep_rows(const Sweep *sweep, SweepForm form, Real *scratch) {
    const int64_t pitch = sweep->grid.pitch, width = pitch + 2 * CPU_ROW_MARGIN;
    Rows stages[STAGES + 1];
    for (int64_t k = 0; k < STAGES; k++)
        stages[k] = rows_apart(form, scratch + k * MAX_VARIABLES * width + CPU_ROW_MARGIN / 2, width);
#pragma omp for schedule(static) nowait
    for (int64_t row = 0; row < sweep->grid.ny * sweep->grid.nz; row++) {
        FOR_EACH_VARIABLE(k, form)
        memcpy(stages[0].of[k], sweep->in[k] + row * pitch, (size_t)sweep->length * sizeof(Real));
        stages[STAGES] = rows_from(form, (const Real *const *)sweep->out, row * pitch);
        for (int k = 0; k < STAGES; k++) {
            fill_ghosts(sweep, stages[k], (int)(row / sweep->grid.ny));
            stage_of_row(sweep, form, sweep->stages[k], row, stages[0], stages[k], stages[k + 1],
                         k == 1 ? rows_from(form, sweep->in, (row + 1) * pitch) : stages[k],
                         k == STAGES - 1 && outgrows_caches(&sweep->grid));
        }
    }
}

// Columns side by side, over a stretch of the sweep's axis.
typedef struct {
    int64_t start, stride, width; // in a field
    int first, end;
    int z; // of a sweep along y
    Real *scratch;
} Strip;

POINTWISE Rows scratch_rows(SweepForm form, const Strip *strip, int row) {
    return rows_apart(form, strip->scratch + (int64_t)row * MAX_VARIABLES * STRIP_PITCH, STRIP_PITCH);
}

// What a stage reads at an index. The ring buffers lie at constant offsets, so the loops need one pointer and not
// dozens.
POINTWISE Rows input_of_stage(SweepForm form, const Strip *strip, int stage, int index) {
    return scratch_rows(form, strip,
                        STAGES + stage * CPU_RING_ROWS +
                            (int)((unsigned)index % (stage == 0 ? CPU_RING_ROWS : CPU_RING_ROWS / 2)));
}

POINTWISE int64_t start_of_row(const Sweep *sweep, const Strip *strip, int index) {
    return strip->start + cell_at(sweep, index) * strip->stride;
}

POINTWISE void fetch_row(const Sweep *sweep, SweepForm form, const Strip *strip, int index) {
    const Rows from = rows_from(form, sweep->in, start_of_row(sweep, strip, index)),
               to = input_of_stage(form, strip, 0, index);
    for (int64_t x = 0; x < strip->width; x += LANE_COUNT) write_air(form, to, x, load_air(form, from, x), false);
}

// Finds the flux above the cells at `index`. Unless it is the stage's first, the cells are then updated.
POINTWISE void advance_stage(const Sweep *sweep, SweepForm form, const Strip *strip, int stage, int index,
                             bool is_first) {
    const int z = form.is_vertical ? cell_at(sweep, index) : strip->z;
    const int64_t cell = start_of_row(sweep, strip, index), width = strip->width;
    const FacePlace place = {index + 1, z, sweep->has_walls,
                             form.is_vertical ? sweep->levels[index + 1].face : sweep->levels[z].centre,
                             sweep->levels[z].drift[AXIS_Y]};
    const Rows a = input_of_stage(form, strip, stage, index - 1), b = input_of_stage(form, strip, stage, index),
               c = input_of_stage(form, strip, stage, index + 1), d = input_of_stage(form, strip, stage, index + 2);
    const Rows start = input_of_stage(form, strip, 0, index), fluxes = scratch_rows(form, strip, stage);
    const bool is_last = stage == STAGES - 1, bypasses_cache = is_last && outgrows_caches(&sweep->grid);
    const Rows out = is_last ? rows_from(form, (const Real *const *)sweep->out, cell)
                             : input_of_stage(form, strip, stage + 1, index);
    const Rows coming = rows_from(form, sweep->in, start_of_row(sweep, strip, index + GHOSTS + 1));
    const Stage timing = sweep->stages[(unsigned)stage % STAGES];
    FaceWeights weights = {{0}};
    Layer layer = {0};
    if (has_layers(form)) {
        const Layer *own = sweep->layers + index;
        weights = face_weights(timing, own - 1, own, own + 1, own + 2);
        layer = *own;
    }
    for (int64_t x = 0; x < width; x += LANE_COUNT) {
        const Fluxes upper = fluxes_through(sweep, form, timing, &weights, place, load_air(form, a, x),
                                            load_air(form, b, x), load_air(form, c, x), load_air(form, d, x));
        const Air lower = load_air(form, fluxes, x);
        write_air(form, fluxes, x, upper.for_upper_cell, false);
        if (stage == 0) prefetch_air(form, coming, x);
        if (is_first) continue;
        write_air(form, out, x,
                  stage_result(sweep, form, timing, z, &layer, cell + x, load_air(form, start, x), load_air(form, b, x),
                               lower, upper.for_lower_cell),
                  bypasses_cache);
    }
}

// Each stage follows GHOSTS rows behind the one before, and covers as many fewer at each end.
POINTWISE void sweep_strip(const Sweep *sweep, SweepForm form, const Strip *strip) {
    const int lead = (STAGES - 1) * GHOSTS;
    for (int front = strip->first - lead - 2 * GHOSTS; front < strip->end + lead; front++) {
        fetch_row(sweep, form, strip, front + GHOSTS);
        UNROLLED for (int stage = 0; stage < STAGES; stage++) {
            const int index = front - stage * GHOSTS;
            int first = strip->first - lead + stage * GHOSTS;
            if (sweep->has_walls && first < 0) first = 0;
            if (index < first - 1 || (sweep->has_walls && index >= sweep->length)) continue;
            advance_stage(sweep, form, strip, stage, index, index < first);
        }
    }
}

// Lines are cut only as far as the threads need, because each cut repeats some work. That changes no result.
POINTWISE void sweep_strips(const Sweep *sweep, SweepForm form, Real *scratch) {
    const Field *grid = &sweep->grid;
    const int64_t across = divide_up(grid->nx, STRIP), strips = across * (form.is_vertical ? grid->ny : grid->nz);
    const int64_t threads = omp_get_num_threads(), level = grid->ny * grid->pitch;
    const int64_t cuts =
        strips >= 4 * threads || strips % threads == 0 ? 1 : min_int64(threads, divide_up(sweep->length, 8));
#pragma omp for schedule(static) nowait
    for (int64_t task = 0; task < strips * cuts; task++) {
        const int64_t x = task % across * STRIP, other = task % strips / across, cut = task / strips;
        const Strip strip = {other * (form.is_vertical ? grid->pitch : level) + x,
                             form.is_vertical ? level : grid->pitch,
                             min_int64(STRIP, grid->nx - x),
                             (int)(sweep->length * cut / cuts),
                             (int)(sweep->length * (cut + 1) / cuts),
                             (int)other,
                             scratch};
        sweep_strip(sweep, form, &strip);
    }
}

POINTWISE void sweep_as(const Sweep *sweep, int axis, int variables, bool has_extras, bool is_balanced, Real *scratch) {
    const SweepForm form = {variables, axis == AXIS_Z, has_extras, is_balanced};
    if (axis == AXIS_X) sweep_rows(sweep, form, scratch);
    if (axis == AXIS_Z || (axis == AXIS_Y && variables == MAX_VARIABLES)) sweep_strips(sweep, form, scratch);
}

POINTWISE void sweep_in_form(const Sweep *sweep, int axis, bool is_balanced, Real *scratch) {
    const bool has_all = sweep->form.variables == MAX_VARIABLES, has_extras = sweep->form.has_extras;
    if (has_all && has_extras) sweep_as(sweep, axis, MAX_VARIABLES, true, is_balanced, scratch);
    if (has_all && !has_extras) sweep_as(sweep, axis, MAX_VARIABLES, false, is_balanced, scratch);
    if (!has_all && has_extras) sweep_as(sweep, axis, MAX_VARIABLES - 1, true, is_balanced, scratch);
    if (!has_all && !has_extras) sweep_as(sweep, axis, MAX_VARIABLES - 1, false, is_balanced, scratch);
    finish_rows();
}

// Called by every thread. `sweep` is passed by value, so the compiler knows that no store aliases it. There is a
// function for each axis and scheme, since the compiler allocates registers less well in a larger one.
#define SHARE_SWEEP(name, axis, is_balanced)                                                                           \
    __attribute__((noinline)) static void name(const Sweep sweep, Real *scratch) {                                     \
        sweep_in_form(&sweep, axis, is_balanced, scratch);                                                             \
    }
SHARE_SWEEP(plain_sweep_x, AXIS_X, false)
SHARE_SWEEP(plain_sweep_y, AXIS_Y, false)
SHARE_SWEEP(plain_sweep_z, AXIS_Z, false)
SHARE_SWEEP(balanced_sweep_x, AXIS_X, true)
SHARE_SWEEP(balanced_sweep_y, AXIS_Y, true)
SHARE_SWEEP(balanced_sweep_z, AXIS_Z, true)

static void (*const share_sweep[2][AXIS_COUNT])(Sweep sweep, Real *scratch) = {
    {plain_sweep_x, plain_sweep_y, plain_sweep_z}, {balanced_sweep_x, balanced_sweep_y, balanced_sweep_z}};

static bool take_step(const StepContext *context, int64_t step, int pass, Error *error) {
    (void)pass, (void)error;
    const Field *scratch = &context->fields[ATMOSPHERE_SCRATCH];
#pragma omp parallel num_threads(context->threads)
    {
        const unsigned arithmetic = flush_subnormals();
        for (int k = 0; k < sweep_count(context); k++) {
            if (k > 0) {
#pragma omp barrier
            }
            const Sweep sweep = sweep_of(context, step, k);
            share_sweep[sweep.form.is_balanced][sweep.axis](sweep, (Real *)scratch->values +
                                                                       omp_get_thread_num() * scratch->pitch);
        }
        restore_subnormals(arithmetic);
    }
    return true;
}

const GridKernels ISA_NAME(PRECISION_NAME(atmosphere_cpu)) = {
    .run_pass = take_step, .derive = derive, .reduce = reduce, .reduced_count = REDUCED_COUNT};
