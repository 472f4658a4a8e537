// The storm's validation must pass a right step and catch a small fault in any one process. The faulty steps are the
// reference's own, with a changed parameter or a function that the linker wraps.
#include "validation/tests/support/grid_support.h"

#include "validation/compare/sites.h"
#include "validation/reference/storm/equations.h"

typedef enum {
    NO_FAULT,
    HEAT_ADVECTION,
    MOMENTUM_ADVECTION,
    SCALAR_ADVECTION,
    LIMITER,
    ACOUSTICS,
    SUBSTEP_COUNT,
    MIXING,
    MICROPHYSICS,
    SLOPES,
    ROTATION,
    DRAG,
    HEATING,
    EVAPORATION,
    TOP_SPONGE,
    SIDE_SPONGE,
    RELEASE,
    FAULT_COUNT
} Fault;

static Fault planted;

#define WRONG 1.02

static double wrong_if(Fault fault) { return planted == fault ? WRONG : 1; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
#define WRAP(name, ...)                                                                                                \
    void __real_##name(__VA_ARGS__);                                                                                   \
    void __wrap_##name(__VA_ARGS__);                                                                                   \
    void __wrap_##name(__VA_ARGS__)

static void scale(const Box *box, double *values, double factor) {
    for (int64_t c = 0; factor != 1 && c < box->size; c++) values[c] *= factor;
}

WRAP(advect_theta, Box *box, double *rate) {
    __real_advect_theta(box, rate);
    scale(box, rate, planted == HEAT_ADVECTION ? 1.002 : 1);
}

WRAP(advect_momentum, Box *box, int axis, double *rate) {
    __real_advect_momentum(box, axis, rate);
    scale(box, rate, wrong_if(MOMENTUM_ADVECTION));
}

WRAP(advect_scalar, Box *box, int scalar, double dt, bool keeps_positive) {
    __real_advect_scalar(box, scalar, dt * (scalar < STORM_RAIN ? wrong_if(SCALAR_ADVECTION) : 1),
                         keeps_positive && planted != LIMITER);
}

WRAP(run_substeps, Box *box, int count, double tau) {
    __real_run_substeps(box, count + (planted == SUBSTEP_COUNT),
                        tau * wrong_if(ACOUSTICS) * count / (count + (planted == SUBSTEP_COUNT)));
}

WRAP(add_mixing, Box *box, double dt) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) scale(box, box->velocity[axis], wrong_if(MIXING));
    __real_add_mixing(box, dt);
    for (int axis = 0; axis < AXIS_COUNT; axis++) scale(box, box->velocity[axis], 1 / wrong_if(MIXING));
}

WRAP(apply_kessler, Box *box, double dt) { __real_apply_kessler(box, dt * wrong_if(MICROPHYSICS)); }

// As if water had no heat capacity while the air expands.
WRAP(apply_exact_cloud, Box *box, double dt) { __real_apply_exact_cloud(box, planted == MICROPHYSICS ? 0 : dt); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

static void *create_faulty_run(const StormProblem *storm, StormProblem *copy, StormSource *source) {
    *copy = *storm;
    StormModel *model = &copy->model;
    model->coriolis *= wrong_if(ROTATION);
    model->surface.roughness *= pow(wrong_if(DRAG), 4);
    model->surface.heat_flux *= pow(wrong_if(HEATING), 4);
    model->surface.wetness *= pow(wrong_if(EVAPORATION), 8);
    model->sponge.base *= wrong_if(TOP_SPONGE);
    model->sponge.side_width[AXIS_X] *= wrong_if(SIDE_SPONGE);
    *source = *model->sources;
    source->rate *= wrong_if(RELEASE);
    model->sources = source;
    GridState *state = storm_reference.create_on(&copy->grid.problem, NULL, false, 1, &test_error);
    require_ok(state);
    scale(state->own, ((Box *)state->own)->slope_at_w[AXIS_X], wrong_if(SLOPES));
    return state;
}

// The largest error of a state, in tolerances.
static double share_of_tolerance(Trial *trial, Run run, ElementType type, void *judge) {
    const Problem *problem = trial->job.problem;
    double worst = 0;
    for (int array = 0; array < problem->array_count; array++) {
        const ArrayInfo *info = &problem->arrays[array];
        if (!(info->roles & ROLE_STATE)) continue;
        const int64_t count = array_elements(info);
        double *found = ARENA_NEW(&trial->job.arena, double, 3 * count), *expected = found + count,
               *tolerance = expected + count;
        require_ok(found && run.stepper->read(run.instance, array, 0, info->axes[0].length, found, &test_error) &&
                   storm_reference.expect(judge, array, NULL, expected, tolerance, &test_error));
        for (int64_t k = 0; k < count; k++) {
            const double share = fabs(element_value(type, found, k) - expected[k]) / tolerance[k];
            if (!(share <= worst)) worst = share;
        }
    }
    return worst;
}

static void require_faults_caught(Form form, const char *microphysics, Fault first, Fault end) {
    enum { STEP = 60 };
    Trial trial;
    start_trial(&trial, form,
                "cells = [14, 6, 12]; size = [14000, 6000, 6000]; stretch = 0.4; sides = [\"open\", \"periodic\"];"
                "background = { theta = 295; brunt_vaisala = 0.011; relative_humidity = 0.97; wind = [8, 3]; };"
                "terrain = { height = 500; half_width = 2000; }; microphysics = \"%s\"; coriolis = 5e-4;"
                "bubbles = ( { amplitude = 4; centre = [4000, 3000, 1200]; radius = [2500, 2500, 1000]; } );"
                "surface = { roughness = 0.3; heat_flux = 0.3; theta = 298; }; sponge = { side_width = [3000, 0]; };"
                "tracers = ( { name = \"smoke\"; sources = ( { position = [3000, 3000, 100]; rate = 1; } ); } );"
                "dt = 8; steps = 99;",
                microphysics);
    const Problem *problem = trial.job.problem;
    State state;
    advance_run(trial.run, STEP);
    require_ok(capture_state(trial.run, problem, STEP, NULL, &trial.job.arena, &state, &test_error));
    const Run judge = {&storm_reference.stepper, storm_reference.create_on(problem, NULL, true, 1, &test_error)};
    require_ok(judge.instance && judge.stepper->set_state(judge.instance, &state, &test_error));
    advance_run(judge, STEP + 1);
    advance_run(trial.run, STEP + 1);
    require_near(share_of_tolerance(&trial, trial.run, trial.grid->type, judge.instance), 0, 0.5);
    for (planted = first; planted < end; planted++) {
        StormProblem copy;
        StormSource source;
        const Run faulty = {judge.stepper, create_faulty_run((const StormProblem *)problem, &copy, &source)};
        require_ok(faulty.stepper->set_state(faulty.instance, &state, &test_error));
        advance_run(faulty, STEP + 1);
        const double share = share_of_tolerance(&trial, faulty, ELEMENT_FLOAT64, judge.instance);
        require(planted == NO_FAULT ? share == 0 : share > 1, "%s: fault %d uses %g of the tolerance", form.precision,
                (int)planted, share);
        faulty.stepper->destroy(faulty.instance);
    }
    planted = NO_FAULT;
    judge.stepper->destroy(judge.instance);
    free_trial(&trial);
}

static void a_fault_in_any_process_is_caught(Form form) {
    require_faults_caught(form, "kessler", NO_FAULT, FAULT_COUNT);
    require_faults_caught(form, "reversible", MICROPHYSICS, MICROPHYSICS + 1);
}

// DCMIP's own routine gave these. It takes half a layer for the top cell.
static void kessler_columns_match_dcmip(void **unused) {
    (void)unused;
    enum { LEVELS = 12, STEP = 1, CALLS, DENSITY = 5, EXNER, BEFORE, AFTER = BEFORE + 4, GROUND = AFTER + 4, COLUMNS };
    double table[COLUMNS][LEVELS], thickness[LEVELS], flux[LEVELS];
    Rows rows;
    int count = 0;
    for (open_rows(&rows, reference_file.text); next_row(&rows);) {
        const int level = count++ % LEVELS;
        for (int column = STEP; column < COLUMNS; column++) table[column][level] = row_number(&rows, column);
        thickness[level] = level + 1 < LEVELS ? 500 : 250;
        if (level + 1 < LEVELS) continue;
        const KesslerColumn column = {.count = LEVELS,
                                      .stride = 1,
                                      .density = table[DENSITY],
                                      .exner = table[EXNER],
                                      .thickness = thickness,
                                      .theta = table[BEFORE],
                                      .vapour = table[BEFORE + 1],
                                      .cloud = table[BEFORE + 2],
                                      .rain = table[BEFORE + 3],
                                      .flux = flux};
        double rain = 0;
        for (int call = 0; call < (int)table[CALLS][0]; call++) rain += kessler_column(column, table[STEP][0]);
        require_near(rain, table[GROUND][0], 1e-10);
        for (int k = 0; k < 4; k++)
            require_near(largest_difference(table[BEFORE + k], table[AFTER + k], LEVELS), 0, k == 0 ? 1e-10 : 1e-14);
    }
    assert_int_equal(count, 6 * LEVELS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {FORM_TEST(a_fault_in_any_process_is_caught)};
    const struct CMUnitTest published[] = {cmocka_unit_test(kessler_columns_match_dcmip)};
    tested_solver = "storm";
    return RUN_GRID_TESTS(argc, argv, tests, published, "storms/kessler_columns.csv");
}
