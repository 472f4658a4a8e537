// The hydrostatic background, from a sounding or a formula.
#include "solvers/atmosphere/parts.h"

#include "solvers/io/sounding/sounding.h"
#include <inttypes.h>
#include <string.h>

static double exner_of(double pressure) { return pow(pressure / REFERENCE_PRESSURE, AIR_R / AIR_CP); }

// The air at a height, interpolated linearly between the sounding's rows below and above it.
static SoundingRow between_rows(const SoundingRow *below, const SoundingRow *above, double gravity, double height) {
    const double rise = height - below->height, share = above == below ? 0 : rise / (above->height - below->height);
    const double warming = share * (above->theta - below->theta) / below->theta;
    SoundingRow air = {height, below->theta * (1 + warming)};
    for (int k = 0; k < 2; k++) air.wind[k] = below->wind[k] + share * (above->wind[k] - below->wind[k]);
    air.exner = below->exner - gravity * rise / (AIR_CP * below->theta) * (warming == 0 ? 1 : log1p(warming) / warming);
    return air;
}

// Beyond its ends a sounding is neutral.
static SoundingRow air_in_sounding(const AirColumn *column, double height) {
    int64_t low = 0, high = column->row_count - 1;
    if (height <= 0) high = low;
    if (height >= column->rows[high].height) low = high;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(column->rows[middle].height <= height ? &low : &high) = middle;
    }
    return between_rows(&column->rows[low], &column->rows[high], column->gravity, height);
}

static SoundingRow air_by_formula(const AirColumn *column, double height) {
    SoundingRow air = column->surface;
    const double growth = column->stability > 0 ? column->stability * height / column->gravity : 0;
    air.exner -= column->gravity * height / (AIR_CP * air.theta) * (growth == 0 ? 1 : -expm1(-growth) / growth);
    air.theta *= exp(growth);
    return air;
}

AtmosphereBackground background_at(const AirColumn *column, double height, SoundingRow *air) {
    *air = column->rows ? air_in_sounding(column, height) : air_by_formula(column, height);
    const double rho_theta =
        pow(REFERENCE_PRESSURE * pow(air->exner, AIR_CP / AIR_R) / PRESSURE_FACTOR, 1 / HEAT_RATIO);
    return (AtmosphereBackground){rho_theta / air->theta, rho_theta, 1 / rho_theta,
                                  PRESSURE_FACTOR * pow(rho_theta, HEAT_RATIO)};
}

// Dropping the vapour changes the air's density and takes away its clouds, so the deck must ask for that.
static bool check_vapour(const Setting *file, const Sounding *sounding, Error *error) {
    const char *rule = setting_text(file->parent, "vapour");
    for (const SoundingLevel *level = sounding->levels; level < sounding->levels + sounding->count; level++) {
        if (level->vapour == 0) continue;
        if (!rule || strcmp(rule, "refuse") == 0)
            return FAIL(error,
                        "%s:%" PRId64 ": has %g g/kg of vapour, and this model is dry; use the solver storm, or add "
                        "vapour = \"ignore\" beside the sounding to run it dry",
                        file->text, level->line, 1000 * level->vapour);
        setting_note(file, "the model is dry, so the sounding's vapour is left out");
        break;
    }
    return true;
}

static bool load_sounding(const Setting *file, AtmosphereLoader *loader, Error *error) {
    AirColumn *column = &loader->column;
    Sounding sounding;
    if (!read_sounding(file, loader->scratch, &sounding, error) || !check_vapour(file, &sounding, error)) return false;
    SoundingRow *rows = column->rows = ARENA_NEW(loader->scratch, SoundingRow, sounding.count);
    if (!arena_ok(loader->scratch, error)) return false;
    column->row_count = sounding.count;
    for (int64_t k = 0; k < sounding.count; k++) {
        const SoundingLevel *level = &sounding.levels[k];
        rows[k] =
            (SoundingRow){.height = level->height, .theta = level->theta, .wind = {level->wind[0], level->wind[1]}};
        rows[k].exner = k == 0 ? exner_of(sounding.surface_pressure)
                               : between_rows(&rows[k - 1], &rows[k], column->gravity, level->height).exner;
    }
    return true;
}

bool load_column(AtmosphereLoader *loader) {
    const Setting *group = setting_find(loader->group, "background"), *sounding = setting_find(group, "sounding");
    AirColumn *column = &loader->column;
    Error error;
    *column =
        (AirColumn){setting_real(loader->group, "gravity"),
                    pow(setting_real(group, "brunt_vaisala"), 2),
                    {0, setting_real(group, "theta"), .exner = exner_of(setting_real(group, "surface_pressure"))}};
    setting_numbers(setting_find(group, "wind"), 2, column->surface.wind);
    const bool ok =
        sounding ? load_sounding(sounding, loader, &error)
                 : column->gravity > 0 || column->stability == 0 || FAIL(&error, "a stable profile needs gravity");
    if (!ok) setting_fault(loader->faults, sounding ? sounding : group, "%s", error.message);
    return ok;
}

static double sponge_rate(const AtmosphereLoader *loader, double height) {
    const double depth = setting_real(loader->group, "sponge.depth"), inside = height - (loader->size[AXIS_Z] - depth);
    return depth > 0 && inside > 0 ? setting_real(loader->group, "sponge.rate") * pow(sin(M_PI / 2 * inside / depth), 2)
                                   : 0;
}

bool column_has_v(const AirColumn *column) {
    bool has_v = column->surface.wind[1] != 0;
    for (int64_t k = 0; k < column->row_count; k++) has_v |= column->rows[k].wind[1] != 0;
    return has_v;
}

static double top_of(const AirColumn *column) {
    return column->rows ? column->rows[column->row_count - 1].height : INFINITY;
}

// A sounding need only reach the centre of the highest cell, to the few digits that such files have.
static bool require_cover(const AtmosphereLoader *loader) {
    const double dz = loader->atmosphere->constants.spacing[AXIS_Z], centre = loader->size[AXIS_Z] - dz / 2;
    if (top_of(&loader->column) >= centre - dz / 100) return true;
    setting_fault(loader->faults, setting_find(loader->group, "background.sounding"),
                  "it ends at %g m, below the domain's top at %g m; extend it to the highest cell's centre at %g m, or "
                  "lower \"size\"",
                  top_of(&loader->column), loader->size[AXIS_Z], centre);
    return false;
}

// Single precision would lose a weak wave beside the background's momentum, so the balanced scheme's state leaves that
// out, unless a wall or the injection stops the wind.
static bool drifts_along(const AtmosphereLoader *loader, int axis) {
    const AtmosphereConstants *constants = &loader->atmosphere->constants;
    return constants->is_balanced && !is_walled(constants, axis) && !(axis == AXIS_X && constants->injected_levels > 0);
}

static AtmosphereLevel level_at(const AtmosphereLoader *loader, int64_t z) {
    const AtmosphereConstants *constants = &loader->atmosphere->constants;
    const AirColumn *column = &loader->column;
    const double dz = constants->spacing[AXIS_Z], face = (double)z * dz, centre = ((double)z + 0.5) * dz;
    SoundingRow air, below, above;
    AtmosphereLevel level = {.centre = background_at(column, centre, &air),
                             .face = background_at(column, face, &below),
                             .sponge_rate = sponge_rate(loader, centre)};
    // Where a sounding ends inside the cell, its gradients go on.
    const double covered = top_of(column) > face ? fmin(dz, top_of(column) - face) : dz;
    background_at(column, face + covered, &above);
    level.theta = air.theta;
    level.theta_rise = (above.theta - below.theta) * dz / covered;
    for (int axis = AXIS_X; axis <= (constants->variable_count == MAX_VARIABLES ? AXIS_Y : AXIS_X); axis++) {
        const bool drifts = drifts_along(loader, axis);
        (drifts ? level.drift : level.wind)[axis] = air.wind[axis];
        if (drifts) level.drift_rise[axis] = (above.wind[axis] - below.wind[axis]) * dz / covered;
    }
    return level;
}

DEFINE_LAYER(AtmosphereLayer, double);

static AtmosphereLayer layer_at(const AtmosphereProblem *atmosphere, int64_t index) {
    const int64_t n = atmosphere->grid.nz, folded = (index + 2 * n) % (2 * n);
    const bool is_image = folded >= n;
    const AtmosphereLevel *level = &atmosphere->levels[is_image ? 2 * n - 1 - folded : folded];
    const AtmosphereBackground *air = &level->centre;
    const double stiffness = HEAT_RATIO * air->pressure / air->density * air->inverse_rho_theta;
    const double geopotential = atmosphere->constants.gravity * atmosphere->constants.spacing[AXIS_Z];
    const double factor = (is_image ? -1.0 : 1.0) / FILTER_NORM;
    return (AtmosphereLayer){
        .density = air->density,
        .theta = level->theta,
        .inverse_density = 1 / air->density,
        .inverse_rho_theta = air->inverse_rho_theta,
        .theta_rise = level->theta_rise,
        .damped_density = index > 0 && index < n - 1 ? air->density : 0,
        .stiffness = stiffness,
        .lift = factor * (geopotential * air->inverse_rho_theta + stiffness * level->theta_rise / level->theta),
        .weight = factor * geopotential / air->density};
}

static bool add_layers(AtmosphereLoader *loader) {
    GridProblem *grid = &loader->atmosphere->grid;
    const int64_t count = grid->nz + 2 * GHOSTS;
    AtmosphereLayer *layers = ARENA_NEW(loader->arena, AtmosphereLayer, count);
    if (!layers) return false;
    for (int64_t k = 0; k < count; k++) layers[k] = layer_at(loader->atmosphere, k - GHOSTS);
    grid_add_table(grid, ATMOSPHERE_LAYERS, (const double *)layers, count * (int64_t)(sizeof *layers / sizeof(double)),
                   loader->arena);
    return true;
}

bool load_levels(AtmosphereLoader *loader) {
    AtmosphereProblem *atmosphere = loader->atmosphere;
    AtmosphereConstants *constants = &atmosphere->constants;
    GridProblem *grid = &atmosphere->grid;
    const int64_t count = grid->nz + 2 * GHOSTS;
    AtmosphereLevel *levels = ARENA_NEW(loader->arena, AtmosphereLevel, count);
    if (!levels || !require_cover(loader)) return false;
    for (int64_t k = 0; k < count; k++) {
        levels[k] = level_at(loader, k - GHOSTS);
        if (levels[k].centre.density > 1e-20) continue;
        setting_fault(loader->faults, setting_find(loader->group, "size"),
                      "this background has no air left at %g m, and the model needs it for two cells above the top; "
                      "lower the top, add cells, or make the background more stable",
                      ((double)(k - GHOSTS) + 0.5) * constants->spacing[AXIS_Z]);
        return false;
    }
    atmosphere->levels = levels + GHOSTS;
    for (int64_t z = 0; z < grid->nz; z++) {
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
            constants->has_drift[axis] |= atmosphere->levels[z].drift[axis] != 0;
            constants->has_shear |= atmosphere->levels[z].drift_rise[axis] != 0;
        }
    }
    grid_add_table(grid, ATMOSPHERE_LEVELS, (const double *)levels, count * (int64_t)(sizeof *levels / sizeof(double)),
                   loader->arena);
    return !constants->is_balanced || add_layers(loader);
}

double wind_into_walls(const AtmosphereProblem *atmosphere) {
    double fastest = 0;
    for (int64_t z = 0; z < atmosphere->grid.nz; z++) {
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
            if (is_walled(&atmosphere->constants, axis))
                fastest = fmax(fastest, fabs(atmosphere->levels[z].wind[axis]));
        }
    }
    return fastest;
}
