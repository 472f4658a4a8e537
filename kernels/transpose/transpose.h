// The transpose of a row-major matrix: result[j][i] = input[i][j].
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define TRANSPOSE_METHODS(X)                                                                                           \
    X(TRANSPOSE_AUTO, "auto", true)                                                                                    \
    X(TRANSPOSE_SCATTERED_WRITES, "scattered_writes", true)                                                            \
    X(TRANSPOSE_SCATTERED_READS, "scattered_reads", true)                                                              \
    X(TRANSPOSE_TILED, "tiled", true)                                                                                  \
    X(TRANSPOSE_PADDED, "padded", true)                                                                                \
    X(TRANSPOSE_LARGE_TILES, "large_tiles", true)                                                                      \
    X(TRANSPOSE_NARROW, "narrow", true)

typedef enum { TRANSPOSE_METHODS(METHOD_ENUMERATOR) TRANSPOSE_METHOD_COUNT } TransposeMethod;

enum { NARROW_SIDE = 8 }; // the most rows, or columns, of a narrow matrix

typedef struct {
    ArrayTask arrays;
    int64_t rows, columns; // of the input
} TransposeTask;

extern const ArrayKernels transpose_cpu, transpose_gpu;

C_LINKAGE_END
