// Convolution on one back end, in each precision and method.
#include "validation/tests/support/grid_support.h"

#include "kernels/convolution/recipe.h"
#include "solvers/convolution/convolution.h"
#include "solvers/io/text/text.h"
#include "validation/compare/sites.h"
#include <stdlib.h>

static const char *const methods[] = {"direct", "fft", "overlap_save", "auto"};

static int method_count(void) { return test_machine.backend == BACKEND_REFERENCE ? 1 : COUNT_OF(methods); }

static void every_kernel_runs(Form form) {
    static const char *const jobs[] = {
        "input = { seed = 1; shape = [9001]; %s }; kernel = { builtin = \"random\"; shape = [37]; }; method = "
        "\"direct\"; boundary = \"wrap\";",
        "input = { seed = 2; shape = [3, 37, 131]; %s }; kernel = { builtin = \"random\"; shape = [2, 19, 18]; }; "
        "method = \"direct\"; mode = \"full\";",
        "input = { seed = 3; shape = [5, 31, 43]; %s }; kernel = { builtin = \"random\"; shape = [3, 8, 11]; }; method "
        "= \"fft\";",
        "input = { seed = 4; shape = [61, 300]; %s }; kernel = { builtin = \"random\"; shape = [3, 5, 6]; bank = true; "
        "}; method = \"overlap_save\"; block = [16, 50]; boundary = \"mirror\";",
        "input = { seed = 9; shape = [9, 1301]; %s }; kernel = { builtin = \"random\"; shape = [2, 3, 7]; bank = true; "
        "}; method = \"overlap_save\"; block = [6, 630];",
        "input = { seed = 5; shape = [2, 20011]; stack = true; %s }; kernel = { builtin = \"random\"; shape = [257]; "
        "}; method = \"overlap_save\"; block = 4096; boundary = \"reflect\";",
        "input = { seed = 8; shape = [9001]; %s }; kernel = { builtin = \"random\"; shape = [33]; }; method = "
        "\"overlap_save\"; block = 4096; fused = false;",
        "input = { seed = 6; shape = [2, 17003]; %s }; kernel = { builtin = \"random\"; shape = [2, 1, 1300]; bank = "
        "true; }; method = \"overlap_save\"; block = [1, 8192]; mode = \"full\";",
        "input = { seed = 1; shape = [2, 131, 171]; stack = true; %s }; kernel = { builtin = \"random\"; shape = [9, "
        "14]; }; method = \"overlap_save\"; block = [64, 64]; boundary = \"mirror\";",
        "input = { seed = 2; shape = [2, 251, 67]; %s }; kernel = { builtin = \"random\"; shape = [2, 1, 20, 3]; bank "
        "= true; }; method = \"overlap_save\"; block = [1, 128, 64]; mode = \"full\";",
        "input = { seed = 3; shape = [37, 41, 47]; %s }; kernel = { builtin = \"random\"; shape = [2, 3, 2, 4]; bank = "
        "true; }; method = \"overlap_save\"; block = [32, 48, 32]; boundary = \"wrap\";",
        "input = { seed = 4; shape = [45, 1201]; %s }; kernel = { builtin = \"random\"; shape = [5, 9]; }; method = "
        "\"overlap_save\"; block = [48, 512];",
        "input = { seed = 5; shape = [70001]; %s }; kernel = { builtin = \"random\"; shape = [41]; }; method = "
        "\"overlap_save\"; block = 24576; boundary = \"nearest\";",
        "input = { seed = 7; shape = [211, 67]; %s }; kernel = { builtin = \"gaussian\"; sigma = 1; }; device_memory = "
        "1e5; boundary = \"nearest\";"};
    for (int k = 0; k < 2 * COUNT_OF(jobs); k++) {
        const char *job = jobs[k / 2], *gap = strstr(job, "%s");
        require_valid_grid(form, 0, "%.*s%s%s", (int)(gap - job), job, k % 2 ? "type = \"complex64\";" : "", gap + 2);
    }
    require_valid_grid(form, 2,
                       "input = { seed = 8; shape = [67, 71]; }; kernel = { builtin = \"box\"; shape = [4, 3]; }; "
                       "operation = \"richardson_lucy\"; iterations = 3;");
    static const char *const regularised[][2] = {
        {"17003", "5"}, {"67, 71", "4, 1"}, {"9, 1, 2", "3, 1, 1"}, {"11, 13, 37", "3, 2, 5"}};
    for (int k = 0; k < COUNT_OF(regularised); k++)
        require_valid_grid(form, 2,
                           "input = { seed = 9; shape = [%s]; }; kernel = { builtin = \"random\"; shape = [%s]; }; "
                           "operation = \"richardson_lucy\"; "
                           "iterations = 3; total_variation = 0.1; background = 0.1; nan = \"%s\";",
                           regularised[k][0], regularised[k][1], k % 2 ? "interpolate" : "propagate");
}

// The GPU's own passes, with each length along the rows and across them, and folded from long lines.
static void every_length_of_a_pass_works(Form form) {
    static const char *const boundaries[] = {"zero", "reflect"};
    if (test_machine.backend != BACKEND_GPU) skip();
    for (int length = 32, k = 0; length <= 4608; length += 16) {
        if (!first_radix(length)) continue;
        const int reach = 3 + k % 5, size = k % 3 ? 2 * length + 1 : length - reach / 2; // the latter wraps round
        const int shapes[][2] = {{41, size}, {size, 41}, {1, 100 * length + 7}},
                  blocks[][2] = {{32, length}, {length, 32}, {1, 32 * length}};
        for (int way = 0; way < COUNT_OF(shapes); way++) {
            require_valid_grid(form, 0,
                               "input = { seed = 1; shape = [%d, %d]; %s }; kernel = { builtin = \"random\"; shape = "
                               "[%d, %d]; }; method = \"overlap_save\"; block = [%d, %d]; boundary = \"%s\";",
                               shapes[way][0], shapes[way][1], k % 4 == 3 ? "type = \"complex64\";" : "",
                               way == 2 ? 1 : reach, reach, blocks[way][0], blocks[way][1], boundaries[k % 2]);
        }
        k++;
    }
}

static int64_t below(uint64_t *state, int64_t limit) { return (int64_t)(next_uniform(state) * (double)limit); }

// Scales a few stretches of the values, from one long to most of them, by 0 or by up to 1e12 either way.
static void widen_range(uint64_t *state, double *values, int64_t count) {
    for (int64_t stretches = 1 + below(state, 3); stretches > 0; stretches--) {
        const int64_t first = below(state, count), length = 1 + below(state, 2) * below(state, count - first);
        const double factor = below(state, 4) == 0 ? 0 : pow(10, 24 * next_uniform(state) - 12);
        for (int64_t k = first; k < first + length; k++) values[k] *= factor;
    }
}

// Writes random values, a few of which may be NaN or infinite, and returns the keys that read them.
static Path random_array(uint64_t *state, const char *name, int64_t leading, const int64_t *shape, int rank,
                         bool is_complex, double least, int non_finite, bool is_wide) {
    static const double kinds[] = {NAN, NAN, INFINITY, -INFINITY};
    Path lengths = format_path(leading ? "%d, " : "%.0d", (int)leading);
    int64_t count = max_int64(1, leading) * (1 + is_complex);
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis],
            text_append(lengths.text, sizeof lengths.text, "%s%d", axis ? ", " : "", (int)shape[axis]);
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, count);
    require(values, "out of memory");
    for (int64_t k = 0; k < count; k++) values[k] = least + 3 * next_uniform(state);
    if (is_wide) widen_range(state, values, count);
    for (int k = 0; k < non_finite; k++) values[below(state, count)] = kinds[below(state, COUNT_OF(kinds))];
    require_ok(write_file(name, values, (size_t)count * sizeof *values, &test_error));
    arena_free(&arena);
    return format_path("file = \"%s\"; shape = [%s]; type = \"%s\";", name, lengths.text,
                       is_complex ? "complex128" : "float64");
}

static void random_jobs_match_the_direct_sum(Form form) {
    static const char *const modes[] = {"same", "same", "full", "valid"}, *const boundaries[] = {"zero", "reflect",
                                                                                                 "mirror", "nearest",
                                                                                                 "wrap"};
    static const int64_t longest_input[] = {9000, 150, 30}, longest_kernel[] = {300, 20, 8};
    uint64_t state = form.is_double ? 1 : 2;
    const int trials = test_machine.backend != BACKEND_CPU ? 80 : getenv("DECKHAND_EXHAUSTIVE") ? 400 : 120;
    for (int trial = 0; trial < trials; trial++) {
        const int rank = 1 + trial % RANK, batching = (int)below(&state, 5);
        const char *method = methods[trial / RANK % COUNT_OF(methods)], *mode = modes[below(&state, COUNT_OF(modes))];
        const bool is_kernel_larger = below(&state, 6) == 0, interpolates = below(&state, 6) == 0,
                   deconvolves = !interpolates && batching != 1 && below(&state, 8) == 0;
        int64_t input[RANK], kernel[RANK];
        Path extras = {""};
        for (int axis = 0; axis < rank; axis++) {
            kernel[axis] = below(&state, 6) == 0 ? 1 : 1 + below(&state, longest_kernel[rank - 1]);
            input[axis] = is_kernel_larger ? 1 + below(&state, kernel[axis])
                          : below(&state, 8) == 0 && mode[0] != 'v'
                              ? 1
                              : kernel[axis] + below(&state, longest_input[rank - 1]);
            if (method[0] == 'o' && trial % 2)
                text_append(extras.text, sizeof extras.text, "%s%d%s", axis ? ", " : "block = [",
                            (int)(kernel[axis] + 4 + below(&state, 40)), axis == rank - 1 ? "];" : "");
        }
        const bool is_real = interpolates || deconvolves;
        const double least = deconvolves ? 0.1 : -1;
        const Path x = random_array(&state, "x.raw", batching == 0 ? 1 + below(&state, 4) : 0, input, rank,
                                    !is_real && below(&state, 3) == 0, least,
                                    !deconvolves && below(&state, 3) <= interpolates ? 3 : 0, below(&state, 3) == 0);
        const Path k = random_array(&state, "k.raw", batching == 1 ? 1 + below(&state, 3) : 0, kernel, rank,
                                    !is_real && below(&state, 4) == 0, least, 0, !is_real && below(&state, 6) == 0);
        if (!deconvolves && below(&state, 3) == 0)
            text_append(extras.text, sizeof extras.text, "device_memory = %g;",
                        (rank == 3   ? 2e6
                         : rank == 2 ? 4e5
                                     : 1.5e5) *
                            (form.is_double ? 2 : 1));
        text_append(extras.text, sizeof extras.text,
                    deconvolves ? "operation = \"richardson_lucy\"; iterations = 2;"
                                : "operation = \"%s\"; mode = \"%s\";",
                    trial % 5 ? "convolve" : "correlate", mode);
        require_valid_grid(form, trial % 7 ? 0 : 2,
                           "input = { %s stack = %s; }; kernel = { %s bank = %s; }; method = \"%s\"; boundary = "
                           "\"%s\"; centering = \"%s\"; nan = \"%s\"; %s",
                           x.text, batching == 0 ? "true" : "false", k.text, batching == 1 ? "true" : "false", method,
                           boundaries[below(&state, COUNT_OF(boundaries))], below(&state, 2) ? "signal" : "ndimage",
                           interpolates ? "interpolate" : "propagate", extras.text);
    }
}

// With enough blocks for several batches, or for every thread.
static void large_jobs_pass_on_samples(Form form) {
    static const char *const shapes[][3] = {
        {"3000017", "4097", ""},
        {"1021, 2053", "65, 33", ""},
        {"131, 127, 137", "9, 12, 17", "device_memory = 2e7;"},
        {"1021, 1031", "21, 21", "operation = \"richardson_lucy\"; iterations = 5;"},
        {"701, 1031", "21, 1",
         "operation = \"richardson_lucy\"; iterations = 5; total_variation = 0.01; boundary = \"wrap\";"}};
    if (test_machine.backend == BACKEND_REFERENCE) skip();
    for (int k = 0; k < COUNT_OF(shapes); k++) {
        require_valid_grid(form, 2,
                           "input = { seed = 1; shape = [%s]; }; kernel = { builtin = \"random\"; shape = [%s]; }; "
                           "method = \"%s\"; %s",
                           shapes[k][0], shapes[k][1],
                           form.is_double ? "auto"
                           : k % 2        ? "fft"
                                          : "overlap_save",
                           shapes[k][2]);
    }
}

static void streaming_keeps_within_its_limit(Form form) {
    if (test_machine.backend == BACKEND_REFERENCE) skip();
    for (int k = 0; k < COUNT_OF(methods); k++) {
        Trial trial;
        start_trial(&trial, form,
                    "input = { seed = 1; shape = [700, 500]; }; kernel = { builtin = \"box\"; shape = [5, 5]; }; "
                    "device_memory = 6e5; method = \"%s\";",
                    methods[k]);
        const Profile profile = trial.run.stepper->profile(trial.run.instance);
        assert_true(profile.bytes_held <= 6e5 && profile.tile_count > 8);
        finish_trial(&trial);
        const double *first = array_named(&trial, "result");
        finish_trial(&trial); // which brings the first tile back
        require_near(largest_difference(first, array_named(&trial, "result"), trial.job.problem->site_count), 0, 0);
        free_trial(&trial);
    }
}

typedef struct {
    int64_t input[RANK], kernel[RANK];
    Fusion fusion;
    int64_t size[RANK];
} PlannedJob;

static Recipe recipe_on(DeviceRates gpu, const PlannedJob *job, int real_bytes, bool shuns_fusion) {
    ConvolutionShape shape = {.inputs = 1, .kernels = 1, .stored_kernels = 1, .real_bytes = real_bytes};
    for (int axis = 0; axis < RANK; axis++)
        shape.axes[axis] = (Extent){job->input[axis], job->kernel[axis], job->input[axis], -(job->kernel[axis] / 2)};
    const Hardware hardware = {.is_gpu = true, .threads = 1, .gpu = gpu, .shuns_fusion = shuns_fusion};
    return choose_recipe(&shape, METHOD_AUTO, NULL, hardware, 6e10);
}

static const DeviceRates h100 = {132, 232448, 50 << 20, 3.35e12, 33.45e12, 2},
                         h200 = {132, 232448, 60 << 20, 4.81e12, 33.45e12, 2};

// The decks of inputs/benchmarks, with the plans whose speed was measured.
static const PlannedJob benchmarks[] = {{{1, 1, 1 << 26}, {1, 1, 257}, FUSION_WHOLE, {1, 1, 4096}},
                                        {{1, 1, 1 << 26}, {1, 1, 2049}, FUSION_WHOLE, {1, 1, 8192}},
                                        {{1, 1, 1 << 26}, {1, 1, 65537}, FUSION_PASSES, {1, 1, 1 << 20}},
                                        {{1, 8192, 8192}, {1, 15, 15}, FUSION_WHOLE, {1, 128, 64}},
                                        {{1, 8192, 8192}, {1, 127, 127}, FUSION_PASSES, {1, 1536, 1536}},
                                        {{1, 4096, 4096}, {1, 1025, 1025}, FUSION_PASSES, {1, 3072, 4608}},
                                        {{512, 512, 512}, {33, 33, 33}, FUSION_PASSES, {288, 288, 288}}};

static void require_measured_plans(DeviceRates gpu) {
    for (const PlannedJob *job = benchmarks; job < benchmarks + COUNT_OF(benchmarks); job++) {
        const Recipe recipe = recipe_on(gpu, job, sizeof(float), false);
        assert_int_equal(recipe.fusion, job->fusion);
        assert_memory_equal(recipe.size, job->size, sizeof job->size);
    }
}

static void the_model_of_cost_follows_the_device(void **state) {
    (void)state;
    require_measured_plans(h100);
    require_measured_plans(h200);
    DeviceRates slow_memory = h200, slow_double = h200;
    slow_memory.bytes_per_second /= 10, slow_double.double_cost = 64;
    for (const PlannedJob *job = benchmarks; job < benchmarks + COUNT_OF(benchmarks); job++) {
        const double bytes = 2.0 * sizeof(float) * (double)(job->input[0] * job->input[1] * job->input[2]);
        assert_true(recipe_on(slow_memory, job, sizeof(float), false).seconds > bytes / slow_memory.bytes_per_second);
        const Recipe by_cufft = recipe_on(slow_double, job, sizeof(double), true);
        assert_true(by_cufft.seconds > by_cufft.operations * 64 / slow_double.multiply_adds_per_second);
    }
}

static void the_device_gives_its_rates(void **state) {
    (void)state;
    if (test_machine.backend != BACKEND_GPU) skip();
    DeviceRates gpu = {0};
    require_ok(device_rates(&gpu, &test_error));
    printf("%d multiprocessors, %.4g B/s, %.4g multiply-adds/s, double costs %g, L2 of %.3g B\n", gpu.multiprocessors,
           gpu.bytes_per_second, gpu.multiply_adds_per_second, gpu.double_cost, (double)gpu.cache_bytes);
    const double bytes_each = gpu.bytes_per_second / gpu.multiply_adds_per_second;
    assert_true(bytes_each > 0.005 && bytes_each < 1 && gpu.double_cost >= 2 && gpu.cache_bytes > 0);
    if (gpu.multiprocessors == h100.multiprocessors && gpu.shared_bytes == h100.shared_bytes)
        require_measured_plans(gpu);
}

static Label case_attribute(hid_t file, const char *name, const char *attribute) {
    H5Scope scope = {0};
    Label text = {""};
    const hid_t handle = h5_keep(&scope, H5Aopen_by_name(file, name, attribute, H5P_DEFAULT, H5P_DEFAULT)),
                type = h5_keep(&scope, H5Aget_type(handle));
    assert_true(H5Tget_size(type) < sizeof text && H5Aread(handle, type, text.text) >= 0 &&
                h5_leave(&scope, true, &test_error));
    return text;
}

// Returns the error, as a share of the peak.
static double error_of_case(Form form, hid_t file, const char *name, const char *method, bool *deconvolves) {
    const Label operation = case_attribute(file, name, "operation");
    double iterations = 0;
    *deconvolves = h5_read_numbers(file, name, "iterations", 1, &iterations, &test_error);
    Trial trial;
    start_trial(
        &trial, form,
        "input = { file = \"%s\"; dataset = \"%s/input\"; }; kernel = { file = \"%s\"; dataset = \"%s/kernel\"; };"
        "method = \"%s\"; mode = \"%s\"; boundary = \"%s\"; centering = \"%s\"; %s",
        reference_file.text, name, reference_file.text, name, method, case_attribute(file, name, "mode").text,
        case_attribute(file, name, "boundary").text, case_attribute(file, name, "centering").text,
        strstr(operation.text, "nan")
            ? "nan = \"interpolate\";"
            : format_path(*deconvolves ? "operation = \"%s\"; iterations = %g;" : "operation = \"%s\";", operation.text,
                          iterations)
                  .text);
    finish_trial(&trial);
    int64_t count = 0;
    const double *found = array_named(&trial, "result"),
                 *wanted = h5_read_all(file, format_path("%s/expected", name).text, ELEMENT_FLOAT64, &trial.job.arena,
                                       &count, &test_error);
    require_ok(wanted);
    assert_int_equal(count, array_elements(trial.job.problem->arrays));
    double peak = 0, error = 0;
    for (int64_t k = 0; k < count; k++) {
        require(isnan(found[k]) == isnan(wanted[k]), "%s by %s: sample %d is %g, not %g", name, method, (int)k,
                found[k], wanted[k]);
        peak = fmax(peak, fabs(wanted[k])), error = fmax(error, fabs(found[k] - wanted[k]));
    }
    if (method[0] == 'a') require_valid(&trial.job, name);
    free_trial(&trial);
    return error / peak;
}

static void scipys_cases_match(Form form) {
    const hid_t file = H5Fopen(reference_file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
    H5G_info_t root;
    assert_true(H5Gget_info(file, &root) >= 0 && root.nlinks == 110);
    double worst[2] = {0};
    for (hsize_t index = 0; index < root.nlinks; index++) {
        char name[100];
        assert_true(H5Lget_name_by_idx(file, "/", H5_INDEX_NAME, H5_ITER_INC, index, name, sizeof name, H5P_DEFAULT) >
                    0);
        for (int k = 0; k < method_count(); k++) {
            bool deconvolves = false;
            const double error = error_of_case(form, file, name, methods[k], &deconvolves);
            require(error <= (form.is_double ? 1e-12 : 1e-5) * (deconvolves ? 10 : 1), "%s by %s in %s: error %g", name,
                    methods[k], form.precision, error);
            worst[deconvolves] = fmax(worst[deconvolves], error);
        }
    }
    printf("110 cases, %s: largest error %.1e of the peak, and %.1e for Richardson-Lucy\n", form.precision, worst[0],
           worst[1]);
    assert_true(H5Fclose(file) >= 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest published[] = {FORM_TEST(scipys_cases_match)};
    const struct CMUnitTest tests[] = {FORM_TEST(every_kernel_runs),
                                       FORM_TEST(every_length_of_a_pass_works),
                                       FORM_TEST(random_jobs_match_the_direct_sum),
                                       FORM_TEST(large_jobs_pass_on_samples),
                                       FORM_TEST(streaming_keeps_within_its_limit),
                                       cmocka_unit_test(the_model_of_cost_follows_the_device),
                                       cmocka_unit_test(the_device_gives_its_rates)};
    tested_solver = "convolution";
    return RUN_GRID_TESTS(argc, argv, tests, published, "convolution/cases.h5");
}
