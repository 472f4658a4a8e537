// The grid of cells that atoms are sorted into, and the test that puts a pair on a neighbour list.
//
// A position is three 64-bit fractions of the box's edges, so integer wrap-around is the periodic
// boundary. Where a box would need more cells than it has atoms, the grid covers 1 / 2^fold of an edge
// and repeats. Distant atoms then share a cell and fail the distance test: memory follows the atom
// count, and a droplet in an empty box keeps cells of the right size.
#pragma once

#include "kernels/md/model.h"
#include <stdalign.h>

C_LINKAGE_BEGIN

typedef struct {
    int count[3];
    int fold[3];
    int reach[3]; // neighbours lie at most this many cells away
    int total;
    bool is_tilted;
    float scale[TRIANGLE_SIZE]; // length per unit of an Anchor difference
    float radius_squared;       // cutoff + skin, padded for the rounding of anchors
    float stale_move_squared;   // a list lasts until an atom is this far from its anchor
    float cells_per_length;     // along x
    float row_spacing[3];       // along y and z; 0 where rows cannot be ruled out by their distance
} CellGrid;

CellGrid cell_grid_for(const MdModel *model);

// The top 32 bits of a position when the list was built.
typedef struct {
    alignas(16) uint32_t fraction[3];
    uint32_t cell;
} Anchor;

// A coordinate in cells: the cell in the top 32 bits, the place within it below. It uses only the bits that an
// anchor keeps, so that the anchors alone give the same lists again.
POINTWISE uint64_t cell_coordinate(const CellGrid *grid, int axis, uint64_t fraction) {
    return ((fraction >> 32 << grid->fold[axis]) & UINT32_MAX) * (uint32_t)grid->count[axis];
}

// x varies fastest, so the atoms of a row of cells are contiguous once sorted.
POINTWISE uint32_t cell_of(const CellGrid *grid, const uint64_t position[3]) {
    uint32_t cell = 0;
    for (int axis = 2; axis >= 0; axis--) {
        cell = cell * (uint32_t)grid->count[axis] + (uint32_t)(cell_coordinate(grid, axis, position[axis]) >> 32);
    }
    return cell;
}

POINTWISE Anchor anchor_at(const uint64_t position[3], uint32_t cell) {
    const Anchor anchor = {
        {(uint32_t)(position[0] >> 32), (uint32_t)(position[1] >> 32), (uint32_t)(position[2] >> 32)}, cell};
    return anchor;
}

// To the nearest image. Pass a constant `is_tilted` in a hot loop.
POINTWISE float anchor_distance_squared(const CellGrid *grid, const Anchor *a, const Anchor *b, bool is_tilted) {
    float offset[3];
    for (int axis = 0; axis < 3; axis++) offset[axis] = (float)(int32_t)(a->fraction[axis] - b->fraction[axis]);
    const float tilted[3] = TRIANGLE_TIMES(grid->scale, offset), upright[3] = DIAGONAL_TIMES(grid->scale, offset);
    float sum = 0;
    for (int axis = 0; axis < 3; axis++) sum += is_tilted ? tilted[axis] * tilted[axis] : upright[axis] * upright[axis];
    return sum;
}

// `length` cells from `first`, which may run past the last cell and on from cell 0.
typedef struct {
    int first, length;
} CellSpan;

// Cells `low` to `high`, each of them once even if the grid is narrower than that.
POINTWISE CellSpan cell_span(int low, int high, int count) {
    const bool is_whole = high - low + 1 >= count;
    const CellSpan span = {is_whole ? 0 : low < 0 ? low + count : low, is_whole ? count : high - low + 1};
    return span;
}

POINTWISE int span_cell(CellSpan span, int k, int count) {
    return span.first + k < count ? span.first + k : span.first + k - count;
}

C_LINKAGE_END
