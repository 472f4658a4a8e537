#include "kernels/grid/link.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>

typedef struct {
    LinkOptions options;
    Arena arena;
} Link;

static void close_link(void *link, bool is_in_step) {
    (void)is_in_step;
    if (link) arena_free(&((Link *)link)->arena);
    free(link);
}

static void *open_link(LinkOptions options, Error *error) {
    Link *link = new_zeroed(sizeof *link, error);
    if (!link) return NULL;
    link->options = options;
    for (Swap *swap = options.swaps; swap < options.swaps + options.count; swap++) {
        swap->out = ARENA_NEW(&link->arena, char, swap->out_bytes);
        swap->in = ARENA_NEW(&link->arena, char, swap->in_bytes);
    }
    if (arena_ok(&link->arena, error)) return link;
    close_link(link, false);
    return NULL;
}

static bool start(void *link, Error *error) {
    const LinkOptions *options = &((const Link *)link)->options;
    return options->comm->start_swaps(options->channel, options->swaps, options->count, error);
}

static bool finish(void *link, Error *error) {
    const LinkOptions *options = &((const Link *)link)->options;
    return options->comm->finish_swaps(options->channel, error);
}

const LinkKind cpu_link = {.open = open_link, .start = start, .finish = finish, .close = close_link};
