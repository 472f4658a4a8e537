// Programmatic dependent launch: from compute capability 9.0, a kernel's blocks may start while the kernel before it in
// the stream still runs, which hides the time of a launch. That is much of a small system's step.
#pragma once

#include "kernels/runtime/cuda_support.cuh"

namespace {

// A kernel that is launched early must call this in all its threads, before it touches anything that the
// kernel just before it may touch. Those before that one are complete.
__device__ __forceinline__ void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class... Parameters, class... Arguments>
bool launch_early(void (*kernel)(Parameters...), int64_t blocks, int block_size, cudaStream_t stream, Error *error,
                  Arguments... arguments) {
#if CUDART_VERSION >= 12030 // the first whose graphs can hold such a launch
    cudaFuncAttributes compiled;
    if (!CUDA_OK(cudaFuncGetAttributes(&compiled, kernel), error)) return false;
    if (compiled.ptxVersion >= 90 && blocks <= INT32_MAX) {
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        cudaLaunchConfig_t config = {};
        config.gridDim = static_cast<unsigned>(blocks), config.blockDim = static_cast<unsigned>(block_size);
        config.stream = stream, config.attrs = &early, config.numAttrs = 1;
        note_kernel(reinterpret_cast<const void *>(kernel), block_size, 0);
        return CUDA_OK(cudaLaunchKernelEx(&config, kernel, arguments...), error);
    }
#endif
    return launch_blocks(kernel, blocks, block_size, stream, error, arguments...);
}

} // namespace
