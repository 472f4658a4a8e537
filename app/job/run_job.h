// One job, from its deck to its summary.
#pragma once

#include "app/job/task.h"

typedef struct {
    bool is_quiet;           // other jobs share the screen
    bool starts_late;        // after another job of the command has ended
    double patience_seconds; // with a folder that another process holds
} Manner;

// Settles the report, unless the folder was busy.
void run_job(const Task *task, const Options *options, const Machine *machine, Manner manner, Report *report);
