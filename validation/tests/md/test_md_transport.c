// Per-atom values, the heat flux and the profiles against the reference and the engines' totals, and the statistics of
// Green-Kubo's integrals. test_transport.py has the answers from outside.
#include "validation/tests/support/support.h"

#include "app/output/integrals.h"
#include "solvers/md/analysis/transport.h"
#include "validation/tests/md/md_chain_samples.h"

static const Mode exact = {"double", "tree", .is_double = true, .is_deterministic = true};

#define FIELDS                                                                                                         \
    "output = { fields = [\"atom_energy\", \"atom_virial\", \"atom_stress\"]; every = 4; thermo_every = 2; };"
#define ANALYSIS(bins)                                                                                                 \
    "analysis = { per_atom = true; heat_flux = true; pressure_tensor = true;"                                          \
    "profile = { axis = \"y\"; bins = " #bins "; every = 2; }; };"
#define MIXTURE(cells, atoms, pair)                                                                                    \
    "atoms = { lattice = \"fcc\"; cells = " cells "; density = 0.8; temperature = 2; fractions = [0.7, 0.3]; " atoms   \
    " }; masses = [1, 3]; pair = { " pair " coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; },"              \
    "{ types = [2, 2]; epsilon = 0.5; sigma = 0.9; }); };"
#define TILTED(pair) MIXTURE("[3, 4, 4]", "box = [5.6, 7.1, 7.3, 1.1, -1.1, 1.7];", pair)
#define ALLOY                                                                                                          \
    "units = \"metal\"; masses = [60, 30]; pair = { style = \"eam\"; file = \"alloy.eam.alloy\"; elements = [\"A\", "  \
    "\"B\"]; };"                                                                                                       \
    "atoms = { lattice = \"fcc\"; cells = [3, 3, 4]; spacing = 3.6; temperature = 2000; fractions = [0.5, 0.5]; };"
#define SILICON                                                                                                        \
    "units = \"metal\"; masses = [28]; pair = { style = \"sw\"; file = \"Si.sw\"; elements = [\"Si\"]; };"             \
    "atoms = { lattice = \"diamond\"; cells = [2, 2, 3]; spacing = 5.43; temperature = 2000; };"

#define CHAIN                                                                                                          \
    "units = \"real\"; atoms = { file = \"chain.data\"; temperature = 300; }; pair = { cutoff = 6; }; charges = [0, "  \
    "0]; dt = 0.5; bond = { special = [0, 0.3, 0.5]; };"

static const char *const systems[] = {
    TILTED("") "thermostat = { temperature = 2; }; barostat = { pressure = [30, 20, 10]; damping = 1; };",
    ALLOY,
    SILICON,
    CHAIN,
    TILTED("force_shift = true;"),
    TILTED("switch = \"force\"; switch_from = 1.7;"),
    TILTED("switch = \"charmm\"; switch_from = 1.7;"),
    MIXTURE("[1, 2, 4]", "", "shift = true;"),
    MIXTURE("[3, 3, 3]", "", "") "deform = { x = 0.3; xy = 0.5; };",
    MIXTURE("[3, 3, 3]", "box = [5.1, 5.1, 5.1];",
            "") "periodic = [\"x\", \"z\"]; frozen = [\"heavy\"];"
                "groups = ({ name = \"heavy\"; types = [2]; }); walls = ({ face = \"y_low\"; style = \"reflect\"; }, { "
                "face = \"y_high\"; style = \"reflect\"; });",
    "pair = { style = \"morse\"; cutoff = 2.5; coefficients = ({ types = [1, 1]; depth = 1; alpha = 5; r0 = 1.1; }); };"
    "atoms = { lattice = \"fcc\"; cells = [3, 3, 4]; density = 0.8; temperature = 2; };",
};

// Two elements whose densities and embedding energies differ, Stillinger and Weber's silicon, and a chain molecule.
static int write_potentials(void **state) {
    enum { KNOTS = 200 };
    if (enter_scratch_folder(state) != 0) return -1;
    write_lammps_chain(0.5, OPLS_COEFFS, 0);
    write_text("Si.sw", "Si Si Si 2.1683 2.0951 1.8 21 1.2 -0.333333333333 7.049556277 0.6022245584 4 0 0\n");
    FILE *out = fopen("alloy.eam.alloy", "w");
    if (!out) return -1;
    fprintf(out, "\n\n\n2 A B\n%d 0.1 %d 0.025 4.975\n", KNOTS, KNOTS);
    for (int table = 0; table < 7; table++) {
        if (table == 0 || table == 2) fprintf(out, "29 60 3.6 fcc\n");
        for (int k = 0; k < KNOTS; k++) {
            const double r = 0.025 * k, fade = pow(1 - r / 4.975, 3);
            fprintf(out, "%.17g\n",
                    table >= 4  ? r * (table - 2) * fade * exp(-4 * (r - 2.4))
                    : table % 2 ? (2 + table) * fade
                                : (1 + table / 4.0) * (1 - sqrt(1 + 0.4 * k)));
        }
    }
    return fclose(out);
}

static void require_judged(const Job *job, const char *what) {
    static const char *const names[] = {"atom_energy", "atom_stress", "heat_flux_x", "profile/sums"};
    const Verdict verdict = require_valid(job, what);
    for (int name = 0; name < COUNT_OF(names); name++) {
        bool is_judged = false;
        for (int k = 0; k < verdict.count; k++) is_judged |= strcmp(verdict.checks[k].name, names[name]) == 0;
        require(is_judged, "%s: %s was not judged", what, names[name]);
    }
}

static void the_reference_agrees_with_every_potential_and_box(void **state) {
    (void)state;
    for (int k = 0; k < COUNT_OF(systems); k++) {
        Job job;
        load_md(&job, exact, FIELDS, "%s steps = 6;" ANALYSIS(7), systems[k]);
        require_judged(&job, systems[k]);
        job_free(&job);
    }
}

static void the_reference_agrees_in_every_mode(void **state) {
    (void)state;
    Mode modes[9];
    for (int k = 4 * test_modes(modes) - 1; k >= 0; k--) {
        Job job;
        load_md(&job, modes[k / 4], FIELDS, "%s steps = 6;" ANALYSIS(5), systems[k % 4]);
        require_judged(&job, modes[k / 4].precision);
        job_free(&job);
    }
}

// It has several chunks, and the last is short.
static void the_reference_agrees_in_patches(void **state) {
    (void)state;
    Job job;
    load_md(&job, exact, FIELDS "validate = { mode = \"patches\"; };",
            MIXTURE("[9, 9, 9]", "", "") "steps = 2;" ANALYSIS(9));
    require_judged(&job, "patches");
    job_free(&job);
}

// The engines find the totals in their own ways.
static void the_shares_add_up_to_the_totals(void **state) {
    (void)state;
    for (int k = 0; k < COUNT_OF(systems); k++) {
        Job job;
        load_md(&job, exact, "", "%s steps = 9;" ANALYSIS(1), systems[k]);
        const MdProblem *md = (const MdProblem *)job.problem;
        const Run run = start_run(&job, 2);
        advance_run(run, 9);
        double totals[MAX_OBSERVABLES], energy = 0, stress[TRIANGLE_SIZE] = {0};
        observe_run(run, totals);
        const double *energies = read_run(run, &job, MD_ATOM_ENERGY), *stresses = read_run(run, &job, MD_ATOM_STRESS),
                     *edges = read_run(run, &job, MD_BOX_EDGES),
                     *pressure = totals + md->place_of_observable[MD_PRESSURE_XX];
        for (int64_t i = 0; i < md->atoms.count; i++) energy += energies[i];
        for (int64_t n = 0; n < TRIANGLE_SIZE * md->atoms.count; n++) stress[n % TRIANGLE_SIZE] += stresses[n];
        require_near(energy, totals[MD_POTENTIAL_ENERGY], 1e-9 * fabs(energy));
        for (int n = 0; n < TRIANGLE_SIZE; n++)
            require_near(-stress[n] / (edges[0] * edges[4] * edges[8]), pressure[n], 1e-8 * fabs(pressure[0]));
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

static void require_same_measurements(Run a, Run b, Job *job) {
    double first[MAX_OBSERVABLES], second[MAX_OBSERVABLES];
    observe_run(a, first);
    observe_run(b, second);
    assert_memory_equal(first, second, (size_t)job->problem->observable_count * sizeof *first);
    for (int k = MD_ATOM_ENERGY; k < MD_ANALYSIS_ARRAY_END; k++)
        assert_memory_equal(read_run(a, job, k), read_run(b, job, k),
                            (size_t)array_elements(&job->problem->arrays[k]) * sizeof(double));
}

// A run that is measured on the way, restarted and given other threads ends with the same bits. The second deck has too
// many bins for shared memory, and its conductivity sums the flux by type.
static void every_kernel_runs(void **state) {
    (void)state;
    static const char *const decks[] = {
        MIXTURE("[7, 7, 11]", "", "") ANALYSIS(3),
        ALLOY "analysis = { per_atom = true; profile = { axis = \"z\"; bins = 999; every = 2; };"
              "green_kubo = { conductivity = true; lag = 1e-6; }; };",
        SILICON ANALYSIS(3), CHAIN ANALYSIS(3)};
    for (int k = 0; k < COUNT_OF(decks); k++) {
        Job job;
        load_md(&job, exact, "", "%s steps = 4;", decks[k]);
        const Run whole = start_run(&job, 2);
        Run broken = start_run(&job, 1);
        advance_run(whole, 4);
        advance_run(broken, 2);
        read_run(broken, &job, MD_ATOM_STRESS);
        broken = restarted(broken, &job, 2);
        advance_run(broken, 4);
        require_same_measurements(whole, broken, &job);
        whole.stepper->destroy(whole.instance);
        broken.stepper->destroy(broken.instance);
        job_free(&job);
    }
}

enum { ROWS = 4000, TRIALS = 60 };

// Each value keeps `memory` of the one before, and has unit variance.
static RunningIntegral *integrate_noise(double memory, int64_t lag_rows, uint64_t *seed, Arena *arena) {
    static double values[ROWS];
    double value = 0;
    for (int k = -200; k < ROWS; k++) {
        value = memory * value + sqrt(12 * (1 - memory * memory)) * (next_uniform(seed) - 0.5);
        if (k >= 0) values[k] = value;
    }
    const Fluctuations series = {.values = values,
                                 .series_count = 1,
                                 .block_count = 10,
                                 .rows = ROWS,
                                 .lag_rows = lag_rows,
                                 .interval = 0.5,
                                 .factor = 2};
    RunningIntegral *found = integrate_correlation(&series, arena);
    require(found, "out of memory");
    return found;
}

static void an_integrals_error_matches_its_scatter(void **state) {
    (void)state;
    Arena arena = {0};
    uint64_t seed = 1;
    const double right = 1 / (1 - 0.8) - 0.5; // by the trapezoid rule
    double mean = 0, scatter = 0, claimed = 0, warned = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const RunningIntegral *found = integrate_noise(0.8, 40, &seed, &arena);
        mean += found->integral[40] / TRIALS;
        scatter += pow(found->integral[40] - right, 2);
        claimed += pow(found->error[40], 2);
        warned += found->warning != NULL;
    }
    require_near(mean, right, 3 * sqrt(scatter) / TRIALS);
    require_near(sqrt(claimed / scatter), 1, 0.25);
    assert_true(warned < 0.15 * TRIALS);
    require_text(integrate_noise(0.95, 6, &seed, &arena)->warning, "has not levelled off");
    require_text(integrate_noise(0.1, 40, &seed, &arena)->warning, "too far apart");
    arena_free(&arena);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_agrees_with_every_potential_and_box),
        cmocka_unit_test(the_reference_agrees_in_every_mode),
        cmocka_unit_test(the_reference_agrees_in_patches),
        cmocka_unit_test(the_shares_add_up_to_the_totals),
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(an_integrals_error_matches_its_scatter),
    };
    return open_test_machine(argc, argv) ? cmocka_run_group_tests(tests, write_potentials, leave_scratch_folder)
                                         : STATUS_SKIPPED;
}
