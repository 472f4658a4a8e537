// Sums over all threads of a kernel that the same kernel acts on, so that a thermostat or a barostat needs no launch of
// its own. Each block stores its sums, and the last block to finish adds those in a fixed order.
#pragma once

#include "kernels/md/gpu/totals.cuh"

namespace {

__device__ __forceinline__ Phase phase_of(const System &system, int64_t step) {
    return phase_at(&system.constants, step, step != system.control->loaded_step);
}

__device__ __forceinline__ bool needs_sum(const MdConstants &constants, int sum) {
    if (sum >= SUM_STRESS) return constants.barostat.is_on;
    return constants.thermostat.kind != THERMOSTAT_LANGEVIN && (sum == SUM_KINETIC || constants.is_middle);
}

// Every thread of the block must call this. Only four additions are in double.
__device__ __forceinline__ void store_block_sum(const System &system, int sum, FastReal value) {
    __shared__ FastReal warp_sums[STEERING_SUM_COUNT][BLOCK_SIZE / WARP_SIZE];
    value = shuffle_sum(value, WARP_SIZE);
    if (threadIdx.x % WARP_SIZE == 0) warp_sums[sum][threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    if (threadIdx.x != 0) return;
    double total = 0;
    for (const FastReal warp_sum : warp_sums[sum]) total += static_cast<double>(warp_sum);
    partial_row(system, TOTAL_STEERING + sum)[blockIdx.x] = total;
}

// Every thread of the kernel must call this. When it is true, all the others are done with `control`.
__device__ __forceinline__ bool is_last_block(const System &system) {
    bool is_last = false;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(&system.control->finished_blocks, gridDim.x - 1) == gridDim.x - 1; // wraps to 0
        if (is_last) __threadfence();
    }
    return __syncthreads_or(is_last) != 0;
}

// For the last block. Thread 0 gets the sum.
__device__ __noinline__ double add_block_sums(const System &system, int sum) {
    const double *row = partial_row(system, TOTAL_STEERING + sum);
    double total = 0;
#pragma unroll 8
    for (uint32_t block = threadIdx.x; block < gridDim.x; block += BLOCK_SIZE) total += __ldcg(row + block);
    return block_sum(total);
}

// For one block. Atomics need zeros to add to, so totals that the force kernels took and nobody collects must go.
__device__ __forceinline__ void discard_totals(const System &system) {
    static_assert(TOTAL_STEERING <= BLOCK_SIZE);
    if (system.totals_reduction == REDUCTION_TREE || threadIdx.x >= TOTAL_STEERING) return;
    double *row = partial_row(system, static_cast<int>(threadIdx.x));
    row[0] = row[1] = row[2] = 0;
}

// For the last block. The force kernels have added to the totals only if `has_stored_virial`.
__device__ __noinline__ void steer_by_block_sums(const System &system, Phase phase, bool has_stored_virial) {
    double sums[STEERING_SUM_COUNT] = {};
    for (int sum = 0; sum < STEERING_SUM_COUNT; sum++) {
        if (needs_sum(system.constants, sum)) sums[sum] = add_block_sums(system, sum);
    }
    if (has_stored_virial) {
        for (int axis = 0; axis < 3; axis++) sums[SUM_STRESS + axis] += collect(system, TOTAL_VIRIAL_TENSOR + axis);
        __syncthreads();
        discard_totals(system);
    }
    if (threadIdx.x == 0) steer(&system.control->drive, &system.constants, sums, phase);
}

// Every thread of the kernel must call this, with its own part of the sums. It returns true for the thread that steered.
__device__ __forceinline__ bool steer_by_sums(const System &system, Phase phase,
                                              const FastReal sums[STEERING_SUM_COUNT], bool has_stored_virial) {
    UNROLLED for (int sum = 0; sum < STEERING_SUM_COUNT; sum++) {
        if (needs_sum(system.constants, sum)) store_block_sum(system, sum, sums[sum]);
    }
    if (!is_last_block(system)) return false;
    steer_by_block_sums(system, phase, has_stored_virial);
    return threadIdx.x == 0;
}

// Every thread of the kernel must call this, after it has moved its atoms. `work` is Langevin's on those.
__device__ __forceinline__ void conclude_in_last_block(const System &system, Phase phase, FastReal work) {
    const bool is_langevin = system.constants.thermostat.kind == THERMOSTAT_LANGEVIN;
    if (!is_langevin && !phase.stretches) return;
    if (is_langevin) store_block_sum(system, SUM_KINETIC, work);
    if (!is_last_block(system)) return;
    const double all_work = is_langevin ? add_block_sums(system, SUM_KINETIC) : 0;
    if (threadIdx.x == 0 && conclude_step(&system.control->drive, &system.constants, phase, all_work)) {
        system.control->has_outgrown_box = true;
        system.control->stop = phase.step + 1;
    }
}

} // namespace
