// What the readers and the writer of FITS share.
#pragma once

#include "solvers/io/arrays/array_formats.h"
#include <fitsio.h>

// Held around every use of cfitsio, which is safe for threads only if it was built so. Then these do nothing.
void lock_fits(void);
void unlock_fits(void);

// Turns cfitsio's status into an error. `action` is "read" or "write".
bool fits_ok(int status, const char *action, Error *error);

// The value of a card of the present header, or the default if it has none.
Label text_card(fitsfile *file, const char *name);
double real_card(fitsfile *file, const char *name, double default_value);
int64_t integer_card(fitsfile *file, const char *name, int64_t default_value);

// Whether `wanted` is the present extension's number from 0, its EXTNAME, or that and its EXTVER, as in "SCI,2".
bool is_extension(fitsfile *file, int number, const char *wanted);

// array_fits_sizes.c

// For a file that has just been opened, before any move to an extension.
bool check_fits_headers(fitsfile *file, const char *path, Error *error);

// For the present image, which is compressed, before any of it is read.
bool check_fits_tiles(fitsfile *file, const FileArray *array, int64_t held_bytes, Error *error);

// Of such an image's tiles. It may be more than the image's own.
int64_t fits_tile_length(fitsfile *file, const FileArray *array, int axis);

// array_fits_int64.c

// Fills the array's values from the present image, which is of compressed 64-bit integers.
bool read_int64_tiles(fitsfile *file, int64_t file_bytes, Arena *arena, FileArray *array, Error *error);

// array_fits_table.c

// A file's tables, and the columns among them that a deck's group could mean.
typedef struct {
    int count, matches;
    int hdu, column; // of a match
    bool is_named;   // "dataset" names one of them
    Error choices;
} Tables;

Tables list_tables(fitsfile *file, const Setting *group);
bool open_fits_column(fitsfile *file, const Setting *group, const Tables *tables, Arena *arena, StoredArray *stored,
                      Error *error);

// array_fits_header.c

// The cards of the present image that still hold once its values have been filtered, with END. NULL on failure.
const char *keep_header(fitsfile *file, const Setting *group, Arena *arena, Error *error);
