// What the shallow-water reference expects of a result, and within what tolerances.
#include "validation/reference/shallow_water/equations.h"

enum { HORIZON = 40, WINDOW_STEPS = 10, PATCH_STEPS = 4, PATCH_HALO = PATCH_STEPS + 1 }; // one for the vorticity

// Roundings of the largest cell that a step may add to an error, and those of deriving a quantity.
enum { ROUNDINGS_PER_STEP = 12, ROUNDINGS_TO_DERIVE = 8 };

// A step that captures bores reaches twice as far.
static ReferenceLimits limits(const GridProblem *grid) {
    const WaterProblem *water = (const WaterProblem *)grid;
    const bool captures_bores = water->constants.captures_bores;
    return (ReferenceLimits){HORIZON, WINDOW_STEPS, captures_bores ? PATCH_STEPS / 2 : PATCH_STEPS,
                             water->is_sphere || captures_bores ? 6e-7 : 4e-7};
}

// On the sphere the filter and the poles need whole rows.
static PatchShape patch_shape(const GridProblem *grid, Arena *arena) {
    (void)arena;
    return ((const WaterProblem *)grid)->is_sphere
               ? (PatchShape){{grid->nx, 6, 1}, {0, PATCH_HALO, 0}, 6, WATER_V}
               : (PatchShape){{72, 24, 1}, {PATCH_HALO, PATCH_HALO, 0}, 32, WATER_V};
}

static double ground_of(const GridState *state, int64_t k) { return fixed_value(state, WATER_GROUND, k); }

// As a velocity.
static double size_of_cell(const GridState *state, int64_t k) {
    double size = fabs(ground_of(state, k)) / water_of(state)->signal_speed;
    for (int array = 0; array < 2 * WATER_VARIABLES; array++)
        size += fabs(state->values[array][k]) /
                (array % WATER_VARIABLES == WATER_P ? 2 * water_of(state)->signal_speed : 2);
    return size;
}

// A tendency that underflows is lost for a whole step.
static double measure_tolerance(const GridState *state) {
    return ROUNDINGS_PER_STEP * state->steps_taken *
           (grid_rounding(state->grid) * state->scale + grid_underflow(state->grid) * (1 + state->grid->clock.dt));
}

static double derived_error(const GridState *state, double size) {
    return ROUNDINGS_TO_DERIVE * (grid_rounding(state->grid) * fabs(size) + grid_underflow(state->grid));
}

static Bounded geopotential_of(const GridState *state, int64_t k) {
    const double base = water_of(state)->constants.base_geopotential, excess = state->values[WATER_P][k];
    return (Bounded){base + excess,
                     state->tolerance * water_of(state)->signal_speed + derived_error(state, base + fabs(excess))};
}

// At the corners of cell k. It bounds a pole's too.
static double vorticity_tolerance(const GridState *state, int64_t k) {
    const WaterProblem *water = water_of(state);
    const double dx = water->dx * row_cosine(water, state->cells[k].at[AXIS_Y] + 0.5);
    return (state->tolerance + derived_error(state, state->scale)) * (4 / dx + 4 / water->constants.dy) +
           derived_error(state, 0);
}

static Bounded compression_of(const GridState *state, int64_t k) {
    const WaterProblem *water = water_of(state);
    const double dx = water->dx * row_cosine(water, state->cells[k].at[AXIS_Y] + 0.5),
                 compression = compression_at(state, k);
    const Bounded p = geopotential_of(state, k);
    const double fall_tolerance = vorticity_tolerance(state, k) * fmax(dx, water->constants.dy);
    return (Bounded){compression, fall_tolerance / sqrt(fabs(p.value)) + fabs(compression * p.tolerance / p.value)};
}

static Bounded element(const GridState *state, int array, int64_t k) {
    const WaterProblem *water = water_of(state);
    const ArraySource *source = &state->grid->sources[array];
    if (!source->is_derived)
        return (Bounded){state->values[array][k],
                         state->tolerance * (array % WATER_VARIABLES == WATER_P ? water->signal_speed : 1)};
    if (source->quantity == WATER_VORTICITY)
        return (Bounded){corner_near(state, k, 0, 0).vorticity, vorticity_tolerance(state, k)};
    if (source->quantity == WATER_COMPRESSION) return compression_of(state, k);
    const Bounded geopotential = geopotential_of(state, k);
    const double divisor = source->quantity == WATER_DEPTH ? water->constants.gravity : 1;
    return (Bounded){geopotential.value / divisor, geopotential.tolerance / divisor};
}

// (vorticity + f)^2 / 2 h, averaged over the cell's corners.
static Bounded enstrophy_of(const GridState *state, int64_t k) {
    Bounded mean = {0, 0};
    for (int index = 0; index < 4; index++) {
        const Corner corner = corner_near(state, k, index % 2, index / 2);
        const double absolute = fabs(corner.vorticity + corner.coriolis),
                     weight = water_of(state)->constants.gravity / (8 * corner.geopotential);
        const double absolute_error = vorticity_tolerance(state, k) +
                                      derived_error(state, fabs(corner.coriolis) + 2 * fabs(water_of(state)->rotation));
        mean.value += weight * absolute * absolute;
        mean.tolerance +=
            fabs(weight) * (absolute_error * (2 * absolute + absolute_error) +
                            absolute * absolute * geopotential_of(state, k).tolerance / fabs(corner.geopotential));
    }
    return mean;
}

static Bounded speed_at(const GridState *state, int64_t k) {
    const double speed = sqrt(2 * kinetic_energy_near(state, k, 0, 0));
    return (Bounded){speed, 2 * state->tolerance + derived_error(state, speed)};
}

// Of mass or energy, times g.
static Bounded density_of(const GridState *state, int observable, int64_t k) {
    const Bounded p = geopotential_of(state, k);
    if (observable == TOTAL_MASS) return p;
    const Bounded speed = speed_at(state, k);
    const double kinetic = speed.value * speed.value / 2, ground = ground_of(state, k);
    const Bounded motion = {p.value * kinetic,
                            p.tolerance * kinetic + fabs(p.value) * speed.tolerance * (speed.value + speed.tolerance)};
    if (observable == TOTAL_KINETIC_ENERGY) return motion;
    return (Bounded){motion.value + p.value * (p.value / 2 + ground),
                     motion.tolerance +
                         p.tolerance * (water_of(state)->constants.base_geopotential + fabs(p.value) + fabs(ground))};
}

static double area_of(const GridState *state, int64_t k) {
    const WaterProblem *water = water_of(state);
    const double dy = water->constants.dy;
    if (!water->is_sphere) return water->dx * dy;
    return water->dx * 2 * water->radius * sin(dy / water->radius / 2) *
           row_cosine(water, state->cells[k].at[AXIS_Y] + 0.5);
}

static Bounded times(double factor, Bounded bounded) {
    return (Bounded){factor * bounded.value, factor * bounded.tolerance};
}

static Bounded term(const GridState *state, int observable, int64_t k) {
    const double gravity = water_of(state)->constants.gravity;
    switch (observable) {
    case TOTAL_MASS:
    case TOTAL_KINETIC_ENERGY:
    case TOTAL_ENERGY: return times(area_of(state, k) / gravity, density_of(state, observable, k));
    case TOTAL_ENSTROPHY: return times(area_of(state, k), enstrophy_of(state, k));
    case TOTAL_MAX_SPEED: return speed_at(state, k);
    case TOTAL_MAX_COMPRESSION: return compression_of(state, k);
    default: {
        const Bounded p = geopotential_of(state, k);
        return (Bounded){p.value / gravity, p.tolerance / gravity};
    }
    }
}

static const GridModel model = {
    limits, patch_shape, WATER_SCRATCH_COUNT, reference_water_step, size_of_cell, measure_tolerance, element, term};
DEFINE_GRID_REFERENCE(shallow_water_reference, model);
