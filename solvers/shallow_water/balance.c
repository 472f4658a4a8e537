// The nonlinear balance equation on the sphere:  div grad (P + K) = div A,  where A = (vorticity + f) (v, -u).
// Each zonal wavenumber is a tridiagonal system in latitude.
#include "solvers/shallow_water/parts.h"

#include <complex.h>

// Indices wrap. The first row of v stands for both poles, and is zero.
typedef struct {
    const WaterProblem *water;
    double *const *variables;
} Flow;

static double wind(const Flow *flow, int variable, int64_t x, int64_t y) {
    const GridProblem *grid = &flow->water->grid;
    return flow->variables[variable][(y + grid->ny) % grid->ny * grid->nx + (x + grid->nx) % grid->nx];
}

// At a cell's south-west corner. At a pole it is f alone, which matters only to the next row's small share.
static double absolute_vorticity(const Flow *flow, int64_t x, int64_t y) {
    const WaterMetric *edge = &flow->water->metrics[y];
    return edge->coriolis + (wind(flow, WATER_V, x, y) - wind(flow, WATER_V, x - 1, y)) * edge->edge_inverse_dx -
           (wind(flow, WATER_U, x, y) * edge->above_share - wind(flow, WATER_U, x, y - 1) * edge->below_share) /
               flow->water->constants.dy;
}

static double eastward_force(const Flow *flow, int64_t x, int64_t y) {
    const WaterMetric *metric = &flow->water->metrics[y];
    return (absolute_vorticity(flow, x, y) + absolute_vorticity(flow, x, y + 1)) / 8 *
           (metric->south_share * (wind(flow, WATER_V, x, y) + wind(flow, WATER_V, x - 1, y)) +
            metric->north_share * (wind(flow, WATER_V, x, y + 1) + wind(flow, WATER_V, x - 1, y + 1)));
}

static double northward_force(const Flow *flow, int64_t x, int64_t y) {
    return -(absolute_vorticity(flow, x, y) + absolute_vorticity(flow, x + 1, y)) / 8 *
           (wind(flow, WATER_U, x, y) + wind(flow, WATER_U, x + 1, y) + wind(flow, WATER_U, x, y - 1) +
            wind(flow, WATER_U, x + 1, y - 1));
}

static double force_divergence(const Flow *flow, int64_t x, int64_t y) {
    const WaterMetric *metric = &flow->water->metrics[y];
    return (eastward_force(flow, x + 1, y) - eastward_force(flow, x, y)) * metric->inverse_dx +
           (northward_force(flow, x, y + 1) * metric->north_share - northward_force(flow, x, y) * metric->south_share) /
               flow->water->constants.dy;
}

// In place, by elimination. The zonal mean is known only up to a constant, so its last row is taken as zero.
static void solve_wave(const WaterProblem *water, int64_t wave, double complex *values, double *upper) {
    const int64_t ny = water->grid.ny;
    const double dy = water->constants.dy, sine = 2 * sin(M_PI * (double)wave / (double)water->grid.nx);
    for (int64_t y = 0; y < ny; y++) {
        const WaterMetric *metric = &water->metrics[y];
        const double below = metric->south_share / (dy * dy), above = metric->north_share / (dy * dy);
        const double pivot = -below - above - pow(sine * metric->inverse_dx, 2) - (y > 0 ? below * upper[y - 1] : 0);
        const bool is_pinned = wave == 0 && y == ny - 1;
        values[y] = is_pinned ? 0 : (values[y] - (y > 0 ? below * values[y - 1] : 0)) / pivot;
        upper[y] = is_pinned ? 0 : above / pivot;
    }
    for (int64_t y = ny - 2; y >= 0; y--) values[y] -= upper[y] * values[y + 1];
}

static double kinetic_energy(const Flow *flow, int64_t x, int64_t y) {
    const WaterMetric *metric = &flow->water->metrics[y];
    return (pow(wind(flow, WATER_U, x, y), 2) + pow(wind(flow, WATER_U, x + 1, y), 2) +
            metric->south_share * pow(wind(flow, WATER_V, x, y), 2) +
            metric->north_share * pow(wind(flow, WATER_V, x, y + 1), 2)) /
           4;
}

static void remove_mean(const WaterProblem *water, double *values) {
    double sum = 0, area = 0;
    for (int64_t cell = 0; cell < water->grid.problem.site_count; cell++) {
        const double weight = water->metrics[cell / water->grid.nx].area;
        sum += weight * values[cell], area += weight;
    }
    for (int64_t cell = 0; cell < water->grid.problem.site_count; cell++) values[cell] -= sum / area;
}

bool balance_with_winds(const WaterProblem *water, double *const variables[WATER_VARIABLES], Arena *scratch,
                        int64_t most_waves) {
    const Flow *flow = &(Flow){.water = water, .variables = variables};
    const int64_t nx = water->grid.nx, ny = water->grid.ny, waves = 1 + min_int64(most_waves, (nx - 1) / 2);
    double complex *spectra = ARENA_NEW(scratch, double complex, waves *ny),
                   *turns = ARENA_NEW(scratch, double complex, nx);
    double *upper = ARENA_NEW(scratch, double, ny);
    if (!upper) return false;
    for (int64_t x = 0; x < nx; x++) turns[x] = cexp(2 * M_PI * I * (double)x / (double)nx);
#pragma omp parallel for
    for (int64_t y = 0; y < ny; y++) {
        for (int64_t x = 0; x < nx; x++) {
            const double share = force_divergence(flow, x, y) / (double)nx;
            for (int64_t wave = 0; wave < waves; wave++) spectra[wave * ny + y] += share * conj(turns[wave * x % nx]);
        }
    }
    for (int64_t wave = 0; wave < waves; wave++) solve_wave(water, wave, spectra + wave * ny, upper);
#pragma omp parallel for
    for (int64_t y = 0; y < ny; y++) {
        for (int64_t x = 0; x < nx; x++) {
            double sum = creal(spectra[y]);
            for (int64_t wave = 1; wave < waves; wave++)
                sum += 2 * creal(spectra[wave * ny + y] * turns[wave * x % nx]);
            variables[WATER_P][y * nx + x] = sum - kinetic_energy(flow, x, y);
        }
    }
    remove_mean(water, variables[WATER_P]);
    return true;
}
