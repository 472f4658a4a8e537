// The time step: its stability limit, its default, and the hyperviscosity that it takes.
#include "solvers/atmosphere/parts.h"

#include <complex.h>

// The most radians that the default step turns a buoyancy or inertial oscillation through.
#define ACCURATE_TURN 0.1

// The most cells that a signal crosses in a default step. Each sweep compresses a slow flow as if it were sound, so
// near the stability limit the step, and not the grid, would decide how fast a thermal rises.
#define ACCURATE_COURANT 0.5

// Along one axis, in 1/s.
typedef struct {
    double crossing, rotation, viscous, sponge;
} Rates;

// Whether a sweep amplifies any wave, be it one that viscosity and the sponge damp or one that they do not.
static bool is_unstable(Rates rates, double hyperviscosity, double dt) {
    enum { WAVES = 256 };
    for (int k = 0; k <= 4 * WAVES + 3; k++) {
        const int wave = k / 4;
        const double angle = M_PI * wave / WAVES, shortness = pow(sin(angle / 2), 2);
        const double damping = k % 2 ? rates.viscous * shortness + rates.sponge : 0;
        const double frequency =
            k / 2 % 2 ? rates.crossing * (8 * sin(angle) - sin(2 * angle)) / 6 + rates.rotation : 0;
        double complex gain = 1;
        for (int parts = STAGES; parts > 0; parts--)
            gain = 1 - (hyperviscosity * shortness * shortness + (damping + I * frequency) * dt / parts) * gain;
        if (cabs(gain) > 1 + 1e-14) return true;
    }
    return false;
}

static double limit_along(Rates rates, double hyperviscosity, double full_dose_dt) {
    double stable = 0, unstable = 3 / fmax(fmax(rates.crossing, rates.rotation), rates.viscous + rates.sponge);
    for (int halving = 0; halving < 20; halving++) {
        const double dt = (stable + unstable) / 2, dose = full_dose_dt > 0 ? dt / full_dose_dt : 1;
        *(is_unstable(rates, dose * hyperviscosity, dt) ? &unstable : &stable) = dt;
    }
    return stable;
}

static double stability_limit(const AtmosphereLoader *loader, const StartSummary *start) {
    const AtmosphereConstants *constants = &loader->atmosphere->constants;
    double limit = INFINITY;
    for (int axis = 0; axis < AXIS_COUNT; axis += constants->is_3d ? 1 : 2) {
        const Rates rates = {.crossing = start->signal_speed[axis] / constants->spacing[axis],
                             .rotation = fabs(constants->coriolis),
                             .viscous = 4 * constants->viscosity / pow(constants->spacing[axis], 2),
                             .sponge = setting_real(loader->group, "sponge.rate")};
        limit = fmin(limit, limit_along(rates, constants->hyperviscosity, constants->full_dose_dt[axis]));
    }
    return limit;
}

static double accurate_dt(const AtmosphereConstants *constants, const StartSummary *start) {
    double steps_per_second = fmax(fabs(constants->coriolis), start->most_buoyancy_frequency) / ACCURATE_TURN;
    for (int axis = 0; axis < AXIS_COUNT; axis += constants->is_3d ? 1 : 2)
        steps_per_second =
            fmax(steps_per_second, start->signal_speed[axis] / constants->spacing[axis] / ACCURATE_COURANT);
    return 1 / steps_per_second;
}

double miniweather_dt(double spacing) { return spacing / 450 * 1.5; }

bool load_air_clock(AtmosphereLoader *loader, const StartSummary *start) {
    GridProblem *grid = &loader->atmosphere->grid;
    AtmosphereConstants *constants = &loader->atmosphere->constants;
    const double *spacing = constants->spacing;
    const double own_dt =
        miniweather_dt(fmin(fmin(spacing[AXIS_X], spacing[AXIS_Z]), constants->is_3d ? spacing[AXIS_Y] : INFINITY));
    for (int axis = 0; axis < AXIS_COUNT && loader->scheme != SCHEME_LEGACY; axis++)
        constants->full_dose_dt[axis] = loader->scheme == SCHEME_BALANCED ? miniweather_dt(spacing[axis]) : own_dt;

    ClockRule rule = {.limit = stability_limit(loader, start),
                      .ending = ENDS_SHORTENED,
                      .accurate_dt = loader->scheme == SCHEME_LEGACY ? 0 : accurate_dt(constants, start)};
    if (loader->scheme != SCHEME_BALANCED && is_of_miniweather(loader->which)) {
        const Setting *dt = setting_find(loader->group, "dt");
        const bool takes_own_dt = dt ? fabs(dt->real - own_dt) <= 1e-14 * own_dt : own_dt <= rule.limit;
        rule.usual_dt = own_dt;
        if (takes_own_dt) rule.ending = ENDS_JOINED_SUM;
        if (loader->scheme == SCHEME_LEGACY) rule.ending = ENDS_RUNNING_SUM;
    }
    if (!load_clock(loader->group, rule, loader->arena, loader->faults, &grid->problem, &grid->clock)) return false;

    // On miniWeather's clock every step applies the full hyperviscosity, however short it is.
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (loader->scheme == SCHEME_LEGACY) constants->full_dose_dt[axis] = grid->clock.dt;
        if (rule.ending != ENDS_SHORTENED) constants->full_dose_dt[axis] = 0;
    }
    constants->whole_dt = grid->clock.dt;
    constants->sliver = grid->clock.sliver;
    return true;
}
