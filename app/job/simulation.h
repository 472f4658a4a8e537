// One leg of a run. simulate.c sets it up and has the loop; the files named below each do one thing for that loop.
#pragma once

#include "app/checkpoint/schedule.h"
#include "app/checkpoint/start.h"
#include "app/job/blow_up.h"
#include "app/output/recorder.h"
#include "validation/compare/live.h"

typedef struct {
    const Job *job;
    InstanceOptions options;
    Run run;
    Recorder *recorder;
    Log *log;
    RunRecord *record; // of this leg
    const RunRecord *past;
    CheckpointStore *store;
    Findings *findings;
    LiveValidation live;
    Schedule schedule;
    Plan plan;
    Moment now;
    int64_t next_frame, next_row, next_slices;
    int64_t window;          // the first that has not ended
    int64_t offered_windows; // to the live validation
    double next_offer;       // in seconds of stepping
    int64_t stride;          // steps
    double lap_start, loop_start;
    int64_t steady_steps; // since the warm-up, and not idle
    double steady_seconds;
    bool is_idle;       // for the rest of the stage
    int64_t sound_step; // when the run was last seen to be sound
    double next_watch;  // in seconds of stepping
    double *values;     // the observables, as last seen
    Snapshot snapshot;
} Simulation;

// Charges the time since the last call to a phase, and returns it.
static inline double lap(Simulation *simulation, Phase phase) {
    const double now = clock_seconds(), seconds = now - simulation->lap_start;
    simulation->record->seconds[phase] += seconds;
    simulation->lap_start = now;
    return seconds;
}

// strides.c: taking steps, and measuring their rate.

// Advances by a fraction of a second's work, or to the next step at which something is due.
bool take_stride(Simulation *simulation, Error *error);

// recording.c: what goes into the result at each step.

// Fails, naming the step and the element, if the run has blown up or broken a guard.
bool observe_checked(Simulation *simulation, double values[], Error *error);

// The first step after the present one at which something is to be recorded.
int64_t next_recorded_step(const Simulation *simulation);

bool record_due(Simulation *simulation, Error *error);

// Hands the windows that have ended to the live validation, which on the CPU judges them at once.
bool offer_windows(Simulation *simulation, Error *error);

// zigzag.c: at the last step, notes the fields that look unstable. `first_values` are the observables as the leg began.
bool note_zigzags(Simulation *simulation, const double first_values[], Error *error);

// legs.c: ending a leg with a checkpoint, and beginning one from it.

// The cost of all legs so far.
RunRecord tally(const Simulation *simulation);

bool take_checkpoint(Simulation *simulation, bool is_for_resuming, Error *error);
bool carry_on(Simulation *simulation, Start *start, Error *error);
