// The step and its acoustic sub-steps. Winds limit the first, and sound along x and y the second.
#include "solvers/storm/parts.h"

// The default step keeps the sum of a cell's Courant numbers under this, at the speeds that are foreseen.
#define USUAL_COURANT 1.2

// Sound's Courant number in a sub-step: by default along the finer axis, and at most for both axes together.
#define USUAL_SOUND_COURANT 0.61
#define SOUND_COURANT_LIMIT 0.9
#define USUAL_SOUND_SPEED 350.0

// With more, the default step would gain little speed, and sound would cross several cells on stale advection.
enum { USUAL_MOST_SUBSTEPS = 12 };

// Bounds on the default step for accuracy: of N dt, of f dt, and for Kessler's rates in seconds.
#define BUOYANCY_PHASE 0.4
#define ROTATION_PHASE 0.005
#define LONGEST_KESSLER_STEP 15.0

#define OUTFLOW_SPEED 30.0 // of waves through an open side (m/s)

typedef struct {
    double wind[2], speed; // the most along x and y, and together
    double sound_speed, buoyancy_frequency;
} Extremes;

typedef struct {
    double dt;
    const char *cause;
} Limit;

static Extremes find_extremes(const AirTable *table) {
    Extremes most = {0};
    for (const Air *air = table->air; air < table->air + table->count; air++) {
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) most.wind[axis] = fmax(most.wind[axis], fabs(air->wind[axis]));
        most.speed = fmax(most.speed, hypot(air->wind[AXIS_X], air->wind[AXIS_Y]));
        const double temperature = air->theta * air->exner * (1 + VAPOUR_LIGHTNESS * air->vapour) / (1 + air->vapour);
        most.sound_speed = fmax(most.sound_speed, sqrt(STORM_R_DRY * temperature / (1 - KAPPA)));
    }
    // Over a twentieth of the domain, since a thin inversion carries no wave of its own.
    const int64_t span = table->count / 20;
    for (const Air *air = table->air; air + span < table->air + table->count; air++) {
        const double stability = STORM_GRAVITY * log(air[span].theta / air->theta) / ((double)span * table->spacing);
        most.buoyancy_frequency = fmax(most.buoyancy_frequency, sqrt(fmax(0, stability)));
    }
    return most;
}

// The largest sum of Courant numbers in a second. Updrafts need room to grow, so they are weaker near the ground. The
// air starts level, and so crosses the sloping layers.
static double courant_rate(const StormLoader *loader, SpeedBounds bounds) {
    const StormModel *model = &loader->storm->model;
    const double lid = lid_height(model), jacobian = 1 - loader->highest_ground / lid;
    double most = 0;
    for (int64_t k = 0; k < model->cells[AXIS_Z]; k++) {
        const Air low = air_at(&loader->setup->background, centre_height(model, loader->lowest_ground, k)),
                  high = air_at(&loader->setup->background, centre_height(model, loader->highest_ground, k));
        double rate = 0, crossing = 0;
        for (int axis = AXIS_X; axis <= (is_3d(model) ? AXIS_Y : AXIS_X); axis++) {
            const double wind = fmax(fabs(low.wind[axis]), fabs(high.wind[axis]));
            rate += (wind + bounds.gust) / model->spacing[axis];
            crossing = hypot(crossing, wind * loader->steepest_slope * (1 - model->faces[k] / lid));
        }
        const double updraft = bounds.updraft * sqrt(fmin(1, 4 * model->faces[k + 1] / lid));
        most = fmax(most, rate + fmax(updraft, crossing) / (jacobian * (model->faces[k + 1] - model->faces[k])));
    }
    return most;
}

static double longest_substep(const StormModel *model, Extremes extremes) {
    return SOUND_COURANT_LIMIT /
           (extremes.sound_speed * hypot(1 / model->spacing[AXIS_X], is_3d(model) ? 1 / model->spacing[AXIS_Y] : 0));
}

static double usual_substep(const StormModel *model, Extremes extremes) {
    return USUAL_SOUND_COURANT * fmin(model->spacing[AXIS_X], model->spacing[AXIS_Y]) /
           fmax(USUAL_SOUND_SPEED, extremes.sound_speed);
}

static void tighten(Limit *limit, double dt, const char *cause) {
    if (dt < limit->dt) *limit = (Limit){.dt = dt, .cause = cause};
}

// Beyond it the run is unstable from its start, if the wind gusts this much.
static Limit stability_limit(const StormLoader *loader, Extremes extremes, double gust) {
    const StormModel *model = &loader->storm->model;
    const StormSurface *surface = &model->surface;
    const int64_t substeps = setting_integer(loader->group, "substeps");
    Limit limit = {.dt = (double)(substeps ? substeps : MAX_SUBSTEPS) * longest_substep(model, extremes),
                   .cause = substeps ? "sound, with so few \"substeps\"," : "sound, even with the most \"substeps\","};
    tighten(&limit, COURANT_LIMIT / courant_rate(loader, (SpeedBounds){0}), "the background's wind");
    tighten(&limit, 1 / model->sponge.rate, "the sponge's rate");
    tighten(&limit, 0.1 / fabs(model->coriolis), "the rotation");
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        if (model->sides[axis] == STORM_OPEN)
            tighten(&limit, model->spacing[axis] / (extremes.wind[axis] + gust + OUTFLOW_SPEED),
                    "the flow through the open sides");
    }
    const double height = centre_height(model, loader->highest_ground, 0) - loader->highest_ground;
    const Air air = air_at(&loader->setup->background, loader->highest_ground + height);
    const double speed =
        hypot(air.wind[AXIS_X] + surface->grid_motion[AXIS_X], air.wind[AXIS_Y] + surface->grid_motion[AXIS_Y]) + gust;
    const double drag = surface->roughness > 0 ? pow(0.4 / log(height / surface->roughness), 2) : 0;
    tighten(&limit, height / (fmax(drag, surface->exchange) * fmax(speed, surface->least_speed)),
            "the ground's drag and fluxes");
    return limit;
}

static double default_step(const StormLoader *loader, Extremes extremes) {
    const StormModel *model = &loader->storm->model;
    const SpeedBounds bounds = foresee_speeds(loader, extremes.speed, extremes.buoyancy_frequency);
    const int64_t substeps = setting_integer(loader->group, "substeps");
    const double steps[] = {(double)(substeps ? substeps : USUAL_MOST_SUBSTEPS) * usual_substep(model, extremes),
                            USUAL_COURANT / courant_rate(loader, bounds),
                            stability_limit(loader, extremes, bounds.gust).dt,
                            BUOYANCY_PHASE / extremes.buoyancy_frequency,
                            ROTATION_PHASE / fabs(model->coriolis),
                            model->microphysics == STORM_KESSLER ? LONGEST_KESSLER_STEP : INFINITY};
    double dt = INFINITY;
    for (int k = 0; k < COUNT_OF(steps); k++) dt = fmin(dt, steps[k]);
    return dt;
}

bool load_storm_clock(StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    GridProblem *grid = &loader->storm->grid;
    const Extremes extremes = find_extremes(&loader->setup->background);
    const Limit limit = stability_limit(loader, extremes, 0);
    const ClockRule rule = {.limit = limit.dt,
                            .usual_dt = loader->usual_dt,
                            .ending = ENDS_SHORTENED,
                            .accurate_dt = default_step(loader, extremes)};
    const Setting *dt = setting_find(loader->group, "dt");
    if (dt && dt->real > limit.dt) {
        setting_fault(loader->faults, dt,
                      "%g s is unstable: %s allows at most %.4g s; remove it for a step of about %.2g s, which leaves "
                      "the flow room to grow",
                      dt->real, limit.cause, limit.dt * (1 - 5e-4), fmin(rule.accurate_dt, 0.8 * limit.dt));
        return false;
    }
    if (!load_clock(loader->group, rule, loader->arena, loader->faults, &grid->problem, &grid->clock)) return false;
    const double needed = 2 * ceil(grid->clock.dt / usual_substep(model, extremes) / 2 - 1e-9);
    model->substeps =
        (int)setting_real_or(loader->arena, loader->group, "substeps", fmin(fmax(4, needed), MAX_SUBSTEPS));
    return true;
}
