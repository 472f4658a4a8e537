#include "validation/fuzz/harness.h"

#include "app/deck/deck.h"
#include "solvers/io/arrays/array_file.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_require(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "fuzz target failed: %s\n", what);
    abort();
}

static int file_descriptor(void) {
    static int descriptor = -1;
    if (descriptor < 0) descriptor = memfd_create("input", MFD_CLOEXEC);
    fuzz_require(descriptor >= 0, "cannot make a file in memory");
    return descriptor;
}

const char *fuzz_path(void) {
    static Label path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file_descriptor());
    return path.text;
}

const char *fuzz_file(const void *bytes, size_t size) {
    fuzz_require(ftruncate(file_descriptor(), (off_t)size) == 0 && write_at(file_descriptor(), 0, bytes, (int64_t)size),
                 "cannot write the file in memory");
    return fuzz_path();
}

void fuzz_job(const char *deck, Job *job) {
    static Faults faults;
    fuzz_require(job_read_stored(format_path(deck, fuzz_path()).text, "deck", job, &faults), faults.listed[0].message);
}

bool fuzz_load(Job *job) {
    static Faults faults;
    const Solver *solver = job->entry->solver;
    faults.count = 0;
    job->problem = solver->load(setting_find(job->deck, solver->schema->name), PRECISION_DOUBLE, &job->arena, &faults);
    fuzz_require(job->problem || faults.count > 0, "a refusal has no message");
    return job->problem && faults.count == 0;
}

bool fuzz_open_array(const char *keys, Arena *arena, ArrayStream *stream) {
    static Faults faults;
    static const Key key = ARRAY_FILE_KEY("array", "");
    Setting *group = deck_parse_text(format_path("file = \"%s\"; %s", fuzz_path(), keys).text, (Origin){"deck", 0, "."},
                                     arena, &faults);
    fuzz_require(group, faults.listed[0].message);
    setting_bind(arena, group, &key, true, &faults);
    fuzz_require(faults.count == 0, faults.listed[0].message);
    Error error;
    return open_array_stream(group, arena, stream, &error);
}

void fuzz_array(const char *keys) {
    Arena arena = {0};
    ArrayStream stream;
    Error error;
    if (fuzz_open_array(keys, &arena, &stream)) {
        double *values = ARENA_NEW(&arena, double, 2 * stream.array.count);
        fuzz_require(values, "an array is larger than its file");
        (void)read_array_stream(&stream, 0, stream.array.count, values, &error); // a refusal is as good as the values
    }
    arena_free(&arena);
}
