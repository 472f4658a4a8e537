// The kinds of check, each in a file of its own. They return false if the file cannot be read as expected.
#pragma once

#include "validation/compare/gate.h"
#include "validation/compare/result_paths.h"
#include "validation/compare/validate.h"

// The steps at which the frames, or the rows of the finer series, were taken.
typedef struct {
    int64_t first_row, count; // of those that have been read
    const int64_t *steps;
} Steps;

typedef struct {
    hid_t file;
    const Subject *subject;
    Verdict *verdict;
    Gate *gate; // NULL unless the file is still being written
    Steps frames, series;
    double **series_values; // of each observable
} Inspection;

bool check_integrity(hid_t file, const Subject *subject, Verdict *verdict, Error *error);
bool check_constants(const Inspection *inspection, Error *error);
void check_invariants(const Inspection *inspection);
bool check_averages(const Inspection *inspection, Error *error);
void check_guards(const Inspection *inspection);
bool check_windows(const Inspection *inspection, Error *error);
