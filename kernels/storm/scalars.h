// Water and tracers, which ride on a stage's mean mass fluxes, and the passes that load and store the state.
#pragma once

#include "kernels/storm/advection.h"
#include "kernels/storm/thermodynamics.h"

POINTWISE void load_state(const View *view, Cell cell, int count) {
    const ScalarGroup *group = &view->scalars;
    const Index in_state = state_index(view, cell);
    const Lanes density = get(view->state[STORM_DENSITY], in_state);
    const Lanes volume = reciprocal(base_at(view, BASE_DENSITY, cell) + density);
    Lanes water = all_lanes(0);
    FOR_EACH_SCALAR(scalar, count) {
        const Lanes amount = get(group->amount[scalar], in_state);
        put_anew(view, group->ratio[scalar], cell.at, amount * volume);
        water += amount;
    }
    if (!group->is_water) return;
    put_anew(view, view->work[WORK_DENSITY], cell.at, density);
    put_anew(view, view->work[WORK_START_X], cell.at, get(view->state[STORM_MOMENTUM_X], in_state));
    put_anew(view, view->work[WORK_START_Y], cell.at, get(view->state[STORM_MOMENTUM_Y], in_state));
    put_anew(view, view->work[WORK_MOMENTUM_Z], cell.at, get(view->state[STORM_MOMENTUM_Z], in_state));
    begin_stage(view, cell, density, get(view->state[STORM_RHO_THETA], in_state), water);
}

// Air that enters through an open side brings `inflow`, and air that leaves brings nothing in, whatever the stencil's
// overshoot. `outward` is -1 or 1 on such a face, and 0 keeps the flux.
POINTWISE Lanes through_open_side(Lanes outward, Lanes mass, Lanes flux, Real inflow) {
    return choose(outward * mass < 0, mass * inflow, choose(outward * flux < 0, all_lanes(0), flux));
}

POINTWISE Fluxes scalar_fluxes(const View *view, int scalar, Cell cell, int axis) {
    const ScalarGroup *group = &view->scalars;
    const Fluxes mass = across_cell(view, view->work[WORK_VELOCITY_X + axis], cell, axis);
    if (axis == AXIS_Z) return upward_fluxes(view, group->ratio[scalar], cell, mass);
    Fluxes fluxes = sideways_fluxes(view, group->ratio[scalar], cell, axis, mass);
    const Lanes low = ground_at(view, GROUND_OUTWARD_X + axis, cell),
                high = ground_at(view, GROUND_OUTWARD_X + axis, beside(view, cell, axis, 1));
    if (LANE_COUNT > 1 && !any_lane_above(magnitude(high - low), 0)) return fluxes; // see has_axis()
    fluxes.low = through_open_side(group->has_inflow[scalar] * low, mass.low, fluxes.low, group->inflow[scalar]);
    fluxes.high = through_open_side(group->has_inflow[scalar] * high, mass.high, fluxes.high, group->inflow[scalar]);
    return fluxes;
}

// What a cell would hold at the stage's end if nothing flowed.
POINTWISE Lanes amount_held(const View *view, int scalar, Cell cell) {
    const ScalarGroup *group = &view->scalars;
    return get(group->amount[scalar], state_index(view, cell)) + view->stage_dt * get(group->source[scalar], cell.at);
}

// In the first two stages. Stores the new mixing ratio, and returns the amount. `volume` is 1 / R.
POINTWISE Lanes advect_scalar(const View *view, int scalar, Cell cell, Lanes volume) {
    Lanes outflow = all_lanes(0);
    FOR_EACH_AXIS(axis, view) { outflow += divergence(view, cell, axis, scalar_fluxes(view, scalar, cell, axis)); }
    const Lanes amount = amount_held(view, scalar, cell) - view->stage_dt * outflow;
    put_anew(view, view->scalars.other_ratio[scalar], cell.at, amount * volume);
    return amount;
}

POINTWISE void advect_scalars(const View *view, Cell cell, int count) {
    const Lanes density = work_at(view, WORK_DENSITY, cell), volume = reciprocal(density_at(view, cell));
    Lanes water = all_lanes(0);
    FOR_EACH_SCALAR(scalar, count) { water += advect_scalar(view, scalar, cell, volume); }
    if (view->scalars.is_water) begin_stage(view, cell, density, work_at(view, WORK_RHO_THETA, cell), water);
}

// An outflow that is smaller than this has no reciprocal on a GPU. It is stopped if the cell cannot supply it.
#define LEAST_OUTFLOW ((Real)(FAST_REAL_BITS == 32 ? 1e-36 : 1e-300))

// The share of its outgoing fluxes that a cell can supply.
POINTWISE void find_limit(const View *view, int scalar, Cell cell) {
    Lanes outflow = all_lanes(0);
    FOR_EACH_AXIS(axis, view) {
        const Fluxes fluxes = scalar_fluxes(view, scalar, cell, axis);
        outflow += (positive_part(fluxes.high) + positive_part(-fluxes.low)) * inverse_width(view, cell, axis);
    }
    outflow *= view->stage_dt;
    const Lanes held = positive_part(amount_held(view, scalar, cell));
    put_anew(view, view->scalars.other_ratio[scalar], cell.at,
             choose(outflow > held, held * reciprocal(greater(outflow, all_lanes(LEAST_OUTFLOW))), all_lanes(1)));
}

POINTWISE void find_limits(const View *view, Cell cell, int count) {
    FOR_EACH_SCALAR(scalar, count) { find_limit(view, scalar, cell); }
}

// Each flux takes the share of the cell that it leaves.
POINTWISE Fluxes limited(const View *view, const Real *shares, Cell cell, int axis, Fluxes fluxes) {
    const Lanes own = get(shares, cell.at);
    const Lanes before = get(shares, cell.at + (axis == AXIS_Z ? cell.below : -stride_along(view, axis)));
    const Lanes after = get(shares, cell.at + (axis == AXIS_Z ? cell.above : stride_along(view, axis)));
    fluxes.low *= choose(fluxes.low > 0, before, own);
    fluxes.high *= choose(fluxes.high > 0, own, after);
    return fluxes;
}

POINTWISE void store_scalar(const View *view, int scalar, Cell cell, Index in_state) {
    const ScalarGroup *group = &view->scalars;
    Lanes outflow = all_lanes(0);
    FOR_EACH_AXIS(axis, view) {
        const Fluxes fluxes = scalar_fluxes(view, scalar, cell, axis);
        outflow += divergence(view, cell, axis, limited(view, group->other_ratio[scalar], cell, axis, fluxes));
    }
    put(group->amount[scalar], in_state, amount_held(view, scalar, cell) - view->stage_dt * outflow);
}

// The last stage. The momenta along x and y are in the state already.
POINTWISE void store_state(const View *view, Cell cell, int count) {
    const ScalarGroup *group = &view->scalars;
    const Index in_state = state_index(view, cell);
    FOR_EACH_SCALAR(scalar, count) { store_scalar(view, scalar, cell, in_state); }
    if (!group->is_water) return;
    put_anew(view, view->state[STORM_DENSITY], in_state, work_at(view, WORK_DENSITY, cell));
    put_anew(view, view->state[STORM_RHO_THETA], in_state, work_at(view, WORK_RHO_THETA, cell));
    put_anew(view, view->state[STORM_MOMENTUM_Z], in_state, work_at(view, WORK_MOMENTUM_Z, cell));
}
