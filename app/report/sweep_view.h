// The jobs of a deck's sweep, arranged along one of its keys.
#pragma once

#include "app/report/job_list.h"

typedef struct {
    const ListedJob *job;
    const char *value;   // of the key
    const char *setting; // of the other keys, as "precision = single"; empty if there are none
    int64_t line;        // jobs with the same setting share one, counted from 0
    double place;        // on a numeric axis; NaN if it is not known
} SweepPoint;

typedef enum {
    ALONG_NAMES,  // the values are not numbers
    ALONG_LABELS, // numbers that only tell jobs apart, such as seeds
    ALONG_NUMBERS
} SweepAxis;

typedef struct {
    const char *key, *axis_label;
    const char *companions; // the keys that move with it; empty if there are none
    SweepAxis axis;
    SweepPoint *points; // by line, and then by place
    int64_t count, line_count;
} SweepView;

// Makes a view for each key, or set of keys that move together, that takes several values among the jobs. Returns
// their number, after which the caller asks the arena whether it has failed.
int view_sweep(ListedJob *const *jobs, int64_t count, Arena *arena, SweepView **views);

// crossover.c. Says where, along one line of numbers, the GPU overtakes the CPU. `kind` is as for job_speedup. Empty if
// fewer than two of the jobs have a speedup.
Path describe_crossover(const SweepPoint *points, int64_t count, const char *kind);
