// Comparing a back end with the cases under molecules/ in the reference data, term by term and atom by atom. The
// tolerances are those that come with the data, for a converged Ewald sum.
#pragma once

#include "validation/tests/support/support.h"

#include "solvers/md/md.h"
#include <stdlib.h>

static inline Path molecule_path(const char *name, const char *file) {
    return reference_path(format_path("molecules/%s/%s", name, file).text);
}

// The first number of this name in expected.json, after the name of the object, unless that is NULL.
static inline double expected_number(const char *name, const char *object, const char *key) {
    static char text[1 << 16];
    FILE *file = fopen(molecule_path(name, "expected.json").text, "r");
    require(file, "cannot read the answers of %s", name);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    assert_int_equal(fclose(file), 0);
    const char *found = object ? strstr(text, format_path("\"%s\": {", object).text) : text;
    if (found) found = strstr(found, format_path("\"%s\":", key).text);
    require(found, "%s has no answer for %s", name, key);
    return strtod(strchr(found, ':') + 1, NULL);
}

// 0 if the run has no such series.
static inline double series_value(const Job *job, const double values[], int observable) {
    const int place = ((const MdProblem *)job->problem)->place_of_observable[observable];
    return place < 0 ? 0 : values[place];
}

static inline void require_energy(const char *name, const char *term, double found, double wanted, double tolerance) {
    require(fabs(found - wanted) <= tolerance, "%s: %s is %.9f, not %.9f within %.1e", name, term, found, wanted,
            tolerance);
}

// Where 1-4 pairs are weighted special pairs, they are part of the pair and Coulomb energies.
static inline void require_molecule_energies(Mode mode, const char *name, const Job *job, const double values[]) {
    static const char *const keys[BONDED_TERM_COUNT] = {[BONDED_BOND] = "bond",
                                                        [BONDED_ANGLE] = "angle",
                                                        [BONDED_DIHEDRAL] = "proper",
                                                        [BONDED_IMPROPER] = "improper",
                                                        [BONDED_UREY_BRADLEY] = "urey_bradley",
                                                        [BONDED_CMAP] = "cmap",
                                                        [BONDED_LJ14] = "lj14",
                                                        [BONDED_COULOMB14] = "coulomb14"};
    const MdProblem *md = (const MdProblem *)job->problem;
    const double relative = mode.is_double ? 1e-6 : 1e-5, absolute = mode.is_double ? 1e-5 : 1e-3;
    const bool has_weights = md->model.topology.pair_weight[2] != 0;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        if (!keys[term] || (has_weights && (term == BONDED_LJ14 || term == BONDED_COULOMB14))) continue;
        const double wanted = expected_number(name, "energy", keys[term]);
        require_energy(name, keys[term], series_value(job, values, MD_BONDED_ENERGY + term), wanted,
                       relative * fabs(wanted) + absolute);
    }
    const double lj = expected_number(name, "energy", "lj"),
                 lj14 = has_weights ? expected_number(name, "energy", "lj14") : 0;
    require_energy(name, "lj", series_value(job, values, MD_PAIR_ENERGY), lj + lj14,
                   relative * (fabs(lj) + fabs(lj14)) + absolute);
    double coulomb = 0;
    for (int k = MD_COULOMB_REAL_ENERGY; k <= MD_COULOMB_SELF_ENERGY; k++) coulomb += series_value(job, values, k);
    require_energy(name, "coulomb", coulomb,
                   expected_number(name, "energy", "coulomb") +
                       (has_weights ? expected_number(name, "energy", "coulomb14") : 0),
                   (mode.is_double ? 1e-5 : 2e-4) * (double)md->atoms.count);
    const TailConvention tail = md->atoms.force_field.tail;
    if (!md->has_tail) return;
    const double wanted = expected_number(name, "dispersion_correction",
                                          tail == TAIL_AMBER     ? "amber"
                                          : tail == TAIL_GROMACS ? "gromacs"
                                                                 : "lammps");
    require_energy(name, "the tail", series_value(job, values, MD_TAIL_ENERGY), wanted, 1e-6 * fabs(wanted));
}

static inline void require_molecule_forces(Mode mode, const char *name, const double *forces, int64_t count) {
    const double scale = expected_number(name, NULL, "force_rms");
    double squares = 0, worst = 0;
    int64_t i = 0;
    Rows rows;
    for (open_rows(&rows, molecule_path(name, "forces.txt.gz").text); next_row(&rows); i++) {
        require(i < count, "%s has more atoms than the run", name);
        double square = 0;
        for (int axis = 0; axis < 3; axis++)
            square += pow((forces[3 * i + axis] - row_number(&rows, 1 + axis)) / scale, 2);
        squares += square;
        worst = fmax(worst, sqrt(square));
    }
    assert_int_equal(i, count);
    const double rms = sqrt(squares / (double)count);
    printf("%s, %s %s: force error %.1e RMS, %.1e at most\n", name, mode.precision, mode.reduction, rms, worst);
    require(rms <= (mode.is_double ? 2e-6 : 1e-4) && worst <= (mode.is_double ? 1e-5 : 5e-4),
            "%s: the forces are wrong", name);
}

// `keys` are those of the md group, but for `steps` and `coulomb`. They must leave all bonds flexible.
static inline void require_molecule_case(Mode mode, const char *name, const char *keys) {
    Job job;
    load_md(&job, mode, "", "%s coulomb = { accuracy = %g; }; steps = 0;", keys, mode.is_double ? 5e-8 : 1e-6);
    const Run run = start_run(&job, test_machine.threads);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    require_molecule_energies(mode, name, &job, values);
    require_molecule_forces(mode, name, read_run(run, &job, MD_FORCE), job.problem->site_count);
    run.stepper->destroy(run.instance);
    job_free(&job);
}
