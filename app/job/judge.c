#include "app/job/judge.h"

#include "app/job/interrupt.h"
#include "app/output/stored_inputs.h"
#include "app/output/tables.h"
#include "app/timing/turns.h"
#include "kernels/runtime/trace.h"
#include "solvers/io/hdf5/h5_bulk.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

static bool pause_or_stop(void) {
    if (turns_is_pause_wanted()) turns_pause();
    return is_interrupted();
}

static bool read_value(hid_t file, Outcome *outcome, Error *error) {
    const Job *job = outcome->job;
    const int index = lone_result(job->problem);
    if (index < 0) return true;
    const ArrayInfo *array = &job->problem->arrays[index];
    int64_t value = 0; // has room for any element
    if (!h5_read(file, array_path(job->entry->solver->layout, array).text, H5_WHOLE, array->type, 1, &value, error))
        return false;
    outcome->value = format_element(array->type, &value);
    const ArrayInfo *next = array + 1;
    outcome->is_estimate = index + 1 < job->problem->array_count && strcmp(next->name, "standard_error") == 0;
    return !outcome->is_estimate || h5_read(file, array_path(job->entry->solver->layout, next).text, H5_WHOLE,
                                            ELEMENT_FLOAT64, 1, &outcome->standard_error, error);
}

static void show_validation(void *log, double share) { log_progress(log, "  validating (%.0f%%)", 100 * share); }

// Even with validation off, the file is read back and held to its checksums before it replaces another.
static bool check_written_file(const char *path, const Findings *findings, Log *log, Outcome *outcome, Error *error) {
    const Job *job = outcome->job;
    Subject subject = job_subject(job, outcome->machine->threads, pause_or_stop);
    subject.findings = findings;
    subject.progress.show = show_validation;
    subject.progress.listener = log;
    const double start = clock_seconds(), paused_before = turns_paused_seconds();
    trace_phase(phase_names[PHASE_VALIDATION]);

    H5Scope scope = {0};
    const hid_t file = h5_keep(&scope, h5_open_result_in_bulk(path, outcome->machine->threads, error));
    bool ok = file >= 0;
    if (ok && job->plan.mode == VALIDATE_OFF) validate_integrity(file, &subject, &outcome->verdict);
    if (ok && job->plan.mode != VALIDATE_OFF) validate_result(file, &subject, &outcome->verdict);
    if (ok && is_interrupted()) {
        outcome->verdict.count = 0;
        ok = FAIL(error, "interrupted during validation");
    }
    ok = ok && inputs_were_steady(job, error) && read_value(file, outcome, error);
    const double paused = turns_paused_seconds() - paused_before;
    outcome->record.seconds[PHASE_WAITING] += paused;
    outcome->record.seconds[PHASE_VALIDATION] += clock_seconds() - start - paused;
    return h5_leave(&scope, ok, error);
}

static void judge(Outcome *outcome) {
    const Check *worst = verdict_worst(&outcome->verdict);
    if (!verdict_passed(&outcome->verdict)) {
        outcome->status = STATUS_FAILED;
        error_set(&outcome->reason, "check \"%s\" failed: %s", worst->name, worst->worst);
    } else if (outcome->job->plan.mode == VALIDATE_OFF) {
        outcome->status = STATUS_UNVALIDATED;
        error_set(&outcome->reason, "validate.mode is \"off\"");
    } else if (outcome->job->problem->inexact_because && outcome->machine->backend != BACKEND_REFERENCE) {
        outcome->status = STATUS_INEXACT;
        error_set(&outcome->reason, "%s; the error in %s is %.3g%s%s", outcome->job->problem->inexact_because,
                  worst->name, worst->error, worst->worst[0] ? ": " : "", worst->worst);
    } else {
        outcome->status = STATUS_PASSED;
    }
}

bool judge_result(const char *path, const char *title, const Findings *findings, Log *log, Outcome *outcome,
                  Error *error) {
    log_activity(log, "  validating");
    if (!check_written_file(path, findings, log, outcome, error)) return false;
    judge(outcome);
    print_checks(log, &outcome->verdict);
    if (outcome->value.text[0]) log_line(log, "  result: %s", outcome->value.text);
    if (outcome->is_estimate) log_line(log, "  standard error: %.3g", outcome->standard_error);
    print_verdict(log, &outcome->verdict, title);
    if (outcome->status == STATUS_INEXACT) log_line(log, "  INEXACT by design: %s", outcome->reason.message);
    return true;
}

static Path describe_failed_window(const Findings *findings) {
    if (findings->failed_window == FIRST_TOTALS) return format_path("the state at step 0");
    const Window *window = &findings->plan.windows[findings->failed_window];
    if (findings->drift.has_failed) return format_path("the series up to step %" PRId64, window->last);
    Path text = format_path("the window of steps %" PRId64 " to %" PRId64, window->first, window->last);
    for (int64_t k = 0; k < findings->plan.resume_count; k++) {
        const int64_t resume = findings->plan.resumes[k];
        if (window->first <= resume + 1 && resume <= window->last)
            return format_path("%s, at the resume from step %" PRId64 ",", text.text, resume);
    }
    return text;
}

static void advise(const Findings *findings, const CheckpointStore *store, Log *log) {
    const int64_t sound_step = findings->drift.has_failed ? -1 : findings_last_sound_step(findings);
    int64_t checkpoint = 0;
    Error ignored; // the advice is then shorter
    if (sound_step >= 0) log_line(log, "  the latest window before it that passed ends at step %" PRId64, sound_step);
    log_line(log, "  the steps so far are kept in " PARTIAL_NAME " and " CHECKPOINTS_NAME "/; --force starts afresh");
    if (findings->drift.has_failed) log_line(log, "  to accept the drift and carry on, raise validate.drift_factor");
    if (sound_step > 0 && store_find_before(store, sound_step + 1, &checkpoint, &ignored) && checkpoint > 0)
        log_line(log, "  to go back to step %" PRId64 ", delete the checkpoints after %s and run the same command",
                 checkpoint, store_path(store, checkpoint).text);
}

void judge_stopped_run(const Findings *findings, const CheckpointStore *store, const char *title, Log *log,
                       Outcome *outcome) {
    const Problem *problem = outcome->job->problem;
    Verdict *verdict = &outcome->verdict;
    *verdict = findings->verdict;
    if (findings->drift.has_failed) *verdict_check(verdict, findings->drift.name, 1) = findings->drift;
    findings_conclude(findings, problem, verdict);
    verdict->coverage.early_count = verdict->coverage.window_count;
    verdict->coverage.stopped_at = outcome->record.step;
    const Path stop = format_path("stopped at step %" PRId64 " of %" PRId64 ", since %s failed validation",
                                  outcome->record.step, problem->step_count, describe_failed_window(findings).text);
    judge(outcome);
    error_prefix(&outcome->reason, "%s", stop.text);
    outcome->exit_status = exit_of_status[outcome->status];
    print_checks(log, verdict);
    log_error(log, "%s: %s", title, stop.text);
    print_verdict(log, verdict, title);
    advise(findings, store, log);
}

void time_back_ends(Log *log, Outcome *outcome) {
    const Job *job = outcome->job;
    if (outcome->status == STATUS_FAILED || !job_wants_timings(job)) return;
    if (turns_had_company()) log_activity(log, "  waiting for the other jobs to pause");
    const double asked = clock_seconds();
    outcome->has_timings = turns_take_alone();
    const double start = clock_seconds();
    outcome->record.seconds[PHASE_WAITING] += start - asked;
    trace_phase(phase_names[PHASE_TIMING]);
    if (outcome->has_timings) measure_timings(job, outcome->machine, &outcome->record, log, &outcome->timings);
    outcome->record.seconds[PHASE_TIMING] += clock_seconds() - start;
    outcome->was_timing_interrupted = is_interrupted();
    outcome->was_crowded_out = !outcome->has_timings;
}
