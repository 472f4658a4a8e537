#include "solvers/io/arrays/array_set.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/array_excerpt.h"
#include "solvers/io/arrays/array_reading.h"
#include "solvers/io/file_set.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

typedef struct ArraySet {
    FileList files;
    Label *stamps;
    int64_t open; // the file in `member`, or -1
    ArrayStream member;
    Arena of_member;
    Setting group, file; // the deck's group as if it named that file, with a notebook of its own
    Notebook notebook;
} ArraySet;

static void close_member(void *opaque) {
    ArraySet *set = opaque;
    arena_free(&set->of_member);
    arena_free(&set->notebook.arena);
    set->notebook = (Notebook){0};
    set->open = -1;
}

static bool open_member(const ArrayStream *stream, int64_t index, Error *error) {
    ArraySet *set = stream->set;
    close_member(set);
    set->file = *setting_find(stream->group, "file");
    set->file.text = set->files.paths[index], set->file.next = stream->group->first;
    set->group = *stream->group;
    set->group.first = &set->file, set->group.parent = NULL, set->group.notebook = &set->notebook;
    set->member = (ArrayStream){.path = set->file.text, .group = &set->group};
    const bool ok = open_stream_file(&set->member, &set->of_member, error);
    if (ok) set->open = index;
    return ok;
}

// The pieces of a text that grows, which are joined once they are all there.
typedef struct {
    const char **texts;
    size_t bytes;
} Pieces;

static const char *join(Pieces pieces, int64_t count, Arena *arena) {
    char *whole = ARENA_NEW(arena, char, (int64_t)pieces.bytes + 1), *end = whole;
    for (int64_t k = 0; whole && k < count; k++) end = stpcpy(end, pieces.texts[k]);
    return whole;
}

static size_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? (size_t)(dot - name) : strlen(name);
}

// Names lose their endings if those are all the same, since they still differ then.
static const char *list_names(FileList files, Arena *scratch, Arena *arena) {
    const char *first = base_name(files.paths[0]);
    bool has_one_ending = true;
    for (int64_t k = 1; k < files.count; k++) {
        const char *name = base_name(files.paths[k]);
        has_one_ending &= strcmp(name + stem_length(name), first + stem_length(first)) == 0;
    }
    Pieces lines = {.texts = ARENA_NEW(scratch, const char *, files.count)};
    for (int64_t k = 0; lines.texts && k < files.count; k++) {
        const char *name = base_name(files.paths[k]);
        const size_t length = has_one_ending ? stem_length(name) : strlen(name);
        char *line = arena_format(scratch, "%.*s\n", (int)length, name);
        if (!line) return NULL;
        for (char *c = line; (c = memchr(c, '\n', length - (size_t)(c - line))) != NULL;) *c = '_';
        lines.texts[k] = line, lines.bytes += length + 1;
    }
    return lines.texts ? join(lines, files.count, arena) : NULL;
}

static bool is_same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static bool is_same_axis(const Axis *a, const Axis *b) {
    return is_same_text(a->unit, b->unit) && a->start == b->start && a->spacing == b->spacing &&
           (a->points && b->points ? memcmp(a->points, b->points, (size_t)a->length * sizeof *a->points) == 0
                                   : a->points == b->points);
}

// The set keeps only the units and coordinates that all its files have.
static bool compare_member(const ArrayStream *stream, ArrayMetadata *common, Error *error) {
    const ArrayStream *member = &stream->set->member;
    const FileArray *whole = &stream->array, *own = &member->array;
    const char *first = base_name(stream->set->files.paths[0]);
    if (own->rank != whole->rank - 1 || member->is_complex != stream->is_complex ||
        memcmp(own->shape, whole->shape + 1, (size_t)own->rank * sizeof *own->shape) != 0)
        return FAIL(
            error,
            "%s is %s%s and %s is %s%s; the files of one job must be alike, so narrow the pattern, or sweep over them",
            base_name(member->path), member->is_complex ? "complex " : "", format_shape(own->shape, own->rank).text,
            first, stream->is_complex ? "complex " : "", format_shape(whole->shape + 1, whole->rank - 1).text);
    if (own->metadata->sample_rate != common->sample_rate)
        return FAIL(error, "%s has a sample rate of %g Hz and %s of %g; run a job for each rate",
                    base_name(member->path), own->metadata->sample_rate, first, common->sample_rate);
    if (own->metadata->listing_axes != common->listing_axes - 1)
        return FAIL(error, "only one of %s and %s has channels or times; narrow the pattern", base_name(member->path),
                    first);
    if (common->unit && !is_same_text(common->unit, own->metadata->unit)) {
        common->unit = NULL;
        setting_note(stream->group, "%s has another unit than %s, so the result has none", base_name(member->path),
                     first);
    }
    for (Axis *axis = common->axes + 1; axis < common->axes + whole->rank; axis++) {
        if ((!axis->points && axis->spacing == 0) || is_same_axis(axis, &own->metadata->axes[axis - common->axes - 1]))
            continue;
        *axis = (Axis){.name = axis->name, .length = axis->length};
        setting_note(stream->group, "%s has other coordinates along %s than %s, so the result has none for that axis",
                     base_name(member->path),
                     axis->name ? axis->name : format_path("axis %d", (int)(axis - common->axes - 1)).text, first);
    }
    return true;
}

// The first file's metadata is in the arena of its notebook, which `lasting` takes over.
static bool adopt_first(ArrayStream *stream, Arena *lasting, ArrayMetadata *common, Error *error) {
    ArraySet *set = stream->set;
    const FileArray *own = &set->member.array;
    if (own->rank >= MAX_AXES)
        return FAIL(error, "%s is %s, and each of several files may have at most %d axes; drop one with \"index\"",
                    set->member.path, format_shape(own->shape, own->rank).text, MAX_AXES - 1);
    setting_reading(stream->group, "%s: %" PRId64 " files match %s, from %s to %s", stream->group->name,
                    set->files.count, base_name(stream->path), base_name(set->files.paths[0]),
                    base_name(set->files.paths[set->files.count - 1]));
    for (int64_t k = 0; k < set->notebook.readings.count; k++)
        setting_reading(stream->group, "%s", set->notebook.readings.texts[k]);
    stream->is_complex = set->member.is_complex;
    stream->array = (FileArray){.rank = own->rank + 1, .shape = {set->files.count}, .metadata = common};
    memcpy(stream->array.shape + 1, own->shape, (size_t)own->rank * sizeof *own->shape);
    *common = *own->metadata;
    common->listing_axes++;
    memmove(common->axes + 1, common->axes, (size_t)own->rank * sizeof *common->axes);
    common->axes[0] = (Axis){.name = "input", .length = set->files.count};
    Arena *of_metadata = ARENA_NEW(lasting, Arena, 1);
    if (!arena_ok(lasting, error)) return false;
    *of_metadata = set->notebook.arena;
    set->notebook.arena = (Arena){0};
    return arena_adopt(lasting, free_arena, of_metadata, error) && count_stored_elements(&stream->array, error);
}

static bool survey_files(ArrayStream *stream, Arena *scratch, Arena *lasting, Error *error) {
    ArraySet *set = stream->set;
    ArrayMetadata *common = ARENA_NEW(lasting, ArrayMetadata, 1);
    Pieces headers = {.texts = ARENA_NEW(scratch, const char *, set->files.count)};
    bool ok = arena_ok(lasting, error) && arena_ok(scratch, error), are_all_fits = true;
    for (int64_t k = 0; ok && k < set->files.count; k++) {
        set->stamps[k] = file_stamp(set->files.paths[k]);
        if (!open_member(stream, k, error)) return false;
        const char *header = set->member.array.metadata->fits_headers;
        are_all_fits &= header != NULL;
        if (are_all_fits) headers.texts[k] = arena_format(scratch, "%s", header), headers.bytes += strlen(header);
        for (int64_t note = 0; note < set->notebook.notes.count; note++)
            setting_note(stream->group, "%s", set->notebook.notes.texts[note]);
        ok = arena_ok(scratch, error) &&
             (k == 0 ? adopt_first(stream, lasting, common, error) : compare_member(stream, common, error));
    }
    if (!ok) return false;
    common->fits_headers = are_all_fits ? join(headers, set->files.count, lasting) : NULL;
    common->names = list_names(set->files, scratch, lasting);
    return arena_ok(scratch, error) && arena_ok(lasting, error);
}

bool open_array_set(ArrayStream *stream, Arena *arena, Error *error) {
    ArraySet *set = stream->set = ARENA_NEW(arena, ArraySet, 1);
    if (!arena_ok(arena, error) || !arena_adopt(arena, close_member, set, error) ||
        !list_file_set(stream->path, arena, &set->files, error))
        return false;
    set->stamps = ARENA_NEW(arena, Label, set->files.count);
    Arena scratch = {0};
    const bool ok =
        arena_ok(arena, error) && survey_files(stream, &scratch, lasting_arena(stream->group, arena), error);
    arena_free(&scratch);
    close_member(set);
    return ok;
}

// Its missing values are not counted, since no one reads its notebook. So a read changes nothing in it.
static bool turn_to_member(const ArrayStream *stream, int64_t index, Error *error) {
    ArraySet *set = stream->set;
    if (set->open == index) return true;
    const bool is_open = open_member(stream, index, error);
    if (strcmp(file_stamp(set->files.paths[index]).text, set->stamps[index].text) != 0) {
        close_member(set);
        return refuse_overwritten(stream, error) || FAIL_WITHIN(error, "%s", set->files.paths[index]);
    }
    if (is_open) set->member.stored->counted = set->member.array.count;
    return is_open;
}

bool share_set_file(const ArrayStream *stream, int64_t first, int64_t *shared, Error *error) {
    *shared = 0;
    if (!stream->set || stream->excerpt) return true;
    const int64_t each = stream->array.count / stream->set->files.count;
    if (!turn_to_member(stream, first / each, error)) return false;
    if (stream->set->member.stored->array.is_flat) *shared = each - first % each;
    return true;
}

bool read_array_set(const ArrayStream *stream, int64_t first, int64_t count, double *values, Error *error) {
    ArraySet *set = stream->set;
    const int64_t each = stream->array.count / set->files.count;
    for (int64_t done = 0; done < count;) {
        const int64_t index = (first + done) / each, place = (first + done) % each,
                      now = min_int64(count - done, each - place);
        if (!turn_to_member(stream, index, error) ||
            !read_array_stream(&set->member, place, now, values + done * (1 + stream->is_complex), error))
            return false;
        done += now;
    }
    return true;
}
