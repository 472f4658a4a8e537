// Locks on single bytes of a file. They belong to the descriptor, so they die with their process, and they can be
// looked at without being taken. On a file system that has no locks, every one is granted.
#pragma once

#include "kernels/runtime/error.h"

// The folder, within the output folder, for what its batches share.
#define SHARED_NAME ".deckhand"

typedef enum { LOCK_NONE, LOCK_SHARED, LOCK_ALONE } LockKind;

// Makes the file and its folder if need be. Negative on failure.
int lock_open(const char *path, Error *error);

// Whether the file's file system has locks.
bool lock_is_supported(int file);

// Replaces whatever lock the descriptor has on the byte. False if another's is in the way.
bool lock_try(int file, int byte, LockKind kind);

// The same, again and again until the time is up or `should_stop`, which may be NULL.
bool lock_wait(int file, int byte, LockKind kind, double seconds, bool (*should_stop)(void));

// Whether lock_try would fail.
bool lock_is_blocked(int file, int byte, LockKind kind);
