#include "validation/reference/grid/cells.h"

#include "kernels/runtime/philox.h"
#include <stdlib.h>

enum { BOX_COUNT = 32 };

static int compare_keys(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static int64_t site_at(const GridProblem *grid, int64_t x, int64_t y, int64_t z) {
    const int64_t nx = grid->nx, ny = grid->ny, nz = grid->nz;
    return ((z % nz + nz) % nz * ny + (y % ny + ny) % ny) * nx + (x % nx + nx) % nx;
}

Cell *list_cells(const GridProblem *grid, const Patch *patch, Arena *arena) {
    static const int offsets[SIDE_COUNT][3] = {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}};
    const int64_t count = patch ? patch->count : grid->problem.site_count;
    Cell *cells = ARENA_NEW(arena, Cell, count);
    if (!cells) return NULL;
#pragma omp parallel for schedule(static) if (count > 100000)
    for (int64_t k = 0; k < count; k++) {
        const int64_t site = cells[k].site = patch ? patch->sites[k] : k;
        const int64_t x = site % grid->nx, y = site / grid->nx % grid->ny, z = site / grid->nx / grid->ny;
        for (int side = 0; side < SIDE_COUNT; side++) {
            const int64_t other = site_at(grid, x + offsets[side][0], y + offsets[side][1], z + offsets[side][2]);
            const int64_t *found =
                patch ? bsearch(&other, patch->sites, (size_t)count, sizeof other, compare_keys) : NULL;
            cells[k].neighbour[side] = !patch ? other : found ? found - patch->sites : k;
        }
    }
    return cells;
}

// Each key is twice a site, plus 1 in the halo, so that sorting puts a site's claim to be core first.
static void add_box(const GridProblem *grid, const int64_t corner[3], const int64_t core[3], const int64_t halo[3],
                    int64_t **keys) {
    for (int64_t z = -halo[2]; z < core[2] + halo[2]; z++) {
        for (int64_t y = -halo[1]; y < core[1] + halo[1]; y++) {
            for (int64_t x = -halo[0]; x < core[0] + halo[0]; x++) {
                const bool is_halo = x < 0 || y < 0 || z < 0 || x >= core[0] || y >= core[1] || z >= core[2];
                *(*keys)++ = 2 * site_at(grid, corner[0] + x, corner[1] + y, corner[2] + z) + is_halo;
            }
        }
    }
}

bool choose_grid_patch(const GridProblem *grid, const int64_t core[3], const int64_t halo[3], uint64_t seed,
                       Arena *arena, Patch *patch, Error *error) {
    int64_t count = BOX_COUNT;
    for (int axis = 0; axis < 3; axis++) count *= core[axis] + 2 * halo[axis];
    *patch = (Patch){0, ARENA_NEW(arena, int64_t, count), ARENA_NEW(arena, uint8_t, count)};
    if (!arena_ok(arena, error)) return false;
    int64_t *keys = patch->sites, *next = keys;
    for (uint32_t box = 0; box < BOX_COUNT; box++) {
        const RandomBits bits = random_bits(seed, box, 0, 0);
        int64_t corner[3];
        for (int axis = 0; axis < 3; axis++) corner[axis] = box == 0 ? -core[axis] / 2 : bits.word[axis];
        add_box(grid, corner, core, halo, &next);
    }
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    for (int64_t k = 0; k < count; k++) {
        const int64_t key = keys[k];
        if (patch->count > 0 && patch->sites[patch->count - 1] == key / 2) continue;
        patch->is_core[patch->count] = key % 2 == 0;
        patch->sites[patch->count++] = key / 2;
    }
    return true;
}
