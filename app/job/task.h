// One job of a batch, and what the processes that handle it report to their driver.
#pragma once

#include "app/job/job.h"
#include "app/output/summary.h"

typedef struct {
    const Deck *deck;
    int64_t point;    // of its sweep
    const char *name; // of its folder
} Task;

// 0 for no limit.
typedef struct {
    double seconds, stall_seconds;
    int retries;
} Limits;

// It is passed between processes, so it holds no pointer.
typedef struct {
    bool is_settled; // there is nothing left to run, and what follows is its outcome
    bool was_skipped, has_summary;
    ExitStatus exit_status;
    Headline headline;
    char reason[240];

    // Of a job that has yet to run.
    bool was_busy;    // another process held its folder
    bool is_deferred; // it reads a result that is yet to be written, and so has not been loaded
    bool is_sized;    // such a job has been loaded since, and has its needs
    int upstream_count;
    int32_t upstreams[MAX_INPUTS]; // the tasks of its batch that it waits for
    Limits limits;
    int ranks; // 0 if its deck is faulty
    double host_bytes, device_bytes, disk_bytes;
    double work;             // site-steps
    double checking_seconds; // spent on it ahead of its run
    double began;            // on the clock, if it is the command's only job and so all that time is its own; else 0
    bool is_timed, is_study;
    bool has_old_summary;
    char old_summary[32]; // its `written`
    Sha256 fingerprint;   // empty until it has been loaded
} Report;

void report_settle(Report *report, Headline headline, ExitStatus exit_status, const char *reason);

// Which of these tasks has its folder at this absolute path, or -1.
int64_t find_task(const Task *tasks, int64_t count, const char *output_folder, const char *path);

bool task_is_swept(const Task *task);

// The deck's path, and the job's name too if the deck has several. For messages.
Path task_title(const Task *task);
