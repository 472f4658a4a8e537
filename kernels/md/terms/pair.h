// One pair of atoms, in each form of potential. docs/md-forces.md has the equations.
//
// Include a back end's lanes.h first. It defines Lanes, a FastReal on the GPU and a vector of them on the
// CPU, with WordLanes, LaneMask and the functions lanes_*. Pass `loop` as a constant.
//
// An atom paired with itself counts for nothing, so lists use that as padding.
#pragma once

#include "kernels/md/engine.h"
#include "kernels/md/tables.h"

typedef struct {
    Lanes vector[3]; // from the neighbour to the atom
    Lanes squared;
} Separation;

// The atom whose neighbours these are.
typedef struct {
    FastWord type;
    FastReal charge, embedding_slope;
} Centre;

typedef struct {
    Separation apart;
    WordLanes kinds;
    Lanes inverse_r;        // for the loops past LOOP_LJ
    Lanes embedding_slopes; // of an alloy's atoms; with one type they are in `kinds`
} Neighbours;

typedef struct {
    Lanes force_over_r; // 0 outside the cutoff
    LaneMask is_inside;
} PairForce;

// The signed value of a difference of Site coordinates, modulo 2^SITE_BITS.
POINTWISE Lanes site_offset(FastWord own, WordLanes other) {
#if FAST_REAL_BITS == 64
    // Placed under the exponent of 2^52, the bits are a double. Most processors convert more slowly.
    const uint64_t half_period = UINT64_C(1) << 51, exponent = UINT64_C(0x433) << 52;
    return lanes_from_bits((((own + half_period) - other) & (2 * half_period - 1)) | exponent) - 0x1.8p52;
#else
    return lanes_from_signed(own - other);
#endif
}

POINTWISE Separation separation_of(const FastReal site_scale[TRIANGLE_SIZE], bool is_upright, const Site *own,
                                   const WordLanes other[3]) {
    Lanes offset[3];
    for (int axis = 0; axis < 3; axis++) offset[axis] = site_offset(own->coordinate[axis], other[axis]);
    const Lanes upright[3] = DIAGONAL_TIMES(site_scale, offset);
    const Lanes tilted[3] = TRIANGLE_TIMES(site_scale, offset);
    Separation apart;
    for (int axis = 0; axis < 3; axis++) apart.vector[axis] = is_upright ? upright[axis] : tilted[axis];
    const Lanes *d = apart.vector;
    apart.squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
    return apart;
}

POINTWISE Neighbours neighbours_at(PairLoop loop, Separation apart, WordLanes kinds) {
    const Neighbours neighbours = {apart, kinds, loop > LOOP_LJ ? lanes_inverse_root(apart.squared) : lanes_of(0),
                                   lanes_of(0)};
    return neighbours;
}

POINTWISE bool has_charges(const MdConstants *constants, PairLoop loop) {
    return loop == LOOP_CHARGED_LJ || ((loop == LOOP_SWITCHED_LJ || loop == LOOP_CURVES) && constants->screening.is_on);
}

POINTWISE Centre centre_of(const MdConstants *constants, const MdTables *tables, PairLoop loop, FastWord kind,
                           FastReal embedding_slope) {
    const Centre centre = {loop == LOOP_EMBEDDED ? 0 : kind & TYPE_MASK,
                           has_charges(constants, loop) ? tables->charges[kind >> TYPE_BITS] : 0, embedding_slope};
    return centre;
}

POINTWISE Lanes cube(Lanes x) { return x * x * x; }

// `terms` are the four of an LjTerms.
POINTWISE PairForce lj_pair(bool shifts_force, Lanes r2, Lanes inverse_r2, const Lanes terms[4], Lanes *totals) {
    const Lanes sigma_squared = terms[0], epsilon = terms[1], cutoff_squared = terms[2], force_shift = terms[3];
    const Lanes s6 = cube(sigma_squared * inverse_r2);
    Lanes force_over_r = (48 * epsilon * s6 - 24 * epsilon) * (s6 * inverse_r2);
    if (shifts_force) force_over_r -= force_shift * lanes_sqrt(inverse_r2);
    const LaneMask is_inside = lanes_between_zero_and(cutoff_squared, r2);
    if (totals) {
        const Lanes s6_at_cutoff = cube(sigma_squared * lanes_reciprocal(cutoff_squared));
        Lanes shift = 4 * epsilon * s6_at_cutoff * (s6_at_cutoff - 1);
        if (shifts_force) shift -= (lanes_sqrt(r2) - lanes_sqrt(cutoff_squared)) * force_shift;
        totals[TOTAL_PAIR_ENERGY] += lanes_where(is_inside, 4 * epsilon * s6 * (s6 - 1));
        totals[TOTAL_ENERGY_SHIFT] += lanes_where(is_inside, shift);
    }
    const PairForce pair = {lanes_where(is_inside, force_over_r), is_inside};
    return pair;
}

POINTWISE Lanes positive_part(Lanes x) { return lanes_where(lanes_less(lanes_of(0), x), x); }

// Both switches bring the energy to zero at the cutoff, so they leave nothing to shift.
POINTWISE PairForce switched_lj_pair(const SwitchTerms *own, Lanes r2, Lanes inverse_r, const Lanes terms[4],
                                     Lanes *totals) {
    const Lanes sigma_squared = terms[0], depth = 4 * terms[1], inverse_r2 = inverse_r * inverse_r;
    const Lanes s6 = cube(sigma_squared * inverse_r2);
    Lanes energy = s6 * (s6 - 1), force_over_r = (12 * s6 - 6) * (s6 * inverse_r2); // both over `depth`
    if (own->is_force_switch) {
        const PowerSwitch *high = &own->repulsion, *low = &own->dispersion;
        const Lanes s = positive_part(r2 * inverse_r * own->per_cutoff - own->from);
        const Lanes at_cutoff = cube(sigma_squared * own->per_cutoff_squared), weight = at_cutoff * s * s;
        const Lanes square = at_cutoff * high->square - low->square, cubic = (at_cutoff * high->cube - low->cube) * s;
        force_over_r += weight * (square + cubic) * (inverse_r * own->per_cutoff);
        energy -= weight * s * (square * (FastReal)(1.0 / 3) + cubic * (FastReal)0.25) +
                  at_cutoff * (at_cutoff * high->shift - low->shift);
    } else {
        const Lanes t = positive_part(r2 - own->from_squared) * own->per_width_squared;
        const Lanes factor = (1 - t) * (1 - t) * (1 + 2 * t);
        force_over_r = force_over_r * factor + energy * t * (1 - t) * (12 * own->per_width_squared);
        energy *= factor;
    }
    const LaneMask is_inside = lanes_between_zero_and(terms[2], r2);
    if (totals) totals[TOTAL_PAIR_ENERGY] += lanes_where(is_inside, depth * energy);
    const PairForce pair = {lanes_where(is_inside, depth * force_over_r), is_inside};
    return pair;
}

typedef struct {
    Lanes per_spacing, start, limit;
    WordLanes first_piece;
} CurveLanes;

typedef struct {
    Lanes value, slope;
} CurvePoint;

POINTWISE CurveLanes curve_lanes(const CurveTerms *terms) {
    const CurveLanes curve = {lanes_of(terms->per_spacing), lanes_of(terms->start), lanes_of(terms->limit),
                              lanes_of_word(terms->first_piece)};
    return curve;
}

// The curves of a row for the neighbours' types.
POINTWISE CurveLanes curves_for(const CurveTerms *row, int type_count, WordLanes kinds) {
    Lanes words[4];
    lanes_rows_of_table(row, type_count, kinds & TYPE_MASK, words);
    const CurveLanes curve = {words[0], words[1], words[2], lanes_to_bits(words[3])};
    return curve;
}

// `t` is the place within the piece whose powers are `c`.
POINTWISE CurvePoint piece_at(const Lanes c[4], const CurveLanes *curve, Lanes t) {
    const CurvePoint point = {c[0] + t * (c[1] + t * (c[2] + t * c[3])),
                              (c[1] + t * (2 * c[2] + 3 * t * c[3])) * curve->per_spacing};
    return point;
}

// What a curve of distance gives. Only an energy may start later than 0.
typedef enum { CURVE_ENERGY, CURVE_ENERGY_TIMES_R, CURVE_DENSITY } CurveQuantity;

// The lanes that are not wanted get a point of no meaning. A distance before the start gives NaN, which stops the run.
POINTWISE CurvePoint curve_at_distance(const MdTables *tables, CurveQuantity quantity, const CurveLanes *curve, Lanes r,
                                       LaneMask is_wanted) {
    Lanes place = lanes_where(is_wanted, r * curve->per_spacing - curve->start), piece = place, whole, c[4];
    if (quantity == CURVE_ENERGY) {
        const LaneMask is_too_close = lanes_less(place, lanes_of(0));
        piece = lanes_select(is_too_close, lanes_of(0), place);
        place = lanes_select(is_too_close, lanes_of(NAN), place);
    }
    const WordLanes index = curve->first_piece + lanes_truncate(piece, &whole);
    if (quantity == CURVE_DENSITY) {
        lanes_texture_rows(tables->pieces, tables->density_texture, index, is_wanted, c);
    } else {
        lanes_wanted_rows(tables->pieces, index, is_wanted, c);
    }
    return piece_at(c, curve, place - whole);
}

POINTWISE CurveLanes pair_curves(const MdConstants *constants, const MdTables *tables, PairLoop loop, const Centre *own,
                                 WordLanes kinds) {
    return loop == LOOP_EMBEDDED
               ? curve_lanes(&tables->first_curve)
               : curves_for(tables->curves + own->type * (size_t)constants->type_count, constants->type_count, kinds);
}

POINTWISE PairForce curve_pair(const MdConstants *constants, const MdTables *tables, const Centre *own,
                               const Neighbours *others, Lanes inverse_r, Lanes *totals) {
    const CurveLanes curve = pair_curves(constants, tables, LOOP_CURVES, own, others->kinds);
    const LaneMask is_inside = lanes_between_zero_and(curve.limit, others->apart.squared);
    const CurvePoint energy =
        curve_at_distance(tables, CURVE_ENERGY, &curve, others->apart.squared * inverse_r, is_inside);
    if (totals) {
        Lanes at_cutoff[4];
        lanes_rows(tables->pieces, curve.first_piece - 1, at_cutoff);
        totals[TOTAL_PAIR_ENERGY] += lanes_where(is_inside, energy.value);
        totals[TOTAL_ENERGY_SHIFT] += lanes_where(is_inside, at_cutoff[0]);
    }
    const PairForce pair = {lanes_where(is_inside, -energy.slope * inverse_r), is_inside};
    return pair;
}

// Between an atom and its neighbours. The order is that of the table of densities.
typedef enum { DENSITY_RECEIVED, DENSITY_GIVEN } DensityWay;

// The density that an atom of `type` gets from atoms of these kinds, or gives them, with its slope, where `is_inside`.
POINTWISE CurvePoint density_from(const MdConstants *constants, const MdTables *tables, PairLoop loop, DensityWay way,
                                  FastWord type, WordLanes kinds, Lanes r, LaneMask is_inside) {
    const size_t types = (size_t)constants->type_count;
    const CurveLanes curve = loop == LOOP_EMBEDDED ? curve_lanes(&tables->first_density)
                                                   : curves_for(tables->densities + (way * types + type) * types,
                                                                constants->type_count, kinds);
    return curve_at_distance(tables, CURVE_DENSITY, &curve, r, is_inside);
}

POINTWISE LaneMask is_within_density(const MdTables *tables, Lanes r2) {
    return lanes_between_zero_and(lanes_of(tables->first_density.limit), r2);
}

POINTWISE Lanes density_of_pair(const MdConstants *constants, const MdTables *tables, PairLoop loop, DensityWay way,
                                FastWord type, const Neighbours *others) {
    const LaneMask is_inside = is_within_density(tables, others->apart.squared);
    const Lanes r = others->apart.squared * others->inverse_r;
    return lanes_where(is_inside, density_from(constants, tables, loop, way, type, others->kinds, r, is_inside).value);
}

POINTWISE CurvePoint embedding_at(const MdTables *tables, uint32_t kind, FastReal density) {
    const CurveLanes curve = curve_lanes(&tables->embeddings[kind & TYPE_MASK]);
    const Lanes place = density * curve.per_spacing - curve.start;
    const Lanes piece = lanes_select(lanes_less(place, curve.limit), place, curve.limit);
    Lanes whole, c[4];
    const WordLanes index = lanes_truncate(lanes_where(lanes_less(lanes_of(0), piece), piece), &whole);
    lanes_rows(tables->pieces, curve.first_piece + index, c);
    return piece_at(c, &curve, place - whole);
}

POINTWISE PairForce embedded_pair(const MdConstants *constants, const MdTables *tables, PairLoop loop,
                                  const Centre *own, const Neighbours *others, Lanes inverse_r, Lanes *totals) {
    const Lanes r = others->apart.squared * inverse_r;
    const LaneMask is_inside = is_within_density(tables, others->apart.squared);
    const CurveLanes curve = pair_curves(constants, tables, loop, own, others->kinds);
    const CurvePoint times_r = curve_at_distance(tables, CURVE_ENERGY_TIMES_R, &curve, r, is_inside);
    const Lanes received =
        density_from(constants, tables, loop, DENSITY_RECEIVED, own->type, others->kinds, r, is_inside).slope;
    const Lanes given =
        loop == LOOP_EMBEDDED
            ? received
            : density_from(constants, tables, loop, DENSITY_GIVEN, own->type, others->kinds, r, is_inside).slope;
    const Lanes other_slopes = loop == LOOP_EMBEDDED ? lanes_from_bits(others->kinds) : others->embedding_slopes;
    const Lanes energy = times_r.value * inverse_r;
    const Lanes slope = (times_r.slope - energy) * inverse_r + own->embedding_slope * received + other_slopes * given;
    if (totals) totals[TOTAL_PAIR_ENERGY] += lanes_where(is_inside, energy);
    const PairForce pair = {lanes_where(is_inside, -slope * inverse_r), is_inside};
    return pair;
}

// Even and odd powers apart, which halves the chain of dependent operations.
POINTWISE Lanes screening_series_at(const Screening *screening, const FastReal terms[LONG_SERIES], Lanes t) {
    const Lanes t2 = t * t;
    Lanes even = lanes_of(terms[SHORT_SERIES - 2]), odd = lanes_of(terms[SHORT_SERIES - 1]);
    if (screening->is_long) {
        even = lanes_of(terms[LONG_SERIES - 2]), odd = lanes_of(terms[LONG_SERIES - 1]);
        UNROLLED for (int k = LONG_SERIES - 4; k >= SHORT_SERIES - 2; k -= 2) even = even * t2 + terms[k],
                                                                              odd = odd * t2 + terms[k + 1];
    }
    UNROLLED for (int k = SHORT_SERIES - 4; k >= 0; k -= 2) even = even * t2 + terms[k], odd = odd * t2 + terms[k + 1];
    return even + t * odd;
}

POINTWISE void add_screened_pair(const Screening *screening, Lanes product, Lanes r2, Lanes inverse_r, PairForce *pair,
                                 Lanes *totals) {
    const LaneMask is_inside = lanes_between_zero_and(lanes_of(screening->cutoff_squared), r2);
    const Lanes t = r2 * screening->per_square - 1;
    pair->force_over_r +=
        lanes_where(is_inside, product * (cube(inverse_r) - screening_series_at(screening, screening->force, t)));
    pair->is_inside |= is_inside;
    if (!totals) return;
    totals[TOTAL_SCREENED_ENERGY] +=
        lanes_where(is_inside, product * (inverse_r - screening_series_at(screening, screening->energy, t)));
    totals[TOTAL_SCREENED_SHIFT] += lanes_where(is_inside, product * screening->shift);
}

// Adds what a force along `apart` gives to the virial.
POINTWISE void add_virial(const Separation *apart, Lanes force_over_r, bool has_tensor, Lanes *totals) {
    totals[TOTAL_VIRIAL] += force_over_r * apart->squared;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) {
        if (has_tensor)
            totals[TOTAL_VIRIAL_TENSOR + k] += force_over_r * apart->vector[ROW_OF(k)] * apart->vector[COLUMN_OF(k)];
    }
}

// Without the charges. `totals`, unless NULL, gains the energy.
POINTWISE PairForce potential_force(const MdConstants *constants, const MdTables *tables, PairLoop loop,
                                    const Centre *own, const Neighbours *others, Lanes *totals) {
    const Lanes r2 = others->apart.squared, inverse_r = others->inverse_r;
    PairForce pair;
    if (loop == LOOP_PLAIN) {
        const LjTerms *only = &constants->first_pair;
        const Lanes terms[4] = {lanes_of(only->sigma_squared), lanes_of(only->epsilon), lanes_of(only->cutoff_squared),
                                lanes_of(0)};
        pair = lj_pair(false, r2, lanes_reciprocal(r2), terms, totals);
    } else if (loop <= LOOP_SWITCHED_LJ) {
        Lanes terms[4];
        lanes_rows_of_table(tables->pairs + own->type * (size_t)constants->type_count, constants->type_count,
                            others->kinds & TYPE_MASK, terms);
        pair = loop == LOOP_SWITCHED_LJ
                   ? switched_lj_pair(&constants->lj_switch, r2, inverse_r, terms, totals)
                   : lj_pair(constants->shifts_force, r2,
                             loop == LOOP_LJ ? lanes_reciprocal(r2) : inverse_r * inverse_r, terms, totals);
    } else {
        pair = loop == LOOP_CURVES ? curve_pair(constants, tables, own, others, inverse_r, totals)
                                   : embedded_pair(constants, tables, loop, own, others, inverse_r, totals);
    }
    return pair;
}

// The totals other than energies; with LOOP_PLAIN, not the tensor.
POINTWISE void add_pair_totals(PairLoop loop, const Separation *apart, const PairForce *pair, Lanes *totals) {
    add_virial(apart, pair->force_over_r, loop != LOOP_PLAIN, totals);
    totals[TOTAL_PAIRS] += lanes_where(pair->is_inside, lanes_of(1));
}

// `totals`, unless NULL, gains this pair's share of the first PAIR_TOTAL_COUNT totals.
POINTWISE PairForce pair_force(const MdConstants *constants, const MdTables *tables, PairLoop loop, const Centre *own,
                               const Neighbours *others, Lanes *totals) {
    PairForce pair = potential_force(constants, tables, loop, own, others, totals);
    if (has_charges(constants, loop)) {
        const Lanes charges = lanes_of_table(tables->charges, tables->charges_count, others->kinds >> TYPE_BITS);
        add_screened_pair(&constants->screening, own->charge * charges, others->apart.squared, others->inverse_r, &pair,
                          totals);
    }
    if (totals) add_pair_totals(loop, &others->apart, &pair, totals);
    return pair;
}
