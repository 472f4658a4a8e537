#include "validation/reference/storm/box.h"

#include <string.h>

enum { FIXED_ARRAYS = 12, DYNAMIC_VARIABLES = 2 + AXIS_COUNT, DIAGNOSED_ARRAYS = 13 };

int arrays_in_box(const StormModel *model) {
    return FIXED_ARRAYS + DIAGNOSED_ARRAYS + TEMPORARY_COUNT + CACHED_COUNT + 5 * DYNAMIC_VARIABLES +
           3 * storm_scalar_count(model);
}

// The point inside that a ghost repeats. On a wall, the wind across it changes sign.
static int64_t source_of_ghost(StormSide side, int64_t n, bool is_face, int64_t ghost, double *sign) {
    *sign = 1;
    if (side == STORM_PERIODIC) return (ghost % n + n) % n;
    if (side == STORM_OPEN) return ghost < 0 ? 0 : n - !is_face;
    const int64_t folded = (ghost % (2 * n) + 2 * n) % (2 * n);
    if (is_face) *sign = folded % n == 0 ? 0 : folded > n ? -1 : 1;
    return folded < n ? folded : 2 * n - !is_face - folded;
}

void extend_past_sides(const Box *box, double *values, Stagger stagger) {
    for (int axis = AXIS_X; axis <= (box->is_3d ? AXIS_Y : AXIS_X); axis++) {
        const int other = AXIS_X + AXIS_Y - axis;
        const int64_t n = box->n[axis], margin = box->stride[other] ? GHOSTS : 0;
        const int64_t across = box->stride[other] ? box->n[other] + GHOSTS + 1 : 1;
        for (int64_t ghost = -GHOSTS; ghost <= n + GHOSTS; ghost = ghost == -1 ? n : ghost + 1) {
            double sign;
            const int64_t source = source_of_ghost(box->model->sides[axis], n, stagger & ON_FACE(axis), ghost, &sign);
            for (int64_t k = 0; k <= box->n[AXIS_Z]; k++) {
                for (int64_t m = -margin; m < across; m++) {
                    double *line = values + index_at(box, 0, 0, k) + m * box->stride[other];
                    line[ghost * box->stride[axis]] = sign * line[source * box->stride[axis]];
                }
            }
        }
    }
}

void copy_values(const Box *box, double *to, const double *from) { memcpy(to, from, (size_t)box->size * sizeof *to); }
void zero_values(const Box *box, double *values) { memset(values, 0, (size_t)box->size * sizeof *values); }

// The state keeps the last faces of an open side in the last cells, and the ground's rain in the top ones.
static void exchange(const Box *box, const GridState *state, int field, double *values, bool is_loading) {
    if (box->array_of_field[field] < 0) return;
    double *held = state->values[box->array_of_field[field]];
    const int64_t nx = box->n[AXIS_X], ny = box->n[AXIS_Y], nz = box->n[AXIS_Z];
    FOR_POINTS(box, CENTRED) {
        if ((field == STORM_EAST_FACE && i < nx - 1) || (field == STORM_NORTH_FACE && j < ny - 1) ||
            (field == STORM_GROUND_RAIN && k < nz - 1))
            continue;
        const int64_t cell = (k * ny + j) * nx + i;
        const int64_t place = field == STORM_EAST_FACE     ? index_at(box, nx, j, k)
                              : field == STORM_NORTH_FACE  ? index_at(box, i, ny, k)
                              : field == STORM_GROUND_RAIN ? index_at(box, i, j, 0)
                                                           : c;
        if (is_loading) values[place] = held[cell];
        if (!is_loading) held[cell] = values[place];
    }
}

static void exchange_all(const Box *box, const GridState *state, bool is_loading) {
    const Variables *now = &box->now;
    exchange(box, state, STORM_DENSITY, now->density, is_loading);
    exchange(box, state, STORM_RHO_THETA, now->rho_theta, is_loading);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        exchange(box, state, STORM_MOMENTUM_X + axis, now->momentum[axis], is_loading);
    exchange(box, state, STORM_EAST_FACE, now->momentum[AXIS_X], is_loading);
    exchange(box, state, STORM_NORTH_FACE, now->momentum[AXIS_Y], is_loading);
    exchange(box, state, STORM_GROUND_RAIN, box->rain, is_loading);
    for (int s = 0; s < box->scalar_count; s++) exchange(box, state, STORM_SCALARS + s, now->scalars[s], is_loading);
}

Box *load_box(const GridState *state) {
    Box *box = state->own;
    box->state = state;
    exchange_all(box, state, true);
    extend_past_sides(box, box->now.density, CENTRED);
    extend_past_sides(box, box->now.rho_theta, CENTRED);
    for (int axis = 0; axis < AXIS_COUNT; axis++) extend_past_sides(box, box->now.momentum[axis], ON_FACE(axis));
    for (int s = 0; s < box->scalar_count; s++) extend_past_sides(box, box->now.scalars[s], CENTRED);
    return box;
}

void store_box(const Box *box, GridState *state) { exchange_all(box, state, false); }

static bool measure_box(const GridState *state, Box *box, Arena *arena, Error *error) {
    const Cell *cells = state->cells;
    int64_t nx = 1;
    while (nx < state->count && cells[nx].at[AXIS_X] > cells[nx - 1].at[AXIS_X]) nx++;
    const int64_t nz = state->grid->nz, ny = state->count / nz / nx;
    bool is_box = nx * ny * nz == state->count;
    for (int64_t k = 0; is_box && k < state->count; k++) {
        is_box = cells[k].at[AXIS_X] == cells[k % nx].at[AXIS_X] &&
                 cells[k].at[AXIS_Y] == cells[k / nx % ny * nx].at[AXIS_Y] && cells[k].at[AXIS_Z] == k / nx / ny;
    }
    if (!is_box) return FAIL(error, "the patch is not made of whole columns");
    const int64_t width = nx + 2 * GHOSTS + 1, level = width * (box->is_3d ? ny + 2 * GHOSTS + 1 : 1);
    memcpy(box->n, (int64_t[]){nx, ny, nz}, sizeof box->n);
    memcpy(box->stride, (int64_t[]){1, box->is_3d ? width : 0, level}, sizeof box->stride);
    box->origin = level + GHOSTS * box->stride[AXIS_Y] + GHOSTS;
    box->size = level * (nz + 3);
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        box->grid_index[axis] = ARENA_NEW(arena, int64_t, box->n[axis]);
        for (int64_t k = 0; box->grid_index[axis] && k < box->n[axis]; k++)
            box->grid_index[axis][k] = cells[axis == AXIS_X ? k : k * nx].at[axis];
    }
    return arena_ok(arena, error);
}

static void allocate_list(const Box *box, double **arrays, int count, Arena *arena) {
    for (int k = 0; arrays && k < count; k++) arrays[k] = ARENA_NEW(arena, double, box->size);
}

static void allocate_variables(const Box *box, Variables *variables, int scalar_count, Arena *arena) {
    allocate_list(box, &variables->density, 1, arena);
    allocate_list(box, &variables->rho_theta, 1, arena);
    allocate_list(box, variables->momentum, AXIS_COUNT, arena);
    variables->scalars = ARENA_NEW(arena, double *, scalar_count + 1);
    allocate_list(box, variables->scalars, scalar_count, arena);
}

static void allocate_arrays(Box *box, const GridState *state, Arena *arena) {
    double **singles[] = {
        &box->ground,     &box->jacobian,      &box->sponge_rate,     &box->base.density, &box->base.rho_theta,
        &box->base.water, &box->base.pressure, &box->base.theta,      &box->rain,         &box->density,
        &box->theta,      &box->dry_share,     &box->excess_pressure, &box->excess_mass,  &box->mass_flux[AXIS_Z]};
    for (int k = 0; k < COUNT_OF(singles); k++) allocate_list(box, singles[k], 1, arena);
    allocate_list(box, box->slope_at_w, 2, arena);
    allocate_list(box, box->base.wind, 2, arena);
    allocate_list(box, box->velocity, AXIS_COUNT, arena);
    allocate_list(box, box->mean_flux, AXIS_COUNT, arena);
    allocate_list(box, box->temporary, TEMPORARY_COUNT, arena);
    box->largest_scalars = ARENA_NEW(arena, double, box->scalar_count + 1);
    allocate_variables(box, &box->start, box->scalar_count, arena);
    allocate_variables(box, &box->now, box->scalar_count, arena);
    allocate_variables(box, &box->sources, box->scalar_count, arena);
    allocate_variables(box, &box->rates, 0, arena);
    allocate_variables(box, &box->departures, 0, arena);
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) box->mass_flux[axis] = box->now.momentum[axis];
    for (int copy = 0; copy <= (state->is_judge ? TWIN_COUNT : 0); copy++) {
        for (int k = 0; k < CACHED_COUNT; k++) box->cached[copy][k] = ARENA_NEW(arena, double, state->count);
    }
    double **levels[] = {&box->zeta, &box->thickness, &box->gap, &box->upper_weight};
    for (int k = 0; k < COUNT_OF(levels); k++) *levels[k] = ARENA_NEW(arena, double, box->n[AXIS_Z] + 1);
}

static void set_levels(Box *box) {
    const double *faces = box->model->faces;
    for (int64_t k = 0; k < box->n[AXIS_Z]; k++) {
        box->zeta[k] = (faces[k] + faces[k + 1]) / 2;
        box->thickness[k] = faces[k + 1] - faces[k];
        if (k > 0) box->gap[k] = box->zeta[k] - box->zeta[k - 1];
        if (k > 0) box->upper_weight[k] = box->thickness[k - 1] / (2 * box->gap[k]);
    }
}

static double sponge_rate(const StormModel *model, const int64_t column[2], double height) {
    const double lid = model->faces[model->cells[AXIS_Z]];
    double depth = height > model->sponge.base ? (height - model->sponge.base) / (lid - model->sponge.base) : 0;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        const double width = model->sponge.side_width[axis];
        const int64_t cells_to_side = min_int64(column[axis], model->cells[axis] - 1 - column[axis]);
        if (width > 0) depth = fmax(depth, 1 - ((double)cells_to_side + 0.5) * model->spacing[axis] / width);
    }
    return model->sponge.rate * pow(sin(M_PI / 2 * depth), 2);
}

// `levels` has room for a row of columns.
static void set_row(Box *box, int64_t j, StormBase *levels) {
    const StormModel *model = box->model;
    const int64_t nz = box->n[AXIS_Z];
#pragma omp parallel for num_threads(box->threads) if (model->terrain)
    for (int64_t i = 0; i < box->n[AXIS_X]; i++) {
        const int64_t at[2] = {box->grid_index[AXIS_X][i], box->grid_index[AXIS_Y][j]};
        const double ground = model->terrain ? model->terrain[at[AXIS_Y] * model->cells[AXIS_X] + at[AXIS_X]] : 0;
        const double jacobian = 1 - ground / model->faces[nz];
        StormBase *column = model->terrain ? levels + i * nz : levels;
        if (model->terrain) model->column(model->column_context, at[AXIS_X], at[AXIS_Y], column);
        for (int64_t k = 0, c = index_at(box, i, j, 0); k <= nz; k++, c += box->stride[AXIS_Z]) {
            box->ground[c] = ground, box->jacobian[c] = jacobian;
            if (k == nz) break;
            box->base.density[c] = column[k].density;
            box->base.rho_theta[c] = column[k].rho_theta;
            box->base.water[c] = column[k].water;
            box->base.pressure[c] = STORM_P0 * pow(STORM_R_DRY * column[k].rho_theta / (jacobian * STORM_P0), GAMMA);
            box->base.theta[c] = column[k].theta;
            for (int axis = AXIS_X; axis <= AXIS_Y; axis++) box->base.wind[axis][c] = column[k].wind[axis];
            box->sponge_rate[c] = sponge_rate(model, at, ground + jacobian * box->zeta[k]);
        }
    }
}

// A second-order slope does not match fifth-order advection, and distorts the waves over short ridges.
static void set_slopes(Box *box) {
    const double *h = box->ground, *faces = box->model->faces;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        const int64_t s = box->stride[axis];
        FOR_POINTS(box, ON_FACE(AXIS_Z)) {
            box->slope_at_w[axis][c] =
                (1 - faces[k] / faces[box->n[AXIS_Z]]) *
                (45 * (h[c + s] - h[c - s]) - 9 * (h[c + 2 * s] - h[c - 2 * s]) + (h[c + 3 * s] - h[c - 3 * s])) /
                (60 * box->model->spacing[axis]);
        }
        extend_past_sides(box, box->slope_at_w[axis], CENTRED);
    }
}

bool prepare_box(GridState *state, Error *error) {
    Arena *arena = &state->arena;
    const StormModel *model = &((const StormProblem *)state->grid)->model;
    Box *box = state->own = ARENA_NEW(arena, Box, 1);
    if (!arena_ok(arena, error)) return false;
    *box = (Box){.model = model,
                 .threads = state->threads,
                 .scalar_count = storm_scalar_count(model),
                 .is_3d = model->cells[AXIS_Y] > 1};
    if (!measure_box(state, box, arena, error)) return false;
    allocate_arrays(box, state, arena);
    StormBase *levels = ARENA_NEW(arena, StormBase, box->n[AXIS_Z] * (model->terrain ? box->n[AXIS_X] : 1));
    box->array_of_field = ARENA_NEW(arena, int, STORM_SCALARS + box->scalar_count);
    if (!arena_ok(arena, error)) return false;
    for (int field = 0; field < STORM_SCALARS + box->scalar_count; field++)
        box->array_of_field[field] = storm_array_of_field(state->grid, field);
    set_levels(box);
    if (!model->terrain) model->column(model->column_context, 0, 0, levels);
    for (int64_t j = 0; j < box->n[AXIS_Y]; j++) set_row(box, j, levels);
    double *fixed[] = {box->ground,       box->jacobian,     box->sponge_rate,  box->base.density,
                       box->base.wind[0], box->base.wind[1], box->base.pressure};
    for (int k = 0; k < COUNT_OF(fixed); k++) extend_past_sides(box, fixed[k], CENTRED);
    set_slopes(box);
    return true;
}
