// Work on results, done in child processes. HDF5 can crash or loop for ever on a damaged file, and a solver may start
// OpenMP threads, which the driver must not have.
#pragma once

#include "kernels/runtime/error.h"
#include <stdint.h>

typedef struct {
    int64_t count;
    void *context;
    // In a child. It calls note_progress now and then. A failure is that of the whole, but the other items go on.
    bool (*work)(void *context, int64_t item, Error *error);
    // In the driver, for an item whose child died or stalled.
    bool (*handle_crash)(void *context, int64_t item, const char *why, Error *error);
} GuardedWork;

// Once interrupted, it starts no further item.
bool run_guarded(const GuardedWork *work, Error *error);
