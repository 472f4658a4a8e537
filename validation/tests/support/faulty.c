// Linked with the program's own main, this makes a Deckhand whose back ends go wrong on demand. The environment says
// how:
//   FAULT_ARRAY           the state array that is scaled by 0.999
//   FAULT_FROM, FAULT_TO  after every stride that ends between these steps
//   FAULT_ON_LOAD         or whenever a state is loaded
//   STEP_SECONDS          slows the steps, so that a tiny run lasts long enough to be judged as it goes
//   STUCK_RANK, FAILING_RANK  this rank, which is not 0, takes no steps after its twentieth
//   JUDGE_IN_BACKGROUND   judges a run on the CPU as one on a GPU is judged
#include "app/job/interrupt.h"
#include "app/registry.h"
#include "kernels/runtime/comm.h"
#include "validation/compare/live.h"
#include "validation/compare/sites.h"
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming): the linker's
typedef const Stepper *FindStepper(const Registered *entry, Backend backend);
typedef bool OpenLive(LiveValidation *live, Subject subject, hid_t file, bool is_background, Findings *findings,
                      Arena *arena, Error *error);
FindStepper __real_stepper_for, __wrap_stepper_for;
OpenLive __real_live_validation_open, __wrap_live_validation_open;
int __wrap_setpriority(__priority_which_t which, id_t who, int priority);

// It runs one job.
static const Stepper *sound;
static const Problem *problem;
static int64_t reached;
static int rank;

static double number_in(const char *name) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

static bool spoil(void *instance, Error *error) {
    const char *name = getenv("FAULT_ARRAY");
    int index = 0;
    while (index < problem->array_count && (!name || strcmp(problem->arrays[index].name, name) != 0)) index++;
    if (index == problem->array_count) return FAIL(error, "FAULT_ARRAY names no array");
    const ArrayInfo *array = &problem->arrays[index];
    Arena arena = {0};
    State state;
    bool ok = capture_state((Run){sound, instance}, problem, reached, NULL, &arena, &state, error);
    for (int64_t k = 0; ok && k < array_elements(array); k++) {
        if (array->type == ELEMENT_FLOAT32) ((float *)state.arrays[index])[k] *= 0.999F;
        if (array->type == ELEMENT_FLOAT64) ((double *)state.arrays[index])[k] *= 0.999;
    }
    ok = ok && sound->set_state(instance, &state, error);
    arena_free(&arena);
    return ok;
}

static void *create(const Problem *given, InstanceOptions options, Error *error) {
    problem = given;
    reached = 0;
    rank = comm_rank(options.comm);
    return sound->create(given, options, error);
}

static bool set_state(void *instance, const State *state, Error *error) {
    reached = state->step;
    return sound->set_state(instance, state, error) && (!getenv("FAULT_ON_LOAD") || spoil(instance, error));
}

static bool advance(void *instance, Moment goal, Arrival *arrival, Error *error) {
    const bool is_doomed = rank > 0 && reached >= 20;
    if (is_doomed && rank == number_in("FAILING_RANK")) return FAIL(error, "it was told to fail");
    while (is_doomed && rank == number_in("STUCK_RANK")) sleep_seconds(1);
    if (!sound->advance(instance, goal, arrival, error)) return false;
    const int64_t steps = arrival->moment.step - reached;
    reached = arrival->moment.step;
    sleep_seconds((double)steps * number_in("STEP_SECONDS"));
    return steps == 0 || (double)reached < number_in("FAULT_FROM") || (double)reached > number_in("FAULT_TO") ||
           spoil(instance, error);
}

const Stepper *__wrap_stepper_for(const Registered *entry, Backend backend) {
    static Stepper faulty;
    sound = __real_stepper_for(entry, backend);
    faulty = *sound;
    faulty.create = create;
    faulty.set_state = set_state;
    faulty.advance = advance;
    return &faulty;
}

bool __wrap_live_validation_open(LiveValidation *live, Subject subject, hid_t file, bool is_background,
                                 Findings *findings, Arena *arena, Error *error) {
    return __real_live_validation_open(live, subject, file, is_background || getenv("JUDGE_IN_BACKGROUND"), findings,
                                       arena, error);
}

// At its own priority the judge would starve among the other tests.
int __wrap_setpriority(__priority_which_t which, id_t who, int priority) {
    (void)which, (void)who, (void)priority;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
