#include "kernels/runtime/kernel_list.h"

#include "kernels/runtime/cuda_support.cuh"
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <string>

namespace {

struct Launch {
    const void *kernel;
    int block_threads, dynamic_shared_bytes;
};

// Each job has its own thread.
thread_local Launch launches[MAX_LISTED_KERNELS];
thread_local int launch_count;

// As "reduce_tiles<float>", without its namespace, its result or its parameters.
std::string plain_name(const char *mangled) {
    char *demangled = abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr);
    std::string name = demangled ? demangled : mangled;
    free(demangled);
    for (const std::string noise : {"(anonymous namespace)::", "void "}) {
        for (size_t place = name.find(noise); place != std::string::npos; place = name.find(noise))
            name.erase(place, noise.size());
    }
    int depth = 0;
    for (size_t k = 0; k < name.size(); k++) {
        depth += (name[k] == '<') - (name[k] == '>');
        if (name[k] == '(' && depth == 0) return name.substr(0, k);
    }
    return name;
}

// Toolkits before 12.3 cannot name a kernel, and nor can their drivers.
std::string name_of([[maybe_unused]] const void *kernel, int number) {
#if CUDART_VERSION >= 12030
    const char *mangled = nullptr;
    Error ignored;
    if (CUDA_OK(cudaFuncGetName(&mangled, kernel), &ignored)) return plain_name(mangled);
#endif
    return "kernel " + std::to_string(number);
}

bool describe(const Launch &launch, int number, KernelFacts *facts, Error *error) {
    cudaFuncAttributes attributes;
    int device = 0, blocks = 0, most_threads = 0;
    if (!CUDA_OK(cudaFuncGetAttributes(&attributes, launch.kernel), error) || !CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, device), error) ||
        !CUDA_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, launch.kernel, launch.block_threads,
                                                               launch.dynamic_shared_bytes),
                 error)) {
        return false;
    }
    const int64_t warps = blocks * divide_up(launch.block_threads, WARP_SIZE);
    *facts = {"",
              attributes.numRegs,
              static_cast<int>(attributes.localSizeBytes),
              launch.block_threads,
              static_cast<int>(attributes.sharedSizeBytes) + launch.dynamic_shared_bytes,
              static_cast<double>(warps * WARP_SIZE) / most_threads};
    snprintf(facts->name, sizeof facts->name, "%s", name_of(launch.kernel, number).c_str());
    return true;
}

} // namespace

void note_kernel(const void *kernel, int block_threads, int dynamic_shared_bytes) {
    for (int k = 0; k < launch_count; k++) {
        if (launches[k].kernel == kernel) return;
    }
    if (launch_count < MAX_LISTED_KERNELS) launches[launch_count++] = {kernel, block_threads, dynamic_shared_bytes};
}

bool take_kernel_list(KernelList *list, Error *error) {
    const int count = launch_count;
    launch_count = 0;
    for (list->count = 0; list->count < count; list->count++) {
        if (!describe(launches[list->count], list->count + 1, &list->kernels[list->count], error)) return false;
    }
    return true;
}
