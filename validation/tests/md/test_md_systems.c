// Awkward systems on one back end, in every mode: forces against a sum over all pairs, whole runs against
// validation, and bit-for-bit repeatability.
#include "validation/tests/support/support.h"

#include "solvers/md/md.h"

// Atoms on a jittered grid that fills `fill` of each edge, around the box's corner.
typedef struct {
    const char *name;
    int count, types;
    double edges[TRIANGLE_SIZE];
    double fill;
    double implosion; // inward velocity per unit distance
    const char *keys;
} System;

#define WARM "atoms = { file = \"start.data\"; temperature = 1.5; }; "
#define MIXTURE                                                                                                        \
    "masses = [1, 3.5, 0.7]; pair = { mix = \"arithmetic\"; shift = true; coefficients = ("                            \
    "{ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, 2]; epsilon = 0.5; sigma = 0.88; cutoff = 2.2; },"     \
    "{ types = [1, 2]; epsilon = 1.5; sigma = 0.8; cutoff = 2; }, { types = [3, 3]; epsilon = 0; sigma = 1; }); }; "

// These are too weak to move anything, but make the GPU use half lists of clusters.
#define FAINT(charges) "charges = [" charges "]; coulomb = { accuracy = 1e-2; order = 4; grid = [8, 8, 8]; };"

static const System systems[] = {
    {"one atom", 1, 1, {6, 6, 6}, 1, 0, WARM},
    {"two atoms", 2, 1, {6, 6, 6}, 0.4, 0, WARM},
    {"33 atoms, 32 lanes", 33, 1, {5.3, 5.3, 5.3}, 0.9, 0, WARM "lanes = 32;"},
    {"a box of exactly two cutoffs", 61, 1, {5, 5, 5}, 1, 0, WARM "lanes = 2;"},
    {"129 atoms, no skin", 129, 1, {7, 7, 7}, 1, 0, WARM "skin = 0; lanes = 1;"},
    {"a needle", 509, 1, {5.1, 5.2, 37}, 1, 0, WARM "lanes = 4;"},
    {"a wide liquid", 2741, 1, {16.1, 16.2, 16.3}, 1, 0, WARM "lanes = 1;"},
    {"a strong tilt", 997, 1, {11.9, 11.8, 11.7, 5.9, -5.5, 4.9}, 1, 0, WARM "lanes = 16;"},
    {"a narrow tilt", 113, 1, {6.2, 6.1, 5.9, 2, -1.5, 1.8}, 1, 0, WARM "pair = { force_shift = true; };"},
    {"three types, one a ghost", 727, 3, {10, 10, 10}, 1, 0, WARM MIXTURE},
    {"five types",
     331,
     5,
     {8, 8, 8},
     1,
     0,
     WARM "pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; },"
          "{ types = [2, 2]; epsilon = 2; sigma = 0.9; }, { types = [3, 3]; epsilon = 0.3; sigma = 1.05; cutoff = 3; },"
          "{ types = [4, 4]; epsilon = 1; sigma = 0.8; cutoff = 1.5; }, { types = [5, 5]; epsilon = 0.6; sigma = 0.95; "
          "}); };"},
    {"a droplet in an empty box", 727, 1, {1e5, 1e5, 1e5}, 1.02e-4, 0, WARM},
    {"a droplet in an empty tilted box", 343, 1, {3000, 3000, 3000, 900, 0, -700}, 2.8e-3, 0, WARM "lanes = 1;"},
    {"600 neighbours, which fill the GPU's queues", 997, 1, {10.6, 10.6, 10.6}, 1, 0, WARM "pair = { cutoff = 5.2; };"},
    {"a hot gas", 499, 1, {13, 13, 13}, 1, 0, "atoms = { file = \"start.data\"; temperature = 100; }; dt = 0.0005;"},
    {"a thin gas", 211, 1, {60, 60, 60}, 1, 0, "atoms = { file = \"start.data\"; temperature = 30; }; dt = 0.002;"},
    {"an implosion that overflows its lists", 512, 1, {200, 200, 200}, 0.1, 2.2, "atoms = { file = \"start.data\"; };"},
    {"a dense slab that overflows its clusters' lists",
     800,
     1,
     {12.5, 12.5, 12.5},
     0.8,
     0.3,
     "atoms = { file = \"start.data\"; };"
     "pair = { cutoff = 3; };"},
    {"faint charges with a ghost",
     997,
     3,
     {10.1, 12.3, 9.2},
     1,
     0,
     WARM MIXTURE "skin = 0.7;" FAINT("1e-9, -1e-9, 1e-9")},
    {"faint charges in a tilted drop",
     900,
     1,
     {13, 13, 13, 6, -5, 4},
     0.8,
     0,
     WARM "pair = { cutoff = 3; };" FAINT("1e-9")},
    {"faint charges in a box of two cutoffs", 113, 1, {5, 5, 5}, 1, 0, WARM FAINT("1e-9")},
    {"Nose-Hoover", 727, 3, {10, 10, 10}, 1, 0, WARM MIXTURE "thermostat = { temperature = 1; damping = 0.1; };"},
    {"Langevin",
     331,
     1,
     {8, 8, 8},
     1,
     0,
     WARM "thermostat = { style = \"langevin\"; temperature = 0.7; damping = 0.2; };"},
    {"argon in metal units",
     331,
     1,
     {27, 27, 27},
     1,
     0,
     "units = \"metal\"; atoms = { file = \"start.data\"; temperature = 120; }; masses = [39.948]; dt = 0.005;"
     "pair = { cutoff = 8.5; tail = true; coefficients = ({ types = [1, 1]; epsilon = 0.0103; sigma = 3.405; }); };"},
};

static void write_start(const System *system) {
    const double *e = system->edges, spacing = cbrt(e[0] * e[1] * e[2] / system->count);
    int cells[3] = {(int)fmax(1, e[0] / spacing), (int)fmax(1, e[1] / spacing), (int)fmax(1, e[2] / spacing)};
    while (cells[0] * cells[1] * cells[2] < system->count) {
        int widest = 0;
        for (int axis = 1; axis < 3; axis++) widest = e[axis] / cells[axis] > e[widest] / cells[widest] ? axis : widest;
        cells[widest]++;
    }
    FILE *file = fopen("start.data", "w");
    require(file, "cannot write the start");
    fprintf(file, "%s\n%d atoms\n%d atom types\n0 %.17g xlo xhi\n0 %.17g ylo yhi\n0 %.17g zlo zhi\n%g %g %g xy xz yz\n",
            system->name, system->count, system->types, e[0], e[1], e[2], e[3], e[4], e[5]);
    for (int section = 0; section < 2; section++) {
        uint64_t random = 7;
        fputs(section == 0 ? "\nAtoms\n\n" : "\nVelocities\n\n", file);
        for (int i = 0; i < system->count; i++) {
            const int cell[3] = {i % cells[0], i / cells[0] % cells[1], i / cells[0] / cells[1]};
            double fraction[3];
            for (int axis = 0; axis < 3; axis++)
                fraction[axis] = system->fill * ((cell[axis] + 0.1 * next_uniform(&random)) / cells[axis] - 0.5);
            const double x[3] = TRIANGLE_TIMES(e, fraction), factor = section == 0 ? 1 : -system->implosion;
            fprintf(file, section == 0 ? "%d %d" : "%d", 3 * i + 2, 1 + i % system->types);
            fprintf(file, " %.17g %.17g %.17g\n", factor * x[0], factor * x[1], factor * x[2]);
        }
    }
    assert_int_equal(fclose(file), 0);
}

// Adds the force of atom j on atom i, and to `slack` what rounding may do to it.
static void add_pair_force(const MdModel *model, const double *x, int64_t i, int64_t j, double rounding,
                           double force[3], double *slack) {
    const LjCoefficients *pair = &model->pairs[model->type[i] * model->type_count + model->type[j]];
    const double *e = model->box.edges;
    double d[3] = {x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1], x[3 * i + 2] - x[3 * j + 2]};
    const double c = rint(d[2] / e[BOX_LZ]), b = rint((d[1] - c * e[BOX_YZ]) / e[BOX_LY]);
    const double boxes[3] = {rint((d[0] - b * e[BOX_XY] - c * e[BOX_XZ]) / e[BOX_LX]), b, c},
                 shift[3] = TRIANGLE_TIMES(e, boxes);
    for (int axis = 0; axis < 3; axis++) d[axis] -= shift[axis];
    const double r = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    if (r > pair->cutoff * (1 + rounding)) return;
    const double s6 = pow(pair->sigma / r, 6), c6 = pow(pair->sigma / pair->cutoff, 6);
    const double at_cutoff = 24 * pair->epsilon * (2 * c6 * c6 - c6) / pair->cutoff;
    const double magnitude = 24 * pair->epsilon * (2 * s6 * s6 - s6) / r - (model->shifts_force ? at_cutoff : 0);
    *slack += 24 * pair->epsilon * (26 * s6 * s6 + 7 * s6) / r * rounding +
              (r > pair->cutoff * (1 - rounding) ? fabs(at_cutoff) : 0);
    for (int axis = 0; r < pair->cutoff && axis < 3; axis++) force[axis] += magnitude * d[axis] / r;
}

// The slack is far below the force of a pair at the cutoff, so one missed pair shows.
static void require_all_pairs(Run run, Job *job, Mode mode, const char *name) {
    const MdModel *model = &((const MdProblem *)job->problem)->model;
    const double *x = read_run(run, job, MD_POSITION), *found = read_run(run, job, MD_FORCE);
    const double rounding = (mode.is_double ? 1e-14 : 5e-7) + 1e-15 * box_extent(&model->box);
    for (int64_t i = 0; i < model->atom_count; i++) {
        double force[3] = {0}, slack = 1e-10;
        for (int64_t j = 0; j < model->atom_count; j++) {
            if (j != i) add_pair_force(model, x, i, j, rounding, force, &slack);
        }
        for (int axis = 0; axis < 3; axis++) {
            require(fabs(found[3 * i + axis] - force[axis]) <= slack, "%s, %s %s: atom %d has force %.17g, not %.17g",
                    name, mode.precision, mode.reduction, (int)i, found[3 * i + axis], force[axis]);
        }
    }
}

static void for_each_case(const char *rest, void (*test)(Job *job, Mode mode, const System *system)) {
    Mode modes[9];
    const int mode_count = test_modes(modes);
    for (const System *system = systems; system < systems + COUNT_OF(systems); system++) {
        write_start(system);
        for (int m = 0; m < mode_count; m++) {
            Job job;
            load_md(&job, modes[m], rest, "steps = 43; %s", system->keys);
            test(&job, modes[m], system);
            job_free(&job);
        }
    }
}

static void check_forces(Job *job, Mode mode, const System *system) {
    const Run run = start_run(job, test_machine.threads);
    for (int64_t step = 0; step <= 42; step += system->count < 600 ? 3 : 21) {
        advance_run(run, step);
        require_all_pairs(run, job, mode, system->name);
    }
    const double bytes_held = run.stepper->profile(run.instance).bytes_held;
    require(bytes_held < 1e5 + 6000.0 * system->count, "%s holds %g bytes", system->name, bytes_held);
    run.stepper->destroy(run.instance);
}

static void forces_match_a_sum_over_all_pairs(void **state) {
    (void)state;
    for_each_case("", check_forces);
}

static void check_validity(Job *job, Mode mode, const System *system) {
    require_valid(job, format_path("%s, %s %s", system->name, mode.precision, mode.reduction).text);
}

static void full_reruns_pass(void **state) {
    (void)state;
    for_each_case("output = { every = 7; }; validate = { mode = \"full\"; };", check_validity);
}

static void patches_pass(void **state) {
    (void)state;
    for_each_case("validate = { mode = \"patches\"; windows = 1; };", check_validity);
}

static void check_repeatability(Job *job, Mode mode, const System *system) {
    if (mode.is_deterministic)
        require_same_bits(job, format_path("%s, %s %s", system->name, mode.precision, mode.reduction).text);
}

static void bits_ignore_pauses_reads_restarts_and_threads(void **state) {
    (void)state;
    for_each_case("", check_repeatability);
}

// Small enough to run under compute-sanitizer, and it reaches every kernel.
static void check_briefly(Job *job, Mode mode, const System *system) {
    if (system->count > 1000) return;
    Run run = start_run(job, test_machine.threads);
    advance_run(run, 2);
    if (system->count < 200) run = restarted(run, job, 2);
    advance_run(run, system->implosion > 0 ? 40 : 3);
    require_all_pairs(run, job, mode, system->name);
    run.stepper->destroy(run.instance);
}

static void every_kernel_runs(void **state) {
    (void)state;
    for_each_case("", check_briefly);
}

static void a_run_that_blows_up_names_step_and_atom(void **state) {
    (void)state;
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        load_md(&job, modes[m], "",
                "atoms = { lattice = \"fcc\"; cells = [5, 5, 5]; density = 0.9; temperature = 3; }; dt = 0.08; steps = "
                "100000;");
        const Run run = start_run(&job, test_machine.threads);
        Arrival arrival;
        assert_false(run.stepper->advance(run.instance, (Moment){100000, INFINITY}, &arrival, &test_error));
        require_text(test_error.message, "blew up at step 2: atom ");
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

// Each back end may count any of the pairs that lie exactly on the cutoff, and then moves differently.
static void a_lattice_with_a_shell_on_the_cutoff_passes(void **state) {
    (void)state;
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        load_md(&job, modes[m], "", "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 1.25; }; steps = 100;");
        require_valid(&job, modes[m].precision);
        job_free(&job);
    }
}

static void a_time_goal_stops_on_its_step(void **state) {
    (void)state;
    Job job;
    load_md(&job, (Mode){"double", "tree"}, "",
            "atoms = { lattice = \"sc\"; cells = [5, 5, 5]; density = 0.5; }; dt = 0.001; steps = 9;");
    const Run run = start_run(&job, 1);
    Arrival arrival = {{0}};
    require_ok(run.stepper->advance(run.instance, (Moment){INT64_MAX, 0.007}, &arrival, &test_error));
    assert_int_equal(arrival.moment.step, 7);
    assert_int_equal(arrival.stop, STOPPED_AT_GOAL);
    require_ok(run.stepper->advance(run.instance, (Moment){9, 1}, &arrival, &test_error));
    assert_int_equal(arrival.stop, STOPPED_AT_JOB_END);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(forces_match_a_sum_over_all_pairs),
        cmocka_unit_test(full_reruns_pass),
        cmocka_unit_test(patches_pass),
        cmocka_unit_test(bits_ignore_pauses_reads_restarts_and_threads),
        cmocka_unit_test(a_run_that_blows_up_names_step_and_atom),
        cmocka_unit_test(a_lattice_with_a_shell_on_the_cutoff_passes),
        cmocka_unit_test(a_time_goal_stops_on_its_step),
    };
    return RUN_TESTS(tests) != 0;
}
