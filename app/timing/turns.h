// Keeping timings apart from other jobs. The jobs that run on one host into one output folder work side by side, and
// all of them pause while one is timed. A job takes part from its own thread; in any other these calls do nothing.
#pragma once

#include "kernels/runtime/error.h"

// For the driver, before it starts any worker. Its jobs then take turns even if the output folder has no locks.
bool turns_prepare(Error *error);

// Waits for any timing in progress.
bool turns_join(const char *output_folder, Error *error);
void turns_leave(void);

// Cheap enough for every stride of a loop.
bool turns_is_pause_wanted(void);
void turns_pause(void);
double turns_paused_seconds(void); // in all, so far

// Waits until the others have paused, and keeps them so until this job leaves. False if they would not, or if it
// was interrupted.
bool turns_take_alone(void);

// Ends the calling thread's idle OpenMP threads.
void release_openmp_threads(void);

// Whether another job has been seen working beside this one.
bool turns_had_company(void);
