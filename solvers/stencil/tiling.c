#include "solvers/stencil/tiling.h"

// Three blocks leave a thread 168 registers. Queues and loads may take most, and the rest are for addresses and
// arithmetic.
enum { RESIDENT_BLOCKS = 3, MAX_WORDS = 150, MAX_TILED_LINES = 2500, LOAD_BYTES = 16 };

// A kernel with long queues has few threads, so it prefetches, and marches far to repay its warm-up. One with short
// queues has loads enough in flight, and is faster without either.
enum { SHORT_WARM_UP = 2, SHORT_MARCH = 12, MARCH_OVER_WARM_UP = 24 };

static StencilTile shape_blocks(const Lowering *lowering, StencilTile tile) {
    const bool has_rows = lowering->code->length[AXIS_Y] > 1;
    tile.block_x = has_rows ? 32 : 128;
    tile.block_y = has_rows ? 4 : 1;
    return tile;
}

Tiling plain_tiling(Lowering *lowering, Node *const *results, int result_count) {
    return (Tiling){.tile = shape_blocks(lowering, (StencilTile){.pack = 1, .rows = 1, .longest_march = 1}),
                    .listing = list_graph(&lowering->graph, results, result_count, QUEUE_NOTHING, 1),
                    .resident_blocks = 1};
}

static Tiling tile_with(Lowering *lowering, Node *const *cells, int count, StencilTile tile, Queueing queueing) {
    const Listing listing = list_graph(&lowering->graph, cells, count, queueing, tile.pack);
    tile.warm_up = listing.warm_up;
    tile.prefetches = listing.warm_up > SHORT_WARM_UP;
    tile.longest_march = tile.prefetches ? MARCH_OVER_WARM_UP * listing.warm_up : SHORT_MARCH;
    return (Tiling){.tile = shape_blocks(lowering, tile),
                    .listing = listing,
                    .words = (listing.queued + listing.loads + 1) * (is_in_double(lowering) ? 2 : 1),
                    .resident_blocks = RESIDENT_BLOCKS};
}

// Loading whole planes spares the L2 cache, unless it makes the queues too long.
static Tiling try_tile(Lowering *lowering, Node *const *results, int result_count, StencilTile tile) {
    const int count = result_count * tile.rows * tile.pack;
    Node **cells = ARENA_NEW(lowering->graph.arena, Node *, count);
    if (!cells) return (Tiling){0};
    for (int k = 0; k < count; k++)
        cells[k] = graph_shift(&lowering->graph, results[k / tile.pack / tile.rows], k % tile.pack,
                               k / tile.pack % tile.rows, 0);
    for (Queueing queueing = QUEUE_PLANES; queueing > QUEUE_NOTHING; queueing--) {
        const Tiling tiling = tile_with(lowering, cells, count, tile, queueing);
        if (tiling.words <= MAX_WORDS && tiling.listing.count <= MAX_TILED_LINES) return tiling;
    }
    return (Tiling){0};
}

// A pack must divide the rows, so that one beyond a side is a whole pack inside, wrapped or mirrored.
Tiling choose_tiling(Lowering *lowering, Node *const *results, int result_count) {
    const int64_t *length = lowering->code->length;
    const Tiling plain = plain_tiling(lowering, results, result_count);
    int pack = LOAD_BYTES / (int)element_size(lowering->grid->type);
    while (length[AXIS_X] % pack != 0) pack /= 2;
    int rows = length[AXIS_Y] == 1 ? 1 : pack == 1 ? 4 : 2;
    for (; pack > 0; rows > 1 ? rows-- : (pack /= 2)) {
        if (plain.listing.count * pack * rows > 2 * MAX_TILED_LINES || lowering->graph.count > MAX_NODES / 2) continue;
        const Tiling tiling = try_tile(lowering, results, result_count, (StencilTile){.pack = pack, .rows = rows});
        if (tiling.words > 0) return tiling;
    }
    return plain;
}
