// Tolerances for a grid solver by the rule of jitter.h, so that its reference needs no error analysis. A judge steps
// TWIN_COUNT twins beside its own state. A twin's state is jittered when it is set and after every step, and its
// constant fields when they are read. The spread of any value over the twins is that value's tolerance.
//
// The rule shows how a result responds to its inputs, which leaves two things to the solver. Where a step subtracts
// two large values that move together, it passes one of them through `jittered`. A jump, such as a limiter's switch,
// needs a stated allowance, since among millions of cells the twins would now and then all miss one.
#pragma once

#include "validation/reference/grid/model.h"

enum { TWIN_COUNT = 4 };

// In a twin, the value moved by its rounding; elsewhere the value itself. `use` tells a cell's values apart, and the
// solver's own count down from -1.
double jittered(const GridState *state, double value, int64_t cell, int use);

// A field that no step changes, at a cell; zero if the grid lacks it.
static inline double fixed_value(const GridState *state, int field, int64_t cell) {
    const double value = state->fixed[field] ? state->fixed[field][cell] : 0;
    return state->jitter > 0 ? jittered(state, value, cell, field) : value;
}

// Any function of a state at a cell, with its tolerance. `which` is passed on.
typedef double CellFunction(const GridState *state, int which, int64_t cell);
Bounded bounded_by_twins(const GridState *state, CellFunction *function, int which, int64_t cell);

// The same in two parts, for a judge that asks often enough to keep each cell's spread.
double spread_at(const GridState *state, CellFunction *function, int which, int64_t cell);
Bounded bounded_by_spreads(const GridState *state, double value, const double *spreads, int64_t cell);

// These are for model.c. The first leaves the arena failed if it has no room.
void create_twins(GridState *state);
void reset_twins(GridState *state);
void step_twins(GridState *state, double dt);
