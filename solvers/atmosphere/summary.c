// One pass over the starting state, for the time step and the guards.
#include "solvers/atmosphere/parts.h"

// Properties of the background column, which are the same for every cell.
typedef struct {
    double mass, mean_wind[2];              // the first is the sum of the densities of a column's cells
    double least_stability, most_stability; // N^2
    double overturning;                     // the most that theta falls with height, as a share of itself
} ColumnSummary;

static ColumnSummary summarise_column(const AtmosphereProblem *atmosphere) {
    const AtmosphereConstants *constants = &atmosphere->constants;
    ColumnSummary column = {.least_stability = INFINITY};
    double warmest_below = 0;
    for (const AtmosphereLevel *level = atmosphere->levels; level < atmosphere->levels + atmosphere->grid.nz; level++) {
        const double stability = constants->gravity * level->theta_rise / (level->theta * constants->spacing[AXIS_Z]);
        column.least_stability = fmin(column.least_stability, stability);
        column.most_stability = fmax(column.most_stability, stability);
        warmest_below = fmax(warmest_below, level->theta - fmin(level->theta_rise, 0));
        column.overturning = fmax(column.overturning, warmest_below / level->theta - 1);
        column.mass += level->centre.density;
        for (int k = 0; k < 2; k++) column.mean_wind[k] += level->centre.density * background_wind(level, k);
    }
    for (int k = 0; k < 2; k++) column.mean_wind[k] = is_walled(constants, k) ? 0 : column.mean_wind[k] / column.mass;
    return column;
}

// The most potential energy, in J/kg, that air with this buoyancy can release: by crossing the whole domain, or by
// returning to its own level if the background is stable throughout.
static double potential_energy(const AtmosphereProblem *atmosphere, const ColumnSummary *column, double buoyancy) {
    const double crossing = buoyancy * (double)atmosphere->grid.nz * atmosphere->constants.spacing[AXIS_Z];
    return column->least_stability > 0 ? fmin(crossing, buoyancy * buoyancy / (2 * column->least_stability)) : crossing;
}

// Thick layers raise the frequency of the shortest vertical sound waves, as the acoustic cutoff does.
static double layer_stiffening(const AtmosphereProblem *atmosphere, int64_t z) {
    if (!atmosphere->constants.is_balanced) return 1;
    const double below = atmosphere->levels[max_int64(z - 1, 0)].centre.density,
                 own = atmosphere->levels[z].centre.density,
                 above = atmosphere->levels[min_int64(z + 1, atmosphere->grid.nz - 1)].centre.density;
    return cosh(fmax(fabs(log(below / own)), fabs(log(own / above))) / 2);
}

static StartSummary empty_summary(void) {
    return (StartSummary){.bad_cell = INT64_MAX, .least_theta = INFINITY, .most_theta = -INFINITY};
}

// fmax and fmin compile to library calls, which would be most of the cost of a cell.
static inline double larger(double a, double b) { return a > b ? a : b; }
static inline double smaller(double a, double b) { return a < b ? a : b; }

// Carries the summary of a row on over one of its pieces.
static bool summarise_piece(const AtmosphereProblem *atmosphere, const ColumnSummary *column, RowPiece piece,
                            StartSummary *of_row, Error *error) {
    const int64_t row = piece.row, first = row * atmosphere->grid.nx + piece.first_x;
    double values[MAX_VARIABLES][LONGEST_PIECE];
    for (int k = 0; k < MAX_VARIABLES; k++) {
        if (!grid_read_start(&atmosphere->grid, ATMOSPHERE_FIRST_SET + k, first, piece.count, values[k], error))
            return false;
    }
    static const int momenta[AXIS_COUNT] = {MOMENTUM_X, MOMENTUM_Y, MOMENTUM_Z};
    const GridProblem *grid = &atmosphere->grid;
    const AtmosphereLevel *level = &atmosphere->levels[row / grid->ny];
    const double stiffening[AXIS_COUNT] = {1, 1, layer_stiffening(atmosphere, row / grid->ny)};
    const double drift[AXIS_COUNT] = {level->drift[0], level->drift[1]},
                 mean[AXIS_COUNT] = {column->mean_wind[0], column->mean_wind[1]};
    // A sponge, viscosity or the Coriolis force can give any flow the background's wind.
    const double shear = pow(background_wind(level, 0) - mean[0], 2) + pow(background_wind(level, 1) - mean[1], 2);
    StartSummary summary = *of_row;
    for (int64_t cell = 0; cell < piece.count; cell++) {
        const double excess = values[DENSITY][cell], rho_theta = values[RHO_THETA][cell];
        const double density = level->centre.density + excess, volume = 1 / density,
                     compression = rho_theta * level->centre.inverse_rho_theta;
        const double sound = sqrt(HEAT_RATIO * level->centre.pressure *
                                  (rho_theta == 0 ? 1 : pow(1 + compression, HEAT_RATIO)) * volume);
        if (!(density > 0 && compression > -1 && isfinite(density * sound)))
            summary.bad_cell = min_int64(summary.bad_cell, first + cell);
        summary.momentum = larger(summary.momentum, sound * (fabs(excess) + fabs(rho_theta) / level->theta));
        double squares = shear + sound * sound * (compression * compression + excess * excess * volume * volume);
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            const double speed = values[momenta[axis]][cell] * volume + drift[axis];
            summary.signal_speed[axis] = larger(summary.signal_speed[axis], sound * stiffening[axis] + fabs(speed));
            summary.momentum = larger(summary.momentum, density * fabs(speed));
            squares += (speed - mean[axis]) * (speed - mean[axis]);
        }
        const double theta = (level->centre.rho_theta + rho_theta) * volume;
        summary.least_theta = smaller(summary.least_theta, theta);
        summary.most_theta = larger(summary.most_theta, theta);
        // Motion can become buoyancy, which mixing may then carry into a layer that is less stable.
        const double buoyancy = atmosphere->constants.gravity *
                                    (fabs(theta - level->theta) / smaller(theta, level->theta) + column->overturning) +
                                sqrt(column->most_stability * squares);
        summary.free_energy += density * (squares / 2 + potential_energy(atmosphere, column, buoyancy));
    }
    *of_row = summary;
    return true;
}

static StartSummary merged(StartSummary a, StartSummary b) {
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        a.signal_speed[axis] = fmax(a.signal_speed[axis], b.signal_speed[axis]);
    a.momentum = fmax(a.momentum, b.momentum);
    a.bad_cell = min_int64(a.bad_cell, b.bad_cell);
    a.least_theta = fmin(a.least_theta, b.least_theta);
    a.most_theta = fmax(a.most_theta, b.most_theta);
    a.free_energy += b.free_energy;
    return a;
}

static bool add_row(const AtmosphereProblem *atmosphere, const ColumnSummary *column, int64_t row,
                    StartSummary *summary, Error *error) {
    StartSummary own = empty_summary();
    for (int64_t x = 0; x < atmosphere->grid.nx; x += LONGEST_PIECE) {
        if (!summarise_piece(atmosphere, column, piece_from(row, x, atmosphere->grid.nx), &own, error)) return false;
    }
    *summary = merged(*summary, own);
    return true;
}

bool summarise_air(const AtmosphereLoader *loader, StartSummary *result) {
    const AtmosphereProblem *atmosphere = loader->atmosphere;
    enum { PARTS = 256 }; // merged in order, so that the sums do not depend on the threads
    const GridProblem *grid = &atmosphere->grid;
    const ColumnSummary column = summarise_column(atmosphere);
    const int64_t rows = grid->ny * grid->nz;
    StartSummary parts[PARTS], summary = empty_summary();
    bool ok = true;
    Error error;
#pragma omp parallel for schedule(dynamic) if (grid->problem.site_count > 20000)
    for (int part = 0; part < PARTS; part++) {
        parts[part] = empty_summary();
        for (int64_t row = rows * part / PARTS; row < rows * (part + 1) / PARTS; row++) {
            Error own;
            if (!add_row(atmosphere, &column, row, &parts[part], &own)) note_failure(&ok, &own, &error);
        }
    }
    for (int part = 0; part < PARTS; part++) summary = merged(summary, parts[part]);
    summary.free_energy *= cell_volume(&atmosphere->constants);
    summary.mass = column.mass * cell_volume(&atmosphere->constants) * (double)(grid->nx * grid->ny);
    summary.mean_wind = hypot(column.mean_wind[0], column.mean_wind[1]);
    summary.most_buoyancy_frequency = sqrt(column.most_stability);
    *result = summary;
    if (!ok) setting_fault(loader->faults, loader->group, "%s", error.message);
    return ok;
}
