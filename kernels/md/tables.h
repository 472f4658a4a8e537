// The model's arrays in the number types of one precision, ready for the inner loops.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/runtime/arena.h"
#include <assert.h>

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

// Besides the bonded terms, an entry may be of these.
enum { ENTRY_SPECIAL = BONDED_TERM_COUNT, ENTRY_CONTINUED };
enum { ATOMS_IN_ENTRY = 3 };

// One atom's part in an interaction or a special pair, in one 16-byte load. An atom's special pairs come first. An
// interaction of over four atoms goes on in the next entries, which are ENTRY_CONTINUED.
typedef struct {
    alignas(16) uint32_t others[ATOMS_IN_ENTRY]; // the atoms in earlier slots, last first, and then those in later ones
    uint32_t type : 24;                          // of a special pair, its bonds apart less 1
    uint32_t term : 5, slot : 3;
} BondedEntry;
static_assert(ENTRY_CONTINUED < 1 << 5 && MAX_BONDED_ATOMS <= 1 << 3, "widen the bit fields of BondedEntry");

// That each atom of an interaction has.
static inline int md_entries_per_atom(int term) {
    const int others = bonded_atom_count(term) - 1;
    return others <= ATOMS_IN_ENTRY ? 1 : (others + ATOMS_IN_ENTRY - 1) / ATOMS_IN_ENTRY;
}

static inline int64_t md_bonded_entry_count(const Topology *topology) {
    int64_t count = 2 * topology->special_count;
    for (int term = 0; term < BONDED_TERM_COUNT; term++)
        count += topology->bonded[term].count * bonded_atom_count(term) * md_entries_per_atom(term);
    return count;
}

// Each is NULL if the model has no use for it.
// clang-format off
#define MD_TABLES(X) \
    X(TypeTerms, types) \
    X(uint32_t, kinds)        /* by atom index */ \
    X(LjTerms, pairs)         /* [type_count][type_count] */ \
    X(CurveTerms, curves)     /* likewise */ \
    X(CurveTerms, densities)  /* by type */ \
    X(CurveTerms, embeddings) \
    X(Cubic, pieces) \
    X(FastReal, charges)      /* by the index in a kind */ \
    X(int64_t, special_start) /* by atom index, and one more */ \
    X(uint32_t, special_partners) /* the atoms that stay off each one's neighbour list */ \
    X(int64_t, bonded_start)  /* by atom index, and one more */ \
    X(BondedEntry, bonded) \
    X(FastReal, parameters)   /* of each bonded term in turn, by type */ \
    X(uint32_t, bodies)       /* indices: three for each rigid water, then those of all other atoms */
// clang-format on

typedef struct {
#define DECLARE_TABLE(type, name)                                                                                      \
    const type *name;                                                                                                  \
    int64_t name##_count;
    MD_TABLES(DECLARE_TABLE)
#undef DECLARE_TABLE
    struct {
        int style;
        int64_t first_parameter;
    } terms[BONDED_TERM_COUNT];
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
