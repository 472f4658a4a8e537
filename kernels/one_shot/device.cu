// Only the first computation is the job's, and later ones are being timed. If the arrays are small, those cycle through
// copies that together exceed the L2 cache, so that a repeat cannot find its data there.
#include "kernels/one_shot/device.h"

#include "kernels/runtime/device.h"
#include "kernels/runtime/transfer.cuh"
#include <new>

// A set is the inputs and then the result, each aligned.
struct DeviceArrays {
    Workspace *space;
    DeviceArena arena;
    int64_t offsets[MAX_TASK_INPUTS + 1], set_bytes;
    char *first_set, *other_sets;
    int64_t set_count, runs;
};

namespace {

constexpr int64_t ALIGNMENT = 256, CACHES_IN_ROTATION = 4, MAX_SETS = 256;

int64_t aligned(int64_t bytes) { return divide_up(bytes, ALIGNMENT) * ALIGNMENT; }

void use_set(DeviceArrays &arrays, int64_t index) {
    char *set = index == 0 ? arrays.first_set : arrays.other_sets + (index - 1) * arrays.set_bytes;
    for (int k = 0; k < MAX_TASK_INPUTS; k++) arrays.space->inputs[k] = set + arrays.offsets[k];
    arrays.space->result = set + arrays.offsets[MAX_TASK_INPUTS];
}

bool set_up(DeviceArrays &arrays, int64_t work_bytes, Error *error) {
    Workspace &space = *arrays.space;
    const auto &inputs = space.task->inputs;
    for (int k = 0; k < MAX_TASK_INPUTS; k++) arrays.offsets[k + 1] = arrays.offsets[k] + aligned(inputs[k].bytes);
    arrays.set_bytes = arrays.offsets[MAX_TASK_INPUTS] + aligned(space.task->result_bytes);
    arrays.set_count = 1;
    char *work = nullptr;
    bool ok = CUDA_OK(cudaStreamCreateWithFlags(&space.stream, cudaStreamNonBlocking), error) &&
              device_new(arrays.arena, arrays.first_set, arrays.set_bytes, space.stream, error) &&
              (work_bytes == 0 || device_new(arrays.arena, work, work_bytes, space.stream, error));
    for (int k = 0; ok && k < MAX_TASK_INPUTS && inputs[k].values; k++)
        ok =
            copy_and_wait(arrays.first_set + arrays.offsets[k], inputs[k].values, inputs[k].bytes, space.stream, error);
    space.work = work;
    if (ok) use_set(arrays, 0);
    return ok;
}

bool copy_sets(DeviceArrays &arrays, Error *error) {
    DeviceRates rates;
    if (!device_rates(&rates, error)) return false;
    const int64_t bytes = arrays.set_bytes;
    const int64_t count = min_int64(MAX_SETS, divide_up(CACHES_IN_ROTATION * rates.cache_bytes, bytes));
    cudaStream_t stream = arrays.space->stream;
    bool ok = count <= 1 || device_new(arrays.arena, arrays.other_sets, (count - 1) * bytes, stream, error);
    for (int64_t k = 0; ok && k < count - 1; k++) {
        ok = CUDA_OK(
            cudaMemcpyAsync(arrays.other_sets + k * bytes, arrays.first_set, bytes, cudaMemcpyDeviceToDevice, stream),
            error);
    }
    if (ok) arrays.set_count = max_int64(1, count);
    return ok;
}

} // namespace

DeviceArrays *device_arrays_create(Workspace *space, int64_t work_bytes, Error *error) {
    auto *arrays = new (std::nothrow) DeviceArrays{};
    if (arrays) arrays->space = space;
    if (arrays ? set_up(*arrays, work_bytes, error) : FAIL(error, "out of host memory")) return arrays;
    device_arrays_destroy(arrays);
    return nullptr;
}

bool device_arrays_compute(DeviceArrays *arrays, const ArrayKernels *kernels, int64_t repeats, Error *error) {
    for (int64_t k = 0; k < repeats; k++) {
        if (arrays->runs == 1 && !copy_sets(*arrays, error)) return false;
        use_set(*arrays, arrays->runs++ % arrays->set_count);
        if (!kernels->compute(arrays->space, error)) return false;
    }
    return CUDA_OK(cudaStreamSynchronize(arrays->space->stream), error);
}

bool device_arrays_read(DeviceArrays *arrays, int64_t offset, int64_t bytes, void *values, Error *error) {
    const Workspace *space = arrays->space;
    return copy_and_wait(values, static_cast<const char *>(space->result) + offset, bytes, space->stream, error);
}

// Destroying a stream fails only after a fault that an earlier call has reported.
void device_arrays_destroy(DeviceArrays *arrays) {
    if (arrays && arrays->space->stream) (void)cudaStreamDestroy(arrays->space->stream);
    delete arrays;
}
