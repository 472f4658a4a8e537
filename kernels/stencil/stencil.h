// What the stencil solver's generated kernels need in order to be run.
//
// Kernels have their own three axes: along a row, across the rows of a plane, and through the planes. The last is the
// one that is cut into subdomains, so a 2-D grid's y is the kernels' z, and each of its planes is one row.
//
// A slot names one of the plan's fields at even steps, and `odd_slots` the field that stands for it at odd steps.
#pragma once

#include "kernels/grid/pass.h"

C_LINKAGE_BEGIN

enum { STENCIL_TUNED, STENCIL_PLAIN, STENCIL_VARIANT_COUNT };

// Functions of a cell's index along one axis are read from tables, which go on for TABLE_MARGIN cells past each end.
typedef enum { TABLE_COORDINATE, TABLE_INDEX, TABLE_MIRROR_DISTANCE, TABLE_KINDS } TableKind;
enum { TABLE_COUNT = TABLE_KINDS * AXIS_COUNT, TABLE_MARGIN = 128 }; // table k is along axis k % AXIS_COUNT

// An array as a statement reads it.
typedef struct {
    int slot;
    int rules[AXIS_COUNT][2]; // the side rule for its cells below and above the grid; -1 along a periodic axis
    double stage;             // its time, in steps since the step began
} StencilInput;

// A row that a kernel reads.
typedef struct {
    int input;
    int y, z;  // from the row that it computes
    int reach; // along x
} StencilRow;

// How a GPU's kernel divides the grid. A thread has `pack` by `rows` cells of each plane that it marches through.
typedef struct {
    int pack, rows;
    int block_x, block_y;
    int warm_up; // planes that it passes before it has a result
    int longest_march;
    bool prefetches;
} StencilTile;

typedef struct {
    StencilRow *rows;
    int *results; // slots
    int row_count, result_count;
    int reach[AXIS_COUNT];
    bool is_in_place; // it reads an array that it writes
    StencilTile tiles[STENCIL_VARIANT_COUNT];
} StencilKernel;

typedef struct {
    const char *c_source, *cuda_sources[STENCIL_VARIANT_COUNT];
    int64_t length[AXIS_COUNT];
    bool is_periodic[AXIS_COUNT];
    double dt;
    const void *parameters; // in the problem's precision

    int slot_count, *odd_slots;
    int first_table, scratch; // slots; the tables are the last but the CPU's scratch
    StencilInput *inputs;
    int input_count;

    // The passes of a step, and then one kernel for each quantity. The C source has the side rules after them.
    StencilKernel *kernels;
    int pass_count, quantity_count;

    // Temporal blocking. The CPU runs the passes of BLOCKED_STEPS steps on each tile of the grid. The GPU's tuned
    // variant has a kernel for two steps at once, if that has any results.
    bool has_blocked_steps;
    StencilKernel two_steps;
} StencilCode;

// The CPU works on pieces of rows. One that needs cells from beyond the grid is put together in a row of scratch.
enum { LONGEST_ROW_PIECE = 1024, PIECE_MARGIN = 32, SCRATCH_ROW_CELLS = LONGEST_ROW_PIECE + 3 * PIECE_MARGIN };

static inline int64_t most_rows_read(const StencilCode *code) {
    int64_t rows = 0;
    for (int k = 0; k < code->pass_count + code->quantity_count; k++)
        rows = max_int64(rows, code->kernels[k].row_count);
    return rows;
}

// For each thread: a row for each that a kernel reads, one for a quantity, and room for the pointers.
static inline int64_t stencil_scratch_rows(const StencilCode *code) {
    const int64_t rows = most_rows_read(code);
    return rows + 1 + divide_up((rows + code->slot_count) * (int64_t)sizeof(void *), SCRATCH_ROW_CELLS);
}

static inline const Field *field_in_slot(const StencilCode *code, const StepContext *context, int slot, int64_t step) {
    return &context->fields[step % 2 ? code->odd_slots[slot] : slot];
}

// The planes that a pass must compute so that later passes of the same call find `depth` more on each side.
static inline PlaneRange planes_to_compute(const StencilCode *code, Slab slab, int64_t depth) {
    if (slab.owned.end - slab.owned.first == slab.grid_length) return slab.owned;
    const PlaneRange wide = {slab.owned.first - depth, slab.owned.end + depth},
                     clipped = {max_int64(wide.first, 0), min_int64(wide.end, slab.grid_length)};
    return code->is_periodic[AXIS_Z] ? wide : clipped;
}

// The farthest that any pass reads along an axis.
static inline int reach_of_passes(const StencilCode *code, int axis) {
    int64_t reach = 0;
    for (int k = 0; k < code->pass_count; k++) reach = max_int64(reach, code->kernels[k].reach[axis]);
    return (int)reach;
}

// Their `constants` are a StencilCode, and their `reduced_count` is left for the loader.
extern const GridKernels stencil_cpu_double, stencil_cpu_single, stencil_gpu;

C_LINKAGE_END
