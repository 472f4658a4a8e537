// The atmosphere's backgrounds, sides, damping and budgets.
#include "validation/tests/support/grid_support.h"

#include "solvers/atmosphere/atmosphere.h"

static bool is_tuned(void) { return test_machine.backend != BACKEND_REFERENCE; }

// Each acts on one column's departure from the background, where it has a closed form.
static void coriolis_viscosity_and_the_sponge_act_at_their_rates(Form form) {
    enum { NZ = 64 };
    double winds[NZ];
    for (int z = 0; z < NZ; z++) winds[z] = 10 + cos(M_PI * (z + 0.5) / NZ);
    require_ok(write_file("u.raw", winds, sizeof winds, &test_error));
    static const char *const keys[] = {"coriolis = 0.01;", "viscosity = 300;",
                                       "sponge = { depth = 500; rate = 0.02; };"};
    for (int k = 0; k < COUNT_OF(keys); k++) {
        Trial trial;
        start_trial(&trial, form,
                    "cells = [1, %d]; size = [1e3, 1e3]; gravity = 0; hyperviscosity = 0; end_time = 100; background = "
                    "{ wind = 10; };"
                    "initial = { u = { file = \"u.raw\"; shape = [%d, 1]; type = \"float64\"; }; }; %s",
                    NZ, NZ, keys[k]);
        finish_trial(&trial);
        const double *u = array_named(&trial, "u"), *v = k == 0 ? array_named(&trial, "v") : NULL;
        for (int z = 0; z < NZ; z++) {
            const double into_sponge = fmax(0, (z + 0.5) / NZ * 2 - 1);
            const double factors[] = {cos(1), exp(-300 * pow(M_PI / 1e3, 2) * 100),
                                      exp(-2 * pow(sin(M_PI / 2 * into_sponge), 2))};
            require_near(u[z] - 10, factors[k] * (winds[z] - 10), form.is_double ? 1e-4 : 2e-3);
            if (v) require_near(v[z], -sin(1) * (winds[z] - 10), form.is_double ? 1e-4 : 2e-3);
        }
        free_trial(&trial);
    }
}

static void a_sounding_is_hydrostatic_and_stays_as_it_is(Form form) {
    write_text("input_sounding", "950.0 290.0 0\n 500 290 0 2 1\n 4000 304 0 12 -3\n12000 350 0 20 0\n");
    Trial trial;
    start_trial(&trial, form,
                "cells = [4, 3, 100]; size = [400, 300, 1e4]; background = { sounding = \"input_sounding\"; };"
                "viscosity = 100; coriolis = 1e-3; steps = 30;");
    const double *pressure = array_named(&trial, "pressure_background"),
                 *density = array_named(&trial, "rho_background");
    require_near(pressure[0], 95000 - 9.81 * 50 * density[0], 2);
    for (int z = 1; z < 99; z++) require_near((pressure[z - 1] - pressure[z + 1]) / 200, 9.81 * density[z], 3e-3);
    require_near(array_named(&trial, "theta_background")[22], 297, 1e-12);
    finish_trial(&trial);
    require_near(array_named(&trial, "u")[22 * trial.grid->nx * trial.grid->ny], 7, 1e-5);
    require_near(array_named(&trial, "v")[22 * trial.grid->nx * trial.grid->ny], -1, 1e-5);
    require_near(fmax(observable_named(&trial, "w_max"), -observable_named(&trial, "w_min")), 0, 1e4 * form.rounding);
    free_trial(&trial);
}

static void a_resting_column_stays_calm_for_days(Form form) {
    Trial trial;
    start_trial(
        &trial, form,
        "cells = [1, 10]; background = { brunt_vaisala = 0.01; }; end_time = 4e5; dt = 3; bubbles_keep = \"density\";"
        "bubbles = ( { amplitude = 0.01; centre = [0, 1000]; radius = [0, 4000]; } );");
    finish_trial(&trial);
    require_near(fmax(observable_named(&trial, "theta_pert_max"), -observable_named(&trial, "theta_pert_min")), 0,
                 0.02);
    free_trial(&trial);
}

static double fastest_w(const Trial *trial) {
    return fmax(observable_named(trial, "w_max"), -observable_named(trial, "w_min"));
}

// The bubble's buoyancy over N is 0.03 m/s.
static void thick_layers_are_stable(Form form) {
    if (!is_tuned()) skip();
    static const char *const set_ups[] = {
        "cells = [4, 30]; background = { theta = 288; brunt_vaisala = 0.01; wind = 10; };",
        "cells = [4, 30]; background = { theta = 288; brunt_vaisala = 0.01; wind = 10; }; sponge = { depth = 1e4; };",
        "cells = [4, 6]; background = { brunt_vaisala = 0.02; }; hyperviscosity = 0;",
        "cells = [4, 12]; background = { sounding = \"capped\"; }; sponge = { depth = 1e4; };",
        "cells = [4, 20]; background = { sounding = \"capped\"; };"};
    write_text("capped",
               "1000 300 0\n2000 300 0 0 0\n2300 309 0 1 0\n12000 343 0 20 0\n20000 490 0 10 0\n30000 770 0 5 0\n");
    for (int k = 0; k < COUNT_OF(set_ups); k++) {
        Trial trial;
        start_trial(&trial, form,
                    "%s size = [16e4, 3e4]; end_time = 14400;"
                    "bubbles = ( { amplitude = 0.01; centre = [6e4, 7500]; radius = [4e4, 4e3]; } );",
                    set_ups[k]);
        finish_trial(&trial);
        require_near(fastest_w(&trial), 0, 0.03);
        free_trial(&trial);
    }
}

// Joukowsky's surge: the air that a wall has stopped is at a pressure of rho c u above the rest.
static void a_wall_stops_a_wind_with_a_sound_wave(Form form) {
    Trial trial;
    start_trial(&trial, form,
                "cells = [400, 1]; gravity = 0; sides = \"wall\"; background = { wind = 1; }; end_time = 20;");
    finish_trial(&trial);
    const double surge = sqrt(HEAT_RATIO * REFERENCE_PRESSURE * array_named(&trial, "rho_background")[0]);
    require_near(array_named(&trial, "pressure_pert")[380] / surge, 1, 0.01);
    require_near(array_named(&trial, "pressure_pert")[20] / surge, -1, 0.01);
    free_trial(&trial);
}

static void a_bubble_wraps_round_periodic_sides_alone(Form form) {
    enum { N = 12, NZ = 6 };
    for (int k = 0; k < 4; k++) {
        Trial trials[2];
        for (int moved = 0; moved < 2; moved++)
            start_trial(
                &trials[moved], form,
                "cells = [12, 12, 6]; size = [1200, 1200, 600]; steps = 0; sides = [\"periodic\", \"%s\"];"
                "bubbles_keep = \"%s\"; bubbles = ( { amplitude = 1; centre = [%d, %d, 300]; radius = 300; } );",
                k / 2 ? "wall" : "periodic", k % 2 ? "density" : "pressure", moved ? 0 : 600, moved ? 1200 : 600);
        const double *middle = array_named(&trials[0], "theta_pert"), *corner = array_named(&trials[1], "theta_pert");
        for (int cell = 0; cell < N * N * NZ; cell++) {
            const int x = cell % N, y = cell / N % N, z = cell / N / N;
            const double image = middle[(z * N + (y + N / 2) % N) * N + (x + N / 2) % N];
            require_near(corner[cell], k / 2 && y < N / 2 ? 0 : image, 100 * form.rounding);
        }
        free_trial(&trials[0]), free_trial(&trials[1]);
    }
}

// WRF's own soundings end at the centre of the highest cell.
static void a_2d_flow_carries_the_v_of_a_sounding_that_ends_in_its_top_cell(Form form) {
    write_text("short", "1000 300 0\n125 300 0 0 1\n375 301 0 0 2\n625 302 0 0 3\n875 303 0 0 4\n");
    Trial trial;
    start_trial(&trial, form,
                "cells = [1, 4]; size = [1000, 1000]; background = { sounding = \"short\"; }; steps = 9;");
    finish_trial(&trial);
    for (int z = 0; z < 4; z++) {
        require_near(array_named(&trial, "theta_background")[z], 300 + z, 1e-12);
        require_near(array_named(&trial, "v")[z], 1 + z, 1e4 * form.rounding);
    }
    free_trial(&trial);
}

// Here the background's wind, and not the flow, sets the size of the rounding errors.
static void strong_damping_is_stable_and_passes(Form form) {
    static const char *const keys[] = {"viscosity = 3e5;", "viscosity = 3e5; hyperviscosity = 0.5;",
                                       "sponge = { depth = 3000; rate = 100; }; hyperviscosity = 0.5;"};
    for (int k = 0; k < COUNT_OF(keys); k++)
        require_valid_grid(
            form, 1,
            "cells = [13, 11]; sides = \"wall\"; background = { wind = 15; brunt_vaisala = 0.02; }; steps = 3000; %s",
            keys[k]);
}

static void the_energy_budget_closes(Form form) {
    Trial trial;
    start_trial(&trial, form,
                "cells = [100, 50]; end_time = 200; dt = 0.5; bubbles = ( { amplitude = 3; centre = [1e4, 3e3]; radius "
                "= 2e3; } );");
    const double before = observable_named(&trial, "total_energy");
    finish_trial(&trial);
    const double kinetic = observable_named(&trial, "kinetic_energy"), after = observable_named(&trial, "total_energy");
    assert_true(kinetic > 1e8);
    require_near((before - after) / kinetic, 0.01, 0.01); // hyperviscosity takes a little
    require_near(after,
                 kinetic + observable_named(&trial, "internal_energy") + observable_named(&trial, "potential_energy"),
                 1e-6 * kinetic);
    free_trial(&trial);
}

// Air that crosses the periodic domain a whole number of times is as if it had stood still. In single precision this
// wave is below the rounding of the wind's momentum.
static void a_weak_wave_survives_a_wind(Form form) {
    if (!is_tuned()) skip();
    Trial trials[2];
    for (int k = 0; k < 2; k++) {
        start_trial(&trials[k], form,
                    "cells = [30, 12]; size = [3000, 2000]; end_time = 600; dt = 0.1;"
                    "background = { brunt_vaisala = 0.01; wind = %d; };"
                    "bubbles = ( { amplitude = 1e-4; centre = [1500, 1000]; radius = [1500, 1000]; } );",
                    10 * k);
        finish_trial(&trials[k]);
    }
    require_near(largest_difference(array_named(&trials[0], "w"), array_named(&trials[1], "w"), 360) /
                     fastest_w(&trials[0]),
                 0, 0.01);
    require_near(array_named(&trials[1], "rho_u")[0] / array_named(&trials[1], "rho_background")[0], 10, 1e-3);
    free_trial(&trials[0]), free_trial(&trials[1]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FORM_TEST(coriolis_viscosity_and_the_sponge_act_at_their_rates),
        FORM_TEST(a_sounding_is_hydrostatic_and_stays_as_it_is),
        FORM_TEST(a_resting_column_stays_calm_for_days),
        FORM_TEST(strong_damping_is_stable_and_passes),
        FORM_TEST(the_energy_budget_closes),
        FORM_TEST(thick_layers_are_stable),
        FORM_TEST(a_wall_stops_a_wind_with_a_sound_wave),
        FORM_TEST(a_bubble_wraps_round_periodic_sides_alone),
        FORM_TEST(a_2d_flow_carries_the_v_of_a_sounding_that_ends_in_its_top_cell),
        FORM_TEST(a_weak_wave_survives_a_wind),
    };
    tested_solver = "atmosphere";
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
