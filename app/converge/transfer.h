// Reading an array of one level at the points of the coarsest.
#pragma once

#include "app/converge/levels.h"
#include "solvers/io/hdf5/h5.h"

// The points of the coarsest level that every level covers, and that are in the solver's region. Returns their number.
// An axis without coordinates is kept whole.
int64_t common_points(const ArrayInfo *const arrays[LEVEL_COUNT], const Comparability *comparability,
                      Axis points[MAX_AXES]);

typedef struct {
    hid_t file;
    const char *path;
    int64_t frame; // negative for a dataset that has no frames
    const ArrayInfo *array;
} StoredArray;

// Samples are interpolated, and means over cells are averaged. The array is read in slabs. NULL on failure.
double *read_at_points(StoredArray stored, const Axis points[MAX_AXES], bool holds_means, Arena *arena, Error *error);
