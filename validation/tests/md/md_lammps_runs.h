// Comparing a back end with the forces and trajectories that LAMMPS gave, in md/lammps_runs of the reference data.
#pragma once

#include "validation/tests/support/support.h"

#include "solvers/md/md.h"

// Of the components of vectors.
typedef struct {
    double worst, rms, rms_of_dump;
} Difference;

static inline Path lammps_path(const char *run, const char *file) {
    return reference_path(format_path("md/lammps_runs/%s/%s", run, file).text);
}

static inline Difference compare_with_dump(Path path, int column, const double *values, int64_t count) {
    Rows rows;
    Difference found = {0};
    int64_t i = 0;
    for (open_rows(&rows, path.text); next_row(&rows);) {
        if (rows.fields[0][0] == '#') continue;
        require(i < count, "%s has more atoms than the run", path.text);
        for (int axis = 0; axis < 3; axis++) {
            const double difference = fabs(values[3 * i + axis] - row_number(&rows, column + axis));
            if (!(difference <= found.worst)) found.worst = isnan(difference) ? INFINITY : difference;
            found.rms += difference * difference / (3 * (double)count);
            found.rms_of_dump += pow(row_number(&rows, column + axis), 2) / (3 * (double)count);
        }
        i++;
    }
    assert_int_equal(i, count);
    return (Difference){found.worst, sqrt(found.rms), sqrt(found.rms_of_dump)};
}

static inline double *unwrapped_positions(Run run, Job *job) {
    double *x = read_run(run, job, MD_POSITION);
    const int32_t *image = read_run(run, job, MD_IMAGE);
    const double *e = read_run(run, job, MD_BOX_EDGES), edges[TRIANGLE_SIZE] = {e[0], e[4], e[8], e[3], e[6], e[7]};
    for (int64_t i = 0; i < job->problem->site_count; i++) {
        const double shift[3] = TRIANGLE_TIMES(edges, image + 3 * i);
        for (int axis = 0; axis < 3; axis++) x[3 * i + axis] += shift[axis];
    }
    return x;
}

// The pressure tensor is compared too, if the keys ask for it.
static inline void require_lammps_run(Mode mode, const char *name, const char *keys) {
    Job job;
    load_md(&job, mode, "", "atoms = { file = \"%s\"; }; %s dt = 0.005; steps = 100;",
            lammps_path(name, "start.data.gz").text, keys);
    const int64_t count = job.problem->site_count;
    const Run run = start_run(&job, test_machine.threads);
    const Difference force =
        compare_with_dump(lammps_path(name, "step0.txt.gz"), 1, read_run(run, &job, MD_FORCE), count);
    Rows rows;
    for (open_rows(&rows, lammps_path(name, "thermo.csv").text); next_row(&rows);) {
        double values[MAX_OBSERVABLES];
        advance_run(run, (int64_t)row_number(&rows, 0));
        observe_run(run, values);
        const double pressure_tolerance = 1e-10 * fabs(row_number(&rows, 9));
        require_near(values[MD_TEMPERATURE], row_number(&rows, 1), 5e-11 * row_number(&rows, 1));
        require_near(values[MD_POTENTIAL_ENERGY], row_number(&rows, 3), 1e-7);
        require_near(values[MD_PRESSURE], row_number(&rows, 9), pressure_tolerance);
        const int tensor = ((const MdProblem *)job.problem)->place_of_observable[MD_PRESSURE_XX];
        for (int k = 0; tensor >= 0 && k < 6; k++)
            require_near(values[tensor + k], row_number(&rows, 10 + k), pressure_tolerance);
    }
    const Path last = lammps_path(name, "step100.txt.gz");
    const Difference position = compare_with_dump(last, 1, unwrapped_positions(run, &job), count);
    printf("%s, %s: force error %.1e of the RMS at step 0, position error %.1e at step 100\n", name, mode.reduction,
           force.worst / force.rms_of_dump, position.worst);
    require_near(force.worst / force.rms_of_dump, 0, 1e-10);
    require_near(position.worst, 0, 1e-9);
    require_near(compare_with_dump(last, 4, read_run(run, &job, MD_VELOCITY), count).worst, 0, 1e-8);
    run.stepper->destroy(run.instance);
    job_free(&job);
}
