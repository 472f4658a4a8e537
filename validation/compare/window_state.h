// Taking the state at one end of a window from a running instance.
#pragma once

#include "validation/compare/plan.h"

// Unlike a plain State, it has every array that `is_in_windows`, and holds only the patch's sites.
typedef struct {
    Window window;
    Patch patch; // unless the window is whole
    State state; // at the window's first or last step
} WindowState;

static inline const Patch *patch_of(const WindowState *taken) {
    return taken->window.extent == EXTENT_WHOLE ? NULL : &taken->patch;
}

// Sets the window and chooses its patch, from a run that is at its first step. `seed` is the deck's.
bool window_begin(Run run, const Problem *problem, const Reference *reference, Window window, uint64_t seed,
                  Arena *arena, WindowState *taken, Error *error);

// Sets the state, for the window and patch that `taken` has.
bool window_capture(Run run, const Problem *problem, int64_t step, const double observables[], Arena *arena,
                    WindowState *taken, Error *error);
