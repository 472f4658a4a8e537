// One step of the equations of docs/atmosphere.md.
#include "validation/reference/atmosphere/stage.h"

static const int momentum_along[AXIS_COUNT] = {MOMENTUM_X, MOMENTUM_Y, MOMENTUM_Z};

static Air air_of_cell(const Stage *stage, int64_t k) {
    Air air = {{0}};
    for (int v = 0; v < stage->problem->constants.variable_count; v++) air.of[v] = stage->values[v][k];
    return air;
}

Air air_near(const Stage *stage, int64_t k, int offset) {
    const AtmosphereConstants *constants = &stage->problem->constants;
    const Cell *cells = stage->state->cells;
    const int axis = stage->axis;
    const int64_t n = stage->problem->grid.axes[axis].length, own = cells[k].at[axis], index = own + offset;
    if (index >= 0 && index < n) return air_of_cell(stage, cell_along(cells, k, axis, offset));

    const int to_image = (int)((index < 0 ? -1 - index : 2 * n - 1 - index) - own);
    if (axis == AXIS_Z) {
        const int64_t nearest = index < 0 ? 0 : n - 1;
        const double thinning =
            stage->problem->levels[index].centre.density / stage->problem->levels[nearest].centre.density;
        Air air = air_near(stage, k, (int)(nearest - own));
        air.of[MOMENTUM_X] *= thinning, air.of[MOMENTUM_Y] *= thinning;
        air.of[MOMENTUM_Z] = constants->has_sealed_lids ? -air_near(stage, k, to_image).of[MOMENTUM_Z] : 0;
        return air;
    }
    if (constants->has_walls[axis]) {
        Air air = air_near(stage, k, to_image);
        air.of[momentum_along[axis]] *= -1;
        return air;
    }
    Air air = air_of_cell(stage, cell_along(cells, k, axis, offset));
    const int64_t z = cells[k].at[AXIS_Z], into_inflow = z - constants->first_injected_level;
    if (axis == AXIS_X && index < 0 && into_inflow >= 0 && into_inflow < constants->injected_levels) {
        const AtmosphereBackground *background = &stage->problem->levels[z].centre;
        const double density = background->density + air.of[DENSITY];
        air.of[MOMENTUM_X] = INJECTED_SPEED * density;
        air.of[RHO_THETA] = INJECTED_THETA * density - background->rho_theta;
    }
    return air;
}

// The departures of theta and the velocities from the background, in the places of rho theta and the momenta.
static Air departures(Air air, const AtmosphereLevel *level) {
    const double density = level->centre.density + air.of[DENSITY];
    return (Air){{[RHO_THETA] = (level->centre.rho_theta + air.of[RHO_THETA]) / density -
                                level->centre.rho_theta / level->centre.density,
                  [MOMENTUM_X] = air.of[MOMENTUM_X] / density - level->wind[0],
                  [MOMENTUM_Y] = air.of[MOMENTUM_Y] / density - level->wind[1],
                  [MOMENTUM_Z] = air.of[MOMENTUM_Z] / density}};
}

// Through the lower face of the cell that is `offset` from cell k, without viscosity.
static Air plain_flux(const Stage *stage, int64_t k, int offset, double *density) {
    const AtmosphereConstants *constants = &stage->problem->constants;
    const int axis = stage->axis;
    const int64_t face = stage->state->cells[k].at[axis] + offset;
    const bool is_vertical = axis == AXIS_Z, is_lid = is_vertical && (face == 0 || face == stage->problem->grid.nz);
    const AtmosphereLevel *level = &stage->problem->levels[is_vertical ? face : stage->state->cells[k].at[AXIS_Z]];
    const AtmosphereBackground *background = is_vertical ? &level->face : &level->centre;
    const Air a = air_near(stage, k, offset - 2), b = air_near(stage, k, offset - 1), c = air_near(stage, k, offset),
              d = air_near(stage, k, offset + 1);
    Air value, third_difference, flux;
    for (int v = 0; v < MAX_VARIABLES; v++) {
        value.of[v] = (7 * (b.of[v] + c.of[v]) - (a.of[v] + d.of[v])) / 12;
        third_difference.of[v] = d.of[v] - 3 * c.of[v] + 3 * b.of[v] - a.of[v];
    }
    if (is_lid) value.of[MOMENTUM_Z] = third_difference.of[DENSITY] = 0;
    if (is_lid && constants->has_sealed_lids)
        third_difference = (Air){{[MOMENTUM_Z] = third_difference.of[MOMENTUM_Z]}};
    value.of[DENSITY] += background->density;
    value.of[RHO_THETA] += background->rho_theta;

    const double speed = value.of[momentum_along[axis]] / value.of[DENSITY] + (is_vertical ? 0 : level->drift[axis]);
    for (int v = 0; v < MAX_VARIABLES; v++)
        flux.of[v] = value.of[v] * speed + stage->hyperviscosity * third_difference.of[v];
    flux.of[momentum_along[axis]] += pressure_of(value.of[RHO_THETA]) - background->pressure;
    *density = value.of[DENSITY];
    return flux;
}

static Air flux_through(const Stage *stage, int64_t k, int offset) {
    const AtmosphereConstants *constants = &stage->problem->constants;
    const bool is_vertical = stage->axis == AXIS_Z;
    const int64_t z = stage->state->cells[k].at[AXIS_Z] + (is_vertical ? offset : 0);
    double density = 0;
    Air flux = (is_vertical && constants->is_balanced ? balanced_flux : plain_flux)(stage, k, offset, &density);
    if (constants->viscosity == 0 || (is_vertical && (z == 0 || z == stage->problem->grid.nz))) return flux;

    const AtmosphereLevel *level = &stage->problem->levels[z];
    const Air low = departures(air_near(stage, k, offset - 1), is_vertical ? level - 1 : level),
              high = departures(air_near(stage, k, offset), level);
    for (int v = 0; v < MAX_VARIABLES; v++)
        flux.of[v] -= density * constants->viscosity * (high.of[v] - low.of[v]) / constants->spacing[stage->axis];
    return flux;
}

static Air source_in(const Stage *stage, int64_t k) {
    const AtmosphereConstants *constants = &stage->problem->constants;
    const Cell *cell = &stage->state->cells[k];
    Air source = stage->axis == AXIS_Z && constants->is_balanced ? balanced_tendency(stage, k) : (Air){{0}};
    if (stage->axis != AXIS_Y) source.of[MOMENTUM_Z] += fixed_value(stage->state, ATMOSPHERE_FORCING, k);
    if (stage->axis != AXIS_Z) return source;

    const AtmosphereLevel *level = &stage->problem->levels[cell->at[AXIS_Z]];
    const Air air = air_of_cell(stage, k), departure = departures(air, level);
    const double density = level->centre.density + air.of[DENSITY];
    if (!constants->is_balanced) source.of[MOMENTUM_Z] -= constants->gravity * air.of[DENSITY];
    source.of[MOMENTUM_X] += constants->coriolis * density * departure.of[MOMENTUM_Y];
    source.of[MOMENTUM_Y] -= constants->coriolis * density * departure.of[MOMENTUM_X];
    for (int v = 0; v < MAX_VARIABLES; v++) source.of[v] -= level->sponge_rate * density * departure.of[v];
    return source;
}

// out = the state before the sweep + duration * tendency. The last cell of a line finds its own upper flux, which a
// wall or an inflow makes differ from the first cell's lower one.
static void run_stage(const Stage *stage, double *const out[], double *const lower_fluxes[]) {
    const GridState *state = stage->state;
    const int axis = stage->axis, variables = stage->problem->constants.variable_count;
    FOR_EACH_CELL(k, state) {
        const Air flux = flux_through(stage, k, 0);
        for (int v = 0; v < variables; v++) lower_fluxes[v][k] = flux.of[v];
    }
    FOR_EACH_CELL(k, state) {
        const bool is_last = state->cells[k].at[axis] == state->grid->axes[axis].length - 1;
        const Air source = source_in(stage, k), last_flux = is_last ? flux_through(stage, k, 1) : (Air){{0}};
        for (int v = 0; v < variables; v++) {
            const double upper = is_last ? last_flux.of[v] : lower_fluxes[v][cell_along(state->cells, k, axis, 1)];
            const double tendency =
                source.of[v] - (upper - lower_fluxes[v][k]) / stage->problem->constants.spacing[axis];
            out[v][k] = state->values[v][k] + stage->duration * tendency;
        }
    }
}

static void sweep(GridState *state, int axis, double dt) {
    const AtmosphereProblem *problem = (const AtmosphereProblem *)state->grid;
    const AtmosphereConstants *constants = &problem->constants;
    const double dose =
        constants->hyperviscosity * (constants->full_dose_dt[axis] > 0 ? dt / constants->full_dose_dt[axis] : 1);
    double **first = state->scratch, **second = first + MAX_VARIABLES, **fluxes = second + MAX_VARIABLES;
    double **const chain[STAGES + 1] = {state->values, first, second, state->values};
    for (int k = 0; k < STAGES; k++) {
        const double duration = dt / (STAGES - k);
        run_stage(&(Stage){state, problem, chain[k], axis, duration, dose * constants->spacing[axis] / (16 * duration)},
                  chain[k + 1], fluxes);
    }
}

static void sweep_each_axis(GridState *state, int64_t step, double dt) {
    for (int k = 0; k < AXIS_COUNT; k++) {
        const int axis = step % 2 == 0 ? k : AXIS_Z - k;
        if (state->grid->axes[axis].name) sweep(state, axis, dt);
    }
}

void reference_atmosphere_step(GridState *state, double dt) {
    const GridClock *clock = &state->grid->clock;
    const bool has_sliver = clock->sliver > 0 && state->step == clock->step_count - 1;
    sweep_each_axis(state, state->step, has_sliver ? clock->dt : dt);
    if (has_sliver) sweep_each_axis(state, state->step + 1, clock->sliver);
}
