// A deck's equations as trees. The reference interprets them, and lowering.h turns them into kernels.
#pragma once

#include "solvers/grid/grid.h"

// docs/stencil.md states these limits.
enum {
    MAX_NESTING = 64,      // of brackets, signs and powers
    MAX_OPERATIONS = 2000, // of one formula
    MAX_STATEMENTS = 512,
    MAX_REACH = 16,      // of a statement, in cells along an axis, through the temporaries that it uses
    MAX_STEP_REACH = 32, // of all statements in turn
    LONGEST_NAME = 40,
};

// The functions: their operator, their name in a deck, and the number of their arguments.
// clang-format off
#define STENCIL_FUNCTIONS(X) \
    X(WHERE, where, 3) X(MIN, min, 2) X(MAX, max, 2) X(ABS, abs, 1) X(SIGN, sign, 1) X(FLOOR, floor, 1) \
    X(CEIL, ceil, 1) X(MOD, mod, 2) X(SQRT, sqrt, 1) X(POW, pow, 2) X(EXP, exp, 1) X(LOG, log, 1) X(SIN, sin, 1) \
    X(COS, cos, 1) X(TAN, tan, 1) X(ASIN, asin, 1) X(ACOS, acos, 1) X(ATAN, atan, 1) X(ATAN2, atan2, 2) \
    X(SINH, sinh, 1) X(COSH, cosh, 1) X(TANH, tanh, 1) X(ERF, erf, 1)

typedef enum {
    // Leaves
    OP_NUMBER, OP_CONSTANT, OP_READ, OP_COORDINATE, OP_INDEX, OP_TIME, OP_NOISE, OP_SLOPE, OP_CURVATURE, OP_LAPLACIAN,
    // These give 1 or 0.
    OP_LESS, OP_AT_MOST, OP_EQUAL, OP_UNEQUAL, OP_AND, OP_OR, OP_NOT,
    OP_NEGATE, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE,
#define AS_OP(op, name, arguments) OP_##op,
    STENCIL_FUNCTIONS(AS_OP)
#undef AS_OP
    // Only in a graph
    OP_MULTIPLY_ADD, OP_TABLE,
} Op;
// clang-format on

static inline bool is_truth(Op op) { return op >= OP_LESS && op <= OP_NOT; }

typedef struct Expression {
    Op op;
    const struct Expression *operands[3]; // NULL past the last
    double value;                         // of a number
    int id;                               // a constant, the variable that is read or differenced, or a noise's use
    int axis;                             // of a coordinate, an index, a slope or a curvature
    int order;                            // of accuracy, of a difference
    int offset[AXIS_COUNT];               // of a read
    bool varies_along_x;                  // or may
} Expression;

// The result of one statement, or a field as the program finds it.
typedef struct {
    const char *name;             // NULL for a rate, a series, or the argument of a difference
    int field;                    // whose sides it has; -1 for a temporary, which is worked out beyond the sides
    const Expression *definition; // NULL for a field as it is found
    int reach[AXIS_COUNT];        // of the definition, back to values of fields
    int step_reach[AXIS_COUNT];   // back to the start of the program
    bool is_used;
} Variable;

// Statements in order. Variable k is field k as the program finds it, and no variable is assigned twice.
typedef struct {
    Variable *variables;
    int count;
} Program;

// The side of the grid is half a cell beyond the last cell. A cell beyond it has a mirror image m inside.
typedef enum {
    SIDE_PERIODIC,
    SIDE_VALUE,    // 2 f - m
    SIDE_GRADIENT, // m + f times the distance from m along the axis
    SIDE_OUTSIDE,  // f
} SideKind;

typedef struct {
    SideKind kind;
    const Expression *formula; // f. Except for SIDE_OUTSIDE, it is evaluated on the side itself.
} Side;

typedef struct {
    const char *name;
    const Setting *setting;
    const Expression *start; // NULL if it is read from a file
    Side sides[AXIS_COUNT][2];
    int result; // the variable with its new value or its rate; -1 if it never changes
} StencilField;

typedef struct {
    const char *name;
    const Expression *formula; // NULL for one that the deck does not give
    double value;
    bool is_used;
} Constant;

// The first constants. The deck's own follow them.
enum {
    CONSTANT_DT,
    CONSTANT_DX,
    CONSTANT_CELLS = CONSTANT_DX + AXIS_COUNT,
    CONSTANT_LENGTH = CONSTANT_CELLS + AXIS_COUNT,
    CONSTANT_PI = CONSTANT_LENGTH + AXIS_COUNT,
    BUILT_IN_CONSTANTS,
};

typedef enum { INTEGRATOR_EULER, INTEGRATOR_RK3, INTEGRATOR_RK4, INTEGRATOR_NONE } Integrator;

// How often a step runs the statements.
static inline int stage_count(Integrator integrator) {
    return integrator == INTEGRATOR_RK4 ? 4 : integrator == INTEGRATOR_RK3 ? 3 : 1;
}

typedef struct {
    int dimensions;
    int order; // of the differences that name none
    bool is_periodic[AXIS_COUNT];
    Constant *constants;
    StencilField *fields;
    int constant_count, field_count;
    Integrator integrator;
    Program step;   // or the rates
    Program series; // a Total's quantity is an index into `quantities`, which are variables of this
    int *quantities, quantity_count;
} Equations;

// The largest along an axis.
int program_reach(const Program *program, int axis, bool is_of_step);
