// Which array holds each value. A field has one array if it can be updated in place, and otherwise two, which it uses
// in turn. What passes between an integrator's stages shares as few more as it can.
#include "solvers/stencil/lowering.h"

// A pass may overwrite a cell that it reads, but not one that its neighbours read.
static bool can_overwrite(const Value *old, int pass) {
    return old->pass < pass && old->last_read <= pass && old->last_offset_read < pass;
}

int newer_level_of(const Lowering *lowering, int older) {
    const int field_count = lowering->equations->field_count, newer = lowering->last_values[older];
    if (newer >= field_count || lowering->last_values[newer] < field_count) return -1;
    for (int other = 0; other < older; other++) {
        if (lowering->last_values[other] == newer) return -1;
    }
    return can_overwrite(&lowering->values[older], lowering->values[lowering->last_values[newer]].pass) ? newer : -1;
}

static void pair_slots(StencilCode *code, int a, int b) { code->odd_slots[a] = b, code->odd_slots[b] = a; }

static int new_slot(StencilCode *code) {
    code->odd_slots[code->slot_count] = code->slot_count;
    return code->slot_count++;
}

static void place_fields(Lowering *lowering, bool allows_in_place) {
    StencilCode *code = lowering->code;
    const int field_count = lowering->equations->field_count;
    for (int field = 0; field < field_count; field++) lowering->values[field].slot = new_slot(code);
    for (int field = 0; field < field_count; field++) {
        const int newer = changes(lowering, field) ? newer_level_of(lowering, field) : -1;
        if (newer < 0) continue;
        lowering->values[lowering->last_values[newer]].slot = field;
        pair_slots(code, field, newer);
    }
    for (int field = 0; field < field_count; field++) {
        Value *last = &lowering->values[lowering->last_values[field]];
        if (last->slot >= 0) continue;
        last->slot = allows_in_place && can_overwrite(&lowering->values[field], last->pass) ? field : new_slot(code);
        pair_slots(code, field, last->slot);
    }
}

void assign_slots(Lowering *lowering, bool allows_in_place, Arena *arena) {
    StencilCode *code = lowering->code;
    code->odd_slots = ARENA_NEW(arena, int, lowering->value_count + TABLE_COUNT);
    const Value **holders = ARENA_NEW(lowering->graph.arena, const Value *, lowering->value_count);
    if (!code->odd_slots || !holders) return;
    place_fields(lowering, allows_in_place);
    const int first_shared = code->slot_count;
    for (Value *value = lowering->values; value < lowering->values + lowering->value_count; value++) {
        if (value->slot >= 0 || value->last_read < 0) continue;
        int slot = first_shared;
        while (slot < code->slot_count && !can_overwrite(holders[slot], value->pass)) slot++;
        value->slot = slot < code->slot_count ? slot : new_slot(code);
        holders[value->slot] = value;
    }
    code->first_table = code->slot_count;
    for (int k = 0; k < TABLE_COUNT; k++) new_slot(code);
    code->scratch = code->slot_count;
}
