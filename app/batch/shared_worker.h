// What runs inside a worker's process.
#pragma once

#include "app/batch/worker_state.h"

// Runs the slot's job on the calling thread. The slot gets a failure if the job could not be begun.
void run_order(const Workers *workers, Slot *slot, Machine *machine);

// The life of a shared worker: it runs the device's orders, each on a thread, until its mailbox is closing and the
// last has ended. `opened` is the device if this process has opened it already, and otherwise NULL.
void serve_orders(const Workers *workers, int device, const Machine *opened);

void wake_worker(Mailbox *mailbox);
