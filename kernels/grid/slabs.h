// The arithmetic of cutting a grid into slabs.
#pragma once

#include "kernels/grid/plan.h"

// Slabs that differ by one plane at most, unless an uncut end is thicker, with ghosts as deep as any pass reads. Fails
// if the case cannot be cut, or the grid is too short.
bool cut_into_slabs(const GridPlan *plan, int count, Slab *slabs, Error *error);

// 2 if a rank's slab is thick enough to be halved, so that its halos overlap arithmetic (halos.h), and otherwise 1.
int subdomains_per_rank(const GridPlan *plan, int ranks, bool is_on_gpu);

// The only slab of a grid that is not cut. It has no ghosts.
Slab whole_slab(const GridPlan *plan);

// A subdomain's part of a field, counted in that field's own planes.
Slab slab_of_field(const GridPlan *plan, int field, Slab slab);
Field shape_in_slab(const GridPlan *plan, int field, Slab slab);

Bands bands_of(const GridPlan *plan, Slab slab);

// The planes that must be up to date before a read.
PlaneRange planes_read(const GridPlan *plan, const FieldRead *read, Slab slab);
