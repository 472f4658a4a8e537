// When a run writes its checkpoints.
#pragma once

#include "app/checkpoint/store.h"

typedef struct {
    int64_t last_step; // that can have one
    bool has_one_at_end, stretches;
    double interval, started, next; // seconds
} Schedule;

typedef enum {
    NEEDS_NONE,
    NEEDS_RESUMABLE,
    NEEDS_STATE_ALONE, // at the end of a run so short that running it again costs less than guarding its result
} CheckpointNeed;

Schedule schedule_for(const Job *job);

// The next step after `step` at which the run must pause, whatever the time.
int64_t schedule_next_step(const Schedule *schedule, int64_t step);

CheckpointNeed schedule_need(const Schedule *schedule, const CheckpointStore *store, int64_t step, bool is_stopping);

void schedule_note_taken(Schedule *schedule, double cost_seconds);
