#include "app/report/guard.h"

#include "app/batch/child.h"

enum { MAX_READERS = 8, NO_ITEM = -1 };

#define STALL_SECONDS 20.0

// In shared memory.
typedef struct {
    _Atomic int64_t next_item;
    struct Status {
        Heartbeat heartbeat;
        _Atomic int64_t item;
        Error failure;
    } statuses[MAX_READERS];
} Shared;

typedef struct {
    const GuardedWork *work;
    Shared *shared;
    struct Status *status;
    Child child;
} Reader;

static void take_items(void *opaque) {
    const Reader *reader = opaque;
    const GuardedWork *work = reader->work;
    for (int64_t item; !is_interrupted() && (item = reader->shared->next_item++) < work->count;) {
        reader->status->item = item;
        Error error;
        if (!work->work(work->context, item, &error)) reader->status->failure = error;
        reader->status->item = NO_ITEM;
    }
}

static void start_reader(Reader *reader) {
    reader->status->item = NO_ITEM;
    reader->child = (Child){&reader->status->heartbeat};
    Error error;
    if (reader->shared->next_item < reader->work->count && !is_interrupted() &&
        !child_start(&reader->child, take_items, reader, &error))
        reader->status->failure = error;
}

// Returns whether the reader, or one in its place, is still at work.
static bool watch(Reader *reader) {
    Error how, error;
    if (reader->child.pid == 0) return false;
    if (!child_has_ended(&reader->child, (Limits){.stall_seconds = STALL_SECONDS}, &how)) return true;
    if (reader->status->item == NO_ITEM) return false;
    const char *why = reader->child.why_killed.message[0] ? "reading it made no progress; it may be damaged"
                                                          : "the process that read it died; it may be damaged";
    if (!reader->work->handle_crash(reader->work->context, reader->status->item, why, &error))
        reader->status->failure = error;
    start_reader(reader);
    return reader->child.pid != 0;
}

bool run_guarded(const GuardedWork *work, Error *error) {
    Arena arena = {0};
    Shared *shared = new_shared(&arena, 1, sizeof *shared, error);
    const int64_t count = shared ? min_int64(min_int64(MAX_READERS, host_core_count()), work->count) : 0;
    Reader readers[MAX_READERS];
    for (int k = 0; k < count; k++) {
        readers[k] = (Reader){work, shared, &shared->statuses[k]};
        start_reader(&readers[k]);
    }
    for (bool is_busy = count > 0; is_busy;) {
        is_busy = false;
        for (int k = 0; k < count; k++) is_busy |= watch(&readers[k]);
        if (is_busy) await_children();
    }
    bool ok = shared;
    for (int k = 0; ok && k < count; k++) {
        ok = !shared->statuses[k].failure.message[0];
        if (!ok) *error = shared->statuses[k].failure;
    }
    arena_free(&arena);
    return ok;
}
