#include "validation/reference/grid/gather.h"

#include "solvers/grid/starts.h"

// Reads cells `first` to `end - 1` in runs along x. `shift` is 1 for east faces.
static bool read_cells(CellList list, int field, int shift, int64_t first, int64_t end, double *values, Error *error) {
    const GridProblem *grid = list.grid;
    const Cell *cells = list.cells;
    for (int64_t k = first, count = 0; k < end; k += count) {
        count = min_int64(end - k, grid->nx - cells[k].at[AXIS_X]);
        if (cells[k + count - 1].site != cells[k].site + count - 1) { // a patch has a gap in the rest of the row
            for (count = 1; cells[k + count].site == cells[k].site + count;) count++;
        }
        const int64_t element = cells[k].site / grid->nx * grid->plan.fields[field].shape.nx + cells[k].at[AXIS_X];
        if (!grid_read_start(grid, field, element + shift, count, values + k, error)) return false;
    }
    return true;
}

static bool gather_shifted(CellList list, int field, int shift, double *values, Error *error) {
    bool ok = true;
#pragma omp parallel for num_threads(list.threads) if (list.count > LONGEST_PIECE)
    for (int64_t first = 0; first < list.count; first += LONGEST_PIECE) {
        Error own;
        if (!read_cells(list, field, shift, first, min_int64(list.count, first + LONGEST_PIECE), values, &own))
            note_failure(&ok, &own, error);
    }
    return ok;
}

bool gather_start(CellList list, int field, double *values, Error *error) {
    return !list.grid->plan.fields[field].start.source || gather_shifted(list, field, 0, values, error);
}

// 0 for a field that is not fixed.
static int values_in_cell(const GridProblem *grid, int field) {
    const FieldPlan *plan = &grid->plan.fields[field];
    for (int array = 0; array < grid->problem.array_count; array++) {
        const int *held_in = grid->sources[array].field;
        if ((grid->problem.arrays[array].roles & ROLE_STATE) && (held_in[0] == field || held_in[1] == field)) return 0;
    }
    return plan->placement == FIELD_SPLIT && plan->start.source ? 1 + (plan->shape.nx > grid->nx) : 0;
}

int fixed_values_in_cell(const GridProblem *grid) {
    int count = 0;
    for (int field = 0; field < grid->plan.field_count; field++) count += values_in_cell(grid, field);
    return count;
}

double **gather_fixed_fields(CellList list, Arena *arena, Error *error) {
    double **fixed = ARENA_NEW(arena, double *, list.grid->plan.field_count);
    if (!arena_ok(arena, error)) return NULL;
    for (int field = 0; field < list.grid->plan.field_count; field++) {
        const int faces = values_in_cell(list.grid, field);
        if (faces > 0) fixed[field] = ARENA_NEW(arena, double, faces *list.count);
        if (!arena_ok(arena, error)) return NULL;
        for (int shift = 0; shift < faces; shift++) {
            if (!gather_shifted(list, field, shift, fixed[field] + shift * list.count, error)) return NULL;
        }
    }
    return fixed;
}
