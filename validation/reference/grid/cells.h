// What grid references share: the cells of a whole grid or of a patch, each with its six neighbours.
#pragma once

#include "solvers/grid/grid.h"
#include "validation/reference/reference.h"

enum { EAST, WEST, NORTH, SOUTH, UP, DOWN, SIDE_COUNT };

// Neighbours are indices into the list of cells, and every axis is periodic. A neighbour outside the patch is replaced
// by the cell itself, which spoils only the halo.
typedef struct {
    int64_t site; // (z ny + y) nx + x
    int64_t neighbour[SIDE_COUNT];
    int32_t at[AXIS_COUNT];
} Cell;

// NULL if the arena has failed.
Cell *list_cells(const GridProblem *grid, const Patch *patch, int threads, Arena *arena);

// The cell that is `offset` cells from cell `k` along an axis.
static inline int64_t cell_along(const Cell *cells, int64_t k, int axis, int64_t offset) {
    for (; offset > 0; offset--) k = cells[k].neighbour[EAST + 2 * axis];
    for (; offset < 0; offset++) k = cells[k].neighbour[WEST + 2 * axis];
    return k;
}

typedef struct {
    int64_t at[AXIS_COUNT];
} GridPoint;

// A patch is made of boxes with `core` cells along x, y and z and a `halo` around each.
typedef struct {
    int64_t core[AXIS_COUNT], halo[AXIS_COUNT];
    int box_count;
    int active_array;           // half of the boxes go where this array is large
    const GridPoint *landmarks; // places that must have boxes besides
    int landmark_count;
} PatchShape;

// The first box straddles the grid's corner, where its edges or periodic seams meet. The others are seeded.
bool choose_grid_patch(const GridProblem *grid, PatchShape shape, Run run, PatchRequest request, Arena *arena,
                       Patch *patch, Error *error);

// At most, the cells of a small patch of this shape.
int64_t small_patch_cells(PatchShape shape);
