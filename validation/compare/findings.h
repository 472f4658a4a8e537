// What has been judged of a run's windows so far. The validation of the finished file takes over what was judged while
// the run went on, and does only the rest.
#pragma once

#include "validation/compare/plan.h"
#include "validation/compare/verdict.h"

// Stands in for a window's index: the whole state at step 0, whose totals no patch can check.
enum { FIRST_TOTALS = -1 };

typedef struct {
    bool is_judged;
    double site_steps; // that were rerun
    double lost;       // the part of them for which the tolerances had become infinite
} WindowFinding;

typedef struct {
    Plan plan;
    WindowFinding *windows; // one for each of the plan's
    bool has_first_totals;
    bool has_failed;
    int64_t failed_window; // or FIRST_TOTALS
    Verdict verdict;       // whose checks have no coverage yet
    // If this has failed, that window passed, but an invariant had drifted far by its end. It is kept apart because the
    // allowances of a finished run follow from all its rows.
    Check drift;
} Findings;

// With nothing judged. The plan's arrays must outlive it.
bool findings_open(Findings *findings, const Problem *problem, const Plan *plan, Arena *arena, Error *error);

// Gives the verdict its mode and its coverage, and each check that came from a window its share of the run.
void findings_conclude(const Findings *findings, const Problem *problem, Verdict *verdict);

// The end of the latest window that passed before the one that failed, or -1.
int64_t findings_last_sound_step(const Findings *findings);
