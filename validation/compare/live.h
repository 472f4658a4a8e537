// Judging a run's windows and invariants while it goes on, from the file that it is writing, so that a wrong run stops
// early.
//
// Beside a GPU the judge is a thread of the lowest priority, on the cores that are idle. A run on the CPU has none to
// spare, so it does the judging itself, between its steps. The newest window goes first, since it tells most about the
// steps to come. Whatever is left at the end, or cannot be judged now, falls to the validation of the finished file.
#pragma once

#include "validation/compare/gate.h"
#include "validation/compare/validate.h"

typedef struct {
    Subject subject;
    hid_t file;
    Findings *findings; // the judge's, until live_validation_close
    bool is_background, has_thread;
    pthread_t thread;
    double backlog_seconds;  // that the run has spent on work which could have waited
    int64_t drift_step;      // up to which the invariants have been checked
    double next_drift_check; // on the clock
    _Atomic bool has_failed; // the judge then does no more

    Gate gate;        // whose lock guards what follows
    int64_t readable; // the windows that are wholly in the file
    bool *was_tried;  // for each window, with FIRST_TOTALS before them
    bool wants_totals, is_ending;
} LiveValidation;

// Starts no thread yet. It must not move. `subject.threads` are all that the job has.
bool live_validation_open(LiveValidation *live, Subject subject, hid_t file, bool is_background, Findings *findings,
                          Arena *arena, Error *error);

// How far a leg of a run has come.
typedef struct {
    int64_t readable_windows; // with their frames and rows
    double seconds_stepped, seconds_left;
} LiveProgress;

// Cheap enough for every stride. Unless it is in the background, it may do some judging before it returns.
void live_validation_advance(LiveValidation *live, LiveProgress progress);

// Judges a window, or FIRST_TOTALS, in the calling thread. Only before the first call above.
void live_validation_judge(LiveValidation *live, int64_t window);

// Waits for the window in hand, or with `cancels` only for the reference's present step. It may be called again.
void live_validation_close(LiveValidation *live, bool cancels);
