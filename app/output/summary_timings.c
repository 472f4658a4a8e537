#include "app/output/summary_timings.h"

#include "app/output/json.h"
#include "app/timing/precision_gain.h"

static json_t *interval(Estimate estimate) {
    return isnan(estimate.low) ? json_null()
                               : json_pack("[oo]", to_json_number(estimate.low), to_json_number(estimate.high));
}

static json_t *rate_json(const Rate *rate, const Problem *problem) {
    if (!rate->is_measured)
        return rate->why_not.message[0] ? json_pack("{sn so}", "rate", "reason", to_json_text(rate->why_not.message))
                                        : json_null();
    json_t *entry =
        json_pack("{so so si sI si sb}", "rate", to_json_number(rate->rate.median), "interval", interval(rate->rate),
                  "samples", rate->samples, "steps_per_sample", (json_int_t)rate->steps_per_sample, "threads",
                  rate->options.threads, "on_patch", rate->is_on_patch);
    const double seconds = step_seconds(rate, problem), bytes = rate->profile.bytes_per_step;
    entry = with_member(entry, "ns_per_day",
                        to_json_number(nanoseconds_per_day(problem, problem->step_count, rate->rate.median)));
    if (rate->ranks > 1) entry = with_member(entry, "ranks", json_integer(rate->ranks));
    entry = with_member(entry, "part_of_cycle", json_boolean(rate->is_part_of_cycle));
    entry = with_member(entry, "seconds_per_step", to_json_number(seconds));
    entry = with_member(entry, "bytes_per_second", to_json_number(bytes > 0 ? bytes / seconds : NAN));
    if (rate->value.text[0]) entry = with_member(entry, "value", to_json_text(rate->value.text));
    return rate->profile.plan.text[0] ? with_member(entry, "plan", to_json_text(rate->profile.plan.text)) : entry;
}

static json_t *roofline_json(const Roofline *roofline, const Rate *rate, const Problem *problem) {
    if (!roofline->is_measured) return json_null();
    const Limit limit = find_limit(roofline->bandwidth_share, roofline->arithmetic_share, step_seconds(rate, problem));
    const Ceilings *ceilings = &roofline->ceilings;
    return json_pack("{so so so so so ss}", "bytes_per_second", to_json_number(ceilings->bytes_per_second),
                     "single_flops", to_json_number(ceilings->single_flops), "double_flops",
                     to_json_number(ceilings->double_flops), "bandwidth_share",
                     to_json_number(roofline->bandwidth_share), "arithmetic_share",
                     to_json_number(roofline->arithmetic_share), "bound_by", limit_names[limit]);
}

static json_t *variants_json(const Timings *timings, const Problem *problem) {
    json_t *variants = json_object();
    for (const VariantResult *result = timings->variants; result < timings->variants + timings->variant_count;
         result++) {
        json_t *entry = rate_json(&result->rate, problem);
        if (result->rate.is_measured) {
            entry = with_member(entry, "deterministic", json_boolean(result->variant->is_deterministic));
            entry = with_member(entry, "bandwidth_share",
                                to_json_number(bandwidth_share(&result->rate, problem, &timings->gpu_roofline)));
            entry = with_member(entry, "error",
                                json_pack("{so so}", "arrays", to_json_number(result->error.arrays), "totals",
                                          to_json_number(result->error.totals)));
            entry = with_member(entry, "spread",
                                json_pack("{so so}", "arrays", to_json_number(result->spread.arrays), "totals",
                                          to_json_number(result->spread.totals)));
        }
        variants = with_member(variants, result->variant->name, entry);
    }
    return variants;
}

static json_t *thread_search_json(const ThreadSearch *search) {
    json_t *trials = json_array();
    for (int k = 0; k < search->count; k++)
        trials = with_item(trials, json_pack("{si so}", "threads", search->trials[k].threads, "rate",
                                             to_json_number(search->trials[k].rate)));
    return trials;
}

static json_t *rates_json(const Timings *timings, const Job *job) {
    json_t *rates = json_object();
    for (RateKind kind = 0; kind <= RATE_GPU; kind++) {
        json_t *entry = rate_json(&timings->rates[kind], job->problem);
        if (kind == RATE_CPU_ALL_CORES && timings->rates[kind].is_measured)
            entry = with_member(entry, "tried", thread_search_json(&timings->thread_search));
        rates = with_member(rates, rate_names[kind], entry);
    }
    if (!setting_find(job->deck, "speedup.extra")) return rates;
    return with_member(rates, rate_names[RATE_CPU_EXTRA],
                       with_member(rate_json(&timings->rates[RATE_CPU_EXTRA], job->problem), "variant",
                                   to_json_text(setting_text(job->deck, "speedup.extra.variant"))));
}

json_t *with_timings(json_t *summary, const Timings *timings, const Job *job) {
    json_t *flags = json_array();
    for (int k = 0; k < timings->flags.count; k++) flags = with_item(flags, to_json_text(timings->flags.list[k].text));
    summary = with_member(summary, "timing_flags", flags);
    summary = with_member(summary, "rates", rates_json(timings, job));
    const Rate *rates = timings->rates;
    summary = with_member(summary, "ceilings",
                          json_pack("{so so}", "cpu",
                                    roofline_json(&timings->cpu_roofline, &rates[RATE_CPU_ALL_CORES], job->problem),
                                    "gpu", roofline_json(&timings->gpu_roofline, &rates[RATE_GPU], job->problem)));
    return timings->variant_count > 0 ? with_member(summary, "variants", variants_json(timings, job->problem))
                                      : summary;
}

static json_t *break_even_json(const Timings *timings) {
    const BreakEven *point = &timings->break_even;
    if (timings->end_to_end.median >= 1) return json_null();
    return json_pack("{so so so}", "steps", to_json_number(point->steps), "sites", to_json_number(point->sites),
                     "seconds", to_json_number(point->seconds));
}

json_t *faster_precision_json(const Outcome *outcome) {
    const Precision precision = faster_precision(outcome->job, outcome->machine);
    if (precision == PRECISION_DOUBLE) return json_null();
    return json_pack("{ss sf so}", "precision", precision_names[precision], "peak_ratio", outcome->machine->double_cost,
                     "gain", to_json_number(precision_gain(&outcome->timings)));
}

json_t *speedup_json(const Outcome *outcome) {
    const Timings *timings = &outcome->timings;
    if (why_no_speedup(outcome)) return json_null();
    return json_pack("{so so so so ss so so so sb so so}", "compute", to_json_number(timings->compute.median),
                     "compute_interval", interval(timings->compute), "end_to_end",
                     to_json_number(timings->end_to_end.median), "end_to_end_interval", interval(timings->end_to_end),
                     "baseline", rate_names[RATE_CPU_ALL_CORES], "label",
                     to_json_text(outcome->status == STATUS_PASSED ? NULL : status_names[outcome->status]),
                     "gpu_seconds", to_json_number(timings->gpu_seconds), "cpu_seconds",
                     to_json_number(timings->cpu_seconds), "cpu_seconds_extrapolated", true, "amdahl_limit",
                     to_json_number(timings->amdahl_limit), "break_even", break_even_json(timings));
}
