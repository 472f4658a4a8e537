// The `derive` and `survey` of GridKernels on the GPU. Include it after defining View, view_of(context, step),
// quantity_at(view, quantity, x, y, z) and SURVEYED_COUNT.
#pragma once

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
static __global__ void __launch_bounds__(QUANTITY_THREADS)
    survey_rows(const View view, const Field grid, FieldSummary *parts) {
    using BlockReduce = cub::BlockReduce<FieldSummary, QUANTITY_THREADS>;
    __shared__ BlockReduce::TempStorage storage[SURVEYED_COUNT];
    FieldSummary summaries[SURVEYED_COUNT];
    for (FieldSummary &summary : summaries) summary = {0, HUGE_VAL, -HUGE_VAL};
    const int64_t rows = grid.ny * grid.nz, first = rows * blockIdx.x / gridDim.x,
                  end = rows * (blockIdx.x + 1) / gridDim.x;
    const unsigned team = end - first < QUANTITY_THREADS / WARP_SIZE ? QUANTITY_THREADS : WARP_SIZE;
    for (int64_t row = first + threadIdx.x / team; row < end; row += QUANTITY_THREADS / team) {
        const int64_t y = row % grid.ny, z = row / grid.ny;
#pragma unroll 2
        for (int64_t x = threadIdx.x % team; x < grid.nx; x += team) {
#pragma unroll
            for (int quantity = 0; quantity < SURVEYED_COUNT; quantity++) {
                const double value = quantity_at(&view, quantity, x, y, z);
                summaries[quantity] = merged(summaries[quantity], {value, value, value});
            }
        }
    }
#pragma unroll
    for (int quantity = 0; quantity < SURVEYED_COUNT; quantity++) {
        const FieldSummary summary = BlockReduce(storage[quantity]).Reduce(summaries[quantity], merged);
        if (threadIdx.x == 0) parts[blockIdx.x * SURVEYED_COUNT + quantity] = summary;
    }
}

static bool survey(const StepContext *context, int64_t step, FieldSummary *parts, Error *error) {
    return launch(survey_rows, survey_parts(&context->fields[0]) * QUANTITY_THREADS, QUANTITY_THREADS,
                  static_cast<cudaStream_t>(context->stream), error, view_of(context, step), context->fields[0], parts);
}
