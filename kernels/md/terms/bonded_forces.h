// The work on a tile of tiles.h that the cpu and gpu engines share. Include a back end's lanes.h first.
#pragma once

#include "kernels/md/terms/special_pair.h"
#include <md_bonded_includes.h> // written by the build: it includes every *_force.h of this folder

typedef struct {
    const MdConstants *constants;
    const MdTables *tables;
    Positions positions;
    const FastReal *edges;

    // Room for the slots from `first_slot`. Only an atom with more slots than that needs a second pass.
    FastReal (*slots)[3];
    uint32_t first_slot, slot_room;
} TileWork;

// One interaction of a batch.
typedef struct {
    uint32_t atoms[MAX_BONDED_ATOMS], slots[MAX_BONDED_ATOMS], last_word;
    Chain chain;
} Member;

// Pass a constant `count`, here and below, so that the arrays stay in registers.
POINTWISE Member load_member(const TileWork *work, const Batch *batch, int lane, int count) {
    const uint32_t *column = work->tables->batch_words + batch->first_word + lane;
    const int64_t stride = batch->size;
    Member member;
    uint64_t position[MAX_BONDED_ATOMS][3];
    UNROLLED for (int k = 0; k < count; k++) {
        member.atoms[k] = column[k * stride];
        member.slots[k] = column[(count + k) * stride];
        const int64_t place = work->positions.place_of_atom[member.atoms[k]];
        for (int axis = 0; axis < 3; axis++) position[k][axis] = position_of(&work->positions, place, axis);
    }
    member.last_word = column[count * stride * 2];
    UNROLLED for (int k = 1; k < count; k++) {
        FastReal fraction[3];
        for (int axis = 0; axis < 3; axis++)
            fraction[axis] = signed_fraction(position[k][axis] - position[k - 1][axis]);
        const FastReal arm[3] = TRIANGLE_TIMES(work->edges, fraction);
        for (int axis = 0; axis < 3; axis++) member.chain.arms[k - 1][axis] = arm[axis];
    }
    for (int axis = 0; axis < 3; axis++) member.chain.first_position[axis] = position[0][axis];
    member.chain.edges = work->edges;
    return member;
}

// An interaction's totals belong to the tile of its first atom, and to the pass that has that atom's slot.
POINTWISE bool owns_totals(const TileWork *work, const Member *member) {
    return member->slots[0] - work->first_slot < work->slot_room;
}

POINTWISE void store_forces_of(const TileWork *work, const Member *member, const ChainForces *result, int count) {
    UNROLLED for (int k = 0; k < count; k++) {
        const uint32_t slot = member->slots[k] - work->first_slot;
        if (slot >= work->slot_room) continue;
        for (int axis = 0; axis < 3; axis++) work->slots[slot][axis] = result->forces[k][axis];
    }
}

// The symmetric part, since a restraint has a torque.
POINTWISE void add_chain_virial(const Chain *chain, const ChainForces *result, int count, FastReal *totals) {
    FastReal place[3] = {result->lever[0], result->lever[1], result->lever[2]};
    UNROLLED for (int k = 0; k < count; k++) {
        if (k == 0 && count > 1) continue; // the first atom is the origin
        const FastReal *force = result->forces[k];
        for (int axis = 0; k > 0 && axis < 3; axis++) place[axis] += chain->arms[k - 1][axis];
        totals[TOTAL_VIRIAL] += dot_product(place, force);
        UNROLLED for (int n = 0; n < TRIANGLE_SIZE; n++) totals[TOTAL_VIRIAL_TENSOR + n] +=
            (place[ROW_OF(n)] * force[COLUMN_OF(n)] + place[COLUMN_OF(n)] * force[ROW_OF(n)]) / 2;
    }
}

// Fills the slots of a batch's interactions from `lane` to `end`. `totals`, unless NULL, gains their share of the first
// BONDED_TOTAL_COUNT.
POINTWISE void work_out_batch(const TileWork *work, const Batch *batch, int lane, int end, FastReal *totals) {
    const MdTables *tables = work->tables;
    switch (batch->kind) {
#define CASE_OF_TERM(NAME, name, atom_count, parameter_count)                                                          \
    case BONDED_##NAME:                                                                                                \
        for (; lane < end; lane++) {                                                                                   \
            Member member = load_member(work, batch, lane, atom_count);                                                \
            member.chain.parameters = tables->parameters + member.last_word;                                           \
            member.chain.style = tables->styles[BONDED_##NAME];                                                        \
            const ChainForces result = name##_forces(&member.chain);                                                   \
            store_forces_of(work, &member, &result, atom_count);                                                       \
            if (!totals || !owns_totals(work, &member)) continue;                                                      \
            totals[TOTAL_BONDED_ENERGY + BONDED_##NAME] += result.energy;                                              \
            add_chain_virial(&member.chain, &result, atom_count, totals);                                              \
        }                                                                                                              \
        break;
        MD_BONDED_TERMS(CASE_OF_TERM)
#undef CASE_OF_TERM
    default:
        for (; lane < end; lane++) {
            const Member member = load_member(work, batch, lane, 2);
            FastReal energies[BONDED_TOTAL_COUNT] = {0};
            const ChainForces result = special_pair_forces(work->constants, tables, &member.chain, member.atoms,
                                                           member.last_word, totals ? energies : NULL);
            store_forces_of(work, &member, &result, 2);
            if (!totals || !owns_totals(work, &member)) continue;
            UNROLLED for (int t = 0; t < BONDED_TOTAL_COUNT; t++) totals[t] += energies[t];
            add_chain_virial(&member.chain, &result, 2, totals);
        }
    }
}

typedef struct {
    uint32_t first, end;
} SlotRange;

// Of the tile's atom k.
POINTWISE SlotRange slots_of_atom(const MdTables *tables, const Tile *tile, uint32_t k) {
    const uint32_t *end = tables->slot_ends + tile->first_atom + k;
    const SlotRange range = {k == 0 ? 0 : end[-1], end[0]};
    return range;
}

// Adds those of the slots that this pass has.
POINTWISE void add_slots(const TileWork *work, SlotRange range, FastReal force[3]) {
    const uint32_t first = range.first > work->first_slot ? range.first - work->first_slot : 0;
    const uint32_t left = range.end - work->first_slot, end = left < work->slot_room ? left : work->slot_room;
    for (uint32_t slot = first; slot < end; slot++) {
        for (int axis = 0; axis < 3; axis++) force[axis] += work->slots[slot][axis];
    }
}
