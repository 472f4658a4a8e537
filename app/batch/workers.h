// The processes that run a batch's jobs. On the CPU each job has its own. A GPU has one shared worker, which opens the
// device once and runs each job on a thread, so that the kernels of small jobs run side by side in their own streams.
#pragma once

#include "app/batch/batch.h"
#include "app/batch/child.h"
#include "app/batch/hardware.h"
#include "app/job/run_job.h"
#include <semaphore.h>

typedef struct {
    int64_t task;
    int device, threads;
    Manner manner;
} Order;

typedef enum { SLOT_FREE, SLOT_ORDERED, SLOT_RUNNING, SLOT_DONE } SlotState;

// One job in progress, in memory that the driver shares with the workers.
typedef struct {
    _Atomic SlotState state;
    Order order;
    Pulse pulse;
    Error failure;            // before the job could be run at all
    _Atomic bool has_crashed; // its thread took the signal that killed the shared worker
} Slot;

// The same for a shared worker.
typedef struct {
    Pulse pulse;
    sem_t wake;              // posted after any change that the worker should see
    _Atomic bool is_closing; // it takes no more orders, and exits once its jobs have ended
    Error device_fault;      // for which it exited at once
} Mailbox;

typedef struct {
    Batch *batch;
    BatchHardware *hardware; // shared
    int slot_count;
    Slot *slots;        // shared
    Mailbox *mailboxes; // shared, by device
    Child *watches;     // by slot. A shared worker's jobs each watch that process, under their own limits.
    Child shared_workers[MAX_DEVICES];
} Workers;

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
