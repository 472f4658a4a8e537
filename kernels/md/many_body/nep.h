// The neuroevolution potential NEP4: Fan et al., J. Chem. Phys. 157, 114801 (2022).
//
//   q_n = sum_j g_n(r_ij)       S_na = sum_j g_n(r_ij) b_a(d_ij / r_ij)       q_nl = invariants of S_n
//   U_i = sum_h w1_h tanh(sum_d w0_hd scale_d q_d - b0_h) - b1
//
// A team works on one atom: a warp on a GPU, and the lanes of a vector on a CPU. Its lanes are in turn the bonds, the
// harmonics a, the functions n, the neurons and the descriptors, and they hand their results on through a NepWork. So
// all lanes read the weights of one element, however many elements there are.
#pragma once

#include "kernels/md/many_body/harmonics.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster

// A team's memory. terms.h has its size.
typedef struct {
    FastReal *harmonics;   // [TEAM_WIDTH][HARMONIC_STRIDE], of a batch of bonds
    FastReal *functions;   // [TEAM_WIDTH][4], of a batch of bonds and a block of n
    FastReal *moments;     // [n][HARMONIC_STRIDE]: S_na, and later dU / dS_na
    FastReal *descriptors; // q, and later dU / dq
    FastReal *neurons;     // dU by each one's input
    // The back end fills in the rest. The bonds within the angular cutoff come first.
    FastReal *apart[3];
    FastWord *kinds, *places; // see bond_kind
    int type, angular_count, bond_count;
} NepWork;

POINTWISE NepWork nep_work_in(const NepTerms *nep, FastReal *memory, int most_bonds) {
    const int room = (most_bonds + PANEL - 1) / PANEL * PANEL;
    NepWork work;
    work.harmonics = memory;
    work.functions = work.harmonics + PANEL * HARMONIC_STRIDE;
    work.moments = work.functions + PANEL * 4;
    work.descriptors = work.moments + 4 * nep->angular.blocks * HARMONIC_STRIDE;
    work.neurons = work.descriptors + nep->backward.outputs;
    UNROLLED for (int axis = 0; axis < 3; axis++) work.apart[axis] = work.neurons + nep->forward.outputs + axis * room;
    work.kinds = (FastWord *)(work.apart[2] + room);
    work.places = work.kinds + room;
    work.type = work.angular_count = work.bond_count = 0;
    return work;
}

// Up to TEAM_WIDTH bonds. The lanes past the last are at the cutoff, and count for nothing.
typedef struct {
    Lanes apart[3], unit[3], r, inverse_r;
    WordLanes types;
} BondBatch;

POINTWISE BondBatch load_batch(const NepTerms *nep, const NepWork *work, int first) {
    const LaneMask exists = team_has(work->bond_count - first);
    BondBatch batch;
    UNROLLED for (int axis = 0; axis < 3; axis++) batch.apart[axis] =
        lanes_where(exists, team_load(work->apart[axis] + first));
    const Lanes r2 =
        lanes_select(exists, dot_product(batch.apart, batch.apart), lanes_of(2 * nep->radial.cutoff_squared));
    batch.inverse_r = lanes_inverse_root(r2);
    batch.r = r2 * batch.inverse_r;
    UNROLLED for (int axis = 0; axis < 3; axis++) batch.unit[axis] = batch.apart[axis] * batch.inverse_r;
    batch.types = lanes_to_bits(lanes_where(exists, lanes_from_bits(team_load_words(work->kinds + first)))) & TYPE_MASK;
    return batch;
}

// The argument of the Chebyshev polynomials, and the taper, with their slopes by distance.
typedef struct {
    CurvePoint argument, cut;
} Basis;

POINTWISE Basis basis_at(const NepFunctionTerms *functions, Lanes r) {
    const Lanes u = positive_part(1 - r * functions->per_cutoff);
    const Basis basis = {{2 * u * u - 1, -4 * functions->per_cutoff * u}, taper(u, lanes_of(functions->per_cutoff))};
    return basis;
}

// g_n for a block of n. The compiler drops the slopes where they are not used.
POINTWISE void functions_at(const ManyBodyTerms *terms, const NepFunctionTerms *functions, int centre, int block,
                            WordLanes types, const Basis *basis, CurvePoint g[4]) {
    const int type_count = terms->type_count;
    const Quad *row =
        terms->quads + functions->start + (centre * functions->blocks + block) * functions->basis_count * type_count;
    const Lanes twice_x = 2 * basis->argument.value;
    CurvePoint before = {basis->argument.value, lanes_of(1)}, present = {lanes_of(1), lanes_of(0)}; // T_-1 is T_1
    UNROLLED for (int n = 0; n < 4; n++) g[n].value = g[n].slope = lanes_of(0);
    for (int k = 0; k < functions->basis_count; k++, row += type_count) {
        Lanes c[4];
        lanes_rows_of_table(row, type_count, types, c);
        UNROLLED for (int n = 0; n < 4; n++) g[n].value += c[n] * present.value, g[n].slope += c[n] * present.slope;
        const CurvePoint next = {twice_x * present.value - before.value,
                                 twice_x * present.slope + (2 * present.value - before.slope)};
        before = present, present = next;
    }
    const Lanes chained = basis->cut.value * basis->argument.slope;
    UNROLLED for (int n = 0; n < 4; n++) {
        g[n].slope = g[n].slope * chained + g[n].value * basis->cut.slope;
        g[n].value *= basis->cut.value;
    }
}

POINTWISE void add_radial_descriptors(const ManyBodyTerms *terms, const NepWork *work, const BondBatch *batch) {
    const NepFunctionTerms *radial = &terms->nep.radial;
    const Basis basis = basis_at(radial, batch->r);
    NOT_UNROLLED for (int block = 0; block < radial->blocks; block++) {
        CurvePoint g[4];
        functions_at(terms, radial, work->type, block, batch->types, &basis, g);
        const Lanes values[4] = {g[0].value, g[1].value, g[2].value, g[3].value};
        team_add_sums(work->descriptors + 4 * block, values);
    }
}

// Over the first `count` bonds of the batch.
POINTWISE void add_moments(const ManyBodyTerms *terms, const NepWork *work, const BondBatch *batch, int count) {
    const NepFunctionTerms *angular = &terms->nep.angular;
    const Basis basis = basis_at(angular, batch->r);
    Lanes harmonics[HARMONIC_COUNT];
    find_harmonics(batch->unit, harmonics);
    UNROLLED for (int a = 0; a < HARMONIC_COUNT; a += 4)
        team_store_quads(work->harmonics + a, HARMONIC_STRIDE, TEAM_WIDTH, harmonics + a);
    NOT_UNROLLED for (int block = 0; block < angular->blocks; block++) {
        CurvePoint g[4];
        functions_at(terms, angular, work->type, block, batch->types, &basis, g);
        const Lanes values[4] = {g[0].value, g[1].value, g[2].value, g[3].value};
        team_store_quads(work->functions, 4, TEAM_WIDTH, values);
        team_sync();
        for (int a = 0; a < HARMONIC_COUNT; a += TEAM_WIDTH) {
            FastReal *rows = work->moments + 4 * block * HARMONIC_STRIDE + a;
            const int width = HARMONIC_COUNT - a;
            Lanes sums[4];
            UNROLLED for (int n = 0; n < 4; n++) sums[n] = team_load_some(rows + n * HARMONIC_STRIDE, width);
            for (int j = 0; j < count; j++) {
                const Lanes harmonic = team_load(work->harmonics + j * HARMONIC_STRIDE + a); // spare lanes are dropped
                const Quad of_bond = load_quad(work->functions + 4 * j);
                UNROLLED for (int n = 0; n < 4; n++) sums[n] += harmonic * of_bond.value[n];
            }
            UNROLLED for (int n = 0; n < 4; n++) team_store_some(rows + n * HARMONIC_STRIDE, width, sums[n]);
        }
        team_sync();
    }
}

// Where the descriptors of an invariant begin, or -1 if the model does not have it.
POINTWISE int start_of_invariant(const NepTerms *nep, int invariant) {
    const bool is_used = invariant == FOUR_BODY   ? nep->has_four_body
                         : invariant == FIVE_BODY ? nep->has_five_body
                                                  : invariant < nep->degree;
    const int row = invariant < FOUR_BODY ? invariant : nep->degree + (invariant == FIVE_BODY && nep->has_four_body);
    return is_used ? 4 * nep->radial.blocks + row * nep->angular.count : -1;
}

POINTWISE void load_moments(const NepWork *work, int first, int count, Lanes s[HARMONIC_COUNT]) {
    UNROLLED for (int a = 0; a < HARMONIC_COUNT; a += 4)
        team_load_quads(work->moments + first * HARMONIC_STRIDE + a, HARMONIC_STRIDE, count, s + a);
}

POINTWISE void find_descriptors(const ManyBodyTerms *terms, const NepWork *work) {
    const NepTerms *nep = &terms->nep;
    const int sums = (int)(work->neurons - work->moments); // the moments and the descriptors
    for (int k = 0; k < sums; k += TEAM_WIDTH) team_store_some(work->moments + k, sums - k, lanes_of(0));
    team_sync();
    NOT_UNROLLED for (int first = 0; first < work->bond_count; first += TEAM_WIDTH) {
        const BondBatch batch = load_batch(nep, work, first);
        const int angular_count = work->angular_count - first;
        add_radial_descriptors(terms, work, &batch);
        if (angular_count > 0)
            add_moments(terms, work, &batch, angular_count < TEAM_WIDTH ? angular_count : TEAM_WIDTH);
    }
    NOT_UNROLLED for (int first = 0; first < nep->angular.count; first += TEAM_WIDTH) {
        Lanes s[HARMONIC_COUNT], invariants[INVARIANT_COUNT];
        load_moments(work, first, nep->angular.count - first, s);
        find_invariants(s, invariants);
        UNROLLED for (int k = 0; k < INVARIANT_COUNT; k++) {
            const int start = start_of_invariant(nep, k);
            if (start >= 0)
                team_store_some(work->descriptors + start + first, nep->angular.count - first, invariants[k]);
        }
    }
    team_sync();
}

// The outputs from `first` of the matrix times `inputs`.
POINTWISE Lanes matrix_times(const ManyBodyTerms *terms, const NepMatrix *matrix, int type, int first,
                             const FastReal *inputs) {
    const FastReal *weights = (const FastReal *)terms->quads + matrix->start +
                              (type * matrix->outputs + first / PANEL * PANEL) * matrix->inputs + first % PANEL;
    Lanes sums[4] = {lanes_of(0), lanes_of(0), lanes_of(0), lanes_of(0)};
    for (int k = 0; k < matrix->inputs; k += 4, weights += 4 * PANEL) {
        const Quad input = load_quad(inputs + k);
        UNROLLED for (int c = 0; c < 4; c++) sums[c] += team_load_table(weights + c * PANEL) * input.value[c];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Turns the descriptors into the slopes by them. The lanes that it returns add up to the site energy.
POINTWISE Lanes run_network(const ManyBodyTerms *terms, const NepWork *work) {
    const NepTerms *nep = &terms->nep;
    const FastReal *biases =
        (const FastReal *)terms->quads + nep->neurons_start + 2 * work->type * nep->forward.outputs;
    Lanes energy = lanes_where(team_has(1), lanes_of(-nep->bias));
    NOT_UNROLLED for (int first = 0; first < nep->backward.inputs; first += TEAM_WIDTH) {
        const Lanes input =
            matrix_times(terms, &nep->forward, work->type, first, work->descriptors) - team_load_table(biases + first);
        const Lanes weight = team_load_table(biases + nep->forward.outputs + first);
        const Lanes decay = lanes_exp(2 * lanes_min(input, -input)), inverse = lanes_reciprocal(1 + decay);
        const Lanes size = (1 - decay) * inverse; // of tanh
        energy += weight * lanes_select(lanes_less(input, lanes_of(0)), -size, size);
        team_store_some(work->neurons + first, TEAM_WIDTH, 4 * weight * decay * inverse * inverse);
    }
    team_sync();
    NOT_UNROLLED for (int first = 0; first < nep->forward.inputs; first += TEAM_WIDTH) team_store_some(
        work->descriptors + first, TEAM_WIDTH, matrix_times(terms, &nep->backward, work->type, first, work->neurons));
    team_sync();
    return energy;
}

POINTWISE void find_moment_slopes(const NepTerms *nep, const NepWork *work) {
    NOT_UNROLLED for (int first = 0; first < nep->angular.count; first += TEAM_WIDTH) {
        const int count = nep->angular.count - first;
        Lanes s[HARMONIC_COUNT], by_invariant[INVARIANT_COUNT], slopes[HARMONIC_COUNT];
        load_moments(work, first, count, s);
        UNROLLED for (int k = 0; k < INVARIANT_COUNT; k++) {
            const int start = start_of_invariant(nep, k);
            by_invariant[k] = start >= 0 ? team_load_some(work->descriptors + start + first, count) : lanes_of(0);
        }
        slopes_by_moments(s, by_invariant, slopes);
        UNROLLED for (int a = 0; a < HARMONIC_COUNT; a += 4)
            team_store_quads(work->moments + first * HARMONIC_STRIDE + a, HARMONIC_STRIDE, count, slopes + a);
    }
    team_sync();
}

// The lanes add up to the site energy, without ZBL. It leaves the work ready for nep_bond_forces.
POINTWISE Lanes nep_site_energy(const ManyBodyTerms *terms, const NepWork *work) {
    find_descriptors(terms, work);
    const Lanes energy = run_network(terms, work);
    find_moment_slopes(&terms->nep, work);
    return energy;
}

POINTWISE Lanes radial_slope(const ManyBodyTerms *terms, const NepWork *work, const BondBatch *batch) {
    const NepFunctionTerms *radial = &terms->nep.radial;
    const Basis basis = basis_at(radial, batch->r);
    Lanes slope = lanes_of(0);
    NOT_UNROLLED for (int block = 0; block < radial->blocks; block++) {
        CurvePoint g[4];
        functions_at(terms, radial, work->type, block, batch->types, &basis, g);
        const Quad by_descriptor = load_quad(work->descriptors + 4 * block);
        UNROLLED for (int n = 0; n < 4; n++) slope += g[n].slope * by_descriptor.value[n];
    }
    return slope;
}

// Returns the slope along the bonds, and sets the gradient by their unit vectors.
POINTWISE Lanes angular_slopes(const ManyBodyTerms *terms, const NepWork *work, const BondBatch *batch,
                               Lanes turning[3]) {
    const NepFunctionTerms *angular = &terms->nep.angular;
    const Basis basis = basis_at(angular, batch->r);
    Lanes harmonics[HARMONIC_COUNT], weights[HARMONIC_COUNT], slope = lanes_of(0);
    find_harmonics(batch->unit, harmonics);
    UNROLLED for (int a = 0; a < HARMONIC_COUNT; a++) weights[a] = lanes_of(0);
    NOT_UNROLLED for (int block = 0; block < angular->blocks; block++) {
        CurvePoint g[4];
        functions_at(terms, angular, work->type, block, batch->types, &basis, g);
        UNROLLED for (int n = 0; n < 4; n++) {
            if (4 * block + n >= angular->count) break;
            Lanes projections[2] = {lanes_of(0), lanes_of(0)};
            UNROLLED for (int a = 0; a < HARMONIC_COUNT; a += 4) {
                const Quad by_moment = load_quad(work->moments + (4 * block + n) * HARMONIC_STRIDE + a);
                UNROLLED for (int c = 0; c < 4; c++) {
                    weights[a + c] += g[n].value * by_moment.value[c];
                    projections[c % 2] += harmonics[a + c] * by_moment.value[c];
                }
            }
            slope += g[n].slope * (projections[0] + projections[1]);
        }
    }
    harmonic_gradient(batch->unit, weights, turning);
    return slope;
}

// Half of Ziegler, Biersack and Littmark's screened repulsion of two nuclei.
POINTWISE CurvePoint zbl_half(const ManyBodyTerms *terms, int centre, const BondBatch *batch) {
    const NepTerms *nep = &terms->nep;
    const double weights[4] = {0.18175, 0.50986, 0.28022, 0.02817}, rates[4] = {3.1998, 0.94229, 0.4029, 0.20162};
    Lanes pair[4];
    lanes_rows_of_table(terms->quads + nep->zbl_start + centre * terms->type_count, terms->type_count, batch->types,
                        pair);
    CurvePoint screening = {lanes_of(0), lanes_of(0)};
    UNROLLED for (int k = 0; k < 4; k++) {
        const Lanes rate = (FastReal)rates[k] * pair[1], term = (FastReal)weights[k] * lanes_exp(-rate * batch->r);
        screening.value += term, screening.slope -= rate * term;
    }
    const CurvePoint cut = taper((nep->zbl_cutoff - batch->r) * nep->zbl_per_width, lanes_of(nep->zbl_per_width));
    const Lanes bare = pair[0] * batch->inverse_r;
    const CurvePoint half = {
        bare * screening.value * cut.value,
        bare * ((screening.slope - screening.value * batch->inverse_r) * cut.value + screening.value * cut.slope)};
    return half;
}

// Of the batch of bonds from `first`.
POINTWISE BondForce nep_bond_forces(const ManyBodyTerms *terms, const NepWork *work, int first) {
    const BondBatch batch = load_batch(&terms->nep, work, first);
    Lanes along = radial_slope(terms, work, &batch), turning[3] = {lanes_of(0), lanes_of(0), lanes_of(0)};
    if (first < work->angular_count) along += angular_slopes(terms, work, &batch, turning);
    BondForce force;
    force.energy = force.given_energy = lanes_of(0);
    if (lanes_any(lanes_less(batch.r, lanes_of(terms->nep.zbl_cutoff)))) {
        const CurvePoint zbl = zbl_half(terms, work->type, &batch);
        force.energy = zbl.value, along += zbl.slope;
    }
    along -= dot_product(turning, batch.unit) * batch.inverse_r;
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        force.apart[axis] = batch.apart[axis];
        force.gradient[axis] = along * batch.unit[axis] + turning[axis] * batch.inverse_r;
    }
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) force.given_virial[k] =
        -symmetric_product(force.apart, force.gradient, k);
    return force;
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
