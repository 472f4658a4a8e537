// Runs a kernel of solvers/stencil/c_source.c on one row. What it reads from beyond the grid is first put together in
// scratch: from the cells that it wraps or mirrors to, and then by the sides' rules along x, y and z in that order.
#pragma once

#include "kernels/runtime/precision.h"
#include "kernels/stencil/stencil.h"
#include <string.h>

// As the source declares it. A kernel computes whole vectors, so it may go on past `count` into a row's padding.
typedef struct {
    const Real *const *rows;
    Real *const *results;
    const Real *tables[TABLE_COUNT], *parameters;
    double step, dt;
    long count, ahead;
    int bypasses_cache;
} Piece;

typedef void (*RowKernel)(const Piece *piece);

// A multiple of any vector, and as much as any kernel reaches.
enum { END_CELLS = 16 };

// One thread's.
typedef struct {
    const StencilCode *code;
    const RowKernel *kernels;
    const StepContext *context;
    Real *scratch;     // a row for each that a kernel reads
    Real *values;      // one more, for a quantity
    const Real **rows; // what a Piece points to
    Real **results;
    Piece *piece;    // which keeps all but its place from one call to the next
    unsigned tables; // a bit for each that is there
} Worker;

static inline int64_t index_inside(const StencilCode *code, int axis, int64_t index, int64_t length) {
    if (index >= 0 && index < length) return index;
    return code->is_periodic[axis] ? (index % length + length) % length
           : index < 0             ? -1 - index
                                   : 2 * length - 1 - index;
}

// `y` and `z` are inside the grid, or along a periodic z they may be beyond it.
static inline Real *row_in_slot(const Worker *worker, int slot, int64_t step, int64_t y, int64_t z) {
    const PlaneRange held = worker->context->slab.held;
    const Field *field = field_in_slot(worker->code, worker->context, slot, step);
    const int64_t plane = index_inside(worker->code, AXIS_Z, z - held.first, held.end - held.first);
    return (Real *)field->values + (plane * worker->code->length[AXIS_Y] + y) * field->pitch;
}

static inline Piece *piece_at(const Worker *worker, const int64_t at[AXIS_COUNT], int64_t count, double step) {
    const Field *tables = worker->context->fields + worker->code->first_table;
    Piece *piece = worker->piece;
    piece->step = step, piece->count = count;
    for (unsigned left = worker->tables; left != 0; left &= left - 1) {
        const int k = __builtin_ctz(left);
        piece->tables[k] = (const Real *)tables[k].values + TABLE_MARGIN + at[k % AXIS_COUNT];
    }
    return piece;
}

// Turns mirror images into the cells beyond a side, the first of which is `at`.
static void apply_rule(const Worker *worker, const StencilInput *input, int64_t step, int axis,
                       const int64_t at[AXIS_COUNT], Real *cells, int64_t count) {
    const StencilCode *code = worker->code;
    Piece *piece = piece_at(worker, at, count, (double)step + input->stage);
    piece->rows = (const Real *[]){cells};
    piece->results = (Real *[]){cells};
    worker->kernels[code->pass_count + code->quantity_count + input->rules[axis][at[axis] >= 0]](piece);
    piece->rows = worker->rows, piece->results = worker->results;
}

// Cells `first` to `end - 1` of a row, which may be beyond the grid along any axis. `cells` is where `first` goes.
static void gather(const Worker *worker, const StencilRow *row, int64_t step, int64_t first, int64_t end, int64_t y,
                   int64_t z, Real *cells) {
    const StencilCode *code = worker->code;
    const StencilInput *input = &code->inputs[row->input];
    const int64_t nx = code->length[AXIS_X], low = first - row->reach, high = end + row->reach;
    int64_t at[AXIS_COUNT] = {0, index_inside(code, AXIS_Y, y, code->length[AXIS_Y]),
                              code->is_periodic[AXIS_Z] ? z : index_inside(code, AXIS_Z, z, code->length[AXIS_Z])};
    const Real *from = row_in_slot(worker, input->slot, step, at[AXIS_Y], at[AXIS_Z]);
    const int64_t inner_first = max_int64(low, 0), inner_end = min_int64(high, nx);
    for (int64_t x = low; x < 0; x++)
        cells[x - first] = from[x >= -nx && code->is_periodic[AXIS_X] ? x + nx : index_inside(code, AXIS_X, x, nx)];
    for (int64_t x = nx; x < high; x++)
        cells[x - first] = from[x < 2 * nx && code->is_periodic[AXIS_X] ? x - nx : index_inside(code, AXIS_X, x, nx)];
    memcpy(cells + (inner_first - first), from + inner_first, (size_t)(inner_end - inner_first) * sizeof *cells);
    if (!code->is_periodic[AXIS_X]) {
        at[AXIS_X] = -END_CELLS;
        if (low < 0) apply_rule(worker, input, step, AXIS_X, at, cells + (-END_CELLS - first), END_CELLS);
        at[AXIS_X] = nx;
        if (high > nx) apply_rule(worker, input, step, AXIS_X, at, cells + (nx - first), high - nx);
    }
    at[AXIS_X] = low;
    for (int axis = AXIS_Y; axis <= AXIS_Z; axis++) {
        const int64_t own = axis == AXIS_Y ? y : z;
        if (code->is_periodic[axis] || at[axis] == own) continue;
        at[axis] = own;
        apply_rule(worker, input, step, axis, at, cells - row->reach, high - low);
    }
}

static inline bool is_beyond_side(const StencilCode *code, int axis, int64_t index) {
    return !code->is_periodic[axis] && (index < 0 || index >= code->length[axis]);
}

// A pass writes its arrays, and a quantity the worker's `values`.
static void run_piece(const Worker *worker, int number, int64_t step, int64_t first, int64_t end, int64_t y,
                      int64_t z) {
    const StencilCode *code = worker->code;
    const StencilKernel *kernel = &code->kernels[number];
    const PlaneRange held = worker->context->slab.held;
    const int64_t nx = code->length[AXIS_X], ny = code->length[AXIS_Y], pitch = worker->context->fields->pitch;
    const int64_t own = ((z - held.first) * ny + y) * pitch + first, room_along_x = min_int64(first, nx - end);
    // Most rows are far from every end along y and z.
    const bool is_inner = min_int64(y, ny - 1 - y) >= kernel->reach[AXIS_Y] &&
                          min_int64(z - held.first, held.end - 1 - z) >= kernel->reach[AXIS_Z];
    for (int k = 0; k < kernel->row_count; k++) {
        const StencilRow *row = &kernel->rows[k];
        if (is_inner && row->reach <= room_along_x) {
            const Field *field = field_in_slot(code, worker->context, code->inputs[row->input].slot, step);
            worker->rows[k] = (const Real *)field->values + own + (row->z * ny + row->y) * pitch;
        } else if (row->reach > room_along_x || is_beyond_side(code, AXIS_Y, y + row->y) ||
                   is_beyond_side(code, AXIS_Z, z + row->z)) {
            Real *cells = worker->scratch + (int64_t)k * SCRATCH_ROW_CELLS + PIECE_MARGIN;
            gather(worker, row, step, first, end, y + row->y, z + row->z, cells);
            worker->rows[k] = cells;
        } else {
            worker->rows[k] = first + row_in_slot(worker, code->inputs[row->input].slot, step,
                                                  index_inside(code, AXIS_Y, y + row->y, ny), z + row->z);
        }
    }
    for (int k = 0; k < kernel->result_count; k++)
        worker->results[k] =
            kernel->results ? row_in_slot(worker, kernel->results[k], step, y, z) + first : worker->values;
    worker->kernels[number](piece_at(worker, (int64_t[]){first, y, z}, end - first, (double)step));
}

// Where the piece that starts at `first` ends. A short row is one piece, and is copied whole if it must be. A long one
// has short pieces at its ends, so that the rest can be read where it is.
static inline int64_t piece_end(const StencilCode *code, const StencilKernel *kernel, int64_t first) {
    const int64_t nx = code->length[AXIS_X], last = (nx - END_CELLS) / END_CELLS * END_CELLS;
    if (nx <= LONGEST_ROW_PIECE || kernel->reach[AXIS_X] == 0 || first >= last)
        return min_int64(nx, first + LONGEST_ROW_PIECE);
    return first == 0 ? END_CELLS : min_int64(last, first + LONGEST_ROW_PIECE);
}

static inline void run_row(const Worker *worker, int pass, int64_t step, int64_t y, int64_t z) {
    for (int64_t first = 0, end = 0; first < worker->code->length[AXIS_X]; first = end) {
        end = piece_end(worker->code, &worker->code->kernels[pass], first);
        run_piece(worker, pass, step, first, end, y, z);
    }
}
