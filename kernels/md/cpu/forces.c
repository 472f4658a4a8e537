#include "kernels/md/cpu/forces.h"

#include "kernels/md/cpu/lanes.h"

#include "kernels/md/lj.h"

// The lists are too large to stay in cache, so they are fetched this many entries ahead.
enum { PREFETCH_ENTRIES = 512 };

// Up to this many types, selecting among all of a row's terms is quicker than gathering them.
enum { FEW_TYPES = 4 };

typedef struct {
    Separation apart;
    WordLanes types;
} Neighbours;

POINTWISE Neighbours gather_neighbours(const MdConstants *constants, bool is_plain, const Site *sites, const Site *own,
                                       const uint32_t *entries) {
    WordLanes other[4];
    __builtin_prefetch(entries + PREFETCH_ENTRIES);
    gather_rows(sites, entries, other);
    return (Neighbours){separation_of(constants, is_plain, own, other), other[3]};
}

POINTWISE LjLanes terms_for(const LjTerms *row, int type_count, WordLanes types) {
    if (type_count > FEW_TYPES) {
        uint32_t offsets[LANE_COUNT];
        for (int k = 0; k < LANE_COUNT; k++) offsets[k] = (uint32_t)(types[k] * (sizeof(LjTerms) / OFFSET_UNIT));
        WordLanes columns[4];
        gather_rows(row, offsets, columns);
        return (LjLanes){(Lanes)columns[0], (Lanes)columns[1], (Lanes)columns[2], (Lanes)columns[3]};
    }
    LjLanes terms = lj_lanes(row[0]);
    for (int type = 1; type < type_count; type++) {
        const LaneMask matches = (LaneMask)(types == (FastWord)type);
        const LjLanes own = lj_lanes(row[type]);
        terms = (LjLanes){lanes_select(matches, own.sigma_squared, terms.sigma_squared),
                          lanes_select(matches, own.epsilon, terms.epsilon),
                          lanes_select(matches, own.cutoff_squared, terms.cutoff_squared),
                          lanes_select(matches, own.force_shift, terms.force_shift)};
    }
    return terms;
}

// Inlined with constant `is_plain` and `wants_totals`, to give one loop for each case.
//
// From an index to a force is too long a chain for a processor to overlap with the next. So each turn of
// the loop finds the next vector's separations, which may be the next atom's, beside this vector's forces.
POINTWISE void sum_forces(const MdConstants *restrict constants, bool is_plain, bool wants_totals, const LjTerms *pairs,
                          const Site *sites, const ChunkList *list, FastReal (*restrict forces)[3], double *totals) {
    const LjLanes plain_terms = lj_lanes(constants->first_pair);
    const uint32_t *entries = list->store->entries + list->start[0];
    const Site *own = sites + list->first_atom;
    Neighbours next = gather_neighbours(constants, is_plain, sites, own, entries);
    for (int k = 0; k < list->atom_count; k++, own++) {
        const LjTerms *row = pairs + own->type * (size_t)constants->type_count;
        const uint32_t *end = list->store->entries + list->start[k + 1];
        Lanes force[3] = {{0}}, atom_totals[PAIR_TOTAL_COUNT] = {{0}};
        do { // an atom is on its own list, so no list is empty

            const Separation apart = next.apart;

            const LjLanes terms = is_plain ? plain_terms : terms_for(row, constants->type_count, next.types);
            entries += LANE_COUNT;
            next = gather_neighbours(constants, is_plain, sites, own + (entries == end), entries);
            const LjPair pair = lj_pair(constants, is_plain, apart, &terms, wants_totals ? atom_totals : NULL);
            for (int axis = 0; axis < 3; axis++) force[axis] += pair.force_over_r * pair.separation[axis];
        } while (entries < end);
        for (int axis = 0; axis < 3; axis++) forces[k][axis] = lanes_sum(force[axis]);
        // A full list meets each pair twice.
        for (int t = 0; wants_totals && t < PAIR_TOTAL_COUNT; t++) totals[t] += 0.5 * (double)lanes_sum(atom_totals[t]);
    }
}

void ISA_NAME(PRECISION_NAME(md_chunk_forces))(const MdConstants *constants, const LjTerms *pairs, const Site *sites,
                                               const ChunkList *list, FastReal (*forces)[3], double *totals) {
    if (totals) {
        sum_forces(constants, false, true, pairs, sites, list, forces, totals);
    } else if (constants->is_plain) {
        sum_forces(constants, true, false, pairs, sites, list, forces, NULL);
    } else {
        sum_forces(constants, false, false, pairs, sites, list, forces, NULL);
    }
}
