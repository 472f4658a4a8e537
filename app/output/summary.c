#include "app/output/summary.h"

#include "app/output/json.h"
#include "app/output/summary_timings.h"
#include "app/version.h"
#include "kernels/runtime/isa.h"
#include <time.h>

#define SUMMARY_STYLE (JSON_INDENT(2) | JSON_REAL_PRECISION(8))

static json_t *coverage_json(const Coverage *coverage) {
    json_t *stretches = json_array();
    for (int k = 0; k < coverage->stretch_count; k++) {
        stretches = with_item(stretches, json_pack("[II]", (json_int_t)coverage->stretches[k].first,
                                                   (json_int_t)coverage->stretches[k].last));
    }
    return json_pack("{so sI sI sI sI so so}", "share", to_json_number(coverage->share), "windows",
                     (json_int_t)coverage->window_count, "judged_during_run", (json_int_t)coverage->early_count,
                     "resumes", (json_int_t)coverage->resume_count, "longest_gap", (json_int_t)coverage->longest_gap,
                     "stopped_at", coverage->stopped_at > 0 ? json_integer(coverage->stopped_at) : json_null(), "steps",
                     stretches);
}

static json_t *validation_json(const Outcome *outcome) {
    const Verdict *verdict = &outcome->verdict;
    if (verdict->count == 0) return json_null();
    json_t *checks = json_array();
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        checks =
            with_item(checks, json_pack("{ss sb so so so so so}", "name", check->name, "passed", !check->has_failed,
                                        "error", to_json_number(check->error), "tolerance",
                                        to_json_number(check->tolerance), "tolerance_used", to_json_number(check->used),
                                        "worst", to_json_text(check->worst[0] ? check->worst : NULL), "coverage",
                                        to_json_number(check->coverage)));
    }
    return json_pack("{ss sf sb so so so}", "mode", verdict->mode, "drift_factor",
                     setting_real(outcome->job->deck, "validate.drift_factor"), "passed", verdict_passed(verdict),
                     "tolerance_used", to_json_number(verdict_worst(verdict)->used), "rerun",
                     coverage_json(&verdict->coverage), "checks", checks);
}

static json_t *with_device_use(json_t *summary, const DeviceUse *use, const Machine *machine) {
    json_t *kernels = json_array();
    for (const KernelFacts *facts = use->kernels.kernels; facts < use->kernels.kernels + use->kernels.count; facts++) {
        kernels = with_item(kernels, json_pack("{so si si si si so}", "name", to_json_text(facts->name), "registers",
                                               facts->registers, "block_threads", facts->block_threads, "shared_bytes",
                                               facts->shared_bytes, "local_bytes", facts->local_bytes, "occupancy",
                                               to_json_number(facts->occupancy)));
    }
    summary = with_member(summary, "kernels", kernels);
    return with_member(summary, "gpu_use",
                       json_pack("{so so so so so}", "joules", to_json_number(use->meters.joules), "seconds",
                                 to_json_number(use->seconds), "core_mhz", to_json_number(use->meters.core_mhz),
                                 "memory_mhz", to_json_number(use->meters.memory_mhz), "opening_seconds",
                                 to_json_number(machine->device_start_seconds)));
}

static json_t *averages_json(const StageAverages *stage) {
    if (stage->count == 0) return json_null();
    json_t *values = json_object();
    for (const Average *average = stage->list; average < stage->list + stage->count; average++) {
        values = with_member(values, average->name,
                             json_pack("{so so so so so so}", "mean", to_json_number(average->mean), "error",
                                       to_json_number(average->error), "deviation", to_json_number(average->deviation),
                                       "correlation_time", to_json_number(average->correlation_time), "unit",
                                       to_json_text(average->unit), "warning", to_json_text(average->warning)));
    }
    return json_pack("{sI sI sI so}", "first_step", (json_int_t)stage->first_step, "last_step",
                     (json_int_t)stage->last_step, "rows", (json_int_t)stage->rows, "values", values);
}

static json_t *stages_json(const Problem *problem, const Averages *averages) {
    json_t *stages = json_array();
    for (int k = 0; k < problem->stage_count; k++) {
        const StageInfo *stage = &problem->stages[k];
        stages = with_item(
            stages, json_pack("{so sI sI so so}", "name", to_json_text(stage_label(problem, stage).text), "first_step",
                              (json_int_t)stage->first_step, "last_step", (json_int_t)stage->last_step, "first_time",
                              to_json_number(stage->first_time), "averages", averages_json(&averages->stages[k])));
    }
    return stages;
}

// The time since the last phase went into closing the log and putting the job's files in place.
static json_t *with_phases(json_t *summary, RunRecord record) {
    record_charge_rest(&record, PHASE_WRITE);
    summary = with_member(summary, "wall_seconds", to_json_number(wall_seconds(&record)));
    json_t *phases = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        phases = with_member(phases, phase_names[phase], to_json_number(record.seconds[phase]));
    return with_member(summary, "phases", phases);
}

static json_t *last_values_json(const Problem *problem, const double values[]) {
    json_t *series = json_object();
    for (int k = 0; k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        series = with_member(
            series, observable->name,
            json_pack("{so so}", "value", to_json_number(values[k]), "unit", to_json_text(observable->unit)));
    }
    return series;
}

static json_t *ranks_json(const RankLayout *layout, const RunRecord *record) {
    return json_pack("{si si si si ss si so}", "count", layout->ranks, "nodes", layout->nodes, "gpus", layout->gpus,
                     "cores_each", layout->cores, "halos_by", layout->routes.text, "subdomains",
                     record->profile.subdomains, "halo_share", to_json_number(halo_share(record)));
}

static json_t *with_run(json_t *summary, const Outcome *outcome) {
    const RunRecord *record = &outcome->record;
    json_t *step_phases = json_object();
    for (int k = 0; k < record->profile.phase_count; k++) {
        step_phases =
            with_member(step_phases, record->profile.phases[k].name, to_json_number(record->profile.phases[k].seconds));
    }
    summary =
        with_member(summary, "resumed_from", record->first_step > 0 ? json_integer(record->first_step) : json_null());
    summary = with_member(summary, "backends", to_json_text(record->backends));
    summary = with_member(summary, "builds", to_json_text(record->builds));
    if (outcome->machine->ranks.ranks > 1)
        summary = with_member(summary, "ranks", ranks_json(&outcome->machine->ranks, record));
    summary = with_phases(summary, *record);
    summary = with_member(summary, "step_phases", step_phases);
    if (record->profile.plan.text[0]) summary = with_member(summary, "plan", to_json_text(record->profile.plan.text));
    summary = with_member(summary, "memory_bytes", to_json_number(record->profile.bytes_held));
    if (outcome->value.text[0]) summary = with_member(summary, "value", to_json_text(outcome->value.text));
    if (outcome->is_estimate) summary = with_member(summary, "standard_error", to_json_number(outcome->standard_error));
    const Problem *problem = outcome->job->problem;
    if (record->idle_steps > 0) summary = with_member(summary, "idle_steps", json_integer(record->idle_steps));
    if (problem->stage_count > 1 || problem->block_count > 0)
        summary = with_member(summary, "stages", stages_json(problem, &record->averages));
    if (record->averages.last_values)
        summary = with_member(summary, "last_values", last_values_json(problem, record->averages.last_values));
    if (outcome->device_use.is_taken) summary = with_device_use(summary, &outcome->device_use, outcome->machine);
    return with_member(summary, "result_bytes", json_integer(outcome->result_bytes));
}

// A summary is passed on with the report, so a message there names its files as seen from the output folder.
static json_t *shareable_text(const Outcome *outcome, const char *output_folder, const char *message) {
    const Job *job = outcome->job;
    Path text = format_path("%s", message);
    for (int k = 0; k < job->input_count; k++)
        text = with_relative_paths(text.text, folder_of(job->inputs[k].setting->text).text, output_folder);
    text = with_relative_paths(text.text, output_folder, output_folder);
    return to_json_text(with_relative_paths(text.text, folder_of(outcome->deck_path).text, output_folder).text);
}

static TextList notes_of(const Job *job) { return job->notebook ? job->notebook->notes : (TextList){0}; }

static json_t *notes_json(const Outcome *outcome, const char *output_folder) {
    const TextList listed = notes_of(outcome->job);
    json_t *notes = json_array();
    for (int64_t k = 0; k < listed.count; k++)
        notes = with_item(notes, shareable_text(outcome, output_folder, listed.texts[k]));
    return notes;
}

static json_t *with_job(json_t *summary, const Outcome *outcome) {
    const Job *job = outcome->job;
    summary = with_member(summary, "rate_unit", to_json_text(headline_of(outcome).rate_unit));
    summary = with_member(summary, "ns_per_day", to_json_number(headline_of(outcome).ns_per_day));
    summary = with_member(summary, "sites", json_integer(job->problem->site_count));
    summary = with_member(summary, "steps", json_integer(job->problem->step_count));
    summary = with_member(summary, "deck_fingerprint", to_json_text(job->deck_fingerprint.hex));
    return with_member(summary, "fingerprint", to_json_text(job->fingerprint.hex));
}

// A summary rounds its reals to eight digits, which a published result may exceed.
static json_t *real_json(double value) {
    return value == floor(value) && fabs(value) < 0x1p62 ? json_integer((json_int_t)value) : to_json_number(value);
}

static json_t *setting_json(const Setting *setting) {
    if (setting->kind == VALUE_GROUP || setting->kind == VALUE_LIST) {
        json_t *whole = setting->kind == VALUE_GROUP ? json_object() : json_array();
        FOR_EACH_CHILD(child, setting)
            whole = child->name ? with_member(whole, child->name, setting_json(child))
                                : with_item(whole, setting_json(child));
        return whole;
    }
    switch (setting->key->type) {
    case KEY_BOOL: return json_boolean(setting->integer);
    case KEY_INTEGER: return json_integer(setting->integer);
    case KEY_REAL: return real_json(setting->real);
    default: return to_json_text(setting->text);
    }
}

static json_t *time_now(void) {
    struct timespec now;
    struct tm parts;
    char date[32];
    if (!timespec_get(&now, TIME_UTC) || !gmtime_r(&now.tv_sec, &parts) ||
        !strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", &parts))
        return json_null();
    return json_sprintf("%s.%06ldZ", date, now.tv_nsec / 1000);
}

static json_t *summary_json(const Outcome *outcome, const char *output_folder) {
    const Job *job = outcome->job;
    const Machine *machine = outcome->machine;
    json_t *summary = json_pack(
        "{ss so so so ss so so so so so s{so si ss so} ss ss}", "status", status_names[outcome->status], "reason",
        outcome->status == STATUS_PASSED ? json_null()
                                         : shareable_text(outcome, output_folder, outcome->reason.message),
        "deck", to_json_text(relative_path(outcome->deck_path, output_folder).text), "solver",
        to_json_text(job->entry ? job->entry->solver->schema->name : NULL), "backend", backend_names[machine->backend],
        "precision", to_json_text(job->problem ? precision_names[job->problem->precision] : NULL), "rate",
        to_json_number(outcome_rate(outcome)), "validation", validation_json(outcome), "speedup", speedup_json(outcome),
        "no_speedup_because", to_json_text(why_no_speedup(outcome)), "hardware", "cpu",
        to_json_text(host_processor_name().text), "threads", stepping_threads(machine), "isa", isa_name(isa_in_use()),
        "gpu", to_json_text(machine->backend == BACKEND_GPU ? machine->device.name : NULL), "version", deckhand_version,
        "commit", deckhand_commit);
    summary = with_member(summary, "exit_status", json_integer(outcome->exit_status));
    summary = with_member(summary, "written", time_now());
    summary = with_member(summary, "notes", notes_json(outcome, output_folder));
    const Setting *published = setting_find(job->deck, "published");
    if (published && published->is_valid) summary = with_member(summary, "published", setting_json(published));
    if (!job->problem) return summary;
    if (job->resolved_deck) summary = with_job(summary, outcome);
    if (outcome->has_run) summary = with_run(summary, outcome);
    summary = with_member(summary, "faster_precision", faster_precision_json(outcome));
    return outcome->has_timings ? with_timings(summary, &outcome->timings, job) : summary;
}

bool summary_write(const char *path, const Outcome *outcome, Error *error) {
    return write_json(path, summary_json(outcome, folder_of(folder_of(path).text).text), SUMMARY_STYLE, error);
}

static bool take_members(json_t *summary, const json_t *fresh, const char *const *names) {
    for (; *names; names++) {
        json_t *value = json_object_get(fresh, *names);
        if (value && json_object_set(summary, *names, value) != 0) return false;
        if (!value) (void)json_object_del(summary, *names); // if it is there
    }
    return true;
}

// Those of the run itself, such as a minimiser's, do not come up again.
static bool keep_old_notes(const json_t *summary, json_t *fresh) {
    const json_t *old = json_object_get(summary, "notes");
    json_t *notes = json_object_get(fresh, "notes");
    for (size_t k = 0; k < json_array_size(old); k++) {
        bool is_there = false;
        for (size_t n = 0; n < json_array_size(notes); n++)
            is_there |= json_equal(json_array_get(old, k), json_array_get(notes, n));
        if (!is_there && json_array_append(notes, json_array_get(old, k)) != 0) return false;
    }
    return true;
}

bool summary_amend(const JobFolder *folder, json_t *summary, const Outcome *outcome, bool was_validated, bool was_timed,
                   Error *error) {
    json_t *fresh = summary_json(outcome, folder_of(folder->path.text).text);
    const bool ok = fresh && keep_old_notes(summary, fresh) &&
                    take_members(summary, fresh,
                                 CHOICES("deck", "notes", "written", "published", "fingerprint", "deck_fingerprint",
                                         "exit_status")) &&
                    (!was_validated || take_members(summary, fresh, CHOICES("status", "reason", "validation"))) &&
                    (!was_timed || take_members(summary, fresh,
                                                CHOICES("speedup", "no_speedup_because", "rates", "timing_flags",
                                                        "ceilings", "variants", "faster_precision"))) &&
                    (!outcome->has_timings || isnan(outcome_rate(outcome)) ||
                     take_members(summary, fresh, CHOICES("rate", "ns_per_day")));
    json_decref(fresh);
    return write_json(job_folder_file(folder, SUMMARY_NAME).text, ok ? json_incref(summary) : NULL, SUMMARY_STYLE,
                      error);
}

Headline headline_of(const Outcome *outcome) {
    const bool has_speedup = !why_no_speedup(outcome);
    Headline headline = {outcome->status,
                         outcome_rate(outcome),
                         has_speedup ? outcome->timings.compute.median : NAN,
                         has_speedup ? outcome->timings.end_to_end.median : NAN,
                         outcome->verdict.count > 0 ? verdict_worst(&outcome->verdict)->used : NAN,
                         .is_flagged = outcome->timings.flags.count > 0,
                         .note_count = notes_of(outcome->job).count};
    const Problem *problem = outcome->job->problem;
    if (problem) snprintf(headline.rate_unit, sizeof headline.rate_unit, "%.30s", rate_unit(problem).text);
    headline.ns_per_day = problem ? nanoseconds_per_day(problem, problem->step_count, headline.rate) : NAN;
    return headline;
}

Headline bare_headline(JobStatus status) { return (Headline){status, NAN, NAN, NAN, NAN, .ns_per_day = NAN}; }
