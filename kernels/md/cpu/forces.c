#include "kernels/md/cpu/forces.h"

#include "kernels/md/cpu/lanes.h"

#include "kernels/md/lj.h"

POINTWISE LjLanes gather_terms(const LjTerms *row, const Site *sites, const uint32_t *neighbours) {
    uint32_t types[LANE_COUNT];
    for (int k = 0; k < LANE_COUNT; k++) types[k] = (uint32_t)sites[neighbours[k]].type;
    WordLanes columns[4];
    gather_rows(row, types, columns);
    return (LjLanes){(Lanes)columns[0], (Lanes)columns[1], (Lanes)columns[2], (Lanes)columns[3]};
}

// Inlined with constant `is_plain` and `wants_totals`, to give one loop for each case.
POINTWISE void sum_forces(const MdConstants *restrict constants, bool is_plain, bool wants_totals, const LjTerms *pairs,
                          const Site *sites, const ChunkList *list, FastReal (*restrict forces)[3], double *totals) {
    LjLanes terms = lj_lanes(constants->first_pair);
    for (int k = 0; k < list->atom_count; k++) {
        const Site own = sites[list->first_atom + k];
        const LjTerms *row = pairs + own.type * (FastWord)constants->type_count;
        const uint32_t *end = list->entries + list->start[k + 1];
        Lanes force[3] = {{0}}, atom_totals[PAIR_TOTAL_COUNT] = {{0}};
        for (const uint32_t *neighbours = list->entries + list->start[k]; neighbours < end; neighbours += LANE_COUNT) {
            WordLanes other[4];
            gather_rows(sites, neighbours, other);
            if (!is_plain && constants->type_count > 1) terms = gather_terms(row, sites, neighbours);
            const LjPair pair = lj_pair(constants, is_plain, &own, other, &terms, wants_totals ? atom_totals : NULL);
            for (int axis = 0; axis < 3; axis++) force[axis] += pair.force_over_r * pair.separation[axis];
        }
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
