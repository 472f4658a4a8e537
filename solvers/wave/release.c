// A starting pressure from a file: the frequencies that it holds, and its release from rest. Both go through the grid a
// piece at a time, so that it is never whole in memory.
#include "solvers/wave/parts.h"

#include <string.h>

typedef struct {
    const WaveProblem *wave;
    double peak; // of the pressure, by which it is divided
    // While the frequency is measured: the accelerations of the last SPAN levels, in a ring.
    double *levels;
} Release;

typedef bool ReadPiece(const Release *release, RowPiece piece, double *values, Error *error);

static bool read_pressures(const Release *release, RowPiece piece, double *values, Error *error) {
    const GridProblem *grid = &release->wave->grid;
    if (!grid_read_start(grid, WAVE_EVEN, piece.row * grid->nx + piece.first_x, piece.count, values, error))
        return false;
    for (int64_t k = 0; k < piece.count; k++) values[k] /= release->peak;
    return true;
}

static double *place_in_ring(const Release *release, RowPiece piece) {
    const GridProblem *grid = &release->wave->grid;
    return release->levels + piece.row % (SPAN * grid->ny) * grid->nx + piece.first_x;
}

// NOLINTNEXTLINE(readability-non-const-parameter): ReadPiece fixes its type
static bool read_accelerations(const Release *release, RowPiece piece, double *values, Error *error) {
    (void)error;
    memcpy(values, place_in_ring(release, piece), (size_t)piece.count * sizeof *values);
    return true;
}

// Adds a weight times the values that are `offset` nodes away. They are zero beyond the grid, and mirrored with their
// sign reversed above a free surface.
static bool add_neighbours(const Release *release, ReadPiece *read, RowPiece piece, int axis, int offset, double *sums,
                           Error *error) {
    const GridProblem *grid = &release->wave->grid;
    double weight = CURVATURE_WEIGHT(offset < 0 ? -offset : offset), values[LONGEST_PIECE];
    RowPiece moved = piece;
    if (axis == AXIS_X) {
        moved.first_x = max_int64(0, piece.first_x + offset);
        moved.count = min_int64(grid->nx, piece.first_x + piece.count + offset) - moved.first_x;
        sums += max_int64(0, min_int64(piece.count, -offset - piece.first_x));
    } else {
        const int64_t own = axis == AXIS_Y ? piece.row % grid->ny : piece.row / grid->ny;
        int64_t index = own + offset;
        if (index < 0 && axis == AXIS_Z && release->wave->constants.has_free_surface) index = -index, weight = -weight;
        moved.row += (index - own) * (axis == AXIS_Y ? 1 : grid->ny);
        if (index < 0 || index >= grid->axes[axis].length) moved.count = 0;
    }
    if (moved.count > 0 && !read(release, moved, values, error)) return false;
    for (int64_t k = 0; k < moved.count; k++) sums[k] += weight * values[k];
    return true;
}

static bool find_laplacian(const Release *release, ReadPiece *read, RowPiece piece, double *sums, Error *error) {
    const WaveConstants *constants = &release->wave->constants;
    double own[LONGEST_PIECE], curvatures[LONGEST_PIECE] = {0};
    if (!read(release, piece, own, error)) return false;
    memset(sums, 0, (size_t)piece.count * sizeof *sums);
    for (int axis = 0; axis < AXIS_COUNT; axis += constants->is_3d ? 1 : 2) {
        for (int64_t k = 0; k < piece.count; k++) curvatures[k] = CURVATURE_WEIGHT(0) * own[k];
        for (int offset = 1; offset <= REACH; offset++) {
            if (!add_neighbours(release, read, piece, axis, offset, curvatures, error) ||
                !add_neighbours(release, read, piece, axis, -offset, curvatures, error))
                return false;
        }
        for (int64_t k = 0; k < piece.count; k++)
            sums[k] += curvatures[k] / (constants->spacing[axis] * constants->spacing[axis]);
    }
    return true;
}

static bool read_speeds(const Release *release, RowPiece piece, double *speeds, Error *error) {
    const GridProblem *grid = &release->wave->grid;
    return grid_read_start(grid, WAVE_SPEED, piece.row * grid->nx + piece.first_x, piece.count, speeds, error);
}

// a = c^2 lap p, for a peak of 1.
static bool accelerate(const Release *release, RowPiece piece, double *values, Error *error) {
    double speeds[LONGEST_PIECE];
    if (!read_speeds(release, piece, speeds, error) || !find_laplacian(release, read_pressures, piece, values, error))
        return false;
    for (int64_t k = 0; k < piece.count; k++) values[k] = pow(speeds[k], 2) * values[k];
    return true;
}

static bool find_power_terms(const Release *release, RowPiece piece, double *terms, Error *error) {
    double speeds[LONGEST_PIECE];
    if (!read_speeds(release, piece, speeds, error) || !read_pressures(release, piece, terms, error)) return false;
    for (int64_t k = 0; k < piece.count; k++) terms[k] = pow(terms[k] / speeds[k], 2);
    return true;
}

static bool find_moment_terms(const Release *release, RowPiece piece, double *terms, Error *error) {
    const double *accelerations = place_in_ring(release, piece);
    if (!find_laplacian(release, read_accelerations, piece, terms, error)) return false;
    for (int64_t k = 0; k < piece.count; k++) terms[k] = -accelerations[k] * terms[k];
    return true;
}

static bool fill_level(const Release *release, ReadPiece *read, int64_t z, double *level, Error *error) {
    const GridProblem *grid = &release->wave->grid;
    const int64_t pieces = divide_up(grid->nx, LONGEST_PIECE);
    bool ok = true;
#pragma omp parallel for if (grid->ny * pieces > 1)
    for (int64_t k = 0; k < grid->ny * pieces; k++) {
        const RowPiece piece = piece_from(z * grid->ny + k / pieces, k % pieces * LONGEST_PIECE, grid->nx);
        Error own;
        if (!read(release, piece, level + k / pieces * grid->nx + piece.first_x, &own)) note_failure(&ok, &own, error);
    }
    return ok;
}

// In one order, since the default step follows from the sums.
static bool add_level(const Release *release, ReadPiece *read, int64_t z, double *level, double *sum, Error *error) {
    if (!fill_level(release, read, z, level, error)) return false;
    for (int64_t k = 0; k < release->wave->grid.nx * release->wave->grid.ny; k++) *sum += level[k];
    return true;
}

// The mean of omega^6 over the field's modes is -sum(a lap a) / sum(p^2 / c^2).
static bool measure_frequency(WaveLoader *loader, Error *error) {
    const GridProblem *grid = &loader->wave->grid;
    const int64_t in_level = grid->nx * grid->ny;
    Release release = {.wave = loader->wave, .peak = 1, .levels = ARENA_NEW(loader->scratch, double, SPAN *in_level)};
    double *level = ARENA_NEW(loader->scratch, double, in_level), power = 0, moment = 0;
    if (!arena_ok(loader->scratch, error)) return false;
    for (int64_t z = 0; z < grid->nz; z++) {
        if (!fill_level(&release, read_pressures, z, level, error)) return false;
        for (int64_t k = 0; k < in_level; k++) loader->initial_peak = fmax(loader->initial_peak, fabs(level[k]));
    }
    release.peak = loader->initial_peak;
    if (release.peak == 0) return true;
    for (int64_t z = 0; z < grid->nz + REACH; z++) {
        if ((z < grid->nz && !(fill_level(&release, accelerate, z, release.levels + z % SPAN * in_level, error) &&
                               add_level(&release, find_power_terms, z, level, &power, error))) ||
            (z >= REACH && !add_level(&release, find_moment_terms, z - REACH, level, &moment, error)))
            return false;
    }
    loader->initial_frequency = pow(fmax(0, moment / power), 1.0 / 6);
    return true;
}

bool measure_initial_pressure(WaveLoader *loader) {
    const Setting *source = setting_find(loader->group, "initial.p");
    Error error;
    if (!source || measure_frequency(loader, &error)) return true;
    setting_fault(loader->faults, source, "%s", error.message);
    return false;
}

// The pressure is then even in time, so a step back is half of what the scheme adds.
static bool start_a_step_back(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field;
    const Release *release = context;
    const GridProblem *grid = &release->wave->grid;
    const double half_square = grid->clock.dt * grid->clock.dt / 2;
    double accelerations[LONGEST_PIECE];
    if (!grid_read_start(grid, WAVE_EVEN, piece.row * grid->nx + piece.first_x, piece.count, values, error) ||
        !accelerate(release, piece, accelerations, error))
        return false;
    for (int64_t k = 0; k < piece.count; k++) values[k] += half_square * (accelerations[k] * release->peak);
    return true;
}

bool release_from_rest(const WaveLoader *loader) {
    if (loader->initial_peak == 0 || setting_find(loader->group, "initial.p_old") ||
        setting_integer(loader->group, "initial.at_rest") != AT_REST_AT_START)
        return true;
    Release *release = ARENA_NEW(loader->arena, Release, 1);
    if (!release) return false;
    *release = (Release){.wave = loader->wave, .peak = loader->initial_peak};
    grid_set_start(&loader->wave->grid, WAVE_ODD, start_a_step_back, release);
    return true;
}
