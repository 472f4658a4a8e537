#include "app/timing/rate.h"

#include "app/job/interrupt.h"
#include "app/ranks/team.h"
#include "validation/compare/sites.h"

#define LONG_STEP_SECONDS 2.0

enum { WANTED_SAMPLES = 9, SAMPLES_FOR_INTERVAL = 6, SAMPLES_FOR_MEDIAN = 3, WANTED_CYCLES = 10 };

typedef struct {
    Run run;
    int64_t step;
    const State *home; // that the timing started from, if it can return there
    int64_t lap;       // the most steps that it takes from there; 0 for no limit
    double sites;
    int64_t cycle; // steps
    double box_seconds;
    double deadline;     // on the clock
    double most_seconds; // that were left after the warm-up
    double hopeless_rate;
    bool is_headline;
    bool needs_no_warm_up; // if a step is long
} Bench;

const Patch *patch_for_reference(const RunRecord *record) {
    return record->last_patch.count > 0 ? &record->last_patch : NULL;
}

const State *state_for_reference(const RunRecord *record) {
    return record->last_patch.count > 0 ? &record->last_patch_state : &record->last_state;
}

double least_reference_seconds(const Job *job, const RunRecord *record) {
    const ReferenceLimits limits = job->entry->reference->limits(job->problem);
    const Patch *patch = patch_for_reference(record);
    int64_t sites = patch ? patch->count : job->problem->site_count;
    for (int64_t k = 0; patch && limits.patch_holds_all_sites && k < patch->count; k++) sites -= !patch->is_core[k];
    const double step = limits.seconds_per_site_step * (double)sites;
    return step > LONG_STEP_SECONDS ? step : 3 * step;
}

// `advance` returns when the work is done, so the host's clock serves for every back end.
static bool run_to(Bench *bench, int64_t goal, double *seconds, Error *error) {
    const double start = clock_seconds();
    while (bench->step < goal) {
        Arrival arrival;
        if (!bench->run.stepper->advance(bench->run.instance, (Moment){goal, INFINITY}, &arrival, error)) return false;
        if (arrival.idle_steps > 0) {
            bench->home = NULL;
            return FAIL(error, "the run has converged, and its further steps do no work");
        }
        bench->step = arrival.moment.step;
    }
    *seconds += clock_seconds() - start;
    return true;
}

static bool go_home(Bench *bench, Error *error) {
    bench->step = bench->home->step;
    return bench->run.stepper->set_state(bench->run.instance, bench->home, error);
}

// A run may be unable to go on for long past its end, as when a box is being squeezed. After such a stop the timing
// goes in laps from the last state, which halve until they are safe. Returning is not timed.
static bool time_steps(Bench *bench, int64_t steps, double *seconds, Error *error) {
    *seconds = 1e-9;
    for (int64_t left = steps; left > 0;) {
        if (is_interrupted()) return FAIL(error, "interrupted");
        const int64_t turn = bench->home && bench->lap > 0 ? bench->home->step + bench->lap : INT64_MAX;
        if (bench->home && bench->step == turn && !go_home(bench, error)) return false;
        const int64_t stride = min_int64(left, turn - bench->step);
        const int64_t goal = bench->step + stride;
        if (run_to(bench, goal, seconds, error)) {
            left -= stride;
            continue;
        }
        Error ignored; // the stop says more
        if (!bench->home) return false;
        bench->lap = (goal - bench->home->step) / 2;
        if (bench->lap < bench->cycle || !go_home(bench, &ignored)) return false;
        error->message[0] = '\0';
    }
    return true;
}

// Finds a sample's length in steps, and its last time. This is also the warm-up.
static bool choose_length(Bench *bench, Rate *rate, double *seconds, Error *error) {
    const double box = bench->box_seconds, cycle = (double)bench->cycle;
    int64_t *steps = &rate->steps_per_sample;
    *steps = 1;
    for (int warm_up = 0; warm_up < 2; warm_up++) { // the first step also pays for the start
        if (!time_steps(bench, 1, seconds, error)) return false;
        rate->warm_up_seconds += *seconds;
        bench->most_seconds = fmax(0, bench->deadline - clock_seconds());
        if (bench->needs_no_warm_up && *seconds > fmax(box, LONG_STEP_SECONDS)) return true;
    }
    if (bench->cycle == 1 && *seconds > bench->most_seconds) return true; // that step is the one sample
    *steps =
        (int64_t)(bench->is_headline ? cycle : fmax(1, fmin(cycle, fmin(8 * box, bench->most_seconds) / *seconds)));
    // Longer samples may use up only a third of the time, since the other rates come after them.
    const double longest = fmin(box, bench->most_seconds / 3 / (SAMPLES_FOR_INTERVAL + 1));
    for (;;) {
        if (!time_steps(bench, *steps, seconds, error)) return false;
        // A sample holds a whole number of the cycle's costly steps. With few of them, the median would
        // favour the lower number.
        const double for_cycles =
            bench->is_headline ? fmin(WANTED_CYCLES * cycle / (double)*steps, longest / *seconds) : 0;
        const double growth = fmax(fmin(box / (WANTED_SAMPLES + 1), longest) / *seconds, for_cycles);
        const int64_t wanted = (int64_t)ceil((double)*steps * fmin(growth, 8)),
                      longer = wanted - (wanted > bench->cycle ? wanted % bench->cycle : 0);
        if (growth < 1.5 || longer <= *steps) return true;
        *steps = longer;
    }
}

// However many of them fit in the time box.
static int least_samples(const Bench *bench, double seconds_each) {
    const double affordable = bench->most_seconds / seconds_each;
    if (!bench->is_headline) return 1;
    return affordable >= SAMPLES_FOR_INTERVAL ? SAMPLES_FOR_INTERVAL
           : affordable >= SAMPLES_FOR_MEDIAN ? SAMPLES_FOR_MEDIAN
                                              : 1;
}

static bool take_samples(Bench *bench, Rate *rate, Error *error) {
    double seconds = 0, spent = 0, samples[WANTED_SAMPLES];
    if (!choose_length(bench, rate, &seconds, error)) return false;
    const int64_t steps = rate->steps_per_sample;
    const int least = least_samples(bench, seconds);
    const bool is_too_slow_to_repeat =
        (least + 1) * seconds > bench->most_seconds || (!bench->is_headline && seconds > bench->box_seconds);
    if (is_too_slow_to_repeat) {
        samples[rate->samples++] = bench->sites * (double)steps / seconds;
        spent = seconds;
    }
    const double box = fmin(bench->box_seconds, bench->most_seconds - seconds);
    double fastest = bench->sites * (double)steps / seconds;
    while (rate->samples < least || (rate->samples < WANTED_SAMPLES && spent < box)) {
        if (!time_steps(bench, steps, &seconds, error)) return false;
        samples[rate->samples++] = bench->sites * (double)steps / seconds;
        spent += seconds;
        fastest = fmax(fastest, samples[rate->samples - 1]);
        if (fastest < bench->hopeless_rate) break;
    }
    rate->rate = estimate_median(samples, rate->samples);
    rate->is_part_of_cycle = steps < bench->cycle;
    rate->least_work_seconds = rate->warm_up_seconds + (double)bench->cycle * bench->sites / rate->rate.median;
    return true;
}

// For the observation's cost or its side effects.
static bool observe_and_discard(const Problem *problem, Run run, Error *error) {
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, problem->observable_count);
    const bool ok = arena_ok(&arena, error) && run.stepper->observe(run.instance, values, error);
    arena_free(&arena);
    return ok;
}

// Fetches an array's first slabs, for at most about so long, and adds what all of them would take. A job in tiles
// computes as it is read, which does not count.
static bool time_fetching(Run run, int index, const ArrayInfo *array, double most_seconds, double *seconds,
                          Error *error) {
    const int64_t rows = array->axes[0].length, slab_rows = rows_per_slab(array);
    Arena arena = {0};
    void *slab = arena_alloc(&arena, slab_rows * array_row_elements(array), element_size(array->type));
    bool ok = arena_ok(&arena, error) &&
              run.stepper->read(run.instance, index, 0, slab_rows, slab, error); // maps the slab's pages
    const double computed = ok ? run.stepper->profile(run.instance).seconds_in_read : 0, start = clock_seconds();
    int64_t row = 0;
    for (; ok && row < rows && (row == 0 || clock_seconds() - start < most_seconds); row += slab_rows)
        ok = (!is_interrupted() || FAIL(error, "interrupted")) &&
             run.stepper->read(run.instance, index, row, min_int64(slab_rows, rows - row), slab, error);
    const double spent = clock_seconds() - start;
    if (ok)
        *seconds += fmax(0, spent - (run.stepper->profile(run.instance).seconds_in_read - computed)) * (double)rows /
                    (double)min_int64(row, rows);
    arena_free(&arena);
    return ok;
}

// What the back end would spend on output, besides the writing that all of them share.
static bool time_output(const Job *job, Run run, double most_seconds, Rate *rate, Error *error) {
    if (!observe_and_discard(job->problem, run, error)) return false; // any overdue upkeep belongs to the steps
    const double start = clock_seconds();
    bool ok = observe_and_discard(job->problem, run, error);
    rate->observe_seconds = clock_seconds() - start;
    for (int k = 0; ok && k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        if (job->is_in_frames[k] || is_main_result(array))
            ok = time_fetching(run, k, array, most_seconds, &rate->frame_seconds, error);
    }
    return ok;
}

static bool read_value(const Problem *problem, Run run, Label *text, Error *error) {
    const int array = lone_result(problem);
    int64_t value = 0; // has room for any element
    if (array < 0) return true;
    if (!run.stepper->read(run.instance, array, 0, 1, &value, error)) return false;
    *text = format_element(problem->arrays[array].type, &value);
    return true;
}

Rate measure_rate(const Job *job, const RunRecord *record, InstanceOptions options, Sampling sampling) {
    const bool is_headline = sampling.is_headline;
    const Problem *problem = job->problem;
    const bool is_reference = options.backend == BACKEND_REFERENCE;
    const Patch *patch = is_reference ? patch_for_reference(record) : NULL;
    const State *state = is_reference ? state_for_reference(record) : &record->last_state;
    Rate rate = {.options = options,
                 .ranks = is_reference ? 1 : job_ranks(job),
                 .is_on_patch = patch && !job->entry->reference->limits(problem).patch_computes_all_sites};
    Error *error = &rate.why_not;
    Bench bench = {.run.stepper = job_stepper(job, options.backend),
                   .step = rate.ranks > 1 ? 0 : state->step,
                   .home = rate.ranks > 1 || problem->is_one_shot ? NULL : state,
                   .sites = (double)(rate.is_on_patch ? patch->count : problem->site_count),
                   .cycle = is_reference ? 1 : problem->steps_per_cycle,
                   .box_seconds = sampling.box_seconds,
                   .deadline = clock_seconds() + sampling.most_seconds,
                   .hopeless_rate = sampling.hopeless_rate,
                   .is_headline = is_headline,
                   .needs_no_warm_up = is_reference};
    Run *run = &bench.run;
    const double start = clock_seconds();
    run->instance = patch ? job->entry->reference->create_on(problem, patch, false, options.threads, error)
                          : run->stepper->create(problem, options, error);
    rate.start_seconds = clock_seconds() - start;
    if (!run->instance) return rate;
    const Profile fresh = run->stepper->profile(run->instance);
    rate.start_seconds -= fresh.planning_seconds;
    if (fresh.tile_count > 1) bench.sites *= fresh.share_of_step;
    // A profile is whole only after an `observe`
    rate.is_measured =
        (rate.ranks > 1 || run->stepper->set_state(run->instance, state, error)) &&
        take_samples(&bench, &rate, error) &&
        (!is_headline ||
         (options.backend == BACKEND_GPU
              ? observe_and_discard(problem, *run, error)
              : time_output(job, *run, fmax(sampling.box_seconds, bench.deadline - clock_seconds()), &rate, error))) &&
        (is_reference || read_value(problem, *run, &rate.value, error));
    rate.least_work_seconds += 2 * rate.observe_seconds + rate.frame_seconds;
    rate.profile = run->stepper->profile(run->instance);
    run->stepper->destroy(run->instance);
    return rate;
}
