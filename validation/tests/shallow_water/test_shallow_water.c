// Shallow water on one back end, in each precision.
#include "validation/tests/support/grid_support.h"

#include "solvers/shallow_water/shallow_water.h"

#define GRAVITY 9.80616
#define DEGREE (M_PI / 180)

static bool is_tuned(void) { return test_machine.backend != BACKEND_REFERENCE; }

static void every_kernel_runs(Form form) {
    static const char *const sizes[] = {"1, 2", "2, 3", "17, 5", "16, 16", "67, 13", "3, 41", "523, 7"};
    static const char *const set_ups[] = {
        "spacing = [3e4, 2e4]; coriolis = 1e-3; bumps = ( { height = 30; centre = [1e4, 3e4]; radius = 9e4; } );",
        "spacing = 2e4; sides = \"wall\"; coriolis = 1e-4; beta = 1e-9; bumps = ( { height = -40; centre = [0, 0]; "
        "radius = 2e5; } );"
        "mountains = ( { height = 50; centre = [5e4, 5e4]; radius = 1e5; } );",
        "geometry = \"sphere\"; bumps = ( { height = 50; centre = [10, 75]; radius = 3e6; }, { height = 30; centre = "
        "[200, -80]; radius = 2e6; } );",
        "geometry = \"sphere\"; polar_filter = 10; bumps = ( { height = 50; centre = [350, -60]; radius = 4e6; } );"
        "mountains = ( { height = 90; centre = [40, 80]; radius = 3e6; } );"};
    enum { PLANE_SET_UPS = 2 };
    for (int k = 0; k < COUNT_OF(sizes) * COUNT_OF(set_ups); k++)
        require_valid_grid(form, k, "cells = [%s]; depth = 200; time_filter = 0.05; steps = 21; bores = \"stop\"; %s",
                           sizes[k / COUNT_OF(set_ups)], set_ups[k % COUNT_OF(set_ups)]);
    for (int k = 0; k < COUNT_OF(sizes) * PLANE_SET_UPS; k++)
        require_valid_grid(form, k, "cells = [%s]; depth = 200; steps = 21; bores = \"capture\"; %s",
                           sizes[k / PLANE_SET_UPS], set_ups[k % PLANE_SET_UPS]);
    for (int k = 0; k < 2 * PLANE_SET_UPS; k++) // with patches that touch no edge
        require_valid_grid(form, 1 + k / 2,
                           "cells = [191, 47]; depth = 200; time_filter = 0.05; steps = 21; bores = \"%s\"; %s",
                           k / 2 ? "capture" : "stop", set_ups[k % 2]);
    require_valid_grid(form, 0, "case = \"swm\"; cells = [1, 1]; steps = 3;");
    require_valid_grid(form, 1, "case = \"galewsky\"; cells = [61, 31]; steps = 50; polar_filter = 90;");
}

// Past 64 MiB a field, the cpu back end writes around its caches.
static void a_large_prime_grid_passes(Form form) {
    if (!takes_large_grids()) skip();
    if (form.is_double) require_valid_grid(form, 2, "case = \"swm\"; cells = [4099, 2053]; steps = 9;");
    require_valid_grid(form, 2, "case = \"galewsky\"; cells = [1021, 509]; steps = 29;");
}

static void bits_ignore_pauses_and_threads(Form form) {
    require_repeatable(form, "case = \"kelvin\"; cells = [131, 67];");
    require_repeatable(form, "case = \"swm\"; cells = [37, 7];"); // a thread's rows are all in a wavefront's seams
    require_repeatable(
        form,
        "case = \"swm\"; cells = [191, 47]; mountains = ( { height = 90; centre = [9e6, 2e6]; radius = 2e6; } );");
    require_repeatable(form, "case = \"kelvin\"; cells = [67, 19]; amplitude = 300; bores = \"capture\";");
    require_repeatable(form, "case = \"galewsky\"; cells = [131, 67];");
}

// SWM stores [x, y].
static void swms_stored_result_matches(Form form) {
    enum { N = 64 };
    static const char *const names[] = {"u", "v", "p"};
    Trial trial;
    start_trial(&trial, form, "case = \"swm\"; cells = [64, 64];");
    assert_int_equal(trial.grid->problem.step_count, 4000);
    finish_trial(&trial);
    for (int k = 0; k < COUNT_OF(names); k++) {
        static double stored[N][N], wanted[N][N];
        read_reference_dataset(names[k], (int64_t)N * N, stored[0]);
        for (int i = 0; i < N * N; i++) wanted[i / N][i % N] = stored[i % N][i / N];
        const double error = largest_difference(array_named(&trial, names[k]), wanted[0], (int64_t)N * N);
        printf("SWM's %s, %s: largest error %.1e\n", names[k], form.precision, error);
        require_near(error, 0, form.is_double ? 1e-9 : k == 2 ? 0.02 : 1e-4);
    }
    free_trial(&trial);
}

// January's winds at 200 hPa peak at 76.9 m/s, at 32.5 N and 142.5 E. The file runs from north to south.
static void five_days_from_reanalysis_winds_keep_their_budgets(Form form) {
    const Path folder = folder_of(reference_file.text);
    const Path body =
        format_path("geometry = \"sphere\"; cells = [144, 72]; depth = 10000; end_time = 432000; initial = {"
                    "u = { file = \"%s/uwnd_mean.nc\"; dataset = \"uwnd\"; index = 0; }; v = { file = "
                    "\"%s/vwnd_mean.nc\"; dataset = \"vwnd\"; index = 0; }; };",
                    folder.text, folder.text);
    Trial trial;
    start_trial(&trial, form, "%s", body.text);
    const double *u = array_named(&trial, "u"), *v = array_named(&trial, "v");
    int64_t fastest = 0;
    for (int64_t k = 0; k < trial.grid->problem.site_count; k++) fastest = u[k] > u[fastest] ? k : fastest;
    require_near(u[fastest], 76.9, 3);
    require_near(coordinate(&trial, AXIS_Y, fastest / 144), 32.5, 1.3);
    require_near(2.5 * (double)(fastest % 144), 142.5, 2.6);
    const double mass = observable_named(&trial, "mass"), energy = observable_named(&trial, "energy");
    const double enstrophy = observable_named(&trial, "enstrophy"),
                 kinetic = observable_named(&trial, "kinetic_energy");
    advance_run(trial.run, 1); // under a level surface, the jet would turn by 0.9 m/s
    require_near(largest_difference(array_named(&trial, "v"), v, trial.grid->problem.site_count), 0, 0.2);
    finish_trial(&trial);
    require_near(observable_named(&trial, "mass") / mass, 1, 100 * form.rounding);
    require_near(observable_named(&trial, "energy"), energy, 0.005 * kinetic);
    require_near(observable_named(&trial, "enstrophy") / enstrophy, 1, 1e-4);
    require_near(observable_named(&trial, "kinetic_energy") / kinetic, 1, 0.1);
    free_trial(&trial);
    if (is_tuned()) require_valid_grid(form, 1, "%s", body.text);
}

static double geostrophic_error(Form form, int cells) {
    Trial trial;
    start_trial(&trial, form, "case = \"geostrophic\"; cells = [4, %d]; spacing = [1e5, %g];", cells, 6.4e6 / cells);
    double largest = 0;
    for (int64_t step = 4; step <= trial.grid->problem.step_count; step += 4) {
        advance_run(trial.run, step);
        const double *v = array_named(&trial, "v");
        for (int k = 0; k < 4 * cells; k++) largest = fmax(largest, fabs(v[k]));
    }
    free_trial(&trial);
    return largest;
}

static void geostrophic_balance_holds_to_second_order(Form form) {
    const double coarse = geostrophic_error(form, 64);
    require_near(coarse, 5.85e-3, 1e-4);
    require_near(log2(coarse / geostrophic_error(form, 128)), 2, 0.05);
}

// Against the wave with this frequency, as a share of its amplitude.
static double poincare_error(Form form, double dt, bool has_leapfrog_frequency) {
    const double k = 2 * M_PI * 4 / 6.4e6,
                 frequency = sqrt(pow(1e-4 * cos(k * 5e4), 2) + 1000 * pow(2e-5 * sin(k * 5e4), 2));
    require_near(frequency, 1.576182e-4, 1e-9);
    const double phase = 86400 * (has_leapfrog_frequency ? asin(frequency * dt) / dt : frequency),
                 amplitude = GRAVITY * 1e-4;
    Trial trial;
    start_trial(&trial, form, "case = \"poincare\"; cells = [64, 3]; dt = %g;", dt);
    finish_trial(&trial);
    const double *found = array_named(&trial, "p_pert");
    double largest = 0;
    for (int x = 0; x < 64; x++)
        largest = fmax(largest, fabs(found[x] / amplitude - cos(k * coordinate(&trial, AXIS_X, x) - phase)));
    free_trial(&trial);
    return largest;
}

static void a_poincare_wave_has_the_grids_frequency_to_second_order_in_time(Form form) {
    require_near(poincare_error(form, 30, true), 0, 6e-5);
    require_near(log2(poincare_error(form, 600, false) / poincare_error(form, 300, false)), 2, 0.05);
}

static void a_kelvin_wave_keeps_its_shape_with_the_wall_on_its_right(Form form) {
    for (int sign = -1; sign <= 1; sign += 2) {
        Trial trial;
        start_trial(&trial, form, "case = \"kelvin\"; end_time = 18000; coriolis = %g;", sign * 1e-4);
        finish_trial(&trial);
        const double *found = array_named(&trial, "p_pert"), *v = array_named(&trial, "v"), amplitude = GRAVITY * 0.01;
        for (int k = 0; k < 64 * 64; k++) {
            const double x = coordinate(&trial, AXIS_X, k % 64) - sign * 100 * 18000,
                         y = coordinate(&trial, AXIS_Y, k / 64);
            require_near(found[k] / amplitude, exp(-y / 1e6) * cos(2 * M_PI * x / 6.4e6), 0.005);
            require_near(v[k] / (amplitude / 100), 0, k < 64 ? 0 : 0.005);
        }
        free_trial(&trial);
    }
}

// By linear theory each wavenumber keeps its geostrophic share, f^2 / omega^2, and the rest oscillates.
static double adjusted_bump(double distance, double time, double radius, double squared_speed, double f) {
    const double step = 0.01 / radius;
    double sum = 0;
    for (int n = 0; n < 800; n++) {
        const double k = (n + 0.5) * step, squared = f * f + squared_speed * k * k;
        sum += radius * radius / 2 * exp(-pow(k * radius / 2, 2)) * j0(k * distance) * k * step *
               (f * f + squared_speed * k * k * cos(sqrt(squared) * time)) / squared;
    }
    return sum;
}

// Under full gravity the bump runs away as waves. Under the reduced one, rotation holds much of it.
static void the_defaults_give_the_exact_adjustment_of_a_bump(Form form) {
    static const struct {
        double gravity, end_time;
    } set_ups[] = {{GRAVITY, 7000}, {0.25, 40000}};
    for (int k = 0; k < COUNT_OF(set_ups); k++) {
        Trial trial;
        start_trial(&trial, form,
                    "cells = [80, 80]; spacing = 1e4; depth = 100; coriolis = 1e-4; gravity = %g; end_time = %g;"
                    "bumps = ( { height = 0.01; centre = [4.05e5, 4.05e5]; radius = 9e4; } );",
                    set_ups[k].gravity, set_ups[k].end_time);
        finish_trial(&trial);
        const double *ray = array_named(&trial, "p_pert") + (int64_t)40 * 80 + 40;
        double error = 0, change = 0;
        for (int x = 0; x < 30; x++) {
            const double exact = adjusted_bump(1e4 * x, set_ups[k].end_time, 9e4, 100 * set_ups[k].gravity, 1e-4);
            error = fmax(error, fabs(ray[x] / (0.01 * set_ups[k].gravity) - exact));
            change = fmax(change, fabs(exact - exp(-pow(x / 9.0, 2))));
        }
        printf("adjustment under g = %g, %s: error %.2f%% of the change\n", set_ups[k].gravity, form.precision,
               100 * error / change);
        require_near(error / change, 0, 0.01);
        free_trial(&trial);
    }
}

// The exact solution turns once in 2 pi / f, and keeps its speed, which the time filter must not take.
static void the_default_step_keeps_an_inertial_oscillation(Form form) {
    const double ones[] = {1, 1, 1, 1};
    require_ok(write_file("ones.raw", ones, sizeof ones, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "cells = [2, 2]; depth = 10; coriolis = 1e-4; end_time = 864000;"
                "initial = { u = { file = \"ones.raw\"; shape = [2, 2]; type = \"float64\"; }; };");
    finish_trial(&trial);
    const double u = array_named(&trial, "u")[0], v = array_named(&trial, "v")[0];
    require_near(hypot(u - cos(86.4), v + sin(86.4)), 0, 0.007);
    require_near(hypot(u, v), 1, 0.0015);
    free_trial(&trial);
}

// Stoker's dam break onto still water 1 m deep: the rarefaction's Riemann invariant meets the bore's jump conditions.
typedef struct {
    double depth, velocity, bore_speed;
} Plateau;

static Plateau stoker_plateau(double upstream_depth) {
    double low = 1, high = upstream_depth, depth = 0, velocity = 0;
    for (int k = 0; k < 60; k++) {
        depth = (low + high) / 2, velocity = 2 * (sqrt(GRAVITY * upstream_depth) - sqrt(GRAVITY * depth));
        *(velocity > (depth - 1) * sqrt(GRAVITY * (depth + 1) / (2 * depth)) ? &low : &high) = depth;
    }
    return (Plateau){depth, velocity, depth * velocity / (depth - 1)};
}

// Along a line of cells that are `interval` apart, with the dam at 200 m. Errors are shares of the bore's height.
static void require_stoker(const double *depths, int64_t stride, double interval, double upstream_depth, double time,
                           double tolerance) {
    const Plateau exact = stoker_plateau(upstream_depth);
    double front = 0, worst = 0;
    for (int64_t k = 0; (double)k * interval < 399; k++) {
        const double x = ((double)k + 0.5) * interval - 200, share = (depths[k * stride] - 1) / (exact.depth - 1);
        if (share > 0.5) front = x;
        if (x > (exact.velocity - sqrt(GRAVITY * exact.depth)) * time + 12 && x < exact.bore_speed * time - 8)
            worst = fmax(worst, fabs(share - 1));
    }
    printf("dam break from %g m: the plateau is within %.2f%%\n", upstream_depth, 100 * worst);
    require_near(worst, 0, tolerance);
    require_near(front, exact.bore_speed * time, 1.5 * interval);
}

static void the_defaults_give_stokers_dam_break(Form form) {
    enum { N = 400 };
    static const double upstream_depths[] = {1.01, 2, 10};
    require_near(stoker_plateau(2).depth, 1.454, 5e-4);
    for (int k = 0; k < 2 * COUNT_OF(upstream_depths); k++) {
        const double upstream = upstream_depths[k / 2], time = 130 / sqrt(GRAVITY * upstream);
        const int nx = k % 2 ? 1 : N, ny = N / nx;
        double depths[N];
        for (int cell = 0; cell < N; cell++) depths[cell] = cell < N / 2 ? upstream : 1;
        require_ok(write_file("dam.raw", depths, sizeof depths, &test_error));
        Trial trial;
        start_trial(&trial, form,
                    "cells = [%d, %d]; spacing = 1; sides = \"wall\"; end_time = %.17g;"
                    "initial = { h = { file = \"dam.raw\"; shape = [%d, %d]; type = \"float64\"; }; };",
                    nx, ny, time, ny, nx);
        finish_trial(&trial);
        require_stoker(array_named(&trial, "h"), 1, 1, upstream, time, 0.01);
        free_trial(&trial);
    }
}

// No wave from the walls reaches the diagonal in time.
static void a_bore_that_runs_across_the_axes_is_stokers_too(Form form) {
    if (!is_tuned()) skip();
    enum { N = 283 };
    static double depths[N][N];
    for (int y = 0; y < N; y++) {
        for (int x = 0; x < N; x++) depths[y][x] = x + y < N - 1 ? 2 : x + y == N - 1 ? 1.5 : 1;
    }
    require_ok(write_file("dam.raw", depths, sizeof depths, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "cells = [283, 283]; spacing = 1; sides = \"wall\"; end_time = 12;"
                "initial = { h = { file = \"dam.raw\"; shape = [283, 283]; type = \"float64\"; }; };");
    finish_trial(&trial);
    require_stoker(array_named(&trial, "h"), N + 1, sqrt(2), 2, 12, 0.01);
    free_trial(&trial);
}

static void a_lake_over_mountains_stays_at_rest(Form form) {
    for (int captures_bores = 0; captures_bores < 2; captures_bores++) {
        Trial trial;
        start_trial(&trial, form,
                    "cells = [31, 29]; depth = 100; sides = \"wall\"; coriolis = 1e-4; beta = 2e-11; steps = 50; bores "
                    "= \"%s\";"
                    "mountains = ( { height = 80; centre = [1.05e6, 1.05e6]; radius = 4e5; } );",
                    captures_bores ? "capture" : "stop");
        finish_trial(&trial);
        require_near(observable_named(&trial, "speed_max"), 0, 0);
        require_near(observable_named(&trial, "h_min"), 20, 1e-4);
        free_trial(&trial);
    }
}

// The area-weighted l1, l2 and largest errors of h after a run of a steady state, each over the same norm of h.
static void steady_errors(Trial *trial, double errors[3]) {
    const double *exact = array_named(trial, "h");
    finish_trial(trial);
    const double *found = array_named(trial, "h");
    double norms[2][3] = {{0}};
    for (int64_t k = 0; k < 2 * trial->grid->problem.site_count; k++) {
        const double weight = cos(DEGREE * coordinate(trial, AXIS_Y, k / 2 / trial->grid->nx)),
                     size = fabs(exact[k / 2] - (k % 2 ? 0 : found[k / 2]));
        double *norm = norms[k % 2];
        norm[0] += weight * size, norm[1] += weight * size * size, norm[2] = fmax(norm[2], size);
    }
    for (int k = 0; k < 3; k++) errors[k] = pow(norms[0][k] / norms[1][k], k == 1 ? 0.5 : 1);
    free_trial(trial);
}

static void williamsons_second_case_converges_at_second_order(Form form) {
    if (!is_tuned()) skip();
    double errors[2][3];
    for (int k = 0; k < 2; k++) {
        Trial trial;
        start_trial(&trial, form, "case = \"williamson2\"; cells = [%d, %d];", 128 << k, 64 << k);
        require_near(observable_named(&trial, "h_max"), 2998.115, 1.2);
        require_near(observable_named(&trial, "h_min"), 1092.833, 1.2);
        steady_errors(&trial, errors[k]);
        printf("Williamson 2, %d rows, %s: l1 %.2e, l2 %.2e, largest %.2e\n", 64 << k, form.precision, errors[k][0],
               errors[k][1], errors[k][2]);
    }
    for (int norm = 0; norm < 3; norm++) require_near(log2(errors[0][norm] / errors[1][norm]), 2, 0.25);
}

// The same flow about an axis through the equator, which is steady on a sphere that does not turn.
static double error_over_the_poles(Form form, int rows) {
    enum { NX = 720, NY = 361 };
    static double fields[3][NY][NX];
    for (int k = 0; k < NX * NY; k++) {
        const int i = k % NX, j = k / NX;
        const double longitude = 0.5 * DEGREE * i, latitude = DEGREE * (90 - 0.5 * j);
        fields[0][j][i] = 40 * cos(longitude) * sin(latitude), fields[1][j][i] = -40 * sin(longitude);
        fields[2][j][i] = 3000 - 800 / GRAVITY * pow(cos(longitude) * cos(latitude), 2);
    }
    require_ok(write_file("tilted.raw", fields, sizeof fields, &test_error));
    const char *const file = "file = \"tilted.raw\"; shape = [3, 361, 720]; type = \"float64\";";
    Trial trial;
    start_trial(&trial, form,
                "geometry = \"sphere\"; rotation = 0; cells = [%d, %d]; end_time = 86400; latitudes = [90, -90]; "
                "longitudes = [0, 359.5];"
                "initial = { u = { %s index = 0; }; v = { %s index = 1; }; h = { %s index = 2; }; };",
                2 * rows, rows, file, file, file);
    double errors[3];
    steady_errors(&trial, errors);
    return errors[1];
}

static void flow_over_the_poles_converges(Form form) {
    if (!is_tuned()) skip();
    const double coarse = error_over_the_poles(form, 32), fine = error_over_the_poles(form, 64);
    printf("over the poles, %s: l2 %.2e, then %.2e\n", form.precision, coarse, fine);
    assert_true(fine < 5e-5 && log2(coarse / fine) > 1.7);
}

static void galewskys_jet_is_steady_until_it_is_disturbed(Form form) {
    if (!is_tuned()) skip();
    for (int is_disturbed = 0; is_disturbed < 2; is_disturbed++) {
        Trial trial;
        start_trial(&trial, form, "case = \"galewsky\"; cells = [%d, 128]; amplitude = %d;", is_disturbed ? 256 : 4,
                    120 * is_disturbed);
        require_near(observable_named(&trial, "h_max"), 10158.186, 0.5);
        require_near(observable_named(&trial, "h_min"), 9071.208, 2.5);
        const double energy = observable_named(&trial, "energy"), enstrophy = observable_named(&trial, "enstrophy");
        finish_trial(&trial);
        const double *v = array_named(&trial, "v");
        double largest = 0;
        for (int64_t k = 0; k < trial.grid->problem.site_count; k++) largest = fmax(largest, fabs(v[k]));
        require(is_disturbed ? largest > 30 && largest < 70 : largest < 0.01, "the largest v is %g", largest);
        require_near(observable_named(&trial, "energy") / energy, 1, 2e-6);
        require_near(observable_named(&trial, "enstrophy") / enstrophy, 1, 1e-4);
        free_trial(&trial);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest published[] = {FORM_TEST(swms_stored_result_matches),
                                           FORM_TEST(five_days_from_reanalysis_winds_keep_their_budgets)};
    const struct CMUnitTest tests[] = {
        FORM_TEST(every_kernel_runs),
        FORM_TEST(a_large_prime_grid_passes),
        FORM_TEST(bits_ignore_pauses_and_threads),
        FORM_TEST(geostrophic_balance_holds_to_second_order),
        FORM_TEST(a_poincare_wave_has_the_grids_frequency_to_second_order_in_time),
        FORM_TEST(a_kelvin_wave_keeps_its_shape_with_the_wall_on_its_right),
        FORM_TEST(the_defaults_give_the_exact_adjustment_of_a_bump),
        FORM_TEST(the_default_step_keeps_an_inertial_oscillation),
        FORM_TEST(the_defaults_give_stokers_dam_break),
        FORM_TEST(a_bore_that_runs_across_the_axes_is_stokers_too),
        FORM_TEST(a_lake_over_mountains_stays_at_rest),
        FORM_TEST(williamsons_second_case_converges_at_second_order),
        FORM_TEST(flow_over_the_poles_converges),
        FORM_TEST(galewskys_jet_is_steady_until_it_is_disturbed),
    };
    tested_solver = "shallow_water";
    return RUN_GRID_TESTS(argc, argv, tests, published, "weather/swm_64x64_step4000.h5");
}
