// The matrix product C = A B. A is m x k, B is k x n and C is m x n, all row-major.
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define MATMUL_METHODS(X)                                                                                              \
    X(MATMUL_AUTO, "auto", true)                                                                                       \
    X(MATMUL_NAIVE, "naive", true)                                                                                     \
    X(MATMUL_COALESCED, "coalesced", true)                                                                             \
    X(MATMUL_SHARED_TILES, "shared_tiles", true)                                                                       \
    X(MATMUL_REGISTER_TILES, "register_tiles", true)                                                                   \
    X(MATMUL_DOUBLE_BUFFERED, "double_buffered", true)                                                                 \
    X(MATMUL_CUBLAS, "cublas", true)                                                                                   \
    X(MATMUL_TENSOR_CORES, "tensor_cores", true)                                                                       \
    X(MATMUL_CUBLAS_HALF, "cublas_half", true)

typedef enum { MATMUL_METHODS(METHOD_ENUMERATOR) MATMUL_METHOD_COUNT } MatmulMethod;

enum { MAX_MATRIX_SIDE = 1 << 30 }; // BLAS and the kernels count rows and columns in an int

typedef struct {
    ArrayTask arrays;
    int64_t m, n, k;
    double peaks[2]; // the largest magnitudes in A and B
} MatmulTask;

// Such a method rounds A and B to half precision, and adds their products in single.
static inline bool has_half_inputs(int method) { return method == MATMUL_TENSOR_CORES || method == MATMUL_CUBLAS_HALF; }

extern const ArrayKernels matmul_cpu, matmul_gpu;

C_LINKAGE_END
