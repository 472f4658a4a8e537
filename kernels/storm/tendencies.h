// The slow part of a stage: the starred velocities, and the tendencies that the acoustic sub-steps hold fixed.
//
// The sub-steps advance whole variables, not departures from the starred state. So these tendencies leave out what the
// sub-steps' own terms give at the starred state, and that of the density, being linear, vanishes.
#pragma once

#include "kernels/storm/advection.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): a GPU's Index has 32 bits, which is faster

#define RADIATION_SPEED ((Real)30) // of the waves that an open side lets out

// What the momenta along x and y carry through a cell's lower face, by following the level's slope.
POINTWISE Lanes flux_along_slope(const View *view, Cell cell) {
    Lanes flux = all_lanes(0);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (!has_axis(view, axis)) continue;
        const Real *momentum = view->work[WORK_MOMENTUM_X + axis];
        flux += ground_at(view, GROUND_SLOPE_X + axis, cell) *
                face_mean_of_flux(cell.level, field_between_sides(view, momentum, cell_below(view, cell), axis),
                                  field_between_sides(view, momentum, cell, axis));
    }
    return cell.level->face_decay * flux;
}

POINTWISE Lanes sideways_velocity(const View *view, Cell cell, int axis) {
    return work_at(view, WORK_MOMENTUM_X + axis, cell) * reciprocal(density_on_side(view, cell, axis));
}

POINTWISE void find_velocities(const View *view, Cell cell) {
    const Lanes momentum = work_at(view, WORK_MOMENTUM_Z, cell);
    Lanes w = momentum * reciprocal(density_on_lower_face(view, cell));
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        put_anew(view, view->work[WORK_VELOCITY_X + axis], cell.at, sideways_velocity(view, cell, axis));
    }
    if (cell.has_terrain) {
        put_anew(view, view->work[WORK_RISE], cell.at,
                 cell.level->is_inner * (momentum - flux_along_slope(view, cell)) * inverse_jacobian_at(view, cell));
        if (cell.z == 0) {
            FOR_EACH_SIDEWAYS_AXIS(axis) {
                w += HALF * ground_at(view, GROUND_SLOPE_X + axis, cell) *
                     (sideways_velocity(view, cell, axis) + sideways_velocity(view, beside(view, cell, axis, 1), axis));
            }
        }
    }
    put_anew(view, view->work[WORK_VELOCITY_Z], cell.at, w);
}

// A force comes from a working field of pressure. The weight of the air, m', goes with the slow part alone.
POINTWISE bool has_weight(int pressure) { return pressure == WORK_OTHER_PRESSURE; }

// B = dp'/dzeta + g m' on a cell's lower face.
POINTWISE Lanes imbalance(const View *view, int pressure, Cell cell) {
    const Lanes gradient = (get(view->work[pressure], cell.at) - get(view->work[pressure], cell.at + cell.below)) *
                           cell.level->inverse_gap;
    return has_weight(pressure)
               ? gradient + GRAVITY * cell.level->is_inner * field_on_lower_face(view->work[WORK_MOIST_DENSITY], cell)
               : gradient;
}

// The sum of the level's slope times B, over a cell's lower and upper faces.
POINTWISE Lanes sloped_imbalance(const View *view, int pressure, Cell cell, int axis) {
    const Level *upper = cell.level + 1;
    return ground_at(view, GROUND_SLOPE_X + axis, cell) *
           (cell.level->face_decay * imbalance(view, pressure, cell) +
            upper->is_inner * upper->face_decay * imbalance(view, pressure, cell_above(view, cell)));
}

// On the momentum of a cell's west or south face. At a side of the grid it is 0: over flat ground, because the ghost
// repeats the cell.
POINTWISE Lanes pressure_force(const View *view, int pressure, Cell cell, int axis) {
    const Cell before = beside(view, cell, axis, -1);
    Lanes gradient =
        (get(view->work[pressure], cell.at) - get(view->work[pressure], before.at)) * view->inverse_spacing[axis];
    if (cell.has_terrain) {
        gradient *= HALF * (ground_at(view, GROUND_JACOBIAN, before) + ground_at(view, GROUND_JACOBIAN, cell));
        gradient -= (Real)0.25 *
                    (sloped_imbalance(view, pressure, before, axis) + sloped_imbalance(view, pressure, cell, axis));
        if (has_weight(pressure))
            gradient += GRAVITY * cell.level->decay * ground_at(view, GROUND_FACE_SLOPE_X + axis, cell) *
                        field_on_side(view, view->work[WORK_MOIST_DENSITY], cell, axis);
        gradient *= ground_at(view, GROUND_IS_INNER_X + axis, cell);
    }
    return -field_on_side(view, view->work[WORK_DRY_SHARE], cell, axis) * gradient;
}

POINTWISE const Real *mass_flux_along(const View *view, int axis) {
    return view->work[axis == AXIS_Z ? WORK_RISE : WORK_MOMENTUM_X + axis];
}

// The mass fluxes across `across`, for the cell round the west or the south face.
POINTWISE Fluxes mass_fluxes_round_side(const View *view, Cell cell, int axis, int across) {
    const Real *flux = mass_flux_along(view, across);
    const Fluxes before = across_cell(view, flux, beside(view, cell, axis, -1), across);
    const Fluxes own = across_cell(view, flux, cell, across);
    const Fluxes mean = {HALF * (before.low + own.low), HALF * (before.high + own.high)};
    return mean;
}

// Replaces a tendency on the grid's sides. On a wall it is 0. On an open side waves carry the momentum out, unless the
// wind blows in faster than they travel.
POINTWISE Lanes on_boundaries(const View *view, Cell cell, int axis, Lanes tendency) {
    const Lanes is_inner = ground_at(view, GROUND_IS_INNER_X + axis, cell);
    if (!any_lane_above(1 - is_inner, 0)) return tendency;
    const Real *momentum = view->work[WORK_MOMENTUM_X + axis];
    const Index stride = stride_along(view, axis);
    const Lanes outward = ground_at(view, GROUND_OUTWARD_X + axis, cell);
    const Lanes inner = choose(outward > 0, get(momentum, cell.at - stride), get(momentum, cell.at + stride));
    const Lanes speed =
        magnitude(outward) * positive_part(outward * work_at(view, WORK_VELOCITY_X + axis, cell) + RADIATION_SPEED);
    return choose(is_inner > 0, tendency, speed * (inner - get(momentum, cell.at)) * view->inverse_spacing[axis]);
}

POINTWISE Lanes sideways_tendency(const View *view, Cell cell, int axis) {
    const Real *velocity = view->work[WORK_VELOCITY_X + axis];
    Lanes tendency = work_at(view, WORK_SOURCE_X + axis, cell);
    FOR_EACH_SIDEWAYS_AXIS(across) {
        if (!has_axis(view, across)) continue;
        const Fluxes mass = mass_fluxes_round_side(view, cell, axis, across);
        tendency -= divergence(view, cell, across, sideways_fluxes(view, velocity, cell, across, mass));
    }
    const Fluxes rise = mass_fluxes_round_side(view, cell, axis, AXIS_Z);
    tendency -= divergence(view, cell, AXIS_Z, upward_fluxes(view, velocity, cell, rise));
    if (!has_axis(view, axis)) return tendency;
    return tendency + pressure_force(view, WORK_OTHER_PRESSURE, cell, axis);
}

// At the ground nothing reads it.
POINTWISE Lanes upward_tendency(const View *view, Cell cell) {
    const Real *w = view->work[WORK_VELOCITY_Z], *rise = view->work[WORK_RISE];
    const Cell below = cell_below(view, cell);
    Lanes tendency = work_at(view, WORK_SOURCE_Z, cell);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (!has_axis(view, axis)) continue;
        const Fluxes lower = across_cell(view, mass_flux_along(view, axis), below, axis);
        const Fluxes upper = across_cell(view, mass_flux_along(view, axis), cell, axis);
        const Fluxes mass = {face_mean_of_flux(cell.level, lower.low, upper.low),
                             face_mean_of_flux(cell.level, lower.high, upper.high)};
        tendency -= divergence(view, cell, axis, sideways_fluxes(view, w, cell, axis, mass));
    }
    const Fluxes own = across_cell(view, rise, cell, AXIS_Z);
    const Fluxes mass = {HALF * (get(rise, below.at) + own.low), HALF * (own.low + own.high)};
    const Line line = line_upward(view, w, cell, view->nz);
    const Fluxes fluxes = fluxes_of_line(&cell.level[0].w_weights, &cell.level[1].w_weights, mass, &line);
    return tendency - (fluxes.high - fluxes.low) * cell.level->inverse_gap +
           GRAVITY * field_on_lower_face(view->work[WORK_DENSITY], cell) -
           field_on_lower_face(view->work[WORK_DRY_SHARE], cell) * imbalance(view, WORK_OTHER_PRESSURE, cell);
}

// What the reference's weighted sums add to a flux, less the second-order flux of the rest of theta_m.
POINTWISE Lanes theta_flux_correction(const Level *level, Lanes rise, Lanes below, Lanes above) {
    return rise * (level->theta_centred - face_mean(level, below, above)) - magnitude(rise) * level->theta_upwind;
}

// The sub-steps carry theta_m at second order, which leaves the difference from fifth order.
POINTWISE Lanes theta_tendency(const View *view, Cell cell) {
    const Real *theta = view->work[WORK_THETA];
    Lanes tendency = work_at(view, WORK_SOURCE_THETA, cell);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (!has_axis(view, axis)) continue;
        const Fluxes mass = across_cell(view, mass_flux_along(view, axis), cell, axis);
        Fluxes fluxes = sideways_fluxes(view, theta, cell, axis, mass);
        fluxes.low -= mass.low * field_on_side(view, theta, cell, axis);
        fluxes.high -= mass.high * field_between_sides(view, theta, cell, axis);
        tendency -= divergence(view, cell, axis, fluxes);
    }
    const Fluxes rise = across_cell(view, view->work[WORK_RISE], cell, AXIS_Z);
    const Line line = line_upward(view, theta, cell, view->nz - 1);
    const Lanes *own = line.value + LOW_GHOSTS;
    Fluxes fluxes = fluxes_of_line(&cell.level[0].weights, &cell.level[1].weights, rise, &line);
    fluxes.low += theta_flux_correction(cell.level, rise.low, own[-1], own[0]);
    fluxes.high += theta_flux_correction(cell.level + 1, rise.high, own[0], own[1]);
    return tendency - divergence(view, cell, AXIS_Z, fluxes);
}

// A column keeps its earliest such step, so that a run that is taken back to before it finds itself sound.
RARE_PATH void note_outgrown(const View *view, Cell cell, Lanes is_outgrown) {
    const int64_t steps = present_step(view) + 1;
    for (int lane = 0; lane < LANE_COUNT && cell.x + lane < view->nx && cell.y < view->ny; lane++) {
        int64_t *record = view->outgrown + cell.y * view->outgrown_pitch + cell.x + lane;
        if (LANE(is_outgrown, lane) > 0 && (*record == 0 || *record > steps)) *record = steps;
    }
}

POINTWISE void check_courant_numbers(const View *view, Cell cell) {
    Lanes turnover = all_lanes(0);
    FOR_EACH_AXIS(axis, view) {
        const Fluxes mass = across_cell(view, mass_flux_along(view, axis), cell, axis);
        turnover += HALF * magnitude(mass.low + mass.high) * inverse_width(view, cell, axis);
    }
    const Lanes is_outgrown =
        choose(view->dt * turnover <= view->courant_limit * density_at(view, cell), all_lanes(0), all_lanes(1));
    if (any_lane_above(is_outgrown, 0)) note_outgrown(view, cell, is_outgrown);
}

POINTWISE void find_tendencies(const View *view, Cell cell) {
    const Lanes theta = theta_tendency(view, cell), upward = upward_tendency(view, cell);
    Lanes sideways[2];
    FOR_EACH_SIDEWAYS_AXIS(axis) { sideways[axis] = sideways_tendency(view, cell, axis); }
    put_anew(view, view->work[WORK_TENDENCY_THETA], cell.at, theta);
    put_anew(view, view->work[WORK_TENDENCY_Z], cell.at, upward);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        put_anew(view, view->work[WORK_TENDENCY_X + axis], cell.at, on_boundaries(view, cell, axis, sideways[axis]));
    }
    if (view->is_first_stage) check_courant_numbers(view, cell);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
