// Sorting atoms into rows, and keeping the blocks' lists.
#include "kernels/md/cpu/system.h"

#include "kernels/md/metric.h"
#include "kernels/runtime/host.h"
#include <omp.h>
#include <stdlib.h>

// A compact cluster's members are within this many cutoffs of its origin along each edge, so that a separation found by
// way of the origin is nearly as exact as one found directly.
#define COMPACT_EXTENT 0.8

// Whatever a member pairs with must also lie within half a site's period of the origin, or it would wrap the wrong way.
// So the period is made longer where the box allows. A frozen list sets no bound on how far atoms drift.
static void allow_compact_clusters(Engine *engine) {
    const MdModel *model = engine->model;
    MdConstants *constants = &engine->constants;
    const double furthest = 1.01 * (sqrt((double)constants->grid.radius_squared) + model->skin);
    for (int axis = 0; axis < 3; axis++) {
        const double exact = COMPACT_EXTENT * model->cutoff / box_edge_length(&model->box, axis);
        const double reach = furthest / box_width(&model->box, axis); // both are fractions of the edge
        int *shift = &constants->site_shift[axis];
        while (*shift > 0 && ldexp(0.5, -*shift) < reach + exact) --*shift;
        const double limit = model->has_frozen_list ? -1 : fmin(exact, ldexp(0.5, -*shift) - reach);
        engine->anchors.compact_limit[axis] = (int32_t)fmax(-1, 0x1p32 * limit);
    }
    constants->metric = metric_for(constants, model->box.edges);
}

static bool has_pair_potential(const Engine *engine, int type) {
    const MdTables *tables = &engine->tables;
    const int64_t count = engine->model->type_count;
    for (int64_t k = type * count; k < (type + 1) * count; k++) {
        if (tables->pairs ? tables->pairs[k].cutoff_squared > 0 : tables->curves[k].limit > 0) return true;
    }
    return false;
}

static void find_first_atoms(Engine *engine) {
    const int64_t atom_count = engine->model->atom_count;
    engine->body_of_atom = ARENA_NEW(&engine->arena, uint32_t, atom_count);
    engine->body_at_place = ARENA_NEW(&engine->arena, uint32_t, atom_count);
    if (!engine->body_of_atom) return;
    for (int64_t i = 0; i < atom_count; i++) engine->body_of_atom[i] = NO_BODY;
    for (int64_t k = 0; k < engine->tables.body_count; k++)
        engine->body_of_atom[engine->tables.bodies[k].atoms[0]] = (uint32_t)k;
}

void prepare_lists(Engine *engine) {
    static const uint32_t vector_bytes[ISA_COUNT] = {16, 32, 64};
    const MdModel *model = engine->model;
    Arena *arena = &engine->arena;
    SortedAnchors *anchors = &engine->anchors;
    *anchors = (SortedAnchors){.rows = row_grid_for(model),
                               .metric = engine->constants.grid,
                               .list_multiple = vector_bytes[isa_in_use()] / sizeof(FastReal),
                               .offset_scale = SLOT_OFFSET_SCALE,
                               .splits_clusters = members_in(engine->constants.loop) == 1,
                               .special_start = engine->tables.special_start,
                               .special_partners = engine->tables.special_partners,
                               .place_of_atom = engine->place_of_atom};
    allow_compact_clusters(engine);
    if (engine->tables.bodies) find_first_atoms(engine);
    const int64_t padded_count = model->atom_count + 2 * (int64_t)LIST_SLACK;
    for (int axis = 0; axis < 3; axis++) anchors->fraction[axis] = ARENA_NEW(arena, uint32_t, padded_count);
    anchors->tag = ARENA_NEW(arena, uint32_t, padded_count);
    anchors->cell = ARENA_NEW(arena, uint32_t, model->atom_count);
    anchors->index = ARENA_NEW(arena, uint32_t, model->atom_count);
    anchors->cell_start = ARENA_NEW(arena, uint32_t, anchors->rows.cell_count + INT64_C(1));
    engine->arrival = ARENA_NEW(arena, uint32_t, model->atom_count);
    engine->sort_keys = ARENA_NEW(arena, uint64_t, model->atom_count);
    engine->row_counts = ARENA_NEW(arena, uint32_t, anchors->rows.row_count + INT64_C(1));
    engine->scratch = ARENA_NEW(arena, Scratch, engine->threads);
    engine->type_tags = ARENA_NEW(arena, uint32_t, model->type_count);
    for (int type = 0; engine->type_tags && type < model->type_count; type++) {
        const bool is_charge_only = engine->tables.charges && !has_pair_potential(engine, type);
        engine->type_tags[type] = builder_tag((uint32_t)type, !is_charge_only);
        anchors->has_charge_only_atoms |= is_charge_only;
    }
}

void free_lists(Engine *engine) {
    for (int t = 0; engine->scratch && t < engine->threads; t++) {
        free(engine->scratch[t].candidates.words);
        free(engine->scratch[t].copy);
    }
    for (int64_t b = 0; b < engine->block_capacity; b++) {
        free(engine->blocks[b].list.clusters);
        free(engine->blocks[b].list.offsets);
        free(engine->blocks[b].list.tags);
    }
    free(engine->blocks);
    free(engine->slots);
    free_block_layout(&engine->layout);
}

// Turns each cell's count, which is held by the cell after it, into its start. For every thread of a team to call.
static void accumulate_counts(Engine *engine) {
    const RowGrid *grid = &engine->anchors.rows;
    const int64_t length = grid->count[ALONG];
    uint32_t *counts = engine->anchors.cell_start + 1, *before = engine->row_counts;
#pragma omp for schedule(static)
    for (int row = 0; row < grid->row_count; row++) {
        uint32_t sum = 0;
        for (int64_t cell = row * length; cell < (row + 1) * length; cell++) counts[cell] = sum += counts[cell];
        before[row + 1] = sum;
    }
#pragma omp single
    for (int row = 0; row < grid->row_count; row++) before[row + 1] += before[row];
#pragma omp for schedule(static)
    for (int row = 0; row < grid->row_count; row++) {
        for (int64_t cell = row * length; cell < (row + 1) * length; cell++) counts[cell] += before[row];
    }
}

// Within a cell, atoms are ordered along the row and then by index, whatever order they arrived in.
POINTWISE uint64_t sort_key(const RowGrid *grid, const Atom *atom) {
    return row_coordinate(grid, ALONG, atom->position) << 32 | atom->index;
}

POINTWISE void put_atom(Engine *engine, const Atom *atom, uint32_t cell, uint32_t place) {
    SortedAnchors *anchors = &engine->anchors;
    const Anchor anchor = anchor_at(atom->position, cell);
    engine->spare_atoms[place] = *atom;
    engine->sites[place] = site_of(atom, &engine->constants);
    if (engine->place_of_atom) engine->place_of_atom[atom->index] = place;
    if (engine->body_at_place) engine->body_at_place[place] = engine->body_of_atom[atom->index];
    if (engine->tables.charges) engine->strengths[place] = engine->tables.charges[atom->kind >> TYPE_BITS];
    for (int axis = 0; axis < 3; axis++) anchors->fraction[axis][place] = anchor.fraction[axis];
    anchors->tag[place] = engine->type_tags[atom->kind & TYPE_MASK];
    anchors->cell[place] = cell;
    anchors->index[place] = atom->index;
}

// A counting sort by cell.
static void sort_atoms(Engine *engine) {
    const int64_t atom_count = engine->model->atom_count;
    const RowGrid rows = engine->anchors.rows, *grid = &rows;
    uint32_t *start = engine->anchors.cell_start;
    Atom *unsorted = engine->atoms;
#pragma omp parallel num_threads(engine->threads)
    {
#pragma omp for schedule(static)
        for (int cell = 0; cell <= grid->cell_count; cell++) start[cell] = 0;
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            uint32_t *count = &start[row_cell_of(grid, unsorted[i].position) + 1];
            engine->arrival[i] = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
        }
        accumulate_counts(engine);
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            const uint32_t first = start[row_cell_of(grid, unsorted[i].position)];
            engine->sort_keys[first + engine->arrival[i]] = sort_key(grid, &unsorted[i]);
        }
#pragma omp for schedule(static) nowait
        for (int64_t i = 0; i < atom_count; i++) {
            const uint32_t cell = row_cell_of(grid, unsorted[i].position);
            const uint64_t key = sort_key(grid, &unsorted[i]);
            uint32_t place = start[cell];
            for (uint32_t k = start[cell]; k < start[cell + 1]; k++) place += engine->sort_keys[k] < key;
            put_atom(engine, &unsorted[i], cell, place);
        }
    }
    engine->atoms = engine->spare_atoms;
    engine->spare_atoms = unsorted;
}

// This and the next return 0, or the bytes that they could not allocate.
static int64_t make_blocks(Engine *engine) {
    BlockLayout *layout = &engine->layout;
    int64_t lacking = lay_out_blocks(&engine->anchors.rows, engine->anchors.cell_start, layout);
    if (lacking) return lacking;
    const int64_t old_capacity = engine->block_capacity;
    lacking = reserve_items(&engine->blocks, &engine->block_capacity, layout->block_count, sizeof *engine->blocks);
    for (int64_t b = old_capacity; b < engine->block_capacity; b++) engine->blocks[b] = (BlockState){0};
    lacking += reserve_items(&engine->slots, &engine->slot_capacity, layout->slot_count, sizeof *engine->slots);
    for (int t = 0; t < engine->threads; t++) {
        Scratch *scratch = &engine->scratch[t];
        lacking += reserve_items(&scratch->copy, &scratch->copy_capacity, layout->most_slots, sizeof *scratch->copy);
    }
    return lacking;
}

static int64_t build_lists(Engine *engine) {
    int64_t lacking = 0;
#pragma omp parallel for num_threads(engine->threads) schedule(dynamic) reduction(+ : lacking)
    for (int64_t b = 0; b < engine->layout.block_count; b++) {
        if (lacking == 0)
            lacking =
                engine->build_block_list(&engine->anchors, &engine->layout, &engine->layout.blocks[b],
                                         &engine->scratch[omp_get_thread_num()].candidates, &engine->blocks[b].list);
    }
    return lacking;
}

static void count_bytes(Engine *engine) {
    int64_t used = 0, held = engine->arena.bytes + engine->slot_capacity * (int64_t)sizeof(SlotSum);
    for (int64_t b = 0; b < engine->layout.block_count; b++) {
        const BlockList *list = &engine->blocks[b].list;
        used += list->length * ENTRY_BYTES + list->cluster_count * (int64_t)sizeof(PairCluster);
        held += list->offset_capacity * ENTRY_BYTES + list->cluster_capacity * (int64_t)sizeof(PairCluster);
    }
    if (engine->many_body) {
        used = engine->many_body->list_arena.bytes;
        held += used;
    }
    engine->status.bytes_per_step = bytes_of_step(engine->model, (double)used);
    engine->status.bytes_held = (double)held;
}

static bool list_pairs(Engine *engine, Error *error) {
    int64_t lacking = make_blocks(engine);
    if (lacking == 0) lacking = build_lists(engine);
    if (lacking == 0) return true;
    describe_shortage(error, "host memory", (double)lacking, host_free_bytes());
    return FAIL_WITHIN(error, "the neighbour lists cannot grow");
}

bool refresh_lists(Engine *engine, Error *error) {
    if (!engine->is_stale) return true;
    const double start = clock_seconds();
    sort_atoms(engine);
    if (!(engine->many_body ? many_body_list(engine->many_body, &engine->anchors, error) : list_pairs(engine, error)))
        return false;
    count_bytes(engine);
    engine->status.list_builds++;
    engine->status.list_seconds += clock_seconds() - start;
    engine->is_stale = false;
    return true;
}
