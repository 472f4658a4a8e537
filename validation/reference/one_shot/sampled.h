// The reference of an ArrayProblem, around one function that works out results in plain double precision. A large job
// is judged on a sample of its elements.
#pragma once

#include "solvers/one_shot/array_problem.h"
#include "validation/reference/reference.h"
#include <float.h>

typedef struct {
    double value, tolerance;
} Expected;

// A solver gives one of the first two functions.
typedef struct {
    // Element `index` of the only result array. Several threads call it at once.
    Expected (*element)(const ArrayProblem *arrays, int64_t index);
    // For elements that share their work. `expected` is to hold each result array in turn, or only the patch's elements
    // if that is not NULL.
    bool (*elements)(const ArrayProblem *arrays, const Patch *patch, int threads, Expected *expected, Error *error);
    // Optional, for later arrays that sum up all of the first, which a sample cannot give. They are judged against what
    // this makes of the job's own first array.
    void (*summarise)(const ArrayProblem *arrays, const double *first, Expected *later);
} Formula;

// A Reference, given its `limits` and, if it can be sampled, `.choose_patch = sample_elements`.
#define SAMPLED_REFERENCE(name, formula, ...)                                                                          \
    static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {     \
        (void)is_judge;                                                                                                \
        return sampled_create(problem, formula, patch, threads, error);                                                \
    }                                                                                                                  \
    static void *create(const Problem *problem, InstanceOptions options, Error *error) {                               \
        return sampled_create(problem, formula, NULL, options.threads, error);                                         \
    }                                                                                                                  \
    const Reference name = {.stepper = ONE_SHOT_STEPPER(.memory_needed = sampled_memory, .create = create,             \
                                                        .read = sampled_read, .profile = sampled_profile,              \
                                                        .destroy = sampled_destroy),                                   \
                            .create_on = create_on,                                                                    \
                            .expect = sampled_expect,                                                                  \
                            __VA_ARGS__}

// Given the reference's time for one site on one core.
ReferenceLimits sampled_limits(double seconds_per_site);

// The result's corners, its last stretch along each axis, where tiles are partly filled, and runs at seeded places.
bool sample_elements(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch, Error *error);

static inline double input_value(const ArrayTask *task, int input, int64_t index) {
    const void *values = task->inputs[input].values;
    return task->is_double ? ((const double *)values)[index] : ((const float *)values)[index];
}

// The largest relative error of one rounding.
static inline double unit_roundoff(const ArrayTask *task) { return (task->is_double ? DBL_EPSILON : FLT_EPSILON) / 2; }

void *sampled_create(const Problem *problem, Formula formula, const Patch *patch, int threads, Error *error);
MemoryNeed sampled_memory(const Problem *problem, Backend backend);
bool sampled_read(void *instance, int array, int64_t first_row, int64_t row_count, void *values, Error *error);
bool sampled_expect(void *judge, int array, const double *stored, double *expected, double *tolerance, Error *error);
Profile sampled_profile(void *instance);
void sampled_destroy(void *instance);
