// The starting values of fields at a reference's cells, which are those of a patch or of the whole grid.
#pragma once

#include "validation/reference/grid/cells.h"

typedef struct {
    const GridProblem *grid;
    const Cell *cells;
    int64_t count;
    int threads;
} CellList;

// Writes a value for each cell, unless the field starts at zero.
bool gather_start(CellList list, int field, double *values, Error *error);

// For each of the plan's fields, its values at the cells if it has a start and holds no state, and otherwise NULL. One
// with a column more than the grid has those of the cells' west faces, and then those of their east faces. Returns NULL
// on failure.
double **gather_fixed_fields(CellList list, Arena *arena, Error *error);

// How many values that gathers for each cell.
int fixed_values_in_cell(const GridProblem *grid);
