#include "app/ranks/watchdog.h"

#include "app/job/interrupt.h"
#include "app/options.h"
#include "app/output/log.h"
#include "kernels/runtime/mpi_comm.h"
#include "solvers/io/text/text.h"
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Time is counted in ticks, so that a job which is suspended as a whole does not seem hung when it wakes.
#define TICK_SECONDS 0.1

// For rank 0 to pass on another rank's failure.
#define RELAY_SECONDS 2.0

enum { MAX_NAMED_RANKS = 4 };

typedef struct {
    double silent_seconds;
    bool is_waiting;
} Heard;

static struct {
    int rank, size;
    const Seat *seats;
    Arena arena;
    Heard *heard; // of each rank
    pid_t launcher;
    int64_t progress;
    pthread_t thread;
    sem_t stop;
    _Atomic int socket;
    _Atomic bool is_in_call;
    _Atomic double stuck_seconds, patience_seconds, silence_seconds;
} watch = {.socket = -1, .silence_seconds = INFINITY};

static pthread_mutex_t socket_lock = PTHREAD_MUTEX_INITIALIZER;

static Label name_rank(int rank) {
    Label name;
    snprintf(name.text, sizeof name.text, "rank %d on %s", rank, watch.seats[rank].node);
    return name;
}

// The job's process reads the socket only during a call, and otherwise finds the reply at its next.
static _Noreturn void abort_job(const Error *cause) {
    const Reply reply = {.kind = REPLY_LOST, .error = *cause};
    fprintf(stderr, "deckhand: %s\n", cause->message);
    (void)pthread_mutex_lock(&socket_lock);                                      // for good
    if (watch.socket >= 0) (void)send_bytes(watch.socket, &reply, sizeof reply); // it may have gone
    mpi_abort(EXIT_RUN_FAILED);
}

void end_all_ranks(const Error *cause) {
    Error named = *cause;
    if (watch.seats) error_prefix(&named, "%s", name_rank(watch.rank).text);
    if (watch.rank > 0) {
        mpi_send_beat(0, BEAT_FAILED, &named);
        sleep_seconds(RELAY_SECONDS);
    }
    abort_job(&named);
}

static void listen_to_ranks(void) {
    for (int rank = 0; rank < watch.size; rank++) watch.heard[rank].silent_seconds += TICK_SECONDS;
    watch.heard[watch.rank] = (Heard){.is_waiting = mpi_is_waiting()};
    for (Beat beat; mpi_receive_beat(&beat);) {
        if (beat.kind == BEAT_FAILED) abort_job(&beat.failure);
        watch.heard[beat.sender] = (Heard){.is_waiting = beat.kind == BEAT_WAITING};
    }
}

// Rank 0 and each of the others watch one another.
static void exchange_beats(void) {
    listen_to_ranks();
    for (int rank = watch.rank == 0; rank < (watch.rank == 0 ? watch.size : 1); rank++) {
        mpi_send_beat(rank, mpi_is_waiting() ? BEAT_WAITING : BEAT_BUSY, NULL);
        if (watch.heard[rank].silent_seconds <= watch.silence_seconds) continue;
        Error cause;
        error_set(&cause, "%s gave no sign of life for %s, which is limits.rank_seconds", name_rank(rank).text,
                  format_duration(watch.silence_seconds).text);
        abort_job(&cause);
    }
}

static void check_call(void) {
    Error cause = {"the job's process has gone"};
    struct pollfd job = {.fd = watch.socket, .events = POLLRDHUP};
    if (poll(&job, 1, 0) > 0 && watch.is_in_call) abort_job(&cause);
    const int64_t progress = mpi_progress();
    watch.stuck_seconds = progress == watch.progress ? watch.stuck_seconds + TICK_SECONDS : 0;
    watch.progress = progress;
    if (watch.stuck_seconds <= watch.patience_seconds) return;
    error_set(&cause, "the ranks were stuck for %s", format_duration(watch.stuck_seconds).text);
    for (int rank = 0, named = 0; rank < watch.size && named < MAX_NAMED_RANKS; rank++) {
        if (!watch.heard[rank].is_waiting)
            text_append(cause.message, sizeof cause, "%s%s", named++ ? ", " : ", waiting for ", name_rank(rank).text);
    }
    text_append(cause.message, sizeof cause, "; if that is merely slow, raise limits.rank_seconds");
    abort_job(&cause);
}

// Returns false once the thread is to stop.
static bool await_tick(void) {
    struct timespec end = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &end); // it cannot fail
    const long nanoseconds = end.tv_nsec + (long)(1e9 * TICK_SECONDS);
    end = (struct timespec){.tv_sec = end.tv_sec + nanoseconds / 1000000000, .tv_nsec = nanoseconds % 1000000000};
    return sem_clockwait(&watch.stop, CLOCK_MONOTONIC, &end) != 0;
}

static void *run_thread(void *unused) {
    while (await_tick()) {
        if (getppid() != watch.launcher) _exit(EXIT_RUN_FAILED); // nobody is left to end this rank
        exchange_beats();
        if (watch.rank == 0 && watch.is_in_call) check_call();
    }
    return unused;
}

bool watchdog_start(const Comm *comm, const Seat *seats, Error *error) {
    watch.rank = comm->rank, watch.size = comm->size, watch.seats = seats, watch.launcher = getppid();
    watch.heard = ARENA_NEW(&watch.arena, Heard, comm->size);
    if (!arena_ok(&watch.arena, error)) return false;
    if (sem_init(&watch.stop, false, 0) != 0) return FAIL_ERRNO(error, "make", "a semaphore");
    const int status = pthread_create(&watch.thread, NULL, run_thread, NULL);
    return status == 0 || FAIL(error, "cannot start a thread: %s", strerror(status));
}

// Neither can fail on what watchdog_start has made.
void watchdog_stop(void) {
    (void)sem_post(&watch.stop);
    (void)pthread_join(watch.thread, NULL);
    arena_free(&watch.arena);
}

void watchdog_set_job(int socket) { watch.socket = socket; }

void watchdog_begin_call(const Call *call) {
    if (call->kind == CALL_OPEN) watch.silence_seconds = call->silence_seconds;
    watch.stuck_seconds = 0;
    watch.patience_seconds = call->patience_seconds;
    watch.is_in_call = call->kind < CALL_CLOSE;
}

// If the job's process has gone, the next read from it tells.
void watchdog_end_call(const Reply *reply, const void *result, int64_t result_bytes) {
    watch.is_in_call = false;
    if (watch.rank != 0) return;
    (void)pthread_mutex_lock(&socket_lock);
    (void)(send_bytes(watch.socket, reply, sizeof *reply) && send_bytes(watch.socket, result, result_bytes));
    (void)pthread_mutex_unlock(&socket_lock);
}
