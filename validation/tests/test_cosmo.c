// The COSMO stencils on one back end, in each precision and variant.
#include "validation/tests/support.h"

#include "solvers/cosmo/cosmo.h"
#include "solvers/support/array_file.h"
#include <stdlib.h>

typedef struct {
    const char *precision, *variant;
    double rounding;
} Form;

static void for_each_form(void (*test)(Form form)) {
    for (int k = 0; k < (test_machine.backend == BACKEND_GPU ? 4 : test_machine.backend == BACKEND_CPU ? 2 : 1); k++) {
        test((Form){k % 2 ? "single" : "double", k / 2 ? "plain" : "tuned", k % 2 ? 6e-8 : 1.1e-16});
    }
}

static void load_cosmo(Job *job, Form form, const char *rest, const char *body) {
    const char *faults = try_job(
        job,
        "solver = \"cosmo\"; precision = \"%s\"; speedup = { enabled = false; }; %s cosmo = { variant = \"%s\"; %s };",
        form.precision, rest, form.variant, body);
    require(faults[0] == '\0', "%s", faults);
}

static double value_at(const Job *job, const void *values, int64_t index) {
    return element_value(job->problem->arrays[0].type, values, index);
}

// The tallest columns do not fit in any card's shared memory.
static void check_awkward_sizes(Form form) {
    static const char *const sizes[] = {"1, 1, 1",    "2, 3, 2",    "5, 4, 3",   "31, 7, 9",
                                        "258, 17, 2", "521, 3, 17", "33, 2, 80", "3, 2, 997"};
    static const char *const operations[] = {
        "operation = \"diffusion\"; steps = 7;", "operation = \"advection\"; steps = 2;",
        "operation = \"diffusion\"; sign = \"physical\"; strength = 0.03; steps = 35;"};
    for (int k = 0; k < COUNT_OF(sizes) * COUNT_OF(operations); k++) {
        Job job;
        const Path body =
            format_path("cells = [%s]; %s", sizes[k / COUNT_OF(operations)], operations[k % COUNT_OF(operations)]);
        load_cosmo(&job, form,
                   k % 2 ? "validate = { mode = \"patches\"; }; output = { thermo_every = 99; };"
                         : "output = { every = 3; };",
                   body.text);
        require_valid(&job, format_path("%s %s %s", form.precision, form.variant, body.text).text);
        job_free(&job);
    }
}

static void every_kernel_runs(void **state) {
    (void)state;
    for_each_form(check_awkward_sizes);
}

// Past 64 MiB a field, the cpu back end writes around its caches.
static void check_large_grid(Form form) {
    for (int k = 0; form.rounding < 1e-10 && test_machine.backend != BACKEND_REFERENCE && k < 2; k++) {
        Job job;
        load_cosmo(
            &job, form, "output = { fields = []; };",
            format_path("operation = \"%s\"; cells = [1031, 1021, 13]; steps = 5;", k ? "advection" : "diffusion")
                .text);
        assert_int_equal(job.plan.mode, VALIDATE_PATCHES);
        require_valid(&job, job.problem->headline);
        job_free(&job);
    }
}

static void a_large_prime_grid_passes(void **state) {
    (void)state;
    for_each_form(check_large_grid);
}

// A long run of a small grid is replayed from a graph, and a run in short pieces is not.
static void check_repeatability(Form form) {
    Job job;
    load_cosmo(&job, form, "", "operation = \"diffusion\"; sign = \"physical\"; cells = [67, 61, 5];");
    const Run whole = start_run(&job, 1), pieces = start_run(&job, test_machine.threads);
    double values[2][MOST_OBSERVABLES] = {{0}};
    advance_run(whole, 1);
    advance_run(whole, 101);
    for (int64_t step = 3; step <= 101; step += 7) advance_run(pieces, step);
    observe_run(whole, values[0]);
    observe_run(pieces, values[1]);
    assert_memory_equal(values[0], values[1], sizeof values[0]);
    assert_memory_equal(read_run(whole, &job, 0), read_run(pieces, &job, 0),
                        (size_t)job.problem->site_count * element_size(job.problem->arrays[0].type));
    whole.stepper->destroy(whole.instance);
    pieces.stepper->destroy(pieces.instance);
    job_free(&job);
}

static void bits_ignore_pauses_and_threads(void **state) {
    (void)state;
    for_each_form(check_repeatability);
}

// What one step multiplies a wave by that runs diagonally, with `length` cells to its period.
static double gain_of_wave(Form form, const char *sign, int length) {
    double wave[64 * 64];
    for (int k = 0; k < length * length; k++)
        wave[k] = cos(2 * M_PI * (k % length + k / length) / length + 0.1); // NOLINT(bugprone-integer-division)
    require_ok(write_file("wave.raw", wave, sizeof *wave * (size_t)length * (size_t)length, &test_error));
    Job job;
    load_cosmo(&job, form, "",
               format_path("operation = \"diffusion\"; sign = \"%s\"; strength = 0.01;"
                           "field = { file = \"wave.raw\"; shape = [1, %d, %d]; type = \"float64\"; };",
                           sign, length, length)
                   .text);
    const Run run = start_run(&job, 1);
    advance_run(run, 1);
    const double gain = value_at(&job, read_run(run, &job, 0), 0) / wave[0];
    run.stepper->destroy(run.instance);
    job_free(&job);
    return gain;
}

static void check_waves(Form form) {
    require_near(gain_of_wave(form, "physical", 2), 1 - 64 * 0.01, 20 * form.rounding);
    require_near(gain_of_wave(form, "benchmark", 2), 1, 20 * form.rounding);
    if (form.rounding > 1e-10) return;
    // The damping is c times the square of the Laplacian's symbol, which is k^2 + l^2 to second order.
    double errors[2];
    for (int k = 0; k < 2; k++)
        errors[k] =
            (1 - gain_of_wave(form, "physical", 32 << k)) / (0.01 * pow(2 * pow(2 * M_PI / (32 << k), 2), 2)) - 1;
    require_near(log2(errors[0] / errors[1]), 2, 0.01);
}

static void diffusion_damps_waves_as_the_symbol_says(void **state) {
    (void)state;
    for_each_form(check_waves);
}

static void check_tails(Form form) {
    enum { SIDE = 96 };
    static double bump[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) bump[y][x] = exp(-(pow(x - 40.3, 2) + pow(y - 50.1, 2)) / 5);
    }
    require_ok(write_file("bump.raw", bump, sizeof bump, &test_error));
    Job job;
    load_cosmo(&job, form, "",
               "operation = \"diffusion\"; sign = \"physical\"; strength = 0.02; steps = 12;"
               "field = { file = \"bump.raw\"; shape = [1, 96, 96]; type = \"float64\"; };");
    require_valid(&job, form.precision);
    job_free(&job);
}

static void a_bump_whose_tails_underflow_passes(void **state) {
    (void)state;
    for_each_form(check_tails);
}

static Path data_path;

static Path stored_input(const char *key, const char *dataset) {
    return format_path("%s = { file = \"%s\"; dataset = \"%s\"; axes = \"xyz\"; };", key, data_path.text, dataset);
}

// The stored output is [x, y, z], and lacks a rim of `rim` cells.
static void require_stored_output(Form form, const char *body, const char *dataset, int rim, double scale) {
    enum { NX = 12, NY = 10, NZ = 8 };
    double stored[NX][NY][NZ], worst = 0;
    const hid_t file = H5Fopen(data_path.text, H5F_ACC_RDONLY, H5P_DEFAULT);
    require_ok(h5_read(file, dataset, H5_WHOLE, ELEMENT_FLOAT64, sizeof stored / sizeof(double), stored, &test_error));
    assert_true(H5Fclose(file) >= 0);
    Job job;
    load_cosmo(&job, form, "", body);
    const Run run = start_run(&job, 1);
    advance_run(run, 1);
    const void *values = read_run(run, &job, 0);
    for (int k = 0; k < NX * NY * NZ; k++) {
        const int x = k % NX, y = k / NX % NY, z = k / NX / NY;
        const double error =
            fabs(value_at(&job, values, (z * (NY + 2 * rim) + y + rim) * (NX + 2 * rim) + x + rim) - stored[x][y][z]);
        require_near(error, 0, scale * form.rounding);
        worst = fmax(worst, error);
    }
    printf("%s, %s %s: largest error %.1e\n", dataset, form.precision, form.variant, worst);
    run.stepper->destroy(run.instance);
    require_valid(&job, dataset);
    job_free(&job);
}

static void check_stored_outputs(Form form) {
    require_stored_output(form,
                          format_path("operation = \"diffusion\"; %s %s", stored_input("field", "hdiff/in").text,
                                      stored_input("coefficient", "hdiff/coeff").text)
                              .text,
                          "hdiff/out", 2, 50);
    require_stored_output(
        form,
        format_path("operation = \"advection\"; %s %s %s %s %s", stored_input("tendency", "vadv/T_in").text,
                    stored_input("slow_tendency", "vadv/T_slow").text, stored_input("u_stage", "vadv/u_stage").text,
                    stored_input("u_pos", "vadv/u_pos").text, stored_input("wcon", "vadv/wcon").text)
            .text,
        "vadv/T_out", 0, 20);
}

static void npbench_outputs_match(void **state) {
    (void)state;
    for_each_form(check_stored_outputs);
}

// With "published" as its second argument, it runs the one test that needs outside data.
int main(int argc, char **argv) {
    const bool wants_published = argc > 2 && strcmp(argv[2], "published") == 0;
    if (!open_test_machine(wants_published ? 2 : argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest published[] = {cmocka_unit_test(npbench_outputs_match)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(a_large_prime_grid_passes),
        cmocka_unit_test(a_bump_whose_tails_underflow_passes),
        cmocka_unit_test(bits_ignore_pauses_and_threads),
        cmocka_unit_test(diffusion_damps_waves_as_the_symbol_says),
    };
    if (!wants_published) return RUN_TESTS(tests) != 0;
    return find_reference_data("weather/cosmo_stencils.h5", &data_path) ? RUN_TESTS(published) != 0 : STATUS_SKIPPED;
}
