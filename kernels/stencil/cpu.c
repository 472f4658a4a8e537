// Shares the rows of the stencil solver's passes among threads. Each thread has a stretch of planes, and goes through
// it in bands of rows, so that the planes that a band reads stay in its cache.
//
// With temporal blocking, a band takes the passes of several steps in turn, each a few planes behind the one before.
// Each turn also stops short of the band's edges by as much again as it reaches, since what lies beyond is not ready.
// Those seams are closed afterwards, a turn at a time. No work is repeated, and no memory is added.
#include "kernels/stencil/rows.h"

#include "kernels/grid/lanes.h"
#include "kernels/runtime/c_module.h"
#include "kernels/runtime/host.h"
#include <omp.h>
#include <stdlib.h>

// A band's planes may fill this much of a core's cache. With blocking it is more, since narrow bands are mostly seams.
enum { CACHED_BYTES = 640 << 10, BLOCKED_BYTES = 1 << 20 };
enum { STREAMED_BYTES = 64 << 20, SHORTEST_STRETCH = 8 };

typedef struct {
    Arena arena;
    const StencilCode *code;
    const RowKernel *kernels;
} Module;

static void close_module(void *opened) {
    arena_free(&((Module *)opened)->arena);
    free(opened);
}

static void *open_module(const void *constants, int variant, Error *error) {
    (void)variant;
    Module *module = new_zeroed(sizeof *module, error);
    if (!module) return NULL;
    module->code = constants;
    module->kernels = (const RowKernel *)load_c_module(module->code->c_source, "kernels", &module->arena, error);
    if (module->kernels) return module;
    close_module(module);
    return NULL;
}

static Worker this_worker(const StepContext *context, Piece *piece) {
    const Module *module = context->constants;
    const StencilCode *code = module->code;
    const Field *scratch = &context->fields[code->scratch];
    Real *own = (Real *)field_row(scratch, omp_get_thread_num() * scratch->ny);
    const int64_t rows = most_rows_read(code);
    Real **pointers = (Real **)(own + (rows + 1) * SCRATCH_ROW_CELLS);
    *piece = (Piece){.rows = (const Real **)pointers,
                     .results = pointers + rows,
                     .parameters = code->parameters,
                     .dt = code->dt,
                     .ahead = context->fields->pitch};
    unsigned tables = 0;
    for (int k = 0; k < TABLE_COUNT; k++) tables |= context->fields[code->first_table + k].values ? 1U << k : 0;
    return (Worker){.code = code,
                    .kernels = module->kernels,
                    .context = context,
                    .scratch = own,
                    .values = own + rows * SCRATCH_ROW_CELLS,
                    .rows = (const Real **)pointers,
                    .results = pointers + rows,
                    .piece = piece,
                    .tables = tables};
}

// Consecutive passes, which may belong to several steps, over tiles of rows.
typedef struct {
    int64_t step;
    int first_pass, turns;
    int64_t reach_y, reach_z; // of any turn
    PlaneRange planes;        // of the first turn
    int64_t bands, stretches;
} Sweep;

typedef struct {
    int64_t first_y, end_y, first_z, end_z;
} Tile;

// As many rows as leave the planes that are in use in the cache.
static int64_t rows_in_band(const StencilCode *code, const Field *grid, int first_pass, int turns) {
    int64_t planes = 0;
    for (int slot = 0; slot < code->first_table; slot++) {
        int64_t most = 0;
        for (int turn = 0; turn < turns && turn < code->pass_count; turn++) {
            const StencilKernel *kernel = &code->kernels[first_pass + turn];
            for (int k = 0; k < kernel->row_count; k++) {
                if (code->inputs[kernel->rows[k].input].slot == slot)
                    most = max_int64(most, 2 * abs(kernel->rows[k].z) + 1);
            }
        }
        planes += max_int64(most, 1) + (int64_t)(turns - 1) * reach_of_passes(code, AXIS_Z);
    }
    return (turns > 1 ? BLOCKED_BYTES : CACHED_BYTES) / (max_int64(planes, 1) * grid->pitch * grid->element_bytes);
}

static Sweep plan_sweep(const StepContext *context, int64_t step, int first_pass, int turns) {
    const StencilCode *code = ((const Module *)context->constants)->code;
    Sweep sweep = {.step = step,
                   .first_pass = first_pass,
                   .turns = turns,
                   .reach_y = reach_of_passes(code, AXIS_Y),
                   .reach_z = reach_of_passes(code, AXIS_Z)};
    sweep.planes = planes_to_compute(code, context->slab, (turns - 1) * sweep.reach_z);
    const int64_t ny = code->length[AXIS_Y], planes = sweep.planes.end - sweep.planes.first, threads = context->threads;
    const int64_t fewest_bands =
        divide_up(ny, max_int64(4 * sweep.reach_y + 1, rows_in_band(code, context->fields, first_pass, turns)));
    // Fewer stretches repeat fewer planes at their ends, but the threads need equal shares.
    for (sweep.stretches = 1;; sweep.stretches++) {
        if (threads % sweep.stretches != 0) continue;
        const int64_t across = threads / sweep.stretches;
        sweep.bands = divide_up(fewest_bands, across) * across;
        if (across == 1 || (sweep.bands <= ny && 4 * sweep.bands <= 5 * fewest_bands) ||
            (ny > 1 && planes / sweep.stretches < SHORTEST_STRETCH))
            break;
    }
    return sweep;
}

// The part of a task's tile that a turn can do without the other tiles.
static Tile tile_of(const Sweep *sweep, int64_t ny, int64_t task, int turn) {
    const int64_t band = task % sweep->bands, stretch = task / sweep->bands,
                  planes = sweep->planes.end - sweep->planes.first;
    return (Tile){.first_y = ny * band / sweep->bands + turn * sweep->reach_y,
                  .end_y = ny * (band + 1) / sweep->bands - turn * sweep->reach_y,
                  .first_z = sweep->planes.first + planes * stretch / sweep->stretches + turn * sweep->reach_z,
                  .end_z = sweep->planes.first + planes * (stretch + 1) / sweep->stretches - turn * sweep->reach_z};
}

static void run_turn(const Worker *worker, const Sweep *sweep, int turn, int64_t first_y, int64_t end_y, int64_t z) {
    const int count = worker->code->pass_count, pass = sweep->first_pass + turn;
    for (int64_t y = first_y; y < end_y; y++) run_row(worker, pass % count, sweep->step + pass / count, y, z);
}

static void march_tile(const Worker *worker, const Sweep *sweep, int64_t task) {
    const int64_t ny = worker->code->length[AXIS_Y];
    const Tile whole = tile_of(sweep, ny, task, 0);
    for (int64_t front = whole.first_z; front < whole.end_z; front++) {
        for (int turn = 0; turn < sweep->turns; turn++) {
            const Tile part = tile_of(sweep, ny, task, turn);
            const int64_t z = front - turn * sweep->reach_z;
            if (z >= part.first_z) run_turn(worker, sweep, turn, part.first_y, part.end_y, z);
        }
    }
}

static void close_seams(const Worker *worker, const Sweep *sweep, int64_t task, int turn) {
    const int64_t ny = worker->code->length[AXIS_Y];
    const Tile whole = tile_of(sweep, ny, task, 0), done = tile_of(sweep, ny, task, turn);
    const PlaneRange wanted =
        planes_to_compute(worker->code, worker->context->slab, (sweep->turns - 1 - turn) * sweep->reach_z);
    for (int64_t z = max_int64(whole.first_z, wanted.first); z < min_int64(whole.end_z, wanted.end); z++) {
        const bool is_begun = z >= done.first_z && z < done.end_z && done.first_y < done.end_y;
        run_turn(worker, sweep, turn, whole.first_y, is_begun ? done.first_y : whole.end_y, z);
        if (is_begun) run_turn(worker, sweep, turn, done.end_y, whole.end_y, z);
    }
}

// A 1-D grid has only its pieces to share.
static void run_only_row(const Worker *worker, const Sweep *sweep) {
    const StencilCode *code = worker->code;
    const int64_t nx = code->length[AXIS_X];
#pragma omp for schedule(static) nowait
    for (int64_t first = 0; first < nx; first += LONGEST_ROW_PIECE)
        run_piece(worker, sweep->first_pass, sweep->step, first, min_int64(nx, first + LONGEST_ROW_PIECE), 0, 0);
}

static void run_tiles(const Worker *worker, const Sweep *sweep) {
    for (int turn = 0; turn < sweep->turns; turn++) {
        if (turn > 0) {
#pragma omp barrier
        }
#pragma omp for schedule(static) nowait
        for (int64_t task = 0; task < sweep->bands * sweep->stretches; task++) {
            if (turn == 0) march_tile(worker, sweep, task);
            if (turn > 0) close_seams(worker, sweep, task, turn);
        }
    }
}

static void run_sweep(const StepContext *context, Sweep sweep) {
#pragma omp parallel num_threads(context->threads)
    {
        Piece piece;
        const Worker worker = this_worker(context, &piece);
        const unsigned arithmetic = flush_subnormals();
        piece.bypasses_cache = sweep.turns == 1 && field_bytes(context->fields) > STREAMED_BYTES;
        if (sweep.turns == 1 && worker.code->length[AXIS_Y] * worker.code->length[AXIS_Z] == 1) {
            run_only_row(&worker, &sweep);
        } else {
            run_tiles(&worker, &sweep);
        }
#ifdef __x86_64__
        _mm_sfence(); // for the stores that bypass the caches
#endif
        restore_subnormals(arithmetic);
    }
}

static bool run_pass(const StepContext *context, int64_t step, int pass, Error *error) {
    (void)error;
    run_sweep(context, plan_sweep(context, step, pass, 1));
    return true;
}

// It pays if the seams are the smaller part of a band.
static bool plan_blocking(const StepContext *context, Blocking *blocking, Error *error) {
    (void)error;
    const StencilCode *code = ((const Module *)context->constants)->code;
    const int turns = BLOCKED_STEPS * code->pass_count, seams = 2 * (turns - 1) * reach_of_passes(code, AXIS_Y);
    const bool pays = code->has_blocked_steps && rows_in_band(code, context->fields, 0, turns) >= 3 * seams / 2;
    *blocking = (Blocking){.steps_in_pass = pays ? BLOCKED_STEPS : 1};
    return true;
}

static bool run_blocked_steps(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    run_sweep(context,
              plan_sweep(context, step, 0, BLOCKED_STEPS * ((const Module *)context->constants)->code->pass_count));
    return true;
}

static void summarise_row(const Worker *worker, int quantity, int64_t step, int64_t y, int64_t z,
                          FieldSummary *summary) {
    const StencilCode *code = worker->code;
    const int number = code->pass_count + quantity;
    for (int64_t first = 0, end = 0; first < code->length[AXIS_X]; first = end) {
        end = piece_end(code, &code->kernels[number], first);
        run_piece(worker, number, step, first, end, y, z);
        const Real *values = worker->values;
        double sum = 0;
        Real least = values[0], most = values[0];
#pragma omp simd reduction(+ : sum) reduction(min : least) reduction(max : most)
        for (int64_t k = 0; k < end - first; k++) {
            sum += values[k];
            least = values[k] < least ? values[k] : least;
            most = values[k] > most ? values[k] : most;
        }
        *summary = (FieldSummary){
            .sum = summary->sum + sum, .least = fmin(summary->least, least), .most = fmax(summary->most, most)};
    }
}

static bool reduce(const StepContext *context, int64_t step, Bands bands, FieldSummary *of_bands, Error *error) {
    (void)error;
#pragma omp parallel for num_threads(context->threads) schedule(static)
    for (int64_t band = bands.first; band < bands.end; band++) {
        Piece piece;
        const Worker worker = this_worker(context, &piece);
        const int64_t ny = worker.code->length[AXIS_Y], count = worker.code->quantity_count;
        FieldSummary *summaries = of_bands + (band - bands.first) * count;
        for (int k = 0; k < count; k++) summaries[k] = (FieldSummary){.sum = 0, .least = INFINITY, .most = -INFINITY};
        for (int64_t row = bands.row_count * band / bands.count; row < bands.row_count * (band + 1) / bands.count;
             row++) {
            for (int k = 0; k < count; k++) summarise_row(&worker, k, step, row % ny, row / ny, &summaries[k]);
        }
    }
    return true;
}

const GridKernels PRECISION_NAME(stencil_cpu) = {.run_pass = run_pass,
                                                 .reduce = reduce,
                                                 .plan_blocking = plan_blocking,
                                                 .run_blocked_steps = run_blocked_steps,
                                                 .open = open_module,
                                                 .close = close_module};
