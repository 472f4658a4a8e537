// A checkpoint: all that a run needs to carry on from one step, before anything was recorded at that step.
// docs/checkpoints.md describes the file.
#pragma once

#include "app/job/job.h"
#include "app/job/run_record.h"
#include "app/output/journal.h"
#include "validation/compare/window_state.h"

enum { CHECKPOINT_FORMAT_VERSION = 1 };

typedef struct {
    int64_t run;      // which result it belongs to; see provenance.h
    JournalMark mark; // of that result; zero if it was not marked
    Backend backend;
    int64_t series_every;
    Plan begun; // the windows that start before the step, and the resumes so far
    RunRecord past;
    State state;
    // If no window is open at the step, this leg takes the first state of the one across the resume. The next leg's
    // steps are then judged from it, and not from what that leg has loaded.
    bool has_opening;
    WindowState opening;
    bool has_failed;       // the run was stopped here by its validation
    int64_t failed_window; // if so, an index into `begun`, or FIRST_TOTALS
} Checkpoint;

// The arrays come from `run`, in slabs. The file appears whole or not at all.
bool checkpoint_write(const char *path, const Job *job, const Checkpoint *checkpoint, Run run, Error *error);

typedef enum {
    CHECKPOINT_USABLE,
    CHECKPOINT_UNSUITED, // damaged, or of a job that takes other steps
    CHECKPOINT_FAILED,   // it may be good, but cannot be read now
} CheckpointFate;

// Unless it is usable, `why_not` says why.
CheckpointFate checkpoint_read(const char *path, const Job *job, Backend backend, Arena *arena, Checkpoint *checkpoint,
                               Error *why_not);

// False if its header cannot be read.
bool checkpoint_read_origins(const char *path, Arena *arena, Origins *origins);
