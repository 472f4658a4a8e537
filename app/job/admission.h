// What comes before a run: skipping a job that is finished, and refusing one that cannot run.
#pragma once

#include "app/job/earlier_run.h"
#include "app/job/input_hashes.h"
#include "app/job/task.h"
#include "app/output/job_folder.h"

typedef struct {
    const Task *task;
    const Options *options;
    const Machine *machine;
    Report *report;
    Job job;
    Faults faults;
    JobFolder folder;
    EarlierResults earlier;
} Candidate;

// Returns whether the job is to run, and then it is loaded and its folder is locked. Otherwise the report is settled,
// or says that the folder was busy or that the job has been sized. Call candidate_close afterwards in any case.
bool admit_job(Candidate *candidate, double patience_seconds, bool is_only_sized);

// For a job that was admitted, and then found unable to start.
void turn_away(Candidate *candidate, ExitStatus exit_status, const Error *reason);

void candidate_close(Candidate *candidate);

// What lasts from one job to the next while a batch is checked.
typedef struct {
    bool runs_elsewhere; // so this machine's memory says nothing
    bool writes_nothing;
    bool may_leave_loading;  // of a job that has never run to its worker, which will come at once
    const char *deck_folder; // if not NULL, each job that is to run leaves its resolved deck there
    const Task *tasks;       // of the whole batch
    const Report *reports;
    int64_t task_count;
    KnownInputs inputs;
    Sha256 last_faults; // a sweep's jobs often share theirs, which are shown once
} Preflight;

// The same judgement ahead of time. It leaves the needs of a job that is to run in the report.
void preflight_job(const Task *task, const Options *options, const Machine *machine, Preflight *preflight,
                   Report *report);

// Settles a job whose process ended without doing so, and writes its summary. It loads nothing.
void record_lost_job(const Task *task, const Options *options, const Machine *machine, const char *reason,
                     Report *report);
