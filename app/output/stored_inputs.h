// What a result keeps of its input files, so that it can be validated on its own: the values that were used of an
// array, and any other file whole.
#pragma once

#include "app/job/job.h"
#include "app/output/writer.h"

// Fails if a file has changed since its checksum was taken.
bool store_inputs(Writer *writer, const Job *job, Error *error);

// Fails if the job has read from a file that was overwritten under it. No verdict on such a job means anything.
bool inputs_were_steady(const Job *job, Error *error);

// Whether loading the result's job leaves the input's file alone.
bool has_stored_values(hid_t file, int index);

bool read_input_checksums(hid_t file, Arena *arena, Sha256 checksums[MAX_INPUTS], Error *error);

// Loads a job that has been read from the result's deck. An input that was too large to store is looked for where it
// was, and beside the result; it must have the recorded checksum.
bool load_with_stored_inputs(hid_t file, const char *result_path, Backend backend, Job *job, Faults *faults);

// The same for a picture, with the solver's InputArray.open in place of loading. A file whose size and time of
// modification are as recorded is not hashed again.
bool open_stored_input(hid_t file, const char *result_path, Job *job, Faults *faults);
