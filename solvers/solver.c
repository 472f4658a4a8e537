#include "solvers/solver.h"

#include "solvers/correlation.h"
#include "solvers/io/text/text.h"
#include <math.h>
#include <string.h>
#include <strings.h>

#define DEFINE_ADD(Type, name)                                                                                         \
    int problem_add_##name(Problem *problem, Type name, Arena *arena) {                                                \
        void *list = arena_extend(arena, problem->name##s, problem->name##_count, sizeof(Type));                       \
        if (!list || arena->failed_bytes != 0) return -1;                                                              \
        problem->name##s = list;                                                                                       \
        problem->name##s[problem->name##_count] = name;                                                                \
        return problem->name##_count++;                                                                                \
    }
DEFINE_ADD(ArrayInfo, array)
DEFINE_ADD(Observable, observable)
DEFINE_ADD(Invariant, invariant)
DEFINE_ADD(Parameter, parameter)
DEFINE_ADD(Guard, guard)
DEFINE_ADD(Correlation, correlation)

bool state_create(const Problem *problem, int64_t step, Arena *arena, State *state, Error *error) {
    *state = (State){.step = step,
                     .arrays = ARENA_NEW(arena, void *, problem->array_count),
                     .observables = ARENA_NEW(arena, double, problem->observable_count)};
    return arena_ok(arena, error);
}

Label rate_unit(const Problem *problem) {
    Label label = {""};
    text_append(label.text, sizeof label.text,
                problem->is_one_shot && problem->step_count == 1 ? "%ss/s" : "%s-steps/s", problem->site_name);
    return label;
}

const StageInfo *stage_at(const Problem *problem, int64_t step) {
    int stage = 0;
    while (stage + 1 < problem->stage_count && step > problem->stages[stage].last_step) stage++;
    return problem->stage_count > 0 ? &problem->stages[stage] : NULL;
}

Label stage_label(const Problem *problem, const StageInfo *stage) {
    Label label = {""};
    if (stage->name) text_append(label.text, sizeof label.text, "%s", stage->name);
    if (!stage->name) text_append(label.text, sizeof label.text, "stage %d", (int)(stage - problem->stages) + 1);
    return label;
}

int64_t step_of_goal(Moment goal, double dt) {
    const double steps = ceil(goal.time / dt * (1 - 1e-12)); // rounding must not add a step
    return steps < (double)goal.step ? (int64_t)steps : goal.step;
}

Arrival arrival_at(const Problem *problem, int64_t step, double dt) {
    return (Arrival){.moment = {step, (double)step * dt},
                     .stop = step >= problem->step_count ? STOPPED_AT_JOB_END : STOPPED_AT_GOAL};
}

// NOLINTNEXTLINE(readability-non-const-parameter): the table fixes its type
bool observe_nothing(void *instance, double values[], Error *error) {
    (void)instance, (void)values, (void)error;
    return true;
}

int lone_result(const Problem *problem) {
    for (int k = 0; k < problem->array_count; k++) {
        if (is_main_result(&problem->arrays[k]) && array_elements(&problem->arrays[k]) == 1) return k;
    }
    return -1;
}

int find_variant(const Solver *solver, const char *name) {
    for (int k = 0; name && k < solver->variant_count; k++) {
        if (strcasecmp(name, solver->variants[k].name) == 0) return k;
    }
    return -1;
}

const Export *find_export(const Solver *solver, const char *name) {
    for (int k = 0; k < solver->export_count; k++) {
        if (strcasecmp(name, solver->exports[k].name) == 0) return &solver->exports[k];
    }
    return NULL;
}

int last_copy_of(const Problem *problem, int array) {
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *copy = &problem->arrays[k];
        if ((copy->roles & ROLE_LAST) && strcmp(copy->name + strlen("last/"), problem->arrays[array].name) == 0)
            return k;
    }
    return -1;
}

double nanoseconds_per_day(const Problem *problem, int64_t step, double rate) {
    const char *unit = problem->time_unit ? problem->time_unit : "";
    const double nanoseconds = strcmp(unit, "fs") == 0 ? 1e-6 : strcmp(unit, "ps") == 0 ? 1e-3 : NAN;
    const StageInfo *stage = stage_at(problem, step);
    if (stage && stage->target.cure) return NAN;
    const bool is_last = !stage || stage == &problem->stages[problem->stage_count - 1];
    const double dt = is_last
                          ? problem->dt
                          : (stage[1].first_time - stage->first_time) / (double)(stage->last_step - stage->first_step);
    return rate / (double)problem->site_count * dt * nanoseconds * 86400;
}
