// Our counterpart of one published figure.
#include "app/study/assess.h"

#include "app/output/json.h"
#include "app/output/summary_reader.h"
#include "solvers/io/text/text.h"
#include <math.h>
#include <string.h>

enum { FACTOR_TUNING, FACTOR_CORES, FACTOR_PRECISION, FACTOR_TRANSFERS, FACTOR_START_UP, FACTOR_DEVICE, FACTOR_COUNT };
const char *const factor_names[FACTOR_COUNT + 1] = {"cpu_tuning", "cores",    "precision",
                                                    "transfers",  "start_up", "gpu_baseline"};

typedef struct {
    const json_t *own, *base; // the summaries of the job and of the baseline's job; NULL without a sound result
    RateKind baseline;        // RATE_COUNT if the figure names none
    Error missing;            // the first reason why a part of the figure is absent
} Sources;

static bool is(const json_t *object, const char *member, const char *text) {
    return strcmp(text_at(object, member), text) == 0;
}

static void note_missing(Sources *sources, const char *reason) {
    if (!sources->missing.message[0]) error_set(&sources->missing, "%.*s", (int)strcspn(reason, "\n"), reason);
}

static const json_t *sound_summary(const json_t *summaries, const char *job, Sources *sources) {
    const json_t *summary = json_object_get(summaries, job);
    if (is(summary, "status", "passed") || is(summary, "status", "inexact") || is(summary, "status", "unvalidated"))
        return summary;
    Error reason;
    error_set(&reason, "the job %s%s%s%s", job, job[0] ? " " : "", summary ? "has no result: " : "has not run",
              text_at(summary, "reason"));
    note_missing(sources, reason.message);
    return NULL;
}

// A job that has no speedup has no GPU rate to show either.
static double rate_of(const json_t *summary, RateKind kind) {
    const bool is_barred = kind == RATE_GPU && !json_is_object(json_object_get(summary, "speedup"));
    return is_barred ? NAN : number_at(timing_of(summary, kind), "rate");
}

static double opening_seconds(const json_t *summary) {
    return number_at(json_object_get(summary, "gpu_use"), "opening_seconds");
}

// Allocation and copies count, but neither opening the device nor any file.
static double rate_with_transfers(const json_t *summary) {
    const json_t *phases = json_object_get(summary, "phases");
    const double seconds = number_at(phases, "start") - opening_seconds(summary) + number_at(phases, "steps") +
                           number_at(phases, "observe") + number_at(phases, "transfer");
    return isnan(rate_of(summary, RATE_GPU)) ? NAN
                                             : number_at(summary, "sites") * number_at(summary, "steps") / seconds;
}

// From the paper's baseline to the tuned CPU on its best thread count in the job's own precision, one change at a time.
static void split_baseline(const Sources *sources, double factors[FACTOR_COUNT]) {
    const json_t *own = sources->own, *base = sources->base;
    const double fair = rate_of(own, RATE_CPU_ALL_CORES), theirs = rate_of(base, sources->baseline);
    const double all_cores =
        is(base, "precision", text_at(own, "precision")) ? fair : rate_of(base, RATE_CPU_ALL_CORES);
    const bool is_gpu = sources->baseline == RATE_GPU,
               is_plain =
                   sources->baseline == RATE_REFERENCE || text_at(timing_of(base, sources->baseline), "variant")[0];
    const double tuned = is_plain ? rate_of(base, RATE_CPU_ONE_CORE) : theirs;
    factors[FACTOR_TUNING] = is_gpu ? 1 : tuned / theirs;
    factors[FACTOR_CORES] = is_gpu ? 1 : all_cores / tuned;
    factors[FACTOR_PRECISION] = fair / all_cores;
    factors[FACTOR_DEVICE] = is_gpu ? all_cores / theirs : 1;
}

// Of the resource of which the GPU uses the larger share.
static double ceiling_ratio(const json_t *summary) {
    const json_t *ceilings = json_object_get(summary, "ceilings"), *gpu = json_object_get(ceilings, "gpu");
    const bool is_arithmetic = number_at(gpu, "arithmetic_share") > number_at(gpu, "bandwidth_share");
    const char *resource = !is_arithmetic                       ? "bytes_per_second"
                           : is(summary, "precision", "double") ? "double_flops"
                                                                : "single_flops";
    return number_at(gpu, resource) / number_at(json_object_get(ceilings, "cpu"), resource);
}

static json_t *with_speedup(json_t *entry, Sources *sources, bool counts_transfers) {
    if (sources->own && sources->base && integer_at(sources->own, "sites") != integer_at(sources->base, "sites")) {
        note_missing(sources, "the job and the baseline's job differ in size");
        sources->base = NULL;
    }
    const json_t *own = sources->own, *base = sources->base, *speedup = json_object_get(own, "speedup");
    const double gpu = counts_transfers ? rate_with_transfers(own) : rate_of(own, RATE_GPU),
                 theirs = rate_of(base, sources->baseline), all_cores = rate_of(own, RATE_CPU_ALL_CORES),
                 fair = number_at(speedup, "end_to_end");
    double factors[FACTOR_COUNT];
    split_baseline(sources, factors);
    const double whole = number_at(speedup, "gpu_seconds");
    factors[FACTOR_START_UP] =
        whole / (whole - opening_seconds(own) - number_at(json_object_get(own, "phases"), "planning"));
    factors[FACTOR_TRANSFERS] = gpu / all_cores / fair / factors[FACTOR_START_UP];
    json_t *named = json_object();
    for (int k = 0; k < FACTOR_COUNT; k++)
        named = with_member(named, factor_names[k], to_json_number(own && base ? factors[k] : NAN));
    const Estimate ratio = estimate_ratio(estimate_at(timing_of(own, RATE_GPU), "rate", "interval"),
                                          estimate_at(timing_of(base, sources->baseline), "rate", "interval"));
    const bool has_interval = !counts_transfers && !isnan(ratio.low * gpu / theirs);
    entry = with_member(entry, "ours", to_json_number(gpu / theirs));
    entry = with_member(entry, "interval",
                        has_interval ? json_pack("[oo]", to_json_number(ratio.low), to_json_number(ratio.high))
                                     : json_null());
    entry = with_member(entry, "fair", to_json_number(fair));
    entry = with_member(entry, "fair_compute", to_json_number(number_at(speedup, "compute")));
    entry = with_member(entry, "factors", named);
    entry = with_member(entry, "ceiling_ratio", to_json_number(ceiling_ratio(own)));
    entry = with_member(entry, "gpu_rate", to_json_number(gpu));
    entry = with_member(entry, "baseline_rate", to_json_number(theirs));
    entry = with_member(entry, "baseline_threads",
                        to_json_number(number_at(timing_of(base, sources->baseline), "threads")));
    return with_member(entry, "all_cores_rate", to_json_number(all_cores));
}

static json_t *result_json(const json_t *holder) {
    int64_t whole = 0;
    double real = NAN;
    if (parse_integer(text_at(holder, "value"), &whole)) return json_integer(whole);
    return parse_real(text_at(holder, "value"), &real) ? to_json_number(real) : json_null();
}

static void explain_absence(Sources *sources) {
    note_missing(sources, text_at(sources->own, "no_speedup_because"));
    note_missing(sources, text_at(timing_of(sources->base, sources->baseline), "reason"));
    note_missing(sources, text_at(sources->base, "no_speedup_because"));
    note_missing(sources, "the summary lacks it; see to the deck's speedup group and the figure's measure");
}

static const char *label_of(const Sources *sources) {
    const json_t *marked = sources->own && !is(sources->own, "status", "passed") ? sources->own : sources->base;
    return marked && !is(marked, "status", "passed") ? text_at(marked, "status") : NULL;
}

json_t *assess_figure(const json_t *figure, const json_t *summaries) {
    Sources sources = {0};
    while (sources.baseline < RATE_COUNT && !is(figure, "baseline", rate_names[sources.baseline])) sources.baseline++;
    note_missing(&sources, text_at(figure, "not_run"));
    if (!json_object_get(figure, "not_run")) {
        sources.own = sound_summary(summaries, text_at(figure, "job"), &sources);
        sources.base = json_object_get(figure, "baseline_job")
                           ? sound_summary(summaries, text_at(figure, "baseline_job"), &sources)
                           : sources.own;
    }
    json_t *entry = json_deep_copy(figure);
    if (is(figure, "measure", "speedup")) {
        entry = with_speedup(entry, &sources, json_is_true(json_object_get(figure, "transfers")));
    } else if (is(figure, "measure", "rate")) {
        entry = with_member(entry, "ours", to_json_number(rate_of(sources.own, RATE_GPU)));
    } else if (is(figure, "measure", "result")) {
        entry = with_member(entry, "ours", result_json(is(sources.own, "backend", "gpu") ? sources.own : NULL));
    } else {
        entry = with_member(entry, "ours", result_json(timing_of(sources.base, sources.baseline)));
    }
    if (isnan(number_at(entry, "ours"))) explain_absence(&sources);
    entry = with_member(entry, "rate_unit", to_json_text(text_at(sources.own, "rate_unit")));
    entry = with_member(entry, "status_label", to_json_text(label_of(&sources)));
    return with_member(entry, "missing", to_json_text(sources.missing.message[0] ? sources.missing.message : NULL));
}
