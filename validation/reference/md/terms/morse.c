// The reference for pair style morse. It uses the formula, where the engines use a curve drawn from it.
#include "solvers/md/terms/morse_keys.h"
#include "validation/reference/md/pairs.h"

static inline Point morse(const System *system, int types, double r) {
    const double *pair = formula_values(system->md, types);
    const double depth = pair[MORSE_DEPTH], alpha = pair[MORSE_ALPHA], decay = exp(-alpha * (r - pair[MORSE_R0]));
    return (Point){depth * (decay * decay - 2 * decay), -2 * alpha * depth * (decay * decay - decay)};
}

VISIT_PAIRS_OF(morse)

const PairReference morse_pairs = {.visit = visit, .formula = morse};
