// The fields' starting values, from formulas and files. They are worked out in double, a few cells at a time.
#include "solvers/stencil/stencil.h"

#include "kernels/runtime/philox.h"
#include "solvers/grid/inputs.h"

#include "solvers/stencil/arithmetic.h"
#include <float.h>

enum { CELLS_AT_ONCE = 32 };

typedef struct Start {
    const StencilProblem *stencil;
    const struct Start *all; // of every field
    const StencilField *field;
    const GridInput *file;
    uint64_t seed;
    int operations; // with those of the fields that it uses; 0 until they are counted
} Start;

static bool evaluate_field(const Start *start, RowPiece piece, double *values, Error *error);

static double leaf_value(const StencilProblem *stencil, const Expression *leaf, const int64_t index[AXIS_COUNT]) {
    const Axis *axis = &stencil->grid.axes[leaf->axis];
    switch (leaf->op) {
    case OP_CONSTANT: return stencil->equations.constants[leaf->id].value;
    case OP_COORDINATE: return axis->start + (double)index[leaf->axis] * axis->spacing;
    case OP_INDEX: return (double)index[leaf->axis];
    default: return leaf->value; // a number, or the time, which is 0
    }
}

// Exact in single precision. fill_at_random would open a parallel region for each few cells.
static void fill_with_noise(uint64_t seed, uint32_t use, int64_t first, int64_t count, double *values) {
    for (int64_t k = 0; k < count;) {
        const RandomBits bits = random_bits(seed, 0, (first + k) / 4, use);
        for (int64_t word = (first + k) % 4; word < 4 && k < count; word++)
            values[k++] = 0x1p-23 * (bits.word[word] >> 8) - 1;
    }
}

static bool evaluate(const Start *start, const Expression *formula, RowPiece piece, double *values, Error *error) {
    const GridProblem *grid = &start->stencil->grid;
    if (formula->op == OP_READ) return evaluate_field(&start->all[formula->id], piece, values, error);
    if (formula->op == OP_NOISE) {
        fill_with_noise(start->seed, (uint32_t)formula->id, piece.row * grid->nx + piece.first_x, piece.count, values);
        return true;
    }
    if (!formula->varies_along_x && piece.count > 1) {
        const bool ok =
            evaluate(start, formula, (RowPiece){.row = piece.row, .first_x = piece.first_x, .count = 1}, values, error);
        for (int64_t k = 1; k < piece.count; k++) values[k] = values[0];
        return ok;
    }
    if (!formula->operands[0]) {
        int64_t index[AXIS_COUNT] = {piece.first_x, piece.row % grid->ny, piece.row / grid->ny};
        for (int64_t k = 0; k < piece.count; k++, index[AXIS_X]++)
            values[k] = leaf_value(start->stencil, formula, index);
        return true;
    }
    double others[2][CELLS_AT_ONCE] = {{0}};
    for (int k = 0; k < 3 && formula->operands[k]; k++) {
        if (!evaluate(start, formula->operands[k], piece, k ? others[k - 1] : values, error)) return false;
    }
    for (int64_t k = 0; k < piece.count; k++) values[k] = apply_op(formula->op, values[k], others[0][k], others[1][k]);
    return true;
}

static bool evaluate_field(const Start *start, RowPiece piece, double *values, Error *error) {
    if (start->file) return read_piece(start->file, start->stencil->grid.nx, piece, values, error);
    for (int64_t done = 0; done < piece.count; done += CELLS_AT_ONCE) {
        const RowPiece part = {
            .row = piece.row, .first_x = piece.first_x + done, .count = min_int64(CELLS_AT_ONCE, piece.count - done)};
        if (!evaluate(start, start->field->start, part, values + done, error)) return false;
    }
    return true;
}

static bool start_field(const void *context, int slot, RowPiece piece, double *values, Error *error) {
    (void)slot;
    const Start *start = context;
    const GridProblem *grid = &start->stencil->grid;
    if (!evaluate_field(start, piece, values, error)) return false;
    const double largest = grid->type == ELEMENT_FLOAT32 ? FLT_MAX : DBL_MAX;
    for (int64_t k = 0; k < piece.count; k++) {
        if (fabs(values[k]) <= largest) continue;
        const int64_t cells[AXIS_COUNT] = {grid->nx, grid->ny, grid->nz};
        return FAIL(
            error, "%s starts as %g at %s (cell indices), which is not finite in this precision; mend its formula",
            start->field->name, values[k], name_cell(grid, cells, piece.row * grid->nx + piece.first_x + k).text);
    }
    return true;
}

// 0 if it uses a field whose own are not counted yet.
static int count_operations(const Start *all, const Expression *formula) {
    int count = formula->op == OP_READ ? all[formula->id].operations : 1;
    for (int k = 0; count > 0 && k < 3 && formula->operands[k]; k++) {
        const int own = count_operations(all, formula->operands[k]);
        count = own > 0 ? count + own : 0;
    }
    return count + (count > 0 && formula->op == OP_READ);
}

// Starts may use each other in any order, but not in a circle.
static bool check_uses(const StencilLoader *loader, Start *starts) {
    const Start *end = starts + loader->stencil->equations.field_count;
    for (bool has_progress = true; has_progress;) {
        has_progress = false;
        for (Start *start = starts; start < end; start++) {
            if (start->operations > 0) continue;
            start->operations = start->field->start ? count_operations(starts, start->field->start) : 1;
            has_progress |= start->operations > 0;
            if (start->operations <= 2 * MAX_OPERATIONS) continue;
            setting_fault(loader->faults, start->field->setting,
                          "with the fields that it uses, its start has over %d operations; read it from a file",
                          2 * MAX_OPERATIONS);
            return false;
        }
    }
    for (const Start *start = starts; start < end; start++) {
        if (start->operations == 0)
            return refuse_setting(loader, start->field->setting,
                                  &(Error){"its start depends on a field that starts from itself"});
    }
    return true;
}

// So that a field keeps its noise when the deck gains another field.
static uint64_t seed_of_field(uint64_t seed, const char *name) {
    for (; *name; name++) seed = (seed ^ (unsigned char)*name) * 0x9E3779B97F4A7C15 + (seed >> 29);
    return seed;
}

// A large grid is only sampled here, and its other rows are checked when a run loads them.
static bool check_values(const StencilLoader *loader, const Start *start, double *largest) {
    enum { SAMPLED_ROWS = 64 };
    const GridProblem *grid = &loader->stencil->grid;
    const int64_t rows = grid->ny * grid->nz, count = min_int64(rows, SAMPLED_ROWS);
    double values[LONGEST_PIECE];
    Error error;
    for (int64_t k = 0; k < count; k++) {
        const RowPiece piece = piece_from(rows / count * k, 0, grid->nx);
        if (!start_field(start, 0, piece, values, &error)) return refuse_setting(loader, start->field->setting, &error);
        for (int64_t cell = 0; cell < piece.count; cell++) *largest = fmax(*largest, fabs(values[cell]));
    }
    return true;
}

bool set_starts(const StencilLoader *loader, Arena *scratch) {
    StencilProblem *stencil = loader->stencil;
    const int count = stencil->equations.field_count;
    Start *starts = ARENA_NEW(loader->arena, Start, count);
    if (!starts) return false;
    for (int k = 0; k < count; k++) {
        const StencilField *field = &stencil->equations.fields[k];
        starts[k] = (Start){.stencil = stencil,
                            .all = starts,
                            .field = field,
                            .seed = seed_of_field((uint64_t)setting_integer(loader->group, "seed"), field->name)};
        if (!field->start)
            starts[k].file =
                open_grid_field(&stencil->grid, field->setting, (ArrayQuantity){0}, scratch, loader->faults);
        if (!field->start && !starts[k].file) return false;
    }
    if (!check_uses(loader, starts)) return false;
    double largest = 0;
    for (int k = 0; k < count; k++) {
        if (!check_values(loader, &starts[k], &largest)) return false;
        if (starts[k].file) largest = fmax(largest, fmax(-starts[k].file->least, starts[k].file->most));
        grid_set_start(&stencil->grid, k, start_field, &starts[k]);
    }
    for (int k = 0; k < count; k++) {
        const Expression *formula = starts[k].field->start;
        if (formula && formula->op == OP_READ) grid_share_start(&stencil->grid, k, formula->id);
    }
    return guard_fields(loader, largest);
}
