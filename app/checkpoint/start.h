// Where a run starts: at step 0, at a checkpoint of a run that was cut short, or at the end of a shorter one.
#pragma once

#include "app/checkpoint/store.h"
#include "app/output/log.h"

typedef enum { START_AFRESH, START_RESUMING, START_EXTENDING } StartKind;

// A zeroed Start is a fresh one.
typedef struct {
    StartKind kind;
    Checkpoint checkpoint;
    Arena state_arena; // holds the checkpoint's arrays and windows
    Path shorter_result;
} Start;

// Leaves the partial result ready to be reopened if it resumes, and otherwise deletes it. The log is told of any
// checkpoint that is passed over. Unless it `may_reuse`, finished and shelved runs are left out of account, and one
// that its validation stopped is shelved.
bool choose_start(const Job *job, const Machine *machine, const JobFolder *folder, bool may_reuse, Log *log,
                  CheckpointStore *store, Start *start, Error *error);
