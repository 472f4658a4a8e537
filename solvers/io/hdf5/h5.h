// Checked HDF5 calls for reading, and what the writer shares with them. One thread at a time makes HDF5 calls.
#pragma once

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include "solvers/array.h"
#include <hdf5.h>

// The root attribute of a result. A change that older readers would misread raises it.
enum { RESULT_FORMAT_VERSION = 1 };

// Every other dataset of a result has a twin at the same path under this group, with one checksum for
// each frame or a single one for the whole.
#define CHECKSUM_GROUP "/checksums"
#define PARAMETER_GROUP "/parameters"
#define H5MD_PARTICLES_GROUP "/particles/trajectory"

// Each thread calls this before any other HDF5 function. It silences the library's own reports, removes its exit
// handler, which crashes after a failed close, and stops it from following links into other files. It also turns off
// the library's file locks, with which no file opens on a file system that has none.
void h5_start(void);

// Held around the calls that may be made while a result's writing thread is at work.
void h5_lock(void);
void h5_unlock(void);

// The library lets in one thread at a time, and hands over after each call. Jobs that make thousands of small calls at
// once spend most of their time on that, so they take turns for such a burst. A turn is only for speed. It must be
// short, with no pause for another job in it, so it is for files under H5_TURN_BYTES.
#define H5_TURN_BYTES 16e6
void h5_begin_turn(void);
void h5_end_turn(void);

// Sets the message to "cannot ACTION NAME: " and the library's innermost reason.
void h5_error(Error *error, const char *action, const char *name);
#define FAIL_H5(error, action, name) (h5_error(error, action, name), false)

// Handles that close together. A zeroed scope is ready for use.
typedef struct {
    hid_t handles[12];
    int count;
} H5Scope;

// Returns `handle`, which may be a failure.
hid_t h5_keep(H5Scope *scope, hid_t handle);

// Closes the handles, and returns `ok` unless a close fails; HDF5 reports some write errors only then.
bool h5_leave(H5Scope *scope, bool ok, Error *error);

// Of the file that holds an object, or 0 if that cannot be told.
double h5_file_bytes(hid_t object);

// To read. Negative on failure, which h5_error then describes. With the default access, a file that another program is
// writing is refused.
hid_t h5_open_file(const char *path, hid_t access);

// Refuses one whose values are in other files, which no checksum covers. Negative on failure.
hid_t h5_open_dataset(H5Scope *scope, hid_t file, const char *path, hid_t access, Error *error);

// If it is, the error says so.
bool h5_is_newer_result(hid_t file, const char *path, Error *error);

// Opens a finished result of a format version that this program knows. Negative on failure.
hid_t h5_open_result(const char *path, Error *error);

hid_t h5_type(ElementType type);

// Complex numbers are compounds of two reals. Below, they count as reals along one more axis, of length 2.
bool h5_is_complex(hid_t type);

// Its members are named as those of `like`, or r and i if that is negative.
hid_t h5_complex_type(H5Scope *scope, ElementType part, hid_t like);

// Whether every step of the path exists.
bool h5_exists(hid_t file, const char *path);

typedef struct {
    int rank;
    int64_t length[MAX_AXES + 1];
    int64_t elements;
    ElementType type;
} H5Shape;

bool h5_shape(hid_t file, const char *path, H5Shape *shape, Error *error);

// A flat index as "1, 16, 2".
Label h5_format_index(const H5Shape *shape, int64_t index);

// Selects `count[k]` indices from `first[k]` on each of the first `axes` axes, and all of the others.
typedef struct {
    int axes;
    int64_t first[2], count[2];
} H5Block;

#define H5_WHOLE ((H5Block){0})
#define H5_FRAME(frame) ((H5Block){1, {frame}, {1}})

// Makes the two dataspaces of a transfer. Fails unless the block lies in the dataset and has `elements`, of which a
// complex number is one.
bool h5_select(H5Scope *scope, hid_t dataset, const char *path, H5Block block, int64_t elements, hid_t *in_memory,
               hid_t *in_file, Error *error);

// A range of elements in row-major order is read as a few hyperslabs. This gives the largest one that starts at element
// `first` and has at most `most` elements, and returns its size.
int64_t h5_hyperslab_at(int rank, const int64_t *shape, int64_t first, int64_t most, hsize_t *start, hsize_t *lengths);

// Converts to `type`. Fails, without writing to `values`, unless the block has exactly `elements`.
bool h5_read(hid_t file, const char *path, H5Block block, ElementType type, int64_t elements, void *values,
             Error *error);

// A whole dataset of any size, followed by a zero element. NULL on failure.
void *h5_read_all(hid_t file, const char *path, ElementType type, Arena *arena, int64_t *elements, Error *error);

bool h5_read_numbers(hid_t file, const char *path, const char *attribute, int count, double *values, Error *error);

// Text that is read back is a dataset of bytes: it then has a checksum, and HDF5 can loop for ever on a
// damaged variable-length string. NULL on failure.
const char *h5_read_text(hid_t file, const char *path, Arena *arena, Error *error);

// Like h5_read for one frame, or for the whole if `frame` is negative, but fails unless the checksum agrees.
bool h5_read_verified(hid_t file, const char *path, int64_t frame, ElementType type, int64_t elements, void *values,
                      Error *error);

// The paths of all datasets, in alphabetical order within each group.
typedef struct {
    const char **paths;
    int64_t count;
} H5Paths;

bool h5_list_datasets(hid_t file, Arena *arena, H5Paths *list, Error *error);

// Whether every dataset opens, lies within the file and has a readable index. A file must, before it is written to.
bool h5_check_structure(hid_t file, Error *error);
