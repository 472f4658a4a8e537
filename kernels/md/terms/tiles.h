// The bonded terms and special pairs, laid out so that each atom's force is summed in a fixed order and without
// atomics.
//
// A tile is a run of atom indices, for one block of GPU threads or one CPU thread. It lists every interaction that has
// one of its atoms, so only those that straddle tiles are worked out more than once. Each force on an atom of the tile
// goes to a slot of its own in fast memory. An atom's slots are adjacent, and are then added in order. That order is
// the topology's, so the size of the tiles changes no force.
#pragma once

#include "kernels/md/model.h"
#include "kernels/runtime/arena.h"
#include <stdalign.h>

C_LINKAGE_BEGIN

// A batch is of a bonded term, or of special pairs.
enum { BATCH_OF_SPECIALS = BONDED_TERM_COUNT, BATCH_KIND_COUNT };

enum { MAX_BATCH_SIZE = 32, MAX_TILE_ATOMS = 256 };

// In place of the slot of an atom that belongs to another tile.
#define NO_SLOT UINT32_MAX

// Interactions of one kind, for one warp. Their words are rows of `size`: the atom indices for each place in an
// interaction, the slots likewise, and where the parameters start. For special pairs the last row has their bonds
// apart.
typedef struct {
    alignas(16) int64_t first_word;
    int32_t kind, size;
} Batch;

typedef struct {
    alignas(16) uint32_t first_atom;
    uint32_t atom_count;
    uint32_t first_batch, batch_count;
} Tile;

// What the engines work out: an interaction, several with the same atoms, or a special pair.
typedef struct {
    const uint32_t *atoms;
    int32_t kind;
    uint32_t parameters;
} Evaluation;

typedef struct {
    Tile *tiles;
    Batch *batches;
    uint32_t *words;
    uint32_t *slot_ends; // by atom index; an atom's slots start at the end of the last atom's, or at 0 in a new tile
    int64_t tile_count, batch_count, word_count;
} Tiling;

static inline int batch_atom_count(int kind) { return kind == BATCH_OF_SPECIALS ? 2 : bonded_atom_count(kind); }

// Every atom gets a tile. A tile has over `max_slots` slots only if it is of one atom.
bool make_tiles(const Evaluation *evaluations, int64_t count, int64_t atom_count, int max_slots, Arena *arena,
                Tiling *tiling, Error *error);

// About what the tiles of this model take.
double tile_bytes(const MdModel *model);

C_LINKAGE_END
