// Jobs that read the result, or an export, of another job.
#pragma once

#include "app/job/task.h"
#include "app/output/job_folder.h"

typedef struct {
    const Setting *setting; // that names the file, which need not exist yet
    JobFolder folder;       // from the root
} Upstream;

// Of a job that has been read, even with faults. Its own folder does not count. Returns their number.
int find_upstreams(const Job *job, const JobFolder *own, Upstream upstreams[MAX_INPUTS]);

// The jobs that one has to wait for: those of its batch that are to run, and those that another command is running.
typedef struct {
    Upstream last; // its setting is NULL if there is none
    int task_count;
    int32_t tasks[MAX_INPUTS]; // those of the batch
    bool lacks_only_theirs;    // there is one, and the job has no faults but the files that they have yet to write
} Awaited;

// Of a job that has been read, with this many faults. `reports` tell which of the batch's tasks are skipped.
Awaited find_awaited(const Job *job, const JobFolder *own, int64_t fault_count, const char *output_folder,
                     const Task *tasks, const Report *reports, int64_t task_count);

// Until none of them is busy, or a request to stop comes. Returns whether it had to wait.
bool await_upstreams(const Job *job, const JobFolder *own);

// Reports each one whose last run did not succeed, since what its folder holds is then wrong or stale.
void check_upstreams(const Job *job, const JobFolder *own, Faults *faults);
