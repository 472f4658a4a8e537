// One step of the equations of docs/wave.md.
#include "validation/reference/wave/equations.h"

static const double second_weights[REACH + 1] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
static const double first_weights[REACH + 1] = {0, 4.0 / 5, -1.0 / 5, 4.0 / 105, -1.0 / 280};

// A field is zero beyond the grid, except that above a free surface it is mirrored with its sign reversed.
static double value_near(const GridState *state, const double *values, int64_t k, int axis, int64_t offset) {
    const int64_t own = state->cells[k].at[axis], index = own + offset;
    if (index < 0 && axis == AXIS_Z && wave_of(state)->constants.has_free_surface)
        return -value_near(state, values, k, axis, -index - own);
    return index < 0 || index >= state->grid->axes[axis].length ? 0 : values[cell_along(state->cells, k, axis, offset)];
}

// Both are per node, not per metre.
static double first_derivative(const GridState *state, const double *values, int64_t k, int axis) {
    double sum = 0;
    for (int m = 1; m <= REACH; m++)
        sum += first_weights[m] * (value_near(state, values, k, axis, m) - value_near(state, values, k, axis, -m));
    return sum;
}

static double second_derivative(const GridState *state, const double *values, int64_t k, int axis) {
    double sum = second_weights[0] * values[k];
    for (int m = 1; m <= REACH; m++)
        sum += second_weights[m] * (value_near(state, values, k, axis, m) + value_near(state, values, k, axis, -m));
    return sum;
}

static void add_curvature(const GridState *state, int axis, double *laplacian) {
    const WaveProblem *wave = wave_of(state);
    const double *p = state->values[PRESSURE_ARRAY], *decay = wave->decay[axis], *gain = wave->gain[axis];
    double *psi = state->values[wave->slope_memory_array[axis]],
           *zeta = state->values[wave->slope_memory_array[axis] + 1];
    FOR_EACH_CELL(k, state) {
        const int64_t i = state->cells[k].at[axis];
        if (gain && gain[i] != 0) psi[k] = decay[i] * psi[k] + gain[i] * first_derivative(state, p, k, axis);
    }
    FOR_EACH_CELL(k, state) {
        const int64_t i = state->cells[k].at[axis];
        double curvature = second_derivative(state, p, k, axis);
        if (i < wave->constants.low_layer[axis] ||
            i >= wave->grid.axes[axis].length - wave->constants.high_layer[axis]) {
            curvature += first_derivative(state, psi, k, axis);
            zeta[k] = decay[i] * zeta[k] + gain[i] * curvature;
            curvature += zeta[k];
        }
        laplacian[k] += curvature / pow(wave->constants.spacing[axis], 2);
    }
}

void for_each_node(const GridState *state, const Footprint *footprint, VisitNode *visit, void *context) {
    const int32_t *first = footprint->first;
    for (int k = 0; k < footprint->count[AXIS_Z]; k++) {
        for (int j = 0; j < footprint->count[AXIS_Y]; j++) {
            for (int i = 0; i < footprint->count[AXIS_X]; i++) {
                const int64_t site =
                    ((first[AXIS_Z] + k) * state->grid->ny + first[AXIS_Y] + j) * state->grid->nx + first[AXIS_X] + i;
                visit(context, find_site(state->patch, site),
                      footprint->weights[AXIS_X][i] * footprint->weights[AXIS_Y][j] * footprint->weights[AXIS_Z][k]);
            }
        }
    }
}

typedef struct {
    double *forcing, density;
} Injection;

static void add_to_forcing(void *context, int64_t cell, double weight) {
    const Injection *injection = context;
    if (cell >= 0) injection->forcing[cell] += weight * injection->density;
}

void reference_wave_step(GridState *state, double dt) {
    const WaveProblem *wave = wave_of(state);
    const double *spacing = wave->constants.spacing;
    double *forcing = state->scratch[0], *p = state->values[PRESSURE_ARRAY],
           *older = state->values[OLDER_PRESSURE_ARRAY];
    FOR_EACH_CELL(k, state) forcing[k] = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (wave->grid.axes[axis].name) add_curvature(state, axis, forcing);
    }
    for (const WaveSource *source = wave->sources; source < wave->sources + wave->constants.source_count; source++) {
        const double sigma = M_PI * source->frequency * ((double)state->step * dt - source->delay);
        const double ricker = source->amplitude * (1 - 2 * sigma * sigma) * exp(-sigma * sigma);
        for_each_node(state, &source->footprint, add_to_forcing,
                      &(Injection){forcing, ricker / (spacing[AXIS_X] * spacing[AXIS_Y] * spacing[AXIS_Z])});
    }
    FOR_EACH_CELL(k, state) {
        const double speed = fixed_value(state, WAVE_SPEED, k);
        const bool is_on_surface = wave->constants.has_free_surface && state->cells[k].at[AXIS_Z] == 0;
        older[k] = is_on_surface ? 0 : 2 * p[k] - older[k] + speed * speed * dt * dt * forcing[k];
    }
    swap_values(&state->values[PRESSURE_ARRAY], &state->values[OLDER_PRESSURE_ARRAY]);
}
