// The `derive` and `reduce` of GridKernels on the GPU. Include it after defining View, view_of(context, step),
// quantity_at(view, quantity, x, y, z) and REDUCED_COUNT. If a deck may add to that count, define
// FURTHER_REDUCED(context) too; those quantities are reduced one at a time.
#pragma once

#include "kernels/grid/bands.h"
#include "kernels/runtime/cuda_support.cuh"
#include <cub/block/block_reduce.cuh>

constexpr int QUANTITY_THREADS = 256;

static __global__ void derive_cells(const View view, const Field grid, int quantity, int64_t first_row, int64_t count,
                                    Real *out) {
    const int64_t cell = thread_index(), row = first_row + cell / grid.nx;
    if (cell < count)
        out[cell] = static_cast<Real>(quantity_at(&view, quantity, cell % grid.nx, row % grid.ny, row / grid.ny));
}

static bool derive(const StepContext *context, int64_t step, int quantity, int64_t first_row, int64_t row_count,
                   void *rows, Error *error) {
    const int64_t count = row_count * context->fields[0].nx;
    return launch(derive_cells, count, QUANTITY_THREADS, static_cast<cudaStream_t>(context->stream), error,
                  view_of(context, step), context->fields[0], quantity, first_row, count, static_cast<Real *>(rows));
}

static __device__ __forceinline__ FieldSummary merged(const FieldSummary &a, const FieldSummary &b) {
    return {a.sum + b.sum, fmin(a.least, b.least), fmax(a.most, b.most)};
}

// A block takes a band of rows. A warp takes one row at a time, so that narrow grids use the whole block too.
template <int COUNT, bool IS_FURTHER>
static __global__ void __launch_bounds__(QUANTITY_THREADS)
    reduce_band(const View view, const Field grid, const Bands bands, int further, int reduced_count,
                FieldSummary *of_bands) {
    const int first_quantity = IS_FURTHER ? further : 0;
    using BlockReduce = cub::BlockReduce<FieldSummary, QUANTITY_THREADS>;
    __shared__ BlockReduce::TempStorage storage[COUNT];
    FieldSummary summaries[COUNT];
    for (FieldSummary &summary : summaries) summary = {0, HUGE_VAL, -HUGE_VAL};
    const int64_t band = bands.first + blockIdx.x, first = first_row_of_band(bands, band),
                  end = first_row_of_band(bands, band + 1);
    const unsigned team = end - first < QUANTITY_THREADS / WARP_SIZE ? QUANTITY_THREADS : WARP_SIZE;
    for (int64_t row = first + threadIdx.x / team; row < end; row += QUANTITY_THREADS / team) {
        const RowPlace place = place_of_row(bands, &grid, row);
#pragma unroll 2
        for (int64_t x = threadIdx.x % team; x < grid.nx; x += team) {
#pragma unroll
            for (int quantity = 0; quantity < COUNT; quantity++) {
                const double value = quantity_at(&view, first_quantity + quantity, x, place.y, place.z);
                summaries[quantity] = merged(summaries[quantity], {value, value, value});
            }
        }
    }
#pragma unroll
    for (int quantity = 0; quantity < COUNT; quantity++) {
        const FieldSummary summary = BlockReduce(storage[quantity]).Reduce(summaries[quantity], merged);
        if (threadIdx.x == 0) of_bands[blockIdx.x * reduced_count + first_quantity + quantity] = summary;
    }
}

static bool reduce(const StepContext *context, int64_t step, Bands bands, FieldSummary *of_bands, Error *error) {
    const auto enqueue = [&](auto kernel, int further, int reduced_count) {
        return launch(kernel, (bands.end - bands.first) * QUANTITY_THREADS, QUANTITY_THREADS,
                      static_cast<cudaStream_t>(context->stream), error, view_of(context, step), context->fields[0],
                      bands, further, reduced_count, of_bands);
    };
#ifdef FURTHER_REDUCED
    const int reduced_count = REDUCED_COUNT + FURTHER_REDUCED(context);
    for (int quantity = REDUCED_COUNT; quantity < reduced_count; quantity++) {
        if (!enqueue(reduce_band<1, true>, quantity, reduced_count)) return false;
    }
#else
    const int reduced_count = REDUCED_COUNT;
#endif
    return enqueue(reduce_band<REDUCED_COUNT, false>, 0, reduced_count);
}
