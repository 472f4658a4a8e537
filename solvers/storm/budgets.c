// The series under /thermo, what a closed domain must keep, and what stops a run.
#include "solvers/storm/parts.h"

// Advection and mixing may take a mixing ratio this far under zero (kg/kg) where no microphysics mends it.
#define WATER_UNDERSHOOT 1e-4

// No weather has these (m/s and K), so they mean an instability.
#define FASTEST_UPDRAFT 200.0
#define LARGEST_THETA_DEPARTURE 500.0

// Only the dry density's departure from the base is rounded. This share of it leaves room for any storm.
#define DENSITY_DEPARTURE 0.05

// Of dry air in the base state, over dx dy.
static double base_mass(const StormLoader *loader) {
    const GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    const int64_t columns = model->terrain ? grid->nx * grid->ny : 1;
    double *of_levels = ARENA_NEW(loader->arena, double, grid->nz), mass = 0;
    if (!of_levels) return 0;
#pragma omp parallel for if (columns > 1000)
    for (int64_t k = 0; k < grid->nz; k++) {
        long double sum = 0;
        for (int64_t column = 0; column < columns; column++) {
            const double ground = ground_height(model, column, 0);
            sum += (1 - ground / lid_height(model)) *
                   dry_density(air_at(&loader->setup->base, centre_height(model, ground, k)));
        }
        of_levels[k] = (double)sum * (model->faces[k + 1] - model->faces[k]);
    }
    for (int64_t k = 0; k < grid->nz; k++) mass += of_levels[k];
    return model->terrain ? mass : mass * (double)(grid->nx * grid->ny);
}

// In 2-D they are for a slice one metre thick. `rounded_share` is how much of the total a step rounds.
static void add_mass(const StormLoader *loader, const char *name, int quantity, double offset, bool is_kept,
                     double rounded_share) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    const double area = model->spacing[AXIS_X] * (is_3d(model) ? model->spacing[AXIS_Y] : 1);
    const int index = grid_add_total(
        grid, name, is_3d(model) ? "kg" : "kg m-1",
        (Total){.quantity = quantity, .statistic = STATISTIC_SUM, .factor = area, .offset = area * offset});
    if (!is_kept || model->sides[AXIS_X] == STORM_OPEN || model->sides[AXIS_Y] == STORM_OPEN) return;
    grid_add_invariant(
        grid, (Invariant){.observable = index,
                          .scale_observable = index,
                          .scale_power = 1,
                          .relative = 0x1p-51 + (grid_summation_error(grid) + 4 * grid_rounding(grid)) * rounded_share,
                          .relative_per_step = 2 * grid_rounding(grid) * rounded_share,
                          .most_growth = INFINITY});
}

static int add_extreme(GridProblem *grid, const char *name, const char *unit, int quantity, bool is_most,
                       double factor) {
    return grid_add_total(
        grid, name, unit,
        (Total){.quantity = quantity, .statistic = is_most ? STATISTIC_MOST : STATISTIC_LEAST, .factor = factor});
}

// As `array`_min and `array`_max.
static void add_range(const StormLoader *loader, const char *array, const char *unit, int quantity, double bound,
                      const char *meaning) {
    GridProblem *grid = &loader->storm->grid;
    for (int is_most = 0; is_most <= 1; is_most++) {
        const int index = add_extreme(grid, arena_format(loader->arena, "%s_%s", array, is_most ? "max" : "min"), unit,
                                      quantity, is_most, 1);
        if (meaning)
            grid_add_guard(
                grid, (Guard){.observable = index, .least = -bound, .most = bound, .meaning = meaning, .array = array});
    }
}

static bool divides(double dt, const Setting *interval) {
    return !interval || fabs(remainder(interval->real, dt)) <= 1e-13 * interval->real;
}

// At most `longest`. It divides the times between frames and between slices, and has two digits if such a step does.
static double advised_step(const StormLoader *loader, double longest) {
    const Setting *frames = setting_find(loader->group->parent, "output.interval"),
                  *slices = setting_find(loader->group->parent, "output.slice_interval");
    const double unit = pow(10, floor(log10(longest)) - 1);
    const int most = (int)(longest / unit + 1e-9);
    for (int digits = most; 2 * digits > most; digits--) {
        const double dt = digits * unit;
        if (divides(dt, frames) && divides(dt, slices)) return dt;
    }
    const double interval = fmin(frames ? frames->real : INFINITY, slices ? slices->real : INFINITY);
    return interval / ceil(interval / longest);
}

// The first guard names the place. The second keeps the fact, for a gust that came and went between two checks.
static void guard_step(const StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const double dt = grid->clock.dt;
    const char *meaning = arena_format(
        loader->arena,
        "the flow has outgrown the step of %.4g s, whose Courant numbers may add up to %g in a cell; set dt = %.15g",
        dt, COURANT_LIMIT, advised_step(loader, 0.6 * dt));
    grid_add_guard(grid, (Guard){.observable = add_extreme(grid, "courant_max", "1", STORM_COURANT_RATE, true, dt),
                                 .least = 0,
                                 .most = COURANT_LIMIT,
                                 .meaning = meaning,
                                 .array = "courant_rate"});
    grid_add_guard(grid, (Guard){.observable = add_extreme(grid, "outgrown", "1", STORM_FIRST_OUTGROWN, true, 1),
                                 .meaning = meaning});
}

void add_storm_budgets(StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    add_mass(loader, "dry_mass", STORM_MASS, base_mass(loader), true, DENSITY_DEPARTURE);
    if (model->water_count > 0)
        add_mass(loader, "water_mass", STORM_WATER_MASS, 0,
                 model->surface.vapour_flux == 0 && model->surface.exchange == 0, 1);
    if (model->microphysics == STORM_KESSLER) add_mass(loader, "rain_mass", STORM_RAIN_MASS, 0, false, 1);
    for (int k = 0; k < model->tracer_count; k++) {
        const Tracer *tracer = &loader->setup->tracers[k];
        add_mass(loader, arena_format(loader->arena, "%s_mass", tracer->name), STORM_TRACER_MASS + k, 0,
                 !tracer->has_sources, 1);
    }
    guard_step(loader);
    const char *unstable =
        "no weather has that, so the run is unstable; lower \"dt\", raise \"substeps\", or smooth the terrain";
    add_range(loader, "w", "m s-1", STORM_W, FASTEST_UPDRAFT, unstable);
    add_range(loader, "u", "m s-1", STORM_U, 0, NULL);
    if (is_3d(model)) add_range(loader, "v", "m s-1", STORM_V, 0, NULL);
    add_range(loader, "theta_pert", "K", STORM_THETA_PERTURBATION, LARGEST_THETA_DEPARTURE, unstable);
    if (model->water_count > STORM_CLOUD) add_extreme(grid, "qc_max", "kg kg-1", STORM_CLOUD_WATER, true, 1);
    if (model->water_count > STORM_RAIN) add_extreme(grid, "qr_max", "kg kg-1", STORM_RAIN_WATER, true, 1);
    if (model->water_count > 0)
        grid_add_guard(grid,
                       (Guard){.observable = add_extreme(grid, "water_min", "kg kg-1", STORM_LEAST_WATER, false, 1),
                               .least = -WATER_UNDERSHOOT,
                               .most = INFINITY,
                               .meaning = "water cannot be negative; lower \"dt\", or smooth the terrain",
                               .array = "qv"});
}
