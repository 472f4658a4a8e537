// This process as one of several that a launcher has started.
#pragma once

#include "app/options.h"

// How many the launcher says that it started; 0 without one.
int launched_process_count(void);

// Makes this process a rank. Rank 0 also starts a child, in which `drive` runs the command with options that ask for
// these ranks, and returns that child's status.
ExitStatus run_as_launched_rank(const Options *options, ExitStatus (*drive)(const Options *options));

// The same for the ranks that a job starts itself, which find it at this socket.
ExitStatus run_as_rank_of_job(const char *socket_name);
