// What a job in double would gain from a narrower precision, on a GPU that is slow in double.
#pragma once

#include "app/timing/rate.h"

// The precision to suggest: mixed, or else single. PRECISION_DOUBLE if there is nothing to suggest.
Precision faster_precision(const Job *job, const Machine *machine);

// Loads the job again in that precision, and times the GPU on it from the run's last state.
Rate time_in_precision(const Job *job, const RunRecord *record, Precision precision, Sampling sampling);

// A sentence for the log and the report. `gain` is the measured ratio of the two rates, or NaN.
Path describe_precision_gain(const char *precision, double double_cost, double gain);
