// Tersoff, Stillinger-Weber, eam/fs, Buckingham and NEP4 on one back end, against the results of LAMMPS and NEP_CPU in
// materials/ of DECKHAND_REFERENCE_DATA.
#include "validation/tests/md/md_lammps_runs.h"

#include "solvers/io/text/text.h"
#include "validation/reference/md/many_body.h"

typedef struct {
    const char *name, *style, *file, *elements;
    double dt;
    double allowance; // for the rounding of LAMMPS's own results
} Case;

static const Case cases[] = {
    {"tersoff_si", "tersoff", "Si.tersoff", "Si", 0.001, 1},
    {"tersoff_sic", "tersoff", "SiC.tersoff", "Si C", 0.0005, 10},
    {"tersoff_sic_liquid", "tersoff", "SiC_Erhart-Albe.tersoff", "C Si", 0.0005, 10},
    {"sw_si", "sw", "Si.sw", "Si", 0.001, 1},
    {"sw_gan", "sw", "GaN.sw", "Ga N", 0.0005, 1},
    {"eam_fs_fe", "eam", "Fe_mm.eam.fs", "Fe", 0.002, 1},
    {"eam_fs_nialh", "eam", "NiAlH_jea.eam.fs", "Al H Ni", 0.0005, 1},
    {"nep_si", "nep", "nep_Si.txt", "Si", 0.001, 1},
    {"nep_pbte", "nep", "nep_PbTe.txt", "Pb Te", 0.002, 1},
    {"nep_batio3_zbl", "nep", "nep_BaTiO3.txt", "Ba Ti O", 0.0001, 1},
    {"nep_alloy16_zbl", "nep", "nep_UNEP1.txt", "Ag Al Au Cr Cu Mg Mo Ni Pb Pd Pt Ta Ti V W Zr", 0.0002, 1},
};

static Path path_of(const char *folder, const char *file) {
    return reference_path(format_path("materials/%s/%s", folder, file).text);
}

static void load_case(Job *job, Mode mode, const char *rest, const Case *own, int steps) {
    char elements[200] = "";
    for (const char *c = own->elements; *c; c++)
        text_append(elements, sizeof elements, "%s", *c == ' ' ? "\", \"" : (char[]){*c, '\0'});
    load_md(job, mode, rest,
            "units = \"metal\"; atoms = { file = \"%s\"; }; pair = { style = \"%s\"; file = \"%s\"; elements = "
            "[\"%s\"]; }; analysis = { pressure_tensor = true; }; dt = %g; steps = %d;",
            path_of(own->name, "start.data.gz").text, own->style, path_of("potentials", own->file).text, elements,
            own->dt, steps);
}

// The energy and the pressure tensor, in a row of thermo.csv.
static void require_totals(Run run, const Job *job, const Rows *rows, double allowance) {
    double values[MAX_OBSERVABLES], squares = 0;
    observe_run(run, values);
    require_near(values[MD_POTENTIAL_ENERGY] / row_number(rows, 3), 1, 1e-11 * allowance);
    const int tensor = ((const MdProblem *)job->problem)->place_of_observable[MD_PRESSURE_XX];
    for (int k = 0; k < 6; k++) squares += square(row_number(rows, 10 + k)) / 6;
    for (int k = 0; k < 6; k++)
        require_near(values[tensor + k], row_number(rows, 10 + k), 1e-10 * allowance * sqrt(squares));
}

static void require_last_state(Run run, Job *job, Path last, double allowance) {
    const int64_t count = job->problem->site_count;
    const double position = compare_with_dump(last, 1, unwrapped_positions(run, job), count).worst;
    printf(", position error %.1e at step 100\n", position);
    require_near(position, 0, 1e-9 * allowance);
    require_near(compare_with_dump(last, 4, read_run(run, job, MD_VELOCITY), count).worst, 0, 1e-7 * allowance);
}

static void check_runs(Mode mode) {
    for (const Case *own = cases; own < cases + COUNT_OF(cases); own++) {
        Job job;
        load_case(&job, mode, "", own, 100);
        const Run run = start_run(&job, test_machine.threads);
        const Difference force = compare_with_dump(path_of(own->name, "step0.txt.gz"), 1, read_run(run, &job, MD_FORCE),
                                                   job.problem->site_count);
        printf("%s, %s: force error %.1e of the RMS", own->name, mode.reduction, force.worst / force.rms_of_dump);
        require_near(force.worst / force.rms_of_dump, 0, 1e-10 * own->allowance);
        Rows rows;
        for (open_rows(&rows, path_of(own->name, "thermo.csv").text); next_row(&rows);) {
            const int64_t step = (int64_t)row_number(&rows, 0);
            advance_run(run, step);
            require_totals(run, &job, &rows, own->allowance * (step == 0 ? 1 : 10));
        }
        require_last_state(run, &job, path_of(own->name, "step100.txt.gz"), 1);
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

static void runs_follow_lammps(void **state) {
    (void)state;
    for_each_double_mode(check_runs);
}

// Against a converged Ewald sum, whose energy and pressure are in the heading of its file.
static void check_silica(Mode mode) {
    Job job;
    load_md(&job, mode, "",
            "units = \"metal\"; atoms = { file = \"%s\"; }; coulomb = { accuracy = 1e-9; }; dt = 0.001; steps = 100;"
            "pair = { style = \"buckingham\"; cutoff = 9; coefficients = ({ types = [1, 1]; a = 0; rho = 1; c = 0; },"
            "{ types = [1, 2]; a = 18003.7572; rho = 0.205205; c = 133.5381; },"
            "{ types = [2, 2]; a = 1388.7730; rho = 0.362319; c = 175.0; }); };",
            path_of("buck_silica", "start.data.gz").text);
    const Run run = start_run(&job, test_machine.threads);
    const Difference force = compare_with_dump(path_of("buck_silica", "step0_exact_ewald.txt.gz"), 1,
                                               read_run(run, &job, MD_FORCE), job.problem->site_count);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    printf("buck_silica, %s: force error %.1e of the RMS", mode.reduction, force.worst / force.rms_of_dump);
    require_near(force.worst / force.rms_of_dump, 0, 1e-7);
    require_near(values[MD_POTENTIAL_ENERGY] / -12387.236475348214, 1, 1e-9);
    require_near(values[MD_PRESSURE], 13625.30994516894, 0.01);
    advance_run(run, 100);
    require_last_state(run, &job, path_of("buck_silica", "step100_exact_ewald.txt.gz"), 100);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void silica_follows_a_converged_ewald_sum(void **state) {
    (void)state;
    for_each_double_mode(check_silica);
}

// Real parameters cancel far more than made-up ones, which the tolerances of every precision must allow for.
static void real_potentials_pass_validation(void **state) {
    (void)state;
    Mode modes[9];
    for (int k = 0, count = test_modes(modes); k < COUNT_OF(cases) * count; k++) {
        const Case *own = &cases[k / count];
        const Mode mode = modes[k % count];
        if (test_machine.backend == BACKEND_REFERENCE || strcmp(mode.reduction, "tree") != 0) continue;
        Job job;
        load_case(&job, mode, "validate = { mode = \"full\"; };", own, 1);
        const Verdict verdict = require_valid(&job, format_path("%s, %s", own->name, mode.precision).text);
        printf("%s, %s uses", own->name, mode.precision);
        for (const Check *check = verdict.checks; check < verdict.checks + verdict.count; check++) {
            if (strstr("force potential_energy virial", check->name))
                printf(" %.2f of %.1e in %s;", check->used, check->tolerance, check->name);
        }
        putchar('\n');
        job_free(&job);
    }
}

int main(int argc, char **argv) {
    Path folder;
    if (!find_reference_data("materials", &folder) || !open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_follow_lammps),
        cmocka_unit_test(silica_follows_a_converged_ewald_sum),
        cmocka_unit_test(real_potentials_pass_validation),
    };
    return RUN_TESTS(tests) != 0;
}
