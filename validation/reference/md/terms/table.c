// The reference for pair style table.
#include "validation/reference/md/pairs.h"

static inline Point tabulated(const System *system, int types, double r) {
    return curve_at(&system->model.curves[types].curve, r);
}

VISIT_PAIRS_OF(tabulated)

const PairReference table_pairs = {.visit = visit, .formula = tabulated};
