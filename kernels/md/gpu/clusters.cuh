// Neighbour lists that are shared by clusters of eight atoms.
//
// The cell grid's rows along x are about as wide as a cube that holds eight atoms, so eight consecutive atoms of a row
// lie close together. A cluster's list has each single atom that is near any of them. A thread loads one entry and
// pairs it with all eight. About half of those pairs are out of range, but the loads, the list's size and any atomics
// are shared eight ways, and they are what limits the speed of a list for each atom.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/runtime/cuda_support.cuh"

namespace {

constexpr int CLUSTER_SIZE = 8;

// An entry has an atom's place above these bits. Bit k is set if the atom pairs with the cluster's member k.
constexpr int ENTRY_MASK_BITS = CLUSTER_SIZE;
constexpr int64_t MAX_CLUSTERED_ATOMS = int64_t{1} << (32 - ENTRY_MASK_BITS);

// Neighbours lie at most this many rows away.
constexpr int MAX_ROW_REACH = 5;

enum ClusterMode {
    NO_CLUSTERS,   // a list for each atom
    HALF_CLUSTERS, // each pair once, with reactions added by integer atomics: for charges, whose pairs cost most
    FULL_CLUSTERS, // each pair from both ends: for Lennard-Jones with one type
};

struct PairCluster {
    alignas(16) uint32_t first; // the place of its first atom
    uint32_t length;            // of its list
    uint32_t members;           // four bits for each: its place less `first`
    uint8_t size;               // 0 in a spare slot
    uint8_t lj_count;           // the members that have Lennard-Jones terms, which come first
    bool is_compact;            // by its anchors, which unlike sites cannot make distant atoms look close

    __device__ uint32_t place_of(uint32_t member) const { return first + (members >> 4 * member & 15); }
};

__device__ __forceinline__ PairCluster spare_slot() {
    PairCluster spare = {};
    spare.is_compact = true;
    return spare;
}

// The cells of another row that can hold neighbours of the atoms in one cell.
struct RowReach {
    alignas(8) int offset; // from that cell to the first of them along x, modulo the row's length
    int length;            // 0 if there are none
};

// The force over r of erf(splitting r) / r, as a ratio of polynomials in r^2, by rising power. The numerator's last
// coefficient is 1. It takes fewer operations than the series of screening.h.
struct ScreeningRatio {
    bool holds; // up to the cutoff
    float above[4], below[6];
};

// Row r has the slots from `first place / CLUSTER_SIZE + r`. That needs no prefix sum, and wastes at most a slot a row.
struct ClusterList {
    ClusterMode mode;
    uint32_t slot_count, capacity;
    int lane_bits; // a cluster has 2^lane_bits threads, from 8 to 32
    PairCluster *clusters;
    uint32_t *entries;         // [slot_count][capacity], by ascending place
    const RowReach *row_reach; // [2 reach[2] + 1][2 reach[1] + 1]
    const bool *has_lj;        // by type
    // How far a member may be from the mean for the cluster to be compact, in the units of a Site and of an Anchor.
    int site_limit[3], anchor_limit[3];
    ScreeningRatio screening;
    float per_quantum; // of the forces, with half lists
    float per_sigma;   // with full lists
};

// Whether a search goes all the way round an axis. A row's index then does not tell which of its images is near.
__host__ __device__ inline bool spans_axis(const CellGrid &grid, int axis) {
    return 2 * grid.reach[axis] + 1 > grid.count[axis];
}

struct ClusterCentre {
    uint32_t mean[3];
    bool is_compact; // every cluster of the warp
};

// Each run of CLUSTER_SIZE lanes passes the members of one cluster.
__device__ __forceinline__ ClusterCentre find_centre(const uint32_t coordinate[3], const int limit[3]) {
    ClusterCentre centre;
    bool is_near = true;
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const uint32_t first = __shfl_sync(WHOLE_WARP, coordinate[axis], 0, CLUSTER_SIZE);
        int share = static_cast<int>(coordinate[axis] - first) >> 3;
        UNROLLED for (int distance = 1; distance < CLUSTER_SIZE; distance *= 2) share +=
            __shfl_xor_sync(WHOLE_WARP, share, distance);
        centre.mean[axis] = first + static_cast<uint32_t>(share);
        const auto offset = static_cast<int>(coordinate[axis] - centre.mean[axis]);
        is_near &= offset < limit[axis] && offset > -limit[axis];
    }
    centre.is_compact = __all_sync(WHOLE_WARP, is_near);
    return centre;
}

// `scale` is the length per unit of the coordinates. The products must not be fused with what follows, so that an atom
// gets the same vector as a member and as an entry.
template <bool MAY_TILT = true>
__device__ __forceinline__ void vector_between(const uint32_t from[3], const uint32_t to[3],
                                               const float scale[TRIANGLE_SIZE], float vector[3]) {
    float d[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) d[axis] = static_cast<float>(static_cast<int>(to[axis] - from[axis]));
    UNROLLED for (int axis = 0; axis < 3; axis++) vector[axis] = __fmul_rn(scale[axis], d[axis]);
    if (!MAY_TILT) return;
    vector[0] = __fmaf_rn(scale[BOX_XZ], d[2], __fmaf_rn(scale[BOX_XY], d[1], vector[0]));
    vector[1] = __fmaf_rn(scale[BOX_YZ], d[2], vector[1]);
}

} // namespace
