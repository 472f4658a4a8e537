#include "validation/reference/stencil/interpreter.h"

static int rate_count(Integrator integrator) { return integrator == INTEGRATOR_NONE ? 0 : stage_count(integrator); }

static int variable_count(const Equations *equations) {
    return (int)max_int64(equations->step.count, equations->series.count);
}

int interpreter_arrays(const Equations *equations) {
    const int stages = rate_count(equations->integrator);
    return variable_count(equations) + (stages + (stages > 0)) * equations->field_count;
}

static double **new_arrays(Arena *arena, int count, int64_t length) {
    double **arrays = ARENA_NEW(arena, double *, count);
    for (int k = 0; arrays && k < count; k++) arrays[k] = ARENA_NEW(arena, double, length);
    return arrays;
}

// A cell, with those beyond the sides that it touches, as keys of a patch of the padded grid. Returns their number.
static int64_t list_keys(const Cell *cell, const GridProblem *padded, const int64_t pad[AXIS_COUNT], int64_t *keys) {
    int64_t first[AXIS_COUNT], last[AXIS_COUNT], count = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const int64_t own = cell->at[axis] + pad[axis], end = padded->axes[axis].length;
        first[axis] = cell->at[axis] == 0 ? 0 : own;
        last[axis] = own == end - pad[axis] - 1 ? end - 1 : own;
    }
    for (int64_t z = first[AXIS_Z]; z <= last[AXIS_Z]; z++) {
        for (int64_t y = first[AXIS_Y]; y <= last[AXIS_Y]; y++) {
            for (int64_t x = first[AXIS_X]; x <= last[AXIS_X]; x++, count++) {
                if (keys) keys[count] = 2 * ((z * padded->ny + y) * padded->nx + x);
            }
        }
    }
    return count;
}

static void extend_cells(Interpreter *interpreter, const GridState *state) {
    const Equations *equations = &interpreter->stencil->equations;
    Arena *arena = &interpreter->arena;
    GridProblem padded = *state->grid;
    int64_t pad[AXIS_COUNT] = {0};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (!equations->is_periodic[axis])
            pad[axis] =
                max_int64(program_reach(&equations->step, axis, false), program_reach(&equations->series, axis, false));
        padded.axes[axis].length += 2 * pad[axis];
    }
    padded.nx = padded.axes[AXIS_X].length, padded.ny = padded.axes[AXIS_Y].length,
    padded.nz = padded.axes[AXIS_Z].length;
    padded.problem.site_count = padded.nx * padded.ny * padded.nz;
    Patch own = {0};
    if (state->patch) {
        int64_t count = 0;
        for (int64_t k = 0; k < state->count; k++) count += list_keys(&state->cells[k], &padded, pad, NULL);
        int64_t *keys = ARENA_NEW(arena, int64_t, count), *next = keys;
        for (int64_t k = 0; keys && k < state->count; k++) next += list_keys(&state->cells[k], &padded, pad, next);
        if (!keys || !patch_from_keys(keys, count, arena, &own, &(Error){""})) return;
    }
    const Patch *patch = state->patch ? &own : NULL;
    interpreter->count = patch ? patch->count : padded.problem.site_count;
    interpreter->cells = list_cells(&padded, patch, state->threads, arena);
    interpreter->places = ARENA_NEW(arena, int64_t, state->count);
    if (!interpreter->places) return;
    for (int64_t k = 0; k < interpreter->count; k++) {
        for (int axis = 0; axis < AXIS_COUNT; axis++) interpreter->cells[k].at[axis] -= (int32_t)pad[axis];
    }
    FOR_EACH_CELL(k, state) {
        const int32_t *at = state->cells[k].at;
        interpreter->places[k] =
            find_site(patch, ((at[2] + pad[2]) * padded.ny + at[1] + pad[1]) * padded.nx + at[0] + pad[0]);
    }
}

void begin_interpreter(Interpreter *interpreter, const GridState *state) {
    interpreter->stencil = (const StencilProblem *)state->grid;
    const Equations *equations = &interpreter->stencil->equations;
    Arena *arena = &interpreter->arena;
    extend_cells(interpreter, state);
    interpreter->variables = new_arrays(arena, variable_count(equations), interpreter->count);
    for (int k = 0; k < rate_count(equations->integrator); k++)
        interpreter->rates[k] = new_arrays(arena, equations->field_count, state->count);
    if (equations->integrator != INTEGRATOR_NONE)
        interpreter->starts = new_arrays(arena, equations->field_count, state->count);
    for (int k = 0; !state->patch && k < (state->twins ? 1 + TWIN_COUNT : 1); k++)
        interpreter->quantities[k] = new_arrays(arena, equations->quantity_count, state->count);
}

// `use` keeps the jitter of one array's formulas apart from another's.
static Point point_at(const GridState *state, int64_t cell, double time, int use) {
    const Interpreter *interpreter = (const Interpreter *)state->model;
    const int32_t *at = interpreter->cells[cell].at;
    return (Point){.state = state,
                   .interpreter = interpreter,
                   .cell = cell,
                   .index = {at[0], at[1], at[2]},
                   .time = time,
                   .use = -1 - 701 * use};
}

// Along x first, so that a corner's mirror image is ready when y or z needs it.
static void fill_beyond_sides(const GridState *state, int field, double *values, double time, int use) {
    const Interpreter *interpreter = (const Interpreter *)state->model;
    const Equations *equations = &interpreter->stencil->equations;
    for (int axis = 0; axis < equations->dimensions; axis++) {
        const Axis *line = &state->grid->axes[axis];
        for (int64_t k = 0; !equations->is_periodic[axis] && k < interpreter->count; k++) {
            const int32_t at = interpreter->cells[k].at[axis];
            if (at >= 0 && at < line->length) continue;
            const Side side = equations->fields[field].sides[axis][at >= 0];
            const double place_of_side = at < 0 ? -0.5 : (double)line->length - 0.5, beyond = at - place_of_side;
            const double image = values[cell_along(interpreter->cells, k, axis, (int64_t)(-2 * beyond))];
            Point point = point_at(state, k, time, use + axis);
            if (side.kind != SIDE_OUTSIDE) point.index[axis] = place_of_side;
            const double f = evaluate_at(&point, side.formula);
            values[k] = side.kind == SIDE_OUTSIDE ? f
                        : side.kind == SIDE_VALUE ? rounded(&point, 2 * f - image)
                        : f == 0 ? image
                                 : rounded(&point, image + rounded(&point, f * 2 * beyond * line->spacing));
        }
    }
}

// NULL for a field that never changes.
static double *state_of_field(const GridState *state, int field) {
    const StencilProblem *stencil = (const StencilProblem *)state->grid;
    int array = 0;
    while (stencil->fields_of_array[array] != field) array++;
    return state->values[array];
}

// A field that never changes is exact, since it was rounded before any back end saw it.
static void run_program(const GridState *state, const Program *program, double time) {
    const Interpreter *interpreter = (const Interpreter *)state->model;
    for (int index = 0; index < program->count; index++) {
        const Variable *variable = &program->variables[index];
        double *values = interpreter->variables[index];
        if (variable->definition) {
#pragma omp parallel for num_threads(state->threads) if (interpreter->count > 2048)
            for (int64_t k = 0; k < interpreter->count; k++) {
                Point point = point_at(state, k, time, index);
                values[k] = evaluate_at(&point, variable->definition);
            }
        } else {
            const double *own = state_of_field(state, index) ? state_of_field(state, index) : state->fixed[index];
            FOR_EACH_CELL(k, state) values[interpreter->places[k]] = own[k];
        }
        if (variable->field >= 0) fill_beyond_sides(state, variable->field, values, time, index);
    }
}

static void copy_out(const GridState *state, int variable, double *values) {
    const Interpreter *interpreter = (const Interpreter *)state->model;
    FOR_EACH_CELL(k, state) values[k] = interpreter->variables[variable][interpreter->places[k]];
}

// Butcher's tableaux. Row k has the weights of the rates so far, for the state after stage k.
static const double tableaux[][4][4] = {
    [INTEGRATOR_EULER] = {{1}},
    [INTEGRATOR_RK3] = {{1}, {1.0 / 4, 1.0 / 4}, {1.0 / 6, 1.0 / 6, 2.0 / 3}},
    [INTEGRATOR_RK4] = {{1.0 / 2}, {0, 1.0 / 2}, {0, 0, 1}, {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}},
};

static void finish_stage(const GridState *state, int field, int stage, double dt) {
    const Interpreter *interpreter = (const Interpreter *)state->model;
    const Equations *equations = &interpreter->stencil->equations;
    const double *weights = tableaux[equations->integrator][stage];
    double *values = state_of_field(state, field), *start = interpreter->starts[field];
    copy_out(state, equations->fields[field].result, interpreter->rates[stage][field]);
    FOR_EACH_CELL(k, state) {
        Point point = point_at(state, interpreter->places[k], 0, equations->step.count + 4 * field + stage);
        if (stage == 0) start[k] = values[k];
        double change = 0;
        for (int earlier = 0; earlier <= stage; earlier++)
            change += rounded(&point, dt * weights[earlier] * interpreter->rates[earlier][field][k]);
        values[k] = rounded(&point, start[k] + change);
    }
}

void interpret_step(GridState *state, double dt) {
    const Equations *equations = &((const StencilProblem *)state->grid)->equations;
    const int stages = rate_count(equations->integrator);
    for (int stage = 0; stage < stage_count(equations->integrator); stage++) {
        double share = 0;
        for (int k = 0; k < stage; k++) share += tableaux[equations->integrator][stage - 1][k];
        run_program(state, &equations->step, ((double)state->step + share) * dt);
        for (int field = 0; field < equations->field_count; field++) {
            const int result = equations->fields[field].result;
            if (result >= 0 && stages == 0) copy_out(state, result, state_of_field(state, field));
            if (result >= 0 && stages > 0) finish_stage(state, field, stage, dt);
        }
    }
}

void interpret_series(const GridState *state, double *const *quantities) {
    const Equations *equations = &((const StencilProblem *)state->grid)->equations;
    run_program(state, &equations->series, (double)state->step * state->grid->clock.dt);
    for (int k = 0; k < equations->quantity_count; k++) copy_out(state, equations->quantities[k], quantities[k]);
}
