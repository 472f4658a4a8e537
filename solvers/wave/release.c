// A starting pressure from a file: the frequencies that it holds, and its release from rest.
#include "solvers/wave/parts.h"

// Of values over the whole grid. They are zero beyond it, and mirrored with their sign reversed above a free surface.
static double laplacian_at(const WaveProblem *wave, const double *values, int64_t node) {
    const GridProblem *grid = &wave->grid;
    const int64_t strides[AXIS_COUNT] = {1, grid->nx, grid->nx * grid->ny};
    double sum = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis += wave->constants.is_3d ? 1 : 2) {
        const int64_t length = grid->axes[axis].length, own = node / strides[axis] % length;
        const bool is_mirrored = axis == AXIS_Z && wave->constants.has_free_surface;
        double curvature = CURVATURE_WEIGHT(0) * values[node];
        for (int offset = 1; offset <= REACH; offset++) {
            const double weight = CURVATURE_WEIGHT(offset);
            if (own + offset < length) curvature += weight * values[node + offset * strides[axis]];
            if (own >= offset) {
                curvature += weight * values[node - offset * strides[axis]];
            } else if (is_mirrored && offset - own < length) {
                curvature -= weight * values[node + (offset - 2 * own) * strides[axis]];
            }
        }
        sum += curvature / (wave->constants.spacing[axis] * wave->constants.spacing[axis]);
    }
    return sum;
}

// With a = c^2 lap p, the mean of omega^6 over the field's modes is -sum(a lap a) / sum(p^2 / c^2).
bool measure_initial_pressure(WaveLoader *loader) {
    const WaveProblem *wave = loader->wave;
    const GridProblem *grid = &wave->grid;
    const int64_t count = grid->problem.site_count;
    if (!setting_find(loader->group, "initial.p")) return true;
    double *pressures = ARENA_NEW(loader->scratch, double, count),
           *accelerations = ARENA_NEW(loader->scratch, double, count);
    Error error;
    if (!arena_ok(loader->scratch, &error)) {
        setting_fault(loader->faults, setting_find(loader->group, "initial.p"), "%s", error.message);
        return false;
    }
    if (!read_wave_start(loader, WAVE_EVEN, 0, count, pressures)) return false;
    double largest = 0;
    for (int64_t node = 0; node < count; node++) largest = fmax(largest, fabs(pressures[node]));
    if (largest == 0) return true;
    const double *speeds = accelerations; // until each is replaced
    if (!read_wave_start(loader, WAVE_SPEED, 0, count, accelerations)) return false;
    double power = 0, moment = 0; // summed in one order, since the default step follows from them
    for (int64_t node = 0; node < count; node++) {
        pressures[node] /= largest;
        power += pow(pressures[node] / speeds[node], 2);
    }
#pragma omp parallel for if (count > 100000)
    for (int64_t node = 0; node < count; node++)
        accelerations[node] = pow(speeds[node], 2) * laplacian_at(wave, pressures, node);
    double *terms = pressures;
#pragma omp parallel for if (count > 100000)
    for (int64_t node = 0; node < count; node++)
        terms[node] = -accelerations[node] * laplacian_at(wave, accelerations, node);
    for (int64_t node = 0; node < count; node++) moment += terms[node], accelerations[node] *= largest;
    loader->initial_frequency = pow(fmax(0, moment / power), 1.0 / 6);
    loader->initial_accelerations = accelerations;
    return true;
}

// The pressure is then even in time, so a step back is half of what the scheme adds.
static bool start_a_step_back(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field;
    const WaveLoader *loader = context;
    const GridProblem *grid = &loader->wave->grid;
    const int64_t first = piece.row * grid->nx + piece.first_x;
    const double half_square = grid->clock.dt * grid->clock.dt / 2;
    if (!grid_read_start(grid, WAVE_EVEN, first, piece.count, values, error)) return false;
    for (int64_t k = 0; k < piece.count; k++) values[k] += half_square * loader->initial_accelerations[first + k];
    return true;
}

bool release_from_rest(const WaveLoader *loader) {
    GridProblem *grid = &loader->wave->grid;
    if (!loader->initial_accelerations || setting_find(loader->group, "initial.p_old") ||
        setting_integer(loader->group, "initial.at_rest") != AT_REST_AT_START)
        return true;
    grid_set_start(grid, WAVE_ODD, start_a_step_back, loader);
    grid->has_transient_starts = true;
    return true;
}
