// Half neighbour lists on the CPU, each shared by a cluster: up to four consecutive atoms of a row. See rows.h.
//
// An entry is one atom, with a bit for each member of the cluster that it pairs with. A vector of entries is loaded
// once, meets each member in turn, and gets its reactions back once.
#pragma once

#include "kernels/md/cpu/rows.h"
#include "kernels/runtime/isa.h"

// The entries in the widest vector.
enum { LIST_SLACK = WIDEST_VECTOR_BYTES / sizeof(uint32_t) };

// An entry's tag has a bit for each member, and the atom's type above them.
enum { ALL_MEMBERS = (1 << CLUSTER_SIZE) - 1, TAG_TYPE_SHIFT = CLUSTER_SIZE };

// The builder's tags repeat the members' bits in one of two places, by whether the atom has a pair potential with any
// type or only a charge.
enum { WITH_POTENTIAL_SHIFT = 16, CHARGE_ONLY_SHIFT = 20 };

POINTWISE uint32_t builder_tag(uint32_t type, bool has_potential) {
    return type << TAG_TYPE_SHIFT | ALL_MEMBERS |
           ALL_MEMBERS << (has_potential ? WITH_POTENTIAL_SHIFT : CHARGE_ONLY_SHIFT);
}

// The separations of a compact cluster are found by way of this member, which saves converting each from integers.
enum { ORIGIN_MEMBER = 1 };

typedef struct {
    uint32_t first_place, first_slot;
    uint32_t length;           // of its list: whole vectors
    uint32_t potential_length; // of the part that comes first, beyond which only charges interact; likewise
    uint8_t size;
    uint8_t with_potential; // a bit for each member
    bool is_compact;
} PairCluster;

// A short cluster repeats its last member, which then has no bits.
POINTWISE uint32_t member_at(const PairCluster *cluster, int k) {
    return (uint32_t)(k < cluster->size ? k : cluster->size - 1);
}

enum { ENTRY_BYTES = sizeof(uint32_t) + sizeof(uint16_t) };

// The lists of a block's clusters, end to end, and then one more vector that a loop may load ahead. A zeroed BlockList
// is ready for use.
typedef struct {
    alignas(CACHE_LINE_BYTES) PairCluster *clusters;
    uint32_t *offsets; // slots from the block's first, times `offset_scale`
    uint16_t *tags;
    int64_t cluster_count, length;
    int64_t cluster_capacity, offset_capacity, tag_capacity;
} BlockList;

// What the builder reads.
typedef struct {
    uint32_t *fraction[3], *tag; // by place, each with 2 LIST_SLACK readable words after its end
    uint32_t *cell, *index;      // by place; the second is the atom index
    uint32_t *cell_start;        // [rows.cell_count + 1]
    RowGrid rows;
    CellGrid metric;          // for its scale and radius
    int32_t compact_limit[3]; // on the fractions between a compact cluster's members and its origin; may be negative
    uint32_t list_multiple;   // the length of a vector of entries: a power of two
    uint32_t offset_scale;
    bool has_charge_only_atoms;
    bool splits_clusters; // into clusters of one, whose entries may keep other members' bits
    // Special pairs stay off the lists, and are left to special_pair.h. All are NULL without any.
    const int64_t *special_start;
    const uint32_t *special_partners, *place_of_atom;
} SortedAnchors;

// A thread's room for the atoms that a cluster tests.
typedef struct {
    alignas(CACHE_LINE_BYTES) uint32_t *words;
    int64_t capacity;
} CandidateStore;

// Returns 0, or the bytes that it could not allocate.
typedef int64_t BuildBlockList(const SortedAnchors *anchors, const BlockLayout *layout, const Block *block,
                               CandidateStore *store, BlockList *list);
ISA_DECLARE(BuildBlockList, md_build_block_list);
