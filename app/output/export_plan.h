// What can be said of the arrays that a deck exports before its job runs.
#pragma once

#include "app/job/job.h"
#include "solvers/io/arrays/array_export.h"

// The array that is exported by default: the first of the usual ones that `has` accepts. NULL if there is none.
const char *usual_array(const Setting *deck, const ArrayFormat *format,
                        bool (*has)(const void *context, const char *name), const void *context);

// Whether the job has several input files, and so an export for each.
bool exports_each_input(const Problem *problem);

// Fails if the export could not be made.
bool check_array_export(const Job *job, const ArrayFormat *format, Error *error);

// Of them all.
double array_export_bytes(const Job *job);
