// The ladder of matrix products in full precision, after S. Boehm's worklog of 2022. Every rung does the same
// multiply-adds in the same order. What changes is how many of them each load from memory feeds. tensor_cores.cuh has
// the last rung.
#pragma once

#include "kernels/matmul/matrix.cuh"

namespace {

constexpr int SIDE = 32; // of a block of threads in the first three rungs

template <class T> __device__ void add_up_element(const Product<T> &p, int row, int column) {
    if (!p.c.has(row, column)) return;
    T sum = 0;
    for (int l = 0; l < p.a.columns; l++) sum += p.a(row, l) * p.b(l, column);
    p.c(row, column) = sum;
}

// Rung 1: one thread for each element of C. A warp's threads take consecutive rows, so each of their loads from A
// touches 32 cache lines, and uses one number from each.
template <class T> __global__ void __launch_bounds__(SIDE *SIDE) naive(Product<T> p) {
    const Corner corner = tile_corner<SIDE, SIDE>(blockIdx.x, p.c.rows, p.c.columns);
    add_up_element(p, corner.row + threadIdx.x, corner.column + threadIdx.y);
}

// Rung 2: a warp's threads take consecutive columns instead. They now share one number of A and one cache line of B.
template <class T> __global__ void __launch_bounds__(SIDE *SIDE) coalesced(Product<T> p) {
    const Corner corner = tile_corner<SIDE, SIDE>(blockIdx.x, p.c.rows, p.c.columns);
    add_up_element(p, corner.row + threadIdx.y, corner.column + threadIdx.x);
}

// Rung 3: the block copies a tile of A and one of B to shared memory, where 32 threads use each number. That cuts the
// loads from global memory 32 times, but a multiply-add still takes two from shared memory.
template <class T> __global__ void __launch_bounds__(SIDE *SIDE) shared_tiles(Product<T> p) {
    __shared__ T a[SIDE][SIDE], b[SIDE][SIDE];
    const Corner corner = tile_corner<SIDE, SIDE>(blockIdx.x, p.c.rows, p.c.columns);
    const int y = static_cast<int>(threadIdx.y), x = static_cast<int>(threadIdx.x);
    const int row = corner.row + y, column = corner.column + x;
    T sum = 0;
    for (int first = 0; first < p.a.columns; first += SIDE) {
        a[y][x] = p.a.padded(row, first + x);
        b[y][x] = p.b.padded(first + y, column);
        __syncthreads();
        UNROLLED for (int l = 0; l < SIDE; l++) sum += a[y][l] * b[l][x];
        __syncthreads();
    }
    if (p.c.has(row, column)) p.c(row, column) = sum;
}

// Rung 4: each thread keeps 8 x 8 elements of C in registers. Eight numbers of A and eight of B then feed 64
// multiply-adds, so shared memory is read eight times less. A thread's elements lie 16 apart, which keeps a warp's
// accesses consecutive.
constexpr int REGISTER_SIDE = 8, REGISTER_THREADS = 16, REGISTER_TILE = REGISTER_SIDE * REGISTER_THREADS;

template <class T> __global__ void __launch_bounds__(REGISTER_THREADS *REGISTER_THREADS) register_tiles(Product<T> p) {
    constexpr int DEPTH = REGISTER_THREADS, APART = REGISTER_THREADS;
    __shared__ T a[REGISTER_TILE][DEPTH], b[DEPTH][REGISTER_TILE];
    const Corner corner = tile_corner<REGISTER_TILE, REGISTER_TILE>(blockIdx.x, p.c.rows, p.c.columns);
    const int y = static_cast<int>(threadIdx.y), x = static_cast<int>(threadIdx.x);
    T sums[REGISTER_SIDE][REGISTER_SIDE] = {};
    for (int first = 0; first < p.a.columns; first += DEPTH) {
        UNROLLED for (int i = 0; i < REGISTER_SIDE; i++) {
            a[y + i * APART][x] = p.a.padded(corner.row + y + i * APART, first + x);
            b[y][x + i * APART] = p.b.padded(first + y, corner.column + x + i * APART);
        }
        __syncthreads();
        UNROLLED for (int l = 0; l < DEPTH; l++) {
            UNROLLED for (int i = 0; i < REGISTER_SIDE; i++) {
                UNROLLED for (int j = 0; j < REGISTER_SIDE; j++) sums[i][j] +=
                    a[y + i * APART][l] * b[l][x + j * APART];
            }
        }
        __syncthreads();
    }
    UNROLLED for (int i = 0; i < REGISTER_SIDE; i++) {
        UNROLLED for (int j = 0; j < REGISTER_SIDE; j++) {
            const int row = corner.row + y + i * APART, column = corner.column + x + j * APART;
            if (p.c.has(row, column)) p.c(row, column) = sums[i][j];
        }
    }
}

// Rung 5: vector loads and double buffering.
// - Every access moves four numbers. For that, A's tile is transposed on its way into shared memory.
// - The next tiles travel from global memory while these are multiplied, and go to a second buffer. So no warp waits
//   for a load, and one barrier does for two.
// - In the same way, a thread reads its next numbers from shared memory before it multiplies the present ones.
// - A warp is 4 threads high and 8 wide, so that each of its reads is one transaction.
//
// A block's tile is ROWS x COLUMNS, and a thread's is HEIGHT x WIDTH, in quads that interleave with its warp's.
template <int ROWS_, int COLUMNS_, int DEPTH_, int HEIGHT_, int WIDTH_, int RESIDENT_> struct Tiling {
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, DEPTH = DEPTH_, HEIGHT = HEIGHT_, WIDTH = WIDTH_;
    static constexpr int RESIDENT = RESIDENT_; // blocks on a multiprocessor
    static constexpr int THREADS = ROWS / HEIGHT * (COLUMNS / WIDTH);
};

template <class T> __device__ Quad<T> load_quad(const Matrix<const T> &matrix, int row, int column) {
    if (matrix.columns % 4 == 0)
        return matrix.has(row, column) ? *reinterpret_cast<const Quad<T> *>(&matrix(row, column)) : Quad<T>{};
    Quad<T> quad;
    UNROLLED for (int k = 0; k < 4; k++) quad.at[k] = matrix.padded(row, column + k);
    return quad;
}

template <class T> __device__ void store_quad(const Matrix<T> &matrix, int row, int column, const Quad<T> &quad) {
    if (matrix.columns % 4 == 0) {
        if (matrix.has(row, column)) *reinterpret_cast<Quad<T> *>(&matrix(row, column)) = quad;
        return;
    }
    UNROLLED for (int k = 0; k < 4; k++) {
        if (matrix.has(row, column + k)) matrix(row, column + k) = quad.at[k];
    }
}

// The first of the four columns of B's tile that this thread fetches.
template <class Shape> __device__ int fetched_column() { return threadIdx.x % (Shape::COLUMNS / 4) * 4; }

// One block's tile of C. B and C are reached through functions, so that a convolution can use this too:
// fetch_b(row) gives the quad at fetched_column(), and store(row, column, quad) takes a result.
template <class Shape, class T, class FetchB, class Store>
__device__ __forceinline__ void multiply_tile(const Matrix<const T> &a, Corner corner, FetchB fetch_b, Store store) {
    constexpr int DEPTH = Shape::DEPTH, HEIGHT = Shape::HEIGHT, WIDTH = Shape::WIDTH;
    constexpr int A_ROWS_AT_ONCE = Shape::THREADS / (DEPTH / 4), A_QUADS = Shape::ROWS / A_ROWS_AT_ONCE;
    constexpr int B_ROWS_AT_ONCE = Shape::THREADS / (Shape::COLUMNS / 4), B_QUADS = DEPTH / B_ROWS_AT_ONCE;
    constexpr int WARPS_ACROSS = Shape::COLUMNS / (8 * WIDTH);
    // The spare quad in each row spreads the transposing stores over the banks.
    __shared__ Quad<T> a_tiles[2][DEPTH][Shape::ROWS / 4 + 1], b_tiles[2][DEPTH][Shape::COLUMNS / 4];

    const int thread = static_cast<int>(threadIdx.x), warp = thread / WARP_SIZE, lane = thread % WARP_SIZE;
    const int a_row = thread / (DEPTH / 4), a_column = thread % (DEPTH / 4) * 4, b_row = thread / (Shape::COLUMNS / 4);
    const int quad_row = warp / WARPS_ACROSS * HEIGHT + lane / 8,
              quad_column = warp % WARPS_ACROSS * 2 * WIDTH + lane % 8;

    Quad<T> a_fetched[A_QUADS], b_fetched[B_QUADS], a_read[2][HEIGHT / 4], b_read[2][WIDTH / 4];
    const auto fetch = [&](int first) {
        UNROLLED for (int q = 0; q < A_QUADS; q++) a_fetched[q] =
            load_quad(a, corner.row + a_row + q * A_ROWS_AT_ONCE, first + a_column);
        UNROLLED for (int q = 0; q < B_QUADS; q++) b_fetched[q] = fetch_b(first + b_row + q * B_ROWS_AT_ONCE);
    };
    const auto share = [&](int buffer) {
        UNROLLED for (int q = 0; q < A_QUADS; q++) {
            UNROLLED for (int k = 0; k < 4; k++) reinterpret_cast<T *>(
                a_tiles[buffer][a_column + k])[a_row + q * A_ROWS_AT_ONCE] = a_fetched[q].at[k];
        }
        UNROLLED for (int q = 0; q < B_QUADS; q++)
            b_tiles[buffer][b_row + q * B_ROWS_AT_ONCE][fetched_column<Shape>() / 4] = b_fetched[q];
        __syncthreads();
    };
    const auto read = [&](int buffer, int l) {
        UNROLLED for (int q = 0; q < HEIGHT / 4; q++) a_read[l % 2][q] = a_tiles[buffer][l][quad_row + 4 * q];
        UNROLLED for (int q = 0; q < WIDTH / 4; q++) b_read[l % 2][q] = b_tiles[buffer][l][quad_column + 8 * q];
    };

    Quad<T> sums[HEIGHT][WIDTH / 4] = {};
    fetch(0);
    share(0);
    read(0, 0);
    for (int first = 0, buffer = 0; first < a.columns; first += DEPTH) {
        fetch(first + DEPTH);
        UNROLLED for (int l = 0; l < DEPTH; l++) {
            if (l == DEPTH - 1) share(buffer ^= 1);
            read(buffer, (l + 1) % DEPTH);
            UNROLLED for (int i = 0; i < HEIGHT; i++) {
                UNROLLED for (int j = 0; j < WIDTH; j++) sums[i][j / 4].at[j % 4] +=
                    a_read[l % 2][i / 4].at[i % 4] * b_read[l % 2][j / 4].at[j % 4];
            }
        }
    }
    UNROLLED for (int q = 0; q < WIDTH / 4; q++) {
        UNROLLED for (int i = 0; i < HEIGHT; i++) store(corner.row + 4 * (quad_row + i / 4 * 4) + i % 4,
                                                        corner.column + 4 * (quad_column + 8 * q), sums[i][q]);
    }
}

template <class Shape, class T>
__global__ void __launch_bounds__(Shape::THREADS, Shape::RESIDENT) double_buffered(Product<T> p, unsigned tiles) {
    const unsigned index = blockIdx.x / tiles;
    const Corner corner = tile_corner<Shape::ROWS, Shape::COLUMNS>(blockIdx.x % tiles, p.c.rows, p.c.columns);
    const Matrix<const T> b = p.b.in_batch(index);
    const Matrix<T> c = p.c.in_batch(index);
    multiply_tile<Shape>(
        p.a.in_batch(index), corner,
        [&](int row) { return load_quad(b, row, corner.column + fetched_column<Shape>()); },
        [&](int row, int column, const Quad<T> &quad) { store_quad(c, row, column, quad); });
}

// A thread's sums take 128 registers in either precision.
template <class T> using SquareTiling = Tiling<128, 128, 8, 64 / sizeof(T), 8, 8 / sizeof(T)>;

} // namespace
