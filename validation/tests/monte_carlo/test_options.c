// Every rung against the reference, and against prices from outside.
#include "validation/tests/support/support.h"

#include "kernels/monte_carlo/monte_carlo.h"
#include <stdlib.h>

#define AT_THE_MONEY "spot = 100; strike = 100; volatility = 0.2; maturity = 1; "
#define KEMNA "spot = 40; strike = 35; rate = 0.02955880224154443; volatility = 0.2; maturity = 0.3333333333333333; "
#define CLEWLOW AT_THE_MONEY "rate = 0.06; dividend_yield = 0.03; option = \"asian\"; steps = 10; "
#define BEAGLEHOLE                                                                                                     \
    "option = \"barrier\"; spot = 50; strike = 50; barrier = 45; rate = 0.09531017980432493; volatility = 0.5; "       \
    "maturity = 1; "
#define HAUG                                                                                                           \
    "option = \"barrier\"; spot = 100; strike = 100; rate = 0.08; dividend_yield = 0.04; volatility = 0.25; maturity " \
    "= 0.5; "
#define REBATE HAUG "rebate = 3; steps = 9; "

typedef struct {
    const char *keys;
    double price, error; // that is 0 for a closed form
} Case;

// The rows with a rebate are Haug's, as QuantLib's tests quote them. The barrier on dates is by
// quadrature, and the arithmetic averages are from other simulations.
static const Case cases[] = {
    {AT_THE_MONEY "rate = 0.05;", 10.45058357, 0},
    {AT_THE_MONEY "rate = 0.05; type = \"put\"; steps = 7;", 5.57352602, 0},
    {KEMNA, 5.564171, 0},
    {CLEWLOW "average = \"geometric\";", 5.3425606635, 0},
    {"option = \"asian\"; average = \"geometric\"; monitoring = \"continuous\"; type = \"put\"; spot = 80; strike = "
     "85; "
     "rate = 0.05; dividend_yield = -0.03; volatility = 0.2; maturity = 0.25;",
     4.69222131, 1e-5},
    {CLEWLOW, 5.5321, 3e-4},
    {KEMNA "option = \"asian\"; steps = 87; include_start = true;", 5.16202, 6e-5},
    {"option = \"asian\"; type = \"put\"; spot = 90; strike = 87; rate = 0.025; dividend_yield = 0.06; volatility = "
     "0.13; "
     "maturity = 0.9166666666666666; steps = 11; include_start = true;",
     1.6992, 1e-4},
    {BEAGLEHOLE "steps = 1;", 5.47682738, 0},
    {BEAGLEHOLE "monitoring = \"discrete\"; steps = 12;", 8.3453, 0},
    {BEAGLEHOLE "monitoring = \"discrete\"; steps = 52;", 6.9597, 0},
    {BEAGLEHOLE "monitoring = \"discrete\"; steps = 252;", 6.1900, 0},
    {HAUG "barrier = 95;", 4.51259861, 0},
    {HAUG "barrier = 95; rebate = 3;", 6.79243658, 0},
    {REBATE "barrier = 95; barrier_type = \"down_and_in\";", 4.0109, 5e-5},
    {REBATE "barrier = 105; barrier_type = \"up_and_in\";", 8.4482, 5e-5},
    {HAUG "barrier = 105; rebate = 3; type = \"put\";", 5.4932, 5e-5},
    {"option = \"asian\"; spot = 120; strike = 110; barrier = 100; rate = 0.05; dividend_yield = -0.05; volatility = "
     "0.35; "
     "maturity = 1; steps = 365;",
     18.71, 0.03},
};

static const char *const precisions[] = {"single", "double"};

static void load(Job *job, const char *keys, const char *precision, int method, int64_t paths) {
    const char *faults = try_job(
        job, "solver = \"monte_carlo\"; precision = \"%s\"; monte_carlo = { %s paths = %lld; method = \"%s\"; };",
        precision, keys, (long long)paths, monte_carlo_solver.variants[method].name);
    require(faults[0] == '\0', "%s", faults);
}

typedef struct {
    double *arrays[3]; // the batches, the price and its error
} Results;

static Results results_of(Job *job, int threads, int64_t repeats) {
    const Run run = start_run(job, threads);
    advance_run(run, repeats);
    Results results;
    for (int k = 0; k < 3; k++) results.arrays[k] = read_run(run, job, k);
    run.stepper->destroy(run.instance);
    return results;
}

static void require_reference_result(const char *keys, const char *precision, int method, int64_t paths) {
    Job job;
    load(&job, keys, precision, method, paths);
    const Reference *reference = job.entry->reference;
    const Results found = results_of(&job, 2, 1),
                  again = getenv("DECKHAND_SANITIZING") ? found : results_of(&job, 1, 2);
    const Run judge = {&reference->stepper, reference->create_on(job.problem, NULL, true, 1, &test_error)};
    require_ok(judge.instance);
    advance_run(judge, 1);
    for (int array = 0; array < 3; array++) {
        const int64_t count = array_elements(&job.problem->arrays[array]);
        double *expected = ARENA_NEW(&job.arena, double, count), *tolerance = ARENA_NEW(&job.arena, double, count);
        require_ok(reference->expect(judge.instance, array, found.arrays[array], expected, tolerance, &test_error));
        for (int64_t k = 0; k < count; k++) {
            const double value = found.arrays[array][k];
            require(fabs(value - expected[k]) <= tolerance[k] && value == again.arrays[array][k],
                    "%s in %s, %s: %s[%lld] is %.17g and then %.17g, not %.17g within %g", job.problem->headline,
                    precision, keys, job.problem->arrays[array].name, (long long)k, value, again.arrays[array][k],
                    expected[k], tolerance[k]);
        }
    }
    reference->stepper.destroy(judge.instance);
    job_free(&job);
}

static void every_kernel_runs(void **state) {
    (void)state;
    static const char *const watches[] = {AT_THE_MONEY "rate = 0;", CLEWLOW, CLEWLOW "barrier = 105; rebate = 1;",
                                          REBATE "barrier = 95; monitoring = \"discrete\";", REBATE "barrier = 105;"};
    for (int k = 0; k < COUNT_OF(watches) * 2; k++) {
        for (int method = 1; method < MONTE_CARLO_METHOD_COUNT; method++)
            require_reference_result(watches[k / 2], precisions[k % 2], method, 1024 + 259);
    }
}

static void awkward_sizes_match_the_reference(void **state) {
    (void)state;
    static const int64_t paths[] = {3, 17, 255, 1024, 1025};
    for (int k = 0; k < COUNT_OF(cases) * 2; k++)
        require_reference_result(cases[k / 2].keys, precisions[k % 2], 1 + k / 2 % 5, paths[k % COUNT_OF(paths)]);
    require_reference_result(AT_THE_MONEY "rate = 0;", "single", MONTE_CARLO_AUTO, 1100 * 1024 + 1);
}

static void extreme_terms_match_the_reference(void **state) {
    (void)state;
    static const char *const extremes[] = {
        "option = \"asian\"; spot = 1e-20; strike = 1e-21; rate = 0.05; volatility = 1e-6; maturity = 1; steps = "
        "10000;",
        "spot = 1e30; strike = 1e30; rate = -4; dividend_yield = 4; volatility = 5; maturity = 1; type = \"put\";",
        "spot = 1; strike = 1e6; rate = 4; dividend_yield = -4; volatility = 5; maturity = 1; type = \"put\"; seed = "
        "9007199254740991L;",
        "spot = 1; strike = 100; rate = 0; volatility = 0.1; maturity = 1;",
        "option = \"barrier\"; spot = 1; strike = 0.5; barrier = 0.999999999; rebate = 2; rate = 0.1; volatility = "
        "1e-6; maturity = 1e-6;",
        "option = \"barrier\"; spot = 1; strike = 1; barrier = 1e-30; rate = -0.1; volatility = 0.3; maturity = 2;",
    };
    for (int k = 0; k < COUNT_OF(extremes) * 4; k++)
        require_reference_result(extremes[k / 4], precisions[k % 2],
                                 k / 2 % 2 ? MONTE_CARLO_IN_KERNEL : MONTE_CARLO_CONTROL_VARIATE, 50);
}

// Returns the standard error.
static double require_price(Case c, const char *precision, int method, int64_t paths) {
    Job job;
    load(&job, c.keys, precision, method, paths);
    const Results found = results_of(&job, 2, 1);
    const double price = *found.arrays[1], error = *found.arrays[2];
    require(fabs(price - c.price) <= 4 * hypot(error, c.error) && error < 30 / sqrt((double)paths),
            "%s: %.8g with an error of %.2g, not %.8g", c.keys, price, error, c.price);
    if (job.problem->parameter_count > 0) // the closed form
        require(fabs(job.problem->parameters[0].numbers[0] - c.price) <= 1e-8 + 4 * c.error,
                "%s: the closed form is %.10g", c.keys, job.problem->parameters[0].numbers[0]);
    job_free(&job);
    return error;
}

static void prices_are_the_published_ones(void **state) {
    (void)state;
    const int64_t paths = test_machine.backend == BACKEND_GPU ? 20000000 : 100000;
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const double plain = require_price(cases[k], precisions[k % 2], MONTE_CARLO_AUTO, paths);
        const double controlled = require_price(cases[k], precisions[1 - k % 2], MONTE_CARLO_CONTROL_VARIATE, paths);
        const bool is_arithmetic = k >= 5 && k <= 7;
        require(controlled * (is_arithmetic ? 20 : 1) < plain, "%s: the control leaves %g of %g", cases[k].keys,
                controlled, plain);
    }
}

// Over many seeds, the squared misses in units of the reported error must average 1.
static void the_standard_error_is_the_true_spread(void **state) {
    (void)state;
    enum { SEEDS = 200 };
    for (int method = MONTE_CARLO_INTRINSICS; method <= MONTE_CARLO_CONTROL_VARIATE; method++) {
        double squares = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            char keys[256];
            (void)snprintf(keys, sizeof keys, "%s seed = %d;", cases[0].keys, seed);
            Job job;
            load(&job, keys, "single", method, 3000);
            const Results found = results_of(&job, 1, 1);
            squares += pow((*found.arrays[1] - cases[0].price) / *found.arrays[2], 2);
            job_free(&job);
        }
        require(fabs(squares / SEEDS - 1) < 4 * sqrt(2.0 / SEEDS), "the mean squared miss is %g", squares / SEEDS);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(awkward_sizes_match_the_reference),
        cmocka_unit_test(extreme_terms_match_the_reference),
        cmocka_unit_test(prices_are_the_published_ones),
        cmocka_unit_test(the_standard_error_is_the_true_spread),
    };
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
