// The CPU's loop over bonded terms and special pairs. See terms/tiles.h.
#pragma once

#include "kernels/md/cpu/forces.h"

// Large enough that few interactions straddle tiles, and small enough for a thread's stack and its second-level cache.
enum { CPU_TILE_SLOTS = 4096 };

// Writes the force on each atom of the tile, by atom index. `totals`, unless NULL, gets the tile's share of the
// first BONDED_TOTAL_COUNT.
typedef void TileForces(const ForceInputs *inputs, const Tile *tile, FastReal (*forces)[3], double *totals);
ISA_DECLARE(TileForces, PRECISION_NAME(md_tile_forces));
