#include "kernels/runtime/ceilings.h"

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"
#include <cmath>

namespace {

constexpr int CHAINS = 8, BLOCK_SIZE = 256, TRIALS = 5, IN_A_ROW = 4;

// Independent chains hide the latency of each multiply-add.
template <class T> __global__ void multiply_add(T *out, T factor, T term, int rounds) {
    T chains[CHAINS];
    for (int k = 0; k < CHAINS; k++) chains[k] = static_cast<T>(threadIdx.x + k);
#pragma unroll 32
    for (int round = 0; round < rounds; round++) {
        for (T &value : chains) value = value * factor + term;
    }
    T sum = 0;
    for (const T value : chains) sum += value;
    out[thread_index()] = sum;
}

// Zeros can move faster than real data.
__global__ void fill_with_noise(uint32_t *words, int64_t count) {
    const int64_t i = thread_index();
    if (i < count) words[i] = static_cast<uint32_t>(i) * 2654435761U;
}

// `enqueue` starts `amount` of work; several in a row hide the cost of the launch.
template <class Work> bool best_rate(Work enqueue, double amount, double *rate, Error *error) {
    *rate = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = clock_seconds();
        for (int k = 0; k < IN_A_ROW; k++) {
            if (!enqueue()) return false;
        }
        if (!CUDA_OK(cudaDeviceSynchronize(), error)) return false;
        *rate = fmax(*rate, IN_A_ROW * amount / (clock_seconds() - start));
    }
    return true;
}

template <class T> bool measure_flops(void *out, int64_t threads, int rounds, double *flops, Error *error) {
    const auto enqueue = [&] {
        return launch(multiply_add<T>, threads, BLOCK_SIZE, nullptr, error, static_cast<T *>(out),
                      static_cast<T>(0.999), static_cast<T>(0.1), rounds);
    };
    return best_rate(enqueue, 2.0 * CHAINS * rounds * static_cast<double>(threads), flops, error);
}

} // namespace

bool measure_gpu_ceilings(Ceilings *ceilings, Error *error) {
    int index = 0;
    DeviceInfo info;
    double free_bytes = 0;
    if (!CUDA_OK(cudaGetDevice(&index), error) || !device_describe(index, &info, error) ||
        !device_free_bytes(&free_bytes, error)) {
        return false;
    }
    const int64_t threads = static_cast<int64_t>(info.multiprocessors) * 32 * BLOCK_SIZE;
    const int64_t words = max_int64(2 * threads, static_cast<int64_t>(fmin(0x1p30, free_bytes / 4) / 4));
    DeviceArena arena;
    uint32_t *from = nullptr, *to = nullptr;
    const auto copy = [&] { return CUDA_OK(cudaMemcpyAsync(to, from, 4 * words, cudaMemcpyDeviceToDevice), error); };
    return device_new(arena, from, words, nullptr, error) && device_new(arena, to, words, nullptr, error) &&
           launch(fill_with_noise, words, BLOCK_SIZE, nullptr, error, from, words) &&
           best_rate(copy, 8.0 * static_cast<double>(words), &ceilings->bytes_per_second, error) &&
           measure_flops<float>(to, threads, 4096, &ceilings->single_flops, error) &&
           measure_flops<double>(to, threads, 1024, &ceilings->double_flops, error);
}
