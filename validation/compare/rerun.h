// Rerunning part of a run with the CPU reference, and comparing all that the file holds for those steps. Both calls add
// to the inspection's verdict, and fail only if the work could not be done.
#pragma once

#include "validation/compare/parts.h"

typedef struct {
    int64_t steps, planned_steps;
} RerunProgress;

// `progress` may be NULL.
bool rerun_window(const Inspection *inspection, const Plan *plan, int64_t index, RerunProgress *progress,
                  WindowFinding *finding, Error *error);

// Patches say nothing of totals, so whole states are evaluated too.
static inline bool has_totals_to_judge(const Problem *problem, const Plan *plan) {
    return plan->mode == VALIDATE_PATCHES && problem->observable_count > 0;
}

// Evaluates the whole `first` state, and the `last` if the frames hold it.
bool rerun_totals(const Inspection *inspection, bool first, bool last, Error *error);
