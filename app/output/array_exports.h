// The arrays of a finished result in the formats of solvers/io/arrays/array_export.h.
#pragma once

#include "app/job/job.h"
#include "app/output/log.h"
#include "solvers/io/arrays/array_export.h"
#include "solvers/io/hdf5/h5.h"

// In an export's path, this asks for a file for each entry of the first axis, and stands for the entry's name.
#define EACH_ENTRY "{}"

typedef struct {
    const char *array; // NULL for the result's main one
    const char *frame; // a number from 0, or "all"; NULL for the last
    const char *type;  // NULL for the array's own
    bool is_trusted;   // its checksums need not be compared
    bool is_staged;    // its files are only started on their way to the disk, and the caller syncs them
    int threads;
} ExportRequest;

typedef struct {
    Error summary; // what was written
    Error losses;  // what the format could not keep, or ""
} ExportReport;

// The job is the result's own, and need only have been read. Each file takes its name only once it is whole.
bool export_array(hid_t file, const Job *job, const ArrayFormat *format, ExportRequest request, const char *path,
                  ExportReport *report, Error *error);

// Writes those that the deck asks for, from the job's finished result. Each path is `stem` and the format's ending. If
// the job had several input files, `stem` is a folder with an export of each.
bool write_array_exports(const Job *job, const char *result_path, const char *stem, bool is_staged, int threads,
                         Log *log, Error *error);

// For those that were staged.
bool sync_array_exports(const Job *job, const char *stem, Error *error);
