// The datasets of a result that grow as the run goes on. Those of a reopened file go on from where they were saved.
#pragma once

#include "app/output/writer.h"

enum { SCALAR_BUFFER = 512 };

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
