// Pair forces from the lists of clusters.cuh, in single-precision arithmetic.
//
// A warp shares a half list, and from 8 to 32 threads share a full one. Each thread keeps all the members' positions
// and its part of their forces in registers.
#pragma once

#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/segments.cuh"
#include "kernels/md/gpu/totals.cuh"

#include "kernels/md/terms/pair.h"
#include <cfloat>

#if FAST_REAL_BITS == 32
namespace {

// What a thread knows of its cluster.
struct ClusterThread {
    PairCluster cluster;
    uint32_t lane, lanes; // among the cluster's threads
    const uint32_t *entries;
    uint32_t first_entries[2]; // of this thread; past the list's end they are stale, but still name atoms
    const Site *sites;
    Site own, first_site; // of member `lane % CLUSTER_SIZE`, and of the first entry
    CentredMember member;
    float scale[TRIANGLE_SIZE];
};

// A warp's start is a chain of loads, so it is kept short. These need no step, and can come before slot_runs.
template <ClusterMode MODE> __device__ __forceinline__ ClusterThread open_list(const System &system) {
    const ClusterList &list = system.clusters;
    const int lane_bits = MODE == HALF_CLUSTERS ? 5 : list.lane_bits;
    const auto slot = static_cast<uint32_t>(thread_index() >> lane_bits);
    ClusterThread thread;
    thread.cluster = load_row(list.clusters + slot);
    thread.lanes = 1U << lane_bits;
    thread.lane = threadIdx.x & (thread.lanes - 1);
    thread.entries = list.entries + int64_t{slot} * list.capacity;
    UNROLLED for (int k = 0; k < 2; k++) thread.first_entries[k] =
        __ldg(thread.entries + k * thread.lanes + thread.lane);
    return thread;
}

template <ClusterMode MODE>
__device__ __forceinline__ void load_members(const System &system, int64_t step, ClusterThread &thread) {
    constexpr uint32_t ENTRIES_IN_LINE = 32;
    thread.sites = system.sites(step);
    thread.own = load_row(thread.sites + thread.cluster.place_of(thread.lane % CLUSTER_SIZE));
    thread.first_site = load_row(thread.sites + (thread.first_entries[0] >> ENTRY_MASK_BITS));
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) thread.scale[k] =
        system.control->drive.present.metric.site_scale[k];
    if (thread.lane * ENTRIES_IN_LINE < thread.cluster.length) prefetch(thread.entries + thread.lane * ENTRIES_IN_LINE);
    thread.member = centre_member(thread.own.coordinate, system.clusters.site_limit);
    if (MODE == FULL_CLUSTERS) thread.member.is_compact &= __all_sync(WHOLE_WARP, thread.cluster.is_compact) != 0;
}

template <class T> __device__ __forceinline__ T of_member(T value, int member) {
    return __shfl_sync(WHOLE_WARP, value, member, CLUSTER_SIZE);
}

// Separations in a compact cluster. A neighbour is converted to floats once for all the members.
class CompactFrame {
  public:
    __device__ explicit CompactFrame(const ClusterThread &thread) : thread_(thread) {
        float own[3];
        vector_between(thread.member.mean, thread.own.coordinate, thread.scale, own);
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            UNROLLED for (int axis = 0; axis < 3; axis++) members_[k][axis] = of_member(own[axis], k);
        }
    }

    // `here` is a member's position.
    __device__ __forceinline__ static Separation between(const ClusterThread &thread, const float here[3],
                                                         const Site &other) {
        float there[3];
        vector_between(thread.member.mean, other.coordinate, thread.scale, there);
        const float d[3] = {here[0] - there[0], here[1] - there[1], here[2] - there[2]};
        return {{d[0], d[1], d[2]}, d[0] * d[0] + d[1] * d[1] + d[2] * d[2]};
    }

    __device__ __forceinline__ Separation apart(int member, const Site &other) const {
        return between(thread_, members_[member], other);
    }

    // These add position times force, axis by axis.
    __device__ __forceinline__ void add_moment(const Site &other, const float force[3], float sums[3]) const {
        float there[3];
        vector_between(thread_.member.mean, other.coordinate, thread_.scale, there);
        UNROLLED for (int axis = 0; axis < 3; axis++) sums[axis] += there[axis] * force[axis];
    }

    __device__ __forceinline__ void add_member_moments(const float forces[CLUSTER_SIZE][3], float sums[3]) const {
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            UNROLLED for (int axis = 0; axis < 3; axis++) sums[axis] += members_[k][axis] * forces[k][axis];
        }
    }

  private:
    const ClusterThread &thread_;
    float members_[CLUSTER_SIZE][3];
};

// To the nearest image. Both ends of a pair get the same length, to the bit.
__device__ __forceinline__ Separation exact_separation(const float scale[TRIANGLE_SIZE], const Site &own,
                                                       const Site &other) {
    float d[3];
    vector_between(other.coordinate, own.coordinate, scale, d);
    return {{d[0], d[1], d[2]}, __fmaf_rn(d[2], d[2], __fmaf_rn(d[1], d[1], __fmul_rn(d[0], d[0])))};
}

// Separations in any cluster, with the nearest image of each pair.
class WideFrame {
  public:
    __device__ explicit WideFrame(const ClusterThread &thread) : thread_(thread) {
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            UNROLLED for (int axis = 0; axis < 3; axis++) members_[k].coordinate[axis] =
                of_member(thread.own.coordinate[axis], k);
        }
    }

    __device__ __forceinline__ Separation apart(int member, const Site &other) const {
        return exact_separation(thread_.scale, members_[member], other);
    }

  private:
    const ClusterThread &thread_;
    Site members_[CLUSTER_SIZE];
};

// The classes below give a pair's force, which counts only if it is inside. This one takes any form, and can add to
// totals.
template <PairLoop LOOP> class GeneralPairs {
  public:
    __device__ GeneralPairs(const System &system, const ClusterThread &thread, float *totals)
        : system_(system), totals_(totals) {
        const Centre own = centre_of(&system.constants, &system.tables, LOOP, thread.own.kind, 0);
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++)
            members_[k] = {of_member(own.type, k), of_member(own.charge, k), 0};
    }

    __device__ __forceinline__ PairForce operator()(int member, Separation apart, uint32_t kind, bool is_listed) const {
        apart.squared = is_listed ? apart.squared : 0; // as an atom with itself, which counts for nothing
        const Neighbours other = neighbours_at(LOOP, apart, kind);
        return {pair_force(&system_.constants, &system_.tables, LOOP, &members_[member], &other, totals_).force_over_r,
                true};
    }

  private:
    const System &system_;
    float *totals_;
    Centre members_[CLUSTER_SIZE];
};

// Charges with a ScreeningRatio, and Lennard-Jones terms without a force shift for only the first LJ_COUNT members.
template <PairLoop LOOP, int LJ_COUNT> class ChargedPairs {
  public:
    __device__ ChargedPairs(const System &system, const ClusterThread &thread) : system_(system) {
        const Centre own = centre_of(&system.constants, &system.tables, LOOP_CHARGED_LJ, thread.own.kind, 0);
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) charges_[k] = of_member(own.charge, k);
        UNROLLED for (int k = 0; k < LJ_COUNT; k++) rows_[k] = of_member(own.type * system.constants.type_count, k);
    }

    __device__ __forceinline__ PairForce operator()(int member, Separation apart, uint32_t kind, bool is_listed) const {
        const Screening &screening = system_.constants.screening;
        const ScreeningRatio &ratio = system_.clusters.screening;
        const float r2 = apart.squared, inverse_r = lanes_inverse_root(r2), inverse_r2 = inverse_r * inverse_r;
        float above = r2 + ratio.above[3], below = r2 * ratio.below[5] + ratio.below[4];
        UNROLLED for (int n = 2; n >= 0; n--) above = above * r2 + ratio.above[n];
        UNROLLED for (int n = 3; n >= 0; n--) below = below * r2 + ratio.below[n];
        const float screened = fmaf(-above, lanes_reciprocal(below), inverse_r2 * inverse_r);
        const float product = charges_[member] * __ldg(system_.tables.charges + (kind >> TYPE_BITS));
        const bool is_screened = is_listed & (r2 < screening.cutoff_squared);
        if (member >= LJ_COUNT) return {product * screened, is_screened};
        const float force = lanes_where(is_screened, product * screened);
        float terms[4];
        lanes_rows(system_.tables.pairs, rows_[member % LJ_COUNT] + (kind & TYPE_MASK), terms);
        if constexpr (LOOP == LOOP_SWITCHED_LJ) {
            const PairForce lj = switched_lj_pair(&system_.constants.lj_switch, r2, inverse_r, terms, nullptr);
            return {force + lj.force_over_r, is_listed};
        }
        const float s6 = cube(terms[0] * inverse_r2), lj = (48 * s6 - 24) * (s6 * inverse_r2);
        return {is_listed & (r2 < terms[2]) ? force + terms[1] * lj : force, true};
    }

  private:
    const System &system_;
    float charges_[CLUSTER_SIZE];
    uint32_t rows_[LJ_COUNT]; // of the table of pairs
};

// The same as GeneralPairs, for Lennard-Jones with one type.
struct OneTypePairs {
    const System &system;
    float *totals;

    __device__ __forceinline__ PairForce operator()(int /*member*/, Separation apart, uint32_t /*kind*/,
                                                    bool is_listed) const {
        const LjTerms &only = system.constants.first_pair;
        const float terms[4] = {only.sigma_squared, only.epsilon, only.cutoff_squared, 0};
        const PairForce pair =
            lj_pair(false, is_listed ? apart.squared : 0, lanes_reciprocal(apart.squared), terms, totals);
        if (totals) {
            add_virial(&apart, pair.force_over_r, true, totals);
            totals[TOTAL_PAIRS] += lanes_where(pair.is_inside, 1);
        }
        return pair;
    }
};

// Lennard-Jones with one type, for a compact cluster, where the distance alone can decide. Lengths are in units of
// sigma, so the sum must be multiplied by 48 epsilon / sigma.
//
// The two ends of a pair round its distance differently. If only one took it as inside the cutoff, the momentum would
// change. So a pair within a narrow band around the cutoff is left out at first, and decided as WideFrame would.
class ReducedPairs {
  public:
    __device__ explicit ReducedPairs(float cutoff_squared) : band_start_(lanes_to_bits(cutoff_squared) - BAND / 2) {}

    __device__ __forceinline__ PairForce operator()(int /*member*/, Separation apart, uint32_t /*kind*/,
                                                    bool /*is_listed*/) const {
        const uint32_t bits = lanes_to_bits(squared(apart));
        least_into_band_ = min(least_into_band_, bits - band_start_);
        return {force_over_r(apart), bits < band_start_};
    }

    __device__ __forceinline__ static float force_over_r(const Separation &apart) {
        const float inverse_r2 = lanes_reciprocal(squared(apart)), inverse_r4 = inverse_r2 * inverse_r2;
        return (inverse_r4 * inverse_r2 - 0.5F) * (inverse_r4 * inverse_r4);
    }

    __device__ bool has_met_band() const { return least_into_band_ < BAND; }
    __device__ bool is_in_band(const Separation &apart) const {
        return lanes_to_bits(squared(apart)) - band_start_ < BAND;
    }

  private:
    static constexpr uint32_t BAND = 128; // in last places of the squared distance

    // The tiny start makes it negative for an atom with itself, and so out of range as an unsigned number.
    __device__ __forceinline__ static float squared(const Separation &apart) {
        const float *d = apart.vector;
        return fmaf(d[2], d[2], fmaf(d[1], d[1], fmaf(d[0], d[0], -FLT_MIN)));
    }

    uint32_t band_start_;
    mutable uint32_t least_into_band_ = UINT32_MAX; // of the pairs so far
};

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
    vector_between(thread.member.mean, own.coordinate, thread.scale, here);
    for (; finders != 0; finders &= finders - 1) {
#pragma unroll 4
        for (uint32_t at = __ffs(static_cast<int>(finders)) - 1; at < thread.cluster.length; at += thread.lanes) {
            const Site other = load_row(thread.sites + (__ldg(thread.entries + at) >> ENTRY_MASK_BITS));
            const Separation apart = CompactFrame::between(thread, here, other);
            if (!pairs.is_in_band(apart)) continue;
            const Separation exact = exact_separation(system.control->drive.present.metric.site_scale, own, other);
            if (!(exact.squared < system.constants.first_pair.cutoff_squared)) continue;
            UNROLLED for (int axis = 0; axis < 3; axis++) {
                const float along = ReducedPairs::force_over_r(apart) * apart.vector[axis];
                force[axis] += along, stress[axis] += along * apart.vector[axis];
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
        sweep_list<STRESS_BY_ATOM>(thread, CompactFrame(thread), pairs, sums, react);
    };
    float totals[PAIR_TOTAL_COUNT] = {};
    if (!thread.member.is_compact || !system.clusters.screening.holds || system.constants.shifts_force) {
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
        const bool is_reduced = !totals && thread.member.is_compact;
        const ReducedPairs reduced(terms.cutoff_squared * per_sigma * per_sigma);
        if (is_reduced) {
            UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) thread.scale[k] *= per_sigma;
            sweep(CompactFrame(thread), reduced);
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

// For a step that is not fused, as with bonded terms or a minimiser.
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
#endif
