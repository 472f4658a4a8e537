#pragma once

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/precision.h"

// Nodes side by side that one instruction loads. Rows are padded with zeros, which stay zero because the speed is.
constexpr int PACK = 16 / sizeof(Real);
struct alignas(16) Pack {
    Real of[PACK];
};

static __device__ __forceinline__ Pack load_pack(const Real *from, bool exists) {
    return exists ? *reinterpret_cast<const Pack *>(from) : Pack{};
}
