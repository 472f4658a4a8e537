// What the host works out for the lists of clusters.cuh: whether a model uses them, their cell grid, and their tables.
#pragma once

#include "kernels/md/engine.h"
#include "kernels/md/gpu/clusters.cuh"
#include "kernels/md/terms/mesh_plan.h"

namespace {

// A cluster is compact if its atoms are within this many cutoffs of their mean along each edge. Positions relative to
// that mean are then accurate as floats.
constexpr double COMPACT_RADIUS = 0.75;

// A minimiser may start from overlaps whose forces fixed point cannot hold, and whose distances are too short to
// measure from a cluster's centre. Eight atoms in double would spill registers.
ClusterMode cluster_mode(const MdModel *model, Reduction reduction) {
    constexpr double LEAST_NEIGHBOURS = 50; // with fewer, a cluster is as large as the cutoff
    if (FAST_REAL_BITS == 64 || reduction != REDUCTION_TREE || model->pair_form != PAIR_LJ || model->minimiser.is_on ||
        model->atom_count > MAX_CLUSTERED_ATOMS ||
        md_mean_neighbours(model, model->cutoff + model->skin) < LEAST_NEIGHBOURS) {
        return NO_CLUSTERS;
    }
    if (model->coulomb.charge) return HALF_CLUSTERS;
    const bool is_plain = model->type_count == 1 && !model->shifts_force && model->lj_switch.kind == SWITCH_NONE;
    return is_plain && model->topology.special_count == 0 ? FULL_CLUSTERS : NO_CLUSTERS;
}

// The radius of a list, with a margin for the rounding of cell coordinates.
double search_radius(const CellGrid &grid) { return 1.0001 * sqrt(static_cast<double>(grid.radius_squared)); }

// Cells are thin along x, with about one atom each, so that sorting by cell also sorts a row.
void fit_grid_to_clusters(const MdModel *model, CellGrid &grid) {
    const double radius = search_radius(grid), atoms = static_cast<double>(model->atom_count);
    // The mean density is too low for a slab or a droplet, hence the upper limit.
    const double cube = cbrt(CLUSTER_SIZE * md_volume_of_atom(model));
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
    double radius = COMPACT_RADIUS * constants.cutoff;
    // However long the cutoff, the steep core needs its digits. With charges the mesh's error is far larger.
    if (list.mode == FULL_CLUSTERS)
        radius = fmin(radius, 4 * sqrt(static_cast<double>(constants.first_pair.sigma_squared)));
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(&constants.box, axis), shift = ldexp(1, constants.site_shift[axis]);
        const double accurate = radius / box_edge_length(&constants.box, axis);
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
    const double radius = model->cutoff + model->skin + 0.65 * cbrt(CLUSTER_SIZE * md_volume_of_atom(model));
    const double mean = md_mean_neighbours(model, radius) * (mode == HALF_CLUSTERS ? 0.7 : 1);
    return static_cast<uint32_t>(fmin(mean + 3 * sqrt(mean), atoms));
}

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

} // namespace
