// summary.json. docs/results.md lists its fields.
#pragma once

#include "app/job/outcome.h"
#include "app/output/job_folder.h"
#include <jansson.h>

bool summary_write(const char *path, const Outcome *outcome, Error *error);

// Replaces a finished job's summary, keeping what it says of the run, and of whatever else has not been done again.
bool summary_amend(const JobFolder *folder, json_t *summary, const Outcome *outcome, bool was_validated, bool was_timed,
                   Error *error);

// A job's line in the closing table. Figures that it does not have are NaN.
typedef struct {
    JobStatus status;
    double rate, compute, end_to_end, tolerance_used;
    char rate_unit[32];
    bool is_flagged; // its timing
    int64_t note_count;
    double ns_per_day;
} Headline;

Headline headline_of(const Outcome *outcome);

// For a job that has no figures.
Headline bare_headline(JobStatus status);
