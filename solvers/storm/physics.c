// The deck's choices of microphysics, mixing, rotation, surface and sponges.
#include "solvers/storm/parts.h"

// Bulk fluxes go on in calm air, as if gusts of this speed blew (m/s).
#define LEAST_SURFACE_WIND 1.0

static bool load_water(const StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    const AirTable *table = &loader->setup->background;
    bool has_vapour =
        setting_real(loader->group, "surface.vapour_flux") > 0 || setting_real(loader->group, "surface.wetness") > 0;
    for (int64_t k = 0; k < table->count; k++) has_vapour |= table->air[k].vapour > 0;
    const Setting *choice = setting_or(loader->arena, loader->group, "microphysics", has_vapour ? "kessler" : "none");
    if (!choice) return false;
    model->microphysics = (StormMicrophysics)choice->integer;
    model->water_count = model->microphysics == STORM_KESSLER                           ? STORM_WATER_KINDS
                         : model->microphysics == STORM_EXACT_CLOUD || has_cloud(table) ? STORM_CLOUD + 1
                                                                                        : has_vapour;
    return true;
}

static bool load_surface(const StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    Setting *group = setting_find(loader->group, "surface");
    StormSurface *surface = &model->surface;
    *surface = (StormSurface){.roughness = setting_real(group, "roughness"),
                              .heat_flux = setting_real(group, "heat_flux"),
                              .vapour_flux = setting_real(group, "vapour_flux"),
                              .theta = setting_real(group, "theta"),
                              .least_speed = LEAST_SURFACE_WIND};
    if (surface->theta > 0) surface->exchange = setting_real_or(loader->arena, group, "exchange", 0.001);
    if (surface->theta > 0 && model->water_count > 0)
        surface->wetness = setting_real_or(loader->arena, group, "wetness", 1);
    const Setting *motion = setting_find(loader->group, "grid_motion");
    setting_numbers(motion, 2, surface->grid_motion);
    if (model->terrain && hypot(surface->grid_motion[0], surface->grid_motion[1]) > 0) {
        setting_fault(loader->faults, motion, "would carry the terrain along with the grid; remove one of the two");
        return false;
    }
    const double height = centre_height(model, loader->highest_ground, 0) - loader->highest_ground;
    if (surface->roughness < height / 4) return true;
    setting_fault(loader->faults, setting_find(group, "roughness"),
                  "must be under %g m, a quarter of the lowest centre's height, for the log law to hold there; lower "
                  "it, or thicken that layer",
                  height / 4);
    return false;
}

double resolve_sponge_base(const StormLoader *loader) {
    Setting *sponge = setting_group_or(loader->arena, loader->group, "sponge");
    const double lid = lid_height(&loader->storm->model);
    const double depth = setting_real_or(loader->arena, sponge, "depth", lid / 3);
    return setting_real_or(loader->arena, sponge, "rate", 0.01) > 0 ? lid - depth : lid;
}

// Mountains and storms send up waves, which a bare lid would reflect.
static bool load_sponge(const StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    model->sponge.base = lid_height(model);
    if (!setting_find(loader->group, "sponge") && model->microphysics != STORM_KESSLER) return true;
    model->sponge.base = resolve_sponge_base(loader);
    Setting *group = setting_find(loader->group, "sponge");
    const Setting *widths = setting_list_or(loader->arena, group, "side_width", 1, (double[]){0});
    if (loader->arena->failed_bytes != 0) return false;
    model->sponge.rate = setting_real(group, "rate");
    if (model->sponge.base <= 0) {
        setting_fault(loader->faults, setting_find(group, "depth"), "must be less than the domain's height of %g m",
                      lid_height(model));
        return false;
    }
    for (int axis = AXIS_X; axis <= (is_3d(model) ? AXIS_Y : AXIS_X); axis++) {
        model->sponge.side_width[axis] = (axis == AXIS_X ? widths->first : widths->last)->real;
        if (2 * model->sponge.side_width[axis] < loader->domain.size[axis]) continue;
        setting_fault(
            loader->faults, widths,
            "leaves no air outside the sponges along %c; it must be under %g m, and [x, y] gives each axis its own",
            "xy"[axis], loader->domain.size[axis] / 2);
        return false;
    }
    return true;
}

static void note_wind_into_walls(const StormLoader *loader) {
    const StormModel *model = &loader->storm->model;
    const AirTable *table = &loader->setup->background;
    double fastest = 0;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        for (int64_t k = 0; model->sides[axis] == STORM_WALL && k < table->count; k++)
            fastest = fmax(fastest, fabs(table->air[k].wind[axis]));
    }
    if (fastest > 1e-9)
        setting_note(
            loader->group,
            "the background's wind of up to %.3g m/s blows into a wall, which stops it with a loud sound wave; "
            "for a steady wind make those \"sides\" periodic or open",
            fastest);
}

bool load_physics(StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    model->has_mixing = setting_integer(loader->group, "mixing");
    model->coriolis = setting_real(loader->group, "coriolis");
    note_wind_into_walls(loader);
    return load_water(loader) && load_surface(loader) && load_sponge(loader);
}
