// cuBLAS, loaded when it is first needed. It is so large that linking it would slow the start of every command.
#pragma once

#include "kernels/matmul/matrix.cuh"
#include <cuda_fp16.h>

constexpr int64_t CUBLAS_WORK_BYTES = 32 << 20; // as NVIDIA recommends for its largest GPUs

struct Cublas;

// A handle for one job, which works on `stream` and in CUBLAS_WORK_BYTES at `work`. Returns NULL on failure.
Cublas *borrow_cublas(cudaStream_t stream, void *work, Error *error);
void return_cublas(Cublas *cublas); // which may be NULL

// Sums are in the precision of C. A and B may be padded beyond the rows and columns that C needs.
template <class Input, class T>
bool enqueue_cublas(Cublas *cublas, Matrix<const Input> a, Matrix<const Input> b, Matrix<T> c, Error *error);
