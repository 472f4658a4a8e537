// Two steps on a plane in one pass over the grid, which halves what crosses the memory bus.
//
// A block takes the first step on a patch, into shared memory, and the second on all of it but the rim. Patches
// overlap, so nothing can be updated in place: of four blocked steps, the first two go from the state to the spare
// field and the other parity's fields, and the second two go back.
#pragma once

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/shallow_water/scheme.h"

namespace {

constexpr int PATCH_WIDTH = 64, PATCH_THREADS_DOWN = 4, ROWS_EACH = 4, PATCH_BLOCKS = 3;
constexpr int PATCH_HEIGHT = PATCH_THREADS_DOWN * ROWS_EACH, INNER_HEIGHT = PATCH_HEIGHT - 2;
constexpr int SIDE_RIM = 16 / sizeof(Real), INNER_WIDTH = PATCH_WIDTH - 2 * SIDE_RIM; // whole memory transactions
constexpr int64_t LONGEST_PAIRED_SIDE = 1 << 30;

struct Outcome {
    Real *now[WATER_VARIABLES], *old[WATER_VARIABLES];
};

// After the first step. With `old` here and the loops over rows rolled, a thread spills no registers.
struct Patch {
    Real now[WATER_VARIABLES][PATCH_HEIGHT][PATCH_WIDTH], old[WATER_VARIABLES][PATCH_HEIGHT][PATCH_WIDTH];
};

// Patches wrap round the grid even where it has walls. The only wrapped value that is then used is the wall's zero
// velocity.
__device__ __forceinline__ int wrapped(int index, int length) {
    return static_cast<unsigned>(index) < static_cast<unsigned>(length) ? index : (index % length + length) % length;
}

__device__ __forceinline__ Around around_in_patch(int place, int index, int length, bool has_walls, int stride) {
    const int64_t own = int64_t{place} * stride;
    return {{has_walls && index == 0 ? own : own - stride, own, has_walls && index == length - 1 ? own : own + stride},
            {own - stride, own, own + stride}};
}

template <bool HAS_GROUND, bool IS_INSIDE>
__device__ __forceinline__ void leap_patch(const View &view, const Outcome &outcome, int left, int bottom,
                                           Patch &patch) {
    const auto nx = static_cast<int>(view.grid.nx), ny = static_cast<int>(view.grid.ny),
               column = static_cast<int>(threadIdx.x);
    const int64_t pitch = view.grid.pitch;
    const auto around = [&](int64_t index, int length, int axis, int64_t stride) {
        const int64_t own = index * stride;
        return IS_INSIDE ? Around{{own - stride, own, own + stride}, {own - stride, own, own + stride}}
                         : indices_around(index, length, view.has_walls[axis], stride);
    };
    const int x = IS_INSIDE ? left + column : wrapped(left + column, nx);
#pragma unroll 1
    for (int j = 0; j < ROWS_EACH; j++) {
        const int row = static_cast<int>(threadIdx.y) * ROWS_EACH + j,
                  y = IS_INSIDE ? bottom + row : wrapped(bottom + row, ny);
        Real old[WATER_VARIABLES];
        for (int k = 0; k < WATER_VARIABLES; k++) old[k] = view.old[k][y * pitch + x];
        const Window window = load_window(&view, HAS_GROUND, around(y, ny, AXIS_Y, pitch), around(x, nx, AXIS_X, 1));
        const Tendency tendency =
            tendency_of(&view, &window, view.metrics + y, Pole{}, IS_INSIDE ? 1 : x, IS_INSIDE ? 1 : y);
        const Real now[WATER_VARIABLES] = {window.u[1][1], window.v[1][1], window.p[1][1]};
        for (int k = 0; k < WATER_VARIABLES; k++) {
            const Leap result = leap(&view, now[k], old[k], tendency.of[k]);
            patch.now[k][row][column] = result.next, patch.old[k][row][column] = result.old;
        }
    }
    __syncthreads();
    if (column < SIDE_RIM || column >= PATCH_WIDTH - SIDE_RIM || left + column >= nx) return;
    View shared = view;
    for (int k = 0; k < WATER_VARIABLES; k++) shared.now[k] = patch.now[k][0];
#pragma unroll 1
    for (int j = 0; j < ROWS_EACH; j++) {
        const int row = static_cast<int>(threadIdx.y) * ROWS_EACH + j, y = bottom + row;
        if (row == 0 || row == PATCH_HEIGHT - 1 || y >= ny) continue;
        Window window =
            load_window(&shared, false, around_in_patch(row, y, ny, !IS_INSIDE && view.has_walls[AXIS_Y], PATCH_WIDTH),
                        around_in_patch(column, x, nx, !IS_INSIDE && view.has_walls[AXIS_X], 1));
        const Window beneath = load_window(&view, HAS_GROUND, around(y, ny, AXIS_Y, pitch), around(x, nx, AXIS_X, 1));
        FOR_EACH_IN_WINDOW(down, along) window.ground[down][along] = beneath.ground[down][along];
        const Tendency tendency =
            tendency_of(&view, &window, view.metrics + y, Pole{}, IS_INSIDE ? 1 : x, IS_INSIDE ? 1 : y);
        const Real now[WATER_VARIABLES] = {window.u[1][1], window.v[1][1], window.p[1][1]};
        for (int k = 0; k < WATER_VARIABLES; k++) {
            const Leap result = leap(&view, now[k], patch.old[k][row][column], tendency.of[k]);
            outcome.now[k][y * pitch + x] = result.next, outcome.old[k][y * pitch + x] = result.old;
        }
    }
}

// Out of line, so that its indices cost the other patches no registers.
template <bool HAS_GROUND>
__device__ __noinline__ void leap_edge_patch(const View &view, const Outcome &outcome, int left, int bottom,
                                             Patch &patch) {
    leap_patch<HAS_GROUND, false>(view, outcome, left, bottom, patch);
}

template <bool HAS_GROUND>
__global__ void __launch_bounds__(PATCH_WIDTH *PATCH_THREADS_DOWN, PATCH_BLOCKS)
    leap_twice(const __grid_constant__ View view, const __grid_constant__ Outcome outcome, uint32_t patches_along_x) {
    __shared__ Patch patch;
    const int left = static_cast<int>(blockIdx.x % patches_along_x) * INNER_WIDTH - SIDE_RIM,
              bottom = static_cast<int>(blockIdx.x / patches_along_x) * INNER_HEIGHT - 1;
    if (left > 0 && bottom > 0 && left + PATCH_WIDTH < view.grid.nx && bottom + PATCH_HEIGHT < view.grid.ny) {
        leap_patch<HAS_GROUND, true>(view, outcome, left, bottom, patch);
    } else {
        leap_edge_patch<HAS_GROUND>(view, outcome, left, bottom, patch);
    }
}

// A card that is slow in double is bound by arithmetic, of which the patches' rims would add a tenth.
bool plan_blocking(const StepContext *context, Blocking *blocking, Error *error) {
    const Field &grid = context->fields[0];
    int device = 0, double_cost = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&double_cost, cudaDevAttrSingleToDoublePrecisionPerfRatio, device), error))
        return false;
    const auto *constants = static_cast<const WaterConstants *>(context->constants);
    if (can_block_steps(constants) && max_int64(grid.nx, grid.ny) <= LONGEST_PAIRED_SIDE &&
        (sizeof(Real) == sizeof(float) || double_cost <= 4))
        *blocking = {2, field_shaped(grid.nx, grid.ny, WATER_VARIABLES, grid.element_bytes)};
    return true;
}

bool take_blocked_steps(const StepContext *context, int64_t step, Error *error) {
    const View start = view_of(context, step), after_one = view_of(context, step + 1);
    View halfway = start;
    Outcome there, back;
    for (int k = 0; k < WATER_VARIABLES; k++) {
        halfway.now[k] = there.now[k] = start.next[k];
        halfway.old[k] = there.old[k] =
            static_cast<Real *>(context->blocking.spare.values) + k * start.grid.ny * start.grid.pitch;
        back.now[k] = after_one.next[k], back.old[k] = start.old[k];
    }
    const auto patches_along_x = static_cast<uint32_t>(divide_up(start.grid.nx, INNER_WIDTH));
    const auto pass = [&](const View &view, const Outcome &outcome) {
        return launch_blocks(view.ground ? leap_twice<true> : leap_twice<false>,
                             divide_up(view.grid.ny, INNER_HEIGHT) * patches_along_x,
                             dim3(PATCH_WIDTH, PATCH_THREADS_DOWN), static_cast<cudaStream_t>(context->stream), error,
                             view, outcome, patches_along_x);
    };
    return pass(start, there) && pass(halfway, back);
}

} // namespace
