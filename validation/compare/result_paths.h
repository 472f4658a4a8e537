// Where things are in a result file. The writer and the validator both take their paths from here.
#pragma once

#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"
#include "validation/reference/reference.h"

#define FRAME_STEP_PATH "/frames/step"
#define FRAME_TIME_PATH "/frames/time"
#define SLICE_STEP_PATH "/slices/step"
#define SLICE_TIME_PATH "/slices/time"
#define SERIES_GROUP "/thermo"
#define SERIES_STEP_PATH SERIES_GROUP "/step"
#define SERIES_TIME_PATH SERIES_GROUP "/time"
#define ANALYSIS_GROUP "/analysis"
#define AVERAGES_GROUP ANALYSIS_GROUP "/averages"
#define INTEGRALS_GROUP ANALYSIS_GROUP "/green_kubo"
#define PROVENANCE_GROUP "/provenance"
#define DECK_PATH PROVENANCE_GROUP "/deck"
#define BACKEND_PATH PROVENANCE_GROUP "/backend"
#define VALIDATION_GROUP "/validation"
#define WINDOWS_PATH VALIDATION_GROUP "/windows"
#define RESUMES_PATH VALIDATION_GROUP "/resumes" // absent if there are none

// The dataset of an array: [frame, ...], or just its values if it is constant.
Path array_path(Layout layout, const ArrayInfo *array);

// One value for each frame.
Path frame_observable_path(Layout layout, const Observable *observable);
Path series_path(const Observable *observable);

// The state stored at either end of a window (a range of steps that the reference reruns) holds arrays, "observables",
// and for a patch "sites" and "is_core".
Path window_state_path(int64_t step, const char *name);

// The patch of the window that starts at `step`.
bool read_window_patch(hid_t file, int64_t step, Arena *arena, Patch *patch, Error *error);
