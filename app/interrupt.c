#include "app/interrupt.h"

#include <signal.h>
#include <stddef.h>
#include <time.h>

static volatile sig_atomic_t was_signalled, first_second;

// `timeout` sends its signal twice at once, so a quick repeat is the same request.
static void note_signal(int number) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); // on failure, no repeat ever seems late
    if (!was_signalled) first_second = (sig_atomic_t)now.tv_sec;
    was_signalled = 1;
    if (now.tv_sec > first_second + 1 && signal(number, SIG_DFL) != SIG_ERR) (void)raise(number);
}

bool catch_signals(Error *error) {
    const struct sigaction note = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, ignore = {.sa_handler = SIG_IGN};
    struct sigaction hang_up; // nohup has it ignored, and it must stay so
    return (sigaction(SIGINT, &note, NULL) == 0 && sigaction(SIGTERM, &note, NULL) == 0 &&
            sigaction(SIGHUP, NULL, &hang_up) == 0 &&
            (hang_up.sa_handler == SIG_IGN || sigaction(SIGHUP, &note, NULL) == 0) &&
            sigaction(SIGPIPE, &ignore, NULL) == 0 && sigaction(SIGXFSZ, &ignore, NULL) == 0) ||
           FAIL_ERRNO(error, "catch", "signals");
}

bool is_interrupted(void) { return was_signalled != 0; }
