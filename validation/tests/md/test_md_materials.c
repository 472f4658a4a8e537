// Awkward metals, semiconductors, polymers, salts and waters on one back end, under every protocol and in every mode:
// forces and stress against the energy, whole runs against validation, and bit-for-bit repeatability.
#include "validation/tests/md/md_many_body_samples.h"
#include "validation/tests/md/md_samples.h"

#include "validation/compare/sites.h"
#include "validation/reference/md/analysis.h"
#include "validation/reference/md/system.h"
#include <stdlib.h>

#define MORSE                                                                                                          \
    "pair = { style = \"morse\"; cutoff = 2.2; coefficients = ({ types = [1, 1]; depth = 1; alpha = 5; r0 = 1.1; }"
#define MORSE_MIXTURE                                                                                                  \
    MORSE ", { types = [1, 2]; depth = 0.5; alpha = 3; r0 = 1; cutoff = 1.9; }, { types = [2, 2]; depth = 2; alpha = " \
          "4; r0 = 1.2; }); shift = true; };"
#define TABLES                                                                                                         \
    "pair = { style = \"table\"; file = \"pair.table\"; coefficients = ({ types = [1, 1]; keyword = \"FINE\"; }, { "   \
    "types = [1, 2]; keyword = \"COARSE\"; cutoff = 2; }, { types = [2, 2]; keyword = \"none\"; }); };"
#define OF_ELEMENTS(style, file, dt, elements)                                                                         \
    "units = \"metal\"; dt = " dt "; pair = { style = \"" style "\"; file = \"" file "\"; elements = [" elements "]; " \
    "};"
#define METAL(elements) OF_ELEMENTS("eam", "alloy.eam", "0.002", elements)
#define SILICON "\"Si\""
#define SILICON_GERMANIUM "\"Si\", \"Ge\""
#define TWO_TYPES                                                                                                      \
    "masses = [1, 2.5]; pair = { cutoff = 2; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = "  \
    "[2, 2]; epsilon = 0.6; sigma = 0.95; }); };"
#define FENE                                                                                                           \
    "bond = { style = \"fene\"; special = [0.0, 1.0, 1.0]; coefficients = ({ type = 1; k = 30; r0 = 1.5; epsilon = "   \
    "1; sigma = 1; }, { type = 2; k = 20; r0 = 1.7; epsilon = 0.8; sigma = 0.9; }); };"
#define SPRINGS(special)                                                                                               \
    "bond = { " special                                                                                                \
    " coefficients = ({ type = 1; k = 90; r0 = 1.05; }, { type = 2; k = 40; r0 = 1.2; }); }; angle = { coefficients "  \
    "= ({ type = 1; k = 1; theta0 = 150; }, { type = 2; k = 2; theta0 = 180; }); };"
#define WATER SPCE_ATOMS "pair = { cutoff = 5.5; coefficients = (" SPCE_OXYGEN "); };"
#define BRINE                                                                                                          \
    "units = \"real\"; masses = [15.9994, 1.008, 22.99, 35.45]; charges = [-0.8476, 0.4238, 1.0, -1.0];" SPCE_SHAPE    \
    "pair = { cutoff = 5.5; coefficients = (" SPCE_OXYGEN                                                              \
    ", { types = [3, 3]; epsilon = 0.1; sigma = 2.6; }, { types = [4, 4]; epsilon = 0.1; sigma = 3.9; }); };"

// Every case has 43 steps. The repeatability test restarts at steps 6 and 28.
#define NVE "steps = 43;"
#define LANGEVIN "thermostat = { style = \"langevin\"; "

typedef struct {
    const char *name;
    Sample sample;
    double temperature;
    const char *forces, *protocol;
} Material;

static const Material materials[] = {
    {"Morse, tilted", {LONE_ATOMS, 2, {5, 6, 6}, 1.15, .tilt = 0.3}, 1, MORSE_MIXTURE "lanes = 4;", NVE},
    {"a Morse implosion that overflows its lists",
     {LONE_ATOMS, 1, {6, 6, 6}, 2.3, .emptiness = 9, .implosion = 2.4},
     0,
     MORSE "); };",
     NVE},
    {"tables under a ramp",
     {LONE_ATOMS, 2, {5, 5, 7}, 1.1},
     1,
     TABLES "lanes = 1;",
     "thermostat = { temperature = 1; end_temperature = 2; ramp_steps = 30; damping = 0.1; };" NVE},
    {"a metal", {LONE_ATOMS, 1, {5, 5, 6}, 2.3}, 900, METAL("\"A\"") "lanes = 1;", NVE},
    {"a tilted alloy under pressure",
     {LONE_ATOMS, 3, {6, 5, 5}, 2.3, .tilt = 0.2},
     900,
     METAL("\"B\", \"A\", \"B\"") "lanes = 8;",
     "thermostat = { temperature = 600; }; barostat = { pressure = [1e5]; damping = 0.3; };" NVE},
    {"a metal implosion",
     {LONE_ATOMS, 2, {5, 5, 6}, 4.4, .emptiness = 9, .implosion = 5},
     0,
     METAL("\"A\", \"B\""),
     NVE},
    {"an alloy that is minimised",
     {LONE_ATOMS, 2, {5, 5, 5}, 2.3},
     300,
     METAL("\"A\", \"B\"") "lanes = 32;",
     "minimise = { };" NVE},
    {"FENE chains", {CHAINS, 1, {6, 6, 6}, 1.05}, 1, FENE "pair = { cutoff = 1.122462048309373; shift = true; };", NVE},
    {"bent chains of tables",
     {BENT_CHAINS, 2, {6, 5, 6}, 1.1, .tilt = 0.15},
     1,
     TABLES SPRINGS("special = [0.0, 0.25, 0.5];") "lanes = 2;",
     LANGEVIN "temperature = 2; end_temperature = 0.5; };" NVE},
    {"charged bent chains",
     {BENT_CHAINS, 2, {5, 5, 6}, 1.1},
     1,
     TWO_TYPES SPRINGS(
         "special = [0.0, 0.5, 1.0]; special_coulomb = [0.2, 0.0, 0.8333];") "charges = [1.0, -1.0]; coulomb = { "
                                                                             "cutoff = 2.6; order = 5; accuracy = "
                                                                             "1e-4; };",
     NVE},
    {"a tilted salt with a net charge",
     {LONE_ATOMS, 2, {5, 5, 6}, 1.15, .tilt = 0.2},
     1,
     MORSE_MIXTURE "charges = [2.0, -1.5]; coulomb = { order = 6; accuracy = 1e-4; }; lanes = 16;",
     "thermostat = { temperature = 1; }; barostat = { pressure = [2.0, 0.0, 4.0]; axes = [\"x\", \"z\"]; damping = 1; "
     "};" NVE},
    {"a droplet of salt",
     {LONE_ATOMS, 2, {4, 4, 4}, 1.1, .emptiness = 2},
     0.5,
     TWO_TYPES "charges = [1.0, -1.0]; coulomb = { cutoff = 5; order = 8; accuracy = 1e-6; };",
     NVE},
    {"brine", {WATERS, 4, {4, 4, 4}, 3.3}, 300, BRINE "coulomb = { order = 4; accuracy = 1e-4; };", NVE},
    {"tilted water under pressure",
     {WATERS, 2, {4, 4, 4}, 3.3, .tilt = 0.15},
     300,
     WATER SPCE_CHARGES SPCE_SHAPE "coulomb = { };",
     LANGEVIN "temperature = 300; }; barostat = { pressure = [1.0]; damping = 300; };" NVE},
    {"flexible water",
     {WATERS, 2, {4, 4, 4}, 3.3},
     300,
     WATER SPCE_CHARGES "coulomb = { accuracy = 1e-4; }; dt = 0.25; bond = { coefficients = ({ type = 1; k = 450; r0 = "
                        "1; }); }; angle = { coefficients = ({ type = 1; k = 55; theta0 = 109.47; }); };",
     NVE},
    {"water without charges",
     {WATERS, 2, {4, 4, 5}, 3.3},
     300,
     WATER SPCE_SHAPE "dt = 2;",
     "thermostat = { temperature = 350; damping = 50; }; barostat = { pressure = [1.0]; coupling = \"per_axis\"; "
     "damping = 500; };" NVE},
    {"a box that changes by several percent",
     {LONE_ATOMS, 1, {7, 6, 6}, 1.15, .tilt = 0.2},
     1,
     "pair = { tail = true; };",
     LANGEVIN
     "temperature = 1; end_temperature = 1.5; }; barostat = { pressure = [8.0, -4.0, 1.0]; damping = 0.8; };" NVE},
    {"a minimum that is reached",
     {LONE_ATOMS, 1, {3, 3, 3}, 1.1, .emptiness = 2},
     0,
     "",
     "minimise = { force_tolerance = 2.5; longest_move = 0.002; };" NVE},
    {"brine in stages",
     {WATERS, 4, {4, 4, 4}, 3.3},
     300,
     BRINE "coulomb = { };",
     "stages = ({ steps = 6; minimise = { }; }, { steps = 11; dt = 0.5; thermostat = { temperature = 200; "
     "end_temperature = 300; }; },"
     "{ steps = 11; " LANGEVIN "temperature = 300; }; barostat = { pressure = [1.0]; damping = 300; }; }, { steps = 8; "
     "temperature = 100; }, { steps = 7; minimise = { }; });"},
    {"a Finnis-Sinclair alloy",
     {LONE_ATOMS, 3, {5, 5, 5}, 2.3, .tilt = 0.1},
     900,
     OF_ELEMENTS("eam", "alloy.eam.fs", "0.002", "\"B\", \"A\", \"B\""),
     NVE},
    {"a Buckingham salt",
     {LONE_ATOMS, 2, {4, 4, 4}, 1.2},
     1,
     "pair = { style = \"buckingham\"; cutoff = 2.3; coefficients = ({ types = [1, 1]; a = 0; rho = 0; c = 0; }, "
     "{ types = [1, 2]; a = 5e5; rho = 0.08; c = 3; d = 0.1; }, { types = [2, 2]; a = 800; rho = 0.15; c = 0; cutoff = "
     "2; }); };"
     "charges = [1.0, -1.0]; coulomb = { accuracy = 1e-4; }; dt = 0.002;",
     NVE},
    {"Tersoff silicon",
     {LONE_ATOMS, 1, {8, 3, 3}, 2.6},
     2000,
     OF_ELEMENTS("tersoff", "pair.tersoff", "0.0005", SILICON),
     NVE},
    {"a tilted Tersoff alloy under pressure",
     {LONE_ATOMS, 3, {5, 4, 5}, 2.6, .tilt = 0.2},
     900,
     OF_ELEMENTS("tersoff", "pair.tersoff", "0.0005", "\"Ge\", " SILICON_GERMANIUM),
     "thermostat = { temperature = 600; }; barostat = { pressure = [1e4]; damping = 0.3; };" NVE},
    {"a Tersoff implosion",
     {LONE_ATOMS, 2, {4, 4, 4}, 3.1, .emptiness = 9, .implosion = 10},
     0,
     OF_ELEMENTS("tersoff", "pair.tersoff", "0.0005", SILICON_GERMANIUM),
     NVE},
    {"Stillinger-Weber silicon that is minimised",
     {LONE_ATOMS, 1, {8, 3, 3}, 2.6},
     0,
     OF_ELEMENTS("sw", "pair.sw", "0.001", SILICON),
     "minimise = { };" NVE},
    {"a tilted Stillinger-Weber alloy",
     {LONE_ATOMS, 2, {5, 4, 4}, 2.7, .tilt = 0.15},
     1500,
     OF_ELEMENTS("sw", "pair.sw", "0.0005", SILICON_GERMANIUM),
     LANGEVIN "temperature = 1500; };" NVE},
    {"a tilted NEP alloy with ZBL under pressure",
     {LONE_ATOMS, 2, {6, 3, 3}, 2.8, .tilt = 0.1},
     900,
     OF_ELEMENTS("nep", "full.nep", "0.0005", SILICON_GERMANIUM),
     "thermostat = { temperature = 600; }; barostat = { pressure = [1e4]; damping = 1; };" NVE},
    {"a Tersoff box that is narrower than its cutoff",
     {LONE_ATOMS, 2, {1, 2, 9}, 2.6, .tilt = 0.1},
     900,
     OF_ELEMENTS("tersoff", "pair.tersoff", "0.0005", SILICON_GERMANIUM),
     NVE},
    {"a NEP droplet",
     {LONE_ATOMS, 1, {4, 4, 4}, 2.2, .emptiness = 2},
     900,
     OF_ELEMENTS("nep", "plain.nep", "0.0005", SILICON),
     NVE},
};

static int write_potentials(void **state) {
    const int status = enter_scratch_folder(state);
    write_tables("pair.table");
    write_alloy("alloy.eam", false);
    write_alloy("alloy.eam.fs", true);
    write_many_body_potentials();
    return status;
}

static void load_material(Job *job, Mode mode, const char *rest, const Material *material, int copies,
                          const char *protocol) {
    const Path warmth =
        material->temperature > 0 ? format_path("temperature = %g;", material->temperature) : (Path){""};
    write_sample(&material->sample, "start.data");
    load_md(job, mode, rest, "atoms = { file = \"start.data\"; replicate = [%d, 1, 1]; %s }; %s %s", copies,
            warmth.text, material->forces, protocol);
}

static Path case_name(const Material *material, Mode mode) {
    return format_path("%s, %s %s", material->name, mode.precision, mode.reduction);
}

// Each material gets every `stride`-th mode, starting from one of its own.
static void for_each_case(const char *rest, int stride, void (*test)(Job *job, Mode mode, const Material *material)) {
    Mode modes[9];
    const int mode_count = test_modes(modes);
    require(mode_count > 0 && mode_count <= COUNT_OF(modes), "there are %d modes", mode_count);
    for (int k = 0; k < COUNT_OF(materials); k++) {
        for (int m = k % (int)min_int64(stride, mode_count); m < mode_count; m += stride) {
            Job job;
            load_material(&job, modes[m], rest, &materials[k], 1, materials[k].protocol);
            test(&job, modes[m], &materials[k]);
            job_free(&job);
        }
    }
}

static const Check *check_named(const Verdict *verdict, const char *name) {
    const Check *check = verdict->checks;
    while (check < verdict->checks + verdict->count && strcmp(check->name, name) != 0) check++;
    require(check < verdict->checks + verdict->count, "there is no check of %s", name);
    return check;
}

static void check_validity(Job *job, Mode mode, const Material *material) {
    require_valid(job, case_name(material, mode).text);
}

// A judge may lose a minimiser, but it must not lose most of a run.
static void check_whole_run(Job *job, Mode mode, const Material *material) {
    const Verdict verdict = require_valid(job, case_name(material, mode).text);
    const Check *force = check_named(&verdict, "force"), *closest = force;
    for (const Check *check = verdict.checks; check < verdict.checks + verdict.count; check++)
        closest = check->used > closest->used && !strstr(check->name, "drift") ? check : closest;
    printf("%s: force error %.1e of %.1e allowed; %s uses %.2f of its tolerance\n", case_name(material, mode).text,
           force->error, force->tolerance, closest->name, closest->used);
    require(force->coverage >= (strstr(material->protocol, "minimise") ? 0.7 : 1), "only %g is covered",
            force->coverage);
}

static void full_reruns_pass(void **state) {
    (void)state;
    for_each_case("output = { every = 7; thermo_every = 1; }; validate = { mode = \"full\"; };", 1, check_whole_run);
}

static void windows_pass(void **state) {
    (void)state;
    for_each_case("validate = { mode = \"windows\"; windows = 0; };", 9, check_validity);
}

static void patches_pass(void **state) {
    (void)state;
    for_each_case("validate = { mode = \"patches\"; windows = 1; };", 2, check_validity);
}

// In a long row of copies, the patches leave atoms out, and a halo that is too thin shows in double.
static void halos_hold_all_that_a_step_depends_on(void **state) {
    (void)state;
    for (const Material *material = materials; material < materials + COUNT_OF(materials); material++) {
        const bool reaches_far = material->sample.kind != LONE_ATOMS || strstr(material->forces, "elements");
        if (!reaches_far || material->sample.emptiness > 0 || material->sample.tilt > 0 ||
            strstr(material->forces, "coulomb"))
            continue;
        Job job;
        load_material(&job, (Mode){"double", "tree"}, "validate = { mode = \"patches\"; windows = 0; };", material, 40,
                      strstr(material->protocol, "minimise") ? "minimise = { }; steps = 4;" : "steps = 4;");
        const Run run = start_run(&job, test_machine.threads);
        Patch patch;
        require_ok(job.entry->reference->choose_patch(job.problem, run, (PatchRequest){.seed = 1}, &job.arena, &patch,
                                                      &test_error));
        require(patch.count < 9 * job.problem->site_count / 10, "the patch of %s has too many atoms", material->name);
        run.stepper->destroy(run.instance);
        require_valid(&job, material->name);
        job_free(&job);
    }
}

// The boxes above are too narrow for a sample's judge to use a splitting of its own.
static void a_wide_sample_of_charges_passes(void **state) {
    (void)state;
    write_sample(&(Sample){WATERS, 4, {4, 4, 4}, 3.3, .tilt = 0.1}, "start.data");
    Job job;
    load_md(&job, (Mode){"double", "tree"}, "validate = { mode = \"patches\"; windows = 0; };",
            "atoms = { file = \"start.data\"; replicate = [2, 2, 2]; temperature = 300; }; " BRINE "coulomb = { };"
            "thermostat = { temperature = 300; }; barostat = { pressure = [1.0]; }; steps = 3;");
    Patch patch;
    require_ok(md_dynamics_reference.choose_patch(job.problem, (Run){0}, (PatchRequest){.seed = 1}, &job.arena, &patch,
                                                  &test_error));
    System *judge = md_dynamics_reference.create_on(job.problem, &patch, true, test_machine.threads, &test_error);
    require_ok(judge && system_find_forces(judge, &test_error));
    require(judge->kspace.correction_radius > judge->model.cutoff, "the judge kept the splitting of the run");
    md_dynamics_reference.stepper.destroy(judge);
    require_valid(&job, "wide brine");
    job_free(&job);
}

static void check_repeatability(Job *job, Mode mode, const Material *material) {
    if (mode.is_deterministic) require_same_bits(job, case_name(material, mode).text);
}

static void bits_ignore_pauses_reads_restarts_and_threads(void **state) {
    (void)state;
    for_each_case("", test_machine.backend == BACKEND_GPU ? 2 : 1, check_repeatability);
}

// Small enough to run under compute-sanitizer. It follows the reference for a few steps of each stage.
static void check_briefly(Job *job, Mode mode, const Material *material) {
    const MdProblem *md = (const MdProblem *)job->problem;
    const int64_t last = material->sample.implosion > 0 ? 40 : md->stages[md->stage_count - 1].first_step + 3;
    Run run = start_run(job, test_machine.threads);
    advance_run(run, last - 1);
    run = restarted(run, job, last - 1);
    State before;
    require_ok(capture_state(run, job->problem, last - 1, NULL, &job->arena, &before, &test_error));
    const Reference *reference = job->entry->reference;
    const Run judge = {&reference->stepper,
                       reference->create_on(job->problem, NULL, true, test_machine.threads, &test_error)};
    require_ok(judge.instance && judge.stepper->set_state(judge.instance, &before, &test_error));
    advance_run(run, last);
    advance_run(judge, last);
    const double *found = read_run(run, job, MD_FORCE);
    double *expected = read_run(judge, job, MD_FORCE), *tolerance = read_run(judge, job, MD_FORCE);
    require_ok(reference->expect(judge.instance, MD_FORCE, found, expected, tolerance, &test_error));
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) {
        require(fabs(found[k] - expected[k]) <= tolerance[k], "%s: atom %d has force %.17g, not %.17g",
                case_name(material, mode).text, (int)(k / 3), found[k], expected[k]);
    }
    judge.stepper->destroy(judge.instance);
    run.stepper->destroy(run.instance);
}

// racecheck is slow, and judges only shared memory, which here is one block sum. So each material has one mode there.
static void every_kernel_runs(void **state) {
    (void)state;
    const char *sanitizer = getenv("DECKHAND_SANITIZING");
    for_each_case("", sanitizer && strcmp(sanitizer, "racecheck") == 0 ? 9 : 2, check_briefly);
}

// A start at rest, which is moved by `step` times `moves`, in a box whose edges gain `step` times `stretch`.
typedef struct {
    Job job;
    Run run;
    State start;
    double *moves, stretch[9];
} Probe;

// The conserved energy has no jumps at the cutoffs, and lacks only the term of a net charge.
static double energy_after(Probe *probe, double step) {
    const MdProblem *md = (const MdProblem *)probe->job.problem;
    double *x = ARENA_NEW(&probe->job.arena, double, 3 * md->atoms.count), edges[9], values[MAX_OBSERVABLES];
    require(x, "out of memory");
    for (int64_t k = 0; k < 3 * md->atoms.count; k++)
        x[k] = ((double *)probe->start.arrays[MD_POSITION])[k] + step * probe->moves[k];
    for (int k = 0; k < 9; k++) edges[k] = ((double *)probe->start.arrays[MD_BOX_EDGES])[k] + step * probe->stretch[k];
    State moved = probe->start;
    require_ok(state_create(&md->problem, moved.step, &probe->job.arena, &moved, &test_error));
    moved.observables = probe->start.observables;
    for (int k = 0; k < md->problem.array_count; k++) moved.arrays[k] = probe->start.arrays[k];
    moved.arrays[MD_POSITION] = x;
    moved.arrays[MD_BOX_EDGES] = edges;
    require_ok(probe->run.stepper->set_state(probe->run.instance, &moved, &test_error));
    observe_run(probe->run, values);
    const int self = md->place_of_observable[MD_COULOMB_SELF_ENERGY];
    return values[MD_CONSERVED_ENERGY] + (self < 0 ? 0 : values[self]);
}

static double energy_slope(Probe *probe, double step) {
    return (energy_after(probe, step) - energy_after(probe, -step)) / (2 * step);
}

// All atoms move at random, so a wrong force on any of them shows.
static double gradient_error(Probe *probe, const double *force) {
    const MdProblem *md = (const MdProblem *)probe->job.problem;
    uint64_t random = 5;
    double work = 0, squares = 0;
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) {
        probe->moves[k] = 2 * next_uniform(&random) - 1;
        work += force[k] * probe->moves[k];
        squares += force[k] * force[k];
    }
    return fabs(energy_slope(probe, 1e-6 * md->model.length_scale) + work) / sqrt(squares);
}

// Coordinate `moved` gains in proportion to coordinate `by`. A water moves with its centre, and
// turns as much as a shear does, so that the strain is a symmetric one.
static void aim_strain(Probe *probe, int moved, int by) {
    const MdProblem *md = (const MdProblem *)probe->job.problem;
    const double *x = probe->start.arrays[MD_POSITION], *edges = probe->start.arrays[MD_BOX_EDGES];
    for (int k = 0; k < 9; k++) probe->stretch[k] = k % 3 == moved ? edges[k - moved + by] : 0;
    for (int64_t k = 0; k < 3 * md->atoms.count; k++)
        probe->moves[k] = k % 3 == moved ? x[k - moved + by] - md->model.box.origin[by] : 0;
    const Topology *all = &md->model.topology;
    for (const RigidWater *water = all->waters; water < all->waters + all->water_count; water++) {
        double mass = 0, moment[3] = {0}, arms[3][3];
        for (int a = 0; a < 3; a++) {
            nearest_image(&md->atoms, water->atoms[0], water->atoms[a], arms[a], NULL);
            mass += md->atoms.mass[md->atoms.type[water->atoms[a]]];
            for (int axis = 0; axis < 3; axis++)
                moment[axis] += md->atoms.mass[md->atoms.type[water->atoms[a]]] * arms[a][axis];
        }
        for (int a = 0; a < 3; a++) {
            double *move = probe->moves + 3 * (int64_t)water->atoms[a];
            move[moved] -= (arms[a][by] - moment[by] / mass) / 2;
            move[by] -= (arms[a][moved] - moment[moved] / mass) / 2;
        }
    }
}

static double stress_error(Probe *probe, const double values[MAX_OBSERVABLES]) {
    static const int axes[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};
    const MdProblem *md = (const MdProblem *)probe->job.problem;
    double worst = 0, largest = 0;
    for (int k = 0; k < 6; k++) {
        aim_strain(probe, axes[k][0], axes[k][1]);
        const double virial = values[md->place_of_observable[MD_PRESSURE_XX + k]] * box_volume(&md->model.box) /
                              md->units->pressure_of_energy_density;
        const double error = fabs(energy_slope(probe, 1e-7) + virial);
        if (!(error <= worst)) worst = isnan(error) ? INFINITY : error;
        largest = fmax(largest, fabs(virial));
    }
    return worst / largest;
}

// A barostat makes the box part of the state. The tail's virial is no derivative of its energy.
static void check_derivatives(Mode mode, const Material *material) {
    Material at_rest = *material;
    at_rest.temperature = at_rest.sample.implosion = 0;
    Probe probe = {.moves = NULL};
    load_material(&probe.job, mode, "", &at_rest, 1,
                  "thermostat = { temperature = 1; }; barostat = { pressure = [0.0]; }; steps = 0;");
    const MdProblem *md = (const MdProblem *)probe.job.problem;
    probe.run = start_run(&probe.job, test_machine.threads);
    require_ok(capture_state(probe.run, &md->problem, 0, NULL, &probe.job.arena, &probe.start, &test_error));
    probe.start.arrays[MD_POSITION] = md->atoms.position;
    probe.moves = read_run(probe.run, &probe.job, MD_FORCE);
    const double gradient = gradient_error(&probe, read_run(probe.run, &probe.job, MD_FORCE));
    const double stress = md->has_tail ? 0 : stress_error(&probe, probe.start.observables);
    printf("%s: forces are off the gradient by %.1e, and the virial off the strain by %.1e\n",
           case_name(material, mode).text, gradient, stress);
    require_near(gradient, 0, 1e-6);
    require_near(stress, 0, 1e-6);
    probe.run.stepper->destroy(probe.run.instance);
    job_free(&probe.job);
}

static void forces_and_virials_are_derivatives_of_the_energy(void **state) {
    (void)state;
    Mode modes[9];
    const int double_count = (test_modes(modes) + 2) / 3; // they come first
    for (int k = 0; k < COUNT_OF(materials); k++) check_derivatives(modes[k % double_count], &materials[k]);
}

static void require_stop(const char *keys, const char *message, const char *more) {
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        load_md(&job, modes[m], "", "%s dt = 0.005; steps = 5000;", keys);
        const Run run = start_run(&job, test_machine.threads);
        Arrival arrival;
        assert_false(run.stepper->advance(run.instance, (Moment){5000, INFINITY}, &arrival, &test_error));
        require_text(test_error.message, message);
        require_text(test_error.message, more);
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

// Atoms 5 and 9 are 1.2 apart across a face, and the distance changes at `speed`.
static void write_pair(const char *bonds, double speed) {
    write_text("pair.data",
               "pair\n3 atoms\n1 atom types\n%s0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n\nAtoms # bond\n\n"
               "2 1 1 4 4 4\n5 2 1 8.4 1 1\n9 2 1 0.6 1 1\n\nVelocities\n\n2 0 0 0\n5 0 0 0\n9 %g 0 0\n%s",
               bonds, speed, *bonds ? "\nBonds\n\n1 1 5 9\n" : "");
}

static void a_broken_bond_is_named(void **state) {
    (void)state;
    write_pair("1 bonds\n1 bond types\n", 24);
    require_stop("atoms = { file = \"pair.data\"; }; bond = { style = \"fene\"; coefficients = ({ type = 1; k = 1; r0 "
                 "= 1.5; epsilon = 1; sigma = 1; }); };",
                 "at step 3 the FENE bond between atoms 5 and 9", "stretched to 1.558, past its r0 of 1.5");
}

static void a_pair_under_its_table_is_named(void **state) {
    (void)state;
    write_pair("", -70);
    require_stop("atoms = { file = \"pair.data\"; }; pair = { style = \"table\"; file = \"pair.table\"; coefficients = "
                 "({ types = [1, 1]; keyword = \"FINE\"; }); };",
                 "at step 2 atoms 5 and 9 are 0.51", "their table begins at 0.6");
}

#define GAS                                                                                                            \
    "atoms = { lattice = \"sc\"; cells = [3, 3, 3]; spacing = 2; temperature = 1; }; thermostat = { temperature = 1; " \
    "};"

static void a_collapsing_box_is_named(void **state) {
    (void)state;
    require_stop(GAS "barostat = { pressure = [5.0]; axes = [\"y\"]; };", "the box has collapsed at step ",
                 "wide along y, under two cutoffs (5)");
    require_stop(GAS "barostat = { pressure = [1e7]; };", "the box is collapsing at step 1,", "by over 2% in one step");
}

// The cases above would prove little if their protocols did nothing.
static void check_effect(Job *job, Mode mode, const Material *material) {
    const MdProblem *md = (const MdProblem *)job->problem;
    const bool changes_box = strstr(material->name, "several percent"),
               converges = strstr(material->name, "is reached");
    if (!changes_box && !converges) return;
    const Run run = start_run(job, test_machine.threads);
    Arrival arrival = {{0}};
    advance_run(run, 38);
    require_ok(run.stepper->advance(run.instance, (Moment){43, INFINITY}, &arrival, &test_error));
    const double *edges = read_run(run, job, MD_BOX_EDGES), x = edges[0] / md->model.box.edges[BOX_LX],
                 y = edges[4] / md->model.box.edges[BOX_LY];
    if (changes_box) require(x < 0.95 && y > 1.05, "%s: the edges changed by only %g and %g", mode.precision, x, y);
    if (converges) {
        double values[MAX_OBSERVABLES];
        observe_run(run, values);
        require_near(values[md->place_of_observable[MD_FORCE_RMS]], 2.25, 0.25);
        require_near(values[MD_KINETIC_ENERGY], 0, 0);
        assert_int_equal(arrival.idle_steps, 5);
    }
    run.stepper->destroy(run.instance);
}

static void the_box_changes_and_the_minimiser_converges(void **state) {
    (void)state;
    for_each_case("", 9, check_effect);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(forces_and_virials_are_derivatives_of_the_energy),
        cmocka_unit_test(full_reruns_pass),
        cmocka_unit_test(windows_pass),
        cmocka_unit_test(patches_pass),
        cmocka_unit_test(halos_hold_all_that_a_step_depends_on),
        cmocka_unit_test(a_wide_sample_of_charges_passes),
        cmocka_unit_test(bits_ignore_pauses_reads_restarts_and_threads),
        cmocka_unit_test(the_box_changes_and_the_minimiser_converges),
        cmocka_unit_test(a_broken_bond_is_named),
        cmocka_unit_test(a_pair_under_its_table_is_named),
        cmocka_unit_test(a_collapsing_box_is_named),
    };
    return cmocka_run_group_tests(tests, write_potentials, leave_scratch_folder) != 0;
}
