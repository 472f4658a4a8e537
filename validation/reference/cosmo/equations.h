// The state of the COSMO reference, and its two steps.
#pragma once

#include "solvers/cosmo/cosmo.h"
#include "validation/reference/grid/gather.h"

// A value, and how far a correct run at the problem's precision may be from it.
typedef struct {
    double value, bound;
} BoundedValue;

typedef struct {
    Arena arena;
    const CosmoProblem *cosmo;
    bool is_patch;
    int threads;
    int64_t count, step;
    const Cell *cells;
    BoundedValue *field, *scratch[2];
    double **inputs; // from gather_fixed_fields, once a step needs them
} CosmoState;

void reference_diffuse(CosmoState *state);
void reference_advect(CosmoState *state);
