// The observables: the deck's own series, with their invariants and guards, and three for each field that changes.
#include "solvers/stencil/stencil.h"

#include "solvers/stencil/parser.h"
#include <string.h>

// A step may move a conserved total by this many roundings of each cell, for each of the integrator's stages.
enum { ROUNDINGS_PER_STAGE = 4, ROUNDINGS_OF_TERM = 16 };

static Scope scope_of(const StencilLoader *loader) {
    Equations *equations = &loader->stencil->equations;
    return (Scope){
        .equations = equations, .program = &equations->series, .usage = IN_STATEMENT, .arena = loader->arena};
}

// Returns the observable's index, or -1. Series of one variable share its quantity.
static int add_series(const StencilLoader *loader, const char *name, int variable, Total total, Error *error) {
    Equations *equations = &loader->stencil->equations;
    GridProblem *grid = &loader->stencil->grid;
    for (int k = 0; name && k < grid->problem.observable_count; k++) {
        if (strcmp(grid->problem.observables[k].name, name) != 0) continue;
        error_set(error, "there would be two series called %s; rename yours", name);
        return -1;
    }
    while (total.quantity < equations->quantity_count && equations->quantities[total.quantity] != variable)
        total.quantity++;
    if (total.quantity == equations->quantity_count) {
        int *quantities = arena_extend(loader->arena, equations->quantities, equations->quantity_count, sizeof(int));
        if (!arena_ok(loader->arena, error)) return -1;
        equations->quantities = quantities;
        quantities[equations->quantity_count++] = variable;
    }
    const int index = grid_add_total(grid, name, NULL, total);
    return arena_ok(loader->arena, error) ? index : -1;
}

static int variable_for(const StencilLoader *loader, const Expression *formula, Error *error) {
    if (formula->op == OP_READ && !formula->offset[0] && !formula->offset[1] && !formula->offset[2]) return formula->id;
    return add_variable(scope_of(loader), (Variable){.field = -1, .definition = formula}, error);
}

// Rounding goes with the sum of the terms' magnitudes, which becomes a series too.
static bool conserve(const StencilLoader *loader, const Setting *series, const Expression *formula, int observable,
                     Error *error) {
    const Integrator integrator = loader->stencil->equations.integrator;
    const int stages = integrator == INTEGRATOR_NONE ? 2 : stage_count(integrator);
    GridProblem *grid = &loader->stencil->grid;
    const Total total = {.statistic = grid->totals[observable].statistic, .factor = grid->totals[observable].factor};
    if (total.statistic > STATISTIC_MEAN) return FAIL(error, "only a total or a mean can be conserved");
    const Expression *magnitude = new_expression(loader->arena, (Expression){.op = OP_ABS, .operands = {formula}});
    const int variable = arena_ok(loader->arena, error) ? variable_for(loader, magnitude, error) : -1;
    const char *name = arena_format(loader->arena, "%s_magnitude", series->name);
    const int scale = variable < 0 ? -1 : add_series(loader, name, variable, total, error);
    if (scale < 0) return false;
    const double rounding = grid_rounding(grid),
                 cells = total.statistic == STATISTIC_SUM ? (double)grid->problem.site_count : 1;
    grid_add_invariant(
        grid,
        (Invariant){.observable = observable,
                    .scale_observable = scale,
                    .scale_power = 1,
                    .absolute_per_step = ROUNDINGS_OF_TERM * grid_underflow(grid) * cells * total.factor,
                    .relative =
                        setting_real(series, "drift") + 2 * grid_summation_error(grid) + ROUNDINGS_OF_TERM * rounding,
                    .relative_per_step = ROUNDINGS_PER_STAGE * stages * rounding,
                    .most_growth = INFINITY,
                    .cure = "check the sides and that the terms are differences of fluxes, or allow it a \"drift\""});
    return true;
}

static void guard(const StencilLoader *loader, const Setting *series, int observable, int variable) {
    const Setting *least = setting_find(series, "at_least"), *most = setting_find(series, "at_most");
    GridProblem *grid = &loader->stencil->grid;
    if (!least && !most) return;
    const bool is_extreme = grid->totals[observable].statistic > STATISTIC_MEAN;
    grid_add_guard(grid,
                   (Guard){.observable = observable,
                           .least = least ? least->real : -INFINITY,
                           .most = most ? most->real : INFINITY,
                           .meaning = "that is outside the bounds that the deck gives it; try a shorter dt",
                           .array = is_extreme ? loader->stencil->equations.series.variables[variable].name : NULL});
}

static bool read_one(const StencilLoader *loader, const Setting *series) {
    static const char *const statistics[] = {[STATISTIC_SUM] = "total",
                                             [STATISTIC_MEAN] = "mean",
                                             [STATISTIC_LEAST] = "minimum",
                                             [STATISTIC_MOST] = "maximum"};
    const Equations *equations = &loader->stencil->equations;
    const Setting *text = NULL;
    Total total = {.factor = 1};
    int given = 0;
    for (unsigned k = 0; k < COUNT_OF(statistics); k++) {
        if (setting_find(series, statistics[k]))
            text = setting_find(series, statistics[k]), total.statistic = k, given++;
    }
    Error error = {"give one of \"total\", \"mean\", \"minimum\" and \"maximum\""};
    if (!text || given > 1 || !check_name(series->name, &error)) return refuse_setting(loader, series, &error);
    const bool is_conserved = setting_integer(series, "conserved");
    if (strcmp(series->name, "step") == 0 || strcmp(series->name, "time") == 0)
        return refuse_setting(loader, series, &(Error){"/thermo has this name already; choose another"});
    if (setting_find(series, "drift") && !is_conserved)
        return refuse_setting(loader, series, &(Error){"\"drift\" needs conserved = true; add that"});
    for (int axis = 0; total.statistic == STATISTIC_SUM && axis < equations->dimensions; axis++)
        total.factor *= equations->constants[CONSTANT_DX + axis].value;
    const Expression *formula = parse_formula(scope_of(loader), text->text, &error);
    const int variable = formula ? variable_for(loader, formula, &error) : -1;
    if (variable < 0) return refuse_setting(loader, text, &error);
    const int observable = add_series(loader, series->name, variable, total, &error);
    if (observable < 0 || (is_conserved && !conserve(loader, series, formula, observable, &error)))
        return refuse_setting(loader, series, &error);
    guard(loader, series, observable, variable);
    return true;
}

// A field's mean is not finite if any of its values is not, which is how a run is seen to blow up.
static bool add_series_of_field(const StencilLoader *loader, int field, Error *error) {
    static const char *const names[] = {
        [STATISTIC_MEAN] = "mean", [STATISTIC_LEAST] = "minimum", [STATISTIC_MOST] = "maximum"};
    for (unsigned k = STATISTIC_MEAN; k <= STATISTIC_MOST; k++) {
        const char *name =
            arena_format(loader->arena, "%s_%s", names[k], loader->stencil->equations.fields[field].name);
        if (add_series(loader, name, field, (Total){.statistic = k, .factor = 1}, error) < 0) return false;
    }
    return true;
}

bool read_series(const StencilLoader *loader) {
    const Equations *equations = &loader->stencil->equations;
    const Setting *own = setting_find(loader->group, "series");
    Error error;
    for (int k = 0; k < equations->field_count; k++) {
        if (add_variable(scope_of(loader), (Variable){.name = equations->fields[k].name, .field = k}, &error) < 0)
            return false;
    }
    for (const Key *key = own ? own->key->members : NULL; key && key->name; key++) {
        const Setting *series = setting_find(own, key->name);
        if (!series) return check_name(key->name, &error) || refuse_setting(loader, own, &error);
        if (!read_one(loader, series)) return false;
    }
    for (int k = 0; k < equations->field_count; k++) {
        if (equations->fields[k].result >= 0 && !add_series_of_field(loader, k, &error))
            return refuse_setting(loader, own ? own : loader->group, &error);
    }
    return true;
}
