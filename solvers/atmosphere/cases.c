// The standard cases, as defaults for the deck's keys. docs/atmosphere.md names their sources.
#include "solvers/atmosphere/parts.h"

// The limits within which miniWeather's scheme is reliable: a run's length (s), since its leaky lids feed a disturbance
// that grows by e every eight hours, and a layer's thickness (m), since in its stable case thicker ones can feed a
// faster disturbance.
#define MINIWEATHER_LONGEST_RUN 3600.0
#define MINIWEATHER_THICKEST_STABLE_LAYER 500.0

#define USUAL_THETA 300.0

typedef struct {
    double amplitude, x, z, half_width, half_height;
    const char *shape, *of;
} CaseBubble;

typedef struct {
    double cells[2], width, height, end_time;
    CaseBubble bubbles[2];
    double brunt_vaisala, wind, viscosity;
} Case;

static const Case cases[] = {
    [CASE_CUSTOM] = {{0}, 20000, 10000, 0},
    [CASE_THERMAL] = {{100, 50}, 20000, 10000, 1000, {{3, 10000, 2000, 2000, 2000}}},
    [CASE_COLLISION] = {{100, 50}, 20000, 10000, 700, {{20, 10000, 2000, 2000, 2000}, {-20, 10000, 8000, 2000, 2000}}},
    [CASE_DENSITY_CURRENT] = {{100, 50}, 20000, 10000, 600, {{-20, 10000, 5000, 4000, 2000}}},
    [CASE_GRAVITY_WAVES] = {{100, 50}, 20000, 10000, 1500, .brunt_vaisala = 0.02, .wind = 15},
    [CASE_INJECTION] = {{100, 50}, 20000, 10000, 1200},
    [CASE_STRAKA] = {{512, 128}, 25600, 6400, 900, {{-15, 0, 3000, 4000, 2000, .of = "temperature"}}, .viscosity = 75},
    [CASE_SKAMAROCK_KLEMP] =
        {{300, 10}, 300000, 10000, 3000, {{0.01, 100000, 5000, 5000, 5000, "lorentzian"}}, 0.01, 20},
};

// In 3-D miniWeather's bubbles are round, and the published 2-D ones stay tubes.
static void resolve_bubbles(const AtmosphereLoader *loader, const Case *usual, bool is_round) {
    Arena *arena = loader->arena;
    if (setting_find(loader->group, "bubbles")) return;
    Setting *list = setting_resolve(arena, loader->group, "bubbles", NULL);
    if (setting_find(loader->group, "initial.theta_pert")) return;
    for (const CaseBubble *bubble = usual->bubbles; bubble < usual->bubbles + 2 && bubble->amplitude != 0; bubble++) {
        Setting *item = setting_resolve(arena, list, NULL, NULL);
        const double centre[] = {bubble->x, is_round ? loader->size[AXIS_Y] / 2 : bubble->z, bubble->z};
        const double radius[] = {bubble->half_width, is_round ? bubble->half_width : bubble->half_height,
                                 bubble->half_height};
        setting_real_or(arena, item, "amplitude", bubble->amplitude);
        setting_list_or(arena, item, "centre", 2 + is_round, centre);
        setting_list_or(arena, item, "radius", 2 + is_round, radius);
        setting_or(arena, item, "shape", bubble->shape ? bubble->shape : "cosine");
        setting_or(arena, item, "of", bubble->of ? bubble->of : "theta");
    }
}

static void resolve_background(const AtmosphereLoader *loader, const Case *usual) {
    Setting *background = setting_find(loader->group, "background");
    if (setting_find(background, "sounding")) return;
    setting_real_or(loader->arena, background, "theta", USUAL_THETA);
    setting_real_or(loader->arena, background, "brunt_vaisala", usual->brunt_vaisala);
    setting_real_or(loader->arena, background, "surface_pressure", REFERENCE_PRESSURE);
    setting_list_or(loader->arena, background, "wind", 1, &usual->wind);
}

static bool has_own_air(const AtmosphereLoader *loader, const Case *usual) {
    const Setting *background = setting_find(loader->group, "background");
    double wind[2] = {0};
    setting_numbers(setting_find(background, "wind"), 2, wind);
    return loader->size[AXIS_Z] <= usual->height && setting_real(background, "theta") == USUAL_THETA &&
           setting_real(background, "brunt_vaisala") == usual->brunt_vaisala && wind[0] == usual->wind && wind[1] == 0;
}

// If the deck counts steps and gives no dt, it is taken to be miniWeather's.
static double duration_of(const AtmosphereLoader *loader, const double cells[AXIS_COUNT]) {
    const Setting *steps = setting_find(loader->group, "steps"), *dt = setting_find(loader->group, "dt");
    double finest = INFINITY;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (cells[axis] > 0) finest = fmin(finest, loader->size[axis] / cells[axis]);
    }
    return steps ? (double)steps->integer * (dt ? dt->real : miniweather_dt(finest))
                 : setting_real(loader->group, "end_time");
}

static bool resolve_scheme(AtmosphereLoader *loader, const Case *usual, const double cells[AXIS_COUNT]) {
    const bool is_its_case = is_of_miniweather(loader->which),
               is_short = duration_of(loader, cells) <= MINIWEATHER_LONGEST_RUN;
    const bool is_sound =
        is_its_case && is_short && has_own_air(loader, usual) &&
        (usual->brunt_vaisala == 0 || loader->size[AXIS_Z] / cells[AXIS_Z] <= MINIWEATHER_THICKEST_STABLE_LAYER);
    const Setting *scheme = setting_or(loader->arena, loader->group, "scheme", is_sound ? "miniweather" : "balanced");
    if (!scheme) return false;
    loader->scheme = (AtmosphereScheme)scheme->integer;
    if (loader->scheme != SCHEME_MINIWEATHER || (is_its_case && is_short)) return true;
    setting_fault(loader->faults, scheme, "%s; use \"balanced\"",
                  is_its_case ? "miniWeather's lids leak heat, which spoils a run of over an hour"
                              : "\"miniweather\" is only for its own five cases");
    return false;
}

bool resolve_case(AtmosphereLoader *loader) {
    const Case *usual = &cases[loader->which];
    Setting *group = loader->group;
    Arena *arena = loader->arena;
    if (loader->which == CASE_CUSTOM && !setting_find(group, "cells")) {
        setting_fault(loader->faults, group,
                      "\"cells\" is missing; add it as [nx, nz] or [nx, ny, nz], or name a \"case\"");
        return false;
    }
    double cells[AXIS_COUNT] = {0};
    const Setting *cell_list = setting_list_or(arena, group, "cells", 2, usual->cells);
    if (!cell_list) return false;
    numbers_by_axis(cell_list, cells);
    const bool is_3d = cell_list->child_count == AXIS_COUNT, is_miniweather = is_of_miniweather(loader->which);

    // Straka's current is symmetric. Its domain is the eastern half, unless the grid is wide enough for both.
    const bool is_doubled =
        loader->which == CASE_STRAKA && cells[AXIS_X] >= 6 * cells[AXIS_Z] && !setting_find(group, "size");
    const double width = is_doubled ? 2 * usual->width : usual->width;
    const double breadth = loader->which < CASE_STRAKA ? width : width * cells[AXIS_Y] / cells[AXIS_X];
    numbers_by_axis(setting_list_or(arena, group, "size", 2 + is_3d,
                                    (double[]){width, is_3d ? breadth : usual->height, usual->height}),
                    loader->size);
    loader->west = setting_real_or(arena, group, "west", is_doubled ? -usual->width : 0);
    setting_or(arena, group, "sides", loader->which == CASE_STRAKA ? "wall" : "periodic");
    if (usual->end_time > 0 && !setting_find(group, "steps"))
        setting_real_or(arena, group, "end_time", usual->end_time);
    setting_real_or(arena, group, "gravity", is_miniweather ? 9.8 : 9.81);
    setting_real_or(arena, group, "viscosity", usual->viscosity);
    const Setting *initial = setting_find(group, "initial");
    setting_or(arena, group, "bubbles_keep", is_miniweather && !(initial && initial->first) ? "density" : "pressure");
    resolve_background(loader, usual);
    resolve_bubbles(loader, usual, is_3d && is_miniweather);
    return arena->failed_bytes == 0 && resolve_scheme(loader, usual, cells);
}
