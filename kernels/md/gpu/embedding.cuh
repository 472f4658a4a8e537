// The first pass of the embedded-atom method: each atom's density, and the slope of its embedding energy there.
// A density is a FastReal, or with atomic_fixed an integer, in a word of its own.
#pragma once

#include "kernels/md/gpu/forces.cuh"
#include <type_traits>

namespace {

template <class T> __device__ __forceinline__ T *density_of(const System &system, int64_t i) {
    return reinterpret_cast<T *>(system.densities) + i;
}

template <Reduction REDUCTION, PairLoop LOOP>
__global__ void __launch_bounds__(BLOCK_SIZE) sum_densities(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    using Sum = std::conditional_t<REDUCTION == REDUCTION_ATOMIC_FIXED, unsigned long long, FastReal>;
    const auto per_quantum = static_cast<FastReal>(1 / system.density_quantum);
    const AtomThread thread = this_thread(system);
    const Site *sites = system.sites(step), own = load_row(sites + thread.atom);
    const auto term = [&](DensityWay way, const Neighbours &other) -> Sum {
        const FastReal density =
            density_of_pair(&system.constants, &system.tables, LOOP, way, own.kind & TYPE_MASK, &other);
        if constexpr (REDUCTION == REDUCTION_ATOMIC_FIXED) {
            return static_cast<Sum>(FAST_MATH(llrint)(density * per_quantum));
        } else {
            return density;
        }
    };
    Sum sum = 0;
    for_each_neighbour<LOOP>(system, thread, sites, own, [&](uint32_t j, const Neighbours &other) {
        const Sum received = term(DENSITY_RECEIVED, other);
        sum += received;
        if (REDUCTION != REDUCTION_TREE && is_within_density(&system.tables, other.apart.squared))
            atomicAdd(density_of<Sum>(system, j), LOOP == LOOP_ALLOY ? term(DENSITY_GIVEN, other) : received);
    });
    sum = shuffle_sum(sum, 1 << system.list.lane_bits);
    if (!thread.is_leader) return;
    if constexpr (REDUCTION == REDUCTION_TREE) {
        *density_of<Sum>(system, thread.atom) = sum;
    } else {
        atomicAdd(density_of<Sum>(system, thread.atom), sum);
    }
}

// Atomics need zeros to add to.
template <class T> __device__ __forceinline__ T take_density(const System &system, int64_t i) {
    const T density = *density_of<T>(system, i);
    if (system.reduction != REDUCTION_TREE) *density_of<T>(system, i) = 0;
    return density;
}

__global__ void __launch_bounds__(BLOCK_SIZE)
    embed_atoms(const __grid_constant__ System system, int slot, bool wants_totals) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const int64_t i = thread_index();
    CurvePoint embedding = {0, 0};
    if (i < system.atom_count) {
        const FastReal density = system.reduction == REDUCTION_ATOMIC_FIXED
                                     ? static_cast<FastReal>(static_cast<double>(take_density<long long>(system, i)) *
                                                             system.density_quantum)
                                     : take_density<FastReal>(system, i);
        // With one type, a site's kind is taken by the slope.
        const FastWord kind = system.constants.loop == LOOP_EMBEDDED ? 0 : system.sites(step)[i].kind;
        embedding = embedding_at(&system.tables, static_cast<uint32_t>(kind), density);
        system.embedding_slopes[i] = embedding.slope;
        if (system.constants.loop == LOOP_EMBEDDED) system.sites(step)[i].kind = lanes_to_bits(embedding.slope);
    }
    // Embedded atoms have no bonded terms, so that source's partial sums are free.
    if (wants_totals) contribute(system, FROM_BONDED, TOTAL_PAIR_ENERGY, embedding.value);
}

} // namespace
