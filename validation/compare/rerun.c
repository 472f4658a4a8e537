// The reference starts from the deck's own input for a window at step 0, and otherwise from the stored
// state. Every frame, series row and state that it passes is compared with it. It then restarts from the
// window's last state, which tests what is derived from that state (forces, say) with no drift to excuse.
#include "validation/compare/rerun.h"

#include "solvers/io/text/text.h"
#include "validation/compare/elements.h"
#include "validation/compare/sites.h"
#include <inttypes.h>

typedef struct {
    const Inspection *inspection;
    const Problem *problem;
    const Reference *reference;
    const Patch *patch; // NULL for all sites
    void *judge;
    double *expected_observables, *observable_tolerances; // scratch
    Moment now;
    int64_t resume_step; // whose stored state is the earlier leg's, and whose frame and row are the later one's; or -1
    int64_t last_judged, last_unjudged; // the steps at which a value last had a finite tolerance, and an infinite one
    Error *error;
} Rerun;

// Special frame indices: a window's state, which holds just the patch, and an array that is written once.
enum { IN_WINDOW = -1, UNFRAMED = -2 };

static bool read_stored(const Inspection *inspection, const char *path, H5Block block, ElementType type, int64_t count,
                        void *values, Error *error) {
    gate_begin_read(inspection->gate);
    return gate_end_read(inspection->gate, h5_read(inspection->file, path, block, type, count, values, error));
}

static bool is_stored(const Inspection *inspection, const char *path) {
    gate_begin_read(inspection->gate);
    return gate_end_read(inspection->gate, h5_exists(inspection->file, path));
}

typedef struct {
    const Inspection *inspection;
    const char *path;
    int64_t frame, row_elements;
} FrameSource;

static bool read_frame_rows(const void *opaque, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const FrameSource *source = opaque;
    const H5Block block = source->frame == UNFRAMED ? (H5Block){1, {first_row}, {row_count}}
                                                    : (H5Block){2, {source->frame, first_row}, {1, row_count}};
    return read_stored(source->inspection, source->path, block, ELEMENT_FLOAT64, row_count * source->row_elements,
                       values, error);
}

// Coverage is filled in once all windows have been rerun.
static Check *rerun_check(const Rerun *rerun, const char *name) {
    return verdict_check(rerun->inspection->verdict, name, NAN);
}

static bool can_judge(Rerun *rerun, double tolerance) {
    *(tolerance == INFINITY ? &rerun->last_unjudged : &rerun->last_judged) = rerun->now.step;
    return tolerance != INFINITY;
}

static bool compare_array(Rerun *rerun, int index, const char *path, int64_t frame, Arena *arena) {
    const ArrayInfo *array = &rerun->problem->arrays[index];
    const Patch *patch = rerun->patch;
    const int64_t count = elements_in_patch(array, patch);
    double *stored = ARENA_NEW(arena, double, count), *expected = ARENA_NEW(arena, double, count);
    double *tolerance = ARENA_NEW(arena, double, count);
    const FrameSource source = {rerun->inspection, path, frame, array_row_elements(array)};
    if (!arena_ok(arena, rerun->error)) return false;
    map_pages(stored, count * (int64_t)sizeof *stored);
    if (!(frame == IN_WINDOW
              ? read_stored(rerun->inspection, path, H5_WHOLE, ELEMENT_FLOAT64, count, stored, rerun->error)
              : read_patch(array, patch, sizeof(double), (RowSource){read_frame_rows, &source, source.row_elements},
                           stored, rerun->error)) ||
        !rerun->reference->expect(rerun->judge, index, stored, expected, tolerance, rerun->error)) {
        return false;
    }
    Check *check = rerun_check(rerun, array->name);
    const Judgement judgement = judge_elements(check, &(Elements){array, patch, stored, expected, tolerance},
                                               rerun->inspection->subject->threads);
    if (judgement.has_judged) rerun->last_judged = rerun->now.step;
    if (judgement.has_unjudged) rerun->last_unjudged = rerun->now.step;
    const int64_t worst = judgement.worst;
    if (worst < 0) return true;
    char element[128];
    name_element(array, element_of_patch(array, patch, worst), element, sizeof element);
    check_name_worst(check, "%s at step %" PRId64 ", %s, is %.17g, and the reference has %.17g", path, rerun->now.step,
                     element, stored[worst], expected[worst]);
    if (check->has_failed && array->cure) text_append(check->worst, sizeof check->worst, "; %s", array->cure);
    return true;
}

static bool compare_arrays(Rerun *rerun, int64_t frame, bool has_state) {
    bool ok = true;
    for (int k = 0; ok && k < rerun->problem->array_count; k++) {
        const ArrayInfo *array = &rerun->problem->arrays[k];
        const Path path = array_path(rerun->inspection->subject->layout, array);
        Arena arena = {0};
        if ((array->roles & ROLE_RESULT) && rerun->now.step == rerun->problem->step_count)
            ok = compare_array(rerun, k, path.text, UNFRAMED, &arena);
        if (frame >= 0 && !array->constant && !(array->roles & (ROLE_SERIES | ROLE_RESULT | ROLE_SLICE)) &&
            is_stored(rerun->inspection, path.text))
            ok = compare_array(rerun, k, path.text, frame, &arena);
        arena_free(&arena);
        if (ok && has_state && is_in_windows(array)) {
            ok = compare_array(rerun, k, window_state_path(rerun->now.step, array->name).text, IN_WINDOW, &arena);
        }
        arena_free(&arena);
    }
    return ok;
}

static bool compare_slices(Rerun *rerun) {
    const Subject *subject = rerun->inspection->subject;
    const int64_t index = has_slices(rerun->problem) ? cadence_index(&subject->slices, rerun->now.step) : -1;
    bool ok = true;
    for (int k = 0; ok && index >= 0 && k < rerun->problem->array_count; k++) {
        const ArrayInfo *array = &rerun->problem->arrays[k];
        Arena arena = {0};
        if (array->roles & ROLE_SLICE)
            ok = compare_array(rerun, k, array_path(subject->layout, array).text, index, &arena);
        arena_free(&arena);
    }
    return ok;
}

// Compares the present step's row of an array that has one for every step.
static bool compare_series_row(const Rerun *rerun, int index) {
    const ArrayInfo *array = &rerun->problem->arrays[index];
    const Path path = array_path(rerun->inspection->subject->layout, array);
    const int64_t count = array_row_elements(array), step = rerun->now.step,
                  row = series_rows_at(rerun->problem, step) - 1;
    if (row < 0) return true;
    Arena arena = {0};
    double *stored = ARENA_NEW(&arena, double, 3 * count);
    const bool ok =
        arena_ok(&arena, rerun->error) &&
        read_stored(rerun->inspection, path.text, H5_FRAME(row), ELEMENT_FLOAT64, count, stored, rerun->error) &&
        rerun->reference->expect(rerun->judge, index, stored, stored + count, stored + 2 * count, rerun->error);
    for (int64_t k = 0; ok && k < count; k++) {
        const double expected = stored[count + k], tolerance = stored[2 * count + k];
        if (tolerance == INFINITY ||
            !check_element(rerun_check(rerun, array->name), fabs(stored[k] - expected), tolerance))
            continue;
        char element[128];
        name_element(array, row * count + k, element, sizeof element);
        check_name_worst(rerun_check(rerun, array->name),
                         "%s at step %" PRId64 ", %s, is %.17g, and the reference has %.17g", path.text, step, element,
                         stored[k], expected);
    }
    arena_free(&arena);
    return ok;
}

// Compares one entry of a dataset of scalars, unless `row` is negative.
static bool compare_scalar(const Rerun *rerun, const char *name, const char *path, int64_t row, double expected,
                           double tolerance) {
    double stored = 0;
    if (row < 0) return true;
    if (!read_stored(rerun->inspection, path, H5_FRAME(row), ELEMENT_FLOAT64, 1, &stored, rerun->error)) return false;
    Check *check = rerun_check(rerun, name);
    if (check_element(check, fabs(stored - expected), tolerance)) {
        check_name_worst(check, "%s[%" PRId64 "] (step %" PRId64 ") is %.17g, and the reference has %.17g", path, row,
                         rerun->now.step, stored, expected);
    }
    return true;
}

static bool compare_observables(Rerun *rerun, int64_t frame, int64_t row, bool has_state) {
    double *expected = rerun->expected_observables, *tolerance = rerun->observable_tolerances;
    const double time = rerun->now.time, time_tolerance = 1e-12 * fabs(time);
    bool ok = compare_scalar(rerun, "time", FRAME_TIME_PATH, frame, time, time_tolerance) &&
              compare_scalar(rerun, "time", SERIES_TIME_PATH, row, time, time_tolerance) &&
              (rerun->problem->observable_count == 0 ||
               rerun->reference->expect_observables(rerun->judge, expected, tolerance, rerun->error));
    for (int k = 0; ok && k < rerun->problem->observable_count; k++) {
        const Observable *observable = &rerun->problem->observables[k];
        const char *name = observable->name;
        if (!can_judge(rerun, tolerance[k])) continue;
        ok = compare_scalar(rerun, name, frame_observable_path(rerun->inspection->subject->layout, observable).text,
                            observable->is_in_frames ? frame : -1, expected[k], tolerance[k]) &&
             compare_scalar(rerun, name, series_path(observable).text, row, expected[k], tolerance[k]) &&
             compare_scalar(rerun, name, window_state_path(rerun->now.step, "observables").text, has_state ? k : -1,
                            expected[k], tolerance[k]);
    }
    return ok;
}

// -1 if nothing was stored at this step.
static int64_t index_of_step(const Steps *steps, int64_t step) {
    int64_t low = 0, high = steps->count - 1;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (steps->steps[middle] < step) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return steps->steps[low] == step ? steps->first_row + low : -1;
}

static bool advance_and_compare(Rerun *rerun, int64_t step, bool has_state) {
    const Subject *subject = rerun->inspection->subject;
    if ((subject->should_stop && subject->should_stop()) || !gate_pass(rerun->inspection->gate))
        return FAIL(rerun->error, "interrupted");
    Arrival arrival;
    if (!rerun->reference->stepper.advance(rerun->judge, (Moment){step, INFINITY}, &arrival, rerun->error)) {
        return FAIL_WITHIN(rerun->error, "the reference cannot repeat this run");
    }
    rerun->now = arrival.moment;
    for (int k = 0; k < rerun->problem->array_count; k++) {
        if ((rerun->problem->arrays[k].roles & ROLE_SERIES) && !compare_series_row(rerun, k)) return false;
    }
    // Two back ends may rightly give one state different forces, and so different velocities.
    const bool has_output = step != rerun->resume_step;
    const int64_t frame = has_output ? index_of_step(&rerun->inspection->frames, step) : -1,
                  row = has_output ? index_of_step(&rerun->inspection->series, step) : -1;
    if (has_output && !compare_slices(rerun)) return false;
    if (frame < 0 && row < 0 && !has_state) return true;
    return compare_arrays(rerun, frame, has_state) && compare_observables(rerun, frame, row, has_state);
}

static const ArrayInfo *holder_of_last(const Problem *problem, int array) {
    const int copy = last_copy_of(problem, array);
    return &problem->arrays[copy >= 0 ? copy : array];
}

// Arrays indexed by site come from the last frame or their last copy, unless `frame` is negative; the rest from the
// window's state.
static bool restart_from(Rerun *rerun, int64_t step, int64_t frame) {
    const Problem *problem = rerun->problem;

    Arena arena = {0};
    State state;
    bool ok = state_create(problem, step, &arena, &state, rerun->error) &&
              (problem->observable_count == 0 ||
               read_stored(rerun->inspection, window_state_path(step, "observables").text, H5_WHOLE, ELEMENT_FLOAT64,
                           problem->observable_count, state.observables, rerun->error));
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!(array->roles & ROLE_STATE)) continue;
        const int64_t count = elements_in_patch(array, rerun->patch);
        state.arrays[k] = arena_alloc(&arena, count, element_size(array->type));
        const bool is_from_frame = frame >= 0 && array->per_site;
        const ArrayInfo *stored = is_from_frame ? holder_of_last(problem, k) : array;
        const Path path = is_from_frame ? array_path(rerun->inspection->subject->layout, stored)
                                        : window_state_path(step, array->name);
        ok = arena_ok(&arena, rerun->error) &&
             read_stored(rerun->inspection, path.text,
                         is_from_frame && !(stored->roles & ROLE_RESULT) ? H5_FRAME(frame) : H5_WHOLE, array->type,
                         count, state.arrays[k], rerun->error);
    }
    ok = ok && rerun->reference->stepper.set_state(rerun->judge, &state, rerun->error);
    arena_free(&arena);
    return ok;
}

static bool read_stored_patch(const Rerun *rerun, int64_t step, Arena *arena, Patch *patch, int64_t *core_count) {
    const Path path = window_state_path(step, "sites");
    const Inspection *inspection = rerun->inspection;
    gate_begin_read(inspection->gate);
    if (!gate_end_read(inspection->gate, read_window_patch(inspection->file, step, arena, patch, rerun->error)))
        return false;
    bool is_valid = true;
    *core_count = 0;
    for (int64_t k = 0; k < patch->count; k++) {
        is_valid &=
            patch->sites[k] > (k > 0 ? patch->sites[k - 1] : -1) && patch->sites[k] < rerun->problem->site_count;
        *core_count += patch->is_core[k] != 0;
    }
    return (is_valid && *core_count > 0) ||
           FAIL(rerun->error, "%s is not a rising list of sites with a core", path.text);
}

// With no judge yet.
static bool rerun_open(Rerun *rerun, const Inspection *inspection, Arena *arena, Error *error) {
    const Problem *problem = inspection->subject->problem;
    *rerun = (Rerun){.inspection = inspection,
                     .problem = problem,
                     .reference = inspection->subject->reference,
                     .expected_observables = ARENA_NEW(arena, double, problem->observable_count),
                     .observable_tolerances = ARENA_NEW(arena, double, problem->observable_count),
                     .resume_step = -1,
                     .error = error};
    return arena_ok(arena, error);
}

static bool create_judge(Rerun *rerun) {
    rerun->judge = rerun->reference->create_on(rerun->problem, rerun->patch, true, rerun->inspection->subject->threads,
                                               rerun->error);
    return rerun->judge;
}

static bool step_through(Rerun *rerun, Window window, RerunProgress *progress) {
    const Subject *subject = rerun->inspection->subject;
    bool ok =
        (window.first == 0 || restart_from(rerun, window.first, -1)) && advance_and_compare(rerun, window.first, true);
    if (ok && window.first == 0 && rerun->patch && rerun->reference->limits(rerun->problem).patch_needs_totals)
        ok = restart_from(rerun, 0, -1);
    for (int64_t step = window.first + 1; ok && step <= window.last; step++) {
        ok = advance_and_compare(rerun, step, step == window.last);
        if (progress && subject->progress.show)
            subject->progress.show(subject->progress.listener,
                                   (double)++progress->steps / (double)progress->planned_steps);
    }
    return ok;
}

bool rerun_window(const Inspection *inspection, const Plan *plan, int64_t index, RerunProgress *progress,
                  WindowFinding *finding, Error *error) {
    const Window window = plan->windows[index];
    const bool is_followed_at_once = index + 1 < plan->count && plan->windows[index + 1].first == window.last;
    Arena arena = {0};
    Patch patch = {0};
    Rerun rerun;
    bool ok = rerun_open(&rerun, inspection, &arena, error);
    int64_t sites = rerun.problem->site_count;
    rerun.last_judged = rerun.last_unjudged = window.first;
    if (window.first < window.last && plan_resumes_at(plan, window.first)) rerun.resume_step = window.first;
    if (window.extent != EXTENT_WHOLE) rerun.patch = &patch;
    ok = ok && (!rerun.patch || read_stored_patch(&rerun, window.first, &arena, &patch, &sites)) &&
         create_judge(&rerun) && step_through(&rerun, window, progress);
    // If the tolerances became infinite, the window counts as covered only up to the last step with a finite one.
    const int64_t lost_steps = rerun.last_unjudged > rerun.last_judged ? window.last - rerun.last_judged : 0;
    if (ok && !is_followed_at_once && !rerun.problem->is_one_shot && window.last > window.first)
        ok = restart_from(&rerun, window.last, -1) && advance_and_compare(&rerun, window.last, true);
    const int64_t steps = rerun.problem->step_count == 0 ? 1 : window.last - window.first;
    *finding = (WindowFinding){
        .is_judged = ok, .site_steps = (double)sites * (double)steps, .lost = (double)sites * (double)lost_steps};
    rerun.reference->stepper.destroy(rerun.judge);
    arena_free(&arena);
    return ok;
}

static bool frames_hold_state(const Rerun *rerun) {
    const Inspection *inspection = rerun->inspection;
    bool holds = true;
    for (int k = 0; k < rerun->problem->array_count; k++) {
        const ArrayInfo *array = &rerun->problem->arrays[k];
        if (array->per_site && (array->roles & ROLE_STATE))
            holds &=
                is_stored(inspection, array_path(inspection->subject->layout, holder_of_last(rerun->problem, k)).text);
    }
    return holds;
}

bool rerun_totals(const Inspection *inspection, bool first, bool last, Error *error) {
    Arena arena = {0};
    Rerun rerun;
    bool ok = rerun_open(&rerun, inspection, &arena, error);
    const int64_t end = rerun.problem->step_count;
    const bool has_last = last && end > 0 && frames_hold_state(&rerun);
    ok = ok && (!(first || has_last) || create_judge(&rerun)) && (!first || advance_and_compare(&rerun, 0, false)) &&
         (!has_last ||
          (restart_from(&rerun, end, inspection->frames.count - 1) && advance_and_compare(&rerun, end, false)));
    rerun.reference->stepper.destroy(rerun.judge);
    arena_free(&arena);
    return ok;
}
