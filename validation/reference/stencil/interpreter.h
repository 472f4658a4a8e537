// The stencil solver's reference. It walks each statement's tree at every cell, and keeps every statement's result.
//
// Between sides, its cells go on beyond the grid as far as any statement reaches. There a field follows its sides, and
// a temporary its own formula.
#pragma once

#include "solvers/stencil/stencil.h"
#include "validation/reference/grid/twins.h"

// One for a state and its twins, which take their steps in turn.
typedef struct {
    GridModel model; // the state's own points here
    Arena arena;
    const StencilProblem *stencil;

    int64_t count;   // of cells, with those beyond the sides
    Cell *cells;     // whose `at` is the index in the grid
    int64_t *places; // of each of the state's cells among these
    double **variables;
    double **starts, **rates[4];         // of each field, for an integrator
    double **quantities[1 + TWIN_COUNT]; // at the state's cells: its own, and then each twin's
} Interpreter;

// Fills in all but the model. It leaves the arena failed if it has no room.
void begin_interpreter(Interpreter *interpreter, const GridState *state);

// The arrays that it keeps for each cell.
int interpreter_arrays(const Equations *equations);

void interpret_step(GridState *state, double dt);
void interpret_series(const GridState *state, double *const *quantities);

// Where and when a formula is evaluated.
typedef struct {
    const GridState *state;
    const Interpreter *interpreter;
    int64_t cell;
    double index[AXIS_COUNT]; // the cell's, unless it is moved to a side
    double time;
    int use; // for `jittered`
} Point;

double evaluate_at(Point *point, const Expression *formula);

// In a twin, the value moved by what one operation could do to it.
double rounded(Point *point, double value);
