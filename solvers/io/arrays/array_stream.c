// Arrays that are read a stretch at a time, while the job runs and while it is validated.
#include "solvers/io/arrays/array_excerpt.h"

#include "solvers/io/arrays/array_reading.h"
#include "solvers/io/file_set.h"
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The file as it was when it was opened, under whatever name it has since.
typedef struct FileWatch {
    int descriptor;
    struct stat status;
    pthread_mutex_t reading; // since only a flat file can be read by several threads at once
} FileWatch;

static void end_watch(void *watch) { (void)close(((FileWatch *)watch)->descriptor); } // read only

static bool start_watch(ArrayStream *stream, Arena *arena, Error *error) {
    FileWatch *watch = stream->watch = ARENA_NEW(arena, FileWatch, 1);
    if (!arena_ok(arena, error)) return false;
    watch->reading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    watch->descriptor = open(stream->path, O_RDONLY | O_CLOEXEC);
    if (watch->descriptor < 0) return FAIL_ERRNO(error, "read", "it");
    return arena_adopt(arena, end_watch, watch, error) &&
           (fstat(watch->descriptor, &watch->status) == 0 || FAIL_ERRNO(error, "read", "it"));
}

bool refuse_overwritten(const ArrayStream *stream, Error *error) {
    ArrayExcerpt *excerpt = setting_find(stream->group, "file")->excerpt;
    if (excerpt) excerpt->was_overwritten = true;
    return FAIL(error, OVERWRITTEN_MESSAGE);
}

static bool is_unchanged(const ArrayStream *stream, Error *error) {
    const struct stat *before = &stream->watch->status;
    struct stat now;
    if (fstat(stream->watch->descriptor, &now) != 0) return FAIL_ERRNO(error, "read", "it");
    if (now.st_size == before->st_size && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == before->st_mtim.tv_nsec)
        return true;
    return refuse_overwritten(stream, error);
}

bool open_stream_file(ArrayStream *stream, Arena *arena, Error *error) {
    stream->stored = ARENA_NEW(arena, StoredArray, 1);
    return (start_watch(stream, arena, error) && open_stored_array(stream->group, arena, stream->stored, error) &&
            start_stream(stream, arena, error)) ||
           FAIL_WITHIN(error, "%s", stream->path);
}

bool open_array_stream(const Setting *group, Arena *arena, ArrayStream *stream, Error *error) {
    *stream = (ArrayStream){.path = setting_text(group, "file"), .group = group};
    if (!kept_excerpt(group) &&
        !((is_file_set(stream->path) ? open_array_set : open_stream_file)(stream, arena, error) &&
          attach_excerpt(stream, error)))
        return false;
    stream->excerpt = kept_excerpt(group);
    if (stream->excerpt) stream->array = stream->excerpt->array, stream->is_complex = stream->excerpt->is_complex;
    return true;
}

void free_arena(void *arena) { arena_free(arena); }

// The file, and whatever its format has unpacked, is kept only if reads will go to it.
static bool open_field_file(ArrayStream *stream, ArrayForm form, Arena *arena, Error *error) {
    Arena *of_file = ARENA_NEW(arena, Arena, 1);
    stream->stored = ARENA_NEW(arena, StoredArray, 1);
    if (!arena_ok(arena, error) || !arena_adopt(arena, free_arena, of_file, error)) return false;
    const bool ok = start_watch(stream, of_file, error) &&
                    open_stored_array(stream->group, of_file, stream->stored, error) &&
                    start_field_stream(stream, form, arena, error);
    if (!ok || stream->array.values) arena_free(of_file);
    return ok;
}

bool open_field_stream(const Setting *group, ArrayForm form, Arena *arena, ArrayStream *stream, Error *error) {
    *stream = (ArrayStream){.path = setting_text(group, "file"), .group = group, .excerpt = kept_excerpt(group)};
    if (stream->excerpt) {
        stream->array = stream->excerpt->array;
        return excerpt_suits(stream->excerpt, form, error) || FAIL_WITHIN(error, "%s", stream->path);
    }
    if (!open_field_file(stream, form, arena, error)) return FAIL_WITHIN(error, "%s", stream->path);
    if (exceeds_form(&stream->array, form)) return true;
    if (!attach_excerpt(stream, error)) return false;
    stream->excerpt = kept_excerpt(group);
    return true;
}

// Counts each element once, as the reads first reach it.
static void count_stretch(const ArrayStream *stream, int64_t first, int64_t count, const double *values) {
    StoredArray *stored = stream->stored;
    const int64_t parts = 1 + stream->is_complex, known = stored->counted - first;
    if (known < 0 || known >= count) return;
    count_missing(&stored->conventions, (count - known) * parts, values + known * parts, &stored->missing);
    stored->counted = first + count;
    if (stored->counted == stream->array.count) log_missing(stream->group, stored, stored->counted * parts);
}

bool read_array_stream(const ArrayStream *stream, int64_t first, int64_t count, double *values, Error *error) {
    const int64_t parts = 1 + stream->is_complex;
    if (stream->excerpt) {
        read_excerpt(stream->excerpt, first, count, values);
        return true;
    }
    if (stream->array.values) {
        memcpy(values, stream->array.values + first * parts, (size_t)(count * parts) * sizeof *values);
        return true;
    }
    if (stream->set) return read_array_set(stream, first, count, values, error);
    const bool takes_turns = stream->stored->read && !stream->stored->array.is_flat;
    if (takes_turns) (void)pthread_mutex_lock(&stream->watch->reading); // no call can fail on a plain mutex
    const bool is_read = read_stored_numbers(stream->stored, stream->first + first, count, values, error);
    if (takes_turns) (void)pthread_mutex_unlock(&stream->watch->reading);
    // A change also explains a read that failed.
    if ((stream->stored->read && !is_unchanged(stream, error)) || !is_read)
        return FAIL_WITHIN(error, "%s", stream->path);
    count_stretch(stream, first, count, values);
    unpack_values(&stream->stored->conventions, stream->scale, count * parts, values);
    return true;
}
