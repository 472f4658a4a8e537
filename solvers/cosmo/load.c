#include "solvers/cosmo/cosmo.h"

#include "kernels/runtime/philox.h"
#include "solvers/grid/inputs.h"
#include <inttypes.h>
#include <string.h>

enum { RIM = 2, MAX_INPUTS = 5 };

// With the physical sign, a step multiplies a checkerboard by 1 - 64 c.
#define STABLE_COEFFICIENT (1.0 / 32)

#define DEFAULT_STRENGTH 0.01

// Elimination loses the digits by which a pivot is smaller than its row. A pivot of this many roundings keeps three
// digits.
#define SMALLEST_PIVOT 1000

typedef struct {
    const char *key;
    int field;
    double least, most; // of its random values
    int extra_columns;
} InputSpec;

// The wind is weak enough to keep the system diagonally dominant.
static const InputSpec input_specs[][MAX_INPUTS + 1] = {
    [COSMO_DIFFUSION] = {{"field", DIFFUSION_EVEN, 0, 1},
                         {"coefficient", DIFFUSION_COEFFICIENT, 0, STABLE_COEFFICIENT / 2}},
    [COSMO_ADVECTION] = {{"tendency", ADVECTION_TENDENCY, 0, 1},
                         {"slow_tendency", ADVECTION_SLOW_TENDENCY, 0, 1},
                         {"u_stage", ADVECTION_STAGE, 0, 1},
                         {"u_pos", ADVECTION_POSITION, 0, 1},
                         {"wcon", ADVECTION_WIND, -0.05, 0.05, 1}},
};

typedef struct {
    Setting *group;
    const InputSpec *specs;
    GridInput *files[MAX_INPUTS]; // NULL for an array that the deck does not name
    Arena *arena;
    Faults *faults;
    CosmoProblem *cosmo;
} Loader;

DEFINE_KERNEL_FAMILY(cosmo)

// What a field starts from.
typedef struct {
    const InputSpec *spec;
    int64_t nx, ny; // of the field
    const GridInput *file;
    int64_t rim; // that the file lacks
    double constant;
    uint64_t seed;
} Start;

static bool start_at_random(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)error;
    const Start *start = context;
    const int64_t first = piece.row * start->nx + piece.first_x;
    const double least = start->spec->least, step = (start->spec->most - least) * 0x1p-32;
    for (int64_t k = 0; k < piece.count;) {
        const RandomBits bits = random_bits(start->seed, 0, (first + k) / 4, (uint32_t)field);
        for (int64_t word = (first + k) % 4; word < 4 && k < piece.count; word++)
            values[k++] = least + step * bits.word[word];
    }
    return true;
}

static bool start_constant(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field, (void)error;
    for (int64_t k = 0; k < piece.count; k++) values[k] = ((const Start *)context)->constant;
    return true;
}

// A coefficient without the rim leaves it at zero, so that the rim never changes.
static bool start_from_file(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field;
    const Start *start = context;
    const int64_t rim = start->rim, nx = start->nx - 2 * rim, ny = start->ny - 2 * rim, y = piece.row % start->ny - rim;
    const int64_t first = max_int64(rim, piece.first_x), end = min_int64(rim + nx, piece.first_x + piece.count);
    const RowPiece in_file = {.row = piece.row / start->ny * ny + y, .first_x = first - rim, .count = end - first};
    memset(values, 0, (size_t)piece.count * sizeof *values);
    return y < 0 || y >= ny || end <= first ||
           read_piece(start->file, nx, in_file, values + (first - piece.first_x), error);
}

static bool check_file(const Loader *loader, const Field *shape, GridInput *file, int64_t rim) {
    const int64_t *found = file->stream.array.shape,
                  cells[AXIS_COUNT] = {shape->nx - 2 * rim, shape->ny - 2 * rim, shape->nz};
    if (found[0] == cells[AXIS_Z] && found[1] == cells[AXIS_Y] && found[2] == cells[AXIS_X])
        return check_input_values(&loader->cosmo->grid, cells, file, loader->faults);
    setting_fault(loader->faults, file->stream.group,
                  "its shape is %s as [z, y, x], and the grid needs %s; \"axes\" tells another order",
                  format_shape(found, 3).text, format_shape((int64_t[]){shape->nz, shape->ny, shape->nx}, 3).text);
    return false;
}

static bool load_input(const Loader *loader, int index) {
    const InputSpec *spec = &loader->specs[index];
    GridProblem *grid = &loader->cosmo->grid;
    GridInput *file = loader->files[index];
    grid_add_shaped_field(grid, spec->field, grid->nx + spec->extra_columns, grid->ny, grid->nz, FIELD_SPLIT);
    const Field *shape = &grid->plan.fields[spec->field].shape;
    const bool is_coefficient = strcmp(spec->key, "coefficient") == 0;
    const Setting *strength = is_coefficient ? setting_find(loader->group, "strength") : NULL;
    Start *start = ARENA_NEW(loader->arena, Start, 1);
    if (!start) return false;
    *start = (Start){.spec = spec,
                     .nx = shape->nx,
                     .ny = shape->ny,
                     .file = file,
                     .rim = file && is_coefficient && file->stream.array.shape[2] < shape->nx ? RIM : 0,
                     .constant = strength ? strength->real : 0,
                     .seed = (uint64_t)setting_integer(loader->group, "seed")};
    grid_set_start(grid, spec->field, file ? start_from_file : strength ? start_constant : start_at_random, start);
    return !file || check_file(loader, shape, file, start->rim);
}

// Of a field's starting values. With `stops_if_varied` it may cover only the first that differ.
static bool find_range(const Loader *loader, int field, bool stops_if_varied, double *least, double *most) {
    const GridProblem *grid = &loader->cosmo->grid;
    double values[LONGEST_PIECE], low = INFINITY, high = -INFINITY;
    Error error;
    for (int64_t first = 0; first < grid->problem.site_count && !(stops_if_varied && low < high);
         first += LONGEST_PIECE) {
        const int64_t count = min_int64(LONGEST_PIECE, grid->problem.site_count - first);
        if (!grid_read_start(grid, field, first, count, values, &error)) {
            setting_fault(loader->faults, loader->group, "%s", error.message);
            return false;
        }
        for (int64_t k = 0; k < count; k++)
            low = values[k] < low ? values[k] : low, high = values[k] > high ? values[k] : high;
    }
    *least = low, *most = high;
    return true;
}

// Without `cells`, the first array that is read gives the size.
static bool find_cells(Loader *loader, int64_t cells[3]) {
    for (int k = 0; !setting_find(loader->group, "cells") && loader->specs[k].key; k++) {
        if (!loader->files[k]) continue;
        const int64_t *shape = loader->files[k]->stream.array.shape;
        Setting *list = setting_resolve(loader->arena, loader->group, "cells", NULL);
        for (int axis = 0; axis < 3; axis++) {
            const int64_t length = max_int64(1, shape[2 - axis] - (axis == 0 ? loader->specs[k].extra_columns : 0));
            setting_resolve(loader->arena, list, NULL, arena_format(loader->arena, "%" PRId64, length));
        }
    }
    int axis = 0;
    FOR_EACH_CHILD(item, setting_find(loader->group, "cells")) cells[axis++] = item->integer;
    if (axis < 3)
        setting_fault(loader->faults, loader->group,
                      "\"cells\" is missing; add it as [nx, ny, nz], or name an input array");
    return axis == 3;
}

static bool describe_diffusion(Loader *loader) {
    CosmoProblem *cosmo = loader->cosmo;
    GridProblem *grid = &cosmo->grid;
    setting_or(loader->arena, loader->group, "sign", "physical");
    cosmo->constants.sign = setting_integer(loader->group, "sign") == 0 ? 1 : -1;
    grid_add_field(grid, DIFFUSION_ODD);
    // Levels are independent, so a step needs no ghosts.
    grid_add_read(grid, PASS_QUANTITIES, DIFFUSION_EVEN, DIFFUSION_ODD, 0, loader->arena);
    grid_add_array(grid, "field", "1", ROLE_OUTPUT | ROLE_STATE, held_in(DIFFUSION_EVEN, DIFFUSION_ODD));
    grid->problem.steps_per_cycle = BLOCKED_STEPS;
    grid->bytes_per_cell = 3.0 * (double)element_size(grid->type);
    grid->operations_per_cell = 16; // one Laplacian, two limited fluxes and the update

    // A random coefficient is always stable, so it matters only that it varies.
    const bool is_generated = !setting_find(loader->group, "coefficient");
    double least = 0, most = 0;
    if (!find_range(loader, DIFFUSION_COEFFICIENT, is_generated, &least, &most)) return false;
    most = fmax(0, most);
    if (least == most) { // what leaves a cell then enters its neighbour
        double lowest = 0, highest = 0;
        if (!find_range(loader, DIFFUSION_EVEN, false, &lowest, &highest)) return false;
        const double largest_value = fmax(-lowest, highest);
        const double rounding = 8 * grid_rounding(grid) * largest_value * (1 + 64 * most) + grid_underflow(grid);
        const double summation = grid_summation_error(grid) * largest_value;
        grid_add_invariant(grid, (Invariant){.observable = COSMO_MEAN,
                                             .scale_observable = COSMO_MEAN,
                                             .absolute = summation,
                                             .absolute_per_step = rounding});
    }
    // One step with a sign that the deck names is an application of the stencil, whatever it does to the field.
    const bool is_one_application = grid->problem.step_count <= setting_is_given(loader->group, "sign");
    if (cosmo->constants.sign > 0 || is_one_application || (least >= 0 && most <= STABLE_COEFFICIENT)) return true;
    setting_fault(loader->faults, loader->group,
                  "the coefficient runs from %g to %g, and diffusion is stable only from 0 to %g; lower it, or set "
                  "sign = \"benchmark\" for the published stencil",
                  least, most, STABLE_COEFFICIENT);
    return false;
}

static void shape_advection_scratch(StepContext *context, bool is_on_gpu) {
    const Field grid = context->fields[ADVECTION_RESULT];
    context->fields[ADVECTION_SCRATCH] =
        is_on_gpu ? grid : field_shaped(CPU_COLUMNS, 2 * grid.nz, context->threads, grid.element_bytes);
}

static void describe_advection(GridProblem *grid) {
    grid->plan.fields[ADVECTION_RESULT] = grid->plan.fields[ADVECTION_TENDENCY];
    grid->plan.shape_scratch = shape_advection_scratch;
    // Columns are independent, so a step needs no ghosts.
    grid->plan.split = (Split){.axis = AXIS_Y};
    grid_add_read(grid, PASS_QUANTITIES, ADVECTION_RESULT, ADVECTION_RESULT, 0, grid->arena);
    grid_add_array(grid, "tendency", "1", ROLE_OUTPUT | ROLE_STATE, held_in(ADVECTION_RESULT, ADVECTION_RESULT));
    grid->bytes_per_cell = 6.0 * (double)element_size(grid->type);
    grid->operations_per_cell = 22;
}

// Eliminates in the columns of a piece of the lowest level.
static bool check_pivots_above(const GridProblem *grid, RowPiece piece, Error *error) {
    double below[LONGEST_PIECE] = {0}, upper[LONGEST_PIECE] = {0}, wind[LONGEST_PIECE + 1];
    for (int64_t z = 0; z < grid->nz; z++) {
        const bool is_top = z + 1 == grid->nz;
        const int64_t row = z * grid->ny + piece.row, first_face = (row + grid->ny) * (grid->nx + 1) + piece.first_x;
        if (!is_top && !grid_read_start(grid, ADVECTION_WIND, first_face, piece.count + 1, wind, error)) return false;
        for (int64_t k = 0; k < piece.count; k++) {
            const double above = is_top ? 0 : (wind[k] + wind[k + 1]) / 8;
            const double pivot = ADVECTION_INVERSE_DT + below[k] - above + below[k] * upper[k];
            if (!(fabs(pivot) >
                  SMALLEST_PIVOT * grid_rounding(grid) * (ADVECTION_INVERSE_DT + fabs(below[k]) + fabs(above))))
                return FAIL(
                    error,
                    "leaves a pivot of %.3g at %s, and the solution would be lost in rounding; any wind within "
                    "0.15 is safe",
                    pivot,
                    name_cell(grid, (int64_t[]){grid->nx, grid->ny, grid->nz}, row * grid->nx + piece.first_x + k)
                        .text);
            upper[k] = above / pivot, below[k] = above;
        }
    }
    return true;
}

// The kernels do not pivot, which is safe only while the pivots stay large. A random wind keeps them so.
static bool check_pivots(const Loader *loader) {
    const GridProblem *grid = &loader->cosmo->grid;
    const Setting *source = setting_find(loader->group, "wcon");
    Error error;
    for (int64_t y = 0; source && y < grid->ny; y++) {
        for (int64_t x = 0; x < grid->nx; x += LONGEST_PIECE) {
            if (check_pivots_above(grid, piece_from(y, x, grid->nx), &error)) continue;
            setting_fault(loader->faults, source, "%s", error.message);
            return false;
        }
    }
    return true;
}

// Random values beside a user's own would spoil the answer, so the deck must ask for them with a seed.
static bool settle_missing_arrays(const Loader *loader) {
    Setting *group = loader->group;
    const char *read = NULL, *missing = NULL;
    for (const InputSpec *spec = loader->specs; spec->key; spec++)
        *(setting_find(group, spec->key) ? &read : &missing) = spec->key;
    if (!read || !missing || setting_is_given(group, "seed")) return true;
    if (strcmp(missing, "coefficient") == 0) {
        setting_real_or(loader->arena, group, "strength", DEFAULT_STRENGTH);
        return true;
    }
    setting_fault(loader->faults, group,
                  "\"%s\" is read, and \"%s\" is missing; add it, or add a \"seed\" to fill it with random values",
                  read, missing);
    return false;
}

static bool load(Loader *loader, Arena *scratch) {
    GridProblem *grid = &loader->cosmo->grid;
    const int64_t faults_before = loader->faults->count;
    Error error;
    int count = 0;
    double cells_known = cells_in_list(setting_find(loader->group, "cells"));
    for (; loader->specs[count].key; count++) {
        const Setting *source = setting_find(loader->group, loader->specs[count].key);
        const ArrayForm form = {"zyx", .most_values = 2 * cells_known}; // an array may have one more column
        if (source) loader->files[count] = open_grid_input(grid, source, form, scratch, loader->faults);
        if (cells_known == 0 && loader->files[count] && strcmp(loader->specs[count].key, "coefficient") != 0)
            cells_known = (double)loader->files[count]->stream.array.count;
    }
    int64_t cells[3] = {0};
    if (loader->faults->count > faults_before || loader->arena->failed_bytes != 0 || !settle_missing_arrays(loader) ||
        !find_cells(loader, cells))
        return false;
    if (!grid_set_size(grid, loader->group, cells, count, &error)) {
        setting_fault(loader->faults, loader->group, "%s", error.message);
        return false;
    }
    bool ok = true;
    for (int k = 0; k < count; k++) ok &= load_input(loader, k);
    if (!ok) return false;
    grid_add_total(grid, "mean", NULL, (Total){.quantity = 0, .statistic = STATISTIC_MEAN, .factor = 1});
    grid_add_total(grid, "minimum", NULL, (Total){.quantity = 0, .statistic = STATISTIC_LEAST, .factor = 1});
    grid_add_total(grid, "maximum", NULL, (Total){.quantity = 0, .statistic = STATISTIC_MOST, .factor = 1});
    grid->problem.headline =
        arena_format(loader->arena, "%s on %s cells, %" PRId64 " steps", setting_text(loader->group, "operation"),
                     grid_size_text(grid).text, grid->problem.step_count);
    if (loader->cosmo->constants.operation == COSMO_DIFFUSION) return describe_diffusion(loader);
    describe_advection(grid);
    return check_pivots(loader);
}

Problem *cosmo_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    CosmoProblem *cosmo = ARENA_NEW(arena, CosmoProblem, 1);
    if (!cosmo) return NULL;
    cosmo->constants.operation = (CosmoOperation)setting_integer(group, "operation");
    cosmo->grid = (GridProblem){.problem = {.precision = precision,
                                            .step_count = setting_integer(group, "steps"),
                                            .time_unit = "1",
                                            .variant = (int)setting_integer(group, "variant")},
                                .axes = {{"x", .unit = "1", .spacing = 1, .direction = 'X'},
                                         {"y", .unit = "1", .spacing = 1, .direction = 'Y'},
                                         {"z", .unit = "1", .spacing = 1, .direction = 'Z'}},
                                .clock = even_clock(1, setting_integer(group, "steps")),
                                .constants = &cosmo->constants,
                                .kernels = cosmo_kernels(precision)};
    if (!grid_begin(&cosmo->grid, COSMO_FIELD_COUNT, arena)) return NULL;
    Loader loader = {group, input_specs[cosmo->constants.operation], .arena = arena, .faults = faults, .cosmo = cosmo};
    Arena scratch = {0};
    Problem *problem = load(&loader, &scratch) ? grid_finish(&cosmo->grid, group, faults) : NULL;
    arena_free(&scratch);
    return problem;
}
