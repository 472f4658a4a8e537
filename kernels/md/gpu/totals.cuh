// Sums over all threads of a kernel. Each block adds its own by a shuffle tree; what follows depends on
// the reduction method:
//   tree          the block stores its sum, and one block later adds those in a fixed order
//   atomic        the block adds it to one double, in whatever order the blocks finish
//   atomic_fixed  the block adds it to two 64-bit integers, where order makes no difference
// partial_totals has a row for each total, with a place for each block of each Source.
#pragma once

#include "kernels/md/gpu/system.cuh"

namespace {

constexpr int COLLECT_BLOCK_SIZE = 512;

// The unit of a fixed-point total's high word, in quanta. It leaves the low word room for 2^25 blocks.
constexpr double HIGH_WORD_UNIT = 0x1p38;

// Adds `value` over aligned runs of `width` threads; every thread of a run gets the sum.
template <class T> __device__ __forceinline__ T shuffle_sum(T value, int width) {
    for (int distance = width / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

// Every thread of the block must call this. Thread 0 gets the sum.
__device__ __forceinline__ double block_sum(double value) {
    __shared__ double warp_sums[WARP_SIZE];
    value = shuffle_sum(value, WARP_SIZE);
    __syncthreads(); // the last call's sums have been read
    if (threadIdx.x % WARP_SIZE == 0) warp_sums[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    if (threadIdx.x >= WARP_SIZE) return 0;
    return shuffle_sum(threadIdx.x < blockDim.x / WARP_SIZE ? warp_sums[threadIdx.x] : 0, WARP_SIZE);
}

__device__ __forceinline__ double *partial_row(const System &system, int total) {
    return system.partial_totals + int64_t{system.source_start[SOURCE_COUNT]} * total;
}

// For the one thread of a block that has the block's sum.
__device__ __forceinline__ void deposit(const System &system, Source source, int total, double sum) {
    double *row = partial_row(system, total);
    if (system.totals_reduction == REDUCTION_TREE) {
        row[system.source_start[source] + blockIdx.x] = sum;
    } else if (system.totals_reduction == REDUCTION_ATOMIC) {
        atomicAdd(row, sum);
    } else if (fabs(sum) < 0x1p40 * HIGH_WORD_UNIT * system.total_quantum) {
        const double quanta = sum / system.total_quantum, high = floor(quanta / HIGH_WORD_UNIT);
        auto *words = reinterpret_cast<unsigned long long *>(row);
        atomicAdd(&words[0], static_cast<unsigned long long>(llrint(high)));
        atomicAdd(&words[1], static_cast<unsigned long long>(llrint(quanta - high * HIGH_WORD_UNIT)));
    } else {
        row[2] = NAN; // integers cannot say so themselves
    }
}

// Every thread of the block must call this.
__device__ __forceinline__ void contribute(const System &system, Source source, int total, double value) {
    const double sum = block_sum(value);
    if (threadIdx.x == 0) deposit(system, source, total, sum);
}

// Totals FIRST to END - 1, but for the tensors if nothing wants them.
template <int FIRST, int END, class T>
__device__ __forceinline__ void contribute_each(const System &system, Source source, double share, const T *values) {
    UNROLLED for (int t = FIRST; t < END; t++) {
        const bool is_virial_tensor = t >= TOTAL_VIRIAL_TENSOR && t < TOTAL_VIRIAL_TENSOR + TRIANGLE_SIZE;
        const bool is_shear_flux = t >= TOTAL_FLUX_TENSOR + 3 && t < TOTAL_FLUX_TENSOR + TRIANGLE_SIZE;
        if (!(is_virial_tensor || is_shear_flux) || system.constants.wants_tensors)
            contribute(system, source, t, share * values[t]);
    }
}

// For one block, after the kernels that contribute. Thread 0 gets the total.
__device__ __forceinline__ double collect(const System &system, int total) {
    double *row = partial_row(system, total);
    double sum = 0;
    if (system.totals_reduction == REDUCTION_TREE) {
        const uint32_t first =
            total >= TOTAL_KINETIC && total != TOTAL_LIST_GROUPS ? system.source_start[FROM_BODIES] : 0;
        for (uint32_t block = first + threadIdx.x; block < system.source_start[SOURCE_COUNT]; block += blockDim.x)
            sum += row[block];
        return block_sum(sum);
    }
    if (threadIdx.x != 0) return 0;
    sum = row[0];
    if (system.totals_reduction == REDUCTION_ATOMIC_FIXED) {
        const auto high = static_cast<double>(__double_as_longlong(row[0]));
        const auto low = static_cast<double>(__double_as_longlong(row[1]));
        sum = (high * HIGH_WORD_UNIT + low) * system.total_quantum + row[2];
    }
    row[0] = row[1] = row[2] = 0;
    return sum;
}

// One block for each total.
__global__ void collect_totals(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const int total = static_cast<int>(blockIdx.x);
    const double sum = collect(system, total);
    if (threadIdx.x == 0) system.control->totals[total] = sum;
}

} // namespace
