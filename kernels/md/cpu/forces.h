// The CPU's loops over pairs.
#pragma once

#include "kernels/md/atom.h"
#include "kernels/md/cpu/neighbours.h"

// A list entry is the offset of a Site, in units of eight bytes.
enum { SITE_ENTRY_SCALE = sizeof(Site) / 8 };

typedef struct {
    const MdConstants *constants;
    const MdTables *tables;
    const Metric *metric;
    const Atom *atoms;
    const Site *sites; // with one readable Site after the last
    Positions positions;
    FastReal *embedding_slopes;
} ForceInputs;

// Writes the force of the pairs on each atom of the chunk. `totals`, unless NULL, gains the chunk's.
typedef void ChunkForces(const ForceInputs *inputs, const ChunkList *list, FastReal (*forces)[3], double *totals);
ISA_DECLARE(ChunkForces, PRECISION_NAME(md_chunk_forces));

// Writes the chunk's embedding slopes, and returns its embedding energy.
typedef double ChunkEmbedding(const ForceInputs *inputs, const ChunkList *list);
ISA_DECLARE(ChunkEmbedding, PRECISION_NAME(md_chunk_embedding));
