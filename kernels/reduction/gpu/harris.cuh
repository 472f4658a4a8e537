// Harris's seven steps. Each kernel leaves one partial result for each block, and changes one thing from the one
// before.
#pragma once

#include "kernels/reduction/gpu/terms.cuh"

template <class T> __device__ void join(typename T::Total *tree, unsigned into, unsigned from) {
    tree[into] = T::combine(tree[into], tree[from]);
}

// The active threads are adjacent, and so are the words that they touch.
template <class T> __device__ void halve_until(typename T::Total *tree, unsigned left) {
    for (unsigned half = blockDim.x / 2; half >= left; half /= 2) {
        if (threadIdx.x < half) join<T>(tree, threadIdx.x, threadIdx.x + half);
        __syncthreads();
    }
}

// Of the first 64 words. Harris counted on a warp's lockstep, which ended with Volta, so every read is fenced off from
// the writes around it.
template <class T> __device__ void finish_in_warp(typename T::Total *tree, typename T::Total *partials) {
    if (threadIdx.x >= WARP_SIZE) return;
    auto total = tree[threadIdx.x];
#pragma unroll
    for (unsigned half = WARP_SIZE; half > 0; half /= 2) {
        total = T::combine(total, tree[threadIdx.x + half]);
        __syncwarp();
        tree[threadIdx.x] = total;
        __syncwarp();
    }
    if (threadIdx.x == 0) partials[blockIdx.x] = total;
}

// With the block's size known to the compiler, no loop is left.
template <class T> __device__ void finish_unrolled(typename T::Total *tree, typename T::Total *partials) {
#pragma unroll
    for (unsigned half = RUNG_THREADS / 2; half > WARP_SIZE; half /= 2) {
        if (threadIdx.x < half) join<T>(tree, threadIdx.x, threadIdx.x + half);
        __syncthreads();
    }
    finish_in_warp<T>(tree, partials);
}

static __device__ int64_t first_of_pair() { return 2 * static_cast<int64_t>(blockIdx.x) * RUNG_THREADS + threadIdx.x; }

template <class T> __device__ typename T::Total absorb_pair(const T &terms, typename T::Total total, int64_t i) {
    return terms.absorb_at(terms.absorb_at(total, i), i + RUNG_THREADS);
}

// Interleaved pairs. The active threads are scattered, so every warp diverges.
template <class T> __global__ void harris_1(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = terms(thread_index());
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        if (threadIdx.x % (2 * gap) == 0) join<T>(tree, threadIdx.x, threadIdx.x + gap);
        __syncthreads();
    }
    if (threadIdx.x == 0) partials[blockIdx.x] = tree[0];
}

// The same pairs go to adjacent threads, which now collide in the banks of shared memory.
template <class T> __global__ void harris_2(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = terms(thread_index());
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        const unsigned place = 2 * gap * threadIdx.x;
        if (place < blockDim.x) join<T>(tree, place, place + gap);
        __syncthreads();
    }
    if (threadIdx.x == 0) partials[blockIdx.x] = tree[0];
}

// Sequential addressing.
template <class T> __global__ void harris_3(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = terms(thread_index());
    __syncthreads();
    halve_until<T>(tree, 1);
    if (threadIdx.x == 0) partials[blockIdx.x] = tree[0];
}

// The first addition is done while loading, by half as many blocks.
template <class T> __global__ void harris_4(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = absorb_pair(terms, T::identity(), first_of_pair());
    __syncthreads();
    halve_until<T>(tree, 1);
    if (threadIdx.x == 0) partials[blockIdx.x] = tree[0];
}

// The last warp needs no barrier of the block.
template <class T> __global__ void harris_5(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = absorb_pair(terms, T::identity(), first_of_pair());
    __syncthreads();
    halve_until<T>(tree, 2 * WARP_SIZE);
    finish_in_warp<T>(tree, partials);
}

// The whole tree is unrolled.
template <class T> __global__ void harris_6(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = absorb_pair(terms, T::identity(), first_of_pair());
    __syncthreads();
    finish_unrolled<T>(tree, partials);
}

// Each thread takes many elements before the tree.
template <class T> __global__ void harris_7(T terms, typename T::Total *partials) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    auto total = T::identity();
    for (int64_t i = first_of_pair(); i < terms.count; i += 2 * static_cast<int64_t>(gridDim.x) * RUNG_THREADS)
        total = absorb_pair(terms, total, i);
    tree[threadIdx.x] = total;
    __syncthreads();
    finish_unrolled<T>(tree, partials);
}
