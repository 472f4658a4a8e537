// What a run has done and cost.
#pragma once

#include "app/output/averages.h"
#include "validation/reference/reference.h"

// Where a job's wall time went.
typedef enum {
    PHASE_LOAD,  // checking the deck, and reading and hashing the inputs
    PHASE_START, // waiting for the device to open, and creating and destroying the instance
    PHASE_PLANNING,
    PHASE_STEPS,
    PHASE_OBSERVE,
    PHASE_TRANSFER,   // fetching frames from the back end
    PHASE_WRITE,      // waiting for the disk
    PHASE_CHECKPOINT, // writing checkpoints, and carrying on from one
    PHASE_VALIDATION, // storing windows and rerunning them
    PHASE_TIMING,
    PHASE_WAITING, // for the timings of other jobs
    PHASE_COUNT
} Phase;

extern const char *const phase_names[PHASE_COUNT];

// Whether a phase is spent on judging and timing jobs, and not on this one's result.
static inline bool is_overhead(Phase phase) { return phase >= PHASE_VALIDATION; }

// Times and counts are summed over all the legs of a run that was resumed.
typedef struct {
    double seconds[PHASE_COUNT];
    double origin;                        // the clock when this leg began, less the seconds of the legs before
    double disk_seconds;                  // all writing of the result, whether or not the steps went on meanwhile
    int64_t observations;                 // for frames and the series
    double rate;                          // site-steps a second, after the first steps
    int64_t missed_targets;               // a bit for each stage
    int64_t idle_steps;                   // passed over without work
    double earlier_work, earlier_seconds; // site-steps and seconds of the stages before the last
    int64_t first_step;                   // of this leg
    int64_t step;                         // reached
    char backends[400];                   // as "gpu from step 0, cpu from step 500"
    char builds[400];                     // likewise, as "0.1.0 (0f94403) from step 0"
    bool has_changed_backend, has_changed_build; // the second, since the leg before
    Profile profile;
    Averages averages;
    State last_state; // if the deck asks for timings, which start from it
    Patch last_patch; // likewise, if the problem is too large for the reference
    State last_patch_state;
} RunRecord;

// Notes that a leg starts at `step` on `backend`, after legs that ended on `past_backend`. At step 0 there were none.
void record_begin_leg(RunRecord *record, const RunRecord *past, int64_t step, Backend past_backend, Backend backend);

// Adds the earlier legs' times and counts.
void record_add_past(RunRecord *record, const RunRecord *past);

// The sum of the phases that are not overhead.
double own_seconds(const RunRecord *record);

// The share of the last leg's steps that went on halos; NaN if it took none.
double halo_share(const RunRecord *record);

// Of the job that is running, by the clock.
static inline double wall_seconds(const RunRecord *record) { return clock_seconds() - record->origin; }

// Gives a phase the wall time that no phase has yet.
void record_charge_rest(RunRecord *record, Phase phase);
