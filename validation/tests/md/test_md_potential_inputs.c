// Morse coefficients, table files and embedded-atom files: the curves that they give, and each way of being wrong.
#include "validation/tests/support/support.h"

#include "solvers/io/text/text.h"
#include "solvers/md/terms/curves.h"

#define ONE_TYPE "atoms = { lattice = \"sc\"; cells = [5, 5, 5]; spacing = 2; };"
#define TWO_TYPES "atoms = { lattice = \"sc\"; cells = [5, 5, 5]; spacing = 2; fractions = [1, 1]; };"
#define METAL "units = \"metal\"; "
#define TABLE_PAIR(keys)                                                                                               \
    "pair = { style = \"table\"; file = \"p.txt\"; coefficients = ({ types = [1, 1]; " keys " }); };"
#define TABLE_DECK ONE_TYPE TABLE_PAIR("keyword = \"A\";")
#define EAM_PAIR(keys) "pair = { style = \"eam\"; file = \"p.txt\"; " keys " };"
#define EAM_DECK METAL ONE_TYPE EAM_PAIR("")
#define MORSE_ENTRY(types) "{ types = [" types "]; depth = 2; alpha = 3; r0 = 1.5; }"
#define TWO_ATOMS(apart, rest)                                                                                         \
    "t\n2 atoms\n1 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n\nAtoms\n\n1 1 0 0 0\n2 1 " apart " 0 0\n" rest

// u = (3 - r)^2
#define ROWS "1 1 4 4\n2 1.5 2.25 3\n3 2 1 2\n4 2.5 0.25 1\n5 3 0 0\n"

#define GRIDS "7 0.5 7 0.6 3\n"
#define SEVEN "0 1 4 9 16\n25 36\n"
#define FUNCFL_HEAD "title\n29 63.5 3 FCC\n" GRIDS
#define FUNCFL FUNCFL_HEAD SEVEN "6 5 4 3 2 1 0\n" SEVEN
#define SETFL_HEAD "a\n1 2\n\n2 Ni Cu\n" GRIDS
#define NICKEL "28 58.7 3.5 fcc\n" SEVEN "1 1 1 1 1 1 1\n"
#define COPPER "29 63.5 0 none\n" SEVEN "2 2 2 2 2 2 2\n"
#define PAIRS "3 3 3 3 3 3 3\n4 4 4 4 4 4 4\n5 5 5 5 5 5 5\n"
#define SETFL SETFL_HEAD NICKEL COPPER PAIRS

static const char *load(Job *job, const char *keys) {
    return try_job(job, "solver = \"md\"; md = { steps = 0; %s };", keys);
}

static const MdProblem *loaded(Job *job, const char *keys) {
    const char *faults = load(job, keys);
    require(faults[0] == '\0', "%s", faults);
    return (const MdProblem *)job->problem;
}

// Each case is the text of p.txt, the deck's keys, and a part of the message.
static void require_faults(const char *const cases[][3], int count) {
    for (int k = 0; k < count; k++) {
        write_text("p.txt", "%s", cases[k][0]);
        Job job;
        const char *faults = load(&job, cases[k][1]);
        require_text(faults, cases[k][2]);
        job_free(&job);
    }
}

static CurvePoint point_of(const Curve *curve, double x) {
    const double place = (x - curve->start) / curve->spacing;
    const int k = (int)fmin(place, curve->knots - 2);
    return hermite_piece((CurvePoint){curve->value[k], curve->slope[k]},
                         (CurvePoint){curve->value[k + 1], curve->slope[k + 1]}, curve->spacing, place - k);
}

static void morse_curves_follow_the_formula(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = loaded(&job, TWO_TYPES "pair = { style = \"morse\"; cutoff = 4; coefficients = (" MORSE_ENTRY(
                                           "1, 1") ", "
                                                   "{ types = [2, 1]; depth = 1; alpha = 40; r0 = 1.8; cutoff = 2.5; "
                                                   "}, { types = [2, 2]; depth = 0; alpha = 1; r0 = 1; }); };");
    const PairCurve *curves = md->model.curves;
    assert_true(md->pair_style == STYLE_MORSE && md->model.pair_form == PAIR_CURVES && !md->model.pairs);
    for (int k = 0; k < 100; k++) {
        const double r = 1 + 0.0299 * k, decay = exp(-3 * (r - 1.5));
        require_near(point_of(&curves[0].curve, r).value, 2 * (decay * decay - 2 * decay), 1e-11);
        require_near(point_of(&curves[0].curve, r).slope, 12 * (decay - decay * decay), 1e-8);
    }
    require_near(curves[0].curve.start, 0, 0);
    require_near(curves[1].cutoff, 2.5, 0);
    require(curves[2].curve.value[0] < 1e13 && formula_values(md, 2)[1] == 40,
            "a steep wall must stay within single precision");
    require_near(curves[3].cutoff, 0, 0);
    require_near(md->model.cutoff, 4, 0);
    require_near(md->model.energy_scale, 2, 0.01);
    require_near(md->model.length_scale, 1.5, 0.001);
    job_free(&job);
}

static void a_data_file_may_choose_morse(void **state) {
    (void)state;
    write_text("start.data", TWO_ATOMS("2", "\nPair Coeffs # morse\n\n1 2 3 1.5\n"));
    Job job;
    const MdProblem *md = loaded(&job, "atoms = { file = \"start.data\"; };");
    assert_memory_equal(md->formula.values, ((double[]){2, 3, 1.5, 2.5}), sizeof(double[4]));
    require_text(job.resolved_deck, "style = \"morse\"");
    job_free(&job);
    loaded(&job, "atoms = { file = \"start.data\"; }; pair = { style = \"lj\"; };");
    require_text(job.notebook->notes.texts[0], "start.data:13: these pair coefficients are not used");
    job_free(&job);
}

static void keys_must_suit_the_style(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"",
         TWO_TYPES "pair = { style = \"morse\"; coefficients = (" MORSE_ENTRY("1, 1") ", " MORSE_ENTRY("2, 2") "); };",
         "types 1 and 2 have no coefficients, and this style does not mix them"},
        {"", ONE_TYPE "pair = { coefficients = (" MORSE_ENTRY("1, 1") "); };",
         "coefficients[0].depth: does not apply to pair style lj"},
        {"", ONE_TYPE "pair = { style = \"morse\"; coefficients = ({ types = [1, 1]; depth = 1; r0 = 1; }); };",
         "\"alpha\" is missing"},
        {"", ONE_TYPE "pair = { coefficients = ({ types = [1, 1]; sigma = 1; }); };", "\"epsilon\" is missing"},
        {"", ONE_TYPE "pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 0; }); };",
         "sigma: must be above 0, unless epsilon is 0"},
        {"", ONE_TYPE "pair = { style = \"morse\"; tail = true; };",
         "md.pair.tail: does not apply to pair style morse"},
        {"", ONE_TYPE "pair = { style = \"morse\"; mix = \"arithmetic\"; };", "md.pair.mix: does not apply"},
        {"", ONE_TYPE "pair = { style = \"morse\"; cutoff = 1; coefficients = (" MORSE_ENTRY("1, 1") "); };",
         "a cutoff of at least their r0"},
        {"", METAL ONE_TYPE "pair = { style = \"morse\"; coefficients = (" MORSE_ENTRY("1, 1") "); };",
         "\"cutoff\" is missing"},
        {"", ONE_TYPE "pair = { file = \"p.txt\"; };", "md.pair.file: does not apply to pair style lj"},
        {"", METAL ONE_TYPE EAM_PAIR("shift = true;"), "md.pair.shift: does not apply to pair style eam"},
        {"", METAL ONE_TYPE EAM_PAIR("cutoff = 3;"), "md.pair.cutoff: does not apply to pair style eam"},
        {"", METAL ONE_TYPE "pair = { style = \"eam\"; };", "type 1 has no potential; add \"file\""},
        {"", ONE_TYPE "pair = { style = \"table\"; coefficients = ({ types = [1, 1]; keyword = \"A\"; }); };",
         "\"file\" is missing"},
        {"", ONE_TYPE TABLE_PAIR("keyword = \"none\";"), "no pair has a cutoff"},
        {"",
         "atoms = { lattice = \"sc\"; cells = [5, 5, 5]; spacing = 2; fractions = "
         "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]; };"
         "pair = { style = \"morse\"; };",
         "takes at most 32 atom types, and there are 33"},
    };
    require_faults(cases, COUNT_OF(cases));
}

// A Hermite curve is exact for a parabola, however it is spaced.
static void tables_give_one_curve_however_they_are_spaced(void **state) {
    (void)state;
    char squares[1000] = "A\nN 5 RSQ 1 3 FPRIME -2 -2\n\n";
    for (int k = 0; k < 5; k++) {
        const double r = sqrt(1 + 2 * k);
        text_append(squares, sizeof squares, "%d %.4f %.17g %.17g\n", k + 1, r, (3 - r) * (3 - r), 2 * (3 - r));
    }
    const char *const texts[] = {
        "A\nN 5\n\n" ROWS,
        "# a comment\n\nAB\nN 2 BITMAP 1 2\n\n1 1 1 1\n2 2 2 2\n\nA and more\r\nR 1 3 N 5\r\n" ROWS "\nB\nN 1",
        "A\nN 4\n\n1 1 4 4\n2 1.1 3.61 3.8\n3 2 1 2\n4 3 0 0\n", squares};
    for (int k = 0; k < COUNT_OF(texts); k++) {
        write_text("p.txt", "%s", texts[k]);
        Job job;
        const MdProblem *md = loaded(&job, TABLE_DECK);
        const PairCurve *pair = md->model.curves;
        assert_true(job.notebook->notes.count == 0 && (k < 2 ? pair->curve.knots == 5 : pair->curve.knots > 1000));
        require_near(pair->curve.start, 1, 0);
        require_near(pair->cutoff, 3, 0);
        require_near(point_of(&pair->curve, 1.7).value, 1.69, 1e-13);
        require_near(point_of(&pair->curve, 1.7).slope, -2.6, 1e-10);
        job_free(&job);
    }
}

static void tables_heed_cutoffs_units_and_their_own_files(void **state) {
    (void)state;
    write_text("p.txt", "# UNITS: metal\nA\nN 5\n\n" ROWS);
    write_text("q.txt", "B\nN 5 R 1 3.02\n\n" ROWS);
    Job job;
    const MdProblem *md = loaded(&job, "units = \"real\"; masses = [1, 1];" TWO_TYPES
                                       "pair = { style = \"table\"; file = \"p.txt\"; cutoff = 2.8; coefficients = ({ "
                                       "types = [1, 1]; keyword = \"A\"; },"
                                       "{ types = [1, 2]; keyword = \"none\"; }, { types = [2, 2]; file = \"q.txt\"; "
                                       "keyword = \"B\"; cutoff = 2; }); };");
    const PairCurve *curves = md->model.curves;
    assert_true(curves[0].cutoff == 2.8 && curves[1].cutoff == 0 && curves[2].cutoff == 0 && curves[3].cutoff == 2);
    require_near(curves[0].curve.value[0], 4 * 23.060549, 1e-12);
    require_near(curves[3].curve.value[0], 4, 0);
    require_text(job.notebook->notes.texts[0], "q.txt:5: this distance is not where the table's R or RSQ puts it");
    job_free(&job);
}

// A Lennard-Jones table from 0.8 to `end`, which holds zeros from 2.5 on. Under r = 1.5 its energy is `step` too high.
static void write_lj_table(int rows, double end, int decimals, double step) {
    FILE *file = fopen("p.txt", "w");
    require(file, "cannot write the table");
    fprintf(file, "A\nN %d R 0.8 %g\n\n", rows, end);
    for (int k = 0; k < rows; k++) {
        const double r = 0.8 + (end - 0.8) * k / (rows - 1), s6 = r < 2.5 - 1e-9 ? pow(r, -6) : 0;
        fprintf(file, "%d %.15g %.*f %.15g\n", k + 1, r, decimals, 4 * s6 * (s6 - 1) + step * (r < 1.499),
                24 * s6 * (2 * s6 - 1) / r);
    }
    assert_int_equal(fclose(file), 0);
}

static void steps_in_a_table_make_no_spike_of_force(void **state) {
    (void)state;
    static const struct {
        int rows;
        double end;
        int decimals; // of the energy
        double tolerance;
    } cases[] = {{851, 2.5, 15, 1e-5}, {1101, 3, 15, 1e-5}, {171, 2.5, 15, 1e-3}, {851, 2.5, 3, 1e-3}};
    Job job;
    for (int k = 0; k < COUNT_OF(cases); k++) {
        write_lj_table(cases[k].rows, cases[k].end, cases[k].decimals, 0);
        const PairCurve *pair = loaded(&job, TABLE_DECK)->model.curves;
        require_near(pair->cutoff, 2.5, 1e-12);
        for (int point = 0; point < 5000; point++) {
            const double r = 1 + 1.5 * point / 5000, s6 = pow(r, -6), force = 24 * s6 * (2 * s6 - 1) / r;
            const CurvePoint found = point_of(&pair->curve, r);
            // Over the last interval the force falls to the last row's zero.
            const double share = fmin(1, (2.5 - r) / pair->curve.spacing);
            const double tolerance = r < 2.5 - 3 * pair->curve.spacing ? cases[k].tolerance : 0.005;
            require_near(-found.slope, share * force, tolerance);
            require_near(found.value, 4 * s6 * (s6 - 1), 1e-3);
        }
        job_free(&job);
    }
    write_lj_table(851, 2.5, 15, 0.1);
    require_text(load(&job, TABLE_DECK), "but its forces from r = 1.5 inward give -0.32266");
    job_free(&job);
    loaded(&job, ONE_TYPE TABLE_PAIR("keyword = \"A\"; cutoff = 1.4;"));
    job_free(&job);
}

static void bad_tables_name_the_line_and_cause(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"", TABLE_DECK, "p.txt has no table with the keyword \"A\"; it has: none"},
        {"B\nN 5\n\n" ROWS "\nC\nN 5\n\n" ROWS, TABLE_DECK, "it has: B C"},
        {"A\n", TABLE_DECK, "p.txt:1: the file ends after the keyword A; it is truncated"},
        {"A\nR 1 3\n" ROWS, TABLE_DECK, "p.txt:2: the table A has no N"},
        {"A\nN 5 R 1\n" ROWS, TABLE_DECK, "p.txt:2: R must be followed by two numbers"},
        {"A\nN 5 R 3 1\n" ROWS, TABLE_DECK, "p.txt:2: the range must be"},
        {"A\nN 1\n", TABLE_DECK, "p.txt:2: N must be an integer from 2 to"},
        {"A\nN 5 EQ 1\n" ROWS, TABLE_DECK, "p.txt:2: \"EQ\" is not a parameter of a pair table"},
        {"A\nN 4 BITMAP 1 3\n" ROWS, TABLE_DECK, "p.txt:2: BITMAP tables are not supported"},
        {"A\nN 6\n\n" ROWS, TABLE_DECK,
         "p.txt:8: the table A ends after 5 of the 6 lines that its N promises; the file is truncated"},
        {"A\nN 6\n\n" ROWS "\nB\nN 5\n", TABLE_DECK,
         "p.txt:10: the table A ends after 5 of the 6 lines that its N promises; correct N"},
        {"A\nN 4\n\n" ROWS, TABLE_DECK, "p.txt:8: the table A has more than the 4 lines"},
        {"A\nN 2\n\n1 1 4 4\n2 2 1", TABLE_DECK, "p.txt:5: this line has 3 values"},
        {"A\nN 2\n\n1 1 4 4.000\n2 2 1 2.0", TABLE_DECK, "p.txt:5: the file seems truncated"},
        {"A\nN 2\n\n1 1 inf 4\n", TABLE_DECK, "p.txt:4: the energy must be a finite number, not \"inf\""},
        {"A\nN 2\n\n1 2 1 2\n2 1 4 4\n", TABLE_DECK, "p.txt:5: the distance is 1, but distances must increase"},
        {"A\nN 3\n\n1 1 4 -4\n2 2 1 -2\n3 3 0 0\n", TABLE_DECK,
         "p.txt:2: the forces of this table contradict its energies"},
        {"A\nN 3\n\n1 1 4 0\n2 2 1 0\n3 3 0 0\n", TABLE_DECK, "the energy falls by 3, but the forces do work of 0"},
        {"# UNITS: metal\nA\nN 5\n\n" ROWS, TABLE_DECK,
         "p.txt:1: the file is in metal units, which do not convert to lj"},
        {"A\nN 5\n\n" ROWS, ONE_TYPE TABLE_PAIR("keyword = \"A\"; cutoff = 3.5;"),
         "the cutoff is 3.5, but the table A of"},
        {"A\nN 5\n\n" ROWS, TWO_TYPES TABLE_PAIR("keyword = \"A\";"),
         "types 2 and 2 have no coefficients; add { types = [2, 2]; keyword"},
    };
    require_faults(cases, COUNT_OF(cases));
}

static void overlaps_depend_on_the_curve(void **state) {
    (void)state;
    Job job;
    write_text("start.data", TWO_ATOMS("0.2", ""));
    write_text("p.txt", "A\nN 5\n\n" ROWS);
    require_text(load(&job, "atoms = { file = \"start.data\"; }; minimise = {};" TABLE_PAIR("keyword = \"A\";")),
                 "atoms 1 and 2 overlap at step 0: they are 0.2 apart, under 1, where their table starts");
    job_free(&job);
    write_text("p.txt", "A\nN 6\n\n0 0 9 6\n" ROWS);
    loaded(&job, "atoms = { file = \"start.data\"; };" TABLE_PAIR("keyword = \"A\";"));
    job_free(&job);
#define CLOSE_MORSE                                                                                                    \
    "atoms = { file = \"start.data\"; }; pair = { style = \"morse\"; coefficients = (" MORSE_ENTRY("1, 1") "); };"
    require_text(load(&job, CLOSE_MORSE), "the least that their potential allows; move or remove one, minimise first");
    job_free(&job);
    loaded(&job, CLOSE_MORSE "minimise = {};");
    job_free(&job);
}

static void a_funcfl_file_loses_its_last_point_as_in_lammps(void **state) {
    (void)state;
    write_text("p.txt", FUNCFL);
    Job job;
    const MdProblem *md = loaded(&job, METAL TWO_TYPES EAM_PAIR(""));
    const MdModel *model = &md->model;
    const Curve *energy = &model->embeddings[1].energy;
    assert_true(model->pair_form == PAIR_EMBEDDED && energy->knots == 6 && model->curves[1].curve.knots == 6);
    assert_memory_equal(energy->slope, ((double[]){2, 4, 8, 12, 16, 18}), 6 * sizeof(double));
    require_near(model->curves[1].curve.value[1], 27.2 * 0.529 * 25, 1e-13);
    require_near(model->cutoff, 3, 0);
    require_near(md->atoms.mass[1], 63.5, 0);
    require_near(model->skin, 0.25 * 3 / sqrt(2), 1e-3);
    job_free(&job);

    md = loaded(&job, "units = \"real\"; masses = [2];" ONE_TYPE EAM_PAIR(""));
    require_near(md->model.embeddings->energy.value[2], 4 * 23.060549, 1e-12);
    require_near(md->model.embeddings->density.value[2], 4, 0);
    require_near(md->model.curves->curve.value[1], 27.2 * 0.529 * 25 * 23.060549, 1e-11);
    require_near(md->atoms.mass[0], 2, 0);
    job_free(&job);
}

static void funcfl_files_make_an_alloy_on_one_grid(void **state) {
    (void)state;
    write_text("p.txt", FUNCFL);
    write_text("q.txt", "title\n28 58.7\n7 0.75 7 0.5 2.5\n" SEVEN "2 2 2 2 2 2 2\n" SEVEN);
    Job job;
    const MdProblem *md =
        loaded(&job, METAL TWO_TYPES EAM_PAIR("coefficients = ({ types = [2, 2]; file = \"q.txt\"; });"));
    const MdModel *model = &md->model;
    require_near(model->embeddings[0].energy.spacing, 0.75, 0);
    require_near(model->embeddings[0].energy.value[1], 1.5 * 1.5, 1e-14);
    require_near(model->embeddings[1].density.value[2], 2.4 * 2.4, 1e-14);
    require_near(model->curves[2].curve.value[1], 27.2 * 0.529 * 5 * 2, 1e-12);
    require_near(model->curves[3].cutoff, 3, 0);
    require_near(md->atoms.mass[1], 58.7, 0);
    job_free(&job);
}

static void setfl_elements_are_mapped_to_types(void **state) {
    (void)state;
    write_text("p.txt", SETFL);
    write_text("start.xyz",
               "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:pos:R:3:mass:R:1\nCu 0 0 0 63.5\nNi 2 0 0 1\n");
    static const char *const decks[] = {METAL TWO_TYPES EAM_PAIR("elements = [\"Cu\", \"Ni\"];"),
                                        METAL "atoms = { file = \"start.xyz\"; };" EAM_PAIR("")};
    for (int k = 0; k < COUNT_OF(decks); k++) {
        Job job;
        const MdProblem *md = loaded(&job, decks[k]);
        const MdModel *model = &md->model;
        assert_int_equal(model->embeddings->energy.knots, 7);
        for (int pair = 0; pair < 4; pair++)
            require_near(model->curves[pair].curve.value[3], ((double[]){5, 4, 4, 3})[pair], 0);
        assert_true(model->embeddings[0].density.value[0] == 2 && model->embeddings[1].density.value[0] == 1);
        assert_memory_equal(md->atoms.mass, ((double[]){63.5, 58.7}), 2 * sizeof(double));
        assert_int_equal(job.notebook->notes.count, 0);
        job_free(&job);
    }
}

static void spare_values_after_a_function_are_dropped(void **state) {
    (void)state;
    write_text("p.txt", SETFL_HEAD "28 58.7 3.5 fcc\n0 1 4 9 16\n25 36 49\n1 1 1 1 1 1 1 8\n" COPPER
                                   "3 3 3 3 3 3 3 8 8\n4 4 4 4 4 4 4\n5 5 5 5 5 5 5 8\n");
    Job job;
    const MdModel *model = &loaded(&job, METAL TWO_TYPES EAM_PAIR("elements = [\"Ni\", \"Cu\"];"))->model;
    for (int k = 0; k < 7; k++) {
        require_near(model->embeddings->density.value[k], 1, 0);
        require_near(model->curves[1].curve.value[k], 4, 0);
    }
    job_free(&job);
}

static void each_species_needs_its_own_potential(void **state) {
    (void)state;
#define ALLOY METAL "atoms = { file = \"start.xyz\"; };"
#define OWN_FILE(type) "coefficients = ({ types = [" type ", " type "]; file = \"q.txt\"; });"
    write_text("start.xyz", "2\nLattice=\"9 9 9\"\nNi 0 0 0\nCu 2 0 0\n");
    write_text("start.data", TWO_ATOMS("2", "\nMasses\n\n1 58.7\n"));
    write_text("q.txt", "title\n28 58.7 3 FCC\n" GRIDS SEVEN SEVEN SEVEN);
    static const char *const cases[][3] = {
        {FUNCFL, ALLOY EAM_PAIR(""), "p.txt is a potential for Cu alone"},
        {"title\n1 63.5\n" GRIDS SEVEN SEVEN SEVEN, ALLOY EAM_PAIR(""), "p.txt is a potential for one element alone"},
        {"a\n\n\n1 Cu\n" GRIDS COPPER SEVEN, ALLOY EAM_PAIR(""), "type 1 is Ni, but"},
        {FUNCFL, ALLOY EAM_PAIR(OWN_FILE("2")), "type 1 is Ni, but type 2 is given that element's potential"},
        {SETFL, ALLOY EAM_PAIR("elements = [\"Cu\", \"Ni\"];"), "type 1 is Ni, but type 2 is given"},
        {FUNCFL, METAL "atoms = { file = \"start.data\"; };" EAM_PAIR(""),
         "type 1 has a mass of 58.7, but its potential is for an element of mass 63.5"},
    };
    require_faults(cases, COUNT_OF(cases));
    Job job;
    require_near(loaded(&job, ALLOY EAM_PAIR(OWN_FILE("1")))->atoms.mass[0], 58.7, 0);
    job_free(&job);
    require_near(loaded(&job, METAL "atoms = { file = \"start.data\"; }; masses = [65];" EAM_PAIR(""))->atoms.mass[0],
                 65, 0);
    job_free(&job);
    write_text("p.txt", SETFL);
    loaded(&job, ALLOY EAM_PAIR("elements = [\"Cu\", \"Cu\"];"));
    require_text(job.notebook->notes.texts[0], "type 1 is Ni, and runs with a potential for Cu");
    job_free(&job);
}

static void the_advice_for_a_narrow_box_works(void **state) {
    (void)state;
#define HELD "restraints = ({ atoms = \"all\"; k = 1; });" // which a narrow box cannot have
#define CELLS(cells) HELD "atoms = { lattice = \"sc\"; cells = " cells "; spacing = 2.33333333; };"
#define CUTOFF(cutoff, sigma)                                                                                          \
    "pair = { cutoff = " cutoff "; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = " sigma "; }); };"
    write_text("p.txt", FUNCFL);
    write_text("start.xyz", "1\nLattice=\"2.9 3 9\"\nCu 0 0 0\n");
    static const char *const cases[][3] = {
        {METAL CELLS("[2, 4, 1]") EAM_PAIR(""), "; set md.atoms.cells = [3, 4, 3]\n",
         METAL CELLS("[3, 4, 3]") EAM_PAIR("")},
        {METAL HELD "atoms = { file = \"start.xyz\"; };" EAM_PAIR(""), "; set md.atoms.replicate = [3, 2, 1]\n",
         METAL HELD "atoms = { file = \"start.xyz\"; replicate = [3, 2, 1]; };" EAM_PAIR("")},
        {CELLS("[1, 1, 1]") CUTOFF("2", "1"), "or make every cutoff at most 1.166\n",
         CELLS("[1, 1, 1]") CUTOFF("1.166", "1")},
        {CELLS("[1, 1, 1]") CUTOFF("2", "1.5"), "[2, 2, 2]\n", CELLS("[2, 2, 2]") CUTOFF("2", "1.5")},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        require_text(load(&job, cases[k][0]), cases[k][1]);
        job_free(&job);
        loaded(&job, cases[k][2]);
        job_free(&job);
    }
}

static void bad_eam_files_name_the_line_and_cause(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"", EAM_DECK, "this is neither a funcfl file"},
        {"rc = 4\ndelr = 0.1\naugt1 = 0\n", EAM_DECK, "such as meam, are not supported"},
        {"title\n29 63.5\n7 0.5 7\n", EAM_DECK, "p.txt:3: this line should be: Nrho drho Nr dr cutoff"},
        {"title\n29 63.5\n2 0.5 7 0.6 3\n", EAM_DECK, "p.txt:3: Nrho must be an integer from 6 to"},
        {"title\n29 63.5\n7 0.5 7 0 3\n", EAM_DECK, "p.txt:3: dr must be above 0"},
        {"title\n29 63.5\n7 0.5 7 0.6 9\n", EAM_DECK, "p.txt:3: the cutoff is 9, but must be above 0 and within Nr dr"},
        {FUNCFL_HEAD SEVEN "6 5 4\n", EAM_DECK,
         "p.txt:6: the file ends after 3 of the 7 values of Z(r); it is truncated"},
        {FUNCFL_HEAD SEVEN "6 5 NaN\n", EAM_DECK,
         "p.txt:6: value 3 of the 7 of Z(r) must be a finite number, not \"NaN\""},
        {FUNCFL_HEAD SEVEN SEVEN "6.00 5.00 4.00\n3.00 2.00 1.00 0.5", EAM_DECK, "p.txt:9: the file seems truncated"},
        {FUNCFL "1 2 3\n", EAM_DECK, "p.txt:9: the file has 3 more values than its header promises"},
        {FUNCFL, ONE_TYPE EAM_PAIR(""), "is in metal units, which do not convert to lj"},
        {FUNCFL, METAL ONE_TYPE EAM_PAIR("elements = [\"Cu\"];"), "applies only to a setfl file"},
        {FUNCFL, METAL TWO_TYPES EAM_PAIR("coefficients = ({ types = [1, 2]; file = \"p.txt\"; });"),
         "list only like pairs"},
        {"a\nb\nc\n3 Ni Cu\n", EAM_DECK, "p.txt:4: this line promises 3 elements, but names 2"},
        {"a\nb\nc\n2 Ni Cu\n7 0.5 7 0.6 3 2\n", EAM_DECK, "p.txt:5: a sixth value marks an eam/he file"},
        {SETFL_HEAD NICKEL, EAM_DECK, "p.txt:9: the file ends before the element Cu; it is truncated"},
        {SETFL_HEAD NICKEL "1 1 1 1\n" COPPER, EAM_DECK, "p.txt:10: this line should open the element Cu"},
        {SETFL_HEAD NICKEL COPPER SEVEN, EAM_DECK, "the file ends after 0 of the 7 values of r phi(r) of Cu-Ni"},
        {SETFL_HEAD NICKEL SEVEN COPPER "6 5\n", EAM_DECK,
         "the file ends after 2 of the 7 values of rho(r) of Cu at Cu"},
        {SETFL PAIRS PAIRS, EAM_DECK, "p.txt:17: dipole and quadrupole functions follow, so this is an adp file"},
        {SETFL, EAM_DECK, "must name an element for each of the 1 atom types; the file has: Ni Cu"},
        {SETFL, METAL ONE_TYPE EAM_PAIR("elements = [\"Al\"];"), "has no element \"Al\"; it has: Ni Cu"},
        {SETFL, METAL ONE_TYPE "pair = { style = \"eam\"; coefficients = ({ types = [1, 1]; file = \"p.txt\"; }); };",
         "a setfl file serves all types"},
    };
    require_faults(cases, COUNT_OF(cases));
}

// Wherever a file is cut, the fault names it.
static void no_part_of_a_file_passes_for_the_whole(void **state) {
    (void)state;
    static const char *const cases[][2] = {{FUNCFL_HEAD SEVEN SEVEN "6.5 5.5 4.5 3.5\n2.5 1.5 0.5\n", EAM_DECK},
                                           {SETFL, METAL ONE_TYPE EAM_PAIR("elements = \"Cu\";")},
                                           {"A\nN 5 R 1 3\n\n" ROWS, TABLE_DECK}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        for (int length = 0; length < (int)strlen(cases[k][0]) - 1; length++) {
            write_text("p.txt", "%.*s", length, cases[k][0]);
            Job job;
            const char *faults = load(&job, cases[k][1]);
            require_text(faults, "p.txt");
            job_free(&job);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(morse_curves_follow_the_formula),
        cmocka_unit_test(a_data_file_may_choose_morse),
        cmocka_unit_test(keys_must_suit_the_style),
        cmocka_unit_test(tables_give_one_curve_however_they_are_spaced),
        cmocka_unit_test(tables_heed_cutoffs_units_and_their_own_files),
        cmocka_unit_test(steps_in_a_table_make_no_spike_of_force),
        cmocka_unit_test(bad_tables_name_the_line_and_cause),
        cmocka_unit_test(overlaps_depend_on_the_curve),
        cmocka_unit_test(a_funcfl_file_loses_its_last_point_as_in_lammps),
        cmocka_unit_test(funcfl_files_make_an_alloy_on_one_grid),
        cmocka_unit_test(setfl_elements_are_mapped_to_types),
        cmocka_unit_test(spare_values_after_a_function_are_dropped),
        cmocka_unit_test(each_species_needs_its_own_potential),
        cmocka_unit_test(the_advice_for_a_narrow_box_works),
        cmocka_unit_test(bad_eam_files_name_the_line_and_cause),
        cmocka_unit_test(no_part_of_a_file_passes_for_the_whole),
    };
    return RUN_TESTS(tests) != 0;
}
