// The rungs that keep one running total. It must start as the identity.
#pragma once

#include "kernels/reduction/gpu/harris.cuh"

template <class T> __global__ void start_total(typename T::Total *total) { *total = T::identity(); }

template <class T> __global__ void atomic_for_each_element(T terms, typename T::Total *total) {
    if (thread_index() < terms.count) T::combine_atomically(total, terms(thread_index()));
}

template <class T> __global__ void tree_then_atomic(T terms, typename T::Total *total) {
    __shared__ typename T::Total tree[RUNG_THREADS];
    tree[threadIdx.x] = terms(thread_index());
    __syncthreads();
    halve_until<T>(tree, 1);
    if (threadIdx.x == 0) T::combine_atomically(total, tree[0]);
}

template <class T> __global__ void shuffle_then_atomic(T terms, typename T::Total *total) {
    const auto of_block = reduce_block<T, RUNG_THREADS>(terms(thread_index()));
    if (threadIdx.x == 0) T::combine_atomically(total, of_block);
}
