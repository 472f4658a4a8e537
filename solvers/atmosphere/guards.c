// What the physics forbids. The bounds are wide enough for any sound run, and an instability soon passes them.
#include "solvers/atmosphere/parts.h"

// Centred fluxes overshoot at a sharp edge. They may do so by this many times the range of theta at the start.
#define THETA_OVERSHOOT 2.0

// The flow may gain this many times the energy that the start can release.
#define ENERGY_MARGIN 4.0

// Allowances for rounding: relative for theta, and in m/s for speeds.
#define THETA_NOISE 1e-5
#define SPEED_NOISE 1e-3

// The share of the mean wind that miniWeather's hyperviscosity, which acts on the background's too, may add or take.
#define WIND_EROSION 0.02

static const char *cure_for(const AtmosphereLoader *loader) {
    return loader->scheme == SCHEME_BALANCED
               ? "raise \"hyperviscosity\", add cells or lower \"dt\""
               : "this scheme is unstable in thick layers and over hours, so set scheme = \"balanced\"";
}

// Air keeps its theta. A density that falls through zero takes theta through infinity to below zero, so this sees that
// too.
static void guard_theta(const AtmosphereLoader *loader, const StartSummary *start) {
    AtmosphereProblem *atmosphere = loader->atmosphere;
    double coldest_level = INFINITY, warmest_level = 0;
    for (int64_t z = 0; z < atmosphere->grid.nz; z++) {
        coldest_level = fmin(coldest_level, atmosphere->levels[z].theta);
        warmest_level = fmax(warmest_level, atmosphere->levels[z].theta);
    }
    const double injected = atmosphere->constants.injected_levels > 0 ? INJECTED_THETA : coldest_level;
    const double coldest = fmin(fmin(start->least_theta, coldest_level), injected),
                 warmest = fmax(fmax(start->most_theta, warmest_level), injected);
    const double margin = THETA_OVERSHOOT * (warmest - coldest) + THETA_NOISE * warmest;
    const char *meaning =
        arena_format(loader->arena, "air keeps its theta, and all of it started between %.6g and %.6g K; %s", coldest,
                     warmest, cure_for(loader));
    grid_add_guard(&atmosphere->grid, (Guard){.observable = BUDGET_LEAST_THETA,
                                              .least = fmax(coldest - margin, coldest / 4) - warmest_level,
                                              .most = INFINITY,
                                              .meaning = meaning,
                                              .array = "theta_pert"});
    grid_add_guard(&atmosphere->grid, (Guard){.observable = BUDGET_MAX_THETA,
                                              .least = -INFINITY,
                                              .most = warmest + margin - coldest_level,
                                              .meaning = meaning,
                                              .array = "theta_pert"});
}

// With the Coriolis force, the background's wind stands for a pressure gradient. That does work without end unless
// the wind is uniform and free to blow.
static bool is_driven(const AtmosphereLoader *loader) {
    const AtmosphereProblem *atmosphere = loader->atmosphere;
    bool is_uniform = wind_into_walls(atmosphere) == 0;
    for (int64_t z = 1; z < atmosphere->grid.nz; z++) {
        for (int k = 0; k < 2; k++)
            is_uniform &= background_wind(&atmosphere->levels[z], k) == background_wind(atmosphere->levels, k);
    }
    return loader->which == CASE_GRAVITY_WAVES || loader->which == CASE_INJECTION ||
           (atmosphere->constants.coriolis != 0 && !is_uniform);
}

// Seen from the mean wind, neither the whole flow nor one cell can have more kinetic energy than the start can release.
static void guard_energy(const AtmosphereLoader *loader, const StartSummary *start) {
    AtmosphereProblem *atmosphere = loader->atmosphere;
    GridProblem *grid = &atmosphere->grid;
    const double energy = ENERGY_MARGIN * start->free_energy;
    const double gust = sqrt(2 * energy / start->mass) + SPEED_NOISE + WIND_EROSION * start->mean_wind;
    grid_add_guard(grid, (Guard){.observable = BUDGET_KINETIC_ENERGY,
                                 .least = start->mass / 2 * pow(fmax(0, start->mean_wind - gust), 2),
                                 .most = start->mass / 2 * pow(start->mean_wind + gust, 2),
                                 .meaning = arena_format(
                                     loader->arena,
                                     "the flow has gained or lost more energy than its start could give or take; %s",
                                     cure_for(loader))});

    double thinnest = INFINITY;
    for (int64_t z = 0; z < grid->nz; z++) thinnest = fmin(thinnest, atmosphere->levels[z].centre.density);
    const double speed = sqrt(2 * energy / (thinnest * cell_volume(&atmosphere->constants))) + SPEED_NOISE;
    const char *meaning =
        arena_format(loader->arena, "the start has not the energy for more than %.3g m/s; %s", speed, cure_for(loader));
    grid_add_guard(
        grid,
        (Guard){.observable = BUDGET_LEAST_W, .least = -speed, .most = INFINITY, .meaning = meaning, .array = "w"});
    grid_add_guard(
        grid, (Guard){.observable = BUDGET_MAX_W, .least = -INFINITY, .most = speed, .meaning = meaning, .array = "w"});
}

void add_air_guards(const AtmosphereLoader *loader, const StartSummary *start) {
    guard_theta(loader, start);
    if (!is_driven(loader)) guard_energy(loader, start);
}
