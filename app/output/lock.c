#include "app/output/lock.h"

#include "app/job/interrupt.h"
#include "kernels/runtime/host.h"
#include "solvers/io/files.h"
#include <errno.h>
#include <fcntl.h>
#include <math.h>

int lock_open(const char *path, Error *error) {
    return make_own_folder(folder_of(path).text, error) ? open_own_file(path, O_RDWR | O_CREAT, error) : -1;
}

static struct flock range_of(int byte, LockKind kind) {
    static const short types[] = {[LOCK_NONE] = F_UNLCK, [LOCK_SHARED] = F_RDLCK, [LOCK_ALONE] = F_WRLCK};
    return (struct flock){.l_type = types[kind], .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool lock_is_supported(int file) {
    struct flock range = range_of(0, LOCK_SHARED);
    return fcntl(file, F_OFD_GETLK, &range) == 0;
}

bool lock_try(int file, int byte, LockKind kind) {
    struct flock range = range_of(byte, kind);
    return fcntl(file, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool lock_wait(int file, int byte, LockKind kind, double seconds, bool (*should_stop)(void)) {
    const double start = clock_seconds();
    while (!lock_try(file, byte, kind)) {
        const double waited = clock_seconds() - start;
        if (waited > seconds || (should_stop && should_stop())) return false;
        sleep_seconds(fmin(0.001 + waited / 10, 0.05));
    }
    return true;
}

bool lock_is_blocked(int file, int byte, LockKind kind) {
    struct flock range = range_of(byte, kind);
    return fcntl(file, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}
