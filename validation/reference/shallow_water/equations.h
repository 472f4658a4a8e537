// The shallow-water reference. It takes the geometry from the sphere's radius or the plane's spacing, not from the
// tables of the tuned back ends.
#pragma once

#include "solvers/shallow_water/shallow_water.h"
#include "validation/reference/grid/twins.h"

enum { WATER_SCRATCH_COUNT = WATER_VARIABLES };

void reference_water_step(GridState *state, double dt);

static inline const WaterProblem *water_of(const GridState *state) { return (const WaterProblem *)state->grid; }

// The cosine of the latitude, `rows` from the southern edge; 1 on a plane.
double row_cosine(const WaterProblem *water, double rows);

// At the south-west corner of the cell that is (i, j) from cell k.
typedef struct {
    double vorticity, coriolis, geopotential;
} Corner;

Corner corner_near(const GridState *state, int64_t k, int i, int j);

// For unit mass, at a cell's centre.
double kinetic_energy_near(const GridState *state, int64_t k, int i, int j);

// The fall in velocity across a cell, as far as the flow converges there, over the speed of gravity waves.
double compression_at(const GridState *state, int64_t k);
