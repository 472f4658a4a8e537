// The storm kernels against the reference, on one back end, in each precision.
#include "validation/tests/support/grid_support.h"

#include <stdlib.h>

// Thick, saturated air under a cold bubble condenses at once, and has rain within a few steps.
#define RAINY "background = { theta = 300; brunt_vaisala = 0.005; relative_humidity = 1; %s }; "
#define BUBBLES                                                                                                        \
    "bubbles = ( { amplitude = -12; centre = [%g, 1500]; radius = [%g, 2500]; } ); noise = { amplitude = 1; depth = "  \
    "9000; }; "
#define HILL "terrain = { shape = \"gaussian\"; height = 300; half_width = 2500; centre = 1700; }; "
#define GROUND "coriolis = 1e-3; surface = { roughness = 0.2; heat_flux = 0.1; theta = 303; }; "
#define SPONGES "sponge = { depth = 3000; side_width = 1200; rate = 0.02; }; "

// Four of them, which the kernels take in two groups.
#define TRACERS                                                                                                        \
    "tracers = ( { name = \"a\"; initial = 1; }, { name = \"b\"; }, { name = \"c\"; puffs = ( { amplitude = 1; "       \
    "centre = [900, 2000]; radius = 3000; } ); }, { name = \"d\"; sources = ( { position = [%s700, 900]; rate = 50; "  \
    "start = 4; stop = 280; }, { position = [%s2000, 2000]; size = [%s3000, 3000]; rate = 9e3; } ); } ); "

typedef struct {
    int nx, ny, nz; // 2-D if ny is 0
} Size;

typedef struct {
    const char *wind, *rest;
    bool has_tracers;
} SetUp;

static const SetUp set_ups[] = {
    {.wind = "wind = [9, -4];", .rest = "sponge = { rate = 0; };"},
    {.wind = "wind = [-35, 6];", .rest = "sides = \"open\"; " HILL GROUND SPONGES, .has_tracers = true},
    {.wind = "", .rest = "sides = \"wall\"; microphysics = \"reversible\"; " HILL GROUND},
    {.wind = "wind = [0, 7];",
     .rest = "sides = [\"wall\", \"periodic\"]; mixing = \"none\"; microphysics = \"none\"; " SPONGES,
     .has_tracers = true},
    {.wind = "wind = [5, 3];", .rest = "sides = [\"periodic\", \"open\"]; grid_motion = [2, 1]; " GROUND},
};

// Cells are 1 km by 1.2 km, under a lid at 8 km.
static const char *body_of(Size size, const SetUp *set_up) {
    static char body[2048];
    const char *along_y = size.ny ? "2100, " : "";
    const Path cells = size.ny ? format_path("cells = [%d, %d, %d]; size = [%d, %d, 8000];", size.nx, size.ny, size.nz,
                                             1000 * size.nx, 1200 * size.ny)
                               : format_path("cells = [%d, %d]; size = [%d, 8000];", size.nx, size.nz, 1000 * size.nx);
    snprintf(body, sizeof body, "%s stretch = 0.3; dt = %g; substeps = 4; " RAINY BUBBLES "%s %s", cells.text,
             size.nz > 99 ? 0.5 : 4.0, set_up->wind, 400.0 * size.nx, 600.0 * size.nx, set_up->rest,
             set_up->has_tracers ? format_path(TRACERS, along_y, along_y, along_y).text : "");
    return body;
}

// The sizes straddle a CPU's vectors, its tiles and the padding of rows, and a GPU's blocks and chunks of levels. The
// columns of the tallest narrow a GPU's tiles.
static void every_kernel_runs(Form form) {
    static const Size sizes[] = {{4, 0, 4},   {32, 0, 9}, {131, 0, 7}, {25, 0, 17},
                                 {4, 0, 521}, {4, 4, 4},  {17, 5, 7},  {5, 7, 35}};
    // Unlike the second set-up's, this wind enters from the west, among the tracers, and from the north.
    static const SetUp inflow = {.wind = "wind = [14, -9];", .rest = "sides = \"open\";", .has_tracers = true};
    const bool is_brief = getenv("DECKHAND_SANITIZING"); // one step reaches every kernel
    const char *steps = is_brief ? "steps = 1;" : "steps = 3;";
    for (int k = 0; k < COUNT_OF(sizes); k++) // the precisions take different turns
        require_valid_grid(form, 0, "%s %s", steps,
                           body_of(sizes[k], &set_ups[(k + 1 + form.is_double) % COUNT_OF(set_ups)]));
    require_valid_grid(form, 0, "%s %s", steps, body_of((Size){.nx = 9, .ny = 5, .nz = 5}, &inflow));
    require_valid_grid(form, 1, "case = \"schaer\"; cells = [47, 13]; substeps = 10; %s",
                       is_brief ? steps : "end_time = 100;");
    require_valid_grid(form, 0, "case = \"boundary_layer\"; cells = [7, 9, 11]; %s", is_brief ? steps : "steps = 4;");
}

// The wind enters through each side in turn, beside a source in each of the first four cells. No plume gets to the far
// side. The last tracer starts with a puff on the inflow side, which must blow away from it.
static void inflow_brings_only_a_tracers_initial_value(Form form) {
    enum { LENGTH = 24, NEAREST = 4, SECONDS = 400 };
    for (int side = 0; side < 4; side++) {
        const bool is_y = side / 2, is_high = side % 2;
        const int nx = is_y ? 4 : LENGTH, ny = is_y ? LENGTH : 4, wind = is_high ? -15 : 15;
        Path tracers = {""};
        for (int k = 0; k < NEAREST; k++) {
            const int along = 500 + 1000 * (is_high ? LENGTH - 1 - k : k);
            tracers = format_path("%s { name = \"t%d\"; sources = ( { position = [%d, %d, 900]; rate = 1; } ); },",
                                  tracers.text, k, is_y ? 500 : along, is_y ? along : 500);
        }
        const int edge = is_high ? 1000 * LENGTH : 0;
        Trial trial;
        start_trial(&trial, form,
                    "cells = [%d, %d, 4]; size = [%d, %d, 4000]; sides = [%s]; dt = 10; end_time = %d;"
                    "background = { wind = [%d, %d]; }; tracers = ( %s { name = \"puff\"; initial = 2; puffs = ( {"
                    "amplitude = 1; centre = [%d, %d, 0]; radius = [%d, %d, 0]; } ); } );",
                    nx, ny, 1000 * nx, 1000 * ny, is_y ? "\"periodic\", \"open\"" : "\"open\", \"periodic\"", SECONDS,
                    is_y ? 0 : wind, is_y ? wind : 0, tracers.text, edge * !is_y, edge * is_y, 3000 * !is_y,
                    3000 * is_y);
        finish_trial(&trial);
        for (int k = 0; k < NEAREST; k++)
            require_near(observable_named(&trial, format_path("t%d_mass", k).text), SECONDS, 1e-5 * SECONDS);
        require_near(array_named(&trial, "puff")[is_high ? nx * ny - 1 : 0], 2, 0.02);
        free_trial(&trial);
    }
}

// Some columns take several parts of a step for their rain to fall, beside others that take one.
static void heavy_rain_passes(Form form) {
    Trial trial;
    const char *body = "cells = [9, 80]; size = [27000, 2000]; dt = 6; steps = 30; mixing = \"none\"; "
                       "background = { theta = 303; brunt_vaisala = 0.01; relative_humidity = 1; }; "
                       "bubbles = ( { amplitude = -6; centre = [9000, 1000]; radius = [14000, 3000]; } );";
    require_valid_grid(form, 0, "%s", body);
    start_trial(&trial, form, "%s", body);
    finish_trial(&trial);
    require(observable_named(&trial, "qr_max") > 1e-4 && observable_named(&trial, "rain_mass") > 0,
            "too little rain falls");
    free_trial(&trial);
}

static void bits_ignore_pauses_and_threads(Form form) {
    require_repeatable(form, body_of((Size){.nx = 19, .ny = 13, .nz = 9}, &set_ups[1]));
    require_repeatable(form, body_of((Size){.nx = 141, .nz = 17}, &set_ups[0]));
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {FORM_TEST(every_kernel_runs),
                                       FORM_TEST(inflow_brings_only_a_tracers_initial_value),
                                       FORM_TEST(heavy_rain_passes), FORM_TEST(bits_ignore_pauses_and_threads)};
    tested_solver = "storm";
    return RUN_TESTS(tests) != 0;
}
