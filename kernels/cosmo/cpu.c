#include "kernels/cosmo/stencils.h"

#include "kernels/grid/quantities_cpu.h"
#include "kernels/grid/stream_out.h"
#include "kernels/grid/wavefront.h"
#include <omp.h>
#include <stdalign.h>

// Few enough that the fetches for the next row, the arithmetic and the stores overlap.
enum { DIFFUSED_AT_ONCE = 512 / sizeof(Real), CELLS_IN_CACHE_LINE = 64 / sizeof(Real) };

POINTWISE void prefetch_cells(const Real *cells) {
    for (int k = 0; k < DIFFUSED_AT_ONCE; k += CELLS_IN_CACHE_LINE) __builtin_prefetch(cells + k, 0, 2);
}

// Cells `first` to `end - 1` of a row, into out[0] and on.
static void diffuse_cells(const Real *const rows[DIFFUSION_SPAN], int64_t nx, int64_t first, int64_t end,
                          const Real *coefficient, Real sign, Real *restrict out) {
    const Real *const near[DIFFUSION_SPAN] = {rows[0], rows[1], rows[2], rows[3],
                                              rows[4]}; // a copy that `out` cannot alias
    const int64_t inner_first = max_int64(first, DIFFUSION_REACH), inner_end = min_int64(end, nx - DIFFUSION_REACH);
#pragma GCC ivdep
    for (int64_t x = inner_first; x < inner_end; x++) {
        const int64_t columns[DIFFUSION_SPAN] = {x - 2, x - 1, x, x + 1, x + 2};
        out[x - first] = diffused(near + DIFFUSION_REACH, columns + DIFFUSION_REACH, coefficient[x], sign);
    }
    for (int64_t x = first; x < end; x++) { // the cells whose neighbours wrap
        if (x >= inner_first && x < inner_end) x = inner_end;
        if (x == end) break;
        int64_t columns[DIFFUSION_SPAN];
        wrapped_indices(x - DIFFUSION_REACH, DIFFUSION_SPAN, nx, columns);
        out[x - first] = diffused(near + DIFFUSION_REACH, columns + DIFFUSION_REACH, coefficient[x], sign);
    }
}

typedef struct {
    const StepContext *context;
    int64_t first_step;
    bool bypasses_cache;
} Diffusion;

static void diffuse_row(const void *argument, int turn, int64_t row) {
    const Diffusion *diffusion = argument;
    const Field *fields = diffusion->context->fields, *in = &fields[(diffusion->first_step + turn) % 2];
    const Real sign = (Real)((const CosmoConstants *)diffusion->context->constants)->sign;
    const Real *coefficient = (const Real *)fields[DIFFUSION_COEFFICIENT].values + row * in->pitch;
    Real *out = (Real *)fields[1 - (diffusion->first_step + turn) % 2].values + row * in->pitch;
    const Real *rows[DIFFUSION_SPAN];
    rows_around(in, row, row % in->ny, rows);
    alignas(ROW_ALIGNMENT) Real results[DIFFUSED_AT_ONCE] = {0};
    for (int64_t first = 0; first < in->nx; first += DIFFUSED_AT_ONCE) {
        const int64_t count = min_int64(DIFFUSED_AT_ONCE, in->nx - first);
        // The first two steps of a pass meet the two fields; the second fetches the row that the first writes next.
        if (turn < 2) prefetch_cells(rows[DIFFUSION_SPAN - 1] + in->pitch + first);
        if (turn == 0) prefetch_cells(coefficient + in->pitch + first);
        diffuse_cells(rows, in->nx, first, first + count, coefficient, sign,
                      diffusion->bypasses_cache ? results : out + first);
        if (diffusion->bypasses_cache) write_row(out + first, results, count * in->element_bytes, true);
    }
}

static void diffuse(const StepContext *context, int64_t step, int count) {
    const Diffusion diffusion = {context, step, count == 1 && outgrows_caches(context->fields)};
#pragma omp parallel num_threads(context->threads)
    {
        march_wavefront(&(Wavefront){context->fields, DIFFUSION_REACH, count, diffuse_row, &diffusion});
        finish_rows();
    }
}

// Solves up to CPU_COLUMNS columns from `first` side by side. `upper` and `right` hold CPU_COLUMNS for each level.
static void advect_columns(const Columns columns, int64_t first, const Field *grid, Real *upper, Real *right) {
    const int64_t count = min_int64(CPU_COLUMNS, grid->nx - first), nz = grid->nz;
    Real wind[CPU_COLUMNS], value[CPU_COLUMNS], value_below[CPU_COLUMNS] = {0}, source[CPU_COLUMNS];
    Real upper_below[CPU_COLUMNS] = {0}, right_below[CPU_COLUMNS] = {0};
    for (int64_t x = 0; x < count; x++) {
        const Level level = level_at(&columns, first + x, 0);
        wind[x] = 0, value[x] = level.value, source[x] = level.source;
    }
    for (int64_t z = 0; z < nz; z++) {
        const int64_t z_above = min_int64(z + 1, nz - 1);
        const Real is_open_above = (Real)(z + 1 < nz);
#pragma GCC ivdep
        for (int64_t x = 0; x < count; x++) {
            const Level above = level_at(&columns, first + x, z_above);
            const Eliminated row =
                eliminate((Eliminated){upper_below[x], right_below[x]}, -wind[x], is_open_above * above.wind,
                          value_below[x], (Level){wind[x], value[x], source[x]}, above.value);
            upper[z * CPU_COLUMNS + x] = upper_below[x] = row.upper;
            right[z * CPU_COLUMNS + x] = right_below[x] = row.right;
            value_below[x] = value[x];
            wind[x] = above.wind, value[x] = above.value, source[x] = above.source;
        }
    }
    alignas(ROW_ALIGNMENT) Real solved[CPU_COLUMNS] = {0};
    for (int64_t z = nz - 1; z >= 0; z--) {
        for (int64_t x = 0; x < count; x++)
            solved[x] = right[z * CPU_COLUMNS + x] - upper[z * CPU_COLUMNS + x] * solved[x];
        write_row(columns.result + z * columns.level_stride + first, solved, count * grid->element_bytes,
                  outgrows_caches(grid));
    }
    finish_rows();
}

static void advect(const StepContext *context) {
    const Field *grid = &context->fields[ADVECTION_RESULT];
    const int64_t blocks = divide_up(grid->nx, CPU_COLUMNS), scratch_size = CPU_COLUMNS * grid->nz;
#pragma omp parallel for num_threads(context->threads) schedule(static)
    for (int64_t task = 0; task < grid->ny * blocks; task++) {
        const Columns columns = columns_of_row(context->fields, task / blocks);
        const int64_t first = task % blocks * CPU_COLUMNS;
        Real *scratch = columns.scratch + 2 * scratch_size * omp_get_thread_num();
        advect_columns(columns, first, grid, scratch, scratch + scratch_size);
    }
}

static bool take_step(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    const CosmoConstants *constants = context->constants;
    if (constants->operation == COSMO_DIFFUSION) {
        diffuse(context, step, 1);
    } else {
        advect(context);
    }
    return true;
}

static bool plan_bursts(const StepContext *context, Bursts *bursts, Error *error) {
    (void)error;
    if (((const CosmoConstants *)context->constants)->operation == COSMO_DIFFUSION) bursts->steps_in_pass = BURST_STEPS;
    return true;
}

static bool take_burst(const StepContext *context, int64_t step, Error *error) {
    (void)error;
    diffuse(context, step, BURST_STEPS);
    return true;
}

const GridKernels ISA_NAME(PRECISION_NAME(cosmo_cpu)) = {take_step,      NULL,        derive,    survey,
                                                         SURVEYED_COUNT, plan_bursts, take_burst};
