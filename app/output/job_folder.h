// A job's folder, and the rule that a result is never lost.
//
// A run writes partial.h5. Only when that is whole does the old result move to previous/, and the new one
// take its name. Until then the old result's summary, deck and log wait under names that start with "kept."
#pragma once

#include "solvers/io/files.h"
#include <string.h>

#define RESULT_NAME "result.h5"
#define PARTIAL_NAME "partial.h5"
#define SUMMARY_NAME "summary.json"
#define DECK_NAME "deck.cfg"
#define LOG_NAME "run.log"
#define CHECKPOINTS_NAME "checkpoints"
#define C_SOURCE_NAME "kernels.c"
#define CUDA_SOURCE_NAME "kernels.cu"
#define RESTART_NAME "restart.ckpt"
#define PREVIOUS_NAME "previous"
#define SHELVED_NAME "shelved"

#define EXPORT_STEM "last" // an export's ending follows

// Starts the name of a file that waits to be published. Such a summary says that the partial result is whole.
#define STAGED "staged."
#define STAGED_SUMMARY_NAME STAGED SUMMARY_NAME

typedef struct {
    Path path;
    int lock; // a descriptor, or -1; its holder posts its progress in that file
} JobFolder;

// Touches no file.
JobFolder job_folder_at(const char *output_folder, const char *name);

Path job_folder_file(const JobFolder *folder, const char *name);
bool job_folder_has(const JobFolder *folder, const char *name);

// Makes and locks the folder, and finishes any publishing that was cut short. Call job_folder_close afterwards in
// any case.
bool job_folder_lock(JobFolder *folder, double patience_seconds, bool *is_busy, Error *error);

// Whether another process holds the lock. If so, `posted` is what it last posted. This disturbs nothing.
bool job_folder_is_busy(const JobFolder *folder, char *posted, size_t size);

// The summary and the deck that belong to result.h5, wherever they are waiting.
Path job_folder_result_summary(const JobFolder *folder);
Path job_folder_result_deck(const JobFolder *folder);

// The job folder that a result was written in, even if it has since moved to previous/.
static inline Path home_of_result(const char *path) {
    const Path folder = folder_of(path), parent = folder_of(folder.text);
    if (strcmp(base_name(folder.text), PREVIOUS_NAME) == 0) return parent;
    const char *name = base_name(folder.text);
    const bool is_numbered = name[strspn(name, "0123456789")] == '\0';
    return is_numbered && strcmp(base_name(parent.text), PREVIOUS_NAME) == 0 ? folder_of(parent.text) : folder;
}

// The places of the folder's results, newest first: itself for 0, then previous/ and the folders in that. A place may
// be empty. False if there are no more.
bool job_folder_find_result(const JobFolder *folder, int number, JobFolder *place);

// Publishes the result in such a place once more, through hard links, so that it keeps its bytes and takes no room.
// Fails on a file system that has no hard links.
bool job_folder_bring_back(const JobFolder *folder, const JobFolder *place, Error *error);

// Restores the result's summary, deck and log, which a later run set aside.
bool job_folder_restore(const JobFolder *folder, Error *error);

// Makes way for a new summary, deck and log. A job that will not run deletes nothing.
bool job_folder_begin(const JobFolder *folder, bool will_run, Error *error);

// Stages the sources of a job's own kernels. Either may be NULL.
bool job_folder_stage_sources(const JobFolder *folder, const char *c_source, const char *cuda_source, Error *error);

// Gives up the space that job_folder_begin set aside, so that a summary fits even on a full disk.
void job_folder_make_room(const JobFolder *folder);

// Makes the staged files the result. The one before goes to previous/, and what was there to previous/N/.
bool job_folder_publish(const JobFolder *folder, Error *error);

void job_folder_close(JobFolder *folder);
