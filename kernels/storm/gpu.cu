// The storm model on the GPU. Most passes have a thread for each cell, and leave their stencils' reuse to the caches.
#include "kernels/storm/quantities.h"
#include "kernels/storm/step.h"

#include "kernels/grid/quantities_gpu.cuh"
#include "kernels/storm/substep.cuh"

namespace {

constexpr int CELL_THREADS = 256, COLUMN_THREADS = 64, EDGE_THREADS = 256;
constexpr unsigned BLOCK_WIDTH = 32, BLOCK_PLANES = 2;
constexpr int64_t MAX_PLANES = 65535; // blocks along a launch's y or z

// Left to itself the compiler saves registers, and so waits for each load before it starts the next. Promising it only
// this many blocks on a multiprocessor lets it keep a stencil's loads in flight together.
constexpr int blocks_at_once(PassKind kind, bool has_terrain) {
    const bool is_long = kind == PASS_TENDENCIES || kind == PASS_SOURCES || kind == PASS_SCALARS ||
                         kind == PASS_LIMITER || kind == PASS_STORE;
    return is_long && (has_terrain || sizeof(Real) == sizeof(double)) ? 2 : 4;
}

POINTWISE void prefetch(const Real *field, Index at) { asm volatile("prefetch.global.L2 [%0];" : : "l"(field + at)); }

// A long stencil has too few registers to ask for all its values at once, and would wait for the memory several times
// over. This asks at the start for those that no earlier block has brought into the L2 cache.
template <PassKind KIND> __device__ __forceinline__ void prefetch_for_cell(const View &view, Cell cell, int count) {
    const auto fetch = [&](int first, int last, int planes) {
        UNROLLED for (int work = first; work <= last; work++) prefetch(view.work[work], cell.at + planes * view.plane);
    };
    if (KIND == PASS_TENDENCIES) {
        fetch(WORK_VELOCITY_X, WORK_VELOCITY_Z, LOW_GHOSTS), fetch(WORK_THETA, WORK_THETA, LOW_GHOSTS);
        fetch(WORK_MOMENTUM_Y, WORK_MOMENTUM_Y, 1), fetch(WORK_MOMENTUM_X, WORK_MOMENTUM_X, 0);
        fetch(WORK_DENSITY, WORK_DENSITY, 0), fetch(WORK_RISE, WORK_RISE, 0), fetch(WORK_DRY_SHARE, WORK_DRY_SHARE, 0);
        fetch(WORK_OTHER_PRESSURE, WORK_SOURCE_THETA, 0);
    } else if (KIND == PASS_SOURCES && view.has_mixing) {
        fetch(WORK_STRAIN_XX, WORK_STRAIN_XY, 1), fetch(WORK_VISCOSITY, WORK_STRAIN_XZ, 1);
        fetch(WORK_STRAIN_YZ, WORK_STRAIN_YZ, 1), fetch(WORK_THETA, WORK_THETA, 1);
        FOR_EACH_SCALAR(scalar, count) { prefetch(view.scalars.ratio[scalar], cell.at + view.plane); }
    } else if (KIND == PASS_SCALARS || KIND == PASS_LIMITER || KIND == PASS_STORE) {
        FOR_EACH_SCALAR(scalar, count) {
            prefetch(view.scalars.ratio[scalar], cell.at + LOW_GHOSTS * view.plane);
            prefetch(view.scalars.source[scalar], cell.at);
            prefetch(view.scalars.amount[scalar], state_index(&view, cell));
            if (KIND == PASS_STORE) prefetch(view.scalars.other_ratio[scalar], cell.at + view.plane);
        }
        if (KIND != PASS_LIMITER) fetch(WORK_DENSITY, WORK_RHO_THETA, 0);
        if (KIND == PASS_STORE) fetch(WORK_MOMENTUM_Z, WORK_MOMENTUM_Z, 0);
        if (KIND == PASS_SCALARS) prefetch(view.state[STORM_RHO_THETA], state_index(&view, cell));
    }
}

// Blocks follow each other along x, then up, and last along y. The planes that a stencil spans are then still in the L2
// cache when their neighbours want them.
template <PassKind KIND, bool HAS_TERRAIN, bool HAS_FULL_GROUP>
__global__ void __launch_bounds__(CELL_THREADS, blocks_at_once(KIND, HAS_TERRAIN))
    update_cells(const __grid_constant__ View view) {
    const auto x = static_cast<Index>(blockIdx.x * blockDim.x + threadIdx.x);
    const auto z = static_cast<Index>(blockIdx.y * blockDim.y + threadIdx.y);
    const auto y = view.first_y + static_cast<Index>(blockIdx.z * blockDim.z + threadIdx.z);
    if (x >= view.end_x || y >= view.end_y || z >= view.nz) return;
    const Cell cell = cell_at(&view, x, y, z, HAS_TERRAIN);
    const int count = HAS_FULL_GROUP ? GROUP_SIZE : view.scalars.count;
    prefetch_for_cell<KIND>(view, cell, count);
    update_cell(KIND, &view, cell, count);
}

template <PassKind KIND> bool launch_cells(const StepContext *context, const View &view, Error *error) {
    constexpr bool TAKES_SCALARS =
        KIND == PASS_SCALARS || KIND == PASS_LIMITER || KIND == PASS_STORE || KIND == PASS_SOURCES || KIND == PASS_LOAD;
    constexpr bool FEELS_TERRAIN = !TAKES_SCALARS || KIND == PASS_SOURCES;
    const unsigned planes = view.is_3d ? BLOCK_PLANES : 1;
    const dim3 shape(BLOCK_WIDTH, CELL_THREADS / BLOCK_WIDTH / planes, planes);
    const dim3 blocks(blocks_for(view.end_x, shape.x), blocks_for(view.nz, shape.y),
                      blocks_for(view.end_y - view.first_y, shape.z));
    const auto kernel = FEELS_TERRAIN && view.has_terrain  ? update_cells<KIND, FEELS_TERRAIN, false>
                        : view.scalars.count == GROUP_SIZE ? update_cells<KIND, false, TAKES_SCALARS>
                                                           : update_cells<KIND, false, false>;
    return launch_grid(kernel, blocks, shape, 0, context, error, view);
}

// The column of a thread that has one to itself. Returns false if it has none.
__device__ __forceinline__ bool find_column(const View &view, Index *x, Index *y) {
    const auto column = static_cast<Index>(thread_index()), width = (view.nx + WARP_SIZE - 1) / WARP_SIZE * WARP_SIZE;
    *x = column % width, *y = view.first_y + column / width;
    return *x < view.nx && *y < view.end_y;
}

__global__ void __launch_bounds__(COLUMN_THREADS) mean_rise_of_columns(const __grid_constant__ View view) {
    Index x = 0, y = 0;
    if (!find_column(view, &x, &y)) return;
    Real rise = 0;
#pragma unroll 4
    for (Index z = view.nz - 1; z >= 0; z--) rise = find_mean_rise(&view, cell_at(&view, x, y, z, false), rise);
}

// Each cell is fetched while the one below it is worked on.
__global__ void __launch_bounds__(COLUMN_THREADS) rain_in_columns(const __grid_constant__ View view) {
    constexpr int BATCH = 8;
    Index x = 0, y = 0;
    if (!find_column(view, &x, &y)) return;
    const auto cell = [&](Index z) { return cell_at(&view, x, y, min(z, view.nz - 1), view.has_terrain); };
    RainColumn column = begin_rain_column(&view, cell(0));
    for (Index first = 0; first < view.nz - 1; first += BATCH) {
        Real rain[BATCH], most = 0;
        UNROLLED for (int k = 0; k < BATCH; k++) rain[k] =
            state_at(&view, view.scalars.amount[STORM_RAIN], cell(first + k));
        UNROLLED for (int k = 0; k < BATCH; k++) most = greater(rain[k], most);
        NOT_UNROLLED for (Index z = first; most > 0 && z < min(first + BATCH, view.nz - 1); z++)
            count_parts(&view, cell(z), &column, state_at(&view, view.scalars.amount[STORM_RAIN], cell(z)));
    }
    const int parts = round_up_parts(&view, cell(0), &column);
    for (int part = 0; part < parts; part++) {
        begin_part(&view, cell(0), &column, part);
        RainCell next = load_rain_cell(&view, cell(0));
        for (Index z = 0; z < view.nz; z++) {
            const RainCell held = next;
            next = load_rain_cell(&view, cell(z + 1));
            rain_in_cell(&view, cell(z), held, &column, part);
        }
    }
}

template <class Kernel> bool launch_columns(Kernel kernel, const StepContext *context, const View &view, Error *error) {
    return launch(kernel, divide_up(view.nx, WARP_SIZE) * WARP_SIZE * (view.end_y - view.first_y), COLUMN_THREADS,
                  stream_of(context), error, view);
}

// Each field has the same share of the blocks. Its first threads take the ghosts along x, and the rest the ghost
// planes.
__global__ void __launch_bounds__(EDGE_THREADS)
    fill_ghost_cells(const __grid_constant__ GhostJob job, uint32_t blocks_of_field) {
    constexpr Index SLOTS = GHOSTS + 1; // a power of two
    const auto field = static_cast<int>(blockIdx.x / blocks_of_field);
    const auto item = static_cast<Index>(blockIdx.x % blocks_of_field * EDGE_THREADS + threadIdx.x);
    const Index row = item / SLOTS, width = job.nx + GHOSTS, in_planes = item - job.end_y * job.rows * SLOTS;
    if (in_planes < 0) {
        if (item % SLOTS < GHOSTS) fill_ghost_of_row(&job, field, row / job.rows, row % job.rows, item % SLOTS);
    } else if (in_planes < width * job.rows) {
        for (int ghost = 0; ghost < GHOSTS; ghost++) {
            if (needs_ghost_plane(&job, field, ghost))
                fill_in_ghost_plane(&job, field, ghost, in_planes / width, in_planes % width - LOW_GHOSTS);
        }
    }
}

__global__ void __launch_bounds__(EDGE_THREADS) update_box(const __grid_constant__ BoxJob job) {
    const auto item = static_cast<Index>(thread_index()), row = item / job.count[AXIS_X];
    if (row < job.count[AXIS_Y] * job.count[AXIS_Z])
        update_in_box(&job, item % job.count[AXIS_X], row / job.count[AXIS_Z], row % job.count[AXIS_Z]);
}

__global__ void store_address(const Real **place, const Real *address) { *place = address; }

} // namespace

static bool run_kernel(const StepContext *context, PassKind kind, const View *view, Error *error) {
    switch (kind) {
    case PASS_LOAD: return launch_cells<PASS_LOAD>(context, *view, error);
    case PASS_VELOCITIES: return launch_cells<PASS_VELOCITIES>(context, *view, error);
    case PASS_STRAINS: return launch_cells<PASS_STRAINS>(context, *view, error);
    case PASS_VISCOSITY: return launch_cells<PASS_VISCOSITY>(context, *view, error);
    case PASS_SOURCES: return launch_cells<PASS_SOURCES>(context, *view, error);
    case PASS_TENDENCIES: return launch_cells<PASS_TENDENCIES>(context, *view, error);
    case PASS_SLOPED_MOMENTA: return launch_cells<PASS_SLOPED_MOMENTA>(context, *view, error);
    case PASS_MOMENTA: return launch_cells<PASS_MOMENTA>(context, *view, error);
    case PASS_SCALARS: return launch_cells<PASS_SCALARS>(context, *view, error);
    case PASS_LIMITER: return launch_cells<PASS_LIMITER>(context, *view, error);
    case PASS_STORE: return launch_cells<PASS_STORE>(context, *view, error);
    case PASS_EXACT_CLOUD: return launch_cells<PASS_EXACT_CLOUD>(context, *view, error);
    case PASS_SUBSTEP: return launch_substep(context, *view, error);
    case PASS_MEAN_RISE: return launch_columns(mean_rise_of_columns, context, *view, error);
    default: return launch_columns(rain_in_columns, context, *view, error);
    }
}

static bool run_ghost_job(const StepContext *context, const GhostJob *job, Error *error) {
    const bool has_planes = job->fills_side[0] || job->fills_side[1];
    const int64_t blocks =
        divide_up(int64_t{job->rows} * (job->end_y * (GHOSTS + 1) + (has_planes ? job->nx + GHOSTS : 0)), EDGE_THREADS);
    return launch_blocks(fill_ghost_cells, blocks * job->field_count, EDGE_THREADS, stream_of(context), error, *job,
                         static_cast<uint32_t>(blocks));
}

static bool run_box_job(const StepContext *context, const BoxJob *job, Error *error) {
    const int64_t count = int64_t{job->count[AXIS_X]} * job->count[AXIS_Y] * job->count[AXIS_Z];
    return count == 0 || launch(update_box, count, EDGE_THREADS, stream_of(context), error, *job);
}

static bool set_address(const StepContext *context, const Real **place, const Real *address, Error *error) {
    return launch(store_address, 1, 1, stream_of(context), error, place, address);
}

// This comes before any other call, and so can refuse what 32-bit indices do not reach.
static bool finish_steps_within_reach(const StepContext *context, int64_t step, Error *error) {
    const StormConstants *constants = constants_of(context);
    const int64_t planes = context->fields->ny + GHOSTS, ground = GROUND_COUNT * constants->pitch;
    if (planes > MAX_PLANES ||
        planes * max_int64(ground, constants->model.terrain ? constants->base_plane : constants->plane) > INT32_MAX)
        return FAIL(
            error,
            "the grid has too many cells, or too many along y, for one GPU; run it on more ranks, or make it smaller");
    return finish_steps(context, step, error);
}

extern "C" const GridKernels PRECISION_NAME(storm_gpu) = {
    run_pass, finish_steps_within_reach, derive, reduce, 0, nullptr, nullptr, nullptr, nullptr};
