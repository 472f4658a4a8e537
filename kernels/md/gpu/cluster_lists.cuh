// Forming clusters from the sorted atoms, and listing their neighbours, with a warp for each cluster.
#pragma once

#include "kernels/md/gpu/segments.cuh"
#include "kernels/md/gpu/system.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster
namespace {

// The part of a row that is searched may wrap round, and is then two segments.
constexpr int MAX_SEARCH_SEGMENTS = 2 * (2 * MAX_ROW_REACH + 1) * (2 * MAX_ROW_REACH + 1);

__device__ __forceinline__ uint32_t row_start(const System &system, uint32_t row) {
    return __ldg(system.cell_start + row * static_cast<uint32_t>(system.constants.grid.count[0]));
}

// The warp tries 32 rows at a time.
__device__ __forceinline__ uint32_t row_of_slot(const System &system, uint32_t slot) {
    const auto rows = static_cast<uint32_t>(system.constants.grid.count[1] * system.constants.grid.count[2]);
    uint32_t low = 0;
#pragma unroll 1
    for (int shift = (31 - __clz(static_cast<int>(rows))) / 5 * 5; shift >= 0; shift -= 5) {
        const uint32_t row = low + (lane_index() << shift);
        const bool is_reached = row < rows && row_start(system, row) / CLUSTER_SIZE + row <= slot;
        low += static_cast<uint32_t>(__popc(__ballot_sync(WHOLE_WARP, is_reached)) - 1) << shift;
    }
    return low;
}

// The rows along one axis that a cluster searches, by ascending index.
class RowSpan {
  public:
    __device__ RowSpan(const CellGrid &grid, int axis, int own, bool is_forward_only)
        : count_(grid.count[axis]), least_(is_forward_only ? 0 : -grid.reach[axis]) {
        const bool is_whole = spans_axis(grid, axis);
        length = is_whole ? count_ : grid.reach[axis] - least_ + 1;
        if (is_whole) least_ = -own;
        first_ = own + least_ + (own + least_ < 0 ? count_ : 0);
        wrapped_ = max(0, first_ + length - count_);
    }

    __device__ int index(int k) const { return k < wrapped_ ? k : first_ + k - wrapped_; }
    // From the cluster's own row. It changes sign when two rows swap roles.
    __device__ int offset(int k) const { return least_ + (k < wrapped_ ? k + count_ - first_ : k - wrapped_); }

    int length;

  private:
    int count_, least_, first_, wrapped_;
};

// The atoms that may be near those in cells `low` to `high` of a row. A half list takes only the rows that lie ahead,
// and the later atoms of its own.
__device__ __forceinline__ void find_candidates(const System &system, const PairCluster &cluster, int row, int low,
                                                int high, Segments &candidates) {
    const CellGrid &grid = system.constants.grid;
    const bool is_half = system.clusters.mode == HALF_CLUSTERS;
    const int own_z = row / grid.count[1];
    const RowSpan ys(grid, 1, row - own_z * grid.count[1], false), zs(grid, 2, own_z, is_half);
    const float per_y = __frcp_rn(static_cast<float>(ys.length));
#pragma unroll 1
    for (int base = 0; base < ys.length * zs.length; base += WARP_SIZE) {
        const int k = base + static_cast<int>(lane_index());
        const int kz = static_cast<int>((static_cast<float>(k) + 0.5F) * per_y), ky = k - kz * ys.length;
        const int dy = ys.offset(ky), dz = zs.offset(kz), ahead = dz != 0 ? dz : dy;
        RowReach reach = {};
        if (kz < zs.length && !(is_half && ahead < 0)) {
            const int y = spans_axis(grid, 1) ? 0 : dy + grid.reach[1],
                      z = spans_axis(grid, 2) ? 0 : dz + grid.reach[2];
            reach = system.clusters.row_reach[z * (2 * grid.reach[1] + 1) + y];
        }
        PlaceRange ranges[2] = {};
        if (reach.length > 0) {
            const uint32_t *starts = system.cell_start + (zs.index(kz) * grid.count[1] + ys.index(ky)) * grid.count[0];
            const int first = low + reach.offset - (low + reach.offset >= grid.count[0] ? grid.count[0] : 0);
            const int end = first + min(reach.length + high - low, grid.count[0]);
            const uint32_t least = is_half && ahead == 0 ? cluster.first + 1 : 0;
            ranges[0] = {max(__ldg(starts), least), __ldg(starts + max(end - grid.count[0], 0))};
            ranges[1] = {max(__ldg(starts + first), least), __ldg(starts + min(end, grid.count[0]))};
        }
        candidates.append(ranges);
    }
}

// Puts the atoms with Lennard-Jones terms first. Returns the members that pair with the atom at `first + lane % 8`.
__device__ __forceinline__ uint32_t order_members(const System &system, PairCluster &cluster) {
    const uint32_t own = lane_index() % CLUSTER_SIZE, everyone = (1U << cluster.size) - 1;
    if (system.clusters.mode == FULL_CLUSTERS) {
        cluster.lj_count = cluster.size;
        cluster.members = 0x76543210U & ~0U >> 4 * (CLUSTER_SIZE - cluster.size);
        return everyone & ~(1U << own);
    }
    const bool has_lj =
        own < cluster.size && system.clusters.has_lj[system.atoms.particles[cluster.first + own].kind & TYPE_MASK];
    const uint32_t with_lj = __ballot_sync(WHOLE_WARP, has_lj) & everyone;
    const auto earlier_with = static_cast<uint32_t>(__popc(with_lj & ((1U << own) - 1)));
    const uint32_t earlier_without = own - earlier_with;
    cluster.lj_count = static_cast<uint8_t>(__popc(with_lj));
    cluster.members = own < cluster.size ? own << 4 * (has_lj ? earlier_with : cluster.lj_count + earlier_without) : 0;
    UNROLLED for (int distance = 1; distance < CLUSTER_SIZE; distance *= 2) cluster.members |=
        __shfl_xor_sync(WHOLE_WARP, cluster.members, distance);
    return ((1U << earlier_with) - 1) | ((1U << earlier_without) - 1) << cluster.lj_count;
}

// The members within the list's radius of an atom. A hit is the sign bit of the squared distance's excess, which for a
// compact cluster is |a|^2 - radius^2 - 2 a.b + |b|^2.
template <bool MAY_TILT> class CompactSearch {
  public:
    __device__ CompactSearch(const CellGrid &grid, const Anchor &own, const ClusterCentre &centre) : grid_(grid) {
        float a[3];
        vector_between(centre.mean, own.fraction, grid.scale, a);
        const float terms[4] = {-2 * a[0], -2 * a[1], -2 * a[2],
                                a[0] * a[0] + a[1] * a[1] + a[2] * a[2] - grid.radius_squared};
        UNROLLED for (int axis = 0; axis < 3; axis++) mean_[axis] = centre.mean[axis];
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            UNROLLED for (int n = 0; n < 4; n++) terms_[k][n] = __shfl_sync(WHOLE_WARP, terms[n], k);
        }
    }

    __device__ __forceinline__ uint32_t hits(const Anchor &other) const {
        float b[3];
        vector_between<MAY_TILT>(mean_, other.fraction, grid_.scale, b);
        const float squared = b[0] * b[0] + b[1] * b[1] + b[2] * b[2];
        uint32_t bits = 0;
        UNROLLED for (int k = CLUSTER_SIZE - 1; k >= 0; k--) {
            const float *t = terms_[k];
            const float excess = fmaf(t[0], b[0], fmaf(t[1], b[1], fmaf(t[2], b[2], t[3]))) + squared;
            bits = __funnelshift_l(__float_as_uint(excess), bits, 1);
        }
        return bits;
    }

  private:
    const CellGrid &grid_;
    uint32_t mean_[3];
    float terms_[CLUSTER_SIZE][4];
};

// The same for any cluster, with the nearest image of each pair.
struct WideSearch {
    const System &system;
    const PairCluster &cluster;

    __device__ __forceinline__ uint32_t hits(const Anchor &other) const {
        const CellGrid *grid = &system.constants.grid;
        uint32_t bits = 0;
#pragma unroll 2
        for (int k = CLUSTER_SIZE - 1; k >= 0; k--) {
            const Anchor own = load_row(system.anchors + cluster.place_of(k));
            const float excess = anchor_distance_squared(grid, &own, &other, true) - grid->radius_squared;
            bits = __funnelshift_l(__float_as_uint(excess), bits, 1);
        }
        return bits;
    }
};

// Returns the list's length, counting any entries that did not fit. `partners` is from order_members.
template <class Search>
__device__ __forceinline__ uint32_t write_entries(const System &system, const PairCluster &cluster, uint32_t partners,
                                                  const Segments &candidates, const Search &search, uint32_t *entries) {
    const uint32_t everyone = (1U << cluster.size) - 1, earlier_lanes = (1U << lane_index()) - 1;
    SegmentCursor cursor(candidates);
    uint32_t length = 0, next_place = cursor.place_of(min(lane_index(), candidates.count() - 1));
    Anchor next = load_row(system.anchors + next_place);
#pragma unroll 2
    for (uint32_t k = lane_index(); k - lane_index() < candidates.count(); k += WARP_SIZE) {
        const uint32_t place = next_place, own = place - cluster.first;
        const Anchor other = next;
        next_place = cursor.place_of(min(k + WARP_SIZE, candidates.count() - 1));
        next = load_row(system.anchors + next_place);
        const uint32_t of_own = __shfl_sync(WHOLE_WARP, partners, static_cast<int>(own));
        const uint32_t mask = search.hits(other) & (own < cluster.size ? of_own : everyone);
        const bool is_listed = mask != 0 && k < candidates.count();
        const uint32_t listed = __ballot_sync(WHOLE_WARP, is_listed), at = length + __popc(listed & earlier_lanes);
        if (is_listed && at < system.clusters.capacity) entries[at] = place << ENTRY_MASK_BITS | mask;
        length += __popc(listed);
    }
    return length;
}

// Special pairs are left to the bonded kernel, so their bits are cleared.
__device__ __forceinline__ void mask_special_pairs(const System &system, const PairCluster &cluster,
                                                   uint32_t *entries) {
    __syncwarp();
    const uint32_t member = lane_index() % CLUSTER_SIZE;
    if (member >= cluster.size || cluster.length == 0) return;
    const int64_t *start = system.tables.special_start + system.atoms.particles[cluster.place_of(member)].index;
    for (int64_t k = start[0] + lane_index() / CLUSTER_SIZE; k < start[1]; k += WARP_SIZE / CLUSTER_SIZE) {
        const uint32_t place = system.place_of_atom[system.tables.special_partners[k]];
        uint32_t low = 0;
        for (uint32_t left = cluster.length; left > 1; left -= left / 2)
            low += entries[low + left / 2] >> ENTRY_MASK_BITS <= place ? left / 2 : 0;
        if (entries[low] >> ENTRY_MASK_BITS == place) atomicAnd(entries + low, ~(1U << member));
    }
}

__global__ void __launch_bounds__(BLOCK_SIZE, 6) list_clusters(const __grid_constant__ System system) {
    __shared__ Segment segments[BLOCK_SIZE / WARP_SIZE][MAX_SEARCH_SEGMENTS];
    const ClusterList &list = system.clusters;
    const auto slot = static_cast<uint32_t>(thread_index() / WARP_SIZE);
    if (!rebuild_runs(system)) return;
    const uint32_t row = row_of_slot(system, slot), start = row_start(system, row), end = row_start(system, row + 1);
    PairCluster cluster = {};
    cluster.first = start + (slot - row - start / CLUSTER_SIZE) * CLUSTER_SIZE;
    if (cluster.first >= end) {
        if (lane_index() == 0) list.clusters[slot] = spare_slot();
        return;
    }
    cluster.size = static_cast<uint8_t>(min(end - cluster.first, uint32_t{CLUSTER_SIZE}));
    const uint32_t first_cell = row * system.constants.grid.count[0];
    Segments candidates(segments[threadIdx.x / WARP_SIZE]);
    find_candidates(system, cluster, static_cast<int>(row),
                    static_cast<int>(system.anchors[cluster.first].cell - first_cell),
                    static_cast<int>(system.anchors[cluster.first + cluster.size - 1].cell - first_cell), candidates);
    const uint32_t partners = order_members(system, cluster);
    const Anchor own = load_row(system.anchors + cluster.place_of(lane_index() % CLUSTER_SIZE));
    const ClusterCentre centre = find_centre(own.fraction, list.anchor_limit);
    cluster.is_compact = centre.is_compact;
    uint32_t *entries = list.entries + int64_t{slot} * list.capacity;
    const CellGrid &grid = system.constants.grid;
    const auto write = [&](const auto &search) {
        return write_entries(system, cluster, partners, candidates, search, entries);
    };
    cluster.length = candidates.count() == 0 ? 0
                     : !centre.is_compact    ? write(WideSearch{system, cluster})
                     : grid.is_tilted        ? write(CompactSearch<true>(grid, own, centre))
                                             : write(CompactSearch<false>(grid, own, centre));
    if (lane_index() == 0) list.clusters[slot] = cluster;
    if (cluster.length > list.capacity) {
        atomicMax(&system.control->longest_list, cluster.length);
    } else if (system.tables.special_start) {
        mask_special_pairs(system, cluster, entries);
    }
}

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
