// Shallow water on one back end, in each precision.
#include "validation/tests/grid_support.h"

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
    for (int k = 0; k < COUNT_OF(sizes) * COUNT_OF(set_ups); k++)
        require_valid_grid(form, k, "cells = [%s]; depth = 200; time_filter = 0.05; steps = 21; %s",
                           sizes[k / COUNT_OF(set_ups)], set_ups[k % COUNT_OF(set_ups)]);
    for (int k = 0; k < 2; k++) // with patches that touch no edge
        require_valid_grid(form, 1, "cells = [191, 47]; depth = 200; time_filter = 0.05; steps = 21; %s", set_ups[k]);
    require_valid_grid(form, 0, "case = \"swm\"; cells = [1, 1]; steps = 3;");
    require_valid_grid(form, 1, "case = \"galewsky\"; cells = [61, 31]; steps = 50; polar_filter = 90;");
}

// Past 64 MiB a field, the cpu back end writes around its caches.
static void a_large_prime_grid_passes(Form form) {
    if (is_tuned() && form.is_double) require_valid_grid(form, 2, "case = \"swm\"; cells = [4099, 2053]; steps = 9;");
    if (is_tuned()) require_valid_grid(form, 2, "case = \"galewsky\"; cells = [1021, 509]; steps = 29;");
}

static void bits_ignore_pauses_and_threads(Form form) {
    require_repeatable(form, "case = \"kelvin\"; cells = [131, 67];");
    require_repeatable(form, "case = \"swm\"; cells = [37, 7];"); // a thread's rows are all in the seams of a burst
    require_repeatable(
        form,
        "case = \"swm\"; cells = [191, 47]; mountains = ( { height = 90; centre = [9e6, 2e6]; radius = 2e6; } );");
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

static void a_lake_over_mountains_stays_at_rest(Form form) {
    Trial trial;
    start_trial(&trial, form,
                "cells = [31, 29]; depth = 100; sides = \"wall\"; coriolis = 1e-4; beta = 2e-11; steps = 50;"
                "mountains = ( { height = 80; centre = [1.05e6, 1.05e6]; radius = 4e5; } );");
    finish_trial(&trial);
    require_near(observable_named(&trial, "speed_max"), 0, 0);
    require_near(observable_named(&trial, "h_min"), 20, 1e-4);
    free_trial(&trial);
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
    if (!is_tuned()) return;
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
    if (!is_tuned()) return;
    const double coarse = error_over_the_poles(form, 32), fine = error_over_the_poles(form, 64);
    printf("over the poles, %s: l2 %.2e, then %.2e\n", form.precision, coarse, fine);
    assert_true(fine < 5e-5 && log2(coarse / fine) > 1.7);
}

static void galewskys_jet_is_steady_until_it_is_disturbed(Form form) {
    if (!is_tuned()) return;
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
        FORM_TEST(a_lake_over_mountains_stays_at_rest),
        FORM_TEST(williamsons_second_case_converges_at_second_order),
        FORM_TEST(flow_over_the_poles_converges),
        FORM_TEST(galewskys_jet_is_steady_until_it_is_disturbed),
    };
    tested_solver = "shallow_water";
    return RUN_GRID_TESTS(argc, argv, tests, published, "weather/swm_64x64_step4000.h5");
}
