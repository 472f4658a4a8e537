// The shorter result stands in for a run, so that it is recorded in the usual way.
#include "app/output/extension.h"

#include "app/job/interrupt.h"
#include "validation/compare/result_paths.h"

typedef struct {
    hid_t file;
    const Job *job;
    int64_t frame;
} Source;

// The recorder's thread may be writing meanwhile.
static bool read_stored(void *opaque, int index, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const Source *source = opaque;
    const ArrayInfo *array = &source->job->problem->arrays[index];
    const H5Block block = array->roles & (ROLE_SERIES | ROLE_FIXED)
                              ? (H5Block){1, {first_row}, {row_count}}
                              : (H5Block){2, {source->frame, first_row}, {1, row_count}};
    if (is_interrupted()) return FAIL(error, "interrupted while copying the earlier result");
    h5_lock();
    const bool ok = h5_read(source->file, array_path(source->job->entry->solver->layout, array).text, block,
                            array->type, row_count * array_row_elements(array), values, error);
    h5_unlock();
    return ok;
}

static const Stepper stored_run = {.read = read_stored};

typedef struct {
    int64_t count;
    const int64_t *steps;
    double *times, **observables;
} Entries;

static double *read_column(const Source *source, const char *path, int64_t count, Arena *arena, Error *error) {
    double *values = ARENA_NEW(arena, double, count);
    return arena_ok(arena, error) && h5_read(source->file, path, H5_WHOLE, ELEMENT_FLOAT64, count, values, error)
               ? values
               : NULL;
}

static bool read_entries(const Source *source, bool is_of_frames, Arena *arena, Entries *entries, Error *error) {
    const Problem *problem = source->job->problem;
    *entries = (Entries){0};
    entries->steps = h5_read_all(source->file, is_of_frames ? FRAME_STEP_PATH : SERIES_STEP_PATH, ELEMENT_INT64, arena,
                                 &entries->count, error);
    if (!entries->steps) return false;
    entries->times =
        read_column(source, is_of_frames ? FRAME_TIME_PATH : SERIES_TIME_PATH, entries->count, arena, error);
    entries->observables = ARENA_NEW(arena, double *, problem->observable_count);
    bool ok = entries->times && arena_ok(arena, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        if (is_of_frames && !observable->is_in_frames) continue;
        const Path path = is_of_frames ? frame_observable_path(source->job->entry->solver->layout, observable)
                                       : series_path(observable);
        entries->observables[k] = read_column(source, path.text, entries->count, arena, error);
        ok = entries->observables[k];
    }
    return ok;
}

static bool copy_entries(Recorder *recorder, Source *source, bool is_of_frames, int64_t step, Error *error) {
    Arena arena = {0};
    Entries entries;
    const int observable_count = source->job->problem->observable_count;
    double *values = ARENA_NEW(&arena, double, observable_count);
    bool ok = arena_ok(&arena, error) && read_entries(source, is_of_frames, &arena, &entries, error);
    for (int64_t row = 0; ok && row < entries.count && entries.steps[row] < step; row++) {
        const Moment then = {entries.steps[row], entries.times[row]};
        for (int k = 0; k < observable_count; k++) {
            if (entries.observables[k]) values[k] = entries.observables[k][row];
        }
        source->frame = row;
        ok = is_of_frames
                 ? record_frame(recorder, (Run){&stored_run, source}, then, values, error)
                 : then.step % source->job->series.every != 0 || record_series_row(recorder, then, values, error);
    }
    arena_free(&arena);
    return ok && recorder_catch_up(recorder, error);
}

static bool copy_slices(Recorder *recorder, Source *source, int64_t step, Error *error) {
    if (!has_slices(source->job->problem)) return true;
    Arena arena = {0};
    int64_t count = 0;
    const int64_t *steps = h5_read_all(source->file, SLICE_STEP_PATH, ELEMENT_INT64, &arena, &count, error);
    const double *times = steps ? read_column(source, SLICE_TIME_PATH, count, &arena, error) : NULL;
    bool ok = times;
    for (source->frame = 0; ok && source->frame < count && steps[source->frame] < step; source->frame++)
        ok = record_slices(recorder, (Run){&stored_run, source}, (Moment){steps[source->frame], times[source->frame]},
                           error);
    arena_free(&arena);
    return ok && recorder_catch_up(recorder, error);
}

static bool copy_window_states(Recorder *recorder, hid_t file, int64_t step, Error *error) {
    int64_t copied = -1;
    for (int64_t k = 0; k < 2 * recorder->plan->count; k++) {
        const Window window = recorder->plan->windows[k / 2];
        const int64_t edge = k % 2 ? window.last : window.first;
        if (edge == copied || edge >= step) continue;
        if (!writer_copy(&recorder->writer, file, folder_of(window_state_path(edge, "").text).text, error))
            return false;
        copied = edge;
    }
    return true;
}

bool copy_shorter_result(Recorder *recorder, const char *path, int64_t step, Error *error) {
    H5Scope scope = {0};
    Source source = {h5_keep(&scope, h5_open_result(path, error)), recorder->job};
    const bool ok = source.file >= 0 && copy_window_states(recorder, source.file, step, error) &&
                    copy_entries(recorder, &source, true, step, error) &&
                    copy_entries(recorder, &source, false, step, error) &&
                    copy_slices(recorder, &source, step, error) &&
                    record_step_series(recorder, (Run){&stored_run, &source}, step, error);
    Error later; // the recorder's thread must be idle before the source closes
    const bool is_idle = recorder_catch_up(recorder, ok ? error : &later);
    return h5_leave(&scope, ok && is_idle, error);
}
