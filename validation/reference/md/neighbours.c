// The reference's neighbour search: cells at least as wide as the cutoff, found afresh at every step.
// Only occupied cells are stored, so an empty box costs nothing.
#include "validation/reference/md/system.h"

#include <string.h>

enum { CELL_BITS = 21 };

typedef struct CellEntry {
    uint64_t cell;
    int64_t particle;
    double position[3];
} CellEntry;

void cell_index_allocate(System *system) {
    CellIndex *index = &system->index;
    index->radius = 1.01 * system->model.cutoff; // a judge must see the pairs just outside it too
    index->bucket_mask = 1;
    while (index->bucket_mask < (uint64_t)system->count) index->bucket_mask = 2 * index->bucket_mask + 1;
    index->bucket_start = ARENA_NEW(&system->arena, int64_t, (int64_t)index->bucket_mask + 2);
    index->entries = ARENA_NEW(&system->arena, CellEntry, system->count);
    index->cell_of = ARENA_NEW(&system->arena, uint64_t, system->count);
}

static uint64_t bucket_of(const CellIndex *index, uint64_t cell) {
    return (cell + ((cell >> CELL_BITS) * 0x9E3779B97F4A7C15 >> 30)) & index->bucket_mask;
}

void cell_index_fill(System *system) {
    CellIndex *index = &system->index;
    for (int axis = 0; axis < 3; axis++) {
        const double cells = box_width(&system->model.box, axis) / index->radius;
        index->cells[axis] = (int64_t)fmin(fmax(cells, 1), 1 << CELL_BITS);
        index->reach[axis] = (int64_t)ceil(1 / fmin(cells, 1));
    }
    memset(index->bucket_start, 0, (index->bucket_mask + 2) * sizeof *index->bucket_start);
    for (int64_t i = 0; i < system->count; i++) {
        double fraction[3];
        fractions_in_box(&system->model.box, system->particles[i].position, fraction);
        index->cell_of[i] = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double cells = (double)index->cells[axis];
            index->cell_of[i] |= (uint64_t)fmin(fmax(fraction[axis] * cells, 0), cells - 1) << (CELL_BITS * axis);
        }
        index->bucket_start[bucket_of(index, index->cell_of[i])]++;
    }
    // Each bucket's end, which the loop below lowers to its start.
    for (uint64_t bucket = 0; bucket <= index->bucket_mask; bucket++)
        index->bucket_start[bucket + 1] += index->bucket_start[bucket];
    for (int64_t i = system->count - 1; i >= 0; i--) {
        const double *x = system->particles[i].position;
        index->entries[--index->bucket_start[bucket_of(index, index->cell_of[i])]] =
            (CellEntry){index->cell_of[i], i, {x[0], x[1], x[2]}};
    }
}

// Visits the particles of one cell, as their images `boxes` away.
static void visit_cell(const System *system, int64_t i, uint64_t cell, const double boxes[3], VisitNeighbour *visit,
                       Tally *tally) {
    const CellIndex *index = &system->index;
    const double *own = system->particles[i].position, radius_squared = index->radius * index->radius;
    const int64_t itself = boxes[0] == 0 && boxes[1] == 0 && boxes[2] == 0 ? i : -1;
    double shift[3];
    from_fractions(&system->model.box, boxes, shift);
    const int64_t *range = &index->bucket_start[bucket_of(index, cell)];
    for (const CellEntry *other = index->entries + range[0]; other < index->entries + range[1]; other++) {
        const double *x = other->position;
        const double apart[3] = {own[0] - x[0] - shift[0], own[1] - x[1] - shift[1], own[2] - x[2] - shift[2]};
        const double r_squared = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
        if (r_squared < radius_squared && other->cell == cell && other->particle != itself)
            visit(system, i, other->particle, apart, sqrt(r_squared), tally);
    }
}

void visit_neighbours(const System *system, int64_t i, VisitNeighbour *visit, Tally *tally) {
    const CellIndex *index = &system->index;
    int64_t low[3], high[3], at[3];
    for (int axis = 0; axis < 3; axis++) {
        const int64_t own = (int64_t)(index->cell_of[i] >> (CELL_BITS * axis) & ((1 << CELL_BITS) - 1));
        const bool is_open = system->model.box.is_open[axis];
        low[axis] = is_open ? max_int64(own - 1, 0) : own - index->reach[axis];
        high[axis] = is_open ? min_int64(own + 1, index->cells[axis] - 1) : own + index->reach[axis];
    }
    for (at[2] = low[2]; at[2] <= high[2]; at[2]++) {
        for (at[1] = low[1]; at[1] <= high[1]; at[1]++) {
            for (at[0] = low[0]; at[0] <= high[0]; at[0]++) {
                uint64_t cell = 0;
                double boxes[3];
                for (int axis = 0; axis < 3; axis++) {
                    const int64_t count = index->cells[axis];
                    const int64_t crossing = count == 1 ? at[axis] : (at[axis] >= count) - (at[axis] < 0);
                    boxes[axis] = (double)crossing;
                    cell |= (uint64_t)(at[axis] - crossing * count) << (CELL_BITS * axis);
                }
                visit_cell(system, i, cell, boxes, visit, tally);
            }
        }
    }
}
