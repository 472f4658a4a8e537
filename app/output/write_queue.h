// A ring of messages that a second thread writes to disk, in order, while the run goes on.
#pragma once

#include "kernels/runtime/arena.h"
#include <pthread.h>

typedef bool WriteMessage(void *owner, const void *message, Error *error);

typedef struct {
    WriteMessage *write;
    void *owner;
    int64_t largest_message; // bytes
    int64_t backlog;         // the bytes that may wait; with 0 there is no thread, and each message is written at once
    bool is_pinned;          // for copies from a GPU
} QueueOptions;

typedef struct {
    QueueOptions options;
    Arena arena;
    char *ring;
    int64_t capacity, reserved;
    bool has_thread, has_pinned_ring;
    pthread_t thread;
    double waited_seconds; // by the sender

    pthread_mutex_t lock; // of what follows
    pthread_cond_t changed;
    int64_t sent, written; // bytes since the start
    bool is_closing, has_failed;
    Error failure;
    double writing_seconds;
} WriteQueue;

// Call write_queue_close afterwards in any case. The queue must not move.
bool write_queue_open(WriteQueue *queue, QueueOptions options, Error *error);

// Waits for room, and returns it aligned to a cache line. Returns NULL, with its error, once a message has failed.
void *write_queue_reserve(WriteQueue *queue, int64_t bytes, Error *error);

// Sends what was last reserved. Its failure is reported by a later call.
void write_queue_send(WriteQueue *queue);

// Waits until every message is written. Until the next is sent, the caller may use what `write` uses.
bool write_queue_drain(WriteQueue *queue, Error *error);

// Drains first. A zeroed queue may be closed too.
bool write_queue_close(WriteQueue *queue, Error *error);
