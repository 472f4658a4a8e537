// Deck text: what is read rightly, and how each fault is reported.
#include "validation/tests/support/support.h"

#include "app/deck/deck.h"
#include "solvers/io/text/text.h"
#include "solvers/md/md.h"
#include <inttypes.h>
#include <stdlib.h>

#define HEAD "solver = \"md\";\nmd = {\n atoms = { lattice = \"fcc\"; cells = [4, 4, 4]; density = 0.8; };\n"

// The deck's own keys start on line 4.
static const char *faults_of(const char *md_keys) {
    Job job;
    const char *faults = try_job(&job, HEAD "%s\n};\n", md_keys);
    job_free(&job);
    return faults;
}

static double value_of(const char *md_keys, const char *path) {
    Job job;
    assert_string_equal(try_job(&job, HEAD "%s\n};\n", md_keys), "");
    const double value = setting_real(job.deck, path);
    job_free(&job);
    return value;
}

static void numbers_keep_their_values(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double value;
    } counts[] = {{"1e6", 1e6},
                  {"3000000000", 3e9},
                  {"4294967297", 4294967297.0},
                  {"5000000000L", 5e9},
                  {"0xFFFFFFFF", 4294967295.0},
                  {"010", 10},
                  {"09", 9},
                  {"100.0", 100},
                  {"+7", 7},
                  {"1.5D3", 1500}};
    for (int k = 0; k < COUNT_OF(counts); k++)
        require_near(value_of(format_path("steps = %s;", counts[k].text).text, "md.steps"), counts[k].value, 0);
    require_near(value_of("steps = 1; dt = 1;", "md.dt"), 1, 0);
    require_near(value_of("steps : 1, dt : .25e-2", "md.dt"), 0.0025, 0);
}

// Half are near a whole number just over 2^53, where rounding twice would go wrong.
static void reals_have_the_bits_of_strtod(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 400000; trial++) {
        char text[64];
        const double uniform = next_uniform(&random);
        const int spread = (int)(60 * next_uniform(&random));
        if (trial % 2) {
            snprintf(text, sizeof text, "%.*e", 14 + trial % 5, (uniform - 0.5) * pow(10, spread - 30));
        } else {
            snprintf(text, sizeof text, "%" PRId64 ".%03de-%d", (int64_t)(0x1p53 * (1 + uniform / 10)) + spread % 2,
                     spread % 3, trial % 3);
        }
        double value = 0;
        require(parse_real(text, &value) && value == strtod(text, NULL), "%s is read as %.17g", text, value);
    }
}

static void editors_habits_change_nothing(void **state) {
    (void)state;
    Job clean, untidy;
    assert_string_equal(try_job(&clean, HEAD "steps = 5; pair = { shift = true; }; };\n"), "");
    assert_string_equal(
        try_job(&untidy,
                "\xEF\xBB\xBF/* a \" */ md = {\r\n\tpair={shift=TRUE}\r\n steps=5 // \xC3\xA5\r\n"
                "atoms = { density = 8e-1; cells = (4, 4.0, 4,); lattice = \"FCC\"; } } solver = \"md\" # no newline"),
        "");
    assert_string_equal(clean.resolved_deck, untidy.resolved_deck);
    job_free(&clean);
    job_free(&untidy);
}

static void each_fault_names_its_line_key_and_cure(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"steps = 2.7;",
         "deck.cfg:4: md.steps: must be an integer from 0 to 100000000000000, not 2.7; write a whole number"},
        {"steps = 99999999999999999999;", "deck.cfg:4: md.steps: must be an integer from 0 to 100000000000000, not "
                                          "99999999999999999999; that is too large"},
        {"steps = 1; dt = 1e999;", "deck.cfg:4: dt: 1e999 is not a number that a double can hold"},
        {"steps = 1; dt = 1e-999;", "deck.cfg:4: dt: 1e-999 is not a number"},
        {"steps = 1; dt = .;", "deck.cfg:4: dt: . is not a number"},
        {"steps = 1; dt = nan;", "deck.cfg:4: dt: nan is not a value"},
        {"steps = 1_000;", "deck.cfg:4: steps: 1_000 is not a number"},
        {"steps = 1; dt = 0,005;", "deck.cfg:4: dt: write a number with a decimal point"},
        {"steps = 1,000,000;", "deck.cfg:4: steps: write a number with a decimal point and no commas"},
        {"steps = 1; dt = 2 fs;", "deck.cfg:4: dt: fs follows another value; a key takes one value, with no unit"},
        {"steps = 1; dt = 0;", "deck.cfg:4: md.dt: must be a number above 0, not 0"},
        {"steps = \"10\";", "not \"10\"; write it without quotes"},
        {"steps = 1; units = lj;", "deck.cfg:4: units: lj is not a value; put text in double quotes"},
        {"steps = 1; units = 'lj';", "deck.cfg:4: units: 'lj' is not a value; put text in double quotes"},
        {"steps = 1; units = \"si\";", "deck.cfg:4: md.units: must be one of \"lj\", \"metal\", \"real\", not \"si\""},
        {"steps = 1; units = \"lj\" \"j\";", "deck.cfg:4: units: \"j\" follows another value"},
        {"steps = 1; units = \xE2\x80\x9Clj\xE2\x80\x9D;",
         "deck.cfg:4: column 20 has a curly quote; type \" in its place"},
        {"steps = 1; pair = { shift = yes; };", "deck.cfg:4: shift: yes is not a value"},
        {"steps = 1;\n/* open", "deck.cfg:5: this comment is never closed"},
        {"steps = 1;\n\" dt = 1;", "deck.cfg:5: a \" on this line is never closed"},
        {"steps = 1; pair = {", "deck.cfg:2: the { on this line is never closed"},
        {"steps = 1; masses = [1);", "deck.cfg:4: this ) does not match the [ of line 4"},
        {"steps = 1;\n dt = ;", "deck.cfg:5: syntax error at `= ;`"},
        {"steps = 1;\nsteps = 2;", "deck.cfg:5: md.steps: is given twice, first at deck.cfg:4; remove one"},
        {"stesp = 1;", "deck.cfg:4: md.stesp: unknown key; did you mean \"steps\"?"},
        {"steps = 1; cutoff = 3;", "deck.cfg:4: md.cutoff: unknown key here; did you mean md.pair.cutoff?"},
        {"steps = 1; pair.cutoff = 3;",
         "deck.cfg:4: md.pair.cutoff: a key cannot have a dot; write pair = { cutoff = ...; };"},
        {"", "deck.cfg:2: md: \"steps\" is missing"},
        {"steps = 1; masses = [\n1,\n-2\n];", "deck.cfg:6: md.masses[1]: must be a number above 0, not -2"},
        {"steps = 1; masses = [39,948];", "deck.cfg:4: md.masses: must have one mass for each of the 1 types, not 2"},
        {"steps = 1; pair = { shift = true; tail = true; };",
         "deck.cfg:4: md.pair.tail: corrects a potential that is not shifted"},
        {"steps = 1; pair = { cutoff = 3.5; }; restraints = ({ atoms = \"all\"; k = 1; });",
         "deck.cfg:4: md.pair: the box is 6.8399 wide along x, under two cutoffs (7)"},
        {"steps = 1; pair = { coefficients = ({ types = [1, 2]; epsilon = 1; sigma = 1; }); };",
         "md.pair.coefficients[0].types: the atoms have only 1 type"},
        {"steps = 1; lanes = 3;", "deck.cfg:4: md.lanes: must be 1, 2, 4, 8, 16 or 32"},
        {"steps = 1; thermostat = { temperature = 1; damping = 0.001; };", "md.thermostat.damping: is a time"},
        {"steps = 1; units = \"real\";", "type 1 has no mass"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const char *faults = faults_of(cases[k][0]);
        require_text(faults, cases[k][1]);
        const bool has_several = strstr(cases[k][0], "real") || strstr(cases[k][0], "[1, 2]");
        require(has_several || strchr(faults, '\n')[1] == '\0', "one mistake made several faults:\n%s", faults);
    }
}

static void all_faults_come_in_one_pass(void **state) {
    (void)state;
    Job job;
    const char *faults = try_job(
        &job,
        "solver = \"md\";\nprecison = \"mixed\";\noutput = { every = -1; };\nmd = {\n"
        "atoms = { file = \"absent.data\"; cells = [1, 2]; };\ndt = 1e999;\nunits = lj;\nsteps = 2.7;\nsteps = 3;\n};");
    static const char *const parts[] = {
        ":2: precison",       ":3: output.every", ":5: md.atoms.file: cannot read absent.data",
        ":5: md.atoms.cells", ":6: dt",           ":7: units",
        ":8: md.steps",       ":9: md.steps"};
    for (int k = 0; k < COUNT_OF(parts); k++) require_text(faults, parts[k]);
    job_free(&job);
}

static void includes_are_relative_to_the_file_that_names_them(void **state) {
    (void)state;
    require_ok(make_folder("parts/deep", &test_error));
    write_text("parts/one.cfg", "@include \"deep/two.cfg\"");
    write_text("parts/deep/two.cfg", "\natoms = { file = \"pair.xyz\"; box = [9, 9, 9]; };");
    write_text("parts/deep/pair.xyz", "2\n\nAr 0 0 0\nAr 1 1 1\n");
    Job job;
    assert_string_equal(try_job(&job, "solver = \"md\"; md = { steps = 1; @include \"parts/one.cfg\"; };"), "");
    assert_int_equal(job.problem->site_count, 2);
    job_free(&job);

    write_text("parts/deep/two.cfg", "\ndt = -1;");
    require_text(faults_of("steps = 1;\n@include \"parts/one.cfg\""), "parts/deep/two.cfg:2: md.dt:");
    require_text(faults_of("@include \"parts\""), "deck.cfg:4: parts is a folder");
    write_text("loop.cfg", "@include \"loop.cfg\"\n");
    require_text(faults_of("@include \"loop.cfg\""), "loop.cfg:1: includes nest more than 10 deep");
}

static void a_resolved_deck_resolves_to_itself(void **state) {
    (void)state;
    write_text("a \"b\\.xyz", "2\n\nAr 0 0 0\nKr 1 1 1\n");
    Job first, second;
    assert_string_equal(
        try_job(
            &first,
            "solver = \"md\"; md = { atoms = { file = \"a \\\"b\\\\.xyz\"; box = [9, 9.5, 9]; seed = 9007199254740993; "
            "};"
            "dt = 1.2345678901234567e-7; steps = 5e9; thermostat = { temperature = 0.1; }; pair = { coefficients = ("
            "{ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, 2]; epsilon = 2; sigma = 1.1; }); }; };"),
        "");
    assert_string_equal(try_job(&second, "%s", first.resolved_deck), "");
    assert_string_equal(first.resolved_deck, second.resolved_deck);
    require_near(setting_real(second.deck, "md.dt"), 1.2345678901234567e-7, 0);
    assert_int_equal(setting_integer(second.deck, "md.atoms.seed"), 9007199254740993);
    require_text(first.resolved_deck, "masses = [1.0, 1.0];");
    job_free(&first);
    job_free(&second);
}

static void mixing_rules_follow_lammps(void **state) {
    (void)state;
    static const struct {
        const char *rule;
        LjCoefficients mixed;
    } cases[] = {{"geometric", {2, 1.4142135623730951, 2.449489742783178}},
                 {"arithmetic", {2, 1.5, 2.5}},
                 {"sixthpower", {32.0 / 65, 1.786407610101892, 2.7104445811258095}}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        load_md(&job, (Mode){"double", "tree"}, "",
                "atoms = { lattice = \"sc\"; cells = [3, 3, 3]; spacing = 3; fractions = [2, 1]; }; steps = 0;"
                "pair = { mix = \"%s\"; cutoff = 2; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; },"
                "{ types = [2, 2]; epsilon = 4; sigma = 2; cutoff = 3; }); };",
                cases[k].rule);
        const MdModel *model = &((const MdProblem *)job.problem)->model;
        require_near(model->pairs[1].epsilon, cases[k].mixed.epsilon, 1e-14);
        require_near(model->pairs[2].sigma, cases[k].mixed.sigma, 1e-14);
        require_near(model->pairs[1].cutoff, cases[k].mixed.cutoff, 1e-14);
        int second_type = 0;
        for (int i = 0; i < 27; i++) second_type += model->type[i];
        assert_int_equal(second_type, 9);
        job_free(&job);
    }
}

// Whatever a deck is mangled into, it loads or has a fault, and it never crashes.
static void mangled_decks_are_survived(void **state) {
    (void)state;
    static const char whole[] = HEAD "steps = 3; masses = [1.5]; /* c */ pair = { coefficients = ({ types = [1, 1]; "
                                     "epsilon = 1; sigma = 1; }); }; };";
    static const char marks[] = "\"{}[]()=;,#/*@\\ \n.-e0x\xC2";
    uint64_t random = 1;
    int refused = 0;
    for (int trial = 0; trial < 2000; trial++) {
        char text[sizeof whole];
        memcpy(text, whole, sizeof whole);
        for (int k = 0; k <= trial % 3; k++)
            text[(int)(next_uniform(&random) * (sizeof whole - 1))] =
                marks[(int)(next_uniform(&random) * sizeof marks)];
        Job job;
        refused += try_job(&job, "%s", text)[0] != '\0';
        job_free(&job);
    }
    assert_in_range(refused, 1500, 1999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_keep_their_values),
        cmocka_unit_test(reals_have_the_bits_of_strtod),
        cmocka_unit_test(editors_habits_change_nothing),
        cmocka_unit_test(each_fault_names_its_line_key_and_cure),
        cmocka_unit_test(all_faults_come_in_one_pass),
        cmocka_unit_test(includes_are_relative_to_the_file_that_names_them),
        cmocka_unit_test(a_resolved_deck_resolves_to_itself),
        cmocka_unit_test(mixing_rules_follow_lammps),
        cmocka_unit_test(mangled_decks_are_survived),
    };
    return RUN_TESTS(tests) != 0;
}
