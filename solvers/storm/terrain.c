// The ground's height under each column.
#include "solvers/storm/parts.h"

#include <inttypes.h>

// Coordinates that follow the terrain lose their accuracy, and then their stability, beyond 45 degrees.
#define STEEPEST_SLOPE 1.0
#define HIGHEST_SHARE_OF_LID 0.75
#define LOWEST_GROUND (-5000.0)

// In the order of the choices of `terrain.shape`.
enum { SHAPE_AGNESI, SHAPE_GAUSSIAN, SHAPE_SCHAER };

static bool draw_shape(const StormLoader *loader, Setting *group, double *heights) {
    const GridProblem *grid = &loader->storm->grid;
    const BubbleDomain *domain = &loader->domain;
    const int axes = is_3d(&loader->storm->model) ? 2 : 1;
    const int64_t faults_before = loader->faults->count;
    setting_or(loader->arena, group, "shape", "agnesi");
    const int64_t shape = setting_integer(group, "shape");
    setting_require_keys(group, "this shape of terrain", CHOICES("shape", "height", "half_width"),
                         shape == SHAPE_SCHAER ? CHOICES("centre", "strict", "wavelength")
                                               : CHOICES("centre", "strict"),
                         loader->faults);
    if (loader->faults->count > faults_before) return false;
    double centre[2] = {domain->low[AXIS_X] + domain->size[AXIS_X] / 2, domain->low[AXIS_Y] + domain->size[AXIS_Y] / 2},
           widths[2];
    setting_numbers(setting_list_or(loader->arena, group, "centre", axes, centre), 2, centre);
    if (setting_numbers(setting_find(group, "half_width"), 2, widths) == 1) widths[AXIS_Y] = widths[AXIS_X];
    const double peak = setting_real(group, "height");
    const double wavelength =
        shape == SHAPE_SCHAER ? setting_real_or(loader->arena, group, "wavelength", 4000) : INFINITY;
    for (int64_t column = 0; column < grid->nx * grid->ny; column++) {
        const int64_t at[2] = {column % grid->nx, column / grid->nx};
        double offset[2] = {0}, square = 0;
        for (int axis = 0; axis < axes; axis++) {
            offset[axis] = grid->axes[axis].start + (double)at[axis] * grid->axes[axis].spacing - centre[axis];
            if (widths[axis] > 0) square += pow(offset[axis] / widths[axis], 2);
        }
        heights[column] = peak * (shape == SHAPE_AGNESI ? 1 / (1 + square) : exp(-square)) *
                          pow(cos(M_PI * offset[AXIS_X] / wavelength), 2);
    }
    if (widths[AXIS_X] > 0 && widths[AXIS_X] < grid->axes[AXIS_X].spacing)
        setting_note(
            group,
            "the terrain's half_width is less than a cell, so the grid cannot show its shape; lengths are in metres");
    return true;
}

static bool read_heights(StormLoader *loader, Setting *group, double *heights) {
    const int64_t faults_before = loader->faults->count;
    for (const char *const *name = CHOICES("shape", "height", "half_width", "wavelength", "centre"); *name; name++) {
        if (setting_find(group, *name))
            setting_fault(loader->faults, setting_find(group, *name),
                          "does not apply to terrain from a file; remove it");
    }
    if (loader->faults->count > faults_before) return false;
    GridProblem plan_view = loader->storm->grid;
    plan_view.axes[AXIS_Z].name = NULL;
    plan_view.nz = 1;
    plan_view.problem.site_count = plan_view.nx * plan_view.ny;
    const ArrayQuantity quantity = {.unit = "m", .gravity = STORM_GRAVITY, .is_elevation = true};
    const GridInput *input = open_grid_field(&plan_view, group, quantity, loader->scratch, loader->faults);
    if (!input) return false;
    Error error;
    if (!read_array_stream(&input->stream, 0, plan_view.problem.site_count, heights, &error)) {
        setting_fault(loader->faults, group, "%s", error.message);
        return false;
    }
    loader->datum = setting_real_or(loader->arena, group, "datum", loader->sounding.station_height);
    for (int64_t column = 0; column < plan_view.problem.site_count; column++) heights[column] -= loader->datum;
    if (loader->datum != 0)
        setting_reading(group, "subtracted the datum of %g m%s from the terrain, and all heights count from there",
                        loader->datum, setting_is_given(group, "datum") ? "" : ", the sounding's station,");
    return true;
}

static Label name_column(const GridProblem *grid, int64_t column) {
    Label label;
    if (grid->ny > 1) {
        snprintf(label.text, sizeof label, "y %" PRId64 ", x %" PRId64, column / grid->nx, column % grid->nx);
    } else {
        snprintf(label.text, sizeof label, "x %" PRId64, column);
    }
    return label;
}

static bool check_slopes(StormLoader *loader, Error *error) {
    const GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    int64_t worst[2] = {0};
    for (int64_t column = 0; column < grid->nx * grid->ny; column++) {
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
            const int64_t stride = axis == AXIS_X ? 1 : grid->nx, last = model->cells[axis] - 1;
            const bool is_last = column / stride % model->cells[axis] == last;
            if (is_last && model->sides[axis] != STORM_PERIODIC) continue;
            const int64_t next = column + (is_last ? -last : 1) * stride;
            const double slope = fabs(model->terrain[next] - model->terrain[column]) / model->spacing[axis];
            if (slope > loader->steepest_slope) loader->steepest_slope = slope, worst[0] = column, worst[1] = next;
        }
    }
    return loader->steepest_slope <= STEEPEST_SLOPE ||
           FAIL(error, "its slope is %.3g between the columns %s and %s, and the most is %g; %s",
                loader->steepest_slope, name_column(grid, worst[0]).text, name_column(grid, worst[1]).text,
                STEEPEST_SLOPE,
                worst[1] < worst[0] ? "periodic sides join those, so level the edges or make the \"sides\" open"
                                    : "smooth it, or check that its lengths are in metres");
}

static bool check_heights(StormLoader *loader, Error *error) {
    const GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    int64_t lowest = 0, highest = 0;
    for (int64_t column = 0; column < grid->nx * grid->ny; column++) {
        if (model->terrain[column] < model->terrain[lowest]) lowest = column;
        if (model->terrain[column] > model->terrain[highest]) highest = column;
    }
    loader->lowest_ground = model->terrain[lowest], loader->highest_ground = model->terrain[highest];
    if (loader->lowest_ground < LOWEST_GROUND)
        return FAIL(error, "it is %g m at the column %s, and the least is %g; fill in any missing values",
                    loader->lowest_ground, name_column(grid, lowest).text, LOWEST_GROUND);
    const double sponge_base = resolve_sponge_base(loader),
                 limit = fmin(sponge_base, HIGHEST_SHARE_OF_LID * lid_height(model));
    return loader->highest_ground < limit ||
           FAIL(error, "it reaches %g m at the column %s, and must stay under %s at %g m; raise the top in \"size\"",
                loader->highest_ground, name_column(grid, highest).text,
                limit == sponge_base ? "the sponge, which starts" : "three quarters of the domain's top,", limit);
}

bool load_terrain(StormLoader *loader) {
    Setting *group = setting_find(loader->group, "terrain");
    const GridProblem *grid = &loader->storm->grid;
    if (!group) return true;
    double *heights = ARENA_NEW(loader->arena, double, grid->nx * grid->ny);
    if (!heights ||
        !(setting_find(group, "file") ? read_heights(loader, group, heights) : draw_shape(loader, group, heights)))
        return false;
    loader->storm->model.terrain = heights;
    Error error;
    if (check_heights(loader, &error) && check_slopes(loader, &error)) return true;
    setting_fault(loader->faults, group, "%s", error.message);
    return false;
}
