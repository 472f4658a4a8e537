// Running a job from its first step to its last, into a result file.
#pragma once

#include "app/job.h"
#include "app/output/log.h"

// Where a job's wall time went.
typedef enum {
    PHASE_LOAD,  // reading the inputs
    PHASE_START, // opening the device and creating the instance
    PHASE_PLANNING,
    PHASE_STEPS,
    PHASE_OBSERVE,
    PHASE_TRANSFER,   // fetching frames from the back end
    PHASE_WRITE,      // waiting for the disk
    PHASE_VALIDATION, // storing windows and rerunning them
    PHASE_TIMING,
    PHASE_COUNT
} Phase;

extern const char *const phase_names[PHASE_COUNT];

typedef struct {
    double seconds[PHASE_COUNT];
    double disk_seconds;  // all writing, whether or not the steps went on meanwhile
    int64_t step;         // reached
    int64_t observations; // for frames and the series
    double rate;          // site-steps a second, after the first steps
    Profile profile;
    State last_state; // if the deck asks for timings, which start from it
    Patch last_patch; // likewise, if the problem is too large for the reference
    State last_patch_state;
} RunRecord;

// Fails also when interrupted. The record's states are allocated in `arena`.
bool simulate(const Job *job, const Machine *machine, const char *path, Log *log, Arena *arena, RunRecord *record,
              Error *error);
