// Smagorinsky-Lilly mixing: the strains and the stability, then the viscosity, and then its fluxes.
//
// Derivatives along x and y are at constant height. "Along an axis" means midway between a variable's point and the
// point before it. That is where a strain is stored, except that D_zz is at its own cell's centre.
#pragma once

#include "kernels/storm/thermodynamics.h"

#define INVERSE_PRANDTL ((Real)3)
#define LEAST_CLOUD ((Real)1e-6) // of a cell that counts as saturated
#define MIXING_LATENT_HEAT 2.5e6

// A variable lies on a cell's low face along each axis whose bit is set.
typedef unsigned Stagger;
#define ON_FACE(axis) (1U << (axis))

enum { NOT_A_WIND = -1 };

typedef struct {
    const Real *values;
    int component; // of the wind
    bool is_theta; // and so less its level's reference
} Variable;

POINTWISE Variable wind_along(const View *view, int axis) {
    const Variable wind = {view->work[WORK_VELOCITY_X + axis], axis, false};
    return wind;
}

POINTWISE Stagger stagger_of(Variable variable) {
    return variable.component == NOT_A_WIND ? 0 : ON_FACE(variable.component);
}

// Of centred values, over the columns that touch a point.
POINTWISE Lanes level_mean(const Real *values, Index at, Index y_stride, Stagger stagger) {
    const bool spans_x = stagger & ON_FACE(AXIS_X);
    const Lanes own = spans_x ? HALF * (get(values, at) + get(values, at - 1)) : get(values, at);
    if (!(stagger & ON_FACE(AXIS_Y))) return own;
    at -= y_stride;
    return HALF * (own + (spans_x ? HALF * (get(values, at) + get(values, at - 1)) : get(values, at)));
}

POINTWISE Lanes ground_mean(const View *view, int part, Cell cell, Stagger stagger) {
    return level_mean(view->ground, ground_index(view, part, cell), view->ground_row, stagger);
}

// dz/dx or dz/dy of the level.
POINTWISE Lanes slope_along(const View *view, Stagger stagger, int axis, Cell cell) {
    return (stagger & ON_FACE(AXIS_Z) ? cell.level->face_decay : cell.level->decay) * view->inverse_spacing[axis] *
           (ground_mean(view, GROUND_HEIGHT, cell, stagger) -
            ground_mean(view, GROUND_HEIGHT, beside(view, cell, axis, -1), stagger));
}

// Turns a derivative in zeta at a variable's point into one in height.
POINTWISE Lanes per_height(const View *view, Variable variable, Cell cell, Lanes per_zeta) {
    return cell.has_terrain ? per_zeta * reciprocal(ground_mean(view, GROUND_JACOBIAN, cell, stagger_of(variable)))
                            : per_zeta;
}

// d/dz at the variable's own point.
POINTWISE Lanes centred_rise(const View *view, Variable variable, Cell cell) {
    const bool is_w = variable.component == AXIS_Z;
    Lanes change =
        get(variable.values, cell.at + (is_w ? view->pitch : cell.above)) - get(variable.values, cell.at + cell.below);
    if (variable.is_theta) change += cell.level->theta_span;
    return per_height(view, variable, cell, change * (is_w ? cell.level->face_inverse_span : cell.level->inverse_span));
}

// Not of w along z. Along z it is 0 at the ground and the lid.
POINTWISE Lanes derivative_along(const View *view, Variable variable, int axis, Cell cell) {
    if (axis == AXIS_Z) {
        Lanes change = get(variable.values, cell.at) - get(variable.values, cell.at + cell.below);
        if (variable.is_theta) change += cell.level->theta_rise;
        return per_height(view, variable, cell, change * cell.level->inverse_gap);
    }
    if (!has_axis(view, axis)) return all_lanes(0);
    const Cell before = beside(view, cell, axis, -1);
    const Lanes on_level =
        (get(variable.values, cell.at) - get(variable.values, before.at)) * view->inverse_spacing[axis];
    if (!cell.has_terrain) return on_level;
    return on_level - slope_along(view, stagger_of(variable), axis, cell) * HALF *
                          (centred_rise(view, variable, cell) + centred_rise(view, variable, before));
}

POINTWISE int strain_field(int a, int b) {
    return a == b                     ? WORK_STRAIN_XX + a
           : a + b == AXIS_X + AXIS_Y ? WORK_STRAIN_XY
           : a + b == AXIS_X + AXIS_Z ? WORK_STRAIN_XZ
                                      : WORK_STRAIN_YZ;
}

POINTWISE Lanes shear(const View *view, int a, int b, Cell cell) {
    return derivative_along(view, wind_along(view, a), b, cell) + derivative_along(view, wind_along(view, b), a, cell);
}

// ln((below + rise) / below), for a ratio near 1.
POINTWISE Lanes log_of_ratio(Lanes below, Lanes rise) {
    enum { TERMS = FAST_REAL_BITS == 32 ? 4 : 9 };
    const Lanes s = rise * reciprocal(2 * below + rise);
    Lanes sum = all_lanes((Real)2 / (2 * TERMS - 1));
    UNROLLED for (int k = TERMS - 2; k >= 0; k--) sum = sum * (s * s) + (Real)2 / (Real)(2 * k + 1);
    return s * sum;
}

// At the step's start, when the impulse is the pressure that the stiffness gives.
POINTWISE Lanes exner_at_start(const View *view, Cell cell) {
    return exponential(log_exner(base_at(view, BASE_PRESSURE, cell) +
                                 (work_at(view, WORK_OTHER_PRESSURE, cell) + work_at(view, WORK_IMPULSE, cell))));
}

// N^2 dz / g between two saturated cells (Durran and Klemp 1982).
POINTWISE Lanes saturated_stability(const View *view, const Cell cells[2], const Lanes moist_theta[2],
                                    const Lanes dry_share[2]) {
    Lanes vapour[2], theta[2], temperature[2];
    UNROLLED for (int k = 0; k < 2; k++) {
        vapour[k] = get(view->scalars.ratio[STORM_VAPOUR], cells[k].at);
        theta[k] = moist_theta[k] * reciprocal(1 + (Real)VAPOUR_LIGHTNESS * vapour[k]);
        temperature[k] = theta[k] * exner_at_start(view, cells[k]);
    }
    const Lanes heat = (Real)MIXING_LATENT_HEAT * reciprocal(face_mean(cells[1].level, temperature[0], temperature[1]));
    const Lanes moisture = heat * face_mean(cells[1].level, vapour[0], vapour[1]);
    const Lanes factor = (1 + moisture * (Real)(1 / STORM_R_DRY)) *
                         reciprocal(1 + moisture * heat * (Real)(1 / (STORM_CP_DRY * STORM_R_VAPOUR)));
    return factor * (log_of_ratio(theta[0], theta[1] - theta[0]) +
                     heat * (Real)(1 / STORM_CP_DRY) * (vapour[1] - vapour[0])) -
           (dry_share[0] - dry_share[1]) * reciprocal(dry_share[0] * dry_share[1]);
}

// N^2 on a cell's lower face; 0 at the ground.
POINTWISE Lanes stability(const View *view, Cell cell) {
    const Cell cells[2] = {cell_below(view, cell), cell};
    const Lanes offset[2] = {work_at(view, WORK_THETA, cells[0]), work_at(view, WORK_THETA, cell)};
    const Lanes theta[2] = {cells[0].level->theta + offset[0], cell.level->theta + offset[1]};
    const Lanes dry_share[2] = {work_at(view, WORK_DRY_SHARE, cells[0]), work_at(view, WORK_DRY_SHARE, cell)};
    const Lanes theta_rise = cell.level->theta_rise + (offset[1] - offset[0]);
    Lanes rise =
        log_of_ratio(dry_share[0] * theta[0], dry_share[1] * theta_rise + (dry_share[1] - dry_share[0]) * theta[0]);
    if (view->water_count > STORM_CLOUD) {
        const Real *ratio = view->scalars.ratio[STORM_CLOUD];
        const Lanes cloud = lesser(get(ratio, cells[0].at), get(ratio, cell.at));
        if (any_lane_above(cloud, LEAST_CLOUD))
            rise = choose(cloud > LEAST_CLOUD, saturated_stability(view, cells, theta, dry_share), rise);
    }
    return GRAVITY * rise * cell.level->inverse_gap * inverse_jacobian_at(view, cell);
}

// The ground has no shear, but a rough one has that of the face above it.
POINTWISE void find_strains(const View *view, Cell cell) {
    const bool is_on_ground = cell.z == 0;
    const Cell sheared = cell_at(view, cell.x, cell.y, cell.z + is_on_ground, cell.has_terrain);
    const Real share = is_on_ground && !view->has_rough_ground ? 0 : 1;
    const Real *w = view->work[WORK_VELOCITY_Z];
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        put_anew(view, view->work[strain_field(axis, axis)], cell.at,
                 2 * derivative_along(view, wind_along(view, axis), axis, cell));
        put_anew(view, view->work[strain_field(axis, AXIS_Z)], cell.at, share * shear(view, axis, AXIS_Z, sheared));
    }
    put_anew(view, view->work[WORK_STRAIN_XY], cell.at, shear(view, AXIS_X, AXIS_Y, cell));
    put_anew(view, view->work[strain_field(AXIS_Z, AXIS_Z)], cell.at,
             2 * (get(w, cell.at + view->pitch) - get(w, cell.at)) * cell.level->inverse_thickness *
                 inverse_jacobian_at(view, cell));
    put_anew(view, view->work[WORK_STABILITY], cell.at, stability(view, cell));
}

POINTWISE Lanes squared(Lanes value) { return value * value; }

// Of a shear, over the four edges round a centre.
POINTWISE Lanes mean_square(const View *view, int a, int b, Cell cell) {
    const Real *strain = view->work[strain_field(a, b)];
    const Index first = stride_along(view, a), second = b == AXIS_Z ? view->pitch : stride_along(view, b);
    return (Real)0.25 * (squared(get(strain, cell.at)) + squared(get(strain, cell.at + first)) +
                         squared(get(strain, cell.at + second)) + squared(get(strain, cell.at + first + second)));
}

// The lowest and the highest cell take the N^2 of their one inner face.
POINTWISE void find_viscosity(const View *view, Cell cell) {
    const Real *of_faces = view->work[WORK_STABILITY];
    Lanes squares = HALF * squared(work_at(view, strain_field(AXIS_Z, AXIS_Z), cell)) +
                    mean_square(view, AXIS_X, AXIS_Y, cell) -
                    INVERSE_PRANDTL * HALF *
                        (get(of_faces, cell.at + (cell.z > 0 ? 0 : cell.above)) + get(of_faces, cell.at + cell.above));
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        squares += HALF * squared(work_at(view, strain_field(axis, axis), beside(view, cell, axis, 1))) +
                   mean_square(view, axis, AXIS_Z, cell);
    }
    Lanes viscosity = cell.level->mixing_length * square_root(positive_part(squares));
    if (cell.has_terrain) viscosity *= ground_at(view, GROUND_MIXING_SCALE, cell);
    const Lanes inverse_jacobian = inverse_jacobian_at(view, cell);
    const Lanes most = view->most_viscosity_rate *
                       reciprocal(view->sideways_curvature + squared(cell.level->inverse_thickness * inverse_jacobian));
    put_anew(view, view->work[WORK_VISCOSITY], cell.at,
             density_at(view, cell) * inverse_jacobian * lesser(viscosity, most));
}

// Unlike cell_above(), it reaches the lid, where every working field is 0.
POINTWISE Cell one_level_up(const View *view, Cell cell) {
    return cell_at(view, cell.x, cell.y, cell.z + 1, cell.has_terrain);
}

POINTWISE Lanes viscosity_along(const View *view, Stagger stagger, int axis, Cell cell) {
    const Real *viscosity = view->work[WORK_VISCOSITY];
    if (stagger & ON_FACE(axis))
        return get(viscosity, cell.at + (axis == AXIS_Z ? cell.below : -stride_along(view, axis)));
    stagger |= ON_FACE(axis);
    const Lanes own = level_mean(viscosity, cell.at, view->plane, stagger);
    if (!(stagger & ON_FACE(AXIS_Z))) return own;
    return cell.level->is_inner *
           face_mean(cell.level, level_mean(viscosity, cell.at + cell.below, view->plane, stagger), own);
}

// Up the gradient. None passes the ground or the lid, and w has none along x or y there.
POINTWISE Lanes mixing_flux(const View *view, Variable variable, int axis, Cell cell) {
    const Lanes viscosity = viscosity_along(view, stagger_of(variable), axis, cell);
    if (variable.component == NOT_A_WIND)
        return viscosity * INVERSE_PRANDTL * derivative_along(view, variable, axis, cell);
    const bool is_stretch_of_w = variable.component == AXIS_Z && axis == AXIS_Z;
    return viscosity *
           get(view->work[strain_field(variable.component, axis)], cell.at + (is_stretch_of_w ? cell.below : 0));
}

// What the fluxes along x and y carry through the sloping levels above a point, less that below it. Each is a mean over
// their four nearest points. The loop is left rolled, to keep the code small.
POINTWISE Lanes slope_flux_difference(const View *view, Variable variable, Cell cell) {
    const bool is_w = variable.component == AXIS_Z;
    const Real upper = is_w ? 1 : cell.level[1].is_inner, lower = is_w ? 1 : cell.level->is_inner;
    Lanes sum = all_lanes(0);
    NOT_UNROLLED for (int point = 0; point < 6; point++) {
        const Index rise = point / 2 - 1;
        const Real weight = (rise >= 0 ? upper : 0) - (rise <= 0 ? lower : 0);
        if (weight == 0 || cell.z + rise < 0) continue;
        const Cell column = cell_at(view, cell.x, cell.y, cell.z + rise, true);
        FOR_EACH_SIDEWAYS_AXIS(axis) {
            if (!has_axis(view, axis)) continue;
            const Cell at = beside(view, column, axis, point % 2);
            sum += weight * slope_along(view, stagger_of(variable), axis, at) * mixing_flux(view, variable, axis, at);
        }
    }
    return (Real)0.25 * sum;
}

POINTWISE Lanes sideways_mixing_flux(const View *view, Variable variable, int axis, Cell cell) {
    const Lanes flux = mixing_flux(view, variable, axis, cell);
    const Stagger stagger = stagger_of(variable);
    if (!cell.has_terrain) return flux;
    return flux * (stagger & ON_FACE(axis) ? ground_at(view, GROUND_JACOBIAN, beside(view, cell, axis, -1))
                                           : ground_mean(view, GROUND_JACOBIAN, cell, stagger | ON_FACE(axis)));
}

// The source of R times the variable.
POINTWISE Lanes mixing_of(const View *view, Variable variable, Cell cell) {
    Lanes upward =
        mixing_flux(view, variable, AXIS_Z, one_level_up(view, cell)) - mixing_flux(view, variable, AXIS_Z, cell);
    if (cell.has_terrain) upward -= slope_flux_difference(view, variable, cell);
    Lanes source = upward * (variable.component == AXIS_Z ? cell.level->inverse_gap : cell.level->inverse_thickness);
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        if (!has_axis(view, axis)) continue;
        source += (sideways_mixing_flux(view, variable, axis, beside(view, cell, axis, 1)) -
                   sideways_mixing_flux(view, variable, axis, cell)) *
                  view->inverse_spacing[axis];
    }
    return source;
}
