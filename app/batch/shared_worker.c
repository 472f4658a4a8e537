#include "app/batch/shared_worker.h"

#include "app/job/job_thread.h"
#include "app/timing/turns.h"
#include "kernels/runtime/waiting.h"
#include "solvers/io/hdf5/h5.h"
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Slot *slot; // NULL while there is no thread
    pthread_t id;
    Machine machine;
    _Atomic bool has_ended;
} JobThread;

// One for the process, since the handler of a device's fault takes no argument.
static struct {
    const Workers *workers;
    Mailbox *mailbox;
    _Atomic int running;
} worker;

static _Thread_local Slot *own_slot;

void wake_worker(Mailbox *mailbox) { (void)sem_post(&mailbox->wake); } // fails only if it is far past awake

void run_order(const Workers *workers, Slot *slot, Machine *machine) {
    const Batch *batch = workers->batch;
    const Order *order = &slot->order;
    machine->known_baselines = workers->baselines;
    machine->job_name = batch->tasks[order->task].name;
    Error error;
    if (!order->manner.is_quiet && !order->manner.is_only_sized && batch->count > 1) putchar('\n');
    if (turns_join(batch->options->output_folder, &error)) {
        run_job(&batch->tasks[order->task], batch->options, machine, order->manner, &batch->reports[order->task]);
    } else {
        slot->failure = error;
    }
    turns_leave();
    fflush(stdout);
}

// For `top -H`, debuggers and profilers. The names of a sweep's jobs differ at their ends.
static void name_thread(const char *name) {
    enum { LONGEST_NAME = 15 };
    const size_t length = strlen(name);
    (void)pthread_setname_np(pthread_self(), name + (length > LONGEST_NAME ? length - LONGEST_NAME : 0)); // a courtesy
}

static void *run_thread(void *opaque) {
    JobThread *thread = opaque;
    Slot *slot = own_slot = thread->slot;
    Machine *machine = &thread->machine;
    name_thread(worker.workers->batch->tasks[slot->order.task].name);
    use_heartbeat_in_thread(&slot->heartbeat);
    omp_set_num_threads(machine->threads); // for the loaders, whose loops name no number
    h5_start();
    Error error;
    if (machine->backend != BACKEND_GPU || device_open(machine->device_index, &error)) {
        run_order(worker.workers, slot, machine);
    } else {
        slot->failure = error;
    }
    thread->has_ended = true;
    wake_worker(worker.mailbox);
    return NULL;
}

static void finish(Slot *slot) {
    worker.running--;
    slot->state = SLOT_DONE;
    wake_driver();
}

// Only the first job has waited for the device to open.
static void take_order(Slot *slot, Machine *machine, const Error *why_closed, JobThread *thread) {
    worker.running++;
    slot->state = SLOT_RUNNING;
    *thread = (JobThread){.slot = slot, .machine = *machine};
    thread->machine.threads = slot->order.threads;
    machine->device_start_seconds = 0;
    if (!why_closed && start_job_thread(&thread->id, run_thread, thread, &slot->failure)) return;
    if (why_closed) slot->failure = *why_closed, worker.mailbox->is_closing = true;
    thread->slot = NULL;
    finish(slot);
}

// After such a fault every call to the device fails, in every thread. A job that is alone reports that as its own
// error. In company nobody can tell whose it is, so the worker exits before any of them records it.
static void handle_device_fault(const Error *fault) {
    static atomic_flag is_exiting = ATOMIC_FLAG_INIT;
    worker.mailbox->is_closing = true;
    if (worker.running < 2) return;
    while (atomic_flag_test_and_set(&is_exiting)) (void)pause();
    worker.mailbox->device_fault = *fault;
    _exit(1);
}

static void note_crash(int number) {
    if (own_slot) own_slot->has_crashed = true;
    (void)raise(number); // the handler has been reset, so this ends the process
}

// Without a handler the driver only has more jobs to suspect.
static void catch_crashes(void) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    const struct sigaction action = {.sa_handler = note_crash, .sa_flags = (int)SA_RESETHAND};
    for (int k = 0; k < COUNT_OF(signals); k++) (void)sigaction(signals[k], &action, NULL);
}

void serve_orders(const Workers *workers, int device, const Machine *opened) {
    Mailbox *mailbox = &workers->mailboxes[device];
    Machine machine = opened ? *opened : (Machine){0};
    Error error;
    const bool is_open = opened || hardware_open(workers->hardware, device, 1, &machine, &error);
    JobThread *threads = new_zeroed((size_t)workers->slot_count * sizeof *threads, &error);
    if (!threads) return;
    worker.workers = workers;
    worker.mailbox = mailbox;
    device_on_fault(handle_device_fault);
    catch_crashes();
    const int cores = host_core_count();
    release_openmp_threads();
    while (!mailbox->is_closing || worker.running > 0) {
        (void)sem_wait(&mailbox->wake); // a signal only makes it look early
        if (is_interrupted()) mailbox->is_closing = true;
        for (int k = 0; k < workers->slot_count; k++) {
            Slot *slot = &workers->slots[k];
            if (threads[k].slot && threads[k].has_ended) {
                (void)pthread_join(threads[k].id, NULL); // it fails only for a thread that is not ours
                threads[k].slot = NULL;
                finish(slot);
            } else if (slot->state == SLOT_ORDERED && slot->order.device == device && !mailbox->is_closing) {
                take_order(slot, &machine, is_open ? NULL : &error, &threads[k]);
            }
        }
        device_set_crowded(worker.running > 1 && 2 * worker.running > cores);
    }
    free(threads);
}
