// What a result records of how it was made, and the way back from that to its job.
#pragma once

#include "app/job.h"
#include "app/output/writer.h"

bool provenance_write(Writer *writer, const Job *job, const Machine *machine, Error *error);

// Loads the job of a result from its stored deck and inputs. An input that was too large to store is
// looked for where it was, and beside the result; it must have the recorded checksum.
bool provenance_load_job(hid_t file, const char *result_path, Job *job, Faults *faults);
