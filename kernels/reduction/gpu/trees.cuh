// The rungs that reach the memory's speed without atomics.
#pragma once

#include "kernels/reduction/gpu/terms.cuh"

// Either pass of two_pass.
template <class T, int threads>
__global__ void __launch_bounds__(threads) stride_over_grid(T terms, typename T::Total *partials) {
    auto total = T::identity();
    for (int64_t i = thread_index(); i < terms.count; i += static_cast<int64_t>(gridDim.x) * threads)
        total = terms.absorb_at(total, i);
    total = reduce_block<T, threads>(total);
    if (threadIdx.x == 0) partials[blockIdx.x] = total;
}

template <class Element> struct alignas(TILE_VECTOR_BYTES) Vector {
    static constexpr int LANES = TILE_VECTOR_BYTES / sizeof(Element);
    static constexpr int64_t IN_TILE = TILE_BYTES / sizeof(Element); // elements
    Element lane[LANES];
};

template <class Element> __device__ Vector<Element> load_vector(const Element *address) {
    const int4 words = __ldg(reinterpret_cast<const int4 *>(address));
    Vector<Element> vector;
    memcpy(&vector, &words, sizeof vector);
    return vector;
}

// One thread's share of a tile. Both paths add in the same order.
template <class T> __device__ typename T::Total reduce_column(const T &terms, int64_t tile) {
    using Row = Vector<typename T::Element>;
    constexpr int lanes = Row::LANES;
    constexpr int64_t row_length = int64_t{TILE_THREADS} * lanes;
    const int64_t start = tile * Row::IN_TILE + int64_t{threadIdx.x} * lanes;
    typename T::Total totals[lanes];
    for (auto &total : totals) total = T::identity();
    if (terms.stride == 1 && (tile + 1) * Row::IN_TILE <= terms.count) {
#pragma unroll
        for (int row = 0; row < TILE_ROWS; row++) {
            const Row a = load_vector(terms.first + start + row * row_length),
                      b = T::is_dot ? load_vector(terms.second + start + row * row_length) : a;
            for (int k = 0; k < lanes; k++) totals[k] = T::absorb(totals[k], a.lane[k], b.lane[k]);
        }
    } else {
#pragma unroll 4
        for (int row = 0; row < TILE_ROWS; row++) {
            for (int k = 0; k < lanes; k++) totals[k] = terms.absorb_at(totals[k], start + row * row_length + k);
        }
    }
    for (int half = lanes / 2; half > 0; half /= 2) {
        for (int k = 0; k < half; k++) totals[k] = T::combine(totals[k], totals[k + half]);
    }
    return totals[0];
}

// A tile's result depends on nothing but its place, so any grid on any device gives the same bits.
template <class T> __global__ void __launch_bounds__(TILE_THREADS) reduce_tiles(T terms, typename T::Total *partials) {
    for (int64_t tile = blockIdx.x; tile * Vector<typename T::Element>::IN_TILE < terms.count; tile += gridDim.x) {
        const auto total = reduce_block<T, TILE_THREADS>(reduce_column(terms, tile));
        if (threadIdx.x == 0) partials[tile] = total;
        __syncthreads();
    }
}
