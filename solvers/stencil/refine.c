// The deck at another resolution. The sides stay where they are.
#include "solvers/grid/refine.h"
#include "solvers/stencil/stencil.h"

#include "solvers/io/files.h"
#include <string.h>

typedef bool Test(const Expression *expression);

static bool has_any(const Expression *expression, Test *test) {
    if (!expression) return false;
    bool has = test(expression);
    for (int k = 0; k < COUNT_OF(expression->operands); k++) has = has || has_any(expression->operands[k], test);
    return has;
}

static bool program_has_any(const Program *program, Test *test) {
    bool has = false;
    for (int k = 0; k < program->count; k++) has |= has_any(program->variables[k].definition, test);
    return has;
}

// In its start or its sides.
static bool field_has_any(const StencilField *field, Test *test) {
    bool has = has_any(field->start, test);
    for (int k = 0; k < 2 * AXIS_COUNT; k++) has |= has_any(field->sides[k / 2][k % 2].formula, test);
    return has;
}

static bool is_noise(const Expression *own) { return own->op == OP_NOISE; }
static bool is_index(const Expression *own) { return own->op == OP_INDEX; }
static bool is_difference(const Expression *own) { return own->op >= OP_SLOPE && own->op <= OP_LAPLACIAN; }

static bool ignores_spacing(const Equations *equations) {
    bool reads_neighbours = false, uses_spacing = program_has_any(&equations->step, is_difference);
    for (int axis = 0; axis < equations->dimensions; axis++) {
        reads_neighbours |= program_reach(&equations->step, axis, false) > 0;
        uses_spacing |=
            equations->constants[CONSTANT_DX + axis].is_used || equations->constants[CONSTANT_CELLS + axis].is_used;
    }
    return reads_neighbours && !uses_spacing;
}

// The first field whose change reads neighbours in units of cells, or NULL.
static const char *field_in_grid_units(const Equations *equations, Arena *arena) {
    const bool *is_in_grid_units = find_grid_units(equations, &equations->step, arena);
    for (int k = 0; is_in_grid_units && k < equations->step.count; k++) {
        const int field = equations->step.variables[k].field;
        if (field >= 0 && is_in_grid_units[k]) return equations->fields[field].name;
    }
    for (int k = 0; is_in_grid_units && k < equations->field_count; k++) {
        const StencilField *field = &equations->fields[k];
        if (field->result >= 0 && is_in_grid_units[field->result]) return field->name;
    }
    return NULL;
}

// Such a series does not change the fields, so the grid is refined all the same.
static void warn_of_series(Refinement *refinement, const Equations *equations) {
    const bool *is_in_grid_units = find_grid_units(equations, &equations->series, refinement->arena);
    bool depends_on_grid = program_has_any(&equations->series, is_index);
    for (int k = 0; is_in_grid_units && k < equations->quantity_count; k++)
        depends_on_grid |= is_in_grid_units[equations->quantities[k]];
    if (depends_on_grid)
        add_caveat(refinement, "A series that uses ix, iy or iz, or offsets without dx, is another quantity on each "
                               "grid, so disregard its row.");
}

// The grid is kept if a finer one would pose another problem.
static void choose_what_to_refine(Refinement *refinement, const Equations *equations) {
    bool has_noise = false, has_index = program_has_any(&equations->step, is_index);
    for (const StencilField *field = equations->fields; field < equations->fields + equations->field_count; field++) {
        keep_grid_for_file(refinement, format_path("fields.%s", field->name).text);
        has_noise |= field_has_any(field, is_noise);
        has_index |= field_has_any(field, is_index);
    }
    const char *unscaled = field_in_grid_units(equations, refinement->arena);
    if (has_noise) add_caveat(refinement, "noise() has a value for each cell, so no other grid has the same.");
    if (has_index) add_caveat(refinement, "ix, iy and iz stand for other places on another grid; use x, y and z.");
    if (ignores_spacing(equations)) {
        add_caveat(refinement, "The equations use neither dx nor a derivative.");
    } else if (unscaled) {
        add_caveat(refinement,
                   "The change of %s has offsets that are not divided by dx, dy or dz, so it would mean something "
                   "else on another grid; write those in place of a spacing of your own.",
                   unscaled);
    }
    refinement->comparability.keeps_grid |= has_noise || has_index || unscaled || ignores_spacing(equations);
    if (!refinement->comparability.keeps_grid) warn_of_series(refinement, equations);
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
    refinement->comparability.size_of_terms = stencil_size_of_terms;
    double dt = 0;
    if (!refine_grid(refinement, stencil, error) || !find_own_dt(refinement, &dt, error)) return false;
    const int power = refinement->comparability.keeps_grid ? 1 : stable_power(equations, refinement->arena);
    shorten_steps(refinement,
                  dt == stencil->grid.clock.dt ? pow(refinement->factor, power) : stencil->grid.clock.dt / dt);
    return true;
}
