// Row-major matrices on the GPU, and how a product's result is shared among blocks.
#pragma once

#include "kernels/runtime/cuda_support.cuh"

// Four neighbours, which one instruction moves in single precision.
template <class T> struct alignas(16) Quad {
    T at[4];
};

// A matrix, or a batch of them.
template <class T> struct Matrix {
    T *values = nullptr;
    int rows = 0, columns = 0;
    int64_t batch_stride = 0; // 0 if every product of a batch uses the same matrix

    __device__ T &operator()(int row, int column) const { return values[int64_t{row} * columns + column]; }
    __device__ bool has(int row, int column) const { return row < rows && column < columns; }
    // Zeros beyond the edges let a tile overhang them.
    __device__ T padded(int row, int column) const { return has(row, column) ? (*this)(row, column) : 0; }
    __device__ Matrix in_batch(int64_t index) const {
        return {.values = values + index * batch_stride, .rows = rows, .columns = columns};
    }
};

template <class T> struct Product {
    Matrix<const T> a, b;
    Matrix<T> c;
};

struct Corner {
    int row, column;
};

template <int ROWS, int COLUMNS> constexpr __host__ __device__ int64_t tile_count(int rows, int columns) {
    return int64_t{(rows + ROWS - 1) / ROWS} * ((columns + COLUMNS - 1) / COLUMNS);
}

// Tiles are numbered down the columns of a band of the result. The blocks that run together then cover a patch that is
// nearly square, and find most of their rows of A and columns of B in the L2 cache.
template <int ROWS, int COLUMNS> __device__ Corner tile_corner(unsigned tile, int rows, int columns) {
    constexpr unsigned BAND = 16;
    const unsigned down = (rows + ROWS - 1) / ROWS, across = (columns + COLUMNS - 1) / COLUMNS;
    const unsigned top = tile / across / BAND * BAND, height = min(BAND, down - top), within = tile - top * across;
    return {.row = static_cast<int>(top + within % height) * ROWS,
            .column = static_cast<int>(within / height) * COLUMNS};
}

// That a block can be given on this thread's device.
inline bool most_shared_bytes(int *bytes, Error *error) {
    int device = 0;
    return CUDA_OK(cudaGetDevice(&device), error) &&
           CUDA_OK(cudaDeviceGetAttribute(bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), error);
}

// The fastest of our kernels in full precision, on `batch` products.
template <class T> bool enqueue_products(const Product<T> &product, int64_t batch, cudaStream_t stream, Error *error);
