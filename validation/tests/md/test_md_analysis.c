// The RDF and the MSD against known answers and a sum over all pairs, and the statistics of block averages.
#include "validation/tests/support/support.h"

#include "solvers/io/text/text.h"
#include "solvers/md/analysis/analysis.h"
#include "validation/compare/sites.h"

static const Mode exact = {"double", "tree", .is_double = true, .is_deterministic = true};

#define MIXTURE_OF(cells, more)                                                                                        \
    "atoms = { lattice = \"fcc\"; cells = " cells "; density = 0.8; temperature = 2; fractions = [0.7, 0.3]; " more    \
    " }; masses = [1, 3]; pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; },"                       \
    "{ types = [2, 2]; epsilon = 0.5; sigma = 0.9; }); };"
#define MIXTURE MIXTURE_OF("[4, 4, 4]", "")
#define TILTED_MIXTURE MIXTURE_OF("[4, 4, 4]", "box = [7.2, 7.1, 7.3, 1.7, -1.7, 1.7];")

static const MdAnalysis *analysis_of(const Job *job) { return ((const MdProblem *)job->problem)->analysis; }

static void finish(Run run, Job *job) {
    run.stepper->destroy(run.instance);
    job_free(job);
}

static void a_lattice_has_its_shells(void **state) {
    (void)state;
    Job job;
    load_md(&job, exact, "",
            "atoms = { lattice = \"fcc\"; cells = [6, 7, 8]; spacing = 1.6; }; steps = 0;"
            "analysis = { rdf = { range = 2.5; bins = 20; }; };");
    const Run run = start_run(&job, 2);
    const double *within = read_run(run, &job, MD_RDF_COORDINATION), *g = read_run(run, &job, MD_RDF_TOTAL),
                 *radius = read_run(run, &job, MD_RDF_RADIUS);
    // The shells are at 1.13, 1.6, 1.96 and 2.26.
    static const double neighbours[20] = {[9] = 12, 12, 12, 18, 18, 18, 42, 42, 42, 54, 54};
    for (int bin = 0; bin < 20; bin++) require_near(within[bin], neighbours[bin], 0);
    const double others = (4 * 6 * 7 * 8 - 1) / (6 * 7 * 8 * pow(1.6, 3));
    require_near(g[9], 12 / (others * 4 * M_PI / 3 * (pow(1.25, 3) - pow(1.125, 3))), 1e-12);
    require_near(radius[9], 1.1875, 1e-15);
    finish(run, &job);
}

// Over the 27 nearest images of every atom.
static void require_counts_of_all_pairs(Run run, Job *job) {
    const AnalysisPlan *plan = &analysis_of(job)->plan;
    const double *x = read_run(run, job, MD_POSITION), *edges = read_run(run, job, MD_BOX_EDGES);
    const int64_t *found = read_run(run, job, MD_RDF_NEWEST_COUNTS);
    int64_t *wanted = ARENA_NEW(&job->arena, int64_t, rdf_count_size(analysis_of(job))), total = 0;
    require(wanted, "out of memory");
    for (int64_t pair = 0; pair < plan->atom_count * plan->atom_count; pair++) {
        const int64_t i = pair / plan->atom_count, j = pair % plan->atom_count;
        const int row = plan->pair_groups > 1 ? plan->type[i] * plan->pair_groups + plan->type[j] : 0;
        if (i == j) continue;
        for (int image = 0; image < 27; image++) {
            const int boxes[3] = {image % 3 - 1, image / 3 % 3 - 1, image / 9 - 1};
            double squared = 0;
            for (int k = 0; k < 3; k++) {
                const double shift = boxes[0] * edges[k] + boxes[1] * edges[3 + k] + boxes[2] * edges[6 + k];
                squared += pow(x[3 * j + k] - x[3 * i + k] + shift, 2);
            }
            if (sqrt(squared) >= plan->range) continue;
            wanted[row * plan->bins + (int)(sqrt(squared) / plan->range * plan->bins)]++;
            total++;
        }
    }
    assert_true(total > plan->atom_count);
    assert_memory_equal(found, wanted, (size_t)rdf_count_size(analysis_of(job)) * sizeof *found);
}

static void counts_are_those_of_all_pairs(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {MIXTURE, ""}, // half the box
        {TILTED_MIXTURE, ""},
        {TILTED_MIXTURE, "range = 1.3; by_type = false;"},
        {MIXTURE, "bins = 4096;"}, // too many for a GPU's shared memory
        {MIXTURE_OF("[4, 4, 4]", "box = [7, 3000, 50000];"), "range = 3;"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        load_md(&job, exact, "", "%s steps = 20; analysis = { rdf = { every = 20; %s }; };", cases[k][0], cases[k][1]);
        const Run run = start_run(&job, 2);
        advance_run(run, 20);
        require_counts_of_all_pairs(run, &job);
        finish(run, &job);
    }
}

// Each molecule is a row of the lattice along x. Those of the last layer have the id 0, and so are none.
static void molecules_can_be_left_out(void **state) {
    (void)state;
    char rows[8192] = "";
    for (int k = 0; k < 216; k++)
        text_append(rows, sizeof rows, "%d %d 1 %d %d %d\n", k + 1, k < 180 ? 1 + k / 6 : 0, k % 6, k / 6 % 6, k / 36);
    write_text("rows.data",
               "rows\n\n216 atoms\n1 atom types\n0 6 xlo xhi\n0 6 ylo yhi\n0 6 zlo zhi\n\nAtoms # bond\n\n%s", rows);
    Job job;
    load_md(&job, exact, "",
            "atoms = { file = \"rows.data\"; }; steps = 0; analysis = { rdf = { range = 1.2; bins = 2; "
            "within_molecules = false; }; };");
    const Run run = start_run(&job, 2);
    assert_int_equal(((const int64_t *)read_run(run, &job, MD_RDF_COUNTS))[1], 4 * 180 + 6 * 36);
    finish(run, &job);
}

static void an_ideal_gas_has_no_structure(void **state) {
    (void)state;
    Job job;
    load_md(&job, exact, "",
            "atoms = { lattice = \"sc\"; cells = [8, 8, 8]; density = 1; temperature = 1; fractions = [0.8, 0.2]; };"
            "pair = { cutoff = 1; coefficients = ({ types = [1, 1]; epsilon = 0; sigma = 0.1; }, { types = [2, 2];"
            "epsilon = 0; sigma = 0.1; }); }; dt = 0.05; steps = 420;"
            "analysis = { rdf = { range = 4; bins = 2; skip = 40; every = 20; }; };");
    const Run run = start_run(&job, 2);
    advance_run(run, 420);
    const double *total = read_run(run, &job, MD_RDF_TOTAL), *partial = read_run(run, &job, MD_RDF_PARTIAL);
    assert_true(((const RdfSums *)read_run(run, &job, MD_RDF_SUMS))->samples == 20);
    for (int k = 0; k < 2; k++) require_near(total[k], 1, 0.01);
    for (int k = 0; k < 8; k++) require_near(partial[k], 1, 0.05);
    finish(run, &job);
}

// Their centre of mass moves at 10 along x, and they cross the box several times.
static void free_atoms_move_ballistically(void **state) {
    (void)state;
    write_text("free.xyz", "3\nLattice=\"9 0 0 2 9 0 1 -3 9\" Properties=type:I:1:pos:R:3:velo:R:3\n"
                           "1 1 1 1 13 0 -6\n2 4 4 4 9 2 3\n2 7 2 7 8 -2 0\n");
    Job job;
    load_md(&job, exact, "",
            "atoms = { file = \"free.xyz\"; }; masses = [1, 1]; pair = { coefficients = ({ types = [1, 1]; epsilon = 0;"
            "sigma = 0.1; }, { types = [2, 2]; epsilon = 0; sigma = 0.1; }); }; dt = 0.01; steps = 350;"
            "analysis = { msd = { skip = 50; }; };");
    const Run run = start_run(&job, 1);
    double values[MAX_OBSERVABLES];
    const double *msd = values + analysis_of(&job)->msd_place;
    advance_run(run, 49);
    observe_run(run, values);
    assert_true(msd[0] == 0);
    advance_run(run, 350);
    observe_run(run, values);
    // About the centre, the velocities are (3, 0, -5), (-1, 2, 4) and (-2, -2, 1).
    require_near(msd[0], 9 * (34 + 21 + 9) / 3.0, 1e-9);
    require_near(msd[1], 9 * 34, 1e-9);
    require_near(msd[2], 9 * (21 + 9) / 2.0, 1e-9);
    finish(run, &job);
}

static void require_judged(const Job *job, const char *what) {
    const Verdict verdict = run_and_validate(job);
    const Check *worst = verdict_worst(&verdict);
    require(verdict_passed(&verdict), "%s: %s: %s", what, worst->name, worst->worst);
    bool has_msd = false;
    for (int k = 0; k < verdict.count; k++) has_msd |= strcmp(verdict.checks[k].name, "msd") == 0;
    require(has_msd, "%s: the MSD was not judged", what);
}

static void the_reference_agrees_in_every_mode(void **state) {
    (void)state;
    Mode modes[9];
    for (int k = test_modes(modes) - 1; k >= 0; k--) {
        Job job;
        load_md(&job, modes[k], "",
                TILTED_MIXTURE "steps = 30; thermostat = { style = \"langevin\"; temperature = 2; };"
                               "analysis = { rdf = { every = 5; }; msd = { skip = 3; }; };");
        require_judged(&job, modes[k].precision);
        job_free(&job);
    }
}

// Its chunks of displacements are several, and the last is short.
static void the_reference_agrees_in_patches(void **state) {
    (void)state;
    Job job;
    load_md(&job, exact, "validate = { mode = \"patches\"; };",
            MIXTURE_OF("[11, 11, 11]",
                       "") "steps = 6; analysis = { rdf = { every = 2; range = 2; }; msd = { skip = 2; }; };");
    require_judged(&job, "patches");
    job_free(&job);
}

static void the_reference_agrees_through_stages(void **state) {
    (void)state;
    Mode modes[9];
    for (int k = test_modes(modes) - 1; k >= 0; k--) {
        Job job;
        load_md(&job, modes[k], "",
                TILTED_MIXTURE "stages = ({ name = \"relax\"; steps = 10; minimise = {}; }, { steps = 30; thermostat = "
                               "{ temperature = 2; }; barostat = { pressure = [30, 20, 10]; damping = 1; }; });"
                               "analysis = { rdf = { every = 4; from_stage = \"relax\"; }; msd = {}; };");
        require_judged(&job, modes[k].precision);
        job_free(&job);
    }
}

static void require_same_analysis(Run a, Run b, Job *job) {
    double first[MAX_OBSERVABLES], second[MAX_OBSERVABLES];
    observe_run(a, first);
    observe_run(b, second);
    assert_memory_equal(first, second, (size_t)job->problem->observable_count * sizeof *first);
    for (int k = MD_ARRAY_COUNT; k <= MD_MSD_ORIGIN; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        assert_memory_equal(read_run(a, job, k), read_run(b, job, k),
                            (size_t)array_elements(array) * element_size(array->type));
    }
}

static void every_kernel_runs(void **state) {
    (void)state;
    for (int bins = 50; bins <= 4000; bins *= 80) {
        Job job;
        load_md(&job, exact, "",
                MIXTURE "steps = 8; analysis = { rdf = { every = 2; bins = %d; }; msd = { skip = 1; }; };", bins);
        const Run whole = start_run(&job, 2), first_leg = start_run(&job, 1), second_leg = start_run(&job, 2);
        advance_run(whole, 8);
        advance_run(first_leg, 4);
        State saved;
        require_ok(capture_state(first_leg, job.problem, 4, NULL, &job.arena, &saved, &test_error));
        for (int k = 0; test_machine.backend != BACKEND_REFERENCE && k < job.problem->array_count; k++) {
            if (job.problem->arrays[k].roles & ROLE_RESTART) saved.arrays[k] = read_run(first_leg, &job, k);
        }
        require_ok(second_leg.stepper->set_state(second_leg.instance, &saved, &test_error));
        advance_run(second_leg, 4);
        advance_run(second_leg, 8);
        require_same_analysis(whole, second_leg, &job);
        first_leg.stepper->destroy(first_leg.instance);
        second_leg.stepper->destroy(second_leg.instance);
        finish(whole, &job);
    }
}

static void faulty_requests_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"rdf = { range = 3.5; };", "md.analysis.rdf.range: is over half the box's least width"},
        {"rdf = { within_molecules = false; };", "needs molecule ids"},
        {"msd = { skip = 11; };", "md.analysis.msd.skip: is more than the stage's 10 steps"},
        {"msd = { from_stage = \"later\"; };", "there is no stage \"later\""},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const char *faults =
            try_job(&job, "solver = \"md\"; md = { " MIXTURE "steps = 10; analysis = { %s }; };", cases[k][0]);
        require_text(faults, cases[k][1]);
        job_free(&job);
    }
}

enum { SERIES_LENGTH = 20000, TRIALS = 100 };

// With unit variance. Each value keeps `memory` of the one before.
static void fill_correlated(double *values, double memory, uint64_t *seed) {
    double value = 0;
    for (int k = -1000; k < SERIES_LENGTH; k++) {
        value = memory * value + sqrt(12 * (1 - memory * memory)) * (next_uniform(seed) - 0.5);
        if (k >= 0) values[k] = value;
    }
}

static void errors_match_the_scatter_of_means(void **state) {
    (void)state;
    static double values[SERIES_LENGTH];
    uint64_t seed = 1;
    double scatter = 0, claimed = 0, time = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        fill_correlated(values, 0.9, &seed);
        const Average average = average_in_blocks(values, 10, SERIES_LENGTH / 10, 0.5);
        assert_null(average.warning);
        scatter += average.mean * average.mean;
        claimed += average.error * average.error;
        time += average.correlation_time / TRIALS;
    }
    require_near(sqrt(claimed / scatter), 1, 0.2);
    require_near(time, 0.5 * 0.9 / (1 - 0.9), 0.5);
    assert_non_null(average_in_blocks(values, 1000, 20, 0.5).warning);

    for (int k = 0; k < 100; k++) values[k] = 0.1;
    const Average constant = average_in_blocks(values, 10, 10, 1);
    assert_true(constant.mean == 0.1 && constant.error == 0 && !constant.warning);
}

static void only_steady_growth_has_a_trusted_slope(void **state) {
    (void)state;
    for (int power = 0; power <= 2; power++) {
        double times[21], values[21];
        for (int k = 0; k <= 20; k++) times[k] = 12 + k, values[k] = 3 * pow(times[k] - 7, power);
        const Average slope = slope_in_blocks(times, values, 10, 2, 7);
        require_near(slope.mean, power == 2 ? 90 : 3 * power, 1e-12);
        assert_true((slope.warning == NULL) == (power == 1));
    }
}

// The error may be a little wide for independent steps, but must not be narrow for those that remember.
static void errors_match_the_scatter_of_slopes(void **state) {
    (void)state;
    enum { BLOCKS = 10, WALKS = SERIES_LENGTH / BLOCKS };
    static double steps[SERIES_LENGTH];
    uint64_t seed = 1;
    for (int remembers = 0; remembers < 2; remembers++) {
        fill_correlated(steps, 0.15 * remembers, &seed);
        double scatter = 0, claimed = 0;
        for (int walk = 0; walk < WALKS; walk++) {
            double times[BLOCKS + 1] = {1}, values[BLOCKS + 1] = {20};
            for (int k = 0; k < BLOCKS; k++)
                times[k + 1] = k + 2, values[k + 1] = values[k] + 20 + steps[walk * BLOCKS + k];
            const Average slope = slope_in_blocks(times, values, BLOCKS, 1, 0);
            scatter += pow(slope.mean - 20, 2), claimed += pow(slope.error, 2);
        }
        require_near(sqrt(claimed / scatter), remembers ? 1.02 : 1.1, 0.07);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lattice_has_its_shells),
        cmocka_unit_test(counts_are_those_of_all_pairs),
        cmocka_unit_test(molecules_can_be_left_out),
        cmocka_unit_test(an_ideal_gas_has_no_structure),
        cmocka_unit_test(free_atoms_move_ballistically),
        cmocka_unit_test(the_reference_agrees_in_every_mode),
        cmocka_unit_test(the_reference_agrees_in_patches),
        cmocka_unit_test(the_reference_agrees_through_stages),
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(faulty_requests_are_refused),
        cmocka_unit_test(errors_match_the_scatter_of_means),
        cmocka_unit_test(errors_match_the_scatter_of_slopes),
        cmocka_unit_test(only_steady_growth_has_a_trusted_slope),
    };
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) : STATUS_SKIPPED;
}
