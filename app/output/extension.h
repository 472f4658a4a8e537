// Starting a result with the first part of a shorter one.
#pragma once

#include "app/output/recorder.h"

// Records what the result at `path` holds from before `step`, as a run of this job would have. The caller has checked
// that it is intact, and that its steps so far are this job's.
bool copy_shorter_result(Recorder *recorder, const char *path, int64_t step, Error *error);
