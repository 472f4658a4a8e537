#include "app/output/recorder.h"

#include "app/output/cf.h"
#include "app/output/h5md.h"
#include "app/output/plain.h"
#include "app/output/provenance.h"
#include "validation/compare/result_paths.h"
#include "validation/compare/sites.h"
#include <stdalign.h>
#include <string.h>

// A slab smaller than this copies faster than it can be pinned.
enum { SMALLEST_PINNED_SLAB = 1 << 20 };

typedef struct {
    alignas(64) enum { FRAME_ROWS, SERIES_ROWS, TIMELINE_ENTRY, WINDOW_STATE, WINDOWS_READABLE } kind;
    int array;
    int64_t first_row, row_count;
    Checksum checksum; // of SERIES_ROWS
    Timeline *timeline;
    Moment now;
    const WindowState *window_state;
    int64_t window_count;
} Message; // an array's rows follow it, or the observables

static bool write_unit(Writer *writer, const char *path, const char *unit, Error *error) {
    return !unit || writer->is_reopened || writer_text(writer, path, "units", unit, error);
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
    int64_t shape[MAX_AXES] = {patch ? patch->count : 0, array->per_site};
    const bool is_cut = patch && array->per_site;
    for (int axis = 0; !is_cut && axis < array->rank; axis++) shape[axis] = array->axes[axis].length;
    return writer_dataset(writer, path, array->type, is_cut ? 2 : array->rank, shape, values, error);
}

static bool start_arrays(Recorder *recorder, Error *error) {
    const Job *job = recorder->job;
    Writer *writer = &recorder->writer;
    recorder->arrays = ARENA_NEW(&writer->arena, FrameSeries, job->problem->array_count);
    recorder->row_series = ARENA_NEW(&writer->arena, RowSeries, job->problem->array_count);
    if (!arena_ok(&writer->arena, error)) return false;
    for (int k = 0; k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        const Path path = array_path(job->entry->solver->layout, array);
        if (!job_writes_array(job, k) || (array->constant && writer->is_reopened)) continue;
        const bool is_made = array->constant ? write_array(writer, path.text, array, NULL, array->constant, error)
                             : job->is_in_frames[k] || (array->roles & ROLE_SLICE)
                                 ? frame_series_open(writer, &recorder->arrays[k], path.text, array, error)
                                 : row_series_open(writer, &recorder->row_series[k], path.text, array, error);
        if (!is_made || !write_unit(writer, path.text, array->unit, error)) return false;
    }
    return true;
}

static bool has_observable(const Timeline *timeline, const Observable *observable) {
    return timeline->kind == OF_SERIES || (timeline->kind == OF_FRAMES && observable->is_in_frames);
}

static bool start_timeline(Recorder *recorder, Timeline *timeline, enum TimelineKind kind, Error *error) {
    const Problem *problem = recorder->job->problem;
    Writer *writer = &recorder->writer;
    const char *step_path = (const char *[]){FRAME_STEP_PATH, SERIES_STEP_PATH, SLICE_STEP_PATH}[kind],
               *time_path = (const char *[]){FRAME_TIME_PATH, SERIES_TIME_PATH, SLICE_TIME_PATH}[kind];
    timeline->kind = kind;
    timeline->observables = ARENA_NEW(&writer->arena, ScalarSeries, problem->observable_count);
    bool ok = arena_ok(&writer->arena, error) &&
              scalar_series_open(writer, &timeline->step, step_path, ELEMENT_INT64, error) &&
              scalar_series_open(writer, &timeline->time, time_path, ELEMENT_FLOAT64, error) &&
              write_unit(writer, time_path, problem->time_unit, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        if (!has_observable(timeline, observable)) continue;
        const Path path = kind == OF_FRAMES ? frame_observable_path(recorder->job->entry->solver->layout, observable)
                                            : series_path(observable);
        ok = scalar_series_open(writer, &timeline->observables[k], path.text, ELEMENT_FLOAT64, error) &&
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

static bool save_timeline(Recorder *recorder, Timeline *timeline, Error *error) {
    const Problem *problem = recorder->job->problem;
    Writer *writer = &recorder->writer;
    bool ok = scalar_series_save(writer, &timeline->step, error) && scalar_series_save(writer, &timeline->time, error);
    for (int k = 0; ok && k < problem->observable_count; k++) {
        if (has_observable(timeline, &problem->observables[k]))
            ok = scalar_series_save(writer, &timeline->observables[k], error);
    }
    return ok;
}

static bool save_row_series(Recorder *recorder, Error *error) {
    const Problem *problem = recorder->job->problem;
    for (int k = 0; k < problem->array_count; k++) {
        if ((problem->arrays[k].roles & (ROLE_SERIES | ROLE_RESULT)) &&
            !row_series_save(&recorder->writer, &recorder->row_series[k], error))
            return false;
    }
    return true;
}

static bool save_series(Recorder *recorder, Error *error) {
    return save_timeline(recorder, &recorder->frames, error) && save_timeline(recorder, &recorder->series, error) &&
           (!has_slices(recorder->job->problem) || save_timeline(recorder, &recorder->slices, error)) &&
           save_row_series(recorder, error);
}

static bool write_window_state(Writer *writer, const Problem *problem, const WindowState *taken, Error *error) {
    const Patch *patch = patch_of(taken);
    const int64_t step = taken->state.step;
    bool ok = (!patch || step > taken->window.first ||
               (writer_list(writer, window_state_path(step, "sites").text, ELEMENT_INT64, patch->count, patch->sites,
                            error) &&
                writer_list(writer, window_state_path(step, "is_core").text, ELEMENT_BYTE, patch->count, patch->is_core,
                            error))) &&
              (problem->observable_count == 0 ||
               writer_list(writer, window_state_path(step, "observables").text, ELEMENT_FLOAT64,
                           problem->observable_count, taken->state.observables, error));
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (is_in_windows(array))
            ok = write_array(writer, window_state_path(step, array->name).text, array, patch, taken->state.arrays[k],
                             error);
    }
    return ok;
}

static bool write_message(void *opaque, const void *contents, Error *error) {
    Recorder *recorder = opaque;
    const Message *message = contents;
    if (message->kind == WINDOW_STATE) {
        if (!write_window_state(&recorder->writer, recorder->job->problem, message->window_state, error)) return false;
        recorder->states_written++;
        return true;
    }
    if (message->kind == WINDOWS_READABLE) {
        if (!save_series(recorder, error)) return false;
        recorder->readable_windows = message->window_count;
        return true;
    }
    if (message->kind == TIMELINE_ENTRY)
        return extend_timeline(recorder->job->problem, message->timeline, message->now, (const double *)(message + 1),
                               error);
    return message->kind == FRAME_ROWS ? frame_series_write(&recorder->arrays[message->array], message->first_row,
                                                            message->row_count, message + 1, error)
                                       : row_series_append(&recorder->row_series[message->array], message->row_count,
                                                           message + 1, message->checksum, error);
}

static int64_t bytes_of_rows(const ArrayInfo *array, int64_t rows) {
    return rows * array_row_elements(array) * (int64_t)element_size(array->type);
}

static int64_t bytes_of_observables(const Problem *problem) {
    return problem->observable_count * (int64_t)sizeof(double);
}

// With room for a whole frame, the steps wait only if the disk is still busy with the frame before. A job with no
// frames between its ends gains too little from that. A second thread needs a core that the steps leave free.
static bool start_queue(Recorder *recorder, const Machine *machine, Error *error) {
    const Job *job = recorder->job;
    int64_t slab = bytes_of_observables(job->problem), frame = 0;
    for (int k = 0; k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        if (!array->constant && job_writes_array(job, k))
            slab = max_int64(slab, bytes_of_rows(array, rows_per_slab(array)));
        if (job->is_in_frames[k]) frame += bytes_of_rows(array, array->axes[0].length);
    }
    const bool is_on_gpu = machine->backend == BACKEND_GPU;
    recorder->threads = machine->threads;
    const double wanted = cadence_count(&job->frames) > 2 ? (double)frame : 0;
    const int64_t backlog = slab + SMALLEST_PINNED_SLAB + (int64_t)fmin(wanted, host_free_bytes() / 4);
    const QueueOptions options = {write_message, recorder, (int64_t)sizeof(Message) + slab,
                                  is_on_gpu || machine->threads < host_core_count() ? backlog : 0,
                                  has_own_gpu(machine) && slab >= SMALLEST_PINNED_SLAB};
    return write_queue_open(&recorder->queue, options, error);
}

bool recorder_open(Recorder *recorder, Journal *journal, bool reopens, const Job *job, const Plan *plan,
                   const Machine *machine, Error *error) {
    *recorder = (Recorder){.job = job, .plan = plan, .stored_step = -1};
    Writer *writer = &recorder->writer;
    recorder->is_started =
        writer_open(writer, journal, reopens, (int)setting_integer(job->deck, "output.compression"), error) &&
        (reopens || (write_header(writer, job->problem, error) && provenance_begin(writer, job, error))) &&
        start_arrays(recorder, error) && start_queue(recorder, machine, error) &&
        start_timeline(recorder, &recorder->frames, OF_FRAMES, error) &&
        start_timeline(recorder, &recorder->series, OF_SERIES, error) &&
        (!has_slices(job->problem) || start_timeline(recorder, &recorder->slices, OF_SLICES, error));
    return recorder->is_started;
}

// The opening is of no use if the run's length has changed so that another kind of window is due.
bool recorder_carry_on(Recorder *recorder, int64_t step, const WindowState *opening, Error *error) {
    recorder->series_steps = step + 1;
    const Plan *plan = recorder->plan;
    int64_t k = 0;
    while (k < plan->count && plan->windows[k].last < step) k++;
    if (k == plan->count || plan->windows[k].first > step) return true;
    const Window window = recorder->opening.window = plan->windows[k];
    if (!recorder_catch_up(recorder, error)) return false;
    if (window.first == step) {
        if (!opening || opening->window.extent != window.extent || window.last == step) return true;
        if (!write_window_state(&recorder->writer, recorder->job->problem, opening, error)) return false;
        recorder->stored_step = step;
    }
    return window.extent == EXTENT_WHOLE || read_window_patch(recorder->writer.file, window.first,
                                                              &recorder->window_arena, &recorder->opening.patch, error);
}

// Rows `first` to `end - 1` of an array, a slab at a time.
static bool send_rows(Recorder *recorder, Run run, int index, int64_t first, int64_t end, Error *error) {
    const ArrayInfo *array = &recorder->job->problem->arrays[index];
    for (int64_t row = first; row < end; row += rows_per_slab(array)) {
        const int64_t count = min_int64(rows_per_slab(array), end - row);
        Message *message =
            write_queue_reserve(&recorder->queue, (int64_t)sizeof *message + bytes_of_rows(array, count), error);
        const double start = clock_seconds();
        if (!message || !run.stepper->read(run.instance, index, row, count, message + 1, error)) return false;
        recorder->read_seconds += clock_seconds() - start;
        *message = (Message){array->roles & (ROLE_SERIES | ROLE_RESULT) ? SERIES_ROWS : FRAME_ROWS, index, row, count};
        if (message->kind == SERIES_ROWS) // the steps are not waiting for a result, and the writer has enough to do
            message->checksum = checksum_in_parallel(message + 1, count * array_row_elements(array),
                                                     element_size(array->type), recorder->threads);
        write_queue_send(&recorder->queue);
    }
    return true;
}

static bool send_entry(Recorder *recorder, Timeline *timeline, Moment now, const double observables[], Error *error) {
    const int64_t bytes = observables ? bytes_of_observables(recorder->job->problem) : 0;
    Message *message = write_queue_reserve(&recorder->queue, (int64_t)sizeof *message + bytes, error);
    if (!message) return false;
    *message = (Message){TIMELINE_ENTRY, .timeline = timeline, .now = now};
    if (observables) memcpy(message + 1, observables, (size_t)bytes);
    write_queue_send(&recorder->queue);
    return true;
}

bool record_frame(Recorder *recorder, Run run, Moment now, const double observables[], Error *error) {
    const Job *job = recorder->job;
    for (int k = 0; k < job->problem->array_count; k++) {
        const bool is_due = job->is_in_frames[k] || (now.step == 0 && (job->problem->arrays[k].roles & ROLE_FIXED));
        if (is_due && !send_rows(recorder, run, k, 0, job->problem->arrays[k].axes[0].length, error)) return false;
    }
    return send_entry(recorder, &recorder->frames, now, observables, error);
}

bool record_series_row(Recorder *recorder, Moment now, const double observables[], Error *error) {
    return send_entry(recorder, &recorder->series, now, observables, error);
}

bool record_slices(Recorder *recorder, Run run, Moment now, Error *error) {
    const Problem *problem = recorder->job->problem;
    for (int k = 0; k < problem->array_count; k++) {
        if ((problem->arrays[k].roles & ROLE_SLICE) &&
            !send_rows(recorder, run, k, 0, problem->arrays[k].axes[0].length, error))
            return false;
    }
    return !has_slices(problem) || send_entry(recorder, &recorder->slices, now, NULL, error);
}

bool record_step_series(Recorder *recorder, Run run, int64_t step, Error *error) {
    const Problem *problem = recorder->job->problem;
    for (int k = 0; k < problem->array_count; k++) {
        if ((problem->arrays[k].roles & ROLE_SERIES) &&
            !send_rows(recorder, run, k, max_int64(0, series_rows_at(problem, recorder->series_steps - 1)),
                       series_rows_at(problem, step), error))
            return false;
    }
    recorder->series_steps = step + 1;
    return true;
}

bool record_results(Recorder *recorder, Run run, bool (*should_stop)(void), Error *error) {
    const Problem *problem = recorder->job->problem;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        const int64_t rows = (array->roles & (ROLE_RESULT | ROLE_FIXED)) == ROLE_RESULT ? array->axes[0].length : 0;
        for (int64_t row = 0; row < rows; row += rows_per_slab(array)) {
            if (should_stop()) return FAIL(error, "interrupted while writing the result");
            if (!send_rows(recorder, run, k, row, min_int64(rows, row + rows_per_slab(array)), error)) return false;
        }
    }
    return true;
}

bool recorder_catch_up(Recorder *recorder, Error *error) { return write_queue_drain(&recorder->queue, error); }

static bool send_message(Recorder *recorder, const Message *message, Error *error) {
    Message *place = write_queue_reserve(&recorder->queue, sizeof *message, error);
    if (!place) return false;
    *place = *message;
    write_queue_send(&recorder->queue);
    return true;
}

bool record_window_state(Recorder *recorder, Run run, Window window, int64_t step, const double observables[],
                         Error *error) {
    const Job *job = recorder->job;
    Arena *arena = &recorder->window_arena;
    if (step == recorder->stored_step) return true;
    recorder->stored_step = step;
    // A window that shares its first state with the one before is met only at its last.
    if (step == window.first || window.first != recorder->opening.window.first) {
        if (recorder->states_written < recorder->states_sent && !recorder_catch_up(recorder, error)) return false;
        arena_free(arena);
        if (!window_begin(run, job->problem, job->entry->reference, window, job_patch_seed(job), arena,
                          &recorder->opening, error))
            return false;
    }
    WindowState *taken = ARENA_NEW(arena, WindowState, 1);
    if (!arena_ok(arena, error)) return false;
    *taken = recorder->opening;
    recorder->states_sent++;
    return window_capture(run, job->problem, step, observables, arena, taken, error) &&
           send_message(recorder, &(Message){.kind = WINDOW_STATE, .window_state = taken}, error);
}

bool record_windows_readable(Recorder *recorder, int64_t count, Error *error) {
    return send_message(recorder, &(Message){.kind = WINDOWS_READABLE, .window_count = count}, error);
}

static bool write_plan(Writer *writer, const Plan *plan, Error *error) {
    if (plan->count == 0) return true;
    int64_t *ends = ARENA_NEW(&writer->arena, int64_t, 2 * plan->count);
    if (!arena_ok(&writer->arena, error)) return false;
    for (int64_t k = 0; k < plan->count; k++)
        ends[2 * k] = plan->windows[k].first, ends[2 * k + 1] = plan->windows[k].last;
    return writer_dataset(writer, WINDOWS_PATH, ELEMENT_INT64, 2, (int64_t[]){plan->count, 2}, ends, error) &&
           (plan->resume_count == 0 ||
            writer_list(writer, RESUMES_PATH, ELEMENT_INT64, plan->resume_count, plan->resumes, error));
}

static bool complete_layout(Writer *writer, const Job *job, Error *error) {
    const Layout layout = job->entry->solver->layout;
    if (layout == LAYOUT_PLAIN) return plain_complete(writer, job, error);
    return (layout == LAYOUT_H5MD ? h5md_complete : cf_complete)(writer, job, error);
}

bool recorder_save(Recorder *recorder, Error *error) {
    return recorder_catch_up(recorder, error) && save_series(recorder, error) && writer_flush(&recorder->writer, error);
}

bool record_averages(Recorder *recorder, Arena *arena, Averages *averages, Error *error) {
    const Problem *problem = recorder->job->problem;
    if (problem->observable_count == 0) return true;
    return recorder_catch_up(recorder, error) && save_timeline(recorder, &recorder->series, error) &&
           find_last_values(recorder->writer.file, problem, arena, averages, error) &&
           (problem->block_count == 0 || (find_averages(recorder->writer.file, problem, arena, averages, error) &&
                                          write_averages(&recorder->writer, problem, averages, error)));
}

bool recorder_close(Recorder *recorder, const Machine *machine, const RunRecord *record, bool ok, Error *error) {
    Writer *writer = &recorder->writer;
    Error later; // after a failure, the first error is the one to report
    if (!write_queue_close(&recorder->queue, ok ? error : &later)) ok = false;
    Error *own = ok ? error : &later;
    // Everything else must reach the file before the mark that says it is there.
    const bool is_finished = recorder->is_started && save_series(recorder, own) &&
                             provenance_complete(writer, recorder->job, machine, record, own) &&
                             write_plan(writer, recorder->plan, own) && complete_layout(writer, recorder->job, own) &&
                             writer_flush(writer, own);
    ok = ok && is_finished && write_completion(writer, 1, error);
    arena_free(&recorder->window_arena);
    return writer_close(writer, ok, error);
}
