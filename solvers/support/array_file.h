// The one reader of input arrays: HDF5 and NetCDF-4, NetCDF-3, .npy, and raw binary.
#pragma once

#include "kernels/runtime/host.h"
#include "solvers/support/settings.h"

enum { MOST_FILE_AXES = 8 };

// The members of a deck's group that names an array.
extern const Key array_file_keys[];

#define ARRAY_FILE_KEY(name, text) {name, KEY_GROUP, .help = (text), .is_optional = true, .members = array_file_keys}

typedef struct {
    int rank;
    int64_t shape[MOST_FILE_AXES];
    int64_t count;
    double *values; // row-major, with scale_factor and add_offset applied; NaN where the file has a fill value
    const double *coordinates[MOST_FILE_AXES]; // of each axis, if they were asked for and the file has them
} FileArray;

// `axes` has one letter for each axis of the result, slowest first. The group's own `axes` says how the
// file orders them.
bool read_array_file(const Setting *group, const char *axes, Arena *arena, FileArray *array, Error *error);

typedef struct {
    const char *axes;
    const char *other_axes; // may be NULL; taken if their number suits the file
    bool has_coordinates;
} ArrayForm;

bool read_array_as(const Setting *group, ArrayForm form, Arena *arena, FileArray *array, Error *error);

// As "[80, 128, 128]".
Label format_shape(const int64_t *shape, int rank);
