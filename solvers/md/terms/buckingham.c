// Buckingham:  u(r) = A e^(-r / rho) - C / r^6 + D / r^24.
//
// Without D the attraction wins at short range, so the repulsion is only a barrier. A pair that crosses it collapses.
// The curve starts well inside the barrier, since charges may move that, and a pair that gets there stops the run.
#include "solvers/md/terms/buckingham_keys.h"
#include "solvers/md/terms/curves.h"
#include "solvers/md/terms/potential.h"
#include <string.h>

// Where the curve starts: as a share of the barrier's distance, and at least in cutoffs.
#define START_OF_BARRIER 0.5
#define LEAST_START 0.04

// Nor does it start where the core has more energy than this, which could overflow single precision.
#define HIGHEST_CORE 1e12

typedef struct {
    double a, rho, c, d, cutoff;
} Buckingham;

static CurvePoint buckingham(const void *coefficients, double r) {
    const Buckingham *pair = coefficients;
    const double repulsion = pair->a > 0 ? pair->a * exp(-r / pair->rho) : 0;
    const double attraction = pair->c / pow(r, 6), core = pair->d / pow(r, 24);
    return (CurvePoint){.value = repulsion - attraction + core,
                        .slope = (6 * attraction - 24 * core) / r - (repulsion > 0 ? repulsion / pair->rho : 0)};
}

// The top of the barrier without any core, or 0 if there is none. Beside the attraction, the repulsion's force is
// greatest at 7 rho.
static double barrier_of(Buckingham pair) {
    double inside = 0, outside = 7 * pair.rho;
    pair.d = 0;
    if (pair.a == 0 || pair.c == 0 || buckingham(&pair, outside).slope >= 0) return 0;
    for (int halving = 0; halving < 40; halving++) {
        const double middle = (inside + outside) / 2;
        *(buckingham(&pair, middle).slope > 0 ? &inside : &outside) = middle;
    }
    return outside;
}

// A pair that does not interact gets no cutoff.
static bool read_pair(const PairInput *input, int index, Buckingham *pair) {
    const int a = index / input->type_count + 1, b = index % input->type_count + 1;
    double values[4];
    if (!read_formula_pair(input, index, CHOICES("a", "rho", "c", "cutoff"), values)) return false;
    const Setting *entry = input->entries[index], *blamed = entry ? entry : input->group;
    *pair = (Buckingham){.a = values[0], .rho = values[1], .c = values[2], .d = setting_real(entry, "d")};
    if (pair->d > 0) setting_reading(entry, "buckingham pair %d %d: a core with d %g", a, b, pair->d);
    if (pair->a < 0 || pair->c < 0)
        return REFUSE(input, blamed, "types %d and %d have a negative a or c; C / r^6 is subtracted", a, b);
    if (pair->a == 0 && pair->c == 0 && pair->d == 0) return true;
    pair->cutoff = values[3];
    if (pair->cutoff == 0)
        return REFUSE(input, input->group, "\"cutoff\" is missing; it has a default only in lj units");
    return pair->a == 0 || (pair->rho > 1e-3 * pair->cutoff && pair->rho < 0.25 * pair->cutoff) ||
           REFUSE(input, blamed,
                  "types %d and %d have a rho of %g, which must be from 0.001 to 0.25 of their cutoff (%g); rho is a "
                  "length, so if the source has exp(-b r), give 1 / b",
                  a, b, pair->rho, pair->cutoff);
}

static PairCurve curve_of(const PairInput *input, const Buckingham *pair) {
    const double barrier = fmin(barrier_of(*pair), pair->cutoff);
    const double start = fmax(fmax(START_OF_BARRIER * barrier, LEAST_START * pair->cutoff),
                              fmin(pow(pair->d / HIGHEST_CORE, 1.0 / 24), pair->cutoff / 2));
    const int intervals = intervals_of_formula(input->md->problem.precision);
    return (PairCurve){.curve = draw_curve(buckingham, pair, start, pair->cutoff, intervals, input->arena),
                       .cutoff = pair->cutoff,
                       .barrier = barrier};
}

static bool load(const PairInput *input) {
    const int64_t count = input->type_count;
    bool has_cores = false; // LAMMPS has no style with them
    for (int k = 0; k < count * count; k++) has_cores |= setting_real(input->entries[k], "d") > 0;
    const int size = BUCKINGHAM_D + 1 + has_cores;
    double *values = ARENA_NEW(input->arena, double, count * count * size);
    PairCurve *curves = ARENA_NEW(input->arena, PairCurve, count * count);
    if (!values || !curves) return false;
    const char *file_style = input->md->atoms.charge ? "buck/coul/long" : "buck";
    PairFormulaValues formula = {.values = values, .value_count = size, .file_style = has_cores ? NULL : file_style};
    for (int a = 0; a < count; a++) {
        for (int b = a; b < count; b++) {
            Buckingham pair;
            if (!read_pair(input, (int)(a * count + b), &pair)) return false;
            const double row[] = {pair.a, pair.rho, pair.c, has_cores ? pair.d : pair.cutoff, pair.cutoff};
            memcpy(values + (a * count + b) * size, row, (size_t)size * sizeof *row);
            memcpy(values + (b * count + a) * size, row, (size_t)size * sizeof *row);
            if (pair.cutoff == 0) continue;
            curves[a * count + b] = curves[b * count + a] = curve_of(input, &pair);
            if (!curves[a * count + b].curve.value) return false;
            formula.least_cutoff = fmax(formula.least_cutoff, pair.a > 0 ? 7 * pair.rho : 0);
        }
    }
    input->md->formula = formula;
    adopt_pair_curves(curves, &input->md->model);
    return true;
}

const PairStyle buckingham_style = {
    .options = CHOICES("cutoff", "shift", "coefficients"),
    .needed = CHOICES("a", "rho", "c"),
    .allowed = CHOICES("d", "cutoff"),
    .file_styles = CHOICES("buck", "buck/coul/long"),
    .most_types = MD_MAX_CURVE_TYPES,
    .reach = 1,
    .skin = 0.4,
    .load = load,
};
