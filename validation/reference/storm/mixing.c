// Smagorinsky-Lilly mixing. Horizontal derivatives are at constant height, so nothing diffuses up a slope.
//
// In this file a variable's point c has a stagger, and "along an axis" means midway between c and the point before it.
#include "validation/reference/storm/equations.h"

#define SMAGORINSKY 0.18
#define INVERSE_PRANDTL 3.0
#define LARGEST_DIFFUSION_NUMBER 0.4
#define CLOUDY 1e-6 // kg/kg
#define LATENT_HEAT 2.5e6

// A mixing ratio of cloud is a difference of those of vapour, so it has their rounding.
#define USUAL_VAPOUR 0.02

typedef struct {
    const double *values;
    Stagger stagger;
} Variable;

// The mean of centred values over the cells that touch a point, along x and y only.
static double level_mean(const Box *box, const double *values, Stagger stagger, int64_t c) {
    const int64_t x = stagger & ON_FACE(AXIS_X) ? box->stride[AXIS_X] : 0,
                  y = stagger & ON_FACE(AXIS_Y) ? box->stride[AXIS_Y] : 0;
    return ((values[c] + values[c - x]) + (values[c - y] + values[c - x - y])) / 4;
}

static double zeta_at(const Box *box, Stagger stagger, int64_t k) {
    return stagger & ON_FACE(AXIS_Z) ? box->model->faces[k] : box->zeta[k];
}

// dz/dx or dz/dy of the coordinate surface.
static double slope_along(const Box *box, Stagger stagger, int axis, int64_t c, int64_t k) {
    return (1 - zeta_at(box, stagger, k) / box->model->faces[box->n[AXIS_Z]]) *
           (level_mean(box, box->ground, stagger, c) - level_mean(box, box->ground, stagger, c - box->stride[axis])) /
           box->model->spacing[axis];
}

// d/dz, from level k - below to level k + above.
static double rise(const Box *box, Variable phi, int64_t c, int64_t k, int below, int above) {
    const int64_t up = box->stride[AXIS_Z];
    return (phi.values[c + above * up] - phi.values[c - below * up]) /
           (level_mean(box, box->jacobian, phi.stagger, c) *
            (zeta_at(box, phi.stagger, k + above) - zeta_at(box, phi.stagger, k - below)));
}

static double derivative_along(const Box *box, Variable phi, int axis, int64_t c, int64_t k) {
    if (axis == AXIS_Z) return rise(box, phi, c, k, 1, 0);
    const int64_t s = box->stride[axis];
    const double on_level = (phi.values[c] - phi.values[c - s]) / box->model->spacing[axis];
    if (!box->model->terrain) return on_level;
    const int below = k > 0, above = k + 1 < points_along(box, AXIS_Z, phi.stagger);
    return on_level - slope_along(box, phi.stagger, axis, c, k) *
                          (rise(box, phi, c, k, below, above) + rise(box, phi, c - s, k, below, above)) / 2;
}

static Variable wind(const Box *box, int axis) { return (Variable){box->velocity[axis], ON_FACE(axis)}; }

// D_ab, along b from the wind along a. The ground and the lid have no shear, but a rough ground has that of the face
// above it.
static double strain(const Box *box, int a, int b, int64_t c, int64_t k) {
    if (a != b && (a == AXIS_Z || b == AXIS_Z) && (k == 0 || k == box->n[AXIS_Z]))
        return k == 0 && box->model->surface.roughness > 0 ? strain(box, a, b, c + box->stride[AXIS_Z], 1) : 0;
    return derivative_along(box, wind(box, a), b, c, k) + derivative_along(box, wind(box, b), a, c, k);
}

// N^2 on a face between two cells. In cloud it is Durran and Klemp's (1982).
static double stability(const Box *box, int64_t c, int64_t k) {
    const int64_t below = c - box->stride[AXIS_Z];
    const double dz = box->jacobian[c] * box->gap[k],
                 cloudy = CLOUDY + switch_shift(box, USUAL_VAPOUR * box->state->steps_taken + CLOUDY);
    if (!(mixing_ratio(box, STORM_CLOUD, c) > cloudy && mixing_ratio(box, STORM_CLOUD, below) > cloudy))
        return GRAVITY * log(box->dry_share[c] * box->theta[c] / (box->dry_share[below] * box->theta[below])) / dz;
    const double b = box->upper_weight[k], theta_above = dry_theta(box, c), theta_below = dry_theta(box, below);
    const double vapour_above = mixing_ratio(box, STORM_VAPOUR, c),
                 vapour_below = mixing_ratio(box, STORM_VAPOUR, below);
    const double t = b * theta_above * exner_at(box, c) + (1 - b) * theta_below * exner_at(box, below);
    const double vapour = b * vapour_above + (1 - b) * vapour_below;
    const double factor = (1 + LATENT_HEAT * vapour / (STORM_R_DRY * t)) /
                          (1 + EPSILON * LATENT_HEAT * LATENT_HEAT * vapour / (STORM_CP_DRY * STORM_R_DRY * t * t));
    return GRAVITY *
           (factor *
                (log(theta_above / theta_below) + LATENT_HEAT / (STORM_CP_DRY * t) * (vapour_above - vapour_below)) -
            (1 / box->dry_share[c] - 1 / box->dry_share[below])) /
           dz;
}

// rho K. The lowest and the highest cell take the N^2 of their one inner face.
static void set_viscosity(Box *box, double dt, double *viscosity) {
    const int64_t *s = box->stride;
    double *squares = box->temporary[0], *of_faces = box->temporary[1];
    FOR_POINTS(box, CENTRED) of_faces[c] = k > 0 ? stability(box, c, k) : 0;
    FOR_POINTS(box, CENTRED) {
        squares[c] = -INVERSE_PRANDTL *
                     (of_faces[k > 0 ? c : c + s[AXIS_Z]] + of_faces[k + 1 < box->n[AXIS_Z] ? c + s[AXIS_Z] : c]) / 2;
        for (int a = 0; a < AXIS_COUNT; a++) squares[c] += pow(strain(box, a, a, c + s[a], k + (a == AXIS_Z)), 2) / 2;
    }
    for (int a = AXIS_X; a <= AXIS_Y; a++) {
        for (int b = a + 1; b < AXIS_COUNT; b++) {
            FOR_POINTS(box, ON_FACE(a) | ON_FACE(b)) of_faces[c] = pow(strain(box, a, b, c, k), 2);
            FOR_POINTS(box, CENTRED)
            squares[c] += (at_centre(box, of_faces, a, c) + at_centre(box, of_faces, a, c + s[b])) / 2;
        }
    }
    FOR_POINTS(box, CENTRED) {
        const double dx = box->model->spacing[AXIS_X], dy = box->model->spacing[AXIS_Y],
                     dz = box->jacobian[c] * box->thickness[k];
        const double largest =
            LARGEST_DIFFUSION_NUMBER / (INVERSE_PRANDTL * dt * (1 / (dx * dx) + 1 / (dy * dy) + 1 / (dz * dz)));
        viscosity[c] = box->density[c] / box->jacobian[c] *
                       fmin(pow(SMAGORINSKY * cbrt(dx * dy * dz), 2) * sqrt(fmax(0, squares[c])), largest);
    }
    extend_past_sides(box, viscosity, CENTRED);
}

// Of centred values, along an axis from a variable's point.
static double mean_along(const Box *box, const double *values, Stagger stagger, int axis, int64_t c, int64_t k) {
    if (stagger & ON_FACE(axis)) return values[c - box->stride[axis]];
    stagger |= ON_FACE(axis);
    const double own = level_mean(box, values, stagger, c);
    if (!(stagger & ON_FACE(AXIS_Z)) || k == 0) return own;
    return box->upper_weight[k] * own +
           (1 - box->upper_weight[k]) * level_mean(box, values, stagger, c - box->stride[AXIS_Z]);
}

// What the horizontal fluxes carry through a sloping coordinate surface: the mean over their four nearest points.
static double flux_across_slope(const Box *box, Stagger stagger, double *const flux[], int64_t c, int64_t k) {
    double sum = 0;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        for (int corner = 0; corner < 4; corner++) {
            const int64_t at = c + corner % 2 * box->stride[axis] - corner / 2 * box->stride[AXIS_Z];
            sum += slope_along(box, stagger, axis, at, k - corner / 2) * flux[axis][at] / 4;
        }
    }
    return sum;
}

// `component` is the wind's axis, or -1 for a scalar. The fluxes run up the gradient. None passes the ground or the
// lid, and w has none along x or y there.
static void diffuse(Box *box, Variable phi, int component, const double *viscosity, double *rate) {
    double **flux = box->temporary;
    const int64_t nz = box->n[AXIS_Z];
    const bool is_w = component == AXIS_Z;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, ON_FACE(axis) | ON_FACE(AXIS_Z)) {
            flux[axis][c] = 0;
            if ((k == 0 && (is_w || axis == AXIS_Z)) || (k == nz && !(is_w && axis == AXIS_Z))) continue;
            flux[axis][c] = mean_along(box, viscosity, phi.stagger, axis, c, k) *
                            (component < 0 ? INVERSE_PRANDTL * derivative_along(box, phi, axis, c, k)
                                           : strain(box, component, axis, c, k));
            if (axis == AXIS_Z && box->model->terrain) flux[axis][c] -= flux_across_slope(box, phi.stagger, flux, c, k);
        }
    }
    FOR_POINTS(box, CENTRED) {
        if (is_w && k == 0) continue;
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
            const int64_t next = c + box->stride[axis];
            rate[c] += (mean_along(box, box->jacobian, phi.stagger, axis, next, k) * flux[axis][next] -
                        mean_along(box, box->jacobian, phi.stagger, axis, c, k) * flux[axis][c]) /
                       box->model->spacing[axis];
        }
        rate[c] += (flux[AXIS_Z][c + box->stride[AXIS_Z]] - flux[AXIS_Z][c]) / (is_w ? box->gap[k] : box->thickness[k]);
    }
}

void add_mixing(Box *box, double dt) {
    double *viscosity = box->temporary[3], *ratio = box->temporary[4];
    set_viscosity(box, dt, viscosity);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        diffuse(box, wind(box, axis), axis, viscosity, box->sources.momentum[axis]);
    diffuse(box, (Variable){box->theta, CENTRED}, -1, viscosity, box->sources.rho_theta);
    for (int s = 0; s < box->scalar_count; s++) {
        FOR_POINTS(box, CENTRED) ratio[c] = box->now.scalars[s][c] / box->density[c];
        extend_past_sides(box, ratio, CENTRED);
        diffuse(box, (Variable){ratio, CENTRED}, -1, viscosity, box->sources.scalars[s]);
    }
}
