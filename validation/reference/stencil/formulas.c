// The value of a formula at a cell.
//
// A twin moves the result of every operation by a few roundings, which covers cancellation anywhere in a formula. It
// leaves whole numbers alone, since every back end has them exactly, so masks and indices can be compared. A comparison
// that is close to a tie goes one way in some twins and the other way in the rest, which gives that cell the jump.
#include "validation/reference/stencil/interpreter.h"

#include "validation/reference/jitter.h"

// One operation has this share of the rule's jitter, which stands for a short calculation. A function has all of it.
#define SHARE_OF_OPERATION (1.0 / 6)

// A back end may take what is below the smallest normal number as zero.
static double jitter_of(Point *point, double size, double share) {
    const GridState *state = point->state;
    if (state->jitter == 0 || size == 0) return 0;
    const double relative = jittered(state, 1, point->cell, point->use--) - 1;
    return share * relative * (fabs(size) + grid_underflow(state->grid) / grid_rounding(state->grid));
}

double rounded(Point *point, double value) {
    const bool is_exact = fabs(value) < 0x1p22 && 2 * value == (double)(int32_t)(2 * value);
    return is_exact ? value : value + jitter_of(point, value, SHARE_OF_OPERATION);
}

// Of the central difference of order 2 m for the first derivative, at k cells from the centre:
//   (-1)^(k+1) (m!)^2 / (k (m-k)! (m+k)!)
// That for the second is 2 / k times as much.
static double slope_weight(int m, int k) {
    double weight = (k % 2 ? 1.0 : -1.0) / k;
    for (int j = 1; j <= k; j++) weight *= (double)(m - j + 1) / (m + j);
    return weight;
}

static double derivative(Point *point, const Expression *formula, int axis) {
    const Cell *cells = point->interpreter->cells;
    const double *values = point->interpreter->variables[formula->id], centre = values[point->cell];
    const double spacing = point->state->grid->axes[axis].spacing;
    double sum = 0, size = 0;
    int64_t above = point->cell, below = point->cell;
    for (int k = 1; k <= formula->order / 2; k++) {
        above = cell_along(cells, above, axis, 1), below = cell_along(cells, below, axis, -1);
        const double weight = slope_weight(formula->order / 2, k), a = values[above], b = values[below];
        sum += formula->op == OP_SLOPE ? weight * (a - b) : 2 * weight / k * (a - 2 * centre + b);
        size += formula->op == OP_SLOPE ? fabs(weight * (a - b))
                                        : fabs(2 * weight / k) * (fabs(a) + 2 * fabs(centre) + fabs(b));
    }
    sum += jitter_of(point, size, SHARE_OF_OPERATION);
    return formula->op == OP_SLOPE ? sum / spacing : sum / spacing / spacing;
}

static double leaf_value(Point *point, const Expression *leaf) {
    const Interpreter *interpreter = point->interpreter;
    const Axis *line = &point->state->grid->axes[leaf->axis];
    double sum = 0;
    int64_t cell = point->cell;
    switch (leaf->op) {
    case OP_NUMBER: return rounded(point, leaf->value);
    case OP_CONSTANT: return rounded(point, interpreter->stencil->equations.constants[leaf->id].value);
    case OP_COORDINATE: return rounded(point, line->start + point->index[leaf->axis] * line->spacing);
    case OP_INDEX: return rounded(point, point->index[leaf->axis]);
    case OP_TIME: return rounded(point, point->time);
    case OP_READ:
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            cell = cell_along(interpreter->cells, cell, axis, leaf->offset[axis]);
        return interpreter->variables[leaf->id][cell];
    case OP_LAPLACIAN:
        for (int axis = 0; axis < interpreter->stencil->equations.dimensions; axis++)
            sum += derivative(point, leaf, axis);
        return sum;
    default: return derivative(point, leaf, leaf->axis);
    }
}

// A twin's state is never exact, so two of its values are equal if they are within a few jitters.
static bool are_equal(const Point *point, double a, double b) {
    return a == b || fabs(a - b) <= 8 * point->state->jitter * fmin(fabs(a), fabs(b));
}

// A twin's jitter must not take an argument out of its function's domain.
static double within(const Point *point, double value, double least, double most) {
    return point->state->jitter == 0 ? value : value < least ? least : value > most ? most : value;
}

static double function_value(const Point *point, Op op, double a, double b) {
    switch (op) {
    case OP_POW: return pow(b == floor(b) || point->state->jitter == 0 ? a : fabs(a), b);
    case OP_EXP: return exp(a);
    case OP_LOG: return log(point->state->jitter == 0 ? a : fabs(a));
    case OP_SIN: return sin(a);
    case OP_COS: return cos(a);
    case OP_TAN: return tan(a);
    case OP_ASIN: return asin(within(point, a, -1, 1));
    case OP_ACOS: return acos(within(point, a, -1, 1));
    case OP_ATAN: return atan(a);
    case OP_ATAN2: return atan2(a, b);
    case OP_SINH: return sinh(a);
    case OP_COSH: return cosh(a);
    case OP_TANH: return tanh(a);
    default: return erf(a);
    }
}

double evaluate_at(Point *point, const Expression *formula) {
    if (!formula->operands[0]) return leaf_value(point, formula);
    const double a = evaluate_at(point, formula->operands[0]);
    if (formula->op == OP_WHERE) return evaluate_at(point, formula->operands[a != 0 ? 1 : 2]);
    const double b = formula->operands[1] ? evaluate_at(point, formula->operands[1]) : 0;
    switch (formula->op) {
    case OP_LESS: return a < b;
    case OP_AT_MOST: return a <= b;
    case OP_EQUAL: return are_equal(point, a, b);
    case OP_UNEQUAL: return !are_equal(point, a, b);
    case OP_AND: return a != 0 && b != 0;
    case OP_OR: return a != 0 || b != 0;
    case OP_NOT: return a == 0;
    case OP_NEGATE: return -a;
    case OP_ADD: return rounded(point, a + b);
    case OP_SUBTRACT: return rounded(point, a - b);
    case OP_MULTIPLY: return rounded(point, a * b);
    case OP_DIVIDE: return rounded(point, a / b);
    case OP_MIN: return isnan(a) || isnan(b) ? NAN : fmin(a, b);
    case OP_MAX: return isnan(a) || isnan(b) ? NAN : fmax(a, b);
    case OP_ABS: return fabs(a);
    case OP_SIGN: return a == 0 || isnan(a) ? a : copysign(1, a);
    case OP_FLOOR: return floor(a);
    case OP_CEIL: return ceil(a);
    case OP_MOD: return rounded(point, a - rounded(point, b * floor(rounded(point, a / b))));
    case OP_SQRT: return rounded(point, sqrt(within(point, a, 0, INFINITY)));
    default: break;
    }
    const double value = function_value(point, formula->op, a, b);
    if (formula->op == OP_POW && b == 2) return rounded(point, value);
    return isinf(value) ? value : value + jitter_of(point, value, 1);
}
