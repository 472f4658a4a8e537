// A job's folder, and the rule that a result is never lost.
//
// A run writes partial.h5. Only when that is whole does the old result move to previous/, and the new one
// take its name. Until then the old result's summary, deck and log wait under names that start with "kept."
#pragma once

#include "solvers/support/files.h"

#define RESULT_NAME "result.h5"
#define PARTIAL_NAME "partial.h5"
#define SUMMARY_NAME "summary.json"
#define DECK_NAME "deck.cfg"
#define LOG_NAME "run.log"

typedef struct {
    Path path;
    int lock; // a descriptor, or -1
} JobFolder;

// Makes and locks the folder, and gives a result back any companions that a failed run set aside.
// Call job_folder_close afterwards in any case.
bool job_folder_open(JobFolder *folder, const char *output_folder, const char *name, Error *error);

Path job_folder_file(const JobFolder *folder, const char *name);

// Makes way for a new summary, deck and log. A job that will not run deletes nothing.
bool job_folder_begin(const JobFolder *folder, bool will_run, Error *error);

// Makes the partial file the result. The one before goes to previous/, and what was there to previous/N/.
bool job_folder_publish(const JobFolder *folder, Error *error);

void job_folder_close(JobFolder *folder);
