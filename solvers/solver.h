// The table that every solver fills in. The driver knows no physics and a solver knows no output file:
// output, validation and timing are written once, against this header.
#pragma once

#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"
#include "solvers/array.h"
#include "solvers/schema/settings.h"
#include <stdio.h>

enum { MAX_PHASES = 6, MAX_STAGES = 16, MAX_EVENTS = 20 };

typedef enum { BACKEND_REFERENCE, BACKEND_CPU, BACKEND_GPU, BACKEND_COUNT } Backend;

// How the writer arranges arrays in a result.
typedef enum { LAYOUT_PLAIN, LAYOUT_H5MD, LAYOUT_CF } Layout;

// For an observable that should eventually grow linearly with the time since `first_step`. Its slope, times `factor`,
// is reported among the averages.
typedef struct {
    const char *name, *unit; // no name if there is none
    double factor;
    int64_t first_step;
} Growth;

typedef struct {
    const char *name, *unit;
    bool is_in_frames; // every observable is in the finer series
    bool is_averaged;  // in the stages whose `is_averaged` is set
    Growth growth;
} Observable;

// A stage has met its target if this observable ends at or below `most`.
typedef struct {
    const char *cure; // NULL if the stage has no target
    int observable;
    double most;
} Target;

// Steps that do one kind of work. The state at a step between two stages is the earlier one's.
typedef struct {
    const char *name; // may be NULL
    int64_t first_step, last_step;
    double first_time;
    bool is_averaged;
    int64_t settling_steps; // that averages leave out
    Target target;
} StageInfo;

// An observable that the deck's physics keeps. After n steps it may differ from its first value by
//   absolute + n absolute_per_step + (relative + min(n relative_per_step, most_growth)) scale
// where scale is the largest magnitude that `scale_observable` takes in the run, raised to `scale_power`.
typedef struct {
    int observable, scale_observable;
    double scale_power;
    double absolute, absolute_per_step, relative, relative_per_step, most_growth;
    const char *cure;              // what usually helps if it does not hold; may be NULL
    int64_t first_step, last_step; // it holds only for the rows between these, unless the last is 0
    bool is_from_row_to_row;       // compare each row with the one before, not the first, to allow drift but no jump
    bool may_fall;                 // only a rise counts
} Invariant;

// A range that the physics, or the scheme, keeps an observable in. A run that leaves it is wrong, however well it
// agrees with the reference. It stops as soon as that is seen, and validation checks a stored result against it too.
typedef struct {
    int observable;
    double least, most;
    const char *meaning;           // the cause and the cure
    const char *array;             // whose extreme element the observable is, so that it can be named; may be NULL
    bool is_on_mean;               // it bounds only the mean over the rows, and so is judged after the run
    int64_t first_step, last_step; // as for an invariant
} Guard;

// A fact about the whole problem that a reader of the result needs: text, or else numbers.
typedef struct {
    const char *name, *text;
    int count;
    double numbers[3];
} Parameter;

// A loaded deck, the same for every back end, and constant once loaded. A solver extends it by making it
// the first member of a larger struct.
typedef struct {
    Precision precision;
    int64_t step_count; // 1 for a one-shot solver
    int64_t site_count; // atoms, cells or samples; a unit of work is one site for one step
    double dt;          // the model time that a step of the last stage takes; 0 if it only counts steps
    const char *site_name, *time_unit;
    const char *headline; // the problem in a few words, for the log

    // These lists grow through problem_add_array and its like.
    ArrayInfo *arrays;
    Observable *observables;
    Invariant *invariants;
    Parameter *parameters;
    Guard *guards;
    int array_count, observable_count, invariant_count, parameter_count, guard_count;

    StageInfo stages[MAX_STAGES]; // none, if the run is a single stage without averages
    int stage_count;
    struct Correlation *correlations; // see correlation.h
    int correlation_count;
    int block_count; // blocks per stage, for the standard errors of its averages

    int64_t event_steps[MAX_EVENTS]; // at which something happens that validation should see
    int event_count;

    bool is_last_step_special; // a longer run would take that step differently
    int64_t series_depth;      // an instance keeps only this many of the newest rows of a ROLE_SERIES array
    bool is_one_shot;          // a step past the last does the same work again
    int64_t steps_per_cycle;   // a timing sample this long includes the work that only some steps do
    int variant;               // the deck's choice among the solver's variants

    // Each step is a piece of work of its own, such as a seismic shot, and an instance takes a cycle of them at once.
    // Step 0 then has no row in a ROLE_SERIES array, and a window is never cut down to a patch.
    bool has_independent_steps;

    // Why the cpu and gpu back ends are inaccurate by design on this problem; NULL if they are not.
    const char *inexact_because;
    // Why a run of it is wrong, however well it agrees with the reference; NULL if it is not. It is for the defaults
    // of an earlier release, which a stored deck keeps.
    const char *wrong_because;
    // Why this case cannot run on several ranks, though its solver can; NULL if it can.
    const char *unsplit_because;

    // Of kernels that are compiled for this problem, which its folder keeps. NULL if it has none.
    const char *c_source, *cuda_source;
} Problem;

// The arrays tagged ROLE_STATE at one step, with all of ROLE_RESTART or none; the other entries are NULL.
typedef struct {
    int64_t step;
    void **arrays;       // one for each of the problem's
    double *observables; // likewise
    // A state that is read for several ranks stays in its file, and all of `arrays` are NULL.
    const char *file;
    const int64_t *offsets; // of each array in that file, in bytes; 0 for one that it lacks
} State;

// Each appends to one of the problem's lists, which may move, and returns the new entry's index. If the arena has
// failed, nothing is added and the index is -1.
int problem_add_array(Problem *problem, ArrayInfo array, Arena *arena);
int problem_add_observable(Problem *problem, Observable observable, Arena *arena);
int problem_add_invariant(Problem *problem, Invariant invariant, Arena *arena);
int problem_add_parameter(Problem *problem, Parameter parameter, Arena *arena);
int problem_add_guard(Problem *problem, Guard guard, Arena *arena);

// A state at `step` whose arrays are all NULL, and whose observables are zero.
bool state_create(const Problem *problem, int64_t step, Arena *arena, State *state, Error *error);

typedef struct {
    Backend backend;
    int threads;
    int variant;
    int subdomains; // into which a grid is cut on the cpu and gpu back ends; 0 counts as 1
    // The ranks that share the work, or NULL. All of them make the same calls, and `read` fills only rank 0's values.
    const struct Comm *comm;
} InstanceOptions;

typedef struct {
    int64_t step;
    double time;
} Moment;

typedef enum { STOPPED_AT_GOAL, STOPPED_AT_STAGE_END, STOPPED_AT_JOB_END } Stop;

typedef struct {
    Moment moment;
    Stop stop;
    // The steps of this call that were skipped without work. They count in no rate, and run to the end of the stage.
    int64_t idle_steps;
} Arrival;

// What an instance has cost so far, as of its last `observe`.
typedef struct {
    double bytes_per_step;      // that must cross the memory bus
    double operations_per_step; // by the best serial algorithm
    bool computes_in_double;    // which arithmetic ceiling applies
    double bytes_held;
    int phase_count;
    struct {
        const char *name;
        double seconds;
    } phases[MAX_PHASES];
    double planning_seconds; // the part of `create` that another run of this size could be spared
    // If the problem is cut into tiles, a step does only the first, and `read` does the others.
    int64_t tile_count;
    double share_of_step;   // one tile's fraction of the work; 0 without tiles
    double seconds_in_read; // spent computing tiles in `read`
    Label plan;             // how it goes about the problem, if it had a choice
    int subdomains;         // into which its grid is cut, on all ranks together
    double halo_seconds;    // the part of its steps that went on halos and not on arithmetic
} Profile;

typedef struct {
    double host, device;
    Error refusal; // has a message if the problem cannot run at all
} MemoryNeed;

// A running copy of a problem on one back end.
//
// In a deterministic method, advancing in two calls gives the same bits as in one, and `observe` and
// `read` change nothing that later steps depend on.
typedef struct {
    MemoryNeed (*memory_needed)(const Problem *problem, Backend backend);
    // At the problem's first step. Returns NULL on failure.
    void *(*create)(const Problem *problem, InstanceOptions options, Error *error);
    bool (*set_state)(void *instance, const State *state, Error *error);
    // Until the goal's step or time, whichever comes first, or the end of a stage. A goal past the end of
    // the job is allowed, for timing.
    bool (*advance)(void *instance, Moment goal, Arrival *arrival, Error *error);
    bool (*observe)(void *instance, double values[], Error *error);
    // Rows are along the first axis. The writer asks for a large array in bounded slabs, so a one-shot
    // solver whose result does not fit in memory can compute each slab when it is asked for.
    bool (*read)(void *instance, int array, int64_t first_row, int64_t row_count, void *values, Error *error);
    Profile (*profile)(void *instance);
    void (*destroy)(void *instance);
    // As `read`, but by lines along the last axis, so that validation can fetch a few cells without reading whole
    // levels of a grid. May be NULL.
    bool (*read_lines)(void *instance, int array, int64_t first_line, int64_t line_count, void *values, Error *error);
    // What one of several ranks needs. NULL if the solver cannot be split, and so ignores InstanceOptions.comm.
    MemoryNeed (*memory_of_rank)(const Problem *problem, Backend backend, int rank, int ranks);
} Stepper;

// A selectable way for the gpu back end to do the same work.
typedef struct {
    const char *name;
    bool is_deterministic;
} Variant;

// What a ROLE_RESULT array is made from, so that a report can show it before and after.
typedef struct {
    // In place of `load`: only as much of the problem as the two functions below need, which reads no large file.
    Problem *(*open)(Setting *group, Arena *arena, Faults *faults);
    ArrayInfo (*describe)(const Problem *problem); // only its axes and `is_complex` count
    // Elements in row-major order, of which a complex one is two doubles.
    bool (*read)(const Problem *problem, int64_t first, int64_t count, double *values, Error *error);
} InputArray;

// The frames of a stored result.
typedef struct StoredFrames {
    int64_t count;
    const int64_t *steps;
    const bool *holds; // each of the problem's arrays
    bool (*read)(const struct StoredFrames *frames, int64_t frame, int array, double *values, Error *error);
} StoredFrames;

// A format in which other programs can read a state, or all frames.
typedef struct {
    const char *name, *ending; // as "xyz" and ".xyz"
    // Fails if the state lacks an array that it needs. The caller checks the stream for errors.
    bool (*write)(const Problem *problem, const State *state, FILE *out, Error *error);
    bool (*write_frames)(const Problem *problem, const StoredFrames *frames, FILE *out, Error *error); // in its place
    bool (*check)(const Problem *problem, Error *error); // fails if the format does not suit the problem; may be NULL
} Export;

struct Refinement;

typedef struct {
    const Key *schema; // a group, whose name is the solver's
    Layout layout;
    bool has_precision[PRECISION_COUNT];
    const Variant *variants;
    int variant_count;
    bool has_one_baseline; // the cpu is timed in variant 0, since the others are not the best that it can do

    // Reports keys that contradict each other. It also runs on a group with faulty values. May be NULL.
    void (*check)(const Setting *group, Faults *faults);
    // Reads the inputs, and adds to `group` the defaults that depend on them. Everything is allocated in
    // `arena`. Returns NULL after reporting a fault; the caller reports a failure of the arena.
    Problem *(*load)(Setting *group, Precision precision, Arena *arena, Faults *faults);
    // Rewrites a deck for another resolution: see refinement.h. NULL if the solver has nothing to refine.
    bool (*refine)(struct Refinement *refinement, Error *error);
    const Stepper *tuned;    // the cpu and gpu back ends
    const InputArray *input; // may be NULL
    const Export *exports;
    int export_count;
} Solver;

#define SOLVER(name) extern const Solver name##_solver;
#include "solvers/list.h"
#undef SOLVER

// As "atom-steps/s".
Label rate_unit(const Problem *problem);

// The last step that a longer run of the same deck passes through too.
static inline int64_t last_common_step(const Problem *problem) {
    return problem->is_one_shot ? 0 : problem->step_count - problem->is_last_step_special;
}

// The rows that a ROLE_SERIES array has once this step is recorded.
static inline int64_t series_rows_at(const Problem *problem, int64_t step) {
    return step + !problem->has_independent_steps;
}

// Whether the guard applies at this step.
static inline bool guard_covers(const Guard *guard, int64_t step) {
    return step >= guard->first_step && (guard->last_step == 0 || step <= guard->last_step);
}

// The stage of the state at `step`; NULL if the problem has none.
const StageInfo *stage_at(const Problem *problem, int64_t step);

// Its name, or else as "stage 2".
Label stage_label(const Problem *problem, const StageInfo *stage);

// -1 if the solver has none of this name, which may be NULL.
int find_variant(const Solver *solver, const char *name);

// NULL if the solver has none of this name.
const Export *find_export(const Solver *solver, const char *name);

// The `observe` of a solver that has no observables.
bool observe_nothing(void *instance, double values[], Error *error);

// The ROLE_LAST array that has the last values of this one, or -1.
int last_copy_of(const Problem *problem, int array);

// Simulated nanoseconds in a day, from a rate in site-steps a second at this step. NaN unless the problem's time is in
// femtoseconds or picoseconds, and in a stage that only seeks a target.
double nanoseconds_per_day(const Problem *problem, int64_t step, double rate);

// The index of the result, if that is one number; otherwise -1.
int lone_result(const Problem *problem);

// The first step at or after a goal, for a solver with a constant time step.
int64_t step_of_goal(Moment goal, double dt);
Arrival arrival_at(const Problem *problem, int64_t step, double dt);
