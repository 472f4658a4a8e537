// Full neighbour lists on the CPU, kept in chunks of consecutive sorted atoms.
//
// The chunk is the unit of work and of every sum, so results do not depend on the number of threads.
#pragma once

#include "kernels/md/cells.h"
#include "kernels/runtime/isa.h"

enum { CHUNK_ATOMS = 128, LIST_SLACK = WIDEST_VECTOR_BYTES / sizeof(uint32_t) };

typedef struct {
    int64_t first_atom;
    int atom_count;
    int64_t start[CHUNK_ATOMS + 1]; // of each atom's entries
    uint32_t *entries;              // sorted indices, the atom's own among them
    int64_t capacity;
} ChunkList;

// Sorted anchors as one array for each word, each with LIST_SLACK readable words after its end.
typedef struct {
    CellGrid grid;
    uint32_t *fraction[3], *cell;
    uint32_t *cell_start; // [grid.total + 1]
    int list_multiple;    // each atom's list is padded to a multiple of this power of two
} SortedAnchors;

// A thread's scratch: the atoms of the cells around a few neighbouring atoms.
typedef struct {
    uint32_t *words; // three fractions and an index, `capacity` of each
    int64_t capacity;
} Candidates;

// Grows the list and the scratch as needed. Returns 0, or the bytes that it could not allocate.
typedef int64_t BuildChunkList(const SortedAnchors *anchors, ChunkList *list, Candidates *candidates);
ISA_DECLARE(BuildChunkList, md_build_chunk_list);
