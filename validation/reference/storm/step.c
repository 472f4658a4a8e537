// A step: three Runge-Kutta stages of acoustic sub-steps, and then the microphysics (Klemp, Skamarock and Dudhia 2007).
#include "validation/reference/storm/equations.h"

double omega_of(const Box *box, double *const momentum[AXIS_COUNT], double share, int64_t c, int64_t k) {
    if (k == 0 || k == box->n[AXIS_Z]) return 0;
    double omega = share * momentum[AXIS_Z][c];
    for (int axis = AXIS_X; box->model->terrain && axis <= AXIS_Y; axis++) {
        const double below = at_centre(box, momentum[axis], axis, c - box->stride[AXIS_Z]),
                     above = at_centre(box, momentum[axis], axis, c);
        omega -= box->slope_at_w[axis][c] * (box->upper_weight[k] * below + (1 - box->upper_weight[k]) * above);
    }
    return omega / box->jacobian[c];
}

double flux_divergence(const Box *box, double *const flux[AXIS_COUNT], int64_t c, int64_t k) {
    const int64_t *s = box->stride;
    return (flux[AXIS_X][c + s[AXIS_X]] - flux[AXIS_X][c]) / box->model->spacing[AXIS_X] +
           (flux[AXIS_Y][c + s[AXIS_Y]] - flux[AXIS_Y][c]) / box->model->spacing[AXIS_Y] +
           (flux[AXIS_Z][c + s[AXIS_Z]] - flux[AXIS_Z][c]) / box->thickness[k];
}

static void diagnose_air(Box *box) {
    const Variables *now = &box->now;
    FOR_POINTS(box, CENTRED) {
        double water = 0;
        for (int kind = 0; kind < box->model->water_count; kind++) water += now->scalars[kind][c];
        box->density[c] = box->base.density[c] + now->density[c];
        box->theta[c] =
            jittered(box->state, (box->base.rho_theta[c] + now->rho_theta[c]) / box->density[c], c, USE_THETA);
        box->dry_share[c] = box->density[c] / (box->density[c] + water);
        box->excess_pressure[c] =
            box->base.pressure[c] * expm1(GAMMA * log1p(now->rho_theta[c] / box->base.rho_theta[c]));
        box->excess_mass[c] = now->density[c] + (water - box->base.water[c]);
    }
    double *results[] = {box->density, box->theta, box->dry_share, box->excess_pressure, box->excess_mass};
    for (int k = 0; k < COUNT_OF(results); k++) extend_past_sides(box, results[k], CENTRED);
}

// At the ground the wind follows the slope.
void diagnose_box(Box *box) {
    diagnose_air(box);
    double **velocity = box->velocity;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, ON_FACE(axis)) {
            velocity[axis][c] = axis == AXIS_Z && k == 0
                                    ? box->slope_at_w[AXIS_X][c] * at_centre(box, velocity[AXIS_X], AXIS_X, c) +
                                          box->slope_at_w[AXIS_Y][c] * at_centre(box, velocity[AXIS_Y], AXIS_Y, c)
                                    : box->now.momentum[axis][c] / on_face(box, box->density, axis, c, k);
        }
        extend_past_sides(box, velocity[axis], ON_FACE(axis));
    }
    FOR_POINTS(box, ON_FACE(AXIS_Z)) box->mass_flux[AXIS_Z][c] = omega_of(box, box->now.momentum, 1, c, k);
    extend_past_sides(box, box->mass_flux[AXIS_Z], CENTRED);
}

static void keep_start(Box *box) {
    copy_values(box, box->start.density, box->now.density);
    copy_values(box, box->start.rho_theta, box->now.rho_theta);
    for (int axis = 0; axis < AXIS_COUNT; axis++) copy_values(box, box->start.momentum[axis], box->now.momentum[axis]);
    for (int s = 0; s < box->scalar_count; s++) copy_values(box, box->start.scalars[s], box->now.scalars[s]);
}

#define SOUND_SPEED 340.0

// The allowance for the far tail of a disturbance, whose tiny values underflow or gather the roundings of many cells.
#define FAINTEST_MOMENTUM 1e-7 // kg / (m^2 s)

static double jitter_of(const Box *box, double size, int64_t c, int use) {
    return jittered(box->state, size, c, use) - size;
}

// Rounding makes faint sound, in proportion to the wind and, in every sub-step, to the pressure's departure. A twin's
// own sound is too smooth to stand for that, since all the twins may have a node in one place. So each cell gets a
// jitter as strong as that sound, apart from its neighbours'.
static void add_rounding_sound(Box *box) {
    FOR_POINTS(box, CENTRED) {
        double size = FAINTEST_MOMENTUM + box->model->substeps * fabs(box->excess_pressure[c]) / SOUND_SPEED;
        for (int axis = 0; axis < AXIS_COUNT; axis++) size += fabs(box->start.momentum[axis][c]) / 2;
        for (int axis = 0; axis < (k > 0 ? AXIS_COUNT : AXIS_Z); axis++)
            box->now.momentum[axis][c] += jitter_of(box, size, c, USE_SOUND - axis);
        box->now.density[c] += jitter_of(box, size / SOUND_SPEED, c, USE_SOUND - AXIS_COUNT);
        box->now.rho_theta[c] += jitter_of(box, box->theta[c] * size / SOUND_SPEED, c, USE_SOUND - AXIS_COUNT - 1);
    }
}

void reference_storm_step(GridState *state, double dt) {
    Box *box = load_box(state);
    const int n = box->model->substeps, substeps[] = {(n + 2) / 3, n / 2, n};
    keep_start(box);
    for (int stage = 0; stage < 3; stage++) {
        const double length = dt / (3 - stage);
        diagnose_box(box);
        if (stage == 0) set_step_sources(box, dt);
        set_stage_rates(box);
        run_substeps(box, substeps[stage], length / substeps[stage]);
        for (int s = 0; s < box->scalar_count; s++) advect_scalar(box, s, length, stage == 2);
    }
    if (box->model->microphysics != STORM_NO_MICROPHYSICS) diagnose_air(box);
    if (box->model->microphysics == STORM_KESSLER) apply_kessler(box, dt);
    if (box->model->microphysics == STORM_EXACT_CLOUD) apply_exact_cloud(box, dt);
    if (state->jitter > 0) add_rounding_sound(box);
    store_box(box, state);
}
