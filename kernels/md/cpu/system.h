// The state of the cpu engine, shared by its parts. Atoms are sorted by cell, and have full lists.
#pragma once

#include "kernels/md/constraints/body.h"
#include "kernels/md/cpu/bonded.h"
#include "kernels/md/cpu/mesh.h"

typedef struct {
    ChunkList list;
    double totals[TOTAL_COUNT];
    double work, embedding_energy;
} Chunk;

typedef struct {
    Arena arena;
    const MdModel *model;
    MdConstants constants;
    MdTables tables;
    int threads;
    ChunkForces *chunk_forces;
    ChunkEmbedding *chunk_embedding;
    TileForces *tile_forces;
    BuildChunkList *build_chunk_list;

    Atom *atoms, *spare_atoms;
    Site *sites, *next_sites; // a step reads the first and writes the second
    int32_t *images;          // by atom index
    uint32_t *place_of_atom;  // NULL without bonded entries or rigid waters
    FastReal (*forces)[3];    // valid while `is_measured`
    FastReal *embedding_slopes;
    Mesh *mesh; // may be NULL
    SortedAnchors anchors;
    uint32_t *arrival, *arrived_indices; // the sort's scratch
    Chunk *chunks;                       // of atoms, and also of as many bodies
    int64_t chunk_count;
    double (*tile_totals)[BONDED_TOTAL_COUNT];
    ListStore *stores; // one for each thread

    Drive drive;
    bool is_stale, is_measured;
    MdStatus status;
} Engine;

#define refresh_lists PRECISION_NAME(md_refresh_lists)
#define add_bonded_forces PRECISION_NAME(md_add_bonded_forces)
#define start_drive PRECISION_NAME(md_start_drive)
#define find_totals PRECISION_NAME(md_find_totals)
#define take_step PRECISION_NAME(md_take_step)
#define export_synchronised PRECISION_NAME(md_export_synchronised)

// lists.c
bool refresh_lists(Engine *engine, Error *error);

// tiles.c: adds to the stored forces, and to `totals` unless that is NULL.
void add_bonded_forces(Engine *engine, const ForceInputs *inputs, double *totals);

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
