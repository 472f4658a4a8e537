#include "app/batch/preflight.h"

#include "app/batch/shared_worker.h"
#include "app/job/preload.h"
#include <inttypes.h>

// Until a deck has told its own.
#define USUAL_STALL_SECONDS 1800.0

typedef struct {
    Heartbeat heartbeat;
    bool has_hardware;
    _Atomic bool is_staying; // as a shared worker
    Error failure;
    int64_t next; // job
} Progress;

typedef struct {
    Batch *batch;
    Preflight preflight;
    Workers *workers;
    Progress *progress; // shared
    bool preloads;
} Checker;

static void note_ranks(const Batch *batch, BatchHardware *hardware) {
    hardware->has_ranks = batch_most_ranks(batch) > 1;
    hardware->has_shared_workers &= !hardware->has_ranks;
}

static void preflight_the_rest(void *context) {
    Checker *checker = context;
    const Batch *batch = checker->batch;
    Progress *progress = checker->progress;
    BatchHardware *hardware = checker->workers->hardware;
    Machine machine = {hardware->backend, 1};
    Error error;
    Preload preload = {0};
    if (checker->preloads) preload_begin(&preload, batch->tasks, batch->options);
    const bool is_open =
        checker->preflight.runs_elsewhere || hardware_probe(batch->options, hardware, &machine, &error);
    preload_end(&preload, &machine);
    if (!is_open) {
        progress->failure = error;
        return;
    }
    if (progress->next == 0 && machine.is_fallback) printf("Using the cpu back end: %s.\n", machine.why_no_gpu.message);
    progress->has_hardware = true;
    for (; progress->next < batch->count && !is_interrupted(); progress->next++)
        preflight_job(&batch->tasks[progress->next], batch->options, &machine, &checker->preflight,
                      &batch->reports[progress->next]);
    hardware->known_inputs = checker->preflight.inputs;
    note_ranks(batch, hardware);
    if (!hardware->has_shared_workers || hardware->device_count > 1 || is_interrupted()) return;
    fflush(stdout);
    progress->is_staying = true;
    wake_driver();
    serve_orders(checker->workers, 0, &machine);
}

static Limits present_limits(const Checker *checker) {
    if (checker->preloads && !checker->progress->has_hardware) return (Limits){.stall_seconds = USUAL_STALL_SECONDS};
    const Limits own = checker->batch->reports[min_int64(checker->progress->next, checker->batch->count - 1)].limits;
    return (Limits){.stall_seconds = own.stall_seconds > 0 ? fmax(own.stall_seconds, USUAL_STALL_SECONDS) : 0};
}

// If loading one job kills the checker, another takes over at the next.
bool preflight_batch(Workers *workers, const Preflight *preflight, Error *error) {
    Batch *batch = workers->batch;
    const BatchHardware *hardware = workers->hardware;
    Checker checker = {batch, *preflight, workers, new_shared(&batch->arena, 1, sizeof(Progress), error),
                       .preloads = preflight->may_leave_loading};
    Progress *progress = checker.progress;
    if (!progress) return false;
    checker.preflight.tasks = batch->tasks;
    checker.preflight.reports = batch->reports;
    checker.preflight.task_count = batch->count;
    Child child = {&progress->heartbeat};
    while (progress->next < batch->count) {
        progress->has_hardware = false;
        if (!child_start(&child, preflight_the_rest, &checker, error)) return false;
        while (!progress->is_staying && !child_has_ended(&child, present_limits(&checker), error)) await_children();
        workers->shared_workers[0] = child;
        if (is_interrupted()) return FAIL(error, "interrupted while the jobs were checked");
        if (progress->failure.message[0]) return FAIL(error, "%s", progress->failure.message);
        if (!progress->has_hardware && checker.preloads) { // a try without that tells which of the two killed it
            checker.preloads = false;
            continue;
        }
        if (!progress->has_hardware)
            return FAIL_WITHIN(error, "the search for a GPU failed; --backend cpu runs without one");
        if (progress->next == batch->count) break;
        error_prefix(error, "while its inputs were read");
        record_lost_job(&batch->tasks[progress->next], batch->options, &(Machine){hardware->backend, 1}, error->message,
                        &batch->reports[progress->next]);
        progress->next++;
        note_ranks(batch, workers->hardware);
    }
    return true;
}

BatchCounts announce_batch(const Batch *batch) {
    BatchCounts counts = {0};
    double host = 0, device = 0, disk = 0;
    for (const Report *report = batch->reports; report < batch->reports + batch->count; report++) {
        *(!report->is_settled ? &counts.waiting : report->was_skipped ? &counts.finished : &counts.refused) += 1;
        host = fmax(host, report->host_bytes), device = fmax(device, report->device_bytes);
        disk += report->disk_bytes;
    }
    if (batch->count == 1) return counts;
    printf("%" PRId64 " jobs: %" PRId64 " to run, %" PRId64 " finished already, %" PRId64 " refused.\n", batch->count,
           counts.waiting, counts.finished, counts.refused);
    if (counts.waiting == 0) return counts;
    printf("Each needs at most %s of host memory", format_bytes(host).text);
    if (device > 0) printf(" and %s of GPU memory", format_bytes(device).text);
    printf(", and together they need %s of disk.\n", format_bytes(disk).text);
    const double free_bytes = disk_free_bytes(batch->options->output_folder);
    counts.lacks_disk = disk > free_bytes;
    if (counts.lacks_disk)
        log_error(&(Log){0}, "deckhand: only %s of disk is free, so the later jobs may be refused; free some now",
                  format_bytes(free_bytes).text);
    return counts;
}
