// What the cpu and gpu analysers do for one atom.
#pragma once

#include "kernels/md/analysis/buckets.h"
#include <math.h>

// Each back end says how it adds one to a slot of the histogram.
typedef struct Tally Tally;
POINTWISE void tally_pair(const Tally *tally, int slot);

POINTWISE PairEntry entry_of(const PairGrid *grid, const uint64_t *fractions, const int32_t *type,
                             const int64_t *molecule, int64_t atom_index) {
    PairEntry entry;
    int32_t at[3];
    for (int axis = 0; axis < 3; axis++) {
        entry.fraction[axis] = fraction_of(fractions[3 * atom_index + axis]);
        at[axis] = cell_along(grid, entry.fraction, axis);
    }
    entry.cell = number_of_cell(grid, at);
    entry.molecule = molecule ? molecule[atom_index] : 0;
    entry.group = grid->groups > 1 ? type[atom_index] : 0;
    return entry;
}

// `shift` leads to the image of `other`, in edges. Swapping the two changes no rounding.
POINTWISE void count_pair(const PairGrid *grid, const PairEntry *own, const PairEntry *other, const double shift[3],
                          const Tally *tally) {
    double fraction[3];
    for (int axis = 0; axis < 3; axis++) fraction[axis] = (other->fraction[axis] - own->fraction[axis]) + shift[axis];
    const double apart[3] = TRIANGLE_TIMES(grid->edges, fraction);
    const double squared = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
    if (squared >= grid->range_squared || (own->molecule != 0 && own->molecule == other->molecule)) return;
    const int bin = (int)(sqrt(squared) * grid->bins_per_length);
    const int row = own->group < other->group ? PAIR_ROW(own->group, other->group) : PAIR_ROW(other->group, own->group);
    if (bin < grid->bins) tally_pair(tally, row * grid->bins + bin);
}

// Counts the pairs of an entry with the later ones of its cell, and with the later half of the cells around that.
// Bucket b holds the entries from starts[b] to starts[b + 1] - 1, in any order.
POINTWISE void count_pairs_of(const PairGrid *grid, const PairEntry *entries, const uint32_t *starts, uint32_t place,
                              const Tally *tally) {
    enum { SIDE = 2 * CELL_REACH + 1, AROUND = SIDE * SIDE * SIDE, OWN = AROUND / 2 };
    const PairEntry own = entries[place];
    int32_t home[3];
    for (int axis = 0; axis < 3; axis++) home[axis] = cell_along(grid, own.fraction, axis);
    for (int neighbour = OWN; neighbour < AROUND; neighbour++) {
        const int offset[3] = {neighbour % SIDE, neighbour / SIDE % SIDE, neighbour / (SIDE * SIDE)};
        int32_t at[3];
        double shift[3] = {0, 0, 0};
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = home[axis] + offset[axis] - CELL_REACH;
            for (; at[axis] < 0; at[axis] += grid->cells[axis]) shift[axis]--;
            for (; at[axis] >= grid->cells[axis]; at[axis] -= grid->cells[axis]) shift[axis]++;
        }
        const uint64_t cell = number_of_cell(grid, at);
        const uint32_t bucket = bucket_of(grid, cell), end = starts[bucket + 1];
        for (uint32_t other = neighbour == OWN ? place + 1 : starts[bucket]; other < end; other++) {
            if (entries[other].cell == cell) count_pair(grid, &own, &entries[other], shift, tally);
        }
    }
}

// `element` is three times an atom index, plus an axis.
POINTWISE double unwrapped_fraction(const MdView *view, int64_t element) {
    return view->images[element] + fraction_of(view->fractions[element]);
}

// The displacement is the change of the fractions times the present edges, so a change of the box alone moves nothing.
POINTWISE void add_move(const MdView *view, const double *origin, int64_t atom_index, double inertia,
                        double sums[MOVE_SUM_COUNT]) {
    double fraction[3];
    for (int axis = 0; axis < 3; axis++)
        fraction[axis] = unwrapped_fraction(view, 3 * atom_index + axis) - origin[3 * atom_index + axis];
    const double move[3] = TRIANGLE_TIMES(view->box.edges, fraction);
    for (int axis = 0; axis < 3; axis++) {
        sums[MOVE_SUM + axis] += move[axis];
        sums[MOVE_WEIGHTED + axis] += inertia * move[axis];
        sums[MOVE_SQUARED] += move[axis] * move[axis];
    }
}
