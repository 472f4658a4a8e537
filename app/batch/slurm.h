// A batch as a Slurm job array.
#pragma once

#include "app/options.h"
#include <stdio.h>

typedef struct {
    const Options *options;
    Backend backend;
    const char *program, *output_folder;
    const char *folder; // it has the decks of task N in N/, and gets the tasks' logs
    int64_t task_count;
    int ranks; // the most of any job, for which each of the array's tasks has room
} Submission;

// The back end that the options name. Otherwise gpu, if and only if sbatch's options or SBATCH_ variables ask for a
// GPU.
Backend slurm_backend(const Options *options);

bool slurm_check_options(const Options *options, Error *error);

// Counts the array's tasks: one for each job (`jobs` is at least 1), up to the user's --array or else the site's limit.
// Beyond that, a task runs several jobs in turn.
bool slurm_count_tasks(const Options *options, int64_t jobs, int64_t *tasks, Error *error);

void slurm_print_script(FILE *out, const Submission *submission);

// As a shell would take it.
void slurm_print_command(FILE *out, const Submission *submission);

// Writes the script in the submission's folder and runs sbatch, which prints the job's number. `exit_status` is that
// of the tasks if sbatch was told to wait for them.
bool slurm_submit(const Submission *submission, ExitStatus *exit_status, Error *error);
