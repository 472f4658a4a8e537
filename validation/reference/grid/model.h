// The Reference table for a grid solver. The solver's reference supplies the equations, as a GridModel. Its tolerances
// come from twins (twins.h), or from formulas of its own where that would cost too much.
#pragma once

#include "validation/reference/grid/cells.h"

// A value, and how far a correct run at the problem's precision may be from it.
typedef struct {
    double value, tolerance;
} Bounded;

typedef struct GridState {
    Arena arena;
    const GridProblem *grid;
    const struct GridModel *model;
    const Patch *patch;
    bool is_judge;
    int threads;
    int64_t count, step;
    const Cell *cells;
    double **values; // for each cell, of the arrays that are state; the ring of a series
    double **scratch;
    double **fixed; // for each cell, of the plan's fields that no step changes; see fixed_value
    void *own;      // what the model's `prepare` made; twins share it

    struct GridState *twins; // of a judge whose model has them
    double jitter;           // relative; 0 except in a twin
    int rerun;               // which twin this is

    // Since the state was last set:
    double steps_taken;
    double scale;     // the largest size of any cell
    double tolerance; // for a value of that size, after those steps

    bool has_totals; // of the present state
    Bounded *totals;
} GridState;

typedef struct GridModel {
    ReferenceLimits (*limits)(const GridProblem *grid);
    PatchShape (*patch_shape)(const GridProblem *grid, Arena *arena);
    int scratch_count;
    void (*step)(GridState *state, double dt);
    // For one tolerance in all cells, which follows the largest. Both are NULL in a model with twins.
    double (*size_of_cell)(const GridState *state, int64_t cell); // to which its rounding errors are proportional
    double (*measure_tolerance)(const GridState *state);
    Bounded (*element)(const GridState *state, int array, int64_t cell);
    Bounded (*term)(const GridState *state, int observable, int64_t cell); // what is summed, or compared
    Bounded (*sample)(const GridState *state, int64_t index);              // of a series' present row; may be NULL
    bool has_twins;
    // An element of an array that is not indexed by cell, such as a slice. It may be NULL if there is no such array.
    Bounded (*digest)(const GridState *state, int array, int64_t index);
    bool (*prepare)(GridState *state, Error *error); // sets `own` in place of `fixed`; may be NULL
    void (*diagnose)(GridState *state);              // follows every change of a state or of a twin; may be NULL
} GridModel;

#define PRAGMA(text) _Pragma(#text)
#define FOR_EACH_CELL(k, state)                                                                                        \
    PRAGMA(omp parallel for num_threads((state)->threads) if ((state)->count > 2048))                                  \
    for (int64_t k = 0; k < (state)->count; k++)

static inline void swap_values(double **a, double **b) {
    double *first = *a;
    *a = *b;
    *b = first;
}

void *model_create(const GridModel *model, const Problem *problem, const Patch *patch, bool is_judge, int threads,
                   Error *error);
ReferenceLimits model_limits(const GridModel *model, const Problem *problem);
MemoryNeed model_memory(const GridModel *model, const Problem *problem);
bool model_set_state(void *state, const State *stored, Error *error);
bool model_advance(void *state, Moment goal, Arrival *arrival, Error *error);
bool model_observe(void *state, double values[], Error *error);
bool model_read(void *state, int array, int64_t first_row, int64_t row_count, void *values, Error *error);
Profile model_profile(void *state);
void model_destroy(void *state);
bool model_expect(void *state, int array, const double *stored, double *expected, double *tolerance, Error *error);
bool model_expect_observables(void *state, double expected[], double tolerance[], Error *error);

#define DEFINE_GRID_REFERENCE(name, model)                                                                             \
    static MemoryNeed memory_needed(const Problem *problem, Backend backend) {                                         \
        (void)backend;                                                                                                 \
        return model_memory(&(model), problem);                                                                        \
    }                                                                                                                  \
    static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {     \
        return model_create(&(model), problem, patch, is_judge, threads, error);                                       \
    }                                                                                                                  \
    static void *create(const Problem *problem, InstanceOptions options, Error *error) {                               \
        return create_on(problem, NULL, false, options.threads, error);                                                \
    }                                                                                                                  \
    static ReferenceLimits limits_of(const Problem *problem) { return model_limits(&(model), problem); }               \
    static bool choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,        \
                             Error *error) {                                                                           \
        const GridProblem *grid = (const GridProblem *)problem;                                                        \
        return choose_grid_patch(grid, (model).patch_shape(grid, arena), run, request, arena, patch, error);           \
    }                                                                                                                  \
    const Reference name = {{memory_needed, create, model_set_state, model_advance, model_observe, model_read,         \
                             model_profile, model_destroy},                                                            \
                            limits_of,                                                                                 \
                            choose_patch,                                                                              \
                            create_on,                                                                                 \
                            model_expect,                                                                              \
                            model_expect_observables}
