// The formats behind array_file.h. Each opens the array as the file holds it, until its arena is freed.
#pragma once

#include "solvers/io/arrays/array_conventions.h"
#include "solvers/io/arrays/array_file.h"
#include <stdio.h>

// The coordinate start + index x spacing. A spacing of 0 means that there is none.
typedef struct {
    double start, spacing;
    const char *unit;
} EvenAxis;

typedef struct StoredArray {
    FileArray array; // not yet unpacked. A format either fills its values, or sets `read`.
    // Elements in the order of storage. A complex one is two doubles.
    bool (*read)(const struct StoredArray *stored, int64_t first, int64_t count, double *values, Error *error);
    void *handle; // the format's own
    bool is_complex, is_column_major;
    Conventions conventions;
    Label name;                                           // of the dataset or the extension, or ""
    bool has_blanks;                                      // its NaNs stand for FITS's BLANK
    const char *dimension_names[MAX_FILE_AXES];           // or NULL
    const struct StoredArray *coordinates[MAX_FILE_AXES]; // at least a number for each entry of the dimension, or NULL
    const char *axis_letters; // as "xz", if as a field in space it has these axes, and not `even_axes`; or NULL
    EvenAxis even_axes[MAX_FILE_AXES]; // for a format that gives spacings in place of coordinates
    double sample_rate;                // Hz, along the last axis of a recording; otherwise 0
    int listing_axes;                  // the leading ones that list separate signals or images, such as channels
    const char *fits_header;           // the cards that an export passes on, with END; or NULL
    MissingCounts missing;             // among the first `counted` elements of a stream
    int64_t counted;
} StoredArray;

// Elements in the order of storage, not yet unpacked.
bool read_stored_numbers(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error);

// Sets the count from the shape, and fails for an empty or impossible one.
bool count_stored_elements(FileArray *array, Error *error);

// In whichever format the group's file has.
bool open_stored_array(const Setting *group, Arena *arena, StoredArray *stored, Error *error);

// Fails if a file that starts with these bytes has a well-known format that is not read.
bool refuse_foreign_format(const char *start, int64_t length, bool is_text, Error *error);

bool open_hdf5_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error);
bool open_fits_array(const Setting *group, Arena *arena, StoredArray *stored, Error *error);
bool open_segy_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error);
bool open_tiff_array(const char *path, Arena *arena, StoredArray *stored, Error *error);
bool open_sound_array(const char *path, Arena *arena, StoredArray *stored, Error *error);
bool open_npy_array(const char *path, Arena *arena, StoredArray *stored, Error *error);
bool read_netcdf3_array(const char *path, const char *variable, Arena *arena, StoredArray *stored, Error *error);

// From a file's bytes. The array has no values if there is no such variable.
bool find_netcdf3_array(const char *file, int64_t size, const char *variable, Arena *arena, StoredArray *stored,
                        Error *error);

typedef struct {
    const char *name, *unit; // the unit may be NULL
    const char *axes[2];     // the names of its dimensions, if any
    int64_t shape[2];
    const double *numbers;
    const char *text; // in their place
    double scale;     // its scale_factor, or 0
} NetcdfVariable;

// `attributes` has names and values in turn, and ends with NULL. The caller checks the stream for errors.
bool write_netcdf3(FILE *out, const char *const attributes[], const NetcdfVariable variables[], int count,
                   Error *error);

// Takes "file" and "column" from the group, and says in the log what it read.
bool read_text_array(const Setting *group, Arena *arena, StoredArray *stored, Error *error);

// The shape is set already. `kind` is 'f', 'c', 'i' or 'u', and the values must fill the file from `start` on.
typedef struct {
    char kind;
    int size;
    bool is_big_endian;
    int64_t start;
} RawLayout;

bool open_raw_array(const char *path, RawLayout layout, Arena *arena, StoredArray *stored, Error *error);

// Every `stride`-th of some real numbers or integers that have this layout.
void decode_numbers(const uint8_t *bytes, int64_t stride, RawLayout layout, int64_t count, double *values);
