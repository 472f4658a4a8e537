// Bringing a finished job up to date without taking its steps again, when only its judging, timing or exports changed.
#pragma once

#include "app/job/admission.h"
#include "app/output/log.h"

// Returns false if the job has to run after all, and then nothing has been changed. Otherwise its report is settled.
bool refresh_job(Candidate *candidate, bool is_quiet);
