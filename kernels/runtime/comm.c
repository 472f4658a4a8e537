#include "kernels/runtime/comm.h"

bool comm_merge(const Comm *comm, void *bytes, int64_t count, Error *error) {
    return comm_size(comm) == 1 || comm->merge(bytes, count, error);
}

bool comm_send_to_root(const Comm *comm, int sender, void *bytes, int64_t count, Error *error) {
    if (sender == 0 || (comm->rank != 0 && comm->rank != sender)) return true;
    const Swap swap = comm->rank == 0 ? (Swap){.peer = sender, .in = bytes, .in_bytes = count}
                                      : (Swap){.peer = 0, .out = bytes, .out_bytes = count};
    return comm->start_swaps(CHANNEL_OTHER, &swap, 1, error) && comm->finish_swaps(CHANNEL_OTHER, error);
}
