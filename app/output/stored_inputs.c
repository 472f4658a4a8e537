#include "app/output/stored_inputs.h"

#include "solvers/io/arrays/array_excerpt.h"
#include "solvers/io/file_set.h"
#include "validation/compare/result_paths.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Path input_group(int index) { return format_path(PROVENANCE_GROUP "/inputs/%d", index); }
static Path input_content(int index) { return format_path("%s/content", input_group(index).text); }

static Path input_sha256(int index) { return format_path("%s/sha256", input_group(index).text); }

// Along the last axis of complex values, real and imaginary parts take turns.
static Path input_values(int index, bool is_complex) {
    return format_path("%s/%s", input_group(index).text, is_complex ? "complex_values" : "values");
}

static Path input_coordinate(int index, int axis) {
    return format_path("%s/coordinate_%d", input_group(index).text, axis);
}

static ElementType type_of(const ArrayExcerpt *excerpt) {
    return excerpt->is_single ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64;
}

static bool write_excerpt(Writer *writer, const ArrayExcerpt *excerpt, int index, Error *error) {
    FileArray array = excerpt->array;
    for (int axis = 0; axis < array.rank; axis++) {
        if (excerpt->is_complex && axis == array.rank - 1) array.shape[axis] *= 2;
        if (array.coordinates[axis] && !writer_list(writer, input_coordinate(index, axis).text, ELEMENT_FLOAT64,
                                                    array.shape[axis], array.coordinates[axis], error))
            return false;
    }
    return writer_dataset(writer, input_values(index, excerpt->is_complex).text, type_of(excerpt), array.rank,
                          array.shape, excerpt->reals, error);
}

static bool write_input(Writer *writer, const Input *input, int index, Error *error) {
    const Path group = input_group(index);
    if (!writer_string(writer, input_sha256(index).text, input->sha256.hex, error) ||
        !writer_text(writer, group.text, "path", relative_path(input->setting->text, writer_folder(writer).text).text,
                     error)) {
        return false;
    }
    double status[STATUS_NUMBERS];
    if (stored_input_bytes(input) <= 0) // if the file has gone, input_is_unchanged says so
        return !files_status(input->setting->text, status) ||
               writer_numbers(writer, group.text, "size_and_time", ELEMENT_FLOAT64, STATUS_NUMBERS, status, error);
    if (input->setting->excerpt) return write_excerpt(writer, input->setting->excerpt, index, error);
    Arena arena = {0};
    char *content = ARENA_NEW(&arena, char, input->bytes);
    const bool ok = arena_ok(&arena, error) && read_file(input->setting->text, content, input->bytes, error) &&
                    writer_list(writer, input_content(index).text, ELEMENT_BYTE, input->bytes, content, error);
    arena_free(&arena);
    return ok;
}

bool store_inputs(Writer *writer, const Job *job, Error *error) {
    for (int k = 0; k < job->input_count; k++) {
        if (!write_input(writer, &job->inputs[k], k, error) || !input_is_unchanged(&job->inputs[k], error))
            return false;
    }
    return true;
}

bool inputs_were_steady(const Job *job, Error *error) {
    for (const Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (input->setting->excerpt && input->setting->excerpt->was_overwritten)
            return FAIL(error, "%s: " OVERWRITTEN_MESSAGE, input->setting->text);
    }
    return true;
}

bool has_stored_values(hid_t file, int index) {
    return h5_exists(file, input_values(index, false).text) || h5_exists(file, input_values(index, true).text);
}

static bool read_excerpt_shape(hid_t file, const char *path, ArrayExcerpt *excerpt, Error *error) {
    H5Shape shape;
    if (!h5_shape(file, path, &shape, error)) return false;
    const int parts = 1 + excerpt->is_complex;
    if (shape.rank < 1 || shape.elements < 1 || shape.elements > LARGEST_EXCERPT / (int64_t)sizeof(float) ||
        shape.length[shape.rank - 1] % parts != 0)
        return FAIL(error, "%s no longer has the shape that it was written with", path);
    excerpt->is_single = shape.type == ELEMENT_FLOAT32;
    excerpt->array = (FileArray){.rank = shape.rank, .count = shape.elements / parts};
    memcpy(excerpt->array.shape, shape.length, (size_t)shape.rank * sizeof *shape.length);
    excerpt->array.shape[shape.rank - 1] /= parts;
    return true;
}

static bool recover_excerpt(hid_t file, int index, Arena *arena, Setting *setting, Error *error) {
    ArrayExcerpt *excerpt = setting->excerpt = ARENA_NEW(arena, ArrayExcerpt, 1);
    if (!arena_ok(arena, error)) return false;
    excerpt->is_complex = h5_exists(file, input_values(index, true).text);
    const Path path = input_values(index, excerpt->is_complex);
    if (!read_excerpt_shape(file, path.text, excerpt, error)) return false;
    void *reals = ARENA_NEW(arena, char, excerpt_bytes(excerpt));
    excerpt->reals = reals;
    bool ok = arena_ok(arena, error) &&
              h5_read_verified(file, path.text, -1, type_of(excerpt), excerpt_reals(excerpt), reals, error);
    for (int axis = 0; ok && axis < excerpt->array.rank; axis++) {
        const Path line = input_coordinate(index, axis);
        if (!h5_exists(file, line.text)) continue;
        double *values = ARENA_NEW(arena, double, excerpt->array.shape[axis]);
        excerpt->array.coordinates[axis] = values;
        ok = arena_ok(arena, error) &&
             h5_read_verified(file, line.text, -1, ELEMENT_FLOAT64, excerpt->array.shape[axis], values, error);
    }
    return ok;
}

bool read_input_checksums(hid_t file, Arena *arena, Sha256 checksums[MAX_INPUTS], Error *error) {
    for (int k = 0; k < MAX_INPUTS && h5_exists(file, input_sha256(k).text); k++) {
        const char *sha256 = h5_read_text(file, input_sha256(k).text, arena, error);
        if (!sha256) return false;
        snprintf(checksums[k].hex, sizeof(Sha256), "%s", sha256);
    }
    return true;
}

static bool has_checksum(const char *path, const char *sha256) {
    Sha256 digest;
    Error ignored;
    Arena arena = {0};
    const bool has = (is_file_set(path) || find_input_file(&arena, ".", path, &ignored)) &&
                     files_sha256(path, &digest, &ignored) && strcmp(digest.hex, sha256) == 0;
    arena_free(&arena);
    return has;
}

static bool looks_unchanged(hid_t file, int index, const char *path) {
    double then[STATUS_NUMBERS], now[STATUS_NUMBERS];
    Error ignored; // an older result has no such attribute
    return h5_read_numbers(file, input_group(index).text, "size_and_time", STATUS_NUMBERS, then, &ignored) &&
           files_status(path, now) && then[0] == now[0] && then[1] == now[1] && then[2] == now[2];
}

static Path scratch_copy(const char *scratch, int index) { return format_path("%s/%d", scratch, index); }

// Gives the input's setting its stored values, or points it at a file with the recorded content.
static bool recover_input(hid_t file, const char *result_path, const char *scratch, Job *job, int index,
                          bool is_for_picture, Error *error) {
    Setting *setting = job->inputs[index].setting;
    const char *sha256 = h5_read_text(file, input_sha256(index).text, &job->arena, error);
    if (!sha256) return false;
    snprintf(job->inputs[index].sha256.hex, sizeof(Sha256), "%s", sha256);
    if (has_stored_values(file, index)) return recover_excerpt(file, index, &job->arena, setting, error);
    if (h5_exists(file, input_content(index).text)) {
        int64_t bytes = 0;
        const void *content = h5_read_all(file, input_content(index).text, ELEMENT_BYTE, &job->arena, &bytes, error);
        if (!content || !write_file(scratch_copy(scratch, index).text, content, (size_t)bytes, error)) return false;
    }
    const Path places[] = {scratch_copy(scratch, index), format_path("%s", setting->text),
                           format_path("%s/%s", folder_of(result_path).text, base_name(setting->text))};
    for (int k = 0; k < COUNT_OF(places); k++) {
        if (!(is_for_picture && looks_unchanged(file, index, places[k].text)) && !has_checksum(places[k].text, sha256))
            continue;
        setting->text = arena_format(&job->arena, "%s", places[k].text);
        return arena_ok(&job->arena, error);
    }
    return FAIL(
        error,
        "the input %s is not stored in the result, and no file with its SHA-256 (%s) is there or beside the result; "
        "copy it to either place",
        setting->text, sha256);
}

static bool open_input(Job *job, Faults *faults) {
    const Solver *solver = job->entry->solver;
    job->problem = solver->input->open(setting_find(job->deck, solver->schema->name), &job->arena, faults);
    return job->problem;
}

static bool with_stored_inputs(hid_t file, const char *result_path, Backend backend, bool is_for_picture, Job *job,
                               Faults *faults) {
    const char *temporary = getenv("TMPDIR");
    Path scratch = format_path("%s/deckhand-XXXXXX", temporary && temporary[0] ? temporary : "/tmp");
    Error error;
    bool ok = job->input_count == 0 || mkdtemp(scratch.text) || FAIL_ERRNO(&error, "make the folder", scratch.text);
    for (int k = 0; ok && k < job->input_count; k++)
        ok = recover_input(file, result_path, scratch.text, job, k, is_for_picture, &error);
    if (!ok) fault(faults, "%s: %s", result_path, error.message);
    // Stored values lack the metadata that the deck's exports were checked against.
    Setting *exports = setting_find(job->deck, "output.export");
    if (exports) setting_remove(exports);
    ok = ok && (is_for_picture ? open_input(job, faults) : job_load(job, backend, faults));
    // Failing to tidy a temporary folder does not spoil a validation.
    for (int k = 0; k < job->input_count; k++) (void)unlink(scratch_copy(scratch.text, k).text);
    if (job->input_count > 0) (void)rmdir(scratch.text);
    return ok;
}

bool load_with_stored_inputs(hid_t file, const char *result_path, Backend backend, Job *job, Faults *faults) {
    return with_stored_inputs(file, result_path, backend, false, job, faults);
}

bool open_stored_input(hid_t file, const char *result_path, Job *job, Faults *faults) {
    return with_stored_inputs(file, result_path, BACKEND_CPU, true, job, faults);
}
