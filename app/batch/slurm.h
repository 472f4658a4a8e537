// A batch as a Slurm job array.
#pragma once

#include "app/options.h"
#include <stdio.h>

// Slurm's usual MaxArraySize allows no more. Beyond it, a task runs several jobs in turn.
enum { MOST_ARRAY_TASKS = 1000 };

typedef struct {
    const Options *options;
    Backend backend;
    const char *program, *output_folder;
    const char *folder; // it has the decks of task N in N/, and gets the tasks' logs
    int64_t task_count;
} Submission;

// What the options say, or else gpu just if those for sbatch ask for one.
Backend slurm_backend(const Options *options);

bool slurm_check_options(const Options *options, Error *error);

void slurm_print_script(FILE *out, const Submission *submission);

// As a shell would take it.
void slurm_print_command(FILE *out, const Submission *submission);

// Writes the script in the submission's folder and runs sbatch, which prints the job's number. `exit_status` is that
// of the tasks if sbatch was told to wait for them.
bool slurm_submit(const Submission *submission, ExitStatus *exit_status, Error *error);
