// Keeping timings apart from other jobs. The jobs that run on one host into one output folder work side by side, and
// all of them pause while one is timed. A process takes part with its one job, or else these calls do nothing.
#pragma once

#include "kernels/runtime/error.h"

// Waits for any timing in progress.
bool turns_join(const char *output_folder, Error *error);

// Cheap enough for every stride of a loop.
bool turns_is_pause_wanted(void);
void turns_pause(void);

// Waits until the others have paused, and keeps them so until the process ends. False if they would not, or if it
// was interrupted.
bool turns_take_alone(void);

// Whether another job has been seen working beside this one.
bool turns_had_company(void);
