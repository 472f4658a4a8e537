// One job, from its deck to its summary.
#pragma once

#include "app/job/task.h"

typedef struct {
    bool is_quiet;           // other jobs share the screen
    bool starts_late;        // after another job of the command has ended
    bool is_only_sized;      // a deferred job is loaded, leaves its needs in the report, and does not run
    double patience_seconds; // with a folder that another process holds
} Manner;

// Settles the report, unless the folder was busy or the job was only sized.
void run_job(const Task *task, const Options *options, Machine *machine, Manner manner, Report *report);
