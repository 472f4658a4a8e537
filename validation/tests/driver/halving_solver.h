// A toy solver, a grid of values that halve at every step, and a clock that only its steps move. In the one file of a
// test program that includes this, they take the place of the program's solvers and clock.
#pragma once

#include "validation/tests/support/support.h"

#include "app/job/interrupt.h"
#include "app/job/run_job.h"
#include "app/output/json.h"
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ROWS = 5, COLUMNS = 7, CELLS = ROWS * COLUMNS, CYCLE = 20, GPU_SPEEDUP = 50, MIXED_GAIN = 7 };

typedef struct {
    Problem problem;
    int64_t wrong_cell;                     // that the tuned back end gets wrong, or -1
    double step_seconds, reference_seconds; // that a step pretends to take on all cores, and in the reference
    bool has_wrong_total;
    double barrier_seconds; // that each thread adds to a step
} Halving;

typedef struct {
    const Halving *halving;
    bool is_tuned, is_patch;
    double step_seconds;
    int64_t step;
    float values[CELLS];
} Grid;

static const Key keys[] = {{"steps", KEY_INTEGER, .help = "", .is_required = true},
                           {"wrong_cell", KEY_INTEGER, .help = "", .default_value = "-1"},
                           {"step_seconds", KEY_REAL, .help = "", .default_value = "1e-4"},
                           {"reference_seconds", KEY_REAL, .help = "", .default_value = "1e-3"},
                           {"wrong_total", KEY_INTEGER, .help = "", .default_value = "0"},
                           {"barrier_seconds", KEY_REAL, .help = "", .default_value = "0"},
                           {0}};
static const Key schema = {"halving", KEY_GROUP, .help = "", .is_required = true, .members = keys};

// This takes the place of the program's clock. Only steps move it, so timings are exact and take no time.
static _Atomic int64_t nanoseconds;
double omp_get_wtime(void) { return 1e-9 * (double)nanoseconds; }

static _Atomic int64_t cpu_instances;

static _Atomic int whole_judges[2]; // made in the main thread, and in another
static bool awaits_judge;           // the steps then leave real time for the second

static _Atomic int loads;

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    (void)faults;
    loads++;
    Halving *halving = ARENA_NEW(arena, Halving, 1);
    require(halving, "out of memory");
    *halving = (Halving){{precision, setting_integer(group, "steps"), CELLS, .site_name = "cell", "s", "a small grid",
                          .steps_per_cycle = CYCLE},
                         setting_integer(group, "wrong_cell"),
                         setting_real(group, "step_seconds"),
                         setting_real(group, "reference_seconds"),
                         setting_integer(group, "wrong_total"),
                         setting_real(group, "barrier_seconds")};
    const ArrayInfo value = {.name = "value",
                             .unit = "m",
                             .type = ELEMENT_FLOAT32,
                             .rank = 2,
                             .axes = {{"y", ROWS}, {"x", COLUMNS}},
                             .roles = ROLE_OUTPUT | ROLE_STATE,
                             .per_site = 1};
    problem_add_array(&halving->problem, value, arena);
    problem_add_observable(&halving->problem, (Observable){.name = "corner", .unit = "m", .is_in_frames = true}, arena);
    return &halving->problem;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)problem, (void)backend;
    return (MemoryNeed){.host = sizeof(Grid)};
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    (void)error;
    Grid *grid = malloc(sizeof *grid);
    require(grid, "out of memory");
    cpu_instances += options.backend == BACKEND_CPU;
    const Halving *halving = (const Halving *)problem;
    const double seconds[] = {
        [BACKEND_REFERENCE] = halving->reference_seconds,
        [BACKEND_CPU] =
            halving->step_seconds * host_core_count() / options.threads + halving->barrier_seconds * options.threads,
        [BACKEND_GPU] = halving->step_seconds / GPU_SPEEDUP / (problem->precision == PRECISION_MIXED ? MIXED_GAIN : 1)};
    *grid = (Grid){halving, options.backend != BACKEND_REFERENCE, .step_seconds = seconds[options.backend]};
    for (int k = 0; k < CELLS; k++) grid->values[k] = (float)(k + 1);
    return grid;
}

static bool set_state(void *opaque, const State *state, Error *error) {
    (void)error;
    Grid *grid = opaque;
    grid->step = state->step;
    memcpy(grid->values, state->arrays[0], sizeof grid->values);
    return true;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    (void)error;
    Grid *grid = opaque;
    for (; grid->step < step_of_goal(goal, 0.5); grid->step++) {
        for (int k = 0; k < CELLS; k++) grid->values[k] /= grid->is_tuned && k == grid->halving->wrong_cell ? 3 : 2;
        nanoseconds += llround(1e9 * grid->step_seconds);
    }
    if (awaits_judge && grid->is_tuned && whole_judges[1] == 0) sleep_seconds(0.05);
    *arrival = arrival_at(&grid->halving->problem, grid->step, 0.5);
    return true;
}

static bool observe(void *grid, double values[], Error *error) {
    (void)error;
    const Grid *own = grid;
    values[0] = own->values[0] + (float)(own->is_tuned && own->halving->has_wrong_total);
    return true;
}

static bool read_rows(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Grid *grid = opaque;
    copy_rows(&grid->halving->problem.arrays[array], grid->values, first_row, row_count, values);
    return true;
}

static Profile profile(void *grid) {
    (void)grid;
    return (Profile){.bytes_per_step = 8 * CELLS, .operations_per_step = CELLS};
}

static ReferenceLimits limits(const Problem *problem) {
    return (ReferenceLimits){INT64_MAX, 2, 1, ((const Halving *)problem)->reference_seconds / CELLS};
}

// It has every cell, so that a patch's states are laid out as the grid's.
static bool choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                         Error *error) {
    (void)problem, (void)run, (void)request;
    int64_t *keys_of_cells = ARENA_NEW(arena, int64_t, CELLS);
    require(keys_of_cells, "out of memory");
    for (int64_t k = 0; k < CELLS; k++) keys_of_cells[k] = 2 * k;
    return patch_from_keys(keys_of_cells, CELLS, arena, patch, error);
}

static pthread_t main_thread; // for the test to set

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    if (is_judge && !patch) whole_judges[!pthread_equal(pthread_self(), main_thread)]++;
    Grid *grid = create(problem, (InstanceOptions){BACKEND_REFERENCE, threads}, error);
    grid->is_patch = patch;
    return grid;
}

static bool expect(void *grid, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)array, (void)stored, (void)error;
    for (int k = 0; k < CELLS; k++) expected[k] = ((Grid *)grid)->values[k], tolerance[k] = 0;
    return true;
}

static bool expect_observables(void *grid, double expected[], double tolerance[], Error *error) {
    tolerance[0] = ((Grid *)grid)->is_patch ? INFINITY : 0;
    return observe(grid, expected, error);
}

static const Reference reference = {{memory_needed, create, set_state, advance, observe, read_rows, profile, free},
                                    .limits = limits,
                                    .choose_patch = choose_patch,
                                    .create_on = create_on,
                                    .expect = expect,
                                    .expect_observables = expect_observables};
static const Solver solver = {&schema,
                              LAYOUT_PLAIN,
                              {[PRECISION_DOUBLE] = true, [PRECISION_MIXED] = true},
                              .load = load,
                              .tuned = &reference.stepper};

const Registered registry[] = {{&solver, &reference}};
const int registry_count = 1;

// Ceilings cannot be measured by a clock that stands still.
static KnownCeilings ceilings = {true, {1e9, 1e9, 1e9}};
static const Machine cpu = {BACKEND_CPU, 1, .cpu_ceilings = &ceilings};

static ExitStatus run_deck_on(Machine machine, const char *name, const char *text, Report *row) {
    write_text("deck.cfg", "solver = \"halving\"; %s", text);
    const Options options = {.output_folder = "out"};
    Arena arena = {0};
    Deck deck;
    *row = (Report){0};
    require_ok(deck_open("deck.cfg", &options, &arena, &deck, &test_error));
    run_job(&(Task){&deck, 0, name}, &options, &machine, (Manner){.is_quiet = true}, row);
    arena_free(&arena);
    return row->exit_status;
}

static ExitStatus run_deck(const char *name, const char *text, Report *row) {
    Machine machine = cpu;
    machine.threads = host_core_count();
    return run_deck_on(machine, name, text, row);
}

static json_t *summary_of_run(const char *name, const char *text) {
    Report row;
    assert_int_equal(run_deck(name, text, &row), EXIT_OK);
    json_t *summary = json_load_file(format_path("out/%s/summary.json", name).text, 0, NULL);
    require(summary, "%s has no summary", name);
    return summary;
}
