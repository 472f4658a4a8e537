// The jobs that a command's decks expand to.
#pragma once

#include "app/job/task.h"

typedef struct {
    Arena arena;
    const Options *options;
    Task *tasks;
    Report *reports; // one for each task, in memory that child processes share
    int64_t count;
    void (*after_jobs)(void *context); // called before the report is written; may be NULL
    void *context;
} Batch;

// Parses every deck, so that later edits do not change the batch. Call batch_close afterwards in any case.
bool batch_open(const Options *options, Batch *batch, Error *error);
void batch_close(Batch *batch);

// Of any job that has been checked and is yet to run; at least 1.
int batch_most_ranks(const Batch *batch);

// The highest exit status of the jobs that are settled.
ExitStatus batch_exit_status(const Batch *batch);
