// The Reference table of the stencil solver. Its tolerances all come from twins.
#include "validation/reference/stencil/interpreter.h"

#include <stdlib.h>

enum { HORIZON = 20, WINDOW_STEPS = 6, LONGEST_PATCH_WINDOW = 4, USUAL_HALO = 6 };

static const Equations *equations_of(const GridProblem *grid) { return &((const StencilProblem *)grid)->equations; }

static int64_t reach_of_step(const Equations *equations, int axis) {
    return (int64_t)stage_count(equations->integrator) * program_reach(&equations->step, axis, true);
}

static int64_t patch_steps(const Equations *equations) {
    int64_t reach = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) reach = max_int64(reach, reach_of_step(equations, axis));
    return max_int64(
        1, min_int64(LONGEST_PATCH_WINDOW, (equations->dimensions == 3 ? USUAL_HALO : 2 * USUAL_HALO) / reach));
}

static double work_of(const Expression *formula, int dimensions) {
    double work = formula->op == OP_LAPLACIAN ? formula->order * dimensions
                  : formula->op >= OP_POW     ? 3
                                              : 1 + formula->order;
    for (int k = 0; k < 3 && formula->operands[k]; k++) work += work_of(formula->operands[k], dimensions);
    return work;
}

static ReferenceLimits limits(const GridProblem *grid) {
    const Equations *equations = equations_of(grid);
    double work = 0;
    for (const Variable *variable = equations->step.variables;
         variable < equations->step.variables + equations->step.count; variable++)
        work += 2 + (variable->definition ? work_of(variable->definition, equations->dimensions) : 0);
    return (ReferenceLimits){.horizon = HORIZON,
                             .window_steps = WINDOW_STEPS,
                             .patch_steps = patch_steps(equations),
                             .seconds_per_site_step = 3e-8 * work * stage_count(equations->integrator)};
}

// The halo has one more cell, since a tolerance is pooled with the neighbours'.
static PatchShape patch_shape(const GridProblem *grid, Arena *arena) {
    (void)arena;
    static const PatchShape shapes[] = {{.core = {512, 1, 1}, .box_count = 24},
                                        {.core = {48, 32, 1}, .box_count = 16},
                                        {.core = {20, 10, 10}, .box_count = 6}};
    const Equations *equations = equations_of(grid);
    PatchShape shape = shapes[equations->dimensions - 1];
    for (int axis = 0; axis < equations->dimensions; axis++)
        shape.halo[axis] = patch_steps(equations) * reach_of_step(equations, axis) + 1;
    return shape;
}

static double state_at(const GridState *state, int array, int64_t cell) { return state->values[array][cell]; }

static Bounded element(const GridState *state, int array, int64_t cell) {
    if (state->values[array]) return bounded_by_twins(state, state_at, array, cell);
    return (Bounded){.value = state->fixed[((const StencilProblem *)state->grid)->fields_of_array[array]][cell]};
}

static double quantity_at(const GridState *state, int quantity, int64_t cell) {
    return ((const Interpreter *)state->model)->quantities[state->jitter == 0 ? 0 : 1 + state->rerun][quantity][cell];
}

static Bounded term(const GridState *state, int observable, int64_t cell) {
    const Total total = state->grid->totals[observable];
    const Bounded own = bounded_by_twins(state, quantity_at, total.quantity, cell);
    return (Bounded){.value = total.factor * own.value, .tolerance = total.factor * own.tolerance};
}

static const GridModel model = {.limits = limits,
                                .patch_shape = patch_shape,
                                .step = interpret_step,
                                .element = element,
                                .term = term,
                                .has_twins = true};

static void destroy(void *state) {
    Interpreter *interpreter = state ? (Interpreter *)((GridState *)state)->model : NULL;
    model_destroy(state);
    if (interpreter) arena_free(&interpreter->arena);
    free(interpreter);
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    Interpreter *interpreter = new_zeroed(sizeof *interpreter, error);
    if (!interpreter) return NULL;
    interpreter->model = model;
    GridState *state = model_create(&interpreter->model, problem, patch, is_judge, threads, error);
    if (!state) {
        free(interpreter);
        return NULL;
    }
    begin_interpreter(interpreter, state);
    if (arena_ok(&interpreter->arena, error)) return state;
    destroy(state);
    return NULL;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const Equations *equations = equations_of((const GridProblem *)problem);
    const int arrays = interpreter_arrays(equations) + (1 + TWIN_COUNT) * equations->quantity_count +
                       TWIN_COUNT * equations->field_count + 1;
    MemoryNeed need = model_memory(&model, problem);
    need.host += (double)problem->site_count * ((double)sizeof(Cell) + arrays * (double)sizeof(double));
    return need;
}

static void prepare_totals(const GridState *state) {
    const Interpreter *interpreter = (const Interpreter *)state->model;
    if (state->has_totals || state->patch) return;
    interpret_series(state, interpreter->quantities[0]);
    for (int k = 0; state->twins && k < TWIN_COUNT; k++)
        interpret_series(&state->twins[k], interpreter->quantities[1 + k]);
}

static bool observe(void *state, double values[], Error *error) {
    prepare_totals(state);
    return model_observe(state, values, error);
}

static bool expect_observables(void *judge, double expected[], double tolerance[], Error *error) {
    prepare_totals(judge);
    return model_expect_observables(judge, expected, tolerance, error);
}

static ReferenceLimits limits_of(const Problem *problem) { return model_limits(&model, problem); }

static bool choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                         Error *error) {
    const GridProblem *grid = (const GridProblem *)problem;
    return choose_grid_patch(grid, patch_shape(grid, arena), run, request, arena, patch, error);
}

const Reference stencil_reference = {.stepper = {.memory_needed = memory_needed,
                                                 .create = create,
                                                 .set_state = model_set_state,
                                                 .advance = model_advance,
                                                 .observe = observe,
                                                 .read = model_read,
                                                 .profile = model_profile,
                                                 .destroy = destroy},
                                     .limits = limits_of,
                                     .choose_patch = choose_patch,
                                     .create_on = create_on,
                                     .expect = model_expect,
                                     .expect_observables = expect_observables};
