// The driver knows no physics: here it runs and validates a solver that it has never seen.
#include "validation/tests/driver/halving_solver.h"

#include "app/job/admission.h"
#include "app/job/preload.h"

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
        cmocka_unit_test(a_job_that_is_read_while_the_device_opens_is_loaded_once),
        cmocka_unit_test(totals_too_costly_to_judge_are_listed_as_unjudged),
        cmocka_unit_test(a_long_run_on_a_gpu_has_its_first_totals_evaluated_meanwhile),
    };
    return RUN_TESTS(tests) != 0;
}
