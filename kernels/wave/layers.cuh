// The terms of the absorbing layers, in one pass for each axis.
//
// A block has some lines that cross one layer. A thread has a pack of nodes at one depth: side by side in a row, or in
// successive rows if the lines are along x. The slope's new memory reaches the neighbours through shared memory.
#pragma once

#include "kernels/wave/interior.cuh"

namespace {

constexpr int MAX_LAYER_THREADS = 512, MAX_PACKS_ABREAST = 8;
static_assert(THICKEST_LAYER + REACH <= MAX_LAYER_THREADS);

struct Crossing {
    int thickness;      // of each layer
    int abreast;        // packs in a block
    uint32_t sides;     // 1 under a free surface, or in a subdomain that has only one of the layers
    uint32_t abreast_x; // blocks along a row, if the lines cross the rows
};

// Where a thread's nodes are in a field.
template <bool IS_ALONG_X> struct Nodes {
    int64_t first, pitch;
    int count; // along x, the rows that exist

    __device__ __forceinline__ Pack load(const Real *field, bool is_needed) const {
        Pack pack = load_pack(field + first, !IS_ALONG_X && is_needed && count > 0);
        if constexpr (IS_ALONG_X) {
            UNROLLED for (int k = 0; k < PACK; k++) pack.of[k] = is_needed && k < count ? field[first + k * pitch] : 0;
        }
        return pack;
    }
    __device__ __forceinline__ void store(Real *field, const Pack &pack) const {
        if constexpr (IS_ALONG_X) {
            UNROLLED for (int k = 0; k < PACK; k++) {
                if (k < count) field[first + k * pitch] = pack.of[k];
            }
        } else if (count > 0) {
            *reinterpret_cast<Pack *>(field + first) = pack;
        }
    }
};

// `group` counts blocks across the lines, and `index` is along them.
template <bool IS_ALONG_X>
__device__ __forceinline__ Nodes<IS_ALONG_X> nodes_in(const Field &field, int axis, const Crossing &crossing,
                                                      uint32_t group, int pack, int64_t index) {
    if constexpr (IS_ALONG_X) {
        const int64_t row = (int64_t{group} * crossing.abreast + pack) * PACK;
        return {row * field.pitch + index, field.pitch,
                static_cast<int>(min(int64_t{PACK}, field.ny * field.nz - row))};
    }
    const int64_t x = (int64_t{group % crossing.abreast_x} * crossing.abreast + pack) * PACK,
                  other = group / crossing.abreast_x;
    return {(axis == AXIS_Y ? other * field.ny + index : index * field.ny + other) * field.pitch + x, 0, x < field.nx};
}

// Beyond a layer, the pressure is zero outside the grid, and is needed by no node that damps on the model's side.
__device__ __forceinline__ void read_lines(const Pack *own, int stride, int depth, int thickness,
                                           Real (&lines)[PACK][SPAN]) {
    UNROLLED for (int k = -REACH; k <= REACH; k++) {
        const Pack pack = depth + k >= 0 && depth + k < thickness ? own[int64_t{k} * stride] : Pack{};
        UNROLLED for (int i = 0; i < PACK; i++) lines[i][k + REACH] = pack.of[i];
    }
}

// The PML memory variables of a node without damping stay zero, so they are neither read nor written.
template <bool IS_ALONG_X>
__global__ void __launch_bounds__(MAX_LAYER_THREADS, 1)
    absorb(const __grid_constant__ View view, const __grid_constant__ Layers layers,
           const __grid_constant__ Crossing crossing) {
    __shared__ Pack pressures[MAX_LAYER_THREADS], slopes[MAX_LAYER_THREADS];
    const int depth = static_cast<int>(IS_ALONG_X ? threadIdx.x : threadIdx.y),
              pack = static_cast<int>(IS_ALONG_X ? threadIdx.y : threadIdx.x),
              own = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x),
              stride = IS_ALONG_X ? 1 : crossing.abreast;
    const uint32_t group = blockIdx.x / crossing.sides;
    const int64_t index = int64_t{blockIdx.x % crossing.sides} * crossing.thickness + depth;
    const auto in_layers = nodes_in<IS_ALONG_X>(layers.shape, layers.axis, crossing, group, pack, index),
               in_grid =
                   nodes_in<IS_ALONG_X>(view.grid, layers.axis, crossing, group, pack, index_in_grid(&layers, index));
    Real *const slope_memory = static_cast<Real *>(layers.shape.values);
    const Real decay = layers.decay[index], gain = layers.gain[index];
    const Pack pressure = in_grid.load(view.now, true), speed = in_grid.load(view.speed, true);
    Pack next = in_grid.load(view.next, true), slope = in_layers.load(slope_memory, gain != 0),
         memory = in_layers.load(layers.curvature_memory, gain != 0), curvature;
    pressures[own] = pressure;
    __syncthreads();

    Real lines[PACK][SPAN];
    read_lines(pressures + own, stride, depth, crossing.thickness, lines);
    UNROLLED for (int i = 0; i < PACK; i++) {
        slope.of[i] = next_slope_memory(slope.of[i], decay, gain, lines[i] + REACH);
        curvature.of[i] = curvature_of(lines[i] + REACH);
    }
    slopes[own] = slope;
    if (gain != 0) in_layers.store(slope_memory, slope);
    __syncthreads();

    read_lines(slopes + own, stride, depth, crossing.thickness, lines);
    UNROLLED for (int i = 0; i < PACK; i++) {
        next.of[i] += courant_squared(&view, speed.of[i]) * view.stretch[layers.axis] *
                      layer_curvature(&memory.of[i], decay, gain, curvature.of[i], lines[i] + REACH);
    }
    if (gain != 0) in_layers.store(layers.curvature_memory, memory);
    in_grid.store(view.next, next);
}

bool enqueue_layers(const StepContext *context, const View &view, Error *error) {
    const auto *constants = static_cast<const WaveConstants *>(context->constants);
    auto *stream = static_cast<cudaStream_t>(context->stream);
    const Field &grid = view.grid;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const Layers layers = layers_of(context, axis);
        if (!layers.shape.values) continue;
        const auto thickness = static_cast<int>(constants->high_layer[axis]);
        int abreast = MAX_PACKS_ABREAST;
        while (abreast * thickness > MAX_LAYER_THREADS) abreast /= 2;
        const int64_t lines = int64_t{abreast} * PACK, abreast_x = divide_up(grid.nx, lines);
        const Crossing crossing = {thickness, abreast, layers.low > 0 && layers.high > 0 ? 2U : 1U,
                                   static_cast<uint32_t>(abreast_x)};
        const int64_t groups =
            axis == AXIS_X ? divide_up(grid.ny * grid.nz, lines) : abreast_x * (axis == AXIS_Y ? grid.nz : grid.ny);
        if (!launch_blocks(axis == AXIS_X ? absorb<true> : absorb<false>, groups * crossing.sides,
                           axis == AXIS_X ? dim3(thickness, abreast) : dim3(abreast, thickness), stream, error, view,
                           layers, crossing))
            return false;
    }
    return true;
}

} // namespace
