// The status of the jobs in an output folder. It only reads, and takes no lock.
#pragma once

#include "app/batch/manifest.h"
#include "app/output/job_folder.h"
#include "app/output/summary_reader.h"

typedef struct {
    JobFolder folder;
    bool has_outcome;
    Summary summary;   // without an outcome, only its status, exit status and reason are set
    Forecast forecast; // of a running job
} Standing;

// From the job's stored files alone, so a job that has no outcome counts as waiting.
void read_stored_standing(const char *output_folder, const json_t *entry, Standing *standing);

// Also tells a job that is running, or was killed, from one that is waiting. The reason is then its progress.
void read_present_standing(const char *output_folder, const json_t *entry, Standing *standing);
