// The rates that are worked out once a step: sponges, rotation, the ground's fluxes, mixing and releases of tracers.
#include "validation/reference/storm/equations.h"

#define VON_KARMAN 0.4

static void add_sponges(Box *box) {
    const double *rate = box->sponge_rate;
    FOR_POINTS(box, CENTRED) {
        box->sources.rho_theta[c] -= rate[c] * box->density[c] * (box->theta[c] - box->base.theta[c]);
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            const double wanted = axis == AXIS_Z ? 0
                                                 : on_face(box, box->density, axis, c, k) *
                                                       on_face(box, box->base.wind[axis], axis, c, k);
            box->sources.momentum[axis][c] -=
                (rate[c - box->stride[axis]] + rate[c]) / 2 * (box->now.momentum[axis][c] - wanted);
        }
    }
}

static double ageostrophic_momentum(const Box *box, int axis, int64_t c) {
    return box->density[c] * (at_centre(box, box->velocity[axis], axis, c) - box->base.wind[axis][c]);
}

static void add_rotation(Box *box) {
    const double f = box->model->coriolis;
    FOR_POINTS(box, CENTRED) {
        box->sources.momentum[AXIS_X][c] +=
            f * (ageostrophic_momentum(box, AXIS_Y, c - box->stride[AXIS_X]) + ageostrophic_momentum(box, AXIS_Y, c)) /
            2;
        box->sources.momentum[AXIS_Y][c] -=
            f * (ageostrophic_momentum(box, AXIS_X, c - box->stride[AXIS_Y]) + ageostrophic_momentum(box, AXIS_X, c)) /
            2;
    }
}

static double speed_over_ground(const Box *box, int64_t c) {
    const double *motion = box->model->surface.grid_motion;
    return hypot(at_centre(box, box->velocity[AXIS_X], AXIS_X, c) + motion[AXIS_X],
                 at_centre(box, box->velocity[AXIS_Y], AXIS_Y, c) + motion[AXIS_Y]);
}

// rho C_D |u| of a lowest cell.
static double drag_at(const Box *box, int64_t c) {
    const double height = box->jacobian[c] * box->zeta[0];
    return box->density[c] / box->jacobian[c] * pow(VON_KARMAN / log(height / box->model->surface.roughness), 2) *
           speed_over_ground(box, c);
}

static void add_surface_fluxes(Box *box, int64_t c) {
    const StormSurface *surface = &box->model->surface;
    for (int axis = AXIS_X; surface->roughness > 0 && axis <= AXIS_Y; axis++) {
        box->sources.momentum[axis][c] -= (drag_at(box, c - box->stride[axis]) + drag_at(box, c)) / 2 *
                                          (box->velocity[axis][c] + surface->grid_motion[axis]) / box->thickness[0];
    }
    const double theta = dry_theta(box, c), vapour = mixing_ratio(box, STORM_VAPOUR, c);
    double heat_flux = surface->heat_flux, vapour_flux = surface->vapour_flux;
    if (surface->exchange > 0) {
        const double speed = surface->exchange * fmax(speed_over_ground(box, c), surface->least_speed);
        const double pressure = box->base.pressure[c];
        const double e_s = saturation_pressure(surface->theta * pow(pressure / STORM_P0, STORM_R_DRY / STORM_CP_DRY));
        heat_flux += speed * (surface->theta - theta);
        if (box->model->water_count > 0)
            vapour_flux += speed * (surface->wetness * EPSILON * e_s / (pressure - e_s) - vapour);
    }
    const double per_thickness = box->density[c] / box->jacobian[c] / box->thickness[0];
    box->sources.rho_theta[c] += per_thickness * ((1 + vapour / EPSILON) * heat_flux + theta * vapour_flux / EPSILON);
    if (box->model->water_count > 0) box->sources.scalars[STORM_VAPOUR][c] += per_thickness * vapour_flux;
}

static void add_release(Box *box, const StormSource *source) {
    if (box->state->step < source->first_step || box->state->step >= source->end_step) return;
    for (int64_t j = 0; j < box->n[AXIS_Y]; j++) {
        for (int64_t i = 0; i < box->n[AXIS_X]; i++) {
            const int64_t x = box->grid_index[AXIS_X][i], y = box->grid_index[AXIS_Y][j];
            if (x < source->first[AXIS_X] || x >= source->end[AXIS_X] || y < source->first[AXIS_Y] ||
                y >= source->end[AXIS_Y])
                continue;
            for (int64_t k = source->first[AXIS_Z]; k < source->end[AXIS_Z]; k++)
                box->sources.scalars[source->scalar][index_at(box, i, j, k)] += source->rate;
        }
    }
}

void set_step_sources(Box *box, double dt) {
    const StormModel *model = box->model;
    zero_values(box, box->sources.rho_theta);
    for (int axis = 0; axis < AXIS_COUNT; axis++) zero_values(box, box->sources.momentum[axis]);
    for (int s = 0; s < box->scalar_count; s++) zero_values(box, box->sources.scalars[s]);
    if (model->sponge.rate > 0) add_sponges(box);
    if (model->coriolis != 0) add_rotation(box);
    FOR_COLUMNS(box) add_surface_fluxes(box, c);
    if (model->has_mixing) add_mixing(box, dt);
    for (int64_t k = 0; k < model->source_count; k++) add_release(box, &model->sources[k]);
}
