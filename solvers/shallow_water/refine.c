// The deck at another resolution.
#include "solvers/grid/refine.h"
#include "solvers/shallow_water/parts.h"

bool shallow_water_refine(Refinement *refinement, Error *error) {
    const WaterProblem *water = (const WaterProblem *)refinement->problem;
    Setting *group = refinement->group;
    if (!water->is_sphere) {
        keep_grid_for_file(refinement, "initial");
        keep_grid_for_file(refinement, "orography");
    } else if (find_file_setting(group)) {
        add_caveat(refinement, "Every level interpolates the same files, so what they do not resolve is not counted.");
    }
    refinement->comparability.order = water->bores == BORES_CAPTURE ? 1 : 2;
    // Without the filter, the cells beside a pole narrow with the square of the spacing.
    const bool is_unfiltered = water->is_sphere && setting_real(group, "polar_filter") == 90;
    refine_clock(refinement, is_unfiltered && refinement->factor > 1 ? 2 : 1);
    scale_reals(setting_find(group, "spacing"), 1 / grid_factor(refinement));
    return scale_counts(setting_find(group, "cells"), grid_factor(refinement), error);
}
