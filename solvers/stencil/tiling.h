// How many cells a GPU's thread takes, and what it keeps in registers.
#pragma once

#include "solvers/stencil/lowering.h"

// Its results are numbered by result of the kernel, then by row, and then by cell of the pack.
typedef struct {
    StencilTile tile;
    Listing listing;
    int words;           // of registers, for its queues and loads
    int resident_blocks; // that the compiler must leave room for on a multiprocessor
} Tiling;

// One cell for each thread, and no queues.
Tiling plain_tiling(Lowering *lowering, Node *const *results, int result_count);

// The largest that fits a thread's registers. If only the plain one does, `words` is 0.
Tiling choose_tiling(Lowering *lowering, Node *const *results, int result_count);
