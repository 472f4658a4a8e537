// The launches that make up one reduction on each rung.
#pragma once

#include "kernels/reduction/gpu/atomics.cuh"
#include "kernels/reduction/gpu/trees.cuh"
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

constexpr int64_t MAX_TILE_BLOCKS = 1 << 15;

// Passes take turns to write the two areas of partial results.
struct Workspace {
    cudaStream_t stream;
    char *result, *partials[2];
    size_t partial_bytes; // of each; CUB takes the first as its scratch
    bool stops_at_tiles;  // whose totals stay in the first area
};

// That one pass leaves.
template <class T> int64_t count_partials(Rung rung, int64_t count) {
    const int64_t of_pairs = divide_up(count, 2 * int64_t{RUNG_THREADS});
    switch (rung) {
    case RUNG_REPRODUCIBLE: return divide_up(count, Vector<typename T::Element>::IN_TILE);
    case RUNG_HARRIS_1:
    case RUNG_HARRIS_2:
    case RUNG_HARRIS_3: return divide_up(count, RUNG_THREADS);
    case RUNG_HARRIS_4:
    case RUNG_HARRIS_5:
    case RUNG_HARRIS_6: return of_pairs;
    case RUNG_HARRIS_7: return min_int64(of_pairs, HARRIS_7_BLOCKS);
    case RUNG_TWO_PASS: return TWO_PASS_BLOCKS;
    default: return 1;
    }
}

// Repeats one kernel on its own results until one is left.
template <class T> bool enqueue_passes(T terms, Rung rung, const Workspace &space, int turn, Error *error) {
    using Total = typename T::Total;
    void (*const steps[])(T, Total *) = {harris_1<T>, harris_2<T>, harris_3<T>, harris_4<T>,
                                         harris_5<T>, harris_6<T>, harris_7<T>};
    const int64_t count = count_partials<T>(rung, terms.count);
    auto *partials =
        reinterpret_cast<Total *>(count == 1 && !space.stops_at_tiles ? space.result : space.partials[turn]);
    const bool ok = rung == RUNG_REPRODUCIBLE ? launch_blocks(reduce_tiles<T>, min_int64(count, MAX_TILE_BLOCKS),
                                                              TILE_THREADS, space.stream, error, terms, partials)
                                              : launch_blocks(steps[rung - RUNG_HARRIS_1], count, RUNG_THREADS,
                                                              space.stream, error, terms, partials);
    return ok && (count == 1 || space.stops_at_tiles ||
                  enqueue_passes(typename T::Partials{partials, nullptr, count, 1}, rung, space, 1 - turn, error));
}

template <class T> bool enqueue_two_passes(T terms, const Workspace &space, Error *error) {
    using Partials = typename T::Partials;
    auto *partials = reinterpret_cast<typename T::Total *>(space.partials[0]);
    return launch_blocks(stride_over_grid<T, RUNG_THREADS>, TWO_PASS_BLOCKS, RUNG_THREADS, space.stream, error, terms,
                         partials) &&
           launch_blocks(stride_over_grid<Partials, TWO_PASS_LAST_THREADS>, 1, TWO_PASS_LAST_THREADS, space.stream,
                         error, Partials{partials, nullptr, TWO_PASS_BLOCKS, 1},
                         reinterpret_cast<typename T::Total *>(space.result));
}

template <class T>
bool enqueue_atomics(void (*kernel)(T, typename T::Total *), T terms, const Workspace &space, Error *error) {
    auto *total = reinterpret_cast<typename T::Total *>(space.result);
    return launch(start_total<T>, 1, 1, space.stream, error, total) &&
           launch(kernel, terms.count, RUNG_THREADS, space.stream, error, terms, total);
}

template <class T> struct Combine {
    __host__ __device__ typename T::Total operator()(typename T::Total a, typename T::Total b) const {
        return T::combine(a, b);
    }
};

// CUB is fastest on a plain pointer, so it gets one where that serves. Without scratch, it only sets `bytes`.
template <class T> bool call_cub(T terms, const Workspace &space, size_t &bytes, Error *error) {
    auto *result = reinterpret_cast<typename T::Total *>(space.result);
    const auto reduce = [&](auto input) {
        return CUDA_OK(cub::DeviceReduce::Reduce(space.partials[0], bytes, input, result, terms.count, Combine<T>{},
                                                 T::identity(), space.stream),
                       error);
    };
    if constexpr (!T::is_dot) {
        if (terms.stride == 1) return reduce(terms.first);
    }
    return reduce(thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), terms));
}

// Before the workspace has its areas.
template <class T> bool size_workspace(T terms, Rung rung, Workspace &space, Error *error) {
    space.partial_bytes = count_partials<T>(rung, terms.count) * sizeof(typename T::Total);
    return rung != RUNG_CUB || call_cub(terms, space, space.partial_bytes, error);
}

template <class T> bool enqueue_reduction(T terms, Rung rung, Workspace space, Error *error) {
    switch (rung) {
    case RUNG_ATOMIC: return enqueue_atomics(atomic_for_each_element<T>, terms, space, error);
    case RUNG_TREE_ATOMIC: return enqueue_atomics(tree_then_atomic<T>, terms, space, error);
    case RUNG_SHUFFLE_ATOMIC: return enqueue_atomics(shuffle_then_atomic<T>, terms, space, error);
    case RUNG_TWO_PASS: return enqueue_two_passes(terms, space, error);
    case RUNG_CUB: return call_cub(terms, space, space.partial_bytes, error);
    default: return enqueue_passes(terms, rung, space, 0, error);
    }
}
