// Vertical advection on the CPU. The way up a column only reads the grid and the way down only writes it, so a thread
// goes up one block of columns while it comes down the block before. That keeps reads and writes in flight together.
#pragma once

#include "kernels/cosmo/stencils.h"
#include "kernels/grid/streaming.h"
#include <omp.h>
#include <stdalign.h>

// The two ways take turns every so many columns.
enum { PIECE = ROW_ALIGNMENT / sizeof(Real) };

typedef struct {
    Columns columns;
    int64_t first, count; // at most CPU_COLUMNS, and 0 for no block
} Block;

// What the way up carries from one level to the next.
typedef struct {
    Real wind[CPU_COLUMNS], value[CPU_COLUMNS], source[CPU_COLUMNS];
    Real value_below[CPU_COLUMNS], upper_below[CPU_COLUMNS], right_below[CPU_COLUMNS];
} Ascent;

// One level of a block, after elimination.
typedef struct {
    Real upper[CPU_COLUMNS], right[CPU_COLUMNS];
} Slot;

static void start_ascent(const Block *block, Ascent *ascent) {
    for (int64_t x = 0; x < block->count; x++) {
        const Level level = level_at(&block->columns, block->first + x, 0);
        ascent->value[x] = level.value, ascent->source[x] = level.source;
        ascent->wind[x] = ascent->value_below[x] = ascent->upper_below[x] = ascent->right_below[x] = 0;
    }
}

// Levels are too far apart for the processor to find the next by itself.
POINTWISE void prefetch_piece(const Columns *columns, int64_t first, int64_t z) {
    const int64_t cell = z * columns->level_stride + first;
    prefetch_run(columns->wind + z * columns->wind_level_stride + first, ROW_ALIGNMENT);
    prefetch_run(columns->stage + cell, ROW_ALIGNMENT);
    prefetch_run(columns->position + cell, ROW_ALIGNMENT);
    prefetch_run(columns->slow_tendency + cell, ROW_ALIGNMENT);
    prefetch_run(columns->tendency + cell, ROW_ALIGNMENT);
}

POINTWISE void eliminate_piece(const Block *block, int64_t first, int64_t count, int64_t z, int64_t nz, Ascent *ascent,
                               Slot *slot) {
    const int64_t z_above = min_int64(z + 1, nz - 1);
    const Real is_open_above = (Real)(z + 1 < nz);
    prefetch_piece(&block->columns, block->first + first, min_int64(z + 2, nz - 1));
#pragma GCC ivdep
    for (int64_t x = first; x < first + count; x++) {
        const Level own = {ascent->wind[x], ascent->value[x], ascent->source[x]},
                    above = level_at(&block->columns, block->first + x, z_above);
        const Eliminated row = eliminate((Eliminated){ascent->upper_below[x], ascent->right_below[x]}, -own.wind,
                                         is_open_above * above.wind, ascent->value_below[x], own, above.value);
        slot->upper[x] = ascent->upper_below[x] = row.upper;
        slot->right[x] = ascent->right_below[x] = row.right;
        ascent->value_below[x] = own.value;
        ascent->wind[x] = above.wind, ascent->value[x] = above.value, ascent->source[x] = above.source;
    }
}

POINTWISE void substitute_piece(const Block *block, int64_t first, int64_t count, int64_t z, const Slot *slot,
                                Real *restrict solved, bool bypasses_cache) {
    for (int64_t x = first; x < first + count; x++) solved[x] = slot->right[x] - slot->upper[x] * solved[x];
    write_row(block->columns.result + z * block->columns.level_stride + block->first + first, solved + first,
              count * (int64_t)sizeof(Real), bypasses_cache);
}

// The rising block fills each slot as the falling one empties it, so their order turns round from sweep to sweep.
static void sweep(const Block rising, const Block falling, const Field *grid, Slot *slots, bool is_reversed) {
    const int64_t nz = grid->nz, width = max_int64(rising.count, falling.count);
    const bool bypasses_cache = outgrows_caches(grid);
    alignas(ROW_ALIGNMENT) Real solved[CPU_COLUMNS] = {0};
    alignas(ROW_ALIGNMENT) Ascent ascent;
    start_ascent(&rising, &ascent);
    for (int64_t up = 0, down = nz - 1; up < nz; up++, down--) {
        Slot *slot = &slots[is_reversed ? down : up];
        for (int64_t x = 0; x < width; x += PIECE) { // whole pieces are apart, so that their loops unroll
            if (x + PIECE <= falling.count) {
                substitute_piece(&falling, x, PIECE, down, slot, solved, bypasses_cache);
            } else if (x < falling.count) {
                substitute_piece(&falling, x, falling.count - x, down, slot, solved, bypasses_cache);
            }
            if (x + PIECE <= rising.count) {
                eliminate_piece(&rising, x, PIECE, up, nz, &ascent, slot);
            } else if (x < rising.count) {
                eliminate_piece(&rising, x, rising.count - x, up, nz, &ascent, slot);
            }
        }
    }
}

static void advect(const StepContext *context) {
    const Field *grid = &context->fields[ADVECTION_RESULT];
    const int64_t blocks = divide_up(grid->nx, CPU_COLUMNS);
#pragma omp parallel num_threads(context->threads)
    {
        Slot *slots = (Slot *)context->fields[ADVECTION_SCRATCH].values + grid->nz * omp_get_thread_num();
        Block falling = {0};
        bool is_reversed = false;
#pragma omp for schedule(static) nowait
        for (int64_t task = 0; task < grid->ny * blocks; task++) {
            const int64_t first = task % blocks * CPU_COLUMNS;
            const Block rising = {columns_of_row(context->fields, task / blocks), first,
                                  min_int64(CPU_COLUMNS, grid->nx - first)};
            sweep(rising, falling, grid, slots, is_reversed);
            falling = rising;
            is_reversed = !is_reversed;
        }
        sweep((Block){0}, falling, grid, slots, is_reversed);
        finish_rows();
    }
}
