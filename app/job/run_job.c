#include "app/job/run_job.h"

#include "app/job/admission.h"
#include "app/job/earlier_run.h"
#include "app/job/interrupt.h"
#include "app/job/judge.h"
#include "app/job/refresh.h"
#include "app/job/simulate.h"
#include "app/output/array_exports.h"
#include "app/output/tables.h"
#include "app/ranks/team.h"
#include "kernels/runtime/trace.h"
#include "solvers/io/text/text.h"
#include <string.h>

typedef struct {
    const Candidate *candidate;
    const char *title;
    Log log;
    Arena arena;
    CheckpointStore store;
    Findings findings;
    Outcome outcome;
} Attempt;

static void introduce(Attempt *attempt) {
    const Job *job = attempt->outcome.job;
    const Machine *machine = attempt->outcome.machine;
    char hardware[300];
    machine_describe(machine, hardware, sizeof hardware);
    log_line(&attempt->log, "%s: %s, %s", attempt->title, job->entry->solver->schema->name, job->problem->headline);
    log_line(&attempt->log, "  %s precision on the %s back end: %s", precision_names[job->problem->precision],
             backend_names[machine->backend], hardware);
    print_notes(&attempt->log, job->notebook, attempt->title);
    if (machine->ranks.why_no_nccl.text[0])
        add_note(&attempt->log, job,
                 format_path("halos go through the host, which is slower: %s", machine->ranks.why_no_nccl.text).text);
    if (machine->is_fallback) log_detail(&attempt->log, "  no GPU: %s", machine->why_no_gpu.message);
}

static void tell_of_earlier_result(Attempt *attempt, Candidate *candidate) {
    const JobFolder *folder = &candidate->folder;
    if (!job_folder_has(folder, RESULT_NAME)) return;
    const Origins *origins = earlier_origins(&candidate->earlier, folder);
    const Differences changes = origins ? job_differences(&candidate->job, origins, REACH_END) : (Differences){0};
    log_line(&attempt->log, "  %s%s%sthe earlier result will move to %s/", changes.count > 0 ? "changed: " : "",
             changes.text.message, changes.count > 0 ? "; " : "", job_folder_file(folder, PREVIOUS_NAME).text);
}

// Energy is counted for this leg alone.
static bool simulate_metered(Attempt *attempt, Start *start, Error *error) {
    Outcome *outcome = &attempt->outcome;
    const Machine *machine = outcome->machine;
    const bool is_on_gpu = has_own_gpu(machine);
    if (is_on_gpu) device_use_begin(&machine->device, &outcome->device_use);
    if (!simulate(outcome->job, machine, &attempt->store, start, &attempt->log, &attempt->arena, &attempt->findings,
                  &outcome->record, error))
        return false;
    Error why_not;
    if (is_on_gpu && !device_use_end(&machine->device, &outcome->device_use, &why_not))
        log_line(&attempt->log, "  not all kernels could be described: %s", why_not.message);
    note_off_device();
    return true;
}

static bool wait_for_disk(Attempt *attempt, Error *error) {
    const JobFolder *folder = &attempt->candidate->folder;
    RunRecord *record = &attempt->outcome.record;
    trace_phase(phase_names[PHASE_WRITE]);
    const double start = clock_seconds();
    const bool ok = sync_array_exports(attempt->outcome.job, job_folder_file(folder, STAGED EXPORT_STEM).text, error) &&
                    sync_path(job_folder_file(folder, PARTIAL_NAME).text, error);
    const double seconds = clock_seconds() - start;
    record->seconds[PHASE_WRITE] += seconds, record->disk_seconds += seconds;
    return ok;
}

// Leaves a partial result that is whole, judged and synced. The disk works on while it is judged, unless the job is
// timed: an end-to-end speedup leaves validation out, and must not lose any of the writing with it.
static bool produce_result(Attempt *attempt, Error *error) {
    const JobFolder *folder = &attempt->candidate->folder;
    Outcome *outcome = &attempt->outcome;
    const Job *job = outcome->job;
    Log *log = &attempt->log;
    const Path partial = job_folder_file(folder, PARTIAL_NAME);
    Start start;
    if (!job_write_deck(job, job_folder_file(folder, DECK_NAME).text, error) ||
        !job_folder_stage_sources(folder, job->problem->c_source, job->problem->cuda_source, error))
        return false;
    const bool can_start = choose_start(job, outcome->machine, folder, !attempt->candidate->options->is_forced, log,
                                        &attempt->store, &start, error);
    // A leg that is stopped while its checkpoint is verified has got no further than that.
    outcome->record.first_step = attempt->store.newest_step;
    if (!can_start || !simulate_metered(attempt, &start, error)) return false;
    if (outcome->record.profile.plan.text[0]) log_line(log, "  method: %s", outcome->record.profile.plan.text);
    outcome->has_run = true;
    outcome->result_bytes = file_size(partial.text);
    const bool is_timed = job_wants_timings(job);
    if ((is_timed && !wait_for_disk(attempt, error)) ||
        !judge_result(partial.text, attempt->title, &attempt->findings, log, outcome, error) ||
        (!is_timed && !wait_for_disk(attempt, error)))
        return false;
    if (outcome->status != STATUS_FAILED) print_averages(log, job->problem, &outcome->record.averages);
    time_back_ends(log, outcome);
    print_timings(log, outcome);
    outcome->exit_status =
        outcome->was_timing_interrupted && !is_out_of_time() ? EXIT_INTERRUPTED : exit_of_status[outcome->status];
    return true;
}

// Once the staged summary is written, a kill can no longer lose the result.
static bool publish(Attempt *attempt, Error *error) {
    const JobFolder *folder = &attempt->candidate->folder;
    const Job *job = attempt->outcome.job;
    const int64_t kept_step = setting_integer(job->deck, "checkpoint.at_end") ? last_common_step(job->problem) : 0;
    job_folder_make_room(folder);
    store_close(&attempt->store); // NFS cannot remove a folder that holds an open file
    return log_close(&attempt->log, error) && store_stage(&attempt->store, kept_step, error) &&
           summary_write(job_folder_file(folder, STAGED_SUMMARY_NAME).text, &attempt->outcome, error) &&
           job_folder_publish(folder, error);
}

static void explain_setback(Attempt *attempt, Manner manner, const Error *cause) {
    Outcome *outcome = &attempt->outcome;
    // A checkpoint that could not be written on the way out is a failure.
    const bool was_stopped = is_interrupted() && strstr(cause->message, "interrupted");
    // Under the same time limit, the next run would stop at the same place. Slurm would requeue it for ever.
    const bool is_stuck = was_stopped && attempt->store.newest_step <= outcome->record.first_step &&
                          (is_out_of_time() || (attempt->candidate->options->is_array_task && !manner.starts_late));
    outcome->status = was_stopped && !is_stuck ? STATUS_INTERRUPTED : STATUS_ERROR;
    outcome->exit_status = exit_of_status[outcome->status];
    outcome->reason = *cause;
    if (was_stopped && is_out_of_time()) error_prefix(&outcome->reason, "it reached limits.minutes");
    if (is_stuck)
        text_append(outcome->reason.message, sizeof(Error), "; it came to no new checkpoint, so give it more time");
    log_error(&attempt->log, "%s: %s%s", attempt->title, outcome->reason.message,
              is_stuck                                    ? ""
              : attempt->store.newest_mark.file_bytes > 0 ? "; the same command resumes from the last checkpoint"
              : was_stopped                               ? "; the same command runs the job again"
                                                          : "");
}

// A failed window is the cause to report, even if the run then blew up before it could be stopped.
static bool record_setback(Attempt *attempt, Manner manner, const Error *cause) {
    const JobFolder *folder = &attempt->candidate->folder;
    Outcome *outcome = &attempt->outcome;
    job_folder_make_room(folder);
    if (attempt->findings.has_failed && !outcome->has_run) {
        if (attempt->store.newest_step < outcome->record.step)
            log_error(&attempt->log, "%s: %s", attempt->title, cause->message);
        judge_stopped_run(&attempt->findings, &attempt->store, attempt->title, &attempt->log, outcome);
    } else {
        explain_setback(attempt, manner, cause);
    }
    Error error;
    const bool has_summary = summary_write(job_folder_file(folder, SUMMARY_NAME).text, outcome, &error);
    if (!has_summary || !log_close(&attempt->log, &error))
        log_error(&attempt->log, "%s: %s", attempt->title, error.message);
    return has_summary;
}

static void run_admitted(Candidate *candidate, Manner manner) {
    const JobFolder *folder = &candidate->folder;
    const Path title = task_title(candidate->task);
    Attempt attempt = {candidate,
                       title.text,
                       {.is_quiet = manner.is_quiet, .board = folder->lock},
                       .outcome = {candidate->task->deck->path, &candidate->job, candidate->machine}};
    Error error;
    store_open(&attempt.store, folder);
    const bool is_begun = job_folder_begin(folder, true, &error) &&
                          log_open(&attempt.log, job_folder_file(folder, LOG_NAME).text, &error);
    if (is_begun) introduce(&attempt), tell_of_earlier_result(&attempt, candidate);
    const bool is_published = is_begun && produce_result(&attempt, &error) && publish(&attempt, &error);
    candidate->report->has_summary = is_published || record_setback(&attempt, manner, &error);
    const Outcome *outcome = &attempt.outcome;
    report_settle(candidate->report, headline_of(outcome), outcome->exit_status, outcome->reason.message);
    log_close(&attempt.log, &error);
    store_close(&attempt.store);
    arena_free(&attempt.arena);
}

// One that is stopped meanwhile is left waiting.
static bool start_ranks(Candidate *candidate, Machine *machine) {
    Error error;
    bool is_refused = false;
    if (job_ranks(&candidate->job) == 1 || team_open(&candidate->job, candidate->options, machine, &is_refused, &error))
        return true;
    candidate->report->was_busy = is_interrupted() && !is_out_of_time();
    if (!candidate->report->was_busy) turn_away(candidate, is_refused ? EXIT_REFUSED : EXIT_RUN_FAILED, &error);
    return false;
}

void run_job(const Task *task, const Options *options, Machine *machine, Manner manner, Report *report) {
    Candidate candidate = {task, options, machine, report};
    trace_phase(phase_names[PHASE_LOAD]);
    if (admit_job(&candidate, manner.patience_seconds, manner.is_only_sized) && start_ranks(&candidate, machine) &&
        !refresh_job(&candidate, manner.is_quiet))
        run_admitted(&candidate, manner);
    team_close();
    trace_phase(NULL);
    candidate_close(&candidate);
}
