// Overlap-save for a short filter in one kernel: each sample crosses the memory bus once each way.
//
// A block of 256 threads transforms ROWS x 16 x 16 points, as three passes of transforms in registers with twiddles
// between. The spectrum comes out in the order of the threads and their registers. The kernel's is made by the same
// code, so neither is ever sorted, and the inverse simply runs the passes backwards.
#pragma once

#include "kernels/convolution/gpu/samples.cuh"
#include <cmath>
#include <type_traits>

namespace {

constexpr int SIDE = 16; // of the square that each of the ROWS is

// cos(pi k / 16), for a k that is known when the loops are unrolled.
__device__ __forceinline__ constexpr Real cosine(int k) {
    constexpr double quarter[] = {1,
                                  0.98078528040323044913,
                                  0.92387953251128675613,
                                  0.83146961230254523708,
                                  0.70710678118654752440,
                                  0.55557023301960222474,
                                  0.38268343236508977173,
                                  0.19509032201612826785,
                                  0};
    return static_cast<Real>(k <= 8 ? quarter[k < 0 ? -k : k] : -quarter[16 - k]);
}

// Radix 2, in time. Both the input and the output are in order.
template <int N, bool IS_INVERSE> __device__ __forceinline__ void transform_registers(Complex (&values)[N]) {
    if constexpr (N > 1) {
        Complex even[N / 2], odd[N / 2];
        UNROLLED for (int k = 0; k < N / 2; k++) even[k] = values[2 * k], odd[k] = values[2 * k + 1];
        transform_registers<N / 2, IS_INVERSE>(even);
        transform_registers<N / 2, IS_INVERSE>(odd);
        UNROLLED for (int k = 0; k < N / 2; k++) {
            const int angle = k * (32 / N);
            if (angle == 0 || angle == 8) {
                const Complex turned = angle == 0   ? odd[k]
                                       : IS_INVERSE ? Complex{-odd[k].im, odd[k].re}
                                                    : Complex{odd[k].im, -odd[k].re};
                values[k] = even[k] + turned, values[k + N / 2] = even[k] - turned;
            } else { // six fused operations, in place of eight
                values[k] = even[k];
                add_product(values[k], odd[k],
                            Complex{cosine(angle), IS_INVERSE ? cosine(angle - 8) : -cosine(angle - 8)});
                values[k + N / 2] = even[k] * Real{2} - values[k];
            }
        }
    }
}

// Multiplies value k by table[k stride]. Most of those are formed as products, which spares their loads.
template <int N, bool IS_INVERSE>
__device__ __forceinline__ void twiddle(Complex (&values)[N], const Complex *table, int stride) {
    Complex fine[4];
    UNROLLED for (int k = 1; k < 4; k++) fine[k] = table[int64_t{k} * stride];
    UNROLLED for (int k = 1; k < N; k++) {
        if (k % 4 == 0) fine[0] = table[int64_t{k} * stride];
        const Complex factor = k < 4 || k % 4 == 0 ? fine[k % 4] : fine[0] * fine[k % 4];
        values[k] = values[k] * (IS_INVERSE ? conjugate(factor) : factor);
    }
}

struct FusedJob {
    Extent axis;
    int64_t rows, step;      // of one input; outputs of one real or complex block
    uint32_t bank, runs;     // kernels; transforms along a row
    const Complex *twiddles; // [ROWS][FUSED_ROW] for the first pass, and then [SIDE][SIDE] for the second
};

// The second and third passes, there and back. Half a warp has a square to itself, so it needs no barrier.
template <int ROWS, bool MAKES_SPECTRUM>
__device__ __forceinline__ void filter_square(Complex *square, const Complex *twiddles, Complex *spectrum) {
    const int own = static_cast<int>(threadIdx.x) % SIDE;
    Complex values[SIDE];
    UNROLLED for (int k = 0; k < SIDE; k++) values[k] = square[k * (SIDE + 1) + own];
    transform_registers<SIDE, false>(values);
    twiddle<SIDE, false>(values, twiddles + own, SIDE);
    UNROLLED for (int k = 0; k < SIDE; k++) square[k * (SIDE + 1) + own] = values[k];
    __syncwarp();
    UNROLLED for (int k = 0; k < SIDE; k++) values[k] = square[own * (SIDE + 1) + k];
    transform_registers<SIDE, false>(values);
    if constexpr (MAKES_SPECTRUM) {
        UNROLLED for (int64_t k = 0; k < SIDE; k++) spectrum[k * FUSED_ROW] =
            values[k] * (Real{1} / (ROWS * FUSED_ROW));
    } else {
        UNROLLED for (int64_t k = 0; k < SIDE; k++) values[k] = values[k] * spectrum[k * FUSED_ROW];
        transform_registers<SIDE, true>(values);
        UNROLLED for (int k = 0; k < SIDE; k++) square[own * (SIDE + 1) + k] = values[k];
        __syncwarp();
        UNROLLED for (int k = 0; k < SIDE; k++) values[k] = square[k * (SIDE + 1) + own];
        twiddle<SIDE, true>(values, twiddles + own, SIDE);
        transform_registers<SIDE, true>(values);
        UNROLLED for (int k = 0; k < SIDE; k++) square[k * (SIDE + 1) + own] = values[k];
    }
}

// A thread has points threadIdx.x + FUSED_ROW k. They are replaced by the filtered ones, unless this makes the
// spectrum.
template <int ROWS, bool MAKES_SPECTRUM>
__device__ __forceinline__ void filter_points(Complex (&points)[ROWS], const Complex *twiddles, Complex *spectrum) {
    extern __shared__ __align__(16) char shared_bytes[];
    auto *squares = reinterpret_cast<Complex(*)[FUSED_PADDED_ROW]>(shared_bytes);
    const int thread = static_cast<int>(threadIdx.x), slot = thread + thread / SIDE;
    transform_registers<ROWS, false>(points);
    twiddle<ROWS, false>(points, twiddles + thread, FUSED_ROW);
    UNROLLED for (int k = 0; k < ROWS; k++) squares[k][slot] = points[k];
    __syncthreads();
#pragma unroll 1
    for (int64_t first = 0; first < ROWS; first += SIDE)
        filter_square<ROWS, MAKES_SPECTRUM>(squares[first + thread / SIDE], twiddles + int64_t{ROWS} * FUSED_ROW,
                                            spectrum + first * FUSED_ROW + thread);
    if constexpr (!MAKES_SPECTRUM) {
        __syncthreads();
        UNROLLED for (int k = 0; k < ROWS; k++) points[k] = squares[k][slot];
        twiddle<ROWS, true>(points, twiddles + thread, FUSED_ROW);
        transform_registers<ROWS, true>(points);
    }
}

// A block for each kernel.
template <int ROWS, class Sample>
__global__ void __launch_bounds__(FUSED_ROW)
    make_fused_spectra(const FusedJob job, const Sample *kernels, Complex *spectra) {
    Complex points[ROWS];
    UNROLLED for (int k = 0; k < ROWS; k++) {
        const int tap = static_cast<int>(threadIdx.x) + k * FUSED_ROW;
        points[k] = tap < job.axis.kernel ? Complex{kernels[blockIdx.x * job.axis.kernel + tap]} : Complex{};
    }
    filter_points<ROWS, true>(points, job.twiddles, spectra + int64_t{blockIdx.x} * ROWS * FUSED_ROW);
}

// A real kernel filters the real and the imaginary parts apart, so those carry two real blocks.
template <int ROWS, class Sample>
__global__ void __launch_bounds__(FUSED_ROW, ROWS * sizeof(Complex) > 128 ? 2 : 3)
    filter_blocks(const __grid_constant__ FusedJob job, const Sample *inputs, Complex *spectra, Sample *outputs) {
    constexpr bool IS_REAL = std::is_same_v<Sample, Real>;
    const uint32_t kernel = blockIdx.x % job.bank, run = blockIdx.x / job.bank % job.runs,
                   row = blockIdx.x / job.bank / job.runs;
    const int lead = ROWS * FUSED_ROW - static_cast<int>(job.step) -
                     static_cast<int>(threadIdx.x); // this thread's points before the first output
    const int64_t first_output = run * job.step * (IS_REAL ? 2 : 1) - lead,
                  first_input = first_output + job.axis.offset + job.axis.kernel - 1;
    const Sample *input = inputs + row * job.axis.input;
    Complex points[ROWS];
    if constexpr (IS_REAL) {
        Real near[ROWS], far[ROWS];
        load_extended(job.axis, input, first_input, FUSED_ROW, near);
        load_extended(job.axis, input, first_input + job.step, FUSED_ROW, far);
        UNROLLED for (int k = 0; k < ROWS; k++) points[k] = {near[k], far[k]};
    } else {
        load_extended(job.axis, input, first_input, FUSED_ROW, points);
    }
    filter_points<ROWS, false>(points, job.twiddles, spectra + int64_t{kernel} * ROWS * FUSED_ROW);

    const uint32_t item = row / static_cast<uint32_t>(job.rows);
    Sample *output =
        outputs + ((int64_t{item} * (job.bank - 1) + kernel) * job.rows + row) * job.axis.output + first_output;
    const auto room = static_cast<int>(min(job.axis.output - first_output, int64_t{2} * ROWS * FUSED_ROW)),
               step = static_cast<int>(job.step);
    UNROLLED for (int k = 0; k < ROWS; k++) {
        const int place = k * FUSED_ROW;
        if constexpr (IS_REAL) {
            if (place >= lead && place < room) output[place] = points[k].re;
            if (place >= lead && place + step < room) output[place + step] = points[k].im;
        } else {
            if (place >= lead && place < room) output[place] = points[k];
        }
    }
}

__global__ void make_twiddles(int rows, Complex *twiddles) {
    const int row = static_cast<int>(blockIdx.x), thread = static_cast<int>(threadIdx.x);
    const int turns = row < rows ? row * thread : thread / SIDE * (thread % SIDE);
    double sine = 0, cosine_part = 0;
    sincospi(-2.0 * turns / (row < rows ? rows * FUSED_ROW : FUSED_ROW), &sine, &cosine_part);
    twiddles[thread_index()] = {static_cast<Real>(cosine_part), static_cast<Real>(sine)};
}

template <class Sample> class FusedFilter {
  public:
    bool prepare(const EngineOrder &order, const Sample *kernels, DeviceArena &arena, cudaStream_t stream,
                 Error *error) {
        const ConvolutionShape &shape = order.shape;
        size_ = order.recipe.size[LAST];
        const int64_t rows = size_ / FUSED_ROW, runs = divide_up(order.recipe.blocks[LAST], shape.is_complex ? 1 : 2);
        Complex *twiddles = nullptr;
        if (!device_new(arena, twiddles, size_ + FUSED_ROW, stream, error) ||
            !device_new(arena, spectra_, size_ * shape.stored_kernels, stream, error))
            return false;
        job_ = {shape.axes[LAST],
                shape.axes[0].output * shape.axes[1].output,
                order.recipe.step[LAST],
                static_cast<uint32_t>(shape.kernels),
                static_cast<uint32_t>(runs),
                twiddles};
        blocks_ = shape.inputs * job_.rows * runs * shape.kernels;
        shared_bytes_ = static_cast<int>(rows * FUSED_PADDED_ROW * int64_t{sizeof(Complex)});
        const auto make_spectra =
            rows == SIDE ? make_fused_spectra<SIDE, Sample> : make_fused_spectra<MOST_ROWS, Sample>;
        filter_ = rows == SIDE ? filter_blocks<SIDE, Sample> : filter_blocks<MOST_ROWS, Sample>;
        return CUDA_OK(cudaFuncSetAttribute(make_spectra, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes_),
                       error) &&
               CUDA_OK(cudaFuncSetAttribute(filter_, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes_),
                       error) &&
               launch_blocks(make_twiddles, rows + 1, FUSED_ROW, stream, error, static_cast<int>(rows), twiddles) &&
               launch_sharing(make_spectra, shape.stored_kernels, FUSED_ROW, shared_bytes_, stream, error, job_,
                              kernels, spectra_);
    }

    bool enqueue(int64_t first_kernel, const Sample *inputs, Sample *outputs, cudaStream_t stream, Error *error) const {
        return launch_sharing(filter_, blocks_, FUSED_ROW, shared_bytes_, stream, error, job_, inputs,
                              spectra_ + first_kernel * size_, outputs);
    }

  private:
    static constexpr int MOST_ROWS = sizeof(Real) == sizeof(float) ? 2 * SIDE : SIDE;
    FusedJob job_ = {};
    void (*filter_)(FusedJob, const Sample *, Complex *, Sample *) = nullptr;
    Complex *spectra_ = nullptr;
    int64_t size_ = 0, blocks_ = 0;
    int shared_bytes_ = 0;
};

} // namespace
