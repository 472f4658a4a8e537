// Pair forces, by each reduction method. The threads of an atom share its list.
#pragma once

#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/lanes.cuh"
#include "kernels/md/gpu/totals.cuh"

#include "kernels/md/terms/pair.h"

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

// Calls visit(j, neighbour) for each of this thread's neighbours.
template <PairLoop LOOP, class Visit>
__device__ __forceinline__ void for_each_neighbour(const System &system, const AtomThread &thread, const Site *sites,
                                                   const Site &own, Visit visit) {
    FastReal scale[TRIANGLE_SIZE];
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        scale[k] = LOOP == LOOP_PLAIN && !system.constants.changes_box
                       ? system.constants.metric.site_scale[k]
                       : system.control->drive.present.metric.site_scale[k];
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
        for (int k = 0; k < 4; k++)
            visit(neighbours[k],
                  neighbours_at(LOOP, separation_of(scale, LOOP == LOOP_PLAIN, &own, others[k].coordinate),
                                others[k].kind));
    }
}

// Calls visit(j, apart, pair) for each of this thread's pairs.
template <PairLoop LOOP, class Visit>
__device__ __forceinline__ void for_each_pair(const System &system, const AtomThread &thread, int64_t step,
                                              FastReal *totals, Visit visit) {
    const Site *sites = system.sites(step);
    const Site own = load_row(sites + thread.atom);
    const FastReal own_slope = LOOP >= LOOP_EMBEDDED ? system.embedding_slopes[thread.atom] : 0;
    const Centre centre = centre_of(&system.constants, &system.tables, LOOP, own.kind, own_slope);
    for_each_neighbour<LOOP>(system, thread, sites, own, [&](uint32_t j, Neighbours other) {
        if (LOOP == LOOP_ALLOY) other.embedding_slopes = __ldg(system.embedding_slopes + j);
        visit(j, other.apart.vector, pair_force(&system.constants, &system.tables, LOOP, &centre, &other, totals));
    });
}

template <class T> __device__ __forceinline__ void sum_over_lanes(const System &system, T force[3]) {
    for (int axis = 0; axis < 3; axis++) force[axis] = shuffle_sum(force[axis], 1 << system.list.lane_bits);
}

// Full list: every pair is computed from both ends, and nothing is written for the neighbour.
template <PairLoop LOOP>
__device__ __forceinline__ void gather_force(const System &system, const AtomThread &thread, int64_t step,
                                             FastReal *totals, FastReal force[3]) {
    force[0] = force[1] = force[2] = 0;
    for_each_pair<LOOP>(system, thread, step, totals, [&](uint32_t, const FastReal *apart, PairForce pair) {
        for (int axis = 0; axis < 3; axis++) force[axis] += pair.force_over_r * apart[axis];
    });
    sum_over_lanes(system, force);
}

// How a kernel that takes a whole step gets the force on its thread's atom. cluster_forces.cuh has another way.
template <PairLoop LOOP> class AtomGather {
  public:
    // Under a thermostat the code that steers runs in one thread, so it may as well spill as take registers from the
    // pair loop.
    static constexpr int BLOCKS_PER_SM = 0, DRIVEN_BLOCKS_PER_SM = FAST_REAL_BITS == 64 ? 5 : 8;

    // It reads only the lists, so it can come before slot_runs.
    __device__ explicit AtomGather(const System &system) : system_(system), thread_(this_thread(system)) {}

    __device__ uint32_t place() const { return thread_.atom; }
    __device__ bool is_leader() const { return thread_.is_leader; }

    __device__ __forceinline__ void find(int64_t step, FastReal force[3]) const {
        gather_force<LOOP>(system_, thread_, step, nullptr, force);
    }

    // `stress` gets this thread's share of the virial's diagonal.
    __device__ __forceinline__ void find(int64_t step, FastReal force[3], FastReal stress[3]) const {
        FastReal totals[PAIR_TOTAL_COUNT] = {};
        gather_force<LOOP == LOOP_PLAIN ? LOOP_LJ : LOOP>(system_, thread_, step, totals, force);
        for (int axis = 0; axis < 3; axis++) stress[axis] = totals[TOTAL_VIRIAL_TENSOR + axis] / 2; // met twice
    }

  private:
    const System &system_;
    AtomThread thread_;
};

// Half list: every pair is computed once, and its reaction is added to the neighbour atomically.
template <PairLoop LOOP>
__device__ __forceinline__ void scatter_force(const System &system, const AtomThread &thread, int64_t step,
                                              FastReal *totals) {
    FastReal force[3] = {};
    for_each_pair<LOOP>(system, thread, step, totals, [&](uint32_t j, const FastReal *apart, PairForce pair) {
        FastReal reaction[3];
        for (int axis = 0; axis < 3; axis++) {
            reaction[axis] = -pair.force_over_r * apart[axis];
            force[axis] -= reaction[axis];
        }
        if (pair.is_inside) add_force(system, j, reaction);
    });
    sum_over_lanes(system, force);
    if (thread.is_leader) add_force(system, thread.atom, force);
}

// The same in integers, so action and reaction cancel exactly and the order of additions is immaterial.
template <PairLoop LOOP>
__device__ __forceinline__ void scatter_fixed_force(const System &system, const AtomThread &thread, int64_t step,
                                                    FastReal *totals) {
    const auto per_quantum = static_cast<FastReal>(1 / system.force_quantum);
    long long force[3] = {};
    bool is_in_range = true;
    for_each_pair<LOOP>(system, thread, step, totals, [&](uint32_t j, const FastReal *apart, PairForce pair) {
        if (!pair.is_inside) return;
        long long reaction[3];
        for (int axis = 0; axis < 3; axis++) {
            const FastReal quanta = -(pair.force_over_r * per_quantum) * apart[axis];
            is_in_range &= FAST_MATH(fabs)(quanta) < static_cast<FastReal>(0x1p60);
            reaction[axis] = FAST_MATH(llrint)(quanta);
            force[axis] -= reaction[axis];
        }
        add_force(system, j, reaction);
    });
    if (!is_in_range) report_runaway(system, system.atoms.particles[thread.atom].index, step);
    sum_over_lanes(system, force);
    if (thread.is_leader) add_force(system, thread.atom, force);
}

template <Reduction REDUCTION, PairLoop LOOP, bool WANTS_TOTALS>
__device__ __forceinline__ void store_pair_forces(const System &system, int64_t step) {
    const AtomThread thread = this_thread(system);
    FastReal thread_totals[PAIR_TOTAL_COUNT] = {};
    FastReal *totals = WANTS_TOTALS ? thread_totals : nullptr;
    if constexpr (REDUCTION == REDUCTION_TREE) {
        FastReal force[3];
        gather_force<LOOP>(system, thread, step, totals, force);
        for (int axis = 0; axis < 3; axis++) {
            if (thread.is_leader) *force_component<FastReal>(system, thread.atom, axis) = force[axis];
        }
    } else if constexpr (REDUCTION == REDUCTION_ATOMIC) {
        scatter_force<LOOP>(system, thread, step, totals);
    } else {
        scatter_fixed_force<LOOP>(system, thread, step, totals);
    }
    if constexpr (WANTS_TOTALS) {
        const double share = REDUCTION == REDUCTION_TREE ? 0.5 : 1; // a full list meets each pair twice
        contribute_each<0, PAIR_TOTAL_COUNT>(system, FROM_PAIRS, share, thread_totals);
        contribute(system, FROM_PAIRS, TOTAL_LIST_GROUPS, thread.is_leader ? thread.group_count : 0);
    }
}

template <Reduction REDUCTION, PairLoop LOOP, bool WANTS_TOTALS>
__global__ void __launch_bounds__(BLOCK_SIZE) find_forces(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    if (WANTS_TOTALS && takes_totals(system, slot, step)) {
        store_pair_forces<REDUCTION, LOOP, WANTS_TOTALS>(system, step);
    } else {
        store_pair_forces<REDUCTION, LOOP, false>(system, step);
    }
}

} // namespace
