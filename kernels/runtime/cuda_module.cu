#include "kernels/runtime/cuda_module.h"

#include "kernels/runtime/cuda_support.cuh"
#include <algorithm>
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <string>
#include <vector>

#ifndef TOOLKIT_LIBRARY_FOLDER
#define TOOLKIT_LIBRARY_FOLDER "/usr/local/cuda/lib64"
#endif

// clang-format off
#define NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) X(nvrtcCreateProgram) \
    X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetErrorString)
#define DRIVER_FUNCTIONS(X) X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)
// clang-format on

#define DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
#define FIND_FUNCTION(name)                                                                                            \
    name = handle ? reinterpret_cast<decltype(name)>(dlsym(handle, #name)) : nullptr;                                  \
    if (!name) handle = nullptr;

namespace {

// Each is made once, when it is first needed, and never changes.
struct Nvrtc {
    NVRTC_FUNCTIONS(DECLARE_FUNCTION)
    Error failure = {};

    Nvrtc() {
        const std::string file =
            CUDA_VERSION < 12000 ? "libnvrtc.so.11.2" : "libnvrtc.so." + std::to_string(CUDA_VERSION / 1000);
        void *handle = dlopen(file.c_str(), RTLD_NOW);
        if (!handle) handle = dlopen((TOOLKIT_LIBRARY_FOLDER "/" + file).c_str(), RTLD_NOW);
        NVRTC_FUNCTIONS(FIND_FUNCTION)
        if (!handle)
            error_set(&failure, "cannot load NVRTC (%s); install %s, or put it on LD_LIBRARY_PATH", dlerror(),
                      file.c_str());
    }

    bool ok(nvrtcResult status, Error *error) const {
        return status == NVRTC_SUCCESS || FAIL(error, "NVRTC failed: %s", nvrtcGetErrorString(status));
    }
};

struct Driver {
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
    Error failure = {};

    Driver() {
        void *handle = dlopen("libcuda.so.1", RTLD_NOW);
        DRIVER_FUNCTIONS(FIND_FUNCTION)
        if (!handle) error_set(&failure, "cannot load the NVIDIA driver's library (%s)", dlerror());
    }
};

template <class Library> const Library *load_library(Error *error) {
    static const Library library;
    if (library.failure.message[0]) *error = library.failure;
    return library.failure.message[0] ? nullptr : &library;
}

// The driver and the runtime number their errors alike.
#define DRIVER_OK(function, error, ...)                                                                                \
    cuda_ok(static_cast<cudaError_t>(driver->function(__VA_ARGS__)), #function, error)

struct Target {
    const Nvrtc *nvrtc;
    bool is_known; // to NVRTC. For a newer GPU it writes PTX, which the driver compiles.
    std::string option;
};

// The source says where to fuse a multiply with an add.
#define ROUNDING_OPTION "--fmad=false"

bool compile_program(const Target &target, nvrtcProgram program, std::string &image, Error *error) {
    const Nvrtc &nvrtc = *target.nvrtc;
    const char *const options[] = {target.option.c_str(), ROUNDING_OPTION, "--std=c++17", "-w"};
    size_t size = 0;
    if (!nvrtc.ok(nvrtc.nvrtcCompileProgram(program, COUNT_OF(options), options), error)) {
        if (nvrtc.nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS) return false;
        std::string log(size, '\0');
        return nvrtc.nvrtcGetProgramLog(program, log.data()) == NVRTC_SUCCESS &&
               FAIL(error, "NVRTC cannot compile the kernels: %s", log.c_str());
    }
    if (!nvrtc.ok((target.is_known ? nvrtc.nvrtcGetCUBINSize : nvrtc.nvrtcGetPTXSize)(program, &size), error))
        return false;
    image.resize(size);
    return nvrtc.ok((target.is_known ? nvrtc.nvrtcGetCUBIN : nvrtc.nvrtcGetPTX)(program, image.data()), error);
}

bool build(const void *builder, const char *source, const char *path, Error *error) {
    const Target &target = *static_cast<const Target *>(builder);
    const Nvrtc &nvrtc = *target.nvrtc;
    nvrtcProgram program = nullptr;
    std::string image;
    if (!nvrtc.ok(nvrtc.nvrtcCreateProgram(&program, source, "kernels.cu", 0, nullptr, nullptr), error)) return false;
    const bool ok = compile_program(target, program, image, error);
    (void)nvrtc.nvrtcDestroyProgram(&program); // it fails only for a null program
    return ok && write_new_file(path, image.data(), image.size(), error);
}

// This fails only after a fault that an earlier call has reported.
void unload(void *module) {
    Error ignored;
    const auto *driver = load_library<Driver>(&ignored);
    if (driver) (void)driver->cuModuleUnload(static_cast<CUmodule>(module));
}

} // namespace

bool compile_cuda(const char *source, int capability, Arena *arena, CompiledCode *code, Error *error) {
    const auto *nvrtc = load_library<Nvrtc>(error);
    int major = 0, minor = 0, count = 0;
    if (!nvrtc || !nvrtc->ok(nvrtc->nvrtcVersion(&major, &minor), error) ||
        !nvrtc->ok(nvrtc->nvrtcGetNumSupportedArchs(&count), error))
        return false;
    std::vector<int> known(count);
    if (!nvrtc->ok(nvrtc->nvrtcGetSupportedArchs(known.data()), error)) return false;
    int nearest = 0;
    for (const int other : known) nearest = other <= capability ? std::max(nearest, other) : nearest;
    const Target target = {nvrtc, nearest == capability,
                           (nearest == capability ? "-arch=sm_" : "-arch=compute_") + std::to_string(nearest)};
    const std::string tools =
        "NVRTC " + std::to_string(major) + "." + std::to_string(minor) + " " ROUNDING_OPTION " " + target.option;
    return find_or_build_code({source, tools.c_str(), build, &target}, arena, code, error);
}

void *load_cuda_module(const char *source, Arena *arena, Error *error) {
    const auto *driver = load_library<Driver>(error);
    int device = 0, major = 0, minor = 0;
    Arena scratch = {};
    CompiledCode code;
    CUmodule module = nullptr;
    const bool ok = driver && CUDA_OK(cudaGetDevice(&device), error) &&
                    CUDA_OK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), error) &&
                    CUDA_OK(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device), error) &&
                    compile_cuda(source, 10 * major + minor, &scratch, &code, error) &&
                    DRIVER_OK(cuModuleLoadData, error, &module, code.bytes);
    arena_free(&scratch);
    return ok && arena_adopt(arena, unload, module, error) ? module : nullptr;
}

void *find_cuda_kernel(void *module, const char *name, Error *error) {
    const auto *driver = load_library<Driver>(error);
    CUfunction kernel = nullptr;
    return driver && DRIVER_OK(cuModuleGetFunction, error, &kernel, static_cast<CUmodule>(module), name) ? kernel
                                                                                                         : nullptr;
}

bool launch_cuda_kernel(void *kernel, LaunchShape shape, const void *const arguments[], Error *error) {
    if (shape.blocks_x > INT32_MAX)
        return FAIL(error, "the problem needs more blocks than a GPU can launch; give it a less slender shape");
    const auto *driver = load_library<Driver>(error);
    return driver && DRIVER_OK(cuLaunchKernel, error, static_cast<CUfunction>(kernel), shape.blocks_x, shape.blocks_y,
                               1, shape.threads_x, shape.threads_y, 1, 0, static_cast<CUstream>(shape.stream),
                               const_cast<void **>(arguments), nullptr);
}
