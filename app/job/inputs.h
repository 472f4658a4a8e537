// A job's input files, and their SHA-256, which is taken on a thread beside the one that loads them.
#pragma once

#include "solvers/io/files.h"
#include "solvers/schema/settings.h"
#include <pthread.h>

enum { MAX_INPUTS = 112 }; // a GROMACS topology may include a hundred files

typedef struct {
    Setting *setting; // its text is the file's path
    int64_t bytes;
    Sha256 sha256;
    Label stamp; // from before the checksum was taken
} Input;

// Equal for inputs that are the same file with the same stamp.
Sha256 input_key(const Input *input);

// Fails if an input is no longer the file whose checksum was taken.
bool input_is_unchanged(const Input *input, Error *error);

typedef struct {
    Input *inputs[MAX_INPUTS];
    int count;
    pthread_t thread;
    bool has_thread, ok;
    Error error;
} Hashing;

// Starts on the inputs that have no hash yet. Their stamps are taken first, so that input_is_unchanged covers both the
// hashing and any reading that follows this call. The hashing must not move until it has ended.
void hashing_begin(Hashing *hashing, Input *inputs, int count);
bool hashing_end(Hashing *hashing, Error *error);
