// The driver knows no physics: here it runs a solver that it has never seen, a grid of values that halve at
// every step. This file's list of solvers takes the place of the program's.
#include "validation/tests/support.h"

#include "app/run_job.h"
#include <stdlib.h>

enum { ROWS = 5, COLUMNS = 7, CELLS = ROWS * COLUMNS };

typedef struct {
    Problem problem;
    int64_t wrong_cell; // that the tuned back end gets wrong, or -1
} Halving;

typedef struct {
    const Halving *halving;
    bool is_tuned;
    int64_t step;
    float values[CELLS];
} Grid;

static const Key keys[] = {{"steps", KEY_INTEGER, .help = "", .is_required = true},
                           {"wrong_cell", KEY_INTEGER, .help = "", .fallback = "-1"},
                           {0}};
static const Key schema = {"halving", KEY_GROUP, .help = "", .is_required = true, .members = keys};

static void check(const Setting *group, Faults *faults) { (void)group, (void)faults; }

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    (void)faults;
    Halving *halving = ARENA_NEW(arena, Halving, 1);
    require(halving, "out of memory");
    *halving = (Halving){{precision, setting_integer(group, "steps"), CELLS, "cell", "s", "a small grid",
                          .arrays = {{"value",
                                      "m",
                                      ELEMENT_FLOAT32,
                                      2,
                                      {{"y", ROWS}, {"x", COLUMNS}},
                                      ROLE_OUTPUT | ROLE_STATE,
                                      .per_site = 1}},
                          .observables = {{"corner", "m", true}}, .array_count = 1, .observable_count = 1,
                          .steps_per_cycle = 1},
                         setting_integer(group, "wrong_cell")};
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
    *grid = (Grid){(const Halving *)problem, options.backend != BACKEND_REFERENCE};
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
    }
    *arrival = arrival_at(&grid->halving->problem, grid->step, 0.5);
    return true;
}

static bool observe(void *grid, double values[], Error *error) {
    (void)error;
    values[0] = ((Grid *)grid)->values[0];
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
    (void)problem;
    return (ReferenceLimits){.horizon = INT64_MAX, .window_steps = 2, .seconds_per_site_step = 1e-9};
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    (void)patch, (void)is_judge;
    return create(problem, (InstanceOptions){BACKEND_REFERENCE, threads}, error);
}

static bool expect(void *grid, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)array, (void)stored, (void)error;
    for (int k = 0; k < CELLS; k++) expected[k] = ((Grid *)grid)->values[k], tolerance[k] = 0;
    return true;
}

static bool expect_observables(void *grid, double expected[], double tolerance[], Error *error) {
    tolerance[0] = 0;
    return observe(grid, expected, error);
}

static const Reference reference = {{memory_needed, create, set_state, advance, observe, read_rows, profile, free},
                                    .limits = limits,
                                    .create_on = create_on,
                                    .expect = expect,
                                    .expect_observables = expect_observables};
static const Solver solver = {&schema, LAYOUT_PLAIN, {true}, .check = check, .load = load, .tuned = &reference.stepper};

const Registered registry[] = {{&solver, &reference}};
const int registry_count = 1;

static ExitStatus run_deck(const char *name, const char *text, Report *row) {
    write_text("deck.cfg", "solver = \"halving\"; speedup = { seconds = 0.01; }; %s", text);
    const Options options = {.output_folder = "out"};
    Arena arena = {0};
    Deck deck;
    *row = (Report){0};
    require_ok(deck_open("deck.cfg", &options, &arena, &deck, &test_error));
    run_job(&(Task){&deck, 0, name}, &options, &test_machine, (Manner){0}, row);
    arena_free(&arena);
    return row->exit_status;
}

static void a_new_solver_gets_output_validation_and_timing(void **state) {
    (void)state;
    Report row;
    assert_int_equal(run_deck("right",
                              "output = { every = 4; }; validate = { mode = \"windows\"; }; halving = { steps = 9; };",
                              &row),
                     EXIT_OK);
    assert_int_equal(row.headline.status, STATUS_PASSED);
    assert_string_equal(row.headline.rate_unit, "cell-steps/s");
    assert_true(row.headline.rate > 0);
    const hid_t file = h5_open_result("out/right/result.h5", &test_error);
    float frame[CELLS] = {0};
    require_ok(h5_read(file, "/value", H5_FRAME(3), ELEMENT_FLOAT32, CELLS, frame, &test_error));
    require_near(frame[CELLS - 1], CELLS / 512.0, 0);
    assert_true(H5Fclose(file) >= 0);
}

static void a_wrong_back_end_fails_and_is_not_timed(void **state) {
    (void)state;
    Report row;
    for (int run = 0; run < 2; run++) {
        assert_int_equal(run_deck("wrong", "halving = { steps = 9; wrong_cell = 17; };", &row), EXIT_MISMATCH);
        assert_int_equal(row.headline.status, STATUS_FAILED);
        assert_int_equal(row.was_skipped, run == 1);
    }
    static char summary[16384];
    require_ok(read_file("out/wrong/summary.json", summary, file_size("out/wrong/summary.json"), &test_error));
    require_text(summary, "/value at step 9, y 2, x 3");
    require_text(summary, "\"speedup\": null");
    assert_null(strstr(summary, "\"rates\""));
    assert_int_equal(run_deck("wrong", "precision = \"single\"; halving = { steps = 9; };", &row), EXIT_REFUSED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_solver_gets_output_validation_and_timing),
        cmocka_unit_test(a_wrong_back_end_fails_and_is_not_timed),
    };
    return RUN_TESTS(tests) != 0;
}
