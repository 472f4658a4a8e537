// The one reader of input arrays: HDF5 and NetCDF-4, NetCDF-3, FITS, TIFF, WAV, FLAC, SEG-Y, .npy, text and raw binary.
#pragma once

#include "kernels/runtime/host.h"
#include "solvers/io/arrays/array_metadata.h"
#include "solvers/io/arrays/array_units.h"
#include "solvers/schema/settings.h"

// The members of a deck's group that names an array.
extern const Key array_file_keys[];

#define ARRAY_FILE_KEY(name, text) {name, KEY_GROUP, .help = (text), .is_optional = true, .members = array_file_keys}

// The distance between the points of an axis, by the file's coordinates.
typedef struct {
    double metres;    // 0 if they do not tell
    double tolerance; // relative
    bool has_unit;    // otherwise metres are a guess
} AxisSpacing;

typedef struct {
    int rank;
    int64_t shape[MAX_FILE_AXES];
    int64_t count;
    double *values; // row-major, with scale_factor and add_offset applied; NaN where the file has a fill value
    const double *coordinates[MAX_FILE_AXES]; // in degrees and rising, if they were asked for and the file has them
    AxisSpacing spacings[MAX_FILE_AXES];      // of a field in space whose coordinates were not asked for
    bool is_flat;                  // its file is raw or .npy, so any stretch of it is cheap to read, from any thread
    const ArrayMetadata *metadata; // of a stream that has been opened on its file; otherwise NULL
} FileArray;

typedef struct {
    const char
        *axes; // a letter for each, slowest first; the file's names or the group's `axes` say how the file orders them
    const char *other_axes; // may be NULL; taken if their number suits the file
    bool has_coordinates;   // latitudes and longitudes, from which the solver interpolates
    // Unless it is 0, a larger array gets its shape and no values, so that it can be refused without being unpacked.
    double most_values;
    // With a unit, the array is a field in space: its values are converted, and its axes turned so that they rise.
    ArrayQuantity quantity;
    bool is_depth; // z grows downward
} ArrayForm;

static inline bool exceeds_form(const FileArray *array, ArrayForm form) {
    return form.most_values != 0 && (double)array->count > form.most_values;
}

bool read_array_as(const Setting *group, ArrayForm form, Arena *arena, FileArray *array, Error *error);

// For a contradiction between the deck and the file, which `error` describes. Under the group's "strict" it is a fault,
// and this returns false. Otherwise it becomes a note.
bool deck_overrules_file(const Setting *group, Error *error);

// An array of any rank, real or complex, that is read a stretch at a time. It is whole in memory only if it is small
// enough for a result to store, or its file is text or NetCDF-3, or has its axes in another order.
typedef struct {
    FileArray array; // with values only if it had to be read whole
    bool is_complex;
    const char *path;
    const Setting *group;
    struct StoredArray *stored;
    const struct ArrayExcerpt *excerpt; // serves every read, unless it is NULL
    struct FileWatch *watch;
    struct ArraySet *set; // in place of `stored`, if the deck names several files
    int64_t first;
    double scale;
} ArrayStream;

// The file stays open until the arena is freed, so it may be renamed or removed. If it is overwritten, reads fail.
// A set of files has one more axis, which lists them. Each is opened when it is read, and must not have changed.
bool open_array_stream(const Setting *group, Arena *arena, ArrayStream *stream, Error *error);

// The array that read_array_as would give, as a stream. It has values, too, unless its file is flat and in order. Once
// it has been read from end to end, several threads may read it at once.
bool open_field_stream(const Setting *group, ArrayForm form, Arena *arena, ArrayStream *stream, Error *error);

// Elements in row-major order; a complex one is two doubles. One thread at a time may call it.
// Missing values are counted in the log once the array has been read from end to end.
bool read_array_stream(const ArrayStream *stream, int64_t first, int64_t count, double *values, Error *error);

#define ARRAY_FORMATS_HELP "HDF5, NetCDF, FITS, TIFF, WAV, FLAC, SEG-Y, .npy or text file, or raw binary."

// The members of a group that names an array, which a solver may add to.
#define ARRAY_FILE_MEMBERS(needs_file)                                                                                 \
    {"file", KEY_FILE,                                                                                                 \
     .help = (needs_file) ? "An " ARRAY_FORMATS_HELP                                                                   \
                          : "An " ARRAY_FORMATS_HELP                                                                   \
                            " A folder, or a pattern such as \"*.fits\", gives one more axis.",                        \
     .is_required = (needs_file), .takes_set = !(needs_file)},                                                         \
        {"dataset", KEY_TEXT,                                                                                          \
         .help = "The dataset or variable of an HDF5 or NetCDF file, or the extension of a FITS file."},               \
        {"column", KEY_INTEGER,                                                                                        \
         .help = "Picks one column of a text file or a FITS table: its number, from 0, or its heading.",               \
         .takes_name = true, .range = AT_LEAST(0)},                                                                    \
        {"index",                                                                                                      \
         KEY_INTEGER,                                                                                                  \
         .help = "Picks one entry, from 0, on each of the file's leading axes, such as time.",                         \
         .range = AT_LEAST(0),                                                                                         \
         .least_items = 1,                                                                                             \
         .most_items = MAX_FILE_AXES},                                                                                 \
        {"axes", KEY_TEXT,                                                                                             \
         .help = "The order of the file's other axes, slowest first, as in \"xyz\", if it does not name them. "        \
                 "Otherwise x is last."},                                                                              \
        {"shape",                                                                                                      \
         KEY_INTEGER,                                                                                                  \
         .help = "The shape of an array that has no header, slowest axis first.",                                      \
         .range = AT_LEAST(1),                                                                                         \
         .least_items = 1,                                                                                             \
         .most_items = MAX_FILE_AXES},                                                                                 \
        {"type", KEY_CHOICE, .help = "The element type of a raw file.",                                                \
         .choices = CHOICES("float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32",      \
                            "uint64", "complex64", "complex128")},                                                     \
        {"byte_order", KEY_CHOICE, .help = "The byte order of a raw file. Otherwise it is little-endian.",             \
         .choices = CHOICES("little", "big")},                                                                         \
        {"scale", KEY_REAL, .help = "Multiplies every value, in place of any conversion from the file's unit.",        \
         .default_value = "1"}

// As "[80, 128, 128]".
Label format_shape(const int64_t *shape, int rank);
