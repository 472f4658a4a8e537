// Halos between ranks on the CPU. Between nodes they are MPI's messages. Within a node MPI would copy them on one core,
// so the receiver unpacks straight from the sender's buffer, once a one-byte message says that it is packed.
#include "kernels/grid/link.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>
#include <sys/shm.h>

typedef struct {
    LinkOptions options;
    Arena arena;
    SharedBuffers *shared; // for each neighbour; without buffers if it is on another node
    Swap *messages;
} Link;

static void close_link(void *link, bool is_in_step) {
    (void)is_in_step; // a segment lasts until its last mapping goes
    if (link) arena_free(&((Link *)link)->arena);
    free(link);
}

static void detach(void *memory) { (void)shmdt(memory); } // fails only for what was never attached

static char *attach(int segment, Arena *arena, Error *error) {
    char *memory = segment < 0 ? NULL : shmat(segment, NULL, 0);
    if (memory && (intptr_t)memory != -1) return arena_adopt(arena, detach, memory, error) ? memory : NULL;
    error_from_errno(error, "share", "memory between ranks, which DECKHAND_HALOS=host does without");
    return NULL;
}

// System V's segments, unlike files in /dev/shm, are not kept small in containers. Linux lets one be attached after it
// is marked for removal, so a rank that is killed leaves none.
static bool share_buffers(Link *link, Swap *swap, SharedBuffers *shared, Error *error) {
    const Comm *comm = link->options.comm;
    int own = shmget(IPC_PRIVATE, 2 * (size_t)swap->out_bytes + 1, IPC_CREAT | 0600), other = -1;
    *shared = (SharedBuffers){
        .own = attach(own, &link->arena, error), .own_bytes = swap->out_bytes, .other_bytes = swap->in_bytes};
    if (own >= 0) (void)shmctl(own, IPC_RMID, NULL); // it is ours
    const Swap names = {.peer = swap->peer,
                        .out = (char *)&own,
                        .in = (char *)&other,
                        .out_bytes = sizeof own,
                        .in_bytes = sizeof other};
    if (!shared->own || !comm->start_swaps(link->options.channel, &names, 1, error) ||
        !comm->finish_swaps(link->options.channel, error))
        return false;
    swap->out = shared->own;
    shared->other = attach(other, &link->arena, error);
    return shared->other != NULL;
}

static void *open_link(LinkOptions options, Error *error) {
    Link *link = new_zeroed(sizeof *link, error);
    if (!link) return NULL;
    link->options = options;
    link->shared = ARENA_NEW(&link->arena, SharedBuffers, options.count);
    link->messages = ARENA_NEW(&link->arena, Swap, options.count);
    bool ok = arena_ok(&link->arena, error);
    for (int k = 0; ok && k < options.count; k++) {
        Swap *swap = &options.swaps[k];
        if (options.comm->routes[swap->peer] == ROUTE_IPC) {
            ok = share_buffers(link, swap, &link->shared[k], error);
        } else {
            swap->out = ARENA_NEW(&link->arena, char, swap->out_bytes);
            swap->in = ARENA_NEW(&link->arena, char, swap->in_bytes);
            ok = arena_ok(&link->arena, error);
        }
    }
    if (ok) return link;
    close_link(link, false);
    return NULL;
}

static bool start(void *opaque, Error *error) {
    const Link *link = opaque;
    const LinkOptions *options = &link->options;
    for (int k = 0; k < options->count; k++)
        link->messages[k] = link->shared[k].own ? take_turn(&link->shared[k], &options->swaps[k]) : options->swaps[k];
    return options->comm->start_swaps(options->channel, link->messages, options->count, error);
}

static bool finish(void *link, Error *error) {
    const LinkOptions *options = &((const Link *)link)->options;
    return options->comm->finish_swaps(options->channel, error);
}

const LinkKind cpu_link = {.open = open_link, .start = start, .finish = finish, .close = close_link};
