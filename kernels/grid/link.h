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

extern const LinkKind cpu_link, gpu_link;

C_LINKAGE_END
