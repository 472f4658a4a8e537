// The hydrostatic background, from a sounding or a formula. The model steps only the departures from it, so air that
// starts in it stays exactly at rest, whatever the terrain.
#include "solvers/storm/parts.h"

#include "solvers/io/files.h"
#include <inttypes.h>

// The table's spacing (m), between the two counts of rows.
#define TABLE_SPACING 5.0
enum { FEWEST_ROWS = 2000, MOST_ROWS = 40000 };

#define MOST_VAPOUR 0.1   // kg/kg
#define COLDEST_AIR 100.0 // K

// Beyond these a sounding gets a note. A saturated level may be a little over, since its pressure is found anew.
#define MOST_HUMIDITY 1.03
#define FARTHEST_GROUND 200.0 // m between the sounding's surface and the lowest ground

// Bryan and Fritsch's (2002) moist neutral air.
#define SATURATED_WATER 0.02
#define SATURATED_THETA_E 320.0

typedef struct {
    const Sounding *sounding; // or NULL
    AirProfile profile;
    double theta, stability, humidity; // of the uniform profile; the second is N^2
    bool has_uniform_wind;
    double wind[2], grid_motion[2];
} Recipe;

static double pressure_of(double exner) { return STORM_P0 * pow(exner, 1 / KAPPA); }
static double moist_theta(Air air) { return air.theta * (1 + VAPOUR_LIGHTNESS * air.vapour); }

double dry_density(Air air) { return pressure_of(air.exner) / (STORM_R_DRY * moist_theta(air) * air.exner); }

// Where water would boil, it is capped at a value that no air here reaches.
double saturation_ratio(double temperature, double pressure) {
    const double vapour_pressure = 611.2 * exp(17.67 * (temperature - 273.15) / (temperature - 29.65));
    return vapour_pressure / fmax(pressure - vapour_pressure, pressure / 2) / VAPOUR_LIGHTNESS;
}

static Air in_cloud(Air air, double theta) {
    const double water = air.vapour + air.cloud;
    air.theta = theta;
    air.vapour = fmin(water, saturation_ratio(theta * air.exner, pressure_of(air.exner)));
    air.cloud = water - air.vapour;
    return air;
}

static double equivalent_theta(Air air) {
    const double temperature = air.theta * air.exner,
                 capacity = STORM_CP_DRY + STORM_C_LIQUID * (air.vapour + air.cloud);
    const double dry_pressure = pressure_of(air.exner) / (1 + VAPOUR_LIGHTNESS * air.vapour);
    const double latent_heat = 2.501e6 - (STORM_C_LIQUID - STORM_CP_VAPOUR) * (temperature - 273.15);
    return temperature * pow(dry_pressure / STORM_P0, -STORM_R_DRY / capacity) *
           exp(latent_heat * air.vapour / (capacity * temperature));
}

// The saturated air in which `measure`, which rises with theta, has this value.
static Air solve_in_cloud(Air air, double (*measure)(Air), double wanted) {
    double low = 0.5 * wanted, high = 1.5 * wanted;
    for (int halving = 0; halving < 44; halving++)
        *(measure(in_cloud(air, (low + high) / 2)) < wanted ? &low : &high) = (low + high) / 2;
    return in_cloud(air, (low + high) / 2);
}

Air warmed_in_cloud(Air air, double factor) { return solve_in_cloud(air, moist_theta, factor * moist_theta(air)); }

// Linear between its levels. Beyond them it keeps its end's values.
static Air air_in_sounding(const Sounding *sounding, double height, double exner) {
    const int64_t index = sounding_level_below(sounding, height);
    const SoundingLevel *below = &sounding->levels[index], *above = below + (index + 1 < sounding->count);
    const double share = above == below ? 0 : fmax(0, (height - below->height) / (above->height - below->height));
    return (Air){.exner = exner,
                 .theta = below->theta + share * (above->theta - below->theta),
                 .vapour = below->vapour + share * (above->vapour - below->vapour),
                 .wind = {below->wind[0] + share * (above->wind[0] - below->wind[0]),
                          below->wind[1] + share * (above->wind[1] - below->wind[1])}};
}

// Weisman and Klemp's (1982) air, under a straight hodograph or a quarter circle.
static Air storm_air(AirProfile profile, double height, double exner) {
    const double z = fmax(height, 0), rise = pow(fmin(z / 12000, 1), 1.25), turn = M_PI * fmin(z, 2000) / 4000;
    Air air = {.exner = exner,
               .theta = (300 + 43 * rise) * exp(STORM_GRAVITY * fmax(z - 12000, 0) / (213 * STORM_CP_DRY))};
    air.vapour = fmin(0.014, (1 - 0.75 * rise) * saturation_ratio(air.theta * exner, pressure_of(exner)));
    air.wind[0] = profile == PROFILE_SQUALL_LINE ? 17.5 * fmin(z / 2500, 1)
                                                 : 7 - 7 * cos(turn) + 24 * fmin(fmax(z - 2000, 0) / 4000, 1);
    air.wind[1] = profile == PROFILE_SQUALL_LINE ? 0 : 7 * sin(turn);
    return air;
}

static Air air_of_profile(const Recipe *recipe, double height, double exner) {
    Air air = {.exner = exner};
    switch (recipe->profile) {
    case PROFILE_UNIFORM:
        air.theta = recipe->theta * exp(recipe->stability * height / STORM_GRAVITY);
        if (recipe->humidity > 0)
            air.vapour = recipe->humidity * saturation_ratio(air.theta * exner, pressure_of(exner));
        return air;
    case PROFILE_SATURATED:
        air.vapour = SATURATED_WATER;
        return solve_in_cloud(air, equivalent_theta, SATURATED_THETA_E);
    case PROFILE_CAPPED: // Sullivan and Patton (2011)
        air.theta = 300 + 0.08 * fmin(fmax(height - 974, 0), 100) + 0.003 * fmax(height - 1074, 0);
        return air;
    default: return storm_air(recipe->profile, height, exner);
    }
}

static Air air_of(const Recipe *recipe, double height, double exner) {
    Air air =
        recipe->sounding ? air_in_sounding(recipe->sounding, height, exner) : air_of_profile(recipe, height, exner);
    for (int k = 0; k < 2; k++)
        air.wind[k] = (recipe->has_uniform_wind ? recipe->wind[k] : air.wind[k]) - recipe->grid_motion[k];
    return air;
}

static double exner_gradient(Air air) {
    return -STORM_GRAVITY * (1 + air.vapour + air.cloud) / (STORM_CP_DRY * moist_theta(air));
}

// By Heun's rule, from the air at `height`.
static Air air_beyond(const Recipe *recipe, Air air, double height, double rise) {
    const Air guess = air_of(recipe, height + rise, air.exner + rise * exner_gradient(air));
    return air_of(recipe, height + rise, air.exner + rise * (exner_gradient(air) + exner_gradient(guess)) / 2);
}

static bool tabulate(const StormLoader *loader, const Recipe *recipe, double surface_pressure, AirTable *table,
                     Error *error) {
    const double lid = lid_height(&loader->storm->model), span = lid - fmin(0, loader->lowest_ground);
    table->spacing = fmax(fmin(TABLE_SPACING, span / FEWEST_ROWS), span / MOST_ROWS);
    const int64_t below = (int64_t)ceil((span - lid) / table->spacing);
    table->lowest = -(double)below * table->spacing;
    table->count = below + (int64_t)ceil(lid / table->spacing) + 1;
    Air *air = table->air = ARENA_NEW(loader->arena, Air, table->count);
    if (!arena_ok(loader->arena, error)) return false;
    air[below] = air_of(recipe, 0, pow(surface_pressure / STORM_P0, KAPPA));
    for (int64_t k = below; k > 0; k--)
        air[k - 1] = air_beyond(recipe, air[k], table->lowest + (double)k * table->spacing, -table->spacing);
    for (int64_t k = 0; k < table->count; k++) {
        const double height = table->lowest + (double)k * table->spacing, temperature = air[k].theta * air[k].exner;
        if (!(temperature > COLDEST_AIR && temperature < 1e4 && air[k].exner > 0.01))
            return FAIL(error,
                        "this air is at %.4g K and %.3g Pa at %g m; lower the top in \"size\", or change its stability",
                        temperature, pressure_of(air[k].exner), height);
        if (air[k].vapour > MOST_VAPOUR)
            return FAIL(error, "this air has %.4g g/kg of vapour at %g m, and the most is %g", 1000 * air[k].vapour,
                        height, 1000 * MOST_VAPOUR);
        if (k >= below && k + 1 < table->count) air[k + 1] = air_beyond(recipe, air[k], height, table->spacing);
    }
    return true;
}

Air air_at(const AirTable *table, double height) {
    const double place = (height - table->lowest) / table->spacing;
    const int64_t index = max_int64(0, min_int64((int64_t)place, table->count - 2));
    const Air *a = &table->air[index], *b = a + 1;
    const double share = place - (double)index;
    return (Air){
        .exner = a->exner + share * (b->exner - a->exner),
        .theta = a->theta + share * (b->theta - a->theta),
        .vapour = a->vapour + share * (b->vapour - a->vapour),
        .cloud = a->cloud + share * (b->cloud - a->cloud),
        .wind = {a->wind[0] + share * (b->wind[0] - a->wind[0]), a->wind[1] + share * (b->wind[1] - a->wind[1])}};
}

bool has_cloud(const AirTable *table) {
    for (int64_t k = 0; k < table->count; k++) {
        if (table->air[k].cloud > 0) return true;
    }
    return false;
}

void base_column(const void *context, int64_t x, int64_t y, StormBase *levels) {
    const StormSetup *setup = context;
    const StormModel *model = &setup->storm->model;
    const double ground = ground_height(model, x, y), jacobian = 1 - ground / lid_height(model);
    for (int64_t k = 0; k < model->cells[AXIS_Z]; k++) {
        const double height = centre_height(model, ground, k);
        const Air base = air_at(&setup->base, height), air = air_at(&setup->background, height);
        const double density = jacobian * dry_density(base);
        levels[k] = (StormBase){.density = density,
                                .rho_theta = density * moist_theta(base),
                                .water = density * base.vapour + density * base.cloud,
                                .theta = moist_theta(air),
                                .wind = {air.wind[0], air.wind[1]}};
    }
}

static bool check_vapour(const Setting *file, const Sounding *sounding, Error *error) {
    double most = 0;
    for (const SoundingLevel *level = sounding->levels; level < sounding->levels + sounding->count; level++) {
        if (level->vapour < 0)
            return FAIL(error,
                        "%s:%" PRId64
                        ": the vapour is %g g/kg, and water cannot be negative; fill in any missing values",
                        file->text, level->line, 1000 * level->vapour);
        if (level->height < 1e4 && level->vapour > MOST_VAPOUR)
            return FAIL(error, "%s:%" PRId64 ": the vapour is %g g/kg, and the most is %g; fill in any missing values",
                        file->text, level->line, 1000 * level->vapour, 1000 * MOST_VAPOUR);
        most = fmax(most, level->vapour);
    }
    if (most > 0 && most < MOST_VAPOUR / 1000 && sounding->levels->theta > 260)
        setting_note(file, "%s has at most %g g/kg of vapour; check that it is not in kg/kg", base_name(file->text),
                     1000 * most);
    return true;
}

bool load_storm_sounding(StormLoader *loader) {
    const Setting *file = setting_find(loader->group, "background.sounding");
    Error error;
    if (!file || (read_sounding(file, loader->scratch, &loader->sounding, &error) &&
                  check_vapour(file, &loader->sounding, &error)))
        return true;
    setting_fault(loader->faults, file, "%s", error.message);
    return false;
}

// A sounding need only reach the centre of the highest cell, to the few digits that such files have.
static bool check_cover(const StormLoader *loader, Error *error) {
    const StormModel *model = &loader->storm->model;
    const SoundingLevel *last = &loader->sounding.levels[loader->sounding.count - 1];
    const double centre = centre_height(model, loader->highest_ground, model->cells[AXIS_Z] - 1);
    return last->height >= centre - (lid_height(model) - centre) / 50 ||
           FAIL(error,
                "it ends at %g m, on line %" PRId64
                "; extend it to the highest cell's centre at %g m, or lower \"size\"",
                last->height, last->line, centre);
}

static void note_supersaturation(const StormLoader *loader, const Setting *file) {
    const AirTable *table = &loader->setup->background;
    double most = 0, height_of_most = 0;
    for (int64_t k = 0; k < table->count; k++) {
        const Air air = table->air[k];
        const double height = table->lowest + (double)k * table->spacing,
                     humidity = air.vapour / saturation_ratio(air.theta * air.exner, pressure_of(air.exner));
        if (height >= loader->lowest_ground && humidity > most) most = humidity, height_of_most = height;
    }
    if (most > MOST_HUMIDITY)
        setting_note(file,
                     "%s is supersaturated, with a relative humidity of up to %.0f%% at %.0f m; any microphysics "
                     "condenses the excess at once, so check its vapour",
                     base_name(file->text), 100 * most, height_of_most);
}

static void note_far_ground(const StormLoader *loader, const Setting *file) {
    const bool is_above = loader->lowest_ground > 0;
    if (fabs(loader->lowest_ground) <= FARTHEST_GROUND) return;
    setting_note(file, "the lowest ground is %.0f m %s the surface of %s, so %s%s", fabs(loader->lowest_ground),
                 is_above ? "above" : "below", base_name(file->text),
                 is_above ? "the sounding's air under that height is not used"
                          : "the air there repeats the sounding's lowest level",
                 setting_find(loader->group, "terrain.file")
                     ? "; \"terrain.datum\" is the height in the file at which the sounding starts"
                     : "");
}

bool load_storm_background(StormLoader *loader) {
    const Setting *group = setting_find(loader->group, "background"), *file = setting_find(group, "sounding");
    Recipe recipe = {.sounding = file ? &loader->sounding : NULL,
                     .profile = (AirProfile)setting_integer(group, "profile"),
                     .theta = setting_real(group, "theta"),
                     .stability = pow(setting_real(group, "brunt_vaisala"), 2),
                     .humidity = setting_real(group, "relative_humidity")};
    recipe.has_uniform_wind = setting_numbers(setting_find(group, "wind"), 2, recipe.wind) > 0;
    setting_numbers(setting_find(loader->group, "grid_motion"), 2, recipe.grid_motion);
    const double pressure = file ? loader->sounding.surface_pressure : setting_real(group, "surface_pressure");
    StormSetup *setup = loader->setup;
    Error error;
    bool ok = (!file || check_cover(loader, &error)) && tabulate(loader, &recipe, pressure, &setup->background, &error);
    setup->base = setup->background;
    if (ok && setting_find(group, "base_brunt_vaisala")) {
        const Recipe other = {.theta = air_at(&setup->background, 0).theta,
                              .stability = pow(setting_real(group, "base_brunt_vaisala"), 2)};
        ok = tabulate(loader, &other, pressure, &setup->base, &error);
    }
    if (ok && file) note_supersaturation(loader, file), note_far_ground(loader, file);
    if (!ok) setting_fault(loader->faults, file ? file : group, "%s", error.message);
    return ok;
}
