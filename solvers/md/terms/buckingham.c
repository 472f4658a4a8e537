// Buckingham:  u(r) = A e^(-r / rho) - C / r^6.
//
// The attraction wins again at short range, so the repulsion is only a barrier, and a pair that crosses it collapses.
// The curve starts well inside the barrier, since charges may move that, and a pair that gets there stops the run.
#include "solvers/md/terms/buckingham_keys.h"
#include "solvers/md/terms/curves.h"
#include "solvers/md/terms/potential.h"
#include <string.h>

// Where the curve starts: as a share of the barrier's distance, and at least in cutoffs.
#define START_OF_BARRIER 0.5
#define LEAST_START 0.04

static CurvePoint buckingham(const void *coefficients, double r) {
    const double *pair = coefficients, rho = pair[BUCKINGHAM_RHO];
    const double repulsion = pair[BUCKINGHAM_A] > 0 ? pair[BUCKINGHAM_A] * exp(-r / rho) : 0;
    const double attraction = pair[BUCKINGHAM_C] / pow(r, 6);
    return (CurvePoint){.value = repulsion - attraction,
                        .slope = 6 * attraction / r - (repulsion > 0 ? repulsion / rho : 0)};
}

// The top of the barrier, or 0 if there is none. Beside the attraction, the repulsion's force is greatest at 7 rho.
static double barrier_of(const double *pair) {
    double inside = 0, outside = 7 * pair[BUCKINGHAM_RHO];
    if (pair[BUCKINGHAM_A] == 0 || pair[BUCKINGHAM_C] == 0 || buckingham(pair, outside).slope >= 0) return 0;
    for (int halving = 0; halving < 40; halving++) {
        const double middle = (inside + outside) / 2;
        *(buckingham(pair, middle).slope > 0 ? &inside : &outside) = middle;
    }
    return outside;
}

static bool interacts(const double *pair) { return pair[BUCKINGHAM_A] > 0 || pair[BUCKINGHAM_C] > 0; }

static bool read_pair(const PairInput *input, int index, double pair[BUCKINGHAM_VALUE_COUNT]) {
    const int a = index / input->type_count, b = index % input->type_count;
    if (!read_formula_pair(input, index, CHOICES("a", "rho", "c", "cutoff"), pair)) return false;
    if (!interacts(pair)) pair[BUCKINGHAM_CUTOFF] = 0;
    const double rho = pair[BUCKINGHAM_RHO], cutoff = pair[BUCKINGHAM_CUTOFF];
    const Setting *blamed = input->entries[index] ? input->entries[index] : input->group;
    if (pair[BUCKINGHAM_A] < 0 || pair[BUCKINGHAM_C] < 0)
        return REFUSE(input, blamed, "types %d and %d have a negative a or c; C / r^6 is subtracted", a + 1, b + 1);
    if (!interacts(pair)) return true;
    if (cutoff == 0) return REFUSE(input, input->group, "\"cutoff\" is missing; it has a default only in lj units");
    return pair[BUCKINGHAM_A] == 0 || (rho > 1e-3 * cutoff && rho < 0.25 * cutoff) ||
           REFUSE(input, blamed,
                  "types %d and %d have a rho of %g, which must be from 0.001 to 0.25 of their cutoff (%g); rho is a "
                  "length, so if the source has exp(-b r), give 1 / b",
                  a + 1, b + 1, rho, cutoff);
}

static bool load(const PairInput *input) {
    const int count = input->type_count, intervals = intervals_of_formula(input->md->problem.precision);
    double (*pairs)[BUCKINGHAM_VALUE_COUNT] = arena_alloc(input->arena, (int64_t)count * count, sizeof *pairs);
    PairCurve *curves = ARENA_NEW(input->arena, PairCurve, (int64_t)count * count);
    if (!pairs || !curves) return false;
    PairFormulaValues formula = {.values = (double *)pairs,
                                 .value_count = BUCKINGHAM_VALUE_COUNT,
                                 .file_style = input->md->atoms.charge ? "buck/coul/long" : "buck"};
    for (int a = 0; a < count; a++) {
        for (int b = a; b < count; b++) {
            double *pair = pairs[a * count + b];
            if (!read_pair(input, a * count + b, pair)) return false;
            memmove(pairs[b * count + a], pair, sizeof *pairs);
            if (!interacts(pair)) continue;
            const double cutoff = pair[BUCKINGHAM_CUTOFF], barrier = fmin(barrier_of(pair), cutoff);
            const double start = fmax(START_OF_BARRIER * barrier, LEAST_START * cutoff);
            const Curve curve = draw_curve(buckingham, pair, start, cutoff, intervals, input->arena);
            if (!curve.value) return false;
            curves[a * count + b] = curves[b * count + a] =
                (PairCurve){.curve = curve, .cutoff = cutoff, .barrier = barrier};
            formula.least_cutoff = fmax(formula.least_cutoff, pair[BUCKINGHAM_A] > 0 ? 7 * pair[BUCKINGHAM_RHO] : 0);
        }
    }
    input->md->formula = formula;
    adopt_pair_curves(curves, &input->md->model);
    return true;
}

const PairStyle buckingham_style = {
    .options = CHOICES("cutoff", "shift", "coefficients"),
    .needed = CHOICES("a", "rho", "c"),
    .allowed = CHOICES("cutoff"),
    .file_styles = CHOICES("buck", "buck/coul/long"),
    .most_types = MD_MAX_CURVE_TYPES,
    .reach = 1,
    .skin = 0.4,
    .load = load,
};
