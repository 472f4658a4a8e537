// Open and narrow boxes, walls, held groups, the groups' thermostats and deformation: whole runs against validation,
// bit-for-bit repeatability, answers that are known exactly, and faults that the reference must catch.
#include "validation/tests/md/md_lammps_runs.h"
#include "validation/tests/md/md_samples.h"

#include "validation/reference/reference.h"

#define CRYSTAL(cells, more)                                                                                           \
    "atoms = { lattice = \"fcc\"; cells = " cells "; density = 0.9; temperature = 1.5; " more "};"
#define SHORT_PAIRS "pair = { cutoff = 2; };"
#define LAYERS                                                                                                         \
    "groups = ({ name = \"base\"; region = { z = [-1.0, 0.1]; }; }, { name = \"low\"; region = { z = [0.2, 2.0]; }; "  \
    "},"                                                                                                               \
    "{ name = \"high\"; region = { z = [2.1, 3.9]; }; }, { name = \"top\"; region = { z = [4.0, 9.0]; }; });"
#define SLAB CRYSTAL("[3, 3, 3]", "") SHORT_PAIRS "periodic = [\"x\", \"y\"];" LAYERS
#define COPPER(cells, more)                                                                                            \
    "units = \"metal\"; dt = 0.004; pair = { style = \"eam\"; file = \"alloy.eam\"; elements = [\"A\", \"B\"]; };"     \
    "atoms = { lattice = \"fcc\"; cells = " cells "; spacing = 3.6; fractions = [1, 1]; temperature = 600; " more "};"
#define SALT(cells)                                                                                                    \
    "charges = [1, -1]; atoms = { lattice = \"rock_salt\"; cells = " cells "; spacing = 2.2; temperature = 0.3; };"    \
    "pair = { coefficients = ({ types = [1, 1]; epsilon = 0.2; sigma = 1; }, { types = [2, 2]; epsilon = 0.2; sigma "  \
    "= 1; }); };"

enum {
    WALLED,
    SLIDING,
    MIRRORED,
    FLAT,
    WIRE,
    FLIPPING,
    SHEARED_NPT,
    NARROW,
    NARROW_SALT,
    STAGED,
    CHAINED,
    WET,
    CASE_COUNT
};

// The repeatability test restarts at steps 6 and 28.
static const char *const cases[CASE_COUNT] = {
    [WALLED] = SLAB "frozen = [\"base\"]; walls = ({ face = \"z_high\"; epsilon = 1.5; sigma = 1; }); steps = 32;"
                    "forces = ({ group = \"high\"; force = [0.8, -0.3, 0.1]; });",
    [SLIDING] = SLAB
    "frozen = [\"base\"]; moving = ({ group = \"top\"; velocity = [0.7, 0.0, 0.0]; axes = [\"x\", \"y\"]; }); steps = "
    "32;"
    "thermostats = ({ group = \"low\"; temperature = 1; damping = 0.2; }, { group = \"top\"; style = \"v_rescale\"; "
    "temperature = 1; },"
    "{ group = \"high\"; style = \"langevin\"; temperature = 2; end_temperature = 1; axes = [\"y\", \"z\"]; });",
    [MIRRORED] = CRYSTAL("[3, 3, 3]", "vacuum = 0.02;") SHORT_PAIRS
    "periodic = [\"y\"]; steps = 32; integrator = \"middle\";"
    "walls = ({ face = \"x_low\"; }, { face = \"x_high\"; }, { face = \"z_low\"; }, { face = \"z_high\"; });"
    "thermostat = { style = \"langevin\"; temperature = 2; }; barostat = { pressure = 3; };",
    [FLAT] = "atoms = { lattice = \"triangular\"; cells = [12, 6]; density = 0.85; temperature = 1; }; steps = 32; "
             "deform = { xy = 4; };"
             "thermostat = { style = \"langevin\"; temperature = 1; interval = 3; }; barostat = { pressure = 2; };",
    [WIRE] =
        COPPER("[4, 4, 3]",
               "region = { axis = \"z\"; radius = 5.5; };") "periodic = [\"z\"]; deform = { z = 0.6; }; steps = 32;"
                                                            "thermostat = { temperature = 600; };",
    [FLIPPING] =
        CRYSTAL("[4, 4, 4]",
                "box = [6.6, 6.6, 6.6, 3.28, -3.2, 3.2];") "steps = 32;"
                                                           "deform = { x = 0.2; xy = 0.3; xz = -0.25; yz = 0.15; };",
    [SHEARED_NPT] =
        CRYSTAL("[4, 4, 4]", "") "steps = 32; deform = { x = 0.4; yz = 0.5; };"
                                 "thermostat = { temperature = 1; interval = 5; }; barostat = { pressure = 1; };",
    [NARROW] = CRYSTAL(
        "[1, 2, 4]",
        "") "steps = 32; deform = { xy = 3; }; thermostat = { style = \"langevin\"; temperature = 2; interval = 2; };"
            "barostat = { pressure = 5; };",
    [NARROW_SALT] =
        SALT("[1, 2, 3]") "coulomb = { accuracy = 1e-4; }; steps = 32; thermostat = { temperature = 0.3; };",
    [STAGED] = COPPER(
        "[2, 3, 4]",
        "") "groups = ({ name = \"pin\"; ids = [1, 2]; }, { name = \"heavy\"; types = [2]; }); frozen = [\"pin\"];"
            "stages = ({ steps = 5; minimise = { }; forces = ({ group = \"heavy\"; force = [0.0, 0.01, 0.0]; }); },"
            "{ steps = 10; deform = { y = -0.3; xz = 0.5; }; },"
            "{ steps = 8; thermostats = ({ group = \"heavy\"; temperature = 500; }); barostat = { pressure = 0; }; },"
            "{ steps = 9; deform = { y = 0.3; }; });",
    [CHAINED] = "atoms = { file = \"chains.data\"; temperature = 1; }; pair = { cutoff = 1.5; }; steps = 32; deform = "
                "{ z = 0.2; xy = 0.4; };"
                "bond = { style = \"harmonic\"; coefficients = ({ type = 1; k = 100; r0 = 1.1; }, { type = 2; k = 100; "
                "r0 = 1.1; }); };",
    [WET] = SPCE_ATOMS SPCE_SHAPE
    "atoms = { file = \"waters.data\"; temperature = 300; }; dt = 2; steps = 32;"
    "pair = { cutoff = 5; coefficients = (" SPCE_OXYGEN
    "); }; groups = ({ name = \"some\"; molecules = [1, 2, 3, 9, 20]; },"
    "{ name = \"others\"; molecules = [4, 5, 6, 7]; }); forces = ({ group = \"some\"; force = [0.0, 0.2, 0.0]; });"
    "thermostats = ({ group = \"some\"; style = \"langevin\"; temperature = 250; }, { group = \"others\"; temperature "
    "= 350; });",
};

static int set_up(void **state) {
    const int status = enter_scratch_folder(state);
    write_alloy("alloy.eam", false);
    write_sample(&(Sample){.kind = CHAINS, .types = 1, .cells = {5, 5, 5}, .spacing = 1.15, .tilt = 0.1},
                 "chains.data");
    write_sample(&(Sample){.kind = WATERS, .types = 2, .cells = {4, 4, 4}, .spacing = 3.3}, "waters.data");
    return status;
}

// In each round, a case takes the next mode.
static int count_rounds(void) {
    return test_machine.backend == BACKEND_GPU ? 4 : test_machine.backend == BACKEND_CPU ? 2 : 1;
}

static void every_shape_validates(void **state) {
    (void)state;
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k < CASE_COUNT * count_rounds(); k++) {
        const int index = k % CASE_COUNT, round = k / CASE_COUNT;
        const Mode mode = modes[(index + round) % count];
        const Path rest = format_path("output = { every = 8; thermo_every = 4; }; validate = { mode = \"%s\"; };",
                                      round % 2 ? "patches" : "full");
        Job job;
        load_md(&job, mode, rest.text, "%s", cases[index]);
        (void)require_valid(&job,
                            format_path("case %d, round %d, %s %s", index, round, mode.precision, mode.reduction).text);
        job_free(&job);
    }
}

static void no_cut_changes_a_bit(void **state) {
    (void)state;
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k < CASE_COUNT * count_rounds(); k++) {
        const Mode mode = modes[(k + k / CASE_COUNT) % count];
        if (!mode.is_deterministic) continue;
        Job job;
        load_md(&job, mode, "", "%s", cases[k % CASE_COUNT]);
        require_same_bits(&job, format_path("case %d, %s %s", k % CASE_COUNT, mode.precision, mode.reduction).text);
        job_free(&job);
    }
}

static const Mode exact = {"double", "tree"};

typedef struct {
    Job job;
    Run run;
    double values[MAX_OBSERVABLES];
} Trial;

static double observed(Trial *trial, int64_t step, int observable) {
    advance_run(trial->run, step);
    observe_run(trial->run, trial->values);
    const int place = ((const MdProblem *)trial->job.problem)->place_of_observable[observable];
    require(place >= 0, "there is no observable %d", observable);
    return trial->values[place];
}

static void open_trial(Trial *trial, const char *keys) {
    load_md(&trial->job, exact, "", "%s", keys);
    trial->run = start_run(&trial->job, 1);
}

static void close_trial(Trial *trial) {
    trial->run.stepper->destroy(trial->run.instance);
    job_free(&trial->job);
}

// Copies that start alike move alike, so the wide box is the same system. The tilted cell is fcc's primitive one.
static void a_narrow_box_moves_as_its_replicas(void **state) {
    (void)state;
    write_text("cell.xyz", "2\nLattice=\"2.3 0 0 0.575 1 0 0.575 0.33 0.94\" Properties=species:S:1:pos:R:3:velo:R:3\n"
                           "Ar 0.05 0 0.02 1 0.5 -2\nAr 1.15 0.03 0 -0.4 1.5 1\n");
    Trial narrow, wide;
    open_trial(&narrow, "atoms = { file = \"cell.xyz\"; }; steps = 60;");
    open_trial(&wide,
               "atoms = { file = \"cell.xyz\"; replicate = [3, 6, 6]; adjust_velocities = \"none\"; }; steps = 60;");
    require_near(observed(&narrow, 60, MD_POTENTIAL_ENERGY), observed(&wide, 60, MD_POTENTIAL_ENERGY) / 108, 1e-10);
    require_near(observed(&narrow, 60, MD_PRESSURE), observed(&wide, 60, MD_PRESSURE), 1e-9);
    const double *own = unwrapped_positions(narrow.run, &narrow.job),
                 *copied = unwrapped_positions(wide.run, &wide.job);
    for (int k = 0; k < 6; k++) require_near(own[k], copied[k], 1e-10);
    close_trial(&narrow);
    close_trial(&wide);
}

static void one_cell_of_salt_gives_madelungs_constant(void **state) {
    (void)state;
    Trial salt;
    open_trial(&salt, "charges = [1, -1]; atoms = { lattice = \"rock_salt\"; cells = [1, 1, 1]; spacing = 2; }; steps "
                      "= 0; coulomb = { accuracy = 1e-7; };"
                      "pair = { coefficients = ({ types = [1, 1]; epsilon = 0; sigma = 1; }, { types = [2, 2]; epsilon "
                      "= 0; sigma = 1; }); };");
    require_near(observed(&salt, 0, MD_POTENTIAL_ENERGY) / 4, -1.747564594633, 2e-6);
    close_trial(&salt);
}

// Velocity Verlet is exact under a constant force, and a mirror folds a straight path.
static void lone_atoms_fall_and_bounce(void **state) {
    (void)state;
    write_text("gas.xyz",
               "2\nLattice=\"9 0 0 0 9 0 0 0 4\" pbc=\"T T F\" Properties=species:S:1:pos:R:3:velo:R:3:move_mask:L:3\n"
               "Ar 1 1 1 0 0 3 T T T\nAr 1 5 2 0 7 0 T F T\n");
    Trial gas;
    open_trial(&gas, "atoms = { file = \"gas.xyz\"; }; masses = [2]; steps = 500; walls = ({ face = \"z_low\"; "
                     "position = 0.5; }, { face = \"z_high\"; });"
                     "forces = ({ group = \"all\"; force = [0.8, 0.0, 0.0]; });");
    const double energy = observed(&gas, 0, MD_CONSERVED_ENERGY);
    require_near(observed(&gas, 500, MD_CONSERVED_ENERGY), energy, 1e-12);
    const double *x = unwrapped_positions(gas.run, &gas.job), wanted[6] = {2.25, 1, 1.5, 2.25, 5, 2};
    for (int k = 0; k < 6; k++) require_near(x[k], wanted[k], 1e-12);
    close_trial(&gas);
}

// In a crystal at rest the energy is a function of the strain, and the stress is its derivative.
static void the_stress_is_the_slope_of_the_energy(void **state) {
    (void)state;
    static const char *const rates[] = {"z = 0.001;", "xz = 0.001;"};
    for (int k = 0; k < 2; k++) {
        Trial crystal;
        open_trial(
            &crystal,
            format_path(
                "atoms = { lattice = \"fcc\"; cells = [2, 2, 3]; spacing = 1.5; }; pair = { cutoff = 2; }; dt = 0.05; "
                "masses = [1e4]; steps = 101; deform = { %s };",
                rates[k])
                .text);
        const int entry = k == 0 ? BOX_LZ : BOX_XZ;
        const double volume = observed(&crystal, 0, MD_VOLUME), before = observed(&crystal, 99, MD_POTENTIAL_ENERGY);
        const double stress = observed(&crystal, 100, MD_STRESS + entry);
        require_near(observed(&crystal, 100, MD_STRAIN + entry), 0.005, 1e-15);
        const double slope = (observed(&crystal, 101, MD_POTENTIAL_ENERGY) - before) / (1e-4 * volume);
        require_near(stress, slope, 2e-4 * fabs(slope));
        close_trial(&crystal);
    }
}

// What the thermostats and the moving plate put in is what the atoms gain.
static void the_work_from_outside_is_accounted_for(void **state) {
    (void)state;
    Trial slab;
    open_trial(&slab, format_path("%s dt = 0.001;", cases[SLIDING]).text);
    const double conserved = observed(&slab, 0, MD_CONSERVED_ENERGY), total = observed(&slab, 0, MD_TOTAL_ENERGY);
    require_near(observed(&slab, 200, MD_CONSERVED_ENERGY), conserved, 0.05);
    require(fabs(observed(&slab, 200, MD_TOTAL_ENERGY) - total) > 2, "nothing has done any work");
    close_trial(&slab);

    open_trial(&slab, CRYSTAL("[3, 3, 3]",
                              "") "pair = { cutoff = 2; force_shift = true; };" LAYERS
                                  "dt = 0.002; steps = 300; thermostats = ("
                                  "{ group = \"low\"; style = \"langevin\"; temperature = 3; damping = 0.05; }, { "
                                  "group = \"top\"; style = \"v_rescale\"; temperature = 0.2; damping = 0.02; });");
    const double start = observed(&slab, 0, MD_TOTAL_ENERGY);
    const double heated = observed(&slab, 300, MD_BATH_HEAT), cooled = observed(&slab, 300, MD_BATH_HEAT + 1);
    require(heated > 100 && cooled < -10, "the baths have given %g and %g", heated, cooled);
    require_near(observed(&slab, 300, MD_TOTAL_ENERGY) - start, heated + cooled, 0.5);
    require_near(observed(&slab, 300, MD_BATH_TEMPERATURE), 3, 1.2);
    require_near(observed(&slab, 300, MD_BATH_TEMPERATURE + 1), 0.3, 0.2);
    close_trial(&slab);
}

static void a_run_that_cannot_go_on_names_the_cause(void **state) {
    (void)state;
    write_text("shot.xyz", "2\nLattice=\"9 0 0 0 9 0 0 0 9\" pbc=\"T F F\" Properties=species:S:1:pos:R:3:velo:R:3\n"
                           "Ar 1 4 4 0 0 -0.5\nAr 5 4 8.01 0 0 20\n");
    static const char *const stops[][2] = {
        {"atoms = { file = \"shot.xyz\"; };", "at step 10 atom 2 has left the box through its face z_high"},
        {"atoms = { file = \"shot.xyz\"; }; walls = ({ face = \"z_high\"; position = 8.5; epsilon = 1e-9; sigma = "
         "0.01; });",
         "at step 5 atom 2 is behind the wall z_high, which is at 8.5"},
        {"atoms = { file = \"shot.xyz\"; }; walls = ({ face = \"z_high\"; }); groups = ({ name = \"one\"; ids = [1]; "
         "});"
         "moving = ({ group = \"one\"; velocity = [0.0, -30.0, 0.0]; });",
         "at step 27 atom 1 has left the box through its face y_low"},
        {"atoms = { file = \"chains.data\"; }; pair = { cutoff = 2.8; }; deform = { xy = 1; };"
         "bond = { style = \"harmonic\"; coefficients = ({ type = 1; k = 100; r0 = 1.1; }, { type = 2; k = 100; r0 = "
         "1.1; }); };",
         "the box is strained too thin at step 25"},
    };
    for (int k = 0; k < COUNT_OF(stops); k++) {
        Trial trial;
        Arrival arrival;
        open_trial(&trial, format_path("%s dt = 0.005; steps = 100;", stops[k][0]).text);
        assert_false(trial.run.stepper->advance(trial.run.instance, (Moment){.step = 100, .time = INFINITY}, &arrival,
                                                &test_error));
        require_text(test_error.message, stops[k][1]);
        close_trial(&trial);
    }
}

// The largest error after four steps, as a share of its tolerance.
static double judge_run(Job *job, void *judge, Run run) {
    double worst = 0;
    advance_run(run, 4);
    for (int array = 0; array < MD_ARRAY_COUNT; array++) {
        if (!(job->problem->arrays[array].roles & ROLE_STATE) || array == MD_IMAGE) continue;
        double *found = read_run(run, job, array), *expected = read_run(run, job, array),
               *tolerance = read_run(run, job, array);
        require_ok(job->entry->reference->expect(judge, array, found, expected, tolerance, &test_error));
        for (int64_t k = 0; k < array_elements(&job->problem->arrays[array]); k++) {
            if (found[k] != expected[k]) worst = fmax(worst, fabs(found[k] - expected[k]) / tolerance[k]);
        }
    }
    run.stepper->destroy(run.instance);
    return worst;
}

enum {
    NO_FAULT,
    STIFFER_WALL,
    WEAKER_FORCE,
    THAWED,
    FASTER_PLATE,
    HEATED_FLOW,
    WARMER_BATH,
    SHIFTED_MIRROR,
    FASTER_SHEAR,
    TOO_FEW_IMAGES,
    FAULT_COUNT
};

static void plant_fault(int fault, MdProblem *md) {
    Surroundings *surroundings = &md->stages[0].surroundings;
    if (fault == STIFFER_WALL) surroundings->walls[0].epsilon *= 1.01;
    if (fault == WEAKER_FORCE) surroundings->forces[0].vector[1] *= 0.95;
    if (fault == THAWED) surroundings->held[2] = 0;
    if (fault == FASTER_PLATE) surroundings->held_groups[1].vector[0] *= 1.001;
    if (fault == HEATED_FLOW) surroundings->baths[2].axes[0] = true;
    if (fault == WARMER_BATH) surroundings->baths[0].thermostat.thermal_energy *= 1.01;
    if (fault == SHIFTED_MIRROR) surroundings->walls[0].position += 1e-4;
    if (fault == FASTER_SHEAR) md->stages[0].deformation.rate[BOX_YZ] *= 1.001;
    if (fault == TOO_FEW_IMAGES) md->model.doublings[0]--;
}

static void a_fault_in_the_surroundings_is_caught(void **state) {
    (void)state;
    static const int case_of_fault[FAULT_COUNT] = {WALLED,  WALLED,  WALLED,   WALLED,      SLIDING,
                                                   SLIDING, SLIDING, MIRRORED, SHEARED_NPT, NARROW_SALT};
    const Mode mode = {test_machine.backend == BACKEND_REFERENCE ? "double" : "mixed", "tree"};
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        if (fault == TOO_FEW_IMAGES && test_machine.backend == BACKEND_REFERENCE) continue; // it has no copies
        Job right, wrong;
        load_md(&right, mode, "", "%s", cases[case_of_fault[fault]]);
        load_md(&wrong, mode, "", "%s", cases[case_of_fault[fault]]);
        const Reference *reference = right.entry->reference;
        void *judge = reference->create_on(right.problem, NULL, true, 1, &test_error);
        require_ok(judge);
        advance_run((Run){&reference->stepper, judge}, 4);
        plant_fault(fault, (MdProblem *)wrong.problem);
        const double used = judge_run(&right, judge, start_run(&wrong, 1));
        require(fault == NO_FAULT ? used < 1 : used > 1, "fault %d: %g of the tolerance", fault, used);
        reference->stepper.destroy(judge);
        job_free(&right);
        job_free(&wrong);
    }
}

// Short enough for compute-sanitizer.
static void every_kernel_runs(void **state) {
    (void)state;
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k < CASE_COUNT; k++) {
        Trial trial;
        load_md(&trial.job, modes[k % count], "", "%s analysis = { %s };", cases[k],
                k == NARROW_SALT ? "msd = { };" : "");
        trial.run = start_run(&trial.job, 1);
        require(observed(&trial, 7, MD_TEMPERATURE) > 0, "case %d has lost its velocities", k);
        close_trial(&trial);
    }
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(a_narrow_box_moves_as_its_replicas),
        cmocka_unit_test(one_cell_of_salt_gives_madelungs_constant),
        cmocka_unit_test(lone_atoms_fall_and_bounce),
        cmocka_unit_test(the_stress_is_the_slope_of_the_energy),
        cmocka_unit_test(the_work_from_outside_is_accounted_for),
        cmocka_unit_test(a_run_that_cannot_go_on_names_the_cause),
        cmocka_unit_test(a_fault_in_the_surroundings_is_caught),
        cmocka_unit_test(no_cut_changes_a_bit),
        cmocka_unit_test(every_shape_validates),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch_folder) != 0;
}
