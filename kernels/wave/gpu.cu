// A step updates every node as if there were no absorbing layers, adds the layers' terms one axis after another, and
// then injects the sources and samples the receivers.
#include "kernels/wave/interior.cuh"
#include "kernels/wave/layers.cuh"
#include "kernels/wave/points.h"

#include "kernels/grid/quantities_gpu.cuh"

namespace {

constexpr int POINT_THREADS = 128;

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
    if (blockIdx.x == 0 || receiver >= points.receiver_count || !owns_receiver(&points, points.receivers + receiver))
        return;
    double sum = partial_reading(&view, &points, points.receivers + receiver, static_cast<int>(threadIdx.x % WARP_SIZE),
                                 WARP_SIZE);
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(WHOLE_WARP, sum, distance);
    if (threadIdx.x % WARP_SIZE == 0) trace_row(&points, step)[receiver] = static_cast<Real>(sum);
}

bool enqueue_points(const StepContext *context, const Points &points, int64_t step, Error *error) {
    return points.source_count + points.receiver_count == 0 ||
           launch(serve_points, POINT_THREADS + points.receiver_count * WARP_SIZE, POINT_THREADS,
                  static_cast<cudaStream_t>(context->stream), error, view_of(context, step), points, step,
                  context->replay_shift);
}

bool take_step(const StepContext *context, int64_t step, int /*pass*/, Error *error) {
    const View view = view_of(context, step);
    return enqueue_interior(view, context->variant == WAVE_PLAIN, static_cast<cudaStream_t>(context->stream), error) &&
           enqueue_layers(context, view, error) && enqueue_points(context, points_of(context), step, error);
}

// A step records the pressure that it starts from, so the newest is still to be recorded.
bool record_newest(const StepContext *context, int64_t step, Error *error) {
    Points points = points_of(context);
    points.source_count = 0;
    return enqueue_points(context, points, step, error);
}

} // namespace

extern "C" const GridKernels PRECISION_NAME(wave_gpu) = {take_step, record_newest, derive,  reduce, REDUCED_COUNT,
                                                         nullptr,   nullptr,       nullptr, nullptr};
