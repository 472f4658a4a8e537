// The transpose on the CPU. A thread turns a tile over into a buffer that stays in its cache, so that memory sees only
// runs along the rows of either matrix.
#include "kernels/one_shot/streaming.h"
#include "kernels/runtime/precision.h"
#include "kernels/transpose/transpose.h"

enum { BLOCK = CACHE_LINE_BYTES / sizeof(Real), AREA = BLOCK * BLOCK, TILE = 8 * BLOCK };

// Interleaving an array's halves rotates the bits of each element's index by one, and vector units do it well.
POINTWISE void interleave(const Real *restrict from, Real *restrict to) {
    for (int64_t k = 0; k < AREA / 2; k++) to[2 * k] = from[k], to[2 * k + 1] = from[AREA / 2 + k];
}

// A memcpy would store narrower vectors than `interleave` loads, which stalls it.
POINTWISE void copy_line(Real *to, const Real *from) {
    typedef Real Vector VECTOR __attribute__((aligned(sizeof(Real)), may_alias));
    for (int k = 0; k < CACHE_LINE_BYTES / VECTOR_BYTES; k++) ((Vector *)to)[k] = ((const Vector *)from)[k];
}

// log2(BLOCK) rotations swap an index's row with its column.
POINTWISE void transpose_block(const Real *from, int64_t pitch, Real *to) {
    _Alignas(CACHE_LINE_BYTES) Real stages[2][AREA];
    UNROLLED
    for (int64_t row = 0; row < BLOCK; row++) copy_line(stages[0] + row * BLOCK, from + row * pitch);
    int now = 0;
    UNROLLED
    for (int rotated = 1; rotated < BLOCK; rotated *= 2, now = 1 - now) interleave(stages[now], stages[1 - now]);
    UNROLLED
    for (int64_t row = 0; row < BLOCK; row++) copy_line(to + row * TILE, stages[now] + row * BLOCK);
}

static void transpose_tile(const Real *from, int64_t pitch, int64_t rows, int64_t columns, Real *tile) {
    const int64_t whole_rows = rows - rows % BLOCK, whole_columns = columns - columns % BLOCK;
    for (int64_t row = 0; row < whole_rows; row += BLOCK) {
        for (int64_t column = 0; column < whole_columns; column += BLOCK) {
            for (int64_t next = row + BLOCK; next < min_int64(row + BLOCK + BLOCK, rows); next++)
                __builtin_prefetch(from + next * pitch + column, 0, 2);
            transpose_block(from + row * pitch + column, pitch, tile + column * TILE + row);
        }
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; column++)
            tile[column * TILE + row] = from[row * pitch + column];
    }
}

CpuKernel ISA_NAME(PRECISION_NAME(transpose_blocked));
void ISA_NAME(PRECISION_NAME(transpose_blocked))(const Workspace *space) {
    const TransposeTask *task = (const TransposeTask *)space->task;
    const int64_t across = divide_up(task->columns, TILE), tiles = divide_up(task->rows, TILE) * across;
#pragma omp parallel num_threads(space->threads) if (tiles > 1)
    {
        _Alignas(CACHE_LINE_BYTES) Real tile[TILE * TILE];
#pragma omp for schedule(static) nowait
        for (int64_t index = 0; index < tiles; index++) {
            const int64_t top = index / across * TILE, left = index % across * TILE;
            const int64_t rows = min_int64(TILE, task->rows - top), columns = min_int64(TILE, task->columns - left);
            transpose_tile((const Real *)space->inputs[0] + top * task->columns + left, task->columns, rows, columns,
                           tile);
            for (int64_t column = 0; column < columns; column++) {
                write_result(space->task, (Real *)space->result + (left + column) * task->rows + top,
                             tile + column * TILE, rows * (int64_t)sizeof(Real));
            }
        }
        finish_result();
    }
}
