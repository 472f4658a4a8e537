#include "kernels/cosmo/stencils.h"

#include "kernels/grid/quantities_gpu.cuh"
#include "kernels/grid/tiles.cuh"

namespace {

constexpr int BLOCK_SIZE = 128, ROWS_PER_THREAD = 6, LEVELS_IN_FLIGHT = 16;

struct alignas(2 * sizeof(Real)) Pair {
    Real values[2];
};

// The columns that two cells side by side depend on.
constexpr int WINDOW_WIDTH = 2 + 2 * DIFFUSION_REACH;

// Columns x - 2 to x + 3 of a row, for an even x: three aligned pairs, unless an odd length splits one.
template <bool IS_PAIRED>
__device__ __forceinline__ void load_window_row(const Real *row, int x, int nx, Real values[WINDOW_WIDTH]) {
    if constexpr (IS_PAIRED) {
        const int firsts[3] = {x == 0 ? nx - 2 : x - 2, x, x + 2 == nx ? 0 : x + 2};
#pragma unroll
        for (int k = 0; k < WINDOW_WIDTH; k += 2) {
            const Pair pair = *reinterpret_cast<const Pair *>(row + firsts[k / 2]);
            values[k] = pair.values[0];
            values[k + 1] = pair.values[1];
        }
    } else {
        int64_t columns[WINDOW_WIDTH];
        wrapped_indices(x - DIFFUSION_REACH, WINDOW_WIDTH, nx, columns);
#pragma unroll
        for (int k = 0; k < WINDOW_WIDTH; k++) values[k] = row[columns[k]];
    }
}

struct Diffusion {
    Field in;
    const Real *coefficient;
    Real *out;
    Real sign;
    uint32_t blocks_along_x, strips;
};

// A thread does two cells along x and ROWS_PER_THREAD along y. It loads all that they depend on at once, so
// that many loads are in flight, and the cells share most of their Laplacians.
template <bool IS_PAIRED> __device__ __forceinline__ void diffuse_strip(const Diffusion &job, int x, uint32_t strip) {
    constexpr int HEIGHT = ROWS_PER_THREAD + 2 * DIFFUSION_REACH;
    const auto nx = static_cast<int>(job.in.nx), ny = static_cast<int>(job.in.ny);
    const int first_y = static_cast<int>(strip % job.strips) * ROWS_PER_THREAD;
    const int64_t level = strip / job.strips * job.in.ny * job.in.pitch;
    Real window[HEIGHT][WINDOW_WIDTH];
    Pair coefficients[ROWS_PER_THREAD];
    const Real *rows[HEIGHT];
    int64_t ys[HEIGHT];
    wrapped_indices(first_y - DIFFUSION_REACH, HEIGHT, ny, ys);
#pragma unroll
    for (int k = 0; k < HEIGHT; k++) {
        const int64_t start = level + ys[k] * job.in.pitch;
        load_window_row<IS_PAIRED>(static_cast<const Real *>(job.in.values) + start, x, nx, window[k]);
        rows[k] = window[k];
        if (k >= DIFFUSION_REACH && k < HEIGHT - DIFFUSION_REACH)
            coefficients[k - DIFFUSION_REACH] = *reinterpret_cast<const Pair *>(job.coefficient + start + x);
    }
    const int64_t columns[WINDOW_WIDTH] = {0, 1, 2, 3, 4, 5};
#pragma unroll
    for (int k = 0; k < ROWS_PER_THREAD; k++) {
        Pair results; // after the last column of an odd row, the second goes to the row's padding
        for (int c = 0; c < 2; c++)
            results.values[c] = diffused(rows + k + DIFFUSION_REACH, columns + c + DIFFUSION_REACH,
                                         coefficients[k].values[c], job.sign);
        if (first_y + k < ny) *reinterpret_cast<Pair *>(job.out + level + (first_y + k) * job.in.pitch + x) = results;
    }
}

template <bool IS_EVEN> __global__ void __launch_bounds__(BLOCK_SIZE) diffuse_in_strips(const Diffusion job) {
    const Tile tile = this_tile(job.blocks_along_x);
    const int64_t x = 2 * tile.x;
    if (x >= job.in.nx) return;
    if (IS_EVEN || (x > 0 && x + 4 <= job.in.nx)) {
        diffuse_strip<true>(job, static_cast<int>(x), tile.rest);
    } else {
        diffuse_strip<false>(job, static_cast<int>(x), tile.rest);
    }
}

__global__ void __launch_bounds__(BLOCK_SIZE) diffuse_cell_by_cell(const Diffusion job) {
    const Tile tile = this_tile(job.blocks_along_x);
    if (tile.x >= job.in.nx) return;
    const int64_t y = tile.rest % job.strips, cell = tile.rest * job.in.pitch + tile.x;
    const Real *rows[DIFFUSION_SPAN];
    int64_t columns[DIFFUSION_SPAN];
    rows_around(&job.in, tile.rest, y, rows);
    wrapped_indices(tile.x - DIFFUSION_REACH, DIFFUSION_SPAN, job.in.nx, columns);
    job.out[cell] = diffused(rows + DIFFUSION_REACH, columns + DIFFUSION_REACH, job.coefficient[cell], job.sign);
}

// One thread solves one column, keeping the eliminated rows `stride` apart. It loads LEVELS levels at a
// time, since the few warps that fit beside their rows in shared memory cannot hide latency by turns.
template <int LEVELS>
__device__ __forceinline__ void advect_column(const Columns &columns, int64_t x, int nz, Real *upper, Real *right,
                                              int64_t stride) {
    Level own = level_at(&columns, x, 0);
    own.wind = 0;
    Real value_below = 0;
    Eliminated row = {};
    for (int first = 0; first < nz; first += LEVELS) {
        Level above[LEVELS];
#pragma unroll
        for (int k = 0; k < LEVELS; k++) above[k] = level_at(&columns, x, min(first + k + 1, nz - 1));
#pragma unroll
        for (int k = 0; k < LEVELS; k++) {
            const int z = first + k;
            row = eliminate(row, -own.wind, z + 1 < nz ? above[k].wind : 0, value_below, own, above[k].value);
            if (z < nz) upper[z * stride] = row.upper, right[z * stride] = row.right;
            value_below = own.value;
            own = above[k];
        }
    }
    Real solved = 0;
#pragma unroll LEVELS
    for (int z = nz - 1; z >= 0; z--) {
        solved = right[z * stride] - upper[z * stride] * solved;
        columns.result[z * columns.level_stride + x] = solved;
    }
}

struct Advection {
    Field fields[COSMO_FIELD_COUNT];
};

// One warp a block, so that a multiprocessor's shared memory holds as many as it can.
__global__ void __launch_bounds__(WARP_SIZE) advect_in_shared_memory(const Advection job, uint32_t blocks_along_x) {
    extern __shared__ __align__(8) char shared_bytes[];
    const Tile tile = this_tile(blocks_along_x);
    const Field &grid = job.fields[ADVECTION_RESULT];
    if (tile.x >= grid.nx) return;
    Real *upper = reinterpret_cast<Real *>(shared_bytes) + threadIdx.x;
    advect_column<LEVELS_IN_FLIGHT>(columns_of_row(job.fields, tile.rest), tile.x, static_cast<int>(grid.nz), upper,
                                    upper + grid.nz * WARP_SIZE, WARP_SIZE);
}

__global__ void __launch_bounds__(BLOCK_SIZE) advect_in_device_memory(const Advection job, uint32_t blocks_along_x) {
    const Tile tile = this_tile(blocks_along_x);
    const Field &grid = job.fields[ADVECTION_RESULT];
    if (tile.x >= grid.nx) return;
    const Columns columns = columns_of_row(job.fields, tile.rest);
    advect_column<1>(columns, tile.x, static_cast<int>(grid.nz), columns.scratch + tile.rest * grid.pitch + tile.x,
                     columns.result + tile.x, columns.level_stride);
}

bool enqueue_diffusion(const StepContext &context, int64_t step, Real sign, Error *error) {
    const Field &in = context.fields[step % 2];
    const bool is_plain = context.variant == COSMO_PLAIN;
    const Diffusion job = {in,
                           static_cast<const Real *>(context.fields[DIFFUSION_COEFFICIENT].values),
                           static_cast<Real *>(context.fields[1 - step % 2].values),
                           sign,
                           static_cast<uint32_t>(divide_up(in.nx, is_plain ? BLOCK_SIZE : 2 * BLOCK_SIZE)),
                           static_cast<uint32_t>(divide_up(in.ny, is_plain ? 1 : ROWS_PER_THREAD))};
    const auto kernel = is_plain         ? diffuse_cell_by_cell
                        : in.nx % 2 == 0 ? diffuse_in_strips<true>
                                         : diffuse_in_strips<false>;
    return launch(kernel, in.nz * job.strips * job.blocks_along_x * BLOCK_SIZE, BLOCK_SIZE,
                  static_cast<cudaStream_t>(context.stream), error, job);
}

// Columns so tall that few warps would fit in shared memory do better without it.
bool enqueue_advection(const StepContext &context, Error *error) {
    constexpr int LEAST_WARPS = 4;
    const Field &grid = context.fields[ADVECTION_RESULT];
    auto *stream = static_cast<cudaStream_t>(context.stream);
    Advection job = {};
    for (int k = 0; k < COSMO_FIELD_COUNT; k++) job.fields[k] = context.fields[k];
    const int64_t shared_bytes = 2 * grid.nz * WARP_SIZE * int64_t{sizeof(Real)};
    int device = 0, block_limit = 0, multiprocessor_limit = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&block_limit, cudaDevAttrMaxSharedMemoryPerBlock, device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&multiprocessor_limit, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device),
                 error)) {
        return false;
    }
    if (context.variant == COSMO_PLAIN || shared_bytes > block_limit ||
        LEAST_WARPS * shared_bytes > multiprocessor_limit) {
        const auto blocks_along_x = static_cast<uint32_t>(divide_up(grid.nx, BLOCK_SIZE));
        return launch(advect_in_device_memory, grid.ny * blocks_along_x * BLOCK_SIZE, BLOCK_SIZE, stream, error, job,
                      blocks_along_x);
    }
    const auto blocks_along_x = static_cast<uint32_t>(divide_up(grid.nx, WARP_SIZE));
    return launch_sharing(advect_in_shared_memory, grid.ny * blocks_along_x, WARP_SIZE, static_cast<int>(shared_bytes),
                          stream, error, job, blocks_along_x);
}

bool take_step(const StepContext *context, int64_t step, int /*pass*/, Error *error) {
    const auto *constants = static_cast<const CosmoConstants *>(context->constants);
    return constants->operation == COSMO_DIFFUSION
               ? enqueue_diffusion(*context, step, static_cast<Real>(constants->sign), error)
               : enqueue_advection(*context, error);
}

} // namespace

extern "C" const GridKernels PRECISION_NAME(cosmo_gpu) = {take_step, nullptr, derive,  reduce, REDUCED_COUNT,
                                                          nullptr,   nullptr, nullptr, nullptr};
