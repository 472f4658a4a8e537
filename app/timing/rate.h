// The steady rate of one back end, on an instance of its own that starts from the run's last state, or on several ranks
// from its first. So every back end is timed on the same work, and timing never touches the run.
#pragma once

#include "app/job/job.h"
#include "app/job/run_record.h"
#include "app/output/log.h"
#include "app/timing/statistics.h"

typedef struct {
    bool is_measured;
    Error why_not;
    Estimate rate;           // site-steps a second
    InstanceOptions options; // the threads are those of each rank
    int ranks;
    int samples;
    int64_t steps_per_sample;
    bool is_on_patch;      // and so extrapolated from part of the sites
    bool is_part_of_cycle; // its samples may have missed the work that only some steps do

    double start_seconds;      // creating the instance
    double warm_up_seconds;    // its first two steps
    double least_work_seconds; // of a timing with one sample, after the start
    double observe_seconds;    // one observation
    double frame_seconds;      // fetching one frame
    Profile profile;
    Label value; // of a result that is one number
} Rate;

static inline double step_seconds(const Rate *rate, const Problem *problem) {
    return (double)problem->site_count / rate->rate.median;
}

typedef struct {
    // A headline rate is sampled in whole cycles, and often enough for an interval if `most_seconds` allows. The others
    // stop when their time box is up.
    bool is_headline;
    double box_seconds;
    double most_seconds;  // for the start and the samples; one sample is taken in any case
    double hopeless_rate; // two samples under it end the sampling
} Sampling;

Rate measure_rate(const Job *job, const RunRecord *record, InstanceOptions options, Sampling sampling);

// Roughly what the reference's warm-up and one sample take.
double least_reference_seconds(const Job *job, const RunRecord *record);

// The run's last state as the reference can take it: whole, or a patch.
const Patch *patch_for_reference(const RunRecord *record);
const State *state_for_reference(const RunRecord *record);
