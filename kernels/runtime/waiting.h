// How threads wait for the GPU. Spinning is the quickest, but takes a core. So when a process has about as many jobs as
// cores, they sleep instead, and leave the cores to validation. The other jobs' kernels hide the delay.
#pragma once

#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

// For the whole process.
void device_set_crowded(bool is_crowded);

// The calling thread spins from now on, as a timing must.
void device_wait_eagerly(void);

C_LINKAGE_END

#ifdef __CUDACC__
#include <cuda_runtime.h>

bool wait_for_stream(cudaStream_t stream, Error *error);
#endif
