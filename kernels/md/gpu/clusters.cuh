// Neighbour lists that are shared by clusters of eight atoms.
//
// The cell grid's rows along x are about as wide as a cube that holds eight atoms, so eight consecutive atoms of a row
// lie close together. A cluster's list has each single atom that is near any of them. A thread loads one entry and
// pairs it with all eight. About half of those pairs are out of range, but the loads, the list's size and any atomics
// are shared eight ways, and they are what bounds a list for each atom.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/md/terms/mesh_plan.h"
#include "kernels/runtime/cuda_support.cuh"

namespace {

constexpr int CLUSTER_SIZE = 8;

// An entry has an atom's place above these bits. Bit k is set if the atom pairs with the cluster's member k.
constexpr int ENTRY_MASK_BITS = CLUSTER_SIZE;
constexpr int64_t MAX_CLUSTERED_ATOMS = int64_t{1} << (32 - ENTRY_MASK_BITS);

// Neighbours lie at most this many rows away.
constexpr int MAX_ROW_REACH = 5;

// A cluster is compact if its atoms are within this many cutoffs of their mean along each edge. Positions relative to
// that mean are then accurate as floats.
constexpr double COMPACT_RADIUS = 0.75;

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

// From a weighted minimax fit in z^2, for z = splitting r up to 3.6. Its error is under 3e-7 of the value at 0.
ScreeningRatio screening_ratio(const Coulomb &coulomb) {
    constexpr double ABOVE[] = {0.752252997396, 0.0515306802234, 0.0150329998108, 0.0017456853115, 3.41567377277e-05};
    constexpr double BELOW[] = {
        1, 0.668511142412, 0.206750436866, 0.0388010078559, 0.00464231943021, 0.000400684862223};
    ScreeningRatio ratio = {};
    ratio.holds = coulomb.splitting * coulomb.cutoff <= 3.6;
    for (int n = 0; n < 4; n++)
        ratio.above[n] = static_cast<float>(ABOVE[n] / ABOVE[4] * pow(coulomb.splitting, 2 * n - 8));
    for (int n = 0; n < 6; n++)
        ratio.below[n] = static_cast<float>(BELOW[n] / ABOVE[4] * pow(coulomb.splitting, 2 * n - 11));
    return ratio;
}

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

// A minimiser may start from forces that fixed point cannot hold, and eight atoms in double would spill registers.
ClusterMode cluster_mode(const MdModel *model, Reduction reduction) {
    constexpr double LEAST_NEIGHBOURS = 50; // with fewer, a cluster is as large as the cutoff
    if (FAST_REAL_BITS == 64 || reduction != REDUCTION_TREE || model->pair_form != PAIR_LJ ||
        model->atom_count > MAX_CLUSTERED_ATOMS ||
        md_mean_neighbours(model, model->cutoff + model->skin) < LEAST_NEIGHBOURS) {
        return NO_CLUSTERS;
    }
    if (model->coulomb.charge) return model->minimiser.is_on ? NO_CLUSTERS : HALF_CLUSTERS;
    const bool is_plain = model->type_count == 1 && !model->shifts_force && model->lj_switch.kind == SWITCH_NONE;
    return is_plain && model->topology.special_count == 0 ? FULL_CLUSTERS : NO_CLUSTERS;
}

// The radius of a list, with a margin for the rounding of cell coordinates.
double search_radius(const CellGrid &grid) { return 1.0001 * sqrt(static_cast<double>(grid.radius_squared)); }

// Cells are thin along x, with about one atom each, so that sorting by cell also sorts a row.
void fit_grid_to_clusters(const MdModel *model, CellGrid &grid) {
    const double radius = search_radius(grid), atoms = static_cast<double>(model->atom_count);
    // The mean density is too low for a slab or a droplet, hence the upper limit.
    const double cube = cbrt(CLUSTER_SIZE * box_volume(&model->box) / atoms);
    const double side = fmin(cube, model->coulomb.charge ? radius / 2 : radius);
    for (int axis = 1; axis < 3; axis++) {
        const double radii = box_width(&model->box, axis) / radius;
        grid.count[axis] = static_cast<int>(fmax(1, fmin(round(radii * radius / side), floor(radii * MAX_ROW_REACH))));
        grid.reach[axis] = static_cast<int>(fmin(ceil(grid.count[axis] / radii), MAX_ROW_REACH));
    }
    grid.count[0] = static_cast<int>(ceil(atoms / grid.count[1] / grid.count[2]));
    grid.reach[0] = static_cast<int>(ceil(grid.count[0] * radius / box_width(&model->box, 0)));
    grid.fold[0] = grid.fold[1] = grid.fold[2] = 0;
    grid.total = grid.count[0] * grid.count[1] * grid.count[2];
}

// Whether a search goes all the way round an axis. A row's index then does not tell which of its images is near.
__host__ __device__ inline bool spans_axis(const CellGrid &grid, int axis) {
    return 2 * grid.reach[axis] + 1 > grid.count[axis];
}

// By interval arithmetic on the separation of two atoms whose rows are `rows_apart` along y and z.
RowReach reach_of_row(const Box &box, const CellGrid &grid, const int rows_apart[3]) {
    double cell[TRIANGLE_SIZE], size[TRIANGLE_SIZE], middle[3] = {}, half[3] = {};
    for (int k = 0; k < TRIANGLE_SIZE; k++) size[k] = fabs(cell[k] = box.edges[k] / grid.count[COLUMN_OF(k)]);
    for (int axis = 1; axis < 3; axis++) {
        middle[axis] = spans_axis(grid, axis) ? 0 : rows_apart[axis];
        half[axis] = spans_axis(grid, axis) ? grid.count[axis] / 2.0 : 1;
    }
    const double centre[3] = TRIANGLE_TIMES(cell, middle), spread[3] = TRIANGLE_TIMES(size, half);
    double chord_squared = pow(search_radius(grid), 2);
    for (int axis = 1; axis < 3; axis++) chord_squared -= pow(fmax(0, fabs(centre[axis]) - spread[axis]), 2);
    if (chord_squared <= 0) return {};
    const double reach = sqrt(chord_squared) + spread[0];
    const auto low = static_cast<int>(fmax(floor((-centre[0] - reach) / cell[BOX_LX]), -grid.reach[0]));
    const auto high = static_cast<int>(fmin(ceil((-centre[0] + reach) / cell[BOX_LX]), grid.reach[0]));
    if (high < low) return {};
    return {(low % grid.count[0] + grid.count[0]) % grid.count[0], high - low + 1};
}

// Lengthens the sites' period until no entry of a compact cluster has a false image in range of a member.
void fit_sites_to_clusters(const MdModel *model, MdConstants &constants) {
    const double least_period = 1.05 * 2 * ((1 + COMPACT_RADIUS) * model->cutoff + model->skin);
    for (int axis = 0; axis < 3; axis++) {
        const double periods = box_width(&constants.box, axis) / least_period;
        for (int &shift = constants.site_shift[axis]; shift > 0 && ldexp(1, shift) > periods; shift--) {
            for (int k = 0; k < TRIANGLE_SIZE; k++) constants.metric.site_scale[k] *= COLUMN_OF(k) == axis ? 2 : 1;
        }
    }
}

// Whatever is in range of a member must also be within half a period of the mean, or it would wrap the wrong way.
void set_compact_limits(const MdConstants &constants, ClusterList &list) {
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(&constants.box, axis), shift = ldexp(1, constants.site_shift[axis]);
        const double accurate = COMPACT_RADIUS * constants.cutoff / box_edge_length(&constants.box, axis);
        const double force_range = 1.001 * constants.cutoff / constants.least_stretch[axis] / width;
        list.site_limit[axis] = static_cast<int>(0x1p32 * fmax(0, fmin(shift * accurate, 0.5 - shift * force_range)));
        list.anchor_limit[axis] =
            static_cast<int>(0x1p32 * fmax(0, fmin(accurate, 0.5 - search_radius(constants.grid) / width)));
    }
}

// Far under the rounding of a typical force. The store then holds 2^30 times that force, whichever term sets it.
double cluster_force_quantum(const MdModel *model) {
    const ChargeSums sums = sum_charges(model->coulomb.charge, model->atom_count);
    const double at_cutoff = model->coulomb.constant * sums.squares / sums.count / pow(model->coulomb.cutoff, 2);
    return 0x1p-30 * fmax(model->energy_scale / model->length_scale, at_cutoff);
}

// Room for the longest list of a liquid.
uint32_t expected_entries(const MdModel *model, ClusterMode mode) {
    const double atoms = static_cast<double>(model->atom_count);
    const double radius = model->cutoff + model->skin + 0.65 * cbrt(CLUSTER_SIZE * box_volume(&model->box) / atoms);
    const double mean = md_mean_neighbours(model, radius) * (mode == HALF_CLUSTERS ? 0.7 : 1);
    return static_cast<uint32_t>(fmin(mean + 3 * sqrt(mean), atoms));
}

// A member's coordinates relative to its cluster's mean. Each run of CLUSTER_SIZE lanes holds one cluster.
struct CentredMember {
    uint32_t mean[3];
    int offset[3];
    bool is_compact; // every cluster of the warp
};

__device__ __forceinline__ CentredMember centre_member(const uint32_t coordinate[3], const int limit[3]) {
    CentredMember member;
    bool is_near = true;
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const uint32_t first = __shfl_sync(WHOLE_WARP, coordinate[axis], 0, CLUSTER_SIZE);
        int share = static_cast<int>(coordinate[axis] - first) >> 3;
        UNROLLED for (int distance = 1; distance < CLUSTER_SIZE; distance *= 2) share +=
            __shfl_xor_sync(WHOLE_WARP, share, distance);
        member.mean[axis] = first + static_cast<uint32_t>(share);
        member.offset[axis] = static_cast<int>(coordinate[axis] - member.mean[axis]);
        is_near &= member.offset[axis] < limit[axis] && member.offset[axis] > -limit[axis];
    }
    member.is_compact = __all_sync(WHOLE_WARP, is_near);
    return member;
}

// `scale` is the length per unit of the coordinates. The products must not be fused with what follows, so that an atom
// gets the same vector as a member and as an entry.
__device__ __forceinline__ void vector_between(const uint32_t from[3], const uint32_t to[3],
                                               const float scale[TRIANGLE_SIZE], float vector[3]) {
    float d[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) d[axis] = static_cast<float>(static_cast<int>(to[axis] - from[axis]));
    vector[0] = __fmaf_rn(scale[BOX_LX], d[0], __fmaf_rn(scale[BOX_XY], d[1], __fmul_rn(scale[BOX_XZ], d[2])));
    vector[1] = __fmaf_rn(scale[BOX_LY], d[1], __fmul_rn(scale[BOX_YZ], d[2]));
    vector[2] = __fmul_rn(scale[BOX_LZ], d[2]);
}

} // namespace
