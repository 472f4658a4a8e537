#include "app/commands/commands.h"

#include "app/batch/enlist.h"
#include "app/batch/preflight.h"
#include "app/batch/scheduler.h"
#include "app/output/job_table.h"
#include "app/ranks/launched.h"
#include "solvers/io/text/text.h"

static void print_outcomes(const Batch *batch) {
    JobTable table = {0};
    for (int64_t k = 0; k < batch->count; k++) job_table_fit(&table, batch->tasks[k].name);
    job_table_begin(&table);
    for (int64_t k = 0; k < batch->count; k++) {
        const Report *report = &batch->reports[k];
        const bool needs_reason = report->is_settled && report->headline.status >= STATUS_INEXACT;
        job_table_row(&table, batch->tasks[k].name,
                      report->is_settled ? report->headline : bare_headline(STATUS_WAITING),
                      needs_reason          ? report->reason
                      : report->was_skipped ? "(earlier run)"
                                            : "");
    }
    job_table_end(&table);
    const char *folder = batch->options->output_folder;
    if (is_folder(folder))
        printf("Job folders and " CSV_NAME " are in %s%s\n", folder, text_ends_with(folder, "/") ? "" : "/");
}

static bool has_waiting_job(const Batch *batch) {
    for (int64_t k = 0; k < batch->count; k++) {
        if (!batch->reports[k].is_settled) return true;
    }
    return false;
}

// Returns false after reporting an error of the batch itself.
static bool run_and_list(Workers *workers, bool may_run) {
    Batch *batch = workers->batch;
    const Options *options = batch->options;
    if (!has_waiting_job(batch) && !is_folder(options->output_folder)) return true; // none was a deck
    SummaryCsv csv = {options->output_folder};
    Error error;
    // If the jobs cannot be listed, those that can run still do.
    bool ok = options->is_array_task || enlist_batch(batch, may_run, &error);
    if (!ok) refuse_command(&error);
    summary_csv_touch(&csv);
    if (may_run && !run_jobs(workers, &csv, &error)) ok = false, refuse_command(&error);
    workers_dismiss(workers); // they exit while the report is written
    if (!summary_csv_write(&csv, &error)) ok = false, refuse_command(&error);
    summary_csv_close(&csv);
    return ok;
}

static ExitStatus run_on(Workers *workers, json_t **studies) {
    Batch *batch = workers->batch;
    const Options *options = batch->options;
    Error error;
    if (batch->count == 1) batch->reports[0].began = clock_seconds();
    const Preflight preflight = {.may_leave_loading = batch->count == 1};
    if (!preflight_batch(workers, &preflight, &error)) {
        refuse_command(&error);
        return is_interrupted() ? EXIT_INTERRUPTED : EXIT_REFUSED;
    }
    const BatchCounts counts = announce_batch(batch);
    const bool is_barred = options->is_strict && (counts.refused > 0 || counts.lacks_disk);
    if (is_barred) log_error(&(Log){0}, "deckhand: no job was run, because of --strict");
    const bool is_listed = run_and_list(workers, !is_barred);
    print_outcomes(batch);
    if (batch->after_jobs) batch->after_jobs(batch->context);
    report_after_batch(options, studies);
    if (is_barred) return EXIT_REFUSED;
    if (is_interrupted() && has_waiting_job(batch)) return EXIT_INTERRUPTED;
    const ExitStatus status = batch_exit_status(batch);
    return status >= EXIT_REFUSED || (is_listed || counts.waiting == 0) ? status : EXIT_RUN_FAILED;
}

ExitStatus run_batch(Batch *batch, json_t **studies) {
    Workers workers;
    Error error;
    if (!workers_open(batch, &workers, &error)) return refuse_command(&error);
    const ExitStatus status = run_on(&workers, studies);
    workers_dismiss(&workers);
    workers_wait(&workers);
    return status;
}

static ExitStatus run_decks(const Options *options) {
    Batch batch = {0};
    Error error;
    const bool is_open = catch_signals(&error) && batch_open(options, &batch, &error);
    const ExitStatus status = is_open ? run_batch(&batch, NULL) : refuse_command(&error);
    batch_close(&batch);
    return status;
}

// With --ranks 1, each of a launcher's processes is a driver of its own.
ExitStatus command_run(const Options *options) {
    return launched_process_count() > 1 && options->ranks != 1 ? run_as_launched_rank(options, run_decks)
                                                               : run_decks(options);
}

ExitStatus command_rank(const Options *options) { return run_as_rank_of_job(options->operands[0]); }
