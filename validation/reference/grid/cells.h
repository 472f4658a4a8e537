// What grid references share: the cells of a whole grid or of a patch, each with its six neighbours.
#pragma once

#include "solvers/grid/grid.h"
#include "validation/reference/reference.h"

enum { EAST, WEST, NORTH, SOUTH, UP, DOWN, SIDE_COUNT };

// Neighbours are places in the list of cells, and every axis is periodic. One that a patch lacks is the cell
// itself, which gives nonsense in the halo and nowhere else.
typedef struct {
    int64_t site; // (z ny + y) nx + x
    int64_t neighbour[SIDE_COUNT];
} Cell;

// NULL if the arena has failed.
Cell *list_cells(const GridProblem *grid, const Patch *patch, Arena *arena);

// Seeded boxes with `core` cells along x, y and z and a `halo` around each. The first straddles the grid's
// corner, where the periodic seams meet.
bool choose_grid_patch(const GridProblem *grid, const int64_t core[3], const int64_t halo[3], uint64_t seed,
                       Arena *arena, Patch *patch, Error *error);
