#include "kernels/md/cpu/forces.h"

#include "kernels/md/cpu/lanes.h"

#include "kernels/md/terms/pair.h"

// The lists are too large to stay in cache, so they are fetched this many entries ahead.
enum { PREFETCH_ENTRIES = 512 };

POINTWISE Neighbours gather_neighbours(const ForceInputs *inputs, PairLoop loop, const Site *own,
                                       const uint32_t *entries) {
    WordLanes other[4];
    __builtin_prefetch(entries + PREFETCH_ENTRIES);
    gather_rows(inputs->sites, entries, other);
    Neighbours neighbours =
        neighbours_at(loop, separation_of(inputs->metric->site_scale, loop == LOOP_PLAIN, own, other), other[3]);
    FastReal slopes[LANE_COUNT] = {0};
    for (int k = 0; loop == LOOP_ALLOY && k < LANE_COUNT; k++)
        slopes[k] = inputs->embedding_slopes[entries[k] / SITE_ENTRY_SCALE];
    memcpy(&neighbours.embedding_slopes, slopes, sizeof slopes);
    return neighbours;
}

// Inlined with constant `loop` and `wants_totals`, to give one loop for each case.
//
// From an index to a force is too long a chain for a processor to overlap with the next. So each turn of
// the loop finds the next vector's separations, which may be the next atom's, beside this vector's forces.
POINTWISE void sum_pairs(const ForceInputs *inputs, PairLoop loop, bool wants_totals, const ChunkList *list,
                         FastReal (*restrict forces)[3], double *totals) {
    const MdConstants *constants = inputs->constants;
    const uint32_t *entries = list->store->entries + list->start[0];
    const Site *own = inputs->sites + list->first_atom;
    Neighbours next = gather_neighbours(inputs, loop, own, entries);
    for (int k = 0; k < list->atom_count; k++, own++) {
        const FastReal slope = loop >= LOOP_EMBEDDED ? inputs->embedding_slopes[list->first_atom + k] : 0;
        const Centre centre = centre_of(constants, inputs->tables, loop, own->kind, slope);
        const uint32_t *end = list->store->entries + list->start[k + 1];
        Lanes force[3] = {{0}}, atom_totals[PAIR_TOTAL_COUNT] = {{0}};
        do { // an atom is on its own list, so no list is empty
            const Neighbours others = next;
            entries += LANE_COUNT;
            next = gather_neighbours(inputs, loop, own + (entries == end), entries);
            const PairForce pair =
                pair_force(constants, inputs->tables, loop, &centre, &others, wants_totals ? atom_totals : NULL);
            for (int axis = 0; axis < 3; axis++) force[axis] += pair.force_over_r * others.apart.vector[axis];
        } while (entries < end);
        for (int axis = 0; axis < 3; axis++) forces[k][axis] = lanes_sum(force[axis]);
        // A full list meets each pair twice.
        for (int t = 0; wants_totals && t < PAIR_TOTAL_COUNT; t++) totals[t] += 0.5 * (double)lanes_sum(atom_totals[t]);
    }
}

POINTWISE void sum_pairs_of_loop(const ForceInputs *inputs, bool wants_totals, const ChunkList *list,
                                 FastReal (*forces)[3], double *totals) {
    const PairLoop loop = inputs->constants->loop;
    if (loop == LOOP_PLAIN && !wants_totals) {
        sum_pairs(inputs, LOOP_PLAIN, false, list, forces, totals);
    } else if (loop <= LOOP_LJ) {
        sum_pairs(inputs, LOOP_LJ, wants_totals, list, forces, totals);
    } else if (loop == LOOP_CHARGED_LJ) {
        sum_pairs(inputs, LOOP_CHARGED_LJ, wants_totals, list, forces, totals);
    } else if (loop == LOOP_SWITCHED_LJ) {
        sum_pairs(inputs, LOOP_SWITCHED_LJ, wants_totals, list, forces, totals);
    } else if (loop == LOOP_CURVES) {
        sum_pairs(inputs, LOOP_CURVES, wants_totals, list, forces, totals);
    } else if (loop == LOOP_EMBEDDED) {
        sum_pairs(inputs, LOOP_EMBEDDED, wants_totals, list, forces, totals);
    } else {
        sum_pairs(inputs, LOOP_ALLOY, wants_totals, list, forces, totals);
    }
}

void ISA_NAME(PRECISION_NAME(md_chunk_forces))(const ForceInputs *inputs, const ChunkList *list, FastReal (*forces)[3],
                                               double *totals) {
    if (totals) {
        sum_pairs_of_loop(inputs, true, list, forces, totals);
    } else {
        sum_pairs_of_loop(inputs, false, list, forces, NULL);
    }
}

POINTWISE double embed(const ForceInputs *inputs, PairLoop loop, const ChunkList *list) {
    const MdConstants *constants = inputs->constants;
    const MdTables *tables = inputs->tables;
    const uint32_t *entries = list->store->entries + list->start[0];
    const Site *own = inputs->sites + list->first_atom;
    Neighbours next = gather_neighbours(inputs, LOOP_EMBEDDED, own, entries);
    double energy = 0;
    for (int k = 0; k < list->atom_count; k++, own++) {
        const uint32_t *end = list->store->entries + list->start[k + 1];
        Lanes density = {0};
        do {
            const Neighbours others = next;
            entries += LANE_COUNT;
            next = gather_neighbours(inputs, LOOP_EMBEDDED, own + (entries == end), entries);
            density += density_of_pair(constants, tables, loop, others.kinds, &others);
        } while (entries < end);
        const CurvePoint embedding = embedding_at(tables, inputs->atoms[list->first_atom + k].kind, lanes_sum(density));
        inputs->embedding_slopes[list->first_atom + k] = lanes_first(embedding.slope);
        energy += (double)lanes_first(embedding.value);
    }
    return energy;
}

double ISA_NAME(PRECISION_NAME(md_chunk_embedding))(const ForceInputs *inputs, const ChunkList *list) {
    return inputs->constants->loop == LOOP_EMBEDDED ? embed(inputs, LOOP_EMBEDDED, list)
                                                    : embed(inputs, LOOP_ALLOY, list);
}
