// Rigid waters, replication and topologies for frames: the problem that they give, and each way of being wrong.
#include "validation/tests/md/md_data_files.h"

static void require_rigid(const MdProblem *md, double bond, double degrees) {
    const Atoms *atoms = &md->atoms;
    for (int64_t k = 0; k < md->model.topology.water_count; k++) {
        const uint32_t *ranks = md->model.topology.waters[k].atoms;
        for (int side = 0; side < 3; side++) {
            const int64_t a = ranks[side], b = ranks[(side + 1) % 3];
            double vector[3], stretching = 0;
            require_near(nearest_image(atoms, a, b, vector, NULL),
                         side == 1 ? 2 * bond * sin(degrees * M_PI / 360) : bond, 1e-13);
            for (int axis = 0; axis < 3; axis++)
                stretching += vector[axis] * (atoms->velocity[3 * b + axis] - atoms->velocity[3 * a + axis]);
            require_near(stretching, 0, 1e-16);
        }
    }
}

// Over the atoms of the first water.
static double weighted_sum(const Atoms *atoms, const double *vectors, int axis) {
    double sum = 0;
    for (int i = 0; i < 3; i++) sum += atoms->mass[atoms->type[i]] * vectors[3 * i + axis];
    return sum;
}

static void waters_are_found_and_made_rigid(void **state) {
    (void)state;
    static const char moving[] = WATERS WATER_COEFFS
        "\nVelocities\n\n1 .01 .02 0\n2 0 .003 .001\n3 -.02 0 .01\n4 0 0 0\n5 .01 0 0\n6 0 0 0\n7 0 0 0\n";
    Job flexible_job, job;
    const MdProblem *flexible = loaded(&flexible_job, moving, "", WATER_KEYS), *md = loaded(&job, moving, "", RIGID);
    const Topology *topology = &md->model.topology;
    assert_true(flexible->model.topology.bonded[BONDED_BOND].count == 4 &&
                md->atoms.topology.bonded[BONDED_BOND].count == 4 &&
                md->atoms.topology.bonded[BONDED_ANGLE].count == 2);
    assert_true(topology->bonded[BONDED_BOND].count == 0 && topology->bonded[BONDED_ANGLE].count == 0 &&
                topology->special_count == 6);
    assert_int_equal(topology->water_count, 2);
    assert_memory_equal(topology->waters, ((RigidWater[]){{{1, 0, 2}}, {{3, 4, 5}}}), 2 * sizeof(RigidWater));
    require_rigid(md, 1, 109.47);
    for (int axis = 0; axis < 3; axis++) {
        require_near(weighted_sum(&md->atoms, md->atoms.position, axis),
                     weighted_sum(&md->atoms, flexible->atoms.position, axis), 1e-13);
        require_near(weighted_sum(&md->atoms, md->atoms.velocity, axis),
                     weighted_sum(&md->atoms, flexible->atoms.velocity, axis), 1e-16);
    }
    require_near(md->atoms.position[3 * 5 + 1], 5, 1e-15); // the second water keeps its plane
    require_near(md->model.thermostat.degrees_of_freedom, 21 - 3 - 6, 0);
    require_text(job.notebook->notes.texts[0], "atoms were moved by up to");
    require_text(job.resolved_deck, "bond_length = 1.0;\n    angle = 109.47;\n    types = [1, 2];");
    job_free(&flexible_job);
    job_free(&job);

    md = loaded(&job, WATERS, "temperature = 300; replicate = [2, 1, 2];",
                WATER_KEYS "rigid_water = { bond_length = 0.9572; angle = 104.52; };");
    require_rigid(md, 0.9572, 104.52);
    double twice_kinetic = 0;
    for (int64_t k = 0; k < 3 * md->atoms.count; k++)
        twice_kinetic += md->model.inertia[md->atoms.type[k / 3]] * pow(md->atoms.velocity[k], 2);
    require_near(twice_kinetic / (3 * 28 - 3 - 3 * 8) / md->units->boltzmann, 300, 1e-10);
    job_free(&job);
}

static void waters_without_bonds_are_found_by_their_order(void **state) {
    (void)state;
#define BARE_KEYS                                                                                                      \
    "masses = [16, 1]; pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, 2]; "       \
    "epsilon = 0; sigma = 0; }); };"
#define BARE_WATER "rigid_water = { types = [1, 2]; bond_length = 1; angle = 90; };"
#define BARE_HEAD "3\nLattice=\"9 0 0 0 9 0 0 0 9\"\nO 0 0 0\nH 8 0 0\n"
    Job job;
    const MdProblem *md = loaded(&job, BARE_HEAD "H 0 1 0\n", "replicate = [1, 2, 1];", BARE_KEYS BARE_WATER);
    assert_true(md->model.topology.water_count == 2 && md->model.topology.special_count == 6 &&
                md->atoms.molecule[5] == 2);
    require_rigid(md, 1, 90);
    job_free(&job);
    static const char *const cases[][3] = {
        {BARE_HEAD "O 0 3 0\n", BARE_KEYS BARE_WATER,
         "atom 1 is an oxygen by md.rigid_water.types, but the next two are not hydrogens"},
        {BARE_HEAD "H 0 1 0\n", BARE_KEYS "rigid_water = {};", "there are no bonds to find the waters by"},
    };
    require_faults(cases, COUNT_OF(cases));
}

static void bad_waters_name_the_atom_and_cause(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {WATER_HEAD WATER_ATOMS("6.6") WATER_BONDS WATER_ANGLES WATER_COEFFS, RIGID,
         "the water of atom 4 has bonds of 1.6 and"},
        {WATER_HEAD WATER_ATOMS("5") WATER_BONDS WATER_ANGLES WATER_COEFFS, RIGID,
         "the water of atom 4 has bonds of 0 and"},
        {WATERS, RIGID, "md.rigid_water: \"bond_length\" is missing"},
        {WATERS, WATER_KEYS "rigid_water = { bond_length = 1; };", "md.rigid_water: \"angle\" is missing"},
        {WATERS, WATER_KEYS "rigid_water = { types = [2, 1]; };",
         "atom 1 has the oxygen's type, 2, but is not in a molecule with just two atoms of type 1"},
        {WATERS, WATER_KEYS "rigid_water = { types = [4, 2]; };", "no atom has type 4"},
        {WATER_HEAD WATER_ATOMS("6") WATER_BONDS "\nAngles\n\n1 1 2 1 3\n2 1 5 4 6\n", RIGID,
         "the vertex goes in the middle"},
        {CHAIN, "rigid_water = {};", "no molecule is an atom bonded to two of another type"},
    };
    require_faults(cases, COUNT_OF(cases));
}

static void copies_keep_bonds_across_the_boundary(void **state) {
    (void)state;
    // The image flags are wrong, and the third bond closes a loop through the boundary along y.
    static const char network[] =
        "t\n4 atoms\n1 atom types\n4 bonds\n1 bond types\n2 angles\n1 angle types\n" BOX "2 -1 3 xy xz yz\n"
        "\nAtoms # full\n\n1 1 1 0 0.2 1 1 0 3 0\n2 1 1 0 10.6 4.3 1 5 0 0\n3 1 1 0 1.5 7.7 1 0 0 0\n9 0 1 0 0.2 4.2 "
        "9.5 0 0 -1\n"
        "\nBonds\n\n1 1 1 2\n2 1 2 3\n3 1 3 1\n4 1 9 1\n\nAngles\n\n1 1 3 1 2\n2 1 9 1 3\n\nBond Coeffs # "
        "harmonic\n\n1 1 3\n" ANGLE_COEFFS;
    Job single_job, job;
    const Atoms *single = &loaded(&single_job, network, "", "")->atoms,
                *atoms = &loaded(&job, network, "replicate = [2, 3, 4];", "")->atoms;
    assert_true(atoms->count == 96 && atoms->topology.bonded[BONDED_BOND].count == 96 &&
                atoms->topology.bonded[BONDED_ANGLE].count == 48);
    assert_memory_equal(atoms->box.edges, ((double[]){20, 30, 40, 6, -4, 12}), sizeof atoms->box.edges);
    assert_true(atoms->id[4] == 10 && atoms->id[95] == 24 * 9 && atoms->molecule[94] == 24 && atoms->molecule[95] == 0);
    int bonds_of_atom[96] = {0};
    for (int k = 0; k < 96; k++) {
        const uint32_t *ends = atoms->topology.bonded[BONDED_BOND].items[k].atoms,
                       *old = single->topology.bonded[BONDED_BOND].items[k % 4].atoms;
        require_near(distance(atoms, ends[0], ends[1]), distance(single, old[0], old[1]), 1e-13);
        bonds_of_atom[ends[0]]++, bonds_of_atom[ends[1]]++;
    }
    for (uint32_t i = 0; i < 96; i++) {
        assert_int_equal(bonds_of_atom[i], ((int[]){3, 2, 2, 1})[i % 4]);
        for (uint32_t j = 0; j < i; j++) require(distance(atoms, i, j) > 1, "two copies are in one place");
    }
    for (int k = 0; k < 48; k++) {
        const uint32_t *ends = atoms->topology.bonded[BONDED_ANGLE].items[k].atoms,
                       *old = single->topology.bonded[BONDED_ANGLE].items[k % 2].atoms;
        for (int end = 0; end < 3; end += 2)
            require_near(distance(atoms, ends[1], ends[end]), distance(single, old[1], old[end]), 1e-13);
    }
    job_free(&single_job);
    job_free(&job);

    // A molecule keeps one id, and its image flags make it whole.
    atoms = &loaded(&job, CHAIN BOND_COEFFS ANGLE_COEFFS, "replicate = [3, 1, 1];", "")->atoms;
    assert_int_equal(atoms->topology.bonded[BONDED_BOND].count, 12);
    FOR_EACH_INTERACTION(bond, &atoms->topology, BONDED_BOND) {
        const int64_t a = bond->atoms[0], b = bond->atoms[1];
        assert_int_equal(atoms->molecule[a], atoms->molecule[b]);
        require_near(atoms->position[3 * a] + 30 * atoms->image[3 * a],
                     atoms->position[3 * b] + 30 * atoms->image[3 * b], 1);
    }
    job_free(&job);
    require_text(load_file(&job, CHAIN, "replicate = [1e9, 1e9, 1e9];", ""), "not enough host memory");
    job_free(&job);
    require_text(load_file(&job, "t\n1 atoms\n1 atom types\n" BOX "\nAtoms\n\n5000000000000000000 1 0 0 0\n",
                           "replicate = [2, 1, 1];", ""),
                 "would not fit in 64 bits");
    job_free(&job);
}

static void a_topology_gives_bonds_to_an_xyz_frame(void **state) {
    (void)state;
    static const char frame[] = "5\nLattice=\"9 0 0 0 9 0 0 0 9\"\nC 0 0 0\nC 1 0 0\nC 2 0 0\nC 3 0 0\nC 4 0 0\n";
    write_text("chain.data", CHAIN BOND_COEFFS ANGLE_COEFFS);
    Job job;
    const MdProblem *md = loaded(&job, frame, "topology = \"chain.data\";", "");
    assert_true(md->atoms.id[4] == 50 && md->atoms.position[12] == 4 && md->model.box.edges[0] == 9 &&
                md->model.topology.bonded[BONDED_BOND].count == 4);
    job_free(&job);
    require_text(load_file(&job, frame, "topology = \"chain.data\"; replicate = [2, 1, 1];", ""),
                 "it has 5 atoms, but md.atoms.topology, once replicated, has 10");
    job_free(&job);
    require_text(load_file(&job, CHAIN, "topology = \"chain.data\";", ""), "has its own topology");
    job_free(&job);
    static const char *const disordered[][2] = {
        {"5\nLattice=\"9 9 9\"\nC 0 0 0\nC 1 0 0\nO 2 0 0\nC 3 0 0\nC 4 0 0\n", "its atom 3 is O, but"},
        {"5\nLattice=\"9 9 9\" Properties=id:I:1:pos:R:3\n20 1 0 0\n10 0 0 0\n30 2 0 0\n40 3 0 0\n50 4 0 0\n",
         "start.data:4: id 10 follows 20; sort the atoms"}};
    for (int k = 0; k < COUNT_OF(disordered); k++) {
        require_text(load_file(&job, disordered[k][0], "topology = \"chain.data\";", ""), disordered[k][1]);
        job_free(&job);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waters_are_found_and_made_rigid),
        cmocka_unit_test(waters_without_bonds_are_found_by_their_order),
        cmocka_unit_test(bad_waters_name_the_atom_and_cause),
        cmocka_unit_test(copies_keep_bonds_across_the_boundary),
        cmocka_unit_test(a_topology_gives_bonds_to_an_xyz_frame),
    };
    return RUN_TESTS(tests) != 0;
}
