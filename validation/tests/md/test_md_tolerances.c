// Tolerances are neither too tight nor too loose. Right runs are tried on tiny decks drawn from seeds, over every
// force, protocol, precision and mode of validation. DECKHAND_TEST_DECKS sets how many, for a longer search. It prints
// how near each check came to failing.
#include "validation/tests/md/md_samples.h"

#include "validation/compare/sites.h"
#include "validation/reference/jitter.h"
#include <stdlib.h>

enum { USUAL_DECKS = 30 };

// Right runs stay well inside their tolerances, or one of the many that are not tried here would fail.
#define LARGEST_SHARE 0.75

static double between(uint64_t *random, double low, double high) { return low + (high - low) * next_uniform(random); }
static int one_of(uint64_t *random, int count) { return (int)(count * next_uniform(random)); }

// The scales are in the deck's units.
typedef struct {
    Sample sample;
    double temperature, dt, pressure;
    Path pairs, others;
} Substance;

static Path draw_coulomb(uint64_t *random) {
    static const int orders[] = {4, 5, 6, 8};
    const int order = orders[one_of(random, 4)];
    return format_path("coulomb = { order = %d; accuracy = %g; };", order,
                       pow(10, between(random, -2 - order / 2.0, -3)));
}

static Path draw_pairs(uint64_t *random) {
    static const char *const endings[] = {"", "shift = true;", "force_shift = true;", "tail = true;"};
    const double cutoff = between(random, 1.25, 2.1), depth = between(random, 0.3, 1.5),
                 size = between(random, 0.85, 1);
    const int form = one_of(random, 4), ending = one_of(random, 4);
    if (form == 0) {
        return format_path(
            "pair = { style = \"morse\"; cutoff = %g; coefficients = ({ types = [1, 1]; depth = 1; alpha = 5; "
            "r0 = 1.1; }, { types = [1, 2]; depth = %g; alpha = 3; r0 = %g; }, { types = [2, 2]; depth = 2; "
            "alpha = 4; r0 = 1.2; }); %s };",
            cutoff, depth, size, endings[ending % 2]);
    }
    if (form == 1) {
        return format_path(
            "pair = { style = \"table\"; file = \"pair.table\"; coefficients = ({ types = [1, 1]; keyword = "
            "\"FINE\"; cutoff = %g; }, { types = [1, 2]; keyword = \"COARSE\"; cutoff = 2; }, { types = [2, 2]; "
            "keyword = \"COARSE\"; cutoff = %g; }); };",
            cutoff, cutoff);
    }
    return format_path(
        "pair = { cutoff = %g; %s coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = "
        "[2, 2]; epsilon = %g; sigma = %g; }); };",
        cutoff, endings[ending], depth, size);
}

static Path draw_bonds(uint64_t *random, Kind kind) {
    if (kind == LONE_ATOMS) return (Path){""};
    if (kind == CHAINS) {
        return (Path){
            "bond = { style = \"fene\"; special = [0.0, 1.0, 1.0]; coefficients = ({ type = 1; k = 30; r0 = 1.6; "
            "epsilon = 1; sigma = 1; }, { type = 2; k = 20; r0 = 1.7; epsilon = 0.8; sigma = 0.9; }); };"};
    }
    const double spring = between(random, 20, 600), bend = between(random, 0.5, 10), angle = between(random, 100, 170);
    return format_path("bond = { special = [0.0, 0.5, 1.0]; coefficients = ({ type = 1; k = %g; r0 = 1.15; }, { type = "
                       "2; k = 40; r0 = "
                       "1.2; }); }; angle = { coefficients = ({ type = 1; k = %g; theta0 = %g; }, { type = 2; k = 2; "
                       "theta0 = 180; }); };",
                       spring, bend, angle);
}

// A liquid, a thin gas, a salt or a polymer, in lj units.
static void draw_simple(uint64_t *random, Substance *substance) {
    const Kind kind = one_of(random, 2) ? LONE_ATOMS : one_of(random, 2) ? CHAINS : BENT_CHAINS;
    substance->sample.kind = kind;
    substance->sample.spacing =
        kind == LONE_ATOMS && one_of(random, 4) == 0 ? between(random, 1.3, 2.5) : between(random, 1.12, 1.2);
    substance->temperature = pow(10, between(random, -2, 0.5));
    substance->dt = between(random, 0.0005, 0.005);
    substance->pressure = 2;
    substance->pairs = draw_pairs(random);
    const Path bonds = draw_bonds(random, kind), coulomb = draw_coulomb(random);
    const double mass = between(random, 1, 20);
    const bool has_charges = one_of(random, 4) == 0;
    substance->others = format_path("masses = [1.0, %.3f]; %s %s %s", mass, bonds.text,
                                    has_charges ? "charges = [1.0, -1.0];" : "", has_charges ? coulomb.text : "");
}

static void draw_metal(uint64_t *random, Substance *substance) {
    for (int axis = 0; axis < 3; axis++) substance->sample.cells[axis] = 5;
    substance->sample.spacing = between(random, 2.2, 2.5);
    substance->sample.types = 1 + one_of(random, 2);
    substance->temperature = pow(10, between(random, 0, 3.3));
    substance->dt = between(random, 0.0005, 0.004);
    substance->pressure = 1e4;
    substance->pairs = format_path("pair = { style = \"eam\"; file = \"alloy.eam\"; elements = [\"A\"%s]; };",
                                   substance->sample.types == 2 ? ", \"B\"" : "");
    substance->others = (Path){"units = \"metal\";"};
}

static void draw_water(uint64_t *random, Substance *substance) {
    const bool is_rigid = one_of(random, 3) > 0, has_charges = one_of(random, 3) > 0;
    substance->sample.kind = WATERS;
    substance->sample.spacing = between(random, 3.3, 3.6);
    for (int axis = 0; axis < 3; axis++) substance->sample.cells[axis]--;
    substance->temperature = between(random, 20, 400);
    substance->dt = between(random, 0.2, 1) * (is_rigid ? 2 : 0.4);
    substance->pressure = 100;
    substance->pairs = (Path){"pair = { cutoff = 4.4; coefficients = (" SPCE_OXYGEN "); };"};
    const Path coulomb = draw_coulomb(random);
    substance->others =
        format_path(SPCE_ATOMS "%s %s %s", has_charges ? SPCE_CHARGES : "", has_charges ? coulomb.text : "",
                    is_rigid ? SPCE_SHAPE
                             : "bond = { coefficients = ({ type = 1; k = 450; r0 = 1; }); }; angle = { "
                               "coefficients = ({ type = 1; k = 55; theta0 = 109.47; }); };");
}

static Substance draw_substance(uint64_t *random) {
    Substance substance = {.sample = {.kind = LONE_ATOMS, .types = 2}};
    for (int axis = 0; axis < 3; axis++) substance.sample.cells[axis] = 4 + one_of(random, 2);
    substance.sample.tilt = one_of(random, 3) == 0 ? between(random, -0.15, 0.15) : 0;
    substance.sample.emptiness = one_of(random, 6) == 0 ? between(random, 0.2, 1) : 0;
    const int family = one_of(random, 5);
    (family == 0 ? draw_metal : family == 1 ? draw_water : draw_simple)(random, &substance);
    return substance;
}

static Path draw_stage(uint64_t *random, const Substance *substance, int steps) {
    const int kind = one_of(random, 6);
    if (kind == 0) return format_path("{ steps = %d; minimise = { }; }", steps);
    const double damping = substance->dt * pow(10, between(random, 1, 2.5));
    static const char *const styles[] = {"nose_hoover", "langevin", "v_rescale"};
    static const char *const couplings[] = {"isotropic", "per_axis", "semi_isotropic"};
    const Path thermostat = format_path("thermostat = { style = \"%s\"; temperature = %g; damping = %g; };",
                                        styles[one_of(random, 3)], substance->temperature, damping);
    const Path barostat =
        format_path("barostat = { pressure = [%.1f]; damping = %g; coupling = \"%s\"; };", substance->pressure,
                    2000 * substance->dt / sqrt(fmin(1, substance->temperature)), couplings[one_of(random, 3)]);
    const Path restart = format_path("temperature = %g;", substance->temperature / 2);
    return format_path("{ steps = %d; %s %s %s }", steps, kind > 1 ? thermostat.text : "",
                       kind > 3 ? barostat.text : "", one_of(random, 4) == 0 ? restart.text : "");
}

static void load_deck(Job *job, int seed) {
    uint64_t random = 0x9E3779B97F4A7C15 * (uint64_t)(seed + 1);
    Mode modes[9];
    const Mode mode = modes[seed % test_modes(modes)];
    const Substance substance = draw_substance(&random);
    write_sample(&substance.sample, "start.data");
    const Path first = draw_stage(&random, &substance, 5 + one_of(&random, 16)),
               second = draw_stage(&random, &substance, 6);
    const Path rest = format_path("output = { every = 8; thermo_every = 4; }; validate = { mode = \"%s\"; };",
                                  one_of(&random, 4) == 0 ? "patches" : "full");
    load_md(job, mode, rest.text,
            "atoms = { file = \"start.data\"; temperature = %g; seed = %d; }; dt = %g; %s %s stages = (%s, %s); %s",
            substance.temperature, seed + 1, substance.dt, substance.pairs.text, substance.others.text, first.text,
            second.text, one_of(&random, 2) ? "integrator = \"middle\";" : "");
}

// Drifts and guards judge the physics, which a deck drawn at random may get wrong.
static bool is_of_rerun(const Check *check) {
    return !strstr(check->name, "drift of") && !strstr(check->name, "range of");
}

static void right_runs_pass_with_room_to_spare(void **state) {
    (void)state;
    write_tables("pair.table");
    write_alloy("alloy.eam", false);
    const char *wanted = getenv("DECKHAND_TEST_DECKS");
    const int count = wanted ? (int)strtol(wanted, NULL, 10) : USUAL_DECKS;
    require(count > 0, "DECKHAND_TEST_DECKS is no positive number");
    Verdict nearest = {.checks = (Check[MAX_OBSERVABLES]){{""}}};
    double coverage = 0;
    for (int seed = 0; seed < count; seed++) {
        Job job;
        load_deck(&job, seed);
        Verdict verdict = run_and_validate(&job);
        for (const Check *check = verdict.checks; check < verdict.checks + verdict.count; check++) {
            if (!is_of_rerun(check)) continue;
            require(!check->has_failed && check->used <= LARGEST_SHARE, "deck %d: %s: error %g, tolerance %g: %s", seed,
                    check->name, check->error, check->tolerance, check->worst);
            Check *record = verdict_check(&nearest, check->name, 1);
            record->used = fmax(record->used, check->used);
        }
        coverage += strcmp(verdict.mode, "full") == 0 ? verdict_check(&verdict, "force", 0)->coverage : 1;
        job_free(&job);
    }
    for (const Check *check = nearest.checks; check < nearest.checks + nearest.count; check++)
        printf("%s uses at most %.2f of its tolerance\n", check->name, check->used);
    require(coverage > 0.95 * count, "the judges lost %g of the runs", 1 - coverage / count);
}

// A pair at a cutoff of 2.5 pulls with 0.039. Only the few atoms with a pair right on the cutoff may be allowed that
// much.
static void one_missed_pair_is_far_outside_the_tolerance(void **state) {
    (void)state;
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        load_md(&job, modes[m], "",
                "atoms = { lattice = \"fcc\"; cells = [5, 5, 5]; density = 0.8442; temperature = 1.44; }; steps = 30;");
        const Run run = start_run(&job, test_machine.threads);
        advance_run(run, 30);
        State stored;
        require_ok(capture_state(run, job.problem, 30, NULL, &job.arena, &stored, &test_error));
        const Reference *reference = job.entry->reference;
        void *judge = reference->create_on(job.problem, NULL, true, test_machine.threads, &test_error);
        double *force = read_run(run, &job, MD_FORCE), *expected = read_run(run, &job, MD_FORCE),
               *tolerance = read_run(run, &job, MD_FORCE);
        require_ok(judge && reference->stepper.set_state(judge, &stored, &test_error) &&
                   reference->expect(judge, MD_FORCE, force, expected, tolerance, &test_error));
        int loose = 0;
        for (int64_t i = 0; i < job.problem->site_count; i++)
            loose += !(tolerance[3 * i] < (modes[m].is_double ? 1e-9 : 0.005));
        require(loose <= 6, "%s %s: %d atoms have a loose tolerance", modes[m].precision, modes[m].reduction, loose);
        reference->stepper.destroy(judge);
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

// A seven-point stencil, with a limiter that switches where its first input passes 0. All inputs are 0 but that one.
static Spread spread_of_stencil(double first, double jitter) {
    static const double weights[7] = {-6, 1, 1, 1, 1, 1, 1};
    Spread spread = {0};
    for (int rerun = 0, reruns = reruns_for(7); rerun < reruns; rerun++) {
        double change = (first + jitter_sign(rerun, reruns, 0) * jitter > 0) - (first > 0);
        for (int k = 0; k < 7; k++) change += weights[k] * jitter_sign(rerun, reruns, k) * jitter;
        spread_add(&spread, change);
    }
    return spread;
}

static void the_spread_is_a_sum_in_quadrature_and_finds_jumps(void **state) {
    (void)state;
    require_near(spread_bound(spread_of_stencil(1, 1e-6)), sqrt(42) * 1e-6, 1e-18);
    require_near(spread_jump(spread_of_stencil(5e-7, 1e-6)), 2, 1e-12);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_runs_pass_with_room_to_spare),
        cmocka_unit_test(one_missed_pair_is_far_outside_the_tolerance),
        cmocka_unit_test(the_spread_is_a_sum_in_quadrature_and_finds_jumps),
    };
    return RUN_TESTS(tests) != 0;
}
