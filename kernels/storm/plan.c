// The shapes of the storm kernels' fields, and what a step costs.
#include "kernels/storm/layout.h"

DEFINE_KERNEL_FAMILY(storm)

int storm_field_count(const StormModel *model) { return scalar_field(model, scalar_count(model), 0); }

static void shape_state(const StormModel *model, int element_bytes, FieldPlan *fields) {
    const int64_t nx = model->cells[AXIS_X], ny = model->cells[AXIS_Y], nz = model->cells[AXIS_Z];
    for (int k = 0; k < work_field(model, 0); k++) {
        if (k <= STORM_MOMENTUM_Z || k >= STORM_SCALARS)
            fields[k] = (FieldPlan){.shape = field_shaped(nx, ny, nz, element_bytes), .placement = FIELD_SPLIT};
    }
    if (model->sides[AXIS_X] == STORM_OPEN)
        fields[STORM_EAST_FACE] =
            (FieldPlan){.shape = field_shaped(1, ny, nz, element_bytes), .placement = FIELD_SPLIT};
    if (model->sides[AXIS_Y] == STORM_OPEN)
        fields[STORM_NORTH_FACE] =
            (FieldPlan){.shape = field_shaped(nx, 1, nz, element_bytes), .placement = FIELD_AT_ENDS};
    if (model->microphysics == STORM_KESSLER)
        fields[STORM_GROUND_RAIN] =
            (FieldPlan){.shape = field_shaped(nx, ny, 1, element_bytes), .placement = FIELD_SPLIT};
}

static void shape_working_fields(const StormConstants *constants, FieldPlan *fields) {
    const StormModel *model = &constants->model;
    const FieldPlan working = {
        .shape = field_shaped(constants->plane, model->cells[AXIS_Y], 1, constants->element_bytes),
        .placement = FIELD_SPLIT,
        .margin_bytes = is_3d(model) ? HIGH_GHOSTS * constants->plane * constants->element_bytes : ROW_ALIGNMENT};
    for (int work = 0; work < WORK_COUNT; work++) {
        if (work != WORK_RISE || model->terrain) fields[work_field(model, work)] = working;
    }
    for (int k = scalar_field(model, 0, 0); k < storm_field_count(model); k++) fields[k] = working;
    fields[work_field(model, SCALAR_LIST)].shape = field_shaped(scalar_count(model), 1, 1, sizeof(void *));
    fields[work_field(model, OUTGROWN_COLUMNS)] =
        (FieldPlan){.shape = field_shaped(model->cells[AXIS_X], model->cells[AXIS_Y], 1, sizeof(int64_t)),
                    .placement = FIELD_SPLIT};
}

static void shape_scratch(StepContext *context, bool is_on_gpu) {
    const StormModel *model = &((const StormConstants *)context->constants)->model;
    if (!is_on_gpu)
        context->fields[work_field(model, CPU_SCRATCH)] =
            field_shaped(CPU_TILE_BYTES, COLUMN_ROWS * model->cells[AXIS_Z], context->threads, 1);
}

// A row holds the ghosts after its cells, a CPU's whole vector over the last face, and the next row's first ghosts.
static void set_strides(StormConstants *constants) {
    const int64_t nx = constants->model.cells[AXIS_X], nz = constants->model.cells[AXIS_Z];
    const int64_t lanes = WIDEST_VECTOR_BYTES / constants->element_bytes;
    const int64_t written = max_int64(nx + HIGH_GHOSTS, divide_up(nx + 1, lanes) * lanes);
    constants->lead = ROW_ALIGNMENT / constants->element_bytes;
    constants->pitch = field_shaped(written + LOW_GHOSTS, 1, 1, constants->element_bytes).pitch;
    constants->plane = constants->lead + (nz + 1) * constants->pitch;
    constants->base_plane = constants->lead + BASE_COUNT * nz * constants->pitch;
}

typedef struct {
    int numbers, numbers_of_scalar; // read or written for each cell over flat ground, counting each field once
    int operations, operations_of_scalar;
} PassCost;

static void count_cost(const StormConstants *constants, StormKernels *kernels) {
    static const PassCost costs[] = {
        [PASS_LOAD] = {15, 2, 30, 2},          [PASS_VELOCITIES] = {7, 0, 20, 0}, [PASS_STRAINS] = {12, 0, 50, 0},
        [PASS_VISCOSITY] = {9, 0, 50, 0},      [PASS_SOURCES] = {12, 2, 130, 40}, [PASS_TENDENCIES] = {19, 0, 620, 0},
        [PASS_SLOPED_MOMENTA] = {8, 0, 80, 0}, [PASS_SUBSTEP] = {18, 0, 150, 0},  [PASS_MOMENTA] = {11, 0, 30, 0},
        [PASS_MEAN_RISE] = {5, 0, 12, 0},      [PASS_SCALARS] = {12, 4, 30, 130}, [PASS_LIMITER] = {3, 4, 0, 140},
        [PASS_STORE] = {9, 5, 0, 135},         [PASS_KESSLER] = {7, 0, 120, 0},   [PASS_EXACT_CLOUD] = {10, 0, 250, 0}};
    const int scalars = scalar_count(&constants->model);
    for (int k = 0; k < constants->pass_count; k++) {
        const PassCost *cost = &costs[constants->passes[k].kind];
        kernels->bytes_per_cell +=
            (cost->numbers + (double)scalars * cost->numbers_of_scalar) * constants->element_bytes;
        kernels->operations_per_cell += cost->operations + (double)scalars * cost->operations_of_scalar;
    }
}

bool plan_storm(const StormModel *model, Precision precision, Arena *arena, GridPlan *plan, StormKernels *kernels) {
    StormConstants *constants = ARENA_NEW(arena, StormConstants, 1);
    if (!constants) return false;
    *constants = (StormConstants){.model = *model,
                                  .element_bytes = precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float)};
    set_strides(constants);
    shape_state(model, constants->element_bytes, plan->fields);
    shape_working_fields(constants, plan->fields);
    plan->shape_scratch = shape_scratch;
    // Only the last subdomain has the ghosts beyond the north side, so no other may reach them.
    const bool is_periodic = model->sides[AXIS_Y] == STORM_PERIODIC;
    plan->split = (Split){.axis = AXIS_Y, .is_periodic = is_periodic, .uncut_ends = {0, is_periodic ? 0 : LOW_GHOSTS}};
    if (!plan_storm_tables(constants, arena, plan) || !plan_storm_passes(constants, arena, plan)) return false;
    *kernels = (StormKernels){.constants = constants, .kernels = storm_kernels(precision)};
    kernels->kernels.cpu.reduced_count = kernels->kernels.gpu.reduced_count = STORM_TRACER_MASS + model->tracer_count;
    count_cost(constants, kernels);
    return true;
}
