// The atmosphere's kernels against the reference and against miniWeather, on one back end, in each precision.
#include "validation/tests/support/grid_support.h"

#include "solvers/atmosphere/atmosphere.h"

// A GPU's segments have 116 cells, and a CPU's strips 256 or 512. The hot bubble leaves the pressure's series.
static void every_kernel_runs(Form form) {
    static const char *const sizes[] = {"1, 1",    "2, 3",    "117, 5",     "7, 233",   "521, 4",
                                        "1, 1, 1", "3, 2, 2", "17, 119, 3", "5, 3, 121"};
    static const char *const set_ups[] = {
        "bubbles_keep = \"density\"; bubbles = ( { amplitude = 30; centre = [900, 400]; radius = [3000, 2000]; } );",
        "sides = \"wall\"; background = { wind = [9, -4]; brunt_vaisala = 0.01; };",
        "sides = [\"wall\", \"periodic\"]; viscosity = 300; background = { wind = 5; }; sponge = { depth = 900; };",
        "sides = [\"periodic\", \"wall\"]; viscosity = 50; coriolis = 0.01; background = { wind = [3, 8]; };"};
    for (int k = 0; k < COUNT_OF(sizes) * COUNT_OF(set_ups); k++) {
        const char *cells = sizes[k / COUNT_OF(set_ups)];
        const bool is_3d = strchr(cells, ',') != strrchr(cells, ',');
        require_valid_grid(
            form, k, "cells = [%s]; size = [%s3000, 2000]; steps = 5; %s %s", cells, is_3d ? "2500, " : "",
            set_ups[k % COUNT_OF(set_ups)],
            k % COUNT_OF(set_ups) ? "bubbles = ( { amplitude = -5; centre = [200, 900]; radius = 2500; } );" : "");
    }
    for (int k = 0; k < 2 * COUNT_OF(sizes); k++) // with leaky lids, and with sealed ones
        require_valid_grid(
            form, k,
            "%s cells = [%s]; steps = 5; bubbles = ( { amplitude = 30; centre = [900, 400]; radius = 9e3; } );",
            k % 2 ? "scheme = \"legacy\"; sides = [\"periodic\", \"wall\"]; viscosity = 50; background = { wind = 3; };"
                  : "case = \"thermal\";",
            sizes[k / 2]);
    write_text("sheared", "1000 300 0\n300 300 0 2 1\n900 306 0 9 -3\n2000 309 0 4 2\n");
    for (int k = 0; k < 3; k++)
        require_valid_grid(form, k,
                           "cells = [%s]; size = [%s3000, 2000]; steps = 5; background = { sounding = \"sheared\"; };"
                           "bubbles = ( { amplitude = 5; centre = [200, 900]; radius = 800; } );",
                           k == 0   ? "9, 119"
                           : k == 1 ? "5, 7, 9"
                                    : "119, 11",
                           k == 1 ? "2500, " : "");
    require_valid_grid(form, 0, "case = \"injection\"; scheme = \"balanced\"; cells = [5, 9]; steps = 5;");
    require_valid_grid(form, 0, "case = \"injection\"; cells = [2, 9]; steps = 5;");
    require_valid_grid(form, 0, "case = \"injection\"; cells = [119, 3, 17]; steps = 5;");
    require_valid_grid(form, 1, "case = \"gravity_waves\"; cells = [61, 37]; end_time = 41;");
    require_valid_grid(form, 2, "case = \"gravity_waves\"; cells = [41, 5, 29]; steps = 5;");
    require_valid_grid(form, 0,
                       "case = \"thermal\"; cells = [11, 13, 12]; steps = 5; sides = \"wall\"; viscosity = 1000;");
}

// Past 64 MiB a field, the cpu back end writes around its caches.
static void a_large_prime_grid_passes(Form form) {
    if (!takes_large_grids()) skip();
    if (form.is_double) require_valid_grid(form, 2, "case = \"collision\"; cells = [4099, 2053]; steps = 5;");
    require_valid_grid(form, 2, "case = \"collision\"; cells = [131, 127, 137]; steps = 5;");
}

static void bits_ignore_pauses_and_threads(Form form) {
    require_repeatable(form, "case = \"collision\"; cells = [131, 67];");
    require_repeatable(form, "case = \"thermal\"; cells = [19, 17, 23]; viscosity = 100; sides = \"wall\";");
    require_repeatable(form, "case = \"thermal\"; cells = [9, 7, 23]; background = { wind = [5, 3]; };");
}

// Printed by miniWeather (commit 7bfd5b4), whose energy is a checksum: twice the kinetic and the internal.
static void miniweathers_five_cases_match_its_figures(Form form) {
    static const char *const names[] = {"theta_pert_min", "theta_pert_max", "u_min", "u_max", "w_min", "w_max"};
    static const struct {
        const char *name;
        double end_time, steps, energy_change, extremes[6];
    } runs[] = {
        {"thermal",
         2,
         3,
         1.612032e-07,
         {-0.000705136193, 2.95121914, -1.32389576, 1.32389576, -1.18480079, 1.40279086}},
        {"thermal",
         1000,
         1500,
         1.005165e-04,
         {-0.0848866215, 1.58622202, -8.99881334, 8.99881334, -8.09566882, 12.4628464}},
        {"collision",
         700,
         1050,
         2.897213e-04,
         {-7.87589599, 8.18200866, -26.2715101, 26.2715101, -29.7195043, 17.4160524}},
        {"density_current",
         600,
         900,
         8.845984e-04,
         {-12.5483742, 0.359398985, -37.6559578, 37.6559578, -21.9446623, 22.9109082}},
        {"gravity_waves",
         400,
         600,
         -1.031550e-07,
         {-0.276309265, 0.200790636, 14.6266332, 15.3472724, -0.238945934, 0.464621348}},
        {"injection",
         300,
         450,
         7.735803e-02,
         {-2.38599437, 0.416635085, -26.6537303, 48.3276621, -21.9874229, 16.1980402}},
    };
    for (int k = 0; k < COUNT_OF(runs); k++) {
        Trial trial;
        start_trial(&trial, form, "case = \"%s\"; end_time = %g;", runs[k].name, runs[k].end_time);
        require_near((double)trial.grid->problem.step_count, runs[k].steps, 0);
        const double mass = observable_named(&trial, "mass");
        const double energy =
            2 * observable_named(&trial, "kinetic_energy") + observable_named(&trial, "internal_energy");
        if (k == 0) require_near(mass, 1.525760733801310e8, 1e-5);
        finish_trial(&trial);
        for (int i = 0; i < COUNT_OF(names); i++)
            require_near(observable_named(&trial, names[i]), runs[k].extremes[i],
                         form.is_double ? 1e-9 + 6e-9 * fabs(runs[k].extremes[i]) : 2e-3);
        const double change =
            (2 * observable_named(&trial, "kinetic_energy") + observable_named(&trial, "internal_energy")) / energy - 1;
        require_near(change, runs[k].energy_change, (form.is_double ? 0 : 1e-8) + 1e-6 * fabs(runs[k].energy_change));
        require_near(observable_named(&trial, "mass") / mass - 1, k == 5 ? 5.520995e-02 : 0,
                     k == 5 ? 1e-7 : 100 * form.rounding);
        free_trial(&trial);
    }
}

static void require_stored_state(Form form, const char *name, int end_time) {
    enum { NX = 100, NZ = 50, COUNT = NX * NZ };
    static const char *const variables[] = {"rho_pert", "rho_u", "rho_w", "rho_theta_pert"}, *const outputs[] = {
                                                                                                 "u", "w",
                                                                                                 "theta_pert"};
    static double stored[4][COUNT], wanted[3][COUNT], density[NZ], rho_theta[NZ];
    for (int k = 0; k < 4; k++)
        read_reference_dataset(format_path("%s_t%d/%s", name, end_time, variables[k]).text, COUNT, stored[k]);
    read_reference_dataset(format_path("%s_t%d/rho_background", name, end_time).text, NZ, density);
    read_reference_dataset(format_path("%s_t%d/rho_theta_background", name, end_time).text, NZ, rho_theta);
    for (int k = 0; k < COUNT; k++) {
        const int z = k / NX;
        const double whole = density[z] + stored[0][k];
        wanted[0][k] = stored[1][k] / whole, wanted[1][k] = stored[2][k] / whole;
        wanted[2][k] = (rho_theta[z] + stored[3][k]) / whole - rho_theta[z] / density[z];
    }
    Trial trial;
    start_trial(&trial, form, "case = \"%s\"; end_time = %d;", name, end_time);
    finish_trial(&trial);
    double error = 0;
    for (int k = 0; k < 3; k++)
        error = fmax(error, largest_difference(array_named(&trial, outputs[k]), wanted[k], COUNT));
    printf("%s at %d s, %s: largest error %.1e\n", name, end_time, form.precision, error);
    require_near(error, 0, form.is_double ? 1e-9 : 1e-3);
    free_trial(&trial);
}

static void miniweathers_stored_fields_match(Form form) {
    require_stored_state(form, "thermal", 0);
    require_stored_state(form, "thermal", 2);
    require_stored_state(form, "thermal", 400);
    require_stored_state(form, "density_current", 600);
    require_stored_state(form, "gravity_waves", 400);
}

// miniWeather's running sum leaves these runs a last step of a rounding error, which the legacy scheme counts.
static void miniweathers_sliver_joins_the_step_before(Form form) {
    for (int k = 0; k < 2; k++) {
        const char *set_up = k ? "cells = [5, 4, 20]; end_time = 15;" : "cells = [7, 20]; end_time = 15;";
        Trial joined, apart;
        start_trial(&joined, form, "case = \"thermal\"; %s", set_up);
        start_trial(&apart, form, "case = \"thermal\"; scheme = \"legacy\"; %s", set_up);
        assert_int_equal(joined.grid->problem.step_count + 1, apart.grid->problem.step_count);
        finish_trial(&joined), finish_trial(&apart);
        require_near(
            largest_difference(array_named(&joined, "w"), array_named(&apart, "w"), joined.grid->problem.site_count), 0,
            0);
        free_trial(&joined), free_trial(&apart);
        for (int turn = 0; turn < 3; turn++) require_valid_grid(form, turn, "case = \"thermal\"; %s", set_up);
    }
    require_valid_grid(form, 2, "case = \"thermal\"; cells = [200, 20]; size = [1e5, 1e4]; end_time = 15;");
}

static void no_other_run_takes_a_sliver_step(Form form) {
    for (int k = 0; k < 60; k++) {
        const double end_time = 100 + (k % 3 == 0 ? 0.1 * k : pow(10, -k / 4.0));
        Job job;
        load_grid(&job, form, "", "cells = [10, 10]; end_time = %.17g; %s", end_time, k % 2 ? "dt = 0.1;" : "");
        const GridClock *clock = &((const GridProblem *)job.problem)->clock;
        require_near(clock_arrival(clock, clock->step_count).moment.time, end_time, 0);
        require_near(clock->dt * (double)(clock->step_count - 1) + clock->last_dt, end_time, 1e-10);
        assert_true(clock->last_dt > 0.0099 * clock->dt && clock->last_dt < 1.0101 * clock->dt);
        job_free(&job);
    }
    require_valid_grid(form, 0,
                       "cells = [20, 10]; end_time = 7.03; dt = 1; bubbles = ( { amplitude = 3; centre = [1e4, 3e3]; "
                       "radius = 3e3; } );");
}

int main(int argc, char **argv) {
    const struct CMUnitTest published[] = {FORM_TEST(miniweathers_stored_fields_match)};
    const struct CMUnitTest tests[] = {
        FORM_TEST(every_kernel_runs),
        FORM_TEST(a_large_prime_grid_passes),
        FORM_TEST(bits_ignore_pauses_and_threads),
        FORM_TEST(miniweathers_five_cases_match_its_figures),
        FORM_TEST(miniweathers_sliver_joins_the_step_before),
        FORM_TEST(no_other_run_takes_a_sliver_step),
    };
    tested_solver = "atmosphere";
    return RUN_GRID_TESTS(argc, argv, tests, published, "weather/miniweather_100x50.h5");
}
