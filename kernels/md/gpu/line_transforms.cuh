// Fourier transforms of many lines at once, in place in shared memory, of lengths with no prime factor over 7.
//
// The forward transform decimates in frequency and leaves its output in digit-reversed order. The inverse starts from
// that order, so a convolution never sorts it. Neither divides by the length.
#pragma once

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/precision.h"
#include <cmath>
#include <initializer_list>

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster
namespace {

struct Complex {
    alignas(2 * sizeof(FastReal)) FastReal re;
    FastReal im;
};

__device__ __forceinline__ Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
__device__ __forceinline__ Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
__device__ __forceinline__ Complex operator*(FastReal a, Complex b) { return {a * b.re, a * b.im}; }
__device__ __forceinline__ Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
__device__ __forceinline__ Complex conjugate(Complex a) { return {a.re, -a.im}; }
__device__ __forceinline__ Complex times_i(Complex a) { return {-a.im, a.re}; }

// Division by a multiplication. It is exact while the dividend times the divisor is under 2^31.
struct Divisor {
    uint32_t value, reciprocal;

    static Divisor of(int value) {
        return {static_cast<uint32_t>(value), static_cast<uint32_t>(divide_up(int64_t{1} << 31, value))};
    }
    __device__ uint32_t quotient(uint32_t dividend) const { return __umulhi(2 * dividend, reciprocal); }
};

// exp(-2 pi i k / N), worked out by the compiler.
template <int N> struct Roots {
    FastReal re[N] = {}, im[N] = {};

    __device__ constexpr Roots() {
        for (int k = 0; k < N; k++) {
            const double angle = -2 * M_PI * (2 * k <= N ? k : k - N) / N;
            double term = 1, parts[2] = {};
            for (int n = 0; n < 32; term *= angle / ++n) parts[n % 2] += n % 4 < 2 ? term : -term;
            re[k] = static_cast<FastReal>(parts[0]), im[k] = static_cast<FastReal>(parts[1]);
        }
    }
};

// The forward transform of N values in registers, in natural order.
template <int N> __device__ __forceinline__ void butterfly(Complex (&v)[N]) {
    constexpr int INNER = N % 4 == 0 && N > 4 ? 4 : N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : N, OUTER = N / INNER;
    [[maybe_unused]] constexpr Roots<N> roots;
    if constexpr (N == 2) {
        const Complex sum = v[0] + v[1];
        v[1] = v[0] - v[1], v[0] = sum;
    } else if constexpr (OUTER == 1) { // an odd prime: inputs n and N - n share their cosines and sines
        Complex sums[N / 2 + 1], differences[N / 2 + 1];
        sums[0] = v[0];
        UNROLLED for (int n = 1; n <= N / 2; n++) {
            sums[n] = v[n] + v[N - n], differences[n] = v[n] - v[N - n];
            v[0] = v[0] + sums[n];
        }
        UNROLLED for (int k = 1; k <= N / 2; k++) {
            Complex even = sums[0] + roots.re[k] * sums[1], odd = roots.im[k] * differences[1];
            UNROLLED for (int n = 2; n <= N / 2; n++) {
                even = even + roots.re[n * k % N] * sums[n];
                odd = odd + roots.im[n * k % N] * differences[n];
            }
            v[k] = even + times_i(odd), v[N - k] = even - times_i(odd);
        }
    } else {
        Complex rows[INNER][OUTER];
        UNROLLED for (int n = 0; n < OUTER; n++) {
            Complex column[INNER];
            UNROLLED for (int k = 0; k < INNER; k++) column[k] = v[n + OUTER * k];
            butterfly(column);
            UNROLLED for (int k = 0; k < INNER; k++) {
                rows[k][n] = n * k == 0       ? column[k]
                             : 4 * n * k == N ? Complex{column[k].im, -column[k].re}
                                              : column[k] * Complex{roots.re[n * k], roots.im[n * k]};
            }
        }
        UNROLLED for (int k = 0; k < INNER; k++) {
            butterfly(rows[k]);
            UNROLLED for (int n = 0; n < OUTER; n++) v[k + INNER * n] = rows[k][n];
        }
    }
}

#define FOR_EACH_RADIX(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(12) X(14) X(16)
constexpr int MAX_PASSES = 4;

// One pass splits runs of `radix * part` points into `radix` parts.
struct Pass {
    int radix;
    Divisor part;
    uint32_t runs;
};

// Where the lines of one axis lie in shared memory, and how they are transformed.
struct LinePlan {
    int length, pass_count; // no passes if the length cannot be transformed
    Pass passes[MAX_PASSES];
    Divisor lines;
    uint32_t line_stride, point_stride; // one is 1, and the first is odd, so that threads use different banks

    // The frequency that the forward transform leaves at a place.
    __host__ __device__ int frequency_at(int place) const {
        int frequency = 0;
        for (int p = 0; p < pass_count; p++) {
            const auto part = static_cast<int>(passes[p].part.value);
            frequency += place / part * static_cast<int>(passes[p].runs);
            place %= part;
        }
        return frequency;
    }
};

// Splits `rest` into `count` radices of at most `largest`.
bool choose_radices(int rest, int count, int largest, Pass *passes) {
    if (count == 0) return rest == 1;
#define LIST_RADIX(radix) radix,
    for (const int radix : {FOR_EACH_RADIX(LIST_RADIX)}) {
        passes->radix = radix;
        if (radix <= largest && rest % radix == 0 && choose_radices(rest / radix, count - 1, radix, passes + 1))
            return true;
    }
#undef LIST_RADIX
    return false;
}

// With the fewest passes, and then the smallest radices, which give the most threads work.
LinePlan plan_lines(int length, int lines, int line_stride, int point_stride) {
    LinePlan plan = {};
    plan.length = length, plan.lines = Divisor::of(lines);
    plan.line_stride = static_cast<uint32_t>(line_stride), plan.point_stride = static_cast<uint32_t>(point_stride);
    for (int count = 1; count <= MAX_PASSES && plan.pass_count == 0; count++) {
        if (choose_radices(length, count, length, plan.passes)) plan.pass_count = count;
    }
    for (int p = 0, runs = 1; p < plan.pass_count; runs *= plan.passes[p++].radix) {
        plan.passes[p].runs = static_cast<uint32_t>(runs);
        plan.passes[p].part = Divisor::of(length / runs / plan.passes[p].radix);
    }
    return plan;
}

// The inverse is the forward transform's transpose, on values whose real and imaginary parts are swapped.
template <int RADIX, bool IS_INVERSE>
__device__ __forceinline__ void run_pass(const LinePlan &plan, const Pass &pass, const Complex *roots, Complex *data) {
    const uint32_t stride = pass.part.value * plan.point_stride;
    const uint32_t count = plan.lines.value * pass.runs * pass.part.value;
#pragma unroll 1
    for (uint32_t item = threadIdx.x; item < count; item += blockDim.x) {
        const uint32_t in_line = plan.lines.quotient(item), line = item - in_line * plan.lines.value;
        const uint32_t run = pass.part.quotient(in_line), in_part = in_line - run * pass.part.value;
        Complex *first = data + line * plan.line_stride + in_part * plan.point_stride + run * RADIX * stride;
        Complex v[RADIX];
        UNROLLED for (int k = 0; k < RADIX; k++) {
            const Complex value = first[k * stride];
            v[k] = IS_INVERSE ? Complex{value.im, value.re} : value;
        }
        if (!IS_INVERSE) butterfly(v);
        if (pass.part.value > 1) {
            UNROLLED for (int k = 1; k < RADIX; k++) v[k] = v[k] * roots[k * in_part * pass.runs];
        }
        if (IS_INVERSE) butterfly(v);
        UNROLLED for (int k = 0; k < RADIX; k++) first[k * stride] = IS_INVERSE ? Complex{v[k].im, v[k].re} : v[k];
    }
}

// For a whole block. `roots` has exp(-2 pi i k / length). There is a barrier before each pass, but none after the last.
template <bool IS_INVERSE>
__device__ __forceinline__ void transform_lines(const LinePlan &plan, const Complex *roots, Complex *data) {
#pragma unroll 1
    for (int p = 0; p < plan.pass_count; p++) {
        const Pass &pass = plan.passes[IS_INVERSE ? plan.pass_count - 1 - p : p];
        __syncthreads();
        switch (pass.radix) {
#define RUN_PASS(radix)                                                                                                \
    case radix: run_pass<radix, IS_INVERSE>(plan, pass, roots, data); break;
            FOR_EACH_RADIX(RUN_PASS)
#undef RUN_PASS
        default: break;
        }
    }
}

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
