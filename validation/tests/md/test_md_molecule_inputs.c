// Bonds, angles, charges, rigid waters, replication and stages: the problem that they give, and each way of being
// wrong.
#include "validation/tests/support/support.h"

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/bond.h"
#include "solvers/md/terms/bonded.h"

#define BOX "0 10 xlo xhi\n0 10 ylo yhi\n0 10 zlo zhi\n"

// A chain 10-20-30-40-50 that crosses the boundary, with no image flags.
#define CHAIN_HEAD "t\n5 atoms\n1 atom types\n4 bonds\n2 bond types\n1 angles\n1 angle types\n" BOX
#define CHAIN_ATOMS "\nAtoms\n\n30 7 1 0.5 1 1\n10 7 1 8.5 1 1\n20 7 1 9.5 1 1\n40 7 1 1.5 1 1\n50 7 1 1.5 2 1\n"
#define THREE_BONDS "\nBonds\n\n1 1 10 20\n2 1 30 20\n3 2 30 40\n"
#define CHAIN_ANGLES "\nAngles\n\n1 1 20 30 40\n"
#define CHAIN CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 1 40 50\n" CHAIN_ANGLES
#define BOND_COEFFS "\nBond Coeffs # harmonic\n\n1 100 1\n2 200 1.1\n"
#define ANGLE_COEFFS "\nAngle Coeffs # harmonic\n\n1 5 120\n"
#define FENE(r0)                                                                                                       \
    "bond = { style = \"fene\"; coefficients = ({ type = 1; k = 30; r0 = 1.5; epsilon = 1; sigma = 1; }, { type = 2; " \
    "k = 30; r0 = " r0 "; epsilon = 1; sigma = 1; }); };"

// Two waters a little out of shape, the first split by the boundary, and an ion.
#define WATER_HEAD                                                                                                     \
    "t\n7 atoms\n3 atom types\n4 bonds\n1 bond types\n2 angles\n1 angle types\n" BOX "1 -2 0.5 xy xz yz\n"             \
    "\nMasses\n\n1 16\n2 1\n3 23\n\nPair Coeffs # lj/cut/coul/long\n\n1 0.15 3.2\n2 0 0\n3 0.1 2.5\n"
#define WATER_ATOMS(x)                                                                                                 \
    "\nAtoms\n\n1 1 2 0.4 0.3 1 1\n2 1 1 -0.8 9.3 1 1\n3 1 2 0.4 9 1.9 1.1\n4 2 1 -0.8 5 5 5\n5 2 2 0.4 " x            \
    " 5 5\n6 2 2 0.4 4.7 5 5.95\n7 3 3 0 2 7 2\n"
#define WATER_BONDS "\nBonds\n\n1 1 1 2\n2 1 2 3\n3 1 4 5\n4 1 4 6\n"
#define WATER_ANGLES "\nAngles\n\n1 1 1 2 3\n2 1 5 4 6\n"
#define WATER_COEFFS "\nBond Coeffs # harmonic\n\n1 500 1\n\nAngle Coeffs # harmonic\n\n1 50 109.47\n"
#define WATERS WATER_HEAD WATER_ATOMS("6.02") WATER_BONDS WATER_ANGLES
#define WATER_KEYS "units = \"real\"; pair = { cutoff = 4; mix = \"arithmetic\"; }; coulomb = {}; "
#define RIGID WATER_KEYS "rigid_water = {};"

#define LATTICE "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 1.1; };"
#define NVT "thermostat = { temperature = 1; }; "

static const char *load_file(Job *job, const char *text, const char *atom_keys, const char *keys) {
    write_text("start.data", "%s", text);
    return try_job(job, "solver = \"md\"; md = { steps = 0; atoms = { file = \"start.data\"; %s }; %s };", atom_keys,
                   keys);
}

static const MdProblem *problem_of(const Job *job, const char *faults) {
    require(faults[0] == '\0', "%s", faults);
    return (const MdProblem *)job->problem;
}

static const MdProblem *loaded(Job *job, const char *text, const char *atom_keys, const char *keys) {
    return problem_of(job, load_file(job, text, atom_keys, keys));
}

// Each case is a data file, the deck's keys, and a part of the message.
static void require_faults(const char *const cases[][3], int count) {
    for (int k = 0; k < count; k++) {
        Job job;
        const char *faults = load_file(&job, cases[k][0], "", cases[k][1]);
        require_text(faults, cases[k][2]);
        job_free(&job);
    }
}

static double distance(const Atoms *atoms, uint32_t a, uint32_t b) {
    return nearest_image(atoms, a, b, (double[3]){0}, NULL);
}

// The table and a term's own file each say a part of these.
static void the_bonded_terms_agree_with_their_table(void **state) {
    (void)state;
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        const BondedTerm *own = md_bonded_terms[term];
        assert_string_equal(own->name, bonded_name(term));
        const Key *group = schema_member(md_solver.schema, own->name), *entry = schema_member(group, "coefficients");
        const char *const *choices = schema_member(group, "style")->choices;
        assert_ptr_equal(entry->members, own->type_keys);
        for (int k = 0; k < own->style_count; k++) {
            const BondedStyle *style = &own->styles[k];
            assert_string_equal(style->name, choices[k]);
            assert_true(count_parameters(style) <= bonded_parameter_count(term));
            assert_true(count_parameters(style) <= COUNT_OF((CoefficientRow){0}.values));
            for (const char *const *key = style->keys; *key; key++) assert_non_null(schema_member(entry, *key));
        }
        assert_null(choices[own->style_count]);
    }
}

static void bonds_and_angles_are_read_with_their_coefficients(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = loaded(&job, CHAIN BOND_COEFFS ANGLE_COEFFS, "",
                                 "bond = { coefficients = ({ type = 1; k = 7; r0 = 0.9; }); };");
    const Topology *topology = &md->model.topology;
    assert_true(topology->bonded[BONDED_BOND].style == BOND_HARMONIC && topology->bonded[BONDED_BOND].count == 4 &&
                topology->bonded[BONDED_ANGLE].count == 1);
    assert_memory_equal(topology->bonded[BONDED_BOND].items,
                        ((Interaction[]){{{0, 1}, 0}, {{2, 1}, 0}, {{2, 3}, 1}, {{3, 4}, 0}}), 4 * sizeof(Interaction));
    assert_memory_equal(topology->bonded[BONDED_ANGLE].items, (&(Interaction){{1, 2, 3}, 0}), sizeof(Interaction));
    assert_memory_equal(topology->bonded[BONDED_BOND].parameters, ((double[][4]){{7, 0.9}, {200, 1.1}}),
                        8 * sizeof(double));
    require_near(parameters_of(topology, BONDED_ANGLE, 0)[ANGLE_THETA0], 2 * M_PI / 3, 1e-15);
    assert_true(md->atoms.molecule[4] == 7 && !md->atoms.charge && job.notebook->notes.count == 0);
    job_free(&job);

    loaded(&job, CHAIN "\nBond Coeffs\n\n1 30 1.5\n2 30 1.6\n" ANGLE_COEFFS, "", "");
    require_text(job.notebook->notes.texts[0], "it is assumed that md.bond.style is harmonic");
    job_free(&job);

    static const char four_values[] = CHAIN "\nBond Coeffs\n\n1 30 1.5 1 1\n2 30 1.6 1 1\n" ANGLE_COEFFS;
    require_text(load_file(&job, four_values, "", ""), "start.data:31: this section names no bond style");
    job_free(&job);
    topology = &loaded(&job, four_values, "", "bond = { style = \"fene\"; };")->model.topology;
    assert_true(topology->bonded[BONDED_BOND].style == BOND_FENE &&
                parameters_of(topology, BONDED_BOND, 1)[BOND_R0] == 1.6);
    assert_memory_equal(topology->pair_weight, ((double[]){0, 1, 1}), 3 * sizeof(double));

    // The resolved deck has no need of the file's coefficients.
    Job again;
    write_text("start.data", CHAIN);
    const Topology *same = &problem_of(&again, try_job(&again, "%s", job.resolved_deck))->model.topology;
    assert_memory_equal(same->bonded[BONDED_BOND].parameters, topology->bonded[BONDED_BOND].parameters,
                        8 * sizeof(double));
    assert_memory_equal(same->bonded[BONDED_ANGLE].parameters, topology->bonded[BONDED_ANGLE].parameters,
                        2 * sizeof(double));
    assert_string_equal(again.resolved_deck, job.resolved_deck);
    job_free(&again);
    job_free(&job);
}

static void special_pairs_take_the_shortest_path(void **state) {
    (void)state;
    static const char ring[] = "t\n5 atoms\n1 atom types\n6 bonds\n1 bond types\n" BOX CHAIN_ATOMS
                               "\nBonds\n\n1 1 10 20\n2 1 20 30\n3 1 30 40\n4 1 40 50\n5 1 50 30\n6 1 20 10\n\nBond "
                               "Coeffs # harmonic\n\n1 1 1\n";
    static const struct {
        const char *keys;
        int counts[3];
    } cases[] = {{"", {5, 3, 2}},
                 {"bond = { special = [0, 1, 1]; };", {5, 0, 0}},
                 {"bond = { special = [1, 1, 1]; };", {0}},
                 {"bond = { special = [0, 1, 1]; special_coulomb = [1, 1, 0.5]; };", {5, 0, 2}}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const Topology *topology = &loaded(&job, ring, "", cases[k].keys)->model.topology;
        int counts[3] = {0};
        for (int64_t pair = 0; pair < topology->special_count; pair++)
            counts[topology->specials[pair].bonds_apart - 1]++;
        assert_memory_equal(counts, cases[k].counts, sizeof counts);
        require_near(topology->coulomb_weight[2], k == 3 ? 0.5 : topology->pair_weight[2], 0);
        job_free(&job);
    }
}

static void charges_come_from_files_or_the_deck(void **state) {
    (void)state;
    static const char six[] =
        "t\n2 atoms\n2 atom types\n" BOX "\nPair Coeffs\n\n1 1 1\n2 1 1\n\nAtoms\n\n1 1 2 0 0 0\n2 2 1 3 0 0\n";
    Job job;
    require_text(load_file(&job, six, "", ""), "start.data:15: this line's 6 values do not tell the atom style");
    job_free(&job);
    const MdProblem *md = loaded(&job, six, "style = \"charge\";", "coulomb = {};");
    assert_true(md->atoms.type[0] == 0 && md->model.coulomb.charge[0] == 2);
    job_free(&job);
    md = loaded(&job, six, "style = \"molecular\";", "charges = [0.5, -0.5]; coulomb = {};");
    assert_true(md->atoms.type[0] == 1 && md->model.coulomb.charge[0] == -0.5);
    job_free(&job);
    assert_null(loaded(&job, six, "style = \"charge\";", "charges = [0, 0];")->model.coulomb.charge);
    job_free(&job);
    md = loaded(
        &job,
        "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:pos:R:3:initial_charges:R:1\nX 0 0 0 1\nX 2 0 0 -1\n",
        "", "coulomb = {};");
    require_near(md->model.coulomb.charge[1], -1, 0);
    job_free(&job);
    require_text(load_file(&job, "t\n1 atoms\n1 atom types\n" BOX "\nAtoms # bond\n", "style = \"charge\";", ""),
                 "start.data:8: the file says that its atom style is bond, but md.atoms.style is \"charge\"");
    job_free(&job);
}

static void charges_that_were_cut_off_need_a_named_method(void **state) {
    (void)state;
    static const char cut[] =
        "t\n2 atoms\n1 atom types\n" BOX
        "\nPair Coeffs # lj/cut/coul/cut\n\n1 1 1\n\nAtoms # charge\n\n1 1 1 0 0 0\n2 1 -1 3 0 0\n";
    Job job;
    require_text(load_file(&job, cut, "", "coulomb = {};"), "set coulomb = { method = \"pme\"; }");
    job_free(&job);
    assert_non_null(loaded(&job, cut, "", "coulomb = { method = \"pme\"; };")->model.coulomb.charge);
    job_free(&job);
}

// Its ions are thirty times as dense as the box's mean.
static void a_droplet_gets_the_accuracy_that_is_asked_for(void **state) {
    (void)state;
    enum { COUNT = 216 };
    Job jobs[2];
    const double *forces[2];
    for (int k = 0; k < 2; k++) {
        problem_of(&jobs[k],
                   try_job(&jobs[k],
                           "solver = \"md\"; md = { steps = 0; charges = [1, -1]; atoms = { lattice = \"sc\"; "
                           "cells = [6, 6, 6]; spacing = 1.1; fractions = [1, 1]; box = [20, 20, 20]; }; pair "
                           "= { cutoff = 4; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { "
                           "types = [2, 2]; epsilon = 1; sigma = 1; }); }; coulomb = { %s }; };",
                           k ? "accuracy = 1e-7; cutoff = 9;" : "accuracy = 1e-4;"));
        const Run run = start_run(&jobs[k], 1);
        forces[k] = read_run(run, &jobs[k], MD_FORCE);
        run.stepper->destroy(run.instance);
    }
    double squares = 0;
    for (int k = 0; k < 3 * COUNT; k++) squares += pow(forces[0][k] - forces[1][k], 2);
    printf("droplet: RMS force error %.2e\n", sqrt(squares / COUNT));
    require_near(sqrt(squares / COUNT), 0, 1e-4);
    job_free(&jobs[0]);
    job_free(&jobs[1]);
}

static void bad_molecules_name_the_place_and_cause(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 1 40 45\n" CHAIN_ANGLES, "",
         "start.data:25: this bond names atom 45, which is not in the Atoms section"},
        {CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 1 40 50\n\nAngles\n\n1 1 3 20 30\n", "",
         "start.data:29: this angle names atom 3"},
        {CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 1 40 40\n", "", "start.data:25: atom 40 is named twice"},
        {CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 3 40 50\n", "",
         "start.data:25: the bond type must be an integer from 1 to 2"},
        {CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 1 40", "", "start.data:25: this line has 3 values"},
        {CHAIN_HEAD CHAIN_ATOMS THREE_BONDS, "", "the Bonds section ends after 3 of the 4 lines"},
        {CHAIN_HEAD CHAIN_ATOMS CHAIN_ANGLES, "", "the file ends without the Bonds section"},
        {CHAIN THREE_BONDS, "", "there is a second Bonds section"},
        {"t\n5 atoms\n1 atom types\n4 bonds\n" BOX, "", "the header ends without a line \"N bond types\""},
        {CHAIN_HEAD "3 impropers\n", "", "start.data:11: \"3 impropers\" is not supported"},
        {CHAIN "\nDihedrals\n\n", "", "start.data:31: the section \"Dihedrals\" is not supported"},
        {CHAIN_HEAD "\nAtoms # sphere\n", "", "start.data:12: atom style sphere is not supported"},
        {CHAIN "\nBond Coeffs # hybrid\n\n1 harmonic 1 1\n2 morse 1 1 1\n", "",
         "start.data:31: these coefficients are for bond style \"hybrid\", which is not supported"},
        {CHAIN BOND_COEFFS "\nAngle Coeffs # cosine\n\n1 5\n", "",
         "for angle style \"cosine\", which is not supported"},
        {CHAIN "\nBond Coeffs # fene\n\n1 30 1.5 1 1\n2 30 1.5\n", "",
         "start.data:34: this line has 2 coefficients, but should have: k r0 epsilon sigma"},
        {CHAIN "\nBond Coeffs\n\n1 30 1\n2 30 x\n", "",
         "start.data:34: a coefficient must be a finite number, not \"x\""},
        {CHAIN BOND_COEFFS "\nAngle Coeffs\n\n1 5 200\n", "", "start.data:38: theta0 is in degrees"},
        {CHAIN ANGLE_COEFFS, "bond = { coefficients = ({ type = 1; k = 1; r0 = 1; }); };",
         "md.bond: bond type 2 has no coefficients; add { type = 2; k"},
        {CHAIN BOND_COEFFS, "", "md.angle: angle type 1 has no coefficients"},
        {CHAIN, "bond = { coefficients = ({ type = 3; k = 1; r0 = 1; }); };", "the start has only 2 bond types"},
        {CHAIN, "bond = { coefficients = ({ type = 1; k = 1; r0 = 1; }, { type = 1; k = 1; r0 = 1; }); };",
         "listed twice"},
        {CHAIN, "bond = { style = \"fene\"; coefficients = ({ type = 1; k = 1; r0 = 1; }); };",
         "\"epsilon\" is missing"},
        {CHAIN, "bond = { coefficients = ({ type = 1; k = 1; r0 = 1; sigma = 1; }); };",
         "sigma: does not apply to md.bond.style \"harmonic\""},
        {CHAIN ANGLE_COEFFS, FENE("0.95"),
         "the FENE bond between atoms 30 and 40 is overstretched at step 0: it is 1 long, and its r0 is 0.95"},
        {CHAIN_HEAD "\nAtoms\n\n10 1 1 1 1 1\n20 1 1 5 5 1\n30 1 1 6 5 1\n40 1 1 7 5 1\n50 1 1 8 5 1\n" THREE_BONDS
                    "4 1 40 50\n" CHAIN_ANGLES BOND_COEFFS,
         "", "the bond between atoms 10 and 20 is 5.65685 long, which is half the box's width (5) or more"},
        {"t\n1 atoms\n1 atom types\n" BOX "\nAtoms\n\n1 1 0 0 0\n", "bond = {};", "md.bond: the start has no bonds"},
        {CHAIN BOND_COEFFS ANGLE_COEFFS, "charges = [1, 2];",
         "md.charges: must have one charge for each of the 1 types"},
        {CHAIN BOND_COEFFS ANGLE_COEFFS, "units = \"metal\"; pair = { style = \"eam\"; file = \"metal.eam\"; };",
         "style eam takes no bonds"},
    };
    write_text("metal.eam", "t\n1 1\n6 1 6 1 4\n0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
    require_faults(cases, COUNT_OF(cases));
}

static void only_pairs_that_repel_can_overlap(void **state) {
    (void)state;
#define WIDE "pair = { cutoff = 3; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 3; }); };"
    Job job;
    loaded(&job, CHAIN BOND_COEFFS ANGLE_COEFFS, "", WIDE);
    job_free(&job);
    require_text(load_file(&job, CHAIN BOND_COEFFS ANGLE_COEFFS, "", WIDE "bond = { special = [0.5, 0, 0]; };"),
                 "atoms 10 and 20 overlap at step 0: they are 1 apart, under 0.45 sigma");
    job_free(&job);
    loaded(&job, CHAIN BOND_COEFFS ANGLE_COEFFS, "", WIDE "bond = { special = [1, 1, 1]; }; minimise = {};");
    job_free(&job);
    require_text(
        load_file(&job, "t\n2 atoms\n1 atom types\n" BOX "\nAtoms\n\n1 1 0 0 0\n2 1 0.04 0 0\n", "", "minimise = {};"),
        "under 0.05 sigma");
    job_free(&job);
}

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

static const char *load_stages(Job *job, int first_steps, int last_steps) {
    return try_job(job,
                   "solver = \"md\"; md = { units = \"metal\"; masses = [40]; dt = 0.002;"
                   "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 3.5; temperature = 90; seed = 10; };"
                   "pair = { cutoff = 8; coefficients = ({ types = [1, 1]; epsilon = 0.01; sigma = 3.4; }); };"
                   "stages = ({ steps = %d; dt = 0.01; minimise = {}; },"
                   "{ name = \"heat\"; steps = 200; thermostat = { temperature = 50; end_temperature = 100; };"
                   "  barostat = { pressure = [1, 2, 3]; axes = [\"x\", \"z\"]; }; },"
                   "{ steps = 5; minimise = { force_tolerance = 0.5; }; }, { steps = 5; temperature = 20; seed = 3; }, "
                   "{ steps = %d; }); };",
                   first_steps, last_steps);
}

static void stages_follow_each_other(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = problem_of(&job, load_stages(&job, 10, 30));
    const MdStage *stages = md->stages;
    const double boltzmann = md->units->boltzmann;
    assert_true(md->stage_count == 5 && md->problem.step_count == 250 && md->model.minimiser.is_on &&
                md->model.dt == 0.01);
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) require_near(md->atoms.velocity[k], 0, 0);
    for (int k = 0; k < 5; k++) {
        assert_int_equal(stages[k].first_step, ((int[]){0, 10, 210, 215, 220})[k]);
        assert_int_equal(stages[k].sets_velocities, k > 0 && k < 4);
        require_near(stages[k].start_thermal_energy / boltzmann, ((double[]){0, 90, 0, 20, 0})[k], 1e-12);
        require_near(stages[k].thermostat.degrees_of_freedom, 645, 0);
    }
    assert_string_equal(stages[1].name, "heat");
    assert_true(stages[1].seed > 1000 && stages[3].seed == 3 && stages[2].minimiser.force_tolerance == 0.5);
    require_near(stages[2].first_time, 0.5, 1e-15);
    assert_true(stages[1].thermostat.ramp_start == 10 && stages[1].thermostat.ramp_steps == 200);
    require_near(stages[1].thermostat.end_thermal_energy, 100 * boltzmann, 0);
    const Barostat *barostat = &stages[1].barostat;
    assert_true(barostat->is_on && !barostat->is_coupled && barostat->moves[0] && !barostat->moves[1] &&
                barostat->damping == 2);
    require_near(barostat->pressure[2] * 1.6021765e6, 3, 1e-14);

    Job other;
    assert_string_equal(try_job(&other, "%s", job.resolved_deck), "");
    assert_string_equal(other.resolved_deck, job.resolved_deck);
    job_free(&other);
    job_free(&job);
}

static bool extends(Job *earlier, Job *later) {
    Origins origins = {earlier->portable_deck};
    for (int k = 0; k < earlier->input_count; k++) origins.inputs[k] = earlier->inputs[k].sha256;
    const bool takes_steps = job_differences(later, &origins, REACH_STEPS).count == 0;
    job_free(earlier);
    job_free(later);
    return takes_steps;
}

static void only_the_end_of_a_run_can_be_moved(void **state) {
    (void)state;
    Job earlier, later;
    problem_of(&earlier, load_stages(&earlier, 10, 30));
    problem_of(&later, load_stages(&later, 10, 60));
    assert_true(extends(&earlier, &later));
    problem_of(&earlier, load_stages(&earlier, 10, 30));
    problem_of(&later, load_stages(&later, 20, 30));
    assert_false(extends(&earlier, &later));
    static const char ramp[] =
        "solver = \"md\"; md = { steps = %d; " LATTICE "thermostat = { temperature = 1; end_temperature = 2; %s }; };";
    problem_of(&earlier, try_job(&earlier, ramp, 10, ""));
    problem_of(&later, try_job(&later, ramp, 20, ""));
    assert_false(extends(&earlier, &later));
    problem_of(&earlier, try_job(&earlier, ramp, 10, ""));
    problem_of(&later, try_job(&later, ramp, 20, "ramp_steps = 10;"));
    assert_true(extends(&earlier, &later));
}

static void bad_protocols_name_the_key_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"steps = 1; barostat = { pressure = 1; };", "md.barostat: needs a thermostat"},
        {"steps = 1; frozen_list = true; " NVT "barostat = { pressure = 1; };", "does not go with md.frozen_list"},
        {"steps = 1; " NVT "barostat = { pressure = [1, 2]; };", "must be one value or three"},
        {"steps = 1; " NVT "barostat = { pressure = [1, 2, 1]; coupling = \"isotropic\"; };",
         "isotropic axes cannot have different pressures"},
        {"steps = 1; " NVT "barostat = { pressure = 1; axes = [\"x\", \"x\"]; };",
         "md.barostat.axes[1]: this axis is listed twice"},
        {"steps = 1; " NVT "barostat = { pressure = 1; damping = 0.001; };", "a barostat needs at least 5 dt"},
        {"steps = 1; " NVT "minimise = {};", "md.thermostat: does not go with \"minimise\""},
        {"steps = 1; minimise = { longest_move = 1; };", "must be under a quarter of the cutoff, which is 0.625"},
        {"steps = 1; thermostat = { temperature = 1; ramp_steps = 5; };", "applies only with \"end_temperature\""},
        {"steps = 1; stages = ({ steps = 1; });", "md.steps: belongs in each stage"},
        {NVT "stages = ({ steps = 1; });", "md.thermostat: belongs in each stage"},
        {"stages = ();", "md.stages: must be a list of groups"},
        {"stages = { steps = 1; };", "write it as ( { ... }, { ... } )"},
        {"stages = ({ steps = 1; }, { dt = 1; });", "md.stages[1]: \"steps\" is missing"},
        {"stages = ({ steps = 1; temperature = 1; minimise = {}; });", "which starts from rest"},
        {"stages = ({ steps = 1; seed = 2; });", "md.stages[0].seed: applies only to a stage that draws velocities"},
        {"stages = ({ steps = 1; name = \"a\"; }, { steps = 1; name = \"a\"; });",
         "md.stages[1].name: an earlier stage has this name"},
        {"stages = ({ steps = 1e14; }, { steps = 1; });", "md.stages[1]: the stages so far have more than"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const char *faults = try_job(&job, "solver = \"md\"; md = { " LATTICE "%s };", cases[k][0]);
        require_text(faults, cases[k][1]);
        job_free(&job);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bonded_terms_agree_with_their_table),
        cmocka_unit_test(bonds_and_angles_are_read_with_their_coefficients),
        cmocka_unit_test(special_pairs_take_the_shortest_path),
        cmocka_unit_test(charges_come_from_files_or_the_deck),
        cmocka_unit_test(charges_that_were_cut_off_need_a_named_method),
        cmocka_unit_test(a_droplet_gets_the_accuracy_that_is_asked_for),
        cmocka_unit_test(bad_molecules_name_the_place_and_cause),
        cmocka_unit_test(only_pairs_that_repel_can_overlap),
        cmocka_unit_test(waters_are_found_and_made_rigid),
        cmocka_unit_test(waters_without_bonds_are_found_by_their_order),
        cmocka_unit_test(bad_waters_name_the_atom_and_cause),
        cmocka_unit_test(copies_keep_bonds_across_the_boundary),
        cmocka_unit_test(a_topology_gives_bonds_to_an_xyz_frame),
        cmocka_unit_test(stages_follow_each_other),
        cmocka_unit_test(only_the_end_of_a_run_can_be_moved),
        cmocka_unit_test(bad_protocols_name_the_key_and_cause),
    };
    return RUN_TESTS(tests) != 0;
}
