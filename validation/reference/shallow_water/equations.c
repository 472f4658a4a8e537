// One step of the equations of docs/shallow-water.md. A name that ends in _near gives a value of the cell that is
// (i, j) from cell k.
#include "validation/reference/shallow_water/equations.h"

double row_cosine(const WaterProblem *water, double rows) {
    const double ny = (double)water->grid.ny;
    return water->is_sphere ? sin(M_PI * fmin(rows, ny - rows) / ny) : 1;
}

// Beyond a wall the flow is its own mirror image.
static double value_near(const GridState *state, int variable, int64_t k, int i, int j) {
    const int offsets[2] = {i, j};
    int64_t cell = k;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        const int64_t index = state->cells[k].at[axis] + offsets[axis];
        const bool is_beyond =
            water_of(state)->constants.has_walls[axis] && (index < 0 || index >= state->grid->axes[axis].length);
        if (is_beyond && variable == (axis == AXIS_X ? WATER_U : WATER_V)) return 0;
        if (!is_beyond) cell = cell_along(state->cells, cell, axis, offsets[axis]);
    }
    return variable == WATER_GROUND ? fixed_value(state, WATER_GROUND, cell) : state->values[variable][cell];
}

static double u_near(const GridState *state, int64_t k, int i, int j) { return value_near(state, WATER_U, k, i, j); }
static double v_near(const GridState *state, int64_t k, int i, int j) { return value_near(state, WATER_V, k, i, j); }
static double p_near(const GridState *state, int64_t k, int i, int j) {
    return water_of(state)->constants.base_geopotential + value_near(state, WATER_P, k, i, j);
}

// The circulation round the row of cell k, over the area of the cap that it encloses.
static Corner pole_beside(const GridState *state, int64_t k, double sign) {
    const WaterProblem *water = water_of(state);
    const double colatitude = M_PI / 2 / (double)water->grid.ny,
                 cap = 4 * M_PI * pow(water->radius * sin(colatitude / 2), 2);
    long double u = 0, p = 0;
    for (int64_t x = 0; x < water->grid.nx; x++, k = state->cells[k].neighbour[EAST])
        u += u_near(state, k, 0, 0), p += p_near(state, k, 0, 0);
    return (Corner){sign * (double)u * water->dx * sin(colatitude) / cap, sign * 2 * water->rotation,
                    (double)p / (double)water->grid.nx};
}

Corner corner_near(const GridState *state, int64_t k, int i, int j) {
    const WaterProblem *water = water_of(state);
    const double row = state->cells[k].at[AXIS_Y] + j, ny = (double)water->grid.ny, dy = water->constants.dy;
    if (water->is_sphere && (row == 0 || row == ny)) return pole_beside(state, k, row == 0 ? -1 : 1);
    const double along_x = (v_near(state, k, i, j) - v_near(state, k, i - 1, j)) / water->dx;
    const double along_y = (u_near(state, k, i, j) * row_cosine(water, row + 0.5) -
                            u_near(state, k, i, j - 1) * row_cosine(water, row - 0.5)) /
                           dy;
    return (Corner){(along_x - along_y) / row_cosine(water, row),
                    water->is_sphere ? 2 * water->rotation * sin(M_PI * (row / ny - 0.5))
                                     : water->coriolis + water->beta * (row - ny / 2) * dy,
                    (p_near(state, k, i, j) + p_near(state, k, i - 1, j) + p_near(state, k, i, j - 1) +
                     p_near(state, k, i - 1, j - 1)) /
                        4};
}

static double q_near(const GridState *state, int64_t k, int i, int j) {
    const Corner corner = corner_near(state, k, i, j);
    return (corner.vorticity + corner.coriolis) / corner.geopotential;
}

static double east_flux_near(const GridState *state, int64_t k, int i, int j) {
    return (p_near(state, k, i, j) + p_near(state, k, i - 1, j)) / 2 * u_near(state, k, i, j);
}

// V cos(latitude)
static double north_flux_near(const GridState *state, int64_t k, int i, int j) {
    return (p_near(state, k, i, j) + p_near(state, k, i, j - 1)) / 2 * v_near(state, k, i, j) *
           row_cosine(water_of(state), state->cells[k].at[AXIS_Y] + j);
}

double kinetic_energy_near(const GridState *state, int64_t k, int i, int j) {
    const WaterProblem *water = water_of(state);
    const double row = state->cells[k].at[AXIS_Y] + j;
    const double v_squares = pow(v_near(state, k, i, j), 2) * row_cosine(water, row) +
                             pow(v_near(state, k, i, j + 1), 2) * row_cosine(water, row + 1);
    return (pow(u_near(state, k, i, j), 2) + pow(u_near(state, k, i + 1, j), 2) +
            v_squares / row_cosine(water, row + 0.5)) /
           4;
}

static double bernoulli_near(const GridState *state, int64_t k, int i, int j) {
    return value_near(state, WATER_P, k, i, j) + value_near(state, WATER_GROUND, k, i, j) +
           kinetic_energy_near(state, k, i, j);
}

static void find_tendencies(const GridState *state, int64_t k, double *const tendencies[]) {
    const WaterProblem *water = water_of(state);
    const int32_t *at = state->cells[k].at;
    const double cosine = row_cosine(water, at[AXIS_Y] + 0.5), dx = water->dx * cosine, dy = water->constants.dy;
    const double q = q_near(state, k, 0, 0), bernoulli = bernoulli_near(state, k, 0, 0);
    const double west = east_flux_near(state, k, 0, 0), east = east_flux_near(state, k, 1, 0);
    const double south = north_flux_near(state, k, 0, 0), north = north_flux_near(state, k, 0, 1);
    const double northward =
        (south + north + north_flux_near(state, k, -1, 0) + north_flux_near(state, k, -1, 1)) / cosine;
    const double eastward = west + east + east_flux_near(state, k, 0, -1) + east_flux_near(state, k, 1, -1);
    tendencies[WATER_U][k] =
        (q + q_near(state, k, 0, 1)) * northward / 8 - (bernoulli - bernoulli_near(state, k, -1, 0)) / dx;
    tendencies[WATER_V][k] =
        -(q + q_near(state, k, 1, 0)) * eastward / 8 - (bernoulli - bernoulli_near(state, k, 0, -1)) / dy;
    tendencies[WATER_P][k] = -(east - west) / dx - (north - south) / (cosine * dy);
    if (water->constants.has_walls[AXIS_X] && at[AXIS_X] == 0) tendencies[WATER_U][k] = 0;
    if (water->constants.has_walls[AXIS_Y] && at[AXIS_Y] == 0) tendencies[WATER_V][k] = 0;
}

// Along one axis, of the cell or its lower face that is `offset` from cell k. Beyond a wall the flow is its own mirror
// image, so the velocity changes sign there.
static double along(const GridState *state, int array, int64_t k, int axis, int offset) {
    const int64_t own = state->cells[k].at[axis], length = state->grid->axes[axis].length, index = own + offset;
    const bool is_velocity = array % WATER_VARIABLES != WATER_P;
    if (water_of(state)->constants.has_walls[axis] && (index < 0 || index >= length)) {
        if (is_velocity && index == length) return 0;
        const int64_t image = (index < 0 ? -index : 2 * length - index) - !is_velocity;
        return (is_velocity ? -1 : 1) * along(state, array, k, axis, (int)(image - own));
    }
    return state->values[array][cell_along(state->cells, k, axis, offset)] +
           (is_velocity ? 0 : water_of(state)->constants.base_geopotential);
}

static double minmod(double a, double b) { return (a > 0) != (b > 0) ? 0 : fabs(a) < fabs(b) ? a : b; }

static double stress_along(const GridState *state, int64_t k, int axis, int offset) {
    double rises[3];
    for (int m = 0; m < 3; m++)
        rises[m] = along(state, WATER_OLD_ARRAYS + axis, k, axis, offset + m) -
                   along(state, WATER_OLD_ARRAYS + axis, k, axis, offset + m - 1);
    const double smooth = minmod(minmod(2 * rises[0], 2 * rises[2]), minmod(rises[1], (rises[0] + rises[2]) / 2));
    const double p = along(state, WATER_P, k, axis, offset);
    return p * (sqrt(p) / 2 + fabs(rises[1])) * (rises[1] - smooth);
}

static double bore_tendency(const GridState *state, int64_t k, int axis) {
    const WaterProblem *water = water_of(state);
    if (water->constants.has_walls[axis] && state->cells[k].at[axis] == 0) return 0;
    double u[3], p[3]; // on the faces before, at and after
    for (int m = 0; m < 3; m++) {
        u[m] = along(state, axis, k, axis, m - 1);
        p[m] = (along(state, WATER_P, k, axis, m - 2) + along(state, WATER_P, k, axis, m - 1)) / 2;
    }
    const double advection = ((p[2] - p[1]) * u[2] * (u[2] - u[1]) + (p[0] - p[1]) * u[0] * (u[1] - u[0])) / 4;
    return (stress_along(state, k, axis, 0) - stress_along(state, k, axis, -1) - advection) /
           (p[1] * (axis == AXIS_X ? water->dx : water->constants.dy));
}

static void apply_bore_terms(GridState *state, double span) {
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        FOR_EACH_CELL(k, state) state->scratch[axis][k] = bore_tendency(state, k, axis);
        FOR_EACH_CELL(k, state) state->values[WATER_OLD_ARRAYS + axis][k] += span * state->scratch[axis][k];
    }
}

double compression_at(const GridState *state, int64_t k) {
    const WaterProblem *water = water_of(state);
    const double row = state->cells[k].at[AXIS_Y], cosine = row_cosine(water, row + 0.5), dx = water->dx * cosine,
                 dy = water->constants.dy;
    const double along_x = u_near(state, k, 0, 0) - u_near(state, k, 1, 0);
    const double along_y =
        (v_near(state, k, 0, 0) * row_cosine(water, row) - v_near(state, k, 0, 1) * row_cosine(water, row + 1)) /
        cosine;
    const double convergence = along_x / dx + along_y / dy;
    return fmax(fmin(along_x, convergence * dx), fmin(along_y, convergence * dy)) / sqrt(fabs(p_near(state, k, 0, 0)));
}

static double filtered(const GridState *state, const double *tendency, int64_t k, double width) {
    double sum = width * tendency[k], weights = width;
    int64_t east = k, west = k;
    for (int offset = 1; offset < width; offset++) {
        east = state->cells[east].neighbour[EAST], west = state->cells[west].neighbour[WEST];
        sum += (width - offset) * (tendency[east] + tendency[west]);
        weights += 2 * (width - offset);
    }
    return sum / weights;
}

void reference_water_step(GridState *state, double dt) {
    const WaterProblem *water = water_of(state);
    const double span = state->step == 0 ? dt : 2 * dt; // the old state starts equal to the present one
    if (water->constants.captures_bores) apply_bore_terms(state, span);
    FOR_EACH_CELL(k, state) find_tendencies(state, k, state->scratch);
    for (int variable = 0; variable < WATER_VARIABLES; variable++) {
        double *now = state->values[variable], *old = state->values[WATER_OLD_ARRAYS + variable];
        FOR_EACH_CELL(k, state) {
            const WaterMetric *row = &water->metrics[state->cells[k].at[AXIS_Y]];
            const double tendency = filtered(state, state->scratch[variable], k,
                                             variable == WATER_V ? row->edge_filter_width : row->filter_width);
            const double next = old[k] + span * tendency;
            old[k] = state->step == 0 ? now[k] : now[k] + water->constants.time_filter * (next - 2 * now[k] + old[k]);
            now[k] = next;
        }
    }
}
