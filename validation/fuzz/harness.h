// What the fuzz targets share. Each is a file fuzz_NAME.c, with its first inputs in seeds/NAME.
#pragma once

#include "app/job/job.h"
#include "solvers/io/arrays/array_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Ends the run with a finding unless the condition holds.
void fuzz_require(bool condition, const char *what);

// A file in memory, which has one path throughout.
const char *fuzz_path(void);

// Replaces its content, and returns its path.
const char *fuzz_file(const void *bytes, size_t size);

// Reads a deck that has no fault, in which each %s stands for that path. Free it with job_free.
void fuzz_job(const char *deck, Job *job);

// Loads the job's problem, without planning its validation. False if an input file is refused.
bool fuzz_load(Job *job);

// Opens that file as the array of a deck's group that has these further keys, or also reads it whole.
bool fuzz_open_array(const char *keys, Arena *arena, ArrayStream *stream);
void fuzz_array(const char *keys);
