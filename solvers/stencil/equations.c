// Looking things up in a deck's equations, and adding variables to them.
#include "solvers/stencil/parser.h"

#include <stdlib.h>
#include <string.h>

// From the last, so that a deck's own constant hides a built-in one.
int find_constant(const Equations *equations, const char *name) {
    int k = equations->constant_count - 1;
    while (k >= 0 && strcmp(equations->constants[k].name, name) != 0) k--;
    return k;
}

int find_field(const Equations *equations, const char *name) {
    int k = equations->field_count - 1;
    while (k >= 0 && strcmp(equations->fields[k].name, name) != 0) k--;
    return k;
}

int program_reach(const Program *program, int axis, bool is_of_step) {
    int64_t reach = 0;
    for (const Variable *variable = program->variables; variable < program->variables + program->count; variable++)
        reach = max_int64(reach, is_of_step ? variable->step_reach[axis] : variable->reach[axis]);
    return (int)reach;
}

static void extend_reach(Scope scope, const Expression *expression, Variable *variable) {
    for (int k = 0; k < 3 && expression->operands[k]; k++) extend_reach(scope, expression->operands[k], variable);
    const bool is_difference = expression->op >= OP_SLOPE && expression->op <= OP_LAPLACIAN;
    if (expression->op != OP_READ && !is_difference) return;
    const Variable *read = &scope.program->variables[expression->id];
    for (int axis = 0; axis < scope.equations->dimensions; axis++) {
        const bool is_along = is_difference && (expression->op == OP_LAPLACIAN || expression->axis == axis);
        const int own = is_along ? expression->order / 2 : abs(expression->offset[axis]);
        variable->reach[axis] = (int)max_int64(variable->reach[axis], own + (read->field < 0 ? read->reach[axis] : 0));
        variable->step_reach[axis] = (int)max_int64(variable->step_reach[axis], own + read->step_reach[axis]);
    }
}

int add_variable(Scope scope, Variable variable, Error *error) {
    Program *program = scope.program;
    if (variable.definition) extend_reach(scope, variable.definition, &variable);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (variable.reach[axis] > MAX_REACH) {
            error_set(error, "it reaches %d cells along %c, and the most is %d; make one of its temporaries a field",
                      variable.reach[axis], "xyz"[axis], MAX_REACH);
            return -1;
        }
        if (variable.step_reach[axis] > MAX_STEP_REACH) {
            error_set(error, "with the statements before it, it reaches %d cells along %c, and the most is %d",
                      variable.step_reach[axis], "xyz"[axis], MAX_STEP_REACH);
            return -1;
        }
    }
    Variable *variables = arena_extend(scope.arena, program->variables, program->count, sizeof variable);
    if (!arena_ok(scope.arena, error)) return -1;
    program->variables = variables;
    variables[program->count] = variable;
    return program->count++;
}
