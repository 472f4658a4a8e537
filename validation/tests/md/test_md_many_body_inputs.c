// Tersoff, Stillinger-Weber and NEP files, and Buckingham's coefficients: what they give, and each way of being wrong.
#include "validation/tests/support/support.h"

#include "kernels/md/many_body/potential.h"
#include "solvers/md/md.h"

#define ATOMS(keys) "units = \"metal\"; atoms = { lattice = \"sc\"; cells = [5, 5, 5]; spacing = 2.5; " keys " };"
#define PAIR(style, keys) "pair = { style = \"" style "\"; file = \"p.txt\"; " keys " };"
#define ONE(style) ATOMS("") PAIR(style, "")
#define TWO(style) ATOMS("fractions = [1, 1];") PAIR(style, "elements = [\"Si\", \"C\"];")
#define FROM(file) "units = \"metal\"; atoms = { file = \"" file "\"; };"

#define TERSOFF_TAIL " 0.5 1.7 470 2.85 0.15 2.5 1830\n"
#define TERSOFF(names) names " 3 1 0 4 2 -0.6 0.8" TERSOFF_TAIL
#define SW_WITH(names, epsilon, sigma) names " " epsilon " " sigma " 1.8 21 1.2 -0.33 7 0.6 4 0 0\n"
#define SW(names) SW_WITH(names, "2", "2")
#define SIX(entry) entry("Si Si Si") entry("C C C") entry("Si C Si") entry("C Si Si") entry("C Si C") entry("C C Si")
#define EIGHT(entry) SIX(entry) entry("Si C C") entry("Si Si C")

// One descriptor and one neuron.
#define NEP_SIZES "n_max 0 0\nbasis_size 0 0\nl_max 0 0 0\nANN 1 0\n"
#define NEP_HEAD "nep4 1 Si\ncutoff 5 4 9 9\n"
#define NEP_NUMBERS "0.10\n0.20\n0.30\n0.40\n0.50\n0.60\n0.70\n"
#define NEP NEP_HEAD NEP_SIZES NEP_NUMBERS

#define BUCKINGHAM(keys)                                                                                               \
    "pair = { style = \"buckingham\"; cutoff = 6; coefficients = ({ types = [1, 1]; " keys " }); };"
#define PAIR_AT(apart, masses)                                                                                         \
    "t\n2 atoms\n2 atom types\n0 13 xlo xhi\n0 13 ylo yhi\n0 13 zlo zhi\n\nMasses\n\n" masses                          \
    "\nAtoms\n\n1 1 0 0 0\n2 2 " apart " 0 0\n"

static const char *load(Job *job, const char *file, const char *keys) {
    write_text("p.txt", "%s", file);
    return try_job(job, "solver = \"md\"; md = { steps = 0; %s };", keys);
}

static const MdProblem *loaded(Job *job, const char *file, const char *keys) {
    const char *faults = load(job, file, keys);
    require(faults[0] == '\0', "%s", faults);
    return (const MdProblem *)job->problem;
}

// Each case is the text of p.txt, the deck's keys, and a part of the message.
static void require_faults(const char *const cases[][3], int count) {
    for (int k = 0; k < count; k++) {
        Job job;
        const char *faults = load(&job, cases[k][0], cases[k][1]);
        require_text(faults, cases[k][2]);
        job_free(&job);
    }
}

static void species_choose_their_entries_and_masses(void **state) {
    (void)state;
    write_text("start.xyz", "2\nLattice=\"9 9 9\"\nC 0 0 0\nSi 2 0 0\n");
    Job job;
    const MdProblem *md =
        loaded(&job,
               "# a title\n" SIX(TERSOFF)
                   TERSOFF("Ge Ge Ge") "Si C C 1 1 0 4 2 # more follows\n\n0 9" TERSOFF_TAIL TERSOFF("Si Si C"),
               FROM("start.xyz") PAIR("tersoff", ""));
    require_near(triplet_numbers(&md->model, 1, 0, 0)[TERSOFF_N], 9, 0);
    require_near(triplet_numbers(&md->model, 0, 1, 1)[TERSOFF_N], 0.8, 0);
    require_near(md->model.cutoff, 3, 1e-15);
    assert_memory_equal(md->atoms.mass, ((double[]){12.011, 28.085}), 2 * sizeof(double));
    assert_int_equal(job.notebook->notes.count, 0);
    job_free(&job);
}

static void energies_are_converted_only_if_their_unit_is_known(void **state) {
    (void)state;
#define REAL(style) "units = \"real\"; atoms = { lattice = \"sc\"; cells = [5, 5, 5]; spacing = 2.5; };" PAIR(style, "")
    Job job;
    require_near(loaded(&job, "# UNITS: metal\n" SW("Si Si Si"), REAL("sw"))->model.many_body->numbers[SW_EPSILON],
                 2 * 23.060549, 1e-12);
    job_free(&job);
    require_near(loaded(&job, SW("Si Si Si"), REAL("sw"))->model.many_body->numbers[SW_EPSILON], 2, 0);
    require_text(job.notebook->notes.texts[0], "p.txt names no units, so it is taken to be in real");
    job_free(&job);
    const Nep *nep = &loaded(&job, NEP, REAL("nep"))->model.many_body->nep;
    assert_true(nep->networks[0] == 0.1 && nep->networks[1] == 0.2 && nep->scales[0] == 0.7);
    require_near(nep->networks[2] + nep->bias, 0.7 * 23.060549, 1e-12);
    job_free(&job);
}

static void bad_triplets_name_the_line_and_cause(void **state) {
    (void)state;
    write_text("start.xyz", "2\nLattice=\"9 9 9\"\nGe 0 0 0\nSi 2 0 0\n");
    write_text("swapped.data", PAIR_AT("2", "1 12\n2 28\n"));
    write_text("close.data", PAIR_AT("0.1", "1 28\n2 12\n"));
    static const char *const cases[][3] = {
        {"# nothing\n", ONE("tersoff"), "p.txt has no entries"},
        {"", ATOMS("") "pair = { style = \"sw\"; };", "\"file\" is missing"},
        {"1 2 3\n", ONE("sw"), "p.txt:1: an entry must begin with three element names"},
        {"\nSi Si Si 3 1 0\n", ONE("tersoff"), "p.txt:2: the entry Si Si Si has 3 numbers, and should have 14"},
        {TERSOFF("C C C") "Si Si\n", ONE("tersoff"), "p.txt:2: the file ends within this entry's names"},
        {"Si Si Si 3 1 O 4\n", ONE("tersoff"), "p.txt:1: lambda3 must be"},
        {TERSOFF("Si Si Si") "14 14 1 14\n", ONE("tersoff"), "tersoff/zbl"},
        {TERSOFF("Si Si Si"), ONE("sw"), "set md.pair.style to \"tersoff\""},
        {EIGHT(SW), TWO("tersoff"), "set md.pair.style to \"sw\""},
        {SIX(TERSOFF) TERSOFF("Si C C"), TWO("tersoff"), "p.txt has no entry for Si Si C"},
        {EIGHT(SW) SW("C C C"), TWO("sw"), "p.txt:9: in the entry C C C, the elements are those of line 2 again"},
        {"Si Si Si 2 1 0 4 2 -0.6 0.8" TERSOFF_TAIL, ONE("tersoff"), "m is 2, and must be 1 or 3"},
        {"Si Si Si 3 1 0 4 0 -0.6 0.8" TERSOFF_TAIL, ONE("tersoff"), "d must be above 0"},
        {"Si Si Si 3 1 0 4 2 -0.6 0" TERSOFF_TAIL, ONE("tersoff"), "n must be above 0"},
        {SW_WITH("Si Si Si", "-2", "2"), ONE("sw"), "p.txt:1: in the entry Si Si Si, epsilon is -2"},
        {SW_WITH("Si Si Si", "2", "0"), ONE("sw"), "gives these elements no cutoff"},
        {SIX(SW) SW("Si C C") SW_WITH("Si Si C", "3", "2"), TWO("sw"), "lambda epsilon is 63, but line 3 has 42"},
        {SIX(SW) SW_WITH("Si C C", "2", "1.9") SW("Si Si C"), TWO("sw"), "sigma is 1.9, but line 4 has 2"},
        {SW("Si Si Si"), TWO("sw"), "has no element \"C\"; it has: Si"},
        {EIGHT(SW), FROM("start.xyz") PAIR("sw", ""), "type 1 is Ge, and"},
        {SW("Si Si Si"), FROM("start.xyz") PAIR("sw", ""), "is a potential for Si alone"},
        {EIGHT(SW), FROM("swapped.data") PAIR("sw", "elements = [\"Si\", \"C\"];"), "but has the mass of C (12)"},
        {EIGHT(SW), FROM("close.data") PAIR("sw", "elements = [\"Si\", \"C\"];"), "atoms 1 and 2 overlap"},
        {SW("Si Si Si"), ONE("sw") "charges = [1.0];", "which pair style sw does not take"},
        {SW("Si Si Si"), ATOMS("") PAIR("sw", "cutoff = 3;"), "does not apply to pair style sw"},
        {SW("Si Si Si"), ONE("sw") "lanes = 4;", "does not apply to a many-body potential"},
    };
    require_faults(cases, COUNT_OF(cases));
}

static void bad_models_name_the_line_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"nep3 1 Si\n", "p.txt:1: this is a nep3 model, which is not supported"},
        {"nep5_zbl 1 Si\n", "this is a nep5_zbl model"},
        {"nep4_charge1 1 Si\n", "this is a nep4_charge1 model"},
        {"nep4_dipole 1 Si\n", "this is a nep4_dipole model"},
        {"type 1 Si\n", "begins with nep4 or nep4_zbl, not \"type\""},
        {"nep4 2 Si\n", "promises 2 elements, but names 1"},
        {"nep4 1 Xx\n", "\"Xx\" is no element's symbol"},
        {"nep4_zbl 1 Si\ncutoff 5 4 9 9\n", "p.txt:2: this line should be: zbl"},
        {"nep4_zbl 1 Si\nzbl 0 0\n", "p.txt:2: \"zbl 0 0\" asks for flexible ZBL"},
        {"nep4_zbl 1 Si\nzbl 1 2 0.65\n", "ZBL cutoffs by element"},
        {"nep4 2 Si C\ncutoff 5 4 5 4 9 9\n", "p.txt:2: this line has cutoffs for each element"},
        {"nep4 1 Si\ncutoff 4 5 9 9\n", "may exceed the radial one"},
        {NEP_HEAD "n_max 20 4\n", "p.txt:3: n_max must be an integer from 0 to 19"},
        {NEP_HEAD "n_max 4 4\nbasis_size 4 4\nl_max 6 0 0\n",
         "p.txt:5: the three-body l_max must be an integer from 0 to 4"},
        {NEP_HEAD "n_max 4 4\nbasis_size 4 4\nl_max 4 2 0 1\n", "ask for more descriptors"},
        {NEP_HEAD "n_max 4 4\nbasis_size 4 4\nl_max 1 2 0\n", "four-body terms need"},
        {NEP_HEAD "n_max 4 4\nbasis_size 4 4\nl_max 4 0 0\nANN 30 30\n", "a second hidden layer"},
        {NEP_HEAD NEP_SIZES "0.1\n0.2\n", "the file ends after 2 of its 7 numbers; it is truncated"},
        {NEP_HEAD NEP_SIZES "0.1\nnan\n", "p.txt:8: a parameter must be"},
        {NEP "0.8\n", "p.txt:14: the file goes on after the 7 numbers"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++)
        require_faults((const char *const[][3]){{cases[k][0], ONE("nep"), cases[k][1]}}, 1);
}

// A cut inside a Tersoff file's very last number cannot be told from a whole file, so that gets a note.
static void no_part_of_a_file_passes_for_the_whole(void **state) {
    (void)state;
    static const char *const cases[][2] = {{NEP, ONE("nep")}, {TERSOFF("Si Si Si"), ONE("tersoff")}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        for (int length = 0; length < (int)strlen(cases[k][0]) - 1; length++) {
            Job job;
            const char *faults = load(&job, format_path("%.*s", length, cases[k][0]).text, cases[k][1]);
            require_text(faults[0] || job.notebook->notes.count == 0 ? faults : job.notebook->notes.texts[0], "p.txt");
            job_free(&job);
        }
    }
}

static void buckingham_pairs_come_from_the_deck_or_a_data_file(void **state) {
    (void)state;
    write_text("start.data", PAIR_AT("2", "1 28\n2 16\n") "\nPairIJ Coeffs # buck\n\n1 1 0 1 0\n1 2 18000 0.2 130 5\n"
                                                          "2 2 1400 0.36 175\n");
    Job job;
    const MdProblem *md = loaded(&job, "", FROM("start.data") "pair = { cutoff = 6; };");
    assert_true(md->pair_style == STYLE_BUCKINGHAM && md->model.curves[0].cutoff == 0);
    assert_memory_equal(formula_values(md, 2), ((double[]){18000, 0.2, 130, 5}), 4 * sizeof(double));
    const double top = md->model.curves[1].barrier;
    require_near(18000 / 0.2 * exp(-top / 0.2) / (6 * 130 / pow(top, 7)), 1, 1e-9);
    require(top < 1.4 && md->model.length_scale > top, "the barrier is at %g", top);
    job_free(&job);

    static const char *const cases[][3] = {
        {"", ATOMS("") BUCKINGHAM("a = 1400; rho = 2.76; c = 175;"), "if the source has exp(-b r), give 1 / b"},
        {"", ATOMS("") BUCKINGHAM("a = 1400; c = 175;"), "\"rho\""},
        {"", ATOMS("fractions = [1, 1];") BUCKINGHAM("a = 1400; rho = 0.3; c = 0;"),
         "add { types = [1, 2]; a = ...; rho = ...; c = ...; }"},
    };
    require_faults(cases, COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(species_choose_their_entries_and_masses),
        cmocka_unit_test(energies_are_converted_only_if_their_unit_is_known),
        cmocka_unit_test(bad_triplets_name_the_line_and_cause),
        cmocka_unit_test(bad_models_name_the_line_and_cause),
        cmocka_unit_test(no_part_of_a_file_passes_for_the_whole),
        cmocka_unit_test(buckingham_pairs_come_from_the_deck_or_a_data_file),
    };
    return RUN_TESTS(tests) != 0;
}
