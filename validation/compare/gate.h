// How a running job and the thread that judges its windows keep out of each other's way. The job can have the result
// file to itself, make the judge pause between two steps of the reference, or stop it.
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t file; // held by the judge for each read, and by the job while it writes a checkpoint
    pthread_mutex_t lock; // of what follows, and of the judge's list of work
    pthread_cond_t changed;
    bool is_working, is_paused, is_cancelled;
} Gate;

#define GATE_INITIALIZER                                                                                               \
    ((Gate){.file = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

// Around the judge's HDF5 calls. A NULL gate stands for a finished file, which needs no locks.
void gate_begin_read(Gate *gate);
bool gate_end_read(Gate *gate, bool ok); // returns `ok`

// For the judge, with `lock` held, when it stops working.
void gate_rest(Gate *gate);

// For the judge, between steps: waits out a pause. False if its work is cancelled.
bool gate_pass(Gate *gate);

// For the job. Pausing returns once the judge has come to rest.
void gate_pause(Gate *gate);
void gate_resume(Gate *gate);
void gate_take_file(Gate *gate);
void gate_give_file(Gate *gate);
