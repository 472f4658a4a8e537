// Dihedrals, impropers, CHARMM's styles and the switches in data files and decks, and each way of being wrong.
#include "validation/tests/md/md_data_files.h"

#include "solvers/md/formats/export.h"
#include "validation/compare/sites.h"

// Four atoms of two types with a torsion angle of 90 degrees. What follows starts on line 36.
#define BUTANE                                                                                                         \
    "t\n4 atoms\n2 atom types\n3 bonds\n1 bond types\n1 dihedrals\n1 dihedral types\n1 impropers\n1 improper "         \
    "types\n" BOX "Atoms # full\n\n1 1 1 0.5 2 1 1\n2 1 1 0 1 1 1\n3 1 1 0 1 1 2\n4 1 2 -0.5 1 2 2\n"                  \
    "Bonds\n\n1 1 1 2\n2 1 2 3\n3 1 3 4\nDihedrals\n\n1 1 1 2 3 4\nImpropers\n\n1 1 4 3 2 1\n"                         \
    "Bond Coeffs # harmonic\n\n1 100 1\n\n\n\n"
#define PLAIN_PAIRS "Pair Coeffs # lj/cut/coul/long\n\n1 1 1\n2 1 1\n"
#define CHARMM_PAIRS "Pair Coeffs # lj/charmm/coul/long\n\n1 1 1 0.25 0.5\n2 1 0.8 4 1.5\n"
#define DIHEDRAL(style, values) "Dihedral Coeffs " style "\n\n1 " values "\n"
#define IMPROPER(style, values) "Improper Coeffs " style "\n\n1 " values "\n"
#define ANY_IMPROPER IMPROPER("# harmonic", "2 30")
#define ANY_TORSIONS DIHEDRAL("# harmonic", "1 1 2") ANY_IMPROPER
#define CHARGES "coulomb = {}; "
#define COULOMB CHARGES "bond = { special = [0, 0, 0]; }; "
#define SWITCHED CHARGES "pair = { switch_from = 2; };"

static double energy_of(const Job *job, int observable) {
    const Run run = start_run(job, 1);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    run.stepper->destroy(run.instance);
    return values[((const MdProblem *)job->problem)->place_of_observable[observable]];
}

static void export_start(Job *job, const char *path) {
    const Run run = start_run(job, 1);
    State start;
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    require_ok(capture_state(run, job->problem, 0, NULL, &job->arena, &start, &test_error) &&
               md_export_lammps(job->problem, &start, file, &test_error));
    assert_int_equal(fclose(file), 0);
    run.stepper->destroy(run.instance);
}

static void each_style_has_its_energy_and_survives_an_export(void **state) {
    (void)state;
    static const struct {
        const char *text, *keys;
        double dihedral, improper;
    } cases[] = {
        {BUTANE PLAIN_PAIRS DIHEDRAL("# harmonic", "3 -1 2") ANY_IMPROPER, COULOMB, 6, 2 * M_PI * M_PI / 9},
        {BUTANE PLAIN_PAIRS DIHEDRAL("# opls", "1 2 4 8") IMPROPER("# cvff", "5 1 4"), COULOMB, 4.5, 10},
        {BUTANE PLAIN_PAIRS DIHEDRAL("# multi/harmonic", "7 1 2 3 4") IMPROPER("# cvff", "5 -1 0"), COULOMB, 7, 0},
        {BUTANE CHARMM_PAIRS DIHEDRAL("# charmm", "2 1 30 0.5") IMPROPER("# harmonic", "2 90"), SWITCHED, 3, 0},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job, again;
        loaded(&job, cases[k].text, "", cases[k].keys);
        require_near(energy_of(&job, MD_BONDED_ENERGY + BONDED_DIHEDRAL), cases[k].dihedral, 1e-5);
        require_near(energy_of(&job, MD_BONDED_ENERGY + BONDED_IMPROPER), cases[k].improper, 1e-5);
        export_start(&job, "again.data");
        problem_of(&again,
                   try_job(&again, "solver = \"md\"; md = { steps = 0; atoms = { file = \"again.data\"; }; %s };",
                           cases[k].keys));
        require_near(energy_of(&again, MD_POTENTIAL_ENERGY), energy_of(&job, MD_POTENTIAL_ENERGY), 1e-9);
        job_free(&job);
        job_free(&again);
    }
}

static void charmm_dihedrals_bring_their_own_pairs(void **state) {
    (void)state;
    Job job;
    const MdProblem *md =
        loaded(&job, BUTANE CHARMM_PAIRS DIHEDRAL("# charmm", "2 1 30 0.5") ANY_IMPROPER, "", SWITCHED);
    assert_true(md->model.lj_switch.kind == SWITCH_CHARMM);
    require_near(md->model.pairs[1].sigma, 0.9, 1e-15);
    require_near(energy_of(&job, MD_BONDED_ENERGY + BONDED_LJ14), 0.5 * 4 * (1.0 / 729 - 1.0 / 27), 1e-6);
    require_near(energy_of(&job, MD_BONDED_ENERGY + BONDED_COULOMB14), -0.5 * 0.25 / sqrt(3), 1e-6);
    job_free(&job);
}

static void unused_types_leave_the_seeds_alone(void **state) {
    (void)state;
    uint64_t seeds[2];
    for (int has_spare = 0; has_spare < 2; has_spare++) {
        Job job;
        const Path text =
            format_path("t\n1 atoms\n1 atom types\n%s" BOX "Atoms\n\n1 1 1 1 1\n%s",
                        has_spare ? "1 dihedral types\n" : "", has_spare ? DIHEDRAL("# class2", "1 2 3 4 5 6") : "");
        seeds[has_spare] = loaded(&job, text.text, "", "thermostat = { style = \"langevin\"; temperature = 1; };")
                               ->stages[0]
                               .thermostat.seed;
        job_free(&job);
    }
    assert_int_equal(seeds[0], seeds[1]);
}

static void bad_torsions_and_switches_name_the_place_and_cause(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {BUTANE DIHEDRAL("# fourier", "1 2 3 4") PLAIN_PAIRS ANY_IMPROPER, COULOMB,
         "start.data:36: these coefficients are for dihedral style \"fourier\", which is not supported"},
        {BUTANE IMPROPER("# umbrella", "1 2") PLAIN_PAIRS, COULOMB,
         "start.data:36: these coefficients are for improper style \"umbrella\""},
        {BUTANE DIHEDRAL("", "1 2 0 1") PLAIN_PAIRS ANY_IMPROPER, COULOMB,
         "set md.dihedral.style = \"charmm\"; if they are k1 k2 k3 k4, set md.dihedral.style = \"opls\""},
        {BUTANE DIHEDRAL("# charmm", "1 2.5 0 1") PLAIN_PAIRS ANY_IMPROPER, COULOMB,
         "start.data:38: n must be a whole number"},
        {BUTANE DIHEDRAL("# harmonic", "1 1 25") PLAIN_PAIRS ANY_IMPROPER, COULOMB,
         "start.data:38: n cannot be over 24"},
        {BUTANE DIHEDRAL("# harmonic", "1 0 2") PLAIN_PAIRS ANY_IMPROPER, COULOMB,
         "dihedral type 1: its sign must be 1 or -1"},
        {BUTANE PLAIN_PAIRS ANY_IMPROPER, COULOMB, "dihedral type 1 has no coefficients"},
        {BUTANE PLAIN_PAIRS DIHEDRAL("# charmm", "1 2 0 1") ANY_IMPROPER,
         CHARGES "bond = { special = [0.0, 0.0, 0.5]; };", "those pairs would count twice"},
        {BUTANE PLAIN_PAIRS DIHEDRAL("# opls", "1 2 4 8") ANY_IMPROPER, CHARGES,
         "copy special_bonds from the input script to md.bond.special"},
        {BUTANE CHARMM_PAIRS ANY_TORSIONS, COULOMB, "\"switch_from\" is missing"},
        {BUTANE "Pair Coeffs\n\n1 1 1 1 1\n2 1 1 1 1\n" ANY_TORSIONS, COULOMB, "give md.pair.switch"},
        {BUTANE "Pair Coeffs # lj/charmm/coul/long\n\n1 1 1 2\n2 1 1\n" ANY_TORSIONS, SWITCHED,
         "start.data:38: this line has 3 coefficients"},
        {BUTANE "Pair Coeffs # lj/charmmfsw/coul/long\n\n1 1 1\n2 1 1\n" ANY_TORSIONS, SWITCHED,
         "pair style \"lj/charmmfsw/coul/long\", which is not supported"},
        {BUTANE PLAIN_PAIRS ANY_TORSIONS, SWITCHED, "has no use without a switch"},
        {BUTANE CHARMM_PAIRS ANY_TORSIONS, COULOMB "pair = { switch_from = 2.5; };", "under the cutoff of 2.5"},
        {BUTANE CHARMM_PAIRS ANY_TORSIONS, COULOMB "pair = { switch_from = 2; tail = true; };",
         "does not go with tail"},
        {BUTANE "Pair Coeffs # lj/cut\n\n1 1 1 3\n2 1 1 2.5\n" ANY_TORSIONS,
         COULOMB "pair = { switch = \"force\"; switch_from = 2; };", "needs one cutoff for all pairs"},
    };
    require_faults(cases, COUNT_OF(cases));
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_style_has_its_energy_and_survives_an_export),
        cmocka_unit_test(charmm_dihedrals_bring_their_own_pairs),
        cmocka_unit_test(unused_types_leave_the_seeds_alone),
        cmocka_unit_test(bad_torsions_and_switches_name_the_place_and_cause),
    };
    return RUN_TESTS(tests) != 0;
}
