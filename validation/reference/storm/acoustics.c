// A stage's rates of change, and its sub-steps: forward-backward along x and y, and implicit along z.
#include "validation/reference/storm/equations.h"

#define OFF_CENTRING 0.6
#define DIVERGENCE_DAMPING 0.1
#define OUTFLOW_SPEED 30.0 // of gravity waves through an open side (m/s)

// B = dp'/dzeta + g m'. `mass` may be NULL.
static double imbalance(const Box *box, const double *pressure, const double *mass, int64_t c, int64_t k) {
    if (k == 0 || k == box->n[AXIS_Z]) return 0;
    return (pressure[c] - pressure[c - box->stride[AXIS_Z]]) / box->gap[k] +
           (mass ? GRAVITY * on_face(box, mass, AXIS_Z, c, k) : 0);
}

// The slope's term is built from B at the four nearest w points. The obvious form, with the slope at the u point, is
// unstable at rest over steep ground.
static double pressure_force(const Box *box, int axis, const double *pressure, const double *mass, int64_t c,
                             int64_t k) {
    const int64_t s = box->stride[axis], up = box->stride[AXIS_Z];
    const double spacing = box->model->spacing[axis], *slope = box->slope_at_w[axis];
    double gradient = on_face(box, box->jacobian, axis, c, k) * (pressure[c] - pressure[c - s]) / spacing;
    if (box->model->terrain) {
        const double lid = box->model->faces[box->n[AXIS_Z]];
        const double slope_at_u = (1 - box->zeta[k] / lid) * (box->ground[c] - box->ground[c - s]) / spacing;
        if (mass) gradient += GRAVITY * slope_at_u * on_face(box, mass, axis, c, k);
        for (int corner = 0; corner < 4; corner++) {
            const int64_t at = c - corner % 2 * s + corner / 2 * up;
            gradient -= slope[at] * imbalance(box, pressure, mass, at, k + corner / 2) / 4;
        }
    }
    return -on_face(box, box->dry_share, axis, c, k) * gradient;
}

// -1 on the first face of a wall or an open side, 1 on the last, and otherwise 0.
static int boundary_at(const Box *box, int axis, int64_t i, int64_t j) {
    const int64_t place = axis == AXIS_X ? i : j;
    return box->model->sides[axis] == STORM_PERIODIC ? 0 : place == 0 ? -1 : place == box->n[axis];
}

// Klemp and Wilhelmson's (1978) radiation condition.
static double boundary_rate(const Box *box, int axis, int outward, int64_t c) {
    if (box->model->sides[axis] == STORM_WALL) return 0;
    const double *momentum = box->now.momentum[axis], speed = outward * box->velocity[axis][c] + OUTFLOW_SPEED;
    return -fmax(speed, 0) * (momentum[c] - momentum[c - outward * box->stride[axis]]) / box->model->spacing[axis];
}

void set_stage_rates(Box *box) {
    const Variables *rates = &box->rates;
    const double *pressure = box->excess_pressure, *mass = box->excess_mass;
    FOR_POINTS(box, CENTRED) rates->density[c] = -flux_divergence(box, box->mass_flux, c, k);
    copy_values(box, rates->rho_theta, box->sources.rho_theta);
    advect_theta(box, rates->rho_theta);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double *rate = rates->momentum[axis];
        copy_values(box, rate, box->sources.momentum[axis]);
        advect_momentum(box, axis, rate);
        FOR_POINTS(box, ON_FACE(axis)) {
            if (axis == AXIS_Z) {
                rate[c] -= on_face(box, box->dry_share, AXIS_Z, c, k) * imbalance(box, pressure, mass, c, k);
            } else if (boundary_at(box, axis, i, j)) {
                rate[c] = boundary_rate(box, axis, boundary_at(box, axis, i, j), c);
            } else {
                rate[c] += pressure_force(box, axis, pressure, mass, c, k);
            }
        }
    }
}

typedef struct {
    double tau;
    double *stiffness;                                     // dp/dTheta
    double *pressure, *damped_pressure;                    // of the departures
    double *omega, *explicit_density, *explicit_rho_theta; // what is known before the columns are solved
    double *upper;                                         // of the eliminated matrix
    double *theta_flux[AXIS_COUNT];
} Substep;

static void step_horizontal_momenta(Box *box, const Substep *substep, bool is_first) {
    const Variables *departures = &box->departures;
    FOR_POINTS(box, CENTRED) {
        const double pressure = substep->stiffness[c] * departures->rho_theta[c];
        substep->damped_pressure[c] =
            pressure + (is_first ? 0 : DIVERGENCE_DAMPING * (pressure - substep->pressure[c]));
        substep->pressure[c] = pressure;
    }
    extend_past_sides(box, substep->damped_pressure, CENTRED);
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        FOR_POINTS(box, ON_FACE(axis)) {
            const double force =
                boundary_at(box, axis, i, j) ? 0 : pressure_force(box, axis, substep->damped_pressure, NULL, c, k);
            departures->momentum[axis][c] += substep->tau * (box->rates.momentum[axis][c] + force);
        }
        extend_past_sides(box, departures->momentum[axis], ON_FACE(axis));
    }
}

static void step_explicit_parts(Box *box, const Substep *substep) {
    const Variables *departures = &box->departures;
    double *const flux[] = {departures->momentum[AXIS_X], departures->momentum[AXIS_Y], substep->omega};
    FOR_POINTS(box, ON_FACE(AXIS_Z)) substep->omega[c] = omega_of(box, departures->momentum, 1 - OFF_CENTRING, c, k);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, ON_FACE(axis))
        substep->theta_flux[axis][c] = on_face(box, box->theta, axis, c, k) * flux[axis][c];
    }
    FOR_POINTS(box, CENTRED) {
        substep->explicit_density[c] =
            departures->density[c] + substep->tau * (box->rates.density[c] - flux_divergence(box, flux, c, k));
        substep->explicit_rho_theta[c] =
            departures->rho_theta[c] +
            substep->tau * (box->rates.rho_theta[c] - flux_divergence(box, substep->theta_flux, c, k));
    }
}

static double off_centred(const double *new_values, const double *old_values, int64_t c) {
    return OFF_CENTRING * new_values[c] + (1 - OFF_CENTRING) * old_values[c];
}

// By the Thomas algorithm. W is zero at the ground and the lid.
static void solve_column(Box *box, const Substep *substep, int64_t ground) {
    const Variables *departures = &box->departures;
    const int64_t up = box->stride[AXIS_Z], nz = box->n[AXIS_Z];
    const double implicit_tau = OFF_CENTRING * substep->tau, *stiffness = substep->stiffness;
    double *w = departures->momentum[AXIS_Z], *upper = substep->upper;
    upper[ground] = 0;
    for (int64_t k = 1, c = ground + up; k < nz; k++, c += up) {
        const double e = implicit_tau / (box->jacobian[c] * box->thickness[k]),
                     e_below = implicit_tau / (box->jacobian[c] * box->thickness[k - 1]);
        const double mu = on_face(box, box->dry_share, AXIS_Z, c, k) / box->gap[k];
        const double g_above = GRAVITY * box->upper_weight[k], g_below = GRAVITY - g_above;
        const double lower = -implicit_tau * e_below *
                             (mu * stiffness[c - up] * on_face(box, box->theta, AXIS_Z, c - up, k - 1) - g_below);
        const double diagonal = 1 + implicit_tau * (mu * on_face(box, box->theta, AXIS_Z, c, k) *
                                                        (stiffness[c] * e + stiffness[c - up] * e_below) +
                                                    g_above * e - g_below * e_below);
        const double force =
            -mu * (stiffness[c] * off_centred(substep->explicit_rho_theta, departures->rho_theta, c) -
                   stiffness[c - up] * off_centred(substep->explicit_rho_theta, departures->rho_theta, c - up)) -
            g_above * off_centred(substep->explicit_density, departures->density, c) -
            g_below * off_centred(substep->explicit_density, departures->density, c - up);
        const double pivot = diagonal - lower * upper[c - up];
        upper[c] =
            -implicit_tau * e * (mu * stiffness[c] * on_face(box, box->theta, AXIS_Z, c + up, k + 1) + g_above) / pivot;
        w[c] = (w[c] + substep->tau * (box->rates.momentum[AXIS_Z][c] + force) - lower * w[c - up]) / pivot;
    }
    for (int64_t c = ground + (nz - 1) * up; c > ground; c -= up) w[c] -= upper[c] * w[c + up];
}

static void finish_substep(Box *box, const Substep *substep, int count) {
    const Variables *departures = &box->departures;
    const int64_t up = box->stride[AXIS_Z];
    const double *w = departures->momentum[AXIS_Z];
    FOR_POINTS(box, CENTRED) {
        const double e = OFF_CENTRING * substep->tau / (box->jacobian[c] * box->thickness[k]);
        departures->density[c] = substep->explicit_density[c] - e * (w[c + up] - w[c]);
        departures->rho_theta[c] =
            substep->explicit_rho_theta[c] - e * (on_face(box, box->theta, AXIS_Z, c + up, k + 1) * w[c + up] -
                                                  on_face(box, box->theta, AXIS_Z, c, k) * w[c]);
        // A back end may step the whole of W, and so round what all of it carries through the two faces.
        const double carried = e * box->theta[c] * (box->now.momentum[AXIS_Z][c] + w[c]);
        departures->rho_theta[c] += jittered(box->state, carried, c, USE_FLUX) - carried;
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, ON_FACE(axis)) {
            box->mean_flux[axis][c] += (axis == AXIS_Z ? substep->omega[c] + OFF_CENTRING * w[c] / box->jacobian[c]
                                                       : departures->momentum[axis][c]) /
                                       count;
        }
    }
}

static void combine(const Box *box, const Variables *result, const Variables *a, double sign, const Variables *b) {
    FOR_POINTS(box, CENTRED) {
        result->density[c] = a->density[c] + sign * b->density[c];
        result->rho_theta[c] = a->rho_theta[c] + sign * b->rho_theta[c];
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, ON_FACE(axis)) result->momentum[axis][c] = a->momentum[axis][c] + sign * b->momentum[axis][c];
        extend_past_sides(box, result->momentum[axis], ON_FACE(axis));
    }
}

void run_substeps(Box *box, int count, double tau) {
    double **spare = box->temporary;
    const Substep substep = {.tau = tau,
                             .stiffness = spare[0],
                             .pressure = spare[1],
                             .damped_pressure = spare[2],
                             .omega = spare[3],
                             .explicit_density = spare[4],
                             .explicit_rho_theta = spare[5],
                             .upper = spare[6],
                             .theta_flux = {spare[7], spare[8], spare[9]}};
    FOR_POINTS(box, CENTRED) {
        substep.stiffness[c] = GAMMA * (box->base.pressure[c] + box->excess_pressure[c]) /
                               (box->base.rho_theta[c] + box->now.rho_theta[c]);
    }
    combine(box, &box->departures, &box->start, -1, &box->now);
    for (int axis = 0; axis < AXIS_COUNT; axis++) copy_values(box, box->mean_flux[axis], box->mass_flux[axis]);
    for (int taken = 0; taken < count; taken++) {
        step_horizontal_momenta(box, &substep, taken == 0);
        step_explicit_parts(box, &substep);
        FOR_COLUMNS(box) solve_column(box, &substep, c);
        finish_substep(box, &substep, count);
    }
    combine(box, &box->now, &box->now, 1, &box->departures);
}
