#include "app/output/summary.h"

#include "app/version.h"
#include "kernels/runtime/isa.h"
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

// json_pack fails as a whole if any part does, so one check at the end covers every allocation.

static json_t *number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

// JSON must be UTF-8, which a file name or a quoted input line need not be.
static json_t *text(const char *value) {
    json_t *string = value ? json_string(value) : json_null();
    if (string) return string;
    Path plain = format_path("%s", value);
    for (char *c = plain.text; *c; c++) {
        if ((unsigned char)*c > 127) *c = '?';
    }
    return json_string(plain.text);
}

// Both take over `value`, and return NULL once anything has failed.
static json_t *with_member(json_t *object, const char *name, json_t *value) {
    if (json_object_set_new(object, name, value) == 0) return object;
    json_decref(object);
    return NULL;
}

static json_t *with_item(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0) return array;
    json_decref(array);
    return NULL;
}

static json_t *interval(Estimate estimate) {
    return isnan(estimate.low) ? json_null() : json_pack("[oo]", number(estimate.low), number(estimate.high));
}

static json_t *validation_json(const Verdict *verdict) {
    if (verdict->count == 0) return json_null();
    json_t *checks = json_array();
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        checks = with_item(checks,
                           json_pack("{ss sb so so so so so}", "name", check->name, "passed", !check->has_failed,
                                     "error", number(check->error), "tolerance", number(check->tolerance),
                                     "tolerance_used", number(check->used), "worst",
                                     text(check->worst[0] ? check->worst : NULL), "coverage", number(check->coverage)));
    }
    return json_pack("{ss sb so so}", "mode", verdict->mode, "passed", verdict_passed(verdict), "tolerance_used",
                     number(verdict_worst(verdict)->used), "checks", checks);
}

static json_t *rate_json(const Rate *rate) {
    if (!rate->is_measured)
        return rate->why_not.message[0] ? json_pack("{sn so}", "rate", "reason", text(rate->why_not.message))
                                        : json_null();
    json_t *entry =
        json_pack("{so so si sI si sb}", "rate", number(rate->rate.median), "interval", interval(rate->rate), "samples",
                  rate->samples, "steps_per_sample", (json_int_t)rate->steps_per_sample, "threads", rate->threads,
                  "on_patch", rate->is_on_patch);
    return rate->profile.plan.text[0] ? with_member(entry, "plan", text(rate->profile.plan.text)) : entry;
}

static json_t *roofline_json(const Roofline *roofline) {
    if (!roofline->is_measured) return json_null();
    const Ceilings *ceilings = &roofline->ceilings;
    return json_pack("{so so so so so ss}", "bytes_per_second", number(ceilings->bytes_per_second), "single_flops",
                     number(ceilings->single_flops), "double_flops", number(ceilings->double_flops), "bandwidth_share",
                     number(roofline->bandwidth_share), "arithmetic_share", number(roofline->arithmetic_share),
                     "bound_by", roofline_bound(roofline));
}

static json_t *variants_json(const Timings *timings) {
    json_t *variants = json_object();
    for (const VariantResult *result = timings->variants; result < timings->variants + timings->variant_count;
         result++) {
        json_t *entry = rate_json(&result->rate);
        if (result->rate.is_measured) {
            entry = with_member(entry, "deterministic", json_boolean(result->variant->is_deterministic));
            entry = with_member(
                entry, "error",
                json_pack("{so so}", "arrays", number(result->error.arrays), "totals", number(result->error.totals)));
            entry = with_member(
                entry, "spread",
                json_pack("{so so}", "arrays", number(result->spread.arrays), "totals", number(result->spread.totals)));
        }
        variants = with_member(variants, result->variant->name, entry);
    }
    return variants;
}

static json_t *with_timings(json_t *summary, const Timings *timings) {
    static const char *const names[RATE_COUNT] = {"reference_one_core", "cpu_one_core", "cpu_all_cores", "gpu"};
    json_t *rates = json_object();
    for (RateKind kind = 0; kind < RATE_COUNT; kind++)
        rates = with_member(rates, names[kind], rate_json(&timings->rates[kind]));
    summary = with_member(summary, "rates", rates);
    summary = with_member(summary, "ceilings",
                          json_pack("{so so}", "cpu", roofline_json(&timings->cpu_roofline), "gpu",
                                    roofline_json(&timings->gpu_roofline)));
    return timings->variant_count > 0 ? with_member(summary, "variants", variants_json(timings)) : summary;
}

static json_t *speedup_json(const Outcome *outcome) {
    const Timings *timings = &outcome->timings;
    if (why_no_speedup(outcome)) return json_null();
    return json_pack("{so so so so ss so so so sb so}", "compute", number(timings->compute.median), "compute_interval",
                     interval(timings->compute), "end_to_end", number(timings->end_to_end.median),
                     "end_to_end_interval", interval(timings->end_to_end), "baseline", "cpu_all_cores", "label",
                     text(outcome->status == STATUS_PASSED ? NULL : status_names[outcome->status]), "gpu_seconds",
                     number(timings->gpu_seconds), "cpu_seconds", number(timings->cpu_seconds),
                     "cpu_seconds_extrapolated", true, "amdahl_limit", number(timings->amdahl_limit));
}

static json_t *with_run(json_t *summary, const Outcome *outcome) {
    const RunRecord *record = &outcome->record;
    json_t *phases = json_object(), *step_phases = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        phases = with_member(phases, phase_names[phase], number(record->seconds[phase]));
    for (int k = 0; k < record->profile.phase_count; k++) {
        step_phases =
            with_member(step_phases, record->profile.phases[k].name, number(record->profile.phases[k].seconds));
    }
    summary = with_member(summary, "phases", phases);
    summary = with_member(summary, "step_phases", step_phases);
    if (record->profile.plan.text[0]) summary = with_member(summary, "plan", text(record->profile.plan.text));
    summary = with_member(summary, "memory_bytes", number(record->profile.bytes_held));
    return with_member(summary, "result_bytes", json_integer(outcome->result_bytes));
}

static json_t *with_job(json_t *summary, const Outcome *outcome) {
    const Job *job = outcome->job;
    summary = with_member(summary, "rate_unit", text(headline_of(outcome).rate_unit));
    summary = with_member(summary, "sites", json_integer(job->problem->site_count));
    summary = with_member(summary, "steps", json_integer(job->problem->step_count));
    return with_member(summary, "fingerprint", text(job->fingerprint.hex));
}

static json_t *summary_json(const Outcome *outcome) {
    const Job *job = outcome->job;
    const Machine *machine = outcome->machine;
    json_t *summary = json_pack(
        "{ss so so so ss so so so so so s{so si ss so} ss ss}", "status", status_names[outcome->status], "reason",
        text(outcome->status == STATUS_PASSED ? NULL : outcome->reason.message), "deck", text(outcome->deck_path),
        "solver", text(job->entry ? job->entry->solver->schema->name : NULL), "backend",
        backend_names[machine->backend], "precision",
        text(job->problem ? precision_names[job->problem->precision] : NULL), "rate", number(outcome_rate(outcome)),
        "validation", validation_json(&outcome->verdict), "speedup", speedup_json(outcome), "no_speedup_because",
        text(why_no_speedup(outcome)), "hardware", "cpu", text(host_processor_name().text), "threads", machine->threads,
        "isa", isa_name(isa_in_use()), "gpu", text(machine->backend == BACKEND_GPU ? machine->device.name : NULL),
        "version", deckhand_version, "commit", deckhand_commit);
    if (job->resolved_deck) summary = with_job(summary, outcome);
    if (outcome->has_run) summary = with_run(summary, outcome);
    return outcome->has_timings ? with_timings(summary, &outcome->timings) : summary;
}

bool summary_write(const char *path, const Outcome *outcome, Error *error) {
    json_t *summary = summary_json(outcome);
    char *dumped = summary ? json_dumps(summary, JSON_INDENT(2) | JSON_PRESERVE_ORDER | JSON_REAL_PRECISION(8)) : NULL;
    json_decref(summary);
    if (!dumped) return FAIL(error, "out of host memory while writing %s", path);
    const size_t length = strlen(dumped);
    dumped[length] = '\n'; // in place of the terminator
    const bool ok = write_file(path, dumped, length + 1, error);
    free(dumped);
    return ok;
}

Headline headline_of(const Outcome *outcome) {
    const bool has_speedup = !why_no_speedup(outcome);
    Headline headline = {outcome->status,
                         outcome_rate(outcome),
                         has_speedup ? outcome->timings.compute.median : NAN,
                         has_speedup ? outcome->timings.end_to_end.median : NAN,
                         outcome->verdict.count > 0 ? verdict_worst(&outcome->verdict)->used : NAN,
                         ""};
    if (outcome->job->problem)
        snprintf(headline.rate_unit, sizeof headline.rate_unit, "%.30s", rate_unit(outcome->job->problem).text);
    return headline;
}

static double number_at(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *text_at(const json_t *object, const char *name) {
    const char *value = json_string_value(json_object_get(object, name));
    return value ? value : "";
}

bool summary_is_current(const char *path, const Job *job, int64_t result_bytes, Headline *headline) {
    json_t *summary = json_load_file(path, 0, NULL);
    const json_t *speedup = json_object_get(summary, "speedup");
    *headline = (Headline){0,
                           number_at(summary, "rate"),
                           number_at(speedup, "compute"),
                           number_at(speedup, "end_to_end"),
                           number_at(json_object_get(summary, "validation"), "tolerance_used"),
                           ""};
    snprintf(headline->rate_unit, sizeof headline->rate_unit, "%s", text_at(summary, "rate_unit"));
    while (headline->status < STATUS_ERROR && strcmp(text_at(summary, "status"), status_names[headline->status]) != 0)
        headline->status++;
    const bool is_current = headline->status < STATUS_ERROR &&
                            strcmp(text_at(summary, "fingerprint"), job->fingerprint.hex) == 0 &&
                            number_at(summary, "result_bytes") == (double)result_bytes;
    json_decref(summary);
    return is_current;
}
