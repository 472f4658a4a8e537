// How a deck's formulas scale as its grid is refined.
#include "solvers/stencil/stencil.h"

enum { HIGHEST_POWER = 4 };

// Of a formula's reads of neighbours. A later division by the spacing mends only the second.
typedef enum { SCALED, UNSCALED, SCALED_BY_CONSTANT } Offsets;

// A value's growth is the power of the resolution with which its share of the shortest waves grows.
typedef struct {
    const Equations *equations;
    double *of_constants, *of_variables;
    Offsets *offsets; // of each variable
    bool is_of_start; // where a bounded function of x/dx is a shape, and no derivative
} Scaling;

static double growth_of(const Scaling *scaling, const Expression *own) {
    if (!own) return -INFINITY;
    const Expression *const *operands = own->operands;
    const double first = growth_of(scaling, operands[0]), second = growth_of(scaling, operands[1]);
    switch (own->op) {
    case OP_CONSTANT: return scaling->of_constants[own->id];
    case OP_READ: return scaling->of_variables[own->id];
    case OP_SLOPE: return scaling->of_variables[own->id] + 1;
    case OP_CURVATURE:
    case OP_LAPLACIAN: return scaling->of_variables[own->id] + 2;
    case OP_MULTIPLY: return first + second;
    case OP_DIVIDE: return first - second;
    case OP_SQRT: return first / 2;
    case OP_POW: {
        const bool is_negated = operands[1]->op == OP_NEGATE;
        const Expression *exponent = is_negated ? operands[1]->operands[0] : operands[1];
        const double value = exponent->op == OP_NUMBER     ? exponent->value
                             : exponent->op == OP_CONSTANT ? scaling->equations->constants[exponent->id].value
                                                           : 1;
        return first * (is_negated ? -value : value);
    }
    case OP_WHERE: return fmax(second, growth_of(scaling, operands[2]));
    case OP_EXP:
    case OP_SIN:
    case OP_COS:
    case OP_TANH:
    case OP_ERF:
    case OP_SIGN: return scaling->is_of_start ? 0 : first;
    default: return operands[0] && !is_truth(own->op) ? fmax(first, second) : 0;
    }
}

// Constants may use each other in any order, and so may the starts of coefficients, so each round settles one more.
static bool find_scaling(Scaling *scaling, const Equations *equations, const Program *program, double step_power,
                         Arena *arena) {
    *scaling = (Scaling){.equations = equations,
                         .of_constants = ARENA_NEW(arena, double, equations->constant_count),
                         .of_variables = ARENA_NEW(arena, double, program->count),
                         .offsets = ARENA_NEW(arena, Offsets, program->count),
                         .is_of_start = true};
    if (!scaling->of_constants || !scaling->of_variables || !scaling->offsets) return false;
    scaling->of_constants[CONSTANT_DT] = -step_power;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        scaling->of_constants[CONSTANT_DX + axis] = -1;
        scaling->of_constants[CONSTANT_CELLS + axis] = 1;
    }
    for (int round = BUILT_IN_CONSTANTS; round < equations->constant_count; round++) {
        for (int k = BUILT_IN_CONSTANTS; k < equations->constant_count; k++)
            scaling->of_constants[k] = growth_of(scaling, equations->constants[k].formula);
    }
    for (int round = 0; round < equations->field_count; round++) {
        for (int k = 0; k < equations->field_count; k++) {
            const StencilField *field = &equations->fields[k];
            if (field->result < 0 && field->start) scaling->of_variables[k] = growth_of(scaling, field->start);
        }
    }
    scaling->is_of_start = false;
    for (int k = equations->field_count; k < program->count; k++)
        scaling->of_variables[k] = growth_of(scaling, program->variables[k].definition);
    return true;
}

// The least that keeps each field's change in a step from growing with the resolution: 1 for advection, 2 for
// diffusion and 4 for its square.
int stable_power(const Equations *equations, Arena *arena) {
    Scaling scaling;
    for (int power = 1; power < HIGHEST_POWER && find_scaling(&scaling, equations, &equations->step, power, arena);
         power++) {
        bool is_stable = true;
        for (const StencilField *field = equations->fields; field < equations->fields + equations->field_count; field++)
            is_stable &= field->result < 0 ||
                         scaling.of_variables[field->result] <= (equations->integrator == INTEGRATOR_NONE ? 0 : power);
        if (is_stable) return power;
    }
    return HIGHEST_POWER;
}

// The terms of a plain sum of reads, such as u + u[1]; otherwise 0.
static int count_reads(const Expression *own) {
    if (own->op != OP_ADD) return own->op == OP_READ;
    const int first = count_reads(own->operands[0]), second = first > 0 ? count_reads(own->operands[1]) : 0;
    return second > 0 ? first + second : 0;
}

// A constant of the deck's that has the spacing's value but does not follow it, or a power of one.
static bool is_own_spacing(const Scaling *scaling, const Expression *own) {
    if (own->op == OP_POW) return is_own_spacing(scaling, own->operands[0]);
    if (own->op != OP_CONSTANT || own->id < BUILT_IN_CONSTANTS || scaling->of_constants[own->id] != 0) return false;
    const Constant *constants = scaling->equations->constants;
    for (int axis = 0; axis < scaling->equations->dimensions; axis++) {
        const double spacing = constants[CONSTANT_DX + axis].value;
        if (spacing != 1 && fabs(constants[own->id].value / spacing - 1) < 1e-6) return true;
    }
    return false;
}

// What the factors of one product come to.
typedef struct {
    double weight; // of its numbers, times the terms of its sums of reads: 1 for a mean
    double growth; // of the factors that read no neighbours
    bool has_offsets, has_sum_of_offsets, is_over_own_spacing, is_past_mending;
} Product;

static Offsets worse(Offsets a, Offsets b) {
    if (a > b) return a;
    return b;
}

static Offsets judge_offsets(const Scaling *scaling, const Expression *own);

static void gather(const Scaling *scaling, const Expression *own, int power, Product *product) {
    if (own->op == OP_MULTIPLY || own->op == OP_DIVIDE) {
        gather(scaling, own->operands[0], power, product);
        gather(scaling, own->operands[1], own->op == OP_DIVIDE ? -power : power, product);
        return;
    }
    const Offsets offsets = judge_offsets(scaling, own);
    const int reads = offsets == UNSCALED ? count_reads(own) : 0;
    if (own->op == OP_NUMBER || reads > 1) product->weight *= pow(reads > 1 ? reads : own->value, power);
    if (offsets == SCALED) product->growth += power * growth_of(scaling, own);
    product->has_sum_of_offsets |= reads > 1;
    product->has_offsets |= offsets != SCALED && reads <= 1;
    product->is_over_own_spacing |= power < 0 && is_own_spacing(scaling, own);
    product->is_past_mending |= offsets == SCALED_BY_CONSTANT;
}

// Offsets are scaled once they are divided by the spacing. A mean of neighbours, as on a staggered grid, needs none.
static Offsets judge_offsets(const Scaling *scaling, const Expression *own) {
    if (!own || is_truth(own->op)) return SCALED;
    if (own->op == OP_READ || (own->op >= OP_SLOPE && own->op <= OP_LAPLACIAN)) {
        const bool is_shifted = own->offset[AXIS_X] || own->offset[AXIS_Y] || own->offset[AXIS_Z];
        return worse(scaling->offsets[own->id], is_shifted ? UNSCALED : SCALED);
    }
    if (own->op == OP_MULTIPLY || own->op == OP_DIVIDE) {
        Product product = {.weight = 1};
        gather(scaling, own, 1, &product);
        const bool has_offsets = product.has_offsets || (product.has_sum_of_offsets && product.weight != 1);
        if (product.is_past_mending || (has_offsets && product.is_over_own_spacing && product.growth <= 0))
            return SCALED_BY_CONSTANT;
        return has_offsets && product.growth <= 0 ? UNSCALED : SCALED;
    }
    Offsets worst = SCALED;
    for (int k = 0; k < COUNT_OF(own->operands); k++) worst = worse(worst, judge_offsets(scaling, own->operands[k]));
    return worst;
}

const bool *find_grid_units(const Equations *equations, const Program *program, Arena *arena) {
    Scaling scaling;
    bool *is_in_grid_units = ARENA_NEW(arena, bool, program->count);
    if (!is_in_grid_units || !find_scaling(&scaling, equations, program, 0, arena)) return NULL;
    for (int k = equations->field_count; k < program->count; k++) {
        scaling.offsets[k] = judge_offsets(&scaling, program->variables[k].definition);
        is_in_grid_units[k] = scaling.offsets[k] != SCALED;
    }
    return is_in_grid_units;
}
