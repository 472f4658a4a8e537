// Checking every job of a batch before the first one starts.
#pragma once

#include "app/batch/workers.h"
#include "app/job/admission.h"

// Settles the jobs that are finished or refused, and fills in the workers' hardware. For jobs that run elsewhere the
// caller has set its back end instead. Fails if the back end cannot be used, or when interrupted. With one GPU, the
// process that has opened it for the checks stays on as its shared worker.
bool preflight_batch(Workers *workers, const Preflight *preflight, Error *error);

typedef struct {
    int64_t waiting, finished, refused;
    bool lacks_disk; // for all the waiting jobs together
} BatchCounts;

// Prints what the batch has to do and what that needs.
BatchCounts announce_batch(const Batch *batch);
