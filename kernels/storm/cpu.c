// The storm model on the CPU. Vectors run along x. Threads share out blocks of rows, or tiles of whole columns.
#include "kernels/storm/cpu_rows.h"
#include "kernels/storm/quantities.h"

#include "kernels/grid/quantities_cpu.h"
#include "kernels/grid/streaming.h"
#include <limits.h>
#include <omp.h>

// A thread marches a block of this many levels along y, so that the planes that its stencils span stay in its cache.
enum { BLOCK_LEVELS = 8 };

enum { PREFETCH_LEVELS = 4 };

typedef struct {
    Index first, end;
} Range;

typedef struct {
    Range planes, levels;
} Block;

POINTWISE void update_block(PassKind kind, const View *shared, Block block) {
    View view = *shared; // which no store can then be feared to change
    // Loading writes more rows at once than a core has buffers in which to gather their cache lines.
    if (kind == PASS_LOAD && VECTOR_BYTES < CACHE_LINE_BYTES) view.bypasses_cache = false;
    for (Index y = block.planes.first; y < block.planes.end; y++) {
        for (Index z = block.levels.first; z < block.levels.end; z++)
            update_row(kind, &view, cell_at(&view, 0, y, z, view.has_terrain));
    }
}

static void update_block_of_kind(PassKind kind, const View *view, Block block) {
    switch (kind) {
    case PASS_LOAD: update_block(PASS_LOAD, view, block); break;
    case PASS_VELOCITIES: update_block(PASS_VELOCITIES, view, block); break;
    case PASS_STRAINS: update_block(PASS_STRAINS, view, block); break;
    case PASS_VISCOSITY: update_block(PASS_VISCOSITY, view, block); break;
    case PASS_SOURCES: update_block(PASS_SOURCES, view, block); break;
    case PASS_TENDENCIES: update_block(PASS_TENDENCIES, view, block); break;
    case PASS_SLOPED_MOMENTA: update_block(PASS_SLOPED_MOMENTA, view, block); break;
    case PASS_MOMENTA: update_block(PASS_MOMENTA, view, block); break;
    case PASS_SCALARS: update_block(PASS_SCALARS, view, block); break;
    case PASS_LIMITER: update_block(PASS_LIMITER, view, block); break;
    case PASS_STORE: update_block(PASS_STORE, view, block); break;
    default: update_block(PASS_EXACT_CLOUD, view, block); break;
    }
}

// All of it, unless the threads share it.
static Range thread_share(Index first, Index end, bool is_shared) {
    const Index thread = is_shared ? omp_get_thread_num() : 0, threads = is_shared ? omp_get_num_threads() : 1;
    return (Range){.first = first + (end - first) * thread / threads,
                   .end = first + (end - first) * (thread + 1) / threads};
}

static bool has_planes_to_share(const StepContext *context, const View *view) {
    return view->end_y - view->first_y >= context->threads;
}

// Each thread has its own planes if there are enough, and otherwise its own levels.
static void run_blocks(const StepContext *context, const View *view, PassKind kind) {
    const bool shares_planes = has_planes_to_share(context, view);
#pragma omp parallel num_threads(context->threads)
    {
        const unsigned mode = flush_subnormals();
        const Range planes = thread_share(view->first_y, view->end_y, shares_planes),
                    levels = thread_share(0, view->nz, !shares_planes);
        for (Index z = levels.first; z < levels.end; z += BLOCK_LEVELS)
            update_block_of_kind(kind, view,
                                 (Block){.planes = planes, .levels = {z, min_int64(z + BLOCK_LEVELS, levels.end)}});
        finish_rows();
        restore_subnormals(mode);
    }
}

// Neighbouring columns. Its loops go along x within each level, which keeps the chains apart, and the reads in runs
// that are long enough for the processor to prefetch.
typedef struct {
    Index x, y;
    int vectors;
    void *scratch;
} Tile;

POINTWISE Cell cell_of_tile(const View *view, Tile tile, int vector, Index z, bool has_terrain) {
    return cell_at(view, tile.x + (Index)vector * LANE_COUNT, tile.y, z, has_terrain);
}

POINTWISE void prefetch(const Real *place) { prefetch_run(place, 1); }

POINTWISE bool is_prefetch_due(const View *view, Index z) { return view->is_3d && z + PREFETCH_LEVELS < view->nz; }

typedef struct {
    Pending pending;
    Lanes upper, right;
} Solving;
_Static_assert(sizeof(Solving) <= COLUMN_ROWS * sizeof(Lanes), "the scratch must hold a tile");

POINTWISE void substep_columns(const View *shared, Tile tile, bool has_terrain) {
    const View own = *shared, *view = &own;
    Solving(*cells)[TILE_VECTORS] = tile.scratch;
    const Lanes zero = all_lanes(0);
    Layer layers[TILE_VECTORS];
    Face faces[TILE_VECTORS];
    for (int k = 0; k < tile.vectors; k++) faces[k] = lower_face(view, cell_of_tile(view, tile, k, 0, has_terrain));
    for (Index z = 0; z < view->nz; z++) {
        NOT_UNROLLED for (int k = 0; k < tile.vectors; k++) {
            const Cell cell = cell_of_tile(view, tile, k, z, has_terrain);
            const Face lower = faces[k], upper = upper_face(view, cell);
            const Layer layer = step_explicitly(view, cell, lower, upper, &cells[z][k].pending);
            Equation equation = {zero, zero, zero};
            if (z > 0) {
                equation =
                    eliminate_lower(equation_of_face(view, cell, forced_momentum(view, cell, lower), layers[k], layer),
                                    (Equation){.upper = cells[z - 1][k].upper, .right = cells[z - 1][k].right});
            }
            cells[z][k].upper = equation.upper, cells[z][k].right = equation.right;
            faces[k] = upper, layers[k] = layer;
        }
    }
    for (int k = 0; k < tile.vectors; k++) faces[k].momentum = zero;
    for (Index z = view->nz - 1; z >= 0; z--) {
        NOT_UNROLLED for (int k = 0; k < tile.vectors; k++) {
            const Cell cell = cell_of_tile(view, tile, k, z, has_terrain);
            const Solving *solving = &cells[z][k];
            const Fluxes momenta = {.low = solving->right - solving->upper * faces[k].momentum,
                                    .high = faces[k].momentum};
            finish_substep(view, cell, solving->pending, momenta, faces[k].theta, earlier_impulses(view, cell));
            faces[k].momentum = momenta.low, faces[k].theta = solving->pending.face_theta;
        }
    }
}

static void substep_over_plain(const View *view, Tile tile) { substep_columns(view, tile, false); }
static void substep_over_terrain(const View *view, Tile tile) { substep_columns(view, tile, true); }

static void mean_rise_of_columns(const View *shared, Tile tile) {
    const View view = *shared;
    for (Index z = view.nz - 1; z >= 0; z--) {
        for (int k = 0; k < tile.vectors; k++) {
            const Cell cell = cell_of_tile(&view, tile, k, z, false);
            find_mean_rise(&view, cell, get(view.work[WORK_VELOCITY_Z], cell.at + view.pitch));
        }
    }
}

POINTWISE void prefetch_for_rain(const View *view, Cell cell) {
    prefetch(view->work[WORK_DENSITY] + cell.at);
    prefetch(view->work[WORK_RHO_THETA] + cell.at);
    prefetch(view->state[STORM_RHO_THETA] + state_index(view, cell));
    UNROLLED for (int kind = 0; kind < STORM_WATER_KINDS; kind++)
        prefetch(view->scalars.amount[kind] + state_index(view, cell));
}

static void rain_in_columns(const View *shared, Tile tile) {
    const View own = *shared, *view = &own;
    RainColumn columns[TILE_VECTORS];
    int parts[TILE_VECTORS], most_parts = 1;
    for (int k = 0; k < tile.vectors; k++)
        columns[k] = begin_rain_column(view, cell_of_tile(view, tile, k, 0, view->has_terrain));
    for (Index z = 0; z < view->nz - 1; z++) {
        for (int k = 0; k < tile.vectors; k++) {
            const Cell cell = cell_of_tile(view, tile, k, z, view->has_terrain);
            if (is_prefetch_due(view, z))
                prefetch(view->scalars.amount[STORM_RAIN] + state_index(view, cell) +
                         PREFETCH_LEVELS * view->state_level);
            count_parts(view, cell, &columns[k], state_at(view, view->scalars.amount[STORM_RAIN], cell));
        }
    }
    for (int k = 0; k < tile.vectors; k++) {
        parts[k] = round_up_parts(view, cell_of_tile(view, tile, k, 0, view->has_terrain), &columns[k]);
        if (parts[k] > most_parts) most_parts = parts[k];
    }
    for (int part = 0; part < most_parts; part++) {
        for (Index z = 0; z < view->nz; z++) {
            for (int k = 0; k < tile.vectors; k++) {
                if (part >= parts[k]) continue;
                const Cell cell = cell_of_tile(view, tile, k, z, view->has_terrain);
                if (is_prefetch_due(view, z))
                    prefetch_for_rain(view, cell_of_tile(view, tile, k, z + PREFETCH_LEVELS, false));
                if (z == 0) begin_part(view, cell, &columns[k], part);
                rain_in_cell(view, cell, load_rain_cell(view, cell), &columns[k], part);
            }
        }
    }
}

// A thread takes its tiles along y first, so that it finds their neighbours in its cache. It has its own planes if
// there are enough, and otherwise its own part of each.
static void run_tiles(const StepContext *context, const View *view, int most_vectors,
                      void (*function)(const View *, Tile)) {
    const Field *scratch = &context->fields[work_field(&constants_of(context)->model, CPU_SCRATCH)];
    const bool shares_planes = has_planes_to_share(context, view);
#pragma omp parallel num_threads(context->threads)
    {
        const unsigned mode = flush_subnormals();
        const Range planes = thread_share(view->first_y, view->end_y, shares_planes);
        const Range vectors = thread_share(0, divide_up(view->nx, LANE_COUNT), !shares_planes);
        Tile tile = {.scratch = field_row(scratch, omp_get_thread_num() * scratch->ny)};
        for (Index first = vectors.first; first < vectors.end; first += tile.vectors) {
            tile.x = first * LANE_COUNT, tile.vectors = (int)min_int64(most_vectors, vectors.end - first);
            for (tile.y = planes.first; tile.y < planes.end; tile.y++) function(view, tile);
        }
        finish_rows();
        restore_subnormals(mode);
    }
}

static bool run_kernel(const StepContext *context, PassKind kind, const View *view, Error *error) {
    (void)error;
    switch (kind) {
    case PASS_SUBSTEP:
        run_tiles(context, view, TILE_VECTORS, view->has_terrain ? substep_over_terrain : substep_over_plain);
        break;
    case PASS_MEAN_RISE: run_tiles(context, view, INT_MAX, mean_rise_of_columns); break;
    case PASS_KESSLER: run_tiles(context, view, TILE_VECTORS, rain_in_columns); break;
    default: run_blocks(context, view, kind); break;
    }
    return true;
}

static void fill_ghost_row(const GhostJob *job, int field, int ghost, Index row) {
    const Images *images = &job->images[AXIS_Y][job->fields[field].face_axis == AXIS_Y];
    Real *values = job->fields[field].values + row * job->pitch,
         *to = values + ghost_place(ghost, job->ny) * job->plane;
    const Real *from = values + images->source[ghost] * job->plane, sign = images->sign[ghost];
    for (Index x = 0; to != from && x < job->nx; x += LANE_COUNT)
        put(to, x, sign * get(from, x) + images->constant[ghost]);
    for (int k = 0; k < GHOSTS; k++) fill_in_ghost_plane(job, field, ghost, row, ghost_place(k, job->nx));
}

static bool run_ghost_job(const StepContext *context, const GhostJob *job, Error *error) {
    (void)error;
#pragma omp parallel num_threads(context->threads) if (job -> end_y * job->rows > 256)
    {
#pragma omp for schedule(static)
        for (Index y = 0; y < job->end_y; y++) {
            for (int field = 0; field < job->field_count; field++) {
                for (Index row = 0; row < job->rows; row++) {
                    UNROLLED for (int ghost = 0; ghost < GHOSTS; ghost++) fill_ghost_of_row(job, field, y, row, ghost);
                }
            }
        }
#pragma omp for schedule(static) nowait
        for (Index row = 0; row < job->rows; row++) {
            for (int k = 0; k < job->field_count * GHOSTS; k++) {
                if (needs_ghost_plane(job, k / GHOSTS, k % GHOSTS)) fill_ghost_row(job, k / GHOSTS, k % GHOSTS, row);
            }
        }
    }
    return true;
}

static bool run_box_job(const StepContext *context, const BoxJob *job, Error *error) {
    (void)context, (void)error;
    for (Index y = 0; y < job->count[AXIS_Y]; y++) {
        for (Index z = 0; z < job->count[AXIS_Z]; z++) {
            for (Index x = 0; x < job->count[AXIS_X]; x++) update_in_box(job, x, y, z);
        }
    }
    return true;
}

static bool set_address(const StepContext *context, const Real **place, const Real *address, Error *error) {
    (void)context, (void)error;
    *place = address;
    return true;
}

const GridKernels ISA_NAME(PRECISION_NAME(storm_cpu)) = {
    .run_pass = run_pass, .finish_steps = finish_steps, .derive = derive, .reduce = reduce};
