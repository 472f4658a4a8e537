// A job's last state, or its frames, in its solver's own formats. array_exports.h has those that any solver can write.
#pragma once

#include "app/job/job.h"
#include "solvers/io/hdf5/h5.h"

// The file takes its name only once it is whole.
bool export_state(const Export *format, const Problem *problem, const State *state, const char *path, Error *error);

// For a format that has `write_frames`. It sets their count.
bool export_frames(const Export *format, hid_t file, const Job *job, const char *path, int64_t *count, Error *error);

bool wants_exports(const Job *job);

// Writes those that the deck asks for, from a finished run. Each path is `stem` and the format's ending.
bool write_exports(const Job *job, Run run, const char *stem, Error *error);

// By the ending of the name. NULL if there is none.
const Export *export_for_path(const Solver *solver, const char *path, Error *error);

// Arrays that the result does not hold whole are NULL. The others must agree with their checksums.
bool read_last_state(hid_t file, const Job *job, Arena *arena, State *state, Error *error);
