// The standard cases. docs/shallow-water.md has their formulas and sources.
#include "solvers/shallow_water/parts.h"

#define DAY 86400.0
#define EARTH_RADIUS 6.37122e6

typedef struct {
    double cells[2], geopotential, end_time, dt, amplitude, waves, coriolis;
} Case;

static const Case cases[] = {
    [WATER_SWM] = {{256, 256}, 5e4, 4000 * 90, 90, 1e6},
    [WATER_GEOSTROPHIC] = {{64, 64}, 1e4, DAY, 90, 10, 1, 1e-4},
    [WATER_POINCARE] = {{64, 64}, 1e3, DAY, 30, 1e-4, 4, 1e-4},
    [WATER_KELVIN] = {{64, 64}, 1e4, DAY, 90, 0.01, 1, 1e-4},
    [WATER_WILLIAMSON_2] = {{128, 64}, 2.94e4, 5 * DAY, 0, 2 * M_PI * EARTH_RADIUS / (12 * DAY)},
    [WATER_GALEWSKY] = {{512, 256}, 9.80616e4, 6 * DAY, 0, 120},
};

double usual_water_dt(const WaterLoader *loader) { return cases[loader->which].dt; }

static void resolve_plane(const WaterLoader *loader) {
    Setting *group = loader->group;
    setting_list_or(loader->arena, group, "spacing", 1, (double[]){1e5});
    setting_real_or(loader->arena, group, "coriolis", cases[loader->which].coriolis);
    const bool is_channel = setting_real_or(loader->arena, group, "beta", 0) != 0 || loader->which == WATER_KELVIN;
    if (setting_find(group, "sides")) return;
    Setting *sides = setting_or(loader->arena, group, "sides", "periodic");
    if (is_channel) setting_resolve(loader->arena, sides, NULL, "wall");
}

bool resolve_water_case(WaterLoader *loader) {
    const Case *usual = &cases[loader->which];
    Setting *group = loader->group;
    Arena *arena = loader->arena;
    const bool has_depth = setting_find(group, "depth") || setting_find(group, "initial.h");
    if (loader->which == WATER_CUSTOM && (!setting_find(group, "cells") || !has_depth)) {
        setting_fault(loader->faults, group, "\"%s\" is missing; add it, or name a \"case\"",
                      setting_find(group, "cells") ? "depth" : "cells");
        return false;
    }
    setting_or(arena, group, "geometry", loader->which >= WATER_WILLIAMSON_2 ? "sphere" : "plane");
    setting_list_or(arena, group, "cells", 2, usual->cells);
    if (!has_depth) setting_real_or(arena, group, "depth", usual->geopotential / setting_real(group, "gravity"));
    if (usual->end_time > 0 && !setting_find(group, "steps"))
        setting_real_or(arena, group, "end_time", usual->end_time);
    if (usual->amplitude > 0) setting_real_or(arena, group, "amplitude", usual->amplitude);
    if (usual->waves > 0) setting_real_or(arena, group, "waves", usual->waves);
    setting_real_or(arena, group, "time_filter", loader->which == WATER_POINCARE ? 0 : 0.001);
    if (setting_integer(group, "geometry")) {
        setting_real_or(arena, group, "radius", EARTH_RADIUS);
        setting_real_or(arena, group, "rotation", 7.292e-5);
        setting_real_or(arena, group, "polar_filter", 60);
    } else {
        resolve_plane(loader);
    }
    if (arena->failed_bytes > 0) return false;
    const Setting *cells = setting_find(group, "cells");
    if (2 * setting_integer(group, "waves") <
        (loader->which == WATER_GEOSTROPHIC ? cells->last : cells->first)->integer)
        return true;
    setting_fault(loader->faults, cells, "are too few; each of the \"waves\" needs more than 2");
    return false;
}

// SWM's stream function stands half a cell off its corners, and its P half a cell off its centres.
static double swm_value(const WaterProblem *water, double amplitude, int variable, Position at) {
    const double dx = water->dx, dy = water->constants.dy;
    const double k = 2 * M_PI / ((double)water->grid.nx * dx), l = 2 * M_PI / ((double)water->grid.ny * dy);
    const double x = at.x + dx / 2, y = at.y + dy / 2;
    if (variable == WATER_U) return -amplitude * sin(k * x) * (sin(l * (y + dy / 2)) - sin(l * (y - dy / 2))) / dy;
    if (variable == WATER_V) return amplitude * (sin(k * (x + dx / 2)) - sin(k * (x - dx / 2))) * sin(l * y) / dx;
    return pow(amplitude * k / 2, 2) * (cos(2 * k * (x - dx)) + cos(2 * l * (y - dy)));
}

// A plane Poincare wave that obeys the grid's discrete dispersion relation.
static double poincare_value(const WaterProblem *water, double amplitude, double k, int variable, Position at) {
    const double base = water->constants.base_geopotential;
    const double wavenumber = 2 / water->dx * sin(k * water->dx / 2), f = water->coriolis * cos(k * water->dx / 2);
    const double frequency = sqrt(f * f + base * wavenumber * wavenumber);
    return variable == WATER_P ? amplitude * cos(k * at.x)
                               : amplitude / (base * wavenumber) *
                                     (variable == WATER_U ? frequency * cos(k * at.x) : f * sin(k * at.x));
}

// A Kelvin wave along the southern wall, which it keeps on its right if f is positive.
static double kelvin_value(const WaterProblem *water, double amplitude, double k, int variable, Position at) {
    const double speed = sqrt(water->constants.base_geopotential);
    const double excess = amplitude * exp(-fabs(water->coriolis) * at.y / speed) * cos(k * at.x);
    return variable == WATER_P ? excess : variable == WATER_U ? excess / copysign(speed, water->coriolis) : 0;
}

static double galewsky_jet(double latitude) {
    const double south = M_PI / 7, north = M_PI / 2 - south;
    return latitude > south && latitude < north
               ? 80 * exp(4 / pow(north - south, 2) + 1 / ((latitude - south) * (latitude - north)))
               : 0;
}

double galewsky_bump(Position at) {
    return cos(at.y) * exp(-pow(3 * remainder(at.x, 2 * M_PI), 2) - pow(15 * (M_PI / 4 - at.y), 2));
}

double case_value(const WaterProblem *water, WaterCase which, double amplitude, double waves, int variable,
                  Position at) {
    const double k = 2 * M_PI * waves / ((double)water->grid.nx * water->dx),
                 l = 2 * M_PI * waves / ((double)water->grid.ny * water->constants.dy);
    const bool is_u = variable == WATER_U, is_p = variable == WATER_P;
    switch (which) {
    case WATER_SWM: return swm_value(water, amplitude, variable, at);
    case WATER_GEOSTROPHIC:
        return is_u ? amplitude * cos(l * at.y) : is_p ? -water->coriolis * amplitude / l * sin(l * at.y) : 0;
    case WATER_POINCARE: return poincare_value(water, water->constants.gravity * amplitude, k, variable, at);
    case WATER_KELVIN: return kelvin_value(water, water->constants.gravity * amplitude, k, variable, at);
    case WATER_WILLIAMSON_2:
        return is_u   ? amplitude * cos(at.y)
               : is_p ? -amplitude * (water->radius * water->rotation + amplitude / 2) * pow(sin(at.y), 2)
                      : 0;
    case WATER_GALEWSKY: return is_u ? galewsky_jet(at.y) : 0;
    case WATER_CUSTOM: break;
    }
    return 0;
}
