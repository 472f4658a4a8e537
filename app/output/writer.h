// Writing HDF5 datasets, each with the checksums that validation will hold it to.
#pragma once

#include "app/output/journal.h"
#include "solvers/io/checksum.h"
#include "solvers/io/hdf5/h5.h"

enum { SCALAR_BUFFER = 512 };

typedef struct {
    hid_t file, link_options;
    int compression;
    bool is_reopened; // so its series exist already, and go on from where they were saved
    const Journal *journal;
    hid_t *datasets; // that are open
    int dataset_count;
    Arena arena;
} Writer;

// A dataset that grows along its first axis.
typedef struct {
    const char *path;
    hid_t dataset;
    ElementType type;
    hsize_t shape[MAX_AXES + 1];
    bool is_complex;
    int64_t chunk_rows; // the most that a chunk may have; 0 for a table that grows by little at a time
} Table;

// An array in every frame, with a checksum for each frame.
typedef struct {
    Table values, checksums;
    int64_t row_elements;
    Checksum checksum; // of the frame being written
} FrameSeries;

// An array that grows by rows, with one checksum for all.
typedef struct {
    Table table;
    int64_t row_elements;
    Checksum checksum;
} RowSeries;

// Eight-byte scalars, written in batches.
typedef struct {
    RowSeries rows;
    uint64_t pending[SCALAR_BUFFER];
    int pending_count;
} ScalarSeries;

// Opens the journal's file, which must exist just if `reopens`. Call writer_close afterwards in any case.
bool writer_open(Writer *writer, Journal *journal, bool reopens, int compression, Error *error);

// Leaves the file consistent. Series must be saved first.
bool writer_flush(const Writer *writer, Error *error);

// Returns `ok` unless closing fails.
bool writer_close(Writer *writer, bool ok, Error *error);

// Missing parent groups are made, here and below.
bool writer_group(Writer *writer, const char *path, Error *error);
bool writer_dataset(Writer *writer, const char *path, ElementType type, int rank, const int64_t *shape,
                    const void *values, Error *error);
bool writer_list(Writer *writer, const char *path, ElementType type, int64_t count, const void *values, Error *error);

// As a dataset of bytes.
bool writer_string(Writer *writer, const char *path, const char *text, Error *error);

// Gives a finished dataset, and its checksums, a second name.
bool writer_link(Writer *writer, const char *existing, const char *path, Error *error);

// Copies a dataset or a group of another result, with its checksums.
bool writer_copy(Writer *writer, hid_t source, const char *path, Error *error);

// Attributes replace any of the same name. One number is stored as a scalar.
bool writer_numbers(Writer *writer, const char *path, const char *name, ElementType type, int count, const void *values,
                    Error *error);
bool writer_text(Writer *writer, const char *path, const char *name, const char *text, Error *error);

// An array of `count` copies of a fixed-length string.
bool writer_texts(Writer *writer, const char *path, const char *name, const char *const *texts, int count,
                  Error *error);

bool frame_series_open(Writer *writer, FrameSeries *series, const char *path, const ArrayInfo *array, Error *error);

// A frame's rows must come in order, and the frame ends with its last row.
bool frame_series_write(FrameSeries *series, int64_t first_row, int64_t row_count, const void *values, Error *error);

bool row_series_open(Writer *writer, RowSeries *series, const char *path, const ArrayInfo *array, Error *error);
// `checksum` is that of these rows alone, which the thread that writes need not be the one to take.
bool row_series_append(RowSeries *series, int64_t row_count, const void *values, Checksum checksum, Error *error);

// Writes what is still held in memory, with the checksum so far.
bool row_series_save(Writer *writer, const RowSeries *series, Error *error);

bool scalar_series_open(Writer *writer, ScalarSeries *series, const char *path, ElementType type, Error *error);
bool scalar_series_append(ScalarSeries *series, const void *value, Error *error);
bool scalar_series_save(Writer *writer, ScalarSeries *series, Error *error);

static inline Path writer_folder(const Writer *writer) { return folder_of(writer->journal->file_path.text); }
