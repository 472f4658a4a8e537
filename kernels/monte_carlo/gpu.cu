// The ladder. A thread walks a path in registers (path.h), and the rungs differ in where its normals come from.
#include "kernels/monte_carlo/path.h"

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/philox.h"

namespace {

constexpr int THREADS = 256, POOL_THREADS = 1024;

struct Normals {
    Real z[NORMALS_PER_DRAW];
};

// Philox is a function of a counter, so any thread can make any path's numbers, and needs no state to do so.
template <class Transform> __device__ Normals draw_normals(uint64_t seed, int64_t path, int draw, Transform transform) {
    const RandomBits bits = random_bits(seed, draw, path, 0);
    Normals normals;
    UNROLLED for (int k = 0; k < NORMALS_PER_DRAW; k += 2) {
        const Real uniform = static_cast<Real>(bits.word[k]) * Real{0x1p-32} + Real{0x1p-33};
        transform(uniform, static_cast<Real>(static_cast<int32_t>(bits.word[k + 1])), normals.z[k], normals.z[k + 1]);
    }
    return normals;
}

// The angle is in units of 2^-32 turns.
struct BoxMuller {
    __device__ void operator()(Real uniform, Real angle, Real &first, Real &second) const {
        const Real radius = FAST_MATH(sqrt)(-2 * FAST_MATH(log)(uniform));
        FAST_MATH(sincospi)(angle * Real{0x1p-31}, &second, &first);
        first *= radius, second *= radius;
    }
};

// Rung 1, stored: one kernel writes every normal to memory, and another reads them, as array code does. Neighbouring
// paths are neighbours in memory, so both are coalesced, but the bus still carries each number twice.
// `pregenerated` is the same with the first kernel left out of the timing, which is how many published figures count.
struct Stored {
    Real *values; // [step][path]

    __device__ Real &at(const Terms &t, int64_t path, int draw, int k) const {
        return values[(int64_t{draw} * NORMALS_PER_DRAW + k) * t.batches * BATCH_PATHS + path];
    }
    __device__ Normals operator()(const Terms &t, int64_t path, int draw) const {
        Normals normals;
        UNROLLED for (int k = 0; k < NORMALS_PER_DRAW; k++) normals.z[k] = at(t, path, draw, k);
        return normals;
    }
};

__global__ void store_normals(Terms t, Stored stored) {
    const int64_t path = thread_index();
    for (int draw = 0; draw * NORMALS_PER_DRAW < t.steps; draw++) {
        const Normals normals = draw_normals(t.seed, path, draw, BoxMuller{});
        UNROLLED for (int k = 0; k < NORMALS_PER_DRAW; k++) stored.at(t, path, draw, k) = normals.z[k];
    }
}

// Rung 2, in_kernel: each thread makes its normals as it needs them. Nothing crosses the bus, memory no longer limits
// the number of paths, and arithmetic sets the speed.
struct InKernel {
    __device__ Normals operator()(const Terms &t, int64_t path, int draw) const {
        return draw_normals(t.seed, path, draw, BoxMuller{});
    }
};

// Rung 3, intrinsics: most of that arithmetic is the library's logarithm, root, sine and cosine. The special function
// units do each in one instruction, beside the cores that run Philox. A normal is then off by about 1e-6, far below the
// sampling error. The units have no double precision, where this rung is the one before.
#if FAST_REAL_BITS == 32
struct Intrinsics {
    __device__ Normals operator()(const Terms &t, int64_t path, int draw) const {
        return draw_normals(t.seed, path, draw, [](float uniform, float angle, float &first, float &second) {
            float logarithm = 0, radius = 0;
            asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(uniform));
            asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(radius) : "f"(fabsf(logarithm) * static_cast<float>(2 * M_LN2)));
            __sincosf(angle * static_cast<float>(M_PI * 0x1p-31), &second, &first);
            first *= radius, second *= radius;
        });
    }
};
#else
using Intrinsics = InKernel;
#endif

template <Watch WATCH, class Source> __device__ Outcome walk(const Terms &t, Source source, int64_t index) {
    Path path = start_path(&t);
    const int whole_draws = t.steps / NORMALS_PER_DRAW, rest = t.steps % NORMALS_PER_DRAW;
#pragma unroll 2
    for (int draw = 0; draw < whole_draws; draw++) {
        const Normals normals = source(t, index, draw);
        UNROLLED for (const Real normal : normals.z) step_path(&t, WATCH, normal, &path);
    }
    if (rest > 0) {
        const Normals normals = source(t, index, whole_draws);
        UNROLLED for (int k = 0; k < NORMALS_PER_DRAW - 1; k++) {
            if (k < rest) step_path(&t, WATCH, normals.z[k], &path);
        }
    }
    return finish_path(&t, WATCH, &path);
}

// Gives every thread the block's sums. Their order is fixed, so the bits repeat.
template <int BLOCK, class T, int COUNT> __device__ void sum_over_block(T (&values)[COUNT]) {
    __shared__ T of_warps[COUNT][BLOCK / WARP_SIZE];
    UNROLLED for (int k = 0; k < COUNT; k++) {
        for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
            values[k] += __shfl_xor_sync(WHOLE_WARP, values[k], distance);
        if (threadIdx.x % WARP_SIZE == 0) of_warps[k][threadIdx.x / WARP_SIZE] = values[k];
    }
    __syncthreads();
    UNROLLED for (int k = 0; k < COUNT; k++) {
        values[k] = of_warps[k][threadIdx.x % (BLOCK / WARP_SIZE)];
        for (int distance = BLOCK / WARP_SIZE / 2; distance > 0; distance /= 2)
            values[k] += __shfl_xor_sync(WHOLE_WARP, values[k], distance);
    }
    __syncthreads();
}

// A block takes a batch. Its variances are taken about its means, since a sum of plain squares would cancel.
template <Watch WATCH, class Source>
__global__ void __launch_bounds__(THREADS) run_batches(Terms t, Source source, double *rows) {
    __shared__ Outcome outcomes[BATCH_PATHS];
    const int count = paths_in_batch(&t, blockIdx.x);
    Real sums[2] = {}, products[3] = {};
    NOT_UNROLLED for (int k = static_cast<int>(threadIdx.x); k < count; k += THREADS) {
        outcomes[k] = walk<WATCH>(t, source, int64_t{blockIdx.x} * BATCH_PATHS + k);
        sums[0] += outcomes[k].payoff, sums[1] += outcomes[k].control;
    }
    sum_over_block<THREADS>(sums);
    const Real y = sums[0] / static_cast<Real>(count), x = sums[1] / static_cast<Real>(count);
    for (int k = static_cast<int>(threadIdx.x); k < count; k += THREADS) {
        const Real dy = outcomes[k].payoff - y, dx = outcomes[k].control - x;
        products[0] += dy * dy, products[1] += dx * dx, products[2] += dx * dy;
    }
    sum_over_block<THREADS>(products);
    if (threadIdx.x > 0) return;
    double *row = rows + int64_t{blockIdx.x} * MOMENT_COUNT;
    row[PAYOFF_MEAN] = t.unit * y, row[CONTROL_MEAN] = t.unit * x;
    UNROLLED for (int k = 0; k < 3; k++) row[PAYOFF_VARIANCE + k] =
        t.unit * t.unit * (products[k] / static_cast<Real>(count));
}

// Rung 4, control_variate: the same paths at the same speed, and a better estimate from them (see estimate_price). The
// error falls only as the root of the paths, so an error 30 times smaller is worth more than all the rungs above.
__global__ void __launch_bounds__(POOL_THREADS) pool_batches(Terms t, bool uses_control, double *rows) {
    double moments[MOMENT_COUNT] = {};
    for (int pass = 0; pass < 2; pass++) {
        double sums[MOMENT_COUNT] = {};
        for (int64_t batch = threadIdx.x; batch < t.batches; batch += POOL_THREADS)
            pool_batch(&t, rows, batch, moments, sums);
        sum_over_block<POOL_THREADS>(sums);
        UNROLLED for (int k = 0; k < MOMENT_COUNT; k++) moments[k] = sums[k] / static_cast<double>(t.paths);
    }
    if (threadIdx.x == 0) estimate_price(&t, uses_control, moments, rows + t.batches * MOMENT_COUNT);
}

template <class Source> bool enqueue_pricing(const Workspace &space, Source source, Error *error) {
    // In the order of Watch
    void (*const kernels[])(Terms, Source, double *) = {run_batches<WATCH_NOTHING>, run_batches<WATCH_AVERAGE>,
                                                        run_batches<WATCH_AVERAGE_HITS>, run_batches<WATCH_HITS>,
                                                        run_batches<WATCH_CROSSINGS>};
    const Terms t = terms_of(space.task);
    auto *rows = static_cast<double *>(space.result);
    return launch_blocks(kernels[reinterpret_cast<const MonteCarloTask *>(space.task)->watch], t.batches, THREADS,
                         space.stream, error, t, source, rows) &&
           launch_blocks(pool_batches, 1, POOL_THREADS, space.stream, error, t,
                         space.method == MONTE_CARLO_CONTROL_VARIATE, rows);
}

bool enqueue_normals(const Workspace &space, Error *error) {
    const Terms t = terms_of(space.task);
    return launch(store_normals, t.batches * BATCH_PATHS, THREADS, space.stream, error, t,
                  Stored{static_cast<Real *>(space.work)});
}

bool prepare(Workspace *space, Error *error) {
    return space->method != MONTE_CARLO_PREGENERATED ||
           (enqueue_normals(*space, error) && CUDA_OK(cudaStreamSynchronize(space->stream), error));
}

bool compute(Workspace *space, Error *error) {
    const Stored stored = {static_cast<Real *>(space->work)};
    switch (space->method) {
    case MONTE_CARLO_PREGENERATED: return enqueue_pricing(*space, stored, error);
    case MONTE_CARLO_STORED: return enqueue_normals(*space, error) && enqueue_pricing(*space, stored, error);
    case MONTE_CARLO_IN_KERNEL: return enqueue_pricing(*space, InKernel{}, error);
    default: return enqueue_pricing(*space, Intrinsics{}, error);
    }
}

} // namespace

const ArrayKernels PRECISION_NAME(monte_carlo_gpu) = {
    .work_bytes = normals_bytes, .prepare = prepare, .compute = compute, .release = nullptr};
