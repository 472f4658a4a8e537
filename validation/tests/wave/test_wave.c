// Acoustic waves on one back end, in each precision and variant.
#include "validation/tests/support/grid_support.h"

#include "solvers/wave/wave.h"

static bool is_tuned(void) { return test_machine.backend != BACKEND_REFERENCE; }

static void every_kernel_runs(Form form) {
    static const double sizes[][3] = {{1, 0, 2}, {5, 0, 3}, {32, 0, 9},   {523, 0, 13},
                                      {1, 1, 2}, {7, 9, 5}, {131, 11, 3}, {3, 19, 17}};
    static const char *const edges[] = {"absorbing = 0;", "absorbing = 0; free_surface = true;", "absorbing = 12;",
                                        "absorbing = 13; free_surface = true;"};
    for (int k = 0; k < COUNT_OF(sizes) * COUNT_OF(edges); k++) {
        const double *n = sizes[k / COUNT_OF(edges)], x = 10 * (n[0] - 1), y = 12 * (n[1] - 1), z = 7 * (n[2] - 1);
        const Path cells = n[1] > 0 ? format_path("%g, %g, %g", n[0], n[1], n[2]) : format_path("%g, %g", n[0], n[2]);
        const Path corner = n[1] > 0 ? format_path("%g, %g, %g", x, y, z) : format_path("%g, %g", x, z);
        const Path inside =
            n[1] > 0 ? format_path("%g, %g, 3.3", 0.37 * x, 0.61 * y) : format_path("%g, 3.3", 0.37 * x);
        require_valid_grid(form, k,
                           "cells = [%s]; spacing = [10, %s7]; speed = 1500; speed_gradient = 9; steps = %d; %s "
                           "initial = { noise = 1e-3; }; dt = 1.2e-3; dispersion_limit = 2;"
                           "sources = ( { position = [%s]; frequency = 90; delay = 0.005; }, { position = [%s]; "
                           "frequency = 50; delay = 0; amplitude = -2; } );"
                           "receivers = ( { position = [%s]; to = [%s]; count = 7; } );",
                           cells.text, n[1] > 0 ? "12, " : "", n[1] > 0 ? 9 : 71, edges[k % COUNT_OF(edges)],
                           inside.text, corner.text, inside.text, corner.text);
    }
    require_valid_grid(
        form, 0, "cells = [9, 5]; spacing = 10; speed = 1500; steps = 5; absorbing = %d; initial = { noise = 1; };",
        THICKEST_LAYER);
}

// Enough nodes for a GPU thread to march through many levels.
static void a_large_prime_grid_passes(Form form) {
    if (!takes_large_grids()) skip();
    require_valid_grid(form, 2,
                       "cells = [257, 251, 241]; spacing = 10; speed = 2000; steps = 12; initial = { noise = 1; }; "
                       "free_surface = true;");
    require_valid_grid(form, 2,
                       "cells = [4099, 2053]; spacing = 10; speed = 2000; steps = 12; initial = { noise = 1; };");
}

// The patch at the corner then meets both the model and the layer below it, in lines that are read apart.
static void a_wide_and_shallow_grid_passes_in_patches(Form form) {
    if (!is_tuned()) skip();
    require_valid_grid(form, 2,
                       "cells = [311, 307, 13]; spacing = 10; speed = 2000; steps = 12; initial = { noise = 1; }; "
                       "absorbing = 12;");
}

static void bits_ignore_pauses_and_threads(Form form) {
    require_repeatable(form, "cells = [131, 67]; spacing = 10; speed = 2000; free_surface = true; sources = ( { "
                             "position = [25, 603]; frequency = 20; } );");
    require_repeatable(form, "cells = [9, 8, 7]; spacing = 10; speed = 2000; absorbing = 12; sources = ( { position = "
                             "[25, 0, 33]; frequency = 20; } );");
}

// As [sample][receiver], taken a ring at a time.
static double *run_for_traces(Trial *trial) {
    const Problem *problem = trial->job.problem;
    int index = 0;
    while (!(problem->arrays[index].roles & ROLE_SERIES)) index++;
    const ArrayInfo *array = &problem->arrays[index];
    char *stored = arena_alloc(&trial->job.arena, array_elements(array), element_size(array->type));
    double *traces = ARENA_NEW(&trial->job.arena, double, array_elements(array));
    require(traces, "out of memory");
    for (int64_t row = 0; row <= problem->step_count; row += problem->series_depth) {
        const int64_t count = min_int64(problem->series_depth, problem->step_count + 1 - row);
        advance_run(trial->run, row + count - 1);
        require_ok(trial->run.stepper->read(
            trial->run.instance, index, row, count,
            stored + row * array_row_elements(array) * (int64_t)element_size(array->type), &test_error));
    }
    for (int64_t k = 0; k < array_elements(array); k++) traces[k] = element_value(array->type, stored, k);
    return traces;
}

// In a uniform medium of 2000 m/s, from a source of 15 Hz that peaks at 0.1 s.
static double exact_pressure(double distance, double time) {
    const double squared = pow(M_PI * 15 * (time - 0.1 - distance / 2000), 2);
    return (1 - 2 * squared) * exp(-squared) / (4 * M_PI * distance);
}

// The relative L2 error of one receiver of two. An image of the source, with the opposite sign, may stand at a
// distance.
static double trace_error(const Trial *trial, const double *traces, int receiver, double distance,
                          double image_distance) {
    double error = 0, size = 0;
    for (int64_t step = 0; step <= trial->grid->problem.step_count; step++) {
        const double time = (double)step * trial->grid->clock.dt;
        const double exact =
            exact_pressure(distance, time) - (image_distance > 0 ? exact_pressure(image_distance, time) : 0);
        error += pow(traces[2 * step + receiver] - exact, 2), size += exact * exact;
    }
    return sqrt(error / size);
}

static void a_point_source_gives_the_exact_wave_to_second_order_in_time(Form form) {
    static const double wanted[][2] = {{3.07e-2, 3.21e-2}, {7.53e-3, 8.05e-3}, {1.74e-3, 2.02e-3}};
    for (int k = 0; k < (is_tuned() ? 3 : 1); k++) {
        Trial trial;
        start_trial(&trial, form,
                    "cells = [101, 101, 101]; spacing = 10; speed = 2000; absorbing = 0; end_time = 0.3; dt = %g;"
                    "sources = ( { position = [500, 500, 500]; frequency = 15; } );"
                    "receivers = ( { position = [700, 500, 500]; }, { position = [620, 620, 620]; } );",
                    2e-3 / (1 << k));
        const double *traces = run_for_traces(&trial);
        require_near(trace_error(&trial, traces, 0, 200, 0), wanted[k][0], 0.01 * wanted[k][0]);
        require_near(trace_error(&trial, traces, 1, 120 * sqrt(3), 0), wanted[k][1], 0.01 * wanted[k][1]);
        free_trial(&trial);
    }
}

// The 2-D Green's function, 1 / (2 pi sqrt(t^2 - r^2 / c^2)), convolved with that wavelet. Putting t = (r / c) cosh s
// takes its singularity away.
static double exact_pressure_in_2d(double distance, double time) {
    const double step = 2e-3;
    double sum = 0;
    for (int k = 0; distance * cosh(k * step) < 2000 * time; k++) {
        const double path = distance * cosh((k + 0.5) * step);
        sum += 2 * path * exact_pressure(path, time) * step;
    }
    return sum;
}

// The farthest receiver is 30 wavelengths away, where a step that is merely stable would ruin the trace.
static void the_default_step_gives_the_exact_wave_at_any_offset(Form form) {
    if (!is_tuned()) skip();
    static const double distances[] = {400, 4000};
    Trial trial;
    start_trial(&trial, form,
                "cells = [421, 41]; spacing = 10; speed = 2000; end_time = 2.25; sources = ( { position = [100, 200]; "
                "frequency = 15; } ); receivers = ( { position = [500, 200]; }, { position = [4100, 200]; } );");
    const double *traces = run_for_traces(&trial);
    for (int receiver = 0; receiver < COUNT_OF(distances); receiver++) {
        double error = 0, size = 0;
        for (int64_t step = 0; step <= trial.grid->problem.step_count; step += 5) {
            const double exact = exact_pressure_in_2d(distances[receiver], (double)step * trial.grid->clock.dt);
            error += pow(traces[2 * step + receiver] - exact, 2), size += exact * exact;
        }
        printf("the default step at %g m, %s: error %.2f%%\n", distances[receiver], form.precision,
               100 * sqrt(error / size));
        require_near(sqrt(error / size), 0, 0.015);
    }
    free_trial(&trial);
}

static double gaussian_pulse(double distance) { return exp(-pow(distance / 40, 2)); }

// A spherical pulse f at rest becomes (r - ct) f(r - ct) / 2r, and as much inward.
static void the_default_step_releases_a_pulse_from_rest(Form form) {
    if (!is_tuned()) skip();
    enum { N = 51, MIDDLE = N / 2 };
    static double pulse[N][N][N];
    for (int k = 0; k < N * N * N; k++) {
        const int x = k % N, y = k / N % N, z = k / N / N;
        pulse[z][y][x] = gaussian_pulse(10 * hypot(hypot(x - MIDDLE, y - MIDDLE), z - MIDDLE));
    }
    require_ok(write_file("pulse.raw", pulse, sizeof pulse, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "cells = [51, 51, 51]; spacing = 10; speed = 2000; absorbing = 0; end_time = 0.07;"
                "initial = { p = { file = \"pulse.raw\"; shape = [51, 51, 51]; type = \"float64\"; }; };");
    finish_trial(&trial);
    const double *ray = array_named(&trial, "p") + (int64_t)(MIDDLE * N + MIDDLE) * N + MIDDLE;
    double error = 0, size = 0;
    for (int k = 1; k <= MIDDLE; k++) {
        const double r = 10.0 * k,
                     exact = ((r - 140) * gaussian_pulse(r - 140) + (r + 140) * gaussian_pulse(r + 140)) / (2 * r);
        error += pow(r * (ray[k] - exact), 2), size += pow(r * exact, 2);
    }
    require_near(sqrt(error / size), 0.0125, 0.003); // no needlessly short step either
    free_trial(&trial);
}

// The model is so small that every wave has been through the layers by the end.
static void points_between_nodes_under_a_free_surface_give_the_exact_wave(Form form) {
    if (!is_tuned()) skip();
    Trial trial;
    start_trial(
        &trial, form,
        "cells = [25, 21, 23]; spacing = [10, 8, 9]; speed = 2000; free_surface = true; end_time = 0.45; dt = 5e-4;"
        "sources = ( { position = [13.7, 22.2, 14.1]; frequency = 15; } );"
        "receivers = ( { position = [204.4, 131.3, 150.5]; }, { position = [176.5, 3.1, 21.4]; } );");
    const double *traces = run_for_traces(&trial), first = hypot(190.7, 109.1), second = hypot(162.8, 19.1);
    require_near(trace_error(&trial, traces, 0, hypot(first, 136.4), hypot(first, 164.6)), 0, 5e-3);
    require_near(trace_error(&trial, traces, 1, hypot(second, 7.3), hypot(second, 35.5)), 0, 5e-3);
    free_trial(&trial);
}

// The first step of a standing sine wave shows half of the second difference by itself, in the middle of the grid.
static double curvature_error(Form form, int axis, double nodes_per_wave) {
    enum { N = 11, MIDDLE = N / 2 };
    double wave[N][N][N];
    for (int k = 0; k < N * N * N; k++) {
        const int at[AXIS_COUNT] = {k % N, k / N % N, k / N / N};
        wave[at[2]][at[1]][at[0]] = cos(2 * M_PI * (at[axis] - MIDDLE) / nodes_per_wave);
    }
    require_ok(write_file("sine.raw", wave, sizeof wave, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "cells = [11, 11, 11]; spacing = 1; speed = 1; absorbing = 0; dt = 0.25; steps = 1;"
                "initial = { p = { file = \"sine.raw\"; shape = [11, 11, 11]; type = \"float64\"; }; };");
    finish_trial(&trial);
    const double curvature = (1 - array_named(&trial, "p")[(MIDDLE * N + MIDDLE) * N + MIDDLE]) * 32;
    free_trial(&trial);
    return 1 - curvature / pow(2 * M_PI / nodes_per_wave, 2);
}

static void the_stencil_is_eighth_order_along_each_axis(Form form) {
    for (int axis = 0; form.is_double && axis < AXIS_COUNT; axis++)
        require_near(log2(curvature_error(form, axis, 16) / curvature_error(form, axis, 32)), 8, 0.05);
}

// Against a model too large to echo in time. The source is at a corner, so one line of receivers hears grazing waves.
static void the_layer_echoes_under_one_percent_at_any_angle(Form form) {
    enum { RECEIVERS = 2 * 21 };
    if (!is_tuned()) skip();
    static const int layers[] = {0, 20, THINNEST_LAYER};
    Trial trials[COUNT_OF(layers)];
    const double *traces[COUNT_OF(layers)];
    for (int k = 0; k < COUNT_OF(layers); k++) {
        const int margin = k == 0 ? 1500 : 0, nodes = 121 + margin / 5;
        start_trial(
            &trials[k], form,
            "cells = [%d, %d]; spacing = 10; speed = 2000; absorbing = %d; dt = 2e-3; end_time = 1.3; sources = ( { "
            "position = [%d, %d]; frequency = 15; } );"
            "receivers = ( { position = [%d, %d]; to = [%d, %d]; count = 21; }, { position = [%d, %d]; to = "
            "[%d, %d]; count = 21; } );",
            nodes, nodes, layers[k], margin + 80, margin, margin, margin, margin + 1200, margin, margin, margin + 1200,
            margin + 1200, margin + 1200);
        traces[k] = run_for_traces(&trials[k]);
        double worst = 0;
        for (int receiver = 0; k > 0 && receiver < RECEIVERS; receiver++) {
            double direct = 0, echo = 0;
            for (int64_t at = receiver; at < (trials[k].grid->problem.step_count + 1) * RECEIVERS; at += RECEIVERS)
                direct = fmax(direct, fabs(traces[0][at])), echo = fmax(echo, fabs(traces[k][at] - traces[0][at]));
            worst = fmax(worst, echo / direct);
        }
        if (k > 0) printf("a layer of %d nodes, %s: largest echo %.1e\n", layers[k], form.precision, worst);
        require_near(worst, 0, layers[k] == 20 ? 1e-4 : 0.01);
    }
    for (int k = 0; k < COUNT_OF(layers); k++) free_trial(&trials[k]);
}

static void a_long_run_at_the_limit_fades(Form form) {
    if (!is_tuned()) skip();
    Trial trial;
    start_trial(&trial, form,
                "cells = [31, 31]; spacing = 1; speed = 0.3; speed_gradient = 0.0233333; dt = 0.5546; steps = 40000; "
                "free_surface = true; initial = { noise = 1; };");
    const double before = observable_named(&trial, "p_mean_square");
    finish_trial(&trial);
    require_near(observable_named(&trial, "p_mean_square") / before, 0, 1e-2);
    free_trial(&trial);
}

// Swapping source and receiver gives the same trace in any medium.
static void marmousi_is_read_upright_and_is_reciprocal(Form form) {
    if (!is_tuned()) skip();
    static const char *const places[] = {"4007.5, 22", "6000, 1500"};
    const Path model =
        format_path("spacing = 15; free_surface = true; dt = 1.25e-3; end_time = 2; velocity = { file = \"%s\"; shape "
                    "= [801, 201]; type = \"float32\"; axes = \"xz\"; scale = 1000; };",
                    reference_file.text);
    Trial trials[2];
    const double *traces[2];
    for (int k = 0; k < 2; k++) {
        start_trial(&trials[k], form,
                    "%s sources = ( { position = [%s]; frequency = 8; } ); receivers = ( { position = [%s]; } );",
                    model.text, places[k], places[1 - k]);
        traces[k] = run_for_traces(&trials[k]);
    }
    const double *speed = array_named(&trials[0], "velocity");
    require_near(speed[420], 1500, 1e-3);
    require_near(speed[100 * 841 + 420], 2760.7126, 1e-3);
    double peak = 0;
    for (int64_t k = 0; k <= trials[0].grid->problem.step_count; k++) peak = fmax(peak, fabs(traces[0][k]));
    assert_true(peak > 1e-3);
    require_near(largest_difference(traces[0], traces[1], trials[0].grid->problem.step_count + 1) / peak, 0,
                 form.is_double ? 1e-5 : 1e-3);
    free_trial(&trials[0]), free_trial(&trials[1]);
    require_valid_grid(form, 1,
                       "%s sources = ( { position = [%s]; frequency = 8; } ); receivers = ( { position = [0, 30]; to = "
                       "[12000, 30]; count = 801; } );",
                       model.text, places[0]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest published[] = {FORM_TEST(marmousi_is_read_upright_and_is_reciprocal)};
    const struct CMUnitTest tests[] = {
        FORM_TEST(every_kernel_runs),
        FORM_TEST(a_large_prime_grid_passes),
        FORM_TEST(a_wide_and_shallow_grid_passes_in_patches),
        FORM_TEST(bits_ignore_pauses_and_threads),
        FORM_TEST(a_point_source_gives_the_exact_wave_to_second_order_in_time),
        FORM_TEST(the_default_step_gives_the_exact_wave_at_any_offset),
        FORM_TEST(the_default_step_releases_a_pulse_from_rest),
        FORM_TEST(points_between_nodes_under_a_free_surface_give_the_exact_wave),
        FORM_TEST(the_stencil_is_eighth_order_along_each_axis),
        FORM_TEST(the_layer_echoes_under_one_percent_at_any_angle),
        FORM_TEST(a_long_run_at_the_limit_fades),
    };
    tested_solver = "wave";
    return RUN_GRID_TESTS(argc, argv, tests, published, "weather/marmousi_vp_801x201_15m.f32");
}
