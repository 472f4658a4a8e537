// The ground, and the state at the start.
#include "solvers/shallow_water/parts.h"

#include <string.h>

// Balancing costs this many operations a cell, and shorter waves in the winds hardly show in the depth.
enum { MAX_BALANCED_WAVES = 128 };

static const char *const file_keys[START_COUNT] = {"initial.u", "initial.v", "initial.h", "orography"};

typedef struct {
    Position centre;
    double radius, peak; // in metres, and as a geopotential
} Hill;

// A variable starts from the first of these that it has, or else from the case. Its hills are then added.
typedef struct {
    double *whole; // in the scratch arena: what was interpolated to the sphere, or balanced
    const GridInput *file;
    bool is_given; // the deck names a file, so the values of P and the ground are heights in metres
    Hill *hills;
    int64_t hill_count;
} Ingredients;

typedef struct WaterStart {
    const WaterProblem *water;
    WaterCase which;
    double amplitude, waves;
    bool has_ground;
    Ingredients of[START_COUNT];
} WaterStart;

// Along a great circle, or to the nearest periodic image.
static double distance_between(const WaterProblem *water, Position a, Position b) {
    if (water->is_sphere) {
        const double haversine = pow(sin((a.y - b.y) / 2), 2) + cos(a.y) * cos(b.y) * pow(sin((a.x - b.x) / 2), 2);
        return 2 * water->radius * asin(sqrt(fmin(1, haversine)));
    }
    const bool *has_walls = water->constants.has_walls;
    return hypot(has_walls[AXIS_X] ? a.x - b.x : remainder(a.x - b.x, (double)water->grid.nx * water->dx),
                 has_walls[AXIS_Y] ? a.y - b.y : remainder(a.y - b.y, (double)water->grid.ny * water->constants.dy));
}

static Position position_in(const WaterProblem *water, int variable, RowPiece piece, int64_t k) {
    return position_of(water, variable, piece.row * water->grid.nx + piece.first_x + k);
}

static bool read_base(const WaterStart *start, int variable, RowPiece piece, double *values, Error *error) {
    const WaterProblem *water = start->water;
    const Ingredients *own = &start->of[variable];
    if (own->whole) {
        memmove(values, own->whole + piece.row * water->grid.nx + piece.first_x, (size_t)piece.count * sizeof *values);
        return true;
    }
    if (own->file) return read_piece(own->file, water->grid.nx, piece, values, error);
    for (int64_t k = 0; k < piece.count; k++)
        values[k] = variable == START_GROUND ? 0
                                             : case_value(water, start->which, start->amplitude, start->waves, variable,
                                                          position_in(water, variable, piece, k));
    return true;
}

static bool evaluate(const WaterStart *start, int variable, RowPiece piece, double *values, Error *error);

// Without a depth from a file, the case or the winds set the surface, and the ground takes its share from below.
static bool turn_into_departure(const WaterStart *start, RowPiece piece, double *values, Error *error) {
    const WaterConstants *constants = &start->water->constants;
    const bool is_given = start->of[WATER_P].is_given, subtracts_ground = start->has_ground && !is_given;
    double ground[LONGEST_PIECE];
    if (subtracts_ground && !evaluate(start, START_GROUND, piece, ground, error)) return false;
    for (int64_t k = 0; k < piece.count; k++) {
        if (is_given) values[k] = constants->gravity * values[k] - constants->base_geopotential;
        if (start->which == WATER_GALEWSKY)
            values[k] +=
                constants->gravity * start->amplitude * galewsky_bump(position_in(start->water, WATER_P, piece, k));
        if (subtracts_ground) values[k] -= ground[k];
    }
    return true;
}

static bool evaluate(const WaterStart *start, int variable, RowPiece piece, double *values, Error *error) {
    const WaterProblem *water = start->water;
    if (!read_base(start, variable, piece, values, error) ||
        (variable == WATER_P && !turn_into_departure(start, piece, values, error)))
        return false;
    for (int64_t k = 0; variable == START_GROUND && k < piece.count; k++) values[k] *= water->constants.gravity;
    if (variable == WATER_U && water->constants.has_walls[AXIS_X] && piece.first_x == 0) values[0] = 0;
    if (variable == WATER_V && water->constants.has_walls[AXIS_Y] && piece.row == 0)
        memset(values, 0, (size_t)piece.count * sizeof *values);
    for (int64_t index = 0; index < start->of[variable].hill_count; index++) {
        const Hill *hill = &start->of[variable].hills[index];
        for (int64_t k = 0; k < piece.count; k++)
            values[k] +=
                hill->peak *
                exp(-pow(distance_between(water, position_in(water, WATER_P, piece, k), hill->centre) / hill->radius,
                         2));
    }
    return true;
}

static bool start_field(const void *context, int field, RowPiece piece, double *values, Error *error) {
    return evaluate(context, field == WATER_GROUND ? START_GROUND : field - WATER_EVEN_SET, piece, values, error);
}

bool read_start_row(const WaterLoader *loader, int variable, int64_t y, double *values, Error *error) {
    const int64_t nx = loader->water->grid.nx;
    for (int64_t x = 0; x < nx; x += LONGEST_PIECE) {
        if (!evaluate(loader->start, variable, piece_from(y, x, nx), values + x, error)) return false;
    }
    return true;
}

static double *new_whole_array(const WaterLoader *loader, const char *reason) {
    loader->water->grid.whole_start_because = reason;
    return ARENA_NEW(loader->scratch, double, loader->water->grid.problem.site_count);
}

// On a plane, the file has the grid's shape and its values stand where the variable does.
static bool open_file(const WaterLoader *loader, int variable) {
    const Setting *source = setting_find(loader->group, file_keys[variable]);
    if (!source) return true;
    Ingredients *own = &loader->start->of[variable];
    const bool is_wind = variable == WATER_U || variable == WATER_V;
    const ArrayQuantity quantity = is_wind ? (ArrayQuantity){.unit = "m/s"}
                                           : (ArrayQuantity){.unit = "m",
                                                             .gravity = loader->water->constants.gravity,
                                                             .is_elevation = variable == START_GROUND};
    own->is_given = true;
    if (loader->water->is_sphere) {
        own->whole = new_whole_array(loader, "a field from a file is interpolated to the whole sphere at once");
        return own->whole && regrid_to_sphere(loader, source, quantity, is_wind ? variable : WATER_P, own->whole);
    }
    own->file = open_grid_field(&loader->water->grid, source, quantity, loader->scratch, loader->faults);
    return own->file != NULL;
}

static bool misses_every_cell(const WaterProblem *water, const Hill *hill) {
    double nearest = INFINITY;
#pragma omp parallel for reduction(min : nearest) if (water->grid.problem.site_count > 100000)
    for (int64_t cell = 0; cell < water->grid.problem.site_count; cell++)
        nearest = fmin(nearest, distance_between(water, position_of(water, WATER_P, cell), hill->centre));
    return exp(-pow(nearest / hill->radius, 2)) < 0.01;
}

static bool load_hills(const WaterLoader *loader, const char *key, int variable) {
    const WaterProblem *water = loader->water;
    const Setting *list = setting_find(loader->group, key);
    Ingredients *own = &loader->start->of[variable];
    own->hills = ARENA_NEW(loader->arena, Hill, list ? list->child_count : 0);
    if (!own->hills) return false;
    FOR_EACH_CHILD(item, list) {
        const Setting *place = setting_find(item, "centre");
        if (water->is_sphere && fabs(place->last->real) > 90) {
            setting_fault(loader->faults, place, "has the latitude %g; write [longitude, latitude] in degrees",
                          place->last->real);
            return false;
        }
        const double unit = water->is_sphere ? DEGREE : 1;
        const Hill hill = {.centre = {place->first->real * unit, place->last->real * unit},
                           .radius = setting_real(item, "radius"),
                           .peak = water->constants.gravity * setting_real(item, "height")};
        own->hills[own->hill_count++] = hill;
        if (misses_every_cell(water, &hill))
            setting_note(loader->group, "a bump or mountain misses every cell; its radius is in metres");
    }
    return true;
}

// P is held as its departure from the mean of a depth from a file, or else from the deck's depth.
static bool set_base_geopotential(const WaterLoader *loader) {
    const GridProblem *grid = &loader->water->grid;
    WaterConstants *constants = &loader->water->constants;
    const bool is_given = loader->start->of[WATER_P].is_given;
    double sum = 0, depths[LONGEST_PIECE];
    Error error;
    for (int64_t y = 0; is_given && y < grid->ny; y++) {
        for (int64_t x = 0; x < grid->nx; x += LONGEST_PIECE) {
            const RowPiece piece = piece_from(y, x, grid->nx);
            if (!read_base(loader->start, WATER_P, piece, depths, &error)) {
                setting_fault(loader->faults, loader->group, "%s", error.message);
                return false;
            }
            for (int64_t k = 0; k < piece.count; k++) sum += depths[k];
        }
    }
    constants->base_geopotential =
        constants->gravity * (is_given ? sum / (double)grid->problem.site_count : setting_real(loader->group, "depth"));
    return true;
}

// This solves over the whole sphere, so it needs whole arrays.
static bool balance_surface(const WaterLoader *loader) {
    const GridProblem *grid = &loader->water->grid;
    Ingredients *of = loader->start->of;
    const bool has_winds = loader->water->is_sphere && (of[WATER_U].is_given || of[WATER_V].is_given);
    if (of[WATER_P].is_given || !(has_winds || loader->which == WATER_GALEWSKY)) return true;
    double *variables[WATER_VARIABLES];
    for (int k = 0; k < WATER_VARIABLES; k++)
        variables[k] =
            of[k].whole ? of[k].whole : new_whole_array(loader, "its depth is balanced over the whole sphere at once");
    if (loader->scratch->failed_bytes != 0) return false;
#pragma omp parallel for if (grid->problem.site_count > 100000)
    for (int64_t y = 0; y < grid->ny; y++) {
        Error impossible; // on a sphere, files have been read whole
        for (int k = WATER_U; k <= WATER_V; k++)
            (void)read_start_row(loader, k, y, variables[k] + y * grid->nx, &impossible);
    }
    for (int k = 0; k < WATER_VARIABLES; k++) of[k].whole = variables[k];
    return balance_with_winds(loader->water, variables, loader->scratch, has_winds ? MAX_BALANCED_WAVES : 0);
}

bool load_water_start(WaterLoader *loader) {
    GridProblem *grid = &loader->water->grid;
    WaterStart *start = loader->start = ARENA_NEW(loader->arena, WaterStart, 1);
    if (!start) return false;
    *start = (WaterStart){.water = loader->water,
                          .which = loader->which,
                          .amplitude = setting_real(loader->group, "amplitude"),
                          .waves = setting_real(loader->group, "waves")};
    bool ok = open_file(loader, START_GROUND) && load_hills(loader, "mountains", START_GROUND);
    loader->has_ground = start->has_ground = start->of[START_GROUND].is_given || start->of[START_GROUND].hill_count > 0;
    for (int k = 0; k < WATER_VARIABLES; k++) ok &= open_file(loader, k);
    if (!ok || !set_base_geopotential(loader) || !balance_surface(loader) || !load_hills(loader, "bumps", WATER_P))
        return false;
    for (int k = 0; k < WATER_VARIABLES; k++) {
        grid_add_field(grid, WATER_EVEN_SET + k);
        grid_add_field(grid, WATER_ODD_SET + k);
        grid_add_field(grid, WATER_OLD_SET + k);
        grid_set_start(grid, WATER_EVEN_SET + k, start_field, start);
        grid_share_start(grid, WATER_OLD_SET + k, WATER_EVEN_SET + k);
    }
    if (start->has_ground) {
        grid_add_field(grid, WATER_GROUND);
        grid_set_start(grid, WATER_GROUND, start_field, start);
    }
    return loader->arena->failed_bytes == 0;
}
