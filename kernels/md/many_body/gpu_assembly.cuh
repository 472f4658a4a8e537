// From the gradients of bonds to forces, totals and shares, for every many-body potential. See gpu.cuh.
#pragma once

#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/totals.cuh"
#include "kernels/md/many_body/gpu_lanes.cuh"

#include "kernels/md/many_body/bond.h"

namespace {

// One vector store in single precision.
struct alignas(FAST_REAL_BITS == 64 ? 8 : 16) Delivery {
    FastReal force[3];
};

// With its padding, or the compiler would store the parts one by one.
__device__ __forceinline__ void store_delivery(Delivery *to, const FastReal force[3]) {
#if FAST_REAL_BITS == 32
    *reinterpret_cast<float4 *>(to) = {force[0], force[1], force[2], 0};
#else
    *to = {{force[0], force[1], force[2]}};
#endif
}

// Passed by value, after the System.
struct Sites {
    ManyBodyTerms terms;
    FastReal beyond; // a distance past every cutoff
    FastReal per_force_quantum;
    int turns;         // how many atoms a team takes, one after another
    int slots;         // that a list has room for
    int work_size;     // of a team's NepWork, in numbers
    uint16_t *mirrors; // laid out as the list is; NULL unless the method is `tree`
    Delivery *inboxes; // [slots][atom_count]; likewise. All are zero between steps.
    int64_t *shares;
};

// The place of an atom's slot among the words of the list, which has one lane for each atom.
__device__ __forceinline__ int64_t word_of_slot(const NeighbourList &list, uint32_t atom, uint32_t slot) {
    return 4 * (list.first_group(atom) - list.groups) + (slot / 4 * 4 * WARP_SIZE + slot % 4);
}

// An entry of a list, as its centre sees it. Past the end of the list it is the centre itself, at no distance.
struct Entry {
    Separation apart;
    uint32_t place, kind; // see bond_kind
};

// A team's view of its centre's list.
class Neighbourhood {
  public:
    __device__ Neighbourhood(const System &system, const Sites &own, int64_t step, int64_t atom)
        : exists(atom < system.atom_count), place(exists ? static_cast<uint32_t>(atom) : 0),
          length(exists ? 4 * system.list.group_count[place] : 0), system_(system), own_(own),
          sites_(system.sites(step)), centre_(load_row(sites_ + place)) {}

    __device__ uint32_t type() const { return static_cast<uint32_t>(centre_.kind) & TYPE_MASK; }

    __device__ __forceinline__ Entry entry(uint32_t slot) const {
        const int64_t word = word_of_slot(system_.list, place, slot);
        const uint32_t other =
            slot < length ? __ldg(reinterpret_cast<const uint32_t *>(system_.list.groups) + word) : place;
        const uint32_t mirror = slot < length && own_.mirrors ? __ldg(own_.mirrors + word) : 0;
        const Site site = load_row(sites_ + other);
        return {bond_between(system_.control->drive.present.metric.site_scale, centre_.coordinate, site.coordinate),
                other, static_cast<uint32_t>(bond_kind(site.kind, mirror))};
    }

    const bool exists;
    const uint32_t place, length;

  private:
    const System &system_;
    const Sites &own_;
    const Site *sites_;
    const Site centre_;
};

__device__ __forceinline__ void add_shares(const Sites &own, uint32_t place, const FastReal *shares, int count) {
    auto *row = reinterpret_cast<unsigned long long *>(own.shares) + int64_t{place} * SHARE_COUNT;
    const auto per_quantum = static_cast<FastReal>(own.terms.per_share_quantum);
    UNROLLED for (int k = 0; k < count; k++) {
        if (shares[k] != 0)
            atomicAdd(row + k, static_cast<unsigned long long>(FAST_MATH(llrint)(shares[k] * per_quantum)));
    }
}

// What one thread has gathered from its bonds. With WANTS_SHARES it writes nothing but shares.
template <bool WANTS_SHARES> class Assembly {
  public:
    __device__ Assembly(const System &system, const Sites &own, int64_t step)
        : system_(system), own_(own), step_(step) {}

    __device__ __forceinline__ void add_energy(FastReal energy) {
        sums_[SUM_OF_ENERGY] += energy;
        kept_[SHARE_ENERGY] += energy, kept_[SHARE_SITE_ENERGY] += energy;
    }

    __device__ __forceinline__ void add_bond(const BondForce &bond, uint32_t place, uint32_t kind) {
        if constexpr (WANTS_SHARES) {
            FastReal given[SHARE_COUNT];
            share_bond(&bond, given, kept_);
            add_shares(own_, place, given, SHARE_COUNT);
        } else {
            add_bond_sums(&bond, sums_);
            sums_[SUM_OF_BONDS] += 1;
            push_neighbour(bond.gradient, place, kind >> TYPE_BITS);
        }
    }

    // The whole warp calls this, after the last bond of each of its teams of `width` threads.
    __device__ __forceinline__ void finish_centre(const Neighbourhood &centre, int width) {
        if constexpr (WANTS_SHARES) {
            if (centre.exists) add_shares(own_, centre.place, kept_, SHARE_FLUX_VIRIAL);
            UNROLLED for (FastReal &share : kept_) share = 0;
        } else {
            push_centre(centre, width);
        }
    }

    // The whole block calls this.
    __device__ __forceinline__ void contribute_totals(uint32_t groups) const {
        double sums[BOND_SUM_COUNT], totals[PAIR_TOTAL_COUNT] = {};
        UNROLLED for (int k = 0; k < BOND_SUM_COUNT; k++) sums[k] = static_cast<double>(sums_[k]);
        add_sums_to_totals(sums, totals);
        UNROLLED for (int t = 0; t < PAIR_TOTAL_COUNT; t++) {
            const bool is_tensor = t >= TOTAL_VIRIAL_TENSOR;
            if (is_tensor ? system_.constants.wants_tensors
                          : t == TOTAL_PAIR_ENERGY || t == TOTAL_VIRIAL || t == TOTAL_PAIRS)
                contribute(system_, FROM_PAIRS, t, totals[t]);
        }
        contribute(system_, FROM_PAIRS, TOTAL_LIST_GROUPS, groups);
    }

  private:
    __device__ __forceinline__ void push_neighbour(const FastReal gradient[3], uint32_t place, uint32_t mirror) {
        const FastReal reaction[3] = {-gradient[0], -gradient[1], -gradient[2]};
        if (system_.reduction == REDUCTION_ATOMIC_FIXED) {
            push_in_quanta(reaction, place);
            return;
        }
        UNROLLED for (int axis = 0; axis < 3; axis++) force_[axis] += gradient[axis];
        if (system_.reduction == REDUCTION_ATOMIC) {
            add_force(system_, place, reaction);
        } else if (mirror != NO_MIRROR) {
            store_delivery(own_.inboxes + int64_t{mirror} * system_.atom_count + place, reaction);
        }
    }

    // The centre takes the same integers, so action and reaction cancel exactly.
    __device__ __forceinline__ void push_in_quanta(const FastReal reaction[3], uint32_t place) {
        long long quanta[3];
        UNROLLED for (int axis = 0; axis < 3; axis++) {
            const FastReal exact = reaction[axis] * own_.per_force_quantum;
            if (!(FAST_MATH(fabs)(exact) < static_cast<FastReal>(0x1p56)))
                report_runaway(system_, system_.atoms.particles[place].index, step_);
            quanta[axis] = FAST_MATH(llrint)(exact);
            quanta_[axis] -= quanta[axis];
        }
        add_force(system_, place, quanta);
    }

    __device__ __forceinline__ void push_centre(const Neighbourhood &centre, int width) {
        const bool is_leader = centre.exists && threadIdx.x % width == 0;
        if (system_.reduction == REDUCTION_ATOMIC_FIXED) {
            UNROLLED for (long long &sum : quanta_) sum = shuffle_sum(sum, width);
            if (is_leader) add_force(system_, centre.place, quanta_);
        } else {
            UNROLLED for (FastReal &sum : force_) sum = shuffle_sum(sum, width);
            if (is_leader && system_.reduction == REDUCTION_ATOMIC) add_force(system_, centre.place, force_);
            UNROLLED for (int axis = 0; axis < 3; axis++) {
                if (is_leader && system_.reduction == REDUCTION_TREE)
                    *force_component<FastReal>(system_, centre.place, axis) = force_[axis];
            }
        }
        UNROLLED for (int axis = 0; axis < 3; axis++) force_[axis] = 0, quanta_[axis] = 0;
    }

    const System &system_;
    const Sites &own_;
    int64_t step_;
    FastReal force_[3] = {}, sums_[BOND_SUM_COUNT] = {}, kept_[SHARE_FLUX_VIRIAL] = {};
    long long quanta_[3] = {};
};

// A thread for each atom.
__global__ void __launch_bounds__(BLOCK_SIZE)
    find_mirrors(const __grid_constant__ System system, const __grid_constant__ Sites own) {
    if (!rebuild_runs(system) || thread_index() >= system.atom_count || system.control->longest_list != 0) return;
    const auto i = static_cast<uint32_t>(thread_index());
    const NeighbourList &list = system.list;
    for (uint32_t slot = 0; slot < 4 * list.group_count[i]; slot++) {
        const int64_t word = word_of_slot(list, i, slot);
        const uint32_t j = reinterpret_cast<const uint32_t *>(list.groups)[word];
        const uint32_t groups = j == i ? 0 : list.group_count[j];
        uint32_t mirror = NO_MIRROR;
        for (uint32_t g = 0; g < groups && mirror == NO_MIRROR; g++) {
            const uint4 group = __ldg(list.first_group(j) + size_t{g} * WARP_SIZE);
            const uint32_t theirs[4] = {group.x, group.y, group.z, group.w};
            UNROLLED for (uint32_t k = 0; k < 4; k++) mirror = theirs[k] == i ? 4 * g + k : mirror;
        }
        own.mirrors[word] = static_cast<uint16_t>(mirror);
    }
}

// A thread for each atom. It adds in the order of the list.
__global__ void __launch_bounds__(BLOCK_SIZE)
    empty_inboxes(const __grid_constant__ System system, const __grid_constant__ Sites own, int slot) {
    int64_t step = 0;
    const int64_t i = thread_index(), stride = system.atom_count;
    if (!slot_runs(system, slot, step) || i >= system.atom_count) return;
    FastReal force[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) force[axis] = *force_component<FastReal>(system, i, axis);
    Delivery *inbox = own.inboxes + i;
    for (uint32_t groups = system.list.group_count[i]; groups > 0; groups--, inbox += 4 * stride) {
        Delivery deliveries[4];
        UNROLLED for (int k = 0; k < 4; k++) deliveries[k] = inbox[k * stride];
        UNROLLED for (int k = 0; k < 4; k++) {
            const FastReal *given = deliveries[k].force, none[3] = {};
            UNROLLED for (int axis = 0; axis < 3; axis++) force[axis] += given[axis];
            if (given[0] != 0 || given[1] != 0 || given[2] != 0) store_delivery(inbox + k * stride, none);
        }
    }
    UNROLLED for (int axis = 0; axis < 3; axis++) * force_component<FastReal>(system, i, axis) = force[axis];
}

} // namespace
