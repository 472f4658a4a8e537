// Copies between the host and the device, either way. The driver passes pageable memory through a pinned buffer on one
// thread, which fills a fraction of the link. So a large copy of such memory is relayed by several threads here.
#pragma once

#include "kernels/runtime/cuda_support.cuh"

// In the order of `stream`. Pinned memory must stay as it is until the stream has passed the copy.
bool enqueue_copy(void *to, const void *from, int64_t bytes, cudaStream_t stream, Error *error);

bool copy_and_wait(void *to, const void *from, int64_t bytes, cudaStream_t stream, Error *error);

// Pitches are in bytes.
struct RowCopy {
    void *to;
    int64_t to_pitch;
    const void *from;
    int64_t from_pitch;
    int64_t row_bytes, rows;
};

bool copy_rows_and_wait(const RowCopy &copy, cudaStream_t stream, Error *error);
