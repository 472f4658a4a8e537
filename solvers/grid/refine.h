// What the grid solvers share in refining a deck.
#pragma once

#include "solvers/grid/grid.h"
#include "solvers/refinement.h"

// Divides the step of CLOCK_KEYS by this factor, and keeps the time at which the run ends.
void shorten_steps(Refinement *refinement, double factor);

// The same, by the level's factor to this power.
void refine_clock(Refinement *refinement, int power);

// An input that has a value for each cell exists at only one resolution. If the key at `path` gives one, the study
// keeps the grid, and says why.
void keep_grid_for_file(Refinement *refinement, const char *path);

// The factor for the cells along an axis.
static inline double grid_factor(const Refinement *refinement) {
    return refinement->comparability.keeps_grid ? 1 : refinement->factor;
}
