// The storm model on the GPU. Most passes have a thread for each cell, and leave their stencils' reuse to the caches.
#include "kernels/storm/quantities.h"

#include "kernels/grid/quantities_gpu.cuh"
#include "kernels/runtime/cuda_support.cuh"

namespace {

constexpr int CELL_THREADS = 256, COLUMN_THREADS = 64, EDGE_THREADS = 256;

cudaStream_t stream_of(const StepContext *context) { return static_cast<cudaStream_t>(context->stream); }

// Blocks follow each other along x within a strip, then up, then along y, and last from strip to strip. The planes that
// a stencil spans are then still in the L2 cache when their neighbours want them.
constexpr unsigned BLOCK_WIDTH = 32, BLOCK_PLANES = 2, STRIP_BLOCKS = 9;

struct BlockOrder {
    uint32_t in_strip, upward, along_y;
};

template <PassKind KIND, bool HAS_TERRAIN, bool HAS_FULL_GROUP>
__global__ void __launch_bounds__(CELL_THREADS)
    update_cells(const __grid_constant__ View view, const BlockOrder order) {
    const uint32_t column = blockIdx.x / order.in_strip, row = column / order.upward, strip = row / order.along_y;
    const auto x =
        static_cast<Index>((strip * order.in_strip + blockIdx.x % order.in_strip) * blockDim.x + threadIdx.x);
    const auto z = static_cast<Index>(column % order.upward * blockDim.y + threadIdx.y);
    const auto y = view.first_y + static_cast<Index>(row % order.along_y * blockDim.z + threadIdx.z);
    if (x < view.end_x && y < view.end_y && z < view.nz)
        update_cell(KIND, &view, cell_at(&view, x, y, z, HAS_TERRAIN),
                    HAS_FULL_GROUP ? GROUP_SIZE : view.scalars.count);
}

template <PassKind KIND> bool launch_cells(const StepContext *context, const View &view, Error *error) {
    constexpr bool ADVECTS_SCALARS =
        KIND == PASS_SCALARS || KIND == PASS_LIMITER || KIND == PASS_STORE || KIND == PASS_SOURCES || KIND == PASS_LOAD;
    constexpr bool FEELS_TERRAIN =
        KIND != PASS_LOAD && KIND != PASS_SCALARS && KIND != PASS_LIMITER && KIND != PASS_STORE;
    const unsigned width = BLOCK_WIDTH, planes = view.is_3d ? BLOCK_PLANES : 1;
    const dim3 shape(width, CELL_THREADS / width / planes, planes);
    const int64_t across = divide_up(view.end_x, shape.x), strips = divide_up(across, STRIP_BLOCKS);
    const BlockOrder order = {static_cast<uint32_t>(divide_up(across, strips)),
                              static_cast<uint32_t>(divide_up(view.nz, shape.y)),
                              static_cast<uint32_t>(divide_up(view.end_y - view.first_y, shape.z))};
    const auto kernel = FEELS_TERRAIN && view.has_terrain  ? update_cells<KIND, FEELS_TERRAIN, false>
                        : view.scalars.count == GROUP_SIZE ? update_cells<KIND, false, ADVECTS_SCALARS>
                                                           : update_cells<KIND, false, false>;
    return launch_blocks(kernel, strips * order.in_strip * order.upward * order.along_y, shape, stream_of(context),
                         error, view, order);
}

// A sub-step's block holds a tile of whole columns in shared memory, so that it reads and writes each field once. Its
// threads share out each column in chunks of levels, except that one of them solves it.
constexpr int SUBSTEP_THREADS = 256, TILE_BYTES = 64;

class SharedColumn {
  public:
    enum Row { LOWER, UPPER, RIGHT, DENSITY, RHO_THETA, IMPULSE, STIFFNESS, FACE_THETA, ROW_COUNT };

    __device__ SharedColumn(Real *tile, Index nz)
        : first_(tile + threadIdx.x), row_(nz * static_cast<Index>(blockDim.x)) {}
    __device__ Real &at(int row, Index z) const { return first_[row * row_ + z * static_cast<Index>(blockDim.x)]; }

    __device__ void set(Index z, const Equation &equation) const {
        at(LOWER, z) = equation.lower, at(UPPER, z) = equation.upper, at(RIGHT, z) = equation.right;
    }
    __device__ Equation equation(Index z) const { return {at(LOWER, z), at(UPPER, z), at(RIGHT, z)}; }

    __device__ void set(Index z, const Pending &pending) const {
        at(DENSITY, z) = pending.density, at(RHO_THETA, z) = pending.rho_theta, at(IMPULSE, z) = pending.impulse;
        at(STIFFNESS, z) = pending.stiffness, at(FACE_THETA, z) = pending.face_theta;
    }
    __device__ Pending pending(Index z) const {
        return {at(DENSITY, z), at(RHO_THETA, z), at(IMPULSE, z), at(STIFFNESS, z), at(FACE_THETA, z)};
    }

  private:
    Real *first_;
    Index row_;
};

// Leaves the new W in the row RIGHT. Equations are fetched a batch ahead of the chain that eliminates them.
__device__ __forceinline__ void solve_column(const SharedColumn &column, Index nz) {
    constexpr int BATCH = 4;
    Equation below = {0, 0, 0};
    column.set(0, below);
    for (Index first = 1; first < nz; first += BATCH) {
        Equation batch[BATCH];
        UNROLLED for (int k = 0; k < BATCH; k++) batch[k] = column.equation(min(first + k, nz - 1));
        UNROLLED for (int k = 0; k < BATCH; k++) {
            below = eliminate_lower(batch[k], below);
            if (first + k < nz)
                column.at(SharedColumn::UPPER, first + k) = below.upper,
                                                       column.at(SharedColumn::RIGHT, first + k) = below.right;
        }
    }
    Real above = 0;
    for (Index last = nz - 1; last > 0; last -= BATCH) {
        Equation batch[BATCH];
        UNROLLED for (int k = 0; k < BATCH; k++) batch[k] = column.equation(max(last - k, 0));
        UNROLLED for (int k = 0; k < BATCH; k++) {
            above = batch[k].right - batch[k].upper * above;
            if (last - k > 0) column.at(SharedColumn::RIGHT, last - k) = above;
        }
    }
}

template <bool HAS_TERRAIN>
__global__ void __launch_bounds__(SUBSTEP_THREADS)
    take_substep(const __grid_constant__ View view, uint32_t tiles_along_x, Index chunk) {
    extern __shared__ __align__(16) unsigned char shared_bytes[];
    const SharedColumn column(reinterpret_cast<Real *>(shared_bytes), view.nz);
    Layer *top_layers = reinterpret_cast<Layer *>(reinterpret_cast<Real *>(shared_bytes) +
                                                  SharedColumn::ROW_COUNT * view.nz * blockDim.x) +
                        threadIdx.x;
    const auto x = static_cast<Index>(blockIdx.x % tiles_along_x * blockDim.x + threadIdx.x);
    const Index y = view.first_y + static_cast<Index>(blockIdx.x / tiles_along_x);
    const Index first = static_cast<Index>(threadIdx.y) * chunk, end = min(first + chunk, view.nz);
    const bool is_inside = x < view.nx;

    const Cell lowest = cell_at(&view, x, y, first, HAS_TERRAIN);
    Layer lowest_layer = {};
    Real lowest_forced = 0;
    if (is_inside) {
        Face lower = lower_face(&view, lowest);
        Layer below = {};
        NOT_UNROLLED for (Index z = first; z < end; z++) {
            const Cell cell = cell_at(&view, x, y, z, HAS_TERRAIN);
            const Face upper = upper_face(&view, cell);
            const Real forced = forced_momentum(&view, cell, lower);
            Pending pending;
            const Layer layer = step_explicitly(&view, cell, lower, upper, &pending);
            column.set(z, pending);
            if (z == first)
                lowest_layer = layer, lowest_forced = forced;
            else
                column.set(z, equation_of_face(&view, cell, forced, below, layer));
            lower = upper, below = layer;
        }
        top_layers[threadIdx.y * blockDim.x] = below;
    }
    __syncthreads();
    if (is_inside && first > 0)
        column.set(first, equation_of_face(&view, lowest, lowest_forced, top_layers[(threadIdx.y - 1) * blockDim.x],
                                           lowest_layer));
    __syncthreads();
    if (is_inside && first == 0) solve_column(column, view.nz);

    // The sums of impulses are fetched while the columns are solved.
    constexpr int AHEAD = 8;
    Real sums[AHEAD];
    const auto level_of = [](Index turn) {
        return turn * static_cast<Index>(blockDim.y) + static_cast<Index>(threadIdx.y);
    };
    const auto finish = [&](Index z, Real sum) {
        const Index above = min(z + 1, view.nz - 1);
        const Fluxes momenta = {column.at(SharedColumn::RIGHT, z),
                                z < above ? column.at(SharedColumn::RIGHT, above) : 0};
        finish_substep(&view, cell_at(&view, x, y, z, HAS_TERRAIN), column.pending(z), momenta,
                       column.at(SharedColumn::FACE_THETA, above), sum);
    };
    UNROLLED for (int k = 0; k < AHEAD; k++) sums[k] =
        is_inside && level_of(k) < view.nz ? earlier_impulses(&view, cell_at(&view, x, y, level_of(k), HAS_TERRAIN))
                                           : 0;
    __syncthreads();
    if (!is_inside) return;
    UNROLLED for (int k = 0; k < AHEAD; k++) {
        if (level_of(k) < view.nz) finish(level_of(k), sums[k]);
    }
    for (Index k = AHEAD; level_of(k) < view.nz; k++)
        finish(level_of(k), earlier_impulses(&view, cell_at(&view, x, y, level_of(k), HAS_TERRAIN)));
}

bool launch_substep(const StepContext *context, const View &view, Error *error) {
    const auto kernel = view.has_terrain ? take_substep<true> : take_substep<false>;
    int device = 0, most_bytes = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), error) ||
        !allow_shared_bytes(kernel, error))
        return false;
    for (int width = TILE_BYTES / static_cast<int>(sizeof(Real)); width >= 1; width /= 2) {
        const int64_t chunk = divide_up(view.nz, SUBSTEP_THREADS / width), chunks = divide_up(view.nz, chunk);
        const auto bytes =
            static_cast<int64_t>(width * (sizeof(Real) * SharedColumn::ROW_COUNT * view.nz + sizeof(Layer) * chunks));
        if (bytes > most_bytes) continue;
        const int64_t tiles_along_x = divide_up(view.nx, width);
        return launch_sharing(kernel, tiles_along_x * (view.end_y - view.first_y),
                              dim3(width, static_cast<unsigned>(chunks)), static_cast<int>(bytes), stream_of(context),
                              error, view, static_cast<uint32_t>(tiles_along_x), static_cast<Index>(chunk));
    }
    return FAIL(error, "a column of %d levels does not fit this GPU's shared memory; use fewer, or the cpu back end",
                view.nz);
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
    if (planes * max_int64(ground, constants->model.terrain ? constants->base_plane : constants->plane) > INT32_MAX)
        return FAIL(error, "the grid has too many cells for one GPU; run it on more ranks, or make it smaller");
    return finish_steps(context, step, error);
}

extern "C" const GridKernels PRECISION_NAME(storm_gpu) = {
    run_pass, finish_steps_within_reach, derive, reduce, 0, nullptr, nullptr, nullptr, nullptr};
