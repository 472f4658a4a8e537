// Which windows of a run the CPU reference will repeat. A window is a range of steps, and the run stores the state at
// both of its ends. For a large problem it stores only a patch: some of the sites, and the halo that they depend on.
#pragma once

#include "validation/compare/cadence.h"
#include "validation/reference/reference.h"

// In the order of the choices of validate.mode.
typedef enum { VALIDATE_AUTO, VALIDATE_FULL, VALIDATE_WINDOWS, VALIDATE_PATCHES, VALIDATE_OFF } ValidationMode;
extern const char *const validation_mode_names[];

#define MAX_DRIFT_FACTOR 100

// The sites that a window holds. Checkpoints store these numbers.
typedef enum { EXTENT_WHOLE, EXTENT_PATCH, EXTENT_SMALL_PATCH } WindowExtent;

typedef struct {
    int64_t first, last; // steps
    WindowExtent extent;
} Window;

// Windows are in order. Two may share a step only if both are whole, as those of a full rerun do.
typedef struct {
    ValidationMode mode; // never VALIDATE_AUTO
    int64_t count;
    Window *windows;
    double bytes;   // that the stored states will take, roughly
    Window interim; // the length and extent of a window between the ends, as if it began at step 0
    int64_t resume_count;
    int64_t *resumes; // the steps from which the run was resumed or extended
} Plan;

// Whether the problem is so large that the reference should only ever see patches of it.
bool needs_patches(const Problem *problem, const Reference *reference);

// On one core, by the reference's estimate.
double seconds_per_whole_step(const Problem *problem, const Reference *reference);

// Whether the reference can still evaluate one whole state of such a problem, which checks the totals.
bool can_judge_whole_state(const Problem *problem, const Reference *reference);

// Whether a window's states hold this array.
bool is_in_windows(const ArrayInfo *array);

// The plan of a run from step 0, which depends on the deck alone. It has at least `least_interim` windows between those
// at the start and the end, if they fit.
bool plan_validation(const Problem *problem, const Reference *reference, ValidationMode mode, int64_t least_interim,
                     const Cadence *frames, Arena *arena, Plan *plan, Error *error);

// The window that a run begins with if it resumes at `step` with none open.
Window plan_window_from(const Plan *plan, int64_t step, int64_t step_count);

// The plan of a run that resumes at `step`: the windows that it has `begun`, one across the resume, and then what is
// left of `fresh`.
bool plan_rest(const Plan *fresh, const Plan *begun, int64_t step, int64_t step_count, Arena *arena, Plan *plan,
               Error *error);

bool plan_resumes_at(const Plan *plan, int64_t step);
