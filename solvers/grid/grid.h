// What the grid solvers share: a problem made of fields, and one Stepper that runs it on either tuned back end.
#pragma once

#include "kernels/grid/space.h"
#include "solvers/solver.h"

// Observables are the mean, minimum and maximum of the first array.
enum { GRID_MEAN, GRID_MINIMUM, GRID_MAXIMUM, GRID_OBSERVABLE_COUNT };

typedef struct GridProblem {
    Problem problem;
    int64_t nx, ny, nz;
    ElementType type;
    double dt;

    int field_count;
    Field shapes[MOST_FIELDS];
    const void *start[MOST_FIELDS];     // packed values of `type`; NULL for a field that starts at zero
    int field_of_array[MOST_ARRAYS][2]; // at even and at odd steps

    const void *constants; // for the kernels
    GridStep *cpu_step, *gpu_step;
    // May change the shapes of scratch fields to suit a back end; NULL if none has to.
    void (*shape_scratch)(const struct GridProblem *grid, InstanceOptions options, Field fields[]);
    double bytes_per_cell, operations_per_cell; // of one step
} GridProblem;

extern const Stepper grid_stepper;

// Sets the size, the element type and the observables. Fails if `field_count` such fields cannot fit the host.
bool grid_set_size(GridProblem *grid, const int64_t cells[3], int field_count, Error *error);

// An array [z, y, x] with unit spacing, which is both output and state.
ArrayInfo grid_array(const GridProblem *grid, const char *name, const char *unit);
