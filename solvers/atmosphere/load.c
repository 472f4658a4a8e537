#include "solvers/atmosphere/parts.h"

#include <inttypes.h>

DEFINE_KERNEL_FAMILY(atmosphere)

static bool shape_grid(AtmosphereLoader *loader) {
    GridProblem *grid = &loader->atmosphere->grid;
    AtmosphereConstants *constants = &loader->atmosphere->constants;
    const Setting *group = loader->group, *cell_list = setting_find(group, "cells"),
                  *sides = setting_find(group, "sides");
    double counts[AXIS_COUNT] = {1, 1, 1};
    numbers_by_axis(cell_list, counts);
    const bool is_3d = cell_list->child_count == AXIS_COUNT;
    const bool has_v = is_3d || setting_real(group, "coriolis") != 0 || setting_find(group, "initial.v") ||
                       (loader->scheme != SCHEME_LEGACY && column_has_v(&loader->column));
    *constants = (AtmosphereConstants){has_v ? MAX_VARIABLES : MAX_VARIABLES - 1,
                                       is_3d,
                                       {sides->first->integer, sides->last->integer, true},
                                       .gravity = setting_real(group, "gravity"),
                                       .hyperviscosity = setting_real(group, "hyperviscosity"),
                                       .viscosity = setting_real(group, "viscosity"),
                                       .coriolis = setting_real(group, "coriolis"),
                                       .has_sponge = setting_find(group, "sponge"),
                                       .is_balanced = loader->scheme == SCHEME_BALANCED,
                                       .has_sealed_lids =
                                           loader->scheme == SCHEME_BALANCED || !is_of_miniweather(loader->which)};
    int64_t cells[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        static const char *const names[] = {"x", "y", "z"};
        const bool is_used = is_3d || axis != AXIS_Y;
        const double spacing = constants->spacing[axis] = is_used ? loader->size[axis] / counts[axis] : 1;
        cells[axis] = (int64_t)counts[axis];
        grid->axes[axis] = (Axis){is_used ? names[axis] : NULL, .unit = "m",
                                  .start = (axis == AXIS_X ? loader->west : 0) + spacing / 2, .spacing = spacing,
                                  .direction = "XYZ"[axis]};
    }
    if (!require_each_axis(grid, setting_find(group, "size"), loader->faults)) return false;
    Error error;
    const bool ok = (loader->which != CASE_INJECTION || (cells[AXIS_X] >= 2 && !constants->has_walls[AXIS_X]) ||
                     FAIL(&error, "the injection needs at least 2 cells along x, and periodic sides there")) &&
                    grid_set_size(grid, loader->group, cells, constants->variable_count, &error);
    if (!ok) setting_fault(loader->faults, cell_list, "%s", error.message);
    for (int64_t z = 0; ok && loader->which == CASE_INJECTION && z < grid->nz; z++) {
        const double height = ((double)z + 0.5) * constants->spacing[AXIS_Z];
        if (fabs(height - 3 * loader->size[AXIS_Z] / 4) <= loader->size[AXIS_Z] / 16 &&
            constants->injected_levels++ == 0)
            constants->first_injected_level = z;
    }
    if (!ok || loader->which != CASE_INJECTION || constants->injected_levels > 0) return ok;
    setting_fault(loader->faults, cell_list, "has no level inside the injection's jet; give at least 8");
    return false;
}

static void add_arrays(AtmosphereProblem *atmosphere) {
    static const char momentum[] = "kg m-2 s-1";
    GridProblem *grid = &atmosphere->grid;
    const AtmosphereConstants *constants = &atmosphere->constants;
    const char *const names[MAX_VARIABLES][2] = {{"rho_pert", "kg m-3"},
                                                 {"rho_theta_pert", "kg m-3 K"},
                                                 {constants->has_drift[AXIS_X] ? "rho_u_pert" : "rho_u", momentum},
                                                 {"rho_w", momentum},
                                                 {constants->has_drift[AXIS_Y] ? "rho_v_pert" : "rho_v", momentum}};
    for (int k = 0; k < constants->variable_count; k++)
        grid_add_array(grid, names[k][0], names[k][1], ROLE_STATE | ROLE_EXTRA,
                       held_in(k, k + atmosphere_set_at(constants, 1)));
    if (constants->has_drift[AXIS_X])
        grid_add_array(grid, "rho_u", momentum, ROLE_EXTRA, derived_as(QUANTITY_MOMENTUM_X));
    if (constants->has_drift[AXIS_Y])
        grid_add_array(grid, "rho_v", momentum, ROLE_EXTRA, derived_as(QUANTITY_MOMENTUM_Y));
    grid_add_array(grid, "u", "m s-1", ROLE_OUTPUT, derived_as(QUANTITY_U));
    if (constants->variable_count == MAX_VARIABLES)
        grid_add_array(grid, "v", "m s-1", ROLE_OUTPUT, derived_as(QUANTITY_V));
    grid_add_array(grid, "w", "m s-1", ROLE_OUTPUT, derived_as(QUANTITY_W));
    grid_add_array(grid, "theta_pert", "K", ROLE_OUTPUT, derived_as(QUANTITY_THETA));
    grid_add_array(grid, "pressure_pert", "Pa", ROLE_EXTRA, derived_as(QUANTITY_PRESSURE));
}

static void add_profiles(AtmosphereProblem *atmosphere, Arena *arena) {
    static const char *const names[][2] = {
        {"rho_background", "kg m-3"}, {"theta_background", "K"}, {"pressure_background", "Pa"}};
    GridProblem *grid = &atmosphere->grid;
    for (int k = 0; k < COUNT_OF(names); k++) {
        double *values = ARENA_NEW(arena, double, grid->nz);
        for (int64_t z = 0; values && z < grid->nz; z++) {
            const AtmosphereLevel *level = &atmosphere->levels[z];
            values[z] = (double[]){level->centre.density, level->theta, level->centre.pressure}[k];
        }
        grid_add_shaped_array(
            grid, (ArrayInfo){names[k][0], names[k][1], ELEMENT_FLOAT64, 1, {grid->axes[AXIS_Z]}, .constant = values},
            (ArraySource){0});
    }
}

// In 2-D they are for a slice one metre thick.
static void add_budgets(AtmosphereProblem *atmosphere, const StartSummary *start) {
    GridProblem *grid = &atmosphere->grid;
    const AtmosphereConstants *constants = &atmosphere->constants;
    const double *spacing = constants->spacing, volume = cell_volume(constants);
    const double layer = volume * (double)(grid->nx * grid->ny);
    double mass = 0, internal = 0, potential = 0;
    for (int64_t z = 0; z < grid->nz; z++) {
        const AtmosphereBackground *background = &atmosphere->levels[z].centre;
        mass += layer * background->density;
        internal += layer * AIR_CV / AIR_R * background->pressure;
        potential += layer * background->density * constants->gravity * ((double)z + 0.5) * spacing[AXIS_Z];
    }
    const char *energy = constants->is_3d ? "J" : "J m-1";
    grid_add_total(grid, "mass", constants->is_3d ? "kg" : "kg m-1",
                   (Total){.quantity = QUANTITY_MASS, .statistic = STATISTIC_SUM, .factor = volume, .offset = mass});
    grid_add_total(grid, "total_energy", energy,
                   (Total){.quantity = QUANTITY_TOTAL_ENERGY,
                           .statistic = STATISTIC_SUM,
                           .factor = volume,
                           .offset = internal + potential});
    grid_add_total(grid, "kinetic_energy", energy,
                   (Total){.quantity = QUANTITY_KINETIC_ENERGY, .statistic = STATISTIC_SUM, .factor = volume});
    grid_add_total(grid, "internal_energy", energy,
                   (Total){.quantity = QUANTITY_PRESSURE,
                           .statistic = STATISTIC_SUM,
                           .factor = volume * AIR_CV / AIR_R,
                           .offset = internal});
    grid_add_total(
        grid, "potential_energy", energy,
        (Total){
            .quantity = QUANTITY_POTENTIAL_ENERGY, .statistic = STATISTIC_SUM, .factor = volume, .offset = potential});
    grid_add_total(grid, "theta_pert_min", "K",
                   (Total){.quantity = QUANTITY_THETA, .statistic = STATISTIC_LEAST, .factor = 1});
    grid_add_total(grid, "theta_pert_max", "K",
                   (Total){.quantity = QUANTITY_THETA, .statistic = STATISTIC_MOST, .factor = 1});
    grid_add_total(grid, "w_min", "m s-1", (Total){.quantity = QUANTITY_W, .statistic = STATISTIC_LEAST, .factor = 1});
    grid_add_total(grid, "w_max", "m s-1", (Total){.quantity = QUANTITY_W, .statistic = STATISTIC_MOST, .factor = 1});
    grid_add_total(grid, "u_min", "m s-1", (Total){.quantity = QUANTITY_U, .statistic = STATISTIC_LEAST, .factor = 1});
    grid_add_total(grid, "u_max", "m s-1", (Total){.quantity = QUANTITY_U, .statistic = STATISTIC_MOST, .factor = 1});
    if (constants->injected_levels > 0) return;

    // Only the departure from the background is rounded. It is taken as that of the start, with room to grow.
    const double departure = 0.01 + start->momentum / (300 * atmosphere->levels[grid->nz / 2].centre.density);
    grid_add_invariant(grid, (Invariant){.observable = BUDGET_MASS,
                                         .scale_observable = BUDGET_MASS,
                                         .scale_power = 1,
                                         .relative = 0x1p-51 + grid_summation_error(grid) * departure,
                                         .relative_per_step = grid_rounding(grid) * departure,
                                         .most_growth = INFINITY});
}

static void shape_scratch(StepContext *context, bool is_on_gpu) {
    const Field *grid = context->fields;
    if (!is_on_gpu)
        context->fields[ATMOSPHERE_SCRATCH] =
            field_shaped(atmosphere_scratch_elements(grid), context->threads, 1, grid->element_bytes);
}

// A step is one pass. Horizontal sweeps leave the ghost levels valid, and each vertical sweep invalidates SWEEP_REACH
// of them. A step with a sliver has two vertical sweeps, and in 3-D it may have a third.
static void declare_reads(AtmosphereProblem *atmosphere, Arena *arena) {
    GridProblem *grid = &atmosphere->grid;
    const AtmosphereConstants *constants = &atmosphere->constants;
    const int vertical_sweeps = constants->sliver > 0 ? 2 + constants->is_3d : 1;
    grid->plan.split.origin_multiple = CELLS_PER_LANE;
    grid->plan.shape_scratch = shape_scratch;
    for (int k = 0; k < constants->variable_count; k++) {
        const int even = atmosphere_set_at(constants, 0) + k, odd = atmosphere_set_at(constants, 1) + k;
        grid_add_read(grid, 0, even, odd, vertical_sweeps * SWEEP_REACH, arena);
        grid_add_read(grid, PASS_QUANTITIES, even, odd, 0, arena);
    }
}

static void note_surprises(const AtmosphereLoader *loader) {
    const double wind = wind_into_walls(loader->atmosphere);
    if (wind > 0 && !setting_find(loader->group, "initial.u") && !setting_find(loader->group, "initial.v"))
        setting_note(
            loader->group,
            "the background's wind of up to %.3g m/s blows into a wall, which stops it with a loud sound wave; "
            "for a steady wind make those \"sides\" periodic",
            wind);
    if (loader->scheme == SCHEME_LEGACY)
        setting_note(loader->group,
                     "the legacy scheme can be unstable in layers over 500 m thick, and damps more as dt falls; "
                     "a new run without \"scheme\" has neither fault");
}

static bool load(AtmosphereLoader *loader) {
    AtmosphereProblem *atmosphere = loader->atmosphere;
    GridProblem *grid = &atmosphere->grid;
    if (!resolve_case(loader) || !load_column(loader) || !shape_grid(loader) || !load_levels(loader) ||
        !load_start(loader))
        return false;
    StartSummary start;
    if (!summarise_air(loader, &start)) return false;
    if (start.bad_cell != INT64_MAX) {
        setting_fault(loader->faults, loader->group,
                      "the air at %s would start with no positive density or temperature; check the bubbles and the "
                      "initial fields",
                      name_cell(grid, (int64_t[]){grid->nx, grid->ny, grid->nz}, start.bad_cell).text);
        return false;
    }
    if (!load_air_clock(loader, &start)) return false;
    note_surprises(loader);
    declare_reads(atmosphere, loader->arena);
    add_arrays(atmosphere);
    add_profiles(atmosphere, loader->arena);
    add_budgets(atmosphere, &start);
    add_air_guards(loader, &start);
    const double sweeps = atmosphere->constants.is_3d ? 3 : 2, variables = atmosphere->constants.variable_count;
    grid->bytes_per_cell = sweeps * 2 * variables * (double)element_size(grid->type);
    grid->operations_per_cell =
        sweeps * STAGES * (14 * variables + 22); // a face and an update; the pressure as its series
    grid->problem.headline =
        arena_format(loader->arena, "%s on %s cells, %" PRId64 " steps of %.4g s", setting_text(loader->group, "case"),
                     grid_size_text(grid).text, grid->problem.step_count, grid->clock.dt);
    return true;
}

Problem *atmosphere_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    AtmosphereProblem *atmosphere = ARENA_NEW(arena, AtmosphereProblem, 1);
    if (!atmosphere) return NULL;
    atmosphere->grid = (GridProblem){.problem = {.precision = precision},
                                     .constants = &atmosphere->constants,
                                     .kernels = atmosphere_kernels(precision)};
    if (!grid_begin(&atmosphere->grid, ATMOSPHERE_FIELD_COUNT, arena)) return NULL;
    Arena scratch = {0};
    AtmosphereLoader loader = {group, (AtmosphereCase)setting_integer(group, "case"), atmosphere, arena, &scratch,
                               faults};
    Problem *problem = load(&loader) ? grid_finish(&atmosphere->grid, group, faults) : NULL;
    arena_free(&scratch);
    return problem;
}
