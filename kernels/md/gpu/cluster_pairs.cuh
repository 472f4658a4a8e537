// The parts of a cluster's inner loop: a frame gives the separation of a member and an entry, and a class of pairs
// gives their force. cluster_forces.cuh puts them together.
#pragma once

#include "kernels/md/gpu/segments.cuh"
#include "kernels/md/gpu/system.cuh"

#include "kernels/md/terms/pair.h"
#include <cfloat>

#if FAST_REAL_BITS == 32
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster
namespace {

// What a thread knows of its cluster.
struct ClusterThread {
    PairCluster cluster;
    uint32_t lane, lanes; // among the cluster's threads
    const uint32_t *entries;
    uint32_t first_entries[2]; // of this thread; past the list's end they are stale, but still name atoms
    const Site *sites;
    Site own, first_site; // of member `lane % CLUSTER_SIZE`, and of the first entry
    ClusterCentre centre;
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
    thread.centre = find_centre(thread.own.coordinate, system.clusters.site_limit);
    if (MODE == FULL_CLUSTERS) thread.centre.is_compact &= __all_sync(WHOLE_WARP, thread.cluster.is_compact) != 0;
}

template <class T> __device__ __forceinline__ T of_member(T value, int member) {
    return __shfl_sync(WHOLE_WARP, value, member, CLUSTER_SIZE);
}

// Separations in a compact cluster. A neighbour is converted to floats once for all the members.
template <bool MAY_TILT = true> class CompactFrame {
  public:
    __device__ explicit CompactFrame(const ClusterThread &thread) : thread_(thread) {
        float own[3];
        vector_between(thread.centre.mean, thread.own.coordinate, thread.scale, own);
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            UNROLLED for (int axis = 0; axis < 3; axis++) members_[k][axis] = of_member(own[axis], k);
        }
    }

    // `here` is a member's position.
    __device__ __forceinline__ static Separation between(const ClusterThread &thread, const float here[3],
                                                         const Site &other) {
        float there[3];
        vector_between<MAY_TILT>(thread.centre.mean, other.coordinate, thread.scale, there);
        const float d[3] = {here[0] - there[0], here[1] - there[1], here[2] - there[2]};
        return {{d[0], d[1], d[2]}, d[0] * d[0] + d[1] * d[1] + d[2] * d[2]};
    }

    __device__ __forceinline__ Separation apart(int member, const Site &other) const {
        return between(thread_, members_[member], other);
    }

    // These add position times force, axis by axis.
    __device__ __forceinline__ void add_moment(const Site &other, const float force[3], float sums[3]) const {
        float there[3];
        vector_between(thread_.centre.mean, other.coordinate, thread_.scale, there);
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

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
#endif
