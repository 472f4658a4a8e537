// One back end against NIST's and LAMMPS's results, read from the folder DECKHAND_REFERENCE_DATA.
#include "validation/tests/support.h"

#include "solvers/md/md.h"
#include "solvers/support/line_reader.h"
#include "solvers/support/text.h"
#include <stdlib.h>

static Path data_folder;

static Path data_path(const char *name) { return format_path("%s/%s", data_folder.text, name); }

typedef struct {
    LineReader reader;
    Path path;
    char *fields[20];
} Rows;

// Passes over the heading.
static void open_rows(Rows *rows, const char *name) {
    rows->path = data_path(name);
    require_ok(line_reader_open(&rows->reader, rows->path.text, &test_error) &&
               line_reader_next(&rows->reader, &test_error));
}

static bool next_row(Rows *rows) {
    require_ok(line_reader_next(&rows->reader, &test_error));
    char *line = rows->reader.line;
    for (char *comma = line ? strchr(line, ',') : NULL; comma; comma = strchr(comma, ',')) *comma = ' ';
    if (line && split_fields(line, rows->fields, COUNT_OF(rows->fields)) > 0) return true;
    line_reader_close(&rows->reader);
    return false;
}

static double number_at(const Rows *rows, int column) { return strtod(rows->fields[column], NULL); }

static void for_each_double_mode(void (*test)(Mode mode)) {
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        if (modes[m].is_double) test(modes[m]);
    }
}

static void observe_start(Mode mode, const char *atoms, const char *pair, double values[MOST_OBSERVABLES]) {
    Job job;
    load_md(&job, mode, "", "atoms = { %s }; pair = { %s }; steps = 0;", atoms, pair);
    const Run run = start_run(&job, test_machine.threads);
    observe_run(run, values);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void require_digits(double found, const char *published) {
    char text[32];
    snprintf(text, sizeof text, "%.4E", found);
    assert_string_equal(text, published);
}

static void check_nist_cubes(Mode mode) {
    Rows rows;
    int count = 0;
    for (open_rows(&rows, "nist_lj/expected.csv"); next_row(&rows); count++) {
        const bool shifts_force = strcmp(rows.fields[3], "lfs") == 0;
        const Path atoms = format_path("file = \"%s/%s\";", data_path("nist_lj").text, rows.fields[0]);
        double plain[MOST_OBSERVABLES], corrected[MOST_OBSERVABLES];
        observe_start(
            mode, atoms.text,
            format_path("cutoff = %s; force_shift = %s;", rows.fields[4], shifts_force ? "true" : "false").text, plain);
        require_digits(plain[MD_POTENTIAL_ENERGY], rows.fields[5]);
        require_digits(plain[MD_VIRIAL], rows.fields[6]);
        require_near(plain[MD_POTENTIAL_ENERGY], number_at(&rows, 8), 1e-11 * fabs(number_at(&rows, 8)));
        if (shifts_force) continue;
        observe_start(mode, atoms.text, format_path("cutoff = %s; tail = true;", rows.fields[4]).text, corrected);
        require_digits(corrected[MD_POTENTIAL_ENERGY] - plain[MD_POTENTIAL_ENERGY], rows.fields[7]);
    }
    assert_int_equal(count, 12);
}

static void nist_configurations_match_every_published_digit(void **state) {
    (void)state;
    for_each_double_mode(check_nist_cubes);
}

// NIST's triclinic sample has its box on the second line, and atom numbers where XYZ has species. The
// energies are those that NIST's FEASST tests for.
static void check_nist_triclinic(Mode mode) {
    Rows rows;
    open_rows(&rows, "nist_lj/lj_triclinic_sample_config_periodic3.xyz");
    require(next_row(&rows), "no box");
    Path atoms = format_path("file = \"tilted.xyz\"; box = [");
    for (int k = 1; k <= 6; k++)
        text_append(atoms.text, sizeof atoms.text, "%s%s", rows.fields[k], k < 6 ? ", " : "];");
    FILE *file = fopen("tilted.xyz", "w");
    require(file, "cannot write the start");
    fputs("300\n\n", file);
    while (next_row(&rows)) fprintf(file, "Ar %s %s %s\n", rows.fields[1], rows.fields[2], rows.fields[3]);
    assert_int_equal(fclose(file), 0);
    double values[MOST_OBSERVABLES];
    observe_start(mode, atoms.text, "cutoff = 3; tail = true;", values);
    require_near(values[MD_POTENTIAL_ENERGY], -505.78567945268367 - 29.37186430697248, 1e-10);
    require_near(values[MD_VIRIAL], 557.5300432359, 1e-9);
}

static void nist_triclinic_configuration_matches(void **state) {
    (void)state;
    for_each_double_mode(check_nist_triclinic);
}

// The largest difference between `values` and three columns of a dump, and the RMS of those.
static double worst_difference(const char *name, int column, const double *values, int64_t count, double *rms) {
    Rows rows;
    double worst = 0, sum = 0;
    int64_t i = 0;
    for (open_rows(&rows, name); next_row(&rows); i++) {
        require(i < count, "%s has more atoms than the run", name);
        for (int axis = 0; axis < 3; axis++) {
            const double difference = fabs(values[3 * i + axis] - number_at(&rows, column + axis));
            if (!(difference <= worst)) worst = isnan(difference) ? INFINITY : difference;
            sum += pow(number_at(&rows, column + axis), 2);
        }
    }
    assert_int_equal(i, count);
    *rms = sqrt(sum / (3 * (double)count));
    return worst;
}

static double *unwrapped_positions(Run run, Job *job) {
    double *x = read_run(run, job, MD_POSITION);
    const int32_t *image = read_run(run, job, MD_IMAGE);
    for (int64_t i = 0; i < job->problem->site_count; i++) {
        const double shift[3] = TRIANGLE_TIMES(((const MdProblem *)job->problem)->model.box.edges, image + 3 * i);
        for (int axis = 0; axis < 3; axis++) x[3 * i + axis] += shift[axis];
    }
    return x;
}

static void check_lammps_run(Mode mode, const char *name, const char *pair) {
    const Path folder = format_path("lammps_runs/%s", name);
    Job job;
    load_md(&job, mode, "", "atoms = { file = \"%s/start.data.gz\"; }; pair = { %s }; steps = 100;",
            data_path(folder.text).text, pair);
    const int64_t count = job.problem->site_count;
    const Run run = start_run(&job, test_machine.threads);
    double rms = 0, values[MOST_OBSERVABLES];
    const double force_error = worst_difference(format_path("%s/step0.txt.gz", folder.text).text, 1,
                                                read_run(run, &job, MD_FORCE), count, &rms) /
                               rms;
    Rows rows;
    for (open_rows(&rows, format_path("%s/thermo.csv", folder.text).text); next_row(&rows);) {
        advance_run(run, (int64_t)number_at(&rows, 0));
        observe_run(run, values);
        require_near(values[MD_TEMPERATURE], number_at(&rows, 1), 1e-10);
        require_near(values[MD_POTENTIAL_ENERGY], number_at(&rows, 3), 1e-7);
        require_near(values[MD_PRESSURE], number_at(&rows, 9), 1e-9);
    }
    const Path last = format_path("%s/step100.txt.gz", folder.text);
    const double position_error = worst_difference(last.text, 1, unwrapped_positions(run, &job), count, &rms);
    printf("%s, %s: force error %.1e of the RMS at step 0, position error %.1e at step 100\n", name, mode.reduction,
           force_error, position_error);
    require_near(force_error, 0, 1e-10);
    require_near(position_error, 0, 1e-9);
    require_near(worst_difference(last.text, 4, read_run(run, &job, MD_VELOCITY), count, &rms), 0, 1e-8);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void check_lammps_runs(Mode mode) {
    check_lammps_run(mode, "lj_melt", "");
    check_lammps_run(mode, "lj_triclinic", "shift = true;");
    check_lammps_run(mode, "kob_andersen",
                     "shift = true; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; },"
                     "{ types = [1, 2]; epsilon = 1.5; sigma = 0.8; cutoff = 2; }, { types = [2, 2]; epsilon = 0.5; "
                     "sigma = 0.88; cutoff = 2.2; });");
}

static void lammps_forces_and_trajectories_match(void **state) {
    (void)state;
    for_each_double_mode(check_lammps_runs);
}

// The row of a run that missed pairs differs from this one by 6e-6 in energy.
static void the_32000_atom_benchmark_misses_no_pair(void **state) {
    (void)state;
    Rows rows;
    for (open_rows(&rows, "lammps_bench/expected.csv");;) {
        require(next_row(&rows), "the row is missing");
        if (strcmp(rows.fields[1], "rerun_no_missed_pairs") == 0) break;
    }
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        Job job;
        load_md(&job, modes[m], "", "atoms = { file = \"%s\"; }; steps = 100;",
                data_path("lammps_bench/lj32000_start.data.gz").text);
        const Run run = start_run(&job, test_machine.threads);
        double values[MOST_OBSERVABLES];
        advance_run(run, 100);
        observe_run(run, values);
        const double tolerance = modes[m].is_double ? 1e-10 : 2e-5;
        require_near(values[MD_TEMPERATURE], number_at(&rows, 3), tolerance);
        require_near(values[MD_POTENTIAL_ENERGY] / 32000, number_at(&rows, 4), tolerance);
        require_near(values[MD_TOTAL_ENERGY] / 32000, number_at(&rows, 5), tolerance);
        require_near(values[MD_PRESSURE], number_at(&rows, 6), 10 * tolerance);
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
    line_reader_close(&rows.reader);
}

int main(int argc, char **argv) {
    if (!find_reference_data("md", &data_folder) || !open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nist_configurations_match_every_published_digit),
        cmocka_unit_test(nist_triclinic_configuration_matches),
        cmocka_unit_test(lammps_forces_and_trajectories_match),
        cmocka_unit_test(the_32000_atom_benchmark_misses_no_pair),
    };
    return RUN_TESTS(tests) != 0;
}
