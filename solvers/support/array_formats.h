// The formats behind array_file.h. Each gives the array as the file holds it.
#pragma once

#include "solvers/support/array_file.h"

typedef struct {
    FileArray array; // not yet unpacked
    bool is_column_major, is_single;
    bool may_be_unsigned; // it has the attribute _Unsigned
    double scale, offset;
    double fill[2]; // the fill value and missing_value; NaN if absent
    bool wants_coordinates;
    const char *coordinate_names[MOST_FILE_AXES]; // the dataset that goes with each axis, or NULL
} StoredArray;

// Sets the count from the shape, and fails for an empty or impossible one.
bool count_stored_elements(FileArray *array, Error *error);

bool read_hdf5_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error);
bool read_netcdf3_array(const char *path, const char *variable, Arena *arena, StoredArray *stored, Error *error);
bool read_npy_array(const char *path, Arena *arena, StoredArray *stored, Error *error);

// The shape is set already. `kind` is 'f', 'i' or 'u', and the values must fill the file from `start` on.
typedef struct {
    char kind;
    int size;
    bool is_big_endian;
    int64_t start;
} RawLayout;

bool read_raw_array(const char *path, RawLayout layout, Arena *arena, StoredArray *stored, Error *error);
