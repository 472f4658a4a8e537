// Requests to stop. Long loops poll for one, so that files are left in order; the polls are also the signs of life
// that a batch's watchdog looks for.
#pragma once

#include "kernels/runtime/error.h"
#include <stdint.h>

typedef enum { REQUEST_NONE, REQUEST_STOP, REQUEST_TIME_LIMIT } Request;

// In memory that a worker shares with its driver.
typedef struct {
    _Atomic uint64_t beats;
    _Atomic bool is_waiting;    // for another job; that time is not its own
    _Atomic bool is_off_device; // its steps are over, so the next job may have the GPU
    _Atomic bool shares_device; // from the driver: another job has run on its GPU meanwhile
    _Atomic Request request;    // from the driver
} Heartbeat;

// SIGINT, SIGTERM, SIGHUP and SIGUSR1 are requests; one of the first two that is repeated seconds later ends the
// process. A closed pipe or an exceeded file size limit becomes a failed write.
bool catch_signals(Error *error);

// The functions below act on the calling thread's heartbeat, or on the process's if the thread has none. A thread that
// works for a job takes the `present_heartbeat` of the thread that starts it.
void use_heartbeat(Heartbeat *shared);
void use_heartbeat_in_thread(Heartbeat *shared);
Heartbeat *present_heartbeat(void);

bool is_interrupted(void);
bool is_out_of_time(void);

// For a long loop that must not be stopped.
void note_progress(void);

void note_waiting(bool is_waiting);

void note_off_device(void);
bool has_shared_device(void);

// From a child process: has the driver look at its shared memory now, and not at its next poll.
void wake_driver(void);

void sleep_seconds(double seconds);
