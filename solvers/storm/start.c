// The state at the start: the background, with bubbles, cold pools and noise added to theta at unchanged pressure.
#include "solvers/storm/parts.h"

#include "kernels/runtime/philox.h"

// A larger departure is taken for a slip, such as a temperature in place of a difference. It is a share of theta.
#define LARGEST_EXCESS 0.25

// In cloud, a bubble has the buoyancy that it would have in dry air of this theta (Bryan and Fritsch 2002).
#define BUBBLE_REFERENCE_THETA 300.0

typedef struct {
    double point[AXIS_COUNT];
    Air air;
    double density, excess_density, excess_rho_theta; // R, and the departures from the base
} StartingCell;

static double theta_excess(const StormSetup *setup, const double point[AXIS_COUNT], double ground, double exner,
                           int64_t site) {
    double excess = 0;
    for (const Bubble *bubble = setup->bubbles.items; bubble < setup->bubbles.items + setup->bubbles.count; bubble++)
        excess += bubble_at(bubble, point) / (bubble->is_of_temperature ? exner : 1);
    const double above_ground = point[AXIS_Z] - ground;
    for (const ColdPool *pool = setup->cold_pools; pool < setup->cold_pools + setup->cold_pool_count; pool++) {
        bool is_inside = above_ground < pool->depth;
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
            is_inside &= point[axis] >= pool->low[axis] && point[axis] <= pool->high[axis];
        if (is_inside) excess += pool->amplitude * (1 - above_ground / pool->depth);
    }
    if (above_ground < setup->noise.depth)
        excess += setup->noise.amplitude * (0x1p-31 * (random_bits(setup->noise.seed, 0, site, 0).word[0] + 0.5) - 1);
    return excess;
}

static StartingCell starting_cell(const StormSetup *setup, int64_t x, int64_t y, int64_t level) {
    const StormModel *model = &setup->storm->model;
    const GridProblem *grid = &setup->storm->grid;
    const double ground = ground_height(model, x, y), jacobian = 1 - ground / lid_height(model);
    StartingCell cell = {.point = {grid->axes[AXIS_X].start + (double)x * model->spacing[AXIS_X],
                                   grid->axes[AXIS_Y].start + (double)y * model->spacing[AXIS_Y],
                                   centre_height(model, ground, level)}};
    const Air calm = air_at(&setup->background, cell.point[AXIS_Z]);
    const Air base = setup->base.air == setup->background.air ? calm : air_at(&setup->base, cell.point[AXIS_Z]);
    const double excess = theta_excess(setup, cell.point, ground, calm.exner, (level * grid->ny + y) * grid->nx + x);
    cell.air = calm;
    cell.air.theta += excess;
    if (calm.cloud > 0 && excess != 0) cell.air = warmed_in_cloud(calm, 1 + excess / BUBBLE_REFERENCE_THETA);
    cell.density = jacobian * dry_density(cell.air);
    if (excess == 0 && base.exner == calm.exner && base.theta == calm.theta) return cell;
    const double base_density = jacobian * dry_density(base);
    cell.excess_density = cell.density - base_density;
    cell.excess_rho_theta = base_density * base.theta * (1 + VAPOUR_LIGHTNESS * base.vapour) *
                            (pow(calm.exner / base.exner, 1 / KAPPA - 1) - 1);
    return cell;
}

// On the low face along an axis of the cell `at`, which may be one past the last.
static double starting_momentum(const StormSetup *setup, int axis, const int64_t at[AXIS_COUNT]) {
    const StormModel *model = &setup->storm->model;
    const int64_t count = model->cells[axis];
    if (model->sides[axis] == STORM_WALL && at[axis] == 0) return 0;
    int64_t low[2] = {at[AXIS_X], at[AXIS_Y]}, high[2] = {at[AXIS_X], at[AXIS_Y]};
    low[axis] = at[axis] > 0 ? at[axis] - 1 : model->sides[axis] == STORM_PERIODIC ? count - 1 : 0;
    high[axis] = min_int64(at[axis], count - 1);
    const StartingCell a = starting_cell(setup, low[AXIS_X], low[AXIS_Y], at[AXIS_Z]),
                       b = starting_cell(setup, high[AXIS_X], high[AXIS_Y], at[AXIS_Z]);
    return (a.density + b.density) / 2 * ((a.air.wind[axis] + b.air.wind[axis]) / 2);
}

static double starting_value(const StormSetup *setup, int field, int64_t x, int64_t row) {
    const StormModel *model = &setup->storm->model;
    const int64_t nx = model->cells[AXIS_X], ny = model->cells[AXIS_Y], y = row % ny, level = row / ny;
    switch (field) {
    case STORM_MOMENTUM_X: return starting_momentum(setup, AXIS_X, (int64_t[]){x, y, level});
    case STORM_MOMENTUM_Y: return starting_momentum(setup, AXIS_Y, (int64_t[]){x, y, level});
    case STORM_EAST_FACE: return starting_momentum(setup, AXIS_X, (int64_t[]){nx, y, level});
    case STORM_NORTH_FACE: return starting_momentum(setup, AXIS_Y, (int64_t[]){x, ny, row});
    default: break;
    }
    const StartingCell cell = starting_cell(setup, x, y, level);
    const int scalar = field - STORM_SCALARS;
    if (scalar < 0) return field == STORM_DENSITY ? cell.excess_density : cell.excess_rho_theta;
    if (scalar < model->water_count) return cell.density * (scalar == STORM_VAPOUR ? cell.air.vapour : cell.air.cloud);
    const Tracer *tracer = &setup->tracers[scalar - model->water_count];
    double ratio = tracer->initial;
    for (int64_t k = 0; k < tracer->puffs.count; k++) ratio += bubble_at(&tracer->puffs.items[k], cell.point);
    return cell.density * ratio;
}

static bool reaches_height(BubbleList bubbles, double height) {
    for (const Bubble *bubble = bubbles.items; bubble < bubbles.items + bubbles.count; bubble++) {
        if (fabs(height - bubble->centre[AXIS_Z]) * bubble->inverse_radius[AXIS_Z] < 1) return true;
    }
    return false;
}

// Most levels over flat ground are the same in every cell, except on a western wall.
static bool is_uniform_level(const StormSetup *setup, int field, int64_t level) {
    const StormModel *model = &setup->storm->model;
    const double height = centre_height(model, 0, level);
    const int tracer = field - STORM_SCALARS - model->water_count;
    bool varies = model->terrain || height < setup->noise.depth || reaches_height(setup->bubbles, height) ||
                  (tracer >= 0 && reaches_height(setup->tracers[tracer].puffs, height));
    for (int64_t k = 0; k < setup->cold_pool_count; k++) varies |= height < setup->cold_pools[k].depth;
    return !varies;
}

static bool start_field(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)error;
    const StormSetup *setup = context;
    const bool is_uniform =
        is_uniform_level(setup, field, field == STORM_NORTH_FACE ? piece.row : piece.row / setup->storm->grid.ny);
    for (int64_t k = 0; k < piece.count; k++)
        values[k] = is_uniform && k > 1 ? values[1]
                                        : starting_value(setup, field, piece.first_x + k, piece.row) + 0.0; // never -0
    return true;
}

void set_storm_starts(const StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    for (int field = 0; field < STORM_SCALARS + storm_scalar_count(model); field++) {
        const bool is_zero = field == STORM_MOMENTUM_Z || field == STORM_GROUND_RAIN ||
                             (field == STORM_SCALARS + STORM_RAIN && model->water_count > STORM_RAIN);
        if (!is_zero && field_cells(&grid->plan.fields[field].shape) > 0)
            grid_set_start(grid, field, start_field, loader->setup);
    }
}

bool read_bubbles(const StormLoader *loader, const Setting *list, BubbleList *bubbles) {
    bubbles->items = ARENA_NEW(loader->arena, Bubble, (list ? list->child_count : 0) + 1);
    bool ok = bubbles->items;
    FOR_EACH_CHILD(item, bubbles->items ? list : NULL)
        ok &=
            read_bubble(&loader->storm->grid, &loader->domain, item, loader->faults, &bubbles->items[bubbles->count++]);
    return ok;
}

static bool read_cold_pool(const StormLoader *loader, const Setting *item, ColdPool *pool) {
    const GridProblem *grid = &loader->storm->grid;
    *pool = (ColdPool){.amplitude = setting_real(item, "amplitude"), .depth = setting_real(item, "depth")};
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        const Setting *edges = setting_find(item, axis == AXIS_X ? "x" : "y");
        const Axis *along = &grid->axes[axis];
        pool->low[axis] = edges ? edges->first->real : -INFINITY,
        pool->high[axis] = edges ? edges->last->real : INFINITY;
        const double first = fmax(0, ceil((pool->low[axis] - along->start) / along->spacing));
        if (!edges ||
            (along->name && first < (double)along->length && along->start + first * along->spacing <= pool->high[axis]))
            continue;
        setting_fault(loader->faults, edges, "%s",
                      along->name ? "holds the centre of no cell; give the lower edge first, in metres"
                                  : "does not apply in 2-D; remove it");
        return false;
    }
    if (pool->depth > centre_height(&loader->storm->model, 0, 0)) return true;
    setting_fault(loader->faults, setting_find(item, "depth"),
                  "is under the lowest cell's centre; lengths are in metres");
    return false;
}

// Air over evenly heated flat ground would never start to turn over without noise.
static void load_noise(const StormLoader *loader) {
    const StormModel *model = &loader->storm->model;
    const bool is_heated =
        model->surface.heat_flux > 0 || model->surface.vapour_flux > 0 || model->surface.exchange > 0;
    Setting *group =
        is_heated ? setting_group_or(loader->arena, loader->group, "noise") : setting_find(loader->group, "noise");
    if (!group) return;
    loader->setup->noise.amplitude = setting_real_or(loader->arena, group, "amplitude", 0.1);
    loader->setup->noise.depth =
        setting_real_or(loader->arena, group, "depth", fmax(lid_height(model) / 20, model->faces[2]));
    loader->setup->noise.seed = (uint64_t)setting_real_or(loader->arena, group, "seed", 1);
    if (loader->setup->noise.depth <= centre_height(model, 0, 0))
        setting_note(group,
                     "the noise's depth is under the lowest cell's centre, so there is none; lengths are in metres");
}

// The sum of the disturbances at the centre of each bubble, and on the ground in each cold pool.
static bool check_excesses(const StormLoader *loader) {
    const StormSetup *setup = loader->setup;
    for (int64_t k = 0; k < setup->bubbles.count + setup->cold_pool_count; k++) {
        const ColdPool *pool = k < setup->bubbles.count ? NULL : &setup->cold_pools[k - setup->bubbles.count];
        const double *point =
            pool ? (double[]){pool->low[AXIS_X], fmax(pool->low[AXIS_Y], 0), 0} : setup->bubbles.items[k].centre;
        const Air air = air_at(&setup->background, fmin(fmax(point[AXIS_Z], 0), lid_height(&loader->storm->model)));
        const double excess = theta_excess(setup, point, fmin(point[AXIS_Z], 0), air.exner, 0);
        if (fabs(excess) <= LARGEST_EXCESS * air.theta) continue;
        setting_fault(loader->faults, setting_find(loader->group, pool ? "cold_pools" : "bubbles"),
                      "theta would start %.4g K from the background's at x = %g m, z = %g m, and the most is %.4g K; "
                      "an amplitude is a difference",
                      excess, point[AXIS_X], point[AXIS_Z], LARGEST_EXCESS * air.theta);
        return false;
    }
    return true;
}

bool load_disturbances(StormLoader *loader) {
    StormSetup *setup = loader->setup;
    const Setting *pools = setting_find(loader->group, "cold_pools");
    setup->cold_pools = ARENA_NEW(loader->arena, ColdPool, (pools ? pools->child_count : 0) + 1);
    if (!setup->cold_pools) return false;
    bool ok = read_bubbles(loader, setting_find(loader->group, "bubbles"), &setup->bubbles);
    FOR_EACH_CHILD(item, pools) ok &= read_cold_pool(loader, item, &setup->cold_pools[setup->cold_pool_count++]);
    load_noise(loader);
    return ok && check_excesses(loader);
}
