// Everything that is known about a job once it is over.
#pragma once

#include "app/timing/device_use.h"
#include "app/timing/speedup.h"
#include "validation/compare/verdict.h"

typedef enum {
    STATUS_PASSED,
    STATUS_UNVALIDATED,
    STATUS_INEXACT,
    STATUS_FAILED,
    STATUS_ERROR,
    STATUS_INTERRUPTED,
    STATUS_WAITING, // these two are never in a summary.json
    STATUS_RUNNING,
    STATUS_COUNT
} JobStatus;
extern const char *const status_names[STATUS_COUNT];
extern const ExitStatus exit_of_status[STATUS_COUNT];

typedef struct {
    const char *deck_path;
    const Job *job; // its problem is NULL if the deck was refused
    const Machine *machine;
    JobStatus status;
    ExitStatus exit_status;
    Error reason; // unless it passed

    bool has_run, has_timings, was_timing_interrupted, was_crowded_out;
    RunRecord record;
    Verdict verdict;
    Timings timings;
    DeviceUse device_use;
    int64_t result_bytes;
    Label value;           // of a result that is one number
    double standard_error; // of that, if it is an estimate
    bool is_estimate;
} Outcome;

// The steady rate of the back end that ran the job: from its timing samples, or else from the run itself.
double outcome_rate(const Outcome *outcome);

// NULL if there is a speedup.
const char *why_no_speedup(const Outcome *outcome);
