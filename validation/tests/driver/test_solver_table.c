// The driver knows no physics: here it runs a solver that it has never seen, a grid of values that halve at
// every step. This file's list of solvers takes the place of the program's.
#include "validation/tests/support/support.h"

#include "app/job/admission.h"
#include "app/job/interrupt.h"
#include "app/job/preload.h"
#include "app/job/run_job.h"
#include "app/output/job_folder.h"
#include "app/output/json.h"
#include "app/timing/known_baselines.h"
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
static double others_cores; // that other programs pretend to keep busy

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives this name
HostUse __wrap_host_use(void);
HostUse __wrap_host_use(void) {
    return (HostUse){.clock = clock_seconds(), .busy_seconds = others_cores * clock_seconds()};
}
// NOLINTEND(bugprone-reserved-identifier)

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

static pthread_t main_thread;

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
static const Machine cpu = {BACKEND_CPU, 1, .cpu_ceilings = &ceilings},
                     gpu = {BACKEND_GPU, 1, .cpu_ceilings = &ceilings, .gpu_ceilings = &ceilings};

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

static json_t *summary_of_run(const char *name, const char *text) {
    Report row;
    assert_int_equal(run_deck(name, text, &row), EXIT_OK);
    json_t *summary = json_load_file(format_path("out/%s/summary.json", name).text, 0, NULL);
    require(summary, "%s has no summary", name);
    return summary;
}

static void timing_takes_a_second_or_an_eighth_of_the_run(void **state) {
    (void)state;
    static const struct {
        double run, step;
    } jobs[] = {{0.01, 1e-5}, {2, 1e-3}, {2, 0.014}, {60, 1e-4}, {60, 0.014}, {60, 0.03}, {60, 0.125}};
    for (int k = 0; k < COUNT_OF(jobs); k++) {
        const double run = jobs[k].run, step = jobs[k].step;
        json_t *summary = summary_of_run(
            "minute", format_path("output = { thermo_every = 100000; };"
                                  "halving = { steps = %.0f; step_seconds = %g; reference_seconds = %g; };",
                                  run / step, step, 4 * step)
                          .text);
        const json_t *phases = json_object_get(summary, "phases");
        require_near(number_at(phases, "steps"), run, 0.1);
        require_near(number_at(phases, "timing"), 0, fmax(1, run / 8));
        require_near(number_at(phases, "validation") + number_at(phases, "timing"), 0, 0.15 * 60);
        require_near(number_at(summary, "rate") * step, CELLS, 1e-4);
        json_decref(summary);
    }
}

// The second time, its folder is there and the check of its batch needs it loaded too.
static void a_job_that_is_read_while_the_device_opens_is_loaded_once(void **state) {
    (void)state;
    json_t *usual = summary_of_run("usual", "halving = { steps = 9; };");
    const Options options = {.output_folder = "out", .is_forced = true};
    Arena arena = {0};
    Deck deck;
    require_ok(deck_open("deck.cfg", &options, &arena, &deck, &test_error));
    const Task task = {&deck, 0, "early"};
    for (int attempt = 0; attempt < 2; attempt++) {
        static Preload preload;
        static Preflight preflight = {.may_leave_loading = true};
        Machine machine = cpu;
        Report report = {0};
        loads = 0;
        preload_begin(&preload, &task, &options);
        for (int wait = 0; loads == 0 && wait < 10000; wait++) sleep_seconds(0.001);
        preload_end(&preload, &machine);
        assert_non_null(machine.loaded_job);
        preflight_job(&task, &options, &machine, &preflight, &report);
        run_job(&task, &options, &machine, (Manner){.is_quiet = true}, &report);
        assert_int_equal(loads, 1);
        json_t *summary = json_load_file("out/early/summary.json", 0, NULL);
        assert_string_equal(text_at(summary, "status"), "passed");
        assert_string_equal(text_at(summary, "fingerprint"), text_at(usual, "fingerprint"));
        assert_string_equal(text_at(summary, "deck_fingerprint"), text_at(usual, "deck_fingerprint"));
        json_decref(summary);
    }
    json_decref(usual);
    arena_free(&arena);
}

static void the_baseline_is_the_fastest_thread_count(void **state) {
    (void)state;
    for (int has_barrier = 0; has_barrier < 2; has_barrier++) {
        json_t *summary = summary_of_run(
            "threads",
            format_path("halving = { steps = 9; step_seconds = 1e-7; barrier_seconds = %g; };", has_barrier * 1e-5)
                .text);
        const json_t *baseline = json_object_get(json_object_get(summary, "rates"), "cpu_all_cores"),
                     *tried = json_object_get(baseline, "tried");
        assert_int_equal(integer_at(baseline, "threads"), has_barrier ? 1 : host_core_count());
        assert_int_equal(integer_at(json_array_get(tried, 0), "threads"), host_core_count());
        assert_int_equal(json_array_size(tried) > 1, host_core_count() > 1);
        for (size_t k = 0; k < json_array_size(tried); k++)
            assert_true(number_at(json_array_get(tried, k), "rate") <= number_at(baseline, "rate"));
        json_decref(summary);
    }
}

static void a_job_in_double_on_a_card_that_is_slow_in_it_says_what_mixed_gains(void **state) {
    (void)state;
    static const struct {
        double double_cost;
        const char *settings, *told;
    } cases[] = {
        {64, "", "precision = \"mixed\" was timed at "},
        {64, "speedup = { enabled = false; };", "is 64 times that in double, so precision = \"mixed\" may be up to"},
        {64, "precision = \"mixed\";"},
        {2, ""}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Machine machine = gpu;
        machine.double_cost = cases[k].double_cost;
        Report row;
        const Path name = format_path("card-%d", k),
                   text = format_path("%s halving = { steps = 9; };", cases[k].settings);
        assert_int_equal(run_deck_on(machine, name.text, text.text, &row), EXIT_OK);
        json_t *summary = json_load_file(format_path("out/%s/summary.json", name.text).text, 0, NULL);
        const json_t *faster = json_object_get(summary, "faster_precision");
        assert_int_equal(json_is_object(faster), cases[k].told != NULL);
        if (k == 0) require_near(number_at(faster, "gain"), MIXED_GAIN, 0.02);
        if (k == 1) assert_true(isnan(number_at(faster, "gain")));
        const Path path = format_path("out/%s/" LOG_NAME, name.text);
        char log[8000] = "";
        require_ok(read_file(path.text, log, min_int64(file_size(path.text), sizeof log - 1), &test_error));
        if (cases[k].told) require_text(log, cases[k].told);
        if (!cases[k].told) assert_null(strstr(log, "peak rate"));
        json_decref(summary);
    }
}

// Of a GPU's run that took `run_seconds`. Returns how long they took.
static double time_gpu_run(const char *text, double run_seconds, double validation_seconds, Timings *timings) {
    Job job;
    assert_string_equal(try_job(&job, "solver = \"halving\"; %s", text), "");
    float values[CELLS] = {0};
    const RunRecord record = {.seconds = {[PHASE_STEPS] = run_seconds, [PHASE_VALIDATION] = validation_seconds},
                              .last_state.arrays = (void *[]){values}};
    const double start = clock_seconds();
    measure_timings(&job, &gpu, &record, &(Log){.is_quiet = true}, timings);
    job_free(&job);
    require_near(timings->compute.median, GPU_SPEEDUP, 1e-4);
    return clock_seconds() - start;
}

static bool has_flag(const Timings *timings, const char *name) {
    bool has = false;
    for (int k = 0; k < timings->flags.count; k++) has |= strstr(timings->flags.list[k].text, name) != NULL;
    return has;
}

static void a_sweep_times_its_baseline_once_for_each_shape(void **state) {
    (void)state;
    static const struct {
        const char *keys, *rest;
        double operations;
        const char *lender; // NULL if it times its own
        bool is_busy;
    } jobs[] = {{"steps = 9;", "", 100, .is_busy = true},
                {"steps = 9;", "", 100},
                {"steps = 9; reference_seconds = 2e-3;", "", 102, "job-1"},
                {"steps = 9;", "", 104},
                {"steps = 9; wrong_cell = 99;", "", 100},
                {"steps = 9;", "precision = \"mixed\";", 100},
                {"steps = 9;", "speedup = { thorough = true; };", 100},
                {"steps = 9;", "speedup = { thorough = true; };", 100},
                {"steps = 9;", "limits = { retries = 3; };", 105, "job-3"}};
    Machine machine = gpu;
    machine.known_baselines = calloc(1, sizeof(KnownBaselines) + COUNT_OF(jobs) * sizeof(KnownBaseline));
    require(machine.known_baselines, "out of memory");
    machine.known_baselines->capacity = COUNT_OF(jobs);
    for (int k = 0; k < COUNT_OF(jobs); k++) {
        Job job;
        Timings timings;
        float values[CELLS] = {0};
        const Path name = format_path("job-%d", k);
        machine.job_name = name.text;
        assert_string_equal(try_job(&job, "solver = \"halving\"; halving = { %s }; %s", jobs[k].keys, jobs[k].rest),
                            "");
        const RunRecord record = {.profile.operations_per_step = jobs[k].operations,
                                  .last_state.arrays = (void *[]){values}};
        const int64_t before = cpu_instances;
        others_cores = jobs[k].is_busy ? host_core_count() : 0;
        measure_timings(&job, &machine, &record, &(Log){.is_quiet = true}, &timings);
        job_free(&job);
        assert_int_equal(cpu_instances == before, jobs[k].lender != NULL);
        assert_int_equal(has_flag(&timings, "borrowed baseline"), jobs[k].lender != NULL);
        assert_true(!jobs[k].lender || has_flag(&timings, jobs[k].lender));
        assert_true(timings.has_speedup && timings.rates[RATE_REFERENCE].is_measured);
    }
    free(machine.known_baselines);
}

static void require_every_rate(const Timings *timings) {
    for (RateKind kind = 0; kind <= RATE_GPU; kind++) assert_true(timings->rates[kind].is_measured);
    assert_true(timings->compute.low > 0);
    assert_false(has_flag(timings, "few samples"));
}

#define SLOW_JOB "halving = { steps = 9; step_seconds = 0.125; reference_seconds = 9; };"

static void a_timing_that_is_cut_short_says_so(void **state) {
    (void)state;
    static Timings timings;
    require_near(time_gpu_run(SLOW_JOB, 60, 2, &timings), 0, 60 / 8.0);
    const Rate *rates = timings.rates;
    assert_int_equal(rates[RATE_CPU_ALL_CORES].steps_per_sample, CYCLE);
    assert_int_equal(rates[RATE_CPU_ALL_CORES].samples, 1);
    assert_true(isnan(timings.compute.low) && isnan(timings.end_to_end.low));
    assert_true(has_flag(&timings, "few samples"));
    assert_true(!rates[RATE_CPU_ONE_CORE].is_measured || rates[RATE_CPU_ONE_CORE].is_part_of_cycle);
    assert_false(rates[RATE_REFERENCE].is_measured);
    require_text(rates[RATE_REFERENCE].why_not.message, "speedup.thorough = true");
}

static void a_timing_is_whole_if_that_is_cheap_or_asked_for(void **state) {
    (void)state;
    static Timings timings;
    time_gpu_run("halving = { steps = 9; };", 0.1, 100, &timings);
    require_every_rate(&timings);
    time_gpu_run(SLOW_JOB, 3600, 3, &timings);
    require_every_rate(&timings);
    time_gpu_run("speedup = { thorough = true; };" SLOW_JOB, 60, 3, &timings);
    require_every_rate(&timings);
    time_gpu_run("published = { title = \"t\"; citation = \"c\"; hardware = \"h\"; rules = \"r\"; read = \"primary\";"
                 "match = \"exactly\"; figures = ({ label = \"f\"; value = 1; }); };" SLOW_JOB,
                 60, 3, &timings);
    require_every_rate(&timings);
}

static void totals_too_costly_to_judge_are_listed_as_unjudged(void **state) {
    (void)state;
    for (int seconds = 29; seconds <= 31; seconds += 2) {
        json_t *summary =
            summary_of_run("large", format_path("halving = { steps = 9; reference_seconds = %d; };", seconds).text);
        const json_t *checks = json_object_get(json_object_get(summary, "validation"), "checks"), *corner = NULL;
        for (size_t k = 0; k < json_array_size(checks); k++) {
            if (strcmp(text_at(json_array_get(checks, k), "name"), "corner") == 0) corner = json_array_get(checks, k);
        }
        assert_non_null(corner);
        assert_int_equal(number_at(corner, "coverage") > 0, seconds < 30);
        json_decref(summary);
    }
}

static void a_long_run_on_a_gpu_has_its_first_totals_evaluated_meanwhile(void **state) {
    (void)state;
    static const struct {
        Backend backend;
        int threads, steps, wrong_total;
        bool is_meanwhile;
    } runs[] = {{BACKEND_GPU, 4, 100, 0, true},
                {BACKEND_GPU, 4, 100, 1, true},
                {BACKEND_GPU, 4, 9, 0, false},
                {BACKEND_GPU, 3, 100, 0, false},
                {BACKEND_CPU, 4, 100, 0, false}};
    for (int k = 0; k < COUNT_OF(runs); k++) {
        whole_judges[0] = whole_judges[1] = 0;
        awaits_judge = runs[k].is_meanwhile;
        Report row;
        const Path text = format_path("speedup = { enabled = false; }; halving = { steps = %d; wrong_total = %d;"
                                      "step_seconds = 10; reference_seconds = 20; };",
                                      runs[k].steps, runs[k].wrong_total);
        assert_int_equal(
            run_deck_on((Machine){runs[k].backend, runs[k].threads}, format_path("long-%d", k).text, text.text, &row),
            runs[k].wrong_total ? EXIT_MISMATCH : EXIT_OK);
        assert_int_equal(whole_judges[1], runs[k].is_meanwhile);
    }
}

int main(void) {
    main_thread = pthread_self();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_solver_gets_output_validation_and_timing),
        cmocka_unit_test(a_wrong_back_end_fails_and_is_not_timed),
        cmocka_unit_test(timing_takes_a_second_or_an_eighth_of_the_run),
        cmocka_unit_test(a_job_that_is_read_while_the_device_opens_is_loaded_once),
        cmocka_unit_test(the_baseline_is_the_fastest_thread_count),
        cmocka_unit_test(a_job_in_double_on_a_card_that_is_slow_in_it_says_what_mixed_gains),
        cmocka_unit_test(a_sweep_times_its_baseline_once_for_each_shape),
        cmocka_unit_test(a_timing_that_is_cut_short_says_so),
        cmocka_unit_test(a_timing_is_whole_if_that_is_cheap_or_asked_for),
        cmocka_unit_test(totals_too_costly_to_judge_are_listed_as_unjudged),
        cmocka_unit_test(a_long_run_on_a_gpu_has_its_first_totals_evaluated_meanwhile),
    };
    return RUN_TESTS(tests) != 0;
}
