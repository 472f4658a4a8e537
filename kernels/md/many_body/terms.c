#include "kernels/md/many_body/terms.h"

#include "kernels/md/many_body/shares.h"
#include "kernels/runtime/basics.h"

// Stands for the inverse width of a switch that is a step.
#define STEEPEST 1e18

static Quad quad(double a, double b, double c, double d) {
    return (Quad){{(FastReal)a, (FastReal)b, (FastReal)c, (FastReal)d}};
}

static double tersoff_cutoff(const double *numbers) { return numbers[TERSOFF_MIDDLE] + numbers[TERSOFF_HALF_WIDTH]; }

static void tersoff_rows(const MdModel *model, const int types[3], Quad rows[TRIPLET_ROW_COUNT]) {
    const double *p = triplet_numbers(model, types[0], types[1], types[2]);
    double reach = 0; // as the third atom of any bond
    for (int bonded = 0; bonded < model->type_count; bonded++)
        reach = fmax(reach, tersoff_cutoff(triplet_numbers(model, types[0], bonded, types[2])));
    const double n = p[TERSOFF_N] > 0 ? p[TERSOFF_N] : 1, d2 = p[TERSOFF_D] * p[TERSOFF_D];
    const double depth = p[TERSOFF_C] == 0 ? 0 : p[TERSOFF_GAMMA] * p[TERSOFF_C] * p[TERSOFF_C] / d2;
    rows[ROW_PAIR] = quad(p[TERSOFF_REPULSION] / 2, p[TERSOFF_LAMBDA1], p[TERSOFF_ATTRACTION] / 2, p[TERSOFF_LAMBDA2]);
    rows[ROW_BOND] = quad(p[TERSOFF_BETA], n, -1 / (2 * n), reach * reach);
    rows[ROW_ANGLE] = quad(p[TERSOFF_GAMMA], depth, depth == 0 ? 1 : d2, p[TERSOFF_COS_THETA0]);
    rows[ROW_THIRD] = quad(tersoff_cutoff(p), p[TERSOFF_HALF_WIDTH] > 0 ? 0.5 / p[TERSOFF_HALF_WIDTH] : STEEPEST,
                           p[TERSOFF_LAMBDA3], p[TERSOFF_M]);
}

static void sw_rows(const MdModel *model, const int types[3], Quad rows[TRIPLET_ROW_COUNT]) {
    const double *p = triplet_numbers(model, types[0], types[1], types[2]);
    const double half = p[SW_A] * p[SW_EPSILON] / 2, cutoff = p[SW_CUTOFF] * p[SW_SIGMA];
    rows[ROW_PAIR] = quad(half * p[SW_B], half, p[SW_P], p[SW_Q]);
    rows[ROW_BOND] = quad(p[SW_SIGMA], cutoff, p[SW_GAMMA] * p[SW_SIGMA], cutoff * cutoff);
    rows[ROW_ANGLE] = quad(p[SW_LAMBDA] * p[SW_EPSILON], p[SW_COS_THETA0], 0, 0);
}

static void add_triplets(const MdModel *model, Arena *arena, ManyBodyTerms *terms) {
    const int count = model->type_count, triplets = count * count * count;
    const bool is_tersoff = terms->kind == MANY_BODY_TERSOFF;
    terms->quad_count = (int64_t)TRIPLET_ROW_COUNT * triplets;
    Quad *quads = ARENA_NEW(arena, Quad, terms->quad_count);
    terms->quads = quads;
    for (int k = triplets - 1; quads && k >= 0; k--) {
        const int types[3] = {k / (count * count), k / count % count, k % count};
        (is_tersoff ? tersoff_rows : sw_rows)(model, types, terms->first);
        for (int row = 0; row < TRIPLET_ROW_COUNT; row++) quads[row * triplets + k] = terms->first[row];
        const double *p = triplet_numbers(model, types[0], types[1], types[2]);
        terms->has_exponentials |=
            is_tersoff ? p[TERSOFF_LAMBDA3] != 0 : types[1] == types[2] && (p[SW_P] != 4 || p[SW_Q] != 0);
    }
}

static int round_up(int count, int multiple) { return (int)divide_up(count, multiple) * multiple; }

static NepFunctionTerms plan_functions(const NepFunctions *functions, int64_t types, int64_t *quad_count) {
    const NepFunctionTerms terms = {.cutoff_squared = (FastReal)(functions->cutoff * functions->cutoff),
                                    .per_cutoff = (FastReal)(1 / functions->cutoff),
                                    .count = functions->count,
                                    .blocks = (int)divide_up(functions->count, 4),
                                    .basis_count = functions->basis_count,
                                    .start = *quad_count};
    *quad_count += types * types * terms.blocks * terms.basis_count;
    return terms;
}

static NepMatrix plan_matrix(int inputs, int outputs, int64_t types, int64_t *quad_count) {
    const NepMatrix matrix = {
        .start = 4 * *quad_count, .inputs = round_up(inputs, 4), .outputs = round_up(outputs, PANEL)};
    *quad_count += types * matrix.inputs * matrix.outputs / 4;
    return matrix;
}

// A basis function is (T_k + 1) / 2, and T_0 is 1.
static void fill_functions(const NepFunctions *functions, const NepFunctionTerms *terms, int64_t types, Quad *quads) {
    const int64_t basis_count = functions->basis_count;
    for (int64_t n = 0; n < functions->count; n++) {
        for (int64_t pair = 0; pair < types * types; pair++) {
            Quad *own =
                quads + terms->start + (pair / types * terms->blocks + n / 4) * basis_count * types + pair % types;
            double constant = 0;
            for (int64_t k = basis_count - 1; k >= 0; k--) {
                const double half = functions->coefficients[(n * basis_count + k) * types * types + pair] / 2;
                constant += half;
                own[k * types].value[n % 4] = (FastReal)(half + (k == 0 ? constant : 0));
            }
        }
    }
}

static int64_t place_in_matrix(const NepMatrix *matrix, int64_t type, int64_t input, int64_t output) {
    return matrix->start + (type * matrix->outputs + output / PANEL * PANEL) * matrix->inputs + input * PANEL +
           output % PANEL;
}

static void fill_network(const Nep *nep, const NepTerms *terms, int64_t type, FastReal *numbers) {
    const double *weights = nep->networks + type * nep_network_size(nep);
    const double *biases = weights + (int64_t)nep->neuron_count * nep->descriptor_count;
    FastReal *neurons = numbers + terms->neurons_start + 2 * type * terms->forward.outputs;
    for (int64_t h = 0; h < nep->neuron_count; h++) {
        neurons[h] = (FastReal)biases[h];
        neurons[terms->forward.outputs + h] = (FastReal)biases[nep->neuron_count + h];
        for (int d = 0; d < nep->descriptor_count; d++) {
            const int place = d < nep->radial.count ? d : d - nep->radial.count + 4 * terms->radial.blocks;
            const FastReal weight = (FastReal)(weights[h * nep->descriptor_count + d] * nep->scales[d]);
            numbers[place_in_matrix(&terms->forward, type, place, h)] = weight;
            numbers[place_in_matrix(&terms->backward, type, h, place)] = weight;
        }
    }
}

static void add_nep(const MdModel *model, Arena *arena, ManyBodyTerms *all) {
    const Nep *nep = &model->many_body->nep;
    const int64_t types = model->type_count;
    NepTerms *terms = &all->nep;
    *terms = (NepTerms){.degree = nep->degree,
                        .has_four_body = nep->has_four_body,
                        .has_five_body = nep->has_five_body,
                        .bias = (FastReal)nep->bias,
                        .zbl_cutoff = (FastReal)nep->zbl_cutoff,
                        .zbl_per_width = (FastReal)(nep->zbl_cutoff > 0 ? 1 / (nep->zbl_cutoff - nep->zbl_from) : 0)};
    terms->radial = plan_functions(&nep->radial, types, &all->quad_count);
    terms->angular = plan_functions(&nep->angular, types, &all->quad_count);
    const int descriptors = nep->descriptor_count - nep->radial.count + 4 * terms->radial.blocks;
    terms->forward = plan_matrix(descriptors, nep->neuron_count, types, &all->quad_count);
    terms->backward = plan_matrix(nep->neuron_count, descriptors, types, &all->quad_count);
    terms->neurons_start = 4 * all->quad_count;
    terms->zbl_start = all->quad_count + types * terms->forward.outputs / 2;
    all->quad_count = terms->zbl_start + types * types;
    Quad *quads = ARENA_NEW(arena, Quad, all->quad_count);
    all->quads = quads;
    if (!quads) return;
    fill_functions(&nep->radial, &terms->radial, types, quads);
    fill_functions(&nep->angular, &terms->angular, types, quads);
    for (int64_t type = 0; type < types; type++) fill_network(nep, terms, type, (FastReal *)quads);
    for (int64_t pair = 0; pair < types * types; pair++) {
        const double a = nep->atomic_numbers[pair / types], b = nep->atomic_numbers[pair % types];
        quads[terms->zbl_start + pair] =
            quad(nep->coulomb_constant * a * b / 2, 2.134563 * (pow(a, 0.23) + pow(b, 0.23)), 0, 0);
    }
}

ManyBodyTerms many_body_terms(const MdModel *model, Arena *arena) {
    ManyBodyTerms terms = {.kind = model->many_body->kind,
                           .type_count = model->type_count,
                           .per_share_quantum = 1 / md_share_quantum(model)};
    (terms.kind == MANY_BODY_NEP ? add_nep : add_triplets)(model, arena, &terms);
    return terms;
}
