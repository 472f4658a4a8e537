// The COSMO stencils on one back end, in each precision and variant.
#include "validation/tests/support/grid_support.h"

#include "solvers/cosmo/cosmo.h"
#include "solvers/io/arrays/array_file.h"
#include <stdlib.h>

static double value_at(const Job *job, const void *values, int64_t index) {
    return element_value(job->problem->arrays[0].type, values, index);
}

// The tallest columns do not fit in any card's shared memory.
static void every_kernel_runs(Form form) {
    static const char *const sizes[] = {"1, 1, 1",    "2, 3, 2",    "5, 4, 3",   "31, 7, 9",
                                        "258, 17, 2", "521, 3, 17", "33, 2, 80", "3, 2, 997"};
    static const char *const operations[] = {
        "operation = \"diffusion\"; sign = \"benchmark\"; steps = 7;", "operation = \"advection\"; steps = 2;",
        "operation = \"diffusion\"; sign = \"physical\"; strength = 0.03; steps = 35;"};
    for (int k = 0; k < COUNT_OF(sizes) * COUNT_OF(operations); k++)
        require_valid_grid(form, 2 * (k % 2), "cells = [%s]; %s", sizes[k / COUNT_OF(operations)],
                           operations[k % COUNT_OF(operations)]);
}

// Past 64 MiB a field, the cpu back end writes around its caches.
static void a_large_prime_grid_passes(Form form) {
    if (test_machine.backend == BACKEND_REFERENCE) skip();
    for (int k = 0; form.is_double && k < 2; k++) {
        Job job;
        load_grid(&job, form, "output = { fields = []; };", "%s",
                  format_path("operation = \"%s\"; cells = [1031, 1021, 13]; steps = 5;", k ? "advection" : "diffusion")
                      .text);
        assert_int_equal(job.plan.mode, VALIDATE_PATCHES);
        require_valid(&job, job.problem->headline);
        job_free(&job);
    }
}

static void bits_ignore_pauses_and_threads(Form form) {
    require_repeatable(form, "operation = \"diffusion\"; sign = \"physical\"; cells = [67, 61, 5];");
    // Here a thread has fewer rows of a level than the seams of a wavefront are wide.
    require_repeatable(form, "operation = \"diffusion\"; sign = \"physical\"; cells = [19, 11, 2];");
}

// What one step multiplies a wave by that runs diagonally, with `length` cells to its period.
static double gain_of_wave(Form form, const char *sign, int length) {
    double wave[64 * 64];
    for (int k = 0; k < length * length; k++)
        wave[k] = cos(2 * M_PI * (k % length + k / length) / length + 0.1); // NOLINT(bugprone-integer-division)
    require_ok(write_file("wave.raw", wave, sizeof *wave * (size_t)length * (size_t)length, &test_error));
    Job job;
    load_grid(&job, form, "", "%s",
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

static void diffusion_damps_waves_as_the_symbol_says(Form form) {
    require_near(gain_of_wave(form, "physical", 2), 1 - 64 * 0.01, 20 * form.rounding);
    require_near(gain_of_wave(form, "benchmark", 2), 1, 20 * form.rounding);
    if (!form.is_double) return;
    // The damping is c times the square of the Laplacian's symbol, which is k^2 + l^2 to second order.
    double errors[2];
    for (int k = 0; k < 2; k++)
        errors[k] =
            (1 - gain_of_wave(form, "physical", 32 << k)) / (0.01 * pow(2 * pow(2 * M_PI / (32 << k), 2), 2)) - 1;
    require_near(log2(errors[0] / errors[1]), 2, 0.01);
}

// Each step multiplies the checkerboard by 1 - 64 c, and leaves the mean.
static void the_defaults_smooth_a_checkerboard(Form form) {
    double board[6 * 8];
    for (int k = 0; k < COUNT_OF(board); k++) board[k] = (k + k / 8) % 2 ? 2 : 4;
    require_ok(write_file("board.raw", board, sizeof board, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "operation = \"diffusion\"; steps = 3; field = { file = \"board.raw\"; shape = [1, 6, 8]; type = "
                "\"float64\"; };");
    finish_trial(&trial);
    const double *found = array_named(&trial, "field");
    for (int k = 0; k < COUNT_OF(board); k++)
        require_near(found[k], 3 + (board[k] - 3) * pow(1 - 64 * 0.01, 3), 20 * form.rounding);
    free_trial(&trial);
}

static void a_bump_whose_tails_underflow_passes(Form form) {
    enum { SIDE = 96 };
    static double bump[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) bump[y][x] = exp(-(pow(x - 40.3, 2) + pow(y - 50.1, 2)) / 5);
    }
    require_ok(write_file("bump.raw", bump, sizeof bump, &test_error));
    Job job;
    load_grid(&job, form, "",
              "operation = \"diffusion\"; sign = \"physical\"; strength = 0.02; steps = 12;"
              "field = { file = \"bump.raw\"; shape = [1, 96, 96]; type = \"float64\"; };");
    require_valid(&job, form.precision);
    job_free(&job);
}

static Path stored_input(const char *key, const char *dataset) {
    return format_path("%s = { file = \"%s\"; dataset = \"%s\"; axes = \"xyz\"; };", key, reference_file.text, dataset);
}

// The stored output is [x, y, z], and lacks a rim of `rim` cells.
static void require_stored_output(Form form, const char *body, const char *dataset, int rim, double scale) {
    enum { NX = 12, NY = 10, NZ = 8 };
    double stored[NX][NY][NZ], worst = 0;
    read_reference_dataset(dataset, sizeof stored / sizeof(double), stored[0][0]);
    Job job;
    load_grid(&job, form, "", "%s", body);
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

static void npbench_outputs_match(Form form) {
    require_stored_output(form,
                          format_path("operation = \"diffusion\"; sign = \"benchmark\"; %s %s",
                                      stored_input("field", "hdiff/in").text,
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

int main(int argc, char **argv) {
    const struct CMUnitTest published[] = {FORM_TEST(npbench_outputs_match)};
    const struct CMUnitTest tests[] = {
        FORM_TEST(every_kernel_runs),
        FORM_TEST(a_large_prime_grid_passes),
        FORM_TEST(the_defaults_smooth_a_checkerboard),
        FORM_TEST(a_bump_whose_tails_underflow_passes),
        FORM_TEST(bits_ignore_pauses_and_threads),
        FORM_TEST(diffusion_damps_waves_as_the_symbol_says),
    };
    tested_solver = "cosmo";
    return RUN_GRID_TESTS(argc, argv, tests, published, "weather/cosmo_stencils.h5");
}
