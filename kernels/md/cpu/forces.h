// The CPU's loops over pairs. See rows.h and neighbours.h.
#pragma once

#include "kernels/md/atom.h"
#include "kernels/md/cpu/neighbours.h"

// What the pairs of one block give to an atom: a force, or a density in the first value.
typedef struct {
    alignas(16) FastReal value[4];
} SlotSum;

// A list's offsets count in units of eight bytes, and serve both Sites and SlotSums.
enum { SLOT_OFFSET_SCALE = sizeof(Site) / 8 };
_Static_assert(sizeof(SlotSum) == sizeof(Site), "one offset must serve both");

typedef struct {
    const MdConstants *constants;
    const MdTables *tables;
    const Metric *metric;
    const Site *sites;
    const FastReal *strengths; // by place: the charge, or the slope of the embedding energy; NULL with neither
    Positions positions;
    const SortedAnchors *anchors;
    const BlockLayout *layout;
    FastReal (*bonded_forces)[3]; // by atom index; NULL without tiles
    SlotSum *slots;               // of all blocks
} ForceInputs;

// Half of the pairs of a full cluster are out of range. That costs more than sharing a list saves where each pair reads
// a table.
POINTWISE int members_in(PairLoop loop) { return loop >= LOOP_CURVES ? 1 : CLUSTER_SIZE; }

typedef enum { PASS_FORCES, PASS_DENSITIES } PairPass;

// Fills the block's slots. `copy` is room for a Site for each. `totals`, unless NULL, gets the block's share of the
// first PAIR_TOTAL_COUNT.
typedef void BlockPairs(const ForceInputs *inputs, PairPass pass, const Block *block, const BlockList *list, Site *copy,
                        double *totals);
ISA_DECLARE(BlockPairs, PRECISION_NAME(md_block_pairs));

// These two sum the slots of a chunk of atoms. Their outputs are by place.

// Writes the forces of the pairs and the bonded terms.
typedef void CollectForces(const ForceInputs *inputs, int64_t first, int count, FastReal (*forces)[3]);
ISA_DECLARE(CollectForces, PRECISION_NAME(md_collect_forces));

// Writes the slopes of the embedding energies, and returns their sum.
typedef double EmbedAtoms(const ForceInputs *inputs, int64_t first, int count, FastReal *slopes);
ISA_DECLARE(EmbedAtoms, PRECISION_NAME(md_embed_atoms));
