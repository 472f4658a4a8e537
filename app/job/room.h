// Whether a loaded job can run at all, and whether this machine has room for it.
#pragma once

#include "app/job/job.h"

bool job_can_run(const Job *job, Error *error);

// Includes that, and fails with the bytes needed and free. It takes each of several ranks to have a GPU like this
// process's, and leaves it to them to add up their needs. A run that was cut short has `written_bytes` on the disk.
bool job_fits(const Job *job, const Machine *machine, const char *output_folder, double written_bytes, Error *error);
