#include "kernels/runtime/cuda_module.h"

#define NO_CUDA "this build has no CUDA"

bool compile_cuda(const char *source, int capability, Arena *arena, CompiledCode *code, Error *error) {
    (void)source, (void)capability, (void)arena, (void)code;
    return FAIL(error, NO_CUDA);
}

void *load_cuda_module(const char *source, Arena *arena, Error *error) {
    (void)source, (void)arena;
    error_set(error, NO_CUDA);
    return NULL;
}

void *find_cuda_kernel(void *module, const char *name, Error *error) {
    (void)module, (void)name;
    error_set(error, NO_CUDA);
    return NULL;
}

bool launch_cuda_kernel(void *kernel, LaunchShape shape, const void *const arguments[], Error *error) {
    (void)kernel, (void)shape, (void)arguments;
    return FAIL(error, NO_CUDA);
}
