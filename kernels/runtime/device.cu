#include "kernels/runtime/device.h"

#include "kernels/runtime/cuda_support.cuh"
#include <atomic>
#include <cstdio>

#define TEXT_EXPANDED(value) #value
#define TEXT(value) TEXT_EXPANDED(value)

const char *device_toolkit(void) { return "CUDA " TEXT(__CUDACC_VER_MAJOR__) "." TEXT(__CUDACC_VER_MINOR__); }

int device_count(Error *why_none) {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0) return count;
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        error_set(why_none, "no NVIDIA driver is installed");
    } else if (status == cudaErrorInsufficientDriver) {
        error_set(why_none, "the NVIDIA driver supports CUDA %d.%d, but this build needs %s; update the driver",
                  driver / 1000, driver % 1000 / 10, device_toolkit());
    } else {
        error_set(why_none, "no GPU is visible (%s); see nvidia-smi and CUDA_VISIBLE_DEVICES",
                  cudaGetErrorString(status));
    }
    return 0;
}

bool device_describe(int index, DeviceInfo *info, Error *error) {
    cudaDeviceProp properties;
    if (!CUDA_OK(cudaGetDeviceProperties(&properties, index), error)) return false;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->capability_major = properties.major;
    info->capability_minor = properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
    info->total_bytes = static_cast<double>(properties.totalGlobalMem);
    return CUDA_OK(cudaDeviceGetPCIBusId(info->bus_id, sizeof info->bus_id, index), error) &&
           CUDA_OK(cudaDriverGetVersion(&info->driver_version), error);
}

static __global__ void do_nothing() {}

bool device_open(int index, Error *error) {
    if (!CUDA_OK(cudaSetDevice(index), error)) return false;
    // Once is enough. A stream for each job's thread would take up the device's hardware queues.
    static std::atomic<int> started = -1;
    if (started == index) return true;
    do_nothing<<<1, 1, 0, cudaStreamPerThread>>>(); // not through `launch`, which would list it among a job's kernels
    const bool ok = cuda_ok(cudaGetLastError(), "a kernel launch", error) &&
                    CUDA_OK(cudaStreamSynchronize(cudaStreamPerThread), error);
    if (ok) started = index;
    return ok;
}

bool device_rates(DeviceRates *rates, Error *error) {
    int device = 0, multiprocessors = 0, shared_bytes = 0, cache_bytes = 0, memory_kilohertz = 0, bus_bits = 0,
        kilohertz = 0, major = 0, minor = 0, double_cost = 0;
    const auto read = [&](int &value, cudaDeviceAttr attribute) {
        return CUDA_OK(cudaDeviceGetAttribute(&value, attribute, device), error);
    };
    if (!CUDA_OK(cudaGetDevice(&device), error) || !read(multiprocessors, cudaDevAttrMultiProcessorCount) ||
        !read(shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin) || !read(cache_bytes, cudaDevAttrL2CacheSize) ||
        !read(memory_kilohertz, cudaDevAttrMemoryClockRate) || !read(bus_bits, cudaDevAttrGlobalMemoryBusWidth) ||
        !read(kilohertz, cudaDevAttrClockRate) || !read(major, cudaDevAttrComputeCapabilityMajor) ||
        !read(minor, cudaDevAttrComputeCapabilityMinor) ||
        !read(double_cost, cudaDevAttrSingleToDoublePrecisionPerfRatio)) {
        return false;
    }
    // No attribute gives a multiprocessor's single-precision lanes. Memory moves data on both edges of its clock.
    const double lanes = 10 * major + minor <= 80 ? 64 : 128;
    *rates = {multiprocessors,
              shared_bytes,
              cache_bytes,
              2e3 * memory_kilohertz * bus_bits / 8,
              1e3 * kilohertz * multiprocessors * lanes,
              static_cast<double>(double_cost)};
    return true;
}

bool device_free_bytes(double *bytes, Error *error) {
    size_t free_bytes = 0, total_bytes = 0;
    if (!CUDA_OK(cudaMemGetInfo(&free_bytes, &total_bytes), error)) return false;
    *bytes = static_cast<double>(free_bytes);
    return true;
}

bool device_pin(void *memory, int64_t bytes, Error *error) {
    return CUDA_OK(cudaHostRegister(memory, bytes, cudaHostRegisterDefault), error);
}

bool device_unpin(void *memory, Error *error) { return CUDA_OK(cudaHostUnregister(memory), error); }
