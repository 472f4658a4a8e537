// The processes that run a batch's jobs. On the CPU each job has its own. A GPU has one shared worker, which opens the
// device once and runs each job on a thread, so that the kernels of small jobs run side by side in their own streams.
#pragma once

#include "app/batch/worker_state.h"

// Allocates the shared memory, so it comes before any child is started. It starts none.
bool workers_open(Batch *batch, Workers *workers, Error *error);

// Whether the device can take an order now. A shared worker that is closing has to exit first.
bool workers_can_start(const Workers *workers, int device);

// There must be a free slot.
bool workers_start(Workers *workers, Order order, Error *error);

typedef enum {
    END_OWN,          // the job's report is its outcome; if that is not settled, the job is to blame
    END_NOT_BEGUN,    // the shared worker was closing
    END_BY_COMPANION, // another job brought the shared worker down
    END_SUSPECT,      // the shared worker went down, and any of its jobs may be the cause
    END_CULPRIT,      // it went down in this job's thread, though a companion may have damaged its memory
} EndKind;

typedef void OnEnd(void *context, Order order, EndKind kind, const Error *how);

// Passes on requests to stop, enforces the jobs' limits, and calls `on_end` for each slot that it frees.
void workers_poll(Workers *workers, OnEnd *on_end, void *context);

// Tells the shared workers to exit, which takes a GPU's driver a moment, and waits for them.
void workers_dismiss(Workers *workers);
void workers_wait(Workers *workers);
