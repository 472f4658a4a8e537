#include "solvers/storm/parts.h"

#include "solvers/grid/refine.h"

// The cells and the step shrink together, so the sub-steps stay as they are.
bool storm_refine(Refinement *refinement, Error *error) {
    const StormModel *model = &((const StormProblem *)refinement->problem)->model;
    keep_grid_for_file(refinement, "terrain");
    refinement->comparability.order = model->microphysics == STORM_NO_MICROPHYSICS ? 2 : 1;
    refinement->comparability.is_random =
        setting_real(refinement->group, "noise.amplitude") > 0 && !refinement->comparability.keeps_grid;
    if (model->has_mixing && !refinement->comparability.keeps_grid)
        add_caveat(refinement,
                   "Smagorinsky mixing weakens with the cells, so each level resolves eddies that the last did not.");
    refine_clock(refinement, 1);
    return scale_counts(setting_find(refinement->group, "cells"), grid_factor(refinement), error);
}
