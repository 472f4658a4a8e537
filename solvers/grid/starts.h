// The starting values of fields. They are worked out, or read from a file, a piece at a time whenever a back end or a
// check wants them, so that the host need never hold a whole grid.
#pragma once

#include "solvers/grid/grid.h"

enum { LONGEST_PIECE = 2048 };

// Up to LONGEST_PIECE consecutive elements of one row of a field. Rows count across levels.
typedef struct {
    int64_t row, first_x, count;
} RowPiece;

// The piece of a row of `nx` elements that starts at `first_x`.
static inline RowPiece piece_from(int64_t row, int64_t first_x, int64_t nx) {
    return (RowPiece){.row = row, .first_x = first_x, .count = min_int64(LONGEST_PIECE, nx - first_x)};
}

// Gives the same values however often it is called, and from several threads at once. Only reading a file can fail.
typedef bool StartFunction(const void *context, int field, RowPiece piece, double *values, Error *error);

// For a field that has its shape. The context must last as long as the problem, unless `whole_start_because` is set.
void grid_set_start(GridProblem *grid, int field, StartFunction *function, const void *context);

// Starts `field` with the values of `other`, which has the same shape.
void grid_share_start(GridProblem *grid, int field, int other);

// Elements in row-major order, rounded to the problem's precision. They are zero for a field without a start.
bool grid_read_start(const GridProblem *grid, int field, int64_t first, int64_t count, double *values, Error *error);

// The last step of loading, before the loader's scratch is freed. With a `whole_start_because` it evaluates every start
// into an array. Returns NULL after reporting a fault, or if the arena has failed.
Problem *grid_finish(GridProblem *grid, const Setting *group, Faults *faults);

// Keeps the first failure among the threads of a parallel loop. `ok` starts as true.
void note_failure(bool *ok, const Error *own, Error *error);
