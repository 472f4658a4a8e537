// The model's arrays in the number types of one precision, ready for the inner loops.
#pragma once

#include "kernels/md/outside_terms.h"
#include "kernels/md/terms/tiles.h"

C_LINKAGE_BEGIN

typedef struct {
    Real half_kick; // dt / (2 inertia)
    FastReal fast_inertia;
    double inertia;
} TypeTerms;

// A cluster, or an atom that is in none. It takes 64 bytes in single precision.
typedef struct {
    alignas(16) uint32_t atoms[MAX_CLUSTER_ATOMS]; // as in a Cluster
    uint16_t member_count, side_count;             // the first counts any virtual site
    FastReal inertia[MAX_CLUSTER_ATOMS], length_squared[MAX_CLUSTER_SIDES], site_weight;
} BodyTerms;

// The GPU threads that share a cluster: one for each member, up to a power of two.
enum { WATER_THREADS = 4, STAR_THREADS = 8, THREADS_IN_WARP = 32 };

// One piece of a curve, by rising power of the place within it, from 0 to 1.
typedef struct {
    alignas(16) FastReal power[4];
} Cubic;

// x lies at the place x per_spacing - start, counted in pieces. The piece before the first holds the value at the
// cutoff.
typedef struct {
    alignas(16) FastReal per_spacing;
    FastReal start;
    FastReal limit; // the cutoff squared; for an embedding energy, its last piece, which is straight
    FastWord first_piece;
} CurveTerms;

// The slots of a tile that a block of GPU threads has room for. See terms/tiles.h.
enum { GPU_TILE_SLOTS = 1024 };

// Each is NULL if the model has no use for it.
// clang-format off
#define MD_TABLES(X) \
    X(TypeTerms, types) \
    X(uint32_t, kinds)        /* by atom index */ \
    X(LjTerms, pairs)         /* [type_count][type_count] */ \
    X(CurveTerms, curves)     /* likewise */ \
    X(CurveTerms, densities)  /* [2][type_count][type_count]: by receiver and giver, and then the other way round */ \
    X(CurveTerms, embeddings) /* by type */ \
    X(Cubic, pieces) \
    X(FastReal, charges)      /* by the index in a kind */ \
    X(int64_t, special_start) /* by atom index, and one more */ \
    X(uint32_t, special_partners) /* the atoms that stay off each one's neighbour list */ \
    X(Tile, bonded)           /* see terms/tiles.h */ \
    X(Batch, batches) \
    X(uint32_t, batch_words) \
    X(uint32_t, slot_ends) \
    X(FastReal, parameters)   /* see terms/packing.h */ \
    X(OutsideTerms, outside)  /* one */ \
    X(GroupSet, memberships)  /* by atom index, without the copies */ \
    X(BodyTerms, bodies)      /* with clusters or masses by atom: the waters, the stars, and then all other atoms */
// clang-format on

typedef struct {
#define DECLARE_TABLE(type, name)                                                                                      \
    const type *name;                                                                                                  \
    int64_t name##_count;
    MD_TABLES(DECLARE_TABLE)
#undef DECLARE_TABLE
    int styles[BONDED_TERM_COUNT];
    int64_t water_count, cluster_count, body_count;
    int64_t first_star_thread, first_lone_thread, thread_count; // on a GPU, where no warp mixes two forms of body
    CurveTerms first_curve, first_density; // copies, which a loop for one type can keep in registers
    int64_t density_piece_count;           // all densities lie within this many of the first pieces
    uint64_t density_texture;              // on a GPU, in single precision: a texture of those pieces
} MdTables;

#define md_tables_for PRECISION_NAME(md_tables_for)
#define md_table_bytes PRECISION_NAME(md_table_bytes)

bool md_tables_for(const MdModel *model, int tile_slots, Arena *arena, MdTables *tables, Error *error);

// Of those that grow with the atoms.
double md_table_bytes(const MdModel *model);

C_LINKAGE_END
