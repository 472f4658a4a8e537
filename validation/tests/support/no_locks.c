// Preloaded into the program, it makes every lock fail as on a file system that has none. LOCK_ERRNO gives the errno.
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static int refuse(void) {
    const char *number = getenv("LOCK_ERRNO");
    errno = number ? (int)strtol(number, NULL, 10) : ENOLCK;
    return -1;
}

// Only a file from memfd_create has no name in any folder.
static bool is_in_memory(int file) {
    struct stat facts;
    return fstat(file, &facts) == 0 && facts.st_nlink == 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
EXPORTED int flock(int file, int operation) {
    (void)file, (void)operation;
    return refuse();
}

EXPORTED int fcntl(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    const int locking[] = {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW};
    for (size_t k = 0; k < sizeof locking / sizeof *locking; k++) {
        if (command == locking[k] && !is_in_memory(file)) return refuse();
    }
    return (int)syscall(SYS_fcntl, file, command, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
