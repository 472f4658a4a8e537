// A thread of each rank that ends the job if another rank falls silent. Rank 0's also ends it if a call takes too long,
// if a rank reports a failure, or if the job's process goes away during a call. It first tells that process why.
#pragma once

#include "app/ranks/placement.h"

bool watchdog_start(const Comm *comm, const Seat *seats, Error *error);
void watchdog_stop(void);

// The socket to the job's process, on rank 0; -1 while there is none.
void watchdog_set_job(int socket);

void watchdog_begin_call(const Call *call);

// On rank 0, sends the reply and any result. The watchdog writes to the same socket.
void watchdog_end_call(const Reply *reply, const void *result, int64_t result_bytes);

// For a rank that has failed, while the others may be waiting for it.
_Noreturn void end_all_ranks(const Error *cause);
