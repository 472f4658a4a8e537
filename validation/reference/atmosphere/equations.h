// The atmosphere's reference.
#pragma once

#include "solvers/atmosphere/atmosphere.h"
#include "validation/reference/grid/twins.h"

enum { ATMOSPHERE_SCRATCH_COUNT = 3 * MAX_VARIABLES };

void reference_atmosphere_step(GridState *state, double dt);

static inline double pressure_of(double rho_theta) { return PRESSURE_FACTOR * pow(rho_theta, HEAT_RATIO); }
