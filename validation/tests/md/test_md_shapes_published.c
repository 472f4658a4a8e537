// Surfaces, walls, constant forces, two dimensions and deformation, against LAMMPS's runs in materials/ of the
// reference data.
#include "validation/tests/md/md_lammps_runs.h"

// A series of ours, and its column in thermo.csv.
typedef struct {
    const char *name;
    int column;
} Column;

static double series_value(const Job *job, const double values[MAX_OBSERVABLES], const char *name) {
    int k = 0;
    while (k < job->problem->observable_count && strcmp(job->problem->observables[k].name, name) != 0) k++;
    require(k < job->problem->observable_count, "there is no series %s", name);
    return values[k];
}

static void require_columns(const Job *job, const double values[MAX_OBSERVABLES], const Rows *rows,
                            const Column *columns) {
    for (; columns->name; columns++) {
        const double found = series_value(job, values, columns->name), wanted = row_number(rows, columns->column);
        require(fabs(found - wanted) <= 1e-10 * fmax(1, fabs(wanted)), "%s is %.17g at step %s, not %.17g",
                columns->name, found, rows->fields[0], wanted);
    }
}

// LAMMPS flips its box a step later.
static void require_box(Run run, Job *job, const Rows *rows) {
    const double *e = read_run(run, job, MD_BOX_EDGES);
    for (int axis = 0; axis < 3; axis++) require_near(e[4 * (int64_t)axis], row_number(rows, 16 + axis), 1e-12);
    require_near(remainder(e[3] - row_number(rows, 19), e[0]), 0, 1e-12);
    require(fabs(e[3]) < 0.500001 * e[0], "the box has not flipped: xy is %g", e[3]);
}

static void require_case(Mode mode, const char *name, const char *keys, const Column *own_columns) {
    static const Column columns[] = {{"kinetic_energy", 2},
                                     {"potential_energy", 3},
                                     {"total_energy", 4},
                                     {"pressure", 9},
                                     {"pressure_xx", 10},
                                     {"pressure_yy", 11},
                                     {"pressure_zz", 12},
                                     {"pressure_xy", 13},
                                     {"pressure_xz", 14},
                                     {"pressure_yz", 15},
                                     {0}};
    const Path folder = reference_path(format_path("materials/%s", name).text);
    Job job;
    load_md(
        &job, mode, "",
        "atoms = { file = \"%s/start.data.gz\"; }; %s dt = 0.005; steps = 100; analysis = { pressure_tensor = true; };",
        folder.text, keys);
    const int64_t count = job.problem->site_count;
    const Run run = start_run(&job, test_machine.threads);
    const Difference force =
        compare_with_dump(format_path("%s/step0.txt.gz", folder.text), 1, read_run(run, &job, MD_FORCE), count);
    Rows rows;
    for (open_rows(&rows, format_path("%s/thermo.csv", folder.text).text); next_row(&rows);) {
        double values[MAX_OBSERVABLES];
        advance_run(run, (int64_t)row_number(&rows, 0));
        observe_run(run, values);
        require_columns(&job, values, &rows, columns);
        require_columns(&job, values, &rows, own_columns);
        if (strstr(keys, "deform")) require_box(run, &job, &rows);
    }
    const Path last = format_path("%s/step100.txt.gz", folder.text);
    const Difference position = compare_with_dump(last, 1, unwrapped_positions(run, &job), count);
    printf("%s, %s: force error %.1e of the RMS at step 0, position error %.1e at step 100\n", name, mode.reduction,
           force.worst / force.rms_of_dump, position.worst);
    require_near(force.worst / force.rms_of_dump, 0, 1e-10);
    require_near(position.worst, 0, 1e-9);
    require_near(compare_with_dump(last, 4, read_run(run, &job, MD_VELOCITY), count).worst, 0, 1e-7);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

#define ONE_TYPE "pair = { shift = true; };"
#define TWO_TYPES                                                                                                      \
    "pair = { shift = true; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, 2]; epsilon = " \
    "1; sigma = 1; }); };"

static void run_cases(Mode mode) {
    static const Column usual[] = {{"temperature", 1}, {0}};
    static const Column slab[] = {{"temperature", 16},
                                  {"wall_energy", 17},
                                  {"wall_force_z_high", 18},
                                  {"force_x_on_base", 19},
                                  {"force_y_on_base", 20},
                                  {"force_z_on_base", 21},
                                  {0}};
    require_case(mode, "slab_wall",
                 TWO_TYPES
                 "periodic = [\"x\", \"y\"]; groups = ({ name = \"base\"; types = [2]; }); frozen = [\"base\"];"
                 "walls = ({ face = \"z_high\"; style = \"lj93\"; epsilon = 1.5; sigma = 1; cutoff = 2.5; });",
                 slab);
    require_case(mode, "strain_uniaxial", ONE_TYPE "deform = { x = 0.1; };", usual);
    require_case(mode, "shear", ONE_TYPE "deform = { xy = 0.1; };", usual);
    require_case(mode, "shear_flip", ONE_TYPE "deform = { xy = 0.11; };", usual);
    require_case(
        mode, "add_force",
        TWO_TYPES
        "groups = ({ name = \"heavy\"; types = [2]; }); forces = ({ group = \"heavy\"; force = [1.5, 0.0, -0.5]; });",
        usual);
    require_case(mode, "lj_2d", ONE_TYPE "dimensions = 2;", usual);
}

static void the_protocols_follow_lammps(void **state) {
    (void)state;
    for_each_double_mode(run_cases);
}

int main(int argc, char **argv) {
    Path folder;
    if (!find_reference_data("materials", &folder) || !open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_protocols_follow_lammps)};
    return RUN_TESTS(tests) != 0;
}
