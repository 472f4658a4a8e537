// What follows from the state of one cell.
#pragma once

#include "kernels/storm/view.h"

#include "kernels/grid/pressure_rise.h"

typedef struct {
    Lanes density, volume; // R, and its reciprocal
    Lanes theta_offset;    // theta_m, less its level's reference
    Lanes rho_theta, pressure, excess_pressure;
} Air;

// From the departures of R and R theta_m. Nothing here subtracts two large numbers.
POINTWISE Air air_of(const View *view, Cell cell, Lanes excess_density, Lanes excess_rho_theta) {
    const Lanes base_density = base_at(view, BASE_DENSITY, cell), base_offset = base_at(view, BASE_THETA, cell);
    const Lanes base_theta = cell.level->theta + base_offset, base_rho_theta = base_density * base_theta;
    const Lanes base_pressure = base_at(view, BASE_PRESSURE, cell);
    Air air;
    air.density = base_density + excess_density;
    air.volume = reciprocal(air.density);
    air.theta_offset = base_offset + (excess_rho_theta - base_theta * excess_density) * air.volume;
    air.rho_theta = base_rho_theta + excess_rho_theta;
    air.excess_pressure = base_pressure * pressure_rise_of_lanes(excess_rho_theta * reciprocal(base_rho_theta));
    air.pressure = base_pressure + air.excess_pressure;
    return air;
}

POINTWISE Lanes log_exner(Lanes pressure) {
    return (Real)(STORM_R_DRY / STORM_CP_DRY) * natural_log(pressure * (Real)(1 / STORM_P0));
}

// Stores what a stage needs of its starred state, in which the cell holds `water`.
POINTWISE void begin_stage(const View *view, Cell cell, Lanes excess_density, Lanes excess_rho_theta, Lanes water) {
    const Air air = air_of(view, cell, excess_density, excess_rho_theta);
    const Lanes stiffness = (Real)HEAT_RATIO * air.pressure * reciprocal(air.rho_theta);
    put_anew(view, view->work[WORK_THETA], cell.at, air.theta_offset);
    put_anew(view, view->work[WORK_DRY_SHARE], cell.at, 1 - water * reciprocal(air.density + water));
    put_anew(view, view->work[WORK_STIFFNESS], cell.at, stiffness);
    put_anew(view, view->work[WORK_OTHER_PRESSURE], cell.at, air.excess_pressure - stiffness * excess_rho_theta);
    put_anew(view, view->work[WORK_MOIST_DENSITY], cell.at, excess_density + (water - base_at(view, BASE_WATER, cell)));
    put_anew(view, view->work[WORK_IMPULSE], cell.at,
             stiffness * get(view->state[STORM_RHO_THETA], state_index(view, cell)));
}
