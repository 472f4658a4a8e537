// What the grid solvers share: a problem made of fields, and one Stepper that runs it on either tuned back end.
#pragma once

#include "kernels/grid/family.h"
#include "kernels/grid/plan.h"
#include "kernels/runtime/host.h"
#include "solvers/grid/clock.h"

struct GridProblem;

// Works out an array on the host, such as a slice or a level's mean, by lines as `read_lines` does. It fetches the
// other arrays that it needs from the instance, through the stepper.
typedef bool DigestFunction(const struct GridProblem *grid, const Stepper *stepper, void *instance, int array,
                            int64_t first_line, int64_t line_count, void *values, Error *error);

// Where an array's values are. A series is a ring of rows in its field.
typedef struct {
    bool is_derived;
    int quantity;           // if derived
    int field[2];           // otherwise, at even and at odd steps
    DigestFunction *digest; // in place of both; `quantity` is then the solver's to use
} ArraySource;

// An observable is offset + factor times a statistic of a reduced quantity over all cells.
typedef struct {
    int quantity;
    enum { STATISTIC_SUM, STATISTIC_MEAN, STATISTIC_LEAST, STATISTIC_MOST } statistic;
    double factor, offset;
} Total;

typedef struct GridProblem {
    Problem problem;
    int64_t nx, ny, nz;
    Axis axes[AXIS_COUNT]; // arrays leave out an axis that has no name
    ElementType type;
    GridClock clock;

    GridPlan plan;
    ArraySource *sources; // of each array
    Total *totals;        // of each observable

    const void *constants; // for the kernels
    KernelFamily kernels;
    double bytes_per_cell, operations_per_cell; // of one step

    // Names the start that has to be made whole, in memory that is freed after loading; otherwise NULL. See
    // grid_finish.
    const char *whole_start_because;

    Arena *arena;     // of the problem, while it loads
    ArrayInfo unused; // what grid_add_array returns once the arena has failed
} GridProblem;

extern const Stepper grid_stepper;

// The first step of loading. The fields are absent until they are added, a step has one pass, and the grid is cut along
// z. Returns false if the arena has failed.
bool grid_begin(GridProblem *grid, int field_count, Arena *arena);

// Sets the size and the element type. Fails if `field_count` such fields cannot fit the host, where validation and
// timing take whole states, or on several ranks if a rank's share cannot. `group` is the solver's, in the deck.
bool grid_set_size(GridProblem *grid, const Setting *group, const int64_t cells[AXIS_COUNT], int field_count,
                   Error *error);

// Gives a field the grid's shape. It is split among the subdomains.
void grid_add_field(GridProblem *grid, int field);

// A field with a shape of its own, and the problem's precision.
void grid_add_shaped_field(GridProblem *grid, int field, int64_t nx, int64_t ny, int64_t nz, FieldPlacement placement);

// A field that is a constant list: of reals in the problem's precision, or of any bytes, which are not copied.
void grid_add_table(GridProblem *grid, int field, const double *values, int64_t count, Arena *arena);
void grid_add_bytes(GridProblem *grid, int field, const void *bytes, int64_t count);

static inline void grid_store(const GridProblem *grid, void *values, int64_t index, double value) {
    if (grid->type == ELEMENT_FLOAT32) {
        ((float *)values)[index] = (float)value;
    } else {
        ((double *)values)[index] = value;
    }
}

static inline ArraySource held_in(int even_field, int odd_field) {
    return (ArraySource){.field = {even_field, odd_field}};
}
static inline ArraySource derived_as(int quantity) { return (ArraySource){.is_derived = true, .quantity = quantity}; }

// Declares that a pass reads one field at even steps and another at odd ones, up to `reach` planes away. See FieldRead.
void grid_add_read(GridProblem *grid, int pass, int even_field, int odd_field, int reach, Arena *arena);

// An array over the grid's axes, slowest first. The pointer is good until the next array is added.
ArrayInfo *grid_add_array(GridProblem *grid, const char *name, const char *unit, unsigned roles, ArraySource source);

// An array with axes of its own.
ArrayInfo *grid_add_shaped_array(GridProblem *grid, ArrayInfo array, ArraySource source);

// Returns the observable's index.
int grid_add_total(GridProblem *grid, const char *name, const char *unit, Total total);

void grid_add_invariant(GridProblem *grid, Invariant invariant);
void grid_add_guard(GridProblem *grid, Guard guard);
void grid_add_parameter(GridProblem *grid, Parameter parameter);

double total_of(const GridProblem *grid, Total total, FieldSummary summary);

// The relative error of one rounding in the problem's precision, and a bound on what underflow can lose.
static inline double grid_rounding(const GridProblem *grid) {
    return grid->type == ELEMENT_FLOAT32 ? 0x1p-24 : 0x1p-53;
}
static inline double grid_underflow(const GridProblem *grid) {
    return grid->type == ELEMENT_FLOAT32 ? 0x1p-126 : 0x1p-1022;
}

// How far a back end's sum over all cells may be off, as a share of the sum of their magnitudes.
double grid_summation_error(const GridProblem *grid);

// As "100 x 50".
Label grid_size_text(const GridProblem *grid);
