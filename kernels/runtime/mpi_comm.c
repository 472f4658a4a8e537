// No call here blocks inside MPI. Each is posted and then polled under a lock, so that the rank can sleep, and so that
// a second thread can send signs of life with no more than MPI_THREAD_SERIALIZED.
#include "kernels/runtime/mpi_comm.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef OPEN_MPI
#define FAMILY "Open MPI"
// Its handles, such as MPI_BYTE, are the addresses of variables in the library.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)dlsym(RTLD_DEFAULT, #global))
#else
#define FAMILY "MPICH"
#endif

// A large message moves only while both ends poll, so a rank that waits for one spins for longer than an idle one.
#define SWAP_SPIN_SECONDS 0.02
#define IDLE_SPIN_SECONDS 2e-4
#define LONGEST_NAP_SECONDS 1e-3

// A yield that takes this long has given the core to another process. The rank then does not spin for a while, since
// each yield would cost it a whole time slice.
#define SLOW_YIELD_SECONDS 1e-3
#define CROWDED_SECONDS 0.25

enum { LARGEST_MESSAGE = 1 << 30, ABORT_SECONDS = 3 };

// clang-format off
#define MPI_FUNCTIONS(X) \
    X(Init_thread) X(Finalize) X(Abort) X(Comm_rank) X(Comm_size) X(Comm_dup) X(Comm_set_errhandler) X(Error_string) \
    X(Isend) X(Irecv) X(Recv) X(Iprobe) X(Ibcast) X(Iallreduce) X(Testall) X(Request_free)
// clang-format on

typedef struct {
    MPI_Request *list;
    int count, capacity;
} Requests;

static struct {
#define DECLARE(name) __typeof__(MPI_##name) *name; // NOLINT(bugprone-macro-parentheses)
    MPI_FUNCTIONS(DECLARE)
#undef DECLARE
    MPI_Comm world, beats;
    MPI_Datatype byte;
    MPI_Op bitwise_or;
    Arena arena;
    Requests requests[CHANNEL_COUNT];
    double crowded_until; // on the clock
    _Atomic bool is_waiting;
    _Atomic int64_t progress;
} mpi;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Neither can fail on a plain mutex that is used in pairs.
static void enter(void) { (void)pthread_mutex_lock(&lock); }
static bool leave(int status, Error *error) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (status != MPI_SUCCESS) (void)mpi.Error_string(status, text, &length);
    (void)pthread_mutex_unlock(&lock);
    return status == MPI_SUCCESS || FAIL(error, "MPI failed: %s", text);
}

const char *mpi_family(void) { return FAMILY; }

// Once a rank has spun for long enough, it naps for a tenth of the time that it has waited.
static void pause_polling(double waited, double spin_seconds) {
    const double now = clock_seconds();
    if (waited < spin_seconds && now > mpi.crowded_until) {
        (void)sched_yield(); // it cannot fail on Linux
        if (clock_seconds() > now + SLOW_YIELD_SECONDS) mpi.crowded_until = now + CROWDED_SECONDS;
    } else {
        const struct timespec nap = {.tv_nsec = (long)(1e9 * fmin(waited / 10, LONGEST_NAP_SECONDS))};
        (void)nanosleep(&nap, NULL); // a signal only cuts it short
    }
}

static bool await_requests(MPI_Request *requests, int count, double spin_seconds, Error *error) {
    const double start = clock_seconds();
    int is_done = false;
    mpi.is_waiting = true;
    for (;;) {
        enter();
        // GCC takes MPICH's constant for an array that is too short.
        MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
        if (!leave(mpi.Testall(count, requests, &is_done, ignored), error) || is_done) break;
        pause_polling(clock_seconds() - start, spin_seconds);
    }
    mpi.is_waiting = false;
    mpi.progress++;
    return is_done;
}

static bool post(Channel channel, int peer, char *bytes, int64_t count, bool is_out, Error *error) {
    Requests *requests = &mpi.requests[channel];
    for (int64_t done = 0; done < count; done += LARGEST_MESSAGE) {
        if (requests->count == requests->capacity)
            requests->list = arena_extend(&mpi.arena, requests->list, requests->capacity++, sizeof(MPI_Request));
        if (!requests->list) return FAIL_ARENA(&mpi.arena, error);
        MPI_Request *request = &requests->list[requests->count++];
        const int length = (int)min_int64(LARGEST_MESSAGE, count - done), tag = (int)channel;
        enter();
        if (!leave(is_out ? mpi.Isend(bytes + done, length, mpi.byte, peer, tag, mpi.world, request)
                          : mpi.Irecv(bytes + done, length, mpi.byte, peer, tag, mpi.world, request),
                   error))
            return false;
    }
    return true;
}

static bool start_swaps(Channel channel, const Swap *swaps, int count, Error *error) {
    for (const Swap *swap = swaps; swap < swaps + count; swap++) {
        if (!post(channel, swap->peer, swap->in, swap->in_bytes, false, error) ||
            !post(channel, swap->peer, swap->out, swap->out_bytes, true, error))
            return false;
    }
    return true;
}

static bool finish_swaps(Channel channel, Error *error) {
    Requests *requests = &mpi.requests[channel];
    const int count = requests->count;
    requests->count = 0;
    return count == 0 || await_requests(requests->list, count, SWAP_SPIN_SECONDS, error);
}

static bool run_collective(bool is_merge, char *bytes, int64_t count, Error *error) {
    for (int64_t done = 0; done < count; done += LARGEST_MESSAGE) {
        const int length = (int)min_int64(LARGEST_MESSAGE, count - done);
        MPI_Request request;
        enter();
        // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE
        const int status =
            is_merge ? mpi.Iallreduce(MPI_IN_PLACE, bytes + done, length, mpi.byte, mpi.bitwise_or, mpi.world, &request)
                     : mpi.Ibcast(bytes + done, length, mpi.byte, 0, mpi.world, &request);
        if (!leave(status, error) ||
            !await_requests(&request, 1, is_merge ? SWAP_SPIN_SECONDS : IDLE_SPIN_SECONDS, error))
            return false;
    }
    return true;
}

static bool merge(void *bytes, int64_t count, Error *error) { return run_collective(true, bytes, count, error); }

bool mpi_broadcast(void *bytes, int64_t count, Error *error) { return run_collective(false, bytes, count, error); }

// Open MPI's plug-ins look for its symbols among the global ones.
static bool load_library(Error *error) {
    void *library = dlopen(MPI_LIBRARY_NAME, RTLD_NOW | RTLD_GLOBAL);
    if (!library) library = dlopen(MPI_LIBRARY_FOLDER "/" MPI_LIBRARY_NAME, RTLD_NOW | RTLD_GLOBAL);
    void *found = library;
#define FIND(name)                                                                                                     \
    found = found ? dlsym(library, "MPI_" #name) : NULL;                                                               \
    memcpy((void *)&mpi.name, (const void *)&found, sizeof found);
    MPI_FUNCTIONS(FIND)
#undef FIND
    return found || FAIL(error, "cannot load " MPI_LIBRARY_NAME "; install " FAMILY ", or put it on LD_LIBRARY_PATH");
}

bool mpi_start(Comm *comm, Error *error) {
    if (!load_library(error)) return false;
    int threading = 0;
    if (mpi.Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading) != MPI_SUCCESS)
        return FAIL(error, "cannot start " FAMILY);
    if (threading < MPI_THREAD_SERIALIZED) return FAIL(error, "this " FAMILY " allows no threads; use another build");
    mpi.world = MPI_COMM_WORLD, mpi.byte = MPI_BYTE, mpi.bitwise_or = MPI_BOR;
    *comm = (Comm){.start_swaps = start_swaps, .finish_swaps = finish_swaps, .merge = merge};
    // Until the handler is set, MPI itself ends the job on an error.
    enter();
    (void)mpi.Comm_rank(mpi.world, &comm->rank);
    (void)mpi.Comm_size(mpi.world, &comm->size);
    (void)mpi.Comm_dup(mpi.world, &mpi.beats);
    return leave(mpi.Comm_set_errhandler(mpi.world, MPI_ERRORS_RETURN), error);
}

void mpi_finish(void) {
    (void)mpi.Finalize(); // the results are safe by now
    arena_free(&mpi.arena);
}

// If the launcher is gone, MPI may wait for it for ever.
void mpi_abort(int status) {
    (void)alarm(ABORT_SECONDS);
    enter();
    (void)mpi.Abort(mpi.world, status);
    _exit(status);
}

bool mpi_is_waiting(void) { return mpi.is_waiting; }

int64_t mpi_progress(void) { return mpi.progress; }

// A beat's kind is its tag, so that the usual ones need no buffer. One that is lost shows as silence.
void mpi_send_beat(int receiver, BeatKind kind, const Error *failure) {
    static Error sent;
    Error ignored;
    MPI_Request request;
    enter();
    if (failure) sent = *failure;
    const int status = mpi.Isend(&sent, failure ? sizeof sent : 0, mpi.byte, receiver, (int)kind, mpi.beats, &request);
    (void)leave(status == MPI_SUCCESS ? mpi.Request_free(&request) : status, &ignored);
}

// A probe also moves messages along, and may see one only at the next call.
bool mpi_receive_beat(Beat *beat) {
    int has_come = false, status = MPI_SUCCESS;
    MPI_Status envelope;
    Error ignored;
    enter();
    for (int probe = 0; probe < 2 && status == MPI_SUCCESS && !has_come; probe++)
        status = mpi.Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, mpi.beats, &has_come, &envelope);
    if (has_come) {
        *beat = (Beat){.kind = (BeatKind)envelope.MPI_TAG, .sender = envelope.MPI_SOURCE};
        status = mpi.Recv(&beat->failure, sizeof beat->failure, mpi.byte, beat->sender, envelope.MPI_TAG, mpi.beats,
                          &envelope);
    }
    return leave(status, &ignored) && has_come;
}
