// Running a job from its first step, or from a checkpoint, to its last, into a result file.
#pragma once

#include "app/checkpoint/start.h"

// Writes the file of the store's journal, and takes over the start's arena. Fails also when interrupted, after writing
// a checkpoint. The record's states are allocated in `arena`.
bool simulate(const Job *job, const Machine *machine, CheckpointStore *store, Start *start, Log *log, Arena *arena,
              RunRecord *record, Error *error);
