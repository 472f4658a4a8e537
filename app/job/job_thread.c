#include "app/job/job_thread.h"

#include <string.h>

// Twice a main thread's usual stack. A new thread's default can be as little as 2 MB.
#define STACK_BYTES ((size_t)16 << 20)

bool start_job_thread(pthread_t *thread, void *(*work)(void *), void *context, Error *error) {
    pthread_attr_t attributes;
    int status = pthread_attr_init(&attributes);
    if (status == 0) {
        status = pthread_attr_setstacksize(&attributes, STACK_BYTES);
        if (status == 0) status = pthread_create(thread, &attributes, work, context);
        (void)pthread_attr_destroy(&attributes); // cannot fail on Linux
    }
    return status == 0 || FAIL(error, "cannot start a thread for the job: %s", strerror(status));
}
