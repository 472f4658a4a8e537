// The profiles and the memory of the perfectly matched layers.
#include "solvers/wave/parts.h"

// The fastest wave is damped by e to this power in crossing a layer at normal incidence. At a grazing angle the power
// is multiplied by the angle's cosine, which is why this is so far above what a 1% echo would need.
#define ATTENUATION 12.0

// Waves much slower than the frequency shift are not absorbed, and without one a constant pressure would never fade.
// It is in radians for each node that the fastest wave crosses, unless a source is slower.
#define FREQUENCY_SHIFT 0.05

static void set_profile(const WaveLoader *loader, int axis, double *decay, double *gain) {
    const WaveProblem *wave = loader->wave;
    const int64_t length = wave->grid.axes[axis].length, low = wave->constants.low_layer[axis],
                  thickness = wave->constants.high_layer[axis];
    const double crossing_rate = wave->most_speed / wave->constants.spacing[axis], damped = (double)(thickness - REACH);
    double shift = FREQUENCY_SHIFT * crossing_rate;
    for (int64_t k = 0; k < wave->constants.source_count; k++) shift = fmin(shift, M_PI * wave->sources[k].frequency);
    for (int64_t index = 0; index < length; index++) {
        const double depth = (double)(max_int64(low - index, index - (length - 1 - thickness)) - REACH) / damped;
        if (depth <= 0) continue;
        const double damping = 3 * ATTENUATION * crossing_rate / damped * depth * depth,
                     rate = damping + shift * (1 - 0.9 * depth);
        decay[index] = exp(-rate * wave->grid.clock.dt);
        gain[index] = damping / rate * expm1(-rate * wave->grid.clock.dt);
    }
}

static void add_memories(WaveProblem *wave, int axis) {
    static const char *const names[AXIS_COUNT][2] = {{"psi_x", "zeta_x"}, {"psi_y", "zeta_y"}, {"psi_z", "zeta_z"}};
    GridProblem *grid = &wave->grid;
    int64_t cells[AXIS_COUNT] = {grid->nx, grid->ny, grid->nz};
    const int64_t low = wave->constants.low_layer[axis], gap = cells[axis] - low - wave->constants.high_layer[axis];
    cells[axis] -= gap;
    wave->slope_memory_array[axis] = grid->problem.array_count;
    for (int k = 0; k < 2; k++) {
        const int field = (k == 0 ? WAVE_SLOPE_MEMORY : WAVE_CURVATURE_MEMORY) + axis;
        grid_add_shaped_field(grid, field, cells[AXIS_X], cells[AXIS_Y], cells[AXIS_Z],
                              axis == AXIS_Z ? FIELD_AT_ENDS : FIELD_SPLIT);
        ArrayInfo *array = grid_add_array(grid, names[axis][k], "Pa", ROLE_STATE, held_in(field, field));
        Axis *own = &array->axes[axis == AXIS_Z ? 0 : array->rank - 1 - axis];
        own->length = cells[axis], own->gap_start = low, own->gap_length = gap;
    }
}

bool load_layers(WaveLoader *loader) {
    WaveProblem *wave = loader->wave;
    GridProblem *grid = &wave->grid;
    const int64_t width = 2 * wave->constants.high_layer[AXIS_X];
    if (width == 0) return true;
    void *table = arena_alloc(loader->arena, width * 2 * AXIS_COUNT, element_size(grid->type));
    grid_add_shaped_field(grid, WAVE_LAYER_PROFILES, width, 2 * AXIS_COUNT, 1, FIELD_REPLICATED);
    grid->plan.fields[WAVE_LAYER_PROFILES].start.source = table;
    for (int axis = 0; axis < AXIS_COUNT; axis += wave->constants.is_3d ? 1 : 2) {
        const int64_t length = grid->axes[axis].length, low = wave->constants.low_layer[axis],
                      gap = loader->model_nodes[axis];
        double *decay = ARENA_NEW(loader->arena, double, length), *gain = ARENA_NEW(loader->arena, double, length);
        if (!gain) return false;
        set_profile(loader, axis, decay, gain);
        wave->decay[axis] = decay, wave->gain[axis] = gain;
        for (int64_t k = 0; k < length - gap; k++) {
            grid_store(grid, table, 2 * width * axis + k, decay[k < low ? k : k + gap]);
            grid_store(grid, table, 2 * width * axis + width + k, gain[k < low ? k : k + gap]);
        }
        add_memories(wave, axis);
    }
    return true;
}
