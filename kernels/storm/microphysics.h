// Kessler's warm rain, with the constants of DCMIP 2016, and the reversible cloud of Bryan and Fritsch (2002). Both act
// on the state in place. They add changes to R theta_m and the vapour, so that clear air keeps every bit.
#pragma once

#include "kernels/storm/advection.h"
#include "kernels/storm/thermodynamics.h"
#include <float.h>

// Less than this has no logarithm. It must be no larger: accretion grows rain from any trace in a bounded time.
#define LEAST_RAIN ((Real)(FAST_REAL_BITS == 32 ? FLT_MIN : DBL_MIN))

enum { MAX_PARTS = 10000 }; // of a step, so that a run that has blown up still ends

// Of what this pass may have written.
POINTWISE Lanes state_at(const View *view, const Real *field, Cell cell) {
    return load_lanes(field + state_index(view, cell));
}

POINTWISE Lanes power_from_log(Lanes logarithm, double exponent) {
    return power_of_two((Real)(exponent * M_LOG2E) * logarithm);
}

// Rain falls in equal parts of the step, which are as many as its column needs.
typedef struct {
    Lanes lowest_density; // R
    Lanes parts;          // while they are counted, not yet a whole number
    Lanes dt;
    Lanes flux; // downward, through the lower face of the next cell to be updated
} RainColumn;

// Of the rain in a cell, whose R q_r is `rain`.
POINTWISE Lanes fall_speed(const View *view, Cell cell, const RainColumn *column, Lanes rain) {
    const Lanes concentration = (Real)0.001 * rain * inverse_jacobian_at(view, cell);
    if (!any_lane_above(concentration, LEAST_RAIN)) return all_lanes(0);
    const Lanes speed = (Real)36.34 *
                        power_from_log(natural_log(greater(concentration, all_lanes(LEAST_RAIN))), 0.1364) *
                        square_root(column->lowest_density * reciprocal(density_at(view, cell)));
    return choose(concentration > LEAST_RAIN, speed, all_lanes(0));
}

POINTWISE Lanes rain_flux(const View *view, Cell cell, const RainColumn *column) {
    const Lanes rain = state_at(view, view->scalars.amount[STORM_RAIN], cell);
    return rain * inverse_jacobian_at(view, cell) * fall_speed(view, cell, column, rain);
}

POINTWISE RainColumn begin_rain_column(const View *view, Cell lowest) {
    const RainColumn column = {density_at(view, lowest), all_lanes(1), all_lanes(0), all_lanes(0)};
    return column;
}

// For every cell but the top one.
POINTWISE void count_parts(const View *view, Cell cell, RainColumn *column, Lanes rain) {
    const Lanes cells_fallen = fall_speed(view, cell, column, rain) * view->dt * cell.level->inverse_thickness *
                               inverse_jacobian_at(view, cell);
    column->parts = greater(cells_fallen * (Real)(1 / 0.8), column->parts);
}

// Returns the most parts that any of the lanes' columns takes.
POINTWISE int round_up_parts(const View *view, Cell lowest, RainColumn *column) {
    int most = 1;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        const Real needed = lowest.x + lane < view->nx ? LANE(column->parts, lane) : 1;
        const int parts = needed < MAX_PARTS ? (int)needed + ((Real)(int)needed < needed) : MAX_PARTS;
        LANE(column->parts, lane) = (Real)parts;
        most = parts > most ? parts : most;
    }
    column->dt = view->dt / column->parts;
    return most;
}

POINTWISE void begin_part(const View *view, Cell lowest, RainColumn *column, int part) {
    Real *ground = view->state[STORM_GROUND_RAIN];
    column->flux = rain_flux(view, lowest, column);
    put(ground, state_index(view, lowest),
        state_at(view, ground, lowest) + choose(column->parts > (Real)part, column->flux * column->dt, all_lanes(0)));
}

typedef struct {
    Lanes vapour, cloud, rain; // mixing ratios
} Water;

// Autoconversion and accretion.
POINTWISE Lanes cloud_to_rain(Water water, Lanes dt) {
    if (!any_lane_above(water.cloud, 0)) return all_lanes(0);
    const Lanes collection = choose(
        water.rain > LEAST_RAIN,
        (Real)2.2 * dt * power_from_log(natural_log(greater(water.rain, all_lanes(LEAST_RAIN))), 0.875), all_lanes(0));
    return (water.cloud * collection + (Real)0.001 * dt * positive_part(water.cloud - (Real)0.001)) *
           reciprocal(1 + collection);
}

// The rain that would evaporate if nothing limited it. `pressure` is in hPa, and `density` in g/cm^3.
POINTWISE Lanes ventilated_rain(Water water, Lanes density, Lanes pressure, Lanes saturated, Lanes dt) {
    const Lanes concentration = density * water.rain;
    if (!any_lane_above(concentration, LEAST_RAIN)) return all_lanes(0);
    const Lanes logarithm = natural_log(greater(concentration, all_lanes(LEAST_RAIN)));
    const Lanes evaporated = dt * ((Real)1.6 + (Real)124.9 * power_from_log(logarithm, 0.2046)) *
                             power_from_log(logarithm, 0.525) * positive_part(saturated - water.vapour) * pressure *
                             reciprocal(density * ((Real)5.4e5 * pressure * saturated + (Real)2.55e6));
    return choose(concentration > LEAST_RAIN, evaporated, all_lanes(0));
}

// What a cell holds when a part of the step reaches it.
typedef struct {
    Lanes density, old_rho_theta; // departures, as the dynamics left them
    Lanes rho_theta, vapour, cloud, rain;
    Lanes rain_above;
} RainCell;

POINTWISE RainCell load_rain_cell(const View *view, Cell cell) {
    Real *const *amount = view->scalars.amount;
    const RainCell held = {work_at(view, WORK_DENSITY, cell),
                           work_at(view, WORK_RHO_THETA, cell),
                           state_at(view, view->state[STORM_RHO_THETA], cell),
                           state_at(view, amount[STORM_VAPOUR], cell),
                           state_at(view, amount[STORM_CLOUD], cell),
                           state_at(view, amount[STORM_RAIN], cell),
                           state_at(view, amount[STORM_RAIN], cell_above(view, cell))};
    return held;
}

// One part of the step, going up the column. The Exner function stays as the dynamics left it. Negative cloud or rain,
// which only rounding and mixing over slopes leave, is made up from the vapour.
POINTWISE void rain_in_cell(const View *view, Cell cell, RainCell held, RainColumn *column, int part) {
    const Air air = air_of(view, cell, held.density, held.old_rho_theta);
    const Lanes inverse_jacobian = inverse_jacobian_at(view, cell), dt = column->dt;
    const Lanes flux_above = cell.level[1].is_inner * held.rain_above * inverse_jacobian *
                             fall_speed(view, cell_above(view, cell), column, held.rain_above);
    const Lanes fallen = dt * (flux_above - column->flux) * air.volume * cell.level->inverse_thickness;
    column->flux = flux_above;

    const Lanes vapour = positive_part(held.vapour - positive_part(-held.cloud) - positive_part(-held.rain));
    Water water = {vapour * air.volume, positive_part(held.cloud) * air.volume, positive_part(held.rain) * air.volume};
    const Lanes to_rain = cloud_to_rain(water, dt);
    water.cloud = positive_part(water.cloud - to_rain);
    water.rain = positive_part(water.rain + to_rain + fallen);

    const Lanes moist_theta =
        cell.level->theta + (air.theta_offset + (held.rho_theta - held.old_rho_theta) * air.volume);
    const Lanes theta = moist_theta * reciprocal(1 + (Real)VAPOUR_LIGHTNESS * held.vapour * air.volume);
    const Lanes logarithm = log_exner(air.pressure), exner = exponential(logarithm),
                pressure = 1000 * power_from_log(logarithm, 1 / 0.2875);
    const Lanes temperature = theta * exner, inverse_span = reciprocal(temperature - 36);
    const Lanes saturated =
        (Real)3.8 * reciprocal(pressure) * power_from_log((temperature - 273) * inverse_span, 17.27);
    const Lanes excess = (water.vapour - saturated) *
                         reciprocal(1 + saturated * (Real)(237.3 * 17.27 * 2.5e6 / 1003) * inverse_span * inverse_span);
    const Lanes ventilated =
        ventilated_rain(water, (Real)0.001 * air.density * inverse_jacobian, pressure, saturated, dt);
    const Lanes evaporated = lesser(lesser(ventilated, positive_part(-excess - water.cloud)), water.rain);
    const Lanes condensed = greater(excess, -water.cloud);

    const Lanes new_vapour = positive_part(vapour + air.density * (evaporated - condensed));
    const Lanes warming = (Real)(2.5e6 / 1003) * (condensed - evaporated) * reciprocal(exner);
    const Lanes heating = warming * (air.density + (Real)VAPOUR_LIGHTNESS * new_vapour) +
                          (Real)VAPOUR_LIGHTNESS * theta * (new_vapour - held.vapour);
    const Lanes before[] = {held.vapour, held.cloud, held.rain};
    const Lanes after[] = {new_vapour, air.density * (water.cloud + condensed),
                           air.density * (water.rain - evaporated)};
    // Most air is clear, and leaving it unwritten saves a third of the pass's traffic. A change that underflows is
    // dropped whatever the other lanes do, so that a cell's bits do not depend on the garbage past a row's end.
    const Lanes change = magnitude(heating) + magnitude(after[0] - before[0]) + magnitude(after[1] - before[1]) +
                         magnitude(after[2] - before[2]);
    if (!any_lane_above(change, 0)) return;
    const Condition is_active = choose(column->parts > (Real)part, change, all_lanes(0)) > 0;
    const Index in_state = state_index(view, cell);
    put(view->state[STORM_RHO_THETA], in_state, choose(is_active, held.rho_theta + heating, held.rho_theta));
    UNROLLED for (int kind = 0; kind < STORM_WATER_KINDS; kind++)
        put(view->scalars.amount[kind], in_state, choose(is_active, after[kind], before[kind]));
}

// The divergence of the velocity that the last stage's mean mass fluxes give.
POINTWISE Lanes expansion_rate(const View *view, Cell cell) {
    const Lanes jacobian = jacobian_at(view, cell);
    const Fluxes rise = across_cell(view, view->work[WORK_VELOCITY_Z], cell, AXIS_Z);
    const Fluxes upward = {rise.low * reciprocal(density_on_lower_face(view, cell)),
                           rise.high * reciprocal(density_on_lower_face(view, cell_above(view, cell)))};
    Lanes rate = jacobian * divergence(view, cell, AXIS_Z, upward);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (!has_axis(view, axis)) continue;
        const Cell next = beside(view, cell, axis, 1);
        Fluxes volume = across_cell(view, view->work[WORK_VELOCITY_X + axis], cell, axis);
        volume.low *= HALF * (jacobian_at(view, beside(view, cell, axis, -1)) + jacobian) *
                      reciprocal(density_on_side(view, cell, axis));
        volume.high *= HALF * (jacobian + jacobian_at(view, next)) * reciprocal(density_on_side(view, next, axis));
        rate += divergence(view, cell, axis, volume);
    }
    return rate * inverse_jacobian_at(view, cell);
}

POINTWISE Lanes moist_gas_constant(Lanes vapour) { return (Real)STORM_R_DRY + (Real)STORM_R_VAPOUR * vapour; }

POINTWISE Lanes moist_cv(Lanes vapour, Lanes cloud) {
    return (Real)(STORM_CP_DRY - STORM_R_DRY) + (Real)(STORM_CP_VAPOUR - STORM_R_VAPOUR) * vapour +
           (Real)STORM_C_LIQUID * cloud;
}

// The inverse of pressure_rise(), by Newton's method.
POINTWISE Lanes rho_theta_rise(Lanes of_pressure) {
    Lanes rise = of_pressure * (Real)(1 / HEAT_RATIO);
    NOT_UNROLLED for (int pass = 0; pass < 3; pass++) {
        const Lanes reached = pressure_rise_of_lanes(rise);
        rise -= (reached - of_pressure) * (1 + rise) * reciprocal((Real)HEAT_RATIO * (1 + reached));
    }
    return rise;
}

// (1 + a) (1 + b) - 1
POINTWISE Lanes compounded(Lanes a, Lanes b) { return a + b + a * b; }

POINTWISE void adjust_exact_cloud(const View *view, Cell cell) {
    Real *const *amount = view->scalars.amount;
    const Lanes rho_theta = work_at(view, WORK_RHO_THETA, cell);
    const Air air = air_of(view, cell, work_at(view, WORK_DENSITY, cell), rho_theta);
    const Lanes held_vapour = state_at(view, amount[STORM_VAPOUR], cell),
                held_cloud = state_at(view, amount[STORM_CLOUD], cell);
    const Lanes vapour = held_vapour * air.volume, cloud = held_cloud * air.volume,
                gas_constant = moist_gas_constant(vapour);
    const Lanes inverse_density = air.volume * jacobian_at(view, cell);
    const Lanes compression = view->dt * expansion_rate(view, cell) *
                              (1 - (1 + gas_constant * reciprocal(moist_cv(vapour, cloud))) * (Real)(1 / HEAT_RATIO));
    const Lanes first_temperature =
        air.pressure * (1 + pressure_rise_of_lanes(compression)) * inverse_density * reciprocal(gas_constant);
    Lanes condensed = all_lanes(0), warming = all_lanes(0);
    NOT_UNROLLED for (int pass = 0; pass < 3; pass++) {
        const Lanes t = first_temperature + warming, inverse_t = reciprocal(t),
                    inverse_span = reciprocal(t - (Real)29.65);
        const Lanes saturated = (Real)(611.2 / STORM_R_VAPOUR) *
                                power_from_log((t - (Real)273.15) * inverse_span, 17.67) * inverse_density * inverse_t;
        const Lanes latent_heat = (Real)2.501e6 - (Real)(STORM_C_LIQUID - STORM_CP_VAPOUR) * (t - (Real)273.15);
        const Lanes gain =
            (latent_heat - (Real)STORM_R_VAPOUR * t) * reciprocal(moist_cv(vapour - condensed, cloud + condensed));
        const Lanes excess =
            (vapour - condensed - saturated) *
            reciprocal(1 + gain * saturated * ((Real)(17.67 * 243.5) * inverse_span * inverse_span - inverse_t));
        const Lanes total = greater(condensed + excess, -cloud);
        warming += gain * (total - condensed);
        condensed = total;
    }
    const Lanes of_pressure = compounded(warming * reciprocal(first_temperature),
                                         -(Real)STORM_R_VAPOUR * condensed * reciprocal(gas_constant));
    const Lanes moved = choose(condensed > -cloud, air.density * condensed, -held_cloud);
    const Index in_state = state_index(view, cell);
    put(view->state[STORM_RHO_THETA], in_state,
        rho_theta + air.rho_theta * compounded(compression, rho_theta_rise(of_pressure)));
    put(amount[STORM_VAPOUR], in_state, held_vapour - moved);
    put(amount[STORM_CLOUD], in_state, held_cloud + moved);
}
