#include "app/batch/child.h"

#include "solvers/io/hdf5/h5_alarm.h"
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// After its time limit, a job has this long for each sign of life on the way to its checkpoint.
#define GRACE_SECONDS 300.0

// A longer gap between looks means that the driver itself was suspended, and its children with it.
#define LONGEST_LOOK_SECONDS 1.0

typedef struct {
    void *start;
    size_t bytes;
} Mapping;

static void unmap(void *opaque) {
    const Mapping *mapping = opaque;
    (void)munmap(mapping->start, mapping->bytes); // fails only for a range that was never mapped
}

void *new_shared(Arena *arena, int64_t count, size_t size, Error *error) {
    Mapping *mapping = ARENA_NEW(arena, Mapping, 1);
    if (!arena_ok(arena, error)) return NULL;
    mapping->bytes = (size_t)max_int64(count, 1) * size;
    mapping->start = mmap(NULL, mapping->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mapping->start == MAP_FAILED) error_from_errno(error, "allocate", "shared memory");
    return mapping->start != MAP_FAILED && arena_adopt(arena, unmap, mapping, error) ? mapping->start : NULL;
}

static sigset_t child_signal(void) {
    sigset_t set;
    (void)sigemptyset(&set); // neither can fail for a valid signal
    (void)sigaddset(&set, SIGCHLD);
    return set;
}

void child_watch(Child *child, pid_t pid) {
    Heartbeat *heartbeat = child->heartbeat;
    heartbeat->beats = 0;
    heartbeat->is_waiting = heartbeat->shares_device = heartbeat->is_off_device = false;
    heartbeat->request = REQUEST_NONE;
    *child = (Child){.heartbeat = heartbeat, .pid = pid, .last_look = clock_seconds()};
}

bool child_start(Child *child, void (*work)(void *context), void *context, Error *error) {
    const sigset_t blocked = child_signal();
    const pid_t parent = getpid();
    child_watch(child, 0);
    fflush(stdout);
    // An ignored SIGCHLD can be inherited, and would discard the child's status.
    const bool is_ready = signal(SIGCHLD, SIG_DFL) != SIG_ERR && sigprocmask(SIG_BLOCK, &blocked, NULL) == 0;
    const pid_t pid = is_ready ? fork() : -1;
    if (pid < 0) return FAIL_ERRNO(error, "start", "a process");
    if (pid > 0) {
        child->pid = pid;
        return true;
    }
    const bool is_tied = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
    use_heartbeat(child->heartbeat);
    if (is_tied) work(context);
    fflush(stdout);
    _exit(!is_tied); // the rest of `main` is the parent's
}

void await_children(void) {
    const sigset_t awaited = child_signal();
    (void)sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = 100000000}); // however it ends, the caller looks
}

static void describe_end(const Child *child, int status, Error *how) {
    if (child->why_killed.message[0]) {
        *how = child->why_killed;
    } else if (!WIFSIGNALED(status)) {
        error_set(how, "its process ended early, with status %d", WEXITSTATUS(status));
    } else if (WTERMSIG(status) == SIGKILL) {
        error_set(how,
                  "its process was killed, which the system does when memory runs out; the same command carries on "
                  "from its last checkpoint");
    } else if (WTERMSIG(status) == H5_ALARM_SIGNAL) {
        error_set(how, "the HDF5 library was stuck in a loop, so a file that it read is damaged; restore or remove it");
    } else {
        error_set(how, "its process died of signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    }
}

void child_enforce(Child *child, Limits limits) {
    Heartbeat *heartbeat = child->heartbeat;
    const double now = clock_seconds(), seconds = fmin(now - child->last_look, LONGEST_LOOK_SECONDS);
    const uint64_t beats = heartbeat->beats;
    child->idle_seconds = beats == child->beats ? child->idle_seconds + seconds : 0;
    child->run_seconds += heartbeat->is_waiting ? 0 : seconds;
    child->beats = beats;
    child->last_look = now;
    const bool is_late = limits.seconds > 0 && child->run_seconds > limits.seconds;
    if (heartbeat->request == REQUEST_NONE)
        heartbeat->request = is_interrupted() ? REQUEST_STOP : is_late ? REQUEST_TIME_LIMIT : REQUEST_NONE;

    const bool has_stalled = limits.stall_seconds > 0 && child->idle_seconds > limits.stall_seconds;
    if (!has_stalled && !(is_late && child->idle_seconds > GRACE_SECONDS)) return;
    error_set(&child->why_killed, "it was killed after %s without progress; if it is merely slow, raise limits.%s",
              format_duration(child->idle_seconds).text, has_stalled ? "stall_minutes" : "minutes");
    (void)kill(child->pid, SIGKILL); // it may just have ended
}

bool child_has_ended(Child *child, Limits limits, Error *how) {
    int status = 0;
    const pid_t ended = waitpid(child->pid, &status, WNOHANG);
    if (ended == 0) {
        child_enforce(child, limits);
        return false;
    }
    if (ended < 0) error_from_errno(&child->why_killed, "wait for", "its process");
    describe_end(child, status, how);
    child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->pid = 0;
    return true;
}

bool child_run(Child *child, void (*work)(void *context), void *context, Error *how) {
    if (!child_start(child, work, context, how)) return false;
    while (!child_has_ended(child, (Limits){0}, how)) await_children();
    return true;
}
