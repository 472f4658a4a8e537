#include "validation/tests/support/grid_support.h"

#include "validation/compare/sites.h"
#include <stdlib.h>

const char *tested_solver;
Path reference_file;

void for_each_form(void (*test)(Form form)) {
    const Solver *solver = registry_find(tested_solver)->solver;
    const bool has_variants = schema_member(solver->schema, "variant");
    const int variants = test_machine.backend == BACKEND_GPU && has_variants ? solver->variant_count : 1;
    for (int k = 0; k < (test_machine.backend == BACKEND_REFERENCE ? 1 : 2 * variants); k++) {
        const char *variant = has_variants ? solver->variants[k / 2].name : NULL;
        test(k % 2 ? (Form){"single", variant, 6e-8, false} : (Form){"double", variant, 1.1e-16, true});
    }
}

bool takes_large_grids(void) {
    return test_machine.backend == BACKEND_GPU ||
           (test_machine.backend == BACKEND_CPU && getenv("DECKHAND_EXHAUSTIVE"));
}

void run_form_test(void **state) { for_each_form(((const FormTest *)*state)->test); }

void load_grid(Job *job, Form form, const char *rest, const char *format, ...) {
    char body[8192];
    FORMAT_INTO(body, format);
    const char *faults =
        try_job(job, "solver = \"%s\"; precision = \"%s\"; speedup = { enabled = false; }; %s\n%s = { %s %s };",
                tested_solver, form.precision, rest, tested_solver,
                form.variant ? format_path("variant = \"%s\";", form.variant).text : "", body);
    require(faults[0] == '\0', "%s: %s", body, faults);
}

// A sanitizer makes each launch slow, and does the judging itself.
static void touch_every_kernel(Job *job) {
    const Run run = start_run(job, 1);
    double values[MAX_OBSERVABLES];
    advance_run(run, min_int64(job->problem->step_count, 1 + BLOCKED_STEPS));
    observe_run(run, values);
    for (int k = 0; k < job->problem->array_count; k++) {
        if (job->problem->arrays[k].roles & (ROLE_OUTPUT | ROLE_RESULT)) read_run(run, job, k);
    }
    run.stepper->destroy(run.instance);
}

void require_valid_grid(Form form, int turn, const char *format, ...) {
    static const char *const ways[] = {"validate = { mode = \"full\"; }; output = { every = 3; };",
                                       "validate = { mode = \"windows\"; }; output = { thermo_every = 999; };",
                                       "validate = { mode = \"patches\"; }; output = { thermo_every = 999; };"};
    char body[8192];
    FORMAT_INTO(body, format);
    Job job;
    load_grid(&job, form, ways[turn % COUNT_OF(ways)], "%s", body);
    if (getenv("DECKHAND_SANITIZING")) {
        touch_every_kernel(&job);
    } else {
        require_valid(&job, format_path("%s %s %s %s", form.precision, form.variant ? form.variant : "",
                                        ways[turn % COUNT_OF(ways)], body)
                                .text);
    }
    job_free(&job);
}

void start_trial(Trial *trial, Form form, const char *format, ...) {
    char body[8192];
    FORMAT_INTO(body, format);
    load_grid(&trial->job, form, "", "%s", body);
    trial->run = start_run(&trial->job, test_machine.threads);
    trial->grid = (const GridProblem *)trial->job.problem;
}

void finish_trial(Trial *trial) { advance_run(trial->run, trial->job.problem->step_count); }

void free_trial(Trial *trial) {
    trial->run.stepper->destroy(trial->run.instance);
    job_free(&trial->job);
}

double *array_named(Trial *trial, const char *name) {
    const Problem *problem = trial->job.problem;
    const ArrayInfo *array = problem->arrays;
    while (array < problem->arrays + problem->array_count && strcmp(array->name, name) != 0) array++;
    require(array < problem->arrays + problem->array_count, "there is no array %s", name);
    const void *values =
        array->constant ? array->constant : read_run(trial->run, &trial->job, (int)(array - problem->arrays));
    double *wide = ARENA_NEW(&trial->job.arena, double, array_elements(array));
    require(wide, "out of memory");
    for (int64_t k = 0; k < array_elements(array); k++) wide[k] = element_value(array->type, values, k);
    return wide;
}

double observable_named(const Trial *trial, const char *name) {
    double values[MAX_OBSERVABLES];
    observe_run(trial->run, values);
    for (int k = 0; k < trial->job.problem->observable_count; k++) {
        if (strcmp(trial->job.problem->observables[k].name, name) == 0) return values[k];
    }
    fail_at(__FILE__, __LINE__, "there is no observable %s", name);
}

double coordinate(const Trial *trial, int axis, int64_t index) {
    return trial->grid->axes[axis].start + (double)index * trial->grid->axes[axis].spacing;
}

void require_repeatable(Form form, const char *body) {
    enum { MIDDLE = 45, END = 101 };
    Job job;
    load_grid(&job, form, "", "steps = %d; %s", END, body);
    const Run runs[] = {start_run(&job, 1), start_run(&job, 3), start_run(&job, 2)};
    State states[COUNT_OF(runs)] = {{0}};
    for (int64_t step = 3; step <= END; step += 7) {
        advance_run(runs[1], step);
        if (step == MIDDLE)
            require_ok(capture_state(runs[1], job.problem, step, NULL, &job.arena, &states[2], &test_error));
    }
    require_ok(runs[2].stepper->set_state(runs[2].instance, &states[2], &test_error));
    for (int k = 0; k < COUNT_OF(runs); k++) {
        advance_run(runs[k], END);
        require_ok(capture_state(runs[k], job.problem, END, NULL, &job.arena, &states[k], &test_error));
        assert_memory_equal(states[0].observables, states[k].observables,
                            (size_t)job.problem->observable_count * sizeof(double));
        for (int array = 0; array < job.problem->array_count; array++) {
            const ArrayInfo *info = &job.problem->arrays[array];
            require(!states[k].arrays[array] || memcmp(states[0].arrays[array], states[k].arrays[array],
                                                       (size_t)array_elements(info) * element_size(info->type)) == 0,
                    "%s differs in run %d of %s %s", info->name, k, form.precision, body);
        }
        runs[k].stepper->destroy(runs[k].instance);
    }
    job_free(&job);
}

double largest_difference(const double *a, const double *b, int64_t count) {
    double largest = 0;
    for (int64_t k = 0; k < count; k++) largest = isnan(a[k] - b[k]) ? INFINITY : fmax(largest, fabs(a[k] - b[k]));
    return largest;
}

void read_reference_dataset(const char *name, int64_t count, double *values) {
    const hid_t file = H5Fopen(reference_file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
    require_ok(h5_read(file, name, H5_WHOLE, ELEMENT_FLOAT64, count, values, &test_error));
    assert_true(H5Fclose(file) >= 0);
}
