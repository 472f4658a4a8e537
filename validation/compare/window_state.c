#include "validation/compare/window_state.h"

#include "validation/compare/sites.h"

bool window_begin(Run run, const Problem *problem, const Reference *reference, Window window, uint64_t seed,
                  Arena *arena, WindowState *taken, Error *error) {
    *taken = (WindowState){.window = window};
    const PatchRequest request = {.seed = seed ^ (uint64_t)window.first << 20, // new places each time
                                  .is_small = window.extent == EXTENT_SMALL_PATCH};
    return window.extent == EXTENT_WHOLE || reference->choose_patch(problem, run, request, arena, &taken->patch, error);
}

bool window_capture(Run run, const Problem *problem, int64_t step, const double observables[], Arena *arena,
                    WindowState *taken, Error *error) {
    if (!state_create(problem, step, arena, &taken->state, error)) return false;
    for (int k = 0; k < problem->observable_count; k++) taken->state.observables[k] = observables[k];
    for (int k = 0; k < problem->array_count; k++) {
        if (!is_in_windows(&problem->arrays[k])) continue;
        taken->state.arrays[k] = read_patch_of_run(run, problem, k, patch_of(taken), arena, error);
        if (!taken->state.arrays[k]) return false;
    }
    return true;
}
