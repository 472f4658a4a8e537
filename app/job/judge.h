// What follows a run: validating its result, and timing the back ends.
#pragma once

#include "app/checkpoint/store.h"
#include "app/job/outcome.h"
#include "app/output/log.h"

// Sets the outcome's verdict and status, and logs them. Fails if the file cannot be opened, or when interrupted.
// `findings` are those of the run that has just written the file, or NULL.
bool judge_result(const char *path, const char *title, const Findings *findings, Log *log, Outcome *outcome,
                  Error *error);

// The same for a run that a failed window has stopped, with advice on what to do next.
void judge_stopped_run(const Findings *findings, const CheckpointStore *store, const char *title, Log *log,
                       Outcome *outcome);

// Unless the job has failed, or wants no timings.
void time_back_ends(Log *log, Outcome *outcome);
