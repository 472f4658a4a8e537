// The barostat's piston, in double whatever the precision. docs/md-protocols.md has the equations.
#pragma once

#include "kernels/md/engine.h"
#include <math.h>

POINTWISE double thermal_energy_at(const Thermostat *thermostat, int64_t step) {
    if (thermostat->ramp_steps <= 0) return thermostat->thermal_energy;
    const double done = fmin(1.0, (double)(step - thermostat->ramp_start) / (double)thermostat->ramp_steps);
    return thermostat->thermal_energy + done * (thermostat->end_thermal_energy - thermostat->thermal_energy);
}

typedef struct {
    const Barostat *barostat;
    const Thermostat *thermostat;
    double time; // of one interval
    double uniform_virial;
} Piston;

POINTWISE double piston_inertia(Piston piston) {
    const Thermostat *thermostat = piston.thermostat;
    const double hottest =
        fmax(thermostat->thermal_energy, thermostat->ramp_steps > 0 ? thermostat->end_thermal_energy : 0);
    return (thermostat->degrees_of_freedom + 3) * hottest * piston.barostat->damping * piston.barostat->damping / 3;
}

POINTWISE double piston_energy(Piston piston, const BarostatState *state) {
    const double *rate = state->strain_rate;
    return piston_inertia(piston) * (rate[0] * rate[0] + rate[1] * rate[1] + rate[2] * rate[2]) / 2;
}

// The part of the push on the piston that the conserved energy has no term for.
POINTWISE void find_outside_push(Piston piston, double volume, int64_t step, double push[3]) {
    const double shared = piston.uniform_virial / (3 * volume) + thermal_energy_at(piston.thermostat, step);
    for (int axis = 0; axis < 3; axis++) push[axis] = shared - piston.barostat->pressure[axis] * volume;
}

// Axes that keep their proportions share one strain rate, and the random numbers of this axis.
POINTWISE int leading_axis(const Barostat *barostat, int axis) {
    const bool is_free =
        barostat->coupling == COUPLING_PER_AXIS || (barostat->coupling == COUPLING_SEMI_ISOTROPIC && axis == 2);
    return is_free ? axis : 0;
}

POINTWISE bool moves_with(const Barostat *barostat, int axis, int other) {
    return barostat->moves[other] && leading_axis(barostat, other) == leading_axis(barostat, axis);
}

POINTWISE int axes_moving_with(const Barostat *barostat, int axis) {
    return moves_with(barostat, axis, 0) + moves_with(barostat, axis, 1) + moves_with(barostat, axis, 2);
}

// Half an interval's kick. `stress` is the diagonal of the pressure tensor at `step`, times the volume, without the
// uniform terms.
POINTWISE void kick_piston(Piston piston, const double stress[3], double volume, int64_t step, BarostatState *state) {
    const Barostat *barostat = piston.barostat;
    double push[3];
    find_outside_push(piston, volume, step, push);
    const double mobility = piston.time / (2 * piston_inertia(piston));
    for (int axis = 0; axis < 3; axis++) {
        double sum = 0;
        for (int other = 0; other < 3; other++)
            sum += moves_with(barostat, axis, other) ? stress[other] + push[other] : 0;
        if (barostat->moves[axis]) state->strain_rate[axis] += sum * mobility / axes_moving_with(barostat, axis);
    }
}
