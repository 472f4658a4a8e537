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

// Stops a run whose fields outgrow their limits, which follow the largest of the starting values.
void guard_fields(const StencilLoader *loader, double largest_start);

// Reports the error against the setting, and returns false.
bool refuse_setting(const StencilLoader *loader, const Setting *setting, const Error *error);
