#include "solvers/storm/parts.h"

#include <inttypes.h>

enum { MAX_LEVELS = 4096 };

// The state of dry air. Water and tracers add to it.
enum { LEAST_STATE_FIELDS = 5 };

static bool set_levels(const StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    Axis *axis = &loader->storm->grid.axes[AXIS_Z];
    const int64_t count = model->cells[AXIS_Z];
    const double stretch = setting_real(loader->group, "stretch");
    double *faces = ARENA_NEW(loader->arena, double, count + 1), *centres = ARENA_NEW(loader->arena, double, count);
    if (!centres) return false;
    for (int64_t k = 1; k <= count; k++) {
        faces[k] = loader->domain.size[AXIS_Z] * (double)k / (double)count *
                   (1 - stretch * (double)(count - k) / (double)count);
        centres[k - 1] = (faces[k - 1] + faces[k]) / 2;
    }
    model->faces = faces;
    if (stretch > 0) axis->points = centres;
    return true;
}

static bool shape_grid(StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    StormModel *model = &loader->storm->model;
    BubbleDomain *domain = &loader->domain;
    const Setting *cell_list = setting_find(loader->group, "cells"), *sides = setting_find(loader->group, "sides");
    double counts[AXIS_COUNT] = {1, 1, 1};
    numbers_by_axis(cell_list, counts);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const bool is_used = counts[axis] > 1;
        const double spacing = is_used ? domain->size[axis] / counts[axis] : grid->axes[AXIS_X].spacing;
        model->cells[axis] = (int64_t)counts[axis];
        grid->axes[axis] = (Axis){.name = is_used ? (const char *[]){"x", "y", "z"}[axis] : NULL,
                                  .unit = "m",
                                  .start = is_used ? domain->low[axis] + spacing / 2 : 0,
                                  .spacing = spacing,
                                  .direction = "XYZ"[axis]};
        if (axis == AXIS_Z) continue;
        model->spacing[axis] = spacing;
        model->sides[axis] =
            is_used ? (StormSide)(axis == AXIS_X ? sides->first : sides->last)->integer : STORM_PERIODIC;
        domain->wraps[axis] = is_used && model->sides[axis] == STORM_PERIODIC;
    }
    if (!require_each_axis(grid, setting_find(loader->group, "size"), loader->faults)) return false;
    Error error;
    if ((model->cells[AXIS_Z] <= MAX_LEVELS || FAIL(&error, "may have at most %d levels", MAX_LEVELS)) &&
        grid_set_size(grid, loader->group, model->cells, LEAST_STATE_FIELDS, &error))
        return set_levels(loader);
    setting_fault(loader->faults, cell_list, "%s", error.message);
    return false;
}

static bool plan_kernels(const StormLoader *loader) {
    GridProblem *grid = &loader->storm->grid;
    const StormModel *model = &loader->storm->model;
    StormKernels kernels;
    if (!grid_begin(grid, storm_field_count(model), loader->arena) ||
        !plan_storm(model, grid->problem.precision, loader->arena, &grid->plan, &kernels))
        return false;
    grid->constants = kernels.constants;
    grid->kernels = kernels.kernels;
    grid->bytes_per_cell = kernels.bytes_per_cell;
    grid->operations_per_cell = kernels.operations_per_cell;
    return true;
}

static bool load(StormLoader *loader) {
    if (!resolve_storm_case(loader) || !shape_grid(loader) || !load_storm_sounding(loader) || !load_terrain(loader) ||
        !load_storm_background(loader) || !load_physics(loader) || !load_disturbances(loader) ||
        !load_storm_clock(loader) || !load_tracers(loader) || !plan_kernels(loader) || !add_storm_arrays(loader))
        return false;
    set_storm_starts(loader);
    add_storm_budgets(loader);
    GridProblem *grid = &loader->storm->grid;
    grid->problem.headline =
        arena_format(loader->arena, "%s on %s cells, %" PRId64 " steps of %.4g s with %d sub-steps",
                     setting_text(loader->group, "case"), grid_size_text(grid).text, grid->problem.step_count,
                     grid->clock.dt, loader->storm->model.substeps);
    return loader->arena->failed_bytes == 0;
}

Problem *storm_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    StormProblem *storm = ARENA_NEW(arena, StormProblem, 1);
    StormSetup *setup = ARENA_NEW(arena, StormSetup, 1);
    if (!setup) return NULL;
    *storm = (StormProblem){.grid = {.problem = {.precision = precision}, .arena = arena},
                            .model = {.column = base_column, .column_context = setup, .courant_limit = COURANT_LIMIT}};
    setup->storm = storm;
    Arena scratch = {0};
    StormLoader loader = {
        .group = group, .storm = storm, .setup = setup, .arena = arena, .scratch = &scratch, .faults = faults};
    Problem *problem = load(&loader) ? grid_finish(&storm->grid, group, faults) : NULL;
    arena_free(&scratch);
    return problem;
}
