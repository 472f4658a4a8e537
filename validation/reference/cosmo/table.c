// The COSMO reference behind the Reference table.
#include "validation/reference/cosmo/equations.h"

#include <stdlib.h>

// A worst-case error bound grows by up to 1 + 64 c in a step of diffusion, so windows are short.
enum { WINDOW_STEPS = 2 };

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const double inputs = fixed_values_in_cell((const GridProblem *)problem);
    return (MemoryNeed){.host = (double)problem->site_count *
                                (sizeof(Cell) + 3 * sizeof(BoundedValue) + inputs * sizeof(double))};
}

static ReferenceLimits limits(const Problem *problem) {
    (void)problem;
    return (ReferenceLimits){WINDOW_STEPS, WINDOW_STEPS, WINDOW_STEPS, .seconds_per_site_step = 2e-7};
}

// Diffusion reaches two cells a step within a level; advection needs whole columns and nothing else.
static bool choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                         Error *error) {
    const CosmoProblem *cosmo = (const CosmoProblem *)problem;
    const bool is_diffusion = cosmo->constants.operation == COSMO_DIFFUSION;
    const int64_t reach = is_diffusion ? 2 * WINDOW_STEPS : 0;
    const PatchShape shape = {{40, is_diffusion ? 20 : 1, is_diffusion ? 2 : cosmo->grid.nz}, {reach, reach, 0}, 32};
    return choose_grid_patch(&cosmo->grid, shape, run, request, arena, patch, error);
}

static void destroy(void *state) {
    if (state) arena_free(&((CosmoState *)state)->arena);
    free(state);
}

static CellList cells_of(const CosmoState *state) {
    return (CellList){
        .grid = &state->cosmo->grid, .cells = state->cells, .count = state->count, .threads = state->threads};
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    (void)is_judge; // the arithmetic always carries its error bounds
    CosmoState *state = new_zeroed(sizeof *state, error);
    if (!state) return NULL;
    *state = (CosmoState){.cosmo = (const CosmoProblem *)problem,
                          .is_patch = patch,
                          .threads = threads,
                          .count = patch ? patch->count : problem->site_count};
    const GridProblem *grid = &state->cosmo->grid;
    state->cells = list_cells(grid, patch, threads, &state->arena);
    state->field = ARENA_NEW(&state->arena, BoundedValue, state->count);
    for (int k = 0; k < 2; k++) state->scratch[k] = ARENA_NEW(&state->arena, BoundedValue, state->count);
    double *start = (double *)state->scratch[0];
    if (!arena_ok(&state->arena, error) || !gather_start(cells_of(state), grid->sources[0].field[0], start, error)) {
        destroy(state);
        return NULL;
    }
#pragma omp parallel for num_threads(threads) if (state->count > 2048)
    for (int64_t k = 0; k < state->count; k++) state->field[k].value = start[k];
    return state;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static bool set_state(void *opaque, const State *stored, Error *error) {
    (void)error;
    CosmoState *state = opaque;
    state->step = stored->step;
    for (int64_t k = 0; k < state->count; k++)
        state->field[k] = (BoundedValue){element_value(state->cosmo->grid.type, stored->arrays[0], k), 0};
    return true;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    CosmoState *state = opaque;
    const GridProblem *grid = &state->cosmo->grid;
    for (; state->step < step_of_goal(goal, grid->clock.dt); state->step++) {
        if (!state->inputs) state->inputs = gather_fixed_fields(cells_of(state), &state->arena, error);
        if (!state->inputs) return false;
        (state->cosmo->constants.operation == COSMO_DIFFUSION ? reference_diffuse : reference_advect)(state);
    }
    *arrival = clock_arrival(&grid->clock, state->step);
    return true;
}

static bool expect_observables(void *opaque, double expected[], double tolerance[], Error *error) {
    (void)error;
    const CosmoState *state = opaque;
    const GridProblem *grid = &state->cosmo->grid;
    const double summation = grid_summation_error(grid);
    long double sum = 0;
    double least = INFINITY, most = -INFINITY, sum_bound = 0, largest_bound = 0;
    for (const BoundedValue *cell = state->field; cell < state->field + state->count; cell++) {
        sum += cell->value;
        sum_bound += cell->bound + summation * fabs(cell->value);
        least = cell->value < least ? cell->value : least;
        most = cell->value > most ? cell->value : most;
        largest_bound = cell->bound > largest_bound ? cell->bound : largest_bound;
    }
    expected[COSMO_MEAN] = (double)(sum / (long double)state->count);
    expected[COSMO_MINIMUM] = least;
    expected[COSMO_MAXIMUM] = most;
    tolerance[COSMO_MEAN] = state->is_patch ? INFINITY : sum_bound / (double)state->count;
    tolerance[COSMO_MINIMUM] = tolerance[COSMO_MAXIMUM] = state->is_patch ? INFINITY : largest_bound;
    return true;
}

static bool observe(void *state, double values[], Error *error) {
    double tolerance[COSMO_MAXIMUM + 1];
    return expect_observables(state, values, tolerance, error);
}

// As a back end, the reference always has a problem in double precision.
static bool read_array(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)array, (void)error;
    const CosmoState *state = opaque;
    const int64_t level = state->cosmo->grid.nx * state->cosmo->grid.ny;
    for (int64_t k = 0; k < row_count * level; k++) ((double *)values)[k] = state->field[first_row * level + k].value;
    return true;
}

static Profile profile(void *state) {
    return (Profile){.computes_in_double = true, .bytes_held = (double)((CosmoState *)state)->arena.bytes};
}

static bool expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)array, (void)stored, (void)error;
    const CosmoState *state = opaque;
    for (int64_t k = 0; k < state->count; k++)
        expected[k] = state->field[k].value, tolerance[k] = state->field[k].bound;
    return true;
}

const Reference cosmo_reference = {{memory_needed, create, set_state, advance, observe, read_array, profile, destroy},
                                   limits,
                                   choose_patch,
                                   create_on,
                                   expect,
                                   expect_observables};
