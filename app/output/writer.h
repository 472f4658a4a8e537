// Writing HDF5 datasets, each with the checksums that validation will hold it to.
#pragma once

#include "app/output/journal.h"
#include "solvers/io/checksum.h"
#include "solvers/io/hdf5/h5.h"

typedef struct {
    hid_t file, link_options;
    int compression;
    bool is_reopened; // so its series exist already, and go on from where they were saved
    const Journal *journal;
    hid_t *datasets; // that are open
    int dataset_count;
    Arena arena;
} Writer;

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

// Sets the one checksum of a dataset that has been written in pieces.
bool writer_checksum(Writer *writer, const char *path, Checksum checksum, Error *error);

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

static inline Path writer_folder(const Writer *writer) { return folder_of(writer->journal->file_path.text); }
