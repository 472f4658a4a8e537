// How the cpu engine orders atoms, and shares out their pairs.
//
// Atoms are sorted into rows, which run the length of the box and are about as wide as a cube that holds a cluster. Of
// any two rows within reach of each other, one owns the pairs between them. A block is a rectangle of rows, and is one
// thread's task. It works on a private copy of its own rows and those whose pairs they own, in which each atom has a
// slot, and leaves a force in each slot. An atom's force is the sum of its slots in the order of the blocks.
//
// All of this follows from the anchors alone, so no sum depends on the number of threads.
#pragma once

#include "kernels/md/cells.h"
#include "kernels/runtime/basics.h"
#include <stddef.h>

enum { CLUSTER_SIZE = 4, MAX_ROW_REACH = 5 };

// Work on single atoms is shared out, and summed, in chunks of consecutive places.
enum { CHUNK_ATOMS = 128 };

POINTWISE int atoms_in_chunk(int64_t chunk, int64_t atom_count) {
    return (int)min_int64(CHUNK_ATOMS, atom_count - chunk * CHUNK_ATOMS);
}

// The directions of the grid: along a row, and the two across it. Cells are numbered with the first varying fastest.
enum { ALONG, ACROSS, UP };

// Arrays are by direction. See cells.h for folding.
typedef struct {
    int axis[3]; // the edge of the box that a direction follows
    int count[3], fold[3], reach[3];
    int row_count, cell_count;
    // How many cells along a row can hold neighbours, by its distance in rows [UP][ACROSS]; -1 if it is out of reach.
    int reach_along[MAX_ROW_REACH + 1][MAX_ROW_REACH + 1];
} RowGrid;

RowGrid row_grid_for(const MdModel *model);

// In cells: the cell in the top 32 bits, the place within it below. It uses only the bits that an anchor keeps.
POINTWISE uint64_t row_coordinate(const RowGrid *grid, int direction, const uint64_t position[3]) {
    const uint64_t anchor = position[grid->axis[direction]] >> 32;
    return ((anchor << grid->fold[direction]) & UINT32_MAX) * (uint32_t)grid->count[direction];
}

POINTWISE uint32_t row_cell_of(const RowGrid *grid, const uint64_t position[3]) {
    uint32_t cell = 0;
    for (int direction = UP; direction >= ALONG; direction--)
        cell = cell * (uint32_t)grid->count[direction] + (uint32_t)(row_coordinate(grid, direction, position) >> 32);
    return cell;
}

// The place of a row's first atom, from that of each cell's.
POINTWISE uint32_t row_start(const RowGrid *grid, const uint32_t *cell_start, int row) {
    return cell_start[(int64_t)row * grid->count[ALONG]];
}

enum { NO_COPY = -1 };

// A row in a block's copy.
typedef struct {
    uint32_t first_place, length;
    int64_t first_slot; // among the slots of all blocks
    int64_t next;       // the same row's copy in another block, or NO_COPY
} RowCopy;

typedef struct {
    CellSpan own[3], copied[3]; // rows, by the directions ACROSS and UP
    int64_t first_copy;         // its copies are [UP][ACROSS]
    int64_t first_slot, slot_count;
} Block;

// A block has at least this many slots, so that a list can be padded with distinct ones.
enum { LEAST_SLOTS = 16 };

// Only blocks that have atoms are listed. A zeroed BlockLayout is ready for use.
typedef struct {
    Block *blocks;
    RowCopy *copies;
    int64_t *first_copy_of_row;
    int64_t block_count, slot_count, most_slots; // the last is of one block
    int64_t block_capacity, copy_capacity, row_capacity;
} BlockLayout;

// Returns 0, or the bytes that it could not allocate.
int64_t lay_out_blocks(const RowGrid *grid, const uint32_t *cell_start, BlockLayout *layout);
void free_block_layout(BlockLayout *layout);

// A row that has pairs with another, which owns them.
typedef struct {
    int row, reach_along;
    uint32_t slot_less_place; // modulo 2^32, for slots that count from the block's first
} PartnerRow;

enum { MAX_PARTNER_ROWS = (2 * MAX_ROW_REACH + 1) * (MAX_ROW_REACH + 1) };

// Of the block's row at (across, up). The row itself comes first. Returns their number.
int find_partner_rows(const RowGrid *grid, const BlockLayout *layout, const Block *block, int across, int up,
                      PartnerRow partners[MAX_PARTNER_ROWS]);

// Makes room for `count` items in an array that is NULL at first, and keeps its contents. The array is aligned to a
// cache line, and is for `free`. Returns 0, or the bytes that it could not allocate.
int64_t reserve_items(void *pointer_to_array, int64_t *capacity, int64_t count, size_t size);
