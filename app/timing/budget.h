// How long the timing of a job may take. docs/speedup.md has the rule, and what gives way to it.
#pragma once

#include "app/job/job.h"
#include "app/job/run_record.h"

typedef struct {
    double start;       // on the clock
    double seconds;     // in all; infinite for a thorough timing
    double box_seconds; // that the samples of one rate aim to fill
} Budget;

// For a timing that starts now.
Budget budget_for(const Job *job, const RunRecord *record);

// The seconds until this share of the budget is spent, or 0 if it is already.
double budget_until(const Budget *budget, double share);
