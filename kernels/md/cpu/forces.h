// The CPU's force loop.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/md/cpu/neighbours.h"

// A list entry is the offset of a Site, in units of eight bytes.
enum { SITE_ENTRY_SCALE = sizeof(Site) / 8 };

// `sites` must have one readable Site after the last.
// Writes the force on each atom of the chunk. `totals`, unless NULL, gains the chunk's pair totals.
typedef void ChunkForces(const MdConstants *constants, const LjTerms *pairs, const Site *sites, const ChunkList *list,
                         FastReal (*forces)[3], double *totals);
ISA_DECLARE(ChunkForces, PRECISION_NAME(md_chunk_forces));
