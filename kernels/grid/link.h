// One channel of halos between a rank and its neighbours. The sender packs all that it has for a neighbour into one
// buffer, so an exchange is one message each way. Kernels that are enqueued between `start` and `finish` overlap it.
#pragma once

#include "kernels/runtime/comm.h"

C_LINKAGE_BEGIN

typedef struct {
    const Comm *comm;
    Channel channel;
    void *stream; // of the kernels that pack and unpack
    // One for each neighbour, with the most bytes of any exchange. The link keeps the list, and keeps its pointers at
    // the buffers to pack and unpack. Before each exchange the caller sets the bytes of that one.
    Swap *swaps;
    int count;
} LinkOptions;

typedef struct {
    void *(*open)(LinkOptions options, Error *error); // on all ranks together; NULL on failure
    bool (*start)(void *link, Error *error);          // once the packing is enqueued
    bool (*finish)(void *link, Error *error);         // before the unpacking is
    // If the ranks are in step, all of them are closing the link. It may be NULL.
    void (*close)(void *link, bool is_in_step);
} LinkKind;

// On ROUTE_IPC each of two ranks maps the buffer that the other packs into. A buffer has two halves, which take turns.
// A neighbour's word that it has packed one exchange implies that it has unpacked the one before, whose half is then
// free.
typedef struct {
    char *own, *other;
    int64_t own_bytes, other_bytes; // of a half
    int64_t half;
    char word_out, word_in;
} SharedBuffers;

// For an exchange that has been packed. It points `swap` at the halves to unpack and to pack next, and returns the
// one-byte words to exchange first. If the two ranks have nothing for each other, so has that.
static inline Swap take_turn(SharedBuffers *shared, Swap *swap) {
    const int64_t bytes = swap->out_bytes + swap->in_bytes > 0;
    const Swap words = {swap->peer, &shared->word_out, &shared->word_in, bytes, bytes};
    swap->in = shared->other + shared->half * shared->other_bytes;
    shared->half ^= bytes;
    swap->out = shared->own + shared->half * shared->own_bytes;
    return words;
}

extern const LinkKind cpu_link, gpu_link;

C_LINKAGE_END
