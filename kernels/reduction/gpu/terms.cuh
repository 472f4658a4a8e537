// What is reduced and how two partial results join. Every rung is a template over this.
#pragma once

#include "kernels/reduction/engine.h"
#include "kernels/runtime/cuda_support.cuh"
#include <cuda/std/limits>
#include <type_traits>

using Wide = long long; // the 64-bit integer that CUDA's atomics take

// There is no atomic minimum of reals. But their bits are ordered as signed integers are if they are positive, and the
// reverse of unsigned ones if they are negative.
template <bool wants_least, class Total> __device__ void atomic_extreme(Total *total, Total value) {
    using Signed = std::conditional_t<sizeof(Total) == sizeof(int), int, Wide>;
    using Unsigned = std::make_unsigned_t<Signed>;
    Signed bits = 0;
    memcpy(&bits, &value, sizeof bits);
    auto *as_signed = reinterpret_cast<Signed *>(total);
    auto *as_unsigned = reinterpret_cast<Unsigned *>(total);
    if (std::is_integral_v<Total> || bits >= 0) {
        wants_least ? atomicMin(as_signed, bits) : atomicMax(as_signed, bits);
    } else {
        wants_least ? atomicMax(as_unsigned, static_cast<Unsigned>(bits))
                    : atomicMin(as_unsigned, static_cast<Unsigned>(bits));
    }
}

template <ReductionOperation operation, class ElementType, class TotalType> struct Terms {
    using Element = ElementType;
    using Total = TotalType;
    static constexpr bool is_dot = operation == REDUCE_DOT, adds = is_dot || operation == REDUCE_SUM;
    using Partials = Terms<is_dot ? REDUCE_SUM : operation, Total, Total>; // what a later pass reduces

    const Element *first, *second;
    int64_t count, stride;

    // Inputs are finite.
    static __host__ __device__ Total identity() {
        using Limits = cuda::std::numeric_limits<Total>;
        return adds ? 0 : operation == REDUCE_MIN ? Limits::max() : Limits::lowest();
    }

    static __host__ __device__ Total combine(Total a, Total b) {
        return adds ? a + b : operation == REDUCE_MIN ? (b < a ? b : a) : (b > a ? b : a);
    }

    // Only a dot product uses `b`.
    static __host__ __device__ Total absorb(Total total, Element a, Element b) {
        if constexpr (!is_dot) {
            return combine(total, a);
        } else if constexpr (std::is_integral_v<Total>) {
            return total + static_cast<Total>(a) * b;
        } else {
            return fma(a, b, total);
        }
    }

    static __device__ void combine_atomically(Total *total, Total value) {
        if constexpr (!adds) {
            atomic_extreme<operation == REDUCE_MIN>(total, value);
        } else if constexpr (std::is_same_v<Total, Wide>) {
            atomicAdd(reinterpret_cast<unsigned long long *>(total), static_cast<unsigned long long>(value));
        } else {
            atomicAdd(total, value);
        }
    }

    // Past the end there is nothing to absorb.
    __host__ __device__ Total absorb_at(Total total, int64_t i) const {
        return i < count ? absorb(total, first[i * stride], is_dot ? second[i * stride] : 0) : total;
    }

    __host__ __device__ Total operator()(int64_t i) const { return absorb_at(identity(), i); }
};

// Lane 0 gets the total of the first `lanes` lanes. The whole warp must call it.
template <class T, int lanes = WARP_SIZE> __device__ typename T::Total reduce_warp(typename T::Total total) {
#pragma unroll
    for (int half = lanes / 2; half > 0; half /= 2)
        total = T::combine(total, __shfl_down_sync(WHOLE_WARP, total, half));
    return total;
}

// Thread 0 gets the block's total. A second call needs a barrier before it.
template <class T, int threads> __device__ typename T::Total reduce_block(typename T::Total total) {
    constexpr int warps = threads / WARP_SIZE;
    __shared__ typename T::Total warp_totals[warps];
    total = reduce_warp<T>(total);
    if (threadIdx.x % WARP_SIZE == 0) warp_totals[threadIdx.x / WARP_SIZE] = total;
    __syncthreads();
    return threadIdx.x < WARP_SIZE ? reduce_warp<T, warps>(warp_totals[threadIdx.x % warps]) : total;
}
