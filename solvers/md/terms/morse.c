// Morse:  u(r) = depth (e^(-2 alpha (r - r0)) - 2 e^(-alpha (r - r0))).
#include "solvers/md/terms/curves.h"
#include "solvers/md/terms/morse_keys.h"
#include "solvers/md/terms/potential.h"
#include <string.h>

// In 1 / alpha inside r0, where the energy is 1e12 depths. A steeper wall could overflow single precision.
#define DEEPEST_REACH 14

static CurvePoint morse(const void *coefficients, double r) {
    const double *pair = coefficients;
    const double depth = pair[MORSE_DEPTH], alpha = pair[MORSE_ALPHA], decay = exp(-alpha * (r - pair[MORSE_R0]));
    return (CurvePoint){.value = depth * decay * (decay - 2), .slope = 2 * alpha * depth * decay * (1 - decay)};
}

static bool read_pair(const PairInput *input, int index, double pair[MORSE_VALUE_COUNT]) {
    const Setting *entry = input->entries[index];
    if (!read_formula_pair(input, index, CHOICES("depth", "alpha", "r0", "cutoff"), pair)) return false;
    if (pair[MORSE_DEPTH] == 0) pair[MORSE_CUTOFF] = 0;
    const double alpha = pair[MORSE_ALPHA], r0 = pair[MORSE_R0], cutoff = pair[MORSE_CUTOFF];
    if (pair[MORSE_DEPTH] == 0 || (alpha > 0 && cutoff >= r0 && cutoff > 0)) return true;
    if (cutoff == 0) return REFUSE(input, input->group, "\"cutoff\" is missing; it has a default only in lj units");
    return REFUSE(input, entry ? entry : input->group,
                  "types %d and %d need an alpha above 0 and a cutoff of at least their r0, but have %g, %g and %g; "
                  "check md.units and md.pair.cutoff",
                  index / input->type_count + 1, index % input->type_count + 1, alpha, cutoff, r0);
}

static bool load(const PairInput *input) {
    const int count = input->type_count, intervals = intervals_of_formula(input->md->problem.precision);
    double (*pairs)[MORSE_VALUE_COUNT] = arena_alloc(input->arena, (int64_t)count * count, sizeof *pairs);
    PairCurve *curves = ARENA_NEW(input->arena, PairCurve, (int64_t)count * count);
    if (!pairs || !curves) return false;
    PairFormulaValues formula = {.values = (double *)pairs, .value_count = MORSE_VALUE_COUNT, .file_style = "morse"};
    for (int a = 0; a < count; a++) {
        for (int b = a; b < count; b++) {
            double *pair = pairs[a * count + b];
            if (!read_pair(input, a * count + b, pair)) return false;
            memmove(pairs[b * count + a], pair, sizeof *pairs);
            if (pair[MORSE_DEPTH] == 0) continue;
            const double start = fmax(0, pair[MORSE_R0] - DEEPEST_REACH / pair[MORSE_ALPHA]),
                         cutoff = pair[MORSE_CUTOFF];
            const Curve curve = draw_curve(morse, pair, start, cutoff, intervals, input->arena);
            if (!curve.value) return false;
            curves[a * count + b] = curves[b * count + a] = (PairCurve){.curve = curve, .cutoff = cutoff};
            formula.least_cutoff = fmax(formula.least_cutoff, pair[MORSE_R0]);
        }
    }
    input->md->formula = formula;
    adopt_pair_curves(curves, &input->md->model);
    return true;
}

const PairStyle morse_style = {
    .options = CHOICES("cutoff", "shift", "coefficients"),
    .needed = CHOICES("depth", "alpha", "r0"),
    .allowed = CHOICES("cutoff"),
    .file_styles = CHOICES("morse"),
    .most_types = MD_MAX_CURVE_TYPES,
    .reach = 1,
    .skin = 0.4,
    .load = load,
};
