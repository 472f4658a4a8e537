// A job may have any number of fields and series. This file's solver has hundreds, each of which halves at every step,
// and its list of solvers takes the place of the program's.
#include "validation/tests/support/support.h"

#include "app/commands/commands.h"
#include "app/output/json.h"
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIELDS = 300, CELLS = 6, STEPS = 8, STOP_STEP = 3 };

typedef struct {
    const Problem *problem;
    bool is_tuned;
    int64_t step;
    double values[FIELDS][CELLS];
} Tracers;

static bool stops_early;
static int wrong_field = -1; // in the reference

static const Key keys[] = {{"steps", KEY_INTEGER, .help = "", .is_required = true, .reach = REACH_END}, {0}};
static const Key schema = {"tracers", KEY_GROUP, .help = "", .is_required = true, .members = keys};

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    (void)faults;
    Problem *problem = ARENA_NEW(arena, Problem, 1);
    require(problem, "out of memory");
    *problem = (Problem){.precision = precision,
                         .step_count = setting_integer(group, "steps"),
                         .site_count = CELLS,
                         .site_name = "cell",
                         .time_unit = "s",
                         .headline = "many tracers",
                         .steps_per_cycle = 1};
    for (int k = 0; k < FIELDS; k++) {
        const ArrayInfo array = {.name = arena_format(arena, "q%d", k),
                                 .unit = "1",
                                 .type = ELEMENT_FLOAT64,
                                 .rank = 1,
                                 .axes = {{.name = "x", .length = CELLS}},
                                 .roles = ROLE_OUTPUT | ROLE_STATE,
                                 .per_site = 1};
        const Observable first = {.name = arena_format(arena, "first_q%d", k), .unit = "1", .is_in_frames = true};
        assert_int_equal(problem_add_array(problem, array, arena), k);
        assert_int_equal(problem_add_observable(problem, first, arena), k);
        problem_add_invariant(problem, (Invariant){.observable = k, .may_fall = true}, arena);
        problem_add_guard(problem, (Guard){.observable = k, .most = INFINITY, .meaning = "it is negative"}, arena);
        problem_add_parameter(problem, (Parameter){.name = array.name, .count = 1, .numbers = {k}}, arena);
    }
    return problem;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)problem, (void)backend;
    return (MemoryNeed){.host = sizeof(Tracers)};
}

static double start_value(int field, int cell) { return 1 + field * CELLS + cell; }

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    Tracers *tracers = new_zeroed(sizeof *tracers, error);
    require(tracers, "out of memory");
    tracers->problem = problem, tracers->is_tuned = options.backend != BACKEND_REFERENCE;
    for (int k = 0; k < FIELDS * CELLS; k++) tracers->values[k / CELLS][k % CELLS] = start_value(k / CELLS, k % CELLS);
    return tracers;
}

static bool set_state(void *opaque, const State *state, Error *error) {
    (void)error;
    Tracers *tracers = opaque;
    tracers->step = state->step;
    for (int k = 0; k < FIELDS; k++) memcpy(tracers->values[k], state->arrays[k], sizeof tracers->values[k]);
    return true;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    (void)error;
    Tracers *tracers = opaque;
    for (; tracers->step < step_of_goal(goal, 1); tracers->step++) {
        for (int k = 0; k < FIELDS * CELLS; k++)
            tracers->values[k / CELLS][k % CELLS] /= !tracers->is_tuned && k / CELLS == wrong_field ? 3 : 2;
    }
    if (stops_early && tracers->step >= STOP_STEP) (void)raise(SIGUSR1);
    *arrival = arrival_at(tracers->problem, tracers->step, 1);
    return true;
}

static bool observe(void *tracers, double values[], Error *error) {
    (void)error;
    for (int k = 0; k < FIELDS; k++) values[k] = ((Tracers *)tracers)->values[k][0];
    return true;
}

static bool read_rows(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Tracers *tracers = opaque;
    copy_rows(&tracers->problem->arrays[array], tracers->values[array], first_row, row_count, values);
    return true;
}

static Profile profile(void *tracers) {
    (void)tracers;
    return (Profile){0};
}

static ReferenceLimits limits(const Problem *problem) {
    (void)problem;
    return (ReferenceLimits){INT64_MAX, 2, 1, .seconds_per_site_step = 1e-9};
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    (void)patch, (void)is_judge;
    return create(problem, (InstanceOptions){.backend = BACKEND_REFERENCE, .threads = threads}, error);
}

static bool expect(void *tracers, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)stored;
    memset(tolerance, 0, CELLS * sizeof *tolerance);
    return read_rows(tracers, array, 0, CELLS, expected, error);
}

static bool expect_observables(void *tracers, double expected[], double tolerance[], Error *error) {
    memset(tolerance, 0, FIELDS * sizeof *tolerance);
    return observe(tracers, expected, error);
}

static const Reference reference = {.stepper = {.memory_needed = memory_needed,
                                                .create = create,
                                                .set_state = set_state,
                                                .advance = advance,
                                                .observe = observe,
                                                .read = read_rows,
                                                .profile = profile,
                                                .destroy = free},
                                    .limits = limits,
                                    .create_on = create_on,
                                    .expect = expect,
                                    .expect_observables = expect_observables};
static const Solver solver = {
    .schema = &schema, .layout = LAYOUT_PLAIN, .has_precision = {true}, .load = load, .tuned = &reference.stepper};

const Registered registry[] = {{&solver, &reference}};
const int registry_count = 1;

// In a child, as a process of the program runs only one command.
static int run_command(ExitStatus (*command)(const Options *), const char *operand) {
    Path path = format_path("%s", operand);
    const Options options = {.operands = (char *[]){path.text},
                             .operand_count = 1,
                             .output_folder = "out",
                             .has_backend = true,
                             .backend = BACKEND_CPU,
                             .threads = 1,
                             .device = -1};
    const pid_t child = fork();
    if (child == 0) _exit(freopen("screen.txt", "w", stdout) ? (int)command(&options) : EXIT_REFUSED);
    int status = 0;
    assert_true(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int run_steps(int steps) {
    write_text(
        "many.cfg",
        "solver = \"tracers\"; output = { every = 4; thermo_every = 1; }; checkpoint = { at_end = true; };"
        "validate = { mode = \"windows\"; windows = 2; }; speedup = { enabled = false; }; tracers = { steps = %d; };",
        steps);
    return run_command(command_run, "many.cfg");
}

static void require_whole_result(int steps, int least_resumed_step) {
    const hid_t file = h5_open_result("out/many/result.h5", &test_error);
    for (int k = 0; k < FIELDS; k++) {
        double frame[CELLS];
        require_ok(h5_read(file, format_path("/q%d", k).text, H5_FRAME(steps / 4), ELEMENT_FLOAT64, CELLS, frame,
                           &test_error));
        require_near(frame[CELLS - 1], ldexp(start_value(k, CELLS - 1), -steps), 0);
    }
    assert_true(H5Fclose(file) >= 0);
    json_t *summary = json_load_file("out/many/summary.json", 0, NULL);
    assert_true(integer_at(summary, "resumed_from") >= least_resumed_step);
    // One for each field, series, invariant and guard.
    assert_true(json_array_size(json_object_get(json_object_get(summary, "validation"), "checks")) >
                4 * (size_t)FIELDS);
    json_decref(summary);
}

static void hundreds_of_fields_are_resumed_extended_validated_and_reported(void **state) {
    (void)state;
    stops_early = true;
    assert_int_equal(run_steps(STEPS), EXIT_INTERRUPTED);
    stops_early = false;
    assert_int_equal(run_steps(STEPS), EXIT_OK);
    require_whole_result(STEPS, STOP_STEP);
    assert_int_equal(run_steps(STEPS + 4), EXIT_OK);
    require_whole_result(STEPS + 4, STEPS);

    assert_int_equal(run_command(command_report, "out"), EXIT_OK);
    assert_true(file_size("out/report.html") > 0);
    assert_int_equal(run_command(command_validate, "out/many/result.h5"), EXIT_OK);
    wrong_field = FIELDS - 1;
    assert_int_equal(run_command(command_validate, "out/many/result.h5"), EXIT_MISMATCH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hundreds_of_fields_are_resumed_extended_validated_and_reported)};
    return RUN_TESTS(tests) != 0;
}
