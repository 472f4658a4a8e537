// Sorting atoms by cell, and keeping their lists.
#include "kernels/md/cpu/system.h"

#include "kernels/runtime/host.h"
#include <omp.h>

// A counting sort by cell, and by atom index within a cell.
static void sort_atoms(Engine *engine) {
    const int64_t atom_count = engine->model->atom_count;
    const CellGrid *grid = &engine->anchors.grid;
    uint32_t *start = engine->anchors.cell_start;
    const Atom *unsorted = engine->atoms;
    Atom *sorted = engine->spare_atoms;
#pragma omp parallel num_threads(engine->threads)
    {
#pragma omp for schedule(static)
        for (int cell = 0; cell <= grid->total; cell++) start[cell] = 0;
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            uint32_t *count = &start[cell_of(grid, unsorted[i].position) + 1];
            engine->arrival[i] = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
        }
#pragma omp single
        for (int cell = 0; cell < grid->total; cell++) start[cell + 1] += start[cell];
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            engine->arrived_indices[start[cell_of(grid, unsorted[i].position)] + engine->arrival[i]] =
                unsorted[i].index;
        }
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            const Atom *atom = &unsorted[i];
            const uint32_t cell = cell_of(grid, atom->position), first = start[cell];
            const uint32_t place =
                first + place_in_cell(engine->arrived_indices + first, start[cell + 1] - first, atom->index);
            const Anchor anchor = anchor_at(atom->position, cell);
            sorted[place] = *atom;
            if (engine->place_of_atom) engine->place_of_atom[atom->index] = place;
            engine->sites[place] = site_of(atom, &engine->constants);
            for (int axis = 0; axis < 3; axis++) engine->anchors.fraction[axis][place] = anchor.fraction[axis];
            engine->anchors.cell[place] = cell;
        }
    }
    engine->spare_atoms = engine->atoms;
    engine->atoms = sorted;
}

// Special pairs are left to special_pair.h, so their entries become padding.
static void drop_special_pairs(const Engine *engine, const ChunkList *list) {
    const MdTables *tables = &engine->tables;
    for (int k = 0; k < list->atom_count; k++) {
        const uint32_t place = (uint32_t)(list->first_atom + k), atom_index = engine->atoms[place].index;
        uint32_t *entries = list->store->entries + list->start[k];
        const int64_t length = list->start[k + 1] - list->start[k];
        for (int64_t n = tables->special_start[atom_index]; n < tables->special_start[atom_index + 1]; n++) {
            const uint32_t special = engine->place_of_atom[tables->special_partners[n]] * SITE_ENTRY_SCALE;
#pragma omp simd
            for (int64_t e = 0; e < length; e++)
                entries[e] = entries[e] == special ? place * SITE_ENTRY_SCALE : entries[e];
        }
    }
}

bool refresh_lists(Engine *engine, Error *error) {
    if (!engine->is_stale) return true;
    const double start = clock_seconds();
    sort_atoms(engine);
    int64_t lacking = 0, entries = 0, capacity = 0;
#pragma omp parallel num_threads(engine->threads) reduction(+ : lacking, entries, capacity)
    {
        ListStore *store = &engine->stores[omp_get_thread_num()];
        store->length = 0;
#pragma omp for schedule(static) nowait
        for (int64_t c = 0; c < engine->chunk_count; c++) {
            if (lacking == 0) lacking = engine->build_chunk_list(&engine->anchors, &engine->chunks[c].list, store);
            if (lacking == 0 && engine->model->topology.special_count > 0)
                drop_special_pairs(engine, &engine->chunks[c].list);
        }
        entries += store->length;
        capacity += store->capacity;
    }
    if (lacking != 0) {
        describe_shortage(error, "host memory", (double)lacking, host_free_bytes());
        return FAIL_WITHIN(error, "the neighbour lists cannot grow");
    }
    MdStatus *status = &engine->status;
    status->bytes_per_step = bytes_of_step(engine->model, (double)entries * sizeof(uint32_t));
    status->bytes_held = (double)engine->arena.bytes + (double)capacity * sizeof(uint32_t);
    status->list_builds++;
    status->list_seconds += clock_seconds() - start;
    engine->is_stale = false;
    return true;
}
