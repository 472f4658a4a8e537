// How the jobs of one folder differ from their namesakes in another.
#pragma once

#include "app/report/job_list.h"

// Intervals cover the noise within a run. Runs also differ from each other, so a smaller change is not flagged.
#define LEAST_SPEED_CHANGE 0.05

typedef enum { SPEED_UNJUDGED, SPEED_SAME, SPEED_FASTER, SPEED_SLOWER } SpeedVerdict;
typedef enum { RESULT_UNJUDGED, RESULT_SAME, RESULT_CHANGED, RESULT_UNREADABLE } ResultVerdict;

// It is passed between processes.
typedef struct {
    const ListedJob *now, *before;
    struct {
        SpeedVerdict verdict;
        Estimate ratio; // of the new rate to the old
    } speeds[2];        // for TIMED_GPU and TIMED_ALL_CORES
    ResultVerdict result;
    char result_note[200];
    char caveats[400]; // what else is different, and any labels and flags
} Change;

typedef struct {
    Arena arena;
    JobList old;
    Change *changes; // for the jobs that are in both
    const ListedJob **added, **removed;
    int64_t count, added_count, removed_count;
} Comparison;

// Refuses a folder that has no job in common with the new ones. Call comparison_close afterwards in any case.
bool comparison_open(Comparison *comparison, const JobList *jobs, const char *old_folder, Error *error);
bool comparison_make(Comparison *comparison, Error *error);
void comparison_close(Comparison *comparison);

// Whether it is slower, has another result, or no longer succeeds.
bool is_regression(const Change *change);

// changes.c. Prints a line for each job that has changed, and the totals. Returns the number of regressions.
int64_t print_comparison(const Comparison *comparison);
