// The matrix product C = A B. A is m x k, B is k x n and C is m x n, all row-major.
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define MATMUL_METHODS(X)                                                                                              \
    X(MATMUL_AUTO, "auto", true)                                                                                       \
    X(MATMUL_NAIVE, "naive", true)

typedef enum { MATMUL_METHODS(METHOD_ENUMERATOR) MATMUL_METHOD_COUNT } MatmulMethod;

enum { MAX_MATRIX_SIDE = 1 << 30 }; // BLAS and the kernels count rows and columns in an int

typedef struct {
    ArrayTask arrays;
    int64_t m, n, k;
} MatmulTask;

extern const ArrayKernels matmul_cpu, matmul_gpu;

C_LINKAGE_END
