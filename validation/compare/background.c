#include "validation/compare/background.h"

// One drives the device, and one writes the result.
enum { THREADS_OF_RUN = 2 };

// The judge caches its evaluation until its state changes, so the validation reuses this work.
static void *evaluate_first_state(void *opaque) {
    BackgroundValidation *background = opaque;
    Arena arena = {0};
    double *expected = ARENA_NEW(&arena, double, background->problem->observable_count);
    double *tolerance = ARENA_NEW(&arena, double, background->problem->observable_count);
    Error ignored;
    void *judge = background->reference->create_on(background->problem, NULL, true, background->threads, &ignored);
    if (judge && arena_ok(&arena, &ignored) &&
        background->reference->expect_observables(judge, expected, tolerance, &ignored)) {
        background->judge = judge;
    } else {
        background->reference->stepper.destroy(judge);
    }
    arena_free(&arena);
    return NULL;
}

void background_validation_begin(BackgroundValidation *background, const Problem *problem, const Reference *reference,
                                 const Plan *plan, int threads) {
    if (background->was_begun) return;
    *background = (BackgroundValidation){problem, reference, threads - THREADS_OF_RUN, .was_begun = true};
    // The judge keeps its threads for the last state, so it must have at least half of them.
    background->is_running = background->threads >= THREADS_OF_RUN && plan->mode == VALIDATE_PATCHES &&
                             problem->observable_count > 0 && can_judge_whole_state(problem, reference) &&
                             pthread_create(&background->thread, NULL, evaluate_first_state, background) == 0;
}

void background_validation_wait(BackgroundValidation *background) {
    if (background->is_running)
        (void)pthread_join(background->thread, NULL); // it fails only for a thread that is not ours
    background->is_running = false;
}

void *background_validation_take(BackgroundValidation *background) {
    background_validation_wait(background);
    void *judge = background->judge;
    background->judge = NULL;
    return judge;
}

void background_validation_drop(BackgroundValidation *background) {
    void *judge = background_validation_take(background);
    if (judge) background->reference->stepper.destroy(judge);
}
