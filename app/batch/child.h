// Child processes, in which all that could crash or hang is done. The driver itself uses neither CUDA nor OpenMP, as
// neither survives a fork.
#pragma once

#include "app/job/interrupt.h"
#include "app/job/task.h"
#include <sys/types.h>

typedef struct {
    Heartbeat *heartbeat; // shared memory, which the caller provides
    pid_t pid;            // 0 when there is no process
    uint64_t beats;
    double last_look, run_seconds, idle_seconds;
    Error why_killed; // has a message if the driver did it
    int signal;       // that ended it, or 0
} Child;

// Zeroed memory that children share, and that lasts as long as the arena. NULL on failure.
void *new_shared(Arena *arena, int64_t count, size_t size, Error *error);

// The child dies with its parent.
bool child_start(Child *child, void (*work)(void *context), void *context, Error *error);

// Begins to watch `child->heartbeat` for work that goes on in a process which is running already.
void child_watch(Child *child, pid_t pid);

// Until any child ends or calls wake_driver, or a signal comes, and a tenth of a second at most.
void await_children(void);

// Passes on a request to stop, and kills the process if the work has stalled.
void child_enforce(Child *child, Limits limits);

// Does the same while the child runs. Returns true once it has ended, and says how.
bool child_has_ended(Child *child, Limits limits, Error *how);

// Starts a child and waits for it, with no time limit. Whether it did its work is for the caller to tell; `how` says
// how it ended.
bool child_run(Child *child, void (*work)(void *context), void *context, Error *how);
