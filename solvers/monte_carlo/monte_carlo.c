// Prices European, Asian and barrier options under Black and Scholes's model. docs/monte-carlo.md describes the rungs.
#include "kernels/monte_carlo/monte_carlo.h"

#include "solvers/monte_carlo/closed_form.h"
#include "solvers/one_shot/array_problem.h"
#include <inttypes.h>

enum { EUROPEAN, ASIAN, BARRIER };
enum { DOWN_AND_OUT, UP_AND_OUT, DOWN_AND_IN, UP_AND_IN };
enum { MAX_SINGLE_STEPS = 10000 };  // beyond which rounding could rival the sampling error
enum { FEWEST_PAYING_PATHS = 100 }; // from which the standard error is itself known to about 15%

#define PRICE_RANGE BETWEEN(1e-30, 1e30)

static const Key keys[] = {
    {"option", KEY_CHOICE,
     .help = "What the payoff depends on: the last price, an average, or also whether a barrier is hit.",
     .default_value = "european", .choices = CHOICES("european", "asian", "barrier")},
    {"type", KEY_CHOICE, .help = "The right to buy, or to sell.", .default_value = "call",
     .choices = CHOICES("call", "put")},
    {"spot", KEY_REAL, .help = "The asset's price today.", .is_required = true, .range = PRICE_RANGE},
    {"strike", KEY_REAL, .help = "The price at which the option buys or sells.", .is_required = true,
     .range = PRICE_RANGE},
    {"rate", KEY_REAL, .help = "The continuously compounded interest rate a year: 0.05 for 5%.", .is_required = true},
    {"dividend_yield", KEY_REAL, .help = "The asset's continuous yield a year. Its price drifts at the rate less this.",
     .default_value = "0"},
    {"volatility", KEY_REAL, .help = "The standard deviation of a year's logarithmic return: 0.2 for 20%.",
     .is_required = true, .range = AT_LEAST(1e-6)},
    {"maturity", KEY_REAL, .help = "The time to expiry, in years.", .is_required = true, .range = AT_LEAST(1e-6)},
    {"paths", KEY_INTEGER, .help = "The number of random paths.", .default_value = "1000000",
     .range = BETWEEN(3, 1e10)},
    {"steps", KEY_INTEGER, .help = "The equal steps of a path. Discrete monitoring needs it, as its number of dates.",
     .derived = "1 for a European option, and 100 under continuous monitoring", .range = BETWEEN(1, 100000)},
    {"monitoring", KEY_CHOICE,
     .help = "Whether the average or the barrier takes the price after each step, or at all times.",
     .derived = "discrete for an Asian option, and continuous for a barrier option",
     .choices = CHOICES("discrete", "continuous")},
    {"average", KEY_CHOICE, .help = "The mean that an Asian option takes.", .derived = "arithmetic",
     .choices = CHOICES("arithmetic", "geometric")},
    {"include_start", KEY_BOOL, .help = "Whether a discrete average counts today's price too.", .derived = "false"},
    {"barrier", KEY_REAL, .help = "The barrier's level. On an Asian option it applies to the running average.",
     .range = PRICE_RANGE},
    {"barrier_type", KEY_CHOICE, .help = "Where the barrier lies, and whether a hit ends the option or starts it.",
     .derived = "down_and_out if the barrier is below the spot, and otherwise up_and_out",
     .choices = CHOICES("down_and_out", "up_and_out", "down_and_in", "up_and_in")},
    {"rebate", KEY_REAL,
     .help = "Paid at the hit that knocks an option out, or at maturity if it was never knocked in.", .derived = "0",
     .range = AT_LEAST(0)},
    {"seed", KEY_INTEGER, .help = "Chooses the random numbers, which are the same on every back end.",
     .default_value = "1", .range = AT_LEAST(0)},
    METHOD_KEY(MONTE_CARLO_METHODS,
               "The rung of the ladder. auto is intrinsics. control_variate has a smaller standard error."),
    {0},
};

static const Key schema = {"monte_carlo", KEY_GROUP,
                           .help = "The price of an option, as the mean payoff of random paths.", .is_required = true,
                           .members = keys};

static const Variant methods[] = {MONTE_CARLO_METHODS(METHOD_VARIANT)};

typedef struct {
    ArrayProblem arrays;
    MonteCarloTask task;
} MonteCarloProblem;

static void refuse_unless(bool applies, const Setting *group, const char *name, const char *needs, Faults *faults) {
    if (!applies && setting_find(group, name))
        setting_fault(faults, setting_find(group, name), "applies only to %s", needs);
}

static void check(const Setting *group, Faults *faults) {
    FOR_EACH_CHILD(child, group) {
        if (!child->is_valid) return;
    }
    const int64_t option = setting_integer(group, "option");
    const bool has_barrier = setting_find(group, "barrier"), is_geometric = setting_integer(group, "average");
    const bool is_continuous =
        setting_find(group, "monitoring") ? setting_integer(group, "monitoring") : option == BARRIER;
    refuse_unless(option != EUROPEAN, group, "monitoring", "an Asian or a barrier option", faults);
    refuse_unless(option == ASIAN, group, "average", "an Asian option", faults);
    refuse_unless(option == ASIAN && !is_continuous, group, "include_start", "an Asian option on discrete dates",
                  faults);
    refuse_unless(option == BARRIER || (option == ASIAN && !is_continuous && !is_geometric), group, "barrier",
                  "option = \"barrier\", or an arithmetic Asian option on discrete dates", faults);
    refuse_unless(has_barrier, group, "barrier_type", "an option with a \"barrier\"", faults);
    refuse_unless(has_barrier, group, "rebate", "an option with a \"barrier\"", faults);
    if (option == BARRIER && !has_barrier)
        setting_fault(faults, group, "a barrier option needs \"barrier\", its level");
    if (option != EUROPEAN && !is_continuous && !setting_find(group, "steps"))
        setting_fault(faults, group, "discrete monitoring needs \"steps\", the number of dates");
}

// Also records the defaults that depend on the option. They are lacking only if the arena has failed.
static MonteCarloTask read_task(Setting *group, Precision precision, Arena *arena) {
    const int64_t option = setting_integer(group, "option");
    const double spot = setting_real(group, "spot"), barrier = setting_real(group, "barrier");
    setting_or(arena, group, "steps", option == EUROPEAN ? "1" : "100");
    if (option != EUROPEAN) setting_or(arena, group, "monitoring", option == ASIAN ? "discrete" : "continuous");
    const bool is_continuous = setting_integer(group, "monitoring");
    if (option == ASIAN) setting_or(arena, group, "average", "arithmetic");
    if (option == ASIAN && !is_continuous) setting_or(arena, group, "include_start", "false");
    if (barrier > 0) {
        setting_or(arena, group, "barrier_type", barrier < spot ? "down_and_out" : "up_and_out");
        setting_or(arena, group, "rebate", "0");
    }
    const int64_t paths = setting_integer(group, "paths"), knock = setting_integer(group, "barrier_type");
    Watch watch = WATCH_NOTHING;
    if (option == BARRIER) watch = is_continuous ? WATCH_CROSSINGS : WATCH_HITS;
    if (option == ASIAN && !setting_integer(group, "average")) watch = barrier > 0 ? WATCH_AVERAGE_HITS : WATCH_AVERAGE;
    return (MonteCarloTask){.arrays.is_double = precision == PRECISION_DOUBLE,
                            .paths = paths,
                            .batches = divide_up(paths, BATCH_PATHS),
                            .steps = (int)setting_integer(group, "steps"),
                            .seed = (uint64_t)setting_integer(group, "seed"),
                            .watch = watch,
                            .is_put = setting_integer(group, "type"),
                            .is_asian = option == ASIAN,
                            .is_up = knock == UP_AND_OUT || knock == UP_AND_IN,
                            .is_knock_in = knock == DOWN_AND_IN || knock == UP_AND_IN,
                            .spot = spot,
                            .strike = setting_real(group, "strike"),
                            .barrier = barrier,
                            .rebate = setting_real(group, "rebate"),
                            .rate = setting_real(group, "rate"),
                            .dividend_yield = setting_real(group, "dividend_yield"),
                            .volatility = setting_real(group, "volatility"),
                            .maturity = setting_real(group, "maturity"),
                            // A continuous average takes the trapezoidal rule
                            .start_weight = is_continuous ? 0.5 : (double)setting_integer(group, "include_start"),
                            .end_weight = is_continuous ? 0.5 : 1,
                            .is_control_an_option = watch != WATCH_NOTHING};
}

// Sets `key` to the one at fault. The limits also keep the square of any payoff within single precision.
static bool check_task(const MonteCarloTask *t, const char **key, Error *error) {
    const double variance = t->volatility * t->volatility * t->maturity;
    *key = "volatility";
    if (variance > 25)
        return FAIL(error,
                    "times the root of the maturity is %.3g, and may be at most 5; write 20%% as 0.2, and the maturity "
                    "in years",
                    sqrt(variance));
    *key = fabs(t->rate) >= fabs(t->dividend_yield) ? "rate" : "dividend_yield";
    if (fmax(fabs(t->rate), fabs(t->dividend_yield)) * t->maturity > 4)
        return FAIL(error,
                    "times the maturity must lie between -4 and 4; write 5%% as 0.05, and the maturity in years");
    *key = t->strike > fmax(t->barrier, t->rebate) ? "strike" : t->barrier > t->rebate ? "barrier" : "rebate";
    if (fmax(t->strike, fmax(t->barrier, t->rebate)) > 1e6 * t->spot)
        return FAIL(error, "is over a million times the spot; give all prices in one unit");
    *key = "barrier";
    if (t->barrier > 0 && (t->is_up ? t->barrier <= t->spot : t->barrier >= t->spot))
        return FAIL(error, "must be %s the spot, %g, or the option starts with the barrier hit",
                    t->is_up ? "above" : "below", t->spot);
    *key = "steps";
    if (!t->arrays.is_double && t->steps > MAX_SINGLE_STEPS)
        return FAIL(error, "may be at most %d in single precision; use double", MAX_SINGLE_STEPS);
    // The last price's variance is expm1(variance) times its squared mean. A sample that misses the rare high prices
    // understates both the call and its error.
    *key = "paths";
    const double least_paths = ceil(1000 * expm1(variance));
    const bool is_bounded = t->is_put || (t->is_up && !t->is_knock_in);
    return is_bounded || variance <= 1 || (double)t->paths >= least_paths ||
           FAIL(error,
                "a call this volatile owes its value to rare paths, and needs at least %.3g of them; or price the put, "
                "and use put-call parity",
                least_paths);
}

static void note_rare_payoff(const Setting *group, const MonteCarloTask *task) {
    const double paying = chance_of_payoff(task) * (double)task->paths;
    if (paying >= FEWEST_PAYING_PATHS) return;
    setting_note(group,
                 "about %.2g of the %" PRId64 " paths are expected to pay, so the standard error is unreliable, and "
                 "one of 0 does not mean that the price is exact; check the strike and any barrier, or raise \"paths\" "
                 "until %d pay",
                 paying, task->paths, FEWEST_PAYING_PATHS);
}

static Problem *load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    MonteCarloProblem *pricing = ARENA_NEW(arena, MonteCarloProblem, 1);
    if (!pricing) return NULL;
    MonteCarloTask *task = &pricing->task;
    *task = read_task(group, precision, arena);
    const char *key = NULL;
    Error error;
    if (!check_task(task, &key, &error)) {
        setting_fault(faults, setting_find(group, key), "%s", error.message);
        return NULL;
    }
    task->control_price = closed_form(task, task->is_control_an_option);
    note_rare_payoff(group, task);

    const int method = (int)setting_integer(group, "method");
    ArrayProblem *arrays = &pricing->arrays;
    // The cpu is timed in "auto". If the GPU's normals are left out of its time, so are the cpu's.
    *arrays = (ArrayProblem){.problem = one_shot_problem(precision, "path", method),
                             .task = &task->arrays,
                             .cpu = monte_carlo_cpu(task->arrays.is_double),
                             .gpu = task->arrays.is_double ? &monte_carlo_gpu_double : &monte_carlo_gpu_single,
                             .methods = methods,
                             .automatic = method == MONTE_CARLO_PREGENERATED ? method : MONTE_CARLO_INTRINSICS,
                             .operations = 20.0 * (double)task->paths * task->steps}; // Philox's are half of them
    if (method == MONTE_CARLO_PREGENERATED)
        setting_note(setting_find(group, "method"),
                     "the normals are made beforehand on both back ends, and the rates leave that out");
    Problem *problem = &arrays->problem;
    problem->site_count = task->paths;
    problem->headline = arena_format(arena, "%s %s, %" PRId64 " paths of %d step%s, by %s",
                                     setting_text(group, "option"), setting_text(group, "type"), task->paths,
                                     task->steps, task->steps == 1 ? "" : "s", setting_text(group, "method"));
    if (task->watch == WATCH_NOTHING)
        problem_add_parameter(
            problem, (Parameter){.name = "closed_form", .count = 1, .numbers = {closed_form(task, true)}}, arena);
    // A sampled reference has no value for the batches that it leaves out.
    const ArrayInfo batches = {
        .name = "batches",
        .type = ELEMENT_FLOAT64,
        .rank = 2,
        .axes = {{.name = "batch", .length = task->batches}, {.name = "moment", .length = MOMENT_COUNT}},
        .may_lack_values = true};
    ArrayInfo number = {
        .name = "result", .type = ELEMENT_FLOAT64, .rank = 1, .axes = {{.name = "element", .length = 1}}};
    if (!add_result(arrays, batches, group, arena, faults) || !add_result(arrays, number, group, arena, faults))
        return NULL;
    number.name = "standard_error";
    return add_result(arrays, number, group, arena, faults) ? problem : NULL;
}

const Solver monte_carlo_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = methods,
    .variant_count = MONTE_CARLO_METHOD_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = load,
    .tuned = &array_stepper,
};
