#include "solvers/shallow_water/parts.h"

#include <inttypes.h>

// Radians of rotation in a default step. Leapfrog then turns an inertial oscillation 0.007% too fast, which is less
// than the grid slows any that is under 270 cells long.
#define LARGEST_TURN 0.02

DEFINE_KERNEL_FAMILY(shallow_water)

// Leapfrog needs (omega dt)^2 + 4 viscosity dt / spacing^2 < 1. Where bores are captured, the flow also speeds up as
// its surface falls, by about as much as its waves slow down.
static double stability_limit(const WaterProblem *water, Extremes extremes, const StartMeasures *start,
                              bool captures_bores) {
    const double filter = water->constants.time_filter, room = sqrt((1 - filter) / (1 + filter));
    if (!captures_bores) return room / extremes.frequency;
    const double speed = extremes.signal_speed,
                 quickening = 2 - sqrt(fmax(0, 1 - start->surface_range / (speed * speed)));
    const double damping = 2 * BORE_VISCOSITY * speed / fmin(water->dx, water->constants.dy);
    return room / (quickening * (damping + hypot(damping, extremes.frequency)));
}

// u and the vorticity stand on western edges, and v and the vorticity on southern ones.
static void stagger(const WaterProblem *water, ArrayInfo *array, bool is_west, bool is_south) {
    Axis *y = &array->axes[0], *x = &array->axes[1];
    if (is_west) x->name = water->is_sphere ? "lon_u" : "x_u", x->start -= x->spacing / 2;
    if (is_south) y->name = water->is_sphere ? "lat_v" : "y_v", y->start -= y->spacing / 2;
}

static void add_arrays(const WaterLoader *loader) {
    static const char *const names[][WATER_VARIABLES] = {{"u", "v", "p_pert"}, {"u_old", "v_old", "p_pert_old"}};
    WaterProblem *water = loader->water;
    GridProblem *grid = &water->grid;
    for (int is_old = 0; is_old < 2; is_old++) {
        for (int k = 0; k < WATER_VARIABLES; k++) {
            const unsigned roles = ROLE_STATE | (is_old || k == WATER_P ? ROLE_EXTRA : ROLE_OUTPUT);
            const ArraySource source =
                is_old ? held_in(WATER_OLD_SET + k, WATER_OLD_SET + k) : held_in(WATER_EVEN_SET + k, WATER_ODD_SET + k);
            stagger(water, grid_add_array(grid, names[is_old][k], k == WATER_P ? "m2 s-2" : "m s-1", roles, source),
                    k == WATER_U, k == WATER_V);
        }
    }
    grid_add_array(grid, "h", "m", ROLE_OUTPUT, derived_as(WATER_DEPTH));
    stagger(water, grid_add_array(grid, "vorticity", "s-1", ROLE_OUTPUT, derived_as(WATER_VORTICITY)), true, true);
    grid_add_array(grid, "p", "m2 s-2", ROLE_EXTRA, derived_as(WATER_GEOPOTENTIAL));
    if (water->bores == BORES_STOP) grid_add_array(grid, "compression", "1", ROLE_EXTRA, derived_as(WATER_COMPRESSION));
}

// A result stores it as a constant, which must be whole.
static bool add_orography(const WaterLoader *loader) {
    GridProblem *grid = &loader->water->grid;
    void *heights = arena_alloc(loader->arena, grid->problem.site_count, element_size(grid->type));
    double *row = ARENA_NEW(loader->arena, double, grid->nx);
    if (!row) return false;
    Error error;
    for (int64_t y = 0; y < grid->ny; y++) {
        if (!read_start_row(loader, START_GROUND, y, row, &error)) {
            setting_fault(loader->faults, loader->group, "%s", error.message);
            return false;
        }
        for (int64_t x = 0; x < grid->nx; x++)
            grid_store(grid, heights, y * grid->nx + x, row[x] / loader->water->constants.gravity);
    }
    grid_add_array(grid, "orography", "m", 0, held_in(0, 0))->constant = heights;
    return true;
}

// All are for a fluid of unit density.
static void add_totals(WaterProblem *water, Extremes extremes, const StartMeasures *start) {
    GridProblem *grid = &water->grid;
    const double base = water->constants.base_geopotential, gravity = water->constants.gravity,
                 factor = water->unit_area / gravity;
    double area = 0;
    for (int64_t y = 0; y < grid->ny; y++) area += water->metrics[y].area * (double)grid->nx;
    grid_add_total(
        grid, "mass", "m3",
        (Total){.quantity = WATER_MASS, .statistic = STATISTIC_SUM, .factor = factor, .offset = factor * base * area});
    grid_add_total(grid, "energy", "m5 s-2",
                   (Total){.quantity = WATER_ENERGY,
                           .statistic = STATISTIC_SUM,
                           .factor = factor,
                           .offset = factor * base * (base * area / 2 + extremes.ground_sum)});
    grid_add_total(grid, "kinetic_energy", "m5 s-2",
                   (Total){.quantity = WATER_KINETIC_ENERGY, .statistic = STATISTIC_SUM, .factor = factor});
    grid_add_total(
        grid, "enstrophy", "m s-2",
        (Total){.quantity = WATER_ENSTROPHY, .statistic = STATISTIC_SUM, .factor = water->unit_area * gravity / 2});
    grid_add_total(grid, "h_min", "m", (Total){.quantity = WATER_DEPTH, .statistic = STATISTIC_LEAST, .factor = 1});
    grid_add_total(grid, "h_max", "m", (Total){.quantity = WATER_DEPTH, .statistic = STATISTIC_MOST, .factor = 1});
    grid_add_total(grid, "speed_max", "m s-1",
                   (Total){.quantity = WATER_SPEED, .statistic = STATISTIC_MOST, .factor = 1});
    if (water->bores == BORES_STOP)
        grid_add_total(grid, "compression_max", "1",
                       (Total){.quantity = WATER_COMPRESSION, .statistic = STATISTIC_MOST, .factor = 1});
    add_invariants(water, start, water->unit_area * area, extremes.largest_departure);
    add_guards(water, start);
}

static void count_work(const WaterLoader *loader) {
    GridProblem *grid = &loader->water->grid;
    const bool captures_bores = loader->water->constants.captures_bores;
    const double values = 4.0 * WATER_VARIABLES + loader->has_ground + (captures_bores ? 11 : 0);
    grid->problem.steps_per_cycle = BLOCKED_STEPS;
    grid->bytes_per_cell = values * (double)element_size(grid->type);
    grid->operations_per_cell = 65 + (captures_bores ? 80 : 0); // the first as SWM counts them
}

// The grid is cut between rows, since the polar filter and the poles need whole ones.
static void declare_passes(WaterProblem *water, Arena *arena) {
    GridProblem *grid = &water->grid;
    const WaterConstants *constants = &water->constants;
    const int leapfrog_pass = constants->captures_bores ? WATER_BORE_PASS + 1 : 0;
    grid->plan.pass_count = leapfrog_pass + 1;
    grid->plan.split = (Split){.axis = AXIS_Y, .is_periodic = !constants->has_walls[AXIS_Y]};
    for (int k = 0; k < WATER_VARIABLES; k++) {
        const int even = WATER_EVEN_SET + k, odd = WATER_ODD_SET + k, old = WATER_OLD_SET + k;
        if (constants->captures_bores) grid_add_read(grid, WATER_BORE_PASS, even, odd, BORE_REACH, arena);
        if (constants->captures_bores && k == WATER_V)
            grid_add_read(grid, WATER_BORE_PASS, old, old, BORE_REACH, arena);
        grid_add_read(grid, leapfrog_pass, even, odd, LEAPFROG_REACH, arena);
        if (can_block_steps(constants)) {
            grid_add_read(grid, PASS_BLOCKED_STEPS, even, odd, BLOCKED_STEPS * LEAPFROG_REACH, arena);
            grid_add_read(grid, PASS_BLOCKED_STEPS, old, old, (BLOCKED_STEPS - 1) * LEAPFROG_REACH, arena);
        }
        grid_add_read(grid, PASS_QUANTITIES, even, odd, 1, arena);
    }
    for (int v = WATER_V; v < WATER_GROUND; v += WATER_VARIABLES) // in each set
        grid->plan.fields[v].has_wall_plane = constants->has_walls[AXIS_Y];
}

static bool load(WaterLoader *loader) {
    WaterProblem *water = loader->water;
    GridProblem *grid = &water->grid;
    if (!resolve_water_case(loader)) return false;
    water->constants.gravity = setting_real(loader->group, "gravity");
    water->constants.time_filter = setting_real(loader->group, "time_filter");
    if (!load_geometry(loader) || !load_water_start(loader)) return false;
    Extremes extremes;
    StartMeasures start;
    if (!measure_start(loader, &start, &extremes) ||
        !choose_bores(loader, &start, stability_limit(water, extremes, &start, true)))
        return false;
    const double accurate_dt = extremes.rotation > 0 ? LARGEST_TURN / extremes.rotation : INFINITY;
    const ClockRule rule = {.limit = stability_limit(water, extremes, &start, water->constants.captures_bores),
                            .usual_dt = usual_water_dt(loader) <= accurate_dt ? usual_water_dt(loader) : 0,
                            .ending = ENDS_AFTER,
                            .accurate_dt = accurate_dt};
    if (!load_clock(loader->group, rule, loader->arena, loader->faults, &grid->problem, &grid->clock)) return false;
    water->signal_speed = extremes.signal_speed;
    add_arrays(loader);
    if (loader->has_ground && !add_orography(loader)) return false;
    add_totals(water, extremes, &start);
    grid_add_parameter(grid, (Parameter){.name = "base_geopotential",
                                         .text = NULL,
                                         .count = 1,
                                         .numbers = {water->constants.base_geopotential}});
    declare_passes(water, loader->arena);
    count_work(loader);
    grid->problem.headline = arena_format(
        loader->arena, "%s on a %s of %s cells%s, %" PRId64 " steps of %.4g s", setting_text(loader->group, "case"),
        setting_text(loader->group, "geometry"), grid_size_text(grid).text,
        water->constants.captures_bores ? ", capturing bores" : "", grid->problem.step_count, grid->clock.dt);
    return true;
}

Problem *shallow_water_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    WaterProblem *water = ARENA_NEW(arena, WaterProblem, 1);
    if (!water) return NULL;
    water->grid = (GridProblem){.problem = {.precision = precision},
                                .constants = &water->constants,
                                .kernels = shallow_water_kernels(precision)};
    if (!grid_begin(&water->grid, WATER_FIELD_COUNT, arena)) return NULL;
    Arena scratch = {0};
    WaterLoader loader = {group, (WaterCase)setting_integer(group, "case"), water, arena, &scratch, faults};
    const int64_t faults_before = faults->count;
    Problem *problem = load(&loader) ? grid_finish(&water->grid, group, faults) : NULL;
    Error error;
    if (!arena_ok(&scratch, &error) && faults->count == faults_before)
        setting_fault(faults, group, "%s", error.message);
    arena_free(&scratch);
    return problem;
}
