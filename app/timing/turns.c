// A working job shares the lock WORK. One that wants to be timed closes the lock GATE, through which every job must
// pass to take WORK, and then takes WORK alone.
#include "app/timing/turns.h"

#include "app/job/interrupt.h"
#include "app/output/lock.h"
#include "kernels/runtime/host.h"
#include "solvers/io/files.h"
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORK, GATE };

#define POLL_SECONDS 0.02
#define PATIENCE_SECONDS 600.0 // with a job that does not pause, during which all the others do

// The locks belong to an open file, so they keep threads apart as well as processes.
static _Thread_local int locks = -1;
static _Thread_local double next_poll, paused_seconds;
static _Thread_local bool had_company;

// A file in memory, which the workers inherit. It stands in for one on a file system without locks.
static int stand_in = -1;

bool turns_prepare(Error *error) {
    if (stand_in < 0) stand_in = memfd_create("turns", MFD_CLOEXEC);
    return stand_in >= 0 || FAIL_ERRNO(error, "make", "a file in memory");
}

bool turns_join(const char *output_folder, Error *error) {
    char host[HOST_NAME_MAX + 1] = "";
    if (gethostname(host, HOST_NAME_MAX) != 0) return FAIL_ERRNO(error, "find", "this host's name");
    locks = lock_open(format_path("%s/" SHARED_NAME "/host-%s", output_folder, host).text, error);
    if (locks >= 0 && stand_in >= 0 && !lock_is_supported(locks)) {
        turns_leave();
        // A copy of the descriptor would share its locks with every other job.
        const Path path = format_path("/proc/self/fd/%d", stand_in);
        locks = open(path.text, O_RDWR | O_CLOEXEC);
        if (locks < 0) return FAIL_ERRNO(error, "open", path.text);
    }
    turns_pause();
    return locks >= 0;
}

void turns_leave(void) {
    if (locks >= 0) (void)close(locks); // nothing was written
    locks = -1;
}

// While a process has more OpenMP threads than cores, even idle ones, libgomp makes its barriers sleep. That would
// slow the baseline of a job that is timed in the same process.
void release_openmp_threads(void) { (void)omp_pause_resource_all(omp_pause_soft); } // fails inside a parallel region

bool turns_is_pause_wanted(void) {
    if (locks < 0 || clock_seconds() < next_poll) return false;
    next_poll = clock_seconds() + POLL_SECONDS;
    had_company |= lock_is_blocked(locks, WORK, LOCK_ALONE);
    return lock_is_blocked(locks, GATE, LOCK_SHARED);
}

// A job that is interrupted goes on at once, to write its checkpoint.
void turns_pause(void) {
    if (locks < 0) return;
    const double start = clock_seconds();
    note_waiting(true);
    release_openmp_threads();
    lock_try(locks, WORK, LOCK_NONE);
    if (lock_wait(locks, GATE, LOCK_SHARED, INFINITY, is_interrupted)) lock_try(locks, WORK, LOCK_SHARED);
    lock_try(locks, GATE, LOCK_NONE);
    note_waiting(false);
    paused_seconds += clock_seconds() - start;
}

double turns_paused_seconds(void) { return paused_seconds; }

bool turns_take_alone(void) {
    if (locks < 0) return true;
    note_waiting(true);
    release_openmp_threads();
    lock_try(locks, WORK, LOCK_NONE);
    const bool is_alone = lock_wait(locks, GATE, LOCK_ALONE, INFINITY, is_interrupted) &&
                          lock_wait(locks, WORK, LOCK_ALONE, PATIENCE_SECONDS, is_interrupted);
    note_waiting(false);
    return is_alone;
}

bool turns_had_company(void) { return had_company || has_shared_device(); }
