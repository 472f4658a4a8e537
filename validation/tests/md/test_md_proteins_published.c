// AMBER's and GROMACS's own files, against the energies, forces and short runs of other programs.
#include "validation/tests/md/md_molecule_cases.h"

static bool is_amber(const char *name) { return name[0] == 'a'; }

static Path atoms_of(const char *name, const char *start) {
    return format_path("atoms = { file = \"%s\"; topology = \"%s\"; };", molecule_path(name, start).text,
                       molecule_path(name, is_amber(name) ? "system.prmtop.gz" : "topol.top.gz").text);
}

// The cases' cutoffs, switch and corrections are those that their topologies imply, but for DHFR's cutoff.
static void require_start(const char *name, const char *keys) {
    const Path all = format_path("%s constraints = \"none\"; %s",
                                 atoms_of(name, is_amber(name) ? "system.rst7.gz" : "conf.gro.gz").text, keys);
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) require_molecule_case(modes[m], name, all.text);
}

static void require_run(Mode mode, const char *name, const char *start) {
    enum { STEPS = 20 };
    Job job;
    load_md(&job, mode, "", "%s coulomb = { accuracy = %g; }; steps = %d;", atoms_of(name, start).text,
            mode.is_double ? 5e-8 : 1e-6, STEPS);
    const Atoms *atoms = &((const MdProblem *)job.problem)->atoms;
    const Run run = start_run(&job, test_machine.threads);
    advance_run(run, STEPS);
    const double *position = read_run(run, &job, MD_POSITION), *velocity = read_run(run, &job, MD_VELOCITY);
    double worst_position = 0, worst_velocity = 0;
    int64_t i = 0;
    Rows rows;
    for (open_rows(&rows, molecule_path(name, "step20.txt.gz").text); next_row(&rows); i++) {
        require(i < atoms->count, "%s has more atoms than the run", name);
        for (int axis = 0; axis < 3; axis++) {
            const double gap = remainder(position[3 * i + axis] - row_number(&rows, 1 + axis), atoms->box.edges[axis]),
                         slip = 1000 * velocity[3 * i + axis] - row_number(&rows, 4 + axis);
            require(isfinite(gap + slip), "%s: atom %d is not finite", name, (int)i + 1);
            worst_position = fmax(worst_position, fabs(gap));
            worst_velocity = fmax(worst_velocity, fabs(slip));
        }
    }
    assert_int_equal(i, atoms->count);
    printf("%s, %s %s: after 20 steps, %.1e angstrom and %.1e angstrom/ps at most\n", name, mode.precision,
           mode.reduction, worst_position, worst_velocity);
    // A velocity's error is about that of the position, over five steps.
    const double tolerance = mode.is_double ? 1e-5 : 2e-4;
    require(worst_position <= tolerance && worst_velocity <= tolerance / 0.01, "%s: the run has strayed", name);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void require_runs(const char *name, const char *start) {
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) require_run(modes[m], name, start);
}

static void start_of_amber_matches(void **state) {
    (void)state;
    require_start("amber_ala2", "");
    require_start("amber_ff19sb_opc", "");
}

static void start_of_gromacs_matches(void **state) {
    (void)state;
    require_start("gromacs_opls", "");
    require_start("gromacs_charmm", "");
}

static void start_in_netcdf_is_that_in_text(void **state) {
    (void)state;
    Mode modes[9];
    Job jobs[2];
    test_modes(modes);
    for (int k = 0; k < 2; k++)
        load_md(&jobs[k], modes[0], "", "%s constraints = \"none\"; steps = 0;",
                atoms_of("amber_dhfr", k ? "original.ncrst.gz" : "system.rst7.gz").text);
    const Atoms *text = &((const MdProblem *)jobs[0].problem)->atoms,
                *netcdf = &((const MdProblem *)jobs[1].problem)->atoms;
    for (int64_t k = 0; k < 3 * text->count; k++) {
        require(fabs(text->position[k] - netcdf->position[k]) < 1e-7 &&
                    fabs(text->velocity[k] - netcdf->velocity[k]) < 2e-9,
                "atom %d differs", (int)(k / 3) + 1);
    }
    assert_true(netcdf->velocity[0] != 0 && fabs(box_volume(&text->box) / box_volume(&netcdf->box) - 1) < 1e-8);
    for (int k = 0; k < 2; k++) job_free(&jobs[k]);
}

static void slow_larger_starts_match(void **state) {
    (void)state;
    require_start("amber_octahedron", "");
    require_start("amber_dhfr", "pair = { cutoff = 8; };");
}

static void slow_runs_match(void **state) {
    (void)state;
    require_runs("amber_ala2", "start.rst7.gz");
    require_runs("amber_ff19sb_opc", "system.rst7.gz");
    require_runs("gromacs_charmm", "start.gro.gz");
}

int main(int argc, char **argv) {
    Path folder;
    if (!find_reference_data("molecules", &folder) || !open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(start_of_amber_matches),
        cmocka_unit_test(start_of_gromacs_matches),
        cmocka_unit_test(start_in_netcdf_is_that_in_text),
        cmocka_unit_test(slow_larger_starts_match),
        cmocka_unit_test(slow_runs_match),
    };
    return RUN_TESTS(tests) != 0;
}
