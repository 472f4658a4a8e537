#include "app/job/blow_up.h"

#include "app/job/interrupt.h"
#include "kernels/runtime/host.h"
#include "solvers/io/text/text.h"
#include "validation/compare/sites.h"
#include <inttypes.h>
#include <string.h>

#define SHORTEST_SNAPSHOT_INTERVAL 10.0 // seconds
#define ASSUMED_COPY_RATE 5e8           // elements a second, until a copy has been timed

bool keep_snapshot(Snapshot *snapshot, Run run, const Problem *problem, int64_t step, double step_seconds,
                   Error *error) {
    for (int k = 0; snapshot->taken_at == 0 && k < problem->array_count; k++) {
        if (k == 0) snapshot->cost = 0;
        if (problem->arrays[k].roles & ROLE_STATE)
            snapshot->cost += (double)array_elements(&problem->arrays[k]) / ASSUMED_COPY_RATE;
    }
    if (step_seconds - snapshot->taken_at < fmax(SHORTEST_SNAPSHOT_INTERVAL, 100 * snapshot->cost)) return true;
    snapshot->is_stale = snapshot->is_fixed;
    if (snapshot->is_fixed) return true;
    const double start = clock_seconds();
    arena_free(&snapshot->arena);
    const bool ok = capture_state(run, problem, step, NULL, &snapshot->arena, &snapshot->state, error);
    snapshot->taken_at = step_seconds;
    snapshot->cost = clock_seconds() - start;
    return ok;
}

static int first_not_finite(const Problem *problem, const double observables[]) {
    for (int k = 0; k < problem->observable_count; k++) {
        if (!isfinite(observables[k])) return k;
    }
    return -1;
}

static const Guard *first_broken_guard(const Problem *problem, int64_t step, const double observables[]) {
    for (const Guard *guard = problem->guards; guard < problem->guards + problem->guard_count; guard++) {
        const double value = observables[guard->observable];
        if (!guard->is_on_mean && guard_covers(guard, step) && (value < guard->least || value > guard->most))
            return guard;
    }
    return NULL;
}

bool is_sound(const Problem *problem, int64_t step, const double observables[]) {
    return first_not_finite(problem, observables) < 0 && !first_broken_guard(problem, step, observables);
}

typedef struct {
    int array; // -1 if there is none
    int64_t element;
    double size;
} Culprit;

// Raises `worst` to the array's first element that is not finite, or else to its largest: in magnitude if `sign` is 0,
// and otherwise times that sign.
static void search_array(Run run, const Problem *problem, int index, double sign, Culprit *worst) {
    const ArrayInfo *array = &problem->arrays[index];
    const int64_t rows = array->axes[0].length, slab_rows = rows_per_slab(array),
                  row_elements = array_row_elements(array);
    Arena arena = {0};
    Error ignored;
    void *slab = arena_alloc(&arena, slab_rows * row_elements, element_size(array->type));
    for (int64_t row = 0; slab && row < rows && worst->size < INFINITY; row += slab_rows) {
        const int64_t count = min_int64(slab_rows, rows - row);
        if (!run.stepper->read(run.instance, index, row, count, slab, &ignored)) break;
        for (int64_t k = 0; k < count * row_elements; k++) {
            const double value = element_value(array->type, slab, k), size = !isfinite(value) ? INFINITY
                                                                             : sign == 0      ? fabs(value)
                                                                                              : sign * value;
            if (size > worst->size) *worst = (Culprit){index, row * row_elements + k, size};
        }
    }
    arena_free(&arena);
}

bool is_on_unitless_grid(const ArrayInfo *array) {
    for (const Axis *axis = array->axes; axis < array->axes + array->rank; axis++) {
        if (!axis->direction || !axis->unit || strcmp(axis->unit, "1") != 0) return false;
    }
    return array->rank > 0;
}

// Where the axes have no unit, an index would be taken for a coordinate, so both are given.
static void name_place(const ArrayInfo *array, int64_t element, char *text, size_t size) {
    name_element(array, element, text, size);
    if (!is_on_unitless_grid(array)) return;
    int64_t stride = array_elements(array);
    for (const Axis *axis = array->axes; axis < array->axes + array->rank; axis++) {
        stride /= axis->length;
        text_append(text, size, "%s%s = %.6g%s", axis == array->axes ? " (cell indices; " : ", ", axis->name,
                    axis->start + (double)(element / stride % axis->length) * axis->spacing,
                    axis == array->axes + array->rank - 1 ? ")" : "");
    }
}

// Leaves the message alone if the run can no longer be read.
static void name_culprit(Run run, const Problem *problem, Error *error) {
    Culprit worst = {-1, 0, 0};
    for (int k = 0; k < problem->array_count; k++) {
        const unsigned roles = problem->arrays[k].roles;
        if ((roles & (ROLE_STATE | ROLE_OUTPUT | ROLE_EXTRA)) && !(roles & ROLE_ANALYSIS))
            search_array(run, problem, k, 0, &worst);
    }
    if (worst.array < 0) return;
    char element[200];
    name_place(&problem->arrays[worst.array], worst.element, element, sizeof element);
    error_set(error, "%s is %s at %s", problem->arrays[worst.array].name,
              worst.size == INFINITY ? "not finite" : "out of all bounds", element);
}

static void describe_broken_guard(Run run, const Problem *problem, const Guard *guard, double value, Error *error) {
    Culprit worst = {-1, 0, -INFINITY};
    for (int k = 0; guard->array && k < problem->array_count; k++) {
        if (strcmp(problem->arrays[k].name, guard->array) == 0)
            search_array(run, problem, k, value < guard->least ? -1 : 1, &worst);
    }
    char element[200] = "";
    if (worst.array >= 0) name_place(&problem->arrays[worst.array], worst.element, element, sizeof element);
    error_set(error, "%s is %.6g%s%s; %s", problem->observables[guard->observable].name, value,
              element[0] ? " at " : "", element, guard->meaning);
}

// Returns the verb for what happened.
static const char *describe(Run run, const Problem *problem, int64_t step, const double values[], Error *error) {
    const int bad = first_not_finite(problem, values);
    if (bad < 0) {
        const Guard *guard = first_broken_guard(problem, step, values);
        if (guard) describe_broken_guard(run, problem, guard, values[guard->observable], error);
        return "broke down";
    }
    error_set(error, "%s is %g", problem->observables[bad].name, values[bad]);
    name_culprit(run, problem, error);
    return "blew up";
}

// Returns the first step that is not sound, with its observables, or -1 if the replay does not meet one.
static int64_t replay(Run run, const Problem *problem, const Snapshot *snapshot, int64_t good_step, int64_t bad_step,
                      double values[]) {
    Error ignored;
    if (snapshot->state.step > 0 && !run.stepper->set_state(run.instance, &snapshot->state, &ignored)) return -1;
    for (int64_t step = good_step + 1; step <= bad_step && !is_interrupted(); step++) {
        Arrival arrival;
        if (!run.stepper->advance(run.instance, (Moment){step, INFINITY}, &arrival, &ignored) ||
            !run.stepper->observe(run.instance, values, &ignored)) {
            break;
        }
        if (!is_sound(problem, step, values)) return step;
    }
    return -1;
}

void explain_blow_up(Run *run, const Problem *problem, InstanceOptions options, const Snapshot *snapshot,
                     int64_t good_step, int64_t bad_step, const double observables[], Error *error) {
    const char *verb = describe(*run, problem, bad_step, observables, error);
    int64_t first_bad = bad_step > good_step + 1 ? -1 : bad_step;
    if (first_bad < 0 && !snapshot->is_stale) {
        Error ignored;
        Arena arena = {0};
        double *values = ARENA_NEW(&arena, double, problem->observable_count);
        run->stepper->destroy(run->instance); // there may be no room for two
        run->instance = run->stepper->create(problem, options, &ignored);
        first_bad = run->instance && values ? replay(*run, problem, snapshot, good_step, bad_step, values) : -1;
        if (first_bad >= 0) verb = describe(*run, problem, first_bad, values, error);
        arena_free(&arena);
    }
    (void)FAIL_WITHIN(error, "the run %s %s step %" PRId64, verb, first_bad >= 0 ? "at" : "by",
                      first_bad >= 0 ? first_bad : bad_step);
}
