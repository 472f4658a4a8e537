// NVTX ranges, which name a job's phases in Nsight. Without a profiler, or without CUDA, they do nothing.
#pragma once

#include "kernels/runtime/linkage.h"

C_LINKAGE_BEGIN

// Ends the present range, and starts one of this name unless it is NULL. For the main thread only.
void trace_phase(const char *name);

C_LINKAGE_END
