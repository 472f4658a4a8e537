// CUDA that is compiled at run time by NVRTC, for the open device, and loaded. NVRTC itself is loaded only when it is
// needed. CMake links cuda_module.cu, or cuda_module_absent.c where there is no CUDA toolkit.
#pragma once

#include "kernels/runtime/code_cache.h"

C_LINKAGE_BEGIN

// For compute capability 9.0, `capability` is 90. This needs no device.
bool compile_cuda(const char *source, int capability, Arena *arena, CompiledCode *code, Error *error);

// It lasts until the arena is freed, and its kernels must have ended by then. NULL on failure.
void *load_cuda_module(const char *source, Arena *arena, Error *error);

// One that is extern "C". NULL on failure.
void *find_cuda_kernel(void *module, const char *name, Error *error);

typedef struct {
    int64_t blocks_x, blocks_y;
    int threads_x, threads_y;
    void *stream;
} LaunchShape;

bool launch_cuda_kernel(void *kernel, LaunchShape shape, const void *const arguments[], Error *error);

C_LINKAGE_END
