// The state of the cpu engine, shared by its parts. Atoms are sorted as rows.h describes.
#pragma once

#include "kernels/md/constraints/body.h"
#include "kernels/md/copies.h"
#include "kernels/md/cpu/bonded.h"
#include "kernels/md/cpu/mesh.h"
#include "kernels/md/many_body/cpu.h"

#define NO_BODY UINT32_MAX

typedef struct {
    alignas(CACHE_LINE_BYTES) double totals[TOTAL_COUNT];
    double work, bath_work[MD_MAX_BATHS], embedding_energy;
} Chunk;

typedef struct {
    BlockList list;
    double totals[PAIR_TOTAL_COUNT];
} BlockState;

// A thread's room for the block in hand.
typedef struct {
    CandidateStore candidates;
    Site *copy;
    int64_t copy_capacity;
} Scratch;

typedef struct {
    Arena arena;
    const MdModel *model;
    MdConstants constants;
    MdTables tables;
    int threads;
    BuildBlockList *build_block_list;
    BlockPairs *block_pairs;
    CollectForces *collect_forces;
    EmbedAtoms *embed_atoms;
    TileForces *tile_forces;

    Atom *atoms, *spare_atoms;
    Site *sites;
    int32_t *images;         // by atom index
    uint32_t *place_of_atom; // NULL without bonded entries, constraints or copies
    FastReal (*forces)[3];   // valid while `is_measured`
    FastReal *strengths;     // see ForceInputs
    Mesh *mesh;              // may be NULL
    ManyBodyCpu *many_body;  // likewise; it takes the place of the blocks and their lists
    Chunk *chunks;
    int64_t chunk_count;
    FastReal (*bonded_forces)[3];
    double (*tile_totals)[BONDED_TOTAL_COUNT];

    SortedAnchors anchors;
    uint32_t *body_of_atom,
        *body_at_place;             // the body whose first atom it is, or NO_BODY; NULL without a table of bodies
    uint32_t *type_tags;            // by type: see builder_tag
    uint32_t *arrival, *row_counts; // the sort's scratch
    uint64_t *sort_keys;            // likewise
    BlockLayout layout;
    BlockState *blocks;
    SlotSum *slots;
    int64_t block_capacity, slot_capacity;
    Scratch *scratch; // one for each thread

    Drive drive;
    bool is_stale, is_measured;
    MdStatus status;
} Engine;

#define prepare_lists PRECISION_NAME(md_prepare_lists)
#define free_lists PRECISION_NAME(md_free_lists)
#define refresh_lists PRECISION_NAME(md_refresh_lists)
#define store_forces PRECISION_NAME(md_store_forces)
#define start_drive PRECISION_NAME(md_start_drive)
#define find_totals PRECISION_NAME(md_find_totals)
#define take_step PRECISION_NAME(md_take_step)
#define export_synchronised PRECISION_NAME(md_export_synchronised)

// lists.c
void prepare_lists(Engine *engine); // after the tables; it allocates from the arena
bool refresh_lists(Engine *engine, Error *error);
void free_lists(Engine *engine);

// force_passes.c: needs fresh lists. `totals`, unless NULL, gains those of the forces.
void store_forces(Engine *engine, double *totals);

// step.c: all but the first need fresh lists.
void start_drive(Engine *engine, const MdState *state);
void find_totals(Engine *engine, double totals[TOTAL_COUNT]); // and stores the forces
void take_step(Engine *engine);
// The position, velocity or force of atoms from index `first`, after find_totals.
void export_synchronised(const Engine *engine, MdField field, int64_t first, int64_t count, double *values);

static inline Anchor anchor_of(const Engine *engine, int64_t i) {
    uint32_t *const *fraction = engine->anchors.fraction;
    return (Anchor){{fraction[0][i], fraction[1][i], fraction[2][i]}, 0};
}
