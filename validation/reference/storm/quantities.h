// What the storm reference expects of a result, and within what tolerances.
#pragma once

#include "validation/reference/storm/equations.h"

// The functions of a GridModel.
void storm_diagnose(GridState *state);
Bounded storm_element(const GridState *state, int array, int64_t cell);
Bounded storm_term(const GridState *state, int observable, int64_t cell);
Bounded storm_digest(const GridState *state, int array, int64_t index);

// Those of its Reference. They first work out the spreads that the functions above need in a judge.
bool storm_expect(void *judge, int array, const double *stored, double *expected, double *tolerance, Error *error);
bool storm_expect_observables(void *judge, double expected[], double tolerance[], Error *error);
