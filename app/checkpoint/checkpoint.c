// The file is not HDF5, so that its checksum can cover every byte before any of them is believed.
#include "app/checkpoint/checkpoint.h"

#include "app/job/interrupt.h"
#include "app/output/json.h"
#include "solvers/io/checksum.h"
#include "solvers/io/text/text.h"
#include "validation/compare/sites.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "DECKHAND CHECKPT"

// A JSON header and the arrays that it lists follow. Each of those, and this, is followed by its checksum.
typedef struct {
    char magic[sizeof MAGIC - 1];
    int64_t version, header_bytes;
} Preamble;

typedef struct {
    int descriptor;
    int64_t offset;
    Checksum checksum; // of the section so far
} Stream;

static bool is_saved(const ArrayInfo *array, Backend backend) {
    return array->roles & (backend == BACKEND_REFERENCE ? ROLE_STATE : ROLE_STATE | ROLE_RESTART);
}

static int64_t array_bytes(const ArrayInfo *array) {
    return array_elements(array) * (int64_t)element_size(array->type);
}

static bool put(Stream *stream, const void *elements, int64_t count, size_t size) {
    checksum_add(&stream->checksum, elements, count, size);
    stream->offset += count * (int64_t)size;
    return write_at(stream->descriptor, stream->offset - count * (int64_t)size, elements, count * (int64_t)size);
}

static bool end_section(Stream *stream) {
    const Checksum checksum = stream->checksum;
    const bool ok = put(stream, &checksum, sizeof checksum, 1);
    stream->checksum = (Checksum){{0}};
    return ok;
}

static json_t *past_json(const RunRecord *past) {
    json_t *phases = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        phases = with_member(phases, phase_names[phase], json_real(past->seconds[phase]));
    json_t *object = json_pack("{so sf sI sf ss sb}", "phases", phases, "disk_seconds", past->disk_seconds,
                               "observations", (json_int_t)past->observations, "rate", past->rate, "backends",
                               past->backends, "has_changed_backend", past->has_changed_backend);
    object = with_member(object, "builds", to_json_text(past->builds));
    if (past->missed_targets) object = with_member(object, "missed_targets", json_integer(past->missed_targets));
    if (past->idle_steps > 0) object = with_member(object, "idle_steps", json_integer(past->idle_steps));
    if (past->earlier_work > 0) {
        object = with_member(object, "earlier_work", json_real(past->earlier_work));
        object = with_member(object, "earlier_seconds", json_real(past->earlier_seconds));
    }
    return object;
}

// Older checkpoints have none of these.
static json_t *with_validation(json_t *header, const Checkpoint *checkpoint) {
    json_t *resumes = json_array();
    for (int64_t k = 0; k < checkpoint->begun.resume_count; k++)
        resumes = with_item(resumes, json_integer(checkpoint->begun.resumes[k]));
    header = with_member(header, "resumes", resumes);
    if (checkpoint->has_failed) header = with_member(header, "failed_window", json_integer(checkpoint->failed_window));
    const WindowState *opening = &checkpoint->opening;
    return !checkpoint->has_opening ? header
                                    : with_member(header, "opening",
                                                  json_pack("{si sI}", "extent", (int)opening->window.extent, "sites",
                                                            (json_int_t)opening->patch.count));
}

static char *make_header(const Job *job, const Checkpoint *checkpoint) {
    json_t *windows = json_array(), *arrays = json_array(), *inputs = json_array();
    for (const Window *window = checkpoint->begun.windows; window < checkpoint->begun.windows + checkpoint->begun.count;
         window++)
        windows = with_item(
            windows, json_pack("[IIi]", (json_int_t)window->first, (json_int_t)window->last, (int)window->extent));
    for (int k = 0; k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        if (is_saved(array, checkpoint->backend))
            arrays =
                with_item(arrays, json_pack("{ss sI}", "name", array->name, "bytes", (json_int_t)array_bytes(array)));
    }
    for (int k = 0; k < job->input_count; k++) inputs = with_item(inputs, json_string(job->inputs[k].sha256.hex));
    json_t *header =
        json_pack("{sI sI ss ss so sI sI sI ss so so so}", "step", (json_int_t)checkpoint->state.step, "run",
                  (json_int_t)checkpoint->run, "backend", backend_names[checkpoint->backend], "deck",
                  job->portable_deck, "inputs", inputs, "result_bytes", (json_int_t)checkpoint->mark.file_bytes,
                  "journal_bytes", (json_int_t)checkpoint->mark.log_bytes, "thermo_every",
                  (json_int_t)checkpoint->series_every, "validation", validation_mode_names[checkpoint->begun.mode],
                  "windows", windows, "past", past_json(&checkpoint->past), "arrays", arrays);
    header = with_validation(header, checkpoint);
    char *text = header ? json_dumps(header, 0) : NULL;
    json_decref(header);
    return text;
}

static bool put_array(Stream *stream, const char *path, Run run, const ArrayInfo *array, int index, Error *error) {
    const int64_t rows = array->axes[0].length, slab_rows = rows_per_slab(array), width = array_row_elements(array);
    Arena arena = {0};
    void *slab = arena_alloc(&arena, slab_rows * width, element_size(array->type));
    bool ok = arena_ok(&arena, error);
    for (int64_t row = 0; ok && row < rows; row += slab_rows) {
        const int64_t count = min_int64(slab_rows, rows - row);
        note_progress();
        ok = run.stepper->read(run.instance, index, row, count, slab, error) &&
             (put(stream, slab, count * width, element_size(array->type)) || FAIL_ERRNO(error, "write", path));
    }
    arena_free(&arena);
    return ok && (end_section(stream) || FAIL_ERRNO(error, "write", path));
}

static bool put_section(Stream *stream, const void *elements, int64_t count, size_t size) {
    return put(stream, elements, count, size) && end_section(stream);
}

static bool put_opening(Stream *stream, const Problem *problem, const WindowState *opening) {
    const Patch *patch = patch_of(opening);
    bool ok = (!patch || (put_section(stream, patch->sites, patch->count, sizeof *patch->sites) &&
                          put_section(stream, patch->is_core, patch->count, sizeof *patch->is_core))) &&
              put_section(stream, opening->state.observables, problem->observable_count, sizeof(double));
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (is_in_windows(array))
            ok = put_section(stream, opening->state.arrays[k], elements_in_patch(array, patch),
                             element_size(array->type));
    }
    return ok;
}

static bool put_all(Stream *stream, const char *path, const Job *job, const Checkpoint *checkpoint, Run run,
                    Error *error) {
    char *header = make_header(job, checkpoint);
    if (!header) return FAIL(error, "out of host memory while writing %s", path);
    Preamble preamble = {.version = CHECKPOINT_FORMAT_VERSION, .header_bytes = (int64_t)strlen(header)};
    memcpy(preamble.magic, MAGIC, sizeof preamble.magic);
    bool ok =
        (put_section(stream, &preamble, sizeof preamble, 1) && put_section(stream, header, preamble.header_bytes, 1)) ||
        FAIL_ERRNO(error, "write", path);
    free(header);
    for (int k = 0; ok && k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        if (is_saved(array, checkpoint->backend)) ok = put_array(stream, path, run, array, k, error);
    }
    return ok && (((!checkpoint->has_opening || put_opening(stream, job->problem, &checkpoint->opening)) &&
                   fsync(stream->descriptor) == 0) ||
                  FAIL_ERRNO(error, "write", path));
}

bool checkpoint_write(const char *path, const Job *job, const Checkpoint *checkpoint, Run run, Error *error) {
    const Path temporary = format_path("%s/new", folder_of(path).text);
    Stream stream = {open_own_file(temporary.text, O_WRONLY | O_CREAT | O_TRUNC, error)};
    if (stream.descriptor < 0) return false;
    bool ok = put_all(&stream, path, job, checkpoint, run, error);
    if (close(stream.descriptor) != 0 && ok) ok = FAIL_ERRNO(error, "write", path);
    if (!ok) (void)unlink(temporary.text); // the error that matters is already set
    return ok && move_file(temporary.text, path, error);
}

typedef struct {
    Stream stream;
    const Job *job;
    Arena *arena;
    bool has_failed; // for a reason other than the file's content
    Error *error;
} Reader;

static bool get(Reader *reader, void *elements, int64_t count, size_t size) {
    note_progress();
    if (!read_at(reader->stream.descriptor, reader->stream.offset, elements, count * (int64_t)size)) {
        reader->has_failed = errno != ENODATA;
        return reader->has_failed
                   ? FAIL(reader->error, "cannot read it: %s; try again, or delete it to go back further",
                          strerror(errno))
                   : FAIL(reader->error, "it is cut short");
    }
    reader->stream.offset += count * (int64_t)size;
    checksum_add(&reader->stream.checksum, elements, count, size);
    return true;
}

static bool check_section(Reader *reader) {
    const Checksum found = reader->stream.checksum;
    Checksum stored;
    if (!get(reader, &stored, sizeof stored, 1)) return false;
    reader->stream.checksum = (Checksum){{0}};
    return memcmp(&stored, &found, sizeof found) == 0 || FAIL(reader->error, "it fails its checksum");
}

static bool get_section(Reader *reader, void *elements, int64_t count, size_t size) {
    return get(reader, elements, count, size) && check_section(reader);
}

// Checks it, and keeps none of it.
static bool pass_section(Reader *reader, int64_t count, size_t size) {
    int64_t piece[1 << 15];
    const int64_t at_once = (int64_t)(sizeof piece / size);
    for (int64_t done = 0; done < count; done += at_once) {
        if (!get(reader, piece, min_int64(at_once, count - done), size)) return false;
    }
    return check_section(reader);
}

static void *allocate(Reader *reader, int64_t count, size_t size) {
    void *memory = arena_alloc(reader->arena, count, size);
    reader->has_failed = !arena_ok(reader->arena, reader->error);
    return memory;
}

static json_t *get_header(Reader *reader, int64_t file_bytes) {
    Preamble preamble;
    if (!get_section(reader, &preamble, sizeof preamble, 1)) return NULL;
    if (memcmp(preamble.magic, MAGIC, sizeof preamble.magic) != 0 || preamble.header_bytes < 0 ||
        preamble.header_bytes > file_bytes) {
        error_set(reader->error, "it is no checkpoint");
        return NULL;
    }
    reader->has_failed = preamble.version > CHECKPOINT_FORMAT_VERSION;
    if (reader->has_failed) {
        error_set(reader->error, "it has format version %" PRId64 "; use a newer Deckhand, or delete it",
                  preamble.version);
        return NULL;
    }
    char *text = allocate(reader, preamble.header_bytes + 1, 1);
    if (!text || !get_section(reader, text, preamble.header_bytes, 1)) return NULL;
    json_t *header = json_loads(text, 0, NULL);
    if (!header) error_set(reader->error, "its header is not JSON");
    return header;
}

// The deck is the header's own text.
static Origins origins_of(const json_t *header) {
    Origins origins = {text_at(header, "deck")};
    for (size_t k = 0; k < MAX_INPUTS; k++) {
        const char *sha256 = json_string_value(json_array_get(json_object_get(header, "inputs"), k));
        text_append(origins.inputs[k].hex, sizeof(Sha256), "%s", sha256 ? sha256 : "");
    }
    return origins;
}

static bool is_of_job(const Reader *reader, const json_t *header, Backend backend, int64_t step) {
    const Job *job = reader->job;
    const Origins origins = origins_of(header);
    const Differences changes = job_differences(job, &origins, REACH_STEPS);
    if (changes.count > 0) return FAIL(reader->error, "the job has changed: %s", changes.text.message);
    if ((backend == BACKEND_REFERENCE) != (strcmp(text_at(header, "backend"), backend_names[BACKEND_REFERENCE]) == 0))
        return FAIL(reader->error, "the reference back end shares no checkpoints with the others");
    return (step > 0 && step <= last_common_step(job->problem)) || FAIL(reader->error, "the job now ends before it");
}

static int find_name(const char *const *names, int count, const char *name) {
    while (count > 1 && strcmp(names[count - 1], name) != 0) count--;
    return count - 1;
}

static void get_past(const json_t *object, RunRecord *past) {
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        past->seconds[phase] = fmax(0, number_at(json_object_get(object, "phases"), phase_names[phase]));
    past->disk_seconds = number_at(object, "disk_seconds");
    past->observations = integer_at(object, "observations");
    past->missed_targets = integer_at(object, "missed_targets");
    past->idle_steps = integer_at(object, "idle_steps");
    past->earlier_work = fmax(0, number_at(object, "earlier_work"));
    past->earlier_seconds = fmax(0, number_at(object, "earlier_seconds"));
    past->rate = number_at(object, "rate");
    text_append(past->backends, sizeof past->backends, "%s", text_at(object, "backends"));
    text_append(past->builds, sizeof past->builds, "%s", text_at(object, "builds"));
    past->has_changed_backend = json_is_true(json_object_get(object, "has_changed_backend"));
}

// An older checkpoint gives no extents, since its mode sets them.
static bool get_plan(Reader *reader, const json_t *header, Checkpoint *checkpoint) {
    const json_t *windows = json_object_get(header, "windows"), *resumes = json_object_get(header, "resumes");
    Plan *plan = &checkpoint->begun;
    *plan = (Plan){
        .mode = (ValidationMode)find_name(validation_mode_names, VALIDATE_OFF + 1, text_at(header, "validation")),
        .count = (int64_t)json_array_size(windows),
        .resume_count = (int64_t)json_array_size(resumes)};
    plan->windows = allocate(reader, plan->count, sizeof(Window));
    plan->resumes = allocate(reader, plan->resume_count, sizeof(int64_t));
    if (!plan->resumes) return false;
    for (size_t k = 0; k < json_array_size(windows); k++) {
        const json_t *window = json_array_get(windows, k), *extent = json_array_get(window, 2);
        plan->windows[k] = (Window){.first = json_integer_value(json_array_get(window, 0)),
                                    .last = json_integer_value(json_array_get(window, 1)),
                                    .extent = extent ? (WindowExtent)json_integer_value(extent)
                                              : plan->mode == VALIDATE_PATCHES ? EXTENT_PATCH
                                                                               : EXTENT_WHOLE};
    }
    for (size_t k = 0; k < json_array_size(resumes); k++)
        plan->resumes[k] = json_integer_value(json_array_get(resumes, k));
    checkpoint->has_failed = json_object_get(header, "failed_window");
    checkpoint->failed_window = integer_at(header, "failed_window");
    return !checkpoint->has_failed ||
           (checkpoint->failed_window >= FIRST_TOTALS && checkpoint->failed_window < plan->count) ||
           FAIL(reader->error, "its header names a window that it lacks");
}

// NULL on failure.
static void *get_new_section(Reader *reader, int64_t count, size_t size) {
    void *elements = allocate(reader, count, size);
    return elements && get_section(reader, elements, count, size) ? elements : NULL;
}

static bool get_opening(Reader *reader, const json_t *listed, Checkpoint *checkpoint) {
    const Problem *problem = reader->job->problem;
    const int64_t step = checkpoint->state.step, sites = integer_at(listed, "sites");
    WindowState *opening = &checkpoint->opening;
    checkpoint->has_opening = listed;
    if (!listed) return true;
    if (sites < 0 || sites > problem->site_count) return FAIL(reader->error, "its patch is larger than the job");
    *opening = (WindowState){.window = {.first = step, .extent = (WindowExtent)integer_at(listed, "extent")},
                             .patch.count = sites,
                             .state.step = step};
    if (patch_of(opening)) {
        opening->patch.sites = get_new_section(reader, sites, sizeof(int64_t));
        opening->patch.is_core = opening->patch.sites ? get_new_section(reader, sites, sizeof(uint8_t)) : NULL;
        if (!opening->patch.is_core) return false;
    }
    opening->state.observables = get_new_section(reader, problem->observable_count, sizeof(double));
    opening->state.arrays =
        opening->state.observables ? (void **)allocate(reader, problem->array_count, sizeof(void *)) : NULL;
    if (!opening->state.arrays) return false;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!is_in_windows(array)) continue;
        opening->state.arrays[k] =
            get_new_section(reader, elements_in_patch(array, patch_of(opening)), element_size(array->type));
        if (!opening->state.arrays[k]) return false;
    }
    return true;
}

// Several ranks each read their own part from the file.
static bool get_arrays(Reader *reader, const char *path, const json_t *listed, Backend backend, State *state) {
    const Problem *problem = reader->job->problem;
    state->arrays = (void **)allocate(reader, problem->array_count, sizeof(void *));
    state->observables = allocate(reader, problem->observable_count, sizeof(double));
    int64_t *offsets = allocate(reader, problem->array_count, sizeof *offsets);
    if (job_ranks(reader->job) > 1) state->file = arena_format(reader->arena, "%s", absolute_path(path).text);
    state->offsets = offsets;
    reader->has_failed = !arena_ok(reader->arena, reader->error);
    if (reader->has_failed || !offsets || !state->arrays) return false;
    size_t place = 0;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!is_saved(array, backend)) continue;
        const json_t *entry = json_array_get(listed, place++);
        if (strcmp(text_at(entry, "name"), array->name) != 0 || integer_at(entry, "bytes") != array_bytes(array))
            return FAIL(reader->error, "it lacks this job's array %s", array->name);
        const int64_t count = array_elements(array);
        offsets[k] = reader->stream.offset;
        if (!state->file) state->arrays[k] = get_new_section(reader, count, element_size(array->type));
        if (state->file ? !pass_section(reader, count, element_size(array->type)) : !state->arrays[k]) return false;
    }
    return true;
}

CheckpointFate checkpoint_read(const char *path, const Job *job, Backend backend, Arena *arena, Checkpoint *checkpoint,
                               Error *why_not) {
    Reader reader = {{open(path, O_RDONLY | O_CLOEXEC)}, job, arena, .error = why_not};
    if (reader.stream.descriptor < 0) {
        error_from_errno(why_not, "read", "it");
        return CHECKPOINT_FAILED;
    }
    json_t *header = get_header(&reader, file_size(path));
    *checkpoint = (Checkpoint){integer_at(header, "run"),
                               {integer_at(header, "result_bytes"), integer_at(header, "journal_bytes")},
                               (Backend)find_name(backend_names, BACKEND_COUNT, text_at(header, "backend")),
                               max_int64(1, integer_at(header, "thermo_every")),
                               .state.step = integer_at(header, "step")};
    get_past(json_object_get(header, "past"), &checkpoint->past);
    const bool ok = header && is_of_job(&reader, header, backend, checkpoint->state.step) &&
                    get_plan(&reader, header, checkpoint) &&
                    get_arrays(&reader, path, json_object_get(header, "arrays"), backend, &checkpoint->state) &&
                    get_opening(&reader, json_object_get(header, "opening"), checkpoint);
    json_decref(header);
    (void)close(reader.stream.descriptor); // read only
    return ok ? CHECKPOINT_USABLE : reader.has_failed ? CHECKPOINT_FAILED : CHECKPOINT_UNSUITED;
}

bool checkpoint_read_origins(const char *path, Arena *arena, Origins *origins) {
    Error ignored;
    Reader reader = {{open(path, O_RDONLY | O_CLOEXEC)}, NULL, arena, .error = &ignored};
    if (reader.stream.descriptor < 0) return false;
    json_t *header = get_header(&reader, file_size(path));
    *origins = origins_of(header);
    origins->deck = header ? arena_format(arena, "%s", origins->deck) : NULL;
    json_decref(header);
    (void)close(reader.stream.descriptor); // read only
    return origins->deck;
}
