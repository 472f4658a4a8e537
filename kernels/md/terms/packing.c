#include "kernels/md/terms/packing.h"

#include "kernels/md/terms/cmap.h"
#include "kernels/md/terms/dihedral.h"
#include <stdlib.h>
#include <string.h>

// A first pass, without the packing's arrays, only counts.
typedef struct {
    const MdModel *model;
    Packing *packing;
    Arena *scratch;
} Packer;

static void add_evaluation(Packing *packing, int kind, const uint32_t *atoms, int64_t parameters) {
    if (packing->evaluations)
        packing->evaluations[packing->evaluation_count] =
            (Evaluation){.atoms = atoms, .kind = kind, .parameters = (uint32_t)parameters};
    packing->evaluation_count++;
}

// Returns where they start.
static int64_t add_parameters(Packing *packing, const double *values, int64_t count, double factor) {
    for (int64_t k = 0; packing->parameters && k < count; k++)
        packing->parameters[packing->parameter_count + k] = factor * values[k];
    packing->parameter_count += count;
    return packing->parameter_count - count;
}

static void pack_by_type(const Packer *packer, int term, double factor) {
    const Topology *topology = &packer->model->topology;
    const int64_t stride = bonded_parameter_count(term);
    const int64_t first = add_parameters(packer->packing, topology->bonded[term].parameters,
                                         topology->bonded[term].type_count * stride, factor);
    FOR_EACH_INTERACTION(interaction, topology, term)
        add_evaluation(packer->packing, term, interaction->atoms, first + interaction->type * stride);
}

static void add_harmonic(double *series, int n, double of_cosine, double of_sine) {
    if (of_cosine == 0 && of_sine == 0) return;
    series[n == 0 ? FOURIER_CONSTANT : fourier_place(abs(n))] += of_cosine;
    if (n != 0) series[fourier_place(abs(n)) + 1] += n > 0 ? of_sine : -of_sine;
    series[FOURIER_ORDER] = fmax(series[FOURIER_ORDER], abs(n));
}

static void add_to_series(double *series, const double *type) {
    const int form = (int)type[TORSION_FORM];
    const double *given = type + TORSION_SERIES;
    if (form == TORSION_PERIODIC) {
        const double k = type[TORSION_K], phase = type[TORSION_PHASE];
        add_harmonic(series, 0, k, 0);
        add_harmonic(series, (int)type[TORSION_MULTIPLICITY], k * cos(phase), k * sin(phase));
    }
    for (int n = 1; form == TORSION_OPLS && n <= 4; n++) {
        add_harmonic(series, 0, given[n - 1] / 2, 0);
        add_harmonic(series, n, (n % 2 == 1 ? 0.5 : -0.5) * given[n - 1], 0);
    }
    // (-cos phi)^n = (-1/2)^n times the sum over k of (n choose k) cos((n - 2k) phi)
    for (int n = 0; form == TORSION_RYCKAERT_BELLEMANS && n <= 5; n++) {
        double weight = given[n] * pow(-0.5, n);
        for (int k = 0; k <= n; k++) {
            add_harmonic(series, n - 2 * k, weight, 0);
            weight *= (double)(n - k) / (k + 1);
        }
    }
}

static bool is_harmonic(const double *type) {
    return type[TORSION_FORM] == TORSION_HARMONIC || type[TORSION_FORM] == TORSION_UNSIGNED_HARMONIC;
}

// Files list the terms of one torsion in a row, so only neighbours are merged.
static void pack_torsions(const Packer *packer, int term) {
    const Topology *topology = &packer->model->topology;
    const Interaction *next = topology->bonded[term].items, *end = next + topology->bonded[term].count;
    while (next < end) {
        const uint32_t *atoms = next->atoms;
        const double *type = parameters_of(topology, term, next->type);
        double packed[FOURIER_CONSTANT + 1 + 2 * MAX_MULTIPLICITY] = {[TORSION_FORM] = type[TORSION_FORM]};
        int count = TORSION_PHASE + 1;
        if (is_harmonic(type)) {
            packed[TORSION_K] = type[TORSION_K];
            packed[TORSION_PHASE] = remainder(type[TORSION_PHASE], 2 * M_PI);
            next++;
        } else {
            for (; next < end && memcmp(next->atoms, atoms, 4 * sizeof *atoms) == 0 &&
                   !is_harmonic(parameters_of(topology, term, next->type));
                 next++)
                add_to_series(packed, parameters_of(topology, term, next->type));
            count = fourier_place((int)packed[FOURIER_ORDER] + 1);
        }
        add_evaluation(packer->packing, term, atoms, add_parameters(packer->packing, packed, count, 1));
    }
}

// The slopes, per node, of the periodic cubic splines along one axis of a grid, whose nodes are `stride` apart. They
// solve d[i - 1] + 4 d[i] + d[i + 1] = 3 (y[i + 1] - y[i - 1]), and each sweep at least halves their error.
static void spline_slopes(const double *values, int size, int stride, double *slopes) {
    enum { SWEEPS = 56 };
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int node = 0; node < size * size; node++) {
            const int i = node / stride % size;
            const int before = node + (i == 0 ? size - 1 : -1) * stride,
                      after = node + (i == size - 1 ? 1 - size : 1) * stride;
            slopes[node] = (3 * (values[after] - values[before]) - slopes[before] - slopes[after]) / 4;
        }
    }
}

static void fill_patches(const double *grid, int size, Arena *scratch, double *patches) {
    // The powers of a cubic, from its values at 0 and 1 and then its slopes there.
    static const double hermite[4][4] = {{1, 0, 0, 0}, {0, 0, 1, 0}, {-3, 3, -2, -1}, {2, -2, 1, 1}};
    const int64_t node_count = (int64_t)size * size;
    double *by_phi = ARENA_NEW(scratch, double, node_count), *by_psi = ARENA_NEW(scratch, double, node_count),
           *by_both = ARENA_NEW(scratch, double, node_count);
    if (!by_phi || !by_psi || !by_both) return;
    spline_slopes(grid, size, size, by_phi);
    spline_slopes(grid, size, 1, by_psi);
    spline_slopes(by_phi, size, 1, by_both);
    const double *const derivatives[2][2] = {{grid, by_psi}, {by_phi, by_both}};
    for (int64_t node = 0; node < node_count; node++) {
        for (int known = 0; known < PATCH_SIZE; known++) {
            const int a = known / 4, b = known % 4;
            const double value = derivatives[a / 2][b / 2][(node / size + a % 2) % size * size + (node + b % 2) % size];
            for (int k = 0; k < PATCH_SIZE; k++)
                patches[PATCH_SIZE * node + k] += hermite[k / 4][a] * hermite[k % 4][b] * value;
        }
    }
}

// Types that name the same grid share its patches.
static void pack_maps(const Packer *packer) {
    const Topology *topology = &packer->model->topology;
    Packing *packing = packer->packing;
    struct {
        const double *type;
        int64_t first;
    } *maps = arena_alloc(packer->scratch, topology->bonded[BONDED_CMAP].type_count, sizeof *maps);
    if (!maps) return;
    FOR_EACH_INTERACTION(interaction, topology, BONDED_CMAP) {
        const double *type = parameters_of(topology, BONDED_CMAP, interaction->type);
        const int size = (int)type[CMAP_SIZE];
        int k = 0;
        while (maps[k].type && (maps[k].type[CMAP_FIRST] != type[CMAP_FIRST] || maps[k].type[CMAP_SIZE] != size)) k++;
        if (!maps[k].type) {
            maps[k].type = type;
            maps[k].first = add_parameters(packing, &type[CMAP_SIZE], 1, 1);
            if (packing->parameters)
                fill_patches(topology->cmap_energies + (int64_t)type[CMAP_FIRST], size, packer->scratch,
                             packing->parameters + packing->parameter_count);
            packing->parameter_count += (int64_t)PATCH_SIZE * size * size;
        }
        add_evaluation(packing, BONDED_CMAP, interaction->atoms, maps[k].first);
    }
}

static void pack_special_pairs(const Packer *packer) {
    const Topology *topology = &packer->model->topology;
    const double *charge = packer->model->coulomb.charge;
    for (int64_t k = 0; k < topology->special_count; k++) {
        const SpecialPair *pair = &topology->specials[k];
        if (topology->pair_weight[pair->bonds_apart - 1] != 0 ||
            (charge && charge[pair->atoms[0]] * charge[pair->atoms[1]] != 0))
            add_evaluation(packer->packing, BATCH_OF_SPECIALS, pair->atoms, pair->bonds_apart);
    }
}

static void pack_all(const Packer *packer) {
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        if (packer->model->topology.bonded[term].count == 0) continue;
        if (term == BONDED_DIHEDRAL || term == BONDED_IMPROPER) {
            pack_torsions(packer, term);
        } else if (term == BONDED_CMAP) {
            pack_maps(packer);
        } else {
            pack_by_type(packer, term, term == BONDED_COULOMB14 ? packer->model->coulomb.constant : 1);
        }
    }
    pack_special_pairs(packer);
}

bool pack_interactions(const MdModel *model, Arena *arena, Packing *packing, Error *error) {
    Packing sizes = {0};
    pack_all(&(Packer){.model = model, .packing = &sizes, .scratch = arena});
    if (sizes.parameter_count > UINT32_MAX)
        return FAIL(error, "the bonded interactions have too many parameters for one engine; use fewer atoms");
    *packing = (Packing){.evaluations = ARENA_NEW(arena, Evaluation, sizes.evaluation_count),
                         .parameters = ARENA_NEW(arena, double, sizes.parameter_count)};
    if (arena_ok(arena, error)) pack_all(&(Packer){.model = model, .packing = packing, .scratch = arena});
    return arena_ok(arena, error);
}
