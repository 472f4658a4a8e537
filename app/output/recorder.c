#include "app/output/recorder.h"

#include "app/output/cf.h"
#include "app/output/h5md.h"
#include "app/output/provenance.h"
#include "validation/compare/result_paths.h"
#include "validation/compare/sites.h"

// A slab smaller than this copies faster than it can be pinned.
enum { SMALLEST_PINNED_SLAB = 1 << 20 };

static bool write_unit(Writer *writer, const char *path, const char *unit, Error *error) {
    return !unit || writer_text(writer, path, "units", unit, error);
}

static bool write_completion(Writer *writer, int32_t is_complete, Error *error) {
    return writer_numbers(writer, "/", "complete", ELEMENT_INT32, 1, &is_complete, error);
}

static bool write_header(Writer *writer, const Problem *problem, Error *error) {
    const int32_t version = RESULT_FORMAT_VERSION;
    bool ok = writer_numbers(writer, "/", "format_version", ELEMENT_INT32, 1, &version, error) &&
              write_completion(writer, 0, error);
    for (const Parameter *fact = problem->parameters; ok && fact < problem->parameters + problem->parameter_count;
         fact++) {
        const Path path = format_path(PARAMETER_GROUP "/%s", fact->name);
        ok = fact->text ? writer_string(writer, path.text, fact->text, error)
                        : writer_list(writer, path.text, ELEMENT_FLOAT64, fact->count, fact->numbers, error);
    }
    return ok;
}

// With the array's own shape, or as [sites, values of a site] for a patch.
static bool write_array(Writer *writer, const char *path, const ArrayInfo *array, const Patch *patch,
                        const void *values, Error *error) {
    int64_t shape[MOST_AXES] = {patch ? patch->count : 0, array->per_site};
    const bool is_cut = patch && array->per_site;
    for (int axis = 0; !is_cut && axis < array->rank; axis++) shape[axis] = array->axes[axis].length;
    return writer_dataset(writer, path, array->type, is_cut ? 2 : array->rank, shape, values, error);
}

static bool start_arrays(Recorder *recorder, bool pins_slab, Error *error) {
    const Job *job = recorder->job;
    Writer *writer = &recorder->writer;
    int64_t slab_bytes = 1;
    for (int k = 0; k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        const Path path = array_path(job->entry->solver->layout, array);
        if (!array->constant && !job->is_in_frames[k]) continue;
        const bool is_made = array->constant
                                 ? write_array(writer, path.text, array, NULL, array->constant, error)
                                 : frame_series_create(writer, &recorder->arrays[k], path.text, array, error);
        if (!is_made || !write_unit(writer, path.text, array->unit, error)) return false;
        if (array->constant) continue;
        slab_bytes = max_int64(slab_bytes,
                               rows_per_slab(array) * array_row_elements(array) * (int64_t)element_size(array->type));
    }
    recorder->slab = ARENA_NEW(&writer->arena, char, slab_bytes);
    if (!arena_ok(&writer->arena, error)) return false;
    if (!pins_slab || slab_bytes < SMALLEST_PINNED_SLAB) return true;
    recorder->is_slab_pinned = device_pin(recorder->slab, slab_bytes, error);
    return recorder->is_slab_pinned;
}

static bool has_observable(const Timeline *timeline, const Observable *observable) {
    return !timeline->is_of_frames || observable->is_in_frames;
}

static bool start_timeline(Recorder *recorder, Timeline *timeline, bool is_of_frames, Error *error) {
    const Problem *problem = recorder->job->problem;
    Writer *writer = &recorder->writer;
    const char *time_path = is_of_frames ? FRAME_TIME_PATH : SERIES_TIME_PATH;
    timeline->is_of_frames = is_of_frames;
    bool ok = scalar_series_create(writer, &timeline->step, is_of_frames ? FRAME_STEP_PATH : SERIES_STEP_PATH,
                                   ELEMENT_INT64, error) &&
              scalar_series_create(writer, &timeline->time, time_path, ELEMENT_FLOAT64, error) &&
              write_unit(writer, time_path, problem->time_unit, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        if (!has_observable(timeline, observable)) continue;
        const Path path = is_of_frames ? frame_observable_path(recorder->job->entry->solver->layout, observable)
                                       : series_path(observable);
        ok = scalar_series_create(writer, &timeline->observables[k], path.text, ELEMENT_FLOAT64, error) &&
             write_unit(writer, path.text, observable->unit, error);
    }
    return ok;
}

static bool extend_timeline(const Problem *problem, Timeline *timeline, Moment now, const double observables[],
                            Error *error) {
    bool ok = scalar_series_append(&timeline->step, &now.step, error) &&
              scalar_series_append(&timeline->time, &now.time, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        if (has_observable(timeline, &problem->observables[k]))
            ok = scalar_series_append(&timeline->observables[k], &observables[k], error);
    }
    return ok;
}

static bool finish_timeline(Recorder *recorder, Timeline *timeline, Error *error) {
    const Problem *problem = recorder->job->problem;
    Writer *writer = &recorder->writer;
    bool ok =
        scalar_series_finish(writer, &timeline->step, error) && scalar_series_finish(writer, &timeline->time, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        if (has_observable(timeline, &problem->observables[k]))
            ok = scalar_series_finish(writer, &timeline->observables[k], error);
    }
    return ok;
}

bool recorder_open(Recorder *recorder, const char *path, const Job *job, const Machine *machine, Error *error) {
    *recorder = (Recorder){.job = job};
    Writer *writer = &recorder->writer;
    const int64_t windows_shape[2] = {job->plan.count, 2};
    recorder->is_started = writer_create(writer, path, (int)setting_integer(job->deck, "output.compression"), error) &&
                           write_header(writer, job->problem, error) && provenance_write(writer, job, machine, error) &&
                           start_arrays(recorder, machine->backend == BACKEND_GPU, error) &&
                           start_timeline(recorder, &recorder->frames, true, error) &&
                           start_timeline(recorder, &recorder->series, false, error) &&
                           (job->plan.count == 0 || writer_dataset(writer, WINDOWS_PATH, ELEMENT_INT64, 2,
                                                                   windows_shape, job->plan.windows, error));
    return recorder->is_started;
}

static bool record_array(Recorder *recorder, Run run, int index, Error *error) {
    const ArrayInfo *array = &recorder->job->problem->arrays[index];
    const int64_t rows = array->axes[0].length, slab_rows = rows_per_slab(array);
    bool ok = true;
    for (int64_t row = 0; ok && row < rows; row += slab_rows) {
        const int64_t count = min_int64(slab_rows, rows - row);
        const double start = clock_seconds();
        ok = run.stepper->read(run.instance, index, row, count, recorder->slab, error);
        recorder->read_seconds += clock_seconds() - start;
        ok = ok && frame_series_write(&recorder->arrays[index], row, count, recorder->slab, error);
    }
    return ok;
}

bool record_frame(Recorder *recorder, Run run, Moment now, const double observables[], Error *error) {
    const Job *job = recorder->job;
    for (int k = 0; k < job->problem->array_count; k++) {
        if (job->is_in_frames[k] && !record_array(recorder, run, k, error)) return false;
    }
    return extend_timeline(job->problem, &recorder->frames, now, observables, error);
}

bool record_series_row(Recorder *recorder, Moment now, const double observables[], Error *error) {
    return extend_timeline(recorder->job->problem, &recorder->series, now, observables, error);
}

static bool choose_patch(Recorder *recorder, Run run, int64_t step, Error *error) {
    const Job *job = recorder->job;
    Patch *patch = &recorder->patch;
    const uint64_t seed = (uint64_t)setting_integer(job->deck, "validate.seed") ^ (uint64_t)step
                                                                                      << 20; // new places each time
    arena_free(&recorder->patch_arena);
    return job->entry->reference->choose_patch(job->problem, run, seed, &recorder->patch_arena, patch, error) &&
           writer_list(&recorder->writer, window_state_path(step, "sites").text, ELEMENT_INT64, patch->count,
                       patch->sites, error) &&
           writer_list(&recorder->writer, window_state_path(step, "is_core").text, ELEMENT_BYTE, patch->count,
                       patch->is_core, error);
}

bool record_window_state(Recorder *recorder, Run run, int64_t step, bool opens_window, const double observables[],
                         Error *error) {
    const Problem *problem = recorder->job->problem;
    const Patch *patch = recorder->job->plan.mode == VALIDATE_PATCHES ? &recorder->patch : NULL;
    bool ok = (!patch || !opens_window || choose_patch(recorder, run, step, error)) &&
              writer_list(&recorder->writer, window_state_path(step, "observables").text, ELEMENT_FLOAT64,
                          problem->observable_count, observables, error);
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!is_in_windows(array)) continue;
        Arena arena = {0};
        const void *values = read_patch_of_run(run, problem, k, patch, &arena, error);
        ok = values &&
             write_array(&recorder->writer, window_state_path(step, array->name).text, array, patch, values, error);
        arena_free(&arena);
    }
    return ok;
}

static bool complete_layout(Writer *writer, const Job *job, Error *error) {
    const Layout layout = job->entry->solver->layout;
    return layout == LAYOUT_PLAIN || (layout == LAYOUT_H5MD ? h5md_complete : cf_complete)(writer, job, error);
}

bool recorder_close(Recorder *recorder, bool ok, Error *error) {
    Writer *writer = &recorder->writer;
    Error later; // after a failure, the first error is the one to report
    Error *own = ok ? error : &later;
    // Everything else must reach the file before the mark that says it is there.
    const bool is_finished = recorder->is_started && finish_timeline(recorder, &recorder->frames, own) &&
                             finish_timeline(recorder, &recorder->series, own) &&
                             complete_layout(writer, recorder->job, own) &&
                             (H5Fflush(writer->file, H5F_SCOPE_GLOBAL) >= 0 || FAIL_H5(own, "write", "the result"));
    ok = ok && is_finished && write_completion(writer, 1, error);
    if (recorder->is_slab_pinned && !device_unpin(recorder->slab, ok ? error : &later)) ok = false;
    arena_free(&recorder->patch_arena);
    return writer_close(writer, ok, error);
}
