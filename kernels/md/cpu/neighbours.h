// Full neighbour lists on the CPU, kept in chunks of consecutive sorted atoms.
//
// The chunk is the unit of work and of every sum, so results do not depend on the number of threads.
#pragma once

#include "kernels/md/cells.h"
#include "kernels/runtime/isa.h"

enum { CHUNK_ATOMS = 128, LIST_SLACK = WIDEST_VECTOR_BYTES / sizeof(uint32_t) };

// One thread's lists, end to end, so that a step reads them as a single stream.
typedef struct {
    alignas(64) uint32_t *entries; // sorted indices times `entry_scale`, each atom's own among them
    int64_t length, capacity;
    uint32_t *candidates; // scratch: three fractions and an entry, `candidate_capacity` of each
    int64_t candidate_capacity;
} ListStore;

// A vector of valid entries follows the last atom's, so that a loop may load one ahead.
typedef struct {
    int64_t first_atom;
    int atom_count;
    const ListStore *store;
    int64_t start[CHUNK_ATOMS + 1]; // of each atom's entries
} ChunkList;

// Sorted anchors as one array for each word, each with LIST_SLACK readable words after its end.
typedef struct {
    CellGrid grid;
    uint32_t *fraction[3], *cell;
    uint32_t *cell_start; // [grid.total + 1]
    int list_multiple;    // each atom's list is padded to a multiple of this power of two
    uint32_t entry_scale;
} SortedAnchors;

// Appends to the store, which grows as needed. Returns 0, or the bytes that it could not allocate.
typedef int64_t BuildChunkList(const SortedAnchors *anchors, ChunkList *list, ListStore *store);
ISA_DECLARE(BuildChunkList, md_build_chunk_list);
