// The sources that are found once a step: mixing, sponges, rotation and the ground's fluxes.
#pragma once

#include "kernels/storm/mixing.h"

typedef struct {
    Lanes momentum[AXIS_COUNT], rho_theta, vapour;
} Sources;

POINTWISE Lanes sponge_rate_at(const View *view, Cell cell) {
    return greater(base_at(view, BASE_SPONGE_RATE, cell), ground_at(view, GROUND_SPONGE_RATE, cell));
}

POINTWISE void add_sponges(const View *view, Cell cell, Sources *sources) {
    const Lanes rate = sponge_rate_at(view, cell);
    sources->rho_theta -=
        rate * density_at(view, cell) * (work_at(view, WORK_THETA, cell) - base_at(view, BASE_SPONGE_THETA, cell));
    sources->momentum[AXIS_Z] -=
        HALF * (sponge_rate_at(view, cell_below(view, cell)) + rate) * work_at(view, WORK_MOMENTUM_Z, cell);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        const Cell before = beside(view, cell, axis, -1);
        const Lanes wind = HALF * (base_at(view, BASE_WIND_X + axis, before) + base_at(view, BASE_WIND_X + axis, cell));
        sources->momentum[axis] -= HALF * (sponge_rate_at(view, before) + rate) * density_on_side(view, cell, axis) *
                                   (work_at(view, WORK_VELOCITY_X + axis, cell) - wind);
    }
}

POINTWISE Lanes centred_wind(const View *view, Cell cell, int axis) {
    return field_between_sides(view, view->work[WORK_VELOCITY_X + axis], cell, axis);
}

POINTWISE Lanes ageostrophic_momentum(const View *view, Cell cell, int axis) {
    return density_at(view, cell) * (centred_wind(view, cell, axis) - base_at(view, BASE_WIND_X + axis, cell));
}

POINTWISE void add_rotation(const View *view, Cell cell, Sources *sources) {
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        const int other = AXIS_X + AXIS_Y - axis;
        sources->momentum[axis] += (axis == AXIS_X ? HALF : -HALF) * view->coriolis *
                                   (ageostrophic_momentum(view, beside(view, cell, axis, -1), other) +
                                    ageostrophic_momentum(view, cell, other));
    }
}

POINTWISE Lanes speed_over_ground(const View *view, Cell cell) {
    return square_root(squared(centred_wind(view, cell, AXIS_X) + view->grid_motion[AXIS_X]) +
                       squared(centred_wind(view, cell, AXIS_Y) + view->grid_motion[AXIS_Y]));
}

POINTWISE Lanes true_density_at(const View *view, Cell cell) {
    return density_at(view, cell) * inverse_jacobian_at(view, cell);
}

// rho C_D |u|
POINTWISE Lanes drag_at(const View *view, Cell cell) {
    return true_density_at(view, cell) * ground_at(view, GROUND_DRAG, cell) * speed_over_ground(view, cell);
}

POINTWISE void add_surface_fluxes(const View *view, Cell cell, Sources *sources) {
    const Lanes drag = drag_at(view, cell);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        sources->momentum[axis] -= HALF * (drag_at(view, beside(view, cell, axis, -1)) + drag) *
                                   cell.level->inverse_thickness *
                                   (work_at(view, WORK_VELOCITY_X + axis, cell) + view->grid_motion[axis]);
    }
    const bool is_moist = view->water_count > 0;
    const Lanes vapour = is_moist ? get(view->scalars.ratio[STORM_VAPOUR], cell.at) : all_lanes(0);
    const Lanes lightness = 1 + (Real)VAPOUR_LIGHTNESS * vapour;
    const Lanes theta = (cell.level->theta + work_at(view, WORK_THETA, cell)) * reciprocal(lightness);
    const Lanes speed = view->exchange * greater(speed_over_ground(view, cell), all_lanes(view->least_speed));
    const Lanes heat_flux = view->heat_flux + speed * (view->ground_theta - theta);
    const Lanes vapour_flux =
        view->vapour_flux + (is_moist ? speed * (ground_at(view, GROUND_VAPOUR, cell) - vapour) : all_lanes(0));
    const Lanes per_thickness = true_density_at(view, cell) * cell.level->inverse_thickness;
    sources->rho_theta += per_thickness * (lightness * heat_flux + (Real)VAPOUR_LIGHTNESS * theta * vapour_flux);
    sources->vapour = per_thickness * vapour_flux;
}

POINTWISE void find_sources(const View *view, Cell cell, int count) {
    const ScalarGroup *group = &view->scalars;
    const Lanes zero = all_lanes(0);
    Sources sources = {{zero, zero, zero}, zero, zero};
    if (group->is_water) {
        if (view->has_mixing) {
            const Variable theta = {view->work[WORK_THETA], NOT_A_WIND, true};
            sources.rho_theta = mixing_of(view, theta, cell);
            UNROLLED for (int axis = 0; axis < AXIS_COUNT; axis++) sources.momentum[axis] =
                mixing_of(view, wind_along(view, axis), cell);
        }
        if (cell.z >= view->first_sponge_level) add_sponges(view, cell, &sources);
        if (view->coriolis != 0) add_rotation(view, cell, &sources);
        if (cell.z == 0) add_surface_fluxes(view, cell, &sources);
        UNROLLED for (int axis = 0; axis < AXIS_COUNT; axis++)
            put_anew(view, view->work[WORK_SOURCE_X + axis], cell.at, sources.momentum[axis]);
        put_anew(view, view->work[WORK_SOURCE_THETA], cell.at, sources.rho_theta);
    }
    if (!view->has_mixing) {
        FOR_EACH_SCALAR(scalar, count) {
            put_anew(view, group->source[scalar], cell.at, scalar == STORM_VAPOUR ? sources.vapour : zero);
        }
        return;
    }
    FOR_EACH_SCALAR(scalar, count) {
        const Variable ratio = {group->ratio[scalar], NOT_A_WIND, false};
        put_anew(view, group->source[scalar], cell.at,
                 mixing_of(view, ratio, cell) + (scalar == STORM_VAPOUR ? sources.vapour : zero));
    }
}
