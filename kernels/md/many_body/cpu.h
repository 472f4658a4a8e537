// Many-body forces on the CPU. Each atom has a full list, and an inbox with a slot for each entry. A centre puts the
// force on a neighbour into the slot that it has in that neighbour's list, and each atom then adds up its own inbox.
// So no sum depends on the number of threads.
#pragma once

#include "kernels/md/cpu/neighbours.h"
#include "kernels/md/engine.h"
#include "kernels/md/many_body/terms.h"

typedef struct {
    uint32_t place, mirror; // of the neighbour; see bond_kind
} ListEntry;

typedef struct {
    alignas(CACHE_LINE_BYTES) double totals[PAIR_TOTAL_COUNT];
} ChunkTotals;

typedef struct ManyBodyCpu ManyBodyCpu;

// The present positions. See Metric.
typedef struct {
    const Site *sites;
    const FastReal *site_scale;
} SiteInputs;

// For the centres of a chunk: writes the forces of their own site energies, and fills their neighbours' inboxes. With
// `shares` it only adds to those, and `forces` is not used.
typedef void ChunkSites(const ManyBodyCpu *own, const SiteInputs *inputs, int64_t chunk, FastReal (*forces)[3],
                        int64_t *shares);
ISA_DECLARE(ChunkSites, FAST_NAME(md_chunk_sites));

struct ManyBodyCpu {
    const MdModel *model;
    ManyBodyTerms terms;
    ChunkSites *chunk_sites;
    int threads;
    ChunkTotals *chunks;
    uint32_t *counts; // of each atom's entries

    // These grow with the longest list.
    Arena list_arena;
    int64_t width;
    ListEntry *entries; // [atom_count][width]
    Quad *inboxes;      // likewise; all zero between steps
    FastReal *scratch;  // [threads][scratch_size]
    int64_t scratch_size;
};

// A Bond of triplet.h has this many vectors.
enum { VECTORS_IN_BOND = 12 };

#define many_body_bytes FAST_NAME(md_many_body_bytes)
#define many_body_create FAST_NAME(md_many_body_create)
#define many_body_list FAST_NAME(md_many_body_list)
#define many_body_forces FAST_NAME(md_many_body_forces)
#define many_body_shares FAST_NAME(md_many_body_shares)

double many_body_bytes(const MdModel *model);

// It lasts as long as the arena. Returns NULL on failure.
ManyBodyCpu *many_body_create(const MdModel *model, int threads, Arena *arena, Error *error);

// After the atoms have been sorted.
bool many_body_list(ManyBodyCpu *own, const SortedAnchors *anchors, Error *error);

// By place. `totals`, unless NULL, gains the first PAIR_TOTAL_COUNT.
void many_body_forces(const ManyBodyCpu *own, const SiteInputs *inputs, FastReal (*forces)[3], double *totals);

// Fills [atom_count][SHARE_COUNT], by place. See shares.h.
void many_body_shares(const ManyBodyCpu *own, const SiteInputs *inputs, int64_t *shares);
