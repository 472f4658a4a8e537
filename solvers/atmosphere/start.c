// The state at the start: the background, bubbles and fields from files.
#include "solvers/atmosphere/parts.h"

#include "solvers/grid/bubbles.h"

// Three-point Gauss-Legendre quadrature, in cell widths from the centre.
enum { NODES = 3 };
static const double node_offsets[NODES] = {-0.3872983346207417, 0, 0.3872983346207417};
static const double node_weights[NODES] = {5.0 / 18, 8.0 / 18, 5.0 / 18};

enum { GIVEN_U, GIVEN_V, GIVEN_W, GIVEN_THETA, GIVEN_PRESSURE, GIVEN_COUNT };

// The background at a level's quadrature nodes.
typedef struct {
    SoundingRow air[NODES];
    AtmosphereBackground state[NODES];
    const AtmosphereLevel *level;
} LevelNodes;

typedef struct {
    const AtmosphereProblem *atmosphere;
    const LevelNodes *levels;
    const Bubble *bubbles;
    int64_t bubble_count;
    bool keeps_density;
    const GridInput *files[GIVEN_COUNT]; // NULL unless named
    Bubble forcing;
} Start;

// A piece of a row of each file.
typedef struct {
    bool has[GIVEN_COUNT];
    double values[GIVEN_COUNT][LONGEST_PIECE];
} Given;

static double theta_excess(const Bubble *bubble, const double point[AXIS_COUNT], const SoundingRow *air) {
    return bubble_at(bubble, point) / (bubble->is_of_temperature ? air->exner : 1);
}

// With `first_axis` AXIS_Y, whether it may touch any cell of the row.
static bool touches_cell(const Bubble *bubble, int first_axis, const double centre[AXIS_COUNT],
                         const double spacing[AXIS_COUNT]) {
    bool touches = true;
    for (int axis = bubble->is_lorentzian ? AXIS_Z : first_axis; axis < AXIS_COUNT; axis++)
        touches &= (fabs(distance_from_bubble(bubble, axis, centre[axis])) - spacing[axis] / 2) *
                       bubble->inverse_radius[axis] <
                   1;
    return touches;
}

// The cell's mean of rho theta'.
static double mean_rho_theta(const Bubble *bubble, const AtmosphereConstants *constants, const LevelNodes *nodes,
                             const double centre[AXIS_COUNT]) {
    double sum = 0;
    for (int node = 0; node < NODES * NODES * (constants->is_3d ? NODES : 1); node++) {
        const int i = node % NODES, k = node / NODES % NODES, j = constants->is_3d ? node / NODES / NODES : 1;
        const double point[AXIS_COUNT] = {centre[AXIS_X] + node_offsets[i] * constants->spacing[AXIS_X],
                                          centre[AXIS_Y] + node_offsets[j] * constants->spacing[AXIS_Y],
                                          centre[AXIS_Z] + node_offsets[k] * constants->spacing[AXIS_Z]};
        sum += node_weights[i] * node_weights[k] * (constants->is_3d ? node_weights[j] : 1) * nodes->state[k].density *
               theta_excess(bubble, point, &nodes->air[k]);
    }
    return sum;
}

// Cell means, as miniWeather starts.
static void keep_density(const Start *start, int variable, const LevelNodes *nodes, const double centre[AXIS_COUNT],
                         double values[MAX_VARIABLES]) {
    const AtmosphereConstants *constants = &start->atmosphere->constants;
    for (const Bubble *bubble = start->bubbles; bubble < start->bubbles + start->bubble_count; bubble++) {
        if (variable == RHO_THETA && touches_cell(bubble, AXIS_X, centre, constants->spacing))
            values[RHO_THETA] += mean_rho_theta(bubble, constants, nodes, centre);
    }
    for (int k = 0; k < NODES; k++) {
        if (!constants->has_drift[AXIS_X])
            values[MOMENTUM_X] += node_weights[k] * nodes->state[k].density * nodes->air[k].wind[0];
        if (!constants->has_drift[AXIS_Y])
            values[MOMENTUM_Y] += node_weights[k] * nodes->state[k].density * nodes->air[k].wind[1];
    }
}

static double given_or(const Given *given, int field, int64_t cell, double otherwise) {
    return given->has[field] ? given->values[field][cell] : otherwise;
}

// Values at the cell's centre.
static void keep_pressure(const Start *start, const LevelNodes *nodes, const double centre[AXIS_COUNT],
                          const Given *given, int64_t cell, double values[MAX_VARIABLES]) {
    const SoundingRow *air = &nodes->air[1];
    const AtmosphereBackground *background = &nodes->state[1];
    double excess = given_or(given, GIVEN_THETA, cell, 0);
    for (int64_t k = 0; k < start->bubble_count; k++) excess += theta_excess(&start->bubbles[k], centre, air);
    if (given->has[GIVEN_PRESSURE])
        values[RHO_THETA] = background->rho_theta *
                            expm1(log1p(given->values[GIVEN_PRESSURE][cell] / background->pressure) / HEAT_RATIO);
    values[DENSITY] = (values[RHO_THETA] - background->density * excess) / (air->theta + excess);
    const double density = background->density + values[DENSITY];
    values[MOMENTUM_X] = density * (given_or(given, GIVEN_U, cell, air->wind[0]) - nodes->level->drift[0]);
    values[MOMENTUM_Y] = density * (given_or(given, GIVEN_V, cell, air->wind[1]) - nodes->level->drift[1]);
    values[MOMENTUM_Z] = density * given_or(given, GIVEN_W, cell, 0);
}

static void find_centre(const GridProblem *grid, int64_t x, int64_t row, double centre[AXIS_COUNT]) {
    const int64_t place[AXIS_COUNT] = {x, row % grid->ny, row / grid->ny};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        centre[axis] = grid->axes[axis].start + (double)place[axis] * grid->axes[axis].spacing;
}

// Reads those that the variable depends on.
static bool read_given(const Start *start, int variable, RowPiece piece, Given *given, Error *error) {
    static const int momentum_of[] = {[GIVEN_U] = MOMENTUM_X, [GIVEN_V] = MOMENTUM_Y, [GIVEN_W] = MOMENTUM_Z};
    for (int k = 0; k < GIVEN_COUNT; k++) {
        given->has[k] = start->files[k] && (k > GIVEN_W || momentum_of[k] == variable);
        if (given->has[k] && !read_piece(start->files[k], start->atmosphere->grid.nx, piece, given->values[k], error))
            return false;
    }
    return true;
}

static bool is_uniform_row(const Start *start, const Given *given, int64_t row) {
    double centre[AXIS_COUNT];
    find_centre(&start->atmosphere->grid, 0, row, centre);
    bool varies = false;
    for (int k = 0; k < GIVEN_COUNT; k++) varies |= given->has[k];
    for (int64_t k = 0; k < start->bubble_count; k++)
        varies |= touches_cell(&start->bubbles[k], AXIS_Y, centre, start->atmosphere->constants.spacing);
    return !varies;
}

static bool start_variable(const void *context, int field, RowPiece piece, double *out, Error *error) {
    const Start *start = context;
    const GridProblem *grid = &start->atmosphere->grid;
    const LevelNodes *nodes = &start->levels[piece.row / grid->ny];
    const int variable = field - ATMOSPHERE_FIRST_SET;
    Given given;
    if (!read_given(start, variable, piece, &given, error)) return false;
    const int64_t distinct = is_uniform_row(start, &given, piece.row) ? 1 : piece.count;
    for (int64_t k = 0; k < distinct; k++) {
        double centre[AXIS_COUNT], values[MAX_VARIABLES] = {0};
        find_centre(grid, piece.first_x + k, piece.row, centre);
        if (start->keeps_density) {
            keep_density(start, variable, nodes, centre, values);
        } else {
            keep_pressure(start, nodes, centre, &given, k, values);
        }
        out[k] = values[variable] == 0 ? 0 : values[variable]; // never -0
    }
    for (int64_t k = distinct; k < piece.count; k++) out[k] = out[0];
    return true;
}

static bool start_forcing(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field, (void)error;
    const Start *start = context;
    const GridProblem *grid = &start->atmosphere->grid;
    for (int64_t k = 0; k < piece.count; k++) {
        double centre[AXIS_COUNT];
        find_centre(grid, piece.first_x + k, piece.row, centre);
        values[k] = start->atmosphere->levels[piece.row / grid->ny].centre.density * bubble_at(&start->forcing, centre);
    }
    return true;
}

static const LevelNodes *list_level_nodes(const AtmosphereLoader *loader) {
    const AtmosphereProblem *atmosphere = loader->atmosphere;
    LevelNodes *levels = ARENA_NEW(loader->arena, LevelNodes, atmosphere->grid.nz);
    for (int64_t z = 0; levels && z < atmosphere->grid.nz; z++) {
        levels[z].level = &atmosphere->levels[z];
        for (int k = 0; k < NODES; k++) {
            const double height = ((double)z + 0.5 + node_offsets[k]) * atmosphere->constants.spacing[AXIS_Z];
            levels[z].state[k] = background_at(&loader->column, height, &levels[z].air[k]);
        }
    }
    return levels;
}

// Skamarock and Klemp's perturbation is published without images.
static bool read_air_bubble(const AtmosphereLoader *loader, const Setting *item, Bubble *bubble) {
    const bool wraps =
        loader->scheme != SCHEME_LEGACY && !(loader->which == CASE_SKAMAROCK_KLEMP && setting_integer(item, "shape"));
    BubbleDomain domain = {.low = {loader->west}};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        domain.size[axis] = loader->size[axis];
        domain.wraps[axis] = wraps && !loader->atmosphere->constants.has_walls[axis];
    }
    return read_bubble(&loader->atmosphere->grid, &domain, item, loader->faults, bubble);
}

static bool read_inputs(const AtmosphereLoader *loader, Start *start) {
    static const char *const names[GIVEN_COUNT] = {"initial.u", "initial.v", "initial.w", "initial.theta_pert",
                                                   "initial.pressure_pert"};
    static const char *const units[GIVEN_COUNT] = {"m/s", "m/s", "m/s", "K", "Pa"};
    GridProblem *grid = &loader->atmosphere->grid;
    const Setting *list = setting_find(loader->group, "bubbles");
    Bubble *bubbles = ARENA_NEW(loader->arena, Bubble, list->child_count + 1);
    if (!bubbles) return false;
    start->bubbles = bubbles;
    bool ok = true;
    FOR_EACH_CHILD(item, list) ok &= read_air_bubble(loader, item, &bubbles[start->bubble_count++]);
    for (int k = 0; k < GIVEN_COUNT; k++) {
        const Setting *source = setting_find(loader->group, names[k]);
        if (source)
            start->files[k] = open_grid_field(grid, source, (ArrayQuantity){units[k]}, loader->scratch, loader->faults);
        ok &= !source || start->files[k];
    }
    return ok;
}

// miniWeather states an amplitude of 0.01, and its loop adds the term three times.
static void add_wave_forcing(const AtmosphereLoader *loader, Start *start) {
    GridProblem *grid = &loader->atmosphere->grid;
    start->forcing =
        (Bubble){.amplitude = 0.03,
                 .centre = {2500, loader->size[AXIS_Y] / 2, 1000},
                 .inverse_radius = {1.0 / 500, loader->atmosphere->constants.is_3d ? 1.0 / 500 : 0, 1.0 / 500}};
    grid_add_field(grid, ATMOSPHERE_FORCING);
    grid_set_start(grid, ATMOSPHERE_FORCING, start_forcing, start);
}

bool load_start(AtmosphereLoader *loader) {
    GridProblem *grid = &loader->atmosphere->grid;
    const Setting *keep = setting_find(loader->group, "bubbles_keep");
    const Setting *initial = setting_find(loader->group, "initial");
    if (keep->integer && initial && initial->first) {
        setting_fault(loader->faults, keep, "must be \"pressure\" when \"initial\" gives fields");
        return false;
    }
    Start *start = ARENA_NEW(loader->arena, Start, 1);
    if (!start) return false;
    *start =
        (Start){.atmosphere = loader->atmosphere, .levels = list_level_nodes(loader), .keeps_density = keep->integer};
    if (!read_inputs(loader, start)) return false;
    for (int k = 0; k < loader->atmosphere->constants.variable_count; k++) {
        grid_add_field(grid, ATMOSPHERE_FIRST_SET + k);
        grid_add_field(grid, ATMOSPHERE_SECOND_SET + k);
        grid_set_start(grid, ATMOSPHERE_FIRST_SET + k, start_variable, start);
    }
    if (loader->which == CASE_GRAVITY_WAVES) add_wave_forcing(loader, start);
    return loader->arena->failed_bytes == 0;
}
