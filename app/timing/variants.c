#include "app/timing/variants.h"

#include "validation/compare/sites.h"

// The output arrays, within the reference's patch, and the observables after the step.
typedef struct {
    double **arrays, *observables;
} Sample;

static bool sample_create(const Problem *problem, Arena *arena, Sample *sample, Error *error) {
    *sample = (Sample){.arrays = ARENA_NEW(arena, double *, problem->array_count),
                       .observables = ARENA_NEW(arena, double, problem->observable_count)};
    return arena_ok(arena, error);
}

static bool step_from(Run run, const State *state, Error *error) {
    Arrival arrival;
    return run.stepper->set_state(run.instance, state, error) &&
           run.stepper->advance(run.instance, (Moment){state->step + 1, INFINITY}, &arrival, error);
}

static bool sample_run(const Problem *problem, const RunRecord *record, Run run, Arena *arena, Sample *sample,
                       Error *error) {
    const Patch *patch = patch_for_reference(record);
    if (!sample_create(problem, arena, sample, error) || !step_from(run, &record->last_state, error)) return false;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!(array->roles & ROLE_OUTPUT) && !is_main_result(array)) continue;
        const int64_t count = elements_in_patch(array, patch);
        sample->arrays[k] = ARENA_NEW(arena, double, count);
        const void *values = read_patch_of_run(run, problem, k, patch, arena, error);
        if (!values) return false;
        for (int64_t i = 0; i < count; i++) sample->arrays[k][i] = element_value(array->type, values, i);
    }
    return run.stepper->observe(run.instance, sample->observables, error);
}

// `run` has taken the step. A judge whose patch is every site cannot derive all of a state that it stepped to, so it is
// given the run's.
static bool follow_run(const Job *job, const RunRecord *record, Run run, Run judge, Arena *arena, Error *error) {
    const Patch *patch = patch_for_reference(record);
    if (!patch || !job->entry->reference->limits(job->problem).patch_holds_all_sites)
        return step_from(judge, state_for_reference(record), error);
    State state;
    return capture_state(run, job->problem, record->last_state.step + 1, patch, arena, &state, error) &&
           judge.stepper->set_state(judge.instance, &state, error);
}

static bool sample_reference(const Job *job, const RunRecord *record, Run run, int threads, const Sample *near,
                             Arena *arena, Sample *sample, Error *error) {
    const Reference *reference = job->entry->reference;
    const Patch *patch = patch_for_reference(record);
    const Run judge = {&reference->stepper, reference->create_on(job->problem, patch, true, threads, error)};
    double *tolerances = ARENA_NEW(arena, double, job->problem->observable_count);
    bool ok = judge.instance && sample_create(job->problem, arena, sample, error) &&
              follow_run(job, record, run, judge, arena, error) &&
              (job->problem->observable_count == 0 ||
               reference->expect_observables(judge.instance, sample->observables, tolerances, error));
    for (int k = 0; ok && k < job->problem->array_count; k++) {
        if (!near->arrays[k]) continue;
        const int64_t count = elements_in_patch(&job->problem->arrays[k], patch);
        sample->arrays[k] = ARENA_NEW(arena, double, count);
        double *unused_tolerances = ARENA_NEW(arena, double, count);
        ok = arena_ok(arena, error) &&
             reference->expect(judge.instance, k, near->arrays[k], sample->arrays[k], unused_tolerances, error);
    }
    reference->stepper.destroy(judge.instance);
    return ok;
}

// Raises `worst` to the deviation of `sample` from `base`.
static void widen(const Problem *problem, const Patch *patch, const Sample *sample, const Sample *base,
                  Deviation *worst) {
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        double difference = 0, size = 0;
        for (int64_t i = 0; sample->arrays[k] && base->arrays[k] && i < elements_in_patch(array, patch); i++) {
            if ((patch && array->per_site && !patch->is_core[i / array->per_site]) ||
                (array->may_lack_values && !isfinite(base->arrays[k][i])))
                continue;
            difference += pow(sample->arrays[k][i] - base->arrays[k][i], 2);
            size += pow(base->arrays[k][i], 2);
        }
        if (size > 0) worst->arrays = fmax(worst->arrays, sqrt(difference / size));
    }
    for (int k = 0; k < problem->observable_count; k++) {
        if (!problem->observables[k].is_in_frames || base->observables[k] == 0) continue;
        worst->totals =
            fmax(worst->totals, fabs(sample->observables[k] - base->observables[k]) / fabs(base->observables[k]));
    }
}

static bool measure_deviations(const Job *job, const RunRecord *record, Run run, int threads, VariantResult *result,
                               Error *error) {
    const Patch *patch = patch_for_reference(record);
    Arena arena = {0};
    Sample first = {0}, truth = {0};
    bool ok = sample_run(job->problem, record, run, &arena, &first, error) &&
              sample_reference(job, record, run, threads, &first, &arena, &truth, error);
    if (ok) widen(job->problem, patch, &first, &truth, &result->error);
    if (patch || job->problem->observable_count == 0) result->error.totals = NAN;
    if (job->problem->observable_count == 0) result->spread.totals = NAN;
    for (int repeat = 1; ok && repeat < VARIANT_RUNS; repeat++) {
        Arena scratch = {0};
        Sample later = {0};
        ok = sample_run(job->problem, record, run, &scratch, &later, error);
        if (ok) widen(job->problem, patch, &later, &first, &result->spread);
        arena_free(&scratch);
    }
    arena_free(&arena);
    return ok;
}

VariantResult compare_variant(const Job *job, const RunRecord *record, int variant, int threads) {
    const InstanceOptions options = {BACKEND_GPU, threads, variant};
    const Sampling sampling = {
        .is_headline = true, .box_seconds = setting_real(job->deck, "speedup.seconds"), .most_seconds = INFINITY};
    VariantResult result = {&job->entry->solver->variants[variant],
                            .rate = measure_rate(job, record, options, sampling)};
    if (!result.rate.is_measured) return result;
    const Stepper *stepper = job->entry->solver->tuned;
    const Run run = {stepper, stepper->create(job->problem, options, &result.rate.why_not)};
    result.rate.is_measured =
        run.instance && measure_deviations(job, record, run, threads, &result, &result.rate.why_not);
    stepper->destroy(run.instance);
    return result;
}
