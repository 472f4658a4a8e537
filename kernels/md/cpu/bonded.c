#include "kernels/md/cpu/bonded.h"

#include "kernels/md/cpu/lanes.h"

#include "kernels/md/terms/bonded_forces.h"

static void work_out_with_totals(const TileWork *work, const Batch *batch, double *totals) {
    FastReal sums[BONDED_TOTAL_COUNT] = {0};
    work_out_batch(work, batch, 0, batch->size, sums);
    for (int t = 0; t < BONDED_TOTAL_COUNT; t++) totals[t] += (double)sums[t];
}

void ISA_NAME(PRECISION_NAME(md_tile_forces))(const ForceInputs *inputs, const Tile *tile, FastReal (*forces)[3],
                                              double *totals) {
    const MdTables *tables = inputs->tables;
    const uint32_t *places = inputs->positions.place_of_atom + tile->first_atom;
    // The atoms are scattered among other threads' caches, and fetching them all at once overlaps the waits.
    for (uint32_t k = 0; k < tile->atom_count; k++)
        __builtin_prefetch(inputs->positions.words + places[k] * inputs->positions.atom_stride + 1);
    const uint32_t slot_count = slots_of_atom(tables, tile, tile->atom_count - 1).end;
    FastReal slots[CPU_TILE_SLOTS][3], edges[TRIANGLE_SIZE];
    for (int k = 0; k < TRIANGLE_SIZE; k++) edges[k] = (FastReal)inputs->metric->edges[k];
    for (int t = 0; totals && t < BONDED_TOTAL_COUNT; t++) totals[t] = 0;
    TileWork work = {.constants = inputs->constants,
                     .tables = tables,
                     .positions = inputs->positions,
                     .edges = edges,
                     .slots = slots,
                     .slot_room = CPU_TILE_SLOTS};
    FastReal(*sums)[3] = forces + tile->first_atom;
    memset(sums, 0, tile->atom_count * sizeof *sums);
    for (; work.first_slot < slot_count; work.first_slot += CPU_TILE_SLOTS) {
        for (uint32_t k = 0; k < tile->batch_count; k++) {
            const Batch batch = tables->batches[tile->first_batch + k];
            if (totals) {
                work_out_with_totals(&work, &batch, totals);
            } else {
                work_out_batch(&work, &batch, 0, batch.size, NULL);
            }
        }
        for (uint32_t k = 0; k < tile->atom_count; k++) add_slots(&work, slots_of_atom(tables, tile, k), sums[k]);
    }
}
