// An array of a finished result with its axes and unit, from the file alone. Its job is never loaded, so the job's
// inputs need not exist.
#pragma once

#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"

// Attributes of an array in a plain layout, with an entry for each axis. Names are parted by spaces, and units by
// commas. An axis without a coordinate has a spacing of 0.
#define AXIS_NAMES_ATTRIBUTE "axis_names"
#define AXIS_UNITS_ATTRIBUTE "axis_units"
#define AXIS_STARTS_ATTRIBUTE "axis_starts"
#define AXIS_SPACINGS_ATTRIBUTE "axis_spacings"

typedef struct {
    hid_t file;
    const char *path, *unit; // the unit may be NULL
    H5Shape shape;
    bool is_complex;         // the last axis of its shape then has the two parts
    Axis axes[MAX_AXES + 1]; // each has a name
} ResultArray;

// The dataset that users know by this name, such as "p", "position" or "analysis/rdf/total". Empty if there is none.
Path find_result_array(hid_t file, const char *name);

bool open_result_array(hid_t file, const char *path, Arena *arena, ResultArray *array, Error *error);

// Elements in row-major order, converted to `type`. It holds h5_lock, so several threads may call it.
bool read_result_array(const ResultArray *array, int64_t first, int64_t count, ElementType type, void *values,
                       Error *error);

// Fails unless the elements agree with the checksum of this frame, which is 0 for an array without frames.
bool verify_result_array(const ResultArray *array, int64_t frame, int64_t first, int64_t count, Error *error);

// Empty if there is no such text.
Path attribute_text(hid_t file, const char *path, const char *name);

// Of the coordinate that is attached to an axis. Empty if there is none.
Label coordinate_name(hid_t file, const char *path, int axis);
