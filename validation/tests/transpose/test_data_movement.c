// Every method of transpose, scan and resample against the reference, at sizes that no tile divides.
#include "validation/tests/support/methods.h"

#include "kernels/resample/resample.h"
#include "kernels/runtime/device.h"
#include "kernels/scan/scan.h"
#include "kernels/transpose/transpose.h"
#include <pthread.h>
#include <stdlib.h>

PRINTF_LIKE(4)
static void require_methods(const Solver *solver, const char *precision, int gpu_methods, const char *format, ...) {
    char body[512];
    FORMAT_INTO(body, format);
    const int count = require_every_method(solver, precision, body);
    if (test_machine.backend == BACKEND_GPU) assert_int_equal(count, gpu_methods);
}

static void require_transposes(int64_t rows, int64_t columns) {
    const Label input = operand_keys_for("a.raw", SIGNED, 2, (int64_t[]){rows, columns});
    const int methods = TRANSPOSE_METHOD_COUNT - (min_int64(rows, columns) > NARROW_SIDE);
    require_methods(&transpose_solver, "single", methods, "input = { %s };", input.text);
    require_methods(&transpose_solver, "double", methods, "input = { %s };", input.text);
}

static void require_scans(int64_t count, Values values, const char *inclusive) {
    const Label input = operand_keys_for("a.raw", values, 1, &count);
    require_methods(&scan_solver, "single", SCAN_METHOD_COUNT, "input = { %s }; inclusive = %s;", input.text,
                    inclusive);
    require_methods(&scan_solver, "double", SCAN_METHOD_COUNT, "input = { %s }; inclusive = %s;", input.text,
                    inclusive);
    if (values == CONSTANT) return;
    require_methods(&scan_solver, "double", SCAN_METHOD_COUNT,
                    "input = { seed = 1; shape = [%lld]; scale = -8000001; }; inclusive = %s; elements = \"int32\";",
                    (long long)count, inclusive);
}

typedef struct {
    int64_t input[4]; // images, rows, columns, channels
    int rows, columns;
} Resizing;

static void require_resamplings(Resizing r, const char *centering) {
    const Label input = operand_keys_for("a.raw", SIGNED, 4, r.input);
    for (int is_double = 0; is_double < 2; is_double++) {
        require_methods(&resample_solver, is_double ? "double" : "single", RESAMPLE_METHOD_COUNT - is_double,
                        "input = { %s }; shape = [%d, %d]; centering = \"%s\"; channels = \"last\";", input.text,
                        r.rows, r.columns, centering);
    }
}

static void every_kernel_runs(void **state) {
    (void)state;
    require_transposes(131, 70);
    require_transposes(3, 1100);
    require_transposes(1100, 5);
    require_scans(70001, SIGNED, "true");
    require_resamplings((Resizing){{2, 9, 13, 3}, 37, 45}, "half_pixel");
    require_resamplings((Resizing){{1, 40, 150, 1}, 11, 131}, "corners");
}

static void awkward_matrices_are_transposed_exactly(void **state) {
    (void)state;
    static const int64_t sizes[][2] = {{1, 1},     {1, 1000}, {1000, 1}, {128, 64},
                                       {257, 383}, {2001, 3}, {8, 2049}, {17, 2001}};
    for (int k = 0; k < COUNT_OF(sizes); k++) require_transposes(sizes[k][0], sizes[k][1]);
}

static void awkward_scans_lose_no_term(void **state) {
    (void)state;
    static const int64_t counts[] = {1, 2, 511, 512, 513, 11264, 11265, 65536, 131075};
    for (int k = 0; k < COUNT_OF(counts); k++) {
        require_scans(counts[k], SIGNED, "true");
        require_scans(counts[k], SIGNED, "false");
    }
}

// Terms of one sign do not cancel their roundings, and equal ones all round the same way. The length gives the
// three-step rungs three levels, and the single pass two.
static void long_scans_stay_within_their_tolerance(void **state) {
    (void)state;
    require_scans(400003, POSITIVE_VALUES, "false");
    require_scans(400003, CONSTANT, "true");
}

static void awkward_images_are_resampled(void **state) {
    (void)state;
    static const Resizing cases[] = {{{1, 1, 1, 1}, 1, 1},       {{1, 1, 1, 2}, 5, 7},    {{3, 7, 5, 1}, 1, 1},
                                     {{2, 33, 65, 1}, 33, 65},   {{1, 5, 300, 5}, 70, 9}, {{2, 300, 4, 1}, 13, 140},
                                     {{1, 2, 7680, 1}, 3, 9001}, {{2, 60, 70, 3}, 61, 69}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        require_resamplings(cases[k], "half_pixel");
        require_resamplings(cases[k], "corners");
    }
}

// On the reference's sample, of which only the rows are fetched.
static void require_sampled_result(const char *deck) {
    Job job;
    const char *faults = try_job(&job, "precision = \"single\"; %s", deck);
    require(faults[0] == '\0', "%s", faults);
    const Reference *reference = job.entry->reference;
    const ArrayInfo *result = &job.problem->arrays[0];
    const Run run = start_run(&job, 2);
    advance_run(run, 1);
    Patch patch;
    require_ok(reference->choose_patch(job.problem, run, (PatchRequest){.seed = 1}, &job.arena, &patch, &test_error));
    const Run judge = {&reference->stepper, reference->create_on(job.problem, &patch, true, 1, &test_error)};
    require_ok(judge.instance);
    advance_run(judge, 1);
    const int64_t width = array_row_elements(result);
    double *expected = ARENA_NEW(&job.arena, double, patch.count),
           *tolerance = ARENA_NEW(&job.arena, double, patch.count);
    double *row = ARENA_NEW(&job.arena, double, width);
    require_ok(reference->expect(judge.instance, 0, NULL, expected, tolerance, &test_error));
    for (int64_t k = 0; k < patch.count; k++) {
        const int64_t site = patch.sites[k];
        if (k == 0 || site / width != patch.sites[k - 1] / width)
            require_ok(run.stepper->read(run.instance, 0, site / width, 1, row, &test_error));
        require_near(element_value(result->type, row, site % width), expected[k], tolerance[k]);
    }
    judge.stepper->destroy(judge.instance);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

// The cpu back end writes these past its caches, and the single pass has three levels of posts.
static void large_results_are_right(void **state) {
    (void)state;
    require_sampled_result("solver = \"transpose\"; transpose = { input = { seed = 1; shape = [2901, 2903]; }; };");
    require_sampled_result(
        "solver = \"scan\"; scan = { input = { seed = 1; shape = [12000001]; }; inclusive = false; };");
    require_sampled_result(
        "solver = \"resample\"; resample = { input = { seed = 1; shape = [99, 77]; }; shape = [2901, 2903]; };");
}

static void indices_pass_2_to_the_31(void **state) {
    (void)state;
    if (!getenv("DECKHAND_HUGE_TESTS")) skip();
    double device_bytes = 0;
    require_ok(device_free_bytes(&device_bytes, &test_error));
    if (device_bytes < 27e9 || host_free_bytes() < 10e9) skip();
    require_sampled_result(
        "solver = \"resample\"; resample = { input = { seed = 1; shape = [99, 77]; }; shape = [46401, 46403]; };");
    require_sampled_result("solver = \"transpose\"; transpose = { input = { seed = 1; shape = [46401, 46403]; }; };");
    require_sampled_result(
        "solver = \"scan\"; scan = { input = { value = 1; shape = [2150000001L]; }; elements = \"int32\"; };");
}

typedef struct {
    Run run;
    bool ok;
    Error error;
} Companion;

static void *scan_often(void *opaque) {
    Companion *companion = opaque;
    Arrival arrival;
    companion->ok =
        companion->run.stepper->advance(companion->run.instance, (Moment){200, INFINITY}, &arrival, &companion->error);
    return NULL;
}

// Each has more tiles than the GPU can hold at once, and the others take multiprocessors from it.
static void scans_that_share_a_gpu_finish_with_the_same_bits(void **state) {
    (void)state;
    if (test_machine.backend != BACKEND_GPU) skip();
    Job job;
    const char *faults = try_job(
        &job, "solver = \"scan\"; precision = \"single\"; scan = { input = { seed = 1; shape = [20000003]; }; };");
    require(faults[0] == '\0', "%s", faults);
    const void *alone = result_of(&job, 1, 1);
    Companion companions[4];
    pthread_t threads[COUNT_OF(companions)];
    for (int k = 0; k < COUNT_OF(threads); k++) companions[k].run = start_run(&job, 1);
    for (int k = 0; k < COUNT_OF(threads); k++)
        assert_int_equal(pthread_create(&threads[k], NULL, scan_often, &companions[k]), 0);
    for (int k = 0; k < COUNT_OF(threads); k++) assert_int_equal(pthread_join(threads[k], NULL), 0);
    for (int k = 0; k < COUNT_OF(threads); k++) {
        const Run run = companions[k].run;
        require(companions[k].ok, "%s", companions[k].error.message);
        require(memcmp(alone, read_run(run, &job, 0), (size_t)job.problem->site_count * sizeof(float)) == 0,
                "the bits change");
        run.stepper->destroy(run.instance);
    }
    job_free(&job);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(awkward_matrices_are_transposed_exactly),
        cmocka_unit_test(awkward_scans_lose_no_term),
        cmocka_unit_test(long_scans_stay_within_their_tolerance),
        cmocka_unit_test(awkward_images_are_resampled),
        cmocka_unit_test(large_results_are_right),
        cmocka_unit_test(indices_pass_2_to_the_31),
        cmocka_unit_test(scans_that_share_a_gpu_finish_with_the_same_bits),
    };
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
