#include "app/output/export.h"

#include "solvers/io/arrays/array_export.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include "validation/compare/sites.h"

bool export_state(const Export *format, const Problem *problem, const State *state, const char *path, Error *error) {
    Draft draft;
    return draft_open(&draft, path, error) &&
           draft_close(&draft, format->write(problem, state, draft.out, error), true, error);
}

typedef struct {
    StoredFrames frames;
    hid_t file;
    const Job *job;
} FramesInFile;

// A checksum is of the values as they are stored, so they are widened afterwards.
static bool read_frame(const StoredFrames *frames, int64_t frame, int index, double *values, Error *error) {
    const FramesInFile *source = (const FramesInFile *)frames;
    const ArrayInfo *array = &source->job->problem->arrays[index];
    const int64_t count = array_elements(array);
    Arena arena = {0};
    void *stored = arena_alloc(&arena, count, element_size(array->type));
    const bool ok = arena_ok(&arena, error) &&
                    h5_read_verified(source->file, array_path(source->job->entry->solver->layout, array).text, frame,
                                     array->type, count, stored, error);
    for (int64_t k = 0; ok && k < count; k++) values[k] = element_value(array->type, stored, k);
    arena_free(&arena);
    return ok;
}

bool export_frames(const Export *format, hid_t file, const Job *job, const char *path, int64_t *count, Error *error) {
    Arena arena = {0};
    FramesInFile source = {.frames = {.holds = job->is_in_frames, .read = read_frame}, .file = file, .job = job};
    source.frames.steps = h5_read_all(file, FRAME_STEP_PATH, ELEMENT_INT64, &arena, count, error);
    source.frames.count = *count;
    Draft draft;
    const bool ok =
        source.frames.steps && (*count > 0 || FAIL(error, "it has no frames")) && draft_open(&draft, path, error) &&
        draft_close(&draft, format->write_frames(job->problem, &source.frames, draft.out, error), true, error);
    arena_free(&arena);
    return ok;
}

bool wants_exports(const Job *job) {
    FOR_EACH_CHILD(name, setting_find(job->deck, "output.export")) {
        if (find_export(job->entry->solver, name->text)) return true;
    }
    return false;
}

bool write_exports(const Job *job, Run run, const char *stem, Error *error) {
    if (!wants_exports(job)) return true;
    const Setting *names = setting_find(job->deck, "output.export");
    Arena arena = {0};
    State state;
    bool ok = capture_state(run, job->problem, job->problem->step_count, NULL, &arena, &state, error);
    FOR_EACH_CHILD(name, names) {
        const Export *format = find_export(job->entry->solver, name->text);
        if (!ok || !format) continue;
        ok = export_state(format, job->problem, &state, format_path("%s%s", stem, format->ending).text, error);
    }
    arena_free(&arena);
    return ok;
}

const Export *export_for_path(const Solver *solver, const char *path, Error *error) {
    error_set(error, "cannot tell the format of %s; end its name with", path);
    for (const Export *format = solver->exports; format < solver->exports + solver->export_count; format++) {
        if (text_ends_with(path, format->ending)) return format;
        text_append(error->message, sizeof error->message, " %s (%s) or", format->ending, format->name);
    }
    for (int k = 0; k < array_format_count; k++)
        text_append(error->message, sizeof error->message, "%s %s", k ? " or" : "", array_formats[k].endings[0]);
    return NULL;
}

// An array that frames leave out may have a last copy. Or it is in the last window, unless that holds only patches.
bool read_last_state(hid_t file, const Job *job, Arena *arena, State *state, Error *error) {
    const Problem *problem = job->problem;
    const bool is_patched = h5_exists(file, window_state_path(0, "sites").text);
    H5Shape frames;
    if (!state_create(problem, problem->step_count, arena, state, error) ||
        !h5_shape(file, FRAME_STEP_PATH, &frames, error))
        return false;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        const int stored = job->is_in_frames[k] ? k : last_copy_of(problem, k);
        const Path path = stored >= 0 ? array_path(job->entry->solver->layout, &problem->arrays[stored])
                                      : window_state_path(state->step, array->name);
        if (!(array->roles & ROLE_STATE) || (stored < 0 && (is_patched || !h5_exists(file, path.text)))) continue;
        state->arrays[k] = arena_alloc(arena, array_elements(array), element_size(array->type));
        if (!arena_ok(arena, error) ||
            !h5_read_verified(file, path.text, job->is_in_frames[k] ? frames.elements - 1 : -1, array->type,
                              array_elements(array), state->arrays[k], error)) {
            return false;
        }
    }
    return true;
}
