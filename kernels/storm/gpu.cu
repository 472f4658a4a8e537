// The storm model on the GPU. Most passes have a thread for each cell, and leave their stencils' reuse to the caches.
#include "kernels/storm/quantities.h"

#include "kernels/grid/quantities_gpu.cuh"
#include "kernels/runtime/cuda_support.cuh"

namespace {

constexpr int CELL_THREADS = 256, COLUMN_THREADS = 64, EDGE_THREADS = 256;
constexpr unsigned BLOCK_WIDTH = 32, BLOCK_PLANES = 2;
constexpr int64_t MAX_PLANES = 65535; // blocks along a launch's y or z

cudaStream_t stream_of(const StepContext *context) { return static_cast<cudaStream_t>(context->stream); }

// Left to itself the compiler saves registers, and so waits for each load before it starts the next. Promising it only
// this many blocks on a multiprocessor lets it keep a stencil's loads in flight together.
constexpr int blocks_at_once(PassKind kind) {
    const bool is_double = sizeof(Real) == sizeof(double);
    switch (kind) {
    case PASS_TENDENCIES: return is_double ? 2 : 3;
    case PASS_SOURCES:
    case PASS_SCALARS:
    case PASS_LIMITER:
    case PASS_STORE: return is_double ? 2 : 3;
    default: return 4;
    }
}

// Blocks follow each other along x, then up, and last along y. The planes that a stencil spans are then still in the L2
// cache when their neighbours want them.
template <PassKind KIND, bool HAS_TERRAIN, bool HAS_FULL_GROUP>
__global__ void __launch_bounds__(CELL_THREADS, blocks_at_once(KIND)) update_cells(const __grid_constant__ View view) {
    const auto x = static_cast<Index>(blockIdx.x * blockDim.x + threadIdx.x);
    const auto z = static_cast<Index>(blockIdx.y * blockDim.y + threadIdx.y);
    const auto y = view.first_y + static_cast<Index>(blockIdx.z * blockDim.z + threadIdx.z);
    if (x < view.end_x && y < view.end_y && z < view.nz)
        update_cell(KIND, &view, cell_at(&view, x, y, z, HAS_TERRAIN),
                    HAS_FULL_GROUP ? GROUP_SIZE : view.scalars.count);
}

template <class... Arguments>
bool launch_grid(void (*kernel)(View, Arguments...), dim3 blocks, dim3 shape, int shared_bytes,
                 const StepContext *context, Error *error, const View &view, Arguments... arguments) {
    note_kernel(reinterpret_cast<const void *>(kernel), static_cast<int>(shape.x * shape.y * shape.z), shared_bytes);
    kernel<<<blocks, shape, shared_bytes, stream_of(context)>>>(view, arguments...);
    return cuda_ok(cudaGetLastError(), "a kernel launch", error);
}

unsigned blocks_for(int64_t count, int64_t in_block) { return static_cast<unsigned>(divide_up(count, in_block)); }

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

// A sub-step's block holds a tile of whole columns in shared memory, so that it reads and writes each field once. The
// threads of a column share it out in chunks of levels, except that two of them solve it.
constexpr int SUBSTEP_THREADS = 256, SUBSTEP_BLOCKS = 3, TILE_BYTES = 64;

struct __align__(16) SharedFace {
    Real upper, right, lower, theta; // the solution replaces `right`
};

struct __align__(16) SharedCell {
    Real density, rho_theta, impulse, stiffness;
};

// One thread sweeps up from the ground and the other down from the lid, and from where they meet both sweep back. They
// are neighbours in a warp. `stride` is between levels.
__device__ __forceinline__ void solve_column(SharedFace *faces, Index stride, Index nz, bool goes_down,
                                             unsigned lanes) {
    const Index count = goes_down ? (nz - 1) / 2 : nz / 2, step = goes_down ? -stride : stride;
    SharedFace *face = faces + (goes_down ? nz - 1 : 1) * stride;
    Equation done = {0, 0, 0};
    SharedFace next = *face;
#pragma unroll 4
    for (Index k = 0; k < count; k++, face += step) {
        const Equation own = {goes_down ? next.upper : next.lower, goes_down ? next.lower : next.upper, next.right};
        next = face[k + 1 < count ? step : 0];
        done = eliminate_lower(own, done);
        face->upper = done.upper, face->right = done.right;
    }
    const Real other_upper = __shfl_xor_sync(lanes, done.upper, stride),
               other_right = __shfl_xor_sync(lanes, done.right, stride);
    Real solution = (other_right - other_upper * done.right) * reciprocal(1 - other_upper * done.upper);
    face -= step;
    Real upper = face->upper, right = face->right;
#pragma unroll 4
    for (Index k = 0; k < count; k++, face -= step) {
        const SharedFace *ahead = face - (k + 1 < count ? step : 0);
        const Real next_upper = ahead->upper, next_right = ahead->right;
        face->right = solution = right - upper * solution;
        upper = next_upper, right = next_right;
    }
}

template <bool HAS_TERRAIN>
__global__ void __launch_bounds__(SUBSTEP_THREADS, SUBSTEP_BLOCKS)
    take_substep(const __grid_constant__ View view, Index chunk) {
    extern __shared__ SharedFace tile[];
    const auto width = static_cast<Index>(blockDim.x), turn = static_cast<Index>(threadIdx.y),
               column = static_cast<Index>(threadIdx.x);
    SharedFace *faces = tile + column;
    SharedCell *cells = reinterpret_cast<SharedCell *>(tile + view.nz * width) + column;
    Layer *top_layer = reinterpret_cast<Layer *>(tile + 2 * view.nz * width) + turn * width + column;
    // A thread past the row's end repeats the last column, and stores nothing.
    const Index own_x = static_cast<Index>(blockIdx.x) * width + column, x = min(own_x, view.nx - 1);
    const Index y = view.first_y + static_cast<Index>(blockIdx.y), first = turn * chunk,
                end = min(first + chunk, view.nz);
    const auto cell_of = [&](Index z) { return cell_at(&view, x, y, z, HAS_TERRAIN); };

    Face lower = lower_face(&view, cell_of(first));
    const auto advance = [&](Index z, Real *forced) {
        const Face upper = upper_face(&view, cell_of(z));
        *forced = forced_momentum(&view, cell_of(z), lower);
        Pending pending;
        const Layer layer = step_explicitly(&view, cell_of(z), lower, upper, &pending);
        cells[z * width] = {pending.density, pending.rho_theta, pending.impulse, pending.stiffness};
        lower = upper;
        return layer;
    };
    const auto set_face = [&](Index z, Real forced, Real theta, const Layer &below, const Layer &above) {
        const Equation equation = equation_of_face(&view, cell_of(z), forced, below, above);
        faces[z * width] = {equation.upper, equation.right, equation.lower, theta};
    };
    const Real lowest_theta = lower.theta;
    Real lowest_forced = 0;
    const Layer lowest = advance(first, &lowest_forced);
    Layer below = lowest;
    NOT_UNROLLED for (Index z = first + 1; z < end; z++) {
        const Real theta = lower.theta;
        Real forced = 0;
        const Layer layer = advance(z, &forced);
        set_face(z, forced, theta, below, layer);
        below = layer;
    }
    *top_layer = below;
    __syncthreads();
    if (first > 0)
        set_face(first, lowest_forced, lowest_theta, top_layer[-width], lowest);
    else
        faces[0] = {0, 0, 0, lowest_theta};

    // The sums of impulses are fetched while the columns are solved.
    constexpr int AHEAD = 8;
    Real sums[AHEAD];
    UNROLLED for (int k = 0; k < AHEAD; k++) sums[k] =
        first + k < end ? earlier_impulses(&view, cell_of(first + k)) : 0;
    __syncthreads();
    if (turn < 2) solve_column(faces, width, view.nz, turn == 1, WHOLE_WARP >> (WARP_SIZE - 2 * width));
    __syncthreads();
    if (own_x >= view.nx) return;

    SharedFace face = faces[first * width];
    const auto finish = [&](Index z, Real sum) {
        const SharedFace above = z + 1 < view.nz ? faces[(z + 1) * width] : SharedFace{};
        const SharedCell cell = cells[z * width];
        finish_substep(&view, cell_of(z), {cell.density, cell.rho_theta, cell.impulse, cell.stiffness, face.theta},
                       {face.right, above.right}, above.theta, sum);
        face = above;
    };
    UNROLLED for (int k = 0; k < AHEAD; k++) {
        if (first + k < end) finish(first + k, sums[k]);
    }
    NOT_UNROLLED for (Index z = first + AHEAD; z < end; z++) finish(z, earlier_impulses(&view, cell_of(z)));
}

bool launch_substep(const StepContext *context, const View &view, Error *error) {
    const auto kernel = view.has_terrain ? take_substep<true> : take_substep<false>;
    int device = 0, most_bytes = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), error) ||
        !allow_shared_bytes(kernel, error))
        return false;
    for (unsigned width = TILE_BYTES / sizeof(Real); width >= 1; width /= 2) {
        const auto chunk = static_cast<Index>(divide_up(view.nz, SUBSTEP_THREADS / width));
        const dim3 shape(width, blocks_for(view.nz, chunk)),
            blocks(blocks_for(view.nx, width), view.end_y - view.first_y);
        const auto bytes = static_cast<int64_t>(
            width * ((sizeof(SharedFace) + sizeof(SharedCell)) * view.nz + sizeof(Layer) * shape.y));
        if (bytes <= most_bytes)
            return launch_grid(kernel, blocks, shape, static_cast<int>(bytes), context, error, view, chunk);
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
    if (planes > MAX_PLANES ||
        planes * max_int64(ground, constants->model.terrain ? constants->base_plane : constants->plane) > INT32_MAX)
        return FAIL(
            error,
            "the grid has too many cells, or too many along y, for one GPU; run it on more ranks, or make it smaller");
    return finish_steps(context, step, error);
}

extern "C" const GridKernels PRECISION_NAME(storm_gpu) = {
    run_pass, finish_steps_within_reach, derive, reduce, 0, nullptr, nullptr, nullptr, nullptr};
