// Bonds, angles and charges: the problem that they give, and each way of being wrong.
#include "validation/tests/md/md_data_files.h"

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
            assert_true(count_parameters(style) <= (style->convert ? MAX_STYLE_VALUES : bonded_parameter_count(term)));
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
        {CHAIN_HEAD "3 crossterms\n", "", "start.data:11: \"3 crossterms\" is not supported"},
        {CHAIN "\nBondBond Coeffs\n\n", "", "start.data:31: the section \"BondBond Coeffs\" is not supported"},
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
    };
    return RUN_TESTS(tests) != 0;
}
