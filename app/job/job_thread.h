// Threads that load or run a job, which is otherwise the main thread's work.
#pragma once

#include "kernels/runtime/error.h"
#include <pthread.h>

// As pthread_create, with a stack that is large enough.
bool start_job_thread(pthread_t *thread, void *(*work)(void *), void *context, Error *error);
