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

// For one block. Steering is a long chain of small updates, each of which would wait on the L2 cache, so it
// works on a copy in shared memory.
template <class Update> __device__ __forceinline__ void update_drive(const System &system, Update update) {
    __shared__ Drive drive;
    static_assert(sizeof(Drive) % sizeof(uint64_t) == 0 && sizeof(Drive) <= BLOCK_SIZE * sizeof(uint64_t));
    const bool has_word = threadIdx.x < sizeof(Drive) / sizeof(uint64_t);
    char *stored = reinterpret_cast<char *>(&system.control->drive) + sizeof(uint64_t) * threadIdx.x;
    char *copy = reinterpret_cast<char *>(&drive) + sizeof(uint64_t) * threadIdx.x;
    if (has_word) memcpy(__builtin_assume_aligned(copy, 8), __builtin_assume_aligned(stored, 8), sizeof(uint64_t));
    __syncthreads();
    update(&drive);
    __syncthreads();
    if (has_word) memcpy(__builtin_assume_aligned(stored, 8), __builtin_assume_aligned(copy, 8), sizeof(uint64_t));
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
    __shared__ double sums[STEERING_SUM_COUNT], piston_work;
    for (int sum = 0; sum < STEERING_SUM_COUNT; sum++) {
        double total = needs_sum(system.constants, sum) ? add_block_sums(system, sum) : 0;
        if (has_stored_virial && sum >= SUM_STRESS) total += collect(system, TOTAL_VIRIAL_TENSOR + sum - SUM_STRESS);
        if (threadIdx.x == 0) sums[sum] = total;
    }
    // The thermostat and the barostat each take one warp.
    update_drive(system, [&](Drive *drive) {
        if (threadIdx.x == 0) steer_thermostat(drive, &system.constants, sums, phase);
        if (threadIdx.x == WARP_SIZE) piston_work = steer_box(drive, &system.constants, sums + SUM_STRESS, phase);
        __syncthreads();
        if (threadIdx.x == 0) drive->thermostat.work += piston_work;
    });
    if (has_stored_virial) discard_totals(system);
}

// Every thread of the kernel must call this, with its own part of the sums. It returns true for the thread that
// steered.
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
    if (!phase.stretches) {
        if (threadIdx.x == 0) system.control->drive.thermostat.work += all_work;
        return;
    }
    update_drive(system, [&](Drive *drive) {
        if (threadIdx.x != 0 || !conclude_step(drive, &system.constants, phase, all_work)) return;
        system.control->has_outgrown_box = true;
        system.control->stop = phase.step + 1;
    });
}

} // namespace
