// A one-shot solver's arrays on the GPU, and running its kernels there.
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

typedef struct DeviceArrays DeviceArrays;

// Fills in the stream and the pointers of `space`, and uploads the inputs. Returns NULL on failure.
DeviceArrays *device_arrays_create(Workspace *space, int64_t work_bytes, Error *error);

// Returns when the kernels have run `repeats` times.
bool device_arrays_compute(DeviceArrays *arrays, const ArrayKernels *kernels, int64_t repeats, Error *error);

// Downloads part of the result.
bool device_arrays_read(DeviceArrays *arrays, int64_t offset, int64_t bytes, void *values, Error *error);

void device_arrays_destroy(DeviceArrays *arrays);

C_LINKAGE_END
