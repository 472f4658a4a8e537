// This is compiled with --fmad=false. A step may be taken alone or in a pair, and must give the same bits either way.
#include "kernels/shallow_water/quantities.h"

#include "kernels/grid/quantities_gpu.cuh"
#include "kernels/grid/tiles.cuh"
#include "kernels/shallow_water/bores.h"
#include "kernels/shallow_water/paired_steps.cuh"

namespace {

constexpr int TILE_WIDTH = 64, TILE_HEIGHT = 4, POLAR_THREADS = 512;

template <bool HAS_GROUND>
__device__ __forceinline__ void leap_cell(const View &view, int64_t x, int64_t y, Around columns) {
    const Around rows = indices_around(y, view.grid.ny, view.has_walls[AXIS_Y], view.grid.pitch);
    const int64_t cell = rows.centres[1] + x;
    Real old[WATER_VARIABLES];
    for (int k = 0; k < WATER_VARIABLES; k++) old[k] = __ldcs(view.old[k] + cell);
    const Window window = load_window(&view, HAS_GROUND, rows, columns);
    const Tendency tendency = tendency_of(&view, &window, view.metrics + y, Pole{}, x, y);
    const Real now[WATER_VARIABLES] = {window.u[1][1], window.v[1][1], window.p[1][1]};
    for (int k = 0; k < WATER_VARIABLES; k++) {
        const Leap result = leap(&view, now[k], old[k], tendency.of[k]);
        view.next[k][cell] = result.next;
        view.old[k][cell] = result.old;
    }
}

// One thread for each cell between the polar rows. The neighbours' values come from L1, and their shared
// arithmetic is cheap to repeat beside the twelve values that must cross the memory bus. Away from a row's ends,
// the three columns share their address registers.
template <bool HAS_GROUND>
__global__ void __launch_bounds__(TILE_WIDTH *TILE_HEIGHT, 4)
    leap_cells(const __grid_constant__ View view, uint32_t blocks_along_x) {
    const Tile tile = this_tile(blocks_along_x);
    const int64_t x = tile.x, y = view.nonpolar.first + int64_t{tile.rest} * TILE_HEIGHT + threadIdx.y;
    const bool is_at_end = __any_sync(WHOLE_WARP, x == 0 || x >= view.grid.nx - 1);
    if (x >= view.grid.nx || y >= view.nonpolar.end) return;
    if (is_at_end) {
        leap_cell<HAS_GROUND>(view, x, y, indices_around(x, view.grid.nx, view.has_walls[AXIS_X], 1));
    } else {
        leap_cell<HAS_GROUND>(view, x, y, {{x - 1, x, x + 1}, {x - 1, x, x + 1}});
    }
}

__device__ Pole find_pole(const View &view, int64_t y) {
    using BlockReduce = cub::BlockReduce<RowSums, POLAR_THREADS>;
    __shared__ BlockReduce::TempStorage storage;
    __shared__ Pole pole;
    const auto add = [](const RowSums &a, const RowSums &b) { return RowSums{a.u + b.u, a.p + b.p}; };
    const RowSums sums = BlockReduce(storage).Reduce(sum_row(&view, y, threadIdx.x, POLAR_THREADS), add);
    if (threadIdx.x == 0) pole = pole_of(&view, pole_side(&view, y), sums);
    __syncthreads();
    return pole;
}

// A block takes a whole polar row, because the filter needs all of its tendencies first.
__global__ void __launch_bounds__(POLAR_THREADS) leap_polar_rows(const __grid_constant__ View view) {
    const int64_t y = polar_row(&view, blockIdx.x);
    const auto nx = static_cast<int>(view.grid.nx);
    const Pole pole = pole_side(&view, y) ? find_pole(view, y) : Pole{};
    Real *const row = static_cast<Real *>(view.polar_tendencies.values) + blockIdx.x * view.grid.pitch;
    const int64_t variable_stride = view.polar_tendencies.ny * view.grid.pitch;
    for (int x = static_cast<int>(threadIdx.x); x < nx; x += POLAR_THREADS) {
        const Window window =
            load_window(&view, view.ground != nullptr, indices_around(y, view.grid.ny, true, view.grid.pitch),
                        indices_around(x, nx, false, 1));
        const Tendency tendency = tendency_of(&view, &window, view.metrics + y, pole, x, y);
        for (int k = 0; k < WATER_VARIABLES; k++) row[k * variable_stride + x] = tendency.of[k];
    }
    __syncthreads();
    for (int k = 0; k < WATER_VARIABLES; k++) {
        const Real *const raw = row + k * variable_stride, width = filter_width(view.metrics + y, k);
        const int reach = filter_reach(width);
        for (int x = static_cast<int>(threadIdx.x); x < nx; x += POLAR_THREADS) {
            Real sum = 0;
#pragma unroll 4
            for (int offset = reach; offset > 0; offset--)
                sum = MULTIPLY_ADD(
                    width - static_cast<Real>(offset),
                    raw[x - offset + (x < offset ? nx : 0)] + raw[x + offset - (x + offset < nx ? 0 : nx)], sum);
            const int64_t cell = y * view.grid.pitch + x;
            const Leap result =
                leap(&view, view.now[k][cell], view.old[k][cell], (sum + width * raw[x]) / filter_sum(width, reach));
            view.next[k][cell] = result.next;
            view.old[k][cell] = result.old;
        }
    }
}

// These two have a thread for each cell, in the tiles of leap_cells.
__global__ void __launch_bounds__(TILE_WIDTH *TILE_HEIGHT)
    find_bore_terms(const __grid_constant__ View view, uint32_t blocks_along_x) {
    const Tile tile = this_tile(blocks_along_x);
    const int64_t x = tile.x, y = int64_t{tile.rest} * TILE_HEIGHT + threadIdx.y, face = y * view.grid.pitch + x;
    if (x >= view.grid.nx || y >= view.grid.ny) return;
    view.next[WATER_U][face] = old_with_bore_terms(&view, AXIS_X, view.metrics->inverse_dx, face,
                                                   faces_around(x, view.grid.nx, view.has_walls[AXIS_X], 1));
    view.next[WATER_V][face] = old_with_bore_terms(
        &view, AXIS_Y, view.inverse_dy, face, faces_around(y, view.grid.ny, view.has_walls[AXIS_Y], view.grid.pitch));
}

__global__ void __launch_bounds__(TILE_WIDTH *TILE_HEIGHT)
    keep_bore_terms(const __grid_constant__ View view, uint32_t blocks_along_x) {
    const Tile tile = this_tile(blocks_along_x);
    const int64_t x = tile.x, y = int64_t{tile.rest} * TILE_HEIGHT + threadIdx.y, face = y * view.grid.pitch + x;
    if (x >= view.grid.nx || y >= view.grid.ny) return;
    view.old[WATER_U][face] = view.next[WATER_U][face];
    view.old[WATER_V][face] = view.next[WATER_V][face];
}

bool run_pass(const StepContext *context, int64_t step, int pass, Error *error) {
    const View view = view_of(context, step);
    auto *stream = static_cast<cudaStream_t>(context->stream);
    const auto blocks_along_x = static_cast<uint32_t>(divide_up(view.grid.nx, TILE_WIDTH));
    const int64_t bands = divide_up(view.nonpolar.end - view.nonpolar.first, TILE_HEIGHT);
    const auto launch_tiles = [&](void (*kernel)(View, uint32_t)) {
        return launch_blocks(kernel, bands * blocks_along_x, dim3(TILE_WIDTH, TILE_HEIGHT), stream, error, view,
                             blocks_along_x);
    };
    if (static_cast<const WaterConstants *>(context->constants)->captures_bores && pass == WATER_BORE_PASS)
        return launch_tiles(find_bore_terms) && launch_tiles(keep_bore_terms);
    const int64_t polar_rows = view.polar_tendencies.ny;
    return (polar_rows == 0 ||
            launch(leap_polar_rows, polar_rows * POLAR_THREADS, POLAR_THREADS, stream, error, view)) &&
           (bands == 0 || launch_tiles(view.ground ? leap_cells<true> : leap_cells<false>));
}

} // namespace

extern "C" const GridKernels PRECISION_NAME(shallow_water_gpu) = {
    run_pass, nullptr, derive, reduce, REDUCED_COUNT, plan_blocking, take_blocked_steps, nullptr, nullptr};
