// The stencil solver on one back end, against exact solutions, the hand-written solvers and the reference.
#include "validation/tests/stencil/random_stencils.h"
#include "validation/tests/support/grid_support.h"

#include "validation/compare/sites.h"
#include <stdlib.h>

static const Form in_double = {.precision = "double", .rounding = 1.1e-16, .is_double = true};

// Of a deck that has this series.
PRINTF_LIKE(1) static double error_at_end(const char *format, ...) {
    char body[4096];
    FORMAT_INTO(body, format);
    Trial trial;
    start_trial(&trial, in_double, "%s", body);
    finish_trial(&trial);
    const double error = observable_named(&trial, "error");
    free_trial(&trial);
    return error;
}

// Each deck is run with n and 2 n for its %d.
static void require_order(const char *format, int n, double order, double tolerance) {
    const double coarse = error_at_end(format, n), fine = error_at_end(format, 2 * n);
    require(fabs(log2(coarse / fine) - order) <= tolerance, "errors of %g and %g are of order %g, not %g, in %s",
            coarse, fine, log2(coarse / fine), order, format);
}

// A mode that decays by the Laplacian, and a plane wave that is carried by the slopes, on cells that are not square.
static void differences_converge_at_their_orders(void **state) {
    (void)state;
    for (int order = 2; order <= 8; order += 2) {
        for (int is_wave = 0; is_wave < 2; is_wave++) {
            // The constant chooses the equation, so that both share their kernels.
            const Path deck = format_path(
                "cells = [%%1$d, %%1$d]; size = [6.283185307179586, 3.141592653589793]; order = %d; dt = 1e-3; steps = "
                "20; "
                "constants = { w = %d; }; fields = { u = \"sin(x + 2*y)\"; }; integrator = \"euler\"; "
                "rates = { u = \"(1 - w)*laplacian(u) - w*(ddx(u) + ddy(u))\"; }; series = { error = { maximum = "
                "\"abs(u - (1 - w)*(1 - 5*dt)^(t/dt)*sin(x + 2*y) - w*(1 + 9*dt^2)^(t/dt/2)*sin(x + 2*y - "
                "t/dt*atan(3*dt)))\"; }; };",
                order, is_wave);
            require_order(deck.text, 20, order, 0.1);
        }
    }
}

// u' = v and v' = t - u, so u = t + cos t.
static void integrators_converge_at_their_orders(void **state) {
    (void)state;
    static const int orders[] = {1, 3, 4};
    for (int k = 0; k < COUNT_OF(orders); k++)
        require_order(
            format_path("cells = 3; constants = { n = %%d; }; dt = \"1/n\"; end_time = 1; fields = { u = 1; v = 1; }; "
                        "rates = [\"u = v[1]\", \"v = t - u[-1]\"]; integrator = \"%s\"; "
                        "series = { error = { maximum = \"sqrt((u - t - cos(t))^2 + (v - 1 + sin(t))^2)\"; }; };",
                        CHOICES("euler", "rk3", "rk4")[k])
                .text,
            32, orders[k], 0.05);
}

// The exact solution is exp(x + y/2 + 5 t/4), and each kind of side follows it in time.
static void sides_are_of_second_order(void **state) {
    (void)state;
    require_order("cells = [%1$d, %1$d]; size = [1.0, 1.5]; origin = [0.5, -1.0]; centered = true; dt = \"dx^2/5\"; "
                  "end_time = 0.05; "
                  "sides = { x_low = \"value = exp(x + y/2 + 1.25*t)\"; x_high = \"gradient = exp(x + y/2 + 1.25*t)\"; "
                  "y_low = \"gradient = exp(x + y/2 + 1.25*t)/2\"; y_high = \"outside = exp(x + y/2 + 1.25*t)\"; }; "
                  "fields = { u = \"exp(x + y/2)\"; }; rates = [\"u = laplacian(u)\"]; "
                  "series = { error = { mean = \"abs(u - exp(x + y/2 + 1.25*t))\"; }; };",
                  16, 2, 0.05);
}

static void write_field(const char *path, const double *values, int64_t count) {
    require_ok(write_file(path, values, (size_t)count * sizeof *values, &test_error));
}

// Starts `own` from the other solver's starting arrays, and compares one array at the end.
static void require_match(Form form, const char *solver, const char *other_body, const char *const arrays[],
                          const char *body, double roundings) {
    Trial other, own;
    tested_solver = solver;
    start_trial(&other, (Form){.precision = form.precision}, "%s", other_body);
    tested_solver = "stencil";
    const int64_t count = other.job.problem->site_count;
    for (const char *const *name = arrays; *name; name++)
        write_field(format_path("%s.raw", *name).text, array_named(&other, *name), count);
    start_trial(&own, form, "%s", body);
    const double *start = array_named(&own, arrays[0]);
    finish_trial(&other);
    finish_trial(&own);
    const double *wanted = array_named(&other, arrays[0]);
    require(largest_difference(start, wanted, count) > 0.05, "%s has hardly changed", arrays[0]);
    require_near(largest_difference(array_named(&own, arrays[0]), wanted, count), 0, roundings * form.rounding);
    free_trial(&other);
    free_trial(&own);
}

#define RAW(name, shape) "{ file = \"" name ".raw\"; type = \"float64\"; shape = " shape "; }"

static void a_decks_wave_matches_the_wave_solver(Form form) {
    require_match(form, "wave",
                  "cells = [20, 13, 15]; spacing = [10, 12, 10]; speed = 1500; speed_gradient = 2; absorbing = 0; dt = "
                  "2e-3; steps = 12; "
                  "initial = { noise = 1; };",
                  CHOICES("p", "p_old", "velocity"),
                  "cells = [20, 13, 15]; spacing = [10, 12, 10]; sides = \"outside = 0\"; order = 8; dt = 2e-3; steps "
                  "= 12; fields = { "
                  "p = " RAW("p", "[15, 13, 20]") "; old = " RAW("p_old", "[15, 13, 20]") "; c = " RAW(
                      "velocity",
                      "[15, 13, 20]") "; }; "
                                      "step = [\"new = 2*p - old + (c*dt)^2*laplacian(p)\", \"old = p\", \"p = new\"];",
                  200);
}

static void a_decks_diffusion_matches_the_cosmo_solver(Form form) {
    require_match(
        form, "cosmo", "operation = \"diffusion\"; cells = [22, 19, 3]; strength = 0.02; steps = 6;", CHOICES("field"),
        "cells = [22, 19, 3]; steps = 6; fields = { field = " RAW(
            "field",
            "[3, 19, 22]") "; }; step = ["
                           "\"lap = d2x(field) + d2y(field)\", \"fx = lap - lap[1,0,0]\", \"fy = lap - lap[0,1,0]\", "
                           "\"fx = where(fx*(field[1,0,0] - field) < 0, 0, fx)\", \"fy = where(fy*(field[0,1,0] - "
                           "field) < 0, 0, fy)\", "
                           "\"field = field + 0.02*(fx - fx[-1,0,0] + fy - fy[0,-1,0])\"];",
        20);
}

// Every function and operator, at an argument that no compiler can know, against the C library or a value that is
// plain.
static void functions_have_their_usual_values(Form form) {
    const double a = (float)0.3;
    const struct {
        const char *formula;
        double value;
    } cases[] = {{"-a^2", -a * a},
                 {"2^-a**2", pow(2, -a * a)},
                 {"1 - a - a/2/4", 1 - a - a / 8},
                 {"a^2.5", pow(a, 2.5)},
                 {"(-a)^-3", pow(-a, -3)},
                 {"pow(a, a)", pow(a, a)},
                 {"exp(a) + log(a)/4", exp(a) + log(a) / 4},
                 {"sin(a) + 2*cos(a) + 3*tan(a)", sin(a) + 2 * cos(a) + 3 * tan(a)},
                 {"asin(a) + 2*acos(a) + 3*atan(a)", asin(a) + 2 * acos(a) + 3 * atan(a)},
                 {"atan2(a, -1)", atan2(a, -1)},
                 {"sinh(a) + 2*cosh(a) + 3*tanh(a)", sinh(a) + 2 * cosh(a) + 3 * tanh(a)},
                 {"erf(a)", erf(a)},
                 {"floor(-a) + 4*ceil(a)", 3},
                 {"mod(-a, 2)", 2 - a},
                 {"sign(-a) + 4*sign(a) + 8*sign(a - a)", 3},
                 {"(a < 1) + 2*(a > 1) + 4*(a >= a) + 8*(a != a) + 16*(0 || a && !0)", 21},
                 {"where(a, pi, log(-a))", M_PI}};
    char fields[1000] = "", steps[3000] = "";
    for (int k = 0; k < COUNT_OF(cases); k++) {
        text_append(fields, sizeof fields, "f%d = 0; ", k);
        text_append(steps, sizeof steps, "%s\"f%d = %s\"", k ? ", " : "", k, cases[k].formula);
    }
    Trial trial;
    start_trial(&trial, form, "cells = 5; steps = 1; fields = { a = %.17g; %s }; step = [%s];", a, fields, steps);
    finish_trial(&trial);
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const double found = array_named(&trial, format_path("f%d", k).text)[4];
        require(fabs(found / cases[k].value - 1) <= 16 * form.rounding, "%s is %.17g, not %.17g", cases[k].formula,
                found, cases[k].value);
    }
    free_trial(&trial);
}

// The contract of `step`: u is read at its offsets before it changes, r keeps the old u, and v sees the new one.
static void statements_run_in_order_over_the_whole_grid(void **state) {
    (void)state;
    Trial trial;
    start_trial(&trial, in_double,
                "cells = [4, 3]; steps = 1; fields = { u = \"x + 10*y\"; v = 0; }; "
                "step = [\"r = u*100 + x\", \"u = u[1,0] + u[0,-1]\", \"v = u[-1,0] + r[1,1]\"];");
    finish_trial(&trial);
    const double *u = array_named(&trial, "u"), *v = array_named(&trial, "v");
    require_near(u[0], 1 + 20, 0);
    require_near(u[3], 0 + 23, 0);
    require_near(v[0], u[3] + 1101, 0);
    require_near(v[11], u[10] + 0, 0);
    free_trial(&trial);
}

// A step at a time in the plain variant on one thread, against one stretch that may be blocked, marched and split.
static void require_same_bits_however_run(const Job *job, const char *body) {
    const Problem *problem = job->problem;
    const Stepper *stepper = stepper_for(job->entry, test_machine.backend);
    Arena arena = {0};
    State states[2];
    for (int k = 0; k < 2; k++) {
        InstanceOptions options = {
            .backend = test_machine.backend, .threads = 1 + 2 * k, .variant = 1 - k, .subdomains = 1 + k};
        Run run = {.stepper = stepper, .instance = stepper->create(problem, options, &test_error)};
        options.subdomains = 1; // for a grid that is too short
        if (!run.instance) run.instance = stepper->create(problem, options, &test_error);
        require_ok(run.instance);
        for (int64_t step = k ? problem->step_count : 1; step <= problem->step_count; step++) advance_run(run, step);
        require_ok(capture_state(run, problem, problem->step_count, NULL, &arena, &states[k], &test_error));
        stepper->destroy(run.instance);
    }
    for (int k = 0; k < problem->array_count; k++)
        require(!states[0].arrays[k] ||
                    memcmp(states[0].arrays[k], states[1].arrays[k],
                           (size_t)problem->site_count * element_size(problem->arrays[k].type)) == 0,
                "%s differs in %s", problem->arrays[k].name, body);
    arena_free(&arena);
}

// STENCIL_DECKS="first count" chooses others.
static void random_stencils_agree_with_the_reference(void **state) {
    (void)state;
    const char *range = getenv("STENCIL_DECKS");
    char *rest = NULL;
    const int first = range ? (int)strtol(range, &rest, 10) : 0;
    const int count = range ? (int)strtol(rest, NULL, 10) : getenv("DECKHAND_EXHAUSTIVE") ? 150 : 10;
    for (int number = first; number < first + count && test_machine.backend != BACKEND_REFERENCE; number++) {
        const Form form = {.precision = number % 2 ? "single" : "double", .variant = "tuned"};
        const RandomDeck deck = random_deck(number);
        Job job;
        const char *faults = try_job(&job, "solver = \"stencil\"; precision = \"%s\"; stencil = { steps = 22; %s };",
                                     form.precision, deck.text);
        const bool is_too_short = strstr(faults, "between sides it needs as many");
        require(!faults[0] || is_too_short, "%s: %s", deck.text, faults);
        if (!is_too_short) require_same_bits_however_run(&job, deck.text);
        if (!is_too_short) require_valid_grid(form, number / 2, "steps = 3; %s", deck.text);
        job_free(&job);
    }
}

// Blocked steps of two fields and of a source that follows the time; a long reach, with every kind of side.
static const char *const kernel_decks[] = {
    "cells = [12, 9, 50]; dt = 0.1; fields = { u = \"noise()\"; v = 0; }; step = [\"v = v + dt*u*(t + z/9)/9\", \"u = "
    "u + dt*(laplacian(u) - v)\"];",
    "cells = [37, 101]; dt = 0.01; fields = { u = \"noise()\"; }; step = [\"u = u - dt*laplacian(laplacian(u))\"];",
    "cells = [12, 5, 9]; dt = 0.05; order = 8; fields = { u = \"noise()\"; }; rates = [\"u = laplacian(u) - ddx(ddy(u, "
    "2), 2)\"]; integrator = \"rk4\"; "
    "sides = { x_low = \"value = t*y\"; x_high = \"gradient = z/9\"; y = \"outside = sin(x)\"; z_low = \"gradient = "
    "0\"; z_high = \"value = 1\"; };",
};

static void every_kernel_runs(Form form) {
    for (int k = 0; k < COUNT_OF(kernel_decks); k++) require_valid_grid(form, k + 1, "steps = 6; %s", kernel_decks[k]);
}

static void runs_repeat_bit_for_bit(Form form) {
    for (int k = 0; k < COUNT_OF(kernel_decks) && (k == 0 || test_machine.backend != BACKEND_REFERENCE); k++)
        require_repeatable(form, kernel_decks[k]);
}

// A pass means little if the tolerance is loose: it must stay within a thousand roundings of the values, which are up
// to 1.
static void tolerances_are_tight(Form form) {
    enum { CELLS = 30 * 20, STEPS = 6 };
    static double expected[CELLS], tolerance[CELLS];
    for (int is_life = 0; is_life < 2; is_life++) {
        Job job;
        load_grid(&job, form, "", "cells = [30, 20]; steps = %d; %s", STEPS,
                  is_life ? "fields = { u = \"noise() > 0.3\"; }; step = [\"row = u[-1,0] + u + u[1,0]\", \"n = "
                            "row[0,-1] + row + row[0,1]\", \"u = n == 3 || u && n == 4\"];"
                          : "dt = 0.2; fields = { u = \"noise()\"; mask = \"x < 7\"; }; step = [\"u = where(mask == 1 "
                            "|| y <= 2, u, u + dt*laplacian(u))\"];");
        const Reference *reference = job.entry->reference;
        void *judge = reference->create_on(job.problem, NULL, true, 1, &test_error);
        require_ok(judge);
        advance_run((Run){.stepper = &reference->stepper, .instance = judge}, STEPS);
        require_ok(reference->expect(judge, 0, NULL, expected, tolerance, &test_error));
        for (int k = 0; k < CELLS; k++) require_near(tolerance[k], 0, 1000 * form.rounding);
        reference->stepper.destroy(judge);
        job_free(&job);
    }
}

static double arrays_held(const char *statements) {
    Job job;
    load_grid(&job, in_double, "",
              "cells = [64, 64, 64]; sides = \"value = 0\"; dt = 0.1; steps = 1; fields = { p = 1; q = 0; }; %s",
              statements);
    const GridPlan *plan = &((const GridProblem *)job.problem)->plan;
    double cells = 0;
    for (int k = 0; k < plan->field_count; k++) cells += (double)field_cells(&plan->fields[k].shape);
    job_free(&job);
    return cells / (64 * 64 * 64);
}

static void memory_is_at_most_twice_the_fields_and_the_stages(void **state) {
    (void)state;
    require_near(arrays_held("step = [\"p = p + dt*laplacian(p)\", \"q = q + dt*laplacian(q)\"];"), 4, 0);
    require_near(arrays_held("step = [\"r = 2*p - q + dt^2*laplacian(p)\", \"q = p\", \"p = r\"];"), 2, 0);
    require_near(arrays_held("step = [\"q = q + dt*(p[1,0,0] - p)\", \"p = p + dt*(q - q[-1,0,0])\"];"), 2, 0);
    require_near(arrays_held("rates = [\"p = laplacian(p)\", \"q = laplacian(q)\"]; integrator = \"rk3\";"), 6, 0);
    require_near(arrays_held("rates = [\"p = laplacian(p)\", \"q = laplacian(q)\"]; integrator = \"rk4\";"), 8, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_run_in_order_over_the_whole_grid),
        FORM_TEST(functions_have_their_usual_values),
        cmocka_unit_test(differences_converge_at_their_orders),
        cmocka_unit_test(integrators_converge_at_their_orders),
        cmocka_unit_test(sides_are_of_second_order),
        FORM_TEST(a_decks_wave_matches_the_wave_solver),
        FORM_TEST(a_decks_diffusion_matches_the_cosmo_solver),
        FORM_TEST(every_kernel_runs),
        FORM_TEST(runs_repeat_bit_for_bit),
        FORM_TEST(tolerances_are_tight),
        cmocka_unit_test(memory_is_at_most_twice_the_fields_and_the_stages),
        cmocka_unit_test(random_stencils_agree_with_the_reference),
    };
    tested_solver = "stencil";
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
