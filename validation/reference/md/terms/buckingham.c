// The reference for pair style buckingham. It uses the formula, where the engines use a curve drawn from it.
#include "solvers/md/terms/buckingham_keys.h"
#include "validation/reference/md/pairs.h"

static inline Point buckingham(const System *system, int types, double r) {
    const double *pair = formula_values(system->md, types);
    const double a = pair[BUCKINGHAM_A], rho = pair[BUCKINGHAM_RHO],
                 dispersion = pair[BUCKINGHAM_C] / square(r * r * r);
    const Point repulsion = a > 0 ? scaled(a * exp(-r / rho), (Point){1, -1 / rho}) : (Point){0, 0};
    const double core = system->md->formula.value_count > BUCKINGHAM_D + 1 ? pair[BUCKINGHAM_D] / pow(r, 24) : 0;
    return (Point){repulsion.value - dispersion + core, repulsion.slope + (6 * dispersion - 24 * core) / r};
}

VISIT_PAIRS_OF(buckingham)

const PairReference buckingham_pairs = {.visit = visit, .formula = buckingham};
