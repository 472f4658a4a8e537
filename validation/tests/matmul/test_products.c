// Every method of matmul and conv_layer against the reference, at sizes that no tile divides.
#include "validation/tests/support/support.h"

#include "kernels/conv_layer/conv_layer.h"
#include "kernels/matmul/matmul.h"
#include "solvers/one_shot/array_problem.h"
#include <stdio.h>
#include <stdlib.h>

static const char *const precisions[] = {"single", "double"};

typedef enum { SIGNED, POSITIVE_VALUES, CONSTANT } Values;

// The keys of an array. Signed values go through a raw file, since a seed gives none.
static Label operand(const char *path, Values values, int rank, const int64_t shape[]) {
    Label keys;
    const Label lengths = format_shape(shape, rank);
    int64_t count = 1;
    for (int k = 0; k < rank; k++) count *= shape[k];
    if (values != SIGNED) {
        (void)snprintf(keys.text, sizeof keys.text, "%s; shape = %.40s;", values == CONSTANT ? "value = 1.23" : "seed = 3", lengths.text);
        return keys;
    }
    FILE *file = fopen(path, "wb");
    require(file, "cannot write %s", path);
    for (uint64_t state = (uint64_t)path[0]; count > 0; count--) {
        const double value = 2 * next_uniform(&state) - 1;
        require(fwrite(&value, sizeof value, 1, file) == 1, "cannot write %s", path);
    }
    require(fclose(file) == 0, "cannot write %s", path);
    (void)snprintf(keys.text, sizeof keys.text, "file = \"%.8s\"; type = \"float64\"; shape = %.40s;", path, lengths.text);
    return keys;
}

static void *result_of(Job *job, int threads, int64_t repeats) {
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
    if (getenv("DECKHAND_SANITIZING")) return;
    require(memcmp(found, result_of(job, 1, 3), (size_t)count * element_size(result->type)) == 0, "%s: the bits change",
            job->problem->headline);
}

// Returns how many methods could do the job. The cpu back end has one way for all, so it takes only the first and last.
static int require_every_method(const Solver *solver, const char *precision, const char *body) {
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

static void require_products(int64_t m, int64_t n, int64_t k, Values values) {
    char body[512];
    (void)snprintf(body, sizeof body, "a = { %s }; b = { %s };", operand("a.raw", values, 2, (int64_t[]){m, k}).text,
                   operand("b.raw", values, 2, (int64_t[]){k, n}).text);
    for (int p = 0; p < COUNT_OF(precisions); p++) {
        const int count = require_every_method(&matmul_solver, precisions[p], body);
        if (test_machine.backend == BACKEND_GPU) assert_int_equal(count, MATMUL_METHOD_COUNT - 2 * p);
    }
}

typedef struct {
    int64_t images, channels, filters, height, width, filter_height, filter_width;
    int padding, stride;
    int gpu_methods; // that can do it
} Case;

static void require_layers(Case c, Values values) {
    char body[512];
    (void)snprintf(body, sizeof body, "input = { %s }; weights = { %s }; padding = %d; stride = %d;",
                   operand("a.raw", values, 4, (int64_t[]){c.images, c.channels, c.height, c.width}).text,
                   operand("b.raw", values, 4, (int64_t[]){c.filters, c.channels, c.filter_height, c.filter_width}).text,
                   c.padding, c.stride);
    for (int p = 0; p < COUNT_OF(precisions); p++) {
        const int count = require_every_method(&conv_layer_solver, precisions[p], body);
        if (test_machine.backend == BACKEND_GPU) assert_int_equal(count, c.gpu_methods);
    }
}

static void every_kernel_runs(void **state) {
    (void)state;
    require_products(33, 131, 203, SIGNED);
    require_products(130, 36, 68, SIGNED);
    require_layers((Case){2, 3, 5, 17, 19, 3, 3, 1, 1, 7}, SIGNED);
    require_layers((Case){2, 2, 3, 21, 37, 17, 5, 2, 1, 5}, SIGNED);
}

static void awkward_matrices_lose_no_term(void **state) {
    (void)state;
    static const int64_t sizes[][3] = {{1, 1, 1}, {1, 300, 7}, {257, 1, 5}, {3, 2, 1001}, {129, 258, 65}, {2200, 260, 4}};
    for (int k = 0; k < COUNT_OF(sizes); k++) require_products(sizes[k][0], sizes[k][1], sizes[k][2], SIGNED);
}

static void awkward_layers_lose_no_term(void **state) {
    (void)state;
    static const Case cases[] = {
        {1, 1, 1, 1, 1, 1, 1, 0, 1, 5},     {1, 1, 2, 40, 45, 3, 3, 0, 1, 7}, {2, 3, 130, 9, 7, 3, 3, 4, 1, 7},
        {3, 2, 3, 23, 30, 4, 5, 3, 2, 4},   {1, 2, 2, 27, 33, 25, 25, 1, 1, 5}, {2, 1, 3, 5, 70, 1, 27, 0, 3, 4},
        {70, 2, 2, 6, 31, 2, 9, 0, 1, 5},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) require_layers(cases[k], SIGNED);
}

// Terms of one sign do not cancel their roundings, and equal ones all round the same way.
static void long_sums_stay_within_their_tolerance(void **state) {
    (void)state;
    for (Values values = SIGNED; values <= CONSTANT; values++) {
        require_products(5, 6, 20000, values);
        require_layers((Case){1, 300, 3, 9, 9, 3, 3, 3, 1, 7}, values);
    }
}

// Their matrices exceed the work area, so the images or tiles go in several runs, of which the last is short.
static void large_layers_are_taken_in_runs(void **state) {
    (void)state;
    if (test_machine.backend != BACKEND_GPU) skip();
    static const char *const methods[] = {"im2col", "winograd_2", "fft"};
    for (int k = 0; k < COUNT_OF(methods); k++) {
        Job job;
        const char *faults = try_job(&job,
                                     "solver = \"conv_layer\"; conv_layer = { input = { seed = 1; shape = [%d, 260, 150, 101]; };"
                                     "weights = { seed = 1; shape = [2, 260, 3, 3]; }; method = \"%s\"; };",
                                     k == 2 ? 27 : 11, methods[k]);
        require(faults[0] == '\0', "%s", faults);
        require_valid(&job, methods[k]);
        job_free(&job);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_runs),
        cmocka_unit_test(awkward_matrices_lose_no_term),
        cmocka_unit_test(awkward_layers_lose_no_term),
        cmocka_unit_test(long_sums_stay_within_their_tolerance),
        cmocka_unit_test(large_layers_are_taken_in_runs),
    };
    return open_test_machine(argc, argv) ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
