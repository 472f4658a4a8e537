// The life of a rank: it takes calls from the jobs at a socket, one job after another, until nothing listens there.
#pragma once

#include "kernels/runtime/comm.h"
#include <sys/types.h>

// A request to stop is for the job's process, which needs the ranks to write its checkpoint. So a rank outlasts those
// signals, and passes them on to `driver` unless that is 0.
bool outlast_signals(pid_t driver, Error *error);

// Only rank 0 needs the socket's name. MPI has been started, and is finished when this returns. On a failure it ends
// all the ranks.
void serve_jobs(const Comm *world, const char *socket_name);
