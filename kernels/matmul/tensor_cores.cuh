// Rung 6: tensor cores. One instruction makes a warp multiply 16 x 16 numbers of A by 16 x 8 of B, given in half
// precision, and add the result to sums in single precision. That is so fast that all the effort goes into feeding it:
// - Tiles go from global to shared memory without passing through registers, several stages ahead of their use.
// - `ldmatrix` deals four 8 x 8 matrices out to a warp's registers, in the layout that the tensor cores expect.
// - Each row's 16-byte chunks are permuted, so that the eight rows of such a matrix lie in different banks.
//
// Turing (sm_75) has no asynchronous copy, and its instruction is half as deep.
#pragma once

#include "kernels/matmul/matrix.cuh"
#include <cuda_fp16.h>

namespace {

constexpr int CHUNK = 8;         // halves in 16 bytes
constexpr int TENSOR_DEPTH = 64; // of a stage
constexpr int WARP_TILE = 64;    // rows and columns of C

// Zeros pad A and B to whole tiles.
struct HalfProduct {
    Matrix<const __half> a, b;
    Matrix<float> c;
};

template <int ROWS_, int COLUMNS_, int STAGES_> struct TensorTiling {
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, STAGES = STAGES_;
    static constexpr int THREADS = ROWS / WARP_TILE * (COLUMNS / WARP_TILE) * WARP_SIZE;
    static constexpr int A_BYTES = 2 * ROWS * TENSOR_DEPTH, STAGE_BYTES = A_BYTES + 2 * TENSOR_DEPTH * COLUMNS;
    static constexpr int SHARED_BYTES = STAGES * STAGE_BYTES;
};

// The byte offset of a chunk in a tile whose rows hold COLUMNS halves.
template <int COLUMNS> __device__ unsigned chunk_offset(int row, int chunk) {
    return 2 * COLUMNS * row + 16 * (chunk ^ (row & 7));
}

// Addresses in shared memory are 32-bit here, as the instructions take them.
__device__ void start_copy(bool is_needed, unsigned to, const __half *from) {
#if __CUDA_ARCH__ >= 800
    if (is_needed) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
#else
    if (is_needed) *static_cast<uint4 *>(__cvta_shared_to_generic(to)) = *reinterpret_cast<const uint4 *>(from);
#endif
}

// Closes this stage's copies, and waits until no more than PENDING stages are on their way.
template <int PENDING> __device__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

// Each lane gives the address of one of the 32 rows.
__device__ void load_matrices(unsigned (&to)[4], unsigned row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
}

__device__ void load_transposed_matrices(unsigned (&to)[4], unsigned row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
}

__device__ void multiply_add(float (&sums)[4], const unsigned (&a)[4], const unsigned *b) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                 "{%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    UNROLLED for (int k = 0; k < 4; k += 2) {
        asm volatile(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[k]), "r"(a[k + 1]), "r"(b[k / 2]));
    }
#endif
}

// A lane holds two neighbouring sums in each of two rows, 8 apart.
__device__ void store_sums(const Matrix<float> &c, int row, int column, const float (&sums)[4]) {
    UNROLLED for (int k = 0; k < 4; k += 2) {
        if (!c.has(row + 4 * k, column)) continue;
        float *to = &c(row + 4 * k, column);
        if (c.columns % 2 == 0) {
            *reinterpret_cast<float2 *>(to) = {sums[k], sums[k + 1]};
        } else {
            to[0] = sums[k];
            if (column + 1 < c.columns) to[1] = sums[k + 1];
        }
    }
}

template <class Shape> __global__ void __launch_bounds__(Shape::THREADS) tensor_cores(HalfProduct p) {
    constexpr int COLUMNS = Shape::COLUMNS, STAGES = Shape::STAGES, SLICES = TENSOR_DEPTH / 16, PIECES = WARP_TILE / 16;
    constexpr int A_CHUNKS = TENSOR_DEPTH / CHUNK, A_ROWS_AT_ONCE = Shape::THREADS / A_CHUNKS;
    constexpr int B_CHUNKS = COLUMNS / CHUNK, B_ROWS_AT_ONCE = Shape::THREADS / B_CHUNKS;
    constexpr int A_COPIES = Shape::ROWS / A_ROWS_AT_ONCE, B_COPIES = TENSOR_DEPTH / B_ROWS_AT_ONCE;
    extern __shared__ __align__(128) char stages[];
    const auto first_stage = static_cast<unsigned>(__cvta_generic_to_shared(stages));

    const Corner corner = tile_corner<Shape::ROWS, COLUMNS>(blockIdx.x, p.c.rows, p.c.columns);
    const int thread = static_cast<int>(threadIdx.x), warp = thread / WARP_SIZE, lane = thread % WARP_SIZE;
    const int warp_row = warp / (COLUMNS / WARP_TILE) * WARP_TILE,
              warp_column = warp % (COLUMNS / WARP_TILE) * WARP_TILE;
    const int steps = p.a.columns / TENSOR_DEPTH;

    // A stage is copied in parts, between the multiplications.
    constexpr int PARTS = SLICES - 1;
    const unsigned a_to = first_stage + chunk_offset<TENSOR_DEPTH>(thread / A_CHUNKS, thread % A_CHUNKS);
    const unsigned b_to = first_stage + Shape::A_BYTES + chunk_offset<COLUMNS>(thread / B_CHUNKS, thread % B_CHUNKS);
    const __half *a_next = &p.a(corner.row + thread / A_CHUNKS, thread % A_CHUNKS * CHUNK);
    const __half *b_next = &p.b(thread / B_CHUNKS, corner.column + thread % B_CHUNKS * CHUNK);
    const auto copy = [&](bool is_needed, int stage, int part) {
        UNROLLED for (int k = part; k < A_COPIES; k += PARTS) {
            const int row = k * A_ROWS_AT_ONCE;
            start_copy(is_needed, a_to + stage * Shape::STAGE_BYTES + chunk_offset<TENSOR_DEPTH>(row, 0),
                       a_next + int64_t{row} * p.a.columns);
        }
        UNROLLED for (int k = part; k < B_COPIES; k += PARTS) {
            const int row = k * B_ROWS_AT_ONCE;
            start_copy(is_needed, b_to + stage * Shape::STAGE_BYTES + chunk_offset<COLUMNS>(row, 0),
                       b_next + int64_t{row} * p.b.columns);
        }
        if (part == PARTS - 1) a_next += TENSOR_DEPTH, b_next += int64_t{TENSOR_DEPTH} * p.b.columns;
    };
    // A slice is 16 deep. As in rung 5, the next is read while this one is multiplied.
    unsigned a[2][PIECES][4], b[2][PIECES][4];
    const auto read = [&](int stage, int slice) {
        const unsigned from = first_stage + stage * Shape::STAGE_BYTES;
        const unsigned a_from = from + chunk_offset<TENSOR_DEPTH>(warp_row + lane % 16, 2 * slice + lane / 16);
        UNROLLED for (int k = 0; k < PIECES; k++) {
            load_matrices(a[slice % 2][k], a_from + chunk_offset<TENSOR_DEPTH>(16 * k, 0));
            load_transposed_matrices(b[slice % 2][k],
                                     from + Shape::A_BYTES + chunk_offset<COLUMNS>(16 * slice, 0) +
                                         chunk_offset<COLUMNS>(lane % 16, warp_column / CHUNK + 2 * k + lane / 16));
        }
    };

    UNROLLED for (int stage = 0; stage < STAGES - 1; stage++) {
        UNROLLED for (int part = 0; part < PARTS; part++) copy(stage < steps, stage, part);
        finish_copies<STAGES - 2>();
    }
    __syncthreads();
    read(0, 0);
    float sums[PIECES][2 * PIECES][4] = {};
    for (int step = 0, stage = 0, free_stage = STAGES - 1; step < steps; step++) {
        UNROLLED for (int slice = 0; slice < SLICES; slice++) {
            if (slice == SLICES - 1) {
                finish_copies<STAGES - 2>();
                __syncthreads();
                free_stage = stage, stage = stage == STAGES - 1 ? 0 : stage + 1;
            }
            read(stage, (slice + 1) % SLICES);
            if (slice < PARTS) copy(step + STAGES - 1 < steps, free_stage, slice);
            UNROLLED for (int i = 0; i < PIECES; i++) {
                UNROLLED for (int j = 0; j < 2 * PIECES; j++)
                    multiply_add(sums[i][j], a[slice % 2][i], &b[slice % 2][j / 2][j % 2 == 0 ? 0 : 2]);
            }
        }
    }
    UNROLLED for (int i = 0; i < PIECES; i++) {
        UNROLLED for (int j = 0; j < 2 * PIECES; j++)
            store_sums(p.c, corner.row + warp_row + 16 * i + lane / 4,
                       corner.column + warp_column + 8 * j + lane % 4 * 2, sums[i][j]);
    }
}

__global__ void round_to_half(Matrix<const float> from, Matrix<__half> to) {
    const int64_t index = thread_index();
    if (index < int64_t{to.rows} * to.columns)
        to.values[index] =
            __float2half(from.padded(static_cast<int>(index / to.columns), static_cast<int>(index % to.columns)));
}

} // namespace
