// Estimates, from parcel theory, of the speeds that a set-up can grow. They err on the high side.
#include "solvers/storm/parts.h"

#define LATENT_HEAT 2.5e6

// What a parcel gains (J/kg) is integrated in this many steps through the domain, from this many levels.
enum { PARCEL_STEPS = 400, PARCEL_LEVELS = 40 };

// The weight of its water, mixing and pressure hold a moist updraft to less than this share of the parcel's speed.
#define MOIST_EFFICIENCY 0.9

// The strongest thermals over heated ground, in units of the convective velocity w*.
#define THERMAL_STRENGTH 4.0

// Fluxes from the ground can build deep convection in air that has no energy for it at the start (m/s).
#define FED_UPDRAFT 25.0

static double virtual_theta(Air air) { return air.theta * (1 + VAPOUR_LIGHTNESS * air.vapour) / (1 + air.vapour); }

// Any water that condenses falls out.
static Air condensed(Air parcel) {
    const double temperature = parcel.theta * parcel.exner;
    const double saturated = saturation_ratio(temperature, STORM_P0 * pow(parcel.exner, 1 / KAPPA));
    const double slope = saturated * LATENT_HEAT / (STORM_R_VAPOUR * temperature * temperature);
    const double amount = fmax(0, (parcel.vapour - saturated) / (1 + slope * LATENT_HEAT / STORM_CP_DRY));
    parcel.vapour -= amount;
    parcel.theta += amount * LATENT_HEAT / (STORM_CP_DRY * parcel.exner);
    return parcel;
}

// The peak speed of a parcel that starts with an excess of theta. It rises if that is not negative, and is forced
// through any layer that holds it back.
static double parcel_speed(const StormLoader *loader, double height, double excess) {
    const StormModel *model = &loader->storm->model;
    const AirTable *table = &loader->setup->background;
    const double lid = lid_height(model), step = (excess < 0 ? -lid : lid) / PARCEL_STEPS;
    const bool condenses = model->microphysics != STORM_NO_MICROPHYSICS && excess >= 0;
    Air parcel = air_at(table, height);
    parcel.theta += excess;
    double energy = 0, most = 0;
    for (int k = 1; height + k * step >= table->lowest && height + k * step <= lid; k++) {
        const Air around = air_at(table, height + k * step);
        parcel.exner = around.exner;
        if (condenses) parcel = condensed(parcel);
        energy = fmax(0, energy + STORM_GRAVITY * (virtual_theta(parcel) / virtual_theta(around) - 1) * step);
        most = fmax(most, energy);
    }
    return (condenses ? MOIST_EFFICIENCY : 1) * sqrt(2 * most);
}

static double speed_of_thermals(const StormLoader *loader, double wind) {
    const StormModel *model = &loader->storm->model;
    const StormSurface *surface = &model->surface;
    const Air air = air_at(&loader->setup->background, loader->lowest_ground);
    const double flux = fmax(0, surface->heat_flux) + (VAPOUR_LIGHTNESS - 1) * air.theta * surface->vapour_flux +
                        surface->exchange * (wind + 5) * fmax(0, surface->theta - air.theta);
    const bool feeds_clouds = model->microphysics != STORM_NO_MICROPHYSICS && (flux > 0 || surface->wetness > 0);
    return fmax(feeds_clouds ? FED_UPDRAFT : 0,
                THERMAL_STRENGTH * cbrt(STORM_GRAVITY * flux * lid_height(model) / air.theta));
}

SpeedBounds foresee_speeds(const StormLoader *loader, double wind, double buoyancy_frequency) {
    const StormSetup *setup = loader->setup;
    const double lid = lid_height(&loader->storm->model);
    double rising = speed_of_thermals(loader, wind), sinking = 0;
    for (int k = 0; k < PARCEL_LEVELS; k++)
        rising = fmax(rising, parcel_speed(loader, lid * k / PARCEL_LEVELS, k == 0 ? setup->noise.amplitude : 0));
    for (const Bubble *bubble = setup->bubbles.items; bubble < setup->bubbles.items + setup->bubbles.count; bubble++) {
        const double height = fmin(fmax(bubble->centre[AXIS_Z], 0), lid);
        const double excess =
            bubble->amplitude / (bubble->is_of_temperature ? air_at(&setup->background, height).exner : 1);
        double *speed = excess < 0 ? &sinking : &rising;
        *speed = fmax(*speed, parcel_speed(loader, height, excess));
    }
    for (const ColdPool *pool = setup->cold_pools; pool < setup->cold_pools + setup->cold_pool_count; pool++)
        sinking = fmax(sinking, sqrt(-2 * STORM_GRAVITY * pool->amplitude / air_at(&setup->background, 0).theta *
                                     fmin(pool->depth, lid)));
    // A mountain wave's winds grow with its height until it breaks. They then end in a jump that is only a few cells
    // wide.
    const double relief = loader->highest_ground - loader->lowest_ground, *spacing = loader->storm->model.spacing;
    const double lee = fmin(2 * wind, 4 * buoyancy_frequency * relief) + wind * loader->steepest_slope;
    const double jump = lee * fmin(1, relief / fmin(spacing[AXIS_X], spacing[AXIS_Y])) / 2;
    // Cold air spreads along the ground as fast as it fell.
    return (SpeedBounds){.updraft = fmax(rising, sinking) + (wind + lee) * loader->steepest_slope + jump,
                         .gust = fmax(rising / 3, sinking) + lee};
}
