// Every method of matmul and conv_layer against the reference, at sizes that no tile divides.
#include "validation/tests/support/methods.h"

#include "kernels/conv_layer/conv_layer.h"
#include "kernels/matmul/matmul.h"
#include "solvers/one_shot/array_problem.h"
#include <stdio.h>
#include <stdlib.h>

static const char *const precisions[] = {"single", "double"};

static void require_products(int64_t m, int64_t n, int64_t k, Values values) {
    char body[512];
    (void)snprintf(body, sizeof body, "a = { %s }; b = { %s };",
                   operand_keys_for("a.raw", values, 2, (int64_t[]){m, k}).text,
                   operand_keys_for("b.raw", values, 2, (int64_t[]){k, n}).text);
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
    (void)snprintf(
        body, sizeof body, "input = { %s }; weights = { %s }; padding = %d; stride = %d;",
        operand_keys_for("a.raw", values, 4, (int64_t[]){c.images, c.channels, c.height, c.width}).text,
        operand_keys_for("b.raw", values, 4, (int64_t[]){c.filters, c.channels, c.filter_height, c.filter_width}).text,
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
    static const int64_t sizes[][3] = {{1, 1, 1},    {1, 300, 7},    {257, 1, 5},
                                       {3, 2, 1001}, {129, 258, 65}, {2200, 260, 4}};
    for (int k = 0; k < COUNT_OF(sizes); k++) require_products(sizes[k][0], sizes[k][1], sizes[k][2], SIGNED);
}

static void awkward_layers_lose_no_term(void **state) {
    (void)state;
    static const Case cases[] = {
        {1, 1, 1, 1, 1, 1, 1, 0, 1, 5},   {1, 1, 2, 40, 45, 3, 3, 0, 1, 7},   {2, 3, 130, 9, 7, 3, 3, 4, 1, 7},
        {3, 2, 3, 23, 30, 4, 5, 3, 2, 4}, {1, 2, 2, 27, 33, 25, 25, 1, 1, 5}, {2, 1, 3, 5, 70, 1, 27, 0, 3, 4},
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
        const char *faults =
            try_job(&job,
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
