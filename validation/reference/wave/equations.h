// The wave equation's reference.
#pragma once

#include "solvers/wave/wave.h"
#include "validation/reference/grid/twins.h"

static inline const WaveProblem *wave_of(const GridState *state) { return (const WaveProblem *)state->grid; }

void reference_wave_step(GridState *state, double dt);

// Calls `visit` for each node of a footprint, with its place among the cells, which is -1 if a patch lacks it.
typedef void VisitNode(void *context, int64_t cell, double weight);
void for_each_node(const GridState *state, const Footprint *footprint, VisitNode *visit, void *context);
