// md.constraints and md.hydrogen_mass, the defaults that follow from them, and each way of being wrong.
#include "validation/tests/md/md_data_files.h"
#include "validation/tests/md/md_mixture.h"

#define MIXTURE "solver = \"md\"; md = { " MIXTURE_ATOMS " pair = { cutoff = 5; }; %s };"
#define NPT "steps = 9; thermostat = { temperature = 300; }; barostat = { pressure = 1; };"

// A carbon with five hydrogens about it, of which `bonds` says what is bonded.
#define CARBON(count, bonds)                                                                                           \
    "t\n6 atoms\n2 atom types\n" count " bonds\n1 bond types\n" BOX                                                    \
    "\nMasses\n\n1 12\n2 1\n\nPair Coeffs\n\n1 0.1 1\n"                                                                \
    "2 0 0\n\nAtoms # bond\n\n1 1 1 5 5 5\n2 1 2 6 5 5\n3 1 2 4 5 5\n4 1 2 5 6 5\n5 1 2 5 4 5\n6 1 2 5 5 "             \
    "8\n\nBonds\n\n" bonds "\nBond Coeffs\n\n1 340 1.09\n"
#define FOUR_BONDS "1 1 1 2\n2 1 3 1\n3 1 1 4\n4 1 1 5\n"
#define REAL "units = \"real\"; pair = { cutoff = 4; }; "
#define H_BONDS REAL "constraints = \"h_bonds\";"

static const MdProblem *mixture(Job *job, const char *atom_keys, const char *keys) {
    write_mixture(4.8);
    return problem_of(job, try_job(job, MIXTURE, atom_keys, keys));
}

static void a_topology_brings_the_defaults_of_biomolecules(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = mixture(&job, "", NPT);
    const MdModel *model = &md->model;
    assert_true(model->is_middle && model->thermostat.kind == THERMOSTAT_V_RESCALE && model->thermostat.interval == 25);
    require_near(model->dt, 2, 0);
    require_text(job.resolved_deck, "constraints = \"h_bonds\";");
    assert_int_equal(count_constraints(&model->topology), 3 * 6 + 2 * 4 + 3 * 20);
    assert_int_equal(model->topology.bonded[BONDED_BOND].count, 3 * 2);
    job_free(&job);

    // Each is the keys, and the time step that they lead to.
    static const struct {
        const char *keys;
        double dt;
    } cases[] = {{"hydrogen_mass = 3.024;" NPT, 4},
                 {"hydrogen_mass = 2;" NPT, 2},
                 {"hydrogen_mass = 3.024; steps = 9; thermostat = { temperature = 500; };", 2},
                 {"steps = 9; thermostat = { temperature = 1000; };", 1},
                 {"constraints = \"water\";" NPT, 0.25}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        require_near(mixture(&job, "", cases[k].keys)->model.dt, cases[k].dt, 0);
        job_free(&job);
    }
}

static void repartitioning_keeps_the_total_and_leaves_water_alone(void **state) {
    (void)state;
    Job light_job, job;
    const MdProblem *light = mixture(&light_job, "", NPT), *md = mixture(&job, "", "hydrogen_mass = 3.024;" NPT);
    require_near(md->total_mass, light->total_mass, 1e-10);
    static const double ethanol[9] = {5.963, 3.024, 3.024, 3.024, 7.979, 3.024, 3.024, 13.983, 3.024};
    for (int i = 0; i < 9; i++) require_near(mass_of(&md->atoms, i), ethanol[i], 1e-12);
    for (int i = 3 * 9 + 2 * 5; i < MIXTURE_ATOM_COUNT; i++)
        require_near(mass_of(&md->atoms, i), mass_of(&light->atoms, i), 0);
    job_free(&light_job);
    job_free(&job);
}

static void a_start_gets_its_lengths_and_its_temperature(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = mixture(&job, "temperature = 300; replicate = [2, 1, 2];", NPT);
    const Topology *topology = &md->model.topology;
    assert_int_equal(topology->cluster_count, 4 * (3 * 3 + 2 + 20));
    FOR_EACH_CLUSTER(cluster, topology) {
        for (int c = 0; c < cluster->side_count; c++) {
            require_near(distance(&md->atoms, cluster->atoms[cluster_tail(cluster, c)],
                                  cluster->atoms[cluster_head(cluster, c)]),
                         cluster->lengths[c], 1e-13);
        }
        if (cluster->has_site) require_near(distance(&md->atoms, cluster->atoms[0], cluster->atoms[3]), 0.15, 1e-4);
    }
    const double freedoms = 4 * (MIXTURE_FREEDOMS + 3) - 3;
    require_near(md->model.thermostat.degrees_of_freedom, freedoms, 0);
    require_near(twice_kinetic_energy(&md->atoms, &md->model) / (freedoms * md->units->boltzmann), 300, 1e-9);
    job_free(&job);
}

static void a_data_file_has_its_waters_and_hydrogens_found_by_mass(void **state) {
    (void)state;
    Job job;
    const Topology *topology =
        &loaded(&job, WATERS WATER_COEFFS, "", WATER_KEYS "constraints = \"water\";")->model.topology;
    assert_true(topology->water_count == 2 && topology->bonded[BONDED_ANGLE].count == 0);
    require_near(topology->water_angle, 109.47 * M_PI / 180, 1e-15);
    job_free(&job);
    topology = &loaded(&job, CARBON("4", FOUR_BONDS), "", H_BONDS)->model.topology;
    assert_true(topology->cluster_count == 1 && topology->clusters[0].side_count == 4 && !has_bonds(topology));
    job_free(&job);
}

static void wrong_constraints_are_refused(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {CARBON("5", FOUR_BONDS "5 1 1 6\n"), H_BONDS, "atom 1 has over four hydrogens"},
        {CARBON("5", FOUR_BONDS "5 1 2 4\n"), H_BONDS, "the hydrogen 2 has more than one bond"},
        {CARBON("1", "1 1 1 6\n"), H_BONDS, "between atoms 1 and 6 is 3 long, far from its 1.09"},
        {CARBON("4", FOUR_BONDS), REAL "constraints = \"water\";", "no molecule is an oxygen with two hydrogens"},
        {CARBON("4", FOUR_BONDS), REAL "hydrogen_mass = 4;", "leaves atom 1 with a mass of 0"},
        {CHAIN BOND_COEFFS ANGLE_COEFFS, "constraints = \"h_bonds\";", "needs masses in g/mol"},
        {WATERS WATER_COEFFS, RIGID "constraints = \"none\";", "does not go with constraints = \"none\""},
    };
    require_faults(cases, COUNT_OF(cases));
    static const char *const protocols[][2] = {
        {"constraints = \"none\";" NPT, "the topology's waters are rigid"},
        {"steps = 9; thermostat = { temperature = 300; interval = 50; }; barostat = { pressure = 1; damping = 400; };",
         "a barostat needs at least 250 dt (500) to be stable at this thermostat.interval"},
        {"steps = 9; thermostat = { temperature = 300; }; barostat = { pressure = [1, 2, 1]; coupling = "
         "\"semi_isotropic\"; };",
         "cannot have different pressures"},
    };
    write_mixture(4.8);
    for (int k = 0; k < COUNT_OF(protocols); k++) {
        Job job;
        const char *faults = try_job(&job, MIXTURE, "", protocols[k][0]);
        require_text(faults, protocols[k][1]);
        job_free(&job);
    }
    Job job;
    const char *faults = try_job(&job, "solver = \"md\"; md = { " LATTICE " steps = 1; constraints = \"water\"; };");
    require_text(faults, "needs bonds");
    job_free(&job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_topology_brings_the_defaults_of_biomolecules),
        cmocka_unit_test(repartitioning_keeps_the_total_and_leaves_water_alone),
        cmocka_unit_test(a_start_gets_its_lengths_and_its_temperature),
        cmocka_unit_test(a_data_file_has_its_waters_and_hydrogens_found_by_mass),
        cmocka_unit_test(wrong_constraints_are_refused),
    };
    return RUN_TESTS(tests) != 0;
}
