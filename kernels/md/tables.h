// The model's arrays in the number types of one precision, ready for the inner loops.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/runtime/arena.h"

C_LINKAGE_BEGIN

typedef struct {
    Real half_kick; // dt / (2 inertia)
    Real noise;     // Langevin: the standard deviation added to a velocity component in one step
    double inertia, mobility;
} TypeTerms;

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

typedef struct {
    FastReal k, r0, epsilon, sigma; // an angle has theta0 for r0
} LinkTerms;

// One atom's part in a special pair, a bond or an angle. An atom's special pairs come first.
enum { LINK_SPECIAL, LINK_BOND, LINK_ANGLE_END, LINK_ANGLE_VERTEX };
typedef struct {
    alignas(16) uint32_t other; // ranks; for the end of an angle, this one is the vertex
    uint32_t third, role;
    uint32_t type; // of a special pair, its bonds apart less 1
} Link;

static inline int64_t md_link_count(const Molecules *molecules) {
    return 2 * molecules->special_count + 2 * molecules->bond_count + 3 * molecules->angle_count;
}

// Each is NULL if the model has no use for it.
// clang-format off
#define MD_TABLES(X) \
    X(TypeTerms, types) \
    X(uint32_t, kinds)        /* by rank */ \
    X(LjTerms, pairs)         /* [type_count][type_count] */ \
    X(CurveTerms, curves)     /* likewise */ \
    X(CurveTerms, densities)  /* by type */ \
    X(CurveTerms, embeddings) \
    X(Cubic, pieces) \
    X(FastReal, charges)      /* by the index in a kind */ \
    X(int64_t, link_start)    /* by rank, and one more */ \
    X(Link, links) \
    X(LinkTerms, bond_terms) \
    X(LinkTerms, angle_terms) \
    X(uint32_t, bodies)       /* ranks: three for each rigid water, then those of all other atoms */
// clang-format on

typedef struct {
#define DECLARE_TABLE(type, name)                                                                                      \
    const type *name;                                                                                                  \
    int64_t name##_count;
    MD_TABLES(DECLARE_TABLE)
#undef DECLARE_TABLE
    int64_t water_count, body_count;
    CurveTerms first_curve, first_density; // copies, which a loop for one type can keep in registers
    int64_t density_piece_count;           // all densities lie within this many of the first pieces
    uint64_t density_texture;              // on a GPU, in single precision: a texture of those pieces
} MdTables;

#define md_tables_for PRECISION_NAME(md_tables_for)
#define md_table_bytes PRECISION_NAME(md_table_bytes)

bool md_tables_for(const MdModel *model, Arena *arena, MdTables *tables, Error *error);

// Of those that grow with the atoms.
double md_table_bytes(const MdModel *model);

C_LINKAGE_END
