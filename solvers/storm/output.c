// The arrays of a result, with their names in the CF conventions.
#include "solvers/storm/parts.h"

#include "solvers/io/text/text.h"
#include <strings.h>

#define RATIO "kg kg-1"
#define MOMENTUM "kg m-2 s-1"

static int find_array(const GridProblem *grid, const char *name) {
    for (int k = 0; k < grid->problem.array_count; k++) {
        if (strcasecmp(grid->problem.arrays[k].name, name) == 0) return k;
    }
    return -1;
}

// Over the grid's axes but one.
static ArrayInfo plane_across(const GridProblem *grid, int left_out, const char *name, const char *unit,
                              unsigned roles) {
    ArrayInfo array = {.name = name, .unit = unit, .type = grid->type, .roles = roles};
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
        if (grid->axes[axis].name && axis != left_out) array.axes[array.rank++] = grid->axes[axis];
    }
    return array;
}

// Validation takes a field that is one cell thick along an axis to belong to the last cells along it.
static void add_thin_state(GridProblem *grid, int field, const char *name, const char *unit, int thin_axis) {
    if (field_cells(&grid->plan.fields[field].shape) == 0) return;
    ArrayInfo *array = grid_add_array(grid, name, unit, ROLE_STATE, held_in(field, field));
    Axis *axis = &array->axes[thin_axis == AXIS_X ? array->rank - 1 : AXIS_Z - thin_axis];
    axis->gap_length = axis->length - 1;
    axis->length = 1;
}

static void add_state(const StormLoader *loader) {
    static const char *const names[][2] = {{"state_rho", "kg m-3"},
                                           {"state_rho_theta", "kg m-3 K"},
                                           {"state_rho_u", MOMENTUM},
                                           {"state_rho_v", MOMENTUM},
                                           {"state_rho_w", MOMENTUM}};
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    for (int field = 0; field < COUNT_OF(names); field++)
        grid_add_array(grid, names[field][0], names[field][1], ROLE_STATE, held_in(field, field));
    add_thin_state(grid, STORM_EAST_FACE, "state_east_rho_u", MOMENTUM, AXIS_X);
    add_thin_state(grid, STORM_NORTH_FACE, "state_north_rho_v", MOMENTUM, AXIS_Y);
    add_thin_state(grid, STORM_GROUND_RAIN, "state_rain", "mm", AXIS_Z);
    for (int k = 0; k < storm_scalar_count(model); k++) {
        const char *name = k < model->water_count ? (const char *[]){"qv", "qc", "qr"}[k]
                                                  : loader->setup->tracers[k - model->water_count].name;
        const char *full_name = arena_format(loader->arena, "state_rho_%s", name);
        if (full_name)
            grid_add_array(grid, full_name, "kg m-3", ROLE_STATE, held_in(STORM_SCALARS + k, STORM_SCALARS + k));
    }
}

static bool has_v(const StormLoader *loader) {
    const StormModel *model = &loader->storm->model;
    const AirTable *table = &loader->setup->background;
    bool has = is_3d(model) || model->coriolis != 0 || model->surface.grid_motion[AXIS_Y] != 0;
    for (int64_t k = 0; k < table->count; k++) has |= table->air[k].wind[AXIS_Y] != 0;
    return has;
}

static void add_fields(const StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    const bool is_moving = hypot(model->surface.grid_motion[AXIS_X], model->surface.grid_motion[AXIS_Y]) > 0;
    const struct {
        const char *name, *unit;
        int quantity;
        bool is_main;
        const char *standard_name, *long_name;
    } fields[] = {
        {"u", "m s-1", STORM_U, true, "x_wind",
         is_moving ? "wind along x, relative to the moving grid" : "wind along x"},
        {"v", "m s-1", STORM_V, has_v(loader), "y_wind",
         is_moving ? "wind along y, relative to the moving grid" : "wind along y"},
        {"w", "m s-1", STORM_W, true, "upward_air_velocity", "vertical wind"},
        {"theta", "K", STORM_THETA, true, "air_potential_temperature", "potential temperature"},
        {"theta_pert", "K", STORM_THETA_PERTURBATION, true, NULL, "potential temperature, less the background's"},
        {"pressure", "Pa", STORM_PRESSURE, true, "air_pressure", "pressure"},
        {"qv", RATIO, model->water_count > 0 ? STORM_MIXING_RATIO : STORM_LEAST_WATER, true, "humidity_mixing_ratio",
         "water vapour"},
        {"qc", RATIO, STORM_CLOUD_WATER, true, "cloud_liquid_water_mixing_ratio", "cloud water"},
        {"qr", RATIO, STORM_RAIN_WATER, true, NULL, "rain water"},
        {"reflectivity", "dBZ", STORM_REFLECTIVITY, model->microphysics == STORM_KESSLER,
         "equivalent_reflectivity_factor", "radar reflectivity"},
        {"pressure_pert", "Pa", STORM_PRESSURE_PERTURBATION, false, NULL, "pressure, less the background's"},
        {"temperature", "K", STORM_TEMPERATURE, false, "air_temperature", "temperature"},
        {"rho", "kg m-3", STORM_DRY_DENSITY, false, NULL, "density of the dry air"},
        {"vorticity", "s-1", STORM_VORTICITY, false, "atmosphere_upward_relative_vorticity", "vertical vorticity"},
        {"courant_rate", "s-1", STORM_COURANT_RATE, false, NULL, "sum of the Courant numbers of a step of 1 s"},
    };
    for (int k = 0; k < COUNT_OF(fields); k++) {
        ArrayInfo *array = grid_add_array(grid, fields[k].name, fields[k].unit,
                                          fields[k].is_main ? ROLE_OUTPUT : ROLE_EXTRA, derived_as(fields[k].quantity));
        array->standard_name = fields[k].standard_name, array->long_name = fields[k].long_name,
        array->coordinates = "height";
    }
    for (int k = 0; k < model->tracer_count; k++) {
        ArrayInfo *array = grid_add_array(grid, loader->setup->tracers[k].name, RATIO, ROLE_OUTPUT,
                                          derived_as(STORM_MIXING_RATIO + model->water_count + k));
        array->long_name = "passive tracer", array->coordinates = "height";
    }
}

// CF's altitudes count from sea level, and so do the model's heights unless a station or a datum lies elsewhere.
static void name_height(const StormLoader *loader, const char *standard_name, const char *of_what, ArrayInfo *array) {
    const double origin = loader->sounding.station_height != 0 ? loader->sounding.station_height : loader->datum;
    array->standard_name = origin == 0 ? standard_name : NULL;
    array->long_name = origin == 0 ? arena_format(loader->arena, "height of %s", of_what)
                                   : arena_format(loader->arena, "height of %s above a datum at an altitude of %.9g m",
                                                  of_what, origin);
}

static void add_geometry(StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    ArrayInfo rain = plane_across(grid, AXIS_Z, "rain", "mm", ROLE_OUTPUT),
              terrain = plane_across(grid, AXIS_Z, "terrain", "m", 0),
              height = plane_across(grid, AXIS_COUNT, "height", "m", ROLE_RESULT | ROLE_FIXED);
    rain.standard_name = "thickness_of_rainfall_amount", rain.long_name = "rain on the ground since the start";
    add_digest(loader, rain,
               (StormDigest){.kind = DIGEST_SLICE,
                             .arrays = {storm_array_of_field(grid, STORM_GROUND_RAIN)},
                             .count = 1,
                             .axis = AXIS_Z});
    name_height(loader, "altitude", "the cell's centre", &height);
    height.per_site = 1;
    add_digest(loader, height, (StormDigest){.kind = DIGEST_HEIGHT});
    name_height(loader, "surface_altitude", "the ground", &terrain);
    terrain.type = ELEMENT_FLOAT64;
    terrain.constant = model->terrain ? model->terrain : ARENA_NEW(loader->arena, double, grid->nx * grid->ny);
    grid_add_shaped_array(grid, terrain, (ArraySource){0});
}

static void add_statistic(StormLoader *loader, const char *name, const char *suffix, const char *meaning,
                          const char *unit, StormDigest digest) {
    const ArrayInfo array = {.name = arena_format(loader->arena, "%s_%s", name, suffix),
                             .unit = unit,
                             .type = ELEMENT_FLOAT64,
                             .rank = 1,
                             .axes = {loader->storm->grid.axes[AXIS_Z]},
                             .roles = ROLE_SLICE,
                             .long_name = arena_format(loader->arena, "%s of %s over a level", meaning, name)};
    add_digest(loader, array, digest);
}

static void add_profiles(StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    const int w = find_array(grid, "w");
    for (int k = -3; k < storm_scalar_count(model) && loader->arena->failed_bytes == 0; k++) {
        const char *name = k < model->water_count ? (const char *[]){"u", "v", "theta", "qv", "qc", "qr"}[k + 3]
                                                  : loader->setup->tracers[k - model->water_count].name;
        const int array = find_array(grid, name);
        if (!(grid->problem.arrays[array].roles & ROLE_OUTPUT)) continue;
        add_statistic(loader, name, "mean", "mean", grid->problem.arrays[array].unit,
                      (StormDigest){.kind = DIGEST_MEAN, .arrays = {array}, .count = 1});
        add_statistic(loader, name, "flux", "resolved upward flux",
                      k < -1  ? "m2 s-2"
                      : k < 0 ? "K m s-1"
                              : RATIO " m s-1",
                      (StormDigest){.kind = DIGEST_MOMENT, .arrays = {array, w}, .count = 2});
        if (k < 0)
            add_statistic(loader, name, "variance", "variance", k < -1 ? "m2 s-2" : "K2",
                          (StormDigest){.kind = DIGEST_MOMENT, .arrays = {array, array}, .count = 2});
    }
    add_statistic(loader, "w", "variance", "variance", "m2 s-2",
                  (StormDigest){.kind = DIGEST_MOMENT, .arrays = {w, w}, .count = 2});
    add_statistic(loader, "w", "third_moment", "third central moment", "m3 s-3",
                  (StormDigest){.kind = DIGEST_MOMENT, .arrays = {w, w, w}, .count = 3});
}

static double coordinate_of(const Axis *axis, int64_t index) {
    return axis->points ? axis->points[index] : axis->start + (double)index * axis->spacing;
}

// The key that places the slice, or NULL after reporting a fault.
static const Setting *place_slice(const StormLoader *loader, const Setting *item, StormDigest *slice) {
    const GridProblem *grid = &loader->storm->grid;
    const Setting *place = NULL;
    int given = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const Setting *own = setting_find(item, (const char *[]){"x", "y", "z"}[axis]);
        if (own) place = own, slice->axis = axis, given++;
    }
    const Axis *axis = &grid->axes[slice->axis];
    if (given != 1 || !axis->name) {
        setting_fault(loader->faults, item, "needs just one of %s",
                      grid->ny > 1 ? "\"x\", \"y\" and \"z\"" : "\"x\" and \"z\"");
        return NULL;
    }
    const double low = loader->domain.low[slice->axis], high = low + loader->domain.size[slice->axis];
    if (place->real < low || place->real > high) {
        setting_fault(loader->faults, place, "is outside the domain, which runs from %g to %g m", low, high);
        return NULL;
    }
    while (slice->index + 1 < axis->length &&
           coordinate_of(axis, slice->index) + coordinate_of(axis, slice->index + 1) <= 2 * place->real)
        slice->index++;
    return place;
}

static bool add_slices(StormLoader *loader, const Setting *item) {
    GridProblem *grid = &loader->storm->grid;
    StormDigest slice = {.kind = DIGEST_SLICE, .count = 1};
    const Setting *place = place_slice(loader, item, &slice);
    FOR_EACH_CHILD(field, place ? setting_find(item, "fields") : NULL) {
        slice.arrays[0] = find_array(grid, field->text);
        if (slice.arrays[0] < 0 || !grid->sources[slice.arrays[0]].is_derived) {
            char known[400] = "";
            for (int k = 0; k < grid->problem.array_count; k++) {
                if (grid->sources[k].is_derived) text_append(known, sizeof known, " %s", grid->problem.arrays[k].name);
            }
            setting_fault(loader->faults, field, "\"%s\" cannot be sliced; choose among:%s", field->text, known);
            return false;
        }
        const ArrayInfo whole = grid->problem.arrays[slice.arrays[0]];
        ArrayInfo array = plane_across(grid, slice.axis,
                                       arena_format(loader->arena, "%s_%s%.9g", whole.name, place->name, place->real),
                                       whole.unit, ROLE_SLICE);
        array.standard_name = whole.standard_name;
        const bool follows_terrain = slice.axis == AXIS_Z && loader->storm->model.terrain;
        array.long_name = arena_format(loader->arena, "%s %sat %s = %.9g m%s", whole.long_name,
                                       follows_terrain ? "on the terrain-following level that is " : "", place->name,
                                       coordinate_of(&grid->axes[slice.axis], slice.index),
                                       follows_terrain ? " where the ground is at 0" : "");
        add_digest(loader, array, slice);
    }
    return place;
}

// Tracers and slices name arrays, which share the result's root with its coordinates and groups.
static bool check_names(const StormLoader *loader) {
    static const char *const reserved[] = {"x",          "y",          "z",         "time",        "slice_time",
                                           "frames",     "slices",     "thermo",    "observables", "parameters",
                                           "provenance", "validation", "checksums", "analysis",    "none",
                                           "sites",      "is_core",    "dry",       "water"};
    const GridProblem *grid = &loader->storm->grid;
    for (int k = 0; k < grid->problem.array_count; k++) {
        const char *name = grid->problem.arrays[k].name;
        bool is_taken = find_array(grid, name) != k;
        for (int r = 0; r < COUNT_OF(reserved); r++) is_taken |= strcasecmp(name, reserved[r]) == 0;
        if (!is_taken) continue;
        setting_fault(loader->faults, loader->group,
                      "the name \"%s\" is in use; rename that tracer, or remove the repeated slice", name);
        return false;
    }
    return true;
}

bool add_storm_arrays(StormLoader *loader) {
    add_state(loader);
    add_fields(loader);
    add_geometry(loader);
    const Setting *fields = setting_find(loader->group->parent, "output.fields");
    const bool has_no_fields = fields && (!fields->first || strcasecmp(fields->first->text, "none") == 0);
    const Setting *profiles =
        setting_or(loader->arena, loader->group, "profiles",
                   has_no_fields && !setting_find(loader->group->parent, "output.slice_interval") ? "false" : "true");
    if (loader->arena->failed_bytes != 0) return false;
    if (profiles->integer) add_profiles(loader);
    bool ok = true;
    FOR_EACH_CHILD(item, setting_find(loader->group, "slices")) ok &= add_slices(loader, item);
    return ok && loader->arena->failed_bytes == 0 && check_names(loader);
}
