#include "app/timing/baseline.h"

#include "app/ranks/team.h"

// Shares of the budget: for the samples on all cores, for those of a later trial, and by which the search ends.
#define FIRST_SHARE 0.45
#define TRIAL_SHARE 0.12
#define SEARCH_SHARE 0.6

// The threads are halved until a count falls under this share of the best rate.
#define PROMISING_SHARE 0.8

Rate try_threads(const Job *job, const RunRecord *record, int threads, Sampling sampling, Baseline *baseline) {
    InstanceOptions options = baseline->best.options;
    options.threads = threads;
    const Rate rate = measure_rate(job, record, options, sampling);
    ThreadSearch *search = &baseline->search;
    if (search->count == 0 || (rate.is_measured && rate.rate.median > baseline->best.rate.median))
        baseline->best = rate;
    if (threads == 1) baseline->one_core = rate;
    if (rate.is_measured && search->count < MAX_THREAD_TRIALS) {
        search->trials[search->count].threads = threads;
        search->trials[search->count++].rate = rate.rate.median;
    }
    return rate;
}

// Every barrier waits for a thread that shares its core, so on a busy machine the idle cores are tried next.
static int second_count(int cores, HostUse before) {
    const int idle = cores - (int)ceil(cores_taken_by_others(before));
    return idle > cores / 2 && idle < cores ? idle : cores / 2;
}

Baseline time_baseline(const Job *job, const RunRecord *record, int variant, const Budget *budget, Flags *flags) {
    const int cores = team_layout() ? team_layout()->cores : host_core_count();
    const HostUse before = host_use_of_job();
    Baseline baseline = {.best.options = {.backend = BACKEND_CPU, .variant = variant}};
    Sampling sampling = {
        .is_headline = true, .box_seconds = budget->box_seconds, .most_seconds = budget_until(budget, FIRST_SHARE)};
    Rate last = try_threads(job, record, cores, sampling, &baseline);
    for (int threads = second_count(cores, before); last.is_measured && threads >= 1; threads /= 2) {
        // At worst the work scales perfectly, and takes longer in proportion.
        const double least = last.start_seconds + last.least_work_seconds * last.options.threads / threads,
                     left = budget_until(budget, SEARCH_SHARE);
        if (least > left) {
            add_flag(flags, "untried threads: there was no time to try the cpu on fewer than %d", last.options.threads);
            break;
        }
        sampling.most_seconds = fmin(left, fmax(TRIAL_SHARE * budget->seconds, 4 * least));
        // The rate on one core is a figure of its own, and so is taken in full.
        sampling.hopeless_rate = threads > 1 ? PROMISING_SHARE * baseline.best.rate.median : 0;
        last = try_threads(job, record, threads, sampling, &baseline);
        if (last.rate.median < PROMISING_SHARE * baseline.best.rate.median) break;
    }
    flag_host(before, flags);
    return baseline;
}
