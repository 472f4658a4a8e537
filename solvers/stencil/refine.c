// The deck at another resolution. The sides stay where they are.
#include "solvers/grid/refine.h"
#include "solvers/stencil/stencil.h"

#include <string.h>

enum { HIGHEST_POWER = 4 };

typedef bool Test(const Expression *expression);

static bool has_any(const Expression *expression, Test *test) {
    if (!expression) return false;
    bool has = test(expression);
    for (int k = 0; k < COUNT_OF(expression->operands); k++) has = has || has_any(expression->operands[k], test);
    return has;
}

static bool step_has_any(const Equations *equations, Test *test) {
    bool has = false;
    for (int k = 0; k < equations->step.count; k++) has |= has_any(equations->step.variables[k].definition, test);
    return has;
}

static bool is_noise(const Expression *own) { return own->op == OP_NOISE; }
static bool is_difference(const Expression *own) { return own->op >= OP_SLOPE && own->op <= OP_LAPLACIAN; }
static bool is_spacing(int constant) { return constant >= CONSTANT_DX && constant < CONSTANT_CELLS; }

// Equations that read their neighbours with no regard to the spacing would mean something else on another grid.
static bool is_in_grid_units(const Equations *equations) {
    bool reads_neighbours = false, uses_spacing = step_has_any(equations, is_difference);
    for (int axis = 0; axis < equations->dimensions; axis++) {
        reads_neighbours |= program_reach(&equations->step, axis, false) > 0;
        uses_spacing |= equations->constants[CONSTANT_DX + axis].is_used;
    }
    return reads_neighbours && !uses_spacing;
}

static void choose_what_to_refine(Refinement *refinement, const Equations *equations) {
    Comparability *comparability = &refinement->comparability;
    keep_grid_for_file(refinement, "fields");
    bool has_noise = false;
    for (int k = 0; k < equations->field_count; k++) has_noise |= has_any(equations->fields[k].start, is_noise);
    if (has_noise) add_caveat(refinement, "noise() has a value for each cell, so no other grid has the same.");
    if (is_in_grid_units(equations)) add_caveat(refinement, "The equations use neither dx nor a derivative.");
    comparability->keeps_grid |= has_noise || is_in_grid_units(equations);
}

// How a value's share of the shortest waves grows as the grid is refined: with the resolution to this power.
typedef struct {
    double step_power; // with which dt falls
    double *of_variables;
} Stiffness;

static double growth_of(const Stiffness *stiffness, const Expression *own) {
    if (!own) return -INFINITY;
    const Expression *const *operands = own->operands;
    const double first = growth_of(stiffness, operands[0]), second = growth_of(stiffness, operands[1]);
    switch (own->op) {
    case OP_CONSTANT: return own->id == CONSTANT_DT ? -stiffness->step_power : is_spacing(own->id) ? -1 : 0;
    case OP_READ: return stiffness->of_variables[own->id];
    case OP_SLOPE: return stiffness->of_variables[own->id] + 1;
    case OP_CURVATURE:
    case OP_LAPLACIAN: return stiffness->of_variables[own->id] + 2;
    case OP_MULTIPLY: return first + second;
    case OP_DIVIDE: return first - second;
    case OP_SQRT: return first / 2;
    case OP_POW: return operands[1]->op == OP_NUMBER ? first * operands[1]->value : first;
    case OP_WHERE: return fmax(second, growth_of(stiffness, operands[2]));
    default: return operands[0] && !is_truth(own->op) ? fmax(first, second) : 0;
    }
}

// The least power that keeps each field's change in a step from growing with the resolution: 1 for advection, 2 for
// diffusion and 4 for its square.
static int stable_power(const Equations *equations, Arena *arena) {
    const Program *step = &equations->step;
    Stiffness stiffness = {.of_variables = ARENA_NEW(arena, double, step->count)};
    for (int power = 1; stiffness.of_variables && power < HIGHEST_POWER; power++) {
        stiffness.step_power = power;
        for (int k = equations->field_count; k < step->count; k++)
            stiffness.of_variables[k] = growth_of(&stiffness, step->variables[k].definition);
        bool is_stable = true;
        for (const StencilField *field = equations->fields; field < equations->fields + equations->field_count; field++)
            is_stable &= field->result < 0 || stiffness.of_variables[field->result] <=
                                                  (equations->integrator == INTEGRATOR_NONE ? 0 : power);
        if (is_stable) return power;
    }
    return HIGHEST_POWER;
}

// A side that is not periodic is half a cell before the first, which a grid that is not centred must allow for.
static void keep_sides(const Refinement *refinement, const StencilProblem *stencil) {
    Setting *group = refinement->group, *origin = setting_find(group, "origin");
    if (setting_integer(group, "centered")) return;
    double corner[AXIS_COUNT];
    for (int axis = 0; axis < stencil->equations.dimensions; axis++) {
        const Axis *own = &stencil->grid.axes[axis];
        const double move = own->spacing / 2 * (1 / grid_factor(refinement) - 1);
        corner[axis] = own->start + (stencil->equations.is_periodic[axis] ? 0 : move);
    }
    if (origin) setting_remove(origin);
    setting_list_or(refinement->arena, group, "origin", stencil->equations.dimensions, corner);
}

static bool refine_grid(Refinement *refinement, const StencilProblem *stencil, Error *error) {
    Setting *group = refinement->group;
    if (grid_factor(refinement) == 1) return true;
    if (!setting_find(group, "size")) setting_list_or(refinement->arena, group, "spacing", 1, (double[]){1});
    scale_reals(setting_find(group, "spacing"), 1 / grid_factor(refinement));
    keep_sides(refinement, stencil);
    return scale_counts(setting_find(group, "cells"), grid_factor(refinement), error);
}

// What the deck's formula for dt gives on the level's grid.
static bool find_own_dt(const Refinement *refinement, double *dt, Error *error) {
    StencilProblem *level = ARENA_NEW(refinement->arena, StencilProblem, 1);
    if (!level) return FAIL_ARENA(refinement->arena, error);
    level->grid.problem.precision = refinement->problem->precision;
    Faults faults = {.count = 0};
    CodeFacts facts;
    const StencilLoader loader = {
        .stencil = level, .group = refinement->group, .arena = refinement->arena, .faults = &faults};
    if (!compile_equations(&loader, &facts))
        return faults.count > 0 ? FAIL(error, "%s", faults.listed[0].message) : FAIL_ARENA(refinement->arena, error);
    *dt = level->grid.clock.dt;
    return true;
}

// A field that never changes is part of the problem, and not of its answer.
static void drop_constant_fields(const Refinement *refinement, const Equations *equations) {
    FOR_EACH_CHILD(name, setting_find(refinement->group->parent, "output.fields")) {
        for (int k = 0; k < equations->field_count; k++) {
            if (equations->fields[k].result < 0 && strcmp(equations->fields[k].name, name->text) == 0)
                setting_remove(name);
        }
    }
}

bool stencil_refine(Refinement *refinement, Error *error) {
    const StencilProblem *stencil = (const StencilProblem *)refinement->problem;
    const Equations *equations = &stencil->equations;
    if (equations->integrator == INTEGRATOR_NONE && !equations->constants[CONSTANT_DT].is_used)
        return FAIL(error, "stencil.step does not use dt, so shorter steps would not stand for the same time");
    choose_what_to_refine(refinement, equations);
    drop_constant_fields(refinement, equations);
    double dt = 0;
    if (!refine_grid(refinement, stencil, error) || !find_own_dt(refinement, &dt, error)) return false;
    const int power = refinement->comparability.keeps_grid ? 1 : stable_power(equations, refinement->arena);
    shorten_steps(refinement,
                  dt == stencil->grid.clock.dt ? pow(refinement->factor, power) : stencil->grid.clock.dt / dt);
    return true;
}
