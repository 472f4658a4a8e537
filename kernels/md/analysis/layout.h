// How both analysers arrange their work.
#pragma once

#include "kernels/md/analysis/analyser.h"

C_LINKAGE_BEGIN

// Cells are at least the range over this wide.
enum { CELL_REACH = 2 };

// A cell's number must fit in 64 bits.
#define MAX_CELLS_ALONG 0x1p20

// So that the rounding of a cell's bounds cannot hide a pair.
#define CELL_MARGIN (1 + 1e-8)

// Cells share as many buckets as there are atoms, so that empty space is free.
typedef struct {
    int32_t cells[3];
    uint32_t buckets;
    double edges[TRIANGLE_SIZE];
    double range_squared, bins_per_length;
    int bins, groups;
} PairGrid;

// An atom, among those of its bucket.
typedef struct {
    double fraction[3];
    uint64_t cell;
    int64_t molecule;
    int32_t group;
} PairEntry;

PairGrid pair_grid_for(const AnalysisPlan *plan, const Box *box);

// Displacements are summed in chunks of this many indices, which fixes the order of the sums.
enum { MOVE_CHUNK = 2048 };

static inline int64_t move_chunk_count(const AnalysisPlan *plan) { return divide_up(plan->atom_count, MOVE_CHUNK); }

static inline int64_t chunk_sum_count(const AnalysisPlan *plan) {
    return move_chunk_count(plan) * plan->move_groups * MOVE_SUM_COUNT;
}

// From [chunks][width], in the chunks' order.
void add_up_chunks(int64_t chunks, int64_t width, const double *chunk_sums, double *sums);

C_LINKAGE_END
