// The direct sum. A block takes a patch of 32 rows, and passes the kernel over it a few taps at a time. A lane is a
// row, so that its wide reads of shared memory never conflict, and it keeps a run of sums along x in registers.
#pragma once

#include "kernels/convolution/gpu/samples.cuh"
#include <cuda_pipeline_primitives.h>

namespace {

constexpr int DIRECT_WARPS = 8, KERNEL_ROWS = 16;

template <class Sample> struct Patch {
    static constexpr int PACK = 16 / sizeof(Sample), RUN = 4 * PACK; // also the taps that are taken at a time
    static constexpr int WIDTH = DIRECT_WARPS * RUN, LOADS = (WIDTH + RUN + WARP_SIZE - 1) / WARP_SIZE;
    struct alignas(16) Pack {
        Sample of[PACK];
    };
    alignas(16) Sample cells[WARP_SIZE + KERNEL_ROWS - 1][WIDTH + RUN + PACK];
    alignas(16) Sample taps[KERNEL_ROWS][RUN];
};

template <class Sample> __device__ __forceinline__ void read_pack(const Sample *from, Sample *to) {
    const auto pack = *reinterpret_cast<const typename Patch<Sample>::Pack *>(from);
    UNROLLED for (int k = 0; k < Patch<Sample>::PACK; k++) to[k] = pack.of[k];
}

// Rows of the patch that are `stride` apart in the input, and wholly inside it. From compute capability 8 on, the
// copies pass through no register, so all of them are in flight at once.
template <class Sample>
__device__ __forceinline__ void copy_inner_rows(Patch<Sample> &patch, const Sample *from, int64_t stride, int rows) {
    using P = Patch<Sample>;
    from += threadIdx.y * stride + threadIdx.x;
    for (int row = static_cast<int>(threadIdx.y); row < rows; row += DIRECT_WARPS, from += DIRECT_WARPS * stride) {
        UNROLLED for (int k = 0; k < P::WIDTH + P::RUN; k += WARP_SIZE) {
            if (k + threadIdx.x < P::WIDTH + P::RUN)
                __pipeline_memcpy_async(&patch.cells[row][k + threadIdx.x], from + k, sizeof(Sample));
        }
    }
    __pipeline_commit();
}

struct DirectJob {
    ConvolutionShape shape;
    uint32_t across, down; // patches
    bool is_folded;        // there is one row, and a patch's rows are consecutive stretches of it
};

template <class Sample>
__device__ __forceinline__ void add_taps(const Patch<Sample> &patch, int rows, int columns,
                                         Sample (&sums)[Patch<Sample>::RUN]) {
    using P = Patch<Sample>;
    constexpr int GROUP = 4;
    const int lane = static_cast<int>(threadIdx.x), first = static_cast<int>(threadIdx.y) * P::RUN;
    Sample partial[P::RUN] = {}; // apart from the sums, which keeps the rounding of a long kernel small
    for (int row = 0; row < rows; row++) {
        Sample window[2 * P::RUN], taps[P::RUN];
        UNROLLED for (int k = 0; k < P::RUN; k += P::PACK) read_pack(&patch.cells[lane + row][first + k], window + k);
        UNROLLED for (int j = 0; j < P::RUN; j++) {
            if ((j % GROUP == 0 || j == P::RUN - 1) && j >= columns) break;
            if (j % P::PACK == 0)
                read_pack(&patch.taps[row][j], taps + j),
                    read_pack(&patch.cells[lane + row][first + P::RUN + j], window + P::RUN + j);
            UNROLLED for (int x = 0; x < P::RUN; x++) add_product(partial[x], taps[j], window[x + j]);
        }
    }
    UNROLLED for (int x = 0; x < P::RUN; x++) sums[x] = sums[x] + partial[x];
}

// A kernel that IS_SMALL takes one pass, whose few registers let more blocks hide each other's loads.
template <class Sample, bool IS_SMALL>
__global__ void __launch_bounds__(DIRECT_WARPS *WARP_SIZE, IS_SMALL ? 4 : 2)
    convolve_patches(const __grid_constant__ DirectJob job, const Sample *inputs, const Sample *kernels,
                     Sample *outputs) {
    using P = Patch<Sample>;
    __shared__ P patch;
    const Extent *axes = job.shape.axes;
    const int lane = static_cast<int>(threadIdx.x), warp = static_cast<int>(threadIdx.y);
    const uint32_t band = blockIdx.x / job.across, plane = band / job.down,
                   item = plane / static_cast<uint32_t>(axes[0].output);
    const int x_step = job.is_folded ? P::WIDTH : 0,
              y_step = job.is_folded ? 0 : 1; // from one of the patch's rows to the next
    const int64_t x = int64_t{blockIdx.x % job.across} * (job.is_folded ? WARP_SIZE * P::WIDTH : P::WIDTH);
    const int64_t y = int64_t{band % job.down} * WARP_SIZE, z = plane % static_cast<uint32_t>(axes[0].output);
    const int64_t taps = axes[0].kernel * axes[1].kernel * axes[2].kernel;
    const auto bank = static_cast<uint32_t>(job.shape.kernels);
    const Sample *input = inputs + item / bank * axes[0].input * axes[1].input * axes[2].input,
                 *last_tap = kernels + (item % bank + 1) * taps - 1;

    Sample sums[P::RUN] = {};
    for (int64_t jz = 0; jz < (IS_SMALL ? 1 : axes[0].kernel); jz++) {
        for (int64_t jy = 0; jy < (IS_SMALL ? 1 : axes[1].kernel); jy += KERNEL_ROWS) {
            for (int64_t jx = 0; jx < (IS_SMALL ? 1 : axes[2].kernel); jx += P::RUN) {
                const auto rows = static_cast<int>(min(int64_t{KERNEL_ROWS}, axes[1].kernel - jy)),
                           columns = static_cast<int>(min(int64_t{P::RUN}, axes[2].kernel - jx));
                const int64_t first_x = x + axes[2].offset + jx, first_y = y + axes[1].offset + jy,
                              last_row = WARP_SIZE + rows - 2;
                const int64_t source_z = source_of(axes[0], z + axes[0].offset + jz);
                if (source_z < 0) continue;
                const bool is_inside = first_x >= 0 && first_y >= 0 &&
                                       first_x + last_row * x_step + P::WIDTH + P::RUN <= axes[2].input &&
                                       first_y + last_row * y_step < axes[1].input;
                if (is_inside)
                    copy_inner_rows(patch, input + (source_z * axes[1].input + first_y) * axes[2].input + first_x,
                                    job.is_folded ? x_step : axes[2].input, WARP_SIZE + rows - 1);
                for (int row = warp; !is_inside && row <= last_row; row += DIRECT_WARPS) {
                    Sample values[P::LOADS];
                    load_extended(axes[2], source_row(axes, input, source_z, first_y + int64_t{row} * y_step),
                                  first_x + int64_t{row} * x_step + lane, WARP_SIZE, values);
                    UNROLLED for (int k = 0; k < P::LOADS; k++) {
                        if (lane + k * WARP_SIZE < P::WIDTH + P::RUN)
                            patch.cells[row][lane + k * WARP_SIZE] = values[k];
                    }
                }
                const int row = (warp * WARP_SIZE + lane) / P::RUN, column = lane % P::RUN;
                if (row < rows)
                    patch.taps[row][column] =
                        column < columns ? last_tap[-((jz * axes[1].kernel + jy + row) * axes[2].kernel + jx + column)]
                                         : Sample{};
                __pipeline_wait_prior(0);
                __syncthreads();
                add_taps(patch, rows, columns, sums);
                __syncthreads();
            }
        }
    }

    // Through shared memory again, so that a warp writes along a row.
    UNROLLED for (int k = 0; k < P::RUN; k += P::PACK) {
        typename P::Pack pack;
        UNROLLED for (int i = 0; i < P::PACK; i++) pack.of[i] = sums[k + i];
        *reinterpret_cast<typename P::Pack *>(&patch.cells[lane][warp * P::RUN + k]) = pack;
    }
    __syncthreads();
    for (int row = warp; row < WARP_SIZE && y + int64_t{row} * y_step < axes[1].output; row += DIRECT_WARPS) {
        const int64_t first = x + int64_t{row} * x_step;
        Sample *out = outputs + (plane * axes[1].output + y + int64_t{row} * y_step) * axes[2].output + first;
        UNROLLED for (int k = 0; k < P::WIDTH; k += WARP_SIZE) {
            if (first + k + lane < axes[2].output) out[k + lane] = patch.cells[row][k + lane];
        }
    }
}

template <class Sample>
bool enqueue_direct(const ConvolutionShape &shape, const Sample *inputs, const Sample *kernels, Sample *outputs,
                    cudaStream_t stream, Error *error) {
    const bool is_folded = shape.axes[1].output == 1 && shape.axes[1].kernel == 1;
    const int64_t across = divide_up(shape.axes[2].output, int64_t{Patch<Sample>::WIDTH} * (is_folded ? WARP_SIZE : 1)),
                  down = divide_up(shape.axes[1].output, WARP_SIZE);
    const bool is_small =
        shape.axes[0].kernel == 1 && shape.axes[1].kernel <= KERNEL_ROWS && shape.axes[2].kernel <= Patch<Sample>::RUN;
    return launch_blocks(is_small ? convolve_patches<Sample, true> : convolve_patches<Sample, false>,
                         across * down * shape.axes[0].output * shape.inputs * shape.kernels,
                         dim3(WARP_SIZE, DIRECT_WARPS), stream, error,
                         DirectJob{shape, static_cast<uint32_t>(across), static_cast<uint32_t>(down), is_folded},
                         inputs, kernels, outputs);
}

} // namespace
