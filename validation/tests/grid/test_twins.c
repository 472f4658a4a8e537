// A reference with no error analysis must pass a right run and fail a wrong one, by its twins alone. The one here is a
// plain version of cosmo's advection.
#include "validation/tests/support/grid_support.h"

#include "solvers/cosmo/cosmo.h"
#include "validation/reference/grid/twins.h"

// W, at a cell's lower face.
static double wind_at(const GridState *state, int64_t k) {
    const double east = jittered(state, state->fixed[ADVECTION_WIND][state->count + k], k, ADVECTION_WIND + 1);
    return (fixed_value(state, ADVECTION_WIND, k) + east) / 8;
}

// Thomas's algorithm, from the column's lowest cell.
static void advect_column(const GridState *state, int64_t k) {
    const int64_t nz = state->grid->nz;
    const double r = 3.0 / 20;
    double *upper = state->scratch[0], *right = state->scratch[1];
    double a = 0, s_below = 0, s = fixed_value(state, ADVECTION_STAGE, k);
    for (int64_t z = 0; z < nz; z++, k = state->cells[k].neighbour[UP]) {
        const int64_t below = state->cells[k].neighbour[DOWN], above = state->cells[k].neighbour[UP];
        const double c = z == nz - 1 ? 0 : wind_at(state, above), s_above = fixed_value(state, ADVECTION_STAGE, above);
        const double d = r * fixed_value(state, ADVECTION_POSITION, k) +
                         fixed_value(state, ADVECTION_SLOW_TENDENCY, k) + fixed_value(state, ADVECTION_TENDENCY, k) -
                         a * (s_below - s) - c * (s_above - s);
        const double pivot = r - a - c - (z == 0 ? 0 : a * upper[below]);
        right[k] = (d - (z == 0 ? 0 : a * right[below])) / pivot;
        upper[k] = c / pivot;
        a = -c, s_below = s, s = s_above;
    }
    double x = 0;
    for (int64_t z = nz - 1; z >= 0; z--) {
        k = state->cells[k].neighbour[DOWN];
        x = jittered(state, right[k] - upper[k] * x, k, -1); // it moves with the position that is subtracted next
        state->values[0][k] = r * (x - fixed_value(state, ADVECTION_POSITION, k));
    }
}

static void advect(GridState *state, double dt) {
    (void)dt;
    for (int64_t k = 0; k < state->count / state->grid->nz; k++) advect_column(state, k);
}

static double tendency_at(const GridState *state, int array, int64_t cell) { return state->values[array][cell]; }

static Bounded element(const GridState *state, int array, int64_t cell) {
    return bounded_by_twins(state, tendency_at, array, cell);
}

static const GridModel model = {.scratch_count = 2, .step = advect, .element = element, .has_twins = true};

enum { CELLS = 8 * 30 * 40, STEPS = 2 };

// `size` is that of the largest term. An error of a thousand of its roundings must fail in every cell.
static void require_tight_pass(Form form, double size, const char *inputs) {
    static double expected[CELLS], tolerance[CELLS];
    Trial trial;
    start_trial(&trial, form, "operation = \"advection\"; cells = [40, 30, 8]; seed = 3; steps = %d; %s", STEPS,
                inputs);
    finish_trial(&trial);
    const double *found = array_named(&trial, "tendency");
    void *judge = model_create(&model, trial.job.problem, NULL, true, 1, &test_error);
    Arrival arrival;
    require_ok(judge && model_advance(judge, (Moment){STEPS, INFINITY}, &arrival, &test_error) &&
               model_expect(judge, 0, found, expected, tolerance, &test_error));
    for (int k = 0; k < CELLS; k++) {
        require_near(found[k], expected[k], tolerance[k] / 2);
        require_near(tolerance[k], 0, 1000 * grid_rounding(trial.grid) * size);
    }
    model_destroy(judge);
    free_trial(&trial);
}

static void random_inputs_pass_tightly(Form form) { require_tight_pass(form, 1, ""); }

// The result is a small difference of large numbers, and the two tendencies cancel as well.
static void inputs_that_cancel_pass_tightly(Form form) {
    static const char *const keys[] = {"u_pos", "u_stage", "tendency", "slow_tendency"};
    static double values[CELLS];
    Path files = {""};
    for (int key = 0; key < COUNT_OF(keys); key++) {
        uint64_t seed = 1;
        for (int k = 0; k < CELLS; k++) values[k] = key < 2 ? 300 + next_uniform(&seed) : key == 2 ? 10.1 : -10.1;
        require_ok(write_file(format_path("%s.raw", keys[key]).text, values, sizeof values, &test_error));
        files = format_path("%s %s = { file = \"%s.raw\"; shape = [8, 30, 40]; type = \"float64\"; };", files.text,
                            keys[key], keys[key]);
    }
    require_tight_pass(form, 45, files.text);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {FORM_TEST(random_inputs_pass_tightly),
                                       FORM_TEST(inputs_that_cancel_pass_tightly)};
    tested_solver = "cosmo";
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
