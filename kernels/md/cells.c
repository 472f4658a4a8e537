#include "kernels/md/cells.h"

#include <math.h>

static double cells_along(const MdModel *model, const CellGrid *grid, int axis, double radius) {
    const double period = ldexp(box_width(&model->box, axis), -grid->fold[axis]);
    return fmax(1, floor(period * grid->reach[axis] / radius));
}

static double cells_in_all(const MdModel *model, const CellGrid *grid, double radius) {
    return cells_along(model, grid, 0, radius) * cells_along(model, grid, 1, radius) *
           cells_along(model, grid, 2, radius);
}

CellGrid cell_grid_for(const MdModel *model) {
    const Box *box = &model->box;
    // An anchor is short of its position by under one unit on each axis, and float arithmetic adds a
    // relative error that a tilt magnifies.
    const double extent = box_extent(box), list_radius = model->cutoff + model->skin;
    const double skew =
        1 + (fabs(box->edges[BOX_XY]) + fabs(box->edges[BOX_XZ]) + fabs(box->edges[BOX_YZ])) / box_least_width(box);
    const double rounding = 2 * 0x1p-32 * extent + 2e-6 * skew * list_radius;
    const double radius = list_radius + rounding, search_radius = radius + rounding;

    // Thin cells along x cost nothing, since a row is scanned as one range.
    CellGrid grid = {.reach = {4, 2, 2}, .is_tilted = md_is_tilted(model)};
    // The empty space beyond an open axis needs no cells.
    for (int axis = 0; axis < 3; axis++) grid.fold[axis] = box->is_open[axis] ? model->doubled[axis] : 0;
    const double most_cells = 2 * (double)model->atom_count + 64;
    if (cells_in_all(model, &grid, search_radius) > most_cells) grid.reach[0] = grid.reach[1] = grid.reach[2] = 1;
    while (cells_in_all(model, &grid, search_radius) > most_cells) {
        int longest = 0;
        for (int axis = 1; axis < 3; axis++) {
            if (cells_along(model, &grid, axis, search_radius) >= cells_along(model, &grid, longest, search_radius)) {
                longest = axis;
            }
        }
        grid.fold[longest]++;
    }

    grid.total = (int)cells_in_all(model, &grid, search_radius);
    for (int axis = 0; axis < 3; axis++) {
        grid.count[axis] = (int)cells_along(model, &grid, axis, search_radius);
        const double spacing = ldexp(box_width(box, axis), -grid.fold[axis]) / grid.count[axis];
        const bool spans_whole_axis = 2 * grid.reach[axis] + 1 >= grid.count[axis];
        if (axis == 0) grid.cells_per_length = (float)(1 / spacing);
        if (axis > 0 && !grid.is_tilted && !spans_whole_axis) grid.row_spacing[axis] = (float)spacing;
    }
    for (int k = 0; k < TRIANGLE_SIZE; k++) grid.scale[k] = (float)(0x1p-32 * box->edges[k]);
    grid.radius_squared = (float)(radius * radius);
    const double stale_move = 0.5 * model->skin - rounding;
    grid.stale_move_squared = model->has_frozen_list ? INFINITY
                              : stale_move > 0       ? (float)(stale_move * stale_move)
                                                     : -1;
    return grid;
}
