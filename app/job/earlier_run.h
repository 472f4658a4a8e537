// A job against the run that its folder already holds: whether that is the same job, and what has changed.
#pragma once

#include "app/deck/differences.h"
#include "app/job/job.h"
#include "app/output/job_folder.h"

// For a result of an earlier release that fails validation.
#define EARLIER_RELEASE_HINT                                                                                           \
    "an earlier release wrote it, and may have misread an input or used a wrong default, as CHANGELOG.md lists; "      \
    "--force runs it again"

// What a job has read of the results in its folder, so that it opens each only once. Zeroed for nothing.
typedef struct {
    Arena arena;
    struct EarlierResult *newest;
} EarlierResults;

// Of the finished run in `place`. NULL if it has no result that can be read.
const Origins *earlier_origins(EarlierResults *results, const JobFolder *place);

// A deck that has not changed carries on under the resolved deck that it was started with. So if the folder's run
// differs from the loaded job only by defaults that have been corrected since, the job is loaded again with the old
// ones, and a note says so. A finished or shelved run counts unless the job `is_forced`.
void keep_earlier_defaults(const Deck *deck, int64_t point, const JobFolder *folder, EarlierResults *results,
                           bool is_forced, Backend backend, Job *job);
