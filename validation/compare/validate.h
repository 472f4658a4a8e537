// Validation of a result file, from the datasets that users read.
#pragma once

#include "solvers/io/hdf5/h5.h"

#include "validation/compare/cadence.h"
#include "validation/compare/findings.h"

// The subject of a validation: the job that a result is checked against, and the settings of the checks.
typedef struct {
    const Problem *problem;
    Layout layout;
    const Reference *reference;
    double drift_factor; // multiplies the invariants' allowances
    int threads;
    bool (*should_stop)(void); // polled between steps; may be NULL
    const Findings *findings;  // of the run that has just written the file; may be NULL
    Cadence frames, series, slices;
    const bool *is_in_frames; // for each array
    Check *checks;            // room for most_checks(problem), which the verdict will use
    struct {
        void (*show)(void *listener, double share); // of the windows that have been rerun; may be NULL
        void *listener;
    } progress;
} Subject;

// A file that cannot be read as it should fails a check of its own. Returns false
// only if it was stopped. Without stored windows, only the checksums, finiteness and invariants are checked.
bool validate_result(hid_t file, const Subject *subject, Verdict *verdict);

// The checksums and finiteness alone, which need no problem. `subject`, or its problem, may be NULL; it improves
// the names, and tells which rows are due. Being stopped fails a check. Without a problem, `verdict->checks` must have
// room for GENERAL_CHECKS.
void validate_integrity(hid_t file, const Subject *subject, Verdict *verdict);

// Fails unless the file holds just the frames and rows that are due before the step `end`.
bool check_rows(hid_t file, const Subject *subject, int64_t end, Error *error);

// Verifies the checksums of a result that is still being written. Being stopped is a failure.
bool check_unfinished(hid_t file, const Subject *subject, Error *error);
