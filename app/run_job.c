#include "app/run_job.h"

#include "app/interrupt.h"
#include "app/output/job_folder.h"
#include "solvers/support/text.h"
#include "validation/compare/validate.h"
#include <string.h>

static const ExitStatus exit_of_status[STATUS_COUNT] = {
    [STATUS_PASSED] = EXIT_OK,        [STATUS_UNVALIDATED] = EXIT_OK,          [STATUS_FAILED] = EXIT_MISMATCH,
    [STATUS_ERROR] = EXIT_RUN_FAILED, [STATUS_INTERRUPTED] = EXIT_INTERRUPTED,
};

// Even with validation off, the file is read back and held to its checksums before it replaces another.
static bool check_written_file(const char *path, Outcome *outcome, Error *error) {
    const Job *job = outcome->job;
    const Subject subject = job_subject(job, outcome->machine->threads, is_interrupted);
    const double start = clock_seconds();
    H5Scope scope = {0};
    const hid_t file = h5_keep(&scope, h5_open_result(path, error));
    bool ok = file >= 0;
    if (ok && job->plan.mode == VALIDATE_OFF) {
        validate_integrity(file, &subject, &outcome->verdict);
    } else if (ok && !validate_result(file, &subject, &outcome->verdict)) {
        outcome->verdict.count = 0;
        ok = FAIL(error, "interrupted during validation");
    }
    outcome->record.seconds[PHASE_VALIDATION] += clock_seconds() - start;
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
    } else {
        outcome->status = STATUS_PASSED;
    }
}

static void time_back_ends(Log *log, Outcome *outcome) {
    const Job *job = outcome->job;
    if (outcome->status == STATUS_FAILED || !job_wants_timings(job)) return;
    const double start = clock_seconds();
    measure_timings(job, outcome->machine, &outcome->record, log, &outcome->timings);
    outcome->record.seconds[PHASE_TIMING] += clock_seconds() - start;
    outcome->has_timings = true;
    outcome->was_timing_interrupted = is_interrupted();
}

static bool produce_result(const JobFolder *folder, Log *log, Arena *arena, Outcome *outcome) {
    const Job *job = outcome->job;
    const Path partial = job_folder_file(folder, PARTIAL_NAME);
    Error *error = &outcome->reason;
    char hardware[300];
    machine_describe(outcome->machine, hardware, sizeof hardware);
    log_line(log, "%s: %s, %s", outcome->deck_path, job->entry->solver->schema->name, job->problem->headline);
    log_line(log, "  %s precision on the %s back end: %s", precision_names[job->problem->precision],
             backend_names[outcome->machine->backend], hardware);
    print_notes(log, job->problem, outcome->deck_path);
    if (outcome->machine->is_fallback) log_detail(log, "  no GPU: %s", outcome->machine->why_no_gpu.message);
    if (!write_file(job_folder_file(folder, DECK_NAME).text, job->resolved_deck, strlen(job->resolved_deck), error) ||
        !simulate(job, outcome->machine, partial.text, log, arena, &outcome->record, error)) {
        return false;
    }
    if (outcome->record.profile.plan.text[0]) log_line(log, "  method: %s", outcome->record.profile.plan.text);
    outcome->has_run = true;
    outcome->result_bytes = file_size(partial.text);
    log_progress(log, "  validating");
    if (!check_written_file(partial.text, outcome, error) || !job_folder_publish(folder, error)) return false;
    judge(outcome);
    print_checks(log, &outcome->verdict);
    print_verdict(log, &outcome->verdict, outcome->deck_path);
    time_back_ends(log, outcome);
    print_timings(log, outcome);
    return true;
}

static void refuse(const Faults *faults, Log *log, Outcome *outcome) {
    print_faults(log, faults);
    for (int64_t k = 0; k < min_int64(faults->count, MOST_LISTED_FAULTS); k++) {
        text_append(outcome->reason.message, sizeof outcome->reason.message, "%s%s", k ? "\n" : "",
                    faults->listed[k].message);
    }
}

// Runs the job, or if it has faults records why not. Either way it leaves a log and a summary.
static void run_in_folder(const JobFolder *folder, const Faults *faults, Outcome *outcome) {
    Log log = {0};
    Arena arena = {0};
    Error error;
    bool is_recorded = job_folder_begin(folder, faults->count == 0, &error) &&
                       log_open(&log, job_folder_file(folder, LOG_NAME).text, &error);
    if (faults->count > 0) {
        refuse(faults, &log, outcome);
    } else if (is_recorded) {
        if (!produce_result(folder, &log, &arena, outcome)) {
            outcome->status = is_interrupted() ? STATUS_INTERRUPTED : STATUS_ERROR;
            log_error(&log, "%s: %s%s", outcome->deck_path, outcome->reason.message,
                      is_interrupted() ? "; the same command runs the job again" : "");
        }
        outcome->exit_status = outcome->was_timing_interrupted ? EXIT_INTERRUPTED : exit_of_status[outcome->status];
    }
    is_recorded = is_recorded && summary_write(job_folder_file(folder, SUMMARY_NAME).text, outcome, &error);
    if (!log_close(&log, &error) || !is_recorded) {
        log_error(&log, "%s: %s", outcome->deck_path, error.message);
        if (outcome->exit_status < EXIT_REFUSED) outcome->status = STATUS_ERROR, outcome->exit_status = EXIT_RUN_FAILED;
    }
    arena_free(&arena);
}

static bool can_skip(const JobFolder *folder, const Job *job, const char *deck_path, TableRow *row) {
    row->was_skipped = summary_is_current(job_folder_file(folder, SUMMARY_NAME).text, job,
                                          file_size(job_folder_file(folder, RESULT_NAME).text), &row->headline);
    if (!row->was_skipped) return false;
    printf("%s: finished already in %s, and unchanged; --force runs it again\n", deck_path, folder->path.text);
    if (row->headline.status == STATUS_FAILED)
        fprintf(stderr, "%s: its validation failed; " LOG_NAME " there has the checks\n", deck_path);
    return true;
}

static bool spares_deck(const JobFolder *folder, const Job *job, Error *error) {
    const Path resolved = job_folder_file(folder, DECK_NAME);
    return !job_reads_deck(job, resolved.text) ||
           FAIL(error,
                "the job would replace %s, which it reads; copy that elsewhere, or choose another folder with -o",
                resolved.text);
}

ExitStatus run_job(const char *deck_path, const Options *options, const Machine *machine, TableRow *row) {
    Job job;
    Faults faults = {.count = 0};
    Error error;
    Outcome outcome = {deck_path, &job, machine, .status = STATUS_ERROR, .exit_status = EXIT_REFUSED};
    job_read(deck_path, options, &job, &faults);
    const bool is_loaded = job_load(&job, machine->backend, &faults);
    JobFolder folder = {.lock = -1};
    // A mistyped name, or a file that is no deck, deserves no folder.
    const bool is_a_deck = job.deck || (text_ends_with(deck_path, ".cfg") && file_size(deck_path) >= 0);
    const bool has_folder = is_a_deck && job_folder_open(&folder, options->output_folder, row->name, &error);
    if (is_a_deck && !has_folder) fault(&faults, "%s: %s", deck_path, error.message);

    if (!has_folder) {
        print_faults(&(Log){0}, &faults);
    } else if (is_loaded && !options->is_forced && can_skip(&folder, &job, deck_path, row)) {
        outcome.exit_status = exit_of_status[row->headline.status];
    } else {
        if (is_loaded && !(job_fits(&job, options->output_folder, &error) && spares_deck(&folder, &job, &error)))
            fault(&faults, "%s: %s", deck_path, error.message);
        run_in_folder(&folder, &faults, &outcome);
    }
    if (!row->was_skipped) row->headline = headline_of(&outcome);
    job_folder_close(&folder);
    job_free(&job);
    return outcome.exit_status;
}
