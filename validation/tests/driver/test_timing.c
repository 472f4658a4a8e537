// How a job's rates and speedup are timed, by a clock that makes every figure exact.
#include "validation/tests/driver/halving_solver.h"

#include "app/output/job_folder.h"
#include "app/timing/known_baselines.h"

static const Machine gpu = {BACKEND_GPU, 1, .cpu_ceilings = &ceilings, .gpu_ceilings = &ceilings};

static double others_cores; // that other programs pretend to keep busy

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives this name
HostUse __wrap_host_use(void);
HostUse __wrap_host_use(void) {
    return (HostUse){.clock = clock_seconds(), .busy_seconds = others_cores * clock_seconds()};
}
// NOLINTEND(bugprone-reserved-identifier)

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
                {"steps = 9;", "speedup = { one_core = false; };", 300},
                {"steps = 9;", "", 300},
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
        assert_true(timings.has_speedup);
        assert_int_equal(timings.rates[RATE_REFERENCE].is_measured, !strstr(jobs[k].rest, "one_core"));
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

static void the_one_core_rates_can_be_left_out(void **state) {
    (void)state;
    static Timings timings;
    const double whole = time_gpu_run("speedup = { thorough = true; };" SLOW_JOB, 60, 3, &timings);
    const double speedup = timings.end_to_end.median;
    assert_true(time_gpu_run("speedup = { thorough = true; one_core = false; };" SLOW_JOB, 60, 3, &timings) < whole);
    require_near(timings.end_to_end.median / speedup, 1, 1e-3);
    assert_false(has_flag(&timings, "few samples"));
    require_text(timings.rates[RATE_REFERENCE].why_not.message, "speedup.one_core");
    require_text(timings.rates[RATE_CPU_ONE_CORE].why_not.message, "speedup.one_core");
}

static void a_hopeless_trial_ends_early_and_no_other_does(void **state) {
    (void)state;
    Job job;
    assert_string_equal(try_job(&job, "solver = \"halving\"; %s", SLOW_JOB), "");
    float values[CELLS] = {0};
    const RunRecord record = {.last_state.arrays = (void *[]){values}};
    const InstanceOptions options = {.backend = BACKEND_CPU, .threads = 1};
    Sampling sampling = {.is_headline = true, .box_seconds = 0.5, .most_seconds = INFINITY};
    const Rate whole = measure_rate(&job, &record, options, sampling);
    sampling.hopeless_rate = 0.99 * whole.rate.median;
    assert_int_equal(measure_rate(&job, &record, options, sampling).samples, whole.samples);
    sampling.hopeless_rate = 1.01 * whole.rate.median;
    const Rate cut = measure_rate(&job, &record, options, sampling);
    assert_true(cut.samples == 1 && whole.samples >= 6);
    require_near(cut.rate.median / whole.rate.median, 1, 1e-4);
    job_free(&job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timing_takes_a_second_or_an_eighth_of_the_run),
        cmocka_unit_test(the_baseline_is_the_fastest_thread_count),
        cmocka_unit_test(a_job_in_double_on_a_card_that_is_slow_in_it_says_what_mixed_gains),
        cmocka_unit_test(a_sweep_times_its_baseline_once_for_each_shape),
        cmocka_unit_test(a_timing_that_is_cut_short_says_so),
        cmocka_unit_test(a_timing_is_whole_if_that_is_cheap_or_asked_for),
        cmocka_unit_test(the_one_core_rates_can_be_left_out),
        cmocka_unit_test(a_hopeless_trial_ends_early_and_no_other_does),
    };
    return RUN_TESTS(tests) != 0;
}
