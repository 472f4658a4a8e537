// The atmosphere's order of convergence, and its agreement with exact and published solutions.
#include "validation/tests/support/grid_support.h"

#include "solvers/atmosphere/atmosphere.h"

static bool is_tuned(void) { return test_machine.backend != BACKEND_REFERENCE; }

static void a_flow_that_is_uniform_along_one_axis_is_the_2d_one(Form form) {
    enum { N = 23, NZ = 17, THIN = 3 };
    const char *const common = "steps = 40; dt = 0.5; viscosity = 30; sides = \"wall\"; bubbles = ( { amplitude = 9; ";
    Trial flat, along_x, along_y;
    start_trial(&flat, form, "%s centre = [2e3, 2e3]; radius = [2e3, 15e2]; } ); cells = [%d, %d]; size = [6e3, 5e3];",
                common, N, NZ);
    start_trial(&along_x, form,
                "%s centre = [2e3, 2e3]; radius = [2e3, 15e2]; } ); cells = [%d, %d, %d]; size = [6e3, 1e3, 5e3];",
                common, N, THIN, NZ);
    start_trial(
        &along_y, form,
        "%s centre = [0, 2e3, 2e3]; radius = [0, 2e3, 15e2]; } ); cells = [%d, %d, %d]; size = [1e3, 6e3, 5e3];",
        common, THIN, N, NZ);
    finish_trial(&flat), finish_trial(&along_x), finish_trial(&along_y);
    const double *u = array_named(&flat, "u"), *u_3d = array_named(&along_x, "u"), *v = array_named(&along_y, "v");
    assert_true(observable_named(&flat, "u_max") > 1);
    for (int k = 0; k < N * NZ * THIN; k++) {
        require_near(u_3d[k], u[k / (N * THIN) * N + k % N], 2e4 * form.rounding);
        require_near(v[k], u[k / THIN], 2e4 * form.rounding);
    }
    free_trial(&flat), free_trial(&along_x), free_trial(&along_y);
}

// A stripe of warm air at even pressure, with no gravity, only drifts. The error is against the stripe, moved.
static double error_of_drift(Form form, int cells, double dt, double *first_values) {
    double theta[128];
    for (int x = 0; x < cells; x++) theta[x] = 1e-4 * sin(2 * M_PI * (x + 0.5) / cells);
    require_ok(write_file("stripe.raw", theta, (size_t)cells * sizeof *theta, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "cells = [%d, 1]; size = [1000, 1000]; gravity = 0; hyperviscosity = 0; background = { wind = 100; };"
                "end_time = 10; dt = %g; initial = { theta_pert = { file = \"stripe.raw\"; shape = [1, %d]; type = "
                "\"float64\"; }; };",
                cells, dt, cells);
    finish_trial(&trial);
    const double *found = array_named(&trial, "theta_pert"), error = largest_difference(found, theta, cells);
    *first_values = found[0];
    free_trial(&trial);
    return error;
}

static void the_scheme_is_fourth_order_in_space_and_third_in_time(Form form) {
    if (!form.is_double) return;
    double values[3];
    const double in_space = log2(error_of_drift(form, 32, 0.005, values) / error_of_drift(form, 64, 0.005, values));
    error_of_drift(form, 8, 0.2, values), error_of_drift(form, 8, 0.1, values + 1),
        error_of_drift(form, 8, 0.05, values + 2);
    const double in_time = log2((values[0] - values[1]) / (values[1] - values[2]));
    printf("order in space %.2f, in time %.2f\n", in_space, in_time);
    require_near(in_space, 4, 0.05);
    require_near(in_time, 3, 0.15);
}

// With two axes, gravity and nonlinear flow.
static void the_split_step_is_second_order_in_time(Form form) {
    if (!form.is_double) return;
    Trial trials[3];
    for (int k = 0; k < 3; k++) {
        start_trial(&trials[k], form,
                    "cells = [20, 20]; size = [4e3, 4e3]; end_time = 8; dt = %g; hyperviscosity = 0;"
                    "bubbles = ( { amplitude = 5; centre = [2e3, 2e3]; radius = 1500; } );",
                    0.05 / (1 << k));
        finish_trial(&trials[k]);
    }
    const double *middle = array_named(&trials[1], "w");
    const double order = log2(largest_difference(array_named(&trials[0], "w"), middle, 400) /
                              largest_difference(array_named(&trials[2], "w"), middle, 400));
    printf("order of the split step %.2f\n", order);
    require_near(order, 2, 0.15);
    for (int k = 0; k < 3; k++) free_trial(&trials[k]);
}

// Straka et al. 1993, tables IV and V, within the bands that Scythe.jl allows.
static void strakas_current_is_within_the_published_bands(Form form) {
    if (!is_tuned()) skip();
    Trial trial;
    start_trial(&trial, form, "case = \"straka\"; dt = 0.14;"); // twice the default, for speed
    finish_trial(&trial);
    const double *theta = array_named(&trial, "theta_pert");
    int64_t x = trial.grid->nx - 2;
    while (x > 0 && theta[x] > -1) x--;
    const double front = coordinate(&trial, AXIS_X, x) + 50 * (-1 - theta[x]) / (theta[x + 1] - theta[x]);
    printf("Straka, %s: front %.0f m, coldest %.2f K\n", form.precision, front,
           observable_named(&trial, "theta_pert_min"));
    require_near(front, 15537.44, 250);
    require_near(observable_named(&trial, "theta_pert_min"), -9.77, 0.3);
    require_near(observable_named(&trial, "u_max"), 36.46, 2);
    require_near(observable_named(&trial, "u_min"), -15.19, 2);
    require_near(observable_named(&trial, "w_max"), 12.93, 1.5);
    require_near(observable_named(&trial, "w_min"), -15.95, 1.5);
    free_trial(&trial);
}

// The linear Boussinesq solution at mid-height, which a compressible model follows to some percent.
static double linear_wave(double from_centre, double time) {
    double sum = 0;
    for (int index = 0; index < 4000; index++) {
        const double k = (index + 0.5) * 1e-6;
        sum += exp(-5000 * k) * cos(0.01 * k / hypot(k, M_PI / 1e4) * time) * cos(k * from_centre) * 1e-6;
    }
    return 0.01 * 5000 * sum;
}

static void the_skamarock_klemp_wave_follows_linear_theory(Form form) {
    if (!is_tuned()) skip();
    Trial trial;
    start_trial(&trial, form, "case = \"skamarock_klemp\"; cells = [600, 20]; dt = 1.25;");
    finish_trial(&trial);
    const double *row = array_named(&trial, "theta_pert") + 9 * trial.grid->nx;
    for (int x = 40; x < 600; x++) {
        require_near((row[x] + row[x + 600]) / 2, linear_wave(coordinate(&trial, AXIS_X, x) - 160e3, 3000), 4.5e-4);
        require_near(row[x], row[639 - x], 2e-4);
    }
    require_near(observable_named(&trial, "theta_pert_max"), 2.7256e-3, 1e-4);
    require_near(observable_named(&trial, "theta_pert_min"), -1.4473e-3, 1e-4);
    free_trial(&trial);
}

// In isothermal air a standing gravity wave has w = exp(z / 2H) sin(m z) cos(k x) cos(omega t), where omega is the
// lower root of omega^4 - omega^2 c^2 (k^2 + m^2 + 1 / 4H^2) + N^2 c^2 k^2. The wind carries it along.
static void an_ordinary_deck_follows_an_exact_gravity_wave(Form form) {
    enum { NX = 40, NZ = 20 };
    const double g = 9.81, wind = 10, end_time = 1000, amplitude = 1e-3, k = 2 * M_PI / 2e4, m = M_PI / 1e4;
    const double height = AIR_R * 300 / g, c2 = HEAT_RATIO * g * height, n2 = g * g / (AIR_CP * 300);
    const double sum = c2 * (k * k + m * m + 1 / (4 * height * height));
    const double omega = sqrt((sum - sqrt(sum * sum - 4 * n2 * c2 * k * k)) / 2);
    static double u[NZ][NX], w[NZ][NX], wanted[NZ][NX];
    for (int z = 0; z < NZ; z++) {
        const double up = (z + 0.5) * 500, size = amplitude * exp(up / (2 * height));
        const double divergence = m * cos(m * up) + (1 / (2 * height) - g / c2) * sin(m * up);
        for (int x = 0; x < NX; x++) {
            const double along = (x + 0.5) * 500;
            u[z][x] = wind - size * divergence * c2 * k / (c2 * k * k - omega * omega) * sin(k * along);
            w[z][x] = size * sin(m * up) * cos(k * along);
            wanted[z][x] = size * sin(m * up) * cos(k * (along - wind * end_time)) * cos(omega * end_time);
        }
    }
    require_ok(write_file("u.raw", u, sizeof u, &test_error) && write_file("w.raw", w, sizeof w, &test_error));
    Trial trial;
    start_trial(&trial, form,
                "cells = [40, 20]; end_time = 1000; background = { brunt_vaisala = %.17g; wind = 10; }; initial = {"
                "u = { file = \"u.raw\"; shape = [20, 40]; type = \"float64\"; };"
                "w = { file = \"w.raw\"; shape = [20, 40]; type = \"float64\"; }; };",
                sqrt(n2));
    finish_trial(&trial);
    const double error =
        largest_difference(array_named(&trial, "w"), wanted[0], NX * NZ) / (amplitude * exp(5e3 / (2 * height)));
    printf("gravity wave after %.1f periods, %s: error %.2g\n", omega * end_time / (2 * M_PI), form.precision, error);
    require_near(error, 0, 0.01);
    free_trial(&trial);
}

static double rise_of_thermal(Form form, const char *set_up, const char *step) {
    Trial trial;
    start_trial(&trial, form,
                "%s cells = [16, 16]; size = [3200, 3200]; end_time = 240; %s"
                "bubbles = ( { amplitude = 2; centre = [1600, 1200]; radius = 1000; } );",
                set_up, step);
    finish_trial(&trial);
    const double w = observable_named(&trial, "w_max");
    free_trial(&trial);
    return w;
}

static void a_thermal_converges_as_the_step_falls(Form form) {
    if (!is_tuned()) skip();
    const double converged = rise_of_thermal(form, "", "dt = 0.025;");
    assert_true(converged > 3);
    require_near(rise_of_thermal(form, "", "dt = 0.1;") / converged, 1, 0.003);
    require_near(rise_of_thermal(form, "", "") / converged, 1, 0.03);
    const char *own_case = "case = \"thermal\"; bubbles_keep = \"pressure\";";
    require_near(rise_of_thermal(form, own_case, "dt = 0.1;") / rise_of_thermal(form, own_case, "dt = 0.025;"), 1,
                 0.003);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FORM_TEST(a_flow_that_is_uniform_along_one_axis_is_the_2d_one),
        FORM_TEST(the_scheme_is_fourth_order_in_space_and_third_in_time),
        FORM_TEST(the_split_step_is_second_order_in_time),
        FORM_TEST(strakas_current_is_within_the_published_bands),
        FORM_TEST(the_skamarock_klemp_wave_follows_linear_theory),
        FORM_TEST(an_ordinary_deck_follows_an_exact_gravity_wave),
        FORM_TEST(a_thermal_converges_as_the_step_falls),
    };
    tested_solver = "atmosphere";
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
