#include "app/batch/scheduler.h"

#include "app/job/admission.h"
#include <inttypes.h>
#include <string.h>

// The workers of a driver that was killed a moment ago may still be dying.
#define PATIENCE_SECONDS 3.0

// Jobs that went down together start again in groups of this many, and alone if one of those goes down too.
enum { SUSPECTS_TOGETHER = 4 };

// What the queue remembers of a task.
typedef struct {
    bool was_requeued; // its folder was busy, and it has one more chance
    bool has_ended;
    int retries;
    int most_together; // after a shared worker was lost under it; 0 for no limit
} History;

typedef struct {
    Workers *workers;
    Batch *batch;
    SummaryCsv *csv;
    History *histories;  // by task
    Occupant *occupants; // scratch
    int width;           // the number at once that the user asked for, or else that of the devices
    int running;
    bool has_been_quiet, is_sizing;
    int64_t *queue; // of tasks; those whose folder was busy are queued once more
    int64_t next, first_round, queued, settled;
} Pool;

// Into the place that a started job has left.
static void put_first(Pool *pool, int64_t task) { pool->queue[--pool->next] = task; }

static void announce_end(Pool *pool, Order order) {
    const Batch *batch = pool->batch;
    pool->settled++;
    pool->histories[order.task].has_ended = true;
    summary_csv_touch(pool->csv);
    if (!order.manner.is_quiet) return;
    printf("[%" PRId64 "/%" PRId64 "] %s: %s\n", pool->settled, pool->first_round, batch->tasks[order.task].name,
           status_names[batch->reports[order.task].headline.status]);
    fflush(stdout);
}

static void record_loss(const Pool *pool, Order order, const Error *how) {
    const Batch *batch = pool->batch;
    record_lost_job(&batch->tasks[order.task], batch->options,
                    &(Machine){.backend = pool->workers->hardware->backend, .threads = order.threads}, how->message,
                    &batch->reports[order.task]);
}

static void handle_busy_folder(Pool *pool, Order order) {
    const Task *task = &pool->batch->tasks[order.task];
    History *history = &pool->histories[order.task];
    if (!history->was_requeued || is_interrupted()) {
        if (!history->was_requeued) pool->queue[pool->queued++] = order.task;
        history->was_requeued = true;
        return;
    }
    const Path reason = format_path("another deckhand is running in %s; wait for it, or choose another folder with -o",
                                    job_folder_at(pool->batch->options->output_folder, task->name).path.text);
    log_error(&(Log){0}, "%s: %s", task_title(task).text, reason.text);
    report_settle(&pool->batch->reports[order.task], bare_headline(STATUS_RUNNING), EXIT_REFUSED, reason.text);
    announce_end(pool, order);
}

// It costs the job none of its retries. Only a loss that it suffers alone counts as its own.
static void restart(Pool *pool, int64_t task, EndKind kind, const Error *how) {
    int *most_together = &pool->histories[task].most_together;
    if (kind == END_CULPRIT) *most_together = 1;
    if (kind == END_SUSPECT) *most_together = *most_together == 0 ? SUSPECTS_TOGETHER : 1;
    if (kind != END_NOT_BEGUN && !is_interrupted())
        log_error(&(Log){0},
                  "%s: it starts again from its last checkpoint%s, as the worker that it shared was lost (%.*s)",
                  task_title(&pool->batch->tasks[task]).text, *most_together == 1 ? ", alone" : "",
                  (int)strcspn(how->message, ";"), how->message);
    put_first(pool, task);
}

static void handle_own_end(Pool *pool, Order order, const Error *how) {
    const Report *report = &pool->batch->reports[order.task];
    History *history = &pool->histories[order.task];
    if (!report->is_settled) record_loss(pool, order, how);
    if (report->exit_status != EXIT_RUN_FAILED || history->retries == report->limits.retries || is_interrupted()) {
        announce_end(pool, order);
        return;
    }
    history->retries++;
    log_error(&(Log){0}, "%s: retry %d of %d", task_title(&pool->batch->tasks[order.task]).text, history->retries,
              report->limits.retries);
    put_first(pool, order.task);
}

static void handle_end(void *context, Order order, EndKind kind, const Error *how) {
    Pool *pool = context;
    const Report *report = &pool->batch->reports[order.task];
    pool->running--;
    if (order.manner.is_only_sized) pool->is_sizing = false;
    if (kind != END_OWN) {
        restart(pool, order.task, kind, how);
    } else if (order.manner.is_only_sized && report->is_sized) {
        put_first(pool, order.task);
    } else if (report->was_busy) {
        handle_busy_folder(pool, order);
    } else {
        handle_own_end(pool, order, how);
    }
}

// A job's own run is its end-to-end timing. So one that is timed has its device to itself, unless it is small and no
// part of a study, or the user has said how many jobs run at once.
static Occupant occupant_of(const Pool *pool, int64_t task) {
    const Report *report = &pool->batch->reports[task];
    const bool is_small = hardware_load(pool->workers->hardware, 0, report->device_bytes) < 1;
    const bool is_kept_apart = pool->batch->options->jobs == 0 && report->is_timed && (!is_small || report->is_study);
    return (Occupant){.host_bytes = report->host_bytes,
                      .device_bytes = report->device_bytes,
                      .most_together = is_kept_apart ? 1 : pool->histories[task].most_together};
}

// One that stopped at its limit of time will carry on in a later command, and so will those that read its result.
static bool is_ready(const Pool *pool, int64_t task) {
    const Report *reports = pool->batch->reports;
    for (int k = 0; k < reports[task].upstream_count; k++) {
        const int64_t upstream = reports[task].upstreams[k];
        if (!pool->histories[upstream].has_ended || reports[upstream].headline.status == STATUS_INTERRUPTED)
            return false;
    }
    return true;
}

// Brings the first job that waits for no other to the head of the queue. False if there is none.
static bool find_ready(Pool *pool) {
    int64_t *head = pool->queue + pool->next, *place = head;
    while (place < pool->queue + pool->queued && !is_ready(pool, *place)) place++;
    if (place == pool->queue + pool->queued) return false;
    const int64_t task = *place;
    memmove(head + 1, head, (size_t)(place - head) * sizeof *head);
    *head = task;
    return true;
}

// Once nothing runs and nothing can start.
static void refuse_circles(const Pool *pool) {
    static const char reason[] = "it waits for jobs that read each other's results; let one start from something else";
    if (is_interrupted() || batch_exit_status(pool->batch) == EXIT_INTERRUPTED) return;
    for (const int64_t *task = pool->queue + pool->next; task < pool->queue + pool->queued; task++) {
        log_error(&(Log){0}, "%s: %s", task_title(&pool->batch->tasks[*task]).text, reason);
        report_settle(&pool->batch->reports[*task], bare_headline(STATUS_ERROR), EXIT_REFUSED, reason);
    }
}

// Whether the jobs' sizes decide how many run at once on a device.
static bool shares_by_size(const Pool *pool) {
    const BatchHardware *hardware = pool->workers->hardware;
    return pool->batch->options->jobs == 0 && hardware->has_shared_workers && hardware->can_overlap_jobs;
}

// How many jobs are likely to run at once beside the one at the head of the queue, itself included.
static int expect_company(const Pool *pool, Occupant job, int device) {
    const BatchHardware *hardware = pool->workers->hardware;
    if (!shares_by_size(pool)) return pool->width;
    const int fitting = (int)(1 / hardware_load(hardware, device, job.device_bytes) + 1e-9);
    const int most = pool->width * (job.most_together > 0 && job.most_together < fitting ? job.most_together : fitting);
    int count = pool->running;
    for (int64_t k = pool->next; k < pool->queued && count < most; k++) count += is_ready(pool, pool->queue[k]);
    return (int)max_int64(pool->width, min_int64(count, most));
}

// A job has the screen to itself unless another may run beside it, if only to be validated.
static bool shares_screen(const Pool *pool, Occupant job) {
    if (pool->width > 1 || pool->running > 0) return true;
    if (!shares_by_size(pool) || job.most_together == 1) return false;
    for (int64_t k = pool->next + 1; k < pool->queued; k++) {
        if (is_ready(pool, pool->queue[k])) return occupant_of(pool, pool->queue[k]).most_together != 1;
    }
    return false;
}

static int list_occupants(const Pool *pool) {
    const Workers *workers = pool->workers;
    int count = 0;
    for (const Slot *slot = workers->slots; slot < workers->slots + workers->slot_count; slot++) {
        if (slot->state == SLOT_FREE) continue;
        Occupant *occupant = &pool->occupants[count++];
        *occupant = occupant_of(pool, slot->order.task);
        occupant->device = slot->order.device;
        occupant->is_off_device = slot->heartbeat.is_off_device;
    }
    return count;
}

typedef enum { STARTED, NONE_READY, MUST_WAIT } Progress;

// In order: a large job is not passed by smaller ones for ever.
static Progress start_next(Pool *pool) {
    if (is_interrupted() || !find_ready(pool)) return NONE_READY;
    const Options *options = pool->batch->options;
    const int64_t task = pool->queue[pool->next];
    // A job that awaited its inputs could not be loaded when the batch was checked. It is loaded now, one such job at a
    // time, and then queued again with its size.
    Report *report = &pool->batch->reports[task];
    const bool is_only_sized = pool->workers->hardware->has_shared_workers && report->is_deferred && !report->is_sized;
    if (is_only_sized && pool->is_sizing) return MUST_WAIT;
    const Occupant job = occupant_of(pool, task);
    const int device =
        hardware_place(pool->workers->hardware, options->jobs, pool->occupants, list_occupants(pool), job);
    if (device < 0 || !workers_can_start(pool->workers, device)) return MUST_WAIT;
    const Order order = {.task = task,
                         .device = device,
                         .threads = options->threads > 0 ? options->threads
                                                         : host_default_threads(expect_company(pool, job, device)),
                         .manner = {.is_quiet = shares_screen(pool, job),
                                    .is_only_sized = is_only_sized,
                                    .starts_late = pool->settled > 0,
                                    .patience_seconds = pool->histories[task].was_requeued ? PATIENCE_SECONDS : 0}};
    if (order.manner.is_quiet && !pool->has_been_quiet) {
        printf("Jobs run side by side. Each has its own " LOG_NAME ", and `deckhand status` shows their progress.\n");
        fflush(stdout);
        pool->has_been_quiet = true;
    }
    pool->next++;
    report->is_settled = report->was_busy = false;
    Error error;
    if (workers_start(pool->workers, order, &error)) {
        pool->running++;
        pool->is_sizing |= is_only_sized;
    } else {
        record_loss(pool, order, &error);
        announce_end(pool, order);
    }
    return STARTED;
}

static bool open_pool(Pool *pool, Error *error) {
    Batch *batch = pool->batch;
    pool->queue = ARENA_NEW(&batch->arena, int64_t, 2 * batch->count);
    pool->histories = ARENA_NEW(&batch->arena, History, batch->count);
    pool->occupants = ARENA_NEW(&batch->arena, Occupant, pool->workers->slot_count);
    if (!arena_ok(&batch->arena, error)) return false;
    for (int64_t k = 0; k < batch->count; k++) {
        pool->histories[k].has_ended = batch->reports[k].is_settled;
        if (!batch->reports[k].is_settled) pool->queue[pool->queued++] = k;
    }
    pool->first_round = pool->queued;
    const int wanted = batch->options->jobs > 0 ? batch->options->jobs : pool->workers->hardware->device_count;
    pool->width = pool->workers->hardware->has_ranks ? 1 : (int)max_int64(1, min_int64(wanted, pool->queued));
    return true;
}

bool run_jobs(Workers *workers, SummaryCsv *csv, Error *error) {
    Pool pool = {.workers = workers, .batch = workers->batch, .csv = csv};
    if (!open_pool(&pool, error)) return false;
    for (;;) {
        Progress progress = STARTED;
        while (progress == STARTED) progress = start_next(&pool);
        if (pool.running == 0 && progress == NONE_READY) break;
        summary_csv_keep_up(csv);
        await_children();
        workers_poll(workers, handle_end, &pool);
    }
    refuse_circles(&pool);
    return true;
}
