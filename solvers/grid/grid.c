#include "solvers/grid/grid.h"

#include "solvers/io/text/text.h"
#include "solvers/schema/ranks.h"
#include <inttypes.h>

bool grid_begin(GridProblem *grid, int field_count, Arena *arena) {
    grid->arena = arena;
    grid->plan = (GridPlan){.fields = ARENA_NEW(arena, FieldPlan, field_count),
                            .field_count = field_count,
                            .pass_count = 1,
                            .split = {.axis = AXIS_Z}};
    return grid->plan.fields != NULL;
}

bool grid_set_size(GridProblem *grid, const Setting *group, const int64_t cells[AXIS_COUNT], int field_count,
                   Error *error) {
    Problem *problem = &grid->problem;
    grid->type = problem->precision == PRECISION_DOUBLE ? ELEMENT_FLOAT64 : ELEMENT_FLOAT32;
    const double bytes =
        (double)cells[0] * (double)cells[1] * (double)cells[2] * (double)element_size(grid->type) * field_count;
    const double free_bytes = host_free_bytes(), nodes = ceil(bytes / free_bytes);
    if (!require_bytes("host memory", bytes / deck_ranks(group), free_bytes, error)) {
        if (nodes <= MAX_RANKS)
            text_append(error->message, sizeof *error, ", or split it with --ranks %.0f or more, on as many such nodes",
                        nodes);
        return false;
    }
    grid->nx = cells[AXIS_X], grid->ny = cells[AXIS_Y], grid->nz = cells[AXIS_Z];
    for (int axis = 0; axis < AXIS_COUNT; axis++) grid->axes[axis].length = cells[axis];
    problem->site_count = grid->nx * grid->ny * grid->nz;
    problem->site_name = "cell";
    problem->steps_per_cycle = 2;
    return true;
}

void grid_add_shaped_field(GridProblem *grid, int field, int64_t nx, int64_t ny, int64_t nz, FieldPlacement placement) {
    grid->plan.fields[field].shape = field_shaped(nx, ny, nz, (int)element_size(grid->type));
    grid->plan.fields[field].placement = placement;
}

void grid_add_field(GridProblem *grid, int field) {
    grid_add_shaped_field(grid, field, grid->nx, grid->ny, grid->nz, FIELD_SPLIT);
}

void grid_add_table(GridProblem *grid, int field, const double *values, int64_t count, Arena *arena) {
    void *table = arena_alloc(arena, count, element_size(grid->type));
    for (int64_t k = 0; table && k < count; k++) grid_store(grid, table, k, values[k]);
    grid_add_shaped_field(grid, field, count, 1, 1, FIELD_REPLICATED);
    grid->plan.fields[field].start.source = table;
}

void grid_add_bytes(GridProblem *grid, int field, const void *bytes, int64_t count) {
    grid->plan.fields[field].shape = field_shaped(count, 1, 1, 1);
    grid->plan.fields[field].start.source = count > 0 ? bytes : NULL;
}

void grid_add_read(GridProblem *grid, int pass, int even_field, int odd_field, int reach, Arena *arena) {
    GridPlan *plan = &grid->plan;
    FieldRead *reads = arena_extend(arena, plan->reads, plan->read_count, sizeof *reads);
    if (!reads) return;
    reads[plan->read_count++] = (FieldRead){.pass = pass, .field = {even_field, odd_field}, .reach = reach};
    plan->reads = reads;
}

ArrayInfo *grid_add_shaped_array(GridProblem *grid, ArrayInfo array, ArraySource source) {
    grid->sources = arena_extend(grid->arena, grid->sources, grid->problem.array_count, sizeof source);
    const int index = problem_add_array(&grid->problem, array, grid->arena);
    if (index < 0) {
        grid->unused = array;
        return &grid->unused;
    }
    grid->sources[index] = source;
    return &grid->problem.arrays[index];
}

ArrayInfo *grid_add_array(GridProblem *grid, const char *name, const char *unit, unsigned roles, ArraySource source) {
    ArrayInfo *array =
        grid_add_shaped_array(grid, (ArrayInfo){name, unit, grid->type, .roles = roles, .per_site = 1}, source);
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
        if (grid->axes[axis].name) array->axes[array->rank++] = grid->axes[axis];
    }
    return array;
}

int grid_add_total(GridProblem *grid, const char *name, const char *unit, Total total) {
    grid->totals = arena_extend(grid->arena, grid->totals, grid->problem.observable_count, sizeof total);
    const Observable observable = {.name = name, .unit = unit, .is_in_frames = true};
    const int index = problem_add_observable(&grid->problem, observable, grid->arena);
    if (index >= 0) grid->totals[index] = total;
    return index;
}

void grid_add_invariant(GridProblem *grid, Invariant invariant) {
    problem_add_invariant(&grid->problem, invariant, grid->arena);
}

void grid_add_guard(GridProblem *grid, Guard guard) { problem_add_guard(&grid->problem, guard, grid->arena); }

void grid_add_parameter(GridProblem *grid, Parameter parameter) {
    problem_add_parameter(&grid->problem, parameter, grid->arena);
}

double total_of(const GridProblem *grid, Total total, FieldSummary summary) {
    const double statistics[] = {summary.sum, summary.sum / (double)grid->problem.site_count, summary.least,
                                 summary.most};
    return total.offset + total.factor * statistics[total.statistic];
}

// No chain of additions is longer than one band of a reduction, or a row, followed by all the bands.
double grid_summation_error(const GridProblem *grid) {
    const int64_t in_band = grid->problem.site_count / (128 * MAX_BANDS);
    return 0x1p-53 * (double)(grid->nx + grid->ny * grid->nz + in_band + 2 * MAX_BANDS);
}

Label grid_size_text(const GridProblem *grid) {
    Label label = {""};
    for (const Axis *axis = grid->axes; axis < grid->axes + AXIS_COUNT; axis++) {
        if (axis->name)
            text_append(label.text, sizeof label.text, "%s%" PRId64, label.text[0] ? " x " : "", axis->length);
    }
    return label;
}
