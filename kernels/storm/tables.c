// The tables that never change: the levels, the ground and the base state. They are worked out in double precision.
#include "kernels/storm/layout.h"

#include <math.h>
#include <string.h>

#define SMAGORINSKY 0.18
#define VON_KARMAN 0.4

DEFINE_LEVEL(Level, Weights, double);
enum { LEVEL_NUMBERS = sizeof(Level) / sizeof(double) };
_Static_assert(LEVEL_NUMBERS % 4 == 0, "a level must have the same count of numbers in single precision");

typedef struct {
    const StormConstants *constants;
    const Level *levels;
} BaseSource;

static void store(const StormConstants *constants, void *values, int64_t index, double value) {
    if (constants->element_bytes == sizeof(float)) {
        ((float *)values)[index] = (float)value;
    } else {
        ((double *)values)[index] = value;
    }
}

static double centre_of(const StormModel *model, int64_t level) {
    return (model->faces[level] + model->faces[level + 1]) / 2;
}

static double lid_of(const StormModel *model) { return model->faces[model->cells[AXIS_Z]]; }

// Beyond the sides it is as any other centred value.
static double ground_height(const StormModel *model, int64_t x, int64_t y) {
    const int64_t nx = model->cells[AXIS_X], ny = model->cells[AXIS_Y];
    if (!model->terrain) return 0;
    return model->terrain[image_of(model->sides[AXIS_Y], false, ny, y).source * nx +
                          image_of(model->sides[AXIS_X], false, nx, x).source];
}

static double pressure_of(double rho_theta, double jacobian) {
    return STORM_P0 * pow(STORM_R_DRY * rho_theta / (jacobian * STORM_P0), HEAT_RATIO);
}

// `depth` is the share of the way through the sponge.
static double sponge_rate(const StormModel *model, double depth) {
    return depth > 0 ? model->sponge.rate * pow(sin(M_PI / 2 * depth), 2) : 0;
}

// Of a face with this many points on its shorter side.
static Weights weights_with(int64_t points) {
    static const Weights orders[] = {
        {.centred = {0}},
        {.centred = {0.5}},
        {.centred = {7.0 / 12, -1.0 / 12}, .upwind = {3.0 / 12, -1.0 / 12}},
        {.centred = {37.0 / 60, -8.0 / 60, 1.0 / 60}, .upwind = {10.0 / 60, -5.0 / 60, 1.0 / 60}}};
    return orders[min_int64(points, COUNT_OF(orders) - 1)];
}

static void set_geometry(const StormModel *model, int64_t k, Level *level) {
    const int64_t nz = model->cells[AXIS_Z], below = max_int64(k - 1, 0);
    const double *faces = model->faces;
    level->weights = weights_with(min_int64(k, nz - k));
    level->w_weights = weights_with(min_int64(k, nz + 1 - k));
    level->face_decay = 1 - faces[k] / lid_of(model);
    if (k == nz) return;
    level->thickness = faces[k + 1] - faces[k];
    level->inverse_thickness = 1 / level->thickness;
    level->decay = 1 - centre_of(model, k) / lid_of(model);
    level->mixing_length =
        pow(SMAGORINSKY * cbrt(model->spacing[AXIS_X] * model->spacing[AXIS_Y] * level->thickness), 2);
    level->inverse_span = 1 / (centre_of(model, min_int64(k + 1, nz - 1)) - centre_of(model, below));
    level->face_inverse_span = 1 / (faces[k + 1] - faces[below]);
    if (k == 0) return;
    level->is_inner = 1;
    level->inverse_gap = 1 / (centre_of(model, k) - centre_of(model, below));
    level->upper_share = (faces[k] - faces[below]) / 2 * level->inverse_gap;
}

static double theta_near(const Level *levels, int64_t nz, int64_t k) {
    return levels[max_int64(0, min_int64(k, nz - 1))].theta;
}

static void set_theta_differences(Level *levels, int64_t nz, int64_t k) {
    Level *level = &levels[k];
    const double below = theta_near(levels, nz, k - 1);
    level->theta_rise = level->theta - below;
    level->theta_span = theta_near(levels, nz, k + 1) - below;
    level->face_theta = below + level->upper_share * level->theta_rise;
    for (int m = 0; m < COUNT_OF(level->weights.centred); m++) {
        const double upper = theta_near(levels, nz, k + m) - level->face_theta,
                     lower = theta_near(levels, nz, k - 1 - m) - level->face_theta;
        level->theta_centred += level->weights.centred[m] * (upper + lower);
        level->theta_upwind += level->weights.upwind[m] * (upper - lower);
    }
}

// The reference of theta_m is the base state's in the first column, as single precision holds it.
static const Level *plan_levels(const StormConstants *constants, Arena *arena, FieldPlan *field) {
    const StormModel *model = &constants->model;
    const int64_t nz = model->cells[AXIS_Z], count = (nz + 1) * LEVEL_NUMBERS;
    Level *levels = ARENA_NEW(arena, Level, nz + 1);
    StormBase *column = ARENA_NEW(arena, StormBase, nz);
    void *values = arena_alloc(arena, count, (size_t)constants->element_bytes);
    if (!levels || !column || !values) return NULL;
    model->column(model->column_context, 0, 0, column);
    for (int64_t k = 0; k <= nz; k++) set_geometry(model, k, &levels[k]);
    for (int64_t k = 0; k < nz; k++) levels[k].theta = (float)(column[k].rho_theta / column[k].density);
    for (int64_t k = 0; k < nz; k++) set_theta_differences(levels, nz, k);
    for (int64_t k = 0; k <= nz; k++) {
        double numbers[LEVEL_NUMBERS];
        memcpy(numbers, &levels[k], sizeof numbers);
        for (int m = 0; m < LEVEL_NUMBERS; m++) store(constants, values, k * LEVEL_NUMBERS + m, numbers[m]);
    }
    *field = (FieldPlan){.shape = field_shaped(count, 1, 1, constants->element_bytes), .start = {.source = values}};
    return levels;
}

// Of a column in the grid, along one axis.
static double centred_slope(const StormModel *model, const int64_t at[2], int axis) {
    static const double weights[] = {45.0 / 60, -9.0 / 60, 1.0 / 60};
    double rise = 0;
    for (int m = 0; m < COUNT_OF(weights); m++) {
        const int64_t x = axis == AXIS_X ? m + 1 : 0, y = m + 1 - x;
        rise += weights[m] * (ground_height(model, at[0] + x, at[1] + y) - ground_height(model, at[0] - x, at[1] - y));
    }
    return rise / model->spacing[axis];
}

// All but GROUND_VAPOUR, for a column that may be a ghost.
static void describe_ground(const StormModel *model, const int64_t at[2], double parts[GROUND_COUNT]) {
    const double height = ground_height(model, at[0], at[1]), jacobian = 1 - height / lid_of(model),
                 roughness = model->surface.roughness;
    int64_t inside[2];
    double depth = 0;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        inside[axis] = image_of(model->sides[axis], false, model->cells[axis], at[axis]).source;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        const int64_t cells = model->cells[axis], to_side = min_int64(inside[axis], cells - 1 - inside[axis]);
        const int outward = model->sides[axis] == STORM_PERIODIC ? 0 : at[axis] == 0 ? -1 : at[axis] == cells;
        const double width = model->sponge.side_width[axis];
        if (width > 0) depth = fmax(depth, 1 - ((double)to_side + 0.5) * model->spacing[axis] / width);
        parts[GROUND_SLOPE_X + axis] = centred_slope(model, inside, axis);
        parts[GROUND_FACE_SLOPE_X + axis] =
            (height - ground_height(model, at[0] - (axis == AXIS_X), at[1] - (axis == AXIS_Y))) / model->spacing[axis];
        parts[GROUND_IS_INNER_X + axis] = outward == 0;
        parts[GROUND_OUTWARD_X + axis] = model->sides[axis] == STORM_OPEN ? outward : 0;
    }
    parts[GROUND_HEIGHT] = height;
    parts[GROUND_JACOBIAN] = jacobian;
    parts[GROUND_INVERSE_JACOBIAN] = 1 / jacobian;
    parts[GROUND_SPONGE_RATE] = sponge_rate(model, depth);
    parts[GROUND_MIXING_SCALE] = cbrt(jacobian * jacobian);
    parts[GROUND_DRAG] = roughness > 0 ? pow(VON_KARMAN / log(jacobian * centre_of(model, 0) / roughness), 2) : 0;
}

static double ground_vapour(const StormSurface *surface, double pressure) {
    const double t = surface->theta * pow(pressure / STORM_P0, STORM_R_DRY / STORM_CP_DRY);
    const double saturated = 611.2 * exp(17.67 * (t - 273.15) / (t - 29.65));
    return surface->wetness * saturated / (VAPOUR_LIGHTNESS * (pressure - saturated));
}

static bool plan_ground(const StormConstants *constants, Arena *arena, FieldPlan *field) {
    const StormModel *model = &constants->model;
    const int64_t nx = model->cells[AXIS_X], ny = model->cells[AXIS_Y], row = GROUND_COUNT * constants->pitch;
    const int64_t count = constants->lead + (ny + GHOSTS) * row;
    const bool evaporates = model->surface.exchange > 0 && model->water_count > 0;
    void *values = arena_alloc(arena, count, (size_t)constants->element_bytes);
    StormBase *column = ARENA_NEW(arena, StormBase, model->cells[AXIS_Z]);
    if (!values || !column) return false;
    model->column(model->column_context, 0, 0, column);
    for (int64_t y = -LOW_GHOSTS; y < ny + HIGH_GHOSTS; y++) {
        for (int64_t x = -LOW_GHOSTS; x < nx + HIGH_GHOSTS; x++) {
            double parts[GROUND_COUNT] = {0};
            describe_ground(model, (const int64_t[]){x, y}, parts);
            if (evaporates && x >= 0 && x < nx && y >= 0 && y < ny) {
                if (model->terrain) model->column(model->column_context, x, y, column);
                parts[GROUND_VAPOUR] =
                    ground_vapour(&model->surface, pressure_of(column->rho_theta, parts[GROUND_JACOBIAN]));
            }
            for (int part = 0; part < GROUND_COUNT; part++)
                store(constants, values, constants->lead + (y + LOW_GHOSTS) * row + part * constants->pitch + x,
                      parts[part]);
        }
    }
    *field = (FieldPlan){.shape = field_shaped(count, 1, 1, constants->element_bytes), .start = {.source = values}};
    return true;
}

// `column` is scratch.
static void set_base_column(const BaseSource *source, int64_t x, int64_t y, StormBase *column, void *plane) {
    const StormConstants *constants = source->constants;
    const StormModel *model = &constants->model;
    const int64_t nz = model->cells[AXIS_Z];
    const double ground = ground_height(model, x, y), lid = lid_of(model), jacobian = 1 - ground / lid;
    model->column(model->column_context, model->terrain ? x : 0, y, column);
    for (int64_t k = 0; k < nz; k++) {
        const StormBase *air = &column[k];
        const double reference = source->levels[k].theta,
                     in_sponge = ground + jacobian * centre_of(model, k) - model->sponge.base;
        const double parts[BASE_COUNT] = {
            [BASE_DENSITY] = air->density,
            [BASE_THETA] = air->rho_theta / air->density - reference,
            [BASE_PRESSURE] = pressure_of(air->rho_theta, jacobian),
            [BASE_WATER] = air->water,
            [BASE_SPONGE_THETA] = air->theta - reference,
            [BASE_SPONGE_RATE] = in_sponge > 0 ? sponge_rate(model, in_sponge / (lid - model->sponge.base)) : 0,
            [BASE_WIND_X] = air->wind[AXIS_X],
            [BASE_WIND_Y] = air->wind[AXIS_Y]};
        for (int part = 0; part < BASE_COUNT; part++)
            store(constants, plane, constants->lead + (part * nz + k) * constants->pitch + x, parts[part]);
    }
}

// A FieldStart. It is always asked for whole rows of the field, which are planes.
static bool fill_base(const void *opaque, int64_t first, int64_t count, void *values, Error *error) {
    enum { COLUMNS_AT_ONCE = 64 };
    const BaseSource *source = opaque;
    const StormConstants *constants = source->constants;
    const int64_t nx = constants->model.cells[AXIS_X], nz = constants->model.cells[AXIS_Z],
                  plane = constants->base_plane;
    Arena arena = {0};
    StormBase *columns = ARENA_NEW(&arena, StormBase, COLUMNS_AT_ONCE * nz);
    const bool ok = arena_ok(&arena, error);
    memset(values, 0, (size_t)(count * constants->element_bytes));
#pragma omp parallel for schedule(static) if (count > 1 << 18)
    for (int64_t slot = 0; slot < (ok ? COLUMNS_AT_ONCE : 0); slot++) {
        const int64_t total = count / plane * nx;
        for (int64_t k = total * slot / COLUMNS_AT_ONCE; k < total * (slot + 1) / COLUMNS_AT_ONCE; k++)
            set_base_column(source, k % nx, first / plane + k / nx, columns + slot * nz,
                            (char *)values + k / nx * plane * constants->element_bytes);
    }
    arena_free(&arena);
    return ok;
}

static int64_t first_sponge_level(const StormModel *model) {
    const int64_t nz = model->cells[AXIS_Z];
    if (!(model->sponge.rate > 0)) return nz;
    if (model->sponge.side_width[AXIS_X] > 0 || model->sponge.side_width[AXIS_Y] > 0) return 0;
    double highest = 0;
    for (int64_t k = 0; model->terrain && k < model->cells[AXIS_X] * model->cells[AXIS_Y]; k++)
        highest = fmax(highest, model->terrain[k]);
    int64_t level = 0;
    while (level < nz && highest + (1 - highest / lid_of(model)) * centre_of(model, level) <= model->sponge.base)
        level++;
    return level;
}

bool plan_storm_tables(StormConstants *constants, Arena *arena, GridPlan *plan) {
    const StormModel *model = &constants->model;
    FieldPlan *fields = plan->fields + work_field(model, 0);
    BaseSource *source = ARENA_NEW(arena, BaseSource, 1);
    if (!source) return false;
    *source = (BaseSource){.constants = constants, .levels = plan_levels(constants, arena, &fields[TABLE_LEVELS])};
    const bool has_planes = model->terrain && is_3d(model);
    fields[TABLE_BASE] =
        (FieldPlan){.shape = field_shaped(constants->base_plane, has_planes ? model->cells[AXIS_Y] : 1, 1,
                                          constants->element_bytes),
                    .start = {.fill = fill_base, .source = source},
                    .placement = has_planes ? FIELD_SPLIT : FIELD_REPLICATED,
                    .margin_bytes = has_planes ? 2 * constants->base_plane * constants->element_bytes : ROW_ALIGNMENT};
    constants->first_sponge_level = first_sponge_level(model);
    return source->levels && plan_ground(constants, arena, &fields[TABLE_GROUND]);
}
