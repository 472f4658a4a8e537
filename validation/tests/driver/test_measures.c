// The arithmetic of checksums, verdicts, plans, intervals and speedups.
#include "validation/tests/support/support.h"

#include "solvers/io/checksum.h"
#include "validation/compare/elements.h"
#include "validation/compare/sites.h"

static Checksum checksum_of(const uint64_t *values, int64_t count) {
    Checksum checksum = {{0}};
    checksum_add(&checksum, values, count / 3, sizeof *values);
    checksum_add(&checksum, values + count / 3, count - count / 3, sizeof *values);
    return checksum;
}

static void a_checksum_finds_any_one_flipped_bit(void **state) {
    (void)state;
    enum { COUNT = 150001 };
    static uint64_t values[COUNT];
    uint64_t random = 3;
    for (int k = 0; k < COUNT; k++) next_uniform(&random), values[k] = random;
    Checksum stored = {{0}};
    checksum_add(&stored, values, COUNT, sizeof *values);
    assert_int_equal(checksum_locate(stored, checksum_of(values, COUNT), COUNT), CHECKSUM_AGREES);
    for (int bit = 0; bit < 64; bit++) {
        const int64_t index = bit == 0 ? 0 : bit == 1 ? COUNT - 1 : (int64_t)(next_uniform(&random) * COUNT);
        values[index] ^= UINT64_C(1) << bit;
        assert_int_equal(checksum_locate(stored, checksum_of(values, COUNT), COUNT), index);
        values[index] ^= UINT64_C(1) << bit;
    }
    // Two equal changes must not pass for one at their midpoint.
    values[10]++, values[20]++;
    assert_int_equal(checksum_locate(stored, checksum_of(values, COUNT), COUNT), CHECKSUM_SEVERAL_CHANGES);
}

// Stored results hold the sums of this definition.
static void a_checksum_of_many_elements_is_that_of_one_at_a_time(void **state) {
    (void)state;
    enum { BYTES = 2200008 };
    static uint8_t bytes[BYTES];
    uint64_t random = 5;
    for (int is_full = 0; is_full < 2; is_full++) {
        for (int k = 0; k < BYTES; k++) bytes[k] = (uint8_t)(is_full ? 255 : 256 * next_uniform(&random));
        for (size_t size = 4; size <= 8; size += 4) {
            Checksum together = {{0}}, singly = {{0}};
            checksum_add(&together, bytes, BYTES / (int64_t)size, size);
            for (size_t at = 0; at < BYTES; at += size) checksum_add(&singly, bytes + at, 1, size);
            assert_memory_equal(&together, &singly, sizeof singly);
            together = checksum_in_parallel(bytes, BYTES / (int64_t)size, size, 2);
            assert_memory_equal(&together, &singly, sizeof singly);
        }
    }
}

static void nan_never_passes(void **state) {
    (void)state;
    static const double cases[][2] = {{NAN, 1}, {0, NAN}, {INFINITY, INFINITY}, {1e-300, 0}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Verdict verdict = {.checks = (Check[1]){{""}}};
        assert_false(verdict_passed(&verdict));
        Check *check = verdict_check(&verdict, "check", 1);
        check_element(check, 1, 1);
        assert_true(verdict_passed(&verdict));
        assert_true(check_element(check, cases[k][0], cases[k][1]));
        check_element(check, 0, 1);
        assert_false(verdict_passed(&verdict));
    }
}

static void a_large_array_has_the_same_worst_element_on_any_threads(void **state) {
    (void)state;
    enum { COUNT = 400009 };
    static double stored[COUNT], expected[COUNT], tolerance[COUNT];
    const ArrayInfo array = {.rank = 1, .axes = {{"k", COUNT}}};
    const Elements elements = {&array, NULL, stored, expected, tolerance};
    const double faults[] = {1, 1.5, NAN, INFINITY};
    uint64_t seed = 1;
    for (int trial = 0; trial < 16; trial++) {
        for (int64_t k = 0; k < COUNT; k++) stored[k] = 0.9 * next_uniform(&seed), tolerance[k] = 1;
        // Of two equal faults the first is named, and a greater one that cannot be judged is not.
        const int64_t first = trial == 0 ? 0 : (int64_t)(next_uniform(&seed) * (COUNT - 2));
        stored[first] = stored[COUNT - 1] = faults[trial % COUNT_OF(faults)];
        const bool has_unjudged = trial >= 8;
        if (has_unjudged) stored[first + 1] = 9, tolerance[first + 1] = INFINITY;
        Check check = {0};
        const Judgement judgement = judge_elements(&check, &elements, 1 + trial % 3);
        assert_int_equal(judgement.worst, first);
        assert_true(judgement.has_judged && judgement.has_unjudged == has_unjudged);
        assert_true(check.has_failed == (stored[first] != 1));
        assert_int_equal(judge_elements(&check, &elements, 2).worst, -1);
    }
    for (int64_t k = 0; k < COUNT; k++) tolerance[k] = INFINITY;
    Check check = {0};
    assert_false(judge_elements(&check, &elements, 2).has_judged || check.has_judged);
}

// Each element holds its own index.
static bool read_indices(const void *row_elements, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const int64_t width = *(const int64_t *)row_elements;
    for (int64_t k = 0; k < row_count * width; k++) ((int64_t *)values)[k] = first_row * width + k;
    return true;
}

// A level holds more than one read would bridge, and sites in a gap lead back to elements that were passed.
static void a_patch_is_read_rightly_with_a_gap_along_any_axis(void **state) {
    (void)state;
    enum { LEVELS = 11, SIDE = 509, SITES = LEVELS * SIDE * SIDE, CHOSEN = 100, GAP = 5 };
    uint64_t seed = 1;
    for (int trial = 0; trial < 24; trial++) {
        ArrayInfo array = {.rank = 3, .axes = {{"z", LEVELS}, {"y", SIDE}, {"x", SIDE}}, .per_site = 1};
        Axis *gapped = &array.axes[trial % 3];
        gapped->length -= GAP, gapped->gap_start = trial % 4, gapped->gap_length = GAP;
        const int64_t width = trial < 12 ? array.axes[2].length : array_row_elements(&array);
        int64_t keys[CHOSEN], found[CHOSEN];
        for (int k = 0; k < CHOSEN; k++) keys[k] = 2 * (int64_t)(next_uniform(&seed) * SITES);
        Arena arena = {0};
        Patch patch;
        require_ok(
            patch_from_keys(keys, CHOSEN, &arena, &patch, &test_error) &&
            read_patch(&array, &patch, sizeof *found, (RowSource){read_indices, &width, width}, found, &test_error));
        for (int64_t k = 0; k < patch.count; k++) assert_int_equal(found[k], element_of_site(&array, patch.sites[k]));
        arena_free(&arena);
    }
}

static Plan plan_for(Job *job, const char *precision, int cells, int64_t steps, const char *keys) {
    load_md(job, (Mode){precision, "tree"}, format_path("validate = { %s };", keys).text,
            "atoms = { lattice = \"fcc\"; cells = [%d, %d, %d]; density = 0.8442; }; steps = %lld;", cells, cells,
            cells, (long long)steps);
    return job->plan;
}

static void plans_follow_the_size_of_the_job(void **state) {
    (void)state;
    static const struct {
        const char *precision;
        int cells, steps;
        ValidationMode mode;
        int count;
    } cases[] = {{"double", 20, 100, VALIDATE_FULL, 5},       {"mixed", 20, 100, VALIDATE_FULL, 10},
                 {"double", 5, 0, VALIDATE_FULL, 1},          {"mixed", 10, 20000, VALIDATE_WINDOWS, 2},
                 {"double", 5, 1000000, VALIDATE_WINDOWS, 8}, {"mixed", 50, 1000, VALIDATE_PATCHES, 2}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const Plan plan = plan_for(&job, cases[k].precision, cases[k].cells, cases[k].steps, "");
        assert_int_equal(plan.mode, cases[k].mode);
        assert_int_equal(plan.count, cases[k].count);
        job_free(&job);
    }
}

// A million atoms take about 3,500 steps a second on the fastest GPU, and their whole state is 88 MB.
static void a_night_has_a_window_every_few_minutes_in_bounded_storage(void **state) {
    (void)state;
    Job job;
    const Plan plan = plan_for(&job, "mixed", 64, 100000000, "");
    for (int64_t k = 1; k < plan.count; k++) {
        assert_in_range(plan.windows[k].first - plan.windows[k - 1].last, 3500 * 30, 3500 * 120);
        assert_int_equal(plan.windows[k].extent, k + 1 < plan.count ? EXTENT_SMALL_PATCH : EXTENT_PATCH);
    }
    assert_true(plan.bytes < 6e8);
    job_free(&job);
}

static void require_sound_plan(const Plan *plan, int64_t steps) {
    assert_int_equal(plan->windows[0].first, 0);
    assert_int_equal(plan->windows[plan->count - 1].last, steps);
    for (const Window *window = plan->windows; window < plan->windows + plan->count; window++) {
        assert_in_range(window->last - window->first, 0, window->extent == EXTENT_WHOLE ? 20 : 1);
        if (window == plan->windows) continue;
        const bool may_share = window->extent == EXTENT_WHOLE && window[-1].extent == EXTENT_WHOLE;
        assert_true(window->first >= window[-1].last + !may_share && window->last > window[-1].last);
    }
    for (const int64_t *resume = plan->resumes; resume < plan->resumes + plan->resume_count; resume++) {
        bool is_crossed = false;
        for (const Window *window = plan->windows; window < plan->windows + plan->count; window++)
            is_crossed |= window->first <= *resume && *resume <= window->last;
        assert_true(is_crossed);
    }
}

static void every_resume_gets_a_window(void **state) {
    (void)state;
    enum { STEPS = 60 };
    static const char *const keys[] = {"mode = \"full\";", "mode = \"windows\"; windows = 1;",
                                       "mode = \"patches\"; windows = 3;"};
    for (int k = 0; k < COUNT_OF(keys); k++) {
        Job job;
        const Plan fresh = plan_for(&job, "double", 4, STEPS, keys[k]);
        for (int64_t stride = 1; stride <= STEPS; stride++) {
            Plan plan = fresh;
            for (int64_t step = stride; step <= STEPS; step += stride) {
                Plan begun = plan;
                while (begun.windows[begun.count - 1].first >= step) begun.count--;
                require_ok(plan_rest(&fresh, &begun, step, STEPS, &job.arena, &plan, &test_error));
                assert_int_equal(plan.resume_count, step / stride);
                require_sound_plan(&plan, STEPS);
            }
        }
        job_free(&job);
    }
}

static void windows_span_a_run_of_any_length_without_touching(void **state) {
    (void)state;
    for (int steps = 0; steps < 50; steps++) {
        Job job;
        const Plan plan =
            plan_for(&job, "double", 4, steps,
                     format_path("mode = \"%s\"; windows = %d;", steps % 2 ? "windows" : "patches", steps % 5).text);
        assert_int_equal(plan.windows[0].first, 0);
        assert_int_equal(plan.windows[plan.count - 1].last, steps);
        for (int k = 1; k < plan.count; k++) assert_true(plan.windows[k].first > plan.windows[k - 1].last);
        job_free(&job);
    }
}

// The ranks are those of the sign test's tables.
static void intervals_take_the_right_order_statistics(void **state) {
    (void)state;
    static const int cases[][2] = {{5, 0}, {6, 1}, {8, 1}, {9, 2}, {12, 3}, {20, 6}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const int count = cases[k][0], rank = cases[k][1];
        double samples[20];
        for (int i = 0; i < count; i++) samples[i] = count - i;
        const Estimate estimate = estimate_median(samples, count);
        require_near(estimate.median, (count + 1) / 2.0, 0);
        assert_true(rank == 0 ? isnan(estimate.low) : estimate.low == rank && estimate.high == count + 1 - rank);
    }
}

static void end_to_end_counts_both_sides_overheads(void **state) {
    (void)state;
    RunRecord record = {.observations = 10,
                        .disk_seconds = 4,
                        .seconds = {[PHASE_LOAD] = 1,
                                    [PHASE_START] = 2,
                                    [PHASE_STEPS] = 4,
                                    [PHASE_OBSERVE] = 0.25,
                                    [PHASE_TRANSFER] = 0.75,
                                    [PHASE_WRITE] = 2,
                                    [PHASE_VALIDATION] = 50,
                                    [PHASE_TIMING] = 50}};
    Timings timings = {.rates = {[RATE_CPU_ONE_CORE] = {true, .rate = {1, 1, 1}},
                                 [RATE_CPU_ALL_CORES] = {true, .rate = {10, 8, 20}, .start_seconds = 3,
                                                         .observe_seconds = 1, .frame_seconds = 2},
                                 [RATE_GPU] = {true, .rate = {250, 200, 400}}}};
    const Workload workload = {.sites = 10, .steps = 100, .frames = 2};
    derive_speedup(workload, &record, &timings);
    assert_true(isnan(timings.break_even.seconds));
    assert_memory_equal(&timings.compute, (&(Estimate){25, 10, 50}), sizeof(Estimate));
    assert_memory_equal(&timings.end_to_end, (&(Estimate){12, 7, 14.5}), sizeof(Estimate));
    require_near(timings.amdahl_limit, 24, 0);

    // An earlier stage that took the GPU half as long a step is taken to be as much cheaper for the CPU.
    RunRecord staged = record;
    staged.earlier_work = 500, staged.earlier_seconds = 1;
    derive_speedup(workload, &staged, &timings);
    require_near(timings.end_to_end.median, 9.5, 0);
    staged.earlier_seconds = 3;
    derive_speedup(workload, &staged, &timings);
    require_near(timings.end_to_end.median, 12, 0);

    // A slow disk holds both sides back alike, and is not added to the CPU's steps.
    record.seconds[PHASE_WRITE] = 992, record.disk_seconds = 999;
    derive_speedup(workload, &record, &timings);
    require_near(timings.end_to_end.median, 1, 0);

    const Machine gpu = {.backend = BACKEND_GPU};
    Outcome outcome = {.machine = &gpu, .status = STATUS_PASSED, .has_timings = true, .timings = timings};
    assert_null(why_no_speedup(&outcome));
    outcome.status = STATUS_FAILED;
    assert_non_null(why_no_speedup(&outcome));
}

// A job of that length, at these rates, must then tie.
static void a_job_that_is_too_short_is_told_where_it_breaks_even(void **state) {
    (void)state;
    RunRecord record = {.seconds = {[PHASE_LOAD] = 1, [PHASE_START] = 10, [PHASE_STEPS] = 1}};
    Timings timings = {.rates = {[RATE_CPU_ALL_CORES] = {true, .rate = {250, 250, 250}},
                                 [RATE_GPU] = {true, .rate = {1000, 1000, 1000}}}};
    Workload workload = {.sites = 10, .steps = 100, .frames = 1, .opening_seconds = 9};
    derive_speedup(workload, &record, &timings);
    require_near(timings.break_even.steps, 334, 0);
    require_text(describe_break_even(timings.break_even, true).text, "about 340 steps, a job of 14.3 s");
    workload.steps = 333, record.seconds[PHASE_STEPS] = 3.33;
    derive_speedup(workload, &record, &timings);
    require_near(timings.end_to_end.median, 1, 1e-3);

    // Only the opening of the device stays as it is when a one-shot job grows: 9 + 3 x against 5 x.
    record.seconds[PHASE_STEPS] = 1;
    workload.sites = 1000, workload.steps = 1, workload.is_one_shot = true;
    derive_speedup(workload, &record, &timings);
    require_near(timings.break_even.sites, 4500, 0);
    assert_true(isnan(timings.break_even.steps));

    workload.is_one_shot = false;
    timings.rates[RATE_GPU].rate.median = 200;
    derive_speedup(workload, &record, &timings);
    assert_true(isnan(timings.break_even.seconds));
}

static void a_ceiling_is_the_limit_only_near_it(void **state) {
    (void)state;
    assert_int_equal(find_limit(0.8, 0.1, 1e-3), LIMIT_BANDWIDTH);
    assert_int_equal(find_limit(0.35, 0.6, 1e-3), LIMIT_ARITHMETIC);
    assert_int_equal(find_limit(0.0014, 0.0002, 1e-5), LIMIT_SIZE);
    assert_int_equal(find_limit(0.1, 0.05, 1e-2), LIMIT_OTHER);
    require_text(describe_limit(LIMIT_SIZE, true), "launch latency");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checksum_finds_any_one_flipped_bit),
        cmocka_unit_test(a_checksum_of_many_elements_is_that_of_one_at_a_time),
        cmocka_unit_test(nan_never_passes),
        cmocka_unit_test(a_large_array_has_the_same_worst_element_on_any_threads),
        cmocka_unit_test(a_patch_is_read_rightly_with_a_gap_along_any_axis),
        cmocka_unit_test(plans_follow_the_size_of_the_job),
        cmocka_unit_test(a_night_has_a_window_every_few_minutes_in_bounded_storage),
        cmocka_unit_test(every_resume_gets_a_window),
        cmocka_unit_test(windows_span_a_run_of_any_length_without_touching),
        cmocka_unit_test(intervals_take_the_right_order_statistics),
        cmocka_unit_test(end_to_end_counts_both_sides_overheads),
        cmocka_unit_test(a_job_that_is_too_short_is_told_where_it_breaks_even),
        cmocka_unit_test(a_ceiling_is_the_limit_only_near_it),
    };
    return RUN_TESTS(tests) != 0;
}
