// The acoustic sub-steps: explicit along x and y, and implicit in each column.
//
// Within a stage the force on U is linear in the pressure, so after m sub-steps U = U_start + m tau F + tau force(P),
// where the "impulse" P is the sum of their damped pressures. Over flat ground a sub-step therefore stores neither U
// nor V, and is one pass. The mean of U over the stage follows from the sum of the impulses in the same way, and the
// mean flux through the levels from the change of density.
#pragma once

#include "kernels/storm/tendencies.h"

#define OFF_CENTRING ((Real)0.6) // the share of the new time in the implicit terms
#define DIVERGENCE_DAMPING ((Real)0.1)

// U_start + substeps tau F + share tau force(impulse), on a cell's west or south face.
POINTWISE Lanes momentum_after(const View *view, Cell cell, int axis, Real substeps, int impulse, Real share) {
    Lanes change = substeps * work_at(view, WORK_TENDENCY_X + axis, cell);
    if (has_axis(view, axis)) change += share * pressure_force(view, impulse, cell, axis);
    return work_at(view, WORK_START_X + axis, cell) + view->tau * change;
}

POINTWISE Lanes present_momentum(const View *view, Cell cell, int axis) {
    return momentum_after(view, cell, axis, view->substeps_taken, WORK_IMPULSE, 1);
}

POINTWISE void find_sloped_momenta(const View *view, Cell cell) {
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (has_axis(view, axis))
            put_anew(view, view->work[WORK_MOMENTUM_X + axis], cell.at, present_momentum(view, cell, axis));
    }
}

// After a stage's last sub-step.
POINTWISE void find_momenta(const View *view, Cell cell) {
    const Real count = view->substeps_taken;
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        const Lanes momentum = present_momentum(view, cell, axis);
        put_anew(view, view->work[WORK_MOMENTUM_X + axis], cell.at, momentum);
        put_anew(view, view->work[WORK_VELOCITY_X + axis], cell.at,
                 momentum_after(view, cell, axis, HALF * (count + 1), WORK_IMPULSE_SUM, view->inverse_substeps));
        if (view->is_last_stage && cell.x < view->nx && cell.y < view->ny)
            put_anew(view, view->state[STORM_MOMENTUM_X + axis], state_index(view, cell), momentum);
    }
}

// A cell's lower face before the columns are solved.
typedef struct {
    Lanes theta;    // starred theta_m
    Lanes momentum; // the old W
    Lanes rise;     // the explicit part of the mass flux
} Face;

// A cell after the explicit terms, as the equations of its two faces see it.
typedef struct {
    Lanes pressure, density; // between the old time and the new
    Lanes dry_share;
    Lanes lower_stiffness, upper_stiffness; // the pressure's change for a unit of the new W on each face
} Layer;

// lower W(k - 1) + W(k) + upper W(k + 1) = right
typedef struct {
    Lanes lower, upper, right;
} Equation;

// What a cell keeps while its column is solved.
typedef struct {
    Lanes density, rho_theta, impulse; // all but the new W's part
    Lanes stiffness, face_theta;
} Pending;

POINTWISE Index old_index(const View *view, Cell cell) {
    return cell.y * view->old_plane + cell.z * view->old_level + cell.x;
}

POINTWISE Face lower_face(const View *view, Cell cell) {
    const Lanes momentum = get(view->old_momentum, old_index(view, cell));
    Face face = {cell.level->face_theta + field_on_lower_face(view->work[WORK_THETA], cell), momentum,
                 (1 - OFF_CENTRING) * momentum};
    if (cell.has_terrain)
        face.rise = (face.rise - flux_along_slope(view, cell)) * ground_at(view, GROUND_INVERSE_JACOBIAN, cell) *
                    cell.level->is_inner;
    return face;
}

POINTWISE Face upper_face(const View *view, Cell cell) {
    Face face = lower_face(view, cell_above(view, cell));
    face.rise *= cell.level[1].is_inner;
    return face;
}

// The density that a unit of the new W takes from a cell of `level` in the column of `cell`.
POINTWISE Lanes implicit_share(const View *view, Cell cell, const Level *level) {
    const Real share = OFF_CENTRING * view->tau * level->inverse_thickness;
    return cell.has_terrain ? share * ground_at(view, GROUND_INVERSE_JACOBIAN, cell) : all_lanes(share);
}

POINTWISE Layer step_explicitly(const View *view, Cell cell, Face lower, Face upper, Pending *pending) {
    const Real *theta = view->work[WORK_THETA];
    Lanes outflow = all_lanes(0), theta_outflow = all_lanes(0);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (!has_axis(view, axis)) continue;
        Fluxes mass;
        if (cell.has_terrain) {
            mass = across_cell(view, view->work[WORK_MOMENTUM_X + axis], cell, axis);
        } else {
            mass.low = present_momentum(view, cell, axis);
            mass.high = present_momentum(view, beside(view, cell, axis, 1), axis);
        }
        const Fluxes heat = {mass.low * field_on_side(view, theta, cell, axis),
                             mass.high * field_between_sides(view, theta, cell, axis)};
        outflow += divergence(view, cell, axis, mass);
        theta_outflow += divergence(view, cell, axis, heat);
    }
    theta_outflow += cell.level->theta * outflow +
                     (upper.theta * upper.rise - lower.theta * lower.rise) * cell.level->inverse_thickness;
    outflow += (upper.rise - lower.rise) * cell.level->inverse_thickness;

    const Lanes density = get(view->old_density, old_index(view, cell));
    const Lanes rho_theta = get(view->old_rho_theta, old_index(view, cell));
    const Lanes density_change = -view->tau * outflow;
    const Lanes rho_theta_change = view->tau * (work_at(view, WORK_TENDENCY_THETA, cell) - theta_outflow);
    const Lanes stiffness = work_at(view, WORK_STIFFNESS, cell);
    const Lanes response = stiffness * implicit_share(view, cell, cell.level);
    pending->density = density + density_change;
    pending->rho_theta = rho_theta + rho_theta_change;
    pending->impulse = work_at(view, WORK_IMPULSE, cell) - DIVERGENCE_DAMPING * stiffness * rho_theta;
    pending->stiffness = stiffness;
    pending->face_theta = lower.theta;
    const Layer layer = {stiffness * (rho_theta + OFF_CENTRING * rho_theta_change),
                         density + OFF_CENTRING * density_change, work_at(view, WORK_DRY_SHARE, cell),
                         response * lower.theta, response * upper.theta};
    return layer;
}

// W on a cell's lower face after all that does not depend on the sub-step's other variables.
POINTWISE Lanes forced_momentum(const View *view, Cell cell, Face lower) {
    return lower.momentum + view->tau * work_at(view, WORK_TENDENCY_Z, cell);
}

// For the new W on the lower face of a cell that is not on the ground.
POINTWISE Equation equation_of_face(const View *view, Cell cell, Lanes forced, Layer below, Layer above) {
    const Level *level = cell.level;
    const Real implicit_tau = OFF_CENTRING * view->tau;
    const Lanes coupling = face_mean(level, below.dry_share, above.dry_share) * level->inverse_gap;
    const Lanes upper_weight = GRAVITY * level->upper_share * implicit_share(view, cell, level);
    const Lanes lower_weight = GRAVITY * (1 - level->upper_share) * implicit_share(view, cell, level - 1);
    const Lanes scale = reciprocal(
        1 + implicit_tau * (coupling * (above.lower_stiffness + below.upper_stiffness) + upper_weight - lower_weight));
    const Equation equation = {scale * implicit_tau * (lower_weight - coupling * below.lower_stiffness),
                               -scale * implicit_tau * (upper_weight + coupling * above.upper_stiffness),
                               scale *
                                   (forced - view->tau * (coupling * (above.pressure - below.pressure) +
                                                          GRAVITY * face_mean(level, below.density, above.density)))};
    return equation;
}

// A step of the Thomas algorithm's upward sweep. `below` has been through it, and is all 0 at the ground.
POINTWISE Equation eliminate_lower(Equation own, Equation below) {
    const Lanes scale = reciprocal(1 - own.lower * below.upper);
    const Equation reduced = {all_lanes(0), own.upper * scale, (own.right - own.lower * below.right) * scale};
    return reduced;
}

// `momenta` are the new W on the cell's two faces, and `upper_theta` is any finite number at the lid. `impulse_sum` is
// what earlier_impulses() gives.
POINTWISE void finish_substep(const View *view, Cell cell, Pending pending, Fluxes momenta, Lanes upper_theta,
                              Lanes impulse_sum) {
    const Lanes share = implicit_share(view, cell, cell.level);
    const Lanes rho_theta = pending.rho_theta - share * (upper_theta * momenta.high - pending.face_theta * momenta.low);
    put(view->work[WORK_DENSITY], cell.at, pending.density - share * (momenta.high - momenta.low));
    put(view->work[WORK_RHO_THETA], cell.at, rho_theta);
    put(view->work[WORK_MOMENTUM_Z], cell.at, momenta.low);
    if (view->is_last_substep) return;
    const Lanes impulse = pending.impulse + (1 + DIVERGENCE_DAMPING) * pending.stiffness * rho_theta;
    put_anew(view, view->work[WORK_NEXT_IMPULSE], cell.at, impulse);
    put(view->work[WORK_IMPULSE_SUM], cell.at, impulse_sum + impulse);
}

POINTWISE Lanes earlier_impulses(const View *view, Cell cell) {
    if (view->is_last_substep) return all_lanes(0);
    return get(view->is_first_substep ? view->work[WORK_IMPULSE] : view->work[WORK_IMPULSE_SUM], cell.at);
}

// Stores and returns the stage's mean mass flux through a cell's lower face, given that through its upper one. Going
// down from the lid leaves the rounding errors in the densest cell.
POINTWISE Lanes find_mean_rise(const View *view, Cell cell, Lanes upper) {
    Lanes gain = (work_at(view, WORK_DENSITY, cell) - get(view->state[STORM_DENSITY], state_index(view, cell))) *
                 view->inverse_stage_dt;
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (has_axis(view, axis))
            gain += divergence(view, cell, axis, across_cell(view, view->work[WORK_VELOCITY_X + axis], cell, axis));
    }
    const Lanes lower = cell.level->is_inner * (upper + cell.level->thickness * gain);
    put(view->work[WORK_VELOCITY_Z], cell.at, lower);
    return lower;
}
