// A job's ranks, as its own process sees them: one Stepper. Such a job has a process to itself, and so there is one
// team at a time.
#pragma once

#include "app/job/job.h"

// For a driver whose ranks a launcher has started already. Its jobs find rank 0 at this socket.
void team_use_launched_ranks(int listener, int ranks);

// Starts the ranks, has them load the job, and notes in `machine` where they run. Call team_close afterwards in any
// case. `is_refused` tells a job that cannot run so from ranks that were lost.
bool team_open(const Job *job, const Options *options, Machine *machine, bool *is_refused, Error *error);
void team_close(void);

// The team's for a tuned back end of a job that has several ranks, and otherwise the solver's own.
const Stepper *job_stepper(const Job *job, Backend backend);

// NULL unless a team is open.
const RankLayout *team_layout(void);

// That the ranks on this node have used so far; 0 without a team.
double team_processor_seconds(void);
