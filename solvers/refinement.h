// How a solver rewrites its deck for another resolution, which `deckhand converge` asks of it.
//
// The levels of a study must model the same thing up to the same time. Their arrays are lined up by the coordinates of
// their axes (Axis.start and Axis.spacing), so nodes, centres and staggered points need no more description.
#pragma once

#include "solvers/solver.h"

// A range of the coordinate along the axes that have this `direction`.
typedef struct {
    char direction; // 0 ends a list
    double least, most;
} Extent;

// What the driver must know to compare the levels. It passes between processes, so it holds no pointer.
typedef struct {
    double order;     // the scheme's lowest, which limits how fast an error is taken to fall; 0 if it is not known
    Extent region[3]; // only points within these are compared
    bool holds_means; // values are means over their cells, and not samples at points
    bool is_random;   // each level draws its own noise, so that only averages can agree
    bool keeps_grid;  // only the time step is refined
    bool is_stage_unlike[MAX_STAGES]; // its averages depend on where chance has taken each level before it
    char caveat[400];                 // what the study leaves out; may be empty

    // The size of the terms that a series is made of, which its rounding goes with. `largest` has the greatest
    // magnitude of each series. May be NULL.
    double (*size_of_terms)(const Problem *problem, int observable, const double largest[], Arena *arena);
} Comparability;

typedef struct Refinement {
    const Problem *problem; // of the deck as it is
    Setting *group;         // a bound copy of the solver's resolved group, to be rewritten
    double factor;          // this level is so many times finer than the deck: a power of two, which may be 1 or less
    double finest_factor;   // of the study
    Arena *arena;

    // The answers.
    double step_factor; // the steps that the level takes for each one of the deck's
    Comparability comparability;
} Refinement;

// Each takes a number or a list of them, which may be NULL. A count that must stay whole fails if it would not.
void scale_reals(Setting *setting, double factor);
bool scale_counts(Setting *setting, double factor, Error *error);

// For a number of steps that need not be exact. It stays at least `least`.
void scale_roughly(Setting *setting, double factor, int64_t least);

// Adds a sentence to the caveat.
PRINTF_LIKE(2) void add_caveat(Refinement *refinement, const char *format, ...);

// The first setting at or below this one that names a file, or NULL.
const Setting *find_file_setting(const Setting *setting);
