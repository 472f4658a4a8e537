// The outcome of a validation: a list of checks, each with its worst element.
#pragma once

#include "solvers/solver.h"

// Room for the checks that are not of one array, observable, invariant or guard. It is enough without a problem.
enum { GENERAL_CHECKS = 16 };

typedef struct {
    char name[64];
    bool has_judged, has_failed;
    double error, tolerance; // of the element that used most of its tolerance
    double used;             // error / tolerance; infinite for NaN
    char worst[400];         // names that element
    double coverage;         // the share of the run that was looked at
} Check;

enum { MAX_LISTED_STRETCHES = 100 };

typedef struct {
    int64_t first, last; // steps
} Stretch;

// How much of a run the reference has rerun, and where.
typedef struct {
    double share; // of its site-steps
    int64_t step_count, window_count;
    int64_t early_count;  // of the windows, those judged while the run went on
    int64_t resume_count; // that have a window across them
    int64_t longest_gap;  // steps between two windows
    int64_t stopped_at;   // the step at which a failure ended the run early, or 0
    int stretch_count;
    Stretch stretches[MAX_LISTED_STRETCHES]; // an even selection if there are more
} Coverage;

typedef struct {
    const char *mode;
    Coverage coverage;
    int count;
    Check *checks; // they never move
} Verdict;

static inline int most_checks(const Problem *problem) {
    return GENERAL_CHECKS + problem->array_count + problem->observable_count + problem->invariant_count +
           problem->guard_count;
}

// The check of this name, added if it is new.
Check *verdict_check(Verdict *verdict, const char *name, double coverage);

// Adds all that `other` has found.
void verdict_merge(Verdict *verdict, const Verdict *other);

// A verdict with no checks has not passed.
bool verdict_passed(const Verdict *verdict);

// The failed check that comes first, or else the one closest to its tolerance. NULL if there is none.
const Check *verdict_worst(const Verdict *verdict);

// Judges one element. An error must prove that it is within its tolerance, so NaN fails. Returns true if
// this is the worst so far, and the caller should then name it with check_name_worst.
bool check_element(Check *check, double error, double tolerance);

// Merges in `part`, a zero-initialised check that has judged some of the elements. Returns as check_element does.
bool check_merge(Check *check, const Check *part);

PRINTF_LIKE(2) void check_name_worst(Check *check, const char *format, ...);
