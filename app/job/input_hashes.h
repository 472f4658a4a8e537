// The SHA-256 of a job's input files, each taken once for a command, on a thread beside the one that loads them.
#pragma once

#include "app/job/job.h"
#include <pthread.h>

enum { MAX_KNOWN_INPUTS = 256 };

// The hashes of the latest input files, which the jobs of a sweep mostly share. Zeroed for none.
typedef struct KnownInputs {
    struct {
        Sha256 key; // of the file's path and stamp
        Sha256 content;
    } files[MAX_KNOWN_INPUTS];
    int next;
} KnownInputs;

// Gives the inputs of a job that has been read the hashes that are known, if their files are unchanged.
void recall_hashes(const KnownInputs *known, Job *job);
void remember_hashes(const Job *job, KnownInputs *known);

typedef struct {
    Input *inputs[MAX_INPUTS];
    int count;
    pthread_t thread;
    bool has_thread, ok;
    Error error;
} Hashing;

// Starts on the inputs that have no hash yet. Their stamps are taken first, so that input_is_unchanged covers both the
// hashing and any reading that follows this call. The hashing must not move until it has ended.
void hashing_begin(Hashing *hashing, Job *job);
bool hashing_end(Hashing *hashing, Error *error);
