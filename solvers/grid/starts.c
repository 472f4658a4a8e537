#include "solvers/grid/starts.h"

#include "solvers/schema/ranks.h"

// The source of a FieldPlan's `fill`.
typedef struct {
    const GridProblem *grid;
    int field;
    StartFunction *function;
    const void *context;
} Start;

void note_failure(bool *ok, const Error *own, Error *error) {
#pragma omp critical(grid_failure)
    {
        if (*ok) *error = *own;
        *ok = false;
    }
}

static bool evaluate(const Start *start, int64_t first, int64_t count, double *values, Error *error) {
    const int64_t nx = start->grid->plan.fields[start->field].shape.nx;
    for (int64_t done = 0; done < count;) {
        RowPiece piece = piece_from((first + done) / nx, (first + done) % nx, nx);
        piece.count = min_int64(piece.count, count - done);
        if (!start->function(start->context, start->field, piece, values + done, error)) return false;
        done += piece.count;
    }
    return true;
}

static bool fill(const void *source, int64_t first, int64_t count, void *values, Error *error) {
    const Start *start = source;
    bool ok = true;
#pragma omp parallel for schedule(dynamic, 8) if (count > 20000)
    for (int64_t done = 0; done < count; done += LONGEST_PIECE) {
        const int64_t length = min_int64(LONGEST_PIECE, count - done);
        double wide[LONGEST_PIECE];
        Error own;
        if (!evaluate(start, first + done, length, wide, &own)) {
            note_failure(&ok, &own, error);
            continue;
        }
        for (int64_t k = 0; k < length; k++) grid_store(start->grid, values, done + k, wide[k]);
    }
    return ok;
}

void grid_set_start(GridProblem *grid, int field, StartFunction *function, const void *context) {
    Start *start = ARENA_NEW(grid->arena, Start, 1);
    if (!start) return;
    *start = (Start){.grid = grid, .field = field, .function = function, .context = context};
    grid->plan.fields[field].start = (FieldStart){.fill = fill, .source = start};
}

void grid_share_start(GridProblem *grid, int field, int other) {
    grid->plan.fields[field].start = grid->plan.fields[other].start;
}

bool grid_read_start(const GridProblem *grid, int field, int64_t first, int64_t count, double *values, Error *error) {
    const FieldStart start = grid->plan.fields[field].start;
    if (!start.fill) {
        for (int64_t k = 0; k < count; k++)
            values[k] = start.source ? element_value(grid->type, start.source, first + k) : 0;
        return true;
    }
    if (!evaluate(start.source, first, count, values, error)) return false;
    for (int64_t k = 0; grid->type == ELEMENT_FLOAT32 && k < count; k++) values[k] = (float)values[k];
    return true;
}

// Fields that shared the function then share the array.
static bool hold_start(GridProblem *grid, int field, Error *error) {
    FieldPlan *fields = grid->plan.fields;
    const void *source = fields[field].start.source;
    const int64_t count = field_cells(&fields[field].shape);
    void *values = arena_alloc(grid->arena, count, element_size(grid->type));
    if (!arena_ok(grid->arena, error) || !fill(source, 0, count, values, error)) return false;
    for (int k = field; k < grid->plan.field_count; k++) {
        if (fields[k].start.source == source) fields[k].start = (FieldStart){.source = values};
    }
    return true;
}

Problem *grid_finish(GridProblem *grid, const Setting *group, Faults *faults) {
    Error error;
    if (grid->whole_start_because && (double)grid->problem.site_count * sizeof(double) > LARGEST_UNSPLIT_BYTES)
        grid->problem.unsplit_because = grid->whole_start_because;
    for (int k = 0; grid->whole_start_because && k < grid->plan.field_count; k++) {
        if (!grid->plan.fields[k].start.fill || hold_start(grid, k, &error)) continue;
        setting_fault(faults, group, "%s", error.message);
        return NULL;
    }
    return &grid->problem;
}
