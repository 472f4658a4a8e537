// The bonded terms, the switches and restraints, on each back end and in each mode.
#include "validation/tests/md/md_chain_samples.h"

#include "validation/compare/sites.h"

#define USUAL_JITTER 0.5
#define LAMMPS_CHAIN "units = \"real\"; atoms = { file = \"chain.data\"; }; "
#define RESTRAINTS "restraints = ({ atoms = \"id 3:90\"; k = [0.5, 1.0, 2.0]; }, { atoms = \"id 80:140\"; k = 0.3; });"

typedef struct {
    const char *name, *lammps_coefficients, *keys;
} Case;

static const Case cases[] = {
    {"gromacs", NULL,
     "constraints = \"none\"; atoms = { file = \"chain.gro\"; topology = \"chain.top\"; }; pair = { cutoff = 7; switch "
     "= "
     "\"force\"; "
     "switch_from = 4; };"},
    {"charmm", CHARMM_COEFFS, LAMMPS_CHAIN "pair = { cutoff = 7; switch_from = 4; };"},
    {"opls", OPLS_COEFFS,
     LAMMPS_CHAIN
     "pair = { cutoff = 7; switch = \"force\"; switch_from = 3; }; bond = { special = [0.0, 0.0, 0.5]; };"},
};

static MdProblem *load_case(Job *job, Mode mode, const Case *own, double jitter, const char *keys) {
    if (own->lammps_coefficients) {
        write_lammps_chain(jitter, own->lammps_coefficients, 0);
    } else {
        write_gromacs_chain(jitter);
    }
    load_md(job, mode, "output = { every = 6; thermo_every = 3; };", "%s dt = 0.5; %s %s", own->keys, keys,
            strstr(keys, "coulomb") ? "" : "coulomb = {};");
    return (MdProblem *)job->problem;
}

static void for_each_case(void (*test)(Mode mode, const Case *own)) {
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        for (int k = 0; k < COUNT_OF(cases); k++) test(modes[m], &cases[k]);
    }
}

// The start, moved by `step` times `moves`, and then strained by `step` times `strain` about the box's origin.
typedef struct {
    Job job;
    double start[CHAIN_ATOMS][3], moves[CHAIN_ATOMS][3], strain[TRIANGLE_SIZE];
    Box box;
} Probe;

// The conserved energy has no jumps at the cutoffs.
static double energy_after(Probe *probe, double step) {
    MdProblem *md = (MdProblem *)probe->job.problem;
    double stretch[TRIANGLE_SIZE], values[MAX_OBSERVABLES];
    for (int k = 0; k < TRIANGLE_SIZE; k++) stretch[k] = (k < 3) + step * probe->strain[k];
    for (int64_t i = 0; i < CHAIN_ATOMS; i++) {
        double x[3];
        for (int axis = 0; axis < 3; axis++)
            x[axis] = probe->start[i][axis] + step * probe->moves[i][axis] - probe->box.origin[axis];
        const double moved[3] = TRIANGLE_TIMES(stretch, x);
        for (int axis = 0; axis < 3; axis++) md->atoms.position[3 * i + axis] = moved[axis] + probe->box.origin[axis];
    }
    const double *e = probe->box.edges;
    const double b[3] = TRIANGLE_TIMES(stretch, ((double[]){e[BOX_XY], e[BOX_LY], 0}));
    const double c[3] = TRIANGLE_TIMES(stretch, ((double[]){e[BOX_XZ], e[BOX_YZ], e[BOX_LZ]}));
    memcpy(md->atoms.box.edges, (double[]){stretch[BOX_LX] * e[BOX_LX], b[1], c[2], b[0], c[0], c[1]},
           sizeof(double[TRIANGLE_SIZE]));
    const Run run = start_run(&probe->job, test_machine.threads);
    observe_run(run, values);
    run.stepper->destroy(run.instance);
    return values[MD_CONSERVED_ENERGY];
}

static double slope_of_energy(Probe *probe) { return (energy_after(probe, 1e-6) - energy_after(probe, -1e-6)) / 2e-6; }

static void check_derivatives(Mode mode, const Case *own) {
    if (!mode.is_double) return;
    static Probe probe;
    probe = (Probe){0};
    MdProblem *md =
        load_case(&probe.job, mode, own, USUAL_JITTER, RESTRAINTS "analysis = { pressure_tensor = true; }; steps = 0;");
    uint64_t random = 3;
    for (int k = 0; k < 3 * CHAIN_ATOMS; k++) // away from the restraints' positions
        probe.start[k / 3][k % 3] = md->atoms.position[k] += 0.1 * next_uniform(&random);
    probe.box = md->atoms.box;
    const Run run = start_run(&probe.job, test_machine.threads);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    const double *forces = read_run(run, &probe.job, MD_FORCE);
    run.stepper->destroy(run.instance);
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        const int place = md->place_of_observable[MD_BONDED_ENERGY + term];
        require(place >= 0 ? fabs(values[place]) > 0.01 : own->lammps_coefficients != NULL, "%s has no %s energy",
                own->name, bonded_name(term));
    }
    for (int trial = 0; trial < 3; trial++) {
        double work = 0;
        for (int k = 0; k < 3 * CHAIN_ATOMS; k++)
            work += forces[k] * (probe.moves[k / 3][k % 3] = 2 * next_uniform(&random) - 1);
        require_near(slope_of_energy(&probe), -work, 1e-4);
    }
    memset(probe.moves, 0, sizeof probe.moves);
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        // A shear of the box also turns it, and restraints would add their torque.
        if (k == 3) {
            md->stages[0].restraints.count = 0;
            energy_after(&probe, 0);
            const Run free = start_run(&probe.job, test_machine.threads);
            observe_run(free, values);
            free.stepper->destroy(free.instance);
        }
        memset(probe.strain, 0, sizeof probe.strain);
        probe.strain[k] = 1;
        const double virial = values[md->place_of_observable[MD_PRESSURE_XX + k]] * box_volume(&probe.box) /
                              md->units->pressure_of_energy_density;
        require_near(slope_of_energy(&probe), -virial, 2e-3);
    }
    job_free(&probe.job);
}

static void forces_and_virials_are_derivatives_of_the_energy(void **state) {
    (void)state;
    for_each_case(check_derivatives);
}

#define STAGES                                                                                                         \
    "stages = ({ steps = 6; minimise = {}; " RESTRAINTS " },"                                                          \
    "{ steps = 12; thermostat = { style = \"langevin\"; temperature = 300; }; barostat = { pressure = 1; };"           \
    "  restraints = ({ atoms = \"type 2\"; k = 3; }); }, { steps = 6; });"

// Drifts and guards judge the physics, and the sample is far from any equilibrium.
static void require_agreement(const Job *job, const char *what) {
    const Verdict verdict = run_and_validate(job);
    require(verdict.count > 5, "%s was not validated", what);
    for (const Check *check = verdict.checks; check < verdict.checks + verdict.count; check++) {
        require(strstr(check->name, "drift of") || strstr(check->name, "range of") ||
                    (!check->has_failed && check->used < 0.75),
                "%s, %s: %s: error %g, tolerance %g: %s", what, precision_names[job->problem->precision], check->name,
                check->error, check->tolerance, check->worst);
    }
}

static void check_stages(Mode mode, const Case *own) {
    Job job;
    load_case(&job, mode, own, USUAL_JITTER, STAGES);
    // The other cases add only forms of the same terms, so one mode is enough for them.
    const bool is_usual = strcmp(mode.precision, "mixed") == 0 && strcmp(mode.reduction, "tree") == 0;
    if (test_machine.backend != BACKEND_REFERENCE && (own == cases || is_usual)) require_agreement(&job, own->name);
    if (mode.is_deterministic && own == cases) require_same_bits(&job, own->name);
    job_free(&job);
}

static void restrained_stages_validate_and_resume(void **state) {
    (void)state;
    for_each_case(check_stages);
}

static void check_straight_chain(Mode mode, const Case *own) {
    Job job;
    load_case(&job, mode, own, 0, "steps = 0;");
    const Run run = start_run(&job, test_machine.threads);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    const double *forces = read_run(run, &job, MD_FORCE);
    for (int k = 0; k < 3 * CHAIN_ATOMS; k++) require(fabs(forces[k]) < 1e3, "%s: a force is %g", own->name, forces[k]);
    require(isfinite(values[MD_POTENTIAL_ENERGY] + values[MD_PRESSURE]), "%s: the totals are not finite", own->name);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void atoms_in_line_have_finite_forces(void **state) {
    (void)state;
    for_each_case(check_straight_chain);
}

static void one_atom_may_have_more_interactions_than_a_tile_holds(void **state) {
    (void)state;
    write_lammps_chain(USUAL_JITTER, OPLS_COEFFS, 4500);
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        if (!modes[m].is_double) continue; // the sum of so many equal forces rounds one way
        Job job;
        load_md(&job, modes[m], "",
                LAMMPS_CHAIN
                "pair = { cutoff = 7; }; bond = { special = [0, 0, 0]; }; charges = [0.0, 0.0]; steps = 0;");
        const MdProblem *md = (const MdProblem *)job.problem;
        double values[2][MAX_OBSERVABLES];
        const double *forces[2];
        for (int is_merged = 0; is_merged < 2; is_merged++) {
            const Run run = start_run(&job, test_machine.threads);
            observe_run(run, values[is_merged]);
            forces[is_merged] = read_run(run, &job, MD_FORCE);
            run.stepper->destroy(run.instance);
            // The same energy: a third type that is as stiff as all the copies.
            static double types[3][2];
            InteractionList *angles = &((MdProblem *)job.problem)->model.topology.bonded[BONDED_ANGLE];
            if (is_merged) break;
            memcpy(types, angles->parameters, sizeof(double[2][2]));
            types[2][0] = 4501 * types[1][0], types[2][1] = types[1][1];
            *angles = (InteractionList){
                .count = angles->count - 4500, .items = angles->items + 4500, .type_count = 3, .parameters = types[0]};
            angles->items->type = 2;
        }
        for (int k = 0; k < 3 * CHAIN_ATOMS; k++) require_near(forces[0][k], forces[1][k], 1e-7);
        for (int k = 0; k < md->problem.observable_count; k++) require_near(values[0][k], values[1][k], 1e-7);
        job_free(&job);
    }
}

// The components of force that the judge rejects, from a run with `list` as it is. It is then put right.
static int count_rejected(Job *job, InteractionList *list, InteractionList right) {
    const Run run = start_run(job, test_machine.threads);
    State stored;
    require_ok(capture_state(run, job->problem, 0, NULL, &job->arena, &stored, &test_error));
    double *force = read_run(run, job, MD_FORCE), *expected = read_run(run, job, MD_FORCE),
           *tolerance = read_run(run, job, MD_FORCE);
    run.stepper->destroy(run.instance);
    *list = right;
    const Reference *reference = job->entry->reference;
    void *judge = reference->create_on(job->problem, NULL, true, test_machine.threads, &test_error);
    require_ok(judge && reference->stepper.set_state(judge, &stored, &test_error) &&
               reference->expect(judge, MD_FORCE, force, expected, tolerance, &test_error));
    reference->stepper.destroy(judge);
    int count = 0;
    for (int k = 0; k < 3 * CHAIN_ATOMS; k++) count += !(fabs(force[k] - expected[k]) <= tolerance[k]);
    return count;
}

static void one_missing_interaction_of_any_term_is_caught(void **state) {
    (void)state;
    if (test_machine.backend == BACKEND_REFERENCE) skip(); // it would be its own judge
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        MdProblem *md =
            load_case(&job, modes[m], cases, USUAL_JITTER,
                      "restraints = ({ atoms = \"all\"; k = 1; }); coulomb = { accuracy = 1e-7; }; steps = 0;");
        for (int k = 0; k < 3 * CHAIN_ATOMS; k++) md->atoms.position[k] += 0.05;
        for (int term = 0; term < BONDED_TERM_COUNT; term++) {
            InteractionList *list =
                term == BONDED_RESTRAINT ? &md->stages[0].restraints : &md->model.topology.bonded[term];
            const InteractionList right = *list;
            if (term == 0) assert_int_equal(count_rejected(&job, list, right), 0);
            list->items++, list->count--;
            require(count_rejected(&job, list, right) > 0, "%s: a missing %s passes", modes[m].precision,
                    bonded_name(term));
        }
        job_free(&job);
    }
}

// A molecule that keeps its shape, while its centre moves with a larger box, is still at its restraints.
static void a_barostat_moves_restraints_without_straining_them(void **state) {
    (void)state;
    Mode modes[9];
    test_modes(modes);
    static Probe probe;
    MdProblem *md =
        load_case(&probe.job, modes[0], cases, USUAL_JITTER, "restraints = ({ atoms = \"all\"; k = 10; }); steps = 0;");
    double mean[3] = {0}, values[MAX_OBSERVABLES];
    for (int k = 0; k < 3 * CHAIN_ATOMS; k++) mean[k % 3] += md->atoms.position[k] / CHAIN_ATOMS;
    for (int k = 0; k < 3 * CHAIN_ATOMS; k++) md->atoms.position[k] += 0.1 * mean[k % 3];
    for (int k = 0; k < TRIANGLE_SIZE; k++) md->atoms.box.edges[k] *= 1.1;
    const Run run = start_run(&probe.job, test_machine.threads);
    observe_run(run, values);
    require_near(values[md->place_of_observable[MD_BONDED_ENERGY + BONDED_RESTRAINT]], 0, 1e-9);
    run.stepper->destroy(run.instance);
    job_free(&probe.job);
}

static void check_briefly(Mode mode, const Case *own) {
    if (own != cases && strcmp(mode.reduction, "tree") != 0) return;
    Job job;
    load_case(&job, mode, own, USUAL_JITTER, RESTRAINTS "steps = 2;");
    const Run run = start_run(&job, test_machine.threads);
    double values[MAX_OBSERVABLES];
    advance_run(run, 2);
    observe_run(run, values);
    require(values[MD_KINETIC_ENERGY] > 0 && isfinite(values[MD_TOTAL_ENERGY]), "%s did not run", own->name);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void every_kernel_runs(void **state) {
    (void)state;
    for_each_case(check_briefly);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(forces_and_virials_are_derivatives_of_the_energy),
        cmocka_unit_test(restrained_stages_validate_and_resume),
        cmocka_unit_test(atoms_in_line_have_finite_forces),
        cmocka_unit_test(one_atom_may_have_more_interactions_than_a_tile_holds),
        cmocka_unit_test(one_missing_interaction_of_any_term_is_caught),
        cmocka_unit_test(a_barostat_moves_restraints_without_straining_them),
    };
    return RUN_TESTS(tests) != 0;
}
