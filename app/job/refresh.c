#include "app/job/refresh.h"

#include "app/checkpoint/checkpoint.h"
#include "app/deck/deck.h"
#include "app/job/earlier_run.h"
#include "app/job/interrupt.h"
#include "app/job/judge.h"
#include "app/job/simulate.h"
#include "app/output/array_exports.h"
#include "app/output/export.h"
#include "app/output/json.h"
#include "app/output/summary_reader.h"
#include "app/output/tables.h"
#include <string.h>

typedef struct {
    const Candidate *candidate;
    Arena arena;
    json_t *old_summary;
    Differences changes;
    bool is_of_earlier_release, validates, times, exports;
    Checkpoint restart;
    Outcome outcome;
    Log log;
} Refresh;

static Path file_of(const Refresh *refresh, const char *name) {
    return job_folder_file(&refresh->candidate->folder, name);
}

static bool has_result_of_job(Candidate *candidate, const JobFolder *place, Summary *summary) {
    if (!summary_read(job_folder_result_summary(place).text, summary) || summary->headline.status > STATUS_FAILED ||
        summary->result_bytes != file_size(job_folder_file(place, RESULT_NAME).text) ||
        strcmp(summary->backend.text, backend_names[candidate->machine->backend]) != 0)
        return false;
    const Origins *origins = earlier_origins(&candidate->earlier, place);
    return origins && job_differences(&candidate->job, origins, REACH_END).count == 0;
}

// A result in previous/ comes back as it is, so that the jobs which read it find it unchanged. An unfinished run in the
// way is left to the search for a start, which can shelve it.
static bool find_result(Candidate *candidate, Log *log, Summary *summary) {
    const JobFolder *folder = &candidate->folder;
    if (has_result_of_job(candidate, folder, summary)) return true;
    JobFolder place;
    for (int k = 1; !job_folder_has(folder, CHECKPOINTS_NAME) && job_folder_find_result(folder, k, &place); k++) {
        if (!has_result_of_job(candidate, &place, summary) || summary->headline.status == STATUS_FAILED) continue;
        Error ignored; // it is then copied, as an extension by no steps
        if (!job_folder_bring_back(folder, &place, &ignored)) return false;
        log_line(log, "%s: an earlier result of this deck is taken back, and the later one moves to %s/",
                 task_title(candidate->task).text, job_folder_file(folder, PREVIOUS_NAME).text);
        return true;
    }
    return false;
}

static bool has_changed(const Job *earlier, const Job *job, const char *path) {
    return deck_differences(setting_find(earlier->deck, path), setting_find(job->deck, path), REACH_VERDICT).count > 0;
}

// The result keeps the deck that it was made with, and the folder has the one that it was last judged and timed with.
// A verdict of an earlier release is not trusted, since that had fewer checks.
static void find_tasks(Refresh *refresh) {
    const Job *job = &refresh->candidate->job;
    Job earlier = {0};
    refresh->old_summary = json_load_file(job_folder_result_summary(&refresh->candidate->folder).text, 0, NULL);
    Faults *ignored = ARENA_NEW(&refresh->arena, Faults, 1);
    const bool is_known =
        ignored && job_read_resolved(job_folder_result_deck(&refresh->candidate->folder).text, &earlier, ignored);
    if (is_known) refresh->changes = deck_differences(earlier.deck, job->deck, REACH_VERDICT);
    refresh->is_of_earlier_release = is_known && setting_integer(earlier.deck, DEFAULTS_KEY) < DEFAULTS_EDITION;
    refresh->validates = !is_known || has_changed(&earlier, job, "validate") ||
                         !json_object_get(json_object_get(refresh->old_summary, "validation"), "drift_factor");
    refresh->times = !is_known || has_changed(&earlier, job, "speedup");
    refresh->exports = !is_known || has_changed(&earlier, job, "output");
    job_free(&earlier);
}

static bool is_same_hardware(const Refresh *refresh) {
    const Machine *machine = refresh->candidate->machine;
    const json_t *hardware = json_object_get(refresh->old_summary, "hardware");
    const int64_t ranks = max_int64(1, integer_at(json_object_get(refresh->old_summary, "ranks"), "count"));
    return ranks == job_ranks(&refresh->candidate->job) &&
           strcmp(text_at(hardware, "cpu"), host_processor_name().text) == 0 &&
           strcmp(text_at(hardware, "gpu"), machine->backend == BACKEND_GPU ? machine->device.name : "") == 0;
}

// The last checkpoint was taken before the last frame was written, so the summary has the later times.
static void recall_run(Refresh *refresh) {
    RunRecord *record = &refresh->outcome.record;
    *record = refresh->restart.past;
    const double written = record->seconds[PHASE_WRITE];
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        const double seconds = number_at(json_object_get(refresh->old_summary, "phases"), phase_names[phase]);
        record->seconds[phase] = is_overhead(phase) ? 0 : fmax(0, seconds);
    }
    record->disk_seconds += fmax(0, record->seconds[PHASE_WRITE] - written);
    record->first_step = integer_at(refresh->old_summary, "resumed_from");
    record->step = refresh->candidate->job.problem->step_count;
}

// Timings and a solver's own exports start from the last state. An end-to-end speedup cannot mix two machines.
static bool has_what_it_needs(Refresh *refresh, const Summary *summary) {
    const Candidate *candidate = refresh->candidate;
    const Job *job = &candidate->job;
    const bool may_now_pass = refresh->validates && summary->headline.status == STATUS_FAILED;
    const bool needs_timings = (refresh->times || may_now_pass) && job_wants_timings(job);
    Error ignored;
    if (!needs_timings && !(refresh->exports && wants_exports(job))) return true;
    if ((needs_timings && !is_same_hardware(refresh)) ||
        checkpoint_read(file_of(refresh, RESTART_NAME).text, job, candidate->machine->backend, &refresh->arena,
                        &refresh->restart, &ignored) != CHECKPOINT_USABLE)
        return false;
    recall_run(refresh);
    return true;
}

static bool redo(Refresh *refresh, const char *title, Error *error) {
    const Candidate *candidate = refresh->candidate;
    Outcome *outcome = &refresh->outcome;
    const bool had_failed = outcome->status == STATUS_FAILED;
    if (refresh->validates &&
        !judge_result(file_of(refresh, RESULT_NAME).text, title, NULL, &refresh->log, outcome, error))
        return false;
    if (refresh->validates && outcome->status == STATUS_FAILED && refresh->is_of_earlier_release)
        add_note(&refresh->log, &candidate->job, EARLIER_RELEASE_HINT);
    refresh->times |= had_failed != (outcome->status == STATUS_FAILED);
    const Path export_stem = file_of(refresh, EXPORT_STEM);
    if (refresh->restart.state.step > 0 &&
        !revisit_last_step(&candidate->job, candidate->machine, &refresh->restart.state,
                           refresh->exports ? export_stem.text : NULL, &refresh->arena, &outcome->record, error))
        return false;
    if (refresh->exports && !write_array_exports(&candidate->job, file_of(refresh, RESULT_NAME).text, export_stem.text,
                                                 false, candidate->machine->threads, &refresh->log, error))
        return false;
    if (refresh->times) time_back_ends(&refresh->log, outcome);
    if (outcome->has_timings) print_timings(&refresh->log, outcome);
    return !is_interrupted() || FAIL(error, "interrupted");
}

// The summary goes first, since it alone tells that the job is up to date.
static bool carry_out(Refresh *refresh, const char *title, Error *error) {
    const Candidate *candidate = refresh->candidate;
    const JobFolder *folder = &candidate->folder;
    Log *log = &refresh->log;
    if (!job_folder_restore(folder, error) || !log_open(log, file_of(refresh, LOG_NAME).text, error)) return false;
    log_line(log, "%s: the result in %s stands, so no step is taken again", title, folder->path.text);
    if (refresh->changes.count > 0) log_line(log, "  changed: %s", refresh->changes.text.message);
    print_notes(log, candidate->job.notebook, title);
    if (!redo(refresh, title, error)) return false;
    refresh->outcome.exit_status = exit_of_status[refresh->outcome.status];
    return summary_amend(folder, refresh->old_summary, &refresh->outcome, refresh->validates, refresh->times, error) &&
           job_write_deck(&candidate->job, file_of(refresh, DECK_NAME).text, error) && log_close(log, error);
}

static void settle(Refresh *refresh, const char *title, bool ok, const Error *error) {
    Report *report = refresh->candidate->report;
    Summary summary;
    report->has_summary = ok && summary_read(file_of(refresh, SUMMARY_NAME).text, &summary);
    if (report->has_summary) {
        report_settle(report, summary.headline, summary.exit_status, summary.reason.message);
        return;
    }
    const JobStatus status = is_interrupted() ? STATUS_INTERRUPTED : STATUS_ERROR;
    log_error(&refresh->log, "%s: %s; its result is as it was", title, error->message);
    report_settle(report, bare_headline(status), exit_of_status[status], error->message);
}

bool refresh_job(Candidate *candidate, bool is_quiet) {
    Refresh refresh = {candidate, .outcome = {candidate->task->deck->path, &candidate->job, candidate->machine},
                       .log = {.is_quiet = is_quiet, .board = candidate->folder.lock}};
    Summary summary;
    bool stands = !candidate->options->is_forced && find_result(candidate, &refresh.log, &summary);
    if (stands) find_tasks(&refresh);
    stands = stands && has_what_it_needs(&refresh, &summary);
    if (stands) {
        const Path title = task_title(candidate->task);
        Error error = {"its summary cannot be read back"};
        refresh.outcome.status = summary.headline.status;
        settle(&refresh, title.text, carry_out(&refresh, title.text, &error), &error);
        log_close(&refresh.log, &error); // it is still open only after a failure, which has been reported
    }
    json_decref(refresh.old_summary);
    arena_free(&refresh.arena);
    return stands;
}
