// What a grid solver's kernels are given, and what they provide. A step is a list of passes over each subdomain.
//
// A subdomain is a slab of the grid, with ghost planes on the sides where it was cut. A kernel treats all of that as a
// small grid of its own, and applies its usual boundary conditions at both ends. At a cut they are wrong, but they
// spoil only ghosts, which are refilled before a pass reads them. So a kernel needs the slab's origin only for what
// depends on position.
#pragma once

#include "kernels/grid/field.h"
#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

// Indices in the whole grid along the axis that is cut, from `first` to `end - 1`.
typedef struct {
    int64_t first, end;
} PlaneRange;

typedef struct {
    PlaneRange owned;
    // With the ghosts. Index 0 of a field is plane `held.first`, its origin. On a periodic axis it may pass the ends.
    PlaneRange held;
    int64_t grid_length; // the planes of the whole grid
} Slab;

// Temporal blocking: this many steps are taken in one call, with several of them in each pass over memory.
enum { BLOCKED_STEPS = 4 };

typedef struct {
    int steps_in_pass; // 1 where blocking would not pay, and is not used
    Field spare;       // extra memory that it needs
} Blocking;

// One subdomain. Its first field has the grid's shape, cut to the planes that it holds.
typedef struct {
    Field *fields;
    Slab slab;
    const void *constants; // the solver's own, in host memory
    double dt;             // of the steps being run
    int variant;
    int threads;  // cpu
    void *stream; // gpu
    // Set while a CUDA graph of steps is recorded: what a kernel must add to `step` when the graph is replayed.
    const int64_t *replay_shift;
    Blocking blocking;
} StepContext;

// A reduction cuts the whole grid's rows into bands that depend on its size alone. Each band is summed by one thread or
// block, and the bands are added in order, so a total has the same bits for any number of threads or subdomains. Band b
// starts at row `row_count * b / count`. A subdomain takes the bands that start in its own planes, and the last of them
// runs on into its ghosts.
typedef struct {
    int64_t row_count, count; // of the whole grid
    int64_t first, end;       // the subdomain's bands
    int64_t origin_row;       // the row of the whole grid that is the subdomain's row 0
    bool is_y_slowest;        // rows are numbered plane by plane, so in a grid that is cut along y they run up z first
} Bands;

enum { MAX_BANDS = 1024 };

typedef struct {
    double sum, least, most; // the sum is not finite if any value is not
} FieldSummary;

// One solver's kernels for one back end and precision. A quantity is a function of the state at a cell, which the
// solver numbers from 0. Pointers are to the back end's memory. On the GPU these calls only enqueue their work.
typedef struct {
    // One pass of the step from `step` to the next. Its host code may depend only on whether `step` is 0, and on its
    // parity, so that a CUDA graph can replay it.
    bool (*run_pass)(const StepContext *context, int64_t step, int pass, Error *error);
    // Follows the last of a run of steps, with the step that they reach. May be NULL.
    bool (*finish_steps)(const StepContext *context, int64_t step, Error *error);
    // Writes a quantity as packed rows. They count across the subdomain's levels.
    bool (*derive)(const StepContext *context, int64_t step, int quantity, int64_t first_row, int64_t row_count,
                   void *rows, Error *error);
    // Summarises the first `reduced_count` quantities into summaries[band - bands.first][quantity].
    bool (*reduce)(const StepContext *context, int64_t step, Bands bands, FieldSummary *summaries, Error *error);
    int reduced_count;
    // Both may be NULL. The second gives the same bits as BLOCKED_STEPS steps, from any but step 0.
    bool (*plan_blocking)(const StepContext *context, Blocking *blocking, Error *error);
    bool (*run_blocked_steps)(const StepContext *context, int64_t step, Error *error);
    // Both may be NULL. They load and unload kernels that are compiled at run time, once for each domain. What `open`
    // returns is its contexts' `constants`, or NULL on failure.
    void *(*open)(const void *constants, int variant, Error *error);
    void (*close)(void *opened);
} GridKernels;

C_LINKAGE_END
