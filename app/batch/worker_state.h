// What the driver and its workers know of each other.
#pragma once

#include "app/batch/batch.h"
#include "app/batch/child.h"
#include "app/batch/hardware.h"
#include "app/job/run_job.h"
#include "app/timing/known_baselines.h"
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
    Heartbeat heartbeat;
    Error failure;            // before the job could be run at all
    _Atomic bool has_crashed; // its thread took the signal that killed the shared worker
} Slot;

// The same for a shared worker.
typedef struct {
    Heartbeat heartbeat;
    sem_t wake;              // posted after any change that the worker should see
    _Atomic bool is_closing; // it takes no more orders, and exits once its jobs have ended
    Error device_fault;      // for which it exited at once
} Mailbox;

typedef struct {
    Batch *batch;
    BatchHardware *hardware;   // shared
    KnownBaselines *baselines; // shared
    int slot_count;
    Slot *slots;        // shared
    Mailbox *mailboxes; // shared, by device
    Child *watches;     // by slot. A shared worker's jobs each watch that process, under their own limits.
    Child shared_workers[MAX_DEVICES];
} Workers;
