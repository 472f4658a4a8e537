// The wave equation without its layers, over the whole grid.
#pragma once

#include "kernels/grid/tiles.cuh"
#include "kernels/wave/packs.cuh"
#include "kernels/wave/stencil.h"

constexpr int MARCH_WIDTH = 32, MARCH_HEIGHT = 4, LONGEST_MARCH = 192, LEVELS_PREFETCHED = 3, PLAIN_THREADS = 128;

// For values that are used once, and should not push the pressure out of the caches.
static __device__ __forceinline__ Pack load_pack_once(const Real *from, bool exists) {
    Pack pack = {};
    if (exists) *reinterpret_cast<float4 *>(&pack) = __ldcs(reinterpret_cast<const float4 *>(from));
    return pack;
}

// As __stcs does, which clang's CUDA headers lack.
static __device__ __forceinline__ void store_pack_once(Real *to, const Pack &pack) {
    const float4 bits = *reinterpret_cast<const float4 *>(&pack);
    asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(bits.x), "f"(bits.y), "f"(bits.z),
                 "f"(bits.w));
}

struct March {
    uint32_t blocks_along_x, blocks_along_y;
    int levels; // that a thread updates
};

// A thread has ROWS packs, and marches along z. When a level arrives, its own x and y terms are summed at once, while
// the neighbouring threads' loads of it are in L1. It then completes the Laplacian of the level REACH before it, and
// adds to those between. So each level crosses the memory bus once, with no shared memory or barrier.
template <int ROWS, bool IS_3D> struct Column {
    Pack earlier[REACH][ROWS]; // the pressures of the last levels, nearest first
    Pack partial[REACH][ROWS]; // their Laplacians so far

    // `at` is the thread's first node in the new level.
    __device__ __forceinline__ void sum_in_level(const View &view, const Real *at, int x, int y,
                                                 const Pack (&own)[ROWS], Pack (&sums)[ROWS]) const {
        constexpr int BESIDE = REACH / PACK;
        const auto pitch = static_cast<int>(view.grid.pitch), ny = static_cast<int>(view.grid.ny);
        Pack along_y[ROWS + 2 * REACH];
        UNROLLED for (int j = -REACH; IS_3D && j < ROWS + REACH; j++) along_y[j + REACH] =
            j >= 0 && j < ROWS ? own[j] : load_pack(at + int64_t{j} * pitch, y + j >= 0 && y + j < ny);
        UNROLLED for (int j = 0; j < ROWS; j++) {
            Real along_x[PACK + 2 * REACH];
            UNROLLED for (int k = -BESIDE; k <= BESIDE; k++) {
                const Pack pack = k == 0 ? own[j]
                                         : load_pack(at + int64_t{j} * pitch + int64_t{k} * PACK,
                                                     y + j < ny && x + k * PACK >= 0 && x + k * PACK < pitch);
                UNROLLED for (int i = 0; i < PACK; i++) along_x[REACH + k * PACK + i] = pack.of[i];
            }
            UNROLLED for (int i = 0; i < PACK; i++) {
                sums[j].of[i] = view.stretch[AXIS_X] * curvature_of(along_x + REACH + i);
                Real line[SPAN];
                UNROLLED for (int k = 0; IS_3D && k < SPAN; k++) line[k] = along_y[j + k].of[i];
                if (IS_3D) sums[j].of[i] += view.stretch[AXIS_Y] * curvature_of(line + REACH);
            }
        }
    }

    // `sums` comes with the new level's x and y terms, and `own` with its pressures. They leave with the whole
    // Laplacians and the pressures of the level that is complete.
    __device__ __forceinline__ void take_level(Real stretch, Pack (&own)[ROWS], Pack (&sums)[ROWS]) {
        UNROLLED for (int j = 0; j < ROWS; j++) {
            UNROLLED for (int i = 0; i < PACK; i++) {
                Real pressure = own[j].of[i], sum = sums[j].of[i] + stretch * curvature_weight(0) * pressure;
                UNROLLED for (int k = 0; k < REACH; k++) {
                    sum += stretch * curvature_weight(k + 1) * earlier[k][j].of[i];
                    partial[k][j].of[i] += stretch * curvature_weight(k + 1) * pressure;
                }
                own[j].of[i] = earlier[REACH - 1][j].of[i], sums[j].of[i] = partial[REACH - 1][j].of[i];
                UNROLLED for (int k = REACH - 1; k > 0; k--) earlier[k][j].of[i] = earlier[k - 1][j].of[i],
                                                             partial[k][j].of[i] = partial[k - 1][j].of[i];
                earlier[0][j].of[i] = pressure, partial[0][j].of[i] = sum;
            }
        }
    }
};

template <int ROWS, bool IS_3D>
static __global__ void __launch_bounds__(MARCH_WIDTH *MARCH_HEIGHT, 3)
    march_along_z(const __grid_constant__ View view, const March march) {
    const Tile tile = this_tile(march.blocks_along_x);
    const int y = static_cast<int>(tile.rest % march.blocks_along_y * blockDim.y + threadIdx.y) * ROWS;
    const auto ny = static_cast<int>(view.grid.ny), nz = static_cast<int>(view.grid.nz);
    if (tile.x * PACK >= view.grid.nx || y >= ny) return;
    const int x = static_cast<int>(tile.x) * PACK;
    const int first = view.has_free_surface + static_cast<int>(tile.rest / march.blocks_along_y) * march.levels,
              end = min(first + march.levels, nz);
    const int64_t pitch = view.grid.pitch, level = view.grid.ny * pitch, start = y * pitch + x;

    Column<ROWS, IS_3D> column = {};
    UNROLLED for (int k = 0; k < REACH; k++) {
        const int z = first - 1 - k;
        UNROLLED for (int j = 0; j < ROWS; j++) {
            column.earlier[k][j] = load_pack(view.now + abs(z) * level + start + j * pitch,
                                             y + j < ny && (z >= 0 || (view.has_free_surface && -z < nz)));
            UNROLLED for (int i = 0; i < PACK; i++) column.earlier[k][j].of[i] *= z < 0 ? -1 : 1;
        }
    }
    int64_t cell = first * level + start;
    for (int z = first; z < end + REACH; z++, cell += level) {
        const bool completes = z >= first + REACH;
        const int64_t done = cell - REACH * level;
        Pack own[ROWS], sums[ROWS] = {}, older[ROWS], speed[ROWS];
        UNROLLED for (int j = 0; j < ROWS; j++) {
            own[j] = load_pack(view.now + cell + j * pitch, z < nz && y + j < ny);
            older[j] = load_pack_once(view.next + done + j * pitch, completes && y + j < ny);
            speed[j] = load_pack_once(view.speed + done + j * pitch, completes && y + j < ny);
            if (z + LEVELS_PREFETCHED < end && y + j < ny)
                asm volatile("prefetch.global.L2 [%0];" ::"l"(view.now + cell + j * pitch + LEVELS_PREFETCHED * level));
        }
        if (z < end) column.sum_in_level(view, view.now + cell, x, y, own, sums);
        column.take_level(view.stretch[AXIS_Z], own, sums);
        UNROLLED for (int j = 0; j < ROWS; j++) {
            Pack next;
            UNROLLED for (int i = 0; i < PACK; i++) next.of[i] =
                next_pressure(&view, own[j].of[i], older[j].of[i], speed[j].of[i], sums[j].of[i]);
            if (completes && y + j < ny) store_pack_once(view.next + done + j * pitch, next);
        }
    }
}

// The values around `at`, which is at `index` on an axis of `length`, with zeros beyond its ends.
static __device__ __forceinline__ void load_line(const Real *at, int64_t stride, int64_t index, int64_t length,
                                                 Real line[SPAN]) {
    UNROLLED for (int k = -REACH; k <= REACH; k++) line[k + REACH] =
        index + k >= 0 && index + k < length ? at[k * stride] : 0;
}

static __global__ void __launch_bounds__(PLAIN_THREADS)
    node_by_node(const __grid_constant__ View view, uint32_t blocks_along_x) {
    const Tile tile = this_tile(blocks_along_x);
    const Field &grid = view.grid;
    const int64_t y = tile.rest % static_cast<uint32_t>(grid.ny), z = tile.rest / static_cast<uint32_t>(grid.ny);
    const int64_t cell = tile.rest * grid.pitch + tile.x, level = grid.ny * grid.pitch;
    if (tile.x >= grid.nx || (view.has_free_surface && z == 0)) return;
    Real line[SPAN];
    load_line(view.now + cell, 1, tile.x, grid.nx, line);
    Real laplacian = view.stretch[AXIS_X] * curvature_of(line + REACH);
    load_line(view.now + cell, grid.pitch, y, grid.ny, line);
    laplacian += view.stretch[AXIS_Y] * curvature_of(line + REACH);
    load_line(view.now + cell, level, z, grid.nz, line);
    UNROLLED for (int k = 1; k <= REACH; k++) {
        if (view.has_free_surface && z < k && k - z < grid.nz) line[REACH - k] = -view.now[cell + (k - 2 * z) * level];
    }
    laplacian += view.stretch[AXIS_Z] * curvature_of(line + REACH);
    view.next[cell] = next_pressure(&view, line[REACH], view.next[cell], view.speed[cell], laplacian);
}

static bool enqueue_interior(const View &view, bool is_plain, cudaStream_t stream, Error *error) {
    constexpr int ROWS = 2, WANTED_THREADS = 200000;
    const Field &grid = view.grid;
    if (is_plain) {
        const auto blocks_along_x = static_cast<uint32_t>(divide_up(grid.nx, PLAIN_THREADS));
        return launch_blocks(node_by_node, grid.nz * grid.ny * blocks_along_x, PLAIN_THREADS, stream, error, view,
                             blocks_along_x);
    }
    const dim3 block = view.is_3d ? dim3(MARCH_WIDTH, MARCH_HEIGHT) : dim3(MARCH_WIDTH * MARCH_HEIGHT);
    const int64_t packs = divide_up(grid.nx, PACK), strips = divide_up(grid.ny, ROWS);
    // A longer march repeats fewer loads, and a shorter one gives a small grid more threads.
    const March march = {
        static_cast<uint32_t>(divide_up(packs, block.x)), static_cast<uint32_t>(divide_up(strips, block.y)),
        static_cast<int>(max_int64(2, min_int64(LONGEST_MARCH, packs * strips * grid.nz / WANTED_THREADS)))};
    const int64_t blocks = divide_up(grid.nz, march.levels) * march.blocks_along_y * march.blocks_along_x;
    return launch_blocks(view.is_3d ? march_along_z<ROWS, true> : march_along_z<1, false>, blocks, block, stream, error,
                         view, march);
}
