// Where things are in a result file. The writer and the validator both take their paths from here.
#pragma once

#include "solvers/solver.h"
#include "solvers/support/files.h"
#include "solvers/support/h5.h"

#define FRAME_STEP_PATH "/frames/step"
#define FRAME_TIME_PATH "/frames/time"
#define SERIES_GROUP "/thermo"
#define SERIES_STEP_PATH SERIES_GROUP "/step"
#define SERIES_TIME_PATH SERIES_GROUP "/time"
#define PROVENANCE_GROUP "/provenance"
#define DECK_PATH PROVENANCE_GROUP "/deck"
#define BACKEND_PATH PROVENANCE_GROUP "/backend"
#define VALIDATION_GROUP "/validation"
#define WINDOWS_PATH VALIDATION_GROUP "/windows"

// The dataset of an array: [frame, ...], or just its values if it is constant.
Path array_path(Layout layout, const ArrayInfo *array);

// One value for each frame.
Path frame_observable_path(Layout layout, const Observable *observable);
Path series_path(const Observable *observable);

// A state at the edge of a window holds arrays, "observables", and for a patch "sites" and "is_core".
Path window_state_path(int64_t step, const char *name);
