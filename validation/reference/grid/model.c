#include "validation/reference/grid/twins.h"

#include "solvers/grid/starts.h"
#include "validation/reference/grid/gather.h"
#include <stdlib.h>

static bool is_state(const GridProblem *grid, int array) { return grid->problem.arrays[array].roles & ROLE_STATE; }

ReferenceLimits model_limits(const GridModel *model, const Problem *problem) {
    const GridProblem *grid = (const GridProblem *)problem;
    ReferenceLimits limits = model->limits(grid);
    Arena arena = {0};
    limits.small_patch_sites = small_patch_cells(model->patch_shape(grid, &arena));
    arena_free(&arena);
    return limits;
}

MemoryNeed model_memory(const GridModel *model, const Problem *problem) {
    double lists = model->scratch_count;
    const GridProblem *grid = (const GridProblem *)problem;
    for (int array = 0; array < problem->array_count; array++) lists += is_state(grid, array);
    if (!model->prepare) lists += fixed_values_in_cell(grid);
    return (MemoryNeed){.host = (double)problem->site_count * (sizeof(Cell) + lists * sizeof(double))};
}

void model_destroy(void *state) {
    if (state) arena_free(&((GridState *)state)->arena);
    free(state);
}

// Whether the array has an element for this cell. In a patch, it has a place for one in any case.
static bool holds_cell(const GridState *state, const ArrayInfo *array, int64_t k) {
    int place = 0;
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
        if (!state->grid->axes[axis].name) continue;
        const int64_t past_start = state->cells[k].at[axis] - array->axes[place].gap_start;
        if (past_start >= 0 && past_start < array->axes[place].gap_length) return false;
        place++;
    }
    return true;
}

static int64_t place_of_cell(const GridState *state, const ArrayInfo *array, int64_t k) {
    return state->patch ? k : element_of_site(array, k);
}

// Updates the scale, the tolerance and any series after the state has changed.
static void note_new_state(GridState *state) {
    const Problem *problem = &state->grid->problem;
    double scale = state->scale;
#pragma omp parallel for num_threads(state->threads) reduction(max : scale) if (state->count > 2048)
    for (int64_t k = 0; k < (state->is_judge && state->model->size_of_cell ? state->count : 0); k++)
        scale = fmax(scale, state->model->size_of_cell(state, k));
    state->scale = scale;
    state->has_totals = false;
    if (state->twins && state->steps_taken == 0) reset_twins(state);
    if (state->model->diagnose) {
        state->model->diagnose(state);
        for (int k = 0; state->twins && k < TWIN_COUNT; k++) state->model->diagnose(&state->twins[k]);
    }
    if (state->model->measure_tolerance) state->tolerance = state->model->measure_tolerance(state);
    for (int array = 0; !state->is_judge && array < problem->array_count; array++) {
        const int64_t width =
            problem->arrays[array].roles & ROLE_SERIES ? array_row_elements(&problem->arrays[array]) : 0;
        for (int64_t k = 0; k < width; k++)
            state->values[array][state->step % problem->series_depth * width + k] =
                state->model->sample(state, k).value;
    }
}

// An array that leaves out some cells has a field of its own shape.
static bool start_array(GridState *state, CellList list, int array, Error *error) {
    const GridProblem *grid = state->grid;
    const ArrayInfo *info = &grid->problem.arrays[array];
    const int field = grid->sources[array].field[0];
    if (array_elements(info) >= grid->problem.site_count) return gather_start(list, field, state->values[array], error);
    for (int64_t k = 0; grid->plan.fields[field].start.source && k < state->count; k++) {
        if (holds_cell(state, info, k) && !grid_read_start(grid, field, element_of_site(info, state->cells[k].site), 1,
                                                           &state->values[array][k], error))
            return false;
    }
    return true;
}

void *model_create(const GridModel *model, const Problem *problem, const Patch *patch, bool is_judge, int threads,
                   Error *error) {
    GridState *state = new_zeroed(sizeof *state, error);
    if (!state) return NULL;
    const GridProblem *grid = (const GridProblem *)problem;
    *state = (GridState){{0}, grid, model, patch, is_judge, threads, patch ? patch->count : problem->site_count};
    state->cells = list_cells(grid, patch, threads, &state->arena);
    state->totals = ARENA_NEW(&state->arena, Bounded, problem->observable_count);
    state->values = ARENA_NEW(&state->arena, double *, problem->array_count);
    state->scratch = ARENA_NEW(&state->arena, double *, model->scratch_count);
    for (int k = 0; state->scratch && k < model->scratch_count; k++)
        state->scratch[k] = ARENA_NEW(&state->arena, double, state->count);
    for (int array = 0; state->values && array < problem->array_count; array++) {
        const ArrayInfo *info = &problem->arrays[array];
        if (info->roles & ROLE_SERIES)
            state->values[array] = ARENA_NEW(&state->arena, double, problem->series_depth *array_row_elements(info));
        if (is_state(grid, array)) state->values[array] = ARENA_NEW(&state->arena, double, state->count);
    }
    const CellList list = {.grid = grid, .cells = state->cells, .count = state->count, .threads = threads};
    bool ok = arena_ok(&state->arena, error);
    if (ok && !model->prepare) state->fixed = gather_fixed_fields(list, &state->arena, error);
    ok = ok && (model->prepare ? model->prepare(state, error) : state->fixed != NULL);
    if (ok && is_judge && model->has_twins) create_twins(state);
    ok = ok && arena_ok(&state->arena, error);
    for (int array = 0; ok && array < problem->array_count; array++)
        ok = !is_state(grid, array) || start_array(state, list, array, error);
    if (!ok) {
        model_destroy(state);
        return NULL;
    }
    note_new_state(state);
    return state;
}

bool model_set_state(void *opaque, const State *stored, Error *error) {
    (void)error;
    GridState *state = opaque;
    for (int array = 0; array < state->grid->problem.array_count; array++) {
        const ArrayInfo *info = &state->grid->problem.arrays[array];
        if (!is_state(state->grid, array)) continue;
        FOR_EACH_CELL(k, state) {
            state->values[array][k] = holds_cell(state, info, k) ? element_value(info->type, stored->arrays[array],
                                                                                 place_of_cell(state, info, k))
                                                                 : 0;
        }
    }
    state->step = stored->step;
    state->steps_taken = state->scale = 0;
    note_new_state(state);
    return true;
}

bool model_advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    (void)error;
    GridState *state = opaque;
    const GridClock *clock = &state->grid->clock;
    while (state->step < step_of_goal(goal, clock->dt)) {
        if (state->twins) step_twins(state, clock_dt(clock, state->step));
        state->model->step(state, clock_dt(clock, state->step));
        state->step++, state->steps_taken++;
        note_new_state(state);
    }
    *arrival = clock_arrival(clock, state->step);
    return true;
}

// A NaN reaches the sums, so that a run on this back end sees that it has blown up.
static Bounded total_over_cells(const GridState *state, int observable) {
    enum { PARTS = 64 }; // whatever the threads, so that the bits repeat
    long double sums[PARTS], sum = 0;
    double least = INFINITY, most = -INFINITY, sum_tolerance = 0, largest_tolerance = 0;
    const double summation = grid_summation_error(state->grid);
#pragma omp parallel for num_threads(state->threads) if (state->count > 2048) reduction(+ : sum_tolerance)             \
    reduction(min : least) reduction(max : most, largest_tolerance)
    for (int part = 0; part < PARTS; part++) {
        long double own = 0;
        for (int64_t k = state->count * part / PARTS; k < state->count * (part + 1) / PARTS; k++) {
            const Bounded term = state->model->term(state, observable, k);
            own += term.value;
            sum_tolerance += term.tolerance + summation * fabs(term.value);
            least = fmin(least, term.value), most = fmax(most, term.value);
            largest_tolerance = fmax(largest_tolerance, term.tolerance);
        }
        sums[part] = own;
    }
    for (int part = 0; part < PARTS; part++) sum += sums[part];
    const double count = (double)state->count;
    const Bounded statistics[] = {[STATISTIC_SUM] = {(double)sum, sum_tolerance},
                                  [STATISTIC_MEAN] = {(double)sum / count, sum_tolerance / count},
                                  [STATISTIC_LEAST] = {least, largest_tolerance},
                                  [STATISTIC_MOST] = {most, largest_tolerance}};
    return statistics[state->grid->totals[observable].statistic];
}

static const Bounded *present_totals(GridState *state) {
    for (int k = 0; !state->has_totals && k < state->grid->problem.observable_count; k++)
        state->totals[k] = state->patch ? (Bounded){0, INFINITY} : total_over_cells(state, k);
    state->has_totals = true;
    return state->totals;
}

bool model_expect_observables(void *opaque, double expected[], double tolerance[], Error *error) {
    (void)error;
    GridState *state = opaque;
    const Bounded *totals = present_totals(state);
    for (int k = 0; k < state->grid->problem.observable_count; k++)
        expected[k] = totals[k].value, tolerance[k] = totals[k].tolerance;
    return true;
}

bool model_observe(void *opaque, double values[], Error *error) {
    (void)error;
    GridState *state = opaque;
    const Bounded *totals = present_totals(state);
    for (int k = 0; k < state->grid->problem.observable_count; k++) values[k] = totals[k].value;
    return true;
}

// As a back end, the reference always has a problem in double precision.
bool model_read(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const GridState *state = opaque;
    const Problem *problem = &state->grid->problem;
    const ArrayInfo *info = &problem->arrays[array];
    const int64_t width = array_row_elements(info), first = first_row * width, count = row_count * width;
    double *out = values;
    if (info->roles & ROLE_SERIES) {
        for (int64_t k = 0; k < count; k++)
            out[k] = state->values[array][(first + k) % (problem->series_depth * width)];
        return true;
    }
    if (!info->per_site) {
        for (int64_t k = 0; k < count; k++) out[k] = state->model->digest(state, array, first + k).value;
        return true;
    }
    FOR_EACH_CELL(k, state) {
        const int64_t place = place_of_cell(state, info, k) - first;
        if (place >= 0 && place < count && holds_cell(state, info, k))
            out[place] = state->model->element(state, array, k).value;
    }
    return true;
}

Profile model_profile(void *state) {
    return (Profile){.computes_in_double = true, .bytes_held = (double)((GridState *)state)->arena.bytes};
}

bool model_expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)stored, (void)error;
    const GridState *state = opaque;
    const ArrayInfo *info = &state->grid->problem.arrays[array];
    if (info->roles & ROLE_SERIES) {
        for (int64_t k = 0; k < array_row_elements(info); k++) {
            const Bounded sample = state->model->sample(state, k);
            expected[k] = sample.value, tolerance[k] = sample.tolerance;
        }
        return true;
    }
    if (!info->per_site) {
#pragma omp parallel for num_threads(state->threads) if (state->count > 2048)
        for (int64_t k = 0; k < array_elements(info); k++) {
            const Bounded element = state->model->digest(state, array, k);
            expected[k] = element.value, tolerance[k] = element.tolerance;
        }
        return true;
    }
    FOR_EACH_CELL(k, state) {
        const bool is_held = holds_cell(state, info, k);
        if (!is_held && !state->patch) continue;
        const Bounded element = is_held ? state->model->element(state, array, k) : (Bounded){0, INFINITY};
        const int64_t place = place_of_cell(state, info, k);
        expected[place] = element.value, tolerance[place] = element.tolerance;
    }
    return true;
}
