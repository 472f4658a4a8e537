// An atom's share of a pair or embedded-atom potential, for the cpu and gpu back ends. It has half of each pair's
// energy and virial, and its own embedding energy.
//
// The heat flux needs more. With the site energy U_j = F_j(rho_j) + (1/2) sum_i phi(r_ij), the flux virial of atom i is
// the sum over its neighbours j of -(dU_j / dr) d d / r, which has the neighbour's embedding slope and not the mean of
// the two (Fan et al., Phys. Rev. B 92, 094301, 2015).
#pragma once

#include "kernels/md/analysis/buckets.h"
#include "kernels/md/analysis/transport_layout.h"

// Bucket b holds the entries from starts[b] to starts[b + 1] - 1.
typedef struct {
    ShareSearch search;
    PairPotential potential;
    const ShareEntry *entries;
    const uint32_t *starts;
    Knot *embedded; // of each entry: its embedding energy, and the slope of that with the density
} ShareWork;

POINTWISE uint32_t lowest_bit(uint32_t bits) {
#ifdef __CUDACC__
    return (uint32_t)__ffs((int)bits) - 1;
#else
    return (uint32_t)__builtin_ctz(bits);
#endif
}

POINTWISE ShareEntry share_entry_of(const PairGrid *grid, const uint64_t *fractions, const int32_t *type,
                                    int64_t atom_index) {
    double fraction[3];
    int32_t at[3];
    for (int axis = 0; axis < 3; axis++) {
        fraction[axis] = fraction_of(fractions[3 * atom_index + axis]);
        at[axis] = cell_along(grid, fraction, axis);
    }
    const ShareEntry entry = {TRIANGLE_TIMES(grid->edges, fraction), number_of_cell(grid, at), (uint32_t)atom_index,
                              type[atom_index]};
    return entry;
}

// As a Curve is defined: its first piece goes on below it, and a straight line above it.
POINTWISE Knot spline_at(const PairPotential *potential, const KnotRange *range, double x) {
    const double place = (x - range->start) * range->per_spacing;
    const int32_t piece = !(place > 0) ? 0 : place < range->count - 2 ? (int32_t)place : range->count - 2;
    const Knot left = potential->knots[range->first + piece], right = potential->knots[range->first + piece + 1];
    const double t = place - piece, spacing = 1 / range->per_spacing, rise = right.value - left.value;
    const double linear = left.slope * spacing, cubic = linear + right.slope * spacing - 2 * rise,
                 quadratic = rise - linear - cubic;
    const Knot within = {left.value + t * (linear + t * (quadratic + t * cubic)),
                         (linear + t * (2 * quadratic + 3 * t * cubic)) * range->per_spacing};
    const Knot beyond = {right.value + (t - 1) * spacing * right.slope, right.slope};
    return t > 1 ? beyond : within;
}

// What the force switch adds to (cutoff / r)^power. `s` is r less the start of the switch, and `width` the cutoff less
// that, both in cutoffs. The slope is by s.
POINTWISE Knot force_switch_at(double power, double s, double width) {
    const double a = -power * (3 + (power + 1) * width) / (width * width),
                 b = power * (2 + (power + 1) * width) / (width * width * width);
    const Knot added = {width * width * width * (a / 3 + b * width / 4) - 1 - s * s * s * (a / 3 + b * s / 4),
                        -s * s * (a + b * s)};
    return added;
}

POINTWISE Knot lennard_jones_at(const LjSwitch *own, const PairTerms *terms, double r, double per_r) {
    const double s2 = terms->sigma * per_r * terms->sigma * per_r, s6 = s2 * s2 * s2, depth = 4 * terms->epsilon;
    Knot u = {depth * s6 * (s6 - 1), depth * s6 * (6 - 12 * s6) * per_r};
    if (own->kind == SWITCH_FORCE) {
        const double s = fmax(0.0, r - own->from) / own->cutoff, width = 1 - own->from / own->cutoff,
                     c2 = terms->sigma * terms->sigma / (own->cutoff * own->cutoff), c6 = c2 * c2 * c2;
        const Knot high = force_switch_at(12, s, width), low = force_switch_at(6, s, width);
        u.value += depth * c6 * (c6 * high.value - low.value);
        u.slope += depth * c6 * (c6 * high.slope - low.slope) / own->cutoff;
    } else if (own->kind == SWITCH_CHARMM && r > own->from) {
        const double span = own->cutoff * own->cutoff - own->from * own->from,
                     t = (r * r - own->from * own->from) / span, factor = (1 - t) * (1 - t) * (1 + 2 * t);
        u.slope = u.slope * factor - u.value * 12 * t * (1 - t) * r / span;
        u.value *= factor;
    }
    return u;
}

// Without any shift.
POINTWISE Knot pair_energy_at(const PairPotential *potential, const PairTerms *terms, double r, double per_r) {
    if (potential->form == PAIR_LJ) return lennard_jones_at(&potential->lj_switch, terms, r, per_r);
    Knot u = spline_at(potential, &terms->energy, r);
    if (potential->form == PAIR_EMBEDDED) u.value *= per_r, u.slope = (u.slope - u.value) * per_r;
    return u;
}

// It is 1 unless they are a special pair.
POINTWISE double weight_of_pair(const PairPotential *potential, uint32_t own, uint32_t other) {
    const Memberships *list = &potential->specials;
    if (!list->starts) return 1;
    for (int64_t k = list->starts[own]; k < list->starts[own + 1]; k++) {
        const Membership *pair = &list->items[k];
        if (pair->atoms[1 - pair->slot] == other) return potential->special_weights[pair->parameters - 1];
    }
    return 1;
}

// What an atom gathers from its neighbours.
typedef struct {
    double density, energy, site_energy;
    double virial[TRIANGLE_SIZE], flux_virial[TRIANGLE_SIZE];
} Gathered;

POINTWISE void gather_pair(const ShareWork *work, uint32_t place, uint32_t other, const double apart[3],
                           bool is_density_pass, Gathered *sums) {
    // The root and the reciprocal are slow, and this way neither waits for the other.
    const double squared = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2], r = sqrt(squared),
                 per_squared = 1 / squared, per_r = r * per_squared;
    const PairPotential *potential = &work->potential;
    const int own_type = work->entries[place].type, other_type = work->entries[other].type;
    const PairTerms *terms = &potential->pairs[own_type * potential->type_count + other_type];
    const double weight = weight_of_pair(potential, work->entries[place].index, work->entries[other].index);
    if (r >= terms->cutoff || weight == 0) return;
    if (is_density_pass) {
        sums->density += spline_at(potential, &terms->received, r).value;
        return;
    }
    Knot u = pair_energy_at(potential, terms, r, per_r);
    double shifted = u.value, own_pull = 0, other_pull = 0; // the pulls are dF / dr
    if (potential->form == PAIR_EMBEDDED) {
        const KnotRange *given = &potential->pairs[other_type * potential->type_count + own_type].received;
        own_pull = work->embedded[place].slope * spline_at(potential, &terms->received, r).slope;
        other_pull = work->embedded[other].slope * spline_at(potential, given, r).slope;
    } else {
        const Knot at_cutoff = terms->at_cutoff;
        const double tilt = potential->shifts_force ? at_cutoff.slope : 0;
        shifted -= at_cutoff.value + (r - terms->cutoff) * tilt;
        u.slope -= tilt;
    }
    sums->energy += weight * (potential->shifts_energy ? shifted : u.value) / 2;
    sums->site_energy += weight * shifted / 2;
    const double factor = -0.5 * weight * per_r, half = (u.slope + own_pull + other_pull) * factor,
                 flux = (u.slope + 2 * other_pull) * factor;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) {
        const double product = apart[ROW_OF(k)] * apart[COLUMN_OF(k)];
        sums->virial[k] += half * product;
        sums->flux_virial[k] += flux * product;
    }
}

// The cell `offset` from an atom's own, and how many boxes away that image of it is. False beyond an open face.
POINTWISE bool find_cell(const ShareSearch *search, const int32_t home[3], const int32_t offset[3], uint64_t *cell,
                         double boxes[3]) {
    int32_t at[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const int32_t cells = search->grid.cells[axis];
        at[axis] = home[axis] + offset[axis], boxes[axis] = 0;
        for (; at[axis] < 0; at[axis] += cells) boxes[axis]--;
        for (; at[axis] >= cells; at[axis] -= cells) boxes[axis]++;
        if (boxes[axis] != 0 && search->is_open[axis]) return false;
    }
    *cell = number_of_cell(&search->grid, at);
    return true;
}

// Few of a cell's atoms are within the cutoff. Listing those first spares a CPU the mispredicted branches, and lets the
// threads of a warp do their pairs together.
POINTWISE void gather_cell(const ShareWork *work, uint32_t place, uint64_t cell, const double boxes[3],
                           bool is_density_pass, Gathered *sums) {
    const PairGrid *grid = &work->search.grid;
    const double shift[3] = TRIANGLE_TIMES(grid->edges, boxes), *own = work->entries[place].position;
    const double from[3] = {own[0] - shift[0], own[1] - shift[1], own[2] - shift[2]};
    const uint32_t bucket = bucket_of(grid, cell), end = work->starts[bucket + 1],
                   itself = boxes[0] == 0 && boxes[1] == 0 && boxes[2] == 0 ? place : UINT32_MAX;
    for (uint32_t first = work->starts[bucket]; first < end; first += 32) {
        uint32_t near = 0; // a bit for each entry
        for (uint32_t k = 0; k < 32 && first + k < end; k++) {
            const ShareEntry *other = &work->entries[first + k];
            const double x = from[0] - other->position[0], y = from[1] - other->position[1],
                         z = from[2] - other->position[2];
            near |= (uint32_t)(x * x + y * y + z * z < grid->range_squared) << k;
        }
        for (; near != 0; near &= near - 1) {
            const uint32_t other = first + lowest_bit(near);
            const double *there = work->entries[other].position,
                         apart[3] = {from[0] - there[0], from[1] - there[1], from[2] - there[2]};
            if (other != itself && work->entries[other].cell == cell)
                gather_pair(work, place, other, apart, is_density_pass, sums);
        }
    }
}

// The square of the least distance along an axis from an atom to the cell `offset` from its own.
POINTWISE double gap_squared(const ShareSearch *search, const double position[3], const int32_t home[3],
                             const int32_t offset[3], int axis) {
    const double face = (home[axis] + offset[axis] + (offset[axis] < 0)) * search->sides[axis],
                 gap = face - position[axis];
    return offset[axis] == 0 || search->sides[axis] == 0 ? 0 : gap * gap;
}

// Pass `is_density_pass` as a constant.
POINTWISE Gathered gather_neighbours(const ShareWork *work, uint32_t place, bool is_density_pass) {
    const int32_t *reach = work->search.reach, *cells = work->search.grid.cells;
    const uint64_t own = work->entries[place].cell, row = own / (uint64_t)cells[0];
    const int32_t home[3] = {(int32_t)(own % (uint64_t)cells[0]), (int32_t)(row % (uint64_t)cells[1]),
                             (int32_t)(row / (uint64_t)cells[1])};
    Gathered sums = {0, 0, 0, {0}, {0}};
    int32_t offset[3];
    for (offset[2] = -reach[2]; offset[2] <= reach[2]; offset[2]++) {
        for (offset[1] = -reach[1]; offset[1] <= reach[1]; offset[1]++) {
            for (offset[0] = -reach[0]; offset[0] <= reach[0]; offset[0]++) {
                uint64_t cell = 0;
                double boxes[3], gap = 0;
                UNROLLED for (int axis = 0; axis < 3; axis++) gap +=
                    gap_squared(&work->search, work->entries[place].position, home, offset, axis);
                if (gap < work->search.grid.range_squared && find_cell(&work->search, home, offset, &cell, boxes))
                    gather_cell(work, place, cell, boxes, is_density_pass, &sums);
            }
        }
    }
    return sums;
}

// With PAIR_EMBEDDED, for every entry before any is shared.
POINTWISE void embed_entry(const ShareWork *work, uint32_t place) {
    const KnotRange *embedding = &work->potential.embeddings[work->entries[place].type];
    work->embedded[place] = spline_at(&work->potential, embedding, gather_neighbours(work, place, true).density);
}

POINTWISE void share_entry(const ShareWork *work, uint32_t place, double *shares) {
    const Gathered sums = gather_neighbours(work, place, false);
    const double embedding = work->potential.form == PAIR_EMBEDDED ? work->embedded[place].value : 0;
    double *row = shares + (int64_t)work->entries[place].index * SHARE_COUNT;
    row[SHARE_ENERGY] = sums.energy + embedding;
    row[SHARE_SITE_ENERGY] = sums.site_energy + embedding;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) {
        row[SHARE_VIRIAL + k] = sums.virial[k];
        row[SHARE_FLUX_VIRIAL + 3 * ROW_OF(k) + COLUMN_OF(k)] = sums.flux_virial[k];
        row[SHARE_FLUX_VIRIAL + 3 * COLUMN_OF(k) + ROW_OF(k)] = sums.flux_virial[k];
    }
}
