// The rate that a speedup is over: the cpu back end's, on the number of threads that measures fastest. That is fewer
// than all cores for a small job, or on a busy machine.
#pragma once

#include "app/timing/budget.h"
#include "app/timing/flags.h"
#include "app/timing/rate.h"

enum { MAX_THREAD_TRIALS = 16 };

// The thread counts that were timed, starting with all cores.
typedef struct {
    int count;
    struct {
        int threads;
        double rate;
    } trials[MAX_THREAD_TRIALS];
} ThreadSearch;

// It holds no pointer, so it may be kept for another job.
typedef struct {
    Rate best;
    Rate one_core; // unmeasured unless the search came down to one thread
    ThreadSearch search;
} Baseline;

// Ignores --threads, which could otherwise buy a speedup with a weakened baseline.
Baseline time_baseline(const Job *job, const RunRecord *record, int variant, const Budget *budget, Flags *flags);

// Times one more thread count, which becomes the best if it is faster. Returns its rate.
Rate try_threads(const Job *job, const RunRecord *record, int threads, Sampling sampling, Baseline *baseline);
