// How the ranks share out nodes, cores and GPUs. All ranks call these together.
#pragma once

#include "app/ranks/protocol.h"
#include "kernels/runtime/arena.h"
#include "kernels/runtime/comm.h"
#include <limits.h>
#include <sched.h>

typedef struct {
    char node[HOST_NAME_MAX + 1];
    cpu_set_t processors; // that it may run on
} Seat;

// Gives every rank the `size` bytes of each, in new memory. NULL on failure.
void *gather_from_ranks(const Comm *comm, const void *own, size_t size, Arena *arena, Error *error);

// Of every rank. NULL on failure.
const Seat *find_seats(const Comm *comm, Arena *arena, Error *error);

bool share_node(const Seat *a, const Seat *b);

typedef struct {
    Opening opening;
    Comm comm; // with its routes
    const Seat *seats;
    const struct RankFacts *facts;
} Placing;

// Opens the rank's GPU, if the call asks for that back end, and connects it to the others'.
bool place_ranks(const Comm *world, const Seat *seats, const Call *call, Arena *arena, Placing *placing, Error *error);

// Whether each node and each GPU has room for all its ranks. Unless this fails, `refusal` is the same on all ranks, and
// is empty if there is.
bool check_ranks_fit(const Placing *placing, MemoryNeed own, Error *refusal, Error *error);
