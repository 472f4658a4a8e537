// How the ranks of a job reach each other. All of them make the same calls in the same order. A call that fails ends
// the job, so no caller has to keep the other ranks in step after an error.
#pragma once

#include "kernels/runtime/error.h"
#include <stdint.h>

C_LINKAGE_BEGIN

// Bytes that go to another rank, and bytes that come from it. Either count may be 0.
typedef struct {
    int peer;
    char *out, *in;
    int64_t out_bytes, in_bytes;
} Swap;

// Swaps on different channels may be in flight together. The first two carry halos.
typedef enum { CHANNEL_EARLY, CHANNEL_LATE, CHANNEL_OTHER, CHANNEL_COUNT } Channel;

// How halos reach another rank. IPC is through memory that both map: of the GPU that they share, or else of their node.
typedef enum { ROUTE_HOST, ROUTE_IPC, ROUTE_NCCL } Route;

// All pointers that its functions take are to host memory.
typedef struct Comm {
    int rank, size;
    const Route *routes; // to each rank
    struct Nccl *nccl;   // if any route needs it
    bool overlaps_halos; // with the steps, which pays only if other hardware moves them
    bool (*start_swaps)(Channel channel, const Swap *swaps, int count, Error *error);
    bool (*finish_swaps)(Channel channel, Error *error);
    // Leaves on every rank the bitwise OR of their bytes. It gathers parts that each rank has written among zeros, and
    // unlike a sum it keeps the sign of a zero.
    bool (*merge)(void *bytes, int64_t count, Error *error);
} Comm;

// These take NULL for a job that has one rank.

static inline int comm_rank(const Comm *comm) { return comm ? comm->rank : 0; }
static inline int comm_size(const Comm *comm) { return comm ? comm->size : 1; }

bool comm_merge(const Comm *comm, void *bytes, int64_t count, Error *error);

// Copies one rank's bytes into rank 0's. The other ranks do nothing.
bool comm_send_to_root(const Comm *comm, int sender, void *bytes, int64_t count, Error *error);

C_LINKAGE_END
