// Checks that a result lacks no frame and no row. Checksums cannot tell, since they cover only what was written.
#include "validation/compare/parts.h"

#include <inttypes.h>

static bool check_length(hid_t file, const char *path, int64_t wanted, Error *error) {
    H5Shape shape;
    return h5_shape(file, path, &shape, error) &&
           (shape.length[0] == wanted ||
            FAIL(error, "%s has %" PRId64 " entries, and should have %" PRId64, path, shape.length[0], wanted));
}

// Checks the output steps before `end`, and sets their number.
static bool check_steps(hid_t file, const char *path, const Cadence *cadence, int64_t end, int64_t *count,
                        Error *error) {
    Arena arena = {0};
    const int64_t *steps = h5_read_all(file, path, ELEMENT_INT64, &arena, count, error);
    const int64_t last = cadence->problem->step_count;
    bool ok = steps;
    int64_t due = 0;
    for (int64_t k = 0; ok && (k < *count || due < end); k++) {
        if (due >= end || (k < *count && steps[k] < due)) {
            ok = FAIL(error, "%s[%" PRId64 "] is step %" PRId64 ", at which nothing is due", path, k, steps[k]);
        } else if (k == *count || steps[k] > due) {
            ok = FAIL(error, "%s lacks step %" PRId64, path, due);
        }
        due = due == last ? INT64_MAX : cadence_next(cadence, due);
    }
    arena_free(&arena);
    return ok;
}

bool check_rows(hid_t file, const Subject *subject, int64_t end, Error *error) {
    const Problem *problem = subject->problem;
    int64_t frames = 0, rows = 0, slices = 0;
    bool ok = check_steps(file, FRAME_STEP_PATH, &subject->frames, end, &frames, error) &&
              check_steps(file, SERIES_STEP_PATH, &subject->series, end, &rows, error) &&
              check_length(file, FRAME_TIME_PATH, frames, error) && check_length(file, SERIES_TIME_PATH, rows, error);
    if (ok && has_slices(problem))
        ok = check_steps(file, SLICE_STEP_PATH, &subject->slices, end, &slices, error) &&
             check_length(file, SLICE_TIME_PATH, slices, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        ok = check_length(file, series_path(observable).text, rows, error) &&
             (!observable->is_in_frames ||
              check_length(file, frame_observable_path(subject->layout, observable).text, frames, error));
    }
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        const Path path = array_path(subject->layout, array);
        if (array->roles & ROLE_SERIES)
            ok = check_length(file, path.text, series_rows_at(problem, min_int64(end, problem->step_count)), error);
        if (array->roles & ROLE_SLICE) ok = check_length(file, path.text, slices, error);
        if (ok && subject->is_in_frames[k] && !array->constant) ok = check_length(file, path.text, frames, error);
    }
    return ok;
}
