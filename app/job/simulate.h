// Running a job from its first step, or from a checkpoint, to its last, into a result file.
#pragma once

#include "app/checkpoint/start.h"

// Writes the file of the store's journal, and takes over the start's arena. Fails also, after writing a checkpoint,
// when it is interrupted or a window fails before the last step. The findings and the record's states are in `arena`.
// The result and its staged exports are not yet synced.
bool simulate(const Job *job, const Machine *machine, CheckpointStore *store, Start *start, Log *log, Arena *arena,
              Findings *findings, RunRecord *record, Error *error);

// Goes back to the end of a finished run, from its restart state, to write its exports unless `export_stem` is NULL,
// and to give the record the states from which timings start.
bool revisit_last_step(const Job *job, const Machine *machine, const State *restart, const char *export_stem,
                       Arena *arena, RunRecord *record, Error *error);
