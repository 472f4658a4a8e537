// The convolution's reference behind the Reference table.
#include "validation/reference/convolution/state.h"

#include <stdlib.h>
#include <string.h>

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const ConvolutionShape *shape = &((const ConvolutionProblem *)problem)->shape;
    return (MemoryNeed){.host = (double)problem->site_count * sizeof(double) *
                                (shape->deconvolves  ? 8
                                 : shape->is_complex ? 4
                                                     : 2)};
}

// The time is that of direct sums. Its least value for a sample also bounds the memory of a whole rerun.
static ReferenceLimits limits(const Problem *problem) {
    const ConvolutionShape *shape = &((const ConvolutionProblem *)problem)->shape;
    return (ReferenceLimits){
        1, 1, 1, 5e-7 + 4e-9 * (double)kernel_samples(shape) * (shape->deconvolves ? 3 : 1 + shape->is_complex),
        .patch_reads_all_sites = true};
}

static void destroy(void *state) {
    if (state) arena_free(&((ConvolutionState *)state)->arena);
    free(state);
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    ConvolutionState *state = new_zeroed(sizeof *state, error);
    if (!state) return NULL;
    *state = (ConvolutionState){{0},
                                (const ConvolutionProblem *)problem,
                                patch,
                                threads,
                                is_judge,
                                patch ? patch->count : problem->site_count,
                                .least_value = -INFINITY};
    const bool deconvolves = state->convolution->shape.deconvolves;
    double **lists[] = {&state->values, &state->tolerances, &state->blurred, &state->ratios, &state->ratio_errors};
    for (int k = 0; k < (deconvolves ? COUNT_OF(lists) : 2); k++)
        *lists[k] = ARENA_NEW(&state->arena, double, state->count * problem->arrays[0].per_site);
    if (!arena_ok(&state->arena, error)) {
        destroy(state);
        return NULL;
    }
    for (int64_t k = 0; deconvolves && k < state->count; k++) state->values[k] = state->convolution->first_estimate;
    return state;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static bool set_state(void *opaque, const State *stored, Error *error) {
    (void)error;
    ConvolutionState *state = opaque;
    state->step = stored->step;
    state->least_value = -INFINITY;
    state->awaits_estimate = state->convolution->deconvolves_by_tile;
    for (int64_t k = 0; stored->arrays[0] && k < state->count; k++)
        state->values[k] = element_value(state->convolution->problem.arrays[0].type, stored->arrays[0], k),
        state->tolerances[k] = 0;
    return true;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    ConvolutionState *state = opaque;
    bool ok = true;
    for (; ok && state->step < step_of_goal(goal, 1); state->step++)
        ok = (state->convolution->shape.deconvolves ? reference_deconvolve : reference_convolve)(state, error);
    *arrival = arrival_at(&state->convolution->problem, state->step, 1);
    return ok;
}

// As a back end, the reference always has a problem in double precision.
static bool read_result(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const ConvolutionState *state = opaque;
    copy_rows(&state->convolution->problem.arrays[array], state->values, first_row, row_count, values);
    return true;
}

static Profile profile(void *state) {
    return (Profile){.computes_in_double = true, .bytes_held = (double)((ConvolutionState *)state)->arena.bytes};
}

static bool expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)error;
    ConvolutionState *state = opaque;
    const size_t bytes = (size_t)(state->count * state->convolution->problem.arrays[array].per_site) * sizeof(double);
    if (state->awaits_estimate) memcpy(state->values, stored, bytes), memset(state->tolerances, 0, bytes);
    state->awaits_estimate = false;
    memcpy(expected, state->values, bytes);
    memcpy(tolerance, state->tolerances, bytes);
    for (int64_t k = 0; state->convolution->shape.deconvolves && k < state->count; k++) {
        if (expected[k] < state->least_value) expected[k] = 0;
    }
    return true;
}

const Reference convolution_reference = {
    {memory_needed, create, set_state, advance, observe_nothing, read_result, profile, destroy},
    limits,
    choose_samples,
    create_on,
    .expect = expect};
