// Fifth-order upwind fluxes, which fall to third and second order beside the ground and the lid.
#pragma once

#include "kernels/storm/view.h"

// A point's value, in the middle, and three on each side of it.
typedef struct {
    Lanes value[2 * LOW_GHOSTS + 1];
} Line;

// Through the faces before and after a point.
typedef struct {
    Lanes low, high;
} Fluxes;

POINTWISE Line line_along(const Real *field, Index at, Index stride) {
    Line line;
    UNROLLED for (int k = -LOW_GHOSTS; k <= LOW_GHOSTS; k++) line.value[LOW_GHOSTS + k] = get(field, at + k * stride);
    return line;
}

// Points beyond level 0 and `last` repeat those, and have no weight.
POINTWISE Line line_upward(const View *view, const Real *field, Cell cell, Index last) {
    Line line;
    UNROLLED for (int k = -LOW_GHOSTS; k <= LOW_GHOSTS; k++) {
        const Index rise = k < 0 ? (k > -cell.z ? k : -cell.z) : k == 0 || k < last - cell.z ? k : last - cell.z;
        line.value[LOW_GHOSTS + k] = get(field, cell.at + rise * view->pitch);
    }
    return line;
}

// The face lies between points[2] and points[3].
POINTWISE Lanes upwind_flux(const Weights *weights, Lanes mass_flux, const Lanes *points) {
    const Lanes centred = weights->centred[0] * (points[3] + points[2]) +
                          weights->centred[1] * (points[4] + points[1]) + weights->centred[2] * (points[5] + points[0]);
    const Lanes upwind = weights->upwind[0] * (points[3] - points[2]) + weights->upwind[1] * (points[4] - points[1]) +
                         weights->upwind[2] * (points[5] - points[0]);
    return mass_flux * centred - magnitude(mass_flux) * upwind;
}

POINTWISE Fluxes fluxes_of_line(const Weights *low, const Weights *high, Fluxes mass, const Line *line) {
    const Fluxes fluxes = {upwind_flux(low, mass.low, line->value), upwind_flux(high, mass.high, line->value + 1)};
    return fluxes;
}

POINTWISE Fluxes sideways_fluxes(const View *view, const Real *field, Cell cell, int axis, Fluxes mass) {
    const Weights fifth = {{(Real)(37.0 / 60), (Real)(-8.0 / 60), (Real)(1.0 / 60)},
                           {(Real)(10.0 / 60), (Real)(-5.0 / 60), (Real)(1.0 / 60)}};
    const Line line = line_along(field, cell.at, stride_along(view, axis));
    return fluxes_of_line(&fifth, &fifth, mass, &line);
}

// Of what lies at the height of cell centres.
POINTWISE Fluxes upward_fluxes(const View *view, const Real *field, Cell cell, Fluxes mass) {
    const Line line = line_upward(view, field, cell, view->nz - 1);
    return fluxes_of_line(&cell.level[0].weights, &cell.level[1].weights, mass, &line);
}

// The values of a field on a cell's two faces across an axis.
POINTWISE Fluxes across_cell(const View *view, const Real *field, Cell cell, int axis) {
    const Fluxes fluxes = {get(field, cell.at),
                           get(field, cell.at + (axis == AXIS_Z ? view->pitch : stride_along(view, axis)))};
    return fluxes;
}

POINTWISE Real inverse_width(const View *view, Cell cell, int axis) {
    return axis == AXIS_Z ? cell.level->inverse_thickness : view->inverse_spacing[axis];
}

POINTWISE Lanes divergence(const View *view, Cell cell, int axis, Fluxes fluxes) {
    return (fluxes.high - fluxes.low) * inverse_width(view, cell, axis);
}
