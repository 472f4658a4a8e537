// summary.json. docs/results.md lists its fields.
#pragma once

#include "app/outcome.h"

bool summary_write(const char *path, const Outcome *outcome, Error *error);

// A job's line in the closing table. Figures that it does not have are NaN.
typedef struct {
    JobStatus status;
    double rate, compute, end_to_end, tolerance_used;
    char rate_unit[32];
} Headline;

Headline headline_of(const Outcome *outcome);

// Whether the summary is that of this very job, finished, with a result of this size.
bool summary_is_current(const char *path, const Job *job, int64_t result_bytes, Headline *headline);
