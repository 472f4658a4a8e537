// Many-body forces on the GPU, as the engine calls them. They are compiled apart from it. Each translation unit has its
// own System type (gpu/system.cuh), so `opaque` points to the engine's as plain bytes.
//
// The engine builds a full list for each atom. With `tree`, a centre puts the force on a neighbour into that atom's
// inbox, in the slot that it has in the neighbour's list, and a second kernel adds up each inbox. The other methods add
// those forces atomically. All of them end in the force store.
#pragma once

#include "kernels/md/model.h"
#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/precision.h"

#define ManyBodyGpu PRECISION_NAME(ManyBodyGpu)
struct ManyBodyGpu;

// Besides the lists, for each of their entries: a slot of an inbox, and the entry's mirror.
constexpr int MANY_BODY_ENTRY_BYTES = (FAST_REAL_BITS == 64 ? 3 : 4) * sizeof(FastReal) + sizeof(uint16_t);

// Its tables go in `arena`, and all its work on `stream`. Destroy it even if this fails.
bool create_many_body(ManyBodyGpu *&own, const MdModel *model, DeviceArena &arena, cudaStream_t stream, Error *error);
void destroy_many_body(ManyBodyGpu *own);

// Those that add to the totals, as the source FROM_PAIRS.
int64_t many_body_blocks(const ManyBodyGpu *own);

// Whenever the lists have been allocated anew, with the arena that they are in.
bool fit_many_body_to_lists(ManyBodyGpu *own, const void *opaque, DeviceArena &list_arena, Error *error);

// The last part of a rebuild.
bool enqueue_mirrors(const ManyBodyGpu *own, const void *opaque, Error *error);

bool enqueue_many_body_forces(const ManyBodyGpu *own, const void *opaque, int slot, bool wants_totals, Error *error);

// Fills [atom_count][SHARE_COUNT] on the device, by place, for the present step. It needs fresh lists. See shares.h.
bool enqueue_many_body_shares(const ManyBodyGpu *own, const void *opaque, int64_t *shares, Error *error);
