#include "app/job/admission.h"

#include "app/job/earlier_run.h"
#include "app/job/interrupt.h"
#include "app/job/room.h"
#include "app/job/upstream.h"
#include "app/output/summary_reader.h"
#include "app/output/tables.h"
#include "solvers/io/text/text.h"
#include <string.h>
#include <sys/stat.h>

static void open_candidate(Candidate *candidate) {
    const Task *task = candidate->task;
    candidate->faults.count = 0;
    candidate->folder = job_folder_at(candidate->options->output_folder, task->name);
    Job *loaded = candidate->machine->loaded_job;
    if (loaded && loaded->problem) {
        candidate->job = *loaded;
        *loaded = (Job){0};
    } else {
        job_read(task->deck, task->point, &candidate->job, &candidate->faults);
    }
}

void candidate_close(Candidate *candidate) {
    job_folder_close(&candidate->folder);
    job_free(&candidate->job);
    arena_free(&candidate->earlier.arena);
    candidate->earlier = (EarlierResults){0};
}

// Slurm repeats a task's command when it requeues the task, which must not redo what it has finished since.
static bool is_forced(const Candidate *candidate, const char *summary_path) {
    struct stat summary, deck;
    return candidate->options->is_forced &&
           !(candidate->options->is_array_task && stat(summary_path, &summary) == 0 &&
             stat(candidate->task->deck->path, &deck) == 0 && summary.st_mtime > deck.st_mtime);
}

// Before the job is loaded, it can only be told by its deck as that was read.
static bool is_finished(const Candidate *candidate, const char *summary_path, Summary *summary) {
    const Job *job = &candidate->job;
    return !is_forced(candidate, summary_path) && summary_read(summary_path, summary) &&
           summary->headline.status <= STATUS_FAILED &&
           (job->problem ? strcmp(summary->fingerprint.hex, job->fingerprint.hex)
                         : strcmp(summary->deck_fingerprint.hex, job->deck_fingerprint.hex)) == 0 &&
           summary->result_bytes == file_size(job_folder_file(&candidate->folder, RESULT_NAME).text);
}

static void skip(const Candidate *candidate, const Summary *summary) {
    const Path title = task_title(candidate->task);
    printf("%s: finished already in %s, and unchanged; --force runs it again\n", title.text,
           candidate->folder.path.text);
    if (summary->headline.status == STATUS_FAILED)
        log_error(&(Log){0}, "%s: its validation failed; " LOG_NAME " there has the checks", title.text);
    candidate->report->fingerprint = summary->fingerprint;
    candidate->report->was_skipped = candidate->report->has_summary = true;
    report_settle(candidate->report, summary->headline, summary->exit_status, summary->reason.message);
}

static void add_fault(Candidate *candidate, const Error *error) {
    fault(&candidate->faults, "%s: %s", candidate->task->deck->path, error->message);
}

// A mistyped name, or a file that is no deck, deserves no folder.
static bool deserves_folder(const Deck *deck) {
    return deck->tree || (text_ends_with(deck->path, ".cfg") && file_size(deck->path) >= 0);
}

static void lock_folder(Candidate *candidate, double patience_seconds) {
    Error error;
    if (candidate->folder.lock >= 0 || !deserves_folder(candidate->task->deck) ||
        job_folder_lock(&candidate->folder, patience_seconds, &candidate->report->was_busy, &error)) {
        return;
    }
    job_folder_close(&candidate->folder);
    if (!candidate->report->was_busy) add_fault(candidate, &error);
}

static bool skip_if_finished(Candidate *candidate) {
    Summary summary;
    Error error;
    if (candidate->faults.count > 0 || candidate->report->was_busy ||
        !is_finished(candidate, job_folder_result_summary(&candidate->folder).text, &summary))
        return false;
    if (candidate->folder.lock >= 0 && !job_folder_restore(&candidate->folder, &error)) {
        add_fault(candidate, &error);
        return false;
    }
    skip(candidate, &summary);
    return true;
}

static double bytes_written(const Candidate *candidate) {
    return (double)max_int64(0, file_size(job_folder_file(&candidate->folder, PARTIAL_NAME).text));
}

static void check_room(Candidate *candidate, bool runs_here) {
    const Path resolved = job_folder_file(&candidate->folder, DECK_NAME);
    Error error;
    if (candidate->faults.count > 0) return;
    if (runs_here ? !job_fits(&candidate->job, candidate->machine, candidate->options->output_folder,
                              bytes_written(candidate), &error)
                  : job_ranks(&candidate->job) > 1 && !job_can_run(&candidate->job, &error))
        add_fault(candidate, &error);
    if (job_reads_deck(&candidate->job, resolved.text)) {
        error_set(&error,
                  "the job would replace %s, which it reads; copy that elsewhere, or choose another folder with -o",
                  resolved.text);
        add_fault(candidate, &error);
    }
}

// Leaves a log and a summary, if it holds the folder.
static void record_failure(Candidate *candidate, ExitStatus exit_status, Sha256 *last_shown) {
    const Task *task = candidate->task;
    const JobFolder *folder = &candidate->folder;
    Outcome outcome = {task->deck->path, &candidate->job, candidate->machine, STATUS_ERROR, exit_status};
    for (int64_t k = 0; k < min_int64(candidate->faults.count, MAX_LISTED_FAULTS); k++)
        text_append(outcome.reason.message, sizeof(Error), "%s%s", k ? "\n" : "", candidate->faults.listed[k].message);
    const Sha256 digest = text_sha256(outcome.reason.message);
    Log log = {.name = task_is_swept(task) ? task->name : NULL, .is_silent = strcmp(digest.hex, last_shown->hex) == 0};
    *last_shown = digest;
    Error error;
    const bool is_open = folder->lock >= 0 && job_folder_begin(folder, false, &error) &&
                         log_open(&log, job_folder_file(folder, LOG_NAME).text, &error);
    print_faults(&log, &candidate->faults);
    const bool has_summary = is_open && summary_write(job_folder_file(folder, SUMMARY_NAME).text, &outcome, &error);
    if (!log_close(&log, &error) || (folder->lock >= 0 && !has_summary))
        log_error(&log, "%s: %s", task->deck->path, error.message);
    candidate->report->has_summary = has_summary;
    report_settle(candidate->report, bare_headline(STATUS_ERROR), exit_status, outcome.reason.message);
}

static void load(Candidate *candidate) {
    const Backend backend = candidate->machine->backend;
    const Task *task = candidate->task;
    if (job_load(&candidate->job, backend, &candidate->faults))
        keep_earlier_defaults(task->deck, task->point, &candidate->folder, &candidate->earlier,
                              candidate->options->is_forced, backend, &candidate->job);
}

static void report_memory(const Candidate *candidate) {
    const Job *job = &candidate->job;
    candidate->report->host_bytes = job->memory.host + (double)job->arena.bytes;
    candidate->report->device_bytes = job->memory.device;
}

bool admit_job(Candidate *candidate, double patience_seconds, bool is_only_sized) {
    const Machine *machine = candidate->machine;
    Report *report = candidate->report;
    Job *job = &candidate->job;
    double began =
        report->began > 0 ? report->began : clock_seconds() - report->checking_seconds - machine->device_start_seconds;
    report->began = report->checking_seconds = 0; // a retry counts from its own start
    open_candidate(candidate);
    if (await_upstreams(&candidate->job, &candidate->folder)) {
        candidate->report->was_busy = is_interrupted(); // so it is left waiting
        if (candidate->report->was_busy) return false;
        candidate_close(candidate);
        began = clock_seconds() - machine->device_start_seconds;
        open_candidate(candidate);
    }
    check_upstreams(&candidate->job, &candidate->folder, &candidate->faults);
    lock_folder(candidate, patience_seconds);
    if (candidate->report->was_busy) return false;
    if (machine->known_inputs) recall_hashes(machine->known_inputs, job);
    load(candidate);
    job->began = began;
    job->load_seconds = clock_seconds() - began - machine->device_start_seconds;
    // The batch has listed a deferred job's summary as superseded, so that is written anew even if nothing has changed.
    if (!candidate->report->is_deferred && skip_if_finished(candidate)) return false;
    if (is_only_sized && candidate->faults.count == 0) {
        report_memory(candidate);
        report->is_sized = true;
        return false;
    }
    check_room(candidate, true);
    if (candidate->faults.count > 0) record_failure(candidate, EXIT_REFUSED, &(Sha256){""});
    return candidate->faults.count == 0;
}

void turn_away(Candidate *candidate, ExitStatus exit_status, const Error *reason) {
    add_fault(candidate, reason);
    record_failure(candidate, exit_status, &(Sha256){""});
}

static bool skip_without_loading(Candidate *candidate) {
    const Path path = job_folder_file(&candidate->folder, SUMMARY_NAME);
    Summary summary;
    const bool can_skip = job_identify(&candidate->job, candidate->machine->backend, &candidate->faults) &&
                          strcmp(job_folder_result_summary(&candidate->folder).text, path.text) == 0 &&
                          is_finished(candidate, path.text, &summary);
    if (can_skip) skip(candidate, &summary);
    return can_skip;
}

static void note_old_summary(const Candidate *candidate) {
    Report *report = candidate->report;
    Summary old;
    report->has_old_summary = summary_read(job_folder_file(&candidate->folder, SUMMARY_NAME).text, &old);
    snprintf(report->old_summary, sizeof report->old_summary, "%s", old.written.text);
}

// A job is put off if it reads from one that is yet to run, and the missing file is all that is wrong with it.
static bool defer(Candidate *candidate, const Preflight *preflight) {
    Report *report = candidate->report;
    const Awaited awaited =
        find_awaited(&candidate->job, &candidate->folder, candidate->faults.count, candidate->options->output_folder,
                     preflight->tasks, preflight->reports, preflight->task_count);
    report->upstream_count = awaited.task_count;
    memcpy(report->upstreams, awaited.tasks, sizeof awaited.tasks);
    if (awaited.last.setting && preflight->runs_elsewhere)
        setting_fault(&candidate->faults, awaited.last.setting,
                      "it comes from the job %s; submit this deck once that has finished",
                      base_name(awaited.last.folder.path.text));
    report->is_deferred = awaited.lacks_only_theirs && !preflight->runs_elsewhere;
    if (report->is_deferred) note_old_summary(candidate);
    if (!awaited.last.setting) check_upstreams(&candidate->job, &candidate->folder, &candidate->faults);
    return report->is_deferred;
}

static void report_needs(const Candidate *candidate) {
    const Job *job = &candidate->job;
    Report *report = candidate->report;
    report_memory(candidate);
    report->disk_bytes = fmax(0, job->disk_bytes - bytes_written(candidate));
    report->work = (double)job->problem->site_count * (double)job->problem->step_count;
    report->fingerprint = job->fingerprint;
    note_old_summary(candidate);
}

static void preflight_by_loading(Candidate *candidate, Preflight *preflight) {
    const Job *job = &candidate->job;
    load(candidate);
    if (!preflight->writes_nothing && is_folder(candidate->folder.path.text)) lock_folder(candidate, 0);
    if (skip_if_finished(candidate)) return;
    check_room(candidate, !preflight->runs_elsewhere);
    Error error;
    if (candidate->faults.count == 0 && preflight->deck_folder &&
        !write_file(format_path("%s/%s.cfg", preflight->deck_folder, candidate->task->name).text, job->resolved_deck,
                    strlen(job->resolved_deck), &error)) {
        add_fault(candidate, &error);
    }
    if (candidate->faults.count == 0) {
        report_needs(candidate);
        return;
    }
    if (!preflight->writes_nothing) lock_folder(candidate, 0);
    record_failure(candidate, EXIT_REFUSED, &preflight->last_faults);
}

void preflight_job(const Task *task, const Options *options, const Machine *machine, Preflight *preflight,
                   Report *report) {
    Candidate candidate = {task, options, machine, report};
    const double start = clock_seconds();
    open_candidate(&candidate);
    recall_hashes(&preflight->inputs, &candidate.job);
    const bool is_deferred = defer(&candidate, preflight);
    const bool is_read = candidate.faults.count == 0, is_new = !is_folder(candidate.folder.path.text);
    const Setting *limits = setting_find(candidate.job.deck, "limits");
    if (is_read || is_deferred) {
        report->ranks = job_ranks(&candidate.job);
        report->is_timed = setting_integer(candidate.job.deck, "speedup.enabled");
        report->is_study = setting_find(candidate.job.deck, "published");
        report->limits = (Limits){60 * setting_real(limits, "minutes"), 60 * setting_real(limits, "stall_minutes"),
                                  (int)setting_integer(limits, "retries")};
    }
    // A job that cannot be skipped is hashed as it is loaded, and not before.
    const bool may_be_skipped = !is_new && !candidate.job.problem && (!options->is_forced || options->is_array_task);
    const bool is_done =
        is_deferred ||
        (is_read && ((is_new && preflight->may_leave_loading) || (may_be_skipped && skip_without_loading(&candidate))));
    const bool was_preloaded = candidate.job.problem;
    if (!is_done) preflight_by_loading(&candidate, preflight);
    remember_hashes(&candidate.job, &preflight->inputs);
    report->was_busy = false;
    report->checking_seconds = clock_seconds() - start;
    if (was_preloaded && !report->is_settled) *machine->loaded_job = candidate.job, candidate.job = (Job){0};
    candidate_close(&candidate);
}

void record_lost_job(const Task *task, const Options *options, const Machine *machine, const char *reason,
                     Report *report) {
    Candidate candidate = {task, options, machine, report};
    open_candidate(&candidate);
    candidate.faults.count = 0;
    fault(&candidate.faults, "%s: %s", task->deck->path, reason);
    lock_folder(&candidate, 0);
    record_failure(&candidate, EXIT_RUN_FAILED, &(Sha256){""});
    candidate_close(&candidate);
}
