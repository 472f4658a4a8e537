#include "validation/tests/support/methods.h"

#include "solvers/one_shot/array_problem.h"
#include <stdio.h>
#include <stdlib.h>

Label operand_keys_for(const char *path, Values values, int rank, const int64_t shape[]) {
    Label keys;
    const Label lengths = format_shape(shape, rank);
    int64_t count = 1;
    for (int k = 0; k < rank; k++) count *= shape[k];
    if (values != SIGNED) {
        (void)snprintf(keys.text, sizeof keys.text, "%s; shape = %.40s;",
                       values == CONSTANT ? "value = 1.23" : "seed = 3", lengths.text);
        return keys;
    }
    FILE *file = fopen(path, "wb");
    require(file, "cannot write %s", path);
    for (uint64_t state = (uint64_t)path[0]; count > 0; count--) {
        const double value = 2 * next_uniform(&state) - 1;
        require(fwrite(&value, sizeof value, 1, file) == 1, "cannot write %s", path);
    }
    require(fclose(file) == 0, "cannot write %s", path);
    (void)snprintf(keys.text, sizeof keys.text, "file = \"%.8s\"; type = \"float64\"; shape = %.40s;", path,
                   lengths.text);
    return keys;
}

void *result_of(Job *job, int threads, int64_t repeats) {
    const Run run = start_run(job, threads);
    advance_run(run, repeats);
    void *values = read_run(run, job, 0);
    run.stepper->destroy(run.instance);
    return values;
}

// The bits must also be the same with other threads, and on the copies that a timing's repeats use.
static void require_reference_result(Job *job) {
    const Reference *reference = job->entry->reference;
    const ArrayInfo *result = &job->problem->arrays[0];
    const int64_t count = array_elements(result);
    const void *found = result_of(job, 2, 1);
    double *expected = ARENA_NEW(&job->arena, double, count), *tolerance = ARENA_NEW(&job->arena, double, count);
    const Run judge = {&reference->stepper, reference->create_on(job->problem, NULL, true, 1, &test_error)};
    require_ok(judge.instance);
    advance_run(judge, 1);
    require_ok(reference->expect(judge.instance, 0, NULL, expected, tolerance, &test_error));
    reference->stepper.destroy(judge.instance);
    double worst = 0;
    for (int64_t k = 0; k < count; k++) {
        const double value = element_value(result->type, found, k);
        require(fabs(value - expected[k]) <= tolerance[k], "%s: element %lld is %.17g, not %.17g within %g",
                job->problem->headline, (long long)k, value, expected[k], tolerance[k]);
        worst = fmax(worst, fabs(value - expected[k]) / tolerance[k]);
    }
    if (getenv("SHARES")) printf("SHARE %.3f %d %s\n", worst, result->type, job->problem->headline);
    if (getenv("DECKHAND_SANITIZING") || !job->entry->solver->variants[job->problem->variant].is_deterministic) return;
    require(memcmp(found, result_of(job, 1, 3), (size_t)count * element_size(result->type)) == 0, "%s: the bits change",
            job->problem->headline);
}

// The cpu back end has one way for all, so it takes only the first and last.
int require_every_method(const Solver *solver, const char *precision, const char *body) {
    int count = 0;
    for (int method = 0; method < solver->variant_count; method++) {
        if (test_machine.backend != BACKEND_GPU && method > 0 && method < solver->variant_count - 1) continue;
        Job job;
        const char *name = solver->schema->name;
        const char *faults = try_job(&job, "solver = \"%s\"; precision = \"%s\"; %s = { %s method = \"%s\"; };", name,
                                     precision, name, body, solver->variants[method].name);
        require(faults[0] == '\0' || (method > 0 && strstr(faults, ".method: ")), "%s", faults);
        if (faults[0] == '\0') require_reference_result(&job), count++;
        job_free(&job);
    }
    return count;
}
