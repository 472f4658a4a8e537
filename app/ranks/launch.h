// Starting a job's ranks with mpirun, and ending them.
#pragma once

#include "kernels/runtime/error.h"
#include <sys/types.h>

typedef struct {
    pid_t launcher; // 0 once it has ended
    int output;     // a file in memory with all that it and the ranks print
} Launch;

// Each rank runs `deckhand rank SOCKET`.
bool launch_ranks(int ranks, const char *socket_name, Launch *launch, Error *error);

bool has_launch_ended(Launch *launch);

// For ranks that are ending, since they have failed or their socket is closed. It waits for them, kills what is left,
// and passes their output on to standard error. `cause` may be NULL, and otherwise gets what that says of their loss.
void end_launch(Launch *launch, Error *cause);
