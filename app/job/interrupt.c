#include "app/job/interrupt.h"

#include <signal.h>
#include <stddef.h>
#include <time.h>
#include <unistd.h>

static _Atomic int was_signalled, was_told_to_end, first_second;
static Heartbeat own_heartbeat, *process_heartbeat = &own_heartbeat;
static _Thread_local Heartbeat *thread_heartbeat;

static void note_signal(int number) {
    (void)number;
    was_signalled = 1;
}

// `timeout` sends its signal twice at once, so a quick repeat is the same request.
static void note_ending_signal(int number) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); // on failure, no repeat ever seems late
    if (!was_told_to_end) first_second = (int)now.tv_sec;
    was_signalled = was_told_to_end = 1;
    if (now.tv_sec > first_second + 1 && signal(number, SIG_DFL) != SIG_ERR) (void)raise(number);
}

bool catch_signals(Error *error) {
    const struct sigaction note = {.sa_handler = note_signal, .sa_flags = SA_RESTART},
                           end = {.sa_handler = note_ending_signal, .sa_flags = SA_RESTART},
                           ignore = {.sa_handler = SIG_IGN};
    struct sigaction hang_up; // nohup has it ignored, and it must stay so
    return (sigaction(SIGINT, &end, NULL) == 0 && sigaction(SIGTERM, &end, NULL) == 0 &&
            sigaction(SIGUSR1, &note, NULL) == 0 && sigaction(SIGHUP, NULL, &hang_up) == 0 &&
            (hang_up.sa_handler == SIG_IGN || sigaction(SIGHUP, &note, NULL) == 0) &&
            sigaction(SIGPIPE, &ignore, NULL) == 0 && sigaction(SIGXFSZ, &ignore, NULL) == 0) ||
           FAIL_ERRNO(error, "catch", "signals");
}

void use_heartbeat(Heartbeat *shared) { process_heartbeat = shared; }

void use_heartbeat_in_thread(Heartbeat *shared) { thread_heartbeat = shared; }

Heartbeat *present_heartbeat(void) { return thread_heartbeat ? thread_heartbeat : process_heartbeat; }

bool is_interrupted(void) {
    note_progress();
    return was_signalled || present_heartbeat()->request != REQUEST_NONE;
}

bool is_out_of_time(void) { return present_heartbeat()->request == REQUEST_TIME_LIMIT; }

void note_progress(void) { present_heartbeat()->beats++; }

void note_waiting(bool is_waiting) { present_heartbeat()->is_waiting = is_waiting; }

void note_off_device(void) {
    present_heartbeat()->is_off_device = true;
    wake_driver();
}

bool has_shared_device(void) { return present_heartbeat()->shares_device; }

// The driver waits for SIGCHLD, which any other parent ignores.
void wake_driver(void) {
    if (process_heartbeat != &own_heartbeat)
        (void)kill(getppid(), SIGCHLD); // if it is lost, the driver looks a little later
}

void sleep_seconds(double seconds) {
    const struct timespec time = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    (void)nanosleep(&time, NULL); // a signal only cuts it short
}
