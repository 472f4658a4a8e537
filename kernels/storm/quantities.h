// What is derived from the state, a cell at a time. The state has no ghosts, so the sides' conditions are applied here.
#pragma once

#include "kernels/storm/view_of.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): a GPU's Index has 32 bits, which is faster

enum { REDUCED_COUNT = STORM_TRACER_MASS };
#define FURTHER_REDUCED(context) (constants_of(context)->model.tracer_count)

typedef struct {
    Index at[AXIS_COUNT];
} Place;

POINTWISE Place moved(Place place, int axis, Index cells) {
    place.at[axis] += cells;
    return place;
}

POINTWISE Index cells_along(const View *view, int axis) {
    return axis == AXIS_X ? view->nx : axis == AXIS_Y ? view->ny : view->nz;
}

// The cell that stands for one that may be just outside.
POINTWISE Place inside(const View *view, Place place, int axis) {
    const Index last = cells_along(view, axis) - 1;
    const bool wraps = axis != AXIS_Z && view->sides[axis] == STORM_PERIODIC;
    if (place.at[axis] < 0) place.at[axis] = wraps ? last : 0;
    if (place.at[axis] > last) place.at[axis] = wraps ? 0 : last;
    return place;
}

POINTWISE Real stored(const View *view, const Real *field, Place place) {
    return field[place.at[AXIS_Z] * view->state_level + place.at[AXIS_Y] * view->state_pitch + place.at[AXIS_X]];
}

POINTWISE Real base_of(const View *view, int part, Place place) {
    return view->base[place.at[AXIS_Y] * view->base_plane + part * view->base_part + place.at[AXIS_Z] * view->pitch +
                      place.at[AXIS_X]];
}

POINTWISE Real ground_of(const View *view, int part, Place place) {
    return view->ground[place.at[AXIS_Y] * view->ground_row + part * view->pitch + place.at[AXIS_X]];
}

POINTWISE Real density_of(const View *view, Place place) {
    return base_of(view, BASE_DENSITY, place) + stored(view, view->state[STORM_DENSITY], place);
}

POINTWISE Real water_of(const View *view, int kind, Place place) {
    return kind < view->water_count ? stored(view, view->scalars.amount[kind], place) : 0;
}

// On a low face, or on the high face of the last cell.
POINTWISE Real momentum_of(const View *view, int axis, Place face) {
    const Real *field = view->state[STORM_MOMENTUM_X + axis];
    if (face.at[axis] < cells_along(view, axis)) return stored(view, field, face);
    if (axis == AXIS_Z || view->sides[axis] == STORM_WALL) return 0;
    if (view->sides[axis] == STORM_PERIODIC) return stored(view, field, inside(view, face, axis));
    const Index x = face.at[AXIS_X], y = face.at[AXIS_Y], z = face.at[AXIS_Z];
    return axis == AXIS_X ? view->state[STORM_EAST_FACE][(z * view->ny + y) * (Index)(ROW_ALIGNMENT / sizeof(Real))]
                          : view->work[WORK_NORTH_FACE][(y - 1) * view->plane + z * view->pitch + x];
}

POINTWISE Real centred_momentum(const View *view, int axis, Place place) {
    return HALF * (momentum_of(view, axis, place) + momentum_of(view, axis, moved(place, axis, 1)));
}

// Along z it is 0 at the ground.
POINTWISE Real centred_velocity(const View *view, int axis, Place place) {
    const Real own = density_of(view, place);
    const Real before = density_of(view, inside(view, moved(place, axis, -1), axis)),
               after = density_of(view, inside(view, moved(place, axis, 1), axis));
    const Level *level = view->levels + place.at[AXIS_Z];
    const Real low_share = axis == AXIS_Z ? level[0].upper_share : HALF,
               high_share = axis == AXIS_Z ? level[1].upper_share : HALF;
    return HALF * (momentum_of(view, axis, place) / (before + low_share * (own - before)) +
                   momentum_of(view, axis, moved(place, axis, 1)) / (own + high_share * (after - own)));
}

// At the ground the wind follows the slope.
POINTWISE Real centred_w(const View *view, Place place) {
    Real w = centred_velocity(view, AXIS_Z, place);
    if (!view->has_terrain || place.at[AXIS_Z] > 0) return w;
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        w += HALF * ground_of(view, GROUND_SLOPE_X + axis, place) * centred_velocity(view, axis, place);
    }
    return w;
}

// The mass flux through a cell's lower face, or through the lid.
POINTWISE Real rise_of(const View *view, Place face) {
    const Level *level = view->levels + face.at[AXIS_Z];
    if (level->is_inner == 0) return 0;
    Real rise = stored(view, view->state[STORM_MOMENTUM_Z], face);
    if (!view->has_terrain) return rise;
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        const Real above = centred_momentum(view, axis, face),
                   below = centred_momentum(view, axis, moved(face, AXIS_Z, -1));
        rise -= level->face_decay * ground_of(view, GROUND_SLOPE_X + axis, face) *
                (above + level->upper_share * (below - above));
    }
    return rise * ground_of(view, GROUND_INVERSE_JACOBIAN, face);
}

POINTWISE Real courant_rate(const View *view, Place place) {
    Real turnover = HALF * FAST_MATH(fabs)(rise_of(view, place) + rise_of(view, moved(place, AXIS_Z, 1))) *
                    view->levels[place.at[AXIS_Z]].inverse_thickness;
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        turnover += FAST_MATH(fabs)(centred_momentum(view, axis, place)) * view->inverse_spacing[axis];
    }
    return turnover / density_of(view, place);
}

POINTWISE Real vorticity_of(const View *view, Place place) {
    Real vorticity = 0;
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        NOT_UNROLLED for (int side = -1; side <= 1; side += 2) {
            vorticity += (Real)(axis == AXIS_X ? side : -side) * HALF * view->inverse_spacing[axis] *
                         centred_velocity(view, AXIS_X + AXIS_Y - axis, inside(view, moved(place, axis, side), axis));
        }
    }
    return vorticity;
}

POINTWISE Real base_theta_of(const View *view, Place place) {
    return view->levels[place.at[AXIS_Z]].theta + base_of(view, BASE_THETA, place);
}

// The base state's theta, with all of its water taken as vapour.
POINTWISE Real dry_base_theta(const View *view, Place place) {
    return base_theta_of(view, place) /
           (1 + (Real)VAPOUR_LIGHTNESS * base_of(view, BASE_WATER, place) / base_of(view, BASE_DENSITY, place));
}

POINTWISE Real theta_perturbation(const View *view, Place place) {
    const Real excess_vapour = water_of(view, STORM_VAPOUR, place) - base_of(view, BASE_WATER, place);
    return (stored(view, view->state[STORM_RHO_THETA], place) -
            dry_base_theta(view, place) *
                (stored(view, view->state[STORM_DENSITY], place) + (Real)VAPOUR_LIGHTNESS * excess_vapour)) /
           (density_of(view, place) + (Real)VAPOUR_LIGHTNESS * water_of(view, STORM_VAPOUR, place));
}

POINTWISE Real pressure_perturbation(const View *view, Place place) {
    return base_of(view, BASE_PRESSURE, place) *
           pressure_rise(stored(view, view->state[STORM_RHO_THETA], place) /
                         (base_of(view, BASE_DENSITY, place) * base_theta_of(view, place)));
}

POINTWISE double column_mass(const View *view, Place place, double amount) {
    return amount * view->levels[place.at[AXIS_Z]].thickness;
}

POINTWISE double ground_rain(const View *view, Place place) {
    const Real *rain = view->state[STORM_GROUND_RAIN];
    return rain && place.at[AXIS_Z] == 0 ? stored(view, rain, place) : 0;
}

POINTWISE Real least_water(const View *view, Place place) {
    Real least = water_of(view, STORM_VAPOUR, place);
    UNROLLED for (int kind = STORM_CLOUD; kind < STORM_WATER_KINDS; kind++) {
        if (kind < view->water_count && water_of(view, kind, place) < least) least = water_of(view, kind, place);
    }
    return least / density_of(view, place);
}

POINTWISE bool has_outgrown(const View *view, Place place) {
    const int64_t steps = view->outgrown[place.at[AXIS_Y] * view->outgrown_pitch + place.at[AXIS_X]];
    return steps > 0 && steps <= view->step;
}

POINTWISE Real reflectivity_of(const View *view, Place place) {
    const Real floor = -30,
               grams = 1000 * water_of(view, STORM_RAIN, place) * ground_of(view, GROUND_INVERSE_JACOBIAN, place);
    const Real decibels = grams > 0 ? (Real)43.1 + (Real)17.5 * FAST_MATH(log10)(grams) : floor;
    return decibels > floor ? decibels : floor;
}

POINTWISE double derived_only(const View *view, int quantity, Place place) {
    const Real theta = dry_base_theta(view, place) + theta_perturbation(view, place),
               excess = pressure_perturbation(view, place);
    const Real pressure = base_of(view, BASE_PRESSURE, place) + excess;
    switch (quantity) {
    case STORM_THETA: return theta;
    case STORM_TEMPERATURE:
        return theta * FAST_MATH(pow)(pressure / (Real)STORM_P0, (Real)(STORM_R_DRY / STORM_CP_DRY));
    case STORM_PRESSURE: return pressure;
    case STORM_PRESSURE_PERTURBATION: return excess;
    case STORM_DRY_DENSITY: return density_of(view, place) * ground_of(view, GROUND_INVERSE_JACOBIAN, place);
    case STORM_REFLECTIVITY: return reflectivity_of(view, place);
    default: return vorticity_of(view, place);
    }
}

POINTWISE double quantity_at(const View *view, int quantity, int64_t x, int64_t y, int64_t z) {
    const Place place = {{(Index)x, (Index)y, (Index)z}};
    switch (quantity) {
    case STORM_MASS: return column_mass(view, place, stored(view, view->state[STORM_DENSITY], place));
    case STORM_WATER_MASS:
        return column_mass(view, place,
                           (double)water_of(view, STORM_VAPOUR, place) + water_of(view, STORM_CLOUD, place) +
                               water_of(view, STORM_RAIN, place)) +
               ground_rain(view, place);
    case STORM_RAIN_MASS: return ground_rain(view, place);
    case STORM_U: return centred_velocity(view, AXIS_X, place);
    case STORM_V: return centred_velocity(view, AXIS_Y, place);
    case STORM_W: return centred_w(view, place);
    case STORM_THETA_PERTURBATION: return theta_perturbation(view, place);
    case STORM_LEAST_WATER: return least_water(view, place);
    case STORM_CLOUD_WATER: return water_of(view, STORM_CLOUD, place) / density_of(view, place);
    case STORM_RAIN_WATER: return water_of(view, STORM_RAIN, place) / density_of(view, place);
    case STORM_COURANT_RATE: return courant_rate(view, place);
    case STORM_FIRST_OUTGROWN: return has_outgrown(view, place);
    default: break;
    }
    if (quantity < STORM_THETA)
        return column_mass(view, place,
                           stored(view, view->scalar_list[view->water_count + quantity - STORM_TRACER_MASS], place));
    if (quantity < STORM_MIXING_RATIO) return derived_only(view, quantity, place);
    return stored(view, view->scalar_list[quantity - STORM_MIXING_RATIO], place) / density_of(view, place);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
