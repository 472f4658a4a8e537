// What the storm model's CUDA kernels share.
#pragma once

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/storm/view.h"

static cudaStream_t stream_of(const StepContext *context) { return static_cast<cudaStream_t>(context->stream); }

// On blocks in three dimensions, which saves each thread the divisions that would find its place.
template <class... Arguments>
static bool launch_grid(void (*kernel)(View, Arguments...), dim3 blocks, dim3 shape, int shared_bytes,
                        const StepContext *context, Error *error, const View &view, Arguments... arguments) {
    note_kernel(reinterpret_cast<const void *>(kernel), static_cast<int>(shape.x * shape.y * shape.z), shared_bytes);
    kernel<<<blocks, shape, shared_bytes, stream_of(context)>>>(view, arguments...);
    return cuda_ok(cudaGetLastError(), "a kernel launch", error);
}

static unsigned blocks_for(int64_t count, int64_t in_block) {
    return static_cast<unsigned>(divide_up(count, in_block));
}
