// What can be said of the arrays that a deck exports before its job runs.
#pragma once

#include "solvers/io/arrays/array_export.h"
#include "solvers/solver.h"

typedef struct {
    const Setting *deck;
    const Problem *problem;
    const bool *is_in_frames; // for each array
} PlannedResult;

// In every frame, or once, or as a series.
bool result_will_have(const PlannedResult *result, int array);

// The array that is exported by default: the first of the usual ones that `has` accepts. NULL if there is none.
const char *usual_array(const Setting *deck, const ArrayFormat *format,
                        bool (*has)(const void *context, const char *name), const void *context);

// Whether the job has several input files, and so an export for each.
bool exports_each_input(const Problem *problem);

// Fails if the export could not be made.
bool check_array_export(const PlannedResult *result, const ArrayFormat *format, Error *error);

// Of them all.
double array_export_bytes(const PlannedResult *result);
