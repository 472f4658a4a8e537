// Sharing the tiles of bonded terms among the threads.
#include "kernels/md/cpu/system.h"

void add_bonded_forces(Engine *engine, const ForceInputs *inputs, double *totals) {
    const int64_t tile_count = engine->tables.bonded_count;
    if (tile_count == 0) return;
    // A protein's tiles are slower than those of its water, and come first.
#pragma omp parallel for num_threads(engine->threads) schedule(dynamic)
    for (int64_t t = 0; t < tile_count; t++)
        engine->tile_forces(inputs, &engine->tables.bonded[t], engine->forces, totals ? engine->tile_totals[t] : NULL);
    for (int64_t t = 0; totals && t < tile_count; t++) {
        for (int k = 0; k < BONDED_TOTAL_COUNT; k++) totals[k] += engine->tile_totals[t][k];
    }
}
