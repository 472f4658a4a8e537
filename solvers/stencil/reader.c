// Reading a deck's constants, fields, sides and statements into Equations.
#include "solvers/stencil/stencil.h"

#include "solvers/io/files.h"
#include "solvers/stencil/arithmetic.h"
#include "solvers/stencil/parser.h"
#include <string.h>
#include <strings.h>

bool refuse_setting(const StencilLoader *loader, const Setting *setting, const Error *error) {
    setting_fault(loader->faults, setting, "%s", error->message);
    return false;
}

static Scope scope_of(const StencilLoader *loader, Usage usage) {
    Equations *equations = &loader->stencil->equations;
    return (Scope){.equations = equations, .program = &equations->step, .usage = usage, .arena = loader->arena};
}

// Of a key that takes a number or a formula. NULL on failure.
static const Expression *read_formula(const StencilLoader *loader, const Setting *setting, Usage usage) {
    if (setting->key->type == KEY_REAL)
        return new_expression(loader->arena, (Expression){.op = OP_NUMBER, .value = setting->real});
    Error error;
    const Expression *formula = parse_formula(scope_of(loader, usage), setting->text, &error);
    if (!formula) refuse_setting(loader, setting, &error);
    return formula;
}

// A field is a dataset at the root of the result, beside these.
static bool check_field_name(const char *name, Error *error) {
    for (const char *const *taken = CHOICES("time", "frames", "thermo", "observables", "analysis", "checksums",
                                            "inputs", "parameters", "provenance", "validation");
         *taken; taken++) {
        if (strcmp(name, *taken) == 0) return FAIL(error, "a result has a /%s of its own; choose another name", name);
    }
    return check_name(name, error);
}

// In the key's order, which does not depend on the order of the deck's lines.
static bool name_fields(const StencilLoader *loader) {
    Equations *equations = &loader->stencil->equations;
    const Setting *fields = setting_find(loader->group, "fields");
    equations->fields = ARENA_NEW(loader->arena, StencilField, fields->child_count);
    if (!equations->fields) return false;
    for (const Key *key = fields->key->members; key->name; key++) {
        const Setting *setting = setting_find(fields, key->name);
        const Variable variable = {.name = key->name, .field = equations->field_count};
        Error error;
        if (!check_field_name(key->name, &error) || add_variable(scope_of(loader, IN_STATEMENT), variable, &error) < 0)
            return refuse_setting(loader, setting ? setting : fields, &error);
        equations->fields[equations->field_count++] =
            (StencilField){.name = key->name, .setting = setting, .result = -1};
    }
    return true;
}

static bool name_constants(const StencilLoader *loader) {
    static const char *const names[BUILT_IN_CONSTANTS] = {"dt", "dx", "dy", "dz", "nx", "ny",
                                                          "nz", "lx", "ly", "lz", "pi"};
    Equations *equations = &loader->stencil->equations;
    const Setting *own = setting_find(loader->group, "constants");
    Constant *constants = ARENA_NEW(loader->arena, Constant, BUILT_IN_CONSTANTS + (own ? own->child_count : 0));
    if (!constants) return false;
    equations->constants = constants;
    for (int k = 0; k < BUILT_IN_CONSTANTS; k++) constants[equations->constant_count++].name = names[k];
    for (int k = 0; k < AXIS_COUNT; k++) {
        const Axis *axis = &loader->stencil->grid.axes[k];
        constants[CONSTANT_DX + k].value = axis->spacing;
        constants[CONSTANT_CELLS + k].value = (double)axis->length;
        constants[CONSTANT_LENGTH + k].value = (double)axis->length * axis->spacing;
    }
    constants[CONSTANT_DT].value = 1;
    constants[CONSTANT_PI].value = M_PI;
    for (const Key *key = own ? own->key->members : NULL; key && key->name; key++) {
        const Setting *setting = setting_find(own, key->name);
        Error error = {"is a field too; rename one of them"};
        if (find_field(equations, key->name) >= 0 || !check_name(key->name, &error))
            return refuse_setting(loader, setting ? setting : own, &error);
        constants[equations->constant_count++].name = key->name;
    }
    return true;
}

// NULL for one that the deck does not give.
static Setting *setting_of_constant(const StencilLoader *loader, int k) {
    if (k < BUILT_IN_CONSTANTS) return k == CONSTANT_DT ? setting_find(loader->group, "dt") : NULL;
    return setting_find(setting_find(loader->group, "constants"), loader->stencil->equations.constants[k].name);
}

// False if it uses a constant whose own formula is still pending.
static bool evaluate(const Constant *constants, const Expression *const *pending, const Expression *formula,
                     double *value) {
    double of[3] = {0};
    for (int k = 0; k < 3 && formula->operands[k]; k++) {
        if (!evaluate(constants, pending, formula->operands[k], &of[k])) return false;
    }
    *value = formula->op == OP_NUMBER     ? formula->value
             : formula->op == OP_CONSTANT ? constants[formula->id].value
                                          : apply_op(formula->op, of[0], of[1], of[2]);
    return formula->op != OP_CONSTANT || !pending[formula->id];
}

// They may use each other in any order.
static bool read_constants(const StencilLoader *loader) {
    const int count = loader->stencil->equations.constant_count;
    Constant *constants = loader->stencil->equations.constants;
    const Expression *pending[BUILT_IN_CONSTANTS + MAX_NAMED_MEMBERS] = {0};
    bool ok = true;
    for (int k = 0; k < count; k++) {
        const Setting *setting = setting_of_constant(loader, k);
        if (setting) constants[k].formula = pending[k] = read_formula(loader, setting, IN_CONSTANT);
        ok &= !setting || pending[k];
    }
    for (bool has_progress = ok; has_progress;) {
        has_progress = false;
        for (int k = 0; k < count; k++) {
            if (!pending[k] || !evaluate(constants, pending, pending[k], &constants[k].value)) continue;
            pending[k] = NULL, has_progress = true;
            if (isfinite(constants[k].value)) continue;
            setting_fault(loader->faults, setting_of_constant(loader, k), "is %g; it must be finite",
                          constants[k].value);
            return false;
        }
    }
    for (int k = 0; ok && k < count; k++) {
        if (pending[k])
            ok = refuse_setting(loader, setting_of_constant(loader, k),
                                &(Error){"depends on a constant that is defined by itself"});
    }
    return ok;
}

static bool read_side(const StencilLoader *loader, const Setting *setting, Side *side) {
    static const char *const kinds[] = {
        [SIDE_VALUE] = "value", [SIDE_GRADIENT] = "gradient", [SIDE_OUTSIDE] = "outside"};
    *side = (Side){.kind = SIDE_PERIODIC};
    if (!setting || strcasecmp(setting->text, "periodic") == 0) return true;
    Error error;
    const char *kind = "";
    if (strchr(setting->text, '=')) {
        side->formula = parse_assignment(scope_of(loader, IN_SIDE), setting->text, &kind, &error);
        if (!side->formula) return refuse_setting(loader, setting, &error);
    }
    for (side->kind = SIDE_VALUE; side->kind <= SIDE_OUTSIDE; side->kind++) {
        if (strcasecmp(kind, kinds[side->kind]) == 0) return true;
    }
    error_set(&error, "must be \"periodic\", or as \"value = 0\", \"gradient = 0\" or \"outside = 0\", not \"%.80s\"",
              setting->text);
    return refuse_setting(loader, setting, &error);
}

// The most specific of a group's keys that covers a side.
static const Setting *find_side(const Setting *sides, int axis, int is_high) {
    const char letter = "xyz"[axis];
    const Setting *found = setting_find(sides, format_path("%c_%s", letter, is_high ? "high" : "low").text);
    if (!found) found = setting_find(sides, format_path("%c", letter).text);
    return found ? found : setting_find(sides, "all");
}

// Even one that every field overrules.
static bool check_sides(const StencilLoader *loader, const Setting *sides) {
    const int dimensions = loader->stencil->equations.dimensions;
    FOR_EACH_CHILD(setting, sides) {
        Side unused;
        if (!read_side(loader, setting, &unused)) return false;
        if (setting->name[0] - 'x' < dimensions) continue;
        setting_fault(loader->faults, setting, "the grid is %d-D; remove it", dimensions);
        return false;
    }
    return true;
}

static bool read_sides(const StencilLoader *loader, StencilField *field) {
    Equations *equations = &loader->stencil->equations;
    const Setting *own = setting_find(field->setting, "sides");
    if (!check_sides(loader, own)) return false;
    for (int k = 0; k < 2 * equations->dimensions; k++) {
        const int axis = k / 2, is_high = k % 2;
        const Setting *setting = find_side(own, axis, is_high);
        if (!setting) setting = find_side(setting_find(loader->group, "sides"), axis, is_high);
        if (!read_side(loader, setting, &field->sides[axis][is_high])) return false;
        const bool is_periodic = field->sides[axis][is_high].kind == SIDE_PERIODIC;
        if (field == equations->fields && !is_high) equations->is_periodic[axis] = is_periodic;
        if (is_periodic == equations->is_periodic[axis]) continue;
        setting_fault(
            loader->faults, setting ? setting : field->setting,
            "%c must be periodic at both sides of every field, or at none, but %c_low of %s is %speriodic and "
            "%c_%s of %s is%s; a side that nothing names is periodic",
            "xyz"[axis], "xyz"[axis], equations->fields->name, is_periodic ? "not " : "", "xyz"[axis],
            is_high ? "high" : "low", field->name, is_periodic ? "" : " not");
        return false;
    }
    return true;
}

static bool read_fields(const StencilLoader *loader) {
    Equations *equations = &loader->stencil->equations;
    bool ok = check_sides(loader, setting_find(loader->group, "sides"));
    for (int axis = 0; axis < AXIS_COUNT; axis++) equations->is_periodic[axis] = true;
    for (StencilField *field = equations->fields; ok && field < equations->fields + equations->field_count; field++) {
        const Setting *start = setting_find(field->setting, "start");
        if (start) field->start = read_formula(loader, start, IN_START);
        ok = (!start || field->start) && read_sides(loader, field);
    }
    return ok;
}

// A rate gets no name, so that a field's name still means its value in the statements that follow.
static int read_statement(const StencilLoader *loader, const char *text, Error *error) {
    const Scope scope = scope_of(loader, IN_STATEMENT);
    Equations *equations = scope.equations;
    Variable variable = {.field = -1};
    variable.definition = parse_assignment(scope, text, &variable.name, error);
    if (!variable.definition || !check_name(variable.name, error)) return -1;
    const int field = find_field(equations, variable.name);
    const bool is_rate = field >= 0 && equations->integrator != INTEGRATOR_NONE;
    if (find_constant(equations, variable.name) >= BUILT_IN_CONSTANTS) {
        error_set(error, "%s is a constant, and cannot be assigned", variable.name);
        return -1;
    }
    if (is_rate && equations->fields[field].result >= 0) {
        error_set(error, "%s has a rate already; write their sum in one statement", variable.name);
        return -1;
    }
    if (is_rate) variable.name = NULL;
    variable.field = is_rate ? -1 : field;
    variable.is_used = field >= 0;
    const int index = add_variable(scope, variable, error);
    if (field >= 0) equations->fields[field].result = index;
    return index;
}

// A temporary that nothing uses is most likely a field's name, misspelt.
static bool read_statements(const StencilLoader *loader, const Setting *list) {
    const Program *program = &loader->stencil->equations.step;
    int variables[MAX_STATEMENTS] = {0}, count = 0;
    Error error;
    FOR_EACH_CHILD(statement, list) {
        variables[count] = read_statement(loader, statement->text, &error);
        if (variables[count++] < 0) return refuse_setting(loader, statement, &error);
    }
    count = 0;
    FOR_EACH_CHILD(statement, list) {
        const Variable *variable = &program->variables[variables[count++]];
        if (variable->is_used) continue;
        error_set(&error, "%s is no field, and no later statement uses it; add it to \"fields\", or remove this",
                  variable->name);
        return refuse_setting(loader, statement, &error);
    }
    return true;
}

bool read_equations(const StencilLoader *loader) {
    Equations *equations = &loader->stencil->equations;
    const Setting *rates = setting_find(loader->group, "rates");
    if (rates) setting_or(loader->arena, loader->group, "integrator", "rk3");
    equations->integrator = rates ? (Integrator)setting_integer(loader->group, "integrator") : INTEGRATOR_NONE;
    equations->order = (int)setting_integer(loader->group, "order");
    return name_fields(loader) && name_constants(loader) && read_constants(loader) && read_fields(loader) &&
           read_statements(loader, rates ? rates : setting_find(loader->group, "step"));
}
