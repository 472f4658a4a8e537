#include "app/interrupt.h"

#include <signal.h>

static volatile sig_atomic_t was_signalled;

static void note_signal(int number) {
    (void)number;
    was_signalled = 1;
}

bool catch_signals(Error *error) {
    const struct sigaction note = {.sa_handler = note_signal, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    return (sigaction(SIGINT, &note, NULL) == 0 && sigaction(SIGTERM, &note, NULL) == 0 &&
            sigaction(SIGPIPE, &ignore, NULL) == 0 && sigaction(SIGXFSZ, &ignore, NULL) == 0) ||
           FAIL_ERRNO(error, "catch", "signals");
}

bool is_interrupted(void) { return was_signalled != 0; }
