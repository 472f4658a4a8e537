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
    const ThermostatKind kind = constants.thermostat.kind;
    return kind != THERMOSTAT_LANGEVIN && kind != THERMOSTAT_BY_GROUP && (sum == SUM_KINETIC || constants.is_middle);
}

// Every thread of the block must call this. Only four additions are in double.
__device__ __forceinline__ void store_block_sum(const System &system, int sum, FastReal value) {
    __shared__ FastReal warp_sums[SUM_COUNT][BLOCK_SIZE / WARP_SIZE];
    value = shuffle_sum(value, WARP_SIZE);
    if (threadIdx.x % WARP_SIZE == 0) warp_sums[sum][threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    if (threadIdx.x != 0) return;
    double total = 0;
    for (const FastReal warp_sum : warp_sums[sum]) total += static_cast<double>(warp_sum);
    partial_row(system, TOTAL_STEERING + sum)[blockIdx.x] = total;
}

__device__ __forceinline__ int bath_count(const System &system) {
    return system.constants.thermostat.kind == THERMOSTAT_BY_GROUP ? system.tables.outside->bath_count : 0;
}

// Every thread of the block must call this, with its part of its own bath's sum.
__device__ __forceinline__ void store_bath_sums(const System &system, int own_bath, FastReal value) {
#pragma unroll 1
    for (int b = 0; b < bath_count(system); b++) store_block_sum(system, SUM_OF_BATH + b, b == own_bath ? value : 0);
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
    __shared__ double sums[SUM_COUNT], piston_work;
    for (int sum = 0; sum < STEERING_SUM_COUNT; sum++) {
        double total = needs_sum(system.constants, sum) ? add_block_sums(system, sum) : 0;
        if (has_stored_virial && sum >= SUM_STRESS)
            total += system.constants.own_share * collect(system, TOTAL_VIRIAL_TENSOR + sum - SUM_STRESS);
        if (threadIdx.x == 0) sums[sum] = total;
    }
    for (int b = 0; b < bath_count(system); b++) {
        const double kinetic = add_block_sums(system, SUM_OF_BATH + b);
        if (threadIdx.x == 0) sums[SUM_OF_BATH + b] = kinetic;
    }
    // The thermostats and the barostat each take one warp.
    update_drive(system, [&](Drive *drive) {
        if (threadIdx.x == 0) steer_thermostat(drive, &system.constants, sums, phase);
        if (threadIdx.x == 0 && bath_count(system) > 0)
            steer_baths(drive, &system.constants, system.tables.outside, sums + SUM_OF_BATH, phase);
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

// Every thread of the kernel must call this, after it has moved its atoms, with the work that was done on them. If it
// `stirs_baths`, it has stored their shares of that work.
__device__ __forceinline__ void conclude_in_last_block(const System &system, Phase phase, FastReal work,
                                                       bool stirs_baths) {
    const bool sums_work = system.constants.sums_work;
    if (!sums_work && !phase.moves_box) return;
    if (sums_work) store_block_sum(system, SUM_KINETIC, work);
    if (!is_last_block(system)) return;
    const double all_work = sums_work ? add_block_sums(system, SUM_KINETIC) : 0;
    for (int b = 0; stirs_baths && b < bath_count(system); b++) {
        const double heat = add_block_sums(system, SUM_OF_BATH + b);
        if (threadIdx.x == 0) system.control->drive.baths[b].work += heat;
    }
    if (!phase.moves_box) {
        if (threadIdx.x == 0) system.control->drive.thermostat.work += all_work;
        return;
    }
    if (stirs_baths) __syncthreads(); // other threads copy what thread 0 has just written
    update_drive(system, [&](Drive *drive) {
        if (threadIdx.x != 0 || !conclude_step(drive, &system.constants, phase, all_work)) return;
        system.control->has_outgrown_box = true;
        system.control->stop = phase.step + 1;
    });
}

} // namespace
