// Validation of a result file, from the datasets that users read.
#pragma once

#include "solvers/support/h5.h"
#include "validation/compare/head_start.h"
#include "validation/compare/verdict.h"

typedef struct {
    const Problem *problem;
    Layout layout;
    const Reference *reference;
    double drift_factor; // multiplies the invariants' allowances
    int threads;
    bool (*should_stop)(void); // polled between steps; may be NULL
    HeadStart *head_start;     // may be NULL
} Subject;

// A file that cannot be read as it should fails a check of its own. Returns false only if it was stopped.
// Without stored windows, only the checksums, finiteness and invariants are checked.
bool validate_result(hid_t file, const Subject *subject, Verdict *verdict);

// The checksums and finiteness alone, which need no problem. `subject`, or its problem, may be NULL; it improves
// the names. Being stopped fails a check.
void validate_integrity(hid_t file, const Subject *subject, Verdict *verdict);
