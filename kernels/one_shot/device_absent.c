#include "kernels/one_shot/device.h"

DeviceArrays *device_arrays_create(Workspace *space, int64_t work_bytes, Error *error) {
    (void)space, (void)work_bytes;
    error_set(error, "this build has no CUDA");
    return NULL;
}

bool device_arrays_compute(DeviceArrays *arrays, const ArrayKernels *kernels, int64_t repeats, Error *error) {
    (void)arrays, (void)kernels, (void)repeats;
    return FAIL(error, "this build has no CUDA");
}

bool device_arrays_read(DeviceArrays *arrays, int64_t offset, int64_t bytes, void *values, Error *error) {
    (void)arrays, (void)offset, (void)bytes, (void)values;
    return FAIL(error, "this build has no CUDA");
}

void device_arrays_destroy(DeviceArrays *arrays) { (void)arrays; }
