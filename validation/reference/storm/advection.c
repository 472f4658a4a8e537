// Fifth-order upwind fluxes (Wicker and Skamarock 2002), and the limiter that keeps scalars positive.
#include "validation/reference/storm/equations.h"

// Through the face between phi[-s] and phi[0], which has `room` points on its shorter side.
static double upwind_flux(double mass_flux, const double *phi, int64_t s, int64_t room) {
    if (room == 0) return 0;
    if (room == 1) return mass_flux * (phi[0] + phi[-s]) / 2;
    if (room == 2) {
        return (mass_flux * (7 * (phi[0] + phi[-s]) - (phi[s] + phi[-2 * s])) -
                fabs(mass_flux) * (3 * (phi[0] - phi[-s]) - (phi[s] - phi[-2 * s]))) /
               12;
    }
    return (mass_flux * (37 * (phi[0] + phi[-s]) - 8 * (phi[s] + phi[-2 * s]) + (phi[2 * s] + phi[-3 * s])) -
            fabs(mass_flux) * (10 * (phi[0] - phi[-s]) - 5 * (phi[s] - phi[-2 * s]) + (phi[2 * s] - phi[-3 * s]))) /
           60;
}

static int64_t room_at(int axis, int64_t k, int64_t levels) {
    return axis == AXIS_Z ? min_int64(k, levels - k) : GHOSTS;
}

static void set_scalar_fluxes(const Box *box, const double *phi, double *const mass_flux[], double *const flux[]) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const int64_t s = box->stride[axis];
        FOR_POINTS(box, ON_FACE(axis)) {
            flux[axis][c] = s ? upwind_flux(mass_flux[axis][c], phi + c, s, room_at(axis, k, box->n[AXIS_Z])) : 0;
        }
    }
}

void advect_theta(Box *box, double *rate) {
    set_scalar_fluxes(box, box->theta, box->mass_flux, box->temporary);
    FOR_POINTS(box, CENTRED) rate[c] -= flux_divergence(box, box->temporary, c, k);
}

// Along `along`, between the point c of the wind along `axis` and the point before it.
static double momentum_flux(const Box *box, int axis, int along, int64_t c, int64_t k) {
    const double weight = axis == AXIS_Z && along != AXIS_Z ? box->upper_weight[k] : 0.5;
    const double *carrier = box->mass_flux[along];
    return upwind_flux(weight * carrier[c - box->stride[axis]] + (1 - weight) * carrier[c], box->velocity[axis] + c,
                       box->stride[along], room_at(along, k, box->n[AXIS_Z] + (axis == AXIS_Z)));
}

// The last face along `axis` is left out: it repeats the first, or has a boundary condition.
void advect_momentum(Box *box, int axis, double *rate) {
    double *flux = box->temporary[0];
    for (int along = 0; along < AXIS_COUNT; along++) {
        const int64_t s = box->stride[along];
        if (s == 0) continue;
        FOR_POINTS(box, ON_FACE(along)) flux[c] = axis == AXIS_Z && k == 0 ? 0 : momentum_flux(box, axis, along, c, k);
        FOR_POINTS(box, CENTRED) {
            if (axis == AXIS_Z && k == 0) continue;
            rate[c] -= (flux[c + s] - flux[c]) / (along != AXIS_Z  ? box->model->spacing[along]
                                                  : axis == AXIS_Z ? box->gap[k]
                                                                   : box->thickness[k]);
        }
    }
}

// Entering air has the mixing ratio `inflow`, and leaving air can only take the scalar out.
static void set_fluxes_through_open_sides(const Box *box, double inflow, double *const flux[]) {
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        if (box->model->sides[axis] != STORM_OPEN) continue;
        FOR_POINTS(box, ON_FACE(axis)) {
            const int64_t face = axis == AXIS_X ? i : j;
            if (face > 0 && face < box->n[axis]) continue;
            const double mass = box->mean_flux[axis][c];
            if (face == 0) flux[axis][c] = mass > 0 ? mass * inflow : fmin(flux[axis][c], 0);
            if (face > 0) flux[axis][c] = mass < 0 ? mass * inflow : fmax(flux[axis][c], 0);
        }
    }
}

// No cell gives more than it holds. What comes in through an open side is not limited.
static void limit_fluxes(Box *box, const double *held, double dt, double *const flux[], double *share) {
    FOR_POINTS(box, CENTRED) {
        double outflow = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            const double high = flux[axis][c + box->stride[axis]], low = flux[axis][c];
            outflow += dt * ((high > 0 ? high : 0) - (low < 0 ? low : 0)) /
                       (axis == AXIS_Z ? box->thickness[k] : box->model->spacing[axis]);
        }
        share[c] = outflow > 0 && outflow > held[c] ? fmax(held[c], 0) / outflow : 1;
    }
    extend_past_sides(box, share, CENTRED);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const bool is_open = axis != AXIS_Z && box->model->sides[axis] == STORM_OPEN;
        FOR_POINTS(box, ON_FACE(axis)) {
            const bool is_forward = flux[axis][c] > 0;
            if (is_open && (axis == AXIS_X ? i : j) == (is_forward ? 0 : box->n[axis])) continue;
            flux[axis][c] *= share[is_forward ? c - box->stride[axis] : c];
        }
    }
}

// The mean mass fluxes are those that moved the dry air, so a uniform mixing ratio stays uniform. A cell that the
// limiter empties keeps the rounding of what it held, which a twin imitates.
void advect_scalar(Box *box, int scalar, double dt, bool keeps_positive) {
    double **flux = box->temporary, *ratio = box->temporary[3], *held = box->temporary[4];
    double *values = box->now.scalars[scalar];
    FOR_POINTS(box, CENTRED) {
        ratio[c] = values[c] / box->density[c];
        held[c] = box->start.scalars[scalar][c] + dt * box->sources.scalars[scalar][c];
    }
    extend_past_sides(box, ratio, CENTRED);
    set_scalar_fluxes(box, ratio, box->mean_flux, flux);
    if (box->model->inflow[scalar] != STORM_AS_INSIDE)
        set_fluxes_through_open_sides(box, box->model->inflow[scalar], flux);
    if (keeps_positive) limit_fluxes(box, held, dt, flux, ratio);
    FOR_POINTS(box, CENTRED)
    values[c] = jittered(box->state, held[c], c, USE_HELD) - dt * flux_divergence(box, flux, c, k);
    extend_past_sides(box, values, CENTRED);
}
