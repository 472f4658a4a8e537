// What the wave equation's reference expects of a result, and within what tolerances.
#include "validation/reference/wave/equations.h"

enum { HORIZON = 40, WINDOW_STEPS = 10, PATCH_HALO = 2 * REACH, MAX_LANDMARKS = 3 }; // of each kind

// An error in one pressure is also one in its rate of change. So n steps may add this many roundings of the largest
// pressure for each step, and one more for each pair of steps.
enum { ROUNDINGS_PER_STEP = 24 };

// In an absorbing layer a step reads twice as far, so a patch's halo lasts half as many steps.
static ReferenceLimits limits(const GridProblem *grid) {
    const WaveConstants *constants = &((const WaveProblem *)grid)->constants;
    return (ReferenceLimits){HORIZON, WINDOW_STEPS, constants->high_layer[AXIS_X] ? 1 : 2,
                             constants->is_3d ? 2e-7 : 1e-7};
}

static GridPoint middle_of(const Footprint *footprint) {
    GridPoint point;
    for (int axis = 0; axis < AXIS_COUNT; axis++) point.at[axis] = footprint->first[axis] + footprint->count[axis] / 2;
    return point;
}

// The landmarks are the first, the middle and the last of the sources, and of the receivers.
static PatchShape patch_shape(const GridProblem *grid, Arena *arena) {
    const WaveProblem *wave = (const WaveProblem *)grid;
    PatchShape shape = wave->constants.is_3d
                           ? (PatchShape){{24, 12, 12}, {PATCH_HALO, PATCH_HALO, PATCH_HALO}, 8, PRESSURE_ARRAY}
                           : (PatchShape){{64, 1, 48}, {PATCH_HALO, 0, PATCH_HALO}, 24, PRESSURE_ARRAY};
    GridPoint *landmarks = ARENA_NEW(arena, GridPoint, 2 * MAX_LANDMARKS);
    const int64_t sources = wave->constants.source_count, receivers = wave->constants.receiver_count;
    for (int64_t k = 0; landmarks && k < MAX_LANDMARKS; k++) {
        if (sources > 0)
            landmarks[shape.landmark_count++] =
                middle_of(&wave->sources[(sources - 1) * k / (MAX_LANDMARKS - 1)].footprint);
        if (receivers > 0)
            landmarks[shape.landmark_count++] = middle_of(&wave->receivers[(receivers - 1) * k / (MAX_LANDMARKS - 1)]);
    }
    shape.landmarks = landmarks;
    return shape;
}

static double size_of_cell(const GridState *state, int64_t k) {
    double size = 0;
    for (int array = 0; array < state->grid->problem.array_count; array++) {
        if (state->grid->problem.arrays[array].roles & ROLE_STATE) size = fmax(size, fabs(state->values[array][k]));
    }
    return size;
}

// A wavelet's phase is rounded in double, which matters where the wavelet is still far below its peak.
static double measure_tolerance(const GridState *state) {
    const WaveProblem *wave = wave_of(state);
    const double *spacing = wave->constants.spacing, dt = state->grid->clock.dt, steps = state->steps_taken;
    double wavelets = 0;
    for (const WaveSource *source = wave->sources; source < wave->sources + wave->constants.source_count; source++)
        wavelets += fabs(source->amplitude) * (1 + M_PI * source->frequency * source->delay);
    wavelets *= pow(wave->most_speed * dt, 2) / (spacing[AXIS_X] * spacing[AXIS_Y] * spacing[AXIS_Z]);
    return steps * (ROUNDINGS_PER_STEP + steps / 2) *
           (grid_rounding(state->grid) * state->scale + 0x1p-53 * wavelets + 32 * grid_underflow(state->grid));
}

static Bounded element(const GridState *state, int array, int64_t k) {
    if (!state->values[array]) return (Bounded){fixed_value(state, WAVE_SPEED, k), 0};
    return (Bounded){state->values[array][k], state->tolerance};
}

static Bounded term(const GridState *state, int observable, int64_t k) {
    const Bounded p = element(state, PRESSURE_ARRAY, k);
    if (observable != MEAN_SQUARED_PRESSURE) return p;
    return (Bounded){p.value * p.value, p.tolerance * (2 * fabs(p.value) + p.tolerance) + 0x1p-1022};
}

typedef struct {
    const GridState *state;
    Bounded sum;
} Reading;

static void add_to_reading(void *context, int64_t cell, double weight) {
    Reading *reading = context;
    const GridState *state = reading->state;
    if (cell < 0 || (state->patch && !state->patch->is_core[cell])) {
        reading->sum.tolerance = INFINITY;
        return;
    }
    const Bounded p = element(state, PRESSURE_ARRAY, cell);
    reading->sum.value += weight * p.value;
    reading->sum.tolerance +=
        fabs(weight) * (p.tolerance + (8 * grid_rounding(state->grid) + 0x1p-45) * fabs(p.value)) +
        grid_underflow(state->grid);
}

static Bounded sample(const GridState *state, int64_t receiver) {
    Reading reading = {state};
    for_each_node(state, &wave_of(state)->receivers[receiver], add_to_reading, &reading);
    return reading.sum;
}

static const GridModel model = {limits,  patch_shape, 1,     reference_wave_step, size_of_cell, measure_tolerance,
                                element, term,        sample};
DEFINE_GRID_REFERENCE(wave_reference, model);
