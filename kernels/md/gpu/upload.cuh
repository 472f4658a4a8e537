// Tables that the host fills and kernels only read.
#pragma once

#include "kernels/runtime/transfer.cuh"

namespace {

// `values` may be `table`'s own earlier value.
template <class T>
bool upload_new(DeviceArena &arena, const T *&table, const T *values, int64_t count, cudaStream_t stream,
                Error *error) {
    T *copy = nullptr;
    if (!device_new(arena, copy, count, stream, error)) return false;
    table = copy;
    return copy_and_wait(copy, values, count * static_cast<int64_t>(sizeof(T)), stream, error);
}

} // namespace
