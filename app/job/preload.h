// Reading the inputs of a command's only job while the GPU is opened, since each can take half a second.
#pragma once

#include "app/job/task.h"
#include <pthread.h>

typedef struct {
    const Task *task;
    const Options *options;
    Job job; // zeroed unless its inputs were read without a fault
    pthread_t thread;
    bool has_thread;
    _Atomic bool is_device_settled;
    double end; // on the clock
} Preload;

// Starts a thread. The preload must not move until it has ended.
void preload_begin(Preload *preload, const Task *task, const Options *options);

// Call it once the machine is open, or has failed to. Waits for the thread, and offers its job through the machine.
// A zeroed preload may be ended too.
void preload_end(Preload *preload, Machine *machine);
