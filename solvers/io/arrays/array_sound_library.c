#include "solvers/io/arrays/array_sound_library.h"

#include <pthread.h>

SNDFILE *open_sound(const char *path, int mode, SF_INFO *info, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // a plain one, on which no call can fail
    (void)pthread_mutex_lock(&lock);
    SNDFILE *file = sf_open(path, mode, info);
    if (!file)
        error_set(error, "cannot %s it as a recording (%s)", mode == SFM_READ ? "read" : "write", sf_strerror(NULL));
    (void)pthread_mutex_unlock(&lock);
    return file;
}
