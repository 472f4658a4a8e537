// A step updates the layers' memory of the slope, steps every node as if there were no layers, adds the layers' terms
// one axis after another, and then serves the sources and receivers.
#include "kernels/wave/interior.cuh"
#include "kernels/wave/points.h"

#include "kernels/grid/quantities_gpu.cuh"

namespace {

constexpr int LAYER_THREADS = 256, POINT_THREADS = 128;

struct LayerNode {
    int64_t index, length;   // along the axis, in the layers
    int64_t own, own_stride; // in the layers' fields
    int64_t cell, stride;    // in the grid's
};

// False if this thread has none.
__device__ __forceinline__ bool find_layer_node(const View &view, const Layers &layers, LayerNode &node) {
    const Field &shape = layers.shape, &grid = view.grid;
    const int64_t row = thread_index() / shape.nx, x = thread_index() - row * shape.nx, z = row / shape.ny,
                  y = row - z * shape.ny;
    const int64_t own = row * shape.pitch + x, cell = (z * grid.ny + y) * grid.pitch + x;
    node = layers.axis == AXIS_X   ? LayerNode{x, shape.nx, own, 1, cell, 1}
           : layers.axis == AXIS_Y ? LayerNode{y, shape.ny, own, shape.pitch, cell, grid.pitch}
                                   : LayerNode{z, shape.nz, own, shape.ny * shape.pitch, cell, grid.ny * grid.pitch};
    node.cell += (index_in_grid(&layers, node.index) - node.index) * node.stride;
    return z < shape.nz;
}

// Only a node that damps needs the pressure, and all of its neighbours are in its own layer.
__global__ void __launch_bounds__(LAYER_THREADS)
    remember_slopes(const __grid_constant__ View view, const __grid_constant__ Layers layers) {
    LayerNode node;
    if (!find_layer_node(view, layers, node) || layers.gain[node.index] == 0) return;
    Real pressures[SPAN], *memory = static_cast<Real *>(layers.shape.values) + node.own;
    load_line(view.now + node.cell, node.stride, node.index, node.length, pressures);
    *memory = next_slope_memory(*memory, layers.decay[node.index], layers.gain[node.index], pressures + REACH);
}

__global__ void __launch_bounds__(LAYER_THREADS)
    add_layer_terms(const __grid_constant__ View view, const __grid_constant__ Layers layers) {
    LayerNode node;
    if (!find_layer_node(view, layers, node)) return;
    const Real gain = layers.gain[node.index], speed = view.speed[node.cell], next = view.next[node.cell];
    Real pressures[SPAN] = {}, slopes[SPAN], memory = layers.curvature_memory[node.own];
    if (gain != 0) load_line(view.now + node.cell, node.stride, node.index, node.length, pressures);
    load_line(static_cast<const Real *>(layers.shape.values) + node.own, node.own_stride, node.index, node.length,
              slopes);
    const Real curvature = layer_curvature(&memory, layers.decay[node.index], gain, pressures + REACH, slopes + REACH);
    layers.curvature_memory[node.own] = memory;
    view.next[node.cell] = next + courant_squared(&view, speed) * view.stretch[layers.axis] * curvature;
}

// The first block adds the sources in order, since they may share nodes. In the others, a warp is a receiver.
__global__ void __launch_bounds__(POINT_THREADS)
    serve_points(const __grid_constant__ View view, const __grid_constant__ Points points, int64_t step,
                 const int64_t *replay_shift) {
    step += replay_shift ? *replay_shift : 0;
    for (int64_t k = 0; blockIdx.x == 0 && k < points.source_count; k++) {
        inject(&view, &points, points.sources + k, step, static_cast<int>(threadIdx.x), POINT_THREADS);
        __syncthreads();
    }
    const int64_t receiver = (thread_index() - POINT_THREADS) / WARP_SIZE;
    if (blockIdx.x == 0 || receiver >= points.receiver_count) return;
    double sum =
        partial_reading(&view, points.receivers + receiver, static_cast<int>(threadIdx.x % WARP_SIZE), WARP_SIZE);
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(WHOLE_WARP, sum, distance);
    if (threadIdx.x % WARP_SIZE == 0) trace_row(&points, step)[receiver] = static_cast<Real>(sum);
}

bool enqueue_layers(const StepContext *context, const View &view, void (*kernel)(View, Layers), Error *error) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const Layers layers = layers_of(context, axis);
        if (layers.shape.values && !launch(kernel, layers.shape.nx * layers.shape.ny * layers.shape.nz, LAYER_THREADS,
                                           static_cast<cudaStream_t>(context->stream), error, view, layers))
            return false;
    }
    return true;
}

bool enqueue_points(const StepContext *context, const Points &points, int64_t step, Error *error) {
    return points.source_count + points.receiver_count == 0 ||
           launch(serve_points, POINT_THREADS + points.receiver_count * WARP_SIZE, POINT_THREADS,
                  static_cast<cudaStream_t>(context->stream), error, view_of(context, step), points, step,
                  context->replay_shift);
}

bool take_step(const StepContext *context, int64_t step, Error *error) {
    const View view = view_of(context, step);
    return enqueue_layers(context, view, remember_slopes, error) &&
           enqueue_interior(view, context->variant == WAVE_PLAIN, static_cast<cudaStream_t>(context->stream), error) &&
           enqueue_layers(context, view, add_layer_terms, error) &&
           enqueue_points(context, points_of(context), step, error);
}

// A step records the pressure that it starts from, so the newest is still to be recorded.
bool record_newest(const StepContext *context, int64_t step, Error *error) {
    Points points = points_of(context);
    points.source_count = 0;
    return enqueue_points(context, points, step, error);
}

} // namespace

extern "C" const GridKernels PRECISION_NAME(wave_gpu) = {take_step, record_newest, derive, survey, SURVEYED_COUNT};
