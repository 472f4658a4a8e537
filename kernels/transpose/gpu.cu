// The transpose's ladder. No rung does any arithmetic: they differ only in the order in which they touch memory. Rungs
// 1, 3 and 4 follow M. Harris, "An Efficient Matrix Transpose in CUDA C/C++" (2013).
#include "kernels/transpose/transpose.h"

#include "kernels/runtime/cuda_support.cuh"

namespace {

template <class T> struct Matrices {
    const T *input;
    T *result;
    int64_t rows, columns; // of the input
};

// In rungs 1 to 5 a block of BLOCK_ROWS warps moves one square tile.
constexpr int BLOCK_ROWS = 8, SMALL_TILE = 32, LARGE_TILE = 64;

struct Corner {
    int64_t row, column; // in the input
};

// Successive blocks take tiles along the input's rows, or down its columns.
enum class Order { ALONG, DOWN };

template <int SIDE, Order ORDER, class T> __device__ Corner tile_corner(const Matrices<T> &m) {
    const auto tiles = static_cast<unsigned>(((ORDER == Order::ALONG ? m.columns : m.rows) + SIDE - 1) / SIDE);
    const int64_t slow = int64_t{blockIdx.x / tiles} * SIDE, fast = int64_t{blockIdx.x % tiles} * SIDE;
    return ORDER == Order::ALONG ? Corner{.row = slow, .column = fast} : Corner{.row = fast, .column = slow};
}

// Rung 1. A warp reads 32 neighbours in a row, which is one coalesced access, and writes them down a column. Each of
// those writes fills only a part of a 32-byte sector, the least that the memory system moves.
template <class T> __global__ void scattered_writes(Matrices<T> m) {
    const Corner corner = tile_corner<SMALL_TILE, Order::ALONG>(m);
    for (int k = 0; k < SMALL_TILE; k += BLOCK_ROWS) {
        const int64_t row = corner.row + threadIdx.y + k, column = corner.column + threadIdx.x;
        if (row < m.rows && column < m.columns) m.result[column * m.rows + row] = m.input[row * m.columns + column];
    }
}

// Rung 2 swaps the threads' roles, so that the writes are coalesced and the reads are scattered. That costs less,
// because the L1 cache keeps the rest of each sector for the block's other warps, while every write goes through to L2.
template <class T> __global__ void scattered_reads(Matrices<T> m) {
    const Corner corner = tile_corner<SMALL_TILE, Order::DOWN>(m);
    for (int k = 0; k < SMALL_TILE; k += BLOCK_ROWS) {
        const int64_t row = corner.row + threadIdx.x, column = corner.column + threadIdx.y + k;
        if (row < m.rows && column < m.columns)
            m.result[column * m.rows + row] = __ldg(&m.input[row * m.columns + column]);
    }
}

// Rungs 3 to 5 turn the tile over in shared memory, so that both the reads and the writes are coalesced.
template <int SIDE, int PADDING, Order ORDER, class T> __device__ void move_through_tile(const Matrices<T> &m) {
    __shared__ T tile[SIDE][SIDE + PADDING];
    const Corner corner = tile_corner<SIDE, ORDER>(m);
    const int rows = static_cast<int>(min(m.rows - corner.row, int64_t{SIDE}));
    const int columns = static_cast<int>(min(m.columns - corner.column, int64_t{SIDE}));
    const T *from = m.input + corner.row * m.columns + corner.column;
    T *to = m.result + corner.column * m.rows + corner.row;
    constexpr int ACROSS = SIDE / WARP_SIZE, EACH = ACROSS * SIDE / BLOCK_ROWS;
    const auto x_of = [](int k) { return static_cast<int>(threadIdx.x) + k % ACROSS * WARP_SIZE; };
    const auto y_of = [](int k) { return static_cast<int>(threadIdx.y) + k / ACROSS * BLOCK_ROWS; };

    T held[EACH]; // so that all of a thread's loads are under way before it waits for the first
#pragma unroll
    for (int k = 0; k < EACH; k++)
        held[k] = y_of(k) < rows && x_of(k) < columns ? from[y_of(k) * m.columns + x_of(k)] : 0;
#pragma unroll
    for (int k = 0; k < EACH; k++) tile[y_of(k)][x_of(k)] = held[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        if (y_of(k) < columns && x_of(k) < rows) to[y_of(k) * m.rows + x_of(k)] = tile[x_of(k)][y_of(k)];
    }
}

// Rung 3 is the plain tile. A column of it lies in one of shared memory's 32 banks, so reading one takes 32 turns.
template <class T> __global__ void tiled(Matrices<T> m) { move_through_tile<SMALL_TILE, 0, Order::ALONG>(m); }

// Rung 4 adds one unused element to each row of the tile, which spreads a column over all the banks.
template <class T> __global__ void padded(Matrices<T> m) { move_through_tile<SMALL_TILE, 1, Order::ALONG>(m); }

// Rung 5 has four times as many loads in flight for each thread, which hides more of the memory's latency. Its blocks
// also go down the input, so that those that run together write long unbroken stretches of the result.
template <class T> __global__ void large_tiles(Matrices<T> m) { move_through_tile<LARGE_TILE, 1, Order::DOWN>(m); }

// A narrow matrix, such as a list of points, would leave most of any square tile empty. Here a block takes a stretch of
// the long side whole. It writes in the result's order, and the L1 cache merges its reads as in rung 2.
constexpr int STRETCH = 1024, NARROW_THREADS = 512;

template <class T> __global__ void narrow(Matrices<T> m) {
    const bool is_tall = m.columns < m.rows;
    const auto side = static_cast<unsigned>(min(m.rows, m.columns));
    const int64_t start = int64_t{blockIdx.x} * STRETCH;
#pragma unroll 4
    for (unsigned k = threadIdx.x; k < side * STRETCH; k += NARROW_THREADS) {
        const int64_t row = is_tall ? start + k % STRETCH : k % side, column = is_tall ? k / STRETCH : start + k / side;
        if (row < m.rows && column < m.columns)
            m.result[column * m.rows + row] = __ldg(&m.input[row * m.columns + column]);
    }
}

template <class T> bool transpose(const Workspace &space, Error *error) {
    const auto &task = *reinterpret_cast<const TransposeTask *>(space.task);
    const Matrices<T> m = {.input = static_cast<const T *>(space.inputs[0]),
                           .result = static_cast<T *>(space.result),
                           .rows = task.rows,
                           .columns = task.columns};
    const auto run = [&](void (*kernel)(Matrices<T>), int side) {
        return launch_blocks(kernel, divide_up(m.rows, side) * divide_up(m.columns, side), dim3(WARP_SIZE, BLOCK_ROWS),
                             space.stream, error, m);
    };
    switch (space.method) {
    case TRANSPOSE_SCATTERED_WRITES: return run(scattered_writes<T>, SMALL_TILE);
    case TRANSPOSE_SCATTERED_READS: return run(scattered_reads<T>, SMALL_TILE);
    case TRANSPOSE_TILED: return run(tiled<T>, SMALL_TILE);
    case TRANSPOSE_PADDED: return run(padded<T>, SMALL_TILE);
    case TRANSPOSE_NARROW:
        return launch_blocks(narrow<T>, divide_up(max_int64(m.rows, m.columns), STRETCH), NARROW_THREADS, space.stream,
                             error, m);
    default: return run(large_tiles<T>, LARGE_TILE);
    }
}

bool compute(Workspace *space, Error *error) {
    return space->task->is_double ? transpose<double>(*space, error) : transpose<float>(*space, error);
}

} // namespace

const ArrayKernels transpose_gpu = {.work_bytes = nullptr, .prepare = nullptr, .compute = compute, .release = nullptr};
