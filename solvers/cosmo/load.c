#include "solvers/cosmo/cosmo.h"

#include "kernels/runtime/philox.h"
#include "solvers/grid/inputs.h"
#include <inttypes.h>
#include <string.h>

enum { RIM = 2, MAX_INPUTS = 5 };

// With the physical sign, a step multiplies a checkerboard by 1 - 64 c.
#define STABLE_COEFFICIENT (1.0 / 32)

#define DEFAULT_STRENGTH 0.01

// Elimination loses the digits by which a pivot is smaller than its row. This many roundings leave three.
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
    FileArray files[MAX_INPUTS]; // empty for an array that the deck does not name
    Arena *arena;
    Faults *faults;
    CosmoProblem *cosmo;
} Loader;

DEFINE_KERNEL_FAMILY(cosmo)

static void fill_at_random(const GridProblem *grid, void *values, int64_t count, const InputSpec *spec, uint64_t seed) {
#pragma omp parallel for schedule(static) if (count > 100000)
    for (int64_t first = 0; first < count; first += 4) {
        const RandomBits bits = random_bits(seed, 0, first / 4, (uint32_t)spec->field);
        for (int k = 0; k < 4 && first + k < count; k++)
            grid_store(grid, values, first + k, spec->least + (spec->most - spec->least) * 0x1p-32 * bits.word[k]);
    }
}

// A coefficient without the rim leaves it at zero, so that the rim never changes.
static bool fill_from_file(const GridProblem *grid, const Field *shape, void *values, const FileArray *file,
                           bool may_lack_rim, Error *error) {
    const int64_t rim = may_lack_rim && file->shape[2] < shape->nx ? RIM : 0;
    const int64_t wanted[3] = {shape->nz, shape->ny, shape->nx}, nx = shape->nx - 2 * rim, ny = shape->ny - 2 * rim;
    if (file->shape[0] != shape->nz || file->shape[1] != ny || file->shape[2] != nx) {
        return FAIL(error, "its shape is %s as [z, y, x], and the grid needs %s; \"axes\" tells another order",
                    format_shape(file->shape, 3).text, format_shape(wanted, 3).text);
    }
    for (int64_t k = 0; k < file->count; k++) {
        const int64_t x = k % nx, y = k / nx % ny, z = k / nx / ny,
                      cell = (z * shape->ny + y + rim) * shape->nx + x + rim;
        grid_store(grid, values, cell, file->values[k]);
        if (isfinite(element_value(grid->type, values, cell))) continue;
        return FAIL(error,
                    "the value at z %" PRId64 ", y %" PRId64 ", x %" PRId64
                    " is missing, or not finite in this precision",
                    z, y, x);
    }
    return true;
}

static bool load_input(Loader *loader, int index) {
    const InputSpec *spec = &loader->specs[index];
    GridProblem *grid = &loader->cosmo->grid;
    grid_add_shaped_field(grid, spec->field, grid->nx + spec->extra_columns, grid->ny, grid->nz, FIELD_SPLIT);
    const Field *shape = &grid->plan.fields[spec->field].shape;
    const int64_t count = field_cells(shape);
    void *values = arena_alloc(loader->arena, count, element_size(grid->type));
    grid->plan.fields[spec->field].start = values;
    const bool is_coefficient = strcmp(spec->key, "coefficient") == 0;
    const Setting *strength = is_coefficient ? setting_find(loader->group, "strength") : NULL;
    Error error;
    bool ok = arena_ok(loader->arena, &error);
    if (ok && loader->files[index].count > 0) {
        ok = fill_from_file(grid, shape, values, &loader->files[index], is_coefficient, &error);
    } else if (ok && strength) {
        for (int64_t k = 0; k < count; k++) grid_store(grid, values, k, strength->real);
    } else if (ok) {
        fill_at_random(grid, values, count, spec, (uint64_t)setting_integer(loader->group, "seed"));
    }
    const Setting *source = setting_find(loader->group, spec->key);
    if (!ok) setting_fault(loader->faults, source ? source : loader->group, "%s", error.message);
    return ok;
}

// Without `cells`, the first array that is read gives the size.
static bool find_cells(Loader *loader, int64_t cells[3]) {
    for (int k = 0; !setting_find(loader->group, "cells") && loader->specs[k].key; k++) {
        const int64_t *shape = loader->files[k].shape;
        if (!loader->files[k].values) continue;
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

    double least = INFINITY, most = 0, largest_value = 0;
    for (int64_t k = 0; k < grid->problem.site_count; k++) {
        const double coefficient = element_value(grid->type, grid->plan.fields[DIFFUSION_COEFFICIENT].start, k);
        const double value = fabs(element_value(grid->type, grid->plan.fields[DIFFUSION_EVEN].start, k));
        least = coefficient < least ? coefficient : least;
        most = coefficient > most ? coefficient : most;
        largest_value = value > largest_value ? value : largest_value;
    }
    if (least == most) { // what leaves a cell then enters its neighbour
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
    // A cut along y would do, but it adds the rows in another order, which changes the last bits of the mean.
    grid->plan.split.refusal = "cosmo's advection solves whole columns, and the grid is cut between levels";
    grid_add_array(grid, "tendency", "1", ROLE_OUTPUT | ROLE_STATE, held_in(ADVECTION_RESULT, ADVECTION_RESULT));
    grid->bytes_per_cell = 6.0 * (double)element_size(grid->type);
    grid->operations_per_cell = 22;
}

// The kernels do not pivot, which is safe only while the pivots stay large. A random wind keeps them so.
static bool check_pivots(const Loader *loader) {
    const GridProblem *grid = &loader->cosmo->grid;
    const Setting *source = setting_find(loader->group, "wcon");
    const int64_t columns = grid->nx * grid->ny, level_faces = (grid->nx + 1) * grid->ny;
    for (int64_t column = 0; source && column < columns; column++) {
        double below = 0, upper = 0;
        for (int64_t z = 0; z < grid->nz; z++) {
            const int64_t face = (z + 1) * level_faces + column + column / grid->nx;
            const double above = z + 1 == grid->nz ? 0
                                                   : (grid_start_value(grid, ADVECTION_WIND, face) +
                                                      grid_start_value(grid, ADVECTION_WIND, face + 1)) /
                                                         8;
            const double pivot = ADVECTION_INVERSE_DT + below - above + below * upper;
            if (!(fabs(pivot) >
                  SMALLEST_PIVOT * grid_rounding(grid) * (ADVECTION_INVERSE_DT + fabs(below) + fabs(above)))) {
                setting_fault(
                    loader->faults, source,
                    "leaves a pivot of %.3g at %s, and the solution would be lost in rounding; any wind within "
                    "0.15 is safe",
                    pivot, name_cell(grid, (int64_t[]){grid->nx, grid->ny, grid->nz}, z * columns + column).text);
                return false;
            }
            upper = above / pivot, below = above;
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
        if (source && !read_array_as(source, form, scratch, &loader->files[count], &error))
            setting_fault(loader->faults, source, "%s", error.message);
        if (cells_known == 0 && strcmp(loader->specs[count].key, "coefficient") != 0)
            cells_known = (double)loader->files[count].count;
    }
    int64_t cells[3] = {0};
    if (loader->faults->count > faults_before || !settle_missing_arrays(loader) || !find_cells(loader, cells))
        return false;
    if (!grid_set_size(grid, cells, count, &error)) {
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
    const bool is_loaded = load(&loader, &scratch);
    arena_free(&scratch);
    return is_loaded ? &cosmo->grid.problem : NULL;
}
