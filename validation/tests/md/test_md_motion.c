// The step, with every kind of body, thermostat and barostat: whole runs against validation, bit-for-bit repeatability,
// what the constraints hold, and faults that the reference must catch.
#include "validation/tests/md/md_mixture.h"

#include "validation/reference/reference.h"

#define WARM "temperature = 300;"
#define MEMBRANE "barostat = { pressure = [1.0, 1.0, 500.0]; coupling = \"semi_isotropic\"; damping = 600; };"

// The repeatability test restarts at steps 6 and 28, which these intervals put at each place in one.
static const char *const protocols[] = {
    "steps = 32;",
    "hydrogen_mass = 3.024; steps = 32; thermostat = { " WARM "damping = 40; interval = 5; };" MEMBRANE,
    "hydrogen_mass = 3.024; steps = 32; thermostat = { style = \"langevin\"; " WARM
    "end_temperature = 350; ramp_steps = 20; damping = 100; interval = 7; }; barostat = { pressure = 1; };",
    "constraints = \"water\"; steps = 32; thermostat = { style = \"langevin\"; " WARM "interval = 2; };" MEMBRANE,
    "stages = ({ steps = 8; minimise = { }; }, { steps = 12; thermostat = { style = \"nose_hoover\"; " WARM
    "interval = 4; }; }, { steps = 12; thermostat = { " WARM "}; barostat = { pressure = 1; }; });",
};

static void load_mixture(Job *job, Mode mode, double accuracy, const char *rest, const char *protocol) {
    write_mixture(4.8);
    load_md(job, mode, rest, MIXTURE_ATOMS "pair = { cutoff = 5.0; }; coulomb = { accuracy = %g; }; %s", WARM, accuracy,
            protocol);
}

static void every_protocol_validates(void **state) {
    (void)state;
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k < COUNT_OF(protocols) * (test_machine.backend == BACKEND_GPU ? count : 2); k++) {
        const int protocol = k % COUNT_OF(protocols), round = k / COUNT_OF(protocols);
        const Mode mode = modes[(protocol + round) % count];
        const Path rest = format_path("output = { every = 7; thermo_every = 7; }; validate = { mode = \"%s\"; };",
                                      round % 2 ? "patches" : "full");
        Job job;
        load_mixture(&job, mode, 1e-4, rest.text, protocols[protocol]);
        (void)require_valid(&job, format_path("protocol %d, %s %s", protocol, mode.precision, mode.reduction).text);
        job_free(&job);
    }
}

static void no_cut_changes_a_bit(void **state) {
    (void)state;
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k < COUNT_OF(protocols) * count; k++) {
        const Mode mode = modes[k % count];
        if (!mode.is_deterministic) continue;
        Job job;
        load_mixture(&job, mode, 1e-4, "", protocols[k / count]);
        require_same_bits(&job, format_path("protocol %d, %s %s", k / count, mode.precision, mode.reduction).text);
        job_free(&job);
    }
}

// Lone atoms take other kernels.
static void lone_atoms_validate_and_repeat_at_any_interval(void **state) {
    (void)state;
    static const char *const styles[] = {"nose_hoover", "langevin", "v_rescale"};
    static const int intervals[] = {1, 2, 3, 7, 9};
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k < (test_machine.backend == BACKEND_GPU ? 45 : 10); k++) {
        const Mode mode = modes[k / 3 % count];
        Job job;
        load_md(
            &job, mode,
            k % 4 ? "output = { every = 8; };" : "output = { every = 7; }; validate = { mode = \"patches\"; };",
            "atoms = { lattice = \"fcc\"; cells = [3, 3, 4]; density = 0.8; temperature = 2; }; steps = 32; pair = { "
            "cutoff = 2; }; thermostat = { style = \"%s\"; temperature = 1; interval = %d; }; %s %s",
            styles[k % 3], intervals[k % 5], k % 2 ? "barostat = { pressure = 1; };" : "",
            k % 7 < 3 ? "integrator = \"middle\";" : "");
        const Path what = format_path("case %d, %s %s", k, mode.precision, mode.reduction);
        (void)require_valid(&job, what.text);
        if (mode.is_deterministic) require_same_bits(&job, what.text);
        job_free(&job);
    }
}

static double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void require_cluster_holds(const Cluster *cluster, const Atoms *now, double tolerance) {
    double sides[MAX_CLUSTER_SIDES][3] = {{0}}, parting[3], site[3];
    for (int c = 0; c < cluster->side_count; c++) {
        const int64_t tail = cluster->atoms[cluster_tail(cluster, c)], head = cluster->atoms[cluster_head(cluster, c)];
        require_near(nearest_image(now, tail, head, sides[c], NULL), cluster->lengths[c], tolerance);
        for (int axis = 0; axis < 3; axis++)
            parting[axis] = now->velocity[3 * head + axis] - now->velocity[3 * tail + axis];
        require_near(dot(parting, sides[c]), 0, 0.1 * tolerance); // speeds are some 0.02 angstroms a femtosecond
    }
    if (!cluster->has_site) return;
    nearest_image(now, cluster->atoms[0], cluster->atoms[3], site, NULL);
    for (int axis = 0; axis < 3; axis++) {
        require_near(site[axis], MIXTURE_SITE_WEIGHT * (sides[0][axis] + sides[1][axis]), tolerance);
        require_near(now->velocity[3 * (int64_t)cluster->atoms[3] + axis], 0, 0);
    }
}

static void constraints_hold_and_sites_follow(void **state) {
    (void)state;
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        load_mixture(&job, modes[m], 1e-4, "", protocols[1 + m % 2]);
        const MdProblem *md = (const MdProblem *)job.problem;
        require_near(md->model.thermostat.degrees_of_freedom, MIXTURE_FREEDOMS, 0);
        const Run run = start_run(&job, 1);
        advance_run(run, test_machine.backend == BACKEND_REFERENCE ? 10 : 100);
        Atoms now = md->atoms;
        now.position = read_run(run, &job, MD_POSITION);
        now.velocity = read_run(run, &job, MD_VELOCITY);
        const double *e = read_run(run, &job, MD_BOX_EDGES);
        memcpy(now.box.edges, (double[]){e[0], e[4], e[8], e[3], e[6], e[7]}, sizeof now.box.edges);
        FOR_EACH_CLUSTER(cluster, &md->model.topology)
            require_cluster_holds(cluster, &now, modes[m].is_double ? 1e-13 : 5e-7);
        if (m % 2 == 0) { // x and y keep their proportions, and z does not
            const double *start = md->atoms.box.edges;
            require_near(e[0] / start[BOX_LX], e[4] / start[BOX_LY], 1e-13);
            require(fabs(e[0] / start[BOX_LX] - e[8] / start[BOX_LZ]) > 1e-5, "z has moved with x");
        }
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

enum {
    NO_FAULT,
    LONGER_BOND,
    SHIFTED_SITE,
    HEAVIER_HYDROGEN,
    WHOLE_STEPS,
    OTHER_SEED,
    OTHER_INTERVAL,
    FREE_AXES,
    FAULT_COUNT
};

static void plant_fault(int fault, MdProblem *md) {
    Cluster *clusters = (Cluster *)md->model.topology.clusters, *star = &clusters[md->model.topology.cluster_count - 1];
    MdStage *stage = md->stages;
    if (fault == LONGER_BOND) star->lengths[3] *= 1 + 1e-4;
    if (fault == SHIFTED_SITE) clusters[0].site_weight *= 1.01;
    if (fault == HEAVIER_HYDROGEN) ((double *)md->model.own_inertia)[star->atoms[1]] *= 1.02;
    if (fault == WHOLE_STEPS) stage->is_middle = false;
    if (fault == OTHER_SEED) stage->thermostat.seed++;
    if (fault == OTHER_INTERVAL) stage->thermostat.interval++;
    if (fault == FREE_AXES) stage->barostat.coupling = COUPLING_PER_AXIS;
}

// The largest error after two steps, as a share of its tolerance.
static double judge_run(Job *job, void *judge, Run run) {
    static const int arrays[] = {MD_POSITION, MD_VELOCITY, MD_BOX_EDGES};
    double worst = 0;
    advance_run(run, 2);
    for (int a = 0; a < COUNT_OF(arrays); a++) {
        double *found = read_run(run, job, arrays[a]), *expected = read_run(run, job, arrays[a]),
               *tolerance = read_run(run, job, arrays[a]);
        require_ok(job->entry->reference->expect(judge, arrays[a], found, expected, tolerance, &test_error));
        for (int64_t k = 0; k < array_elements(&job->problem->arrays[arrays[a]]); k++) {
            if (found[k] != expected[k]) worst = fmax(worst, fabs(found[k] - expected[k]) / tolerance[k]);
        }
    }
    run.stepper->destroy(run.instance);
    return worst;
}

static void a_fault_in_any_part_of_the_step_is_caught(void **state) {
    (void)state;
    const Mode mode = {"mixed", "tree"};
    for (int protocol = 1; protocol <= 2; protocol++) {
        Job right;
        load_mixture(&right, mode, 1e-6, "", protocols[protocol]);
        const Reference *reference = right.entry->reference;
        void *judge = reference->create_on(right.problem, NULL, true, 1, &test_error);
        require_ok(judge);
        advance_run((Run){&reference->stepper, judge}, 2);
        for (int fault = 0; fault < FAULT_COUNT; fault++) {
            Job wrong;
            load_mixture(&wrong, mode, 1e-6, "", protocols[protocol]);
            plant_fault(fault, (MdProblem *)wrong.problem);
            const double used = judge_run(&right, judge, start_run(&wrong, 1));
            require(fault == NO_FAULT ? used < 1 : used > 1, "protocol %d, fault %d: %g of the tolerance", protocol,
                    fault, used);
            job_free(&wrong);
        }
        reference->stepper.destroy(judge);
        job_free(&right);
    }
}

// The molecules are packed so that some atoms all but touch, as after solvating. No key here but the lengths is tuned.
static void a_start_with_close_contacts_reaches_production(void **state) {
    (void)state;
    write_mixture(2.9);
    Job job;
    load_md(&job, (Mode){"mixed", "tree"}, "validate = { mode = \"windows\"; windows = 0; };",
            MIXTURE_ATOMS
            "pair = { cutoff = 4.0; }; hydrogen_mass = 3.024; stages = ({ steps = 400; minimise = { }; }, "
            "{ steps = 400; thermostat = { style = \"langevin\"; temperature = 100; end_temperature = 300; }; }, "
            "{ steps = 400; thermostat = { " WARM "}; barostat = { pressure = 1; }; });",
            "");
    const Run run = start_run(&job, 1);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    run.stepper->destroy(run.instance);
    require(values[MD_POTENTIAL_ENERGY] > 5e4, "the start has no close contact: %g", values[MD_POTENTIAL_ENERGY]);
    (void)require_valid(&job, "close contacts");
    job_free(&job);
}

// Short enough for compute-sanitizer.
static void every_kernel_runs(void **state) {
    (void)state;
    Mode modes[9];
    const int count = test_modes(modes);
    for (int k = 0; k <= COUNT_OF(protocols); k++) {
        Job job;
        if (k < COUNT_OF(protocols)) {
            load_mixture(&job, modes[k % count], 1e-3, "", protocols[k]);
        } else {
            load_md(&job, modes[0], "",
                    "atoms = { lattice = \"fcc\"; cells = [4, 4, 4]; density = 0.8; temperature = 1; }; steps = 1; "
                    "thermostat = { style = \"langevin\"; temperature = 1; }; barostat = { pressure = 1; };");
        }
        const Run run = start_run(&job, 1);
        double values[MAX_OBSERVABLES];
        advance_run(run, 12);
        observe_run(run, values);
        const double *velocity = read_run(run, &job, MD_VELOCITY);
        require(values[MD_TEMPERATURE] > 0 && isfinite(velocity[0]), "case %d has lost its velocities", k);
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constraints_hold_and_sites_follow),
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(no_cut_changes_a_bit),
        cmocka_unit_test(lone_atoms_validate_and_repeat_at_any_interval),
        cmocka_unit_test(every_protocol_validates),
        cmocka_unit_test(a_start_with_close_contacts_reaches_production),
        cmocka_unit_test(a_fault_in_any_part_of_the_step_is_caught),
    };
    return RUN_TESTS(tests) != 0;
}
