// The cpu back end, for every method: OpenBLAS on tiles of the result.
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/openblas.h"

enum { LARGEST_TILE = 1024, SMALLEST_TILE = 64, ENOUGH_TILES = 64 };

static bool prepare(Workspace *space, Error *error) { return load_openblas(&space->plan, error); }

// OpenBLAS repacks a tile's rows of A and columns of B, which costs less for a large tile. The size ignores the number
// of threads, and so do the result's bits.
static int64_t tile_side(const MatmulTask *task) {
    int64_t side = LARGEST_TILE;
    while (side > SMALLEST_TILE && divide_up(task->m, side) * divide_up(task->n, side) < ENOUGH_TILES) side /= 2;
    return side;
}

static bool compute(Workspace *space, Error *error) {
    (void)error;
    const MatmulTask *task = (const MatmulTask *)space->task;
    const int64_t size = space->task->is_double ? sizeof(double) : sizeof(float), side = tile_side(task);
    const int64_t across = divide_up(task->n, side), tiles = divide_up(task->m, side) * across;
#pragma omp parallel for schedule(dynamic) num_threads(space->threads) if (tiles > 1)
    for (int64_t tile = 0; tile < tiles; tile++) {
        const int64_t row = tile / across * side, column = tile % across * side;
        openblas_multiply(&(BlasProduct){.is_double = space->task->is_double,
                                         .m = min_int64(side, task->m - row),
                                         .n = min_int64(side, task->n - column),
                                         .k = task->k,
                                         .a = (const char *)space->inputs[0] + row * task->k * size,
                                         .b = (const char *)space->inputs[1] + column * size,
                                         .c = (char *)space->result + (row * task->n + column) * size,
                                         .a_pitch = task->k,
                                         .b_pitch = task->n,
                                         .c_pitch = task->n});
    }
    return true;
}

const ArrayKernels matmul_cpu = {.prepare = prepare, .compute = compute};
