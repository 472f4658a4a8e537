// Pair forces from the lists of clusters.cuh, in single-precision arithmetic.
//
// A warp shares a half list, and from 8 to 32 threads share a full one. Each thread keeps all the members' positions
// and its part of their forces in registers.
#pragma once

#include "kernels/md/gpu/cluster_pairs.cuh"
#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/totals.cuh"

#if FAST_REAL_BITS == 32
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster
namespace {

// Adds forces to the fixed-point store, where the order of the additions makes no difference.
class FixedForces {
  public:
    __device__ explicit FixedForces(const System &system) : system_(system) {}

    __device__ __forceinline__ void add(uint32_t place, int axis, float force) {
        const float quanta = force * system_.clusters.per_quantum;
        size_ += fabsf(quanta);
        atomicAdd(force_component<unsigned long long>(system_, 0, axis) + place,
                  static_cast<unsigned long long>(__float2ll_rn(quanta)));
    }

    __device__ bool is_in_range() const { return size_ < 0x1p60F; }

  private:
    const System &system_;
    float size_ = 0; // of all that was added
};

// Written plainly, this becomes a shift, an AND and a comparison for each bit.
__device__ __forceinline__ bool has_bit(uint32_t word, int bit) {
    uint32_t masked = 0;
    asm("and.b32 %0, %1, %2;" : "=r"(masked) : "r"(word), "r"(1U << bit));
    return masked != 0;
}

// Written plainly, this may become a branch.
__device__ __forceinline__ void add_product_if(bool condition, float a, float b, float &sum) {
    asm("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p fma.rn.f32 %0, %1, %2, %0; }"
        : "+f"(sum)
        : "f"(a), "f"(b), "r"(static_cast<int>(condition)));
}

// One thread's part of them.
struct ClusterSums {
    float forces[CLUSTER_SIZE][3];
    float stress[3]; // the virial's diagonal
};

// By atom, it is the sum of position times force. That needs a compact frame and the reactions, and then costs so
// little that it is always taken.
enum Stress { NO_STRESS, STRESS_BY_PAIR, STRESS_BY_ATOM };

template <Stress STRESS>
__device__ __forceinline__ void add_pair(const ClusterThread &thread, int member, const Separation &apart,
                                         PairForce pair, ClusterSums &sums, float reaction[3]) {
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const float along = apart.vector[axis];
        add_product_if(pair.is_inside, pair.force_over_r, along, sums.forces[member][axis]);
        add_product_if(pair.is_inside, -pair.force_over_r, along, reaction[axis]);
        if (STRESS == STRESS_BY_PAIR) {
            add_product_if(pair.is_inside && member < thread.cluster.size, pair.force_over_r * along, along,
                           sums.stress[axis]);
        }
    }
}

// Goes through this thread's entries, and calls react(place, force) with each one's force. The next site and the entry
// after it are always on their way.
template <Stress STRESS, class Frame, class Pairs, class React>
__device__ __forceinline__ void sweep_list(const ClusterThread &thread, const Frame &frame, const Pairs &pairs,
                                           ClusterSums &sums, React react) {
    const auto lanes = static_cast<int>(thread.lanes);
    const uint32_t *at = thread.entries + thread.lane;
    int left = static_cast<int>(thread.cluster.length - thread.lane);
    uint32_t next = thread.first_entries[0], after = thread.first_entries[1];
    Site next_site = thread.first_site;
#pragma unroll 1
    for (; left > 0; left -= lanes, at += lanes) {
        const uint32_t entry = next;
        const Site other = next_site;
        next = after;
        next_site = load_row(thread.sites + (next >> ENTRY_MASK_BITS));
        if (left > 2 * lanes) after = __ldg(at + 2 * lanes);
        float reaction[3] = {};
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            const Separation apart = frame.apart(k, other);
            add_pair<STRESS>(thread, k, apart, pairs(k, apart, other.kind, has_bit(entry, k)), sums, reaction);
        }
        if constexpr (STRESS == STRESS_BY_ATOM) frame.add_moment(other, reaction, sums.stress);
        react(entry >> ENTRY_MASK_BITS, reaction);
    }
    if constexpr (STRESS == STRESS_BY_ATOM) frame.add_member_moments(sums.forces, sums.stress);
}

// After sum_member_forces. About one thread in a thousand has met the band, and each member then goes through that
// thread's entries again.
__device__ __forceinline__ void add_band_pairs(const System &system, const ClusterThread &thread,
                                               const ReducedPairs &pairs, float force[3], float stress[3]) {
    uint32_t finders = __ballot_sync(WHOLE_WARP, pairs.has_met_band());
    if (finders == 0 || thread.lane >= thread.cluster.size) return;
    finders = finders >> (lane_index() - thread.lane) & ~0U >> (WARP_SIZE - thread.lanes);
    const Site own = load_row(thread.sites + thread.cluster.place_of(thread.lane));
    float here[3];
    vector_between(thread.centre.mean, own.coordinate, thread.scale, here);
    const auto site_at = [&](uint32_t at) {
        return load_row(thread.sites + (__ldg(thread.entries + at) >> ENTRY_MASK_BITS));
    };
    // A small system's step waits for this, so the search has no branch, and its loads overlap.
    constexpr uint32_t AT_ONCE = 4;
    for (; finders != 0; finders &= finders - 1) {
#pragma unroll 1
        for (uint32_t first = __ffs(static_cast<int>(finders)) - 1; first < thread.cluster.length;
             first += AT_ONCE * thread.lanes) {
            uint32_t found = 0;
            UNROLLED for (uint32_t k = 0; k < AT_ONCE; k++) {
                const uint32_t at = first + k * thread.lanes;
                const Site other = site_at(min(at, thread.cluster.length - 1));
                const bool is_in_band = pairs.is_in_band(CompactFrame<>::between(thread, here, other));
                found |= static_cast<uint32_t>(is_in_band & (at < thread.cluster.length)) << k;
            }
#pragma unroll 1
            for (; found != 0; found &= found - 1) {
                const Site other = site_at(first + (__ffs(static_cast<int>(found)) - 1) * thread.lanes);
                const Separation exact = exact_separation(system.control->drive.present.metric.site_scale, own, other);
                if (!(exact.squared < system.constants.first_pair.cutoff_squared)) continue;
                const Separation apart = CompactFrame<>::between(thread, here, other);
                UNROLLED for (int axis = 0; axis < 3; axis++) {
                    const float along = ReducedPairs::force_over_r(apart) * apart.vector[axis];
                    force[axis] += along, stress[axis] += along * apart.vector[axis];
                }
            }
        }
    }
}

// Each thread ends with the force on member `lane % CLUSTER_SIZE`. At each level of the tree it hands on the half of
// its members that it will not end with.
__device__ __forceinline__ void sum_member_forces(const ClusterThread &thread, float (&forces)[CLUSTER_SIZE][3],
                                                  float force[3]) {
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        UNROLLED for (int half = CLUSTER_SIZE / 2; half > 0; half /= 2) {
            const bool is_upper = (threadIdx.x & half) != 0;
            UNROLLED for (int k = 0; k < half; k++) {
                const float lower = forces[k][axis], upper = forces[k + half][axis];
                forces[k][axis] =
                    (is_upper ? upper : lower) + __shfl_xor_sync(WHOLE_WARP, is_upper ? lower : upper, half);
            }
        }
        force[axis] = forces[0][axis];
    }
    for (uint32_t distance = CLUSTER_SIZE; distance < thread.lanes; distance *= 2) {
        UNROLLED for (int axis = 0; axis < 3; axis++) force[axis] +=
            __shfl_xor_sync(WHOLE_WARP, force[axis], static_cast<int>(distance));
    }
}

// A measurement takes all the totals, and a barostat now and then the virial's diagonal. Every thread of the block must
// call this.
template <bool IS_MEASURED>
__device__ __forceinline__ void contribute_pairs(const System &system, const ClusterThread &thread, int64_t step,
                                                 double share, const float totals[PAIR_TOTAL_COUNT],
                                                 const float stress[3]) {
    if constexpr (IS_MEASURED) {
        contribute_each<0, PAIR_TOTAL_COUNT>(system, FROM_PAIRS, share, totals);
        contribute(system, FROM_PAIRS, TOTAL_LIST_GROUPS, thread.lane == 0 ? thread.cluster.length / 4 : 0);
    } else if (system.constants.barostat.is_on && takes_totals(system, 0, step)) {
        UNROLLED for (int axis = 0; axis < 3; axis++)
            contribute(system, FROM_PAIRS, TOTAL_VIRIAL_TENSOR + axis, share * stress[axis]);
    }
}

template <PairLoop LOOP, bool IS_MEASURED>
__global__ void __launch_bounds__(BLOCK_SIZE, IS_MEASURED ? 3 : 4)
    find_half_cluster_forces(const __grid_constant__ System system, int slot) {
    ClusterThread thread = open_list<HALF_CLUSTERS>(system);
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    load_members<HALF_CLUSTERS>(system, step, thread);
    ClusterSums sums = {};
    FixedForces store(system);
    const auto react = [&](uint32_t place, const float reaction[3]) {
        if (fabsf(reaction[0]) + fabsf(reaction[1]) + fabsf(reaction[2]) == 0) return;
        UNROLLED for (int axis = 0; axis < 3; axis++) store.add(place, axis, reaction[axis]);
    };
    const auto sweep_charges = [&](const auto &pairs) {
        sweep_list<STRESS_BY_ATOM>(thread, CompactFrame<>(thread), pairs, sums, react);
    };
    float totals[PAIR_TOTAL_COUNT] = {};
    if (!thread.centre.is_compact || !system.clusters.screening.holds || system.constants.shifts_force) {
        sweep_list<STRESS_BY_PAIR>(thread, WideFrame(thread),
                                   GeneralPairs<LOOP>(system, thread, IS_MEASURED ? totals : nullptr), sums, react);
    } else if constexpr (IS_MEASURED) {
        sweep_charges(GeneralPairs<LOOP>(system, thread, totals));
    } else if (thread.cluster.lj_count <= 3) { // as most clusters of water
        sweep_charges(ChargedPairs<LOOP, 3>(system, thread));
    } else if (thread.cluster.lj_count <= 5) {
        sweep_charges(ChargedPairs<LOOP, 5>(system, thread));
    } else {
        sweep_charges(ChargedPairs<LOOP, CLUSTER_SIZE>(system, thread));
    }
    float force[3];
    sum_member_forces(thread, sums.forces, force);
    const uint32_t member = thread.lane % CLUSTER_SIZE, place = thread.cluster.place_of(member);
    const auto axis = static_cast<int>(thread.lane / CLUSTER_SIZE);
    if (member < thread.cluster.size && axis < 3)
        store.add(place, axis, axis == 0 ? force[0] : axis == 1 ? force[1] : force[2]);
    if (!store.is_in_range()) report_runaway(system, system.atoms.particles[place].index, step);
    contribute_pairs<IS_MEASURED>(system, thread, step, 1, totals, sums.stress);
}

// The force on a thread's own member, from a full list. It has the interface of AtomGather.
class ClusterGather {
  public:
    static constexpr int BLOCKS_PER_SM = 5, DRIVEN_BLOCKS_PER_SM = 5;

    __device__ explicit ClusterGather(const System &system)
        : thread(open_list<FULL_CLUSTERS>(system)), system_(system) {}

    __device__ uint32_t place() const { return thread.cluster.place_of(thread.lane % CLUSTER_SIZE); }
    __device__ bool is_leader() const { return thread.lane < thread.cluster.size; }

    __device__ __forceinline__ void find(int64_t step, float force[3]) {
        float stress[3];
        find_with<NO_STRESS>(step, force, stress, nullptr);
    }

    __device__ __forceinline__ void find(int64_t step, float force[3], float stress[3]) {
        find_with<STRESS_BY_PAIR>(step, force, stress, nullptr);
    }

    // `totals` may be NULL. It gains each pair in full, and `stress` gets half.
    template <Stress STRESS>
    __device__ __forceinline__ void find_with(int64_t step, float force[3], float stress[3], float *totals) {
        load_members<FULL_CLUSTERS>(system_, step, thread);
        if (is_leader()) { // for the move that follows
            prefetch(system_.atoms.particles + place());
            prefetch(system_.atoms.velocity + 3 * int64_t{place()});
            prefetch(system_.anchors + place());
        }
        ClusterSums sums = {};
        const auto sweep = [&](const auto &frame, const auto &pairs) {
            sweep_list<STRESS>(thread, frame, pairs, sums, [](uint32_t, const float *) {});
        };
        const LjTerms &terms = system_.constants.first_pair;
        const float per_sigma = system_.clusters.per_sigma;
        const bool is_reduced = !totals && thread.centre.is_compact;
        const ReducedPairs reduced(terms.cutoff_squared * per_sigma * per_sigma);
        if (is_reduced) {
            UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) thread.scale[k] *= per_sigma;
            if (STRESS != NO_STRESS || system_.constants.grid.is_tilted) {
                sweep(CompactFrame<>(thread), reduced);
            } else {
                sweep(CompactFrame<false>(thread), reduced);
            }
        } else {
            sweep(WideFrame(thread), OneTypePairs{system_, totals});
        }
        sum_member_forces(thread, sums.forces, force);
        add_band_pairs(system_, thread, reduced, force, sums.stress);
        UNROLLED for (int axis = 0; axis < 3; axis++) {
            force[axis] *= is_reduced ? 48 * terms.epsilon * per_sigma : 1;
            stress[axis] = sums.stress[axis] * (is_reduced ? 24 * terms.epsilon : 0.5F);
        }
    }

    ClusterThread thread;

  private:
    const System &system_;
};

// For a step that is not fused, as with bonded terms.
template <bool IS_MEASURED>
__global__ void __launch_bounds__(BLOCK_SIZE)
    find_full_cluster_forces(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    ClusterGather gather(system);
    float totals[PAIR_TOTAL_COUNT] = {}, force[3], stress[3] = {};
    if constexpr (IS_MEASURED) {
        gather.find_with<NO_STRESS>(step, force, stress, totals);
    } else if (system.constants.barostat.is_on && takes_totals(system, slot, step)) {
        gather.find(step, force, stress);
    } else {
        gather.find(step, force);
    }
    for (int axis = 0; axis < 3 && gather.is_leader(); axis++)
        *force_component<float>(system, gather.place(), axis) = force[axis];
    contribute_pairs<IS_MEASURED>(system, gather.thread, step, IS_MEASURED ? 0.5 : 1, totals, stress);
}

template <bool IS_MEASURED> auto cluster_kernel(const System &system) {
    if (system.clusters.mode == FULL_CLUSTERS) return &find_full_cluster_forces<IS_MEASURED>;
    return system.constants.loop == LOOP_SWITCHED_LJ ? &find_half_cluster_forces<LOOP_SWITCHED_LJ, IS_MEASURED>
                                                     : &find_half_cluster_forces<LOOP_CHARGED_LJ, IS_MEASURED>;
}

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
#endif
