#include "kernels/runtime/cuda_support.cuh"

#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"
#include <cub/device/device_scan.cuh>

static void (*fault_handler)(const Error *fault);

void device_on_fault(void (*handler)(const Error *fault)) { fault_handler = handler; }

// The errors that CUDA's manual says leave the process in an inconsistent state.
static bool is_sticky(cudaError_t status) {
    switch (status) {
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorECCUncorrectable:
    case cudaErrorUnknown: return true;
    default: return false;
    }
}

bool cuda_ok(cudaError_t status, const char *action, Error *error) {
    if (status == cudaSuccess) return true;
    (void)cudaGetLastError(); // reported here; the next launch must not report it again
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) {
        return FAIL(error, "this build has no code for this GPU; delete build/ and run ./run.sh build here");
    }
    error_set(error, "CUDA failed in %s: %s", action, cudaGetErrorString(status));
    if (fault_handler && is_sticky(status)) fault_handler(error);
    return false;
}

void *DeviceArena::allocate(int64_t bytes, cudaStream_t stream, Error *error) {
    if (count_ == MAX_BLOCKS) {
        error_set(error, "internal error: more than %d allocations in one device arena", MAX_BLOCKS);
        return nullptr;
    }
    void *block = nullptr;
    const cudaError_t status = cudaMalloc(&block, bytes);
    if (!cuda_ok(status, "cudaMalloc", error)) {
        double free_bytes = 0;
        if (status == cudaErrorMemoryAllocation && device_free_bytes(&free_bytes, error)) {
            describe_shortage(error, "GPU memory", static_cast<double>(bytes), free_bytes);
        }
        return nullptr;
    }
    blocks_[count_++] = block;
    bytes_ += bytes;
    return CUDA_OK(cudaMemsetAsync(block, 0, bytes, stream), error) ? block : nullptr;
}

void DeviceArena::release() {
    // cudaFree fails only after a fault that an earlier call has reported.
    while (count_ > 0) (void)cudaFree(blocks_[--count_]);
    bytes_ = 0;
}

bool PrefixSum::prepare(DeviceArena &arena, int count, cudaStream_t stream, Error *error) {
    count_ = count;
    const uint32_t *values = nullptr;
    uint32_t *sums = nullptr;
    return CUDA_OK(cub::DeviceScan::ExclusiveSum(nullptr, scratch_bytes_, values, sums, count, stream), error) &&
           device_new(arena, scratch_, static_cast<int64_t>(scratch_bytes_), stream, error);
}

bool PrefixSum::enqueue(const uint32_t *values, uint32_t *sums, cudaStream_t stream, Error *error) const {
    size_t bytes = scratch_bytes_;
    return CUDA_OK(cub::DeviceScan::ExclusiveSum(scratch_, bytes, values, sums, count_, stream), error);
}
