// The standard cases, as defaults for the deck's keys. docs/storm.md names their sources.
#include "solvers/storm/parts.h"

typedef struct {
    double cells[AXIS_COUNT], size[AXIS_COUNT]; // without a y in 2-D
    double end_time, dt;
    const char *sides, *profile, *microphysics, *mixing;
    double theta, brunt_vaisala, wind, grid_motion[2];
    struct {
        double amplitude, height, half_width, half_height;
    } bubble;
    struct {
        const char *shape;
        double height, half_width;
    } terrain;
    struct {
        double depth, side_width, rate;
    } sponge;
    double coriolis, roughness, heat_flux, noise_depth;
} Case;

#define BUBBLE_BOX                                                                                                     \
    .cells = {200, 0, 100}, .size = {20e3, 0, 10e3}, .end_time = 1000, .dt = 1, .sides = "wall", .mixing = "none",     \
    .bubble = {.amplitude = 2, .height = 2000, .half_width = 2000, .half_height = 2000}

static const Case cases[] = {
    [STORM_CUSTOM] = {.size = {20e3, 0, 10e3}},
    [STORM_DRY_BUBBLE] = {BUBBLE_BOX},
    [STORM_MOIST_BUBBLE] = {BUBBLE_BOX, .profile = "saturated", .microphysics = "reversible"},
    // Isothermal air at 250 K.
    [STORM_MOUNTAIN] = {.cells = {160, 0, 120},
                        .size = {320e3, 0, 30e3},
                        .end_time = 45000,
                        .dt = 20,
                        .mixing = "none",
                        .theta = 250,
                        .brunt_vaisala = 0.0195643,
                        .wind = 20,
                        .terrain = {.shape = "agnesi", .height = 1, .half_width = 10e3},
                        .sponge = {.depth = 15e3, .side_width = 60e3, .rate = 0.01}},
    [STORM_SCHAER] = {.cells = {200, 0, 70},
                      .size = {100e3, 0, 21e3},
                      .end_time = 18000,
                      .dt = 6,
                      .mixing = "none",
                      .theta = 288,
                      .brunt_vaisala = 0.01,
                      .wind = 10,
                      .terrain = {.shape = "schaer", .height = 250, .half_width = 5000},
                      .sponge = {.depth = 10e3, .side_width = 15e3, .rate = 0.02}},
    [STORM_SQUALL_LINE] = {.cells = {300, 0, 40},
                           .size = {300e3, 0, 20e3},
                           .end_time = 10800,
                           .dt = 6,
                           .sides = "open",
                           .profile = "squall_line",
                           .grid_motion = {12.5, 0},
                           .bubble = {.amplitude = 2, .height = 1500, .half_width = 10e3, .half_height = 1500},
                           .sponge = {.depth = 5000, .rate = 1.0 / 300}},
    [STORM_SUPERCELL] = {.cells = {60, 60, 40},
                         .size = {120e3, 120e3, 20e3},
                         .end_time = 7200,
                         .dt = 12,
                         .sides = "open",
                         .profile = "supercell",
                         .grid_motion = {12.5, 3},
                         .bubble = {.amplitude = 1, .height = 1400, .half_width = 10e3, .half_height = 1400},
                         .sponge = {.depth = 5000, .rate = 1.0 / 300}},
    [STORM_BOUNDARY_LAYER] = {.cells = {32, 32, 40},
                              .size = {5120, 5120, 2000},
                              .end_time = 7200,
                              .dt = 5,
                              .profile = "capped",
                              .wind = 1,
                              .sponge = {.depth = 400, .rate = 1.0 / 300},
                              .coriolis = 1e-4,
                              .roughness = 0.1,
                              .heat_flux = 0.24,
                              .noise_depth = 100},
};

static bool gives_any(const Setting *group, const char *const *names) {
    while (*names && !setting_is_given(group, *names)) names++;
    return *names;
}

// A case's step is known to serve only its own grid and flow, and must divide the times of output.
static bool keeps_usual_step(const Setting *group, double dt) {
    static const char *const intervals[] = {"output.interval", "output.slice_interval"};
    for (int k = 0; k < COUNT_OF(intervals); k++) {
        if (fmod(setting_real(group->parent, intervals[k]), dt) != 0) return false;
    }
    return !gives_any(group,
                      CHOICES("cells", "size", "stretch", "substeps", "background", "grid_motion", "terrain", "bubbles",
                              "cold_pools", "surface", "sponge", "coriolis", "sides", "microphysics"));
}

// Returns the count of axes, or 0. A 2-D case in 3-D has square columns.
static int resolve_domain(StormLoader *loader, const Case *usual) {
    Setting *group = loader->group;
    Arena *arena = loader->arena;
    const double *cells = usual->cells, *size = usual->size;
    const bool is_centred = usual != &cases[STORM_CUSTOM];
    const Setting *list =
        setting_list_or(arena, group, "cells", cells[AXIS_Y] > 0 ? 3 : 2,
                        (double[]){cells[AXIS_X], cells[cells[AXIS_Y] > 0 ? AXIS_Y : AXIS_Z], cells[AXIS_Z]});
    if (!list || arena->failed_bytes != 0) return 0;
    const int axes = (int)list->child_count;
    const double breadth =
        size[AXIS_Y] > 0 ? size[AXIS_Y] : size[AXIS_X] * (is_centred ? list->first->next->real / list->first->real : 1);
    BubbleDomain *domain = &loader->domain;
    numbers_by_axis(setting_list_or(arena, group, "size", axes,
                                    (double[]){size[AXIS_X], axes == 3 ? breadth : size[AXIS_Z], size[AXIS_Z]}),
                    domain->size);
    domain->low[AXIS_X] = setting_real_or(arena, group, "west", is_centred ? -domain->size[AXIS_X] / 2 : 0);
    if (axes == 3)
        domain->low[AXIS_Y] = setting_real_or(arena, group, "south", is_centred ? -domain->size[AXIS_Y] / 2 : 0);
    setting_or(arena, group, "sides", usual->sides ? usual->sides : "periodic");
    return axes;
}

// A case's grid follows the storm of its own wind, and cannot move over terrain.
static void resolve_background(const StormLoader *loader, const Case *usual) {
    Arena *arena = loader->arena;
    Setting *background = setting_find(loader->group, "background");
    const bool has_usual_wind = !gives_any(
        loader->group, CHOICES("background.sounding", "background.wind", "background.profile", "background.theta",
                               "background.brunt_vaisala", "background.relative_humidity", "terrain"));
    setting_list_or(arena, loader->group, "grid_motion", 2, has_usual_wind ? usual->grid_motion : (double[]){0, 0});
    if (setting_find(background, "sounding")) return;
    const bool is_own = gives_any(background, CHOICES("theta", "brunt_vaisala", "relative_humidity"));
    setting_or(arena, background, "profile", usual->profile && !is_own ? usual->profile : "uniform");
    const AirProfile profile = (AirProfile)setting_integer(background, "profile");
    if (profile == PROFILE_UNIFORM) {
        setting_real_or(arena, background, "theta", usual->theta > 0 ? usual->theta : 300);
        setting_real_or(arena, background, "brunt_vaisala", usual->brunt_vaisala);
        setting_real_or(arena, background, "relative_humidity", 0);
    }
    setting_real_or(arena, background, "surface_pressure", STORM_P0);
    if (profile != PROFILE_SQUALL_LINE && profile != PROFILE_SUPERCELL)
        setting_list_or(arena, background, "wind", 1, &usual->wind);
}

// The bubble of a 2-D case is a tube in 3-D.
static void resolve_bubble(const StormLoader *loader, const Case *usual, int axes) {
    Arena *arena = loader->arena;
    if (setting_find(loader->group, "bubbles")) return;
    Setting *list = setting_resolve(arena, loader->group, "bubbles", NULL);
    if (usual->bubble.amplitude == 0) return;
    const BubbleDomain *domain = &loader->domain;
    const bool is_round = axes == 3 && usual->cells[AXIS_Y] > 0;
    const double height = usual->bubble.height, width = usual->bubble.half_width, depth = usual->bubble.half_height;
    Setting *item = setting_resolve(arena, list, NULL, NULL);
    setting_real_or(arena, item, "amplitude", usual->bubble.amplitude);
    setting_list_or(arena, item, "centre", 2 + is_round,
                    (double[]){domain->low[AXIS_X] + domain->size[AXIS_X] / 2,
                               is_round ? domain->low[AXIS_Y] + domain->size[AXIS_Y] / 2 : height, height});
    setting_list_or(arena, item, "radius", 2 + is_round, (double[]){width, is_round ? width : depth, depth});
    setting_or(arena, item, "shape", "cosine");
    setting_or(arena, item, "of", "theta");
}

// In 3-D, the cases' mountains are ridges, and their sponges leave the sides along y alone.
static void resolve_mountain(const StormLoader *loader, const Case *usual, int axes) {
    Arena *arena = loader->arena;
    Setting *terrain = usual->terrain.shape ? setting_group_or(arena, loader->group, "terrain") : NULL;
    if (terrain && !setting_find(terrain, "file")) {
        setting_or(arena, terrain, "shape", usual->terrain.shape);
        setting_real_or(arena, terrain, "height", usual->terrain.height);
        setting_list_or(arena, terrain, "half_width", axes - 1, (double[]){usual->terrain.half_width, 0});
    }
    if (usual->sponge.rate == 0) return;
    const double *size = loader->domain.size;
    Setting *sponge = setting_group_or(arena, loader->group, "sponge");
    setting_real_or(arena, sponge, "depth", usual->sponge.depth * size[AXIS_Z] / usual->size[AXIS_Z]);
    setting_list_or(arena, sponge, "side_width", axes - 1,
                    (double[]){fmin(usual->sponge.side_width, size[AXIS_X] / 5), 0});
    setting_real_or(arena, sponge, "rate", usual->sponge.rate);
}

bool resolve_storm_case(StormLoader *loader) {
    Setting *group = loader->group, *surface = setting_find(group, "surface");
    Arena *arena = loader->arena;
    const Case *usual = &cases[setting_integer(group, "case")];
    if (usual == &cases[STORM_CUSTOM] && !setting_find(group, "cells")) {
        setting_fault(loader->faults, group,
                      "\"cells\" is missing; add it as [nx, nz] or [nx, ny, nz], or name a \"case\"");
        return false;
    }
    if (usual->dt > 0 && keeps_usual_step(group, usual->dt)) loader->usual_dt = usual->dt;
    const int axes = resolve_domain(loader, usual);
    if (axes == 0) return false;
    if (usual->end_time > 0 && !setting_find(group, "steps"))
        setting_real_or(arena, group, "end_time", usual->end_time);
    resolve_background(loader, usual);
    resolve_bubble(loader, usual, axes);
    resolve_mountain(loader, usual, axes);
    if (usual->microphysics) setting_or(arena, group, "microphysics", usual->microphysics);
    setting_or(arena, group, "mixing", usual->mixing ? usual->mixing : "smagorinsky");
    setting_real_or(arena, group, "coriolis", usual->coriolis);
    setting_real_or(arena, surface, "roughness", usual->roughness);
    setting_real_or(arena, surface, "heat_flux", usual->heat_flux);
    if (usual->noise_depth > 0)
        setting_real_or(arena, setting_group_or(arena, group, "noise"), "depth", usual->noise_depth);
    return arena->failed_bytes == 0;
}
