// CUB's scan, the ladder's yardstick. It has a file to itself because it is slow to compile.
#pragma once

#include "kernels/scan/ladder.cuh"

// CUB can only be asked its need with a device open. This is more than that, and CUB checks that it is.
static inline int64_t cub_work_bytes(int64_t count) { return count / 16 + (1 << 16); }

template <class Input, class Sum>
bool enqueue_cub_scan(const Scan<Input, Sum> &scan, void *work, cudaStream_t stream, Error *error);
