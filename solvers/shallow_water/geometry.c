// The grid's axes, and the lengths, areas and rotation of each row.
#include "solvers/shallow_water/parts.h"

double filtered_gain(double width, int64_t nx) {
    double largest = width <= 1;
    for (int64_t wave = 1; width > 1 && wave <= nx / 2 && (double)wave * width <= (double)nx; wave++) { // the main lobe
        const double angle = 2 * M_PI * (double)wave / (double)nx;
        double response = width, sum = width;
        for (int64_t offset = 1; (double)offset < width; offset++)
            response += 2 * (width - (double)offset) * cos((double)offset * angle), sum += 2 * (width - (double)offset);
        largest = fmax(largest, response / sum * sin(angle / 2));
    }
    return largest;
}

// From the south pole in half rows, and exactly the same on both sides of the equator.
static double cosine_at(const GridProblem *grid, int64_t half_rows) {
    return sin(M_PI * (double)min_int64(half_rows, 2 * grid->ny - half_rows) / (double)(2 * grid->ny));
}

static WaterMetric metric_on_sphere(const WaterProblem *water, double filter_cosine, int64_t y) {
    const GridProblem *grid = &water->grid;
    const double own = fabs(cosine_at(grid, 2 * y + 1)), edge = cosine_at(grid, 2 * y),
                 widest = fmax(1, (double)grid->nx / 2);
    WaterMetric metric = {1 / (water->dx * own),
                          edge / own,
                          cosine_at(grid, 2 * y + 2) / own,
                          .coriolis = -2 * water->rotation * cos(M_PI * (double)y / (double)grid->ny),
                          .area = own,
                          .filter_width = fmin(widest, fmax(1, filter_cosine / own)),
                          .edge_filter_width = 1};
    if (edge == 0) return metric;
    metric.edge_inverse_dx = 1 / (water->dx * edge);
    metric.below_share = cosine_at(grid, 2 * y - 1) / edge;
    metric.above_share = own / edge;
    metric.lower_south_share = cosine_at(grid, 2 * y - 2) / cosine_at(grid, 2 * y - 1);
    metric.lower_north_share = 1 / metric.below_share;
    metric.edge_filter_width = fmin(widest, fmax(1, filter_cosine / edge));
    return metric;
}

static void shape_polar_tendencies(StepContext *context, bool is_on_gpu) {
    (void)is_on_gpu;
    const Field *grid = context->fields;
    const PlaneRange nonpolar = nonpolar_rows(context);
    context->fields[WATER_POLAR_TENDENCIES] =
        field_shaped(grid->nx, grid->ny - (nonpolar.end - nonpolar.first), WATER_VARIABLES, grid->element_bytes);
}

static void shape_sphere(const WaterLoader *loader, WaterMetric *metrics) {
    WaterProblem *water = loader->water;
    GridProblem *grid = &water->grid;
    WaterConstants *constants = &water->constants;
    const double along_x = 360 / (double)grid->nx, along_y = 180 / (double)grid->ny;
    grid->axes[AXIS_X] =
        (Axis){"lon", grid->nx, .unit = "degrees_east", .start = along_x / 2, .spacing = along_x, .direction = 'X'};
    grid->axes[AXIS_Y] = (Axis){
        "lat", grid->ny, .unit = "degrees_north", .start = along_y / 2 - 90, .spacing = along_y, .direction = 'Y'};
    water->radius = setting_real(loader->group, "radius");
    water->rotation = setting_real(loader->group, "rotation");
    water->dx = water->radius * along_x * DEGREE;
    water->unit_area = water->dx * water->radius * 2 * sin(along_y * DEGREE / 2);
    constants->dy = water->radius * along_y * DEGREE;
    constants->has_walls[AXIS_Y] = true;
    constants->pole_curvature = 1 / (water->radius * tan(along_y * DEGREE / 4));
    const double filter_cosine = cos(setting_real(loader->group, "polar_filter") * DEGREE);
    for (int64_t y = 0; y <= grid->ny; y++) metrics[y] = metric_on_sphere(water, filter_cosine, y);
    if (grid->ny % 2)
        metrics[grid->ny / 2].edge_filter_width = metrics[grid->ny / 2 + 1].edge_filter_width = 1; // of no polar row
    constants->polar_rows = 1;
    while (constants->polar_rows < grid->ny / 2 && metrics[constants->polar_rows].edge_filter_width > 1)
        constants->polar_rows++;
    grid->plan.shape_scratch = shape_polar_tendencies;
}

static void shape_plane(const WaterLoader *loader, WaterMetric *metrics) {
    WaterProblem *water = loader->water;
    GridProblem *grid = &water->grid;
    const Setting *spacing = setting_find(loader->group, "spacing"), *sides = setting_find(loader->group, "sides");
    const double dx = water->dx = spacing->first->real, dy = water->constants.dy = spacing->last->real;
    grid->axes[AXIS_X] = (Axis){"x", grid->nx, .unit = "m", .start = dx / 2, .spacing = dx, .direction = 'X'};
    grid->axes[AXIS_Y] = (Axis){"y", grid->ny, .unit = "m", .start = dy / 2, .spacing = dy, .direction = 'Y'};
    water->unit_area = dx * dy;
    water->coriolis = setting_real(loader->group, "coriolis");
    water->beta = setting_real(loader->group, "beta");
    water->constants.has_walls[AXIS_X] = sides->first->integer;
    water->constants.has_walls[AXIS_Y] = sides->last->integer;
    for (int64_t y = 0; y <= grid->ny; y++)
        metrics[y] = (WaterMetric){
            1 / dx, 1, 1, 1 / dx, 1, 1, 1, 1, water->coriolis + water->beta * dy * ((double)y - (double)grid->ny / 2),
            1,      1, 1};
}

bool load_geometry(WaterLoader *loader) {
    WaterProblem *water = loader->water;
    GridProblem *grid = &water->grid;
    const Setting *cells = setting_find(loader->group, "cells");
    water->is_sphere = setting_integer(loader->group, "geometry");
    Error error;
    // The fields are built in double, and then kept.
    if ((water->is_sphere && cells->last->integer < 2 && !FAIL(&error, "a sphere needs at least 2 rows")) ||
        !grid_set_size(grid, loader->group, (int64_t[]){cells->first->integer, cells->last->integer, 1},
                       3 * WATER_VARIABLES, &error)) {
        setting_fault(loader->faults, cells, "%s", error.message);
        return false;
    }
    WaterMetric *metrics = ARENA_NEW(loader->arena, WaterMetric, grid->ny + 1);
    if (!metrics) return false;
    (water->is_sphere ? shape_sphere : shape_plane)(loader, metrics);
    water->metrics = metrics;
    grid_add_table(grid, WATER_METRICS, (const double *)metrics,
                   (grid->ny + 1) * (int64_t)(sizeof *metrics / sizeof(double)), loader->arena);
    if (water->beta == 0 || water->constants.has_walls[AXIS_Y]) return true;
    setting_fault(loader->faults, setting_find(loader->group, "sides"),
                  "cannot be periodic along y, where beta makes f differ; use [\"periodic\", \"wall\"]");
    return false;
}
