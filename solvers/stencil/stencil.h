// The solver whose equations are written in the deck. docs/stencil.md has the language.
//
// A deck is parsed into trees (equations.h). For the cpu and gpu back ends they become a graph of operations (graph.h),
// which is cut into passes (lowering.h) and printed as C and CUDA (sources.h).
#pragma once

#include "solvers/stencil/lowering.h"

typedef struct {
    GridProblem grid;
    Equations equations;
    StencilCode code;
    int *fields_of_array; // which of the equations' fields each of the problem's arrays is
} StencilProblem;

Problem *stencil_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

bool stencil_refine(struct Refinement *refinement, Error *error);

// The parts of loading, in order. Each returns false after reporting a fault, or if the arena has failed.
typedef struct {
    StencilProblem *stencil;
    Setting *group;
    Arena *arena;
    Faults *faults;
} StencilLoader;

bool read_equations(const StencilLoader *loader);
bool read_series(const StencilLoader *loader);
bool compile_equations(const StencilLoader *loader, CodeFacts *facts); // those two, and on to the kernels' sources
bool set_starts(const StencilLoader *loader, Arena *scratch);

// Stops a run whose fields outgrow their limits, which follow the largest of the starting values. False if the arena
// has failed.
bool guard_fields(const StencilLoader *loader, double largest_start);

// For Comparability.
double stencil_size_of_terms(const Problem *problem, int observable, const double largest[], Arena *arena);

// The power of the spacing with which dt must fall for the step to stay stable.
int stable_power(const Equations *equations, Arena *arena);

// Whether a variable reads its neighbours with no factor of the spacing, so that it means something else on another
// grid. One for each of the program's variables, or NULL if the arena has failed.
const bool *find_grid_units(const Equations *equations, const Program *program, Arena *arena);

// Reports the error against the setting, and returns false.
bool refuse_setting(const StencilLoader *loader, const Setting *setting, const Error *error);
