#include "app/timing/speedup.h"

#include "app/timing/known_baselines.h"
#include "app/timing/precision_gain.h"
#include "app/timing/turns.h"
#include "kernels/runtime/waiting.h"

// The shares of the budget by which the GPU's samples end, and then all others. The rest is for overruns.
#define GPU_SHARE 0.8
#define LAST_SHARE 0.92

// About what measuring the ceilings takes.
#define CPU_CEILINGS_SECONDS 0.3
#define GPU_CEILINGS_SECONDS 0.05

typedef struct {
    const Job *job;
    const Machine *machine;
    const RunRecord *record;
    Log *log;
    Budget budget;
} Timer;

static Sampling sampling_within(const Timer *timer, bool is_headline, double most_seconds) {
    return (Sampling){
        .is_headline = is_headline, .box_seconds = timer->budget.box_seconds, .most_seconds = most_seconds};
}

static Rate time_back_end(const Timer *timer, InstanceOptions options, bool is_headline, double most_seconds) {
    log_activity(timer->log, "  timing the %s back end", backend_names[options.backend]);
    return measure_rate(timer->job, timer->record, options, sampling_within(timer, is_headline, most_seconds));
}

// The seconds that a rate outside the speedup may take: the least, and half of what that leaves. It is 0, with the
// reason, if there is not even the least.
static double allowance(const Timer *timer, double least_seconds, Error *why_not) {
    const double left = budget_until(&timer->budget, LAST_SHARE);
    if (least_seconds < left) return (least_seconds + left) / 2;
    error_set(why_not, "it would take about %s, and the timing had %s left; speedup.thorough = true takes it",
              format_duration(least_seconds).text, format_duration(left).text);
    return 0;
}

static Rate time_if_affordable(const Timer *timer, InstanceOptions options, double least_seconds) {
    Rate untimed = {.options = options};
    const double seconds = allowance(timer, least_seconds, &untimed.why_not);
    return seconds > 0 ? time_back_end(timer, options, false, seconds) : untimed;
}

static void time_gpu(const Timer *timer, Timings *timings) {
    const Job *job = timer->job;
    const InstanceOptions options = {.backend = BACKEND_GPU, .threads = 1, .variant = job->problem->variant};
    const Budget *budget = &timer->budget;
    device_wait_eagerly();
    flag_busy_device(&timer->machine->device, budget_until(budget, GPU_SHARE) / 2, &timings->flags);
    // The baseline may have overrun, and a GPU's samples are short.
    const Rate *gpu = &timings->rates[RATE_GPU];
    timings->rates[RATE_GPU] =
        time_back_end(timer, options, true, fmax(budget_until(budget, GPU_SHARE) / 2, 2 * budget->box_seconds));
    flag_throttled_device(&timer->machine->device, &timings->flags);

    const Precision narrow = faster_precision(job, timer->machine);
    if (!gpu->is_measured || narrow == PRECISION_DOUBLE) return;
    const double seconds = allowance(timer, job->load_seconds + gpu->start_seconds + gpu->least_work_seconds,
                                     &timings->narrow_rate.why_not);
    if (seconds > 0)
        timings->narrow_rate = time_in_precision(job, timer->record, narrow, sampling_within(timer, true, seconds));
}

// Ceilings belong to the machine, so they are measured once for all the jobs of a command, by the first that has the
// time. Those of a busy moment serve only the job whose flags say so.
static KnownCeilings find_ceilings(const Timer *timer, Backend backend, const Flags *flags) {
    const bool is_gpu = backend == BACKEND_GPU;
    KnownCeilings *shared = is_gpu ? timer->machine->gpu_ceilings : timer->machine->cpu_ceilings, own = {0};
    if (job_ranks(timer->job) > 1) return own; // one process's ceilings say nothing of several
    if (shared && shared->is_measured) return *shared;
    // On a busy CPU they take many times their estimate, and each job of a sweep would take them again.
    if (!is_gpu && isfinite(timer->budget.seconds) && has_passing_flag(flags)) {
        log_detail(timer->log, "  the cpu's ceilings were not measured: the machine is busy or throttled");
        return own;
    }
    Error error;
    own.is_measured = allowance(timer, is_gpu ? GPU_CEILINGS_SECONDS : CPU_CEILINGS_SECONDS, &error) > 0 &&
                      (is_gpu ? measure_gpu_ceilings(&own.ceilings, &error)
                              : measure_cpu_ceilings(host_core_count(), &own.ceilings, &error));
    if (!own.is_measured)
        log_detail(timer->log, "  the %s's ceilings were not measured: %s", backend_names[backend], error.message);
    if (shared && !has_passing_flag(flags)) *shared = own;
    return own;
}

// If the search for the best thread count stopped above one, and one proves faster after all, it is timed in full.
static Rate time_one_core(const Timer *timer, Baseline *baseline) {
    const Rate *best = &baseline->best;
    if (baseline->one_core.is_measured) return baseline->one_core;
    InstanceOptions options = best->options;
    options.threads = 1;
    const Rate rate =
        time_if_affordable(timer, options, best->start_seconds + 1.5 * best->options.threads * best->warm_up_seconds);
    if (!rate.is_measured || !best->is_measured || rate.is_part_of_cycle || rate.rate.median <= best->rate.median)
        return rate;
    return try_threads(timer->job, timer->record, 1, sampling_within(timer, true, budget_until(&timer->budget, 1) / 2),
                       baseline);
}

static Rate time_extra(const Timer *timer, const Setting *extra, int variant) {
    const int own = find_variant(timer->job->entry->solver, setting_text(extra, "variant"));
    const InstanceOptions options = {.backend = BACKEND_CPU,
                                     .threads = (int)min_int64(setting_integer(extra, "cores"), host_core_count()),
                                     .variant = own < 0 ? variant : own};
    return time_back_end(timer, options, false, INFINITY);
}

// Completes `cpu`. Timing one core may still change the baseline.
static void time_weaker_baselines(const Timer *timer, int variant, Baseline *baseline, CpuRates *cpu) {
    const Job *job = timer->job;
    const bool has_one_rank = job_ranks(job) == 1;
    const Rate of_one_process = {.why_not = {"it is a rate of one process; run the job with --ranks 1"}};
    if (setting_integer(job->deck, "speedup.one_core")) {
        const InstanceOptions reference = {
            .backend = BACKEND_REFERENCE, .threads = 1, .variant = job->problem->variant};
        cpu->rates[RATE_CPU_ONE_CORE] = has_one_rank ? time_one_core(timer, baseline) : of_one_process;
        cpu->rates[RATE_REFERENCE] = time_if_affordable(timer, reference, least_reference_seconds(job, timer->record));
    } else {
        cpu->rates[RATE_CPU_ONE_CORE] = cpu->rates[RATE_REFERENCE] = (Rate){.why_not = {"speedup.one_core is false"}};
    }
    cpu->rates[RATE_CPU_ALL_CORES] = baseline->best;
    cpu->search = baseline->search;
    const Setting *extra = setting_find(job->deck, "speedup.extra");
    if (extra) cpu->rates[RATE_CPU_EXTRA] = has_one_rank ? time_extra(timer, extra, variant) : of_one_process;
}

static void flag_run(const Machine *machine, const RunRecord *record, Flags *flags) {
    const bool has_gpu = machine->backend == BACKEND_GPU;
    if (has_gpu && turns_had_company()) add_flag(flags, "shared run: the end-to-end time was taken beside other jobs");
    if (has_gpu && record->first_step > 0) add_flag(flags, "resumed run: the end-to-end time is the sum of its legs");
    if (record->earlier_work > 0) add_flag(flags, "several stages: the rates are those of the last");
}

static void flag_few_samples(const Rate *rate, Flags *flags) {
    if (rate->is_measured && isnan(rate->rate.low))
        add_flag(flags, "few samples: the %s has %d, and no interval; speedup.thorough = true takes six",
                 backend_names[rate->options.backend], rate->samples);
}

static Workload workload_of(const Job *job, const Machine *machine, const RunRecord *record) {
    const Problem *problem = job->problem;
    Workload workload = {.sites = (double)problem->site_count,
                         .steps = (double)(problem->step_count - record->idle_steps),
                         .frames = cadence_count(&job->frames),
                         .is_one_shot = problem->is_one_shot,
                         .opening_seconds = machine->device_start_seconds};
    for (int k = 0; k < problem->array_count; k++) {
        if (is_main_result(&problem->arrays[k])) workload.frames = 1;
    }
    return workload;
}

// What the speedup needs goes first, and the rest shares the time that it leaves.
void measure_timings(const Job *job, const Machine *machine, const RunRecord *record, Log *log, Timings *timings) {
    const Problem *problem = job->problem;
    const Solver *solver = job->entry->solver;
    const Timer timer = {
        .job = job, .machine = machine, .record = record, .log = log, .budget = budget_for(job, record)};
    const int variant = solver->has_one_baseline ? 0 : problem->variant;
    const bool has_gpu = machine->backend == BACKEND_GPU;
    *timings = (Timings){0};
    Rate *rates = timings->rates;
    Flags *flags = &timings->flags;
    flag_run(machine, record, flags);
    // On the CPU the baseline is the job's own rate, and a thorough timing borrows nothing.
    KnownBaselines *known = has_own_gpu(machine) && isfinite(timer.budget.seconds) ? machine->known_baselines : NULL;
    CpuRates cpu = {0};
    Baseline baseline = {0};
    const bool is_borrowed = known && recall_baseline(known, job, &record->profile, &cpu);
    if (!is_borrowed) {
        log_activity(log, "  timing the cpu back end");
        baseline = time_baseline(job, record, variant, &timer.budget, &cpu.flags);
    }
    for (int k = 0; k < cpu.flags.count; k++) add_flag(flags, "%s", cpu.flags.list[k].text);
    if (has_gpu) time_gpu(&timer, timings);
    if (rates[RATE_GPU].is_measured)
        timings->gpu_roofline = place_on_roofline(&rates[RATE_GPU], problem, find_ceilings(&timer, BACKEND_GPU, flags));
    const KnownCeilings cpu_ceilings =
        is_borrowed || baseline.best.is_measured ? find_ceilings(&timer, BACKEND_CPU, &cpu.flags) : (KnownCeilings){0};
    if (!is_borrowed) time_weaker_baselines(&timer, variant, &baseline, &cpu);
    if (!is_borrowed && known) remember_baseline(known, job, &record->profile, machine->job_name, &cpu);
    for (RateKind kind = 0; kind < RATE_COUNT; kind++) {
        if (kind != RATE_GPU) rates[kind] = cpu.rates[kind];
    }
    timings->thread_search = cpu.search;
    timings->cpu_roofline = place_on_roofline(&rates[RATE_CPU_ALL_CORES], problem, cpu_ceilings);
    flag_few_samples(&rates[RATE_CPU_ALL_CORES], flags);
    flag_few_samples(&rates[RATE_GPU], flags);
    derive_speedup(workload_of(job, machine, record), record, timings);

    if (has_own_gpu(machine) && setting_integer(job->deck, "speedup.variants"))
        timings->variant_count = solver->variant_count;
    for (int k = 0; k < timings->variant_count; k++) {
        log_activity(log, "  comparing the variant %s", solver->variants[k].name);
        timings->variants[k] = compare_variant(job, record, k, machine->threads);
    }
}
