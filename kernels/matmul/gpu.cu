#include "kernels/matmul/matmul.h"

#include "kernels/runtime/cuda_support.cuh"

namespace {

template <class T> __global__ void naive(const T *a, const T *b, T *c, int64_t m, int64_t n, int64_t k) {
    const int64_t i = thread_index() % m, j = thread_index() / m;
    if (j >= n) return;
    T sum = 0;
    for (int64_t l = 0; l < k; l++) sum += a[i * k + l] * b[l * n + j];
    c[i * n + j] = sum;
}

template <class T> bool multiply(Workspace *space, Error *error) {
    const auto &task = *reinterpret_cast<const MatmulTask *>(space->task);
    return launch(naive<T>, task.m * task.n, 256, space->stream, error, static_cast<const T *>(space->inputs[0]),
                  static_cast<const T *>(space->inputs[1]), static_cast<T *>(space->result), task.m, task.n, task.k);
}

bool compute(Workspace *space, Error *error) {
    return space->task->is_double ? multiply<double>(space, error) : multiply<float>(space, error);
}

} // namespace

const ArrayKernels matmul_gpu = {.compute = compute};
