// Deck keys and input files whose meaning follows the grid's axes.
#pragma once

#include "solvers/grid/starts.h"
#include "solvers/io/arrays/array_file.h"

#define CELLS_RANGE BETWEEN(1, 1e9)

// Spreads a list over the axes of a grid in which two numbers mean x and z, and three x, y and z. One number
// serves every axis. An axis that the list leaves out keeps its value.
void numbers_by_axis(const Setting *list, double values[AXIS_COUNT]);

// The product of its integers, or 0 without a list.
double cells_in_list(const Setting *list);

// Reports a list that has not one number for each of the grid's axes.
bool require_each_axis(const GridProblem *grid, const Setting *list, Faults *faults);

// An input array that start functions read a stretch at a time, with read_array_stream.
typedef struct {
    ArrayStream stream;
    double least, most; // once it has been checked
} GridInput;

// One that had to be read whole stays in `scratch`, and sets the grid's `whole_start_because`. Returns NULL after
// reporting a fault, or if the arena has failed.
GridInput *open_grid_input(GridProblem *grid, const Setting *source, ArrayForm form, Arena *scratch, Faults *faults);

// Reads it through, and reports a value that is missing or too large for the precision.
bool check_input_values(const GridProblem *grid, const int64_t cells[AXIS_COUNT], GridInput *input, Faults *faults);

// The same, but first it must have the given cells along the grid's axes, and the grid's spacing if its file tells one.
bool check_grid_input(const GridProblem *grid, const int64_t cells[AXIS_COUNT], GridInput *input, Faults *faults);

// Opens and checks an array of the grid's shape, in the quantity's unit, with each axis running as the grid's does.
const GridInput *open_grid_field(GridProblem *grid, const Setting *source, ArrayQuantity quantity, Arena *scratch,
                                 Faults *faults);

// A piece of an input whose rows have `nx` elements.
static inline bool read_piece(const GridInput *input, int64_t nx, RowPiece piece, double *values, Error *error) {
    return read_array_stream(&input->stream, piece.row * nx + piece.first_x, piece.count, values, error);
}

// As "z 3, x 17".
Label name_cell(const GridProblem *grid, const int64_t cells[AXIS_COUNT], int64_t cell);
