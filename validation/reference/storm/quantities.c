#include "validation/reference/storm/quantities.h"

#include "validation/reference/jitter.h"

#define LEAST_REFLECTIVITY (-30.0)

// The allowance for the limiter and for saturation. Both cut a scalar to exactly zero in the reference and its twins
// alike, where a run may keep the rounding of its neighbours or of the vapour. So water may be off by the rounding of
// this much (kg/kg), a tracer by that of this share of its largest value, and any scalar by what underflows in its
// fluxes.
#define TRACE_OF_WATER 1e-4
#define TRACE_OF_TRACER 1e-2
#define UNDERFLOW_MARGIN 1e9

static double *const *cache_of(const GridState *state) {
    return ((const Box *)state->own)->cached[state->jitter > 0 ? 1 + state->rerun : 0];
}

// There is a place for each reduced quantity, and then for each that is only derived.
static struct Spreads *spreads_of(const Box *box, int quantity) {
    return &box->spreads[quantity < STORM_THETA ? quantity
                                                : STORM_TRACER_MASS + box->scalar_count + quantity - STORM_THETA];
}

static int count_of_spreads(const Box *box) {
    return STORM_TRACER_MASS + STORM_MIXING_RATIO - STORM_THETA + 2 * box->scalar_count;
}

void storm_diagnose(GridState *state) {
    Box *box = load_box(state);
    for (int k = 0; box->spreads && k < count_of_spreads(box); k++) box->spreads[k].is_current = false;
    diagnose_box(box);
    double *const *cache = cache_of(state), **wind = box->temporary;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        FOR_POINTS(box, CENTRED) wind[axis][c] = at_centre(box, box->velocity[axis], axis, c);
        extend_past_sides(box, wind[axis], CENTRED);
    }
    for (int scalar = 0; state->jitter == 0 && scalar < box->scalar_count; scalar++) {
        const double *amounts = state->values[box->array_of_field[STORM_SCALARS + scalar]];
        double *largest = &box->largest_scalars[scalar];
        *largest = 0;
        for (int64_t cell = 0; cell < state->count; cell++) *largest = fmax(*largest, amounts[cell]);
    }
    const double *spacing = box->model->spacing;
    const int64_t *s = box->stride;
    FOR_POINTS(box, CENTRED) {
        const int64_t cell = (k * box->n[AXIS_Y] + j) * box->n[AXIS_X] + i;
        double rate = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            cache[CACHED_U + axis][cell] = wind[axis][c];
            if (s[axis])
                rate += fabs(at_centre(box, box->mass_flux[axis], axis, c)) /
                        (axis == AXIS_Z ? box->thickness[k] : spacing[axis]);
        }
        cache[CACHED_COURANT_RATE][cell] = rate / box->density[c];
        cache[CACHED_VORTICITY][cell] =
            (wind[AXIS_Y][c + s[AXIS_X]] - wind[AXIS_Y][c - s[AXIS_X]]) / (2 * spacing[AXIS_X]) -
            (wind[AXIS_X][c + s[AXIS_Y]] - wind[AXIS_X][c - s[AXIS_Y]]) / (2 * spacing[AXIS_Y]);
    }
}

static double field_at(const GridState *state, int field, int64_t cell) {
    const int array = ((const Box *)state->own)->array_of_field[field];
    return array < 0 ? 0 : state->values[array][cell];
}

static double water_at(const GridState *state, int kind, int64_t cell) {
    return kind < ((const Box *)state->own)->model->water_count ? field_at(state, STORM_SCALARS + kind, cell) : 0;
}

// The state keeps the ground's rain in the top cells. Only its sum matters here.
static double mass_in_cell(const GridState *state, int quantity, int64_t cell) {
    const Box *box = state->own;
    const double thickness = box->thickness[state->cells[cell].at[AXIS_Z]];
    if (quantity == STORM_MASS) return thickness * field_at(state, STORM_DENSITY, cell);
    if (quantity >= STORM_TRACER_MASS)
        return thickness *
               field_at(state, STORM_SCALARS + box->model->water_count + quantity - STORM_TRACER_MASS, cell);
    double mass = field_at(state, STORM_GROUND_RAIN, cell);
    for (int kind = 0; quantity == STORM_WATER_MASS && kind < STORM_WATER_KINDS; kind++)
        mass += thickness * water_at(state, kind, cell);
    return mass;
}

static double of_thermodynamics(const GridState *state, int quantity, int64_t cell) {
    const Box *box = state->own;
    const int64_t c = index_of_cell(box, cell);
    const double density = box->base.density[c] + field_at(state, STORM_DENSITY, cell),
                 excess = field_at(state, STORM_RHO_THETA, cell);
    const double theta = (box->base.rho_theta[c] + excess) / (density + water_at(state, STORM_VAPOUR, cell) / EPSILON);
    switch (quantity) {
    case STORM_THETA: return theta;
    case STORM_THETA_PERTURBATION:
        return theta - box->base.rho_theta[c] / (box->base.density[c] + box->base.water[c] / EPSILON);
    case STORM_DRY_DENSITY: return density / box->jacobian[c];
    case STORM_CLOUD_WATER: return water_at(state, STORM_CLOUD, cell) / density;
    case STORM_RAIN_WATER: return water_at(state, STORM_RAIN, cell) / density;
    case STORM_LEAST_WATER: {
        double least = water_at(state, STORM_VAPOUR, cell);
        for (int kind = 1; kind < box->model->water_count; kind++) least = fmin(least, water_at(state, kind, cell));
        return least / density;
    }
    case STORM_REFLECTIVITY: {
        const double grams = 1000 * water_at(state, STORM_RAIN, cell) / box->jacobian[c];
        return grams > 0 ? fmax(43.1 + 17.5 * log10(grams), LEAST_REFLECTIVITY) : LEAST_REFLECTIVITY;
    }
    default: break;
    }
    if (quantity >= STORM_MIXING_RATIO)
        return field_at(state, STORM_SCALARS + quantity - STORM_MIXING_RATIO, cell) / density;
    const double excess_pressure = box->base.pressure[c] * expm1(GAMMA * log1p(excess / box->base.rho_theta[c]));
    if (quantity == STORM_PRESSURE_PERTURBATION) return excess_pressure;
    const double pressure = box->base.pressure[c] + excess_pressure;
    return quantity == STORM_PRESSURE ? pressure : theta * pow(pressure / STORM_P0, STORM_R_DRY / STORM_CP_DRY);
}

static bool is_mass(int quantity) {
    return quantity <= STORM_RAIN_MASS || (quantity >= STORM_TRACER_MASS && quantity < STORM_THETA);
}

// A sound run never outgrows its step. A guard fails one that has.
static double quantity_at(const GridState *state, int quantity, int64_t cell) {
    switch (quantity) {
    case STORM_U:
    case STORM_V:
    case STORM_W: return cache_of(state)[CACHED_U + quantity - STORM_U][cell];
    case STORM_COURANT_RATE: return cache_of(state)[CACHED_COURANT_RATE][cell];
    case STORM_VORTICITY: return cache_of(state)[CACHED_VORTICITY][cell];
    case STORM_FIRST_OUTGROWN: return 0;
    default: return (is_mass(quantity) ? mass_in_cell : of_thermodynamics)(state, quantity, cell);
    }
}

static double jitter_of(const GridState *state) { return state->twins ? state->twins->jitter : 0; }

static double scalar_allowance(const GridState *state, int scalar) {
    const Box *box = state->own;
    const double trace =
        scalar < box->model->water_count ? TRACE_OF_WATER : TRACE_OF_TRACER * box->largest_scalars[scalar];
    return trace * jitter_of(state) + UNDERFLOW_MARGIN * grid_underflow(state->grid);
}

// The traces of a whole column may fall on the ground.
static double ground_rain_allowance(const GridState *state) {
    return scalar_allowance(state, STORM_VAPOUR) * STORM_P0 / GRAVITY;
}

// What the twins cannot show: the allowance for scalars, and the rounding of large terms that cancel in the result.
static double allowance_for(const GridState *state, int quantity, int64_t cell) {
    const Box *box = state->own;
    switch (quantity) {
    case STORM_THETA_PERTURBATION: return jitter_of(state) * box->base.theta[index_of_cell(box, cell)];
    case STORM_REFLECTIVITY: {
        const double rain = fmax(water_at(state, STORM_RAIN, cell), 1e-8);
        return jitter_of(state) * 50 + 17.5 * log10(1 + scalar_allowance(state, STORM_VAPOUR) / rain);
    }
    case STORM_LEAST_WATER:
    case STORM_CLOUD_WATER:
    case STORM_RAIN_WATER: return scalar_allowance(state, STORM_VAPOUR);
    case STORM_RAIN_MASS: return ground_rain_allowance(state) / (double)box->n[AXIS_Z];
    default: break;
    }
    if (quantity >= STORM_MIXING_RATIO) return scalar_allowance(state, quantity - STORM_MIXING_RATIO);
    return is_mass(quantity)
               ? UNDERFLOW_MARGIN * grid_underflow(state->grid) * box->thickness[state->cells[cell].at[AXIS_Z]]
               : 0;
}

static Bounded bounded_quantity(const GridState *state, int quantity, int64_t cell) {
    const Box *box = state->own;
    const double value = quantity_at(state, quantity, cell);
    if (!box->spreads || !spreads_of(box, quantity)->is_current) return (Bounded){.value = value};
    Bounded result = bounded_by_spreads(state, value, spreads_of(box, quantity)->values, cell);
    result.tolerance += allowance_for(state, quantity, cell);
    return result;
}

Bounded storm_element(const GridState *state, int array, int64_t cell) {
    const ArraySource *source = &state->grid->sources[array];
    const Box *box = state->own;
    if (source->is_derived) return bounded_quantity(state, source->quantity, cell);
    if (source->digest) { // the height
        const int64_t c = index_of_cell(box, cell);
        const double rise = box->jacobian[c] * box->zeta[state->cells[cell].at[AXIS_Z]];
        return (Bounded){.value = box->ground[c] + rise, .tolerance = jitter_of(state) * (fabs(box->ground[c]) + rise)};
    }
    const int field = source->field[0];
    Bounded result = bounded_by_twins(state, field_at, field, cell);
    if (field == STORM_GROUND_RAIN) result.tolerance += ground_rain_allowance(state);
    if (field >= STORM_SCALARS) result.tolerance += scalar_allowance(state, field - STORM_SCALARS);
    return result;
}

Bounded storm_term(const GridState *state, int observable, int64_t cell) {
    const Total *total = &state->grid->totals[observable];
    const Bounded each = bounded_quantity(state, total->quantity, cell);
    return (Bounded){.value = total->factor * each.value + total->offset / (double)state->count,
                     .tolerance = total->factor * each.tolerance};
}

static Bounded slice_element(const GridState *state, const StormDigest *slice, int64_t index) {
    const GridProblem *grid = state->grid;
    if (slice->arrays[0] < 0) return (Bounded){0};
    const int64_t level = slice->index + grid->problem.arrays[slice->arrays[0]].axes[0].gap_length;
    const int64_t site = slice->axis == AXIS_Z ? level * grid->nx * grid->ny + index
                         : slice->axis == AXIS_Y
                             ? (index / grid->nx * grid->ny + slice->index) * grid->nx + index % grid->nx
                             : index * grid->nx + slice->index;
    const int64_t cell = find_site(state->patch, site);
    if (cell < 0 || (state->patch && !state->patch->is_core[cell])) return (Bounded){.tolerance = INFINITY};
    return storm_element(state, slice->arrays[0], cell);
}

static Bounded level_mean(const GridState *state, int array, int64_t first, int64_t count) {
    Bounded mean = {0};
    for (int64_t cell = first; cell < first + count; cell++) {
        const Bounded each = storm_element(state, array, cell);
        mean.value += each.value;
        mean.tolerance += each.tolerance + DOUBLE_ROUNDOFF * (double)count * fabs(each.value);
    }
    return (Bounded){.value = mean.value / (double)count, .tolerance = mean.tolerance / (double)count};
}

static Bounded level_moment(const GridState *state, const StormDigest *digest, int64_t first, int64_t count) {
    Bounded means[COUNT_OF(digest->arrays)], moment = {0};
    for (int f = 0; f < digest->count; f++) means[f] = level_mean(state, digest->arrays[f], first, count);
    for (int64_t cell = first; cell < first + count; cell++) {
        Bounded product = {.value = 1};
        for (int f = 0; f < digest->count; f++) {
            const Bounded each = storm_element(state, digest->arrays[f], cell);
            const double departure = each.value - means[f].value, error = each.tolerance + means[f].tolerance;
            product.tolerance = product.tolerance * (fabs(departure) + error) + fabs(product.value) * error;
            product.value *= departure;
        }
        moment.value += product.value / (double)count;
        moment.tolerance += product.tolerance / (double)count + DOUBLE_ROUNDOFF * fabs(product.value);
    }
    return moment;
}

Bounded storm_digest(const GridState *state, int array, int64_t index) {
    const StormDigest *digest = &((const StormProblem *)state->grid)->digests[state->grid->sources[array].quantity];
    const int64_t count = state->grid->nx * state->grid->ny;
    if (digest->kind == DIGEST_SLICE) return slice_element(state, digest, index);
    if (state->count < state->grid->problem.site_count) return (Bounded){.tolerance = INFINITY};
    return digest->kind == DIGEST_MEAN ? level_mean(state, digest->arrays[0], index * count, count)
                                       : level_moment(state, digest, index * count, count);
}

static bool find_spreads(GridState *state, int quantity, Error *error) {
    Box *box = state->own;
    if (!state->twins) return true;
    if (!box->spreads) box->spreads = ARENA_NEW(&state->arena, struct Spreads, count_of_spreads(box));
    if (!arena_ok(&state->arena, error)) return false;
    struct Spreads *spreads = spreads_of(box, quantity);
    if (spreads->is_current) return true;
    if (!spreads->values) spreads->values = ARENA_NEW(&state->arena, double, state->count);
    if (!arena_ok(&state->arena, error)) return false;
    FOR_EACH_CELL(cell, state) spreads->values[cell] = spread_at(state, quantity_at, quantity, cell);
    spreads->is_current = true;
    return true;
}

static bool find_spreads_of_array(GridState *state, int array, Error *error) {
    const ArraySource *source = &state->grid->sources[array];
    if (source->is_derived) return find_spreads(state, source->quantity, error);
    const StormDigest *digest = source->digest ? &((const StormProblem *)state->grid)->digests[source->quantity] : NULL;
    bool ok = true;
    for (int k = 0; ok && digest && k < digest->count; k++)
        ok = digest->arrays[k] < 0 || find_spreads_of_array(state, digest->arrays[k], error);
    return ok;
}

bool storm_expect(void *judge, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    return find_spreads_of_array(judge, array, error) && model_expect(judge, array, stored, expected, tolerance, error);
}

bool storm_expect_observables(void *judge, double expected[], double tolerance[], Error *error) {
    GridState *state = judge;
    for (int k = 0; !state->patch && k < state->grid->problem.observable_count; k++) {
        if (!find_spreads(state, state->grid->totals[k].quantity, error)) return false;
    }
    return model_expect_observables(judge, expected, tolerance, error);
}
