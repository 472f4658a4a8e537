#include "app/commands/commands.h"

#include <stdio.h>

ExitStatus refuse_command(const Error *error) {
    fflush(stdout);
    fprintf(stderr, "deckhand: %s\n", error->message);
    return EXIT_REFUSED;
}
