// The checkpoints of one job folder: the newest two, and the journal that ties them to the partial result.
#pragma once

#include "app/checkpoint/checkpoint.h"
#include "app/output/job_folder.h"

typedef struct {
    Path folder;
    Journal journal;
    int64_t newest_step; // 0 if there is no checkpoint
    JournalMark newest_mark;
} CheckpointStore;

// Touches no file. Call store_close afterwards.
void store_open(CheckpointStore *store, const JobFolder *folder);

Path store_path(const CheckpointStore *store, int64_t step);

// The step of the newest checkpoint before `step`, or 0.
bool store_find_before(const CheckpointStore *store, int64_t step, int64_t *newest, Error *error);

// Marks the partial result, which must have been flushed, unless the checkpoint is only for a later, longer run.
// One that follows a failed validation replaces none, since the older ones may be the only sound ones.
bool store_add(CheckpointStore *store, const Job *job, Checkpoint *checkpoint, Run run, bool is_for_resuming,
               Error *error);

// Puts the partial result back as it was at a checkpoint, and deletes the later ones. See journal_roll_back.
bool store_go_back(CheckpointStore *store, const Checkpoint *checkpoint, bool *is_damaged, Error *error);

// Sets the checkpoint at `step`, if there is one, aside to be published with the result.
bool store_stage(const CheckpointStore *store, int64_t step, Error *error);

// The folder shelved/N/. They count from 1, and one that has been emptied is used again.
JobFolder store_shelf(const CheckpointStore *store, int number);

// Into a store that is empty.
bool store_unshelve(CheckpointStore *store, const JobFolder *shelf, Error *error);

// Moves the checkpoints and the partial result to a new folder, `shelf`.
bool store_shelve(CheckpointStore *store, Path *shelf, Error *error);

// Deletes the checkpoints and the partial result.
bool store_clear(CheckpointStore *store, Error *error);

void store_close(CheckpointStore *store);
