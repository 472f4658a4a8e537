#include "app/batch/workers.h"

#include "app/batch/shared_worker.h"
#include "app/timing/turns.h"
#include <stdlib.h>

// Whose baselines are kept. A job of any further shape times its own.
enum { MAX_SHAPES = 1024 };

// Streams that share one of the device's hardware queues wait for each other. CUDA opens 8 unless told otherwise, and
// each adds about 15 ms to its start. Jobs that come and go need spare ones, since streams get them in rotation.
static bool ask_for_queues(int64_t jobs, Error *error) {
    return jobs <= 8 || setenv("CUDA_DEVICE_MAX_CONNECTIONS", jobs <= MAX_SMALL_JOBS ? "16" : "32", false) == 0 ||
           FAIL(error, "out of host memory");
}

bool workers_open(Batch *batch, Workers *workers, Error *error) {
    Arena *arena = &batch->arena;
    const int count = (int)min_int64(max_int64(1, batch->count), most_jobs_at_once(batch->options));
    *workers = (Workers){.batch = batch, .slot_count = count, .watches = ARENA_NEW(arena, Child, count)};
    workers->hardware = new_shared(arena, 1, sizeof(BatchHardware), error);
    const int shapes = (int)min_int64(batch->count, MAX_SHAPES);
    const size_t baseline_bytes = sizeof(KnownBaselines) + (size_t)shapes * sizeof(KnownBaseline);
    workers->baselines = workers->hardware ? new_shared(arena, 1, baseline_bytes, error) : NULL;
    if (workers->baselines) workers->baselines->capacity = shapes;
    workers->slots = workers->baselines ? new_shared(arena, count, sizeof(Slot), error) : NULL;
    workers->mailboxes = workers->slots ? new_shared(arena, MAX_DEVICES, sizeof(Mailbox), error) : NULL;
    for (int k = 0; workers->mailboxes && k < MAX_DEVICES; k++) {
        if (sem_init(&workers->mailboxes[k].wake, true, 0) != 0) return FAIL_ERRNO(error, "make", "a semaphore");
    }
    return workers->mailboxes && ask_for_queues(count, error) && turns_prepare(error);
}

bool workers_can_start(const Workers *workers, int device) {
    return workers->shared_workers[device].pid == 0 || !workers->mailboxes[device].is_closing;
}

typedef struct {
    Workers *workers;
    Slot *slot;
} Launch;

static void run_in_own_process(void *context) {
    const Launch *launch = context;
    Slot *slot = launch->slot;
    BatchHardware *hardware = launch->workers->hardware;
    const int ranks = launch->workers->batch->reports[slot->order.task].ranks;
    Machine machine = {.backend = hardware->backend,
                       .threads = slot->order.threads,
                       .ranks.ranks = ranks,
                       .known_inputs = &hardware->known_inputs};
    Error error;
    // A GPU may allow only one process, which must then be a rank.
    if (ranks > 1 || hardware_open(hardware, slot->order.device, slot->order.threads, &machine, &error)) {
        run_order(launch->workers, slot, &machine);
    } else {
        slot->failure = error;
    }
}

static void become_shared_worker(void *context) {
    const Launch *launch = context;
    serve_orders(launch->workers, launch->slot->order.device, NULL);
}

static bool is_on(const Slot *slot, int device) { return slot->state != SLOT_FREE && slot->order.device == device; }

static bool give_to_shared_worker(Workers *workers, Slot *slot, Error *error) {
    const int device = slot->order.device;
    Child *worker = &workers->shared_workers[device];
    Mailbox *mailbox = &workers->mailboxes[device];
    if (worker->pid == 0) {
        mailbox->is_closing = false;
        mailbox->device_fault.message[0] = '\0';
        worker->heartbeat = &mailbox->heartbeat;
        if (!child_start(worker, become_shared_worker, &(Launch){workers, slot}, error)) return false;
    }
    child_watch(&workers->watches[slot - workers->slots], worker->pid);
    for (Slot *other = workers->slots; other < workers->slots + workers->slot_count; other++) {
        if (is_on(other, device) && other->state != SLOT_DONE)
            other->heartbeat.shares_device = slot->heartbeat.shares_device = true;
    }
    slot->state = SLOT_ORDERED;
    wake_worker(mailbox);
    return true;
}

bool workers_start(Workers *workers, Order order, Error *error) {
    Slot *slot = workers->slots;
    while (slot->state != SLOT_FREE) slot++;
    slot->order = order;
    slot->failure.message[0] = '\0';
    slot->has_crashed = false;
    Child *watch = &workers->watches[slot - workers->slots];
    watch->heartbeat = &slot->heartbeat;
    if (workers->hardware->has_shared_workers) return give_to_shared_worker(workers, slot, error);
    if (!child_start(watch, run_in_own_process, &(Launch){workers, slot}, error)) return false;
    slot->state = SLOT_RUNNING;
    return true;
}

static void free_slot(Slot *slot, EndKind kind, const Error *how, OnEnd *on_end, void *context) {
    slot->state = SLOT_FREE;
    on_end(context, slot->order, kind, slot->failure.message[0] ? &slot->failure : how);
}

static void free_slots_of_lost_worker(Workers *workers, int device, const Error *how, OnEnd *on_end, void *context) {
    const Mailbox *mailbox = &workers->mailboxes[device];
    Slot *const end = workers->slots + workers->slot_count;
    int running = 0;
    bool has_culprit = false;
    for (const Slot *slot = workers->slots; slot < end; slot++) {
        if (!is_on(slot, device)) continue;
        running += slot->state == SLOT_RUNNING || (slot->state == SLOT_ORDERED && !mailbox->is_closing);
        has_culprit |= slot->has_crashed;
    }
    if (mailbox->device_fault.message[0]) how = &mailbox->device_fault;
    for (Slot *slot = workers->slots; slot < end; slot++) {
        if (!is_on(slot, device)) continue;
        const Error *stall = &workers->watches[slot - workers->slots].why_killed;
        const bool is_over = slot->state == SLOT_DONE || workers->batch->reports[slot->order.task].is_settled;
        const EndKind kind = slot->state == SLOT_ORDERED && mailbox->is_closing ? END_NOT_BEGUN
                             : is_over || running == 1                          ? END_OWN
                             : slot->has_crashed || stall->message[0]           ? END_CULPRIT
                             : has_culprit                                      ? END_BY_COMPANION
                                                                                : END_SUSPECT;
        free_slot(slot, kind, stall->message[0] ? stall : how, on_end, context);
    }
}

void workers_poll(Workers *workers, OnEnd *on_end, void *context) {
    Error how = {""};
    for (int device = 0; device < MAX_DEVICES; device++) {
        Child *worker = &workers->shared_workers[device];
        if (worker->pid != 0 && child_has_ended(worker, (Limits){0}, &how))
            free_slots_of_lost_worker(workers, device, &how, on_end, context);
    }
    for (int k = 0; k < workers->slot_count; k++) {
        Slot *slot = &workers->slots[k];
        if (slot->state == SLOT_FREE) continue;
        const Limits limits = workers->batch->reports[slot->order.task].limits;
        if (!workers->hardware->has_shared_workers) {
            if (child_has_ended(&workers->watches[k], limits, &how)) free_slot(slot, END_OWN, &how, on_end, context);
        } else if (slot->state == SLOT_DONE) {
            free_slot(slot, END_OWN, &(Error){"it ended without an outcome"}, on_end, context);
        } else {
            child_enforce(&workers->watches[k], limits);
        }
    }
}

void workers_dismiss(Workers *workers) {
    for (int device = 0; device < MAX_DEVICES; device++) {
        if (workers->shared_workers[device].pid == 0) continue;
        workers->mailboxes[device].is_closing = true;
        wake_worker(&workers->mailboxes[device]);
    }
}

void workers_wait(Workers *workers) {
    Error ignored; // their jobs are settled
    for (Child *worker = workers->shared_workers; worker < workers->shared_workers + MAX_DEVICES; worker++) {
        while (worker->pid != 0 && !child_has_ended(worker, (Limits){0}, &ignored)) await_children();
    }
}
