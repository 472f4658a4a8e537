// The deck at another resolution.
#include "solvers/grid/refine.h"
#include "solvers/atmosphere/parts.h"

// Of 4 viscosity dt / spacing^2. Beyond this, viscosity takes much of the step's margin of stability.
#define MAX_VISCOUS_NUMBER 1.0

bool atmosphere_refine(Refinement *refinement, Error *error) {
    const AtmosphereProblem *atmosphere = (const AtmosphereProblem *)refinement->problem;
    const AtmosphereConstants *constants = &atmosphere->constants;
    Comparability *comparability = &refinement->comparability;
    keep_grid_for_file(refinement, "initial");
    comparability->order = 2;
    comparability->holds_means = true;
    double spacing = fmin(constants->spacing[AXIS_X], constants->spacing[AXIS_Z]);
    if (constants->is_3d) spacing = fmin(spacing, constants->spacing[AXIS_Y]);
    const double finest_viscous_number =
        4 * constants->viscosity * atmosphere->grid.clock.dt * refinement->finest_factor / (spacing * spacing);
    const bool is_viscous =
        !comparability->keeps_grid && refinement->factor > 1 && finest_viscous_number > MAX_VISCOUS_NUMBER;
    refine_clock(refinement, is_viscous ? 2 : 1);
    return scale_counts(setting_find(refinement->group, "cells"), grid_factor(refinement), error);
}
