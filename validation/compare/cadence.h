// The steps at which a run takes its frames, or the rows of its series. The first and last steps are always among them.
#pragma once

#include "solvers/solver.h"

// With neither `every` nor `interval`, there are only those two.
typedef struct {
    const Problem *problem;
    int64_t every;   // steps
    double interval; // model time; each multiple is taken at the first step that reaches it
} Cadence;

// The first output step after `step`, or the last step.
int64_t cadence_next(const Cadence *cadence, int64_t step);

// The place of a step among the output steps, or -1 if it is none of them.
int64_t cadence_index(const Cadence *cadence, int64_t step);

// Whether any array is tagged ROLE_SLICE.
bool has_slices(const Problem *problem);

// The number of output steps in the run. For an interval it may be one too many.
int64_t cadence_count(const Cadence *cadence);
