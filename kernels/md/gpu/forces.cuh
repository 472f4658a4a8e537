// Pair forces, by each reduction method. The threads of an atom share its list.
#pragma once

#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/lanes.cuh"
#include "kernels/md/gpu/totals.cuh"

#include "kernels/md/lj.h"

namespace {

struct AtomThread {
    uint32_t atom;  // threads past the last atom stand in for it, with an empty list
    uint32_t lane;  // among the threads of the atom
    bool is_leader; // the one thread that writes for the atom
    uint32_t group_count;
    const uint4 *groups;
};

__device__ __forceinline__ AtomThread this_thread(const System &system) {
    const int64_t thread = thread_index(), atom = thread >> system.list.lane_bits;
    const bool exists = atom < system.atom_count;
    const auto lane = static_cast<uint32_t>(thread - (atom << system.list.lane_bits));
    return {exists ? static_cast<uint32_t>(atom) : system.atom_count - 1, lane, exists && lane == 0,
            exists ? system.list.group_count[atom] : 0, system.list.first_group(thread)};
}

// Through the read-only cache, 16 bytes at a time.
template <class Row> __device__ __forceinline__ Row load_row(const Row *from) {
    uint4 pieces[sizeof(Row) / sizeof(uint4)];
    for (size_t k = 0; k < sizeof(Row) / sizeof(uint4); k++)
        pieces[k] = __ldg(reinterpret_cast<const uint4 *>(from) + k);
    Row row;
    memcpy(&row, pieces, sizeof row);
    return row;
}

// Calls visit(j, pair) for each of this thread's neighbours.
template <bool IS_PLAIN, class Visit>
__device__ __forceinline__ void for_each_pair(const System &system, const AtomThread &thread, int64_t step,
                                              FastReal *totals, Visit visit) {
    const Site *sites = system.sites(step);
    const Site own = load_row(sites + thread.atom);
    const LjTerms *row = system.pairs + static_cast<size_t>(own.type) * system.constants.type_count;
    const uint32_t lanes = 1U << system.list.lane_bits;
    const uint4 *group = thread.groups;
    // The list is read once a step, so it streams past the caches; the next group is always on its way.
    uint4 next = thread.lane < thread.group_count ? __ldcs(group) : uint4{};
#pragma unroll 1
    for (uint32_t g = thread.lane; g < thread.group_count; g += lanes) {
        const uint32_t neighbours[4] = {next.x, next.y, next.z, next.w};
        group += WARP_SIZE;
        if (g + lanes < thread.group_count) next = __ldcs(group);
        Site others[4];
#pragma unroll
        for (int k = 0; k < 4; k++) others[k] = load_row(sites + neighbours[k]);
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const LjLanes terms = lj_lanes(IS_PLAIN ? system.constants.first_pair : load_row(row + others[k].type));
            const Separation apart = separation_of(&system.constants, IS_PLAIN, &own, others[k].coordinate);
            visit(neighbours[k], lj_pair(&system.constants, IS_PLAIN, apart, &terms, totals));
        }
    }
}

template <class T> __device__ __forceinline__ void sum_over_lanes(const System &system, T force[3]) {
    for (int axis = 0; axis < 3; axis++) force[axis] = shuffle_sum(force[axis], 1 << system.list.lane_bits);
}

// Full list: every pair is computed from both ends, and nothing is written for the neighbour.
template <bool IS_PLAIN>
__device__ __forceinline__ void gather_force(const System &system, const AtomThread &thread, int64_t step,
                                             FastReal *totals, FastReal force[3]) {
    force[0] = force[1] = force[2] = 0;
    for_each_pair<IS_PLAIN>(system, thread, step, totals, [&](uint32_t, const LjPair &pair) {
        for (int axis = 0; axis < 3; axis++) force[axis] += pair.force_over_r * pair.separation[axis];
    });
    sum_over_lanes(system, force);
}

// Half list: every pair is computed once, and its reaction is added to the neighbour atomically.
template <bool IS_PLAIN>
__device__ __forceinline__ void scatter_force(const System &system, const AtomThread &thread, int64_t step,
                                              FastReal *totals) {
    FastReal force[3] = {};
    for_each_pair<IS_PLAIN>(system, thread, step, totals, [&](uint32_t j, const LjPair &pair) {
        FastReal reaction[3];
        for (int axis = 0; axis < 3; axis++) {
            reaction[axis] = -pair.force_over_r * pair.separation[axis];
            force[axis] -= reaction[axis];
        }
        if (pair.is_inside) add_force(system, j, reaction);
    });
    sum_over_lanes(system, force);
    if (thread.is_leader) add_force(system, thread.atom, force);
}

// The same in integers, so action and reaction cancel exactly and the order of additions is immaterial.
template <bool IS_PLAIN>
__device__ __forceinline__ void scatter_fixed_force(const System &system, const AtomThread &thread, int64_t step,
                                                    FastReal *totals) {
    const auto per_quantum = static_cast<FastReal>(1 / system.force_quantum);
    long long force[3] = {};
    bool is_in_range = true;
    for_each_pair<IS_PLAIN>(system, thread, step, totals, [&](uint32_t j, const LjPair &pair) {
        if (!pair.is_inside) return;
        long long reaction[3];
        for (int axis = 0; axis < 3; axis++) {
            const FastReal quanta = -(pair.force_over_r * per_quantum) * pair.separation[axis];
            is_in_range &= FAST_MATH(fabs)(quanta) < static_cast<FastReal>(0x1p60);
            reaction[axis] = FAST_MATH(llrint)(quanta);
            force[axis] -= reaction[axis];
        }
        add_force(system, j, reaction);
    });
    if (!is_in_range) report_runaway(system, system.atoms.rank[thread.atom], step);
    sum_over_lanes(system, force);
    if (thread.is_leader) add_force(system, thread.atom, force);
}

template <Reduction REDUCTION, bool IS_PLAIN, bool WANTS_TOTALS>
__global__ void __launch_bounds__(BLOCK_SIZE) find_forces(const System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const AtomThread thread = this_thread(system);
    FastReal thread_totals[PAIR_TOTAL_COUNT] = {};
    FastReal *totals = WANTS_TOTALS ? thread_totals : nullptr;
    if constexpr (REDUCTION == REDUCTION_TREE) {
        FastReal force[3];
        gather_force<IS_PLAIN>(system, thread, step, totals, force);
        for (int axis = 0; axis < 3; axis++) {
            if (thread.is_leader) *force_component<FastReal>(system, thread.atom, axis) = force[axis];
        }
    } else if constexpr (REDUCTION == REDUCTION_ATOMIC) {
        scatter_force<IS_PLAIN>(system, thread, step, totals);
    } else {
        scatter_fixed_force<IS_PLAIN>(system, thread, step, totals);
    }
    if constexpr (WANTS_TOTALS) {
        const double share = REDUCTION == REDUCTION_TREE ? 0.5 : 1; // a full list meets each pair twice
#pragma unroll
        for (int t = 0; t < PAIR_TOTAL_COUNT; t++) contribute(system, t, share * thread_totals[t]);
        contribute(system, TOTAL_LIST_GROUPS, thread.is_leader ? thread.group_count : 0);
    }
}

} // namespace
